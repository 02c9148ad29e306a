//! The idioms set off the optimizations that they are for.
