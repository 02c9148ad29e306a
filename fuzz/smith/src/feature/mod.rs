//! The named features: everything that a module can have beyond the plain base.
//!
//! Whatever a tool might refuse on its own is a feature of its own, so that a refusal can be
//! blamed on it and steered around.

mod set;

use std::fmt;
use std::str::FromStr;

pub use self::set::Features;
use crate::UnknownName;

/// The kinds of module that can have a feature, as bits.
pub(crate) mod fits {
    /// Shaders for Vulkan.
    pub(crate) const VULKAN: u8 = 1;
    /// Shaders for no client API.
    pub(crate) const UNIVERSAL: u8 = 2;
    pub(crate) const KERNEL: u8 = 4;
    /// Together with one of the others: also where the program must be fully defined.
    pub(crate) const RUNS: u8 = 8;
    pub(crate) const SHADER: u8 = VULKAN | UNIVERSAL;
    pub(crate) const ALL: u8 = SHADER | KERNEL;
}

struct Row {
    name: &'static str,
    about: &'static str,
    fits: u8,
    needs: Features,
}

macro_rules! features {
    ($($variant:ident $name:literal ($($fits:ident)|+) [$($needs:ident)*] $about:literal;)*) => {
        /// Something that a generated module may have.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Feature {
            $(#[doc = $about] $variant,)*
        }

        impl Feature {
            /// Every feature.
            pub const ALL: &[Self] = &[$(Self::$variant),*];
        }

        const ROWS: &[Row] = &[$(Row {
            name: $name,
            about: $about,
            fits: $(fits::$fits)|+,
            needs: Features::from_slice(&[$(Feature::$needs),*]),
        }),*];
    };
}

