//! Writes the files that show a finding to someone who does not have spvtrip.

mod device;
mod expectation;
mod gtest;
mod lit;
mod rust;
mod script;

use std::time::Duration;

use sha2::{Digest, Sha256};
use spvtrip_codec::{disassemble, words_to_bytes};

use crate::subject::{Driver, Paths, Piece, Standalone, Steps};
use crate::{Case, Ending, Keeps, Source, Subject, TargetEnv, Verdict, VerdictKind, signature};

/// What the first trip and the second one write.
const OUTPUTS: [&str; 2] = ["out.spv", "again.spv"];

/// Files that show a finding with the subject and SPIRV-Tools alone.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reproduction {
    /// The commands, one shell line each, for a report.
    pub commands: Vec<String>,
    /// The text of `repro.sh`, which exits 1 while the bug is there.
    pub script: String,
    /// The file name of a regression test in the subject's own convention.
    pub test_name: String,
    /// That test, which fails while the bug is there.
    pub test: String,
    /// For SPIRV-Tools, the same test as a GoogleTest case, `regression.cpp`.
    pub gtest: Option<String>,
    /// For a subject that is given LLVM IR, the text of `reduced.ll`, which the commands start from.
    pub llvm_ir: Option<String>,
}

impl Subject {
    /// Files that show a finding without spvtrip, to be put beside the case as `reduced.spv`.
    /// The script tries `runs` times, for a bug that does not show in every run. This runs neither the
    /// subject nor SPIRV-Tools.
    pub fn reproduction(&self, case: &Case, verdict: &Verdict, runs: u32) -> Reproduction {
        self.titled_reproduction(case, verdict, runs, None)
    }

    /// The same, under the bug's own title if it has one.
    pub fn titled_reproduction(
        &self,
        case: &Case,
        verdict: &Verdict,
        runs: u32,
        title: Option<&str>,
    ) -> Reproduction {
        // The text that failed is better than what a later release would write.
        let spelled =
            self.spelling(case)
                .and_then(Result::ok)
                .map(|it| match &verdict.notes.llvm_ir {
                    Some(text) => it.with_text(text.clone()),
                    None => it,
                });
        let files = self.files_for(case, spelled.as_ref(), verdict, runs, title);
        Reproduction {
            llvm_ir: spelled.map(|it| it.text),
            ..files
        }
    }

    /// The same for a source file, to be put beside it as `reduced.ll`, `reduced.mlir` or `reduced.wgsl`.
    pub fn source_reproduction(
        &self,
        source: &Source,
        verdict: &Verdict,
        runs: u32,
    ) -> Reproduction {
        self.files_for(&source.empty_case(), Some(source), verdict, runs, None)
    }

    fn files_for(
        &self,
        case: &Case,
        source: Option<&Source>,
        verdict: &Verdict,
        runs: u32,
        title: Option<&str>,
    ) -> Reproduction {
        let mut regression = Regression::new(self, case, verdict, runs);
        regression.source = source;
        if let Some(title) = title {
            regression.title = ascii(title);
        }
        let second_steps;
        let steps = match self.driver() {
            Driver::Commands(commands) => {
                second_steps = commands.second_steps(self, case);
                regression.second_steps = Some(&second_steps);
                commands.steps(self, case, source)
            }
            Driver::Device(choice) => return device::of_device(&regression, self, choice, verdict),
            Driver::Library(linked) => match linked.standalone {
                Standalone::Crate {
                    dependency,
                    source: trip,
                } => {
                    return match linked
                        .compiler
                        .filter(|_| source.is_some())
                        .map(|it| it.standalone)
                    {
                        Some((dependency, compile)) => {
                            rust::of_crate(&regression, dependency, &[compile, trip])
                        }
                        None => rust::of_crate(&regression, dependency, &[trip]),
                    };
                }
                Standalone::Unknown => return rust::of_unknown_function(&regression),
                Standalone::Commands(templates) => {
                    regression.is_linked_assertion = verdict.kind == VerdictKind::Crash
                        && verdict.summary.contains("assertion in");
                    self.lines(templates, case)
                }
                Standalone::Check(template) => {
                    (regression.expect, regression.second_trip) = (Expect::Passes, false);
                    (regression.has_output, regression.wrong_output) = (false, None);
                    (regression.timeout, regression.limits) = (None, Vec::new());
                    self.lines(&[template], case)
                }
            },
        };
        regression.by_commands(&steps, self.pipeline(case))
    }
}

