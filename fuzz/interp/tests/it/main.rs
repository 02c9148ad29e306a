//! The interpreter against the specification, against generated programs, and against a driver.

mod arithmetic;
mod generated;
mod memory;
mod program;
mod released;
mod vulkan;
