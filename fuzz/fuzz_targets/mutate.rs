//! Real modules, edited in their structure, obey the codec's laws. The corpus holds `.spv` files.
#![no_main]

spvtrip_fuzz::target!(spvtrip_oracle::FuzzTarget::Mutate);
