//! The rules that a module can break, each with the name that reports use.

use std::fmt;
use std::str::FromStr;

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

            /// What the rule demands, in a sentence of Markdown.
            pub fn description(self) -> &'static str {
                match self {
                    $(Self::$variant => concat!($($doc),+).trim_start(),)*
                }
            }
        }
    };
}

rules! {
    /// A module is whole words, and starts with the magic number and a version from 1.0 to 1.6.
    Header = "header",
    /// A module stays within 64 MiB and the universal limits of the specification.
    Limit = "limit",
    /// An instruction's word count is at least 1, and the module holds that many words.
    WordCount = "word-count",
    /// An opcode is one that the grammar has.
    UnknownOpcode = "unknown-opcode",
    /// An enumerant, a mask bit, an imported set and an extended instruction are known ones.
    UnknownEnumerant = "unknown-enumerant",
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
    /// An id that is used is defined.
    UndefinedId = "undefined-id",
    /// An id is defined before it is used, except where a forward reference is allowed.
    ForwardReference = "forward-reference",
    /// An id is the kind of thing that its place calls for: a type, a value, a function or a set.
    IdKind = "id-kind",
    /// A value is used in its own function, where its definition dominates the use.
    Dominance = "dominance",

    /// An opcode, enumerant or extension exists in the module's version.
    Version = "version",
    /// What an instruction, an enumerant or a type needs is among the declared capabilities.
    Capability = "capability",
    /// What the module's version has only through an extension comes with that extension.
    Extension = "extension",

    /// A block comes after the blocks that dominate it.
    BlockOrder = "block-order",
    /// A branch or merge instruction names blocks of its own function, and no branch names the
    /// first. From 1.6, the two targets of a conditional branch differ.
    BranchTarget = "branch-target",
    /// A branch's condition is a boolean, and a switch's selector an integer.
    BranchCondition = "branch-condition",
    /// A function returns a value of its result type, or none if that is void.
    Return = "return",
    /// `OpPhi` comes first in its block, which is not the function's first.
    PhiPlacement = "phi-placement",
    /// `OpPhi` has exactly one entry for each predecessor.
    PhiPredecessors = "phi-predecessors",
    /// `OpPhi` has a type that can be merged, and its inputs have that type.
    PhiType = "phi-type",

    /// A merge instruction is directly followed by a branch of its kind.
    MergePlacement = "merge-placement",
    /// A block is the merge block of at most one header. A loop's is not its header or its
    /// continue target.
    MergeBlock = "merge-block",
    /// A loop's hints do not contradict each other.
    LoopControl = "loop-control",
    /// In a shader, a back edge goes to a loop header, and each loop has exactly one.
    BackEdge = "back-edge",
    /// In a shader, a switch has a merge instruction, and so has a conditional branch unless it
    /// leaves a construct.
    UnstructuredSelection = "unstructured-selection",
    /// In a shader, a construct is entered through its header and left by a structured exit.
    ConstructBoundary = "construct-boundary",
    /// In a shader, every path from a continue target leads to the loop's back-edge block.
    ContinueConstruct = "continue-construct",
    /// In a shader, a case falls through only to the case listed next, and only one falls into it.
    Fallthrough = "fallthrough",

    /// A scalar type has a legal width and signedness.
    ScalarType = "scalar-type",
    /// A vector, matrix, array or struct has legal members and a legal number of them.
    CompositeType = "composite-type",
    /// An image or sampled-image type has legal operands.
    ImageType = "image-type",
    /// `OpTypeForwardPointer` announces a pointer to a struct, with that pointer's storage class.
    ForwardPointer = "forward-pointer",
    /// Only arrays, structs and pointers are declared twice.
    DuplicateType = "duplicate-type",
    /// A shader that can only store an 8- or 16-bit type does no more than load, store, copy and
    /// convert it.
    StorageOnlyType = "storage-only-type",
    /// A constant fits its type.
    Constant = "constant",
    /// A literal fills the bits above its width with zeros, or with its sign if it has one.
    LiteralBits = "literal-bits",

    /// A variable has its pointer type's storage class, which is never `Generic`, and is `Function`
    /// exactly if the variable is in a function.
    VariableStorage = "variable-storage",
    /// A variable is a pointer to something that its storage class can hold.
    VariableType = "variable-type",
    /// A function's variables come first in its first block.
    VariablePlacement = "variable-placement",
    /// An initializer is a constant or a global variable, of the type that the variable holds.
    Initializer = "initializer",

    /// A member's name or decoration belongs to a member that exists.
    MemberIndex = "member-index",
    /// A decoration is applied to the kind of thing that it is for.
    DecorationTarget = "decoration-target",
    /// A decoration is written with `OpDecorateId` exactly if it takes ids.
    DecorationForm = "decoration-form",
    /// A decoration is not repeated, or combined with one or with a memory model that excludes it.
    DecorationConflict = "decoration-conflict",
    /// A decoration group is applied to things that are not groups, and only a group is applied.
    DecorationGroup = "decoration-group",
    /// A buffer's block gives each member an offset, each array a stride, and each matrix a stride
    /// and an order.
    ExplicitLayout = "explicit-layout",
    /// A function is imported exactly if it has no body, an imported variable has no initializer,
    /// and an entry point has no linkage.
    Linkage = "linkage",
    /// `OpLine` names its file by an `OpString`.
    DebugFile = "debug-file",

    /// A load, store, copy or atomic operation goes through a pointer that allows it, with a value
    /// of the type pointed to.
    MemoryAccess = "memory-access",
    /// The bits of a memory operand suit the access, and an alignment is a power of two.
    MemoryOperands = "memory-operands",
    /// An access chain's indexes lead from its base to the type that its result points to.
    AccessChain = "access-chain",
    /// Under logical addressing, pointers are made, passed and stored only as that model allows.
    LogicalPointer = "logical-pointer",
    /// A scope is a 32-bit integer with a legal value, and in a shader a constant.
    Scope = "scope",
    /// Memory semantics are a 32-bit integer with a legal set of bits, and in a shader a constant.
    MemorySemantics = "memory-semantics",

    /// An instruction's result and operands have the types of its signature.
    OperandType = "operand-type",
    /// The literal indexes into a composite or a shuffle's vectors are in range.
    CompositeIndex = "composite-index",
    /// An image instruction suits its image, and has a coordinate and a texel that fit it.
    ImageAccess = "image-access",
    /// Image operands suit the instruction and the image, and have the right types.
    ImageOperands = "image-operands",
    /// A function has the result and parameters of its type, and no parameter is void.
    FunctionType = "function-type",
    /// A call has its callee's result type, and an argument of the right type for each parameter.
    Call = "call",

    /// A module has an entry point or `Linkage`. An entry point is a void function that is never
    /// called, with a name of its own in its stage.
    EntryPoint = "entry-point",
    /// An entry point lists the global variables that it uses, as far as its version demands, and
    /// nothing but such variables.
    Interface = "interface",
    /// An entry point has the modes that its stage needs, once each, and none of another stage.
    ExecutionMode = "execution-mode",
    /// An instruction that is for certain stages is reached from no other.
    Stage = "stage",
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A name that no [`Rule`] has.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a rule of the verifier")]
pub struct UnknownRule(String);

impl FromStr for Rule {
    type Err = UnknownRule;

    fn from_str(name: &str) -> Result<Self, UnknownRule> {
        let found = Self::ALL.iter().find(|rule| rule.name() == name);
        found.copied().ok_or_else(|| UnknownRule(name.to_owned()))
    }
}
