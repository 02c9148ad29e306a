//! Says which checks apply to an instruction whose operands fit the grammar and are sound.

use super::facts::Trait;
use super::images::Access;
use super::index::Site;
use super::signature::special;
use super::violation::{Check, Fault, Report};
use super::{
    access_chains, availability, composites, constants, cooperative, decorations, flow, functions,
    ids, image_operands, images, logical, memory, signature, storage_only, types, variables,
};
use crate::Rule;
use crate::spec::{AccessQualifier, Capability, Class, Decoration, Op};

/// Several checks as one function, so that an instruction costs one indirect call.
pub(super) type Checks = fn(Site<'_>, &mut Report);

/// The [`Checks`] that run each of these in turn.
macro_rules! all {
    ($($check:expr),+ $(,)?) => {
        Some(|site, report| { $(note(site, $check(site), report);)+ })
    };
}

/// The checks of an opcode, apart from its signature.
#[rustfmt::skip]
pub(super) fn checks(op: Op) -> Option<Checks> {
    match op {
        Op::Extension => all![availability::extension],
        Op::ExtInstImport => all![availability::import],
        Op::MemoryModel => all![availability::memory_model],
        Op::ExtInst | Op::ExtInstWithForwardRefsKHR => all![ids::extended],
        Op::Line => all![ids::debug_file],

        Op::MemberName => all![decorations::member_index],
        Op::Decorate => all![decorations::form, decorations::target, decorations::conflict],
        Op::DecorateId => all![decorations::form, decorations::target, decorations::parameters],
        Op::MemberDecorate
            => all![decorations::member_index, decorations::member_target, decorations::conflict],

        Op::TypeInt => all![types::int],
        Op::TypeFloat => all![types::float],
        Op::TypeVector => all![types::vector],
        Op::TypeMatrix => all![types::matrix],
        Op::TypeArray | Op::TypeRuntimeArray => all![types::array],
        Op::TypeStruct => all![types::structure, types::structure_limits],
        Op::TypePointer => all![types::pointer],
        Op::TypeForwardPointer => all![types::forward_pointer],
        Op::TypeFunction => all![types::function],
        Op::TypeImage => all![types::image],
        Op::TypeCooperativeMatrixKHR => all![cooperative::matrix_type],
        Op::TypeSampledImage => all![types::sampled_image],

        Op::ConstantTrue | Op::ConstantFalse | Op::Constant | Op::ConstantSampler
        | Op::SpecConstantTrue | Op::SpecConstantFalse | Op::SpecConstant
        | Op::Undef
            => all![constants::scalar],
        Op::ConstantNull => all![constants::scalar, logical::check],
        Op::ConstantComposite | Op::SpecConstantComposite => all![constants::composite],
        Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT
        | Op::CompositeConstructReplicateEXT
            => all![composites::replicate],
        Op::SpecConstantOp => all![constants::operation],
        Op::Variable | Op::UntypedVariableKHR => all![
            variables::storage, variables::pointer_type, variables::initializer,
            variables::explicit_layout, storage_only::variable, decorations::variable_linkage,
            logical::check,
        ],

        Op::Load => all![memory::load, memory::operands, logical::check],
        Op::Store => all![memory::store, memory::operands, logical::check],
        Op::CopyMemory | Op::CopyMemorySized
            => all![memory::copy, memory::operands, storage_only::copy],
        Op::PtrAccessChain => all![access_chains::check, logical::check],
        Op::AccessChain | Op::InBoundsAccessChain | Op::InBoundsPtrAccessChain
        | Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR
        | Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR
            => all![access_chains::check],
        Op::LifetimeStart | Op::LifetimeStop => all![memory::lifetime],
        Op::ArrayLength | Op::UntypedArrayLengthKHR => all![memory::array_length],
        Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => all![memory::comparison, logical::check],
        Op::AtomicFlagTestAndSet | Op::AtomicFlagClear | Op::AtomicFAddEXT | Op::AtomicFMinEXT
        | Op::AtomicFMaxEXT
            => all![memory::atomic],

        Op::CompositeConstruct => all![composites::construct],
        Op::CompositeExtract | Op::CompositeInsert => all![composites::member],
        Op::VectorShuffle => all![composites::shuffle],
        Op::CopyLogical => all![composites::copy_logical],
        Op::Bitcast => all![special::bitcast, logical::check],
        Op::ConvertPtrToU | Op::ConvertUToPtr => all![logical::check],
        Op::GenericCastToPtrExplicit => all![special::explicit_cast],
        Op::Select => all![special::select, logical::check],
        Op::GroupNonUniformBroadcast | Op::GroupNonUniformQuadBroadcast => all![special::broadcast],

        Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat
            => all![special::integer_dot],

        Op::ReadPipe | Op::ReservedReadPipe | Op::ReserveReadPipePackets | Op::CommitReadPipe
        | Op::GroupReserveReadPipePackets | Op::GroupCommitReadPipe
            => all![|site| special::pipe(site, AccessQualifier::ReadOnly)],
        Op::WritePipe | Op::ReservedWritePipe | Op::ReserveWritePipePackets | Op::CommitWritePipe
        | Op::GroupReserveWritePipePackets | Op::GroupCommitWritePipe
            => all![|site| special::pipe(site, AccessQualifier::WriteOnly)],

        Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixStoreKHR
            => all![cooperative::access, memory::operands],
        Op::CooperativeMatrixMulAddKHR => all![cooperative::multiply],
        Op::CooperativeMatrixLengthKHR => all![cooperative::length],
        Op::ReadClockKHR => all![special::clock],
        Op::EmitMeshTasksEXT => all![special::task_payload],

        Op::SampledImage => all![images::combine],
        Op::Image => all![images::extract],
        Op::ImageTexelPointer => all![images::texel_pointer],

        Op::FunctionCall => all![functions::call, logical::check],
        Op::Return => all![functions::returns],
        Op::ReturnValue => all![functions::returns, logical::check],
        Op::Phi => all![flow::phi, logical::check],
        Op::LoopMerge => all![flow::loop_control],
        Op::BranchConditional => all![flow::condition, flow::distinct_targets],
        Op::Switch => all![flow::condition, flow::switch_limit],

        _ if (Op::AtomicLoad..=Op::AtomicXor).contains(&op) => all![memory::atomic],
        _ if (Op::ImageQueryFormat..=Op::ImageQuerySamples).contains(&op) => all![images::query],
        _ if (Op::GroupNonUniformIAdd..=Op::GroupNonUniformLogicalXor).contains(&op)
            => all![special::reduction],
        _ if Access::of(op).is_some() => all![images::access, image_operands::check],
        _ => None,
    }
}

#[inline(always)]
pub(super) fn check(site: Site<'_>, report: &mut Report) {
    if let Some(checks) = site.plan.checks {
        checks(site, report);
    }
    if site.index.has_storage_only_type && site.result().is_storage_only() {
        note(site, storage_only::result(site), report);
    }
    if site.op == Op::SpecConstantOp {
        specialized(site, report);
    } else if site.block != 0 {
        note(site, signature::check(site), report);
        let is_rounded =
            |def: &Site<'_>| def.op == Op::FConvert && def.is_decorated(Decoration::FPRoundingMode);
        if site.index.declared.has_shader_rounding
            && let Some(conversion) = site.defs(0).find(is_rounded)
        {
            note(site, decorations::rounded_use(site, conversion), report);
        }
    }
    if cooperative::is_matrix(site.result()) {
        report.note(site, cooperative::result(site));
    }
}

#[inline(always)]
fn note(site: Site<'_>, check: Check, report: &mut Report) {
    #[cold]
    fn add(site: Site<'_>, fault: Fault, report: &mut Report) {
        if !is_unclaimed(site, fault.rule()) {
            report.add(site, fault);
        }
    }
    check.unwrap_or_else(|fault| add(site, fault, report));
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
        if let Some(checks) = operation.plan.checks {
            checks(operation, report);
        }
        note(operation, signature::check(operation), report);
    });
}

/// Types such as cooperative matrices and tensors extend the core instructions in ways that the
/// core's checks do not know. They leave the types of such an instruction unjudged.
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
