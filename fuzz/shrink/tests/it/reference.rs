//! SPIRV-Tools' assembler and validator, and the tests that the other files shrink against.

use std::path::Path;

use spirv_tools::TargetEnv;
use spirv_tools::assembler::{self, Assembler};
use spirv_tools::val::{self, Validator};
use spvtrip_codec::spec::Op;
use spvtrip_codec::{Version, stream};
use spvtrip_shrink::{Budget, Shrunk, shrink};
use spvtrip_smith::{ClientApi, Generated};

fn environment(version: Version) -> TargetEnv {
    use TargetEnv::*;
    [
        Universal_1_0,
        Universal_1_1,
        Universal_1_2,
        Universal_1_3,
        Universal_1_4,
        Universal_1_5,
        Universal_1_6,
    ][usize::from(version.minor)]
}

/// Assembles for the version in the text's `; Version:` comment.
pub(crate) fn assemble(text: &str) -> Vec<u32> {
    let minor = text
        .split_once("; Version: 1.")
        .map_or(3, |(_, rest)| rest.as_bytes()[0] - b'0');
    assemble_for(text, environment(Version::new(1, minor))).unwrap()
}

pub(crate) fn assemble_for(
    text: &str,
    environment: TargetEnv,
) -> Result<Vec<u32>, spirv_tools::Error> {
    let binary = assembler::create(Some(environment)).assemble(text, Default::default())?;
    Ok(binary.as_words().to_vec())
}

/// The name and text of each file in a folder, which is relative to this crate.
pub(crate) fn files(folder: &str) -> Vec<(String, String)> {
    let entries = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = paths
        .filter(|path| {
            path.extension()
                .is_some_and(|extension| extension == "spvasm")
        })
        .map(|path| {
            (
                path.file_stem().unwrap().display().to_string(),
                std::fs::read_to_string(path).unwrap(),
            )
        })
        .collect();
    assert!(!files.is_empty(), "{folder} has no cases");
    files.sort();
    files
}

pub(crate) fn is_valid(words: &[u32]) -> bool {
    stream::Header::read(words).is_ok_and(|header| {
        val::create(Some(environment(header.version)))
            .validate(words, None)
            .is_ok()
    })
}

/// The environment that a generated module claims.
fn environment_of(generated: &Generated) -> TargetEnv {
    use TargetEnv::*;
    match (generated.api, generated.module.version.minor) {
        (ClientApi::Vulkan, 0) => Vulkan_1_0,
        (ClientApi::Vulkan, 1..=3) => Vulkan_1_1,
        (ClientApi::Vulkan, 4) => Vulkan_1_1_Spirv_1_4,
        (ClientApi::Vulkan, 5) => Vulkan_1_2,
        (ClientApi::Vulkan, _) => Vulkan_1_3,
        _ => environment(generated.module.version),
    }
}

/// Judges modules as one generated module claims to be judged.
pub(crate) struct Judge {
    environment: TargetEnv,
    standard_layout: bool,
    scalar_layout: bool,
}

impl Judge {
    pub(crate) fn of(generated: &Generated) -> Self {
        Self {
            environment: environment_of(generated),
            standard_layout: generated.needs_standard_layout(),
            scalar_layout: generated.needs_scalar_layout(),
        }
    }

    /// Whether the linked validator accepts the module.
    pub(crate) fn accepts(&self, words: &[u32]) -> bool {
        let options = val::ValidatorOptions {
            uniform_buffer_standard_layout: self.standard_layout,
            scalar_block_layout: self.scalar_layout,
            ..Default::default()
        };
        let validator = val::create(Some(self.environment));
        !words.is_empty() && validator.validate(words, Some(options)).is_ok()
    }

    /// The arguments with which spirv-val judges alike.
    pub(crate) fn arguments(&self) -> Vec<String> {
        let mut all = vec!["--target-env".into(), self.environment.to_string()];
        all.extend(
            self.standard_layout
                .then(|| "--uniform-buffer-standard-layout".into()),
        );
        all.extend(self.scalar_layout.then(|| "--scalar-block-layout".into()));
        all
    }
}

pub(crate) fn has(words: &[u32], op: Op) -> bool {
    stream::instructions(words).any(|raw| raw.op() == op)
}

/// Shrinks to a valid module that has the `bug`.
pub(crate) fn reduce(words: &[u32], mut bug: impl FnMut(&[u32]) -> bool) -> Shrunk<u32> {
    shrink(
        words,
        Budget::default(),
        |words| (is_valid(words) && bug(words)).into(),
        |_| (),
    )
    .unwrap()
}
