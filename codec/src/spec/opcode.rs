//! What the grammar and the specification say of each opcode.

use std::fmt;
use std::str::FromStr;

use super::tables::opcodes::OPCODES;
use super::{Availability, Class, Op, OperandInfo, UnknownName};

/// The grammar of one opcode.
#[derive(Debug)]
#[non_exhaustive]
pub struct OpInfo {
    /// The opcode.
    pub op: Op,
    /// Its name in assembly, with the `Op`.
    pub name: &'static str,
    /// Its other names.
    pub aliases: &'static [&'static str],
    /// The chapter of the specification that lists it.
    pub class: Class,
    /// Whether it starts with a result type.
    pub has_type: bool,
    /// Whether it defines an id.
    pub has_result: bool,
    /// The operands after those two.
    pub operands: &'static [OperandInfo],
    /// What a module needs in order to use it.
    pub availability: Availability,
}

/// The parts of a module, in the order in which they must come (specification 2.4).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Section {
    Capabilities,
    Extensions,
    Imports,
    MemoryModel,
    SamplerAddressing,
    EntryPoints,
    Modes,
    Sources,
    Names,
    Processes,
    Annotations,
    Globals,
    Functions,
    Graphs,
}

/// The opcodes from here on come from extensions, and are sparse.
const CORE_LIMIT: usize = Op::PtrDiff.0 as usize + 1;
const OPCODE_LIMIT: usize = OPCODES[OPCODES.len() - 1].op.0 as usize + 1;

/// Each opcode's position in `OPCODES`, or a position past its end.
static POSITIONS: [u16; OPCODE_LIMIT] = {
    let mut positions = [u16::MAX; OPCODE_LIMIT];
    let mut position = 0;
    while position < OPCODES.len() {
        positions[OPCODES[position].op.0 as usize] = position as u16;
        position += 1;
    }
    positions
};

impl Op {
    /// The grammar of every opcode, in ascending order.
    pub fn all() -> &'static [OpInfo] {
        &OPCODES
    }

    /// The opcode's grammar, if it is a known one.
    #[inline]
    pub fn info(self) -> Option<&'static OpInfo> {
        OPCODES.get(usize::from(*POSITIONS.get(usize::from(self.0))?))
    }

    /// How many rows a table needs that is indexed by [`Self::row`].
    pub(crate) const ROWS: usize = CORE_LIMIT + OPCODES.len() + 1;

    /// Its row in a table of opcodes. It shares that with no known opcode. A core opcode's is its own
    /// number, which saves a load on the way to almost every decision.
    #[inline(always)]
    pub(crate) const fn row(self) -> usize {
        let number = self.0 as usize;
        if number < CORE_LIMIT {
            number
        } else if number < OPCODE_LIMIT && POSITIONS[number] != u16::MAX {
            CORE_LIMIT + POSITIONS[number] as usize
        } else {
            Self::ROWS - 1
        }
    }

    /// The word that starts an instruction of `count` words. It panics if they are too many.
    #[inline(always)]
    pub(crate) fn first_word(self, count: usize) -> u32 {
        #[cold]
        fn too_long(op: Op, count: usize) -> ! {
            panic!("{op} has {count} words")
        }
        let count = u16::try_from(count).unwrap_or_else(|_| too_long(self, count));
        u32::from(count) << 16 | u32::from(self.0)
    }

    /// Whether it defines a type. `OpTypeForwardPointer` does not.
    #[inline]
    pub fn is_type(self) -> bool {
        self.summary().is_type
    }

    /// Whether it declares a constant, specializable or not.
    pub fn is_constant(self) -> bool {
        self.is_spec_constant()
            || self
                .info()
                .is_some_and(|info| info.name.starts_with("OpConstant"))
    }

    /// Whether it declares a specialization constant.
    pub fn is_spec_constant(self) -> bool {
        self.info()
            .is_some_and(|info| info.name.starts_with("OpSpecConstant"))
    }

    /// Whether it ends its block and the invocation with it.
    #[inline]
    pub const fn is_abort(self) -> bool {
        matches!(
            self,
            Self::Kill
                | Self::TerminateInvocation
                | Self::IgnoreIntersectionKHR
                | Self::TerminateRayKHR
                | Self::EmitMeshTasksEXT
                | Self::AbortKHR
        )
    }

    /// Whether it ends a block.
    #[inline]
    pub const fn is_terminator(self) -> bool {
        self.is_abort()
            || matches!(
                self,
                Self::Branch
                    | Self::BranchConditional
                    | Self::Switch
                    | Self::Return
                    | Self::ReturnValue
                    | Self::Unreachable
            )
    }

    /// Whether the IR holds it in the shape of a function, and never as a generic instruction.
    #[inline]
    pub(crate) const fn shapes_a_function(self) -> bool {
        self.is_terminator()
            || matches!(
                self,
                Self::Function
                    | Self::FunctionParameter
                    | Self::FunctionEnd
                    | Self::Label
                    | Self::Phi
                    | Self::SelectionMerge
                    | Self::LoopMerge
            )
    }

    /// Whether it is `OpExtInst` or its variant with forward references.
    #[inline]
    pub fn is_extended(self) -> bool {
        matches!(self, Self::ExtInst | Self::ExtInstWithForwardRefsKHR)
    }

    /// The section that it belongs in, if that is one before [`Section::Globals`].
    #[inline]
    pub const fn leading_section(self) -> Option<Section> {
        Some(match self {
            Self::Capability | Self::ConditionalCapabilityINTEL => Section::Capabilities,
            Self::Extension | Self::ConditionalExtensionINTEL => Section::Extensions,
            Self::ExtInstImport => Section::Imports,
            Self::MemoryModel => Section::MemoryModel,
            Self::SamplerImageAddressingModeNV => Section::SamplerAddressing,
            Self::EntryPoint | Self::ConditionalEntryPointINTEL => Section::EntryPoints,
            Self::ExecutionMode | Self::ExecutionModeId => Section::Modes,
            Self::String | Self::Source | Self::SourceContinued | Self::SourceExtension => {
                Section::Sources
            }
            Self::Name | Self::MemberName => Section::Names,
            Self::ModuleProcessed => Section::Processes,
            Self::Decorate
            | Self::DecorateId
            | Self::DecorateString
            | Self::MemberDecorate
            | Self::MemberDecorateIdEXT
            | Self::MemberDecorateString
            | Self::DecorationGroup
            | Self::GroupDecorate
            | Self::GroupMemberDecorate => Section::Annotations,
            _ => return None,
        })
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.info() {
            Some(info) => f.pad(info.name),
            None => write!(f, "opcode {}", self.0),
        }
    }
}

impl FromStr for Op {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        let is_it = |info: &&OpInfo| info.name == name || info.aliases.contains(&name);
        let found = OPCODES.iter().find(is_it).map(|info| info.op);
        found.ok_or_else(|| UnknownName {
            kind: "opcode",
            name: name.to_owned(),
        })
    }
}

impl fmt::Display for Section {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Capabilities => "capabilities",
            Self::Extensions => "extensions",
            Self::Imports => "imports",
            Self::MemoryModel => "memory model",
            Self::SamplerAddressing => "sampler addressing mode",
            Self::EntryPoints => "entry points",
            Self::Modes => "execution modes",
            Self::Sources => "strings and sources",
            Self::Names => "names",
            Self::Processes => "processing notes",
            Self::Annotations => "annotations",
            Self::Globals => "global declarations",
            Self::Functions => "functions",
            Self::Graphs => "graphs",
        })
    }
}
