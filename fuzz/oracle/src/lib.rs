//! Judges what a program does with a SPIR-V module.
//!
//! [`judge`] sends a [`Case`] through a [`Subject`], checks what comes back, and returns a
//! [`Verdict`] whose signature says which bug it is.
//!
//! ```
//! use spvtrip_oracle::{Case, Keeps, Settings, Subject, VerdictKind, assemble, judge};
//!
//! let words = assemble(b"OpCapability Shader\nOpCapability Linkage\nOpMemoryModel Logical GLSL450", None)?;
//! let drops_the_last_instruction =
//!     Subject::from_fn("mine", Keeps::Structure, |words| Ok(words[..words.len() - 3].to_vec()));
//!
//! let verdict = judge(&drops_the_last_instruction, &Case::new(words), &Settings::default(), &mut |_| {})?;
//! assert_eq!(verdict.kind, VerdictKind::InvalidOutput);
//! assert_eq!(verdict.signature, "mine: output: invalid-output: Missing required OpMemoryModel instruction");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Panics are caught, but SPIRV-Tools and the linked subjects can also abort or hang. A caller that
//! must survive that runs them in a child process, and asks [`post_mortem`] about a dead one.

mod assemble;
pub mod compare;
pub mod execute;
mod fork_server;
mod identity;
mod judge;
mod keeps;
mod panics;
mod pass_list;
mod preload;
mod probe;
mod process;
mod reproduce;
mod spelling;
mod spirv_tools;
mod stack;
mod subject;
mod supervise;
mod target;
mod validator;

use spvtrip_verdict::signature;

pub use assemble::{AssembleError, Assembled, assemble};
pub use identity::{Build, FileStamp, LoaderTrace};
pub use judge::{
    Settings, SetupError, Stage, held_against, judge, judge_source, needs_base, output_of,
    post_mortem,
};
pub use keeps::Keeps;
pub use pass_list::{ListedPass, MAX_PASSES, PassList};
pub use preload::Preload;
pub use probe::{StepStart, Working, probe, starts, try_out};
pub use reproduce::Reproduction;
pub use spirv_tools::optimize;
pub use spvtrip_verdict::{
    Case, Ending, Excuse, Excused, Executed, Language, Log, Notes, OptionFlag, Rules, Skip, Source,
    StatedRules, TargetEnv, UnknownTargetEnv, ValidatorOptions, Verdict, VerdictKind,
};
pub use subject::{ConfigError, LIBRARY_MEMORY_MIB, Refusal, Subject, Subjects};
pub use supervise::{Order, SECRET_VARIABLES, supervise};
pub use target::{FuzzTarget, case_of};
pub use validator::{NewerValidator, Validator, Validity};
