//! Our verifier and spirv-val both refuse a module with one rule broken on purpose.
#![no_main]

spvtrip_fuzz::target!(spvtrip_oracle::FuzzTarget::Reject);
