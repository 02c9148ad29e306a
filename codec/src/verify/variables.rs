//! Checks `OpVariable` and `OpUntypedVariableKHR`.

use super::facts::Trait;
use super::index::Site;
use super::types::is_block;
use super::violation::Check;
use crate::spec::{Capability, Decoration, Op, StorageClass};

/// The type that a variable holds, unless it is untyped and names none.
#[inline(always)]
pub(super) fn contents(variable: Site<'_>) -> Site<'_> {
    match variable.op {
        Op::Variable => variable.result().pointee(),
        _ => variable.def(1),
    }
}

#[inline]
pub(super) fn initializer_of(variable: Site<'_>) -> Site<'_> {
    variable.def(if variable.op == Op::Variable { 1 } else { 2 })
}

#[inline]
pub(super) fn storage(site: Site<'_>) -> Check {
    let (storage, pointer) = (site.storage(), site.result());
    ensure!(
        !matches!(
            storage,
            StorageClass::Generic | StorageClass::PhysicalStorageBuffer
        ),
        VariableStorage,
        "{site} has the storage class {storage}, which only a pointer can have"
    );
    match site.function {
        0 => ensure!(
            storage != StorageClass::Function,
            VariableStorage,
            "the global {site} has the storage class Function"
        ),
        _ => ensure!(
            storage == StorageClass::Function,
            VariableStorage,
            "the local {site} has the storage class {storage}"
        ),
    }
    ensure!(
        !pointer.is_pointer() || pointer.storage() == storage,
        VariableStorage,
        "{site} has the storage class {storage}, and its type {pointer} has {}",
        pointer.storage()
    );
    Ok(())
}

#[inline]
pub(super) fn pointer_type(site: Site<'_>) -> Check {
    let (storage, pointer, held) = (site.storage(), site.result(), contents(site));
    if site.op == Op::Variable {
        ensure!(
            pointer.op == Op::TypePointer,
            VariableType,
            "the type {pointer} of {site} is not a pointer"
        );
    } else {
        ensure!(
            pointer.op == Op::TypeUntypedPointerKHR,
            VariableType,
            "the type {pointer} of {site} is not an untyped pointer"
        );
        let needs_type = matches!(
            storage,
            StorageClass::Function | StorageClass::Private | StorageClass::Workgroup
        );
        ensure!(
            held.is_type() || !(held.exists() || needs_type),
            VariableType,
            "{site} needs a data type"
        );
    }
    // A boolean has no size, so it cannot be in memory that is seen from outside (3.3.6).
    let shows_bool = held.contains(Trait::Bool)
        && match storage {
            StorageClass::Input | StorageClass::Output => {
                held.contains(Trait::UserBool) && !site.is_decorated(Decoration::BuiltIn)
            }
            StorageClass::Workgroup
            | StorageClass::CrossWorkgroup
            | StorageClass::Private
            | StorageClass::Function
            | StorageClass::UniformConstant
            | StorageClass::RayPayloadKHR
            | StorageClass::IncomingRayPayloadKHR
            | StorageClass::HitAttributeKHR
            | StorageClass::CallableDataKHR
            | StorageClass::IncomingCallableDataKHR
            | StorageClass::TaskPayloadWorkgroupEXT
            | StorageClass::HitObjectAttributeNV
            | StorageClass::HitObjectAttributeEXT
            | StorageClass::NodePayloadAMDX => false,
            _ => true,
        };
    ensure!(
        !shows_bool,
        VariableType,
        "{site} holds a boolean, which {storage} storage cannot"
    );
    Ok(())
}

#[inline]
pub(super) fn initializer(site: Site<'_>) -> Check {
    let (storage, value, held) = (site.storage(), initializer_of(site), contents(site));
    if !value.exists() {
        return Ok(());
    }
    let is_global = value.is_variable() && value.storage() != StorageClass::Function;
    ensure!(
        value.is_constant() || is_global,
        Initializer,
        "the initializer {value} is not a constant or a global variable"
    );
    ensure!(
        !held.exists() || value.result() == held,
        Initializer,
        "the initializer {value} has the type {}, and {site} holds {held}",
        value.result()
    );
    ensure!(
        !matches!(
            storage,
            StorageClass::Input
                | StorageClass::TaskPayloadWorkgroupEXT
                | StorageClass::HitObjectAttributeNV
        ),
        Initializer,
        "{storage} storage takes no initializer"
    );
    Ok(())
}

/// A buffer's block says where everything in it is (specification 2.16.2).
#[inline]
pub(super) fn explicit_layout(site: Site<'_>) -> Check {
    let held = contents(site);
    let block = match site.storage() {
        StorageClass::Uniform | StorageClass::PushConstant | StorageClass::StorageBuffer => {
            held.without_array()
        }
        StorageClass::Workgroup if site.has(Capability::WorkgroupMemoryExplicitLayoutKHR) => held,
        _ => return Ok(()),
    };
    let is_laid_out = || match site.storage() {
        StorageClass::Uniform => is_block(block),
        _ => block.op == Op::TypeStruct && block.is_decorated(Decoration::Block),
    };
    if block.contains(Trait::Vendor) {
        return Ok(());
    }
    ensure!(
        !(block.contains(Trait::NoOffset) && is_laid_out()),
        ExplicitLayout,
        "a member within the block {block} has no Offset"
    );
    ensure!(
        !(block.contains(Trait::NoStride) && is_laid_out()),
        ExplicitLayout,
        "an array or matrix within the block {block} lacks ArrayStride, MatrixStride or its order"
    );
    Ok(())
}

/// How many variables have been met.
#[derive(Default)]
pub(super) struct Tally {
    global: u32,
    local: u32,
}

impl Tally {
    pub(super) fn count(&mut self, site: Site<'_>) -> Check {
        let (count, limit) = match site.storage() {
            StorageClass::Function => (&mut self.local, 524_287),
            _ => (&mut self.global, 65_535),
        };
        *count += 1;
        ensure!(
            *count != limit + 1,
            Limit,
            "there are more variables like {site} than the limit of {limit}"
        );
        Ok(())
    }
}