/// What to run, and what holds once the bug is gone.
struct Regression<'a> {
    /// It has no words if the input is a user's source file.
    case: &'a Case,
    /// What the first step is given in place of the module.
    source: Option<&'a Source>,
    /// What reads the output on a second trip, where that may differ from the first.
    second_steps: Option<&'a Steps<'a>>,
    /// One line, in ASCII, so that it can stand in any comment.
    title: String,
    expect: Expect,
    second_trip: bool,
    has_output: bool,
    /// The output that is known to show the bug.
    wrong_output: Option<&'a [u32]>,
    /// Set where the bug would otherwise never let the test end.
    timeout: Option<Duration>,
    /// The command that puts a step under the limit on memory or output which it passed.
    limits: Vec<String>,
    /// A sanitizer reported the bug, and may let the program end well.
    is_sanitized: bool,
    /// The bug is an assertion of the linked SPIRV-Tools, which an installed one may leave out.
    is_linked_assertion: bool,
    is_optimizer: bool,
    runs: u32,
}

#[derive(Clone)]
enum Expect {
    Success,
    /// The one step is `spvtrip check`.
    Passes,
    Refusal,
    Valid(TargetEnv),
    SameWords,
    /// The output's disassembly has this word, which the finding's output lost.
    Mentions(String),
    /// SPIRV-Tools cannot see the fault, but `spvtrip diff` with these flags can.
    Agrees(String),
}

/// How a script or a lit test spells the module's path and those in its scratch directory.
struct Dialect {
    input: String,
    /// The kernel that the LLVM IR was written from.
    kernel: &'static str,
    scratch: &'static str,
    not: &'static str,
    /// Protects literal text that is already quoted for a shell.
    escape: fn(&str) -> String,
}

impl<'a> Regression<'a> {
    fn new(subject: &Subject, case: &'a Case, verdict: &'a Verdict, runs: u32) -> Self {
        let output = verdict.output.as_deref();
        let expect = match verdict.kind {
            VerdictKind::AcceptsInvalid => Expect::Refusal,
            VerdictKind::InvalidOutput => {
                Expect::Valid(subject.output_env(case, output.unwrap_or(&case.words)))
            }
            VerdictKind::Changed if subject.keeps() == Keeps::Words => Expect::SameWords,
            VerdictKind::Changed if subject.takes_llvm_ir() => {
                Expect::Agrees("--through-llvm-ir".to_owned())
            }
            VerdictKind::Changed => output
                .and_then(|output| lost_word(&verdict.summary, &case.words, output))
                .map_or_else(
                    || Expect::Agrees(flags_for_difference(subject, case, verdict)),
                    Expect::Mentions,
                ),
            VerdictKind::WrongResult => Expect::Agrees(flags_for_values(subject, case)),
            _ => Expect::Success,
        };
        let limit = match (verdict.kind, verdict.notes.ending) {
            (_, Some(Ending::OutputLimit(mib))) => Some(("fsize", mib)),
            (VerdictKind::OutOfMemory, _) => Some(("as", subject.memory_limit_mib())),
            _ => None,
        };
        let prlimit = |(resource, mib): (_, u64)| {
            [
                "prlimit".to_owned(),
                format!("--{resource}={}", mib.saturating_mul(1 << 20)),
            ]
        };
        let endless = matches!(verdict.kind, VerdictKind::Hang | VerdictKind::OutOfMemory);
        Self {
            case,
            source: None,
            second_steps: None,
            title: ascii(&format!(
                "{}, {}: {}",
                subject.name(),
                verdict.kind,
                verdict.summary
            )),
            second_trip: verdict.notes.second_trip,
            has_output: subject.keeps() != Keeps::Nothing && !matches!(expect, Expect::Refusal),
            wrong_output: output.filter(|_| !matches!(expect, Expect::Success)),
            expect,
            timeout: endless.then(|| subject.timeout_for(case)),
            limits: limit.into_iter().flat_map(prlimit).collect(),
            is_sanitized: signature::shows_sanitizer_report(&verdict.log),
            is_linked_assertion: false,
            is_optimizer: subject.has_passes(),
            runs,
        }
    }

