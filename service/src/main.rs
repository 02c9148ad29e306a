//! Finds, deduplicates and minimizes bugs in programs that read and write SPIR-V.

fn main() {}
