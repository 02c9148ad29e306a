//! The oracle from outside. These are one binary, because each would link SPIRV-Tools again.

mod assembling;
mod cases;
mod commands;
mod comparison;
mod laws;
mod reproductions;
mod signatures;
mod toolchains;
mod verdicts;
