//! Rules that spirv-val 2026.4 checks and 2025.3 does not. The shrinker knows no client API, so
//! most of these are facts that a candidate may have only if the input has them too.
//!
//! The rules are those that reductions of generated modules have met, so a rare one may be missing.
//! To look for more, this shrinks under the linked validator and gives every step to a newer one:
//!
//! ```sh
//! SPVTRIP_CURRENT_TOOLS=FOLDER SPVTRIP_SEEDS=0..1000 cargo test -p spvtrip-shrink --test it every_step -- --ignored
//! ```

use rustc_hash::FxHashSet;
use spvtrip_codec::spec::{
    AddressingModel, BuiltIn, Class, Decoration, ExecutionMode, ExecutionModel, ImageFormat, Kind,
    MemoryAccess, MemoryModel, Op, StorageClass,
};
use spvtrip_codec::{
    Constant, DebugInfo, Declaration, EntryPoint, Id, Instruction, Operand, Target, Type,
};

use crate::survey::{Survey, part};

#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Fact {
    /// A kernel has Logical addressing, which no client API runs, and in which most of its pointers
    /// are illegal.
    LogicalKernel,
    /// `OpSourceContinued` follows no source text.
    ContinuesNothing,
    /// A shader's resource lacks this decoration. Vulkan wants both, used or not.
    Unbound(Decoration),
    /// Workgroup memory has some of a layout, and is no block.
    LayoutWithoutBlock,
    /// A type lacks some of its layout, though it is within one or has a buffer address. That can
    /// abort spirv-val 2025.3.
    PartialLayout,
    /// A variable in `TileImageEXT` holds no image, or has no location.
    IncompleteTile,
    /// An image's format, with the type of its texels.
    Texel(ImageFormat, Type),
    /// The constant at this position of an instruction or a type, such as a scope, memory
    /// semantics, or a cooperative matrix's use.
    Setting(Op, usize, Option<u32>),
    /// An access through a buffer address is aligned to less than one of its scalars.
    Underaligned,
    /// An output of a mesh shader is no array.
    LoneMeshOutput,
    /// An entry point of this stage has no workgroup size.
    NoSize(ExecutionModel),
    /// A workgroup has no invocations. A validator sees that only if no dimension can be specialized.
    EmptyWorkgroup,
    /// The size of a workgroup that derivatives are taken across.
    DerivativeGroup(ExecutionMode, Vec<Option<u32>>),
}

pub(super) fn facts(survey: &Survey<'_>) -> Vec<Fact> {
    let module = survey.module;
    let is_kernel = module.memory_model == MemoryModel::OpenCL;
    let mut found = Vec::new();
    if is_kernel && module.addressing == AddressingModel::Logical {
        found.push(Fact::LogicalKernel);
    }
    found.extend(continues_nothing(&module.debug).then_some(Fact::ContinuesNothing));
    for global in &module.globals {
        match &global.declaration {
            Declaration::Type { id, ty } => {
                of_type(survey, ty, &mut found);
                found.extend(has_partial_layout(survey, *id, ty).then_some(Fact::PartialLayout));
            }
            Declaration::Variable { id, .. }
            | Declaration::Other {
                op: Op::UntypedVariableKHR,
                id: Some(id),
                ..
            } if !is_kernel => of_variable(survey, *id, &mut found),
            _ => {}
        }
    }
    for entry in &module.entry_points {
        of_entry_point(survey, entry, &mut found);
    }
    for (_, instruction) in survey.instructions() {
        found.extend(settings(survey, instruction));
        found.extend(is_underaligned(survey, instruction).then_some(Fact::Underaligned));
    }
    found
}

fn continues_nothing(debug: &[DebugInfo]) -> bool {
    let is_continued = |debug: &DebugInfo| matches!(debug, DebugInfo::SourceContinued(_));
    debug.chunk_by(|_, next| is_continued(next)).any(|run| {
        run.iter().any(is_continued) && !matches!(run[0], DebugInfo::Source { text: Some(_), .. })
    })
}

fn of_type(survey: &Survey<'_>, ty: &Type, found: &mut Vec<Fact>) {
    match ty {
        Type::Image(image) if image.format != ImageFormat::Unknown => {
            let texel = survey.types.get(&image.sampled_type);
            found.extend(texel.map(|&texel| Fact::Texel(image.format, texel.clone())));
        }
        Type::Other { op, operands } => {
            let ids = operands
                .iter()
                .enumerate()
                .filter_map(|(at, it)| Some((at, it.id()?)));
            let constants = ids.filter(|(_, id)| survey.constants.contains_key(id));
            found.extend(constants.map(|(at, id)| Fact::Setting(*op, at, survey.number(id))));
        }
        _ => {}
    }
}

