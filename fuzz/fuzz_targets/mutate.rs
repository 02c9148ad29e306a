//! Real modules, edited in their structure, obey the codec's laws. The corpus holds `.spv` files.
#![no_main]

spvtrip_fuzz::target!(spvtrip_oracle::FuzzTarget::Mutate);

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    spvtrip_fuzz::mutate(data, size, max_size, seed)
});
