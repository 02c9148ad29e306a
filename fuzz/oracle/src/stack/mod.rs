//! The stack of a crash that would otherwise be a bare signal.

pub(crate) mod command;
pub(crate) mod linked;
mod symbols;
