//! Names what a reduced module needs in order to fail, and takes that out of another module.
//!
//! A bare signal, a hang or a wrong result does not say which bug it is. Its trigger does.
//!
//! A trigger is what a reduced module has beyond a skeleton: opcodes, decorations, mask bits and
//! shapes. The feature to take out is the one whose removal disturbs a module least. It is never a
//! plain loop, selection or switch, since removing those cures nearly any bug in control flow.

mod declarations;
mod flow;

use std::collections::BTreeMap;
use std::fmt::Display;

use rustc_hash::FxHashSet;
use spvtrip_codec::spec::Op;
use spvtrip_codec::{Id, Operand, deserialize, serialize};

pub(crate) use self::declarations::PLACEMENT;
pub(crate) use self::flow::escaping_values;
use crate::draft::{Draft, Edit};
use crate::passes::instructions::{sibling, without_bit};
use crate::schedule::Tolerance;
use crate::survey::Survey;

/// What any program needs in order to show a result, and so tells no bug from another.
const PLUMBING: &[Op] = &[Op::Variable, Op::Load, Op::Store, Op::AccessChain];

/// Taking all of one of these out cures nearly any bug in control flow, and so proves nothing.
const CONSTRUCTS: &[&str] = &["loop", "selection", "switch"];

/// The sorted names of what a module has beyond the skeleton of every module: opcodes,
/// decorations, mask bits, and shapes of control flow. Words that have no IR have none.
pub fn trigger(words: &[u32]) -> Vec<String> {
    census(words).into_keys().collect()
}

/// How often a module has each of its features.
fn census(words: &[u32]) -> BTreeMap<String, usize> {
    let Ok(module) = deserialize(words) else {
        return BTreeMap::new();
    };
    let survey = Survey::new(&module);
    let features = Features::of(&survey).0.into_iter();
    features.map(|(name, edits)| (name, edits.len())).collect()
}

/// As [`trigger`], for a module whose `output` computes something else.
///
/// Where the subject turned an operation into its twin of the other signedness, the trigger is that
/// operation alone. The rest only carries the result to a buffer, and differs between reductions.
pub fn trigger_of_wrong_result(words: &[u32], output: &[u32]) -> Vec<String> {
    match swapped_for_twin(words, output) {
        swapped if swapped.is_empty() => trigger(words),
        swapped => swapped.into_iter().map(|(own, _)| own).collect(),
    }
}

/// Each operation of which `output` has fewer, with its twin of the other signedness, of which it has more.
pub fn swapped_for_twin(words: &[u32], output: &[u32]) -> Vec<(String, String)> {
    let (before, after) = (census(words), census(output));
    let change = |name: &String| after.get(name).cmp(&before.get(name));
    let with_twin = |name: &String| {
        let twin = after
            .keys()
            .find(|twin| are_twins(name, twin) && change(twin).is_gt())?;
        Some((name.clone(), twin.clone()))
    };
    before
        .keys()
        .filter(|name| change(name).is_lt())
        .filter_map(with_twin)
        .collect()
}

/// Whether two features are the signed and the unsigned form of one operation.
fn are_twins(a: &str, b: &str) -> bool {
    let mut differences = a.bytes().zip(b.bytes()).filter(|(a, b)| a != b);
    let is_one_letter = matches!(
        (differences.next(), differences.next()),
        (
            Some((b'S', b'U') | (b'U', b'S') | (b's', b'u') | (b'u', b's')),
            None
        )
    );
    a.len() == b.len() && is_one_letter
        || a != b && [a, b].iter().all(|name| name.starts_with("OpShiftRight"))
}

/// The module without one feature of `trigger`: the one that takes least with it.
///
/// `None` if the module lacks any of the features, or none can be taken out. Plain loops, selections
/// and switches never are.
pub fn without(words: &[u32], trigger: &[String]) -> Option<Vec<u32>> {
    let module = deserialize(words).ok()?;
    let survey = Survey::new(&module);
    let features = Features::of(&survey).0;
    let present: Vec<_> = trigger
        .iter()
        .map(|name| features.get_key_value(name))
        .collect::<Option<_>>()?;
    let tolerance = Tolerance::of(words);
    let telling = present
        .into_iter()
        .filter(|(name, _)| !CONSTRUCTS.contains(&name.as_str()));
    let candidates = telling.filter_map(|(name, edits)| {
        let mut draft = Draft::new(&survey);
        edits.iter().for_each(|edit| edit(&mut draft));
        let candidate = serialize(&draft.finish());
        let is_gone = !self::trigger(&candidate).contains(name);
        (is_gone && tolerance.allows(&candidate)).then_some((edits.len(), candidate))
    });
    let disturbance = |(edits, candidate): &(usize, Vec<u32>)| {
        edits + words.len().saturating_sub(candidate.len())
    };
    candidates
        .min_by_key(disturbance)
        .map(|(_, candidate)| candidate)
}

/// Each feature of a module, with an edit for each place where it stands that takes it out there.
struct Features<'a>(BTreeMap<String, Vec<Edit<'a>>>);

impl<'a> Features<'a> {
    fn of(survey: &'a Survey<'a>) -> Self {
        let mut features = Self(BTreeMap::new());
        features.declarations(survey);
        features.annotations(survey);
        let counters = flow::loop_counters(survey);
        features.instructions(survey, &counters);
        features.flow(survey, &counters);
        features
    }

    fn add(&mut self, name: impl Display, take_out: impl Fn(&mut Draft<'_>) + 'a) {
        self.0
            .entry(name.to_string())
            .or_default()
            .push(Box::new(take_out));
    }

    fn instructions(&mut self, survey: &'a Survey<'a>, counters: &FxHashSet<Id>) {
        for (at, instruction) in survey.instructions() {
            for (position, operand) in instruction.operands.iter().enumerate() {
                let Operand::Enum(kind, bits) = *operand else {
                    continue;
                };
                for bit in kind
                    .enumerants_in(bits)
                    .flatten()
                    .filter(|_| kind.is_mask())
                {
                    self.add(format_args!("{} {}", kind.name(), bit.name), move |draft| {
                        without_bit(&mut draft.instruction(at).operands, position, bit.value);
                    });
                }
            }
            if instruction.op == Op::Variable && instruction.operands.len() > 1 {
                self.add("initializer", move |draft| {
                    draft.instruction(at).operands.truncate(1)
                });
            }
            if PLUMBING.contains(&instruction.op)
                || instruction.id.is_some_and(|id| counters.contains(&id))
            {
                continue;
            }
            let name = survey.name_of(instruction);
            // What is computed from it should still vary, or another bug would be hidden too.
            let source = instruction.view().uses().find(|id| {
                survey
                    .values
                    .get(id)
                    .is_some_and(|&ty| Some(ty) == instruction.ty)
            });
            self.add(name, move |draft| {
                match (sibling(instruction.op), instruction.id.zip(source)) {
                    (Some(sibling), _) => draft.instruction(at).op = sibling,
                    (None, Some((id, source))) => draft.replace(id, source),
                    (None, None) => draft.delete(at),
                }
            });
        }
    }
}
