//! A generated module survives rspirv.
#![no_main]

spvtrip_fuzz::target!(spvtrip_oracle::FuzzTarget::Rspirv);
