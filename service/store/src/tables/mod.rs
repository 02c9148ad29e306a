//! Plain reads and writes, one file for each table. They decide nothing.

pub(crate) mod activity;
pub(crate) mod bugs;
pub(crate) mod builds;
pub(crate) mod diagnoses;
pub(crate) mod events;
pub(crate) mod findings;
pub(crate) mod holdings;
pub(crate) mod news;
pub(crate) mod signatures;
pub(crate) mod subjects;
pub(crate) mod tasks;
pub(crate) mod unconfirmed;
