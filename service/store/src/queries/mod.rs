//! What the pages, the API and the commands read. Nothing here writes.

pub(crate) mod detail;
pub(crate) mod farm;
pub(crate) mod gaps;
pub(crate) mod list;
pub(crate) mod overview;
mod similar;
pub(crate) mod tasks;
pub(crate) mod uploads;
pub(crate) mod variants;

use std::num::NonZeroU32;

use serde::Deserialize;
use utoipa::IntoParams;

/// Which page of a list.
#[derive(Clone, Copy, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// From 1. A page that has 50 rows may be followed by another.
    #[param(value_type = Option<u32>)]
    pub page: Option<NonZeroU32>,
}

impl Paging {
    pub const SIZE: u32 = 50;

    pub fn number(self) -> u32 {
        self.page.map_or(1, NonZeroU32::get)
    }

    pub(crate) fn offset(self) -> i64 {
        i64::from(self.number() - 1) * i64::from(Self::SIZE)
    }
}
