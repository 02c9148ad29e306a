//! Runs a subject that is a list of command lines.

use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;
use std::{env, fs};

use spvtrip_codec::words_from_bytes;

use super::route::pass_through;
use super::{Answer, Failure, Paths, Route, Steps, Subject, languages};
use crate::process::{Limits, Scratch};
use crate::{Case, Ending, Keeps, Log, Settings, SetupError, Source, VerdictKind};
use crate::{fork_server, signature, stack};

#[derive(Clone, Debug, Default)]
pub(crate) struct Commands {
    /// Each is a program and its arguments, with placeholders.
    pub(crate) templates: Vec<Vec<String>>,
    pub(crate) environment: Vec<(String, String)>,
    /// Where the steps run: beside their configuration file, or else in the scratch directory.
    pub(crate) directory: Option<PathBuf>,
    /// When their configuration file was modified.
    pub(super) configured: Option<SystemTime>,
    pub(super) version: Option<Vec<String>>,
    pub(super) list_passes: Option<Vec<String>>,
    pub(super) read_back: Option<Vec<String>>,
}

impl Commands {
    /// The steps for one case, or those from where a source file enters.
    pub(crate) fn steps(
        &self,
        subject: &Subject,
        case: &Case,
        source: Option<&Source>,
    ) -> Steps<'_> {
        let (mut templates, mut first) = (self.templates.clone(), 0);
        if let Some(entrance) = source.and_then(|it| subject.entrance(it.language)) {
            first = entrance.step;
            templates.drain(..usize::from(first));
            let arguments = templates.iter_mut().flatten();
            (arguments.filter(|it| **it == entrance.argument))
                .for_each(|it| *it = "{in}".to_owned());
        }
        let passes = subject.passes().arguments(subject.pipeline(case));
        let triple = languages::triple(source.map_or("", |it| &it.text));
        Steps {
            first,
            environment: &self.environment,
            directory: self.directory.as_deref(),
            ..Steps::of(&templates, case, &passes, &triple)
        }
    }

    /// The steps that read the subject's own output.
    pub(crate) fn second_steps(&self, subject: &Subject, output: &Case) -> Steps<'_> {
        let own = self.steps(subject, output, None);
        match &self.read_back {
            Some(line) => Steps {
                lines: subject.lines(&[line], output).lines,
                first: self.templates.len() as u8,
                writes: false,
                ..own
            },
            None => own,
        }
    }

    /// The line of the `version` command's answer that has a number; empty without that command.
    pub(super) fn version(&self) -> Result<String, SetupError> {
        let answer = self.version.as_deref().map(|it| self.ask(it)).transpose()?;
        let answer = answer.unwrap_or_default();
        let mut lines = answer.lines();
        let numbered = (lines.clone()).find(|line| line.contains(|c: char| c.is_ascii_digit()));
        let line = numbered.or(lines.next()).unwrap_or_default();
        Ok(line.trim().chars().take(200).collect())
    }

    pub(super) fn pass_listing(&self) -> Result<Option<String>, SetupError> {
        self.list_passes
            .as_deref()
            .map(|it| self.ask(it))
            .transpose()
    }

    /// What a command prints that must end well.
    fn ask(&self, arguments: &[String]) -> Result<String, SetupError> {
        let (scratch, directory) = (Scratch::new()?, self.directory.as_deref());
        let command = command(arguments, &self.environment, directory, &scratch);
        let run = scratch.run(command, Limits::default())?;
        if run.ending != Ending::Exit(0) {
            let (command, log) = (arguments.join(" "), run.log.trim_end());
            let ending = run.ending;
            return Err(SetupError::new(format!(
                "`{command}` failed with {ending}: {log}"
            )));
        }
        Ok(run.log)
    }

    /// The file that a step means by a program's name or a path.
    pub(super) fn locate(&self, name: &str) -> Option<PathBuf> {
        locate(name, &self.environment, self.directory.as_deref())
    }

    /// Why each step starts plainly, as far as that has shown.
    pub(crate) fn obstacles(&self, limits: Limits) -> Vec<Option<&'static str>> {
        let (environment, directory) = (&self.environment, self.directory.as_deref());
        let key = |step: &[String]| server_key(step, environment, directory, limits);
        let obstacle =
            |step| key(step).map_or(Some("its program is not found"), |it| it.obstacle());
        self.templates.iter().map(|step| obstacle(step)).collect()
    }

    /// The programs, and the arguments that name a file, such as an interpreter's script.
    pub(super) fn files(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for step in self.templates.iter().chain(&self.read_back) {
            files.extend(self.locate(&step[0]));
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
}

pub(super) fn trip(
    subject: &Subject,
    steps: &Steps<'_>,
    case: &Case,
    settings: &Settings,
    route: &mut Route,
    enter: &mut dyn FnMut(u8),
) -> Result<Result<Answer, Failure>, SetupError> {
    let limits = subject.limits(case, settings.timeout);
    let mut steps = steps.clone();
    if let Some(last) = settings.last_step.filter(|&it| it < subject.steps().end) {
        steps
            .lines
            .truncate(usize::from(last.saturating_sub(steps.first)) + 1);
        steps.writes = false;
    }
    let steps = &steps;
    let mut run =
        |route: &mut Route, forks| run_steps(subject, steps, case, limits, forks, route, enter);
    if !settings.fork_server {
        return run(route, false);
    }
    let untravelled = route.clone();
    let outcome = run(route, true);
    let mut untrusted = std::mem::take(&mut route.forked);
    untrusted.retain(|(_, server)| !server.is_trusted());
    let failure = match &outcome {
        _ if untrusted.is_empty() => return outcome,
        // Only an output shows that each step has done its work.
        Ok(Ok(_)) if settings.last_step.is_some() && !steps.writes => return outcome,
        Ok(Ok(_)) => {
            untrusted.iter().for_each(|(_, server)| server.trust());
            return outcome;
        }
        Ok(Err(failure)) => Some((failure.step, failure.kind)),
        Err(_) => None,
    };
    *route = untravelled;
    let plain = run(route, false)?;
    if plain.as_ref().err().map(|it| (it.step, it.kind)) != failure || failure.is_none() {
        let is_guilty = |(step, _): &(u8, _)| failure.is_some_and(|it| it.0 == *step);
        if untrusted.iter().any(is_guilty) {
            untrusted.retain(is_guilty);
        }
        untrusted.iter().for_each(|(_, server)| server.distrust());
    }
    Ok(plain)
}

fn run_steps(
    subject: &Subject,
    steps: &Steps<'_>,
    case: &Case,
    limits: Limits,
    forks: bool,
    route: &mut Route,
    enter: &mut dyn FnMut(u8),
) -> Result<Result<Answer, Failure>, SetupError> {
    let scratch = Scratch::new()?;
    let input = match &route.source {
        Some(it) => scratch.write(
            &format!("in.{}", it.language.extension()),
            it.text.as_bytes(),
        )?,
        None => scratch.write_module("in.spv", &case.words)?,
    };
    let output = scratch.path().join("out.spv");
    let [input_name, output_name, scratch_name] =
        [&*input, &*output, scratch.path()].map(Path::to_string_lossy);
    let paths = Paths {
        input: &input_name,
        output: &output_name,
        scratch: &scratch_name,
    };

    let mut last = (0, String::new());
    for (step, line) in (steps.first..=u8::MAX).zip(&steps.lines) {
        enter(step);
        let arguments: Vec<_> = line
            .iter()
            .map(|it| paths.fill(it, str::to_owned))
            .collect();
        if step > steps.first {
            route.collect(scratch.path(), step - 1, case);
        }
        if route.scaffold_only && !subject.is_scaffold(step) {
            pass_through(line, &arguments);
            continue;
        }
        let command = || command(&arguments, steps.environment, steps.directory, &scratch);
        let server =
            forks.then(|| server_key(&arguments, steps.environment, steps.directory, limits));
        let server = server.flatten();
        let run = scratch.run_through(server.as_ref(), command(), limits)?;
        route
            .forked
            .extend(server.filter(|_| run.was_forked).map(|it| (step, it)));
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
            ending if scratch.is_full(ending, &log) => {
                return Err(SetupError::new(format!(
                    "{} found the disk full",
                    arguments[0]
                )));
            }
            ending => {
                let mut failure = subject.ended(step, ending, &log);
                if failure.kind == VerdictKind::Crash
                    && signature::is_bare_crash(&log)
                    && let Some(frames) =
                        stack::command::frames(command(), ending, &scratch, limits)
                {
                    failure.log = failure.log.with_stack(&frames);
                }
                return Ok(Err(failure));
            }
        }
    }
    if subject.keeps() == Keeps::Nothing || !steps.writes {
        return Ok(Ok(Answer::Ended));
    }

    let (step, log) = last;
    // A tool need not notice that its output was cut short.
    if scratch.is_full(Ending::Exit(0), &log) {
        return Err(SetupError::new("the disk is full".to_owned()));
    }
    // Reading a FIFO or a device might never end.
    if fs::metadata(&output).is_ok_and(|found| !found.is_file()) {
        let log = format!("the output is not a regular file\n{log}").into();
        return Ok(Err(Failure {
            kind: VerdictKind::InvalidOutput,
            step,
            log,
        }));
    }
    let written = fs::read(&output);
    scratch.check_not_swept()?;
    Ok(match written {
        Ok(bytes) => words_from_bytes(&bytes)
            .map(Answer::Module)
            .map_err(|error| Failure {
                kind: VerdictKind::InvalidOutput,
                step,
                log: format!("the output is not a module: {error}\n{log}").into(),
            }),
        Err(_) => Err(Failure {
            kind: subject.refusal_or_decline(step, &log),
            step,
            log: Log::from(log).ended(Ending::NoOutput),
        }),
    })
}