features! {
    Kernels "kernels" (KERNEL | RUNS) [] "An OpenCL kernel in place of a shader";
    OldVersions "old-versions" (ALL | RUNS) [] "SPIR-V 1.0 to 1.2 in place of 1.3";
    Version14 "version-1.4" (ALL | RUNS) [] "SPIR-V 1.4";
    Version15 "version-1.5" (ALL | RUNS) [] "SPIR-V 1.5";
    Version16 "version-1.6" (ALL | RUNS) [] "SPIR-V 1.6";

    SignedInts "signed-ints" (SHADER | RUNS) [] "Signed integer types";
    MixedSigns "mixed-signs" (SHADER | RUNS) [SignedInts] "Operands whose signedness differs from the result's or each other's";
    Int8 "int8" (ALL | RUNS) [] "8-bit integers";
    Int16 "int16" (ALL | RUNS) [] "16-bit integers";
    Int64 "int64" (ALL | RUNS) [] "64-bit integers";
    Floats "floats" (ALL | RUNS) [] "32-bit floats and their arithmetic";
    Float16 "float16" (ALL) [Floats] "16-bit floats";
    Float64 "float64" (ALL) [Floats] "64-bit floats";
    BFloat16 "bfloat16" (SHADER) [Floats] "Floats with the bfloat16 encoding";
    Vectors "vectors" (ALL | RUNS) [] "Vectors of 2 to 4 components";
    LongVectors "long-vectors" (KERNEL | RUNS) [Vectors] "Vectors of 8 and 16 components";
    Matrices "matrices" (SHADER | RUNS) [Floats Vectors] "Matrices and their products";
    Arrays "arrays" (ALL | RUNS) [] "Arrays";
    Structs "structs" (ALL | RUNS) [] "Structs other than a buffer's block";
    Constructs "constructs" (ALL | RUNS) [Vectors] "OpCompositeConstruct";
    AggregateConstants "aggregate-constants" (ALL | RUNS) [Arrays] "Constant arrays, structs and matrices";
    TwinTypes "twin-types" (ALL | RUNS) [Structs] "Equal struct and pointer types under different ids";

    Vertex "vertex" (SHADER) [Floats Vectors] "Vertex shaders";
    Fragment "fragment" (SHADER) [Floats Vectors] "Fragment shaders";
    Geometry "geometry" (SHADER) [Floats Vectors Arrays] "Geometry shaders";
    Tessellation "tessellation" (SHADER) [Floats Vectors Arrays] "Tessellation shaders";
    RayTracing "ray-tracing" (SHADER) [Version14 Floats Vectors] "The six ray-tracing stages";
    SeveralEntryPoints "several-entry-points" (ALL) [] "More than one entry point";
    Physical32 "physical32" (KERNEL) [] "32-bit physical addressing";
    BufferAddresses "buffer-addresses" (SHADER) [Int64] "Pointers into PhysicalStorageBuffer, recursive ones too";
    VulkanMemoryModel "vulkan-memory-model" (SHADER | RUNS) [] "The Vulkan memory model, with availability and visibility operands";
    SimpleMemoryModel "simple-memory-model" (UNIVERSAL) [] "The Simple memory model";
    Linkage "linkage" (UNIVERSAL | KERNEL) [Calls] "Imports, exports, and modules with no entry point";
    WorkgroupSize "workgroup-size" (SHADER) [Vectors] "A constant that is the WorkgroupSize built-in";
    ExecutionModes "execution-modes" (ALL) [] "Execution modes that a stage does not require";
    IdAnnotations "id-annotations" (UNIVERSAL | KERNEL) [] "Execution modes and decorations whose operands are ids";

    EdgeLiterals "edge-literals" (ALL) [Floats] "Infinities, NaNs with payloads, denormals and negative zero";
    NullScalars "null-scalars" (ALL | RUNS) [] "OpConstantNull of a scalar type";
    NullComposites "null-composites" (ALL | RUNS) [Vectors] "OpConstantNull of any other type";
    Undef "undef" (ALL) [] "OpUndef";
    SpecConstants "spec-constants" (ALL | RUNS) [] "Scalar specialization constants";
    SpecComposites "spec-composites" (ALL | RUNS) [SpecConstants Vectors] "Composite specialization constants";
    SpecOps "spec-ops" (ALL | RUNS) [SpecConstants] "OpSpecConstantOp";
    SpecLengths "spec-lengths" (SHADER) [SpecConstants Arrays GlobalVariables] "Arrays whose length is a specialization constant";

    Division "division" (ALL | RUNS) [] "Integer division and remainders";
    NegativeRemainders "negative-remainders" (UNIVERSAL) [Division] "Remainders of negative numbers in a shader for no client API, where they are defined";
    Shifts "shifts" (ALL | RUNS) [] "Shifts";
    SignedOps "signed-ops" (ALL | RUNS) [] "Negation and signed comparisons";
    BitFields "bit-fields" (ALL | RUNS) [] "Bit fields, counts and reversal";
    WideArithmetic "wide-arithmetic" (ALL | RUNS) [Structs] "Arithmetic with a carry or a high half";
    VectorProducts "vector-products" (ALL) [Floats Vectors] "OpDot and OpVectorTimesScalar";
    DotProducts "dot-products" (ALL) [Vectors] "Integer dot products";
    Logic "logic" (ALL | RUNS) [] "Operations on booleans";
    Select "select" (ALL | RUNS) [] "OpSelect";
    FloatTests "float-tests" (ALL) [Floats] "Unordered comparisons and classification of floats";
    Conversions "conversions" (ALL | RUNS) [Floats] "Conversions to and from floats";
    Bitcasts "bitcasts" (ALL | RUNS) [Vectors Int64] "OpBitcast of vectors, and of scalars that do not have 32 bits";
    Shuffles "shuffles" (ALL | RUNS) [Vectors] "OpVectorShuffle";
    DynamicIndices "dynamic-indices" (ALL | RUNS) [Vectors] "Indices that are not constants";
    Copies "copies" (ALL | RUNS) [] "OpCopyObject and OpCopyLogical";
    IntegerLibrary "integer-library" (ALL | RUNS) [] "The integer functions of GLSL.std.450 and OpenCL.std";
    MathLibrary "math-library" (ALL) [Floats] "The componentwise float functions of GLSL.std.450 and OpenCL.std";
    VectorLibrary "vector-library" (ALL) [Floats Vectors] "The geometric, packing, memory and other functions of GLSL.std.450 and OpenCL.std";
    Derivatives "derivatives" (SHADER) [Fragment] "Derivatives";
    ValueDecorations "value-decorations" (ALL | RUNS) [] "Decorations of results, such as NoContraction and NoSignedWrap";
    RelaxedPrecision "relaxed-precision" (SHADER | RUNS) [] "RelaxedPrecision";

    GlobalVariables "global-variables" (ALL | RUNS) [] "Private variables, and a kernel's program-scope variables";
    Initializers "initializers" (ALL | RUNS) [] "Variables with an initializer";
    WorkgroupMemory "workgroup-memory" (ALL) [] "Workgroup variables";
    Buffers "buffers" (ALL | RUNS) [] "More storage buffers than the first";
    UniformBuffers "uniform-buffers" (SHADER | RUNS) [] "Uniform buffers";
    BufferBlocks "buffer-blocks" (SHADER | RUNS) [] "Storage buffers in the old form, with BufferBlock";
    PushConstants "push-constants" (SHADER | RUNS) [] "Push constants";
    RuntimeArrays "runtime-arrays" (SHADER | RUNS) [Buffers] "Runtime arrays and their length";
    DescriptorArrays "descriptor-arrays" (SHADER) [Arrays Buffers] "Arrays of buffers and images";
    LooseLayouts "loose-layouts" (SHADER | RUNS) [Buffers] "Gaps between members, and members out of the order of their offsets";
    RowMajor "row-major" (SHADER | RUNS) [Matrices Buffers] "Row-major matrices";
    MemoryQualifiers "memory-qualifiers" (ALL | RUNS) [] "Coherent, Volatile, Restrict, Aliased, NonWritable and NonReadable";
    MemoryOperands "memory-operands" (ALL | RUNS) [] "Volatile, Aligned and Nontemporal accesses";
    MemoryCopies "memory-copies" (ALL | RUNS) [] "OpCopyMemory and OpCopyMemorySized";
    InBounds "in-bounds" (SHADER | RUNS) [] "OpInBoundsAccessChain in a shader";
    VariablePointers "variable-pointers" (SHADER) [] "Selection and comparison of logical pointers";
    PointerCasts "pointer-casts" (KERNEL) [] "Casts and comparisons of physical pointers";
    GenericPointers "generic-pointers" (KERNEL) [] "The Generic storage class";
    ForwardPointers "forward-pointers" (KERNEL) [Structs Buffers] "A kernel's recursive structs, through OpTypeForwardPointer";
    KernelAttributes "kernel-attributes" (KERNEL) [] "Parameter attributes, alignments, packed structs and lifetimes";
    BuiltIns "built-ins" (ALL | RUNS) [Vectors] "Built-in variables";
    Interpolation "interpolation" (SHADER) [Fragment] "Centroid, Sample, NoPerspective and interpolation functions";
    InterfaceBlocks "interface-blocks" (SHADER) [Fragment Structs] "Blocks of inputs and outputs";
    InterfaceLayouts "interface-layouts" (SHADER) [Vertex] "Component, Index, Invariant and transform feedback";
    OpenGl "opengl" (UNIVERSAL) [Atomics] "What only OpenGL has: atomic counters, and shared and packed blocks";

    Images "images" (ALL) [Floats Vectors] "Sampled images";
    StorageImages "storage-images" (ALL) [Floats Vectors] "Images that are read and written without a sampler";
    ImageShapes "image-shapes" (ALL) [Images] "Images that are not plain 2D ones";
    ImageOperands "image-operands" (SHADER) [Images] "Optional image operands";
    ImageQueries "image-queries" (ALL) [Images] "Queries of an image";
    DepthAndGather "depth-and-gather" (SHADER) [Images] "Depth comparison, projection and gathering";
    SparseImages "sparse-images" (SHADER) [Images Structs] "Sparse image instructions";
    Atomics "atomics" (ALL | RUNS) [] "Atomic instructions";
    Barriers "barriers" (ALL | RUNS) [] "Control and memory barriers";
    Subgroups "subgroups" (ALL) [Vectors] "Non-uniform group operations";
    Groups "groups" (KERNEL) [] "A kernel's group operations and asynchronous copies";
    Pipes "pipes" (KERNEL) [GenericPointers] "Pipes";
    DeviceEnqueue "device-enqueue" (KERNEL) [Int8 Structs GenericPointers] "Device-side enqueue, and named barriers";

    MeshShaders "mesh-shaders" (SHADER) [Version14 Floats Vectors Arrays] "Mesh and task shaders";
    RayQueries "ray-queries" (SHADER) [Version14 Floats Vectors] "Ray queries";
    RayExtensions "ray-extensions" (SHADER) [RayTracing BuiltIns Arrays] "Position fetch, cull masks, primitive culling, and scenes made from addresses";
    CooperativeMatrices "cooperative-matrices" (SHADER) [VulkanMemoryModel Floats RuntimeArrays] "Cooperative matrices";
    UntypedPointers "untyped-pointers" (ALL) [] "Untyped pointers and variables";
    PointerSteps "pointer-steps" (SHADER) [VariablePointers Arrays Buffers] "OpPtrAccessChain and OpPtrDiff in a shader";
    PlainAddresses "plain-addresses" (SHADER) [BufferAddresses Buffers] "Buffer addresses of scalars, vectors and arrays, made from what a buffer holds";
    StandardLayouts "standard-layouts" (SHADER | RUNS) [UniformBuffers Matrices Structs] "Uniform buffers that are laid out like storage buffers";
    ScalarLayouts "scalar-layouts" (SHADER | RUNS) [Buffers Vectors] "Blocks in which all is aligned only as its scalars are";
    WorkgroupLayouts "workgroup-layouts" (SHADER) [Version14] "Workgroup blocks with an explicit layout";
    NarrowStorage "narrow-storage" (SHADER) [Floats Buffers] "8- and 16-bit numbers that are only stored and converted, and 16-bit inputs and outputs";
    Float8 "float8" (SHADER) [Floats] "8-bit floats";
    FloatAtomics "float-atomics" (ALL) [Floats Atomics Buffers] "Atomic addition, minimum and maximum of floats";
    FloatControls "float-controls" (ALL) [Floats] "Execution modes for denormals, rounding and special values";
    FloatControls2 "float-controls2" (SHADER) [Floats] "FPFastMathDefault, and FPFastMathMode in a shader";
    SubgroupRotation "subgroup-rotation" (ALL) [Subgroups] "OpGroupNonUniformRotateKHR";
    OldSubgroups "old-subgroups" (SHADER) [Vectors] "The ballots and votes that came before SPIR-V 1.3";
    Reconvergence "reconvergence" (SHADER) [] "Maximal reconvergence, subgroup-uniform control flow and quad control";
    KernelExtensions "kernel-extensions" (KERNEL) [] "Uniform group products and logic, a shader's bit instructions, and arithmetic fences";
    Assumptions "assumptions" (ALL) [] "OpAssumeTrueKHR and OpExpectKHR";
    Clocks "clocks" (ALL) [Vectors] "OpReadClockKHR";
    ReplicatedComposites "replicated-composites" (ALL) [Vectors] "Composites that repeat one value";
    ComputeDerivatives "compute-derivatives" (SHADER) [Floats] "Derivatives in compute, mesh and task shaders";
    Interlocks "interlocks" (SHADER) [Fragment] "Critical sections of fragment shaders";
    Barycentrics "barycentrics" (SHADER) [Fragment BuiltIns Arrays] "Barycentric coordinates, and inputs for each vertex";
    FragmentExtensions "fragment-extensions" (SHADER) [Fragment BuiltIns] "Shading rates, fragment density, full and post-depth coverage, and stencil export";
    TileImages "tile-images" (SHADER) [Fragment] "Reads of colour, depth and stencil attachments";
    Multiview "multiview" (SHADER) [Vertex BuiltIns] "The indices of views and devices, and layers and viewports chosen before the geometry stage";
    OpaqueParameters "opaque-parameters" (SHADER) [Images Calls] "Images and samplers as a shader's arguments";
    NestedDescriptors "nested-descriptors" (UNIVERSAL) [Images Structs DescriptorArrays] "Structs and arrays of arrays of images and samplers, as HLSL has them";
    AmdExtensions "amd-extensions" (SHADER) [Floats Vectors] "AMD's instructions that have a portable equivalent";

    Calls "calls" (ALL | RUNS) [] "Function calls";
    PointerParameters "pointer-parameters" (ALL | RUNS) [Calls] "Pointers to local variables as arguments";
    ForwardCalls "forward-calls" (ALL | RUNS) [Calls] "Calls to functions that are defined later";
    Hints "hints" (ALL | RUNS) [] "Function, selection and loop controls without parameters";
    LoopParameters "loop-parameters" (ALL) [] "Loop controls with a parameter";
    BranchWeights "branch-weights" (ALL | RUNS) [] "Branch weights";
    Phis "phis" (ALL | RUNS) [] "OpPhi in a block that is no loop's header or merge block";
    LoopPhis "loop-phis" (ALL | RUNS) [] "OpPhi in a loop's header";
    LoopExitPhis "loop-exit-phis" (ALL | RUNS) [Phis] "OpPhi in a loop's merge block";
    HeaderValues "header-values" (ALL | RUNS) [] "Selections whose header block also holds other instructions";
    EscapingValues "escaping-values" (ALL | RUNS) [] "Values that are defined inside a construct and used after it";
    DeepNesting "deep-nesting" (ALL | RUNS) [] "Constructs that are nested more than two deep";
    EarlyReturns "early-returns" (ALL | RUNS) [] "Returns from inside a construct";
    Breaks "breaks" (ALL | RUNS) [] "Breaks and continues";
    LoopShapes "loop-shapes" (ALL | RUNS) [] "Single-block loops, and loops whose test is not in the header";
    Switches "switches" (ALL | RUNS) [] "Switches";
    Fallthrough "fallthrough" (ALL | RUNS) [Switches] "Cases that fall through or share a target";
    EqualTargets "equal-targets" (ALL | RUNS) [] "Conditional branches whose two targets are the same";
    DeadBlocks "dead-blocks" (ALL | RUNS) [Phis] "Unreachable merges, and dead predecessors of live blocks";
    Kills "kills" (SHADER) [Fragment] "Instructions that end or demote a fragment";
    Unstructured "unstructured" (KERNEL | RUNS) [] "Branches without merge declarations, and irreducible cycles";
    BlockOrder "block-order" (ALL | RUNS) [] "Blocks in any legal order";

    VariableStyle "variable-style" (ALL | RUNS) [] "Values that pass through local variables, as a front end writes them";
    LoopIdioms "loop-idioms" (ALL | RUNS) [Hints LoopPhis LoopShapes] "Loops that can be unrolled, peeled, fused and unswitched, and loops with invariants";
    ArrayLoops "array-loops" (ALL | RUNS) [Arrays DynamicIndices LoopPhis LoopShapes] "Loops over arrays with affine subscripts, which can be fused or split";
    ConstantOperands "constant-operands" (ALL | RUNS) [] "Instructions whose operands are all constants";
    Identities "identities" (ALL | RUNS) [] "Algebraic identities, and chains of operations with constants";
    Repetition "repetition" (ALL | RUNS) [] "Expressions, loads and access chains that are repeated";
    Diamonds "diamonds" (ALL | RUNS) [] "Selections that only choose a value";
    Flags "flags" (ALL | RUNS) [Logic Select] "Booleans that are combined, and turned into numbers and back";
    CompositeIdioms "composite-idioms" (ALL | RUNS) [Vectors] "Composites that are built, copied and taken apart";
    SmallFunctions "small-functions" (ALL | RUNS) [Calls EarlyReturns] "Small functions with several returns";
    DeadCode "dead-code" (ALL | RUNS) [] "Stores, members, chains and declarations that nothing uses";
    PreciseMath "precise-math" (SHADER) [MathLibrary Vectors ValueDecorations] "Expressions in which nothing may be contracted, as under `precise`";
    SubgroupIdioms "subgroup-idioms" (ALL) [Subgroups LoopPhis EscapingValues] "Subgroup operations on what a loop has computed";

    Names "names" (ALL | RUNS) [] "Distinct, plain names";
    EqualNames "equal-names" (ALL | RUNS) [Names] "Things that share a name";
    OddNames "odd-names" (ALL | RUNS) [Names] "Empty and non-ASCII names, and names that are not identifiers";
    UserSemantics "user-semantics" (ALL) [Version14 Structs] "UserSemantic on variables, pointers and members";
    DebugInfo "debug-info" (ALL | RUNS) [] "Sources, line markers, OpModuleProcessed and OpNop";
    NonSemantic "non-semantic" (ALL) [] "Non-semantic extended instructions";
    ShaderDebugInfo "shader-debug-info" (SHADER | RUNS) [] "Whole debug information in NonSemantic.Shader.DebugInfo.100";
    OpenClDebugInfo "opencl-debug-info" (ALL | RUNS) [DebugInfo] "Whole debug information in OpenCL.DebugInfo.100";
    Spelling "spelling" (ALL | RUNS) [] "Any spelling and any numbering of ids";
}

impl Feature {
    /// Its name on a command line or in a file, such as `dead-blocks`.
    pub const fn name(self) -> &'static str {
        ROWS[self as usize].name
    }

    /// The features that it cannot do without.
    pub(crate) const fn needs(self) -> Features {
        ROWS[self as usize].needs
    }

    /// Whether it has all of these [`fits`] bits.
    pub(crate) const fn fits(self, bits: u8) -> bool {
        ROWS[self as usize].fits & bits == bits
    }

    /// What it stands for, in a few words.
    pub const fn description(self) -> &'static str {
        ROWS[self as usize].about
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Feature {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        UnknownName::find("feature", name, Self::ALL, Self::name)
    }
}