fn has_partial_layout(survey: &Survey<'_>, id: Id, ty: &Type) -> bool {
    let decorations = &survey.module.decorations;
    let has_offset = |id, index| decorations.has(Target::member(id, index), Decoration::Offset);
    let lacks_offset = |part: Id| match survey.types.get(&part) {
        Some(Type::Struct { members }) => !(0..members.len() as u32).all(|at| has_offset(part, at)),
        _ => false,
    };
    match ty {
        Type::Struct { members } => (0..)
            .zip(members)
            .any(|(at, &member)| has_offset(id, at) && lacks_offset(member)),
        Type::Array { element, .. } | Type::RuntimeArray { element } => {
            decorations.has(id, Decoration::ArrayStride) && lacks_offset(*element)
        }
        Type::Pointer {
            storage: StorageClass::PhysicalStorageBuffer,
            pointee,
        } => parts_within(survey, *pointee).any(|(id, ty)| !is_laid_out(survey, id, ty)),
        _ => false,
    }
}

fn of_variable(survey: &Survey<'_>, id: Id, found: &mut Vec<Fact>) {
    let decorations = &survey.module.decorations;
    let (storage, pointee) = match survey.type_of(id) {
        Some(&Type::Pointer { storage, pointee }) => (storage, Some(pointee)),
        Some(&Type::UntypedPointer { storage }) => (storage, None),
        _ => return,
    };
    let has_any_layout = |ty: Id| {
        use Decoration as D;
        let mut all = decorations.within(ty).iter().map(|(_, it)| it.decoration);
        all.any(|it| {
            [
                D::Offset,
                D::ArrayStride,
                D::MatrixStride,
                D::RowMajor,
                D::ColMajor,
            ]
            .contains(&it)
        })
    };
    match (storage, pointee) {
        (
            StorageClass::Uniform | StorageClass::UniformConstant | StorageClass::StorageBuffer,
            _,
        ) => {
            let needed = [Decoration::DescriptorSet, Decoration::Binding].into_iter();
            found.extend(
                needed
                    .filter(|&it| !decorations.has(id, it))
                    .map(Fact::Unbound),
            );
        }
        (StorageClass::Workgroup, Some(pointee))
            if !decorations.has(pointee, Decoration::Block)
                && parts_within(survey, pointee).any(|(part, _)| has_any_layout(part)) =>
        {
            found.push(Fact::LayoutWithoutBlock);
        }
        (StorageClass::TileImageEXT, _)
            if !super::holds_handle(survey, id) || !decorations.has(id, Decoration::Location) =>
        {
            found.push(Fact::IncompleteTile);
        }
        _ => {}
    }
}

fn of_entry_point(survey: &Survey<'_>, entry: &EntryPoint, found: &mut Vec<Fact>) {
    use ExecutionMode as M;
    use ExecutionModel as E;
    let modes = survey
        .module
        .modes
        .iter()
        .filter(|mode| mode.function == entry.function);
    let number = |operand: &Operand| operand.literal().or_else(|| survey.number(operand.id()?));
    let by_mode = modes
        .clone()
        .find(|it| matches!(it.mode, M::LocalSize | M::LocalSizeId));
    let by_mode = by_mode.map(|mode| mode.operands.iter().map(number).collect());
    // The built-in overrides the mode (specification 3.2.21).
    let by_constant = survey.declared_constants().find_map(|(id, _, value)| {
        let built_in = survey.module.decorations.word(id, Decoration::BuiltIn);
        (built_in == Some(BuiltIn::WorkgroupSize.0)).then(|| match value {
            Constant::Composite(parts) | Constant::SpecComposite(parts) => {
                parts.iter().map(|&part| survey.number(part)).collect()
            }
            _ => Vec::new(),
        })
    });
    let size: Option<Vec<_>> = by_constant.or(by_mode);
    if size.is_none() && matches!(entry.model, E::TaskEXT | E::MeshEXT | E::TaskNV | E::MeshNV) {
        found.push(Fact::NoSize(entry.model));
    }
    if size.iter().flatten().any(|&it| it == Some(0)) {
        found.push(Fact::EmptyWorkgroup);
    }
    let is_lone_output = |&id: &Id| matches!(survey.type_of(id), Some(Type::Pointer { storage: StorageClass::Output, pointee }) if !matches!(survey.types.get(pointee), Some(Type::Array { .. })));
    if entry.model == E::MeshEXT && entry.interface.iter().any(is_lone_output) {
        found.push(Fact::LoneMeshOutput);
    }
    let groups = modes.filter(|it| {
        matches!(
            it.mode,
            M::DerivativeGroupQuadsKHR | M::DerivativeGroupLinearKHR
        )
    });
    found.extend(groups.map(|it| Fact::DerivativeGroup(it.mode, size.clone().unwrap_or_default())));
}

