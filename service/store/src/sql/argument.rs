//! The values that a statement can be given.

use serde::Serialize;
use spvtrip_protocol::*;
use spvtrip_verdict::VerdictKind;
use sqlx::Arguments;
use sqlx::error::BoxDynError;
use sqlx::sqlite::SqliteArguments;

pub(crate) trait Argument: Sync {
    fn add_to(&self, list: &mut SqliteArguments) -> Result<(), BoxDynError>;
}

/// A value in its serialized form: a plain variant is its name, and anything else is JSON.
pub(crate) struct Json<T>(pub T);

impl<T: Serialize + Sync> Argument for Json<T> {
    fn add_to(&self, list: &mut SqliteArguments) -> Result<(), BoxDynError> {
        let json = serde_json::to_string(&self.0)?;
        match json.starts_with('"') {
            true => list.add(serde_json::from_str::<String>(&json)?),
            false => list.add(json),
        }
    }
}

impl<T: Argument + ?Sized> Argument for &T {
    fn add_to(&self, list: &mut SqliteArguments) -> Result<(), BoxDynError> {
        T::add_to(self, list)
    }
}

impl<T: Argument> Argument for Option<T> {
    fn add_to(&self, list: &mut SqliteArguments) -> Result<(), BoxDynError> {
        match self {
            Some(value) => value.add_to(list),
            None => list.add(None::<i64>),
        }
    }
}

macro_rules! stored_as {
    ($($($kind:ty),+: |$value:ident| $stored:expr;)*) => {$($(
        impl Argument for $kind {
            fn add_to(&self, list: &mut SqliteArguments) -> Result<(), BoxDynError> {
                let $value = self;
                list.add($stored)
            }
        }
    )+)*};
}

stored_as! {
    bool, u32, i64, str, String: |value| value;
    usize: |size| i64::try_from(*size)?;
    Blob, Time, ActionId, ArtifactId, BugId, BuildId, EventId, FindingId, LeaseId, RunId, SignatureId, TaskId,
    WorkerId: |wrapper| &wrapper.0;
    Format, State, TaskKind, VerdictKind: |variant| variant.to_string();
}

pub(crate) fn arguments(values: &[&dyn Argument]) -> sqlx::Result<SqliteArguments> {
    let mut list = SqliteArguments::default();
    for value in values {
        value.add_to(&mut list).map_err(sqlx::Error::Encode)?;
    }
    Ok(list)
}
