//! What spirv-val lets through, though no correct program has it. A reproducer that gained one of
//! these would let a maintainer blame the module, and might fail for that reason alone.

mod debug;
mod newer;

use std::iter::successors;
use std::mem::{Discriminant, discriminant};

use rustc_hash::FxHashSet;
use spvtrip_codec::spec::{Decoration, ExecutionModel, ImageOperands, Kind, Op, StorageClass};
use spvtrip_codec::{Declaration, Id, Instruction, InstructionRef, Module, Operand, Target, Type};

use crate::survey::{Step, Survey, part};

#[derive(PartialEq, Eq, Hash)]
pub(crate) enum BlindSpot {
    /// Sampling with an explicit level of detail has neither `Lod` nor `Grad`.
    NoLevelOfDetail,
    /// An execution mode or a decoration takes a constant that is no integer.
    SizeOfAnotherType,
    /// A pointer is stepped by something that is no integer.
    ElementOfAnotherType,
    /// An image or a sampler is in a `Private` variable, which nothing can be bound to.
    PrivateHandle,
    /// A constant index is past the end of its array, vector or matrix.
    OutOfBounds,
    /// A member that holds no matrix has a matrix's layout.
    LayoutWithoutMatrix,
    /// A built-in, with the kinds of type from its own down to the scalar, which spirv-val checks
    /// only for Vulkan. What the input has is taken to be right.
    BuiltIn(Option<Operand>, Vec<Discriminant<Type>>),
    /// An operand of an instruction that spirv-val does not look at, by its position, with the kind
    /// of its type. What the input has there is taken to be right.
    Unchecked(Op, usize, Discriminant<Type>),
    /// The value of such an instruction's scope, size or alignment, by its position.
    Setting(Op, usize, Option<u32>),
    /// A function that such an instruction invokes, with its number of parameters.
    Invoked(usize),
    /// A compute shader has an input or an output that is no built-in.
    VaryingInCompute,
    Debug(debug::Flaw),
    Newer(newer::Fact),
}

pub(crate) fn blind_spots(module: &Module) -> FxHashSet<BlindSpot> {
    let survey = Survey::new(module);
    let mut found = FxHashSet::default();
    found.extend(debug::flaws(&survey).into_iter().map(BlindSpot::Debug));
    found.extend(newer::facts(&survey).into_iter().map(BlindSpot::Newer));
    for global in &module.globals {
        if let Declaration::Other {
            op,
            ty,
            ref operands,
            ..
        } = global.declaration
            && is_unchecked(op)
        {
            found.extend(operand_kinds(
                &survey,
                InstructionRef {
                    op,
                    ty,
                    id: None,
                    operands,
                },
            ));
        }
        if let Declaration::Variable { id, storage, .. } = global.declaration
            && storage == StorageClass::Private
            && holds_handle(&survey, id)
        {
            found.insert(BlindSpot::PrivateHandle);
        }
    }

    let decorations = module.decorations.entries().iter();
    let mut parameters = decorations
        .flat_map(|(_, annotation)| &annotation.operands)
        .chain(module.modes.iter().flat_map(|mode| &mode.operands))
        .filter_map(|operand| operand.id().filter(|id| survey.constants.contains_key(id)));
    if parameters.any(|id| !matches!(survey.type_of(id), Some(Type::Int { .. }))) {
        found.insert(BlindSpot::SizeOfAnotherType);
    }

    for (target, annotation) in module.decorations.entries() {
        let mut layers = layers(&survey, *target);
        match annotation.decoration {
            Decoration::BuiltIn => {
                let which = annotation.operands.first().copied();
                let kinds = layers.map(discriminant).collect();
                found.insert(BlindSpot::BuiltIn(which, kinds));
            }
            Decoration::RowMajor | Decoration::ColMajor | Decoration::MatrixStride
                if target.member.is_some()
                    && !layers.any(|ty| matches!(ty, Type::Matrix { .. })) =>
            {
                found.insert(BlindSpot::LayoutWithoutMatrix);
            }
            _ => {}
        }
    }

    for (_, instruction) in survey.instructions() {
        found.extend(lacks_level(instruction).then_some(BlindSpot::NoLevelOfDetail));
        found.extend(
            has_odd_element(&survey, instruction).then_some(BlindSpot::ElementOfAnotherType),
        );
        let steps = survey.steps(instruction);
        let overshoots = steps.iter().any(|step| is_past_the_end(&survey, step));
        found.extend(overshoots.then_some(BlindSpot::OutOfBounds));
        if is_unchecked(instruction.op) {
            found.extend(operand_kinds(&survey, instruction.view()));
            found.extend(settings(&survey, instruction));
        }
    }
    let entries = module.entry_points.iter();
    let mut interface = entries
        .filter(|entry| entry.model == ExecutionModel::GLCompute)
        .flat_map(|entry| &entry.interface);
    if interface.any(|&id| is_varying(&survey, id)) {
        found.insert(BlindSpot::VaryingInCompute);
    }
    found
}

