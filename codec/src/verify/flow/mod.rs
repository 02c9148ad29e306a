//! Checks a function's control-flow graph: its edges, the order of its blocks, and dominance
//! (specification 2.16.1).

mod search;
mod structure;
mod switch;

use std::ops::Range;

use smallvec::SmallVec;

use super::index::{Index, Site};
use super::violation::{Check, Report};
use crate::cfg::{Cfg, Dominators};
use crate::spec::{Capability, LoopControl, Op};
use crate::{Function, Version};

/// One for each block, with no allocation in a usual function.
type Flags = SmallVec<[bool; 64]>;

/// The blocks of one function, named by their index.
struct Blocks<'a> {
    function: &'a Function,
    cfg: Cfg,
    ends: Vec<Ends<'a>>,
}

/// How one block starts and ends.
struct Ends<'a> {
    label: Site<'a>,
    terminator: Site<'a>,
    merge: Option<Site<'a>>,
    /// The merge block and the continue target that `merge` names.
    declared: (Option<usize>, Option<usize>),
}

impl<'a> Ends<'a> {
    #[inline]
    fn new(label: Site<'a>, terminator: Site<'a>) -> Self {
        let before = terminator.index.site(terminator.at - 1);
        let merge = matches!(before.op, Op::SelectionMerge | Op::LoopMerge).then_some(before);
        let named = |merge: Site<'_>, n| block_of(merge.def(n), merge);
        Self {
            label,
            terminator,
            merge,
            declared: merge.map_or((None, None), |merge| (named(merge, 0), named(merge, 1))),
        }
    }
}

impl<'a> Blocks<'a> {
    fn label(&self, block: usize) -> Site<'a> {
        self.ends[block].label
    }

    fn terminator(&self, block: usize) -> Site<'a> {
        self.ends[block].terminator
    }

    /// The merge instruction of a header.
    fn merge(&self, block: usize) -> Option<Site<'a>> {
        self.ends[block].merge
    }

    /// The merge block and the continue target that `block` declares.
    fn declared(&self, block: usize) -> (Option<usize>, Option<usize>) {
        self.ends[block].declared
    }
}

/// The block that `label` starts, if it is a label in the function of `user`.
#[inline]
fn block_of(label: Site<'_>, user: Site<'_>) -> Option<usize> {
    (label.op == Op::Label && label.function == user.function).then(|| label.block as usize - 1)
}

/// `ranges` holds the positions of the blocks of `function`, and `distant_users` those of its
/// instructions that may use something from another block.
pub(super) fn check<'a>(
    index: &'a Index<'a>,
    function: &'a Function,
    ranges: &[Range<u32>],
    distant_users: &[u32],
    report: &mut Report,
) {
    let users = distant_users.iter().map(|&at| index.site(at));
    // Most functions are one block with no edge, and need no graph.
    if let [] | [_] = &function.blocks[..]
        && function.blocks.iter().all(|block| {
            let terminator = &block.terminator;
            terminator.merge.is_none()
                && terminator.args.is_empty()
                && terminator.flow.targets().next().is_none()
        })
    {
        return users.for_each(|site| dominance(site, None, report));
    }

    let ends = |block: &Range<u32>| Ends::new(index.site(block.start), index.site(block.end - 1));
    let blocks = Blocks {
        function,
        cfg: Cfg::new(function),
        ends: ranges.iter().map(ends).collect(),
    };
    let dominators = Dominators::new(blocks.cfg.branches());
    users.for_each(|site| dominance(site, Some(&dominators), report));

    let mut is_merge = Flags::from_elem(false, blocks.ends.len());
    let mut is_sound = true;
    for (
        block,
        &Ends {
            label, terminator, ..
        },
    ) in blocks.ends.iter().enumerate()
    {
        is_sound &= !label.redefines && edges(terminator, report);
        report.note(terminator, arguments(&blocks, block));
        if let Some(merge) = blocks.merge(block) {
            is_sound &= edges(merge, report)
                && report.note(merge, placement(merge, terminator))
                && report.note(merge, merge_block(merge, label, &mut is_merge));
        }
        if let Some(dominator) = dominators
            .parent(block)
            .filter(|&dominator| dominator > block)
        {
            let dominator = blocks.label(dominator);
            report.add(
                label,
                fault!(
                    BlockOrder,
                    "{label} comes before {dominator}, which dominates it"
                ),
            );
        }
    }
    if is_sound && index.declared.has(Capability::Shader) {
        structure::check(&blocks, report);
    }
}

/// Tells whether each label that a branch or merge instruction names is one that it may.
fn edges(site: Site<'_>, report: &mut Report) -> bool {
    let (first, is_branch) = match site.op {
        Op::SelectionMerge | Op::LoopMerge => (0, false),
        Op::Branch => (0, true),
        Op::BranchConditional | Op::Switch => (1, true),
        _ => return true,
    };
    let operands = site.operands().iter().zip(site.defs(0)).skip(first);
    for (_, label) in operands.filter(|(operand, _)| operand.id().is_some()) {
        match block_of(label, site) {
            Some(0) if is_branch => report.add(
                site,
                fault!(BranchTarget, "{label} is the function's first block"),
            ),
            Some(_) => continue,
            None if label.exists() => report.add(
                site,
                fault!(BranchTarget, "{label} is not a block of this function"),
            ),
            None => {}
        }
        return false;
    }
    true
}

fn placement(merge: Site<'_>, terminator: Site<'_>) -> Check {
    let other = if merge.op == Op::LoopMerge {
        Op::Branch
    } else {
        Op::Switch
    };
    let op = terminator.op;
    ensure!(
        op == Op::BranchConditional || op == other,
        MergePlacement,
        "{} cannot be followed by {op}",
        merge.op
    );
    Ok(())
}

