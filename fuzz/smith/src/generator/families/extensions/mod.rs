//! The families of the KHR and EXT extensions that have no place among those of the core.

mod addresses;
mod amd;
mod cooperative_matrices;
mod fragments;
mod layouts;
mod narrow;
mod ray_queries;
mod scalars;
mod untyped;
mod variable_pointers;

use spvtrip_codec::spec::Op;

use super::Group;
use crate::Term;
use crate::generator::Generator;

pub(super) const TABLES: &[&[Group]] = &[
    addresses::GROUPS,
    amd::GROUPS,
    cooperative_matrices::GROUPS,
    fragments::GROUPS,
    layouts::GROUPS,
    narrow::GROUPS,
    ray_queries::GROUPS,
    scalars::GROUPS,
    untyped::GROUPS,
    variable_pointers::GROUPS,
];

/// Calls `emit` with one of `ops`, unless all are avoided. It is for opcodes that belong to another
/// feature.
pub(super) fn any_of(g: &mut Generator<'_>, ops: &[Op], emit: impl FnOnce(&mut Generator<'_>, Op)) {
    if let Some(op) = g.choices.term_among(ops.iter().copied(), Term::from) {
        emit(g, op);
    }
}
