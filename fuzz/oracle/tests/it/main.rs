//! The oracle from outside. These are one binary, because each would link SPIRV-Tools again.

mod assembling;
mod cases;
mod commands;
mod comparison;
mod configuration;
mod execution;
mod fuzz_targets;
mod historical_faults;
mod laws;
mod released;
mod reproductions;
mod signatures;
mod toolchains;
mod verdicts;
mod verifier;
