//! No bytes make the stream, the reader, the verifier or a printer panic.
#![no_main]

spvtrip_fuzz::target!(spvtrip_oracle::FuzzTarget::Decode);
