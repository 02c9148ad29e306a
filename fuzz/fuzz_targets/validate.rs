//! Whatever the generator makes, spirv-val accepts.
#![no_main]

spvtrip_fuzz::target!(spvtrip_oracle::FuzzTarget::Validate);
