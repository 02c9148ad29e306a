//! Checks the 8- and 16-bit types of a shader that declares the capabilities to store them, and not
//! those to compute with them (SPV_KHR_16bit_storage and SPV_KHR_8bit_storage).

use super::facts::{Scalars, Trait};
use super::index::Site;
use super::variables::contents;
use super::violation::Check;
use crate::spec::{Capability, Decoration, Op, StorageClass};

/// An instruction whose result has such a type.
pub(super) fn result(site: Site<'_>) -> Check {
    let (op, ty) = (site.op, site.result());
    let refused = match op {
        Op::Load => !ty.is_made_of(Scalars::NUMBER),
        Op::Undef | Op::Bitcast | Op::Transpose | Op::CopyLogical => true,
        _ => {
            site.is_constant()
                || (Op::VectorExtractDynamic..=Op::CompositeInsert).contains(&op)
                || (Op::ConvertFToU..=Op::ConvertUToF).contains(&op)
        }
    };
    ensure!(
        !refused,
        StorageOnlyType,
        "{op} cannot make {ty}, whose 8- or 16-bit numbers the capabilities only allow to be stored"
    );
    Ok(())
}

pub(super) fn copy(site: Site<'_>) -> Check {
    let ty = site.type_of(0).pointee();
    ensure!(
        !ty.is_storage_only(),
        StorageOnlyType,
        "{ty} has 8- or 16-bit numbers that cannot be copied as memory"
    );
    Ok(())
}

#[inline]
pub(super) fn variable(site: Site<'_>) -> Check {
    let held = contents(site);
    // What a pointer leads to is checked at the variable that holds it.
    if !held.is_storage_only() {
        return Ok(());
    }
    let is_buffer = || held.without_array().is_decorated(Decoration::BufferBlock);
    let (for_16, for_8) = match site.storage() {
        StorageClass::StorageBuffer => (
            Some(Capability::StorageBuffer16BitAccess),
            Some(Capability::StorageBuffer8BitAccess),
        ),
        StorageClass::Uniform if is_buffer() => (
            Some(Capability::StorageBuffer16BitAccess),
            Some(Capability::StorageBuffer8BitAccess),
        ),
        StorageClass::Uniform => (
            Some(Capability::UniformAndStorageBuffer16BitAccess),
            Some(Capability::UniformAndStorageBuffer8BitAccess),
        ),
        StorageClass::PushConstant => (
            Some(Capability::StoragePushConstant16),
            Some(Capability::StoragePushConstant8),
        ),
        StorageClass::Input | StorageClass::Output => {
            (Some(Capability::StorageInputOutput16), None)
        }
        StorageClass::Workgroup => (
            Some(Capability::WorkgroupMemoryExplicitLayout16BitAccessKHR),
            Some(Capability::WorkgroupMemoryExplicitLayout8BitAccessKHR),
        ),
        _ => (None, None),
    };
    for (bits, which, capability) in [
        (16, Trait::StorageOnly16, for_16),
        (8, Trait::StorageOnly8, for_8),
    ] {
        ensure!(
            !held.contains(which) || capability.is_some_and(|capability| site.has(capability)),
            StorageOnlyType,
            "no declared capability puts {bits}-bit numbers in {} storage",
            site.storage()
        );
    }
    Ok(())
}
