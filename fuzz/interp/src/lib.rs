//! Runs one invocation of a SPIR-V compute entry point.
