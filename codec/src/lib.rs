//! Reads, writes, verifies and prints any SPIR-V module.
//!
//! This builds a selection, writes it, and reads it back from the words alone:
//!
//! ```
//! use spvtrip_codec::spec::{ExecutionMode, ExecutionModel, Op};
//! use spvtrip_codec::{Builder, Flow, Version, deserialize, serialize, verify};
//!
//! let mut b = Builder::shader(Version::V1_3);
//! let (void, uint) = (b.void(), b.int(32, false));
//! let (yes, one, two) = (b.boolean(true), b.uint(1), b.uint(2));
//!
//! let main = b.begin_function(void, &[]).id;
//! // Each arm passes a value to a parameter of the merge block.
//! let picked = b.if_else(yes, &[uint], |_| vec![one], |_| vec![two]);
//! b.value(Op::IAdd, uint, [picked[0], one]);
//! b.terminate(Flow::Return);
//! b.end_function();
//!
//! b.entry_point(ExecutionModel::GLCompute, main, "main", &[]);
//! b.mode(main, ExecutionMode::LocalSize, [1, 1, 1]);
//! let module = b.finish();
//! assert!(verify(&module).is_empty());
//!
//! let words = serialize(&module);
//! assert_eq!(deserialize(&words)?, module);
//! # Ok::<(), spvtrip_codec::Error>(())
//! ```
//!
//! There are two layers, both driven by the grammar in [`spec`]. The [`stream`] borrows words, tells
//! ids from literals, and reproduces its input exactly, valid or not. The IR, a [`Module`], holds
//! every valid module apart from its [`Spelling`].
//!
//! Three laws hold:
//!
//! 1. `deserialize(serialize(m)) == m`, under every spelling.
//! 2. For valid words, `serialize(deserialize(words))` is valid and has the same instructions,
//!    spelling aside.
//! 3. [`verify()`] accepts whatever spirv-val accepts, and for each [`Rule`] rejects what it rejects.
//!
//! # Why the IR is as it is
//!
//! - Blocks take parameters in place of `OpPhi`. Arguments belong to a pair of blocks and not to an
//!   edge, because three cases that lead to one block share one phi entry.
//! - Regions own no blocks, and are derived from structural dominance. A tree could not hold a merge
//!   block that is listed before an arm, a dead block that branches into a construct, or an
//!   irreducible kernel.
//! - An opcode that has a typed variant never appears as a generic instruction, so that derived
//!   equality is enough. Numbers are raw bits, strings are bytes, and reading never interns.
//! - Memory is linear in the input. Decoration groups may expand to 8 words for each word of the
//!   module, and a million more.
//!
//! # What the verifier leaves for later
//!
//! It does not judge an instruction's types while its operands do not fit the grammar or name a bad
//! id, nor a function's constructs until its branch targets and back edges are right. A core
//! instruction on a type of an extension that it does not know is not judged for its types, and on a
//! cooperative matrix only arithmetic and construction are. `docs/reference/verifier.md` lists its
//! differences from spirv-val.

#![forbid(unsafe_code)]

mod builder;
mod bytes;
pub mod cfg;
mod deserialize;
mod disassemble;
mod error;
mod id;
mod ir;
mod serialize;
mod show;
pub mod spec;
pub mod stream;
mod verify;

pub use builder::{Builder, NewBlock};
pub use bytes::{MAX_MODULE_BYTES, words_from_bytes, words_to_bytes};
pub use deserialize::deserialize;
pub use disassemble::disassemble;
pub use error::Error;
pub use id::{Id, IdMap};
pub use ir::*;
pub use serialize::{Spelling, serialize, serialize_as};
pub use verify::{Rule, UnknownRule, Violation, verify, verify_as_read, verify_words};
