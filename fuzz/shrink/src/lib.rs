//! Shrinks a SPIR-V module while a predicate holds.
