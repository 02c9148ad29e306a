//! Checks what the logical addressing model allows to be done with pointers (specification 2.16.1).

use super::facts::Trait;
use super::index::Site;
use super::variables::contents;
use super::violation::Check;
use crate::spec::{AddressingModel, Capability, Op, StorageClass};

#[inline(always)]
pub(super) fn check(site: Site<'_>) -> Check {
    let is_pure = match site.module().addressing {
        AddressingModel::Logical => true,
        // Only its pointers to PhysicalStorageBuffer storage are physical.
        AddressingModel::PhysicalStorageBuffer64 => false,
        _ => return Ok(()),
    };
    let op = site.op;
    let is_variable = site.has(Capability::VariablePointersStorageBuffer);
    match op {
        Op::Load | Op::Store if is_pure => access(site.def(0), is_variable)?,
        Op::FunctionCall if is_pure => site
            .defs(1)
            .try_for_each(|argument| self::argument(argument, is_variable))?,
        Op::Variable | Op::UntypedVariableKHR if is_pure => {
            let (held, is_private) = (
                contents(site),
                matches!(
                    site.storage(),
                    StorageClass::Function | StorageClass::Private
                ),
            );
            ensure!(
                !held.contains(Trait::Pointer) || is_private && !held.contains(Trait::FixedPointer),
                LogicalPointer,
                "{site} cannot hold {held}, which is or has a pointer"
            );
        }
        Op::Bitcast => {
            let is_logical = |ty: Site<'_>| {
                ty.op == Op::TypePointer && ty.storage() != StorageClass::PhysicalStorageBuffer
            };
            ensure!(
                !is_logical(site.type_of(0)) && !is_logical(site.result()),
                LogicalPointer,
                "a logical pointer cannot be cast"
            );
            return Ok(());
        }
        Op::ConvertPtrToU | Op::ConvertUToPtr => {
            ensure!(!is_pure, LogicalPointer, "{op} needs physical addressing")
        }
        _ => {}
    }
    // The type of what would be a variable pointer.
    let ty = match op {
        Op::Variable | Op::UntypedVariableKHR | Op::Store => return Ok(()),
        Op::ReturnValue | Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff | Op::ConvertPtrToU => {
            site.type_of(0)
        }
        _ => site.result(),
    };
    ensure!(
        !ty.is_pointer() || can_vary(ty) || ty.storage() == StorageClass::PhysicalStorageBuffer,
        LogicalPointer,
        "{op} needs variable pointers to {} storage",
        ty.storage()
    );
    Ok(())
}

/// Whether the capabilities allow variable pointers of this type.
pub(super) fn can_vary(pointer: Site<'_>) -> bool {
    match pointer.storage() {
        StorageClass::StorageBuffer => pointer.has(Capability::VariablePointersStorageBuffer),
        StorageClass::Workgroup => pointer.has(Capability::VariablePointers),
        _ => false,
    }
}

fn access(pointer: Site<'_>, is_variable: bool) -> Check {
    let allowed = match pointer.op {
        Op::Variable
        | Op::UntypedVariableKHR
        | Op::AccessChain
        | Op::InBoundsAccessChain
        | Op::UntypedAccessChainKHR
        | Op::UntypedInBoundsAccessChainKHR
        | Op::FunctionParameter
        | Op::ImageTexelPointer
        | Op::UntypedImageTexelPointerEXT
        | Op::BufferPointerEXT
        | Op::CopyObject
        | Op::RawAccessChainNV
        | Op::AllocateNodePayloadsAMDX => true,
        Op::Select
        | Op::Phi
        | Op::FunctionCall
        | Op::PtrAccessChain
        | Op::UntypedPtrAccessChainKHR
        | Op::Load
        | Op::ConstantNull => is_variable,
        _ => false,
    };
    ensure!(
        allowed || !pointer.result().is_pointer(),
        LogicalPointer,
        "{pointer} comes from {}, which gives no logical pointer here",
        pointer.op
    );
    Ok(())
}

fn argument(argument: Site<'_>, is_variable: bool) -> Check {
    let ty = argument.result();
    if !ty.is_pointer() {
        return Ok(());
    }
    let can_be_passed = match ty.storage() {
        StorageClass::UniformConstant => return Ok(()),
        StorageClass::StorageBuffer => is_variable,
        StorageClass::Function
        | StorageClass::Private
        | StorageClass::Workgroup
        | StorageClass::AtomicCounter
        | StorageClass::TileImageEXT => true,
        _ => false,
    };
    ensure!(
        can_be_passed,
        LogicalPointer,
        "{argument} points to {} storage, so it cannot be an argument",
        ty.storage()
    );
    let is_object = argument.is_variable() || argument.op == Op::FunctionParameter;
    ensure!(
        is_object || can_vary(ty),
        LogicalPointer,
        "the argument {argument} is not a variable or a parameter"
    );
    Ok(())
}
