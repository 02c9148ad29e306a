//! The verifier: finds every broken [`Rule`] of a module, in time linear in its size.
//!
//! It knows no client API, and agrees with spirv-val in its universal environments. The module is
//! first laid out as an [`Index`]. Each instruction is then held against the grammar, its ids are
//! checked, and if both hold, [`dispatch`] names the checks of its opcode. Last come the checks of
//! whole functions and of entry points. [`uses`] spares most operands the checks that they would pass.

#[macro_use]
mod violation;

mod access_chains;
mod availability;
mod call_tree;
mod composites;
mod constants;
mod cooperative;
mod declared;
mod decorations;
mod dispatch;
mod entry_points;
mod facts;
mod flow;
mod functions;
mod grammar;
mod groups;
mod ids;
mod image_operands;
mod images;
mod index;
mod layout;
mod locate;
mod logical;
mod memory;
mod plan;
mod restricted_code;
mod rule;
mod scopes;
mod signature;
mod storage_only;
mod types;
mod uses;
mod variables;

pub use rule::{Rule, UnknownRule};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
pub use violation::Violation;

use self::index::{Index, Site, repeats};
use self::uses::Definitions;
use self::violation::{Fault, Report};
use crate::spec::{Capability, Op};
use crate::stream::{self, Decoder, Header};
use crate::{Id, Module, Version, deserialize};

/// Every violation in `module`, in the order of its instructions. An instruction is reported once
/// for each rule that it breaks. No module makes this panic.
pub fn verify(module: &Module) -> Vec<Violation> {
    // The outline is quicker to check once the index has brought the module into the cache.
    let index = Index::new(module);
    let misplaced = layout::outline(module);
    if !misplaced.is_empty() {
        return misplaced;
    }
    let faults = faults(&index).into_iter();
    faults
        .map(|(at, fault)| place(index.site(at), fault))
        .collect()
}

/// Every violation in `words`, each with its offset, or the one that keeps them from having an IR.
/// The words may be in either byte order.
pub fn verify_words(words: &[u32]) -> Vec<Violation> {
    let words = &stream::native_order(words);
    match deserialize(words) {
        Ok(module) => verify_as_read(&module, words),
        Err(error) => vec![unreadable(words, error.into())],
    }
}

/// What [`verify_words`] gives, for a caller that has already read `module` from `words`.
///
/// # Panics
///
/// It may if [`deserialize`](fn@deserialize) does not give that module for those words.
pub fn verify_as_read(module: &Module, words: &[u32]) -> Vec<Violation> {
    let words = &stream::native_order(words);
    let index = Index::new(module);
    let faults = faults(&index);
    let mut violations = Vec::with_capacity(faults.len());
    if let Ok(Header { bound, .. }) = Header::read(words)
        && bound > Id::MAX_BOUND
    {
        let fault = fault!(
            Limit,
            "the bound is {bound}, and the limit is {}",
            Id::MAX_BOUND
        );
        violations.push(Violation {
            offset: Some(3),
            ..fault.place(None)
        });
    }
    if !faults.is_empty() {
        let positions: Vec<u32> = faults.iter().map(|(at, _)| *at).collect();
        for ((at, fault), offset) in faults
            .into_iter()
            .zip(locate::offsets(&index, words, &positions))
        {
            let offset = if fault.rule() == Rule::Header {
                Some(1)
            } else {
                offset
            };
            violations.push(Violation {
                offset,
                ..place(index.site(at), fault)
            });
        }
    }
    groups::check(words, &mut violations);
    violations.sort_by_key(|violation| violation.offset);
    violations
}

fn place(site: Site<'_>, fault: Fault) -> Violation {
    fault.place(site.exists().then(|| site.view().to_instruction(None)))
}

/// Adds the instruction at which reading stopped, if that can be decoded.
fn unreadable(words: &[u32], mut violation: Violation) -> Violation {
    if violation.rule != Rule::Header && size_of_val(words) <= crate::MAX_MODULE_BYTES {
        let mut decoder = Decoder::new(words);
        for raw in
            stream::instructions(words).take_while(|raw| Some(raw.offset) <= violation.offset)
        {
            let decoded = decoder
                .decode(raw)
                .ok()
                .filter(|_| Some(raw.offset) == violation.offset);
            violation.instruction = decoded.map(|instruction| instruction.to_instruction(None));
        }
    }
    violation
}

