//! A module and the sections that come before its declarations (specification 2.4).

use std::fmt;

use super::{Annotation, ByTarget, Function, Global, Instruction, Operand, Operands, Text};
use crate::Id;
use crate::spec::{
    AddressingModel, Capability, ExecutionMode, ExecutionModel, ExtSet, MemoryModel, SourceLanguage,
};

/// A version of SPIR-V.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// The number before the dot.
    pub major: u8,
    /// The number after the dot.
    pub minor: u8,
}

#[expect(missing_docs, reason = "the names say it all")]
impl Version {
    pub const V1_0: Self = Self::new(1, 0);
    pub const V1_1: Self = Self::new(1, 1);
    pub const V1_2: Self = Self::new(1, 2);
    pub const V1_3: Self = Self::new(1, 3);
    pub const V1_4: Self = Self::new(1, 4);
    pub const V1_5: Self = Self::new(1, 5);
    pub const V1_6: Self = Self::new(1, 6);
}

impl Version {
    /// The version `major.minor`.
    pub const fn new(major: u8, minor: u8) -> Self {
        Self { major, minor }
    }

    /// The version in the second word of a header, whose outer bytes must be 0.
    pub const fn from_word(word: u32) -> Option<Self> {
        match word.to_be_bytes() {
            [0, major, minor, 0] => Some(Self::new(major, minor)),
            _ => None,
        }
    }

    /// The second word of a header.
    pub const fn word(self) -> u32 {
        u32::from_be_bytes([0, self.major, self.minor, 0])
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// A SPIR-V module. `Display` prints it with its regions nested.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Module {
    /// The version in the header.
    pub version: Version,
    /// The header's number for the tool that wrote the module.
    pub generator: u32,
    /// `OpCapability`.
    pub capabilities: Vec<Capability>,
    /// `OpExtension`.
    pub extensions: Vec<Text>,
    /// `OpExtInstImport`.
    pub imports: Vec<Import>,
    /// The first operand of `OpMemoryModel`.
    pub addressing: AddressingModel,
    /// The second operand of `OpMemoryModel`.
    pub memory_model: MemoryModel,
    /// `OpEntryPoint`.
    pub entry_points: Vec<EntryPoint>,
    /// `OpExecutionMode` and `OpExecutionModeId`.
    pub modes: Vec<Mode>,
    /// What vendors add to the sections above, such as `OpConditionalCapabilityINTEL`, in the order
    /// of those sections. Each is written at the end of its own.
    pub vendor_settings: Vec<Instruction>,
    /// Strings and sources.
    pub debug: Vec<DebugInfo>,
    /// `OpName` and `OpMemberName`.
    pub names: ByTarget<Text>,
    /// `OpModuleProcessed`.
    pub processes: Vec<Text>,
    /// Every decoration, with decoration groups expanded.
    pub decorations: ByTarget<Annotation>,
    /// Types, constants and global variables, in order.
    pub globals: Vec<Global>,
    /// Function declarations, then definitions.
    pub functions: Vec<Function>,
    /// The section that `SPV_ARM_graph` adds after the functions.
    pub graphs: Vec<Instruction>,
}

impl Module {
    /// A module that holds nothing but `OpMemoryModel`.
    pub fn new(version: Version, addressing: AddressingModel, memory_model: MemoryModel) -> Self {
        Self {
            version,
            generator: 0,
            capabilities: Vec::new(),
            extensions: Vec::new(),
            imports: Vec::new(),
            addressing,
            memory_model,
            entry_points: Vec::new(),
            modes: Vec::new(),
            vendor_settings: Vec::new(),
            debug: Vec::new(),
            names: ByTarget::default(),
            processes: Vec::new(),
            decorations: ByTarget::default(),
            globals: Vec::new(),
            functions: Vec::new(),
            graphs: Vec::new(),
        }
    }

    /// About how many instructions can define an id, found without visiting them: the size to give
    /// to an [`IdMap`](crate::IdMap).
    pub fn size_hint(&self) -> usize {
        let blocks = self.functions.iter().flat_map(|function| &function.blocks);
        let in_blocks: usize = blocks.map(|b| 1 + b.params.len() + b.body.len()).sum();
        let headers: usize = self.functions.iter().map(|f| 1 + f.params.len()).sum();
        self.imports.len() + self.debug.len() + self.globals.len() + headers + in_blocks
    }
}

/// An imported set of extended instructions.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Import {
    /// The id by which `OpExtInst` names the set.
    pub id: Id,
    /// Such as `GLSL.std.450`.
    pub name: Text,
}

impl Import {
    /// The set's grammar, if it is a known one.
    pub fn set(&self) -> Option<ExtSet> {
        ExtSet::from_import_name(self.name.as_bytes())
    }

    /// Whether the set's instructions can be removed without changing what the module means.
    pub fn is_non_semantic(&self) -> bool {
        self.name
            .as_bytes()
            .starts_with(ExtSet::NON_SEMANTIC_PREFIX)
    }
}

/// A function that a client API can start.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct EntryPoint {
    /// The stage.
    pub model: ExecutionModel,
    /// The function.
    pub function: Id,
    /// The name that the client API uses.
    pub name: Text,
    /// The global variables of its interface.
    pub interface: Vec<Id>,
}

/// An execution mode of every entry point that starts `function`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Mode {
    /// The entry function.
    pub function: Id,
    /// Which mode.
    pub mode: ExecutionMode,
    /// The mode's parameters.
    pub operands: Operands,
    /// Whether it is written as `OpExecutionModeId`.
    pub by_id: bool,
}

impl Mode {
    /// A mode, written with the opcode that its parameters call for.
    pub fn new(
        function: Id,
        mode: ExecutionMode,
        operands: impl IntoIterator<Item: Into<Operand>>,
    ) -> Self {
        let operands: Operands = operands.into_iter().map(Into::into).collect();
        Self {
            function,
            mode,
            by_id: operands.iter().any(|operand| operand.id().is_some()),
            operands,
        }
    }
}

/// An instruction of the first debug section.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the fields are the instruction's operands")]
pub enum DebugInfo {
    /// `OpString`.
    String { id: Id, text: Text },
    /// `OpSource`. There is a `text` only if there is a `file`.
    Source {
        language: SourceLanguage,
        version: u32,
        file: Option<Id>,
        text: Option<Text>,
    },
    /// `OpSourceContinued`.
    SourceContinued(Text),
    /// `OpSourceExtension`.
    SourceExtension(Text),
}
