//! Writes an OpenCL kernel as LLVM IR text with the same meaning, for the compilers that write SPIR-V.
//!
//! ```
//! use spvtrip_codec::spec::*;
//! use spvtrip_codec::{Builder, Flow, Version};
//! use spvtrip_llvm::{Form, Pointers, spell};
//!
//! let mut b = Builder::new(Version::V1_0, AddressingModel::Physical64, MemoryModel::OpenCL);
//! let (void, uint) = (b.void(), b.int(32, false));
//! let pointer = b.pointer(StorageClass::CrossWorkgroup, uint);
//! let function = b.begin_function(void, &[pointer]);
//! let (main, buffer) = (function.id, function.params[0].id);
//! let x = b.value(Op::Load, uint, [buffer]);
//! let ones = b.value(Op::BitCount, uint, [x]);
//! b.statement(Op::Store, [buffer, ones]);
//! b.terminate(Flow::Return);
//! b.end_function();
//! b.entry_point(ExecutionModel::Kernel, main, "count", &[]);
//!
//! let spelled = spell(&b.finish(), Pointers::Opaque, Form::BitCounts.into())?;
//! assert!(spelled.text.contains("call i32 @llvm.ctpop.i32(i32 %load2)"));
//! # Ok::<(), spvtrip_llvm::Unspellable>(())
//! ```
//!
//! With no [`Form`], each instruction becomes the nearest one of LLVM's, or else a call that the
//! translator's "SPIR-V friendly IR" defines. A form applies wherever it can, so a smaller kernel
//! keeps the spelling of what is left of it.
//!
//! The text adds no poison of its own: a shift's amount is masked, and a float out of an integer's
//! range is frozen or gives 0. Specialization constants get their defaults. Execution modes other
//! than workgroup sizes, annotations of global variables and the kernel's own debug information are
//! left out. `UserSemantic` becomes `llvm.var.annotation` on a variable, and `llvm.ptr.annotation`
//! wherever an annotated member's address is taken.
//!
//! The test `the_text_leaves` checks the meaning, by running the text under `lli` and comparing the
//! bytes that it leaves with the interpreter's.

#![forbid(unsafe_code)]

mod annotation;
mod built_in;
mod call;
mod debug;
mod flow;
mod form;
mod function;
mod global;
mod mangle;
mod ops;
mod types;
mod value;
mod writer;

use std::fmt::Display;

use spvtrip_codec::spec::Op;
use spvtrip_codec::{Module, Text};

pub use form::{Form, Forms, UnknownForm};

/// How pointers are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pointers {
    /// `i32*`, for LLVM 14 and 15.
    Typed,
    /// `ptr`, for LLVM 16 and later.
    Opaque,
}

impl Pointers {
    /// Those that the SPIR-V writers of an LLVM release expect.
    pub fn of_release(release: u32) -> Self {
        match release {
            ..16 => Self::Typed,
            _ => Self::Opaque,
        }
    }
}

/// A kernel in LLVM IR.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Spelled {
    /// The contents of a `.ll` file.
    pub text: String,
    /// The forms that made a difference to it.
    pub forms: Forms,
    /// The annotations that it has in code which a kernel can reach.
    pub annotations: Vec<Annotated>,
    /// LLVM's name for each opcode that became one instruction other than a call, such as `extractvalue`.
    pub mnemonics: Vec<(Op, String)>,
}

/// A call of `llvm.ptr.annotation` or `llvm.var.annotation`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Annotated {
    /// Its string.
    pub text: Text,
    /// The index of the struct's member that it is on. `None` for any other pointer.
    pub member: Option<u32>,
    /// It is in the first block of a kernel, so no optimization removes it.
    pub always_runs: bool,
}

/// What a module has that LLVM IR cannot say. The reason has no id or name of the module's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("LLVM IR has no spelling for {0}")]
pub struct Unspellable(String);

impl Unspellable {
    fn new(what: impl Display) -> Self {
        Self(what.to_string())
    }

    fn malformed() -> Self {
        Self::new("an invalid module")
    }
}

type Result<T, E = Unspellable> = std::result::Result<T, E>;

/// Writes a valid module of kernels, in those of `forms` that apply to it.
pub fn spell(module: &Module, pointers: Pointers, forms: Forms) -> Result<Spelled> {
    writer::Writer::new(module, pointers, forms)?.write()
}
