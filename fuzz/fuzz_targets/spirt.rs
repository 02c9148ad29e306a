//! A generated module survives SPIR-T.
#![no_main]

spvtrip_fuzz::target!(spvtrip_oracle::FuzzTarget::Spirt);
