//! Says which checks apply to an instruction whose operands fit the grammar and are sound.

use super::facts::Trait;
use super::images::Access;
use super::index::Site;
use super::signature::special;
use super::violation::{Check, Report};
use super::{
    access_chains, availability, composites, constants, cooperative, decorations, flow, functions,
    ids, image_operands, images, logical, memory, signature, storage_only, types, variables,
};
use crate::Rule;
use crate::spec::{AccessQualifier, Capability, Class, Decoration, Op};

/// The checks of an opcode, apart from its signature.
#[rustfmt::skip]
pub(super) fn checks(op: Op) -> &'static [fn(Site<'_>) -> Check] {
    match op {
        Op::Extension => &[availability::extension],
        Op::ExtInstImport => &[availability::import],
        Op::MemoryModel => &[availability::memory_model],
        Op::ExtInst | Op::ExtInstWithForwardRefsKHR => &[ids::extended],
        Op::Line => &[ids::debug_file],

        Op::MemberName => &[decorations::member_index],
        Op::Decorate => &[decorations::form, decorations::target, decorations::conflict],
        Op::DecorateId => &[decorations::form, decorations::target, decorations::parameters],
        Op::MemberDecorate
            => &[decorations::member_index, decorations::member_target, decorations::conflict],

        Op::TypeInt => &[types::int],
        Op::TypeFloat => &[types::float],
        Op::TypeVector => &[types::vector],
        Op::TypeMatrix => &[types::matrix],
        Op::TypeArray | Op::TypeRuntimeArray => &[types::array],
        Op::TypeStruct => &[types::structure, types::structure_limits],
        Op::TypePointer => &[types::pointer],
        Op::TypeForwardPointer => &[types::forward_pointer],
        Op::TypeFunction => &[types::function],
        Op::TypeImage => &[types::image],
        Op::TypeCooperativeMatrixKHR => &[cooperative::matrix_type],
        Op::TypeSampledImage => &[types::sampled_image],

        Op::ConstantTrue | Op::ConstantFalse | Op::Constant | Op::ConstantSampler
        | Op::SpecConstantTrue | Op::SpecConstantFalse | Op::SpecConstant
        | Op::Undef
            => &[constants::scalar],
        Op::ConstantNull => &[constants::scalar, logical::check],
        Op::ConstantComposite | Op::SpecConstantComposite => &[constants::composite],
        Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT
        | Op::CompositeConstructReplicateEXT
            => &[composites::replicate],
        Op::SpecConstantOp => &[constants::operation],
        Op::Variable | Op::UntypedVariableKHR => &[
            variables::storage, variables::pointer_type, variables::initializer,
            variables::explicit_layout, storage_only::variable, decorations::variable_linkage,
            logical::check,
        ],

        Op::Load => &[memory::load, memory::operands, logical::check],
        Op::Store => &[memory::store, memory::operands, logical::check],
        Op::CopyMemory | Op::CopyMemorySized
            => &[memory::copy, memory::operands, storage_only::copy],
        Op::PtrAccessChain => &[access_chains::check, logical::check],
        Op::AccessChain | Op::InBoundsAccessChain | Op::InBoundsPtrAccessChain
        | Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR
        | Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR
            => &[access_chains::check],
        Op::LifetimeStart | Op::LifetimeStop => &[memory::lifetime],
        Op::ArrayLength | Op::UntypedArrayLengthKHR => &[memory::array_length],
        Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => &[memory::comparison, logical::check],
        Op::AtomicFlagTestAndSet | Op::AtomicFlagClear | Op::AtomicFAddEXT | Op::AtomicFMinEXT
        | Op::AtomicFMaxEXT
            => &[memory::atomic],

        Op::CompositeConstruct => &[composites::construct],
        Op::CompositeExtract | Op::CompositeInsert => &[composites::member],
        Op::VectorShuffle => &[composites::shuffle],
        Op::CopyLogical => &[composites::copy_logical],
        Op::Bitcast => &[special::bitcast, logical::check],
        Op::ConvertPtrToU | Op::ConvertUToPtr => &[ logical::check],
        Op::GenericCastToPtrExplicit => &[special::explicit_cast],
        Op::Select => &[special::select, logical::check],
        Op::GroupNonUniformBroadcast | Op::GroupNonUniformQuadBroadcast => &[special::broadcast],

        Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat
            => &[special::integer_dot],

        Op::ReadPipe | Op::ReservedReadPipe | Op::ReserveReadPipePackets | Op::CommitReadPipe
        | Op::GroupReserveReadPipePackets | Op::GroupCommitReadPipe
            => &[|site| special::pipe(site, AccessQualifier::ReadOnly)],
        Op::WritePipe | Op::ReservedWritePipe | Op::ReserveWritePipePackets | Op::CommitWritePipe
        | Op::GroupReserveWritePipePackets | Op::GroupCommitWritePipe
            => &[|site| special::pipe(site, AccessQualifier::WriteOnly)],

        Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixStoreKHR
            => &[cooperative::access, memory::operands],
        Op::CooperativeMatrixMulAddKHR => &[cooperative::multiply],
        Op::CooperativeMatrixLengthKHR => &[cooperative::length],
        Op::ReadClockKHR => &[special::clock],
        Op::EmitMeshTasksEXT => &[special::task_payload],

        Op::SampledImage =>  &[images::combine],
        Op::Image => &[images::extract],
        Op::ImageTexelPointer => &[images::texel_pointer],

        Op::FunctionCall => &[functions::call, logical::check],
        Op::Return => &[functions::returns],
        Op::ReturnValue => &[functions::returns, logical::check],
        Op::Phi => &[flow::phi, logical::check],
        Op::LoopMerge => &[flow::loop_control],
        Op::BranchConditional => &[flow::condition, flow::distinct_targets],
        Op::Switch => &[flow::condition, flow::switch_limit],

        _ if (Op::AtomicLoad..=Op::AtomicXor).contains(&op) => &[memory::atomic],
        _ if (Op::ImageQueryFormat..=Op::ImageQuerySamples).contains(&op) => &[images::query],
        _ if (Op::GroupNonUniformIAdd..=Op::GroupNonUniformLogicalXor).contains(&op)
            => &[special::reduction],
        _ if Access::of(op).is_some() => &[images::access, image_operands::check],
        _ => &[],
    }
}

