//! Checks loads, stores, copies, atomic operations and comparisons of pointers (specification 3.3.8).

use super::availability::needs;
use super::facts::{Scalars, Trait};
use super::index::Site;
use super::scopes;
use super::violation::Check;
use crate::spec::{Capability, Kind, MemoryAccess, Op, StorageClass};
use crate::{Operand, Version};

/// The type of operand `n`, which must be a pointer.
#[inline(always)]
fn pointer(site: Site<'_>, n: usize) -> Check<Site<'_>> {
    let ty = site.type_of(n);
    ensure!(
        ty.is_pointer(),
        MemoryAccess,
        "{} is not a pointer",
        site.def(n)
    );
    Ok(ty)
}

/// Whether a value of type `ty` is what `pointer` points to. An untyped pointer takes any.
#[inline]
pub(super) fn points_to(pointer: Site<'_>, ty: Site<'_>) -> bool {
    pointer.op != Op::TypePointer || pointer.pointee() == ty
}

#[inline]
pub(super) fn load(site: Site<'_>) -> Check {
    let (from, ty) = (pointer(site, 0)?, site.result());
    ensure!(
        points_to(from, ty),
        MemoryAccess,
        "{} points to {}, not to {ty}",
        site.def(0),
        from.pointee()
    );
    ensure!(
        !ty.contains(Trait::RuntimeArray),
        MemoryAccess,
        "{ty} holds a runtime array, which cannot be loaded"
    );
    Ok(())
}

#[inline]
pub(super) fn store(site: Site<'_>) -> Check {
    let (to, ty) = (pointer(site, 0)?, site.type_of(1));
    ensure!(
        points_to(to, ty),
        MemoryAccess,
        "{} points to {}, and {} has the type {ty}",
        site.def(0),
        to.pointee(),
        site.def(1)
    );
    ensure!(ty.op != Op::TypeVoid, MemoryAccess, "void cannot be stored");
    let is_read_only = matches!(
        to.storage(),
        StorageClass::UniformConstant
            | StorageClass::Input
            | StorageClass::PushConstant
            | StorageClass::ShaderRecordBufferKHR
    );
    ensure!(
        !is_read_only,
        MemoryAccess,
        "{} storage is read-only",
        to.storage()
    );
    Ok(())
}

pub(super) fn copy(site: Site<'_>) -> Check {
    let (to, from) = (pointer(site, 0)?, pointer(site, 1)?);
    if site.op == Op::CopyMemorySized {
        let size = site.def(2);
        ensure!(
            size.result().op == Op::TypeInt,
            MemoryAccess,
            "the size {size} is not an integer"
        );
        ensure!(
            size.integer() != Some(0) && !size.is_negative(),
            MemoryAccess,
            "the size {size} is below 1"
        );
        return Ok(());
    }
    let ty = if to.op == Op::TypePointer {
        to.pointee()
    } else {
        from.pointee()
    };
    ensure!(
        ty.exists() && ty.op != Op::TypeVoid,
        MemoryAccess,
        "neither pointer tells the size of the copy"
    );
    ensure!(
        points_to(from, ty),
        MemoryAccess,
        "the target points to {ty}, and the source to {}",
        from.pointee()
    );
    Ok(())
}

/// The storage class and the capabilities. The types are in the table of signatures.
pub(super) fn atomic(site: Site<'_>) -> Check {
    let to = site.type_of(0);
    if !to.is_pointer() {
        return Ok(());
    }
    let allowed = match to.storage() {
        StorageClass::Function => !site.has(Capability::Shader),
        StorageClass::Uniform
        | StorageClass::StorageBuffer
        | StorageClass::Workgroup
        | StorageClass::CrossWorkgroup
        | StorageClass::Generic
        | StorageClass::AtomicCounter
        | StorageClass::Image
        | StorageClass::PhysicalStorageBuffer
        | StorageClass::TaskPayloadWorkgroupEXT => true,
        _ => false,
    };
    ensure!(
        allowed,
        MemoryAccess,
        "{} storage cannot be accessed atomically here",
        to.storage()
    );
    let ty = if site.op == Op::AtomicStore {
        site.type_of(3)
    } else {
        site.result()
    };
    let capability = match (site.op, ty.width()) {
        (_, 64) if ty.op == Op::TypeInt => Capability::Int64Atomics,
        _ if ty.op != Op::TypeFloat || !site.has(Capability::Shader) => return Ok(()),
        (Op::AtomicFAddEXT, 16) => Capability::AtomicFloat16AddEXT,
        (Op::AtomicFAddEXT, 32) => Capability::AtomicFloat32AddEXT,
        (Op::AtomicFAddEXT, 64) => Capability::AtomicFloat64AddEXT,
        (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, 16) => Capability::AtomicFloat16MinMaxEXT,
        (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, 32) => Capability::AtomicFloat32MinMaxEXT,
        (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, 64) => Capability::AtomicFloat64MinMaxEXT,
        _ => return Ok(()),
    };
    needs(site, "an atomic operation of this width", &[capability])
}

/// The memory operands of a load, a store or a copy (specification 3.2.25).
pub(super) fn operands(site: Site<'_>) -> Check {
    let is_mask = |&n: &usize| matches!(site.operands()[n], Operand::Enum(Kind::MemoryAccess, _));
    let mut masks = (1..site.len()).filter(is_mask);
    let (first, second) = (masks.next(), masks.next());
    let is_copy = matches!(site.op, Op::CopyMemory | Op::CopyMemorySized);
    let pointers = || {
        site.defs(0)
            .take(1 + usize::from(is_copy))
            .map(Site::result)
            .filter(|ty| ty.is_pointer())
    };
    if first.is_none() {
        return alignment_is_optional(pointers());
    }
    ensure!(
        second.is_none() || site.since(Version::V1_4),
        MemoryOperands,
        "before 1.4, a copy takes one memory operand"
    );
    // Of two masks, the first is for the write and the second for the read.
    let (writes, reads) = (
        !matches!(site.op, Op::Load | Op::CooperativeMatrixLoadKHR),
        !matches!(site.op, Op::Store | Op::CooperativeMatrixStoreKHR) && second.is_none(),
    );
    for (n, writes, reads) in [(first, writes, reads), (second, false, true)] {
        let Some(mut n) = n else { break };
        let mask = MemoryAccess(site.word(n));
        if mask.contains(MemoryAccess::Aligned) {
            n += 1;
            ensure!(
                site.word(n).is_power_of_two(),
                MemoryOperands,
                "the alignment {} is not a power of two",
                site.word(n)
            );
        } else {
            alignment_is_optional(pointers())?;
        }
        let is_shared = mask.contains(MemoryAccess::NonPrivatePointer);
        for (bit, allowed) in [
            (MemoryAccess::MakePointerAvailable, writes),
            (MemoryAccess::MakePointerVisible, reads),
        ] {
            if mask.contains(bit) {
                ensure!(
                    allowed,
                    MemoryOperands,
                    "{bit} does not go with this direction of access"
                );
                ensure!(is_shared, MemoryOperands, "{bit} needs NonPrivatePointer");
                n += 1;
                scopes::memory(site, site.def(n))?;
            }
        }
        for storage in pointers().filter(|_| is_shared).map(Site::storage) {
            let can_be_shared = matches!(
                storage,
                StorageClass::Uniform
                    | StorageClass::Workgroup
                    | StorageClass::CrossWorkgroup
                    | StorageClass::Generic
                    | StorageClass::Image
                    | StorageClass::StorageBuffer
                    | StorageClass::PhysicalStorageBuffer
            );
            ensure!(
                can_be_shared,
                MemoryOperands,
                "NonPrivatePointer does not go with {storage} storage"
            );
        }
    }
    Ok(())
}

fn alignment_is_optional<'a>(mut pointers: impl Iterator<Item = Site<'a>>) -> Check {
    let is_physical = pointers.any(|ty| ty.storage() == StorageClass::PhysicalStorageBuffer);
    ensure!(
        !is_physical,
        MemoryOperands,
        "an access to PhysicalStorageBuffer storage needs Aligned"
    );
    Ok(())
}

