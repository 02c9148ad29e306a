//! Runs a subject that is a list of command lines.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{Failure, Subject};
use crate::process::{Limits, Scratch};
use crate::{Case, Ending, Keeps, SetupError, VerdictKind, signature};

pub(super) const PLACEHOLDERS: [&str; 6] =
    ["{in}", "{out}", "{tmp}", "{env}", "{stage}", "{options}"];
/// Anything that looks like a placeholder. `${name}` is a shell's, in a step such as `sh -c`.
pub(super) static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$?\{[a-z]+\}").unwrap());

#[derive(Clone, Debug, Default)]
pub(crate) struct Commands {
    /// Each is a program and its arguments, with placeholders.
    pub(crate) steps: Vec<Vec<String>>,
    pub(crate) environment: Vec<(String, String)>,
    /// Where the steps run: beside their configuration file, or else in the scratch directory.
    pub(crate) directory: Option<PathBuf>,
    pub(super) version: Option<Vec<String>>,
}

/// What `{in}`, `{out}` and `{tmp}` stand for.
pub(crate) struct Places<'a> {
    pub(crate) input: &'a str,
    pub(crate) output: &'a str,
    pub(crate) scratch: &'a str,
}

impl Places<'_> {
    /// A step with its placeholders filled in.
    pub(crate) fn fill(&self, step: &[String], case: &Case) -> Vec<String> {
        let mut filled = Vec::new();
        for argument in step {
            if argument == "{options}" {
                filled.extend(case.options.flags().map(str::to_owned));
                continue;
            }
            let argument = PLACEHOLDER.replace_all(argument, |found: &Captures| match &found[0] {
                "{in}" => self.input.to_owned(),
                "{out}" => self.output.to_owned(),
                "{tmp}" => self.scratch.to_owned(),
                "{env}" => case.env.to_string(),
                "{stage}" => stage(&case.words).to_owned(),
                "{options}" => case.options.flags().collect::<Vec<_>>().join(" "),
                other => other.to_owned(),
            });
            filled.push(argument.into_owned());
        }
        filled
    }
}

/// glslang's name for the stage of the first entry point.
fn stage(words: &[u32]) -> &'static str {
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

impl Commands {
    pub(super) fn trip(
        &self,
        subject: &Subject,
        case: &Case,
        limits: Limits,
        enter: &mut dyn FnMut(u8),
    ) -> Result<Result<Vec<u32>, Failure>, SetupError> {
        let scratch = Scratch::new()?;
        let input = scratch.write_module("in.spv", &case.words)?;
        let output = scratch.path().join("out.spv");
        let [input_name, output_name, scratch_name] =
            [&*input, &*output, scratch.path()].map(Path::to_string_lossy);
        let places = Places {
            input: &input_name,
            output: &output_name,
            scratch: &scratch_name,
        };

        let mut last = (0, String::new());
        for (step, arguments) in (0..=u8::MAX).zip(&self.steps) {
            enter(step);
            let run = scratch.run(
                self.command(&places.fill(arguments, case), &scratch),
                limits,
            )?;
            // The directory's name differs for each run, and says nothing.
            let log = run.log.replace(&format!("{scratch_name}/"), "");
            match run.ending {
                Ending::Exit(0) if !signature::shows_sanitizer_report(&log) => last = (step, log),
                // What a shell and the dynamic loader say when they cannot start a program.
                Ending::Exit(126 | 127) => {
                    return Err(SetupError::new(format!(
                        "{} cannot start: {}",
                        arguments[0],
                        log.trim_end()
                    )));
                }
                _ if log.contains("No space left on device") => {
                    return Err(SetupError::new(format!(
                        "{} found the disk full",
                        arguments[0]
                    )));
                }
                ending => return Ok(Err(subject.ended(step, ending, &log))),
            }
        }
        if subject.keeps() == Keeps::Nothing {
            return Ok(Ok(Vec::new()));
        }

        let (step, log) = last;
        Ok(match fs::read(&output) {
            Ok(bytes) => spvtrip_codec::words_from_bytes(&bytes).map_err(|error| Failure {
                kind: VerdictKind::InvalidOutput,
                step,
                log: format!("the output is not a module: {error}\n{log}"),
            }),
            Err(_) => Err(Failure {
                kind: subject.refusal_or_decline(&log),
                step,
                log: signature::with_ending(&log, "exit status 0 and no output file"),
            }),
        })
    }

    /// The line of the `version` command's answer that has a number; empty without that command.
    pub(super) fn version(&self) -> Result<String, SetupError> {
        let Some(arguments) = &self.version else {
            return Ok(String::new());
        };
        let scratch = Scratch::new()?;
        let run = scratch.run(self.command(arguments, &scratch), Limits::default())?;
        if run.ending != Ending::Exit(0) {
            let (command, log) = (arguments.join(" "), run.log.trim_end());
            return Err(SetupError::new(format!(
                "`{command}` failed with {}: {log}",
                run.ending
            )));
        }
        let numbered = run
            .log
            .lines()
            .find(|line| line.contains(|c: char| c.is_ascii_digit()));
        Ok(numbered
            .or(run.log.lines().next())
            .unwrap_or_default()
            .trim()
            .chars()
            .take(200)
            .collect())
    }

    /// The programs, and the arguments that name a file, such as an interpreter's script.
    pub(super) fn files(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for step in &self.steps {
            files.extend(which::which(self.program(&step[0])));
            if let Some(directory) = &self.directory {
                files.extend(
                    step[1..]
                        .iter()
                        .map(|argument| directory.join(argument))
                        .filter(|path| is_script(path)),
                );
            }
        }
        files.dedup();
        files
    }

    fn command(&self, arguments: &[String], scratch: &Scratch) -> Command {
        let mut command = Command::new(self.program(&arguments[0]));
        command
            .args(&arguments[1..])
            .envs(self.environment.iter().cloned());
        command.current_dir(self.directory.as_deref().unwrap_or(scratch.path()));
        command
    }

    fn program(&self, name: &str) -> PathBuf {
        match &self.directory {
            Some(directory) if name.contains('/') => directory.join(name),
            _ => name.into(),
        }
    }
}

/// Tells a script or a program from a file that the subject writes, such as a log, which would
/// make every run look like a new build.
fn is_script(path: &Path) -> bool {
    let extension = path.extension().and_then(|extension| extension.to_str());
    let interpreted = matches!(
        extension,
        Some("sh" | "py" | "pl" | "rb" | "js" | "mjs" | "lua" | "jar" | "wasm" | "so")
    );
    path.is_file() && (interpreted || which::which(path).is_ok())
}