fn merge_block(merge: Site<'_>, header: Site<'_>, is_merge: &mut [bool]) -> Check {
    let target = merge.def(0);
    let was_merge = std::mem::replace(&mut is_merge[target.block as usize - 1], true);
    ensure!(
        !was_merge,
        MergeBlock,
        "{target} is already the merge block of another header"
    );
    if merge.op == Op::LoopMerge {
        ensure!(
            target != header,
            MergeBlock,
            "{target} is both a loop's header and its merge block"
        );
        ensure!(
            target != merge.def(1),
            MergeBlock,
            "{target} is both a loop's merge block and its continue target"
        );
    }
    Ok(())
}

/// Only a module that was built can break this: `deserialize` refuses such phis.
fn arguments(blocks: &Blocks<'_>, block: usize) -> Check {
    let all = &blocks.function.blocks;
    let (from, terminator) = (all[block].label, &all[block].terminator);
    let mut receivers = 0;
    for successor in blocks
        .cfg
        .branches()
        .successors(block)
        .iter()
        .map(|&successor| &all[successor])
    {
        let (to, wanted) = (successor.label, successor.params.len());
        let given = terminator.args_for(to).len();
        ensure!(
            given == wanted,
            PhiPredecessors,
            "{from} passes {given} arguments to the {wanted} parameters of {to}"
        );
        receivers += usize::from(wanted > 0);
    }
    ensure!(
        terminator.args.len() == receivers,
        PhiPredecessors,
        "{from} passes arguments to a block that takes none from it"
    );
    Ok(())
}

/// `dominators` is `None` in a function of one block.
#[inline]
fn dominance(site: Site<'_>, dominators: Option<&Dominators>, report: &mut Report) {
    for (n, def) in site.defs(0).enumerate() {
        let is_near = def.function == site.function && (def.block == 0 || def.block == site.block);
        // The labels that branches, merge instructions and phis name have rules of their own.
        let is_edge = || def.op == Op::Label && !site.op.is_extended();
        if def.function != 0 && (site.op == Op::Phi || !is_near) && !is_edge() {
            report.note(site, reaches(def, site, n, dominators));
        }
    }
}

/// Whether `def`, which is in a function, is available to operand `n` of `user`.
fn reaches(def: Site<'_>, user: Site<'_>, n: usize, dominators: Option<&Dominators>) -> Check {
    let is_own = def.function == user.function;
    if def.block == 0 || def.op == Op::Label {
        ensure!(is_own, Dominance, "{def} belongs to another function");
        return Ok(());
    }
    // A phi uses each input at the end of the predecessor that it comes from.
    let place = if user.op == Op::Phi {
        user.def(n + 1)
    } else {
        user
    };
    if place.block == 0 || place.function != user.function {
        return Ok(());
    }
    let (from, to) = (def.block as usize - 1, place.block as usize - 1);
    if dominators.is_none_or(|dominators| dominators.is_reachable(to)) {
        ensure!(is_own, Dominance, "{def} belongs to another function");
        let dominates = dominators.is_none_or(|dominators| dominators.dominates(from, to));
        ensure!(
            dominates,
            Dominance,
            "the definition of {def} does not dominate this use"
        );
    }
    Ok(())
}

/// `OpBranchConditional` and `OpSwitch`.
pub(super) fn condition(site: Site<'_>) -> Check {
    let (value, ty) = (site.def(0), site.type_of(0));
    match site.op {
        Op::Switch => ensure!(
            ty.op == Op::TypeInt,
            BranchCondition,
            "the selector {value} is not an integer"
        ),
        _ => ensure!(
            ty.op == Op::TypeBool,
            BranchCondition,
            "the condition {value} is not a boolean"
        ),
    }
    Ok(())
}

pub(super) fn distinct_targets(site: Site<'_>) -> Check {
    let target = site.def(1);
    ensure!(
        target != site.def(2) || !site.since(Version::V1_6),
        BranchTarget,
        "from 1.6, both targets cannot be {target}"
    );
    Ok(())
}

pub(super) fn switch_limit(site: Site<'_>) -> Check {
    let cases = site
        .operands()
        .iter()
        .skip(2)
        .filter_map(|operand| operand.id())
        .count();
    ensure!(
        cases <= 16383,
        Limit,
        "a switch has {cases} cases, and the limit is 16383"
    );
    Ok(())
}

pub(super) fn phi(site: Site<'_>) -> Check {
    let ty = site.result();
    let can_merge = match ty.op {
        Op::TypeVoid => false,
        _ if site.has(Capability::BindlessTextureNV) => true,
        Op::TypeSampledImage => false,
        Op::TypeImage | Op::TypeSampler => !site.has(Capability::Shader),
        _ => true,
    };
    ensure!(can_merge, PhiType, "a phi cannot have an {}", ty.op);
    for input in site.defs(0).step_by(2) {
        ensure!(
            input.result() == ty,
            PhiType,
            "the input {input} does not have the type {ty}"
        );
    }
    Ok(())
}

pub(super) fn loop_control(site: Site<'_>) -> Check {
    use LoopControl as L;
    let control = L(site.word(2));
    for hint in [L::Unroll, L::PeelCount, L::PartialCount] {
        ensure!(
            !control.contains(L::DontUnroll | hint),
            LoopControl,
            "{hint} contradicts DontUnroll"
        );
    }
    if control.contains(L::IterationMultiple) {
        let before = control.0 & (L::DependencyLength | L::MinIterations | L::MaxIterations).0;
        ensure!(
            site.word(3 + before.count_ones() as usize) != 0,
            LoopControl,
            "IterationMultiple cannot be 0"
        );
    }
    Ok(())
}