    fn by_commands(&self, steps: &Steps, passes: &[String]) -> Reproduction {
        let script = script::of_commands(self, steps);
        let (test_name, test) = match lit::test(self, steps) {
            Some(test) => (
                self.source.map_or("spvasm", |it| it.language.extension()),
                test,
            ),
            None => ("sh", script.clone()),
        };
        let plain = Dialect {
            input: self.input_file(),
            kernel: "reduced.spv",
            scratch: ".",
            not: "!",
            escape: str::to_owned,
        };
        Reproduction {
            commands: self.lines(steps, &plain),
            script,
            test_name: format!("regression.{test_name}"),
            llvm_ir: None,
            test,
            gtest: steps
                .lines
                .first()
                .and_then(|line| gtest::test(self, tool_of(line)?, passes)),
        }
    }

    /// The name of the file that the first step reads.
    fn input_file(&self) -> String {
        format!(
            "reduced.{}",
            self.source.map_or("spv", |it| it.language.extension())
        )
    }

    /// The subject's steps, on the module and then perhaps on their own output.
    fn trips(&self, steps: &Steps, dialect: &Dialect) -> Vec<String> {
        let [output, again] = OUTPUTS.map(|name| format!("{}/{name}", dialect.scratch));
        let mut lines = self.trip(steps, dialect, &dialect.input, &output);
        if self.second_trip {
            lines.extend(self.trip(self.second_steps.unwrap_or(steps), dialect, &output, &again));
        }
        lines
    }

    /// The files that those steps must write.
    fn outputs(&self) -> &'static [&'static str] {
        let writes_again = self.second_trip && self.second_steps.is_none_or(|it| it.writes);
        &OUTPUTS[..usize::from(self.has_output) * (1 + usize::from(writes_again))]
    }

    /// Shell lines that all succeed once the bug is gone.
    fn lines(&self, steps: &Steps, dialect: &Dialect) -> Vec<String> {
        let Dialect {
            input,
            scratch,
            not,
            ..
        } = dialect;
        let output = format!("{scratch}/out.spv");
        let mut lines = self.trips(steps, dialect);
        if self.is_sanitized {
            let report = format!(
                "'{{ print }} /{}/ {{ exit 1 }}'",
                signature::SANITIZER_REPORT
            );
            let with_check = |line| {
                [
                    format!("{line} 2> {scratch}/log"),
                    format!("awk {report} {scratch}/log"),
                ]
            };
            lines = lines.into_iter().flat_map(with_check).collect();
        }
        let exists = |name| format!("test -f {scratch}/{name}");
        match &self.expect {
            Expect::Success | Expect::Passes => lines.extend(self.outputs().iter().map(exists)),
            Expect::Refusal => lines
                .last_mut()
                .into_iter()
                .for_each(|last| *last = format!("{not} {last}")),
            Expect::Valid(env) => lines.push(format!(
                "spirv-val {} {output}",
                self.validator_flags(*env).join(" ")
            )),
            Expect::SameWords => lines.push(format!("cmp {input} {output} 20 20")),
            Expect::Mentions(word) => {
                lines.push(format!("spirv-dis --raw-id {output} | grep -w {word}"))
            }
            Expect::Agrees(flags) => match self.wrong_output.map(digest) {
                Some(digest) => lines.extend([
                    exists(&OUTPUTS[0]),
                    format!("tail -c +21 {output} | sha256sum | grep -v {digest}"),
                ]),
                None if self.source.is_some() => {
                    lines.push(format!("spvtrip diff {flags} {} {output}", dialect.kernel))
                }
                None => lines.push(format!("spvtrip diff {flags} {input} {output}")),
            },
        }
        lines
    }

    fn trip(&self, steps: &Steps, dialect: &Dialect, input: &str, output: &str) -> Vec<String> {
        let scratch = dialect.scratch;
        let paths = Paths {
            input,
            output,
            scratch,
        };
        let spell = |text: &str| (dialect.escape)(&quote(text));

        let mut prefix = Vec::new();
        // Whoever reads the report wants the names in a stack dump.
        let settings = steps
            .environment
            .iter()
            .filter(|(name, _)| name != "LLVM_DISABLE_SYMBOLIZATION");
        prefix.extend(settings.map(|(name, value)| format!("{name}={value}")));
        if !prefix.is_empty() {
            prefix.insert(0, "env".to_owned());
        }
        prefix.extend(
            self.timeout
                .iter()
                .flat_map(|time| ["timeout".to_owned(), time.as_secs_f64().to_string()]),
        );
        prefix.extend_from_slice(&self.limits);
        let line = |arguments: &Vec<Vec<_>>| {
            let arguments = arguments.iter().map(|it| paths.fill(it, spell));
            let words: Vec<_> = prefix.iter().map(|it| spell(it)).chain(arguments).collect();
            words.join(" ")
        };
        steps.lines.iter().map(line).collect()
    }

    fn validator_flags(&self, env: TargetEnv) -> Vec<String> {
        ["--target-env".to_owned(), env.to_string()]
            .into_iter()
            .chain(self.case.rules.options.flags())
            .collect()
    }

    /// Lines of comment on what the checks can and cannot show.
    fn remarks(&self) -> Vec<&str> {
        let mut remarks = vec![self.title.as_str()];
        if matches!(self.expect, Expect::Agrees(_)) && self.wrong_output.is_some() {
            remarks.push("The wrong output is a valid module, so the last check only recognizes that very output.");
        }
        remarks
    }
}

