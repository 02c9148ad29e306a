//! Judges what a program does with a SPIR-V module.
