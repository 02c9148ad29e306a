//! A generated module survives `spirv-opt -O`.
#![no_main]

spvtrip_fuzz::target!(spvtrip_oracle::FuzzTarget::SpirvOpt);
