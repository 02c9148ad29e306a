//! One file for each command.

pub(crate) mod backup;
pub(crate) mod bugs;
pub(crate) mod check;
pub(crate) mod completions;
pub(crate) mod diff;
pub(crate) mod export;
pub(crate) mod generate;
pub(crate) mod reduce;
pub(crate) mod roundtrip;
pub(crate) mod run;
pub(crate) mod serve;
pub(crate) mod show;
pub(crate) mod subjects;
pub(crate) mod submit;
pub(crate) mod token;
pub(crate) mod triage;
pub(crate) mod verify;
pub(crate) mod worker;
