//! Checks names and decorations against what they are attached to (specification 3.2.19).

use super::facts::{Scalars, Trait};
use super::index::Site;
use super::scopes;
use super::types::{Image, is_block};
use super::variables::initializer_of;
use super::violation::Check;
use crate::spec::{
    BuiltIn, Capability, Decoration, FPFastMathMode, LinkageType, MemoryModel, Op, Shape,
    StorageClass,
};
use crate::{Target, Version};

#[inline]
fn is_of_member(site: Site<'_>) -> bool {
    matches!(
        site.op,
        Op::MemberDecorate | Op::MemberDecorateString | Op::MemberDecorateIdEXT
    )
}

/// Which operand is the decoration. Those before it are its target.
#[inline]
fn position(site: Site<'_>) -> usize {
    1 + usize::from(is_of_member(site))
}

#[inline]
fn decoration_of(site: Site<'_>) -> Decoration {
    Decoration(site.word(position(site)))
}

/// `OpMemberName` and `OpMemberDecorate`.
#[inline]
pub(super) fn member_index(site: Site<'_>) -> Check {
    let (ty, member) = (site.def(0), site.word(1));
    ensure!(
        ty.op == Op::TypeStruct,
        MemberIndex,
        "{ty} is not a struct type, so it has no member {member}"
    );
    let continued = site.has(Capability::LongCompositesINTEL);
    ensure!(
        (member as usize) < ty.len() || continued,
        MemberIndex,
        "{ty} has {} members, so it has no member {member}",
        ty.len()
    );
    Ok(())
}

#[inline]
pub(super) fn form(site: Site<'_>) -> Check {
    let decoration = decoration_of(site);
    let parameters = decoration.info().map_or(&[][..], |info| info.parameters);
    let takes_ids = parameters
        .iter()
        .any(|parameter| parameter.shape == Shape::Id);
    match site.op {
        Op::DecorateId => ensure!(
            takes_ids,
            DecorationForm,
            "{decoration} takes no ids, so it needs OpDecorate"
        ),
        // Some vendors' decorations are written both ways.
        _ => ensure!(
            !takes_ids || decoration > Decoration::CounterBuffer,
            DecorationForm,
            "{decoration} takes ids, so it needs OpDecorateId"
        ),
    }
    Ok(())
}

/// The ids that `OpDecorateId` gives come before its target.
pub(super) fn parameters(site: Site<'_>) -> Check {
    let target = site.def(0);
    for parameter in site.defs(2) {
        ensure!(
            parameter.at < target.at,
            ForwardReference,
            "the parameter {parameter} must be defined before the target {target}"
        );
    }
    Ok(())
}

#[inline]
pub(super) fn member_target(site: Site<'_>) -> Check {
    use Decoration as D;
    let decoration = decoration_of(site);
    let is_for_ids = matches!(
        decoration,
        D::SpecId
            | D::Block
            | D::BufferBlock
            | D::ArrayStride
            | D::GLSLShared
            | D::GLSLPacked
            | D::CPacked
            | D::Aliased
            | D::Constant
            | D::Uniform
            | D::UniformId
            | D::SaturatedConversion
            | D::Index
            | D::Binding
            | D::DescriptorSet
            | D::FuncParamAttr
            | D::FPRoundingMode
            | D::FPFastMathMode
            | D::LinkageAttributes
            | D::NoContraction
            | D::InputAttachmentIndex
            | D::Alignment
            | D::MaxByteOffset
            | D::AlignmentId
            | D::MaxByteOffsetId
            | D::NoSignedWrap
            | D::NoUnsignedWrap
            | D::NonUniform
            | D::RestrictPointer
            | D::AliasedPointer
            | D::CounterBuffer
    );
    ensure!(
        !is_for_ids,
        DecorationTarget,
        "{decoration} cannot decorate a member"
    );
    Ok(())
}

