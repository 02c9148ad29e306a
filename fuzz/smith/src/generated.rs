//! A generated module, with what is needed to write and to validate it.

use std::fmt;

use arbitrary::{Arbitrary, Unstructured};
use spvtrip_codec::{Module, Spelling, disassemble, serialize_as};

use crate::{Config, Features, Terms};

/// The client API whose rules a module follows, beyond those of SPIR-V itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ClientApi {
    /// None: spirv-val's `spv1.N` for the module's version.
    None,
    /// The first version of Vulkan that takes the module's version.
    Vulkan,
}

/// A valid module. `Debug` prints its assembly, which is what `cargo fuzz fmt` shows.
#[derive(Clone)]
#[non_exhaustive]
pub struct Generated {
    /// The module.
    pub module: Module,
    /// How to write it. The byte order is always native.
    pub spelling: Spelling,
    /// Whose rules it follows.
    pub api: ClientApi,
    /// The features that were on. It need not use them all: see [`Self::features`].
    pub enabled: Features,
    /// The opcodes and enumerants that it has by choice, and so could be made to [avoid](Config::avoided).
    pub chosen: Terms,
    /// The features that it uses and that a module does not give away.
    pub(crate) policies: Features,
}

impl Generated {
    /// The module's words, in its spelling.
    pub fn words(&self) -> Vec<u32> {
        serialize_as(&self.module, &self.spelling)
    }

    /// Those of the enabled features that it really uses. This walks the module.
    pub fn features(&self) -> Features {
        (Features::of(&self.module) | self.policies) & self.enabled
    }
}

/// A module of the default [`Config`].
impl<'a> Arbitrary<'a> for Generated {
    fn arbitrary(bytes: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        Ok(Config::default().generate(bytes))
    }
}

impl fmt::Debug for Generated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&disassemble(&self.words()))
    }
}