/// A subgroup operation's scope, and memory semantics. Any access but a fence may be relaxed.
fn settings(survey: &Survey<'_>, instruction: &Instruction) -> impl Iterator<Item = Fact> {
    let op = instruction.op;
    let (positions, may_be_zero) = match (op, op.info().map(|info| info.class)) {
        (Op::MemoryBarrier, _) => (1..2, false),
        (Op::ControlBarrier, _) => (2..3, true),
        (Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak, _) => (2..4, true),
        (_, Some(Class::Atomic)) => (2..3, true),
        (Op::GroupNonUniformQuadAllKHR | Op::GroupNonUniformQuadAnyKHR, _) => (0..0, false),
        (Op::GroupNonUniformRotateKHR, _) | (_, Some(Class::NonUniform)) => (0..1, false),
        _ => (0..0, false),
    };
    positions.filter_map(move |at| {
        let value = survey.number(instruction.id_at(at)?);
        (!may_be_zero || value != Some(0)).then_some(Fact::Setting(op, at, value))
    })
}

fn is_underaligned(survey: &Survey<'_>, instruction: &Instruction) -> bool {
    let pointer = instruction.id_at(0).and_then(|id| survey.type_of(id));
    let Some(&Type::Pointer {
        storage: StorageClass::PhysicalStorageBuffer,
        pointee,
    }) = pointer
    else {
        return false;
    };
    // Of a mask's parameters, the alignment is the first.
    instruction.operands.windows(2).any(|pair| {
        matches!(pair[0], Operand::Enum(Kind::MemoryAccess, bits) if MemoryAccess(bits).contains(MemoryAccess::Aligned))
            && pair[1].word() < widest_scalar(survey, pointee)
    })
}

/// In bytes.
fn widest_scalar(survey: &Survey<'_>, ty: Id) -> u32 {
    let widths = parts_within(survey, ty).map(|(_, ty)| match ty {
        Type::Int { width, .. } | Type::Float { width, .. } => width / 8,
        Type::Pointer { .. } | Type::UntypedPointer { .. } => 8,
        _ => 0,
    });
    widths.max().unwrap_or(0)
}

/// A type and those of all its parts, each once.
fn parts_within<'m>(survey: &Survey<'m>, ty: Id) -> impl Iterator<Item = (Id, &'m Type)> {
    let (mut pending, mut seen) = (vec![ty], FxHashSet::default());
    std::iter::from_fn(move || {
        let id = std::iter::from_fn(|| pending.pop()).find(|&id| seen.insert(id))?;
        let ty = *survey.types.get(&id)?;
        match ty {
            Type::Struct { members } => pending.extend(members),
            _ => pending.extend(part(ty, 0)),
        }
        Some((id, ty))
    })
}

/// Whether a type says where its own parts are (specification 2.16.2).
fn is_laid_out(survey: &Survey<'_>, id: Id, ty: &Type) -> bool {
    let decorations = &survey.module.decorations;
    match ty {
        Type::Array { .. } | Type::RuntimeArray { .. } => {
            decorations.has(id, Decoration::ArrayStride)
        }
        Type::Struct { members } => (0..members.len() as u32).all(|index| {
            let member = Target::member(id, index);
            let has = |decoration| decorations.has(member, decoration);
            let is_matrix =
                super::layers(survey, member).any(|ty| matches!(ty, Type::Matrix { .. }));
            let has_order = has(Decoration::RowMajor) || has(Decoration::ColMajor);
            has(Decoration::Offset) && (!is_matrix || has_order && has(Decoration::MatrixStride))
        }),
        _ => true,
    }
}
