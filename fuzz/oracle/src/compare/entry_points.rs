//! Pairs the entry points and exports of two modules, and compares execution modes.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use spvtrip_codec::spec::{BuiltIn, Decoration, ExecutionMode, ExecutionModel};
use spvtrip_codec::{Constant, EntryPoint, Id, Mode, Operand};

use super::index::Index;
use super::report::{Report, Topic};

/// Modes that promise or suggest something, and that a module means the same without.
const HINTS: &[ExecutionMode] = &[
    ExecutionMode::LocalSizeHint,
    ExecutionMode::LocalSizeHintId,
    ExecutionMode::VecTypeHint,
    ExecutionMode::DepthGreater,
    ExecutionMode::DepthLess,
    ExecutionMode::DepthUnchanged,
];

/// The result of [`pair_by_key`].
pub(super) struct Paired<T> {
    pub(super) both: Vec<(T, T)>,
    pub(super) lost: Vec<T>,
    pub(super) gained: Vec<T>,
}

/// Pairs the items that have equal keys. Several with one key pair up in order.
pub(super) fn pair_by_key<K: Ord, T>(
    before: impl IntoIterator<Item = (K, T)>,
    after: impl IntoIterator<Item = (K, T)>,
) -> Paired<T> {
    let mut waiting = BTreeMap::<K, VecDeque<T>>::new();
    for (key, item) in after {
        waiting.entry(key).or_default().push_back(item);
    }
    let (mut both, mut lost) = (Vec::new(), Vec::new());
    for (key, item) in before {
        match waiting.get_mut(&key).and_then(VecDeque::pop_front) {
            Some(other) => both.push((item, other)),
            None => lost.push(item),
        }
    }
    Paired {
        both,
        lost,
        gained: waiting.into_values().flatten().collect(),
    }
}

pub(super) fn place(entry: &EntryPoint) -> Topic {
    Topic::new(
        "entry point",
        format!("the {} entry point {:?}", entry.model, entry.name),
    )
}

/// The entry points that both modules have, by model and name. The others are reported.
pub(super) fn pair<'a>(
    a: &Index<'a>,
    b: &Index<'a>,
    report: &mut Report,
) -> Vec<(&'a EntryPoint, &'a EntryPoint)> {
    let keyed = |index: &Index<'a>| {
        index
            .module
            .entry_points
            .iter()
            .map(|entry| ((entry.model, &entry.name), entry))
    };
    let paired = pair_by_key(keyed(a), keyed(b));
    for entry in paired.lost {
        report.missing(&place(entry));
    }
    paired
        .gained
        .into_iter()
        .for_each(|entry| report.extra(&place(entry)));
    paired.both
}

/// The exports that both modules have, by name. Lost ones are reported; new ones harm no caller.
pub(super) fn pair_exports(a: &Index<'_>, b: &Index<'_>, report: &mut Report) -> Vec<(Id, Id)> {
    let keyed = |index: &Index<'_>| {
        index
            .exports()
            .into_iter()
            .map(|(name, id)| (name.clone(), (name, id)))
    };
    let paired = pair_by_key(keyed(a), keyed(b));
    for (name, _) in paired.lost {
        report.missing(&Topic::new("export", format!("the export {name:?}")));
    }
    paired
        .both
        .into_iter()
        .map(|((_, a), (_, b))| (a, b))
        .collect()
}

/// Compares the workgroup size and the other modes, apart from those that `ignore` picks.
pub(super) fn compare_modes(
    (a, before): (&Index<'_>, &EntryPoint),
    (b, after): (&Index<'_>, &EntryPoint),
    ignore: impl Fn(ExecutionMode) -> bool,
    report: &mut Report,
) {
    let place = place(before);
    let size = workgroup_size(a, before);
    let has_foldable = |wanted| {
        let own = modes(a, before).filter(|it| with_literals(it.mode) == wanted);
        (own.flat_map(|it| &it.operands).filter_map(|it| it.id())).any(|id| is_foldable(a, id))
    };
    let may_fold = match workgroup_size_constant(a, before) {
        Some(id) => is_foldable(a, id),
        None => has_foldable(ExecutionMode::LocalSizeId),
    };
    // No client API can start an empty workgroup, so a shrinker must not end at one.
    if size.iter().all(|dimension| dimension != "0") && !may_fold {
        let new_size = workgroup_size(b, after).join("x");
        report.compare(&place, "workgroup size", size.join("x"), new_size);
    }

    let modes = |index: &Index<'_>, entry| {
        let is_size = |mode| matches!(mode, ExecutionMode::LocalSize | ExecutionMode::LocalSizeId);
        let others = modes(index, entry).filter(|mode| !is_size(mode.mode) && !ignore(mode.mode));
        let mut all: Vec<_> = others
            .map(|mode| {
                (
                    with_literals(mode.mode),
                    parameters(index, &mode.operands).join(" "),
                )
            })
            .collect();
        all.sort();
        all.dedup();
        all.into_iter().map(|mode| (mode.clone(), mode))
    };
    let different = pair_by_key(modes(a, before), modes(b, after));
    let by_mode =
        |modes: Vec<(ExecutionMode, String)>| modes.into_iter().map(|mode| (mode.0, mode));
    let paired = pair_by_key(by_mode(different.lost), by_mode(different.gained));
    for ((mode, before), (_, after)) in paired.both {
        if !has_foldable(mode) {
            report.compare(&place, mode, before, after);
        }
    }
    for (mode, parameters) in paired.lost {
        report
            .lost(&place, mode, format!("{mode} {parameters}").trim_end())
            .minor = HINTS.contains(&mode);
    }
    // Forbidding contraction only takes a freedom from the compiler.
    for (mode, parameters) in paired
        .gained
        .into_iter()
        .filter(|(mode, _)| *mode != ExecutionMode::ContractionOff)
    {
        report.gained(&place, mode, format!("{mode} {parameters}").trim_end());
    }
}

pub(super) fn modes<'a>(
    index: &Index<'a>,
    entry: &EntryPoint,
) -> impl Iterator<Item = &'a Mode> + use<'a> {
    let function = entry.function;
    index
        .module
        .modes
        .iter()
        .filter(move |mode| mode.function == function)
}