#[inline]
pub(super) fn check(site: Site<'_>, report: &mut Report) {
    let mut note = |check: Check| match check {
        Err(fault) if !is_unclaimed(site, fault.rule()) => report.add(site, fault),
        _ => {}
    };
    for check in site.plan.checks {
        note(check(site));
    }
    if site.result().is_storage_only() {
        note(storage_only::result(site));
    }
    if site.op == Op::SpecConstantOp {
        specialized(site, report);
    } else if site.block != 0 {
        note(signature::check(site));
        let is_rounded = |def: &Site<'_>| {
            def.op == Op::FConvert
                && def.has(Capability::Shader)
                && def.is_decorated(Decoration::FPRoundingMode)
        };
        if let Some(conversion) = site.defs(0).find(is_rounded) {
            note(decorations::rounded_use(site, conversion));
        }
    }
    if cooperative::is_matrix(site.result()) {
        report.note(site, cooperative::result(site));
    }
}

/// The operands of `OpSpecConstantOp` have the types that its opcode asks for in a function.
fn specialized(site: Site<'_>, report: &mut Report) {
    site.with_operation(|operation| {
        // The LLVM translator specializes access chains of the wrong type, and spirv-val lets it.
        if operation
            .op
            .info()
            .is_some_and(|info| info.class == Class::Memory)
        {
            return;
        }
        let checks = operation.plan.checks.iter().map(|check| check(operation));
        for fault in checks
            .chain([signature::check(operation)])
            .filter_map(Result::err)
        {
            if !is_unclaimed(operation, fault.rule()) {
                report.add(site, fault);
            }
        }
    });
}

/// Types such as cooperative matrices and tensors extend the core instructions in ways that the
/// core's checks do not know. They leave the types of such an instruction unjudged.
#[cold]
fn is_unclaimed(site: Site<'_>, rule: Rule) -> bool {
    let is_about_types = matches!(
        rule,
        Rule::OperandType | Rule::CompositeIndex | Rule::ImageAccess
    );
    let is_vendors = |ty: Site<'_>| ty.contains(Trait::Vendor);
    let has_half_vectors =
        site.has(Capability::AtomicFloat16VectorNV) && site.result().op == Op::TypeVector;
    is_about_types
        && !cooperative::owns(site.op)
        && (is_vendors(site.result())
            || site
                .defs(0)
                .any(|def| is_vendors(def) || is_vendors(def.result()))
            || has_half_vectors && site.type_of(0).is_pointer())
}
