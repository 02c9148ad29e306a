//! Passes over what comes before a module's declarations.

use spvtrip_codec::Mode;
use spvtrip_codec::spec::{
    AddressingModel, Capability, ExecutionMode, ExecutionModel, MemoryModel,
};

use crate::draft::{Draft, Edits};
use crate::survey::Survey;

/// Removes an entry point, but never the last.
pub(super) fn entry_points<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    for entry in &survey.module.entry_points {
        edits.offer((entry.function, entry.model, &entry.name), move |draft| {
            if draft.module.entry_points.len() > 1 {
                draft.module.entry_points.retain(|other| other != entry);
            }
        });
    }
}

pub(super) fn modes<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    for mode in &survey.module.modes {
        edits.offer(mode, move |draft| {
            draft.module.modes.retain(|other| other != mode)
        });
    }
}

/// Removes a capability or an extension.
pub(super) fn requirements<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    // Nearly every module needs one of these, and a chunk that holds it would fail.
    let is_basic =
        |capability: &&Capability| matches!(**capability, Capability::Shader | Capability::Kernel);
    let (basic, others): (Vec<_>, Vec<_>) = survey.module.capabilities.iter().partition(is_basic);
    for &capability in basic.into_iter().chain(others) {
        edits.offer(capability, move |draft| {
            draft.module.capabilities.retain(|&c| c != capability)
        });
    }
    for extension in &survey.module.extensions {
        edits.offer(extension, move |draft| {
            draft.module.extensions.retain(|e| e != extension)
        });
    }
}

/// Moves to the plainest execution, addressing and memory models, and to weaker capabilities.
pub(super) fn models<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    let module = survey.module;
    for &capability in &module.capabilities {
        let implied = capability
            .info()
            .map_or(&[][..], |info| info.availability.capabilities);
        if !implied.is_empty() {
            edits.offer(capability, move |draft| {
                exchange(draft, capability, implied)
            });
        }
        // Several in the place of one are no improvement, and may need extensions of their own.
        if implied.len() > 1 {
            edits.offer((capability, Capability::Shader), move |draft| {
                exchange(draft, capability, &[Capability::Shader])
            });
        }
    }
    for (at, entry) in module.entry_points.iter().enumerate() {
        edits.offer(("interface", entry.function), move |draft| {
            draft.module.entry_points[at]
                .interface
                .retain(|&id| survey.is_used(id));
        });
        if !matches!(
            entry.model,
            ExecutionModel::GLCompute | ExecutionModel::Kernel
        ) {
            edits.offer(("compute", entry.function), move |draft| {
                draft.module.entry_points[at].model = ExecutionModel::GLCompute;
                draft
                    .module
                    .modes
                    .retain(|mode| mode.function != entry.function);
                draft.module.modes.push(Mode::new(
                    entry.function,
                    ExecutionMode::LocalSize,
                    [1, 1, 1],
                ));
                let own = entry
                    .model
                    .info()
                    .map_or(&[][..], |info| info.availability.capabilities);
                own.iter()
                    .for_each(|&capability| exchange(draft, capability, &[Capability::Shader]));
            });
        }
    }
    for (at, mode) in module.modes.iter().enumerate() {
        if matches!(
            mode.mode,
            ExecutionMode::LocalSize | ExecutionMode::LocalSizeId
        ) {
            edits.offer(("size", mode), move |draft| {
                draft.module.modes[at] =
                    Mode::new(mode.function, ExecutionMode::LocalSize, [1, 1, 1]);
            });
        }
    }
    if matches!(
        module.memory_model,
        MemoryModel::Vulkan | MemoryModel::Simple
    ) {
        edits.offer("memory model", |draft| {
            draft.module.memory_model = MemoryModel::GLSL450;
            exchange(draft, Capability::VulkanMemoryModel, &[]);
            exchange(draft, Capability::VulkanMemoryModelDeviceScope, &[]);
        });
    }
    if module.addressing != AddressingModel::Logical {
        edits.offer("addressing model", |draft| {
            draft.module.addressing = AddressingModel::Logical;
            exchange(draft, Capability::Addresses, &[]);
            exchange(
                draft,
                Capability::PhysicalStorageBufferAddresses,
                &[Capability::Shader],
            );
        });
    }
    // Only a library may lack an entry point (specification 2.16.1).
    if let [entry] = &module.entry_points[..] {
        edits.offer("library", move |draft| {
            draft.module.entry_points.clear();
            draft
                .module
                .capabilities
                .retain(|&capability| capability != Capability::Linkage);
            draft.module.capabilities.push(Capability::Linkage);
            draft.remove(entry.function);
        });
    }
}

/// Puts the capabilities `new` in the place of `old`, if that is declared.
pub(crate) fn exchange(draft: &mut Draft<'_>, old: Capability, new: &[Capability]) {
    let declared = &mut draft.module.capabilities;
    if declared.contains(&old) {
        declared.retain(|capability| *capability != old && !new.contains(capability));
        declared.extend(new);
    }
}
