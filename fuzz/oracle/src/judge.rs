//! The order of the checks, from a case and a subject to a verdict.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use spvtrip_codec::deserialize;

use crate::compare::compare;
use crate::execute::{self, Buffers, Execution, Launch};
use crate::subject::{Answer, Failure};
use crate::{
    Case, Ending, Executed, Keeps, Log, Subject, Validator, Validity, Verdict, VerdictKind, panics,
};

/// The step of a verdict on what was sent to the subject.
const INPUT: &str = "input";
/// The step of a verdict on what the subject wrote.
const OUTPUT: &str = "output";

/// Where [`judge`] is. A process that supervises it passes the last one to [`post_mortem`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Stage {
    /// The validator reads the input.
    Input,
    /// The subject runs the step with this index.
    Subject(u8),
    /// The validator, the comparison or the interpreter reads the output.
    Output,
    /// The subject runs the step with this index on its own output.
    SecondTrip(u8),
}

/// How to judge.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Settings {
    /// Says whether inputs and outputs are valid.
    pub validator: Validator,
    /// Replaces the time limit of a command subject's steps.
    pub timeout: Option<Duration>,
}

/// A subject or the validator could not be run. This says nothing about bugs.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
#[error("{0}")]
pub struct SetupError(String);

impl SetupError {
    pub(crate) fn new(message: String) -> Self {
        Self(message)
    }
}

/// Sends a case through a subject and judges what comes back. `enter` hears of each stage first.
pub fn judge(
    subject: &Subject,
    case: &Case,
    settings: &Settings,
    enter: &mut dyn FnMut(Stage),
) -> Result<Verdict, SetupError> {
    let mut trial = Trial {
        subject,
        case,
        settings,
        enter,
    };
    // The subject's panics are caught further in, so one that gets here is ours.
    panics::catch(|| trial.run()).unwrap_or_else(|panic| {
        let log = format!(
            "spvtrip itself failed: {}",
            panic.trim_end().replacen('\n', " ", 1)
        );
        Ok(Verdict::from_log(
            subject.name(),
            VerdictKind::Unjudged,
            OUTPUT,
            log,
        ))
    })
}

/// The verdict for a process that died or hung inside [`judge`]. Only a death in one of the
/// subject's own stages is held against it.
pub fn post_mortem(subject: &Subject, stage: Stage, ending: Ending, stderr: &str) -> Verdict {
    let unjudged = |step, what: &str| {
        Verdict::from_log(
            subject.name(),
            VerdictKind::Unjudged,
            step,
            format!("{what}: {ending}\n{stderr}"),
        )
    };
    match stage {
        Stage::Input => unjudged(INPUT, "the validator failed on the input"),
        Stage::Output => unjudged(OUTPUT, "the check of the output failed"),
        _ if ending.is_interruption() => unjudged(INPUT, "the run was interrupted"),
        // A command runs in processes of its own, which are not the one that died.
        _ if subject.is_command() => unjudged(INPUT, "the process that runs the commands failed"),
        Stage::Subject(step) => verdict_of(subject, subject.died(step, ending, stderr)),
        Stage::SecondTrip(step) => {
            verdict_of_second_trip(subject, subject.died(step, ending, stderr))
        }
    }
}

struct Trial<'a> {
    subject: &'a Subject,
    case: &'a Case,
    settings: &'a Settings,
    enter: &'a mut dyn FnMut(Stage),
}

