//! Reads, writes, verifies and prints any SPIR-V module.
