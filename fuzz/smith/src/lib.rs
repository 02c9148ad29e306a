//! Turns any bytes into a valid SPIR-V module.
//!
//! [`Generated`] is [`Arbitrary`](arbitrary::Arbitrary), so a whole fuzz target is this:
//!
//! ```no_run
//! #![no_main]
//! # mod my_tool { pub fn parse(_: &[u32]) -> Result<(), String> { Ok(()) } }
//! use libfuzzer_sys::fuzz_target;
//! use spvtrip_smith::Generated;
//!
//! fuzz_target!(|generated: Generated| {
//!     let words = generated.words();
//!     if let Err(error) = my_tool::parse(&words) {
//!         panic!("a valid module was refused: {error}\n{generated:?}");
//!     }
//! });
//! ```
//!
//! A [`Config`] narrows it to what a tool supports:
//!
//! ```
//! use spvtrip_smith::{Config, Feature, Profile};
//!
//! let mut config = Config::new(Profile::Vulkan);
//! config.allowed = config.allowed - Feature::RayTracing - Feature::Int8;
//! config.required |= Feature::Switches;
//! let generated = config.from_seed(7);
//! assert!(!generated.features().contains(Feature::Int8));
//! assert!(spvtrip_codec::verify(&generated.module).is_empty());
//! ```
//!
//! Modules are valid by construction. The same bytes give the same module within one version of
//! this crate, so keep the words of a module that matters, and not its bytes or its seed.

#![forbid(unsafe_code)]

mod breaking;
mod config;
mod detect;
mod feature;
mod generated;
mod generator;
mod mutate;
mod profile;
mod reach;
mod term;

pub use breaking::{Broken, break_any, break_rule};
pub use config::{Config, UnknownName};
pub use feature::{Feature, Features};
pub use generated::{ClientApi, Generated};
pub use mutate::mutate;
pub use profile::Profile;
pub use reach::{Reach, Tally};
pub use term::{Term, Terms};
