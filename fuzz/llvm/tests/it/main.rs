//! Tests of the spelling.

mod cpu;
mod kernels;
mod text;
mod verifier;

#[path = "../../../../service/tests/shared/generated.rs"]
mod generated;
