//! What spirv-val lets through, though no correct program has it. A reproducer that gained one of
//! these would let a maintainer blame the module, and might fail for that reason alone.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use spvtrip_codec::spec::{ImageOperands, Kind, Op, StorageClass};
use spvtrip_codec::{Declaration, Id, Instruction, Module, Operand, Type};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lapse {
    /// Sampling with an explicit level of detail has neither `Lod` nor `Grad`.
    NoLevelOfDetail,
    /// An execution mode or a decoration takes a constant that is no integer.
    SizeOfAnotherType,
    /// An image or a sampler is in a `Private` variable, which nothing can be bound to.
    PrivateHandle,
    /// An operand of an instruction that spirv-val does not look at, by its position, with the kind
    /// of its type. What the input has there is taken to be right.
    Unchecked(Op, usize, Op),
    /// A function that such an instruction invokes, with its number of parameters.
    Invoked(usize),
}

pub(crate) fn lapses(module: &Module) -> BTreeSet<Lapse> {
    let mut found = BTreeSet::new();
    let (mut types, mut constants) = (FxHashMap::default(), FxHashMap::default());
    for global in &module.globals {
        match &global.declaration {
            Declaration::Type { id, ty } => _ = types.insert(*id, ty),
            Declaration::Constant { id, ty, .. } => _ = constants.insert(*id, *ty),
            Declaration::Variable {
                ty,
                storage: StorageClass::Private,
                ..
            } if leads_to_handle(*ty, &types) => _ = found.insert(Lapse::PrivateHandle),
            _ => {}
        }
    }

    let decorations = module.decorations.entries().iter();
    let mut parameters = decorations
        .flat_map(|(_, annotation)| &annotation.operands)
        .chain(module.modes.iter().flat_map(|mode| &mode.operands))
        .filter_map(|operand| types.get(constants.get(&operand.id()?)?));
    if parameters.any(|ty| !matches!(ty, Type::Int { .. })) {
        found.insert(Lapse::SizeOfAnotherType);
    }

    let blocks = module
        .functions
        .iter()
        .flat_map(|function| &function.blocks);
    if blocks.flat_map(|block| &block.body).any(lacks_level) {
        found.insert(Lapse::NoLevelOfDetail);
    }
    unchecked_operands(module, &mut found);
    found
}

/// The instructions on groups, pipes, events and device-side queues.
fn is_unchecked(op: Op) -> bool {
    (Op::GroupAsyncCopy..=Op::BuildNDRange).contains(&op)
        || (Op::CreatePipeFromPipeStorage..=Op::GetKernelMaxNumSubgroups).contains(&op)
}

fn unchecked_operands(module: &Module, found: &mut BTreeSet<Lapse>) {
    let blocks = module
        .functions
        .iter()
        .flat_map(|function| &function.blocks);
    let mut unchecked = blocks
        .flat_map(|block| &block.body)
        .filter(|instruction| is_unchecked(instruction.op))
        .peekable();
    if unchecked.peek().is_none() {
        return;
    }
    // For a type its own opcode, and for a value that of its type.
    let mut kinds = FxHashMap::default();
    module.for_each_instruction(|instruction| {
        let of_type = instruction.ty.and_then(|ty| kinds.get(&ty).copied());
        let kind = of_type.unwrap_or(instruction.op);
        kinds.extend(instruction.id.map(|id| (id, kind)));
    });
    let functions = module.functions.iter();
    let parameters: FxHashMap<_, _> = functions.map(|it| (it.id, it.params.len())).collect();
    for instruction in unchecked {
        let ids = instruction.operands.iter().map(|operand| operand.id());
        for (position, id) in [instruction.ty].into_iter().chain(ids).enumerate() {
            found.extend(id.and_then(|id| match parameters.get(&id) {
                Some(&count) => Some(Lapse::Invoked(count)),
                None => Some(Lapse::Unchecked(instruction.op, position, *kinds.get(&id)?)),
            }));
        }
    }
}

/// Whether a pointer type points at an image or a sampler, or at an array of them.
fn leads_to_handle(pointer: Id, types: &FxHashMap<Id, &Type>) -> bool {
    let Some(Type::Pointer { pointee, .. }) = types.get(&pointer) else {
        return false;
    };
    let held = match types.get(pointee) {
        Some(Type::Array { element, .. }) => types.get(element),
        other => other,
    };
    matches!(
        held,
        Some(Type::Image(_) | Type::Sampler | Type::SampledImage { .. })
    )
}

fn lacks_level(instruction: &Instruction) -> bool {
    let gives_level = |operand: &Operand| {
        let wanted = ImageOperands::Lod.0 | ImageOperands::Grad.0;
        matches!(*operand, Operand::Enum(Kind::ImageOperands, bits) if bits & wanted != 0)
    };
    matches!(
        instruction.op,
        Op::ImageSampleExplicitLod
            | Op::ImageSampleDrefExplicitLod
            | Op::ImageSampleProjExplicitLod
            | Op::ImageSampleProjDrefExplicitLod
            | Op::ImageSparseSampleExplicitLod
            | Op::ImageSparseSampleDrefExplicitLod
    ) && !instruction.operands.iter().any(gives_level)
}
