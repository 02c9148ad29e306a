//! Checks the case constructs of every switch in a function (specification 2.11.3).

use super::block_of;
use super::structure::Structure;
use crate::spec::Op;
use crate::verify::violation::{Check, Report};

#[derive(Clone, Copy, Default)]
struct CaseFacts {
    /// Its position in reverse postorder.
    rank: usize,
    /// The rank of the earliest of its dominators from which branches alone lead to it.
    reached_from: usize,
    /// Whether a switch that immediately dominates it branches to it.
    starts_case: bool,
    /// The start of the case that it is in, of the innermost switch around it.
    case: Option<usize>,
    /// For the start of a case: the case that it falls through to, and whether one falls into it.
    falls_to: Option<usize>,
    is_fallen_into: bool,
}

pub(super) fn check(structure: &Structure<'_>, report: &mut Report) {
    let (blocks, dominators) = (structure.blocks, &structure.dominators);
    let graph = blocks.cfg.branches();
    let is_switch =
        |&block: &usize| blocks.terminator(block).op == Op::Switch && blocks.merge(block).is_some();
    let switches = structure.order.iter().copied().filter(is_switch);
    if switches.clone().next().is_none() {
        return;
    }

    let before = report.len();
    let mut places = vec![CaseFacts::default(); blocks.ends.len()];
    for header in switches.clone() {
        for &target in graph
            .successors(header)
            .iter()
            .filter(|&&target| Some(target) != blocks.declared(header).0)
        {
            if dominators.parent(target) == Some(header)
                && structure.contexts[target].0.innermost == Some((header, false))
            {
                places[target].starts_case = true;
            } else {
                let label = blocks.label(target);
                report.add(
                    blocks.terminator(header),
                    fault!(
                        ConstructBoundary,
                        "the case {label} lies outside its switch"
                    ),
                );
            }
        }
    }
    for (rank, &block) in (1..).zip(&structure.order) {
        let parent = dominators.parent(block);
        let above = parent.map_or_else(CaseFacts::default, |parent| places[parent]);
        let earlier = graph
            .predecessors(block)
            .iter()
            .map(|&from| places[from].reached_from);
        let reached_from = earlier.filter(|from| (1..=above.rank).contains(from)).min();
        let is_in_switch = parent
            .is_some_and(|parent| is_switch(&parent) && blocks.declared(parent).0 != Some(block));
        let place = &mut places[block];
        (place.rank, place.reached_from) = (rank, reached_from.unwrap_or(rank));
        place.case = if is_in_switch {
            place.starts_case.then_some(block)
        } else {
            above.case
        };
    }
    for &block in &structure.order {
        report.note(
            blocks.terminator(block),
            leaves_case(structure, block, &mut places),
        );
    }
    if report.len() == before {
        for header in switches {
            report.note(blocks.terminator(header), order(structure, header, &places));
        }
    }
}

/// Records where `block` falls through to.
fn leaves_case(structure: &Structure<'_>, block: usize, places: &mut [CaseFacts]) -> Check {
    let (blocks, dominators) = (structure.blocks, &structure.dominators);
    // What no branch leads to from the start of its case cannot fall through.
    let Some(case) = places[block]
        .case
        .filter(|&case| places[block].reached_from <= places[case].rank)
    else {
        return Ok(());
    };
    let (from, switch) = (blocks.label(case), structure.contexts[case].0.innermost);
    for &target in blocks.cfg.branches().successors(block) {
        if dominators.dominates(case, target) || structure.contexts[target].0.innermost != switch {
            continue;
        }
        let to = blocks.label(target);
        ensure!(
            places[target].starts_case,
            ConstructBoundary,
            "the case {from} branches to {to}, which is neither a case nor an exit"
        );
        match places[case].falls_to.replace(target) {
            Some(other) => ensure!(
                other == target,
                Fallthrough,
                "the case {from} falls through to two cases"
            ),
            None => {
                let is_second = std::mem::replace(&mut places[target].is_fallen_into, true);
                ensure!(!is_second, Fallthrough, "two cases fall through to {to}");
            }
        }
    }
    Ok(())
}

/// A case that falls through, directly or by way of the default, is listed just before its target.
fn order(structure: &Structure<'_>, header: usize, places: &[CaseFacts]) -> Check {
    let (blocks, site) = (structure.blocks, structure.blocks.terminator(header));
    let mut targets = site.defs(1).filter_map(|label| block_of(label, site));
    let default = targets.next();
    let is_default_listed = targets.clone().any(|target| Some(target) == default);
    // The merge block may start a case of another switch.
    let falls_to = |case: usize| {
        places[case]
            .falls_to
            .filter(|_| Some(case) != blocks.declared(header).0)
    };
    let mut targets = targets.peekable();
    while let Some(case) = targets.next() {
        let to = match falls_to(case) {
            Some(to) if Some(to) == default && !is_default_listed => falls_to(to),
            to => to,
        };
        if let Some(to) = to {
            let is_next = targets
                .peek()
                .is_some_and(|&next| next == case || next == to);
            ensure!(
                is_next,
                Fallthrough,
                "the case {} falls through to {}, which is not listed next",
                blocks.label(case),
                blocks.label(to)
            );
        }
    }
    Ok(())
}
