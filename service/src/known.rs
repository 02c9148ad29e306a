//! `bug.json`, which makes an exported folder a bug that `--known` recognizes. It has no number, count
//! or time, so that it stays the same in a repository.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use spvtrip_oracle::{Rules, Subject, VerdictKind};
use spvtrip_protocol::{Blob, Bug, Diagnosis, Format, Input, State};
use spvtrip_store::VariantDetail;
use spvtrip_worker::modules::{self, RULES_EXTENSION};

const FILE: &str = "bug.json";
const VERSION: u32 = 1;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct KnownBug {
    version: u32,
    pub subject: String,
    pub verdict: VerdictKind,
    pub title: String,
    pub state: State,
    pub flaky: bool,
    pub link: Option<String>,
    /// The first has its input in `reduced.*`, and the next ones in `variant-2.*` and so on.
    pub variants: Vec<Variant>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Variant {
    /// Without the subject's name, with which a signature starts.
    signature: String,
    pub verdict: VerdictKind,
    format: Format,
    /// There is none if shrinking had not ended.
    pub trigger: Option<Vec<String>>,
    pub culprit: Option<String>,
    pub diagnosis: Option<Diagnosis>,
    #[serde(skip, default = "no_input")]
    pub input: Input,
}

fn no_input() -> Input {
    Input::Bytes(Blob::default())
}

fn stem(index: usize) -> String {
    match index {
        0 => "reduced".to_owned(),
        _ => format!("variant-{}", index + 1),
    }
}

impl Variant {
    /// Its signature on a subject, which may be held against a base this time.
    pub(crate) fn signature(&self, subject: &str) -> String {
        format!("{subject}: {}", self.signature)
    }

    /// Whether they are one variant, as far as shrinking has shown.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let triggers = self.trigger.as_ref().zip(other.trigger.as_ref());
        self.signature == other.signature
            && (triggers.is_none_or(|(own, other)| own == other) || self.input == other.input)
    }
}

impl KnownBug {
    pub(crate) fn new(bug: &Bug, variants: Vec<VariantDetail>) -> Self {
        let variant = |it: VariantDetail| {
            let signature = &it.finding.outcome.signature;
            let rest = signature.strip_prefix(&format!("{}: ", bug.subject));
            Variant {
                signature: rest.unwrap_or(signature).to_owned(),
                verdict: it.finding.outcome.verdict,
                format: it.finding.input.format(),
                trigger: it.trigger,
                culprit: it.culprit,
                diagnosis: it.diagnosis,
                input: it.finding.input,
            }
        };
        Self {
            version: VERSION,
            subject: bug.subject.clone(),
            verdict: bug.verdict,
            title: bug.title.clone(),
            state: bug.state,
            flaky: bug.flaky.is_some(),
            link: bug.link.clone(),
            variants: variants.into_iter().map(variant).collect(),
        }
    }

    /// A bug that was gone when it was exported is new if it shows again.
    pub(crate) fn is_closed(&self) -> bool {
        matches!(self.state, State::Fixed | State::Declined)
    }

    /// Whether it is one of this subject's, which may be `BASE..SUBJECT`.
    pub(crate) fn is_of(&self, subject: &str) -> bool {
        subject == self.subject
            || Subject::split_name(subject).is_some_and(|it| it.1 == self.subject)
    }

    /// A folder's name that says what the bug is, and is the same from any database.
    pub(crate) fn folder_name(&self) -> String {
        let lead = &self.variants[0];
        let key = serde_json::json!([self.subject, lead.signature, lead.trigger]);
        let text = format!("{} {} {}", self.subject, self.verdict, self.title).to_lowercase();
        let mut name = String::new();
        for word in text.split(|c: char| !c.is_ascii_alphanumeric()) {
            if !word.is_empty() && name.len() + word.len() < 64 {
                name += &format!("{word}-");
            }
        }
        name + &Blob(key.to_string().into()).digest()[..8]
    }

    /// `bug.json`, and each variant's input and rules.
    pub(crate) fn files(&self) -> Result<Vec<(String, Vec<u8>)>> {
        let mut files = vec![(
            FILE.to_owned(),
            [serde_json::to_vec_pretty(self)?, vec![b'\n']].concat(),
        )];
        for (index, Variant { input, format, .. }) in self.variants.iter().enumerate() {
            files.push((format.file_name(&stem(index)), input.to_blob().0));
            if let Some(rules) = input.rules() {
                let name = format!("{}.{RULES_EXTENSION}", stem(index));
                files.push((name, serde_json::to_vec_pretty(rules)?));
            }
        }
        Ok(files)
    }

    fn read(folder: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Head {
            version: u32,
        }
        let file = folder.join(FILE);
        let (Head { version }, name) = (json(&file)?, file.display());
        ensure!(
            version <= VERSION,
            "{name} was written by a newer spvtrip; upgrade this one"
        );
        let mut bug: Self = json(&file)?;
        ensure!(!bug.variants.is_empty(), "{name} has no variant");
        for (index, variant) in bug.variants.iter_mut().enumerate() {
            let file = folder.join(variant.format.file_name(&stem(index)));
            let bytes = modules::read_bytes(&file).with_context(|| file.display().to_string())?;
            let rules: Option<Rules> = match variant.format {
                Format::Bytes => None,
                _ => Some(json(&file.with_extension(RULES_EXTENSION))?),
            };
            if variant.format == Format::Module {
                spvtrip_codec::words_from_bytes(&bytes)
                    .with_context(|| file.display().to_string())?;
            }
            variant.input = Input::from_parts(variant.format, Blob(bytes), rules)
                .with_context(|| format!("{} is not UTF-8", file.display()))?;
        }
        Ok(bug)
    }
}

fn json<T: DeserializeOwned>(file: &Path) -> Result<T> {
    let parse = |bytes: Vec<u8>| {
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        Ok(serde_json::from_slice(text)?)
    };
    (modules::read_bytes(file).and_then(parse)).with_context(|| file.display().to_string())
}

/// The bugs under a folder, each with its own folder.
pub(crate) fn read_all(folder: &Path) -> Result<Vec<(PathBuf, KnownBug)>> {
    let mut bugs = Vec::new();
    for entry in walkdir::WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name()
    {
        let file = entry?.into_path();
        if let Some(own) = file.parent().filter(|_| file.ends_with(FILE)) {
            bugs.push((own.to_owned(), KnownBug::read(own)?));
        }
    }
    Ok(bugs)
}

/// The bugs of these subjects under the folders that `--known` names.
pub(crate) fn read_for(
    folders: &[PathBuf],
    subjects: &[String],
) -> Result<Vec<(PathBuf, KnownBug)>> {
    let mut bugs = Vec::new();
    for folder in folders {
        let name = folder.display();
        ensure!(folder.is_dir(), "--known {name}: there is no such folder");
        let found = read_all(folder)?;
        let has_modules = || {
            modules::list(std::slice::from_ref(folder))
                .iter()
                .any(Result::is_ok)
        };
        ensure!(
            !found.is_empty() || !has_modules(),
            "--known {name}: there is no {FILE} under it; `spvtrip export --all -o {name}` writes those"
        );
        bugs.extend(found);
    }
    let (own, others): (Vec<_>, Vec<_>) =
        (bugs.into_iter()).partition(|(_, bug)| subjects.iter().any(|it| bug.is_of(it)));
    if let Some((_, other)) = others.first().filter(|_| own.is_empty()) {
        let name = crate::terminal::printable(&other.subject);
        eprintln!("note: all known bugs are those of other subjects, such as {name}");
    }
    Ok(own)
}