pub(super) fn array_length(site: Site<'_>) -> Check {
    let (result, member) = (site.result(), site.word(site.len() - 1) as usize);
    let ty = if site.op == Op::ArrayLength {
        site.type_of(0).pointee()
    } else {
        site.def(0)
    };
    let is_size = result.is_scalar(Scalars::UNSIGNED) && matches!(result.width(), 32 | 64);
    ensure!(
        is_size,
        OperandType,
        "the result must be an unsigned integer of 32 or 64 bits"
    );
    ensure!(
        ty.op == Op::TypeStruct
            && ty.len().checked_sub(1) == Some(member)
            && ty.def(member).op == Op::TypeRuntimeArray,
        OperandType,
        "member {member} must be the last of a struct, and a runtime array"
    );
    Ok(())
}

/// `OpLifetimeStart` and `OpLifetimeStop`.
pub(super) fn lifetime(site: Site<'_>) -> Check {
    let ty = pointer(site, 0)?;
    ensure!(
        ty.storage() == StorageClass::Function,
        MemoryAccess,
        "only Function storage has a lifetime"
    );
    match site.word(1) {
        0 => Ok(()),
        _ => needs(site, "a lifetime with a size", &[Capability::Addresses]),
    }
}

/// `OpPtrEqual`, `OpPtrNotEqual` and `OpPtrDiff`.
pub(super) fn comparison(site: Site<'_>) -> Check {
    let (left, right) = (site.type_of(0), site.type_of(1));
    let kind = if site.op == Op::PtrDiff {
        Op::TypeInt
    } else {
        Op::TypeBool
    };
    ensure!(
        site.result().op == kind,
        OperandType,
        "the result type of {} must be an {kind}",
        site.op
    );
    ensure!(
        left.is_pointer() && right.is_pointer(),
        OperandType,
        "{} takes two pointers",
        site.op
    );
    let may_differ =
        site.op != Op::PtrDiff && (left.op != Op::TypePointer || right.op != Op::TypePointer);
    ensure!(
        left == right || may_differ && left.storage() == right.storage(),
        OperandType,
        "the pointer types {left} and {right} differ"
    );
    ensure!(
        left.storage() != StorageClass::PhysicalStorageBuffer,
        OperandType,
        "pointers to PhysicalStorageBuffer storage cannot be compared"
    );
    Ok(())
}
