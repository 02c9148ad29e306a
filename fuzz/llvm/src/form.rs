//! The forms: other ways to say the same, as clang and LLVM's optimizer write them.

use std::fmt;
use std::ops::{BitOr, BitOrAssign, Sub};
use std::str::FromStr;

struct Row {
    name: &'static str,
    construct: &'static str,
    material: &'static str,
}

macro_rules! forms {
    ($($variant:ident $name:literal $construct:literal $material:literal;)*) => {
        /// One way to write some instructions. Where two apply to one, the earlier wins.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Form {
            $(#[doc = $construct] $variant,)*
        }

        impl Form {
            /// Every form.
            pub const ALL: &[Self] = &[$(Self::$variant),*];
        }

        const ROWS: &[Row] = &[$(Row { name: $name, construct: $construct, material: $material }),*];
    };
}

// A name is stored with findings, and so never changes.
forms! {
    BoolArithmetic "i1-arithmetic" "arithmetic on i1" "flags";
    BoolComparisons "i1-comparisons" "an unsigned comparison of i1" "flags";
    BoolSignedComparisons "i1-signed-comparisons" "a signed comparison of i1" "flags";
    BoolSelects "i1-selects" "a select of i1" "flags";
    BoolExtensions "i1-extensions" "zext or sext of i1" "flags";
    BoolToFloat "i1-to-float" "uitofp or sitofp of i1" "flags,floats";
    BoolTruncations "i1-truncations" "trunc to i1" "flags";
    BoolReductions "i1-reductions" "llvm.vector.reduce of i1" "flags,vectors";
    BoolBitcasts "i1-bitcasts" "a bitcast of a vector of i1" "flags,long-vectors";
    BoolSwitches "i1-switches" "a switch on i1" "";

    Memcpy "memcpy" "llvm.memcpy" "memory-copies";
    Memmove "memmove" "llvm.memmove" "memory-copies";
    Memset "memset" "llvm.memset" "null-composites,initializers";
    MinMax "min-max" "llvm.smin, smax, umin or umax" "flags,integer-library";
    Abs "abs" "llvm.abs" "integer-library";
    FunnelShifts "funnel-shifts" "llvm.fshl or fshr" "shifts";
    BitCounts "bit-counts" "llvm.ctpop, ctlz or cttz" "integer-library,bit-fields";
    Saturating "saturating" "a saturating intrinsic" "integer-library";
    Overflow "overflow" "an intrinsic with overflow" "wide-arithmetic";
    FloatIntrinsics "float-intrinsics" "a float intrinsic" "math-library";
    Lifetimes "lifetimes" "llvm.lifetime" "";
    Assume "assume" "llvm.assume" "";
    Expect "expect" "llvm.expect" "";
    Freeze "freeze" "freeze" "";
    AtomicInstructions "atomic-instructions" "an atomic instruction" "atomics";

    ConstantOperands "constant-expressions" "a constant expression as an operand" "global-variables,structs";
    ConstantInitializers "address-initializers" "a constant expression as an initializer" "global-variables,arrays";
    ConstantTables "constant-tables" "a copy from a private constant" "aggregate-constants,initializers";
    DefaultAddressSpace "default-address-space" "a global in the default address space" "";
    FirstMemberCasts "first-member-casts" "a cast to a first member" "structs";
    AnnotatedCasts "annotated-casts" "an annotated cast to a first member" "structs,user-semantics";
    ByteOffsets "byte-offsets" "a getelementptr by bytes" "structs,arrays";
    MergedIndices "merged-indices" "a getelementptr with merged indices" "structs,arrays";
    SplitIndices "split-indices" "a getelementptr for each index" "structs,arrays";

    SharedCases "shared-cases" "a switch whose cases share a target" "switches,phis";
    LoopMetadata "loop-metadata" "llvm.loop metadata" "hints";
    UnrollCounts "unroll-counts" "llvm.loop.unroll.count" "";
    DebugLocations "debug-locations" "a debug location" "";
    DebugVariables "debug-variables" "debug information on a variable" "";

    OpenClLibrary "opencl-library" "an OpenCL C function" "integer-library";
    OpenClWorkItems "opencl-work-items" "an OpenCL C work-item function" "built-ins";
    OpenClAtomics "opencl-atomics" "an OpenCL C atomic or barrier" "atomics,barriers";
}

impl Form {
    /// Its name on a command line or in a file, such as `i1-arithmetic`.
    pub const fn name(self) -> &'static str {
        ROWS[self as usize].name
    }

    /// What it writes, as the subject of a sentence.
    pub const fn construct(self) -> &'static str {
        ROWS[self as usize].construct
    }

    /// Whether a writer has one piece of code for all that it writes, so that two faults which need it are one.
    pub fn is_one_construct(self) -> bool {
        self <= Self::BoolSwitches
            || matches!(self, Self::DefaultAddressSpace | Self::Abs | Self::Expect)
    }

    /// The generator's features that give it most to apply to, with commas between them.
    pub const fn material(self) -> &'static str {
        ROWS[self as usize].material
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A name that is no form's. The message lists those that are.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a form of LLVM IR; the forms are {all}", all = Forms::ALL.names().join(", "))]
pub struct UnknownForm(String);

impl FromStr for Form {
    type Err = UnknownForm;

    fn from_str(name: &str) -> Result<Self, UnknownForm> {
        let found = Self::ALL.iter().find(|it| it.name() == name);
        found.copied().ok_or_else(|| UnknownForm(name.to_owned()))
    }
}

/// A set of forms.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Forms(u64);

impl Forms {
    /// The plain spelling.
    pub const NONE: Self = Self(0);
    /// Every form.
    pub const ALL: Self = Self((1 << Form::ALL.len()) - 1);

    /// The forms with these names.
    pub fn named(names: &[String]) -> Result<Self, UnknownForm> {
        names.iter().map(|it| it.parse::<Form>()).collect()
    }

    /// Whether `form` is in the set.
    pub fn contains(self, form: Form) -> bool {
        self.0 >> form as u32 & 1 == 1
    }

    /// The forms, in the order of [`Form::ALL`].
    pub fn iter(self) -> impl Iterator<Item = Form> + Clone {
        let all = Form::ALL.iter().copied();
        all.filter(move |&it| self.contains(it))
    }

    /// Their names, which is how they are stored.
    pub fn names(self) -> Vec<String> {
        self.iter().map(|it| it.name().to_owned()).collect()
    }
}

impl From<Form> for Forms {
    fn from(form: Form) -> Self {
        Self(1 << form as u32)
    }
}

impl FromIterator<Form> for Forms {
    fn from_iter<I: IntoIterator<Item = Form>>(forms: I) -> Self {
        forms.into_iter().fold(Self::NONE, BitOr::bitor)
    }
}

impl<T: Into<Forms>> BitOr<T> for Forms {
    type Output = Self;

    fn bitor(self, other: T) -> Self {
        Self(self.0 | other.into().0)
    }
}

impl<T: Into<Forms>> BitOrAssign<T> for Forms {
    fn bitor_assign(&mut self, other: T) {
        *self = *self | other;
    }
}

impl<T: Into<Forms>> Sub<T> for Forms {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        Self(self.0 & !other.into().0)
    }
}
