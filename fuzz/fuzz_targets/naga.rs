//! A generated module survives naga.
#![no_main]

spvtrip_fuzz::target!(spvtrip_oracle::FuzzTarget::Naga);
