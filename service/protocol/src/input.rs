//! What a subject is given, and all that depends on the format of it.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use spvtrip_codec::stream::instruction_count;
use spvtrip_verdict::{Case, Language, Rules, Source};
use utoipa::ToSchema;

use crate::Blob;
use crate::schema::{CaseSchema, SourceSchema};

/// What a subject is given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Input {
    /// A module, with the target environment and validator options that judge it.
    #[serde(serialize_with = "write_case", deserialize_with = "read_case")]
    #[schema(value_type = CaseSchema)]
    Module(Case),
    /// The raw input of a user's own fuzz target.
    Bytes(Blob),
    /// A user's own source file.
    #[schema(value_type = SourceSchema)]
    Source(Source),
}

/// The kind of an [`Input`], which is stored beside its bytes.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Format {
    /// A SPIR-V module.
    Module,
    /// Bytes that only a fuzz target understands.
    Bytes,
    /// A source file in LLVM IR.
    LlvmIr,
    /// One in MLIR.
    Mlir,
    /// One in WGSL.
    Wgsl,
}

impl Format {
    /// The name of a file that holds an input of this format.
    pub fn file_name(self, stem: &str) -> String {
        let other = if self == Self::Module { "spv" } else { "bin" };
        format!(
            "{stem}.{}",
            self.language().map_or(other, Language::extension)
        )
    }

    fn language(self) -> Option<Language> {
        match self {
            Self::Module | Self::Bytes => None,
            Self::LlvmIr => Some(Language::LlvmIr),
            Self::Mlir => Some(Language::Mlir),
            Self::Wgsl => Some(Language::Wgsl),
        }
    }
}

impl Input {
    /// Puts together what [`Self::format`], [`Self::to_blob`] and [`Self::rules`] gave. A module
    /// and a source file need their rules.
    pub fn from_parts(format: Format, bytes: Blob, rules: Option<Rules>) -> Option<Self> {
        match format {
            Format::Module => Some(Self::Module(Case {
                words: bytes.words(),
                rules: rules?,
            })),
            Format::Bytes => Some(Self::Bytes(bytes)),
            _ => Some(Self::Source(Source {
                language: format.language()?,
                text: String::from_utf8(bytes.0).ok()?,
                rules: rules?,
            })),
        }
    }

    /// Its format.
    pub fn format(&self) -> Format {
        match self {
            Self::Module(_) => Format::Module,
            Self::Bytes(_) => Format::Bytes,
            Self::Source(source) => match source.language {
                Language::LlvmIr => Format::LlvmIr,
                Language::Mlir => Format::Mlir,
                Language::Wgsl => Format::Wgsl,
            },
        }
    }

    /// The case, unless the input is opaque.
    pub fn case(&self) -> Option<&Case> {
        match self {
            Self::Module(case) => Some(case),
            Self::Bytes(_) | Self::Source(_) => None,
        }
    }

    /// The source file, if it is one.
    pub fn source(&self) -> Option<&Source> {
        match self {
            Self::Source(source) => Some(source),
            Self::Module(_) | Self::Bytes(_) => None,
        }
    }

    /// Its bytes, as they are stored, sent and written to a file.
    pub fn to_blob(&self) -> Blob {
        match self {
            Self::Module(case) => Blob::from_words(&case.words),
            Self::Bytes(bytes) => bytes.clone(),
            Self::Source(source) => Blob(source.text.clone().into()),
        }
    }

    /// The size by which inputs are compared: their bytes, and a word for each pass and form.
    pub fn size(&self) -> usize {
        match self {
            Self::Module(case) => {
                (case.words.len()
                    + case.rules.passes.as_ref().map_or(0, Vec::len)
                    + case.forms().len())
                    * 4
            }
            Self::Bytes(bytes) => bytes.0.len(),
            Self::Source(source) => source.text.len(),
        }
    }

    /// The size as people count it, and the unit of that in the singular.
    pub fn length(&self) -> (usize, &'static str) {
        match self {
            Self::Module(case) => (instruction_count(&case.words), "instruction"),
            Self::Bytes(bytes) => (bytes.0.len(), "byte"),
            Self::Source(source) => (source.text.lines().count(), "line"),
        }
    }

    /// The rules that judge a module, or the output for a source file.
    pub fn rules(&self) -> Option<&Rules> {
        let of_source = self.source().map(|it| &it.rules);
        self.case().map(|case| &case.rules).or(of_source)
    }

    /// [`Self::rules`], to change.
    pub fn rules_mut(&mut self) -> Option<&mut Rules> {
        match self {
            Self::Module(Case { rules, .. }) | Self::Source(Source { rules, .. }) => Some(rules),
            Self::Bytes(_) => None,
        }
    }

    /// The number of a module's instructions.
    pub fn instructions(&self) -> Option<usize> {
        self.case().map(|case| instruction_count(&case.words))
    }
}

/// A case in JSON: its words as `spv`, and beside them the fields of its rules.
#[derive(Serialize, Deserialize)]
struct FlatCase<Rules> {
    spv: Blob,
    #[serde(flatten)]
    rules: Rules,
}

fn write_case<S: Serializer>(Case { words, rules }: &Case, to: S) -> Result<S::Ok, S::Error> {
    let spv = Blob::from_words(words);
    FlatCase { spv, rules }.serialize(to)
}

fn read_case<'de, D: Deserializer<'de>>(from: D) -> Result<Case, D::Error> {
    // Flattened directly, the rules would never see a field that they have to refuse.
    let FlatCase::<serde_json::Value> { spv, rules } = FlatCase::deserialize(from)?;
    if !spv.0.len().is_multiple_of(4) {
        return Err(Error::custom(
            "a module's length must be a multiple of 4 bytes",
        ));
    }
    Ok(Case {
        words: spv.words(),
        rules: Rules::deserialize(rules).map_err(Error::custom)?,
    })
}
