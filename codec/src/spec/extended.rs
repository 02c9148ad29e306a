//! The grammars of the extended instruction sets.

use super::tables::extended::SETS;
use super::{Capability, ExtSet, OperandInfo};

/// The grammar of one extended instruction.
#[derive(Debug)]
#[non_exhaustive]
pub struct ExtInstInfo {
    /// Its number in its set.
    pub number: u32,
    /// Its name in assembly.
    pub name: &'static str,
    /// The operands after its number.
    pub operands: &'static [OperandInfo],
    /// One of these must be declared, if there are any.
    pub capabilities: &'static [Capability],
}

pub(super) struct SetInfo {
    pub(super) set: ExtSet,
    /// A name that ends with a dot is followed by a version.
    pub(super) import_name: &'static str,
    /// Sorted by number.
    pub(super) instructions: &'static [ExtInstInfo],
}

impl ExtSet {
    /// How the name of every non-semantic set starts, known or not.
    pub const NON_SEMANTIC_PREFIX: &[u8] = b"NonSemantic.";

    /// The set that `OpExtInstImport` imports by this name.
    pub fn from_import_name(name: &[u8]) -> Option<Self> {
        let is_it = |info: &&SetInfo| match name.strip_prefix(info.import_name.as_bytes()) {
            Some(rest) => rest.is_empty() || info.import_name.ends_with('.'),
            None => false,
        };
        SETS.iter().find(is_it).map(|info| info.set)
    }

    /// The name by which it is imported. Where that ends with a dot, a version must follow.
    pub fn import_name(self) -> &'static str {
        SETS[self as usize].import_name
    }

    /// Whether it describes the source program for a debugger.
    pub fn is_debug_info(self) -> bool {
        matches!(
            self,
            Self::DebugInfo | Self::OpenClDebugInfo | Self::ShaderDebugInfo
        )
    }

    /// Its instructions, in ascending order.
    #[inline]
    pub fn instructions(self) -> &'static [ExtInstInfo] {
        SETS[self as usize].instructions
    }

    /// The instruction with this number.
    #[inline]
    pub fn instruction(self, number: u32) -> Option<&'static ExtInstInfo> {
        let all = self.instructions();
        // Most sets count up from 0 or 1 with hardly a gap.
        let at_its_number = all.get(number.wrapping_sub(all.first()?.number) as usize);
        at_its_number
            .filter(|info| info.number == number)
            .or_else(|| Some(&all[all.binary_search_by_key(&number, |info| info.number).ok()?]))
    }
}
