//! Checks what an execution mode demands of every function that its entry point reaches.

use rustc_hash::{FxHashMap, FxHashSet};

use super::index::Site;
use super::violation::Check;
use crate::spec::{Decoration, ExecutionMode, FPFastMathMode, Op};

/// Such a mode, with the check of one `OpFunction`.
type Restriction = (ExecutionMode, fn(Site<'_>) -> Check);

pub(super) const MODES: [Restriction; 2] = [
    (ExecutionMode::MaximallyReconvergesKHR, reconverges),
    (ExecutionMode::FPFastMathDefault, has_new_float_controls),
];

fn body(function: Site<'_>) -> impl Iterator<Item = Site<'_>> {
    let sites = function.index.sites(function.at..function.index.len());
    sites.take_while(|site| site.op != Op::FunctionEnd)
}

/// Paths meet only where a construct says so (SPV_KHR_maximal_reconvergence).
fn reconverges(function: Site<'_>) -> Check {
    let (mut declared, mut label) = (FxHashSet::default(), function);
    for site in body(function) {
        match site.op {
            Op::Label => label = site,
            Op::LoopMerge => declared.extend([label.at, site.def(0).at, site.def(1).at]),
            Op::SelectionMerge | Op::Switch => declared.extend(site.defs(0).map(|it| it.at)),
            _ => {}
        }
    }
    let mut sources = FxHashMap::default();
    for site in body(function).filter(|it| matches!(it.op, Op::Branch | Op::BranchConditional)) {
        ensure!(
            site.op == Op::Branch || site.def(1) != site.def(2),
            ExecutionMode,
            "under maximal reconvergence, a branch cannot have {} as both targets",
            site.def(1)
        );
        for target in site.defs(0).filter(|it| it.op == Op::Label) {
            ensure!(
                declared.contains(&target.at) || sources.insert(target.at, site.at).is_none(),
                ExecutionMode,
                "under maximal reconvergence, {target} cannot have several predecessors"
            );
        }
    }
    Ok(())
}

/// SPV_KHR_float_controls2 replaces `NoContraction` and `Fast`.
fn has_new_float_controls(function: Site<'_>) -> Check {
    let decorations = &function.module().decorations;
    for site in body(function) {
        let flags = site
            .id
            .and_then(|id| decorations.word(id, Decoration::FPFastMathMode));
        let is_fast = flags.is_some_and(|it| FPFastMathMode(it).contains(FPFastMathMode::Fast));
        ensure!(
            !is_fast && !site.is_decorated(Decoration::NoContraction),
            ExecutionMode,
            "under FPFastMathDefault, {site} can be neither NoContraction nor Fast"
        );
    }
    Ok(())
}
