//! What is derived from a function's blocks: the graph, dominance, and structured regions.
//!
//! A block is named by its index in [`Function::blocks`](crate::Function::blocks), so the entry is
//! 0. All of this works on invalid functions too, in about linear time and without recursion.

mod dominators;
mod graph;
mod regions;
mod reorder;

pub use dominators::Dominators;
pub use graph::{Cfg, Graph};
pub use regions::{Region, RegionKind, Regions};
