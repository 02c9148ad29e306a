//! Compares `NonUniform`. Vulkan requires it on the pointer or the image that an instruction accesses,
//! wherever invocations may have chosen different descriptors of an array.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use spvtrip_codec::spec::{BuiltIn, Class, Decoration, Op, StorageClass};
use spvtrip_codec::{Flow, Id, Instruction};

use super::Side;
use crate::compare::index::{Index, Variable};
use crate::compare::report::{Report, Topic};

/// The built-in inputs that are the same for all invocations that run together.
const UNIFORM: [BuiltIn; 6] = [
    BuiltIn::WorkgroupId,
    BuiltIn::NumWorkgroups,
    BuiltIn::WorkgroupSize,
    BuiltIn::SubgroupSize,
    BuiltIn::NumSubgroups,
    BuiltIn::DrawIndex,
];

pub(super) fn compare(old: &Side<'_, '_>, new: &Side<'_, '_>, report: &mut Report) {
    let mut decorations = old.index.module.decorations.entries().iter();
    if !decorations.any(|(_, it)| it.decoration == Decoration::NonUniform) {
        return;
    }
    let after = varying_accesses(new);
    for (binding, (variable, is_marked)) in varying_accesses(old) {
        if is_marked && after.get(&binding).is_some_and(|(_, is_marked)| !is_marked) {
            let access = Topic::new(
                "access",
                format!("an access to {}", old.index.variable_phrase(variable)),
            );
            report.lost(&access, Decoration::NonUniform, Decoration::NonUniform);
        }
    }
}

fn instructions<'m>(side: &Side<'_, 'm>) -> impl Iterator<Item = &'m Instruction> {
    let functions = side
        .index
        .module
        .functions
        .iter()
        .filter(|it| side.usage.uses(it.id));
    functions.flat_map(|it| &it.blocks).flat_map(|it| &it.body)
}

/// The arrays that are accessed by an index which depends on the invocation, by set and binding, and
/// whether all those accesses say so.
fn varying_accesses(side: &Side<'_, '_>) -> BTreeMap<[Option<u32>; 2], (Variable, bool)> {
    let (index, varying) = (side.index, varying_ids(side));
    let mut arrays = BTreeMap::new();
    for instruction in instructions(side) {
        let is_access = match instruction.op {
            Op::Load => (instruction.ty).is_some_and(|ty| {
                ![Op::TypeImage, Op::TypeSampler, Op::TypeSampledImage].contains(&index.op(ty))
            }),
            Op::Store | Op::ArrayLength => true,
            Op::SampledImage | Op::Image => false,
            op => op
                .info()
                .is_some_and(|it| matches!(it.class, Class::Image | Class::Atomic)),
        };
        let Some(resource) = instruction.id_at(0).filter(|_| is_access) else {
            continue;
        };
        for (variable, chooser) in choices(index, resource) {
            if varying.contains(&chooser) {
                let binding = [Decoration::DescriptorSet, Decoration::Binding]
                    .map(|it| index.word(variable.id, it));
                arrays.entry(binding).or_insert((variable, true)).1 &=
                    index.has(resource, Decoration::NonUniform);
            }
        }
    }
    arrays
}

/// The arrays of descriptors that a pointer or an image comes from, each with the index into it.
fn choices(index: &Index<'_>, resource: Id) -> Vec<(Variable, Id)> {
    /// Compilers derive a resource in a few steps, and an invalid module may do so in a cycle.
    const MOST_STEPS: usize = 16;
    let (mut found, mut waiting) = (Vec::new(), vec![resource]);
    for _ in 0..MOST_STEPS {
        let Some(step) = waiting.pop().and_then(|it| index.definition(it)) else {
            break;
        };
        let base = step.id_at(0).and_then(|it| index.variable(it));
        let array = base.filter(|it| {
            index.word(it.id, Decoration::Binding).is_some() && !index.element(it.ty).1.is_empty()
        });
        match (step.op, array) {
            (Op::AccessChain | Op::InBoundsAccessChain, Some(&array)) => {
                found.extend(step.id_at(1).map(|it| (array, it)))
            }
            (Op::SampledImage, _) => {
                waiting.extend([step.id_at(0), step.id_at(1)].into_iter().flatten())
            }
            (
                Op::AccessChain
                | Op::InBoundsAccessChain
                | Op::Load
                | Op::CopyObject
                | Op::Image
                | Op::ImageTexelPointer,
                _,
            ) => waiting.extend(step.id_at(0)),
            _ => {}
        }
    }
    found
}

/// The values that are computed from an input, directly or through a local variable.
fn varying_ids(side: &Side<'_, '_>) -> FxHashSet<Id> {
    let index = side.index;
    let mut flows = FxHashMap::<Id, Vec<Id>>::default();
    let mut flow = |from, to| flows.entry(from).or_default().push(to);
    for instruction in instructions(side) {
        let mut uses = instruction
            .view()
            .uses()
            .skip(usize::from(instruction.ty.is_some()));
        match (instruction.op, instruction.id) {
            (Op::Store, _) => {
                if let Some((pointer, value)) = instruction.id_at(0).zip(instruction.id_at(1)) {
                    let chain = index
                        .definition(pointer)
                        .filter(|it| it.op == Op::AccessChain);
                    flow(value, chain.and_then(|it| it.id_at(0)).unwrap_or(pointer));
                }
            }
            (Op::FunctionCall, Some(id)) => {
                if let Some(callee) = uses.next().and_then(|it| index.function(it)) {
                    uses.zip(&callee.params)
                        .for_each(|(argument, param)| flow(argument, param.id));
                    flow(callee.id, id);
                }
            }
            // What a whole subgroup agrees on may be taken as uniform.
            (op, _)
                if op
                    .info()
                    .is_some_and(|it| matches!(it.class, Class::NonUniform | Class::Group)) => {}
            (_, Some(id)) => uses.for_each(|it| flow(it, id)),
            _ => {}
        }
    }
    for function in index
        .module
        .functions
        .iter()
        .filter(|it| side.usage.uses(it.id))
    {
        let params: FxHashMap<_, _> = function
            .blocks
            .iter()
            .map(|it| (it.label, &it.params))
            .collect();
        for terminator in function.blocks.iter().map(|it| &it.terminator) {
            for (arguments, params) in
                (terminator.args.iter()).filter_map(|(target, it)| Some((it, *params.get(target)?)))
            {
                arguments
                    .iter()
                    .zip(params)
                    .for_each(|(&argument, param)| flow(argument, param.id));
            }
            if let Flow::ReturnValue(value) = terminator.flow {
                flow(value, function.id);
            }
        }
    }
    let is_uniform = |id| {
        index
            .word(id, Decoration::BuiltIn)
            .is_some_and(|it| UNIFORM.contains(&BuiltIn(it)))
    };
    let inputs = index
        .variables
        .iter()
        .filter(|it| it.storage == StorageClass::Input && !is_uniform(it.id));
    let (mut varying, mut waiting) = (FxHashSet::default(), Vec::from_iter(inputs.map(|it| it.id)));
    while let Some(id) = waiting.pop() {
        if varying.insert(id) {
            waiting.extend(flows.remove(&id).into_iter().flatten());
        }
    }
    varying
}
