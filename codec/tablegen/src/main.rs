//! Writes spvtrip-codec's grammar tables from Khronos's JSON.

fn main() {}