fn command(
    arguments: &[String],
    environment: &[(String, String)],
    directory: Option<&Path>,
    scratch: &Scratch,
) -> Command {
    let mut command = Command::new(program(&arguments[0], directory));
    command
        .args(&arguments[1..])
        .envs(environment.iter().cloned());
    command.current_dir(directory.unwrap_or(scratch.path()));
    command
}

fn server_key(
    arguments: &[String],
    environment: &[(String, String)],
    directory: Option<&Path>,
    limits: Limits,
) -> Option<fork_server::Key> {
    let file = path::absolute(locate(&arguments[0], environment, directory)?).ok()?;
    let name = program(&arguments[0], directory);
    Some(fork_server::Key::new(
        file,
        name,
        environment,
        directory,
        limits,
    ))
}

fn locate(
    name: &str,
    environment: &[(String, String)],
    directory: Option<&Path>,
) -> Option<PathBuf> {
    if name.contains('/') {
        return Some(program(name, directory)).filter(|path| path.is_file());
    }
    let own = environment.iter().find(|(name, _)| name == "PATH");
    let path = own
        .map(|(_, path)| path.into())
        .or_else(|| env::var_os("PATH"));
    let folder = directory.unwrap_or(Path::new("."));
    let places = env::split_paths(&path?)
        .map(|place| folder.join(place).join(name))
        .collect::<Vec<_>>();
    places.into_iter().find_map(|file| which::which(file).ok())
}

fn program(name: &str, directory: Option<&Path>) -> PathBuf {
    match directory {
        Some(directory) if name.contains('/') => directory.join(name),
        _ => name.into(),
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