#[inline]
pub(super) fn target(site: Site<'_>) -> Check {
    use Decoration as D;
    let (decoration, target) = (decoration_of(site), site.def(0));
    let op = target.op;
    let is_object = target.is_variable()
        || matches!(
            op,
            Op::FunctionParameter | Op::RawAccessChainNV | Op::BufferPointerEXT
        ) && target.result().is_pointer();
    let is_private = target.is_variable()
        && matches!(
            target.storage(),
            StorageClass::Function | StorageClass::Private
        );
    let (fits, wanted) = match decoration {
        D::RowMajor | D::ColMajor | D::MatrixStride => (false, "a member"),
        D::SpecId => (
            matches!(
                op,
                Op::SpecConstant
                    | Op::SpecConstantTrue
                    | Op::SpecConstantFalse
                    | Op::SpecConstantDataKHR
            ),
            "a scalar specialization constant",
        ),
        D::Block | D::BufferBlock | D::GLSLShared | D::GLSLPacked | D::CPacked => {
            (op == Op::TypeStruct, "a struct type")
        }
        D::ArrayStride => (
            target.is_array() || target.is_pointer() || op == Op::TypeNodePayloadArrayAMDX,
            "an array or pointer type",
        ),
        D::BuiltIn
            if BuiltIn(site.word(2)) == BuiltIn::WorkgroupSize && site.has(Capability::Shader) =>
        {
            (
                target.is_constant(),
                "a constant, as a shader's WorkgroupSize",
            )
        }
        D::BuiltIn
        | D::Invariant
        | D::Constant
        | D::Location
        | D::Index
        | D::Binding
        | D::DescriptorSet
        | D::InputAttachmentIndex => (target.is_variable(), "a variable"),
        D::Component => (
            is_object
                && (op == Op::FunctionParameter
                    || matches!(target.storage(), StorageClass::Input | StorageClass::Output)),
            "an input, an output or a parameter",
        ),
        D::NonWritable => (
            is_object && (is_resource(target) || is_private && site.since(Version::V1_4)),
            "a buffer or a storage image, or from 1.4 a private or local variable",
        ),
        D::NonReadable => (
            is_object && is_resource(target),
            "a buffer or a storage image",
        ),
        D::NoPerspective
        | D::Flat
        | D::Patch
        | D::Centroid
        | D::Sample
        | D::Restrict
        | D::Aliased
        | D::Volatile
        | D::Coherent
        | D::XfbBuffer
        | D::XfbStride
        | D::Stream
        | D::RestrictPointer
        | D::AliasedPointer
        | D::PerPrimitiveEXT => (is_object, "a variable or a pointer parameter"),
        D::Uniform | D::UniformId => (
            target.ty.is_some() && target.result().op != Op::TypeVoid,
            "a value",
        ),
        D::RelaxedPrecision => (!target.is_type(), "a value or a member"),
        D::NoSignedWrap | D::NoUnsignedWrap => (
            op.is_extended()
                || matches!(
                    op,
                    Op::IAdd | Op::ISub | Op::IMul | Op::ShiftLeftLogical | Op::SNegate
                ),
            "integer arithmetic that can wrap",
        ),
        D::FPRoundingMode if site.has(Capability::Shader) => {
            (op == Op::FConvert, "OpFConvert, in a shader")
        }
        D::FPRoundingMode => (
            matches!(
                op,
                Op::FConvert
                    | Op::ConvertFToU
                    | Op::ConvertFToS
                    | Op::ConvertSToF
                    | Op::ConvertUToF
            ) || op > Op::PtrDiff,
            "a conversion to or from floats",
        ),
        _ => return Ok(()),
    };
    ensure!(
        fits,
        DecorationTarget,
        "{decoration} is for {wanted}, and {target} is {op}"
    );

    if decoration == D::BuiltIn && target.op == Op::ConstantComposite {
        ensure!(
            target.defs(0).all(|size| size.integer() != Some(0)),
            ExecutionMode,
            "{target} gives a workgroup of no invocations"
        );
    }
    if decoration == D::UniformId {
        scopes::execution(site, site.def(2))?;
    }
    Ok(())
}

/// Whether a variable or a parameter is a buffer or a storage image.
fn is_resource(object: Site<'_>) -> bool {
    let pointer = object.result();
    let held = pointer.pointee().without_array();
    if pointer.op != Op::TypePointer
        || object.op == Op::RawAccessChainNV
        || held.contains(Trait::Vendor)
    {
        return true;
    }
    match pointer.storage() {
        StorageClass::Uniform => is_block(held),
        StorageClass::StorageBuffer => held.is_decorated(Decoration::Block),
        StorageClass::UniformConstant => held.op == Op::TypeImage && Image::of(held).sampled == 2,
        storage => storage == StorageClass::TileAttachmentQCOM,
    }
}

