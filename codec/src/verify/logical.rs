//! Checks what the logical addressing model allows to be done with pointers (specification 2.16.1).

use super::index::Site;
use super::variables::contents;
use super::violation::Check;
use crate::spec::{AddressingModel, Capability, Op, StorageClass};

pub(super) fn check(site: Site<'_>) -> Check {
    if site.module().addressing != AddressingModel::Logical {
        return Ok(());
    }
    let op = site.op;
    let is_variable = site.has(Capability::VariablePointersStorageBuffer);
    match op {
        Op::Load | Op::Store => access(site.def(0), is_variable),
        Op::FunctionCall => site
            .defs(1)
            .try_for_each(|argument| self::argument(argument, is_variable)),
        Op::Variable | Op::UntypedVariableKHR => {
            let is_private = matches!(
                site.storage(),
                StorageClass::Function | StorageClass::Private
            );
            ensure!(
                contents(site).op != Op::TypePointer || is_variable && is_private,
                LogicalPointer,
                "{site} cannot hold a pointer"
            );
            Ok(())
        }
        Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => {
            let ty = site.type_of(0);
            ensure!(
                !ty.is_pointer() || can_vary(ty),
                LogicalPointer,
                "{op} needs variable pointers to {} storage",
                ty.storage()
            );
            Ok(())
        }
        Op::ConvertPtrToU | Op::ConvertUToPtr => {
            Err(fault!(LogicalPointer, "{op} needs physical addressing"))
        }
        _ => {
            let ty = if op == Op::ReturnValue {
                site.type_of(0)
            } else {
                site.result()
            };
            ensure!(
                is_variable || !ty.is_pointer(),
                LogicalPointer,
                "{op} needs variable pointers for the pointer type {ty}"
            );
            Ok(())
        }
    }
}

/// Whether the capabilities allow variable pointers of this type.
fn can_vary(pointer: Site<'_>) -> bool {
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