fn faults(index: &Index<'_>) -> Vec<(u32, Fault)> {
    let (module, nowhere) = (index.module, index.site(0));
    let mut report = Report::default();
    let version = module.version;
    if !(Version::V1_0..=Version::V1_6).contains(&version) {
        report.add(nowhere, fault!(Header, "{version} is not a known version"));
        return report.finish();
    }
    let starts = |op| {
        module
            .vendor_settings
            .iter()
            .chain(&module.graphs)
            .any(|other| other.op == op)
    };
    let can_start = !module.entry_points.is_empty()
        || starts(Op::ConditionalEntryPointINTEL)
        || starts(Op::GraphEntryPointARM);
    if !can_start && !nowhere.has(Capability::Linkage) {
        report.add(
            nowhere,
            fault!(
                EntryPoint,
                "the module has neither an entry point nor the capability Linkage"
            ),
        );
    }
    let distant_users = instructions(index, &mut report);
    let mut distant_users = &distant_users[..];
    let mut has_definition = false;
    for (function, range) in module.functions.iter().zip(&index.functions) {
        let (site, has_body) = (index.site(range.start), !function.blocks.is_empty());
        let params = index
            .sites(range.clone())
            .filter(|site| site.op == Op::FunctionParameter);
        report.note(
            site,
            functions::signature(site, params.take(function.params.len())),
        );
        report.note(site, decorations::function_linkage(site, has_body));
        if has_definition && !has_body {
            report.add(
                site,
                fault!(Layout, "the declaration {site} comes after a definition"),
            );
        }
        has_definition |= has_body;
        let own;
        (own, distant_users) =
            distant_users.split_at(distant_users.partition_point(|&at| at < range.end));
        flow::check(index, function, index.blocks(range), own, &mut report);
    }
    report.finish()
}

/// Checks each instruction by itself, and then those that must agree across the module. Gives
/// the positions of those in a function that may use something from another block.
fn instructions(index: &Index<'_>, report: &mut Report) -> Vec<u32> {
    let functions_start = index.functions_start();
    let mut definitions = Definitions::new(index);
    let mut opening = layout::Opening::Over;
    let mut announced = FxHashSet::default();
    let mut entries = SmallVec::<[Site<'_>; 4]>::new();
    let mut modes = SmallVec::<[Site<'_>; 8]>::new();
    let mut unique_types = SmallVec::<[Site<'_>; 32]>::new();
    let mut variables = variables::Tally::default();
    let mut distant_users = Vec::with_capacity((index.graphs - functions_start) as usize);
    for site in index.sites(1..index.graphs) {
        report.note(site, layout::placement(site, site.at < functions_start));
        if site.function != 0 {
            report.note(site, opening.check(site));
        }
        let uses = definitions.visit(site);
        if (site.function != 0) & (!uses.are_near | (site.op == Op::Phi)) {
            distant_users.push(site.at);
        }
        let is_sound =
            grammar::check(site, uses, report) & ids::check(site, uses, &announced, report);
        match site.op {
            Op::TypeForwardPointer => {
                announced.insert(site.def(0).at);
                unique_types.push(site);
            }
            _ if !is_sound => continue,
            Op::EntryPoint => entries.push(site),
            Op::ExecutionMode | Op::ExecutionModeId => modes.push(site),
            Op::Variable => _ = report.note(site, variables.count(site)),
            _ if site.is_type() && !types::may_repeat(site) => unique_types.push(site),
            _ => {}
        }
        if is_sound {
            dispatch::check(site, report);
        }
    }
    for site in repeats(&unique_types, |site| (site.op, site.operands())) {
        if !site.has_extension("SPV_VALIDATOR_ignore_type_decl_unique") {
            report.add(
                site,
                fault!(DuplicateType, "this repeats an earlier {}", site.op),
            );
        }
    }
    entry_points::check(index, &entries, &modes, report);
    distant_users
}
