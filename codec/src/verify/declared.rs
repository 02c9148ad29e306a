//! The capabilities and extensions that a module declares, in a form that is quick to ask.

use smallvec::SmallVec;

use crate::spec::{Capability, Decoration, Op};
use crate::{Module, Text};

pub(super) struct Declared<'m> {
    /// A bit for each known capability that is declared or implied.
    capabilities: SmallVec<[u64; 2]>,
    /// Sorted.
    extensions: Vec<&'m [u8]>,
    /// Those of `OpConditionalExtensionINTEL`, sorted.
    conditional_extensions: Vec<Text>,
    /// Whether it is a shader in which something has `FPRoundingMode`.
    pub(super) has_shader_rounding: bool,
}

impl<'m> Declared<'m> {
    pub(super) fn new(module: &'m Module) -> Self {
        let mut declared = Self {
            capabilities: SmallVec::new(),
            extensions: module.extensions.iter().map(Text::as_bytes).collect(),
            conditional_extensions: Vec::new(),
            has_shader_rounding: false,
        };
        for &capability in &module.capabilities {
            declared.add(capability);
        }
        for setting in &module.vendor_settings {
            match (setting.op, setting.operands.get(1..)) {
                (Op::ConditionalCapabilityINTEL, Some([capability])) => {
                    declared.add(Capability(capability.word()));
                }
                (Op::ConditionalExtensionINTEL, Some(name)) => {
                    declared.conditional_extensions.push(Text::split(name).0);
                }
                _ => {}
            }
        }
        declared.extensions.sort_unstable();
        declared.conditional_extensions.sort_unstable();
        let mut decorations = module.decorations.entries().iter();
        declared.has_shader_rounding = declared.has(Capability::Shader)
            && decorations.any(|(_, it)| it.decoration == Decoration::FPRoundingMode);
        declared
    }

    /// Recurses only as deep as the grammar's capabilities imply each other.
    fn add(&mut self, capability: Capability) {
        let Some(info) = capability.info().filter(|_| !self.has(capability)) else {
            return;
        };
        let word = capability.0 as usize / 64;
        if word >= self.capabilities.len() {
            self.capabilities.resize(word + 1, 0);
        }
        self.capabilities[word] |= 1 << (capability.0 % 64);
        for &implied in info.availability.capabilities {
            self.add(implied);
        }
    }

    #[inline]
    pub(super) fn has(&self, capability: Capability) -> bool {
        let word = self.capabilities.get(capability.0 as usize / 64);
        word.is_some_and(|word| word >> (capability.0 % 64) & 1 == 1)
    }

    pub(super) fn has_extension(&self, name: &str) -> bool {
        let name = name.as_bytes();
        let conditional = &self.conditional_extensions;
        self.extensions.binary_search(&name).is_ok()
            || conditional
                .binary_search_by_key(&name, Text::as_bytes)
                .is_ok()
    }
}
