//! Checks access chains, typed and untyped (specification 3.3.8).

use super::facts::Trait;
use super::index::Site;
use super::memory::points_to;
use super::violation::Check;
use crate::spec::{AddressingModel, Capability, Decoration, Op, StorageClass};

pub(super) fn check(site: Site<'_>) -> Check {
    let is_typed = site.op < Op::UntypedAccessChainKHR;
    let has_element = matches!(
        site.op,
        Op::PtrAccessChain
            | Op::InBoundsPtrAccessChain
            | Op::UntypedPtrAccessChainKHR
            | Op::UntypedInBoundsPtrAccessChainKHR
    );
    let (result, n) = (site.result(), usize::from(!is_typed));
    let base = site.type_of(n);
    let kind = if is_typed {
        Op::TypePointer
    } else {
        Op::TypeUntypedPointerKHR
    };
    ensure!(
        result.op == kind,
        AccessChain,
        "the result type {result} is not an {kind}"
    );
    ensure!(
        base.op == kind || base.op == Op::TypePointer,
        AccessChain,
        "the base {} is not a pointer",
        site.def(n)
    );
    ensure!(
        result.storage() == base.storage(),
        AccessChain,
        "the base is in {} storage, and the result in {}",
        base.storage(),
        result.storage()
    );
    let mut ty = if is_typed {
        base.pointee()
    } else {
        site.def(0)
    };
    ensure!(
        is_typed || ty.is_type() && !ty.is_pointer(),
        AccessChain,
        "{ty} cannot be a base type"
    );

    let element = site.def(n + 1);
    ensure!(
        !has_element || site.op == Op::InBoundsPtrAccessChain || element.result().op == Op::TypeInt,
        AccessChain,
        "the element {element} is not an integer"
    );
    let indexes = site.defs(n + 1 + usize::from(has_element));
    ensure!(
        indexes.len() <= 255,
        Limit,
        "an access chain has {} indexes, and the limit is 255",
        indexes.len()
    );
    for index in indexes {
        ensure!(
            index.result().op == Op::TypeInt,
            AccessChain,
            "the index {index} is not an integer"
        );
        let is_logical = matches!(
            site.module().addressing,
            AddressingModel::Logical | AddressingModel::PhysicalStorageBuffer64
        ) && base.storage() != StorageClass::PhysicalStorageBuffer;
        ensure!(
            !(is_logical && index.is_negative()),
            AccessChain,
            "the index {index} is negative"
        );
        ty = match ty.op {
            Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeRuntimeArray => ty.def(0),
            Op::TypeStruct => {
                let member = index
                    .integer()
                    .and_then(|member| usize::try_from(member).ok());
                let member = ty.def(member.unwrap_or(usize::MAX));
                ensure!(
                    member.exists(),
                    AccessChain,
                    "the index {index} is not a constant that names a member of {ty}"
                );
                member
            }
            _ if ty.contains(Trait::Vendor) => return Ok(()),
            _ => {
                return Err(fault!(
                    AccessChain,
                    "{ty} is not a composite, so the index {index} is one too many"
                ));
            }
        };
    }
    ensure!(
        points_to(result, ty),
        AccessChain,
        "the indexes lead to {ty}, and the result points to {}",
        result.pointee()
    );

    let is_laid_out = match base.storage() {
        StorageClass::Uniform
        | StorageClass::StorageBuffer
        | StorageClass::PhysicalStorageBuffer
        | StorageClass::PushConstant => true,
        StorageClass::Workgroup => site.has(Capability::WorkgroupMemoryExplicitLayoutKHR),
        _ => false,
    };
    if site.op == Op::PtrAccessChain && is_laid_out && site.has(Capability::Shader) {
        ensure!(
            base.is_decorated(Decoration::ArrayStride),
            ExplicitLayout,
            "the pointer type {base} has no ArrayStride"
        );
    }
    Ok(())
}