/// In a shader, a conversion with a rounding mode is only stored, as 16-bit floats, in memory that
/// is seen from outside (specification 2.16.2). `site` uses such a conversion.
pub(super) fn rounded_use(site: Site<'_>, conversion: Site<'_>) -> Check {
    let pointer = site.type_of(0);
    let is_stored = site.op == Op::Store
        && pointer.pointee().is_scalar_or_vector(Scalars::FLOAT)
        && pointer.pointee().width() == 16
        && matches!(
            pointer.storage(),
            StorageClass::StorageBuffer
                | StorageClass::PhysicalStorageBuffer
                | StorageClass::Uniform
                | StorageClass::PushConstant
                | StorageClass::Input
                | StorageClass::Output
        );
    ensure!(
        is_stored
            || site.op == Op::FConvert
            || site.non_semantic
            || pointer.op == Op::TypeUntypedPointerKHR,
        DecorationTarget,
        "{conversion} has FPRoundingMode, so it can only be stored as 16-bit floats in a buffer or an interface"
    );
    Ok(())
}

pub(super) fn may_repeat(decoration: Decoration) -> bool {
    matches!(
        decoration,
        Decoration::UserSemantic | Decoration::FuncParamAttr
    )
}

#[inline]
pub(super) fn conflict(site: Site<'_>) -> Check {
    use Decoration as D;
    let Some(id) = site.def(0).id else {
        return Ok(());
    };
    let (decoration, n) = (decoration_of(site), position(site));
    let target = Target {
        id,
        member: is_of_member(site).then(|| site.word(1)),
    };
    // The index lists decorations sorted, so a repeat follows what it repeats.
    let before = site.index.site(site.at - 1);
    let repeats = before.op == site.op && before.operands().get(..=n) == site.operands().get(..=n);

    ensure!(
        !repeats || may_repeat(decoration),
        DecorationConflict,
        "{target} has {decoration} twice"
    );

    let excluded = match (decoration, target.member) {
        (D::BufferBlock, None) => Some(D::Block),
        (D::Aliased, None) => Some(D::Restrict),
        (D::AliasedPointer, None) => Some(D::RestrictPointer),
        (D::NoContraction, None) => Some(D::FPFastMathMode),
        (D::ColMajor, Some(_)) => Some(D::RowMajor),
        _ => None,
    };
    if let Some(other) = excluded {
        ensure!(
            !site.module().decorations.has(target, other),
            DecorationConflict,
            "{target} has both {other} and {decoration}"
        );
    }
    match decoration {
        D::Coherent | D::Volatile => ensure!(
            site.module().memory_model != MemoryModel::Vulkan,
            DecorationConflict,
            "the Vulkan memory model excludes {decoration}"
        ),
        D::FPFastMathMode => {
            let mode = FPFastMathMode(site.word(n + 1));
            ensure!(
                !mode.contains(FPFastMathMode::AllowTransform)
                    || mode.contains(FPFastMathMode::AllowContract | FPFastMathMode::AllowReassoc),
                DecorationConflict,
                "AllowTransform needs AllowContract and AllowReassoc"
            );
        }
        _ => {}
    }
    Ok(())
}

fn is_imported(site: Site<'_>) -> bool {
    let linkage = site.id.and_then(|id| {
        site.module()
            .decorations
            .find(id, Decoration::LinkageAttributes)
    });
    let kind = linkage.and_then(|linkage| linkage.operands.last());
    kind.is_some_and(|kind| LinkageType(kind.word()) == LinkageType::Import)
}

#[inline]
pub(super) fn variable_linkage(site: Site<'_>) -> Check {
    let is_initialized = site.function == 0 && initializer_of(site).exists();
    ensure!(
        !(is_initialized && is_imported(site)),
        Linkage,
        "the imported {site} has an initializer"
    );
    Ok(())
}

pub(super) fn function_linkage(site: Site<'_>, has_body: bool) -> Check {
    match is_imported(site) {
        true => ensure!(!has_body, Linkage, "the imported {site} has a body"),
        false => ensure!(has_body, Linkage, "{site} has no body and is not imported"),
    }
    Ok(())
}
