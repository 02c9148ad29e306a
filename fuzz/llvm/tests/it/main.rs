//! Tests of the spelling.

mod cpu;
mod kernels;
mod text;
mod verifier;
