//! Lets a fuzz target that has no sanitizer save the input on which its stack overflows.

use spvtrip_oracle::Preload;

/// Built from `signal_stack.cpp`.
pub(super) static LIBRARY: Preload =
    Preload::new(include_bytes!(concat!(env!("OUT_DIR"), "/signal_stack.so")));
