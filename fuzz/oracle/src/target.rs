//! What each of our fuzz targets makes of its bytes. Nothing here knows of libFuzzer, so a service
//! can replay an artifact, and `cargo test` can run a target.

use arbitrary::Unstructured;
use spvtrip_codec::words_from_bytes;
use spvtrip_smith::{ClientApi, Generated};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::subject::{NoAnswer, reads_back};
use crate::{
    Case, Settings, SetupError, Stage, Subject, Subjects, TargetEnv, Validity, Verdict,
    VerdictKind, judge,
};

/// In the `reject` target, this many leading bytes choose the rule and the place to break it.
const BREAKING_BYTES: usize = 16;

/// A fuzz target, named as for `cargo fuzz run`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum FuzzTarget {
    /// A generated module obeys the codec's laws.
    Roundtrip,
    /// A generated module is valid.
    Validate,
    /// No bytes make the codec panic, and whatever it reads it can write and read again.
    Decode,
    /// Both validators refuse a module with one rule broken.
    Reject,
    /// An edited real module obeys the codec's laws.
    Mutate,
    /// A generated module survives rspirv.
    Rspirv,
    /// A generated module survives SPIR-T.
    Spirt,
    /// A generated module survives naga.
    Naga,
    /// A generated module survives `spirv-opt -O`.
    SpirvOpt,
}

/// A generated module, in the environment of its client API and with the options that its layouts need.
pub fn case_of(generated: &Generated) -> Case {
    let words = generated.words();
    let env = match generated.api {
        ClientApi::Vulkan => TargetEnv::vulkan_of(&words),
        _ => TargetEnv::of(&words),
    };
    let mut case = Case::in_env(words, env);
    case.rules.options.uniform_buffer_standard_layout = generated.needs_standard_layout();
    case.rules.options.scalar_block_layout = generated.needs_scalar_layout();
    case
}

impl FuzzTarget {
    /// The subject that it tests.
    pub fn subject(self) -> &'static Subject {
        static SUBJECTS: std::sync::LazyLock<Vec<Subject>> = std::sync::LazyLock::new(|| {
            let name = |target: &FuzzTarget| match target {
                FuzzTarget::Roundtrip
                | FuzzTarget::Validate
                | FuzzTarget::Reject
                | FuzzTarget::Mutate => "codec",
                FuzzTarget::Decode => "codec-decode",
                named => named.into(),
            };
            FuzzTarget::VARIANTS
                .iter()
                .map(|target| built_in(name(target)))
                .collect()
        });
        &SUBJECTS[self as usize]
    }

    /// The case that `bytes` stand for; `None` if the target reads modules and they are not one.
    /// This calls no subject and no validator.
    pub fn case(self, bytes: &[u8]) -> Option<Case> {
        Some(match self {
            Self::Mutate => Case::new(words_from_bytes(bytes).ok()?),
            Self::Decode => Case::new(words_from_bytes(bytes).unwrap_or_else(|_| {
                bytes
                    .as_chunks()
                    .0
                    .iter()
                    .copied()
                    .map(u32::from_ne_bytes)
                    .collect()
            })),
            Self::Reject => {
                let (choices, bytes) = bytes.split_at(bytes.len().min(BREAKING_BYTES));
                let broken = spvtrip_smith::break_any(
                    &self.generate(bytes).module,
                    &mut Unstructured::new(choices),
                );
                let mut case = Case::new(broken.words);
                case.rules.broken = Some(broken.rule.to_string());
                case
            }
            _ => case_of(&self.generate(bytes)),
        })
    }

    /// The case that `bytes` stand for, and the target's verdict on it.
    pub fn judge(
        self,
        bytes: &[u8],
        enter: &mut dyn FnMut(Stage),
    ) -> Result<Option<(Case, Verdict)>, SetupError> {
        let settings = Settings::default();
        let generated = (self == Self::Roundtrip).then(|| self.generate(bytes));
        let Some(case) = generated.as_ref().map(case_of).or_else(|| self.case(bytes)) else {
            return Ok(None);
        };
        let mut verdict = match self {
            Self::Validate => match settings.validator.validate(&case)? {
                Validity::Valid => Verdict::pass("the module is valid"),
                // It takes debug information of a later version for any non-semantic set.
                Validity::TooNew(_) if crate::spirv_tools::validate(&case).is_ok() => {
                    Verdict::pass(
                        "the module is valid, but for debug information that is not checked",
                    )
                }
                Validity::Invalid(message) | Validity::TooNew(message) => {
                    Verdict::from_log("smith", VerdictKind::InvalidOutput, "generate", message)
                }
            },
            _ => judge(self.subject(), &case, &settings, enter)?,
        };
        // Only here is the module known that the words were written from, in whatever spelling.
        if let Some(generated) = generated.filter(|_| !verdict.is_finding())
            && let Err(NoAnswer::Changed(log) | NoAnswer::Error(log)) =
                reads_back(&generated.module, &case.words)
        {
            verdict = Verdict::from_log("codec", VerdictKind::Changed, "serialize", log);
        }
        if self == Self::Reject && !verdict.is_finding() {
            static VALIDATOR: std::sync::LazyLock<Subject> =
                std::sync::LazyLock::new(|| built_in("linked-spirv-val"));
            verdict = judge(&VALIDATOR, &case, &settings, enter)?;
        }
        Ok(Some((case, verdict)))
    }

    fn generate(self, bytes: &[u8]) -> Generated {
        self.subject().generator().from_bytes(bytes)
    }
}

fn built_in(name: &str) -> Subject {
    Subjects::default()
        .get(name)
        .expect("each target's subject is built in")
}
