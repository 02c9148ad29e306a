//! The command lines that a subject runs on one case. Running the subject and exporting a report
//! both start from this list, so a report cannot show other commands than those that failed.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::Case;

pub(super) const PLACEHOLDERS: [&str; 9] = [
    "{in}",
    "{out}",
    "{tmp}",
    "{env}",
    "{stage}",
    "{triple}",
    "{options}",
    "{passes}",
    "{,passes}",
];
/// Anything that looks like a placeholder. `${name}` is a shell's, in a step such as `sh -c`.
pub(super) static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$?\{,?[a-z]+\}").unwrap());

#[derive(Clone)]
pub(crate) struct Steps<'a> {
    /// Each is a program and its arguments, and each of those is made of pieces.
    pub(crate) lines: Vec<Vec<Vec<Piece>>>,
    /// The index of the first among the subject's steps.
    pub(crate) first: u8,
    /// Whether they write `{out}`, if the subject has an output at all.
    pub(crate) writes: bool,
    pub(crate) environment: &'a [(String, String)],
    /// Where they run, unless that is the scratch directory.
    pub(crate) directory: Option<&'a Path>,
}

/// All that the case decides is text by now. The paths differ for each run and each kind of script.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Piece {
    Text(String),
    Input,
    Output,
    Scratch,
}

/// What `{in}`, `{out}` and `{tmp}` stand for.
pub(crate) struct Paths<'a> {
    pub(crate) input: &'a str,
    pub(crate) output: &'a str,
    pub(crate) scratch: &'a str,
}

impl Paths<'_> {
    /// An argument with these paths in it, and the rest as `spell` writes it.
    pub(crate) fn fill(&self, argument: &[Piece], spell: impl Fn(&str) -> String) -> String {
        let piece = |piece: &Piece| match piece {
            Piece::Text(text) => spell(text),
            Piece::Input => self.input.to_owned(),
            Piece::Output => self.output.to_owned(),
            Piece::Scratch => self.scratch.to_owned(),
        };
        argument.iter().map(piece).collect()
    }
}

impl Steps<'_> {
    /// The steps that these templates give for a case and the arguments of its passes, with no
    /// environment or directory of their own.
    pub(crate) fn of<Word: AsRef<str>>(
        templates: &[impl AsRef<[Word]>],
        case: &Case,
        passes: &[String],
        triple: &str,
    ) -> Self {
        let line = |template: &[Word]| {
            let words = template.iter();
            words
                .flat_map(|word| arguments(word.as_ref(), case, passes, triple))
                .collect()
        };
        Self {
            lines: templates.iter().map(|it| line(it.as_ref())).collect(),
            first: 0,
            writes: true,
            environment: &[],
            directory: None,
        }
    }
}

/// Whether a step is given the pipeline.
pub(super) fn has_passes(template: &[impl AsRef<str>]) -> bool {
    let mut found = template
        .iter()
        .flat_map(|it| PLACEHOLDER.find_iter(it.as_ref()));
    found.any(|it| ["{passes}", "{,passes}"].contains(&it.as_str()))
}

/// A word is one argument, except that `{options}` or `{passes}` alone is one for each of those.
fn arguments(word: &str, case: &Case, passes: &[String], triple: &str) -> Vec<Vec<Piece>> {
    let flags = case.rules.options.flags();
    let separate = |all: &[String]| all.iter().map(|it| vec![Piece::Text(it.clone())]).collect();
    match word {
        "{options}" => return separate(&flags),
        "{passes}" => return separate(passes),
        _ => {}
    }
    let (options, spaced) = (flags.join(" "), passes.join(" "));
    let after_commas: String = passes.iter().map(|pass| format!(",{pass}")).collect();
    let (mut pieces, mut text, mut end) = (Vec::new(), String::new(), 0);
    for found in PLACEHOLDER.find_iter(word) {
        text += &word[end..found.start()];
        end = found.end();
        let path = match found.as_str() {
            "{in}" => Piece::Input,
            "{out}" => Piece::Output,
            "{tmp}" => Piece::Scratch,
            name => {
                text += match name {
                    "{env}" => case.rules.env.into(),
                    "{stage}" => stage(&case.words),
                    "{triple}" => triple,
                    "{options}" => &options,
                    "{passes}" => &spaced,
                    "{,passes}" => &after_commas,
                    other => other,
                };
                continue;
            }
        };
        pieces.extend((!text.is_empty()).then(|| Piece::Text(std::mem::take(&mut text))));
        pieces.push(path);
    }
    text += &word[end..];
    if !text.is_empty() || pieces.is_empty() {
        pieces.push(Piece::Text(text));
    }
    vec![pieces]
}

/// glslang's name for the stage of the first entry point.
pub(super) fn stage(words: &[u32]) -> &'static str {
    use spvtrip_codec::spec::{ExecutionModel as Model, Op};
    let first =
        spvtrip_codec::stream::instructions(words).find(|found| found.op() == Op::EntryPoint);
    match first
        .and_then(|entry| entry.words.get(1).copied())
        .map(Model)
    {
        Some(Model::Vertex) => "vert",
        Some(Model::TessellationControl) => "tesc",
        Some(Model::TessellationEvaluation) => "tese",
        Some(Model::Geometry) => "geom",
        Some(Model::Fragment) => "frag",
        Some(Model::TaskNV | Model::TaskEXT) => "task",
        Some(Model::MeshNV | Model::MeshEXT) => "mesh",
        Some(Model::RayGenerationKHR) => "rgen",
        Some(Model::IntersectionKHR) => "rint",
        Some(Model::AnyHitKHR) => "rahit",
        Some(Model::ClosestHitKHR) => "rchit",
        Some(Model::MissKHR) => "rmiss",
        Some(Model::CallableKHR) => "rcall",
        _ => "comp",
    }
}
