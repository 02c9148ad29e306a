//! Turns any bytes into a valid SPIR-V module.
