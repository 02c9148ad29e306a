//! The interpreter against the specification, and against generated programs.

mod arithmetic;
mod bounds;
mod generated;
mod memory;
mod precision;
mod program;
mod released;
mod workgroups;
