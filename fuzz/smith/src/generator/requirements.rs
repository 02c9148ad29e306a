//! Declares the capabilities and extensions that the finished module needs, as the grammar lists them.

use spvtrip_codec::spec::{Availability, Capability};
use spvtrip_codec::{Builder, Declaration, Operand, Type, Version};

pub(super) fn declare(builder: &mut Builder) {
    let version = builder.module.version;
    let mut needs: Vec<&'static Availability> = Vec::with_capacity(32);
    let mut note = |need: &'static Availability| {
        let is_free = need.capabilities.is_empty() && is_core(need, version);
        if !is_free && !needs.iter().any(|&known| std::ptr::eq(known, need)) {
            needs.push(need);
        }
    };
    builder.module.for_each_instruction(|instruction| {
        if let Some(info) = instruction.op.info() {
            note(&info.availability);
        }
        for operand in instruction.operands {
            if let Operand::Enum(kind, word) = *operand {
                kind.enumerants_in(word)
                    .flatten()
                    .for_each(|enumerant| note(&enumerant.availability));
            }
        }
    });

    let of_types: Vec<_> = builder
        .module
        .globals
        .iter()
        .filter_map(|global| of_type(&global.declaration))
        .collect();
    of_types
        .into_iter()
        .for_each(|capability| builder.capability(capability));
    // Where there is a choice, a capability that is needed anyway may settle it.
    needs.sort_by_key(|need| need.capabilities.len());
    for need in &needs {
        let declared = &builder.module.capabilities;
        let is_met = need
            .capabilities
            .iter()
            .any(|&wanted| declared.iter().any(|&has| implies(has, wanted)));
        // A shader must not become a kernel, nor a kernel a shader.
        let other = if declared[0] == Capability::Kernel {
            Capability::Shader
        } else {
            Capability::Kernel
        };
        if !is_met
            && let Some(&capability) = need
                .capabilities
                .iter()
                .find(|&&capability| !implies(capability, other))
        {
            builder.capability(capability);
        }
    }

    // A capability has few extensions to choose from, and so settles the choice for the rest.
    let capabilities = builder.module.capabilities.iter();
    let availabilities = capabilities.filter_map(|it| Some(&it.info()?.availability));
    needs.splice(..0, availabilities);
    for need in needs.iter().filter(|need| !is_core(need, version)) {
        let is_met = need
            .extensions
            .iter()
            .any(|&wanted| builder.module.extensions.iter().any(|has| has == wanted));
        let preferred = ["SPV_KHR_", "SPV_EXT_", "SPV_"]
            .into_iter()
            .find_map(|prefix| need.extensions.iter().find(|name| name.starts_with(prefix)));
        if !is_met && let Some(extension) = preferred {
            builder.extension(extension);
        }
    }
}

fn is_core(need: &Availability, version: Version) -> bool {
    need.since.is_some_and(|since| since <= version)
}

/// Whether declaring `capability` declares `other` too. The grammar's chains are a few links long.
fn implies(capability: Capability, other: Capability) -> bool {
    let implied = capability
        .info()
        .map_or(&[][..], |info| info.availability.capabilities);
    capability == other || implied.iter().any(|&next| implies(next, other))
}

/// The capability that a type needs because of a literal, of which the grammar says nothing. An 8-
/// or 16-bit type gets its own where it is declared, since a shader may only store it.
fn of_type(declaration: &Declaration) -> Option<Capability> {
    let Declaration::Type { ty, .. } = declaration else {
        return None;
    };
    Some(match ty {
        Type::Int { width: 64, .. } => Capability::Int64,
        Type::Float { width: 64, .. } => Capability::Float64,
        Type::Vector { count: 5.., .. } => Capability::Vector16,
        _ => return None,
    })
}