/// The constants that an entry point's modes and its workgroup size name.
pub(super) fn constants_of_modes(index: &Index<'_>, entry: &EntryPoint) -> BTreeSet<Id> {
    let operands = modes(index, entry).flat_map(|mode| &mode.operands);
    let mut constants = BTreeSet::from_iter(operands.filter_map(|it| it.id()));
    let size = workgroup_size_constant(index, entry).and_then(|id| index.constant(id));
    if let Some(Constant::SpecComposite(parts)) = size {
        constants.extend(parts);
    }
    constants
}

/// Whether a constant is computed, and from nothing that can be specialized. A subject may put its value
/// in its place, which is not known here.
fn is_foldable(index: &Index<'_>, id: Id) -> bool {
    let (mut pending, mut seen, mut is_computed) = (vec![id], BTreeSet::new(), false);
    while let Some(id) = pending.pop() {
        if index.word(id, Decoration::SpecId).is_some() {
            return false;
        }
        match index.constant(id).filter(|_| seen.insert(id)) {
            Some(Constant::SpecOp { operands, .. }) => {
                is_computed = true;
                pending.extend(operands.iter().filter_map(|it| it.id()));
            }
            Some(Constant::SpecComposite(parts)) => pending.extend(parts),
            _ => {}
        }
    }
    is_computed
}

/// The mode that says the same with literals in place of constants.
fn with_literals(mode: ExecutionMode) -> ExecutionMode {
    match mode {
        ExecutionMode::LocalSizeHintId => ExecutionMode::LocalSizeHint,
        ExecutionMode::SubgroupsPerWorkgroupId => ExecutionMode::SubgroupsPerWorkgroup,
        other => other,
    }
}

fn parameters(index: &Index<'_>, operands: &[Operand]) -> Vec<String> {
    let phrase = |operand: &Operand| match *operand {
        Operand::Id(id) if index.ty(id).is_some() => index.type_phrase(id),
        Operand::Id(id) => index.value_phrase(id),
        Operand::Enum(kind, word) => kind.display(word).to_string(),
        other => other.word().to_string(),
    };
    operands.iter().map(phrase).collect()
}

/// The constant that overrides every mode's workgroup size (specification 3.21, `WorkgroupSize`).
pub(super) fn workgroup_size_constant(index: &Index<'_>, entry: &EntryPoint) -> Option<Id> {
    use ExecutionModel as Model;
    let has_workgroups = matches!(
        entry.model,
        Model::GLCompute
            | Model::Kernel
            | Model::TaskNV
            | Model::MeshNV
            | Model::TaskEXT
            | Model::MeshEXT
    );
    let mut decorations = index.module.decorations.entries().iter();
    let found = decorations.find(|(target, annotation)| {
        annotation.decoration == Decoration::BuiltIn
            && annotation.operands[..] == [BuiltIn::WorkgroupSize.into()]
            && index.constant(target.id).is_some()
    });
    found
        .map(|(target, _)| target.id)
        .filter(|_| has_workgroups)
}

fn workgroup_size(index: &Index<'_>, entry: &EntryPoint) -> Vec<String> {
    match workgroup_size_constant(index, entry).and_then(|id| index.constant(id)) {
        Some(Constant::Composite(parts) | Constant::SpecComposite(parts)) => {
            parts.iter().map(|&part| index.value_phrase(part)).collect()
        }
        Some(Constant::Null) => vec!["0".to_owned(); 3],
        Some(_) => vec!["computed".to_owned()],
        None => match modes(index, entry).find(|mode| {
            matches!(
                mode.mode,
                ExecutionMode::LocalSize | ExecutionMode::LocalSizeId
            )
        }) {
            Some(mode) => parameters(index, &mode.operands),
            None => vec!["unset".to_owned()],
        },
    }
}
