//! Checks that the module's version, capabilities and extensions allow what it uses.

use std::fmt;

use super::index::Site;
use super::violation::{Check, alternatives};
use crate::spec::{
    Availability, BuiltIn, Capability, Decoration, GroupOperation, Kind, MemoryModel, Op, OpInfo,
};
use crate::{Text, Version};

/// The capabilities with which a shader can store 16-bit numbers.
pub(super) const STORAGE_16: &[Capability] = &[
    Capability::StorageBuffer16BitAccess,
    Capability::StoragePushConstant16,
    Capability::StorageInputOutput16,
    Capability::WorkgroupMemoryExplicitLayout16BitAccessKHR,
];

pub(super) fn has_capability(
    site: Site<'_>,
    what: &dyn fmt::Display,
    any_of: &[Capability],
) -> Check {
    let names = fmt::from_fn(|f| alternatives(f, any_of));
    ensure!(
        any_of.is_empty() || site.has_any(any_of),
        Capability,
        "{what} needs the capability {names}"
    );
    Ok(())
}

/// Ends a check unless one of `any_of` is declared.
pub(super) fn needs(site: Site<'_>, what: &str, any_of: &[Capability]) -> Check {
    has_capability(site, &what, any_of)
}

#[inline]
fn is_in_version(
    site: Site<'_>,
    what: &dyn fmt::Display,
    needs: &Availability,
    arrives: bool,
) -> Check {
    let version = site.module().version;
    if let Some(until) = needs.until {
        ensure!(
            version <= until,
            Version,
            "{what} was removed after {until}, and the module is {version}"
        );
    }
    if !arrives || needs.since.is_some_and(|since| since <= version) {
        return Ok(());
    }
    let extensions = fmt::from_fn(|f| alternatives(f, needs.extensions));
    match (needs.since, needs.extensions) {
        (_, all) if all.iter().any(|name| site.has_extension(name)) => Ok(()),
        (None, []) => Ok(()),
        (Some(since), []) => Err(fault!(
            Version,
            "{what} needs version {since}, and the module is {version}"
        )),
        (Some(since), _) => Err(fault!(
            Extension,
            "{what} needs version {since} or {extensions}"
        )),
        (None, _) => Err(fault!(Extension, "{what} needs {extensions}")),
    }
}

#[inline]
pub(super) fn opcode_is_available(site: Site<'_>, info: &OpInfo) -> Check {
    let needs = &info.availability;
    let amd_ballot = (Op::GroupIAddNonUniformAMD..=Op::GroupSMaxNonUniformAMD).contains(&site.op)
        && site.has_extension("SPV_AMD_shader_ballot");
    if !needs.capabilities.is_empty() && !amd_ballot {
        has_capability(site, &info.name, needs.capabilities)?;
    }
    // Where a capability enables an opcode, its own version and extension stand for the opcode's.
    let arrives = needs.capabilities.is_empty() || site.op == Op::TerminateInvocation;
    is_in_version(site, &info.name, needs, arrives)
}

#[inline]
pub(super) fn is_available(
    site: Site<'_>,
    kind: Kind,
    name: &dyn fmt::Display,
    needs: &Availability,
) -> Check {
    // A capability lists those that it implies, not those that it needs.
    if kind != Kind::Capability && !needs.capabilities.is_empty() {
        has_capability(site, name, needs.capabilities)?;
    }
    is_in_version(site, name, needs, true)
}

/// Enumerants that ask for less than the grammar says.
pub(super) fn is_exempt(site: Site<'_>, kind: Kind, value: u32) -> bool {
    match kind {
        // A block of built-ins declares these whether or not the shader uses them.
        Kind::BuiltIn => matches!(
            BuiltIn(value),
            BuiltIn::PointSize | BuiltIn::ClipDistance | BuiltIn::CullDistance
        ),
        Kind::FPRoundingMode => site.has_any(STORAGE_16),
        Kind::Decoration => {
            Decoration(value) == Decoration::FPRoundingMode && site.has_any(STORAGE_16)
        }
        Kind::GroupOperation => {
            GroupOperation(value) <= GroupOperation::ExclusiveScan
                && site.has_extension("SPV_AMD_shader_ballot")
        }
        _ => false,
    }
}

/// Extensions whose own specifications ask for a version.
pub(super) fn extension(site: Site<'_>) -> Check {
    let name = Text::split(site.operands()).0;
    let since = match name.as_bytes() {
        b"SPV_KHR_vulkan_memory_model" => Version::V1_3,
        b"SPV_KHR_workgroup_memory_explicit_layout"
        | b"SPV_EXT_mesh_shader"
        | b"SPV_NV_shader_invocation_reorder"
        | b"SPV_NV_cluster_acceleration_structure"
        | b"SPV_NV_linear_swept_spheres" => Version::V1_4,
        _ => return Ok(()),
    };
    ensure!(site.since(since), Version, "{name} needs version {since}");
    Ok(())
}

pub(super) fn import(site: Site<'_>) -> Check {
    let name = fmt::from_fn(|f| write!(f, "{:?}", Text::split(site.operands()).0));
    ensure!(
        site.set.is_some() || site.non_semantic,
        UnknownEnumerant,
        "{name} is not a known instruction set"
    );
    let allowed = || site.since(Version::V1_6) || site.has_extension("SPV_KHR_non_semantic_info");
    ensure!(
        !site.non_semantic || allowed(),
        Extension,
        "{name} needs version 1.6 or SPV_KHR_non_semantic_info"
    );
    Ok(())
}

/// The Vulkan memory model and its capability come together.
pub(super) fn memory_model(site: Site<'_>) -> Check {
    let model = site.module().memory_model;
    ensure!(
        model == MemoryModel::Vulkan || !site.has(Capability::VulkanMemoryModel),
        Capability,
        "the capability VulkanMemoryModel does not go with the memory model {model}"
    );
    Ok(())
}
