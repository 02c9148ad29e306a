//! The IR: plain data that holds every valid module, and many invalid ones.
//!
//! Equality is derived, so each module has one form. What has no order in SPIR-V is kept sorted.

mod annotation;
mod function;
mod global;
mod instruction;
mod literal;
mod mask;
mod module;
mod rewrite;

pub use annotation::{Annotation, AnnotationForm, ByTarget, Target};
pub use function::{Block, Case, Flow, Function, Merge, Param, Terminator};
pub use global::{Constant, Declaration, Global, Image, Type};
pub use instruction::{Instruction, InstructionRef, Line, Operand, Operands};
pub use literal::{Number, Text};
pub use mask::{MaskError, Masked};
pub use module::{DebugInfo, EntryPoint, Import, Mode, Module, Version};
