//! A generated module is read back as it was written, and written again with the same instructions.
#![no_main]

spvtrip_fuzz::target!(spvtrip_oracle::FuzzTarget::Roundtrip);
