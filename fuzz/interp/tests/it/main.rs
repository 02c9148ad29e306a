//! The interpreter against the specification, against generated programs, and against a driver.

mod arithmetic;
mod generated;
mod memory;
mod precision;
mod program;
mod released;
