//! Turns any bytes into a valid SPIR-V module.

mod breaking;
mod mutate;

pub use breaking::{Broken, break_any, break_rule};
pub use mutate::mutate;