impl Trial<'_> {
    fn run(&mut self) -> Result<Verdict, SetupError> {
        if self.subject.takes_anything() {
            return self.valid_input();
        }
        (self.enter)(Stage::Input);
        let validity = self.settings.validator.validate(self.case)?;
        if let Some(verdict) = self.must_refuse(&validity)? {
            return Ok(verdict);
        }
        let reason = match validity {
            Validity::Valid => return self.valid_input(),
            Validity::Invalid(message) => format!("the input is invalid: {message}"),
            Validity::TooNew(message) => {
                format!("the input is newer than the validator: {message}")
            }
        };
        Ok(self.verdict(VerdictKind::Unjudged, INPUT, reason))
    }

    /// Judges a validator on a module that is known to break a rule; `None` for anything else.
    fn must_refuse(&mut self, validity: &Validity) -> Result<Option<Verdict>, SetupError> {
        let broken = self.case.rules.broken.as_deref();
        if !self.subject.is_validator() || broken.is_none() && *validity == Validity::Valid {
            return Ok(None);
        }
        let violations = spvtrip_codec::verify_words(&self.case.words);
        let violation = violations
            .iter()
            .find(|found| broken.is_none_or(|rule| found.rule.to_string() == rule));
        let evidence = match (violation, validity, broken) {
            (_, Validity::TooNew(_), _) => return Ok(None),
            (Some(violation), ..) => format!(
                "it accepts a module that breaks the rule {}\n{violation}",
                violation.rule
            ),
            (None, Validity::Invalid(message), Some(rule)) => {
                format!("it accepts a module that breaks the rule {rule}: {message}")
            }
            _ => return Ok(None),
        };
        Ok(match self.trip(self.case, Stage::Subject)? {
            Ok(_) => Some(self.verdict(VerdictKind::AcceptsInvalid, INPUT, evidence)),
            Err(_) if broken.is_none() => None,
            Err(failure) if failure.is_refusal() => Some(Verdict::pass()),
            Err(failure) => Some(verdict_of(self.subject, failure)),
        })
    }

    fn valid_input(&mut self) -> Result<Verdict, SetupError> {
        let words = match self.trip(self.case, Stage::Subject)? {
            Ok(Answer::Module(words)) => words,
            Ok(Answer::Buffers(results)) => return Ok(self.check_buffers(&results)),
            Ok(Answer::Ended) => return Ok(Verdict::pass()),
            Err(failure) => return Ok(verdict_of(self.subject, failure)),
        };
        if self.subject.keeps() == Keeps::Nothing || is_same_module(&self.case.words, &words) {
            return Ok(Verdict::pass());
        }

        (self.enter)(Stage::Output);
        let mut output = self.case.with_words(words);
        output.rules.env = output.rules.env.at_version_of(&output.words);
        let mut verdict = self.check_output(&output)?;
        if (verdict.kind == VerdictKind::Pass || verdict.minor)
            && self.subject.takes_second_trip()
            && let Err(failure) = self.trip(&output, Stage::SecondTrip)?
        {
            verdict = Verdict {
                executed: verdict.executed,
                ..verdict_of_second_trip(self.subject, failure)
            };
        }
        if verdict.is_finding() {
            verdict.output = Some(output.words);
        }
        Ok(verdict)
    }

    fn check_buffers(&mut self, results: &[(Launch, Buffers)]) -> Verdict {
        (self.enter)(Stage::Output);
        if results.is_empty() {
            let reason = "the module has no compute entry point whose results are defined";
            return self.verdict(VerdictKind::Unjudged, INPUT, reason.to_owned());
        }
        let mut reports = results
            .iter()
            .filter_map(|(launch, left)| launch.check(left));
        let wrong = |report| self.verdict(VerdictKind::WrongResult, OUTPUT, report);
        Verdict {
            executed: Some(Executed::Compared),
            ..reports.next().map_or_else(Verdict::pass, wrong)
        }
    }

    fn check_output(&self, output: &Case) -> Result<Verdict, SetupError> {
        Ok(match self.settings.validator.validate(output)? {
            Validity::Invalid(message) => self.verdict(VerdictKind::InvalidOutput, OUTPUT, message),
            Validity::TooNew(message) => self.verdict(
                VerdictKind::Unjudged,
                OUTPUT,
                format!("the output is newer than the validator: {message}"),
            ),
            Validity::Valid if self.subject.compares_itself() => Verdict::pass(),
            Validity::Valid => self.execute(&output.words, self.compare(&output.words)),
        })
    }

    fn compare(&self, output: &[u32]) -> Verdict {
        let differences = match compare(&self.case.words, output, self.subject.keeps()) {
            Ok(differences) => differences,
            Err(error) => {
                let log = format!("spvtrip cannot read a valid module: {error}");
                return self.verdict(VerdictKind::Unjudged, OUTPUT, log);
            }
        };
        let Some(first) = differences.first() else {
            return Verdict::pass();
        };
        let report: String = differences
            .iter()
            .map(|difference| format!("{difference}\n"))
            .collect();
        let log = Log::from(report).caused_by(&first.key);
        let verdict = self.verdict(VerdictKind::Changed, OUTPUT, log);
        Verdict {
            minor: first.minor,
            ..verdict
        }
    }

    /// Runs input and output, unless the comparison has already found more than a lost hint.
    fn execute(&self, output: &[u32], compared: Verdict) -> Verdict {
        if self.subject.keeps() != Keeps::Behaviour
            || !(compared.kind == VerdictKind::Pass || compared.minor)
        {
            return compared;
        }
        let (Ok(input), Ok(output)) = (deserialize(&self.case.words), deserialize(output)) else {
            return compared;
        };
        let (executed, verdict) = match execute::compare(&input, &output) {
            Execution::NotRunnable => return compared,
            Execution::Skipped(skip) => (Executed::Skipped(skip.name().to_owned()), compared),
            Execution::Same => (Executed::Compared, compared),
            Execution::Differs(report) => (
                Executed::Compared,
                self.verdict(VerdictKind::WrongResult, OUTPUT, report),
            ),
        };
        Verdict {
            executed: Some(executed),
            ..verdict
        }
    }

    fn trip(
        &mut self,
        case: &Case,
        stage: fn(u8) -> Stage,
    ) -> Result<Result<Answer, Failure>, SetupError> {
        self.subject.trip(case, self.settings.timeout, &mut |step| {
            (self.enter)(stage(step))
        })
    }

    fn verdict(&self, kind: VerdictKind, step: &str, log: impl Into<Log>) -> Verdict {
        Verdict::from_log(self.subject.name(), kind, step, log)
    }
}

/// Whether two modules differ at most in the generator's number, so that no check could tell them apart.
fn is_same_module(a: &[u32], b: &[u32]) -> bool {
    a.len() == b.len() && a[..2] == b[..2] && a[3..] == b[3..]
}

fn verdict_of(subject: &Subject, failure: Failure) -> Verdict {
    Verdict::from_log(
        subject.name(),
        failure.kind,
        subject.step_name(failure.step),
        failure.log,
    )
}

/// A crash is the same bug whoever wrote the module, but a refusal of one's own output is a bug of
/// its own, in whatever words.
fn verdict_of_second_trip(subject: &Subject, failure: Failure) -> Verdict {
    let step = subject.step_name(failure.step);
    let is_refusal = failure.is_refusal();
    let log = failure.log.on_second_trip();
    if is_refusal {
        Verdict::from_log(
            subject.name(),
            VerdictKind::RejectsValid,
            &format!("{step} again"),
            log,
        )
    } else {
        Verdict::from_log(subject.name(), failure.kind, step, log)
    }
}