/// The type of what is decorated, then that of its element, and so on down to a scalar or a struct.
fn layers<'m>(survey: &Survey<'m>, target: Target) -> impl Iterator<Item = &'m Type> {
    let declared = |id: Id| survey.types.get(&id).copied();
    let outermost = match (target.member, survey.type_of(target.id)) {
        (Some(member), _) => declared(target.id).and_then(|ty| declared(part(ty, member)?)),
        (None, Some(Type::Pointer { pointee, .. })) => declared(*pointee),
        (None, ty) => ty,
    };
    successors(outermost, move |ty| match ty {
        Type::Struct { .. } => None,
        _ => declared(part(ty, 0)?),
    })
    .take(survey.types.len())
}

/// `OpSizeOf`, the instructions on groups, pipes, events and device-side queues, and those of
/// extensions, whose checks come releases after they do.
fn is_unchecked(op: Op) -> bool {
    let is_core = op
        .info()
        .is_some_and(|info| info.availability.since.is_some());
    !is_core && !op.is_extended()
        || op == Op::SizeOf
        || (Op::GroupAsyncCopy..=Op::BuildNDRange).contains(&op)
        || (Op::CreatePipeFromPipeStorage..=Op::GetKernelMaxNumSubgroups).contains(&op)
}

fn operand_kinds(
    survey: &Survey<'_>,
    instruction: InstructionRef<'_>,
) -> impl Iterator<Item = BlindSpot> {
    let ids = instruction.operands.iter().map(|operand| operand.id());
    let ids = [instruction.ty].into_iter().chain(ids).enumerate();
    ids.filter_map(move |(position, id)| {
        let id = id?;
        match survey.type_of(id).or(survey.types.get(&id).copied()) {
            Some(ty) => Some(BlindSpot::Unchecked(
                instruction.op,
                position,
                discriminant(ty),
            )),
            None => {
                let mut functions = survey.module.functions.iter();
                let invoked = functions.find(|function| function.id == id)?;
                Some(BlindSpot::Invoked(invoked.params.len()))
            }
        }
    })
}

/// A group's scope, and the size and alignment of a packet or of what an enqueued block captures.
fn settings(survey: &Survey<'_>, instruction: &Instruction) -> impl Iterator<Item = BlindSpot> {
    let (op, count) = (instruction.op, instruction.operands.len());
    let within = |first: Op, last: Op| (first..=last).contains(&op);
    let has_scope = within(Op::GroupAsyncCopy, Op::GroupSMax)
        || within(Op::GroupReserveReadPipePackets, Op::GroupCommitWritePipe);
    let ends_with_size = within(Op::ReadPipe, Op::GroupCommitWritePipe)
        && op != Op::IsValidReserveId
        || within(
            Op::GetKernelNDrangeSubGroupCount,
            Op::GetKernelPreferredWorkGroupSizeMultiple,
        )
        || within(
            Op::GetKernelLocalSizeForSubgroupCount,
            Op::GetKernelMaxNumSubgroups,
        );
    let sizes = match op {
        Op::EnqueueKernel => 8..10,
        _ if ends_with_size => count.saturating_sub(2)..count,
        _ => 0..0,
    };
    let positions = has_scope.then_some(0).into_iter().chain(sizes);
    positions.filter_map(move |at| {
        let value = survey.number(instruction.id_at(at)?);
        Some(BlindSpot::Setting(op, at, value))
    })
}

/// Whether a variable is an input or an output, and neither it nor a member is a built-in.
pub(crate) fn is_varying(survey: &Survey<'_>, variable: Id) -> bool {
    let Some(&Type::Pointer {
        storage: StorageClass::Input | StorageClass::Output,
        pointee,
    }) = survey.type_of(variable)
    else {
        return false;
    };
    let decorations = &survey.module.decorations;
    let mut own = (decorations.within(variable).iter()).chain(decorations.within(pointee));
    !own.any(|(_, it)| it.decoration == Decoration::BuiltIn)
}

/// Whether a variable holds an image or a sampler, or an array of them.
fn holds_handle(survey: &Survey<'_>, variable: Id) -> bool {
    let Some(Type::Pointer { pointee, .. }) = survey.type_of(variable) else {
        return false;
    };
    let held = match survey.types.get(pointee) {
        Some(Type::Array { element, .. }) => survey.types.get(element),
        other => other,
    };
    matches!(
        held,
        Some(Type::Image(_) | Type::Sampler | Type::SampledImage { .. })
    )
}

fn has_odd_element(survey: &Survey<'_>, instruction: &Instruction) -> bool {
    let element = instruction.operands.get(1).and_then(|it| it.id());
    matches!(
        instruction.op,
        Op::PtrAccessChain | Op::InBoundsPtrAccessChain
    ) && element.is_some_and(|id| !matches!(survey.type_of(id), Some(Type::Int { .. })))
}

fn is_past_the_end(survey: &Survey<'_>, step: &Step) -> bool {
    let parts = match survey.types.get(&step.composite) {
        Some(Type::Vector { count, .. } | Type::Matrix { count, .. }) => Some(*count),
        Some(Type::Array { length, .. }) => survey.number(*length),
        _ => None,
    };
    step.index.zip(parts).is_some_and(|(at, parts)| at >= parts)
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
