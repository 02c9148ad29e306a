//! The families of the KHR and EXT extensions.

use super::Group;

pub(super) const TABLES: &[&[Group]] = &[];
