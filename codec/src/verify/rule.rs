//! The rules that a module can break, each with the name that reports use.

use std::fmt;

macro_rules! rules {
    ($($(#[doc = $doc:literal])+ $variant:ident = $name:literal,)*) => {
        /// A rule of SPIR-V that `deserialize` or `verify` checks.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Rule {
            $($(#[doc = $doc])+ $variant,)*
        }

        impl Rule {
            /// Every rule.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The name that reports use.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

rules! {
    /// A module is whole words, and starts with the magic number and a version.
    Header = "header",
    /// A module stays within the stated limits of size.
    Limit = "limit",
    /// An instruction's word count is at least 1, and the module holds that many words.
    WordCount = "word-count",
    /// An opcode is one that the grammar has.
    UnknownOpcode = "unknown-opcode",
    /// An instruction has the operands that the grammar gives it and its enumerants.
    Operands = "operands",
    /// Sections come in order, with one `OpMemoryModel`, and each instruction is in its section.
    Layout = "layout",
    /// A function is its parameters, then blocks that each run from a label to a terminator.
    FunctionLayout = "function-layout",
    /// An id is above 0 and below the header's bound.
    IdBound = "id-bound",
    /// An id is defined once.
    DuplicateId = "duplicate-id",
    /// A merge instruction is directly followed by its block's terminator.
    MergePlacement = "merge-placement",
    /// `OpPhi` comes first in its block.
    PhiPlacement = "phi-placement",
    /// `OpPhi` has exactly one entry for each predecessor.
    PhiPredecessors = "phi-predecessors",
    /// A decoration group is applied to things that are not groups, and only a group is applied.
    DecorationGroup = "decoration-group",
    /// `OpLine` and `OpSource` name their file by an `OpString`.
    DebugFile = "debug-file",
    /// A scalar type has a legal width and signedness.
    ScalarType = "scalar-type",
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
