//! The passes over the IR. Each is one function that finds opportunities, and one row below.

pub(crate) mod annotations;
mod blocks;
mod constants;
mod debug;
mod functions;
pub(crate) mod header;
pub(crate) mod instructions;
pub(crate) mod regions;
pub(crate) mod types;

use crate::draft::Edits;
use crate::survey::Survey;

pub(crate) type Find = for<'a> fn(&'a Survey<'a>, &mut Edits<'a>);

/// Passes that take out a lot with few tests. Their edits are applied in chunks, so each must hold
/// up after any of the others from its pass.
pub(crate) const COARSE: &[(&str, Find)] = &[
    ("debug sets", debug::whole_sets),
    ("kinds of debug instructions", debug::kinds),
    ("entry points", header::entry_points),
    ("functions", functions::unreferenced),
    ("function bodies", functions::bodies),
    ("dead blocks", blocks::orphans),
    ("regions", regions::skip),
    ("tails", regions::truncate),
    ("loops", regions::run_once),
    ("cases", regions::cases),
    ("arms", regions::choose_arm),
    ("single arms", regions::drop_arm),
    ("blocks", blocks::join),
    ("instructions", instructions::delete),
    ("block parameters", blocks::parameters),
    ("unused declarations", constants::unused),
    ("debug instructions", debug::leftovers),
    ("debug information", annotations::debug),
    ("decorations", annotations::decorations),
    ("names", annotations::names),
    ("execution modes", header::modes),
    ("capabilities", header::requirements),
];

/// Passes for a module that is already small. Their edits are applied one at a time. Where one is
/// no improvement on its own, what it leaves unused goes with it.
pub(crate) const FINE: &[(&str, Find)] = &[
    ("debug lists", debug::lists),
    ("debug values", debug::values),
    ("debug types and scopes", debug::merge),
    ("debug numbers", debug::numbers),
    ("strings", debug::strings),
    ("paths", regions::isolate),
    ("callers", functions::promote),
    ("calls", functions::inline),
    ("signatures", functions::signatures),
    ("block order", blocks::order),
    ("empty blocks", blocks::forward),
    ("exits", regions::exits),
    ("values", instructions::substitute),
    ("pointers", instructions::variables),
    ("operands", instructions::operands),
    ("hints", regions::hints),
    ("members", types::members),
    ("composite types", types::unwrap),
    ("equal types", types::merge),
    ("scalar types", types::scalars),
    ("storage classes", types::storage),
    ("globals", constants::globals),
    ("constants", constants::simplify),
    ("opcodes", instructions::opcodes),
    ("models", header::models),
    ("long names", annotations::shorten),
];