/// The usual name of a step's program: `mlir-opt` for `/build/bin/mlir-opt-22`.
fn tool_of(line: &[Vec<Piece>]) -> Option<&str> {
    let [Piece::Text(program)] = &line.first()?[..] else {
        return None;
    };
    let file = program.rsplit('/').next()?;
    Some(file.trim_end_matches(|c: char| c.is_ascii_digit() || "-.".contains(c)))
}

/// The flags with which `spvtrip diff` runs two modules as the subject's verdict did.
fn flags_for_values(subject: &Subject, case: &Case) -> String {
    let semantics = subject.semantics(case);
    let level = match semantics.renames_entry_point {
        true => "--keeps values",
        false => "--values",
    };
    let poison = if semantics.poison { " --poison" } else { "" };
    format!("{level} --target-env {}{poison}", case.rules.env)
}

/// The flags with which `spvtrip diff` sees a difference, and none that the passes may make.
fn flags_for_difference(subject: &Subject, case: &Case, verdict: &Verdict) -> String {
    let level = format!("--keeps {}", subject.keeps());
    match &verdict.notes.cause {
        Some(kind) if subject.promise(case).allows_any_difference() => {
            format!("{level} --only {}", quote(&ascii(kind)))
        }
        _ => level,
    }
}

/// The start of what `tail -c +21 | sha256sum` prints for a module.
fn digest(module: &[u32]) -> String {
    hex::encode(&Sha256::digest(words_to_bytes(module.get(5..).unwrap_or_default()))[..8])
}

/// A name from the specification that the summary says was lost, and that the output lacks altogether.
fn lost_word(summary: &str, input: &[u32], output: &[u32]) -> Option<String> {
    let words = |text: &str| -> Vec<String> {
        text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .map(str::to_owned)
            .collect()
    };
    let (before, after) = (words(&disassemble(input)), words(&disassemble(output)));
    let mut lost = words(summary.rsplit_once(" lost ")?.1).into_iter();
    lost.find(|word| {
        word.starts_with(char::is_uppercase) && before.contains(word) && !after.contains(word)
    })
}

fn quote(text: &str) -> String {
    // `shlex` would also quote a flag such as `--target-env=spv1.0`.
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_./=".contains(c);
    if !text.is_empty() && text.chars().all(plain) {
        return text.to_owned();
    }
    shlex::try_quote(text).map(Into::into).unwrap_or_default()
}

/// Escapes line breaks and whatever else could end a comment or confuse a compiler.
fn ascii(text: &str) -> String {
    text.chars()
        .map(|c| {
            if c == ' ' || c.is_ascii_graphic() {
                c.to_string()
            } else {
                c.escape_default().to_string()
            }
        })
        .collect()
}
