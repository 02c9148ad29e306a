//! Target environments: the client API and SPIR-V version under which a module is judged.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// A target environment, spelled as for `spirv-val --target-env`.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(into = "&'static str", try_from = "String")]
#[strum(parse_err_ty = UnknownTargetEnv, parse_err_fn = UnknownTargetEnv::new)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum TargetEnv {
    #[strum(serialize = "spv1.0")]
    Spv1_0,
    #[strum(serialize = "spv1.1")]
    Spv1_1,
    #[strum(serialize = "spv1.2")]
    Spv1_2,
    #[strum(serialize = "spv1.3")]
    Spv1_3,
    #[strum(serialize = "spv1.4")]
    Spv1_4,
    #[strum(serialize = "spv1.5")]
    Spv1_5,
    #[strum(serialize = "spv1.6")]
    Spv1_6,
    #[strum(serialize = "vulkan1.0")]
    Vulkan1_0,
    #[strum(serialize = "vulkan1.1")]
    Vulkan1_1,
    #[strum(serialize = "vulkan1.1spv1.4")]
    Vulkan1_1Spv1_4,
    #[strum(serialize = "vulkan1.2")]
    Vulkan1_2,
    #[strum(serialize = "vulkan1.3")]
    Vulkan1_3,
    #[strum(serialize = "vulkan1.4")]
    Vulkan1_4,
    #[strum(serialize = "opencl1.2")]
    OpenCl1_2,
    #[strum(serialize = "opencl2.0")]
    OpenCl2_0,
    #[strum(serialize = "opencl2.1")]
    OpenCl2_1,
    #[strum(serialize = "opencl2.2")]
    OpenCl2_2,
    #[strum(serialize = "opencl1.2embedded")]
    OpenCl1_2Embedded,
    #[strum(serialize = "opencl2.0embedded")]
    OpenCl2_0Embedded,
    #[strum(serialize = "opencl2.1embedded")]
    OpenCl2_1Embedded,
    #[strum(serialize = "opencl2.2embedded")]
    OpenCl2_2Embedded,
    #[strum(serialize = "opengl4.0")]
    OpenGl4_0,
    #[strum(serialize = "opengl4.1")]
    OpenGl4_1,
    #[strum(serialize = "opengl4.2")]
    OpenGl4_2,
    #[strum(serialize = "opengl4.3")]
    OpenGl4_3,
    #[strum(serialize = "opengl4.5")]
    OpenGl4_5,
}

/// The API whose rules apply on top of the SPIR-V specification's.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Client {
    None,
    Vulkan,
    OpenCl,
    OpenClEmbedded,
    OpenGl,
}

impl TargetEnv {
    /// The environment of the module's own version, with no client API.
    pub fn of(words: &[u32]) -> Self {
        Self::Spv1_0.at_version_of(words)
    }

    /// The first Vulkan environment that takes the module's version.
    pub fn vulkan_of(words: &[u32]) -> Self {
        Self::Vulkan1_0.at_version_of(words)
    }

    /// The environment in which to judge what a subject made of an input in this one: the same
    /// client API, at the output's own version.
    ///
    /// A client API's version stays unless it is too old for the output. A later one only lifts
    /// rules, and a subject that writes an older SPIR-V version has not asked for an older device.
    pub fn at_version_of(self, words: &[u32]) -> Self {
        let minor = words.get(1).map_or(0, |version| version.to_be_bytes()[2]);
        let client = self.client();
        if client != Client::None && minor <= self.minor_version() {
            return self;
        }
        let first = |client| {
            let mut all = Self::VARIANTS.iter().copied();
            all.find(|env| env.client() == client && env.minor_version() >= minor)
        };
        first(client)
            .or_else(|| first(Client::None))
            .unwrap_or(Self::Spv1_6)
    }

    /// The `x` of the latest SPIR-V 1.x that this environment takes.
    pub fn minor_version(self) -> u8 {
        self.row().1
    }

    /// Whether Vulkan's rules apply.
    pub fn is_vulkan(self) -> bool {
        self.client() == Client::Vulkan
    }

    /// Whether a client API's rules apply.
    pub fn has_client(self) -> bool {
        self.client() != Client::None
    }

    fn client(self) -> Client {
        self.row().0
    }

    fn row(self) -> (Client, u8) {
        use TargetEnv::*;
        match self {
            Spv1_0 => (Client::None, 0),
            Spv1_1 => (Client::None, 1),
            Spv1_2 => (Client::None, 2),
            Spv1_3 => (Client::None, 3),
            Spv1_4 => (Client::None, 4),
            Spv1_5 => (Client::None, 5),
            Spv1_6 => (Client::None, 6),
            Vulkan1_0 => (Client::Vulkan, 0),
            Vulkan1_1 => (Client::Vulkan, 3),
            Vulkan1_1Spv1_4 => (Client::Vulkan, 4),
            Vulkan1_2 => (Client::Vulkan, 5),
            Vulkan1_3 | Vulkan1_4 => (Client::Vulkan, 6),
            OpenCl1_2 | OpenCl2_0 | OpenCl2_1 => (Client::OpenCl, 0),
            OpenCl2_2 => (Client::OpenCl, 2),
            OpenCl1_2Embedded | OpenCl2_0Embedded | OpenCl2_1Embedded => {
                (Client::OpenClEmbedded, 0)
            }
            OpenCl2_2Embedded => (Client::OpenClEmbedded, 2),
            OpenGl4_0 | OpenGl4_1 | OpenGl4_2 | OpenGl4_3 | OpenGl4_5 => (Client::OpenGl, 0),
        }
    }
}

impl TryFrom<String> for TargetEnv {
    type Error = UnknownTargetEnv;

    fn try_from(name: String) -> Result<Self, UnknownTargetEnv> {
        name.parse()
    }
}

/// A name that is no [`TargetEnv`].
#[derive(Debug, thiserror::Error)]
#[error("unknown target environment {0:?}; the known ones are {known}", known = known())]
pub struct UnknownTargetEnv(String);

impl UnknownTargetEnv {
    fn new(name: &str) -> Self {
        Self(name.to_owned())
    }
}

fn known() -> String {
    let names: Vec<&str> = TargetEnv::VARIANTS.iter().map(Into::into).collect();
    names.join(", ")
}

#[cfg(test)]
mod tests {
    use super::TargetEnv::{self, *};

    fn at(env: TargetEnv, minor: u32) -> TargetEnv {
        env.at_version_of(&[0x0723_0203, 0x0001_0000 | minor << 8])
    }

    #[test]
    fn output_is_judged_at_its_own_version_for_the_same_client() {
        assert_eq!(at(Spv1_6, 0), Spv1_0);
        assert_eq!(at(Spv1_0, 4), Spv1_4);
        assert_eq!(at(Vulkan1_0, 4), Vulkan1_1Spv1_4);
        assert_eq!(at(Vulkan1_3, 0), Vulkan1_3);
        assert_eq!(at(OpenCl1_2, 1), OpenCl2_2);
        assert_eq!(at(OpenCl2_2, 4), Spv1_4);
    }

    #[test]
    fn an_unknown_name_is_quoted_beside_the_known_ones() {
        let error = "vulkan9".parse::<TargetEnv>().unwrap_err().to_string();
        assert!(
            error.contains("\"vulkan9\"") && error.contains("vulkan1.1spv1.4"),
            "{error}"
        );
    }
}
