//! Checks the operands that are scopes and memory semantics (specification 3.2.24 and 3.2.26).

use super::availability::needs;
use super::index::Site;
use super::violation::Check;
use crate::spec::{Capability, Class, MemoryModel, MemorySemantics, Op, Scope};

/// Whether `value` is a 32-bit integer that the module may use as a scope or as semantics.
fn is_usable(value: Site<'_>) -> bool {
    let may_vary = !value.has(Capability::Shader)
        || value.is_constant() && value.has(Capability::CooperativeMatrixNV);
    value.result().is_int32() && (value.integer().is_some() || may_vary)
}

fn scope(value: Site<'_>) -> Check<Option<Scope>> {
    ensure!(
        is_usable(value),
        Scope,
        "the scope {value} must be a 32-bit integer, and in a shader an OpConstant"
    );
    let scope = value.integer().map(|bits| Scope(bits as u32));
    ensure!(
        scope.is_none_or(|scope| scope.info().is_some()),
        Scope,
        "the value of {value} is not a scope"
    );
    Ok(scope)
}

pub(super) fn execution(site: Site<'_>, value: Site<'_>) -> Check {
    let is_subgroup_operation = site
        .op
        .info()
        .is_some_and(|info| info.class == Class::NonUniform)
        || site.op == Op::GroupNonUniformRotateKHR;
    if let Some(scope) = scope(value)?.filter(|_| is_subgroup_operation) {
        ensure!(
            matches!(scope, Scope::Subgroup | Scope::Workgroup),
            Scope,
            "{} cannot run at the scope {scope}",
            site.op
        );
    }
    Ok(())
}

pub(super) fn memory(site: Site<'_>, value: Site<'_>) -> Check {
    match scope(value)? {
        Some(Scope::QueueFamily) => needs(
            site,
            "the scope QueueFamily",
            &[Capability::VulkanMemoryModel],
        ),
        Some(Scope::Device) if site.has(Capability::VulkanMemoryModel) => needs(
            site,
            "the scope Device",
            &[Capability::VulkanMemoryModelDeviceScope],
        ),
        _ => Ok(()),
    }
}

/// Operand `n` of `site`.
pub(super) fn semantics(site: Site<'_>, n: usize) -> Check {
    use MemorySemantics as M;
    let (op, value) = (site.op, site.def(n));
    ensure!(
        is_usable(value),
        MemorySemantics,
        "the semantics {value} must be a 32-bit integer, and in a shader an OpConstant"
    );
    let Some(bits) = value.integer() else {
        return Ok(());
    };
    let semantics = M(bits as u32);
    let any = |wanted: M| semantics.0 & wanted.0 != 0;
    let (acquires, releases) = (
        any(M::Acquire | M::AcquireRelease),
        any(M::Release | M::AcquireRelease),
    );

    let orders =
        semantics.0 & (M::Acquire | M::Release | M::AcquireRelease | M::SequentiallyConsistent).0;
    ensure!(
        orders.count_ones() <= 1,
        MemorySemantics,
        "{semantics} has more than one memory order"
    );
    ensure!(
        !(any(M::SequentiallyConsistent) && site.module().memory_model == MemoryModel::Vulkan),
        MemorySemantics,
        "the Vulkan memory model excludes SequentiallyConsistent"
    );
    if any(M::MakeAvailable | M::MakeVisible | M::OutputMemory | M::Volatile) {
        needs(
            site,
            "a bit of these memory semantics",
            &[Capability::VulkanMemoryModel],
        )?;
    }
    if any(M::UniformMemory) {
        needs(site, "UniformMemory", &[Capability::Shader])?;
    }
    let is_atomic = op.info().is_some_and(|info| info.class == Class::Atomic);
    ensure!(
        !any(M::Volatile) || is_atomic,
        MemorySemantics,
        "Volatile is for atomic operations"
    );
    let storage = M::UniformMemory
        | M::SubgroupMemory
        | M::WorkgroupMemory
        | M::CrossWorkgroupMemory
        | M::AtomicCounterMemory
        | M::ImageMemory
        | M::OutputMemory;
    ensure!(
        !any(M::MakeAvailable | M::MakeVisible) || any(storage),
        MemorySemantics,
        "{semantics} names no storage class"
    );
    ensure!(
        !any(M::MakeVisible) || acquires,
        MemorySemantics,
        "MakeVisible needs Acquire"
    );
    ensure!(
        !any(M::MakeAvailable) || releases,
        MemorySemantics,
        "MakeAvailable needs Release"
    );
    let (only_writes, only_reads) = (
        matches!(op, Op::AtomicFlagClear | Op::AtomicStore),
        op == Op::AtomicLoad,
    );
    ensure!(
        !(only_writes && acquires),
        MemorySemantics,
        "{op} cannot acquire"
    );
    ensure!(
        !(only_reads && releases),
        MemorySemantics,
        "{op} cannot release"
    );
    if matches!(
        op,
        Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak
    ) && n == 3
    {
        ensure!(
            !releases,
            MemorySemantics,
            "a failed exchange cannot release"
        );
        let Some(equal) = site.def(2).integer().map(|bits| M(bits as u32)) else {
            return Ok(());
        };
        let is_as_strong = |orders: M| equal.0 & (orders | M::SequentiallyConsistent).0 != 0;
        let is_stronger = acquires && !is_as_strong(M::Acquire | M::AcquireRelease)
            || any(M::SequentiallyConsistent) && !is_as_strong(M::Relaxed);
        ensure!(
            !is_stronger,
            MemorySemantics,
            "a failed exchange has a stronger order than one that succeeds"
        );
        ensure!(
            equal.contains(M::Volatile) == any(M::Volatile),
            MemorySemantics,
            "only one of the two semantics is Volatile"
        );
    }
    Ok(())
}
