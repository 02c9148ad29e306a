//! The order of the checks, from a case and a subject to a verdict.

mod answer;
mod base;
mod chain;
mod glsl;
mod source;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use spvtrip_driver::Api;

use self::answer::is_same_module;
pub use self::base::{held_against, needs_base};
pub use self::source::judge_source;
use crate::subject::{Answer, BETWEEN_STEPS, Driver, Failure, Route};
use crate::{
    Case, Ending, Keeps, Log, MAX_PASSES, Notes, PassList, Subject, TargetEnv, Validator,
    ValidatorOptions, Validity, Verdict, VerdictKind, panics,
};

/// The step of a verdict on what was sent to the subject.
const INPUT: &str = "input";
/// The step of a verdict on what the subject wrote.
const OUTPUT: &str = "output";

const NOTHING_COMPARED: &str = "its steps end well; nothing was compared, since it keeps nothing";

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
    /// Of [`Validator::Both`], asks the newer one only where the linked one does not accept. A
    /// finding must then be judged again without this.
    pub screen: bool,
    /// Starts a command's steps through fork servers where it can. A finding must then be judged
    /// again without this.
    pub fork_server: bool,
    /// Only a finding up to this [step](Subject::step_of) is of interest, as when shrinking. A command's
    /// later steps are not run, and there is no second trip.
    pub last_step: Option<u8>,
    /// A pass carries the output too, as a finding does.
    pub keeps_output: bool,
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
    guarded(subject, case, || trial.run())
}

/// The subject's panics are caught further in, so one that gets here is ours.
fn guarded(
    subject: &Subject,
    case: &Case,
    trial: impl FnOnce() -> Result<Verdict, SetupError>,
) -> Result<Verdict, SetupError> {
    let verdict = panics::catch(trial).unwrap_or_else(|panic| {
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
    })?;
    Ok(noting_passes(subject, case, verdict))
}

/// The module that a subject makes of a case, with no check of the case or the module.
pub fn output_of(
    subject: &Subject,
    case: &Case,
    settings: &Settings,
) -> Result<Option<Vec<u32>>, SetupError> {
    Ok(match subject.trip(case, settings, &mut |_| {})? {
        Ok(Answer::Module(words)) => Some(words),
        _ => None,
    })
}

/// Notes the pipeline on a finding, unless that comes from a step which runs no pass.
fn noting_passes(subject: &Subject, case: &Case, verdict: Verdict) -> Verdict {
    let runs_passes =
        |name| (subject.steps()).any(|it| subject.step_name(it) == name && subject.runs_passes(it));
    if subject.has_passes()
        && verdict.is_finding()
        && subject.guilty_step(&verdict).is_none_or(runs_passes)
    {
        return verdict.noting(|notes| notes.passes = Some(subject.pipeline(case).to_vec()));
    }
    verdict
}

/// The verdict for a process that died or hung inside [`judge`]. Only a death in one of the
/// subject's own stages is held against it.
pub fn post_mortem(
    subject: &Subject,
    case: &Case,
    stage: Stage,
    ending: Ending,
    stderr: &str,
) -> Verdict {
    let unjudged = |step, what: &str| {
        Verdict::from_log(
            subject.name(),
            VerdictKind::Unjudged,
            step,
            format!("{what}: {ending}\n{stderr}"),
        )
    };
    let verdict = match stage {
        Stage::Input => unjudged(INPUT, "the validator failed on the input"),
        Stage::Output => unjudged(OUTPUT, "the check of the output failed"),
        _ if ending.is_interruption() => unjudged(INPUT, "the run was interrupted"),
        // A command runs in processes of its own, which are not the one that died.
        _ if subject.is_command() => unjudged(INPUT, "the process that runs the commands failed"),
        Stage::Subject(step) => verdict_of(subject, subject.died(step, ending, stderr)),
        Stage::SecondTrip(step) => {
            verdict_of_second_trip(subject, subject.died(step, ending, stderr))
        }
    };
    noting_passes(subject, case, verdict)
}

struct Trial<'a> {
    subject: &'a Subject,
    case: &'a Case,
    settings: &'a Settings,
    enter: &'a mut dyn FnMut(Stage),
}

impl Trial<'_> {
    fn run(&mut self) -> Result<Verdict, SetupError> {
        if let Some(problem) = self.problem_of_pipeline()? {
            return Ok(self.verdict(VerdictKind::Unjudged, INPUT, problem));
        }
        if self.subject.takes_anything() {
            return self.valid_input();
        }
        (self.enter)(Stage::Input);
        let validity = self.validate(self.case)?;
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

    /// A case may come from anywhere, so only what this machine knows as a pass reaches a command.
    fn problem_of_pipeline(&self) -> Result<Option<String>, SetupError> {
        let (table, pipeline) = (self.subject.passes(), self.subject.pipeline(self.case));
        if pipeline.len() > MAX_PASSES {
            return Ok(Some(format!("a pipeline has at most {MAX_PASSES} passes")));
        }
        let mut strangers = pipeline.to_vec();
        strangers.retain(|name| table.get(name).is_none());
        let unknown = match table.not_passes.is_some() && !strangers.is_empty() {
            true => PassList::of(self.subject)?.first_unknown(&strangers),
            false => strangers.first(),
        };
        Ok(unknown.map(|name| format!("{} has no pass {name:?}", self.subject.name())))
    }

    /// Judges a validator on a module that is known to break a rule; `None` for anything else.
    fn must_refuse(&mut self, validity: &Validity) -> Result<Option<Verdict>, SetupError> {
        let broken = self.case.rules.broken.as_deref();
        // Our verifier's word is worth nothing on a rule that an option may have lifted.
        let is_in_doubt = *validity == Validity::Valid || self.case.rules.options.lift_rules();
        if !self.subject.is_validator() || broken.is_none() && is_in_doubt {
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
        Ok(match self.routed_trip(&mut Route::default())? {
            Ok(_) => Some(self.verdict(VerdictKind::AcceptsInvalid, INPUT, evidence)),
            Err(_) if broken.is_none() => None,
            Err(failure) if failure.is_refusal() => {
                Some(Verdict::pass("it refuses the broken module"))
            }
            Err(failure) => Some(verdict_of(self.subject, failure)),
        })
    }

    fn valid_input(&mut self) -> Result<Verdict, SetupError> {
        let (subject, case) = (self.subject, self.case);
        if let Some(why) = subject.promise(case).unmet_precondition(&case.words) {
            return Ok(self.verdict(VerdictKind::Unsupported, INPUT, why));
        }
        if let Some(why) = self.unfit_for_vulkan()? {
            return Ok(self.verdict(VerdictKind::Unsupported, INPUT, why));
        }
        let mut route = Route::default();
        let trip = self.routed_trip(&mut route)?;
        let failed = trip.as_ref().err().map(|failure| failure.step);
        let verdict = match trip {
            Err(failure) if failure.log.notes().unspelled => {
                return Ok(self.verdict(failure.kind, INPUT, failure.log));
            }
            Ok(Answer::Module(words)) => self.judge_module(words)?,
            Ok(Answer::Buffers(results)) => return Ok(self.check_buffers(&results)),
            Ok(Answer::Ended) => return Ok(Verdict::pass(NOTHING_COMPARED)),
            Err(failure) => self.judge_failure(failure)?,
        };
        let mut verdict = self.attribute(verdict, failed, &route.intermediates)?;
        if verdict.is_finding() {
            let spelled = route.source.map(|it| it.text);
            verdict.notes.llvm_ir = spelled.filter(|it| it.len() <= Notes::MAX_TEXT_BYTES);
            verdict.notes.mlir = route.mlir;
        }
        Ok(verdict)
    }

    /// A Vulkan driver may be given only what is valid for Vulkan, whatever the case's environment.
    fn unfit_for_vulkan(&self) -> Result<Option<String>, SetupError> {
        let is_vulkan =
            matches!(self.subject.driver(), Driver::Device(it) if it.api == Api::Vulkan);
        if !is_vulkan || self.case.rules.env.is_vulkan() {
            return Ok(None);
        }
        let mut case = self.case.clone();
        case.rules.env = TargetEnv::vulkan_of(&case.words);
        Ok(match self.validate(&case)? {
            Validity::Valid => None,
            Validity::Invalid(message) | Validity::TooNew(message) => {
                Some(format!("it is not valid for Vulkan: {message}"))
            }
        })
    }

    fn judge_failure(&mut self, mut failure: Failure) -> Result<Verdict, SetupError> {
        if self.was_not_told(self.case, &failure)? {
            let (flags, said) = (
                self.case.rules.options.flags().join(" "),
                failure.log.text(),
            );
            let log = format!("it does not take what {flags} allows\n{said}");
            let step = self.subject.step_name(failure.step);
            return Ok(self.verdict(VerdictKind::Unsupported, step, log));
        }
        if failure.is_refusal() && self.subject.promise(self.case).excuses(failure.log.said()) {
            failure.kind = VerdictKind::Unsupported;
        }
        Ok(verdict_of(self.subject, failure))
    }

    fn judge_module(&mut self, words: Vec<u32>) -> Result<Verdict, SetupError> {
        if self.subject.keeps() == Keeps::Nothing {
            return Ok(Verdict::pass(NOTHING_COMPARED));
        }
        let output = self.output_case(words);
        let verdict = self.check_output(&output)?;
        self.read_back(output, verdict)
    }

    /// Has the subject read its output, unless that is already known to be faulty.
    fn read_back(&mut self, output: Case, mut verdict: Verdict) -> Result<Verdict, SetupError> {
        if (verdict.kind == VerdictKind::Pass || verdict.minor)
            && !is_same_module(&self.case.words, &output.words)
            && self.settings.last_step.is_none()
            && self.subject.takes_second_trip(self.case)
            && let Err(failure) = self.second_trip(&output)?
            && !self.subject.is_scaffold(failure.step)
            && !self.was_not_told(&output, &failure)?
        {
            verdict = Verdict {
                executed: verdict.executed,
                ..verdict_of_second_trip(self.subject, failure)
            };
        }
        if verdict.is_finding() || self.settings.keeps_output {
            verdict.output = Some(output.words);
        }
        Ok(verdict)
    }

    /// What the subject wrote, under the rules that it must follow.
    fn output_case(&self, words: Vec<u32>) -> Case {
        let mut output = self.case.with_words(words);
        output.rules.env = self.subject.output_env(self.case, &output.words);
        output
    }

    /// Whether a refusal is of something that only the validator's options allow, or of their flags.
    /// A subject is held to those only if it is told of them, and only for the layout of blocks.
    fn was_not_told(&mut self, case: &Case, failure: &Failure) -> Result<bool, SetupError> {
        let options = case.rules.options;
        if failure.kind != VerdictKind::RejectsValid
            || options == ValidatorOptions::default()
            || self.subject.takes_options() && !options.lift_rules()
        {
            return Ok(false);
        }
        (self.enter)(Stage::Output);
        let is_named = |flag: &String| flag.starts_with("--") && failure.log.said().contains(flag);
        let mut strict = case.clone();
        strict.rules.options = ValidatorOptions::default();
        Ok(options.flags().iter().any(is_named) || self.validate(&strict)? != Validity::Valid)
    }

    fn validate(&self, case: &Case) -> Result<Validity, SetupError> {
        // The newer validator may be the very subject, which would always agree with itself.
        match self.settings.screen || self.subject.is_validator() {
            true => self.settings.validator.screen(case),
            false => self.settings.validator.validate(case),
        }
    }

    fn second_trip(&mut self, output: &Case) -> Result<Result<Answer, Failure>, SetupError> {
        let enter = &mut |step| (self.enter)(Stage::SecondTrip(step));
        self.subject.second_trip(output, self.settings, enter)
    }

    fn routed_trip(&mut self, route: &mut Route) -> Result<Result<Answer, Failure>, SetupError> {
        let enter = &mut |step| {
            (self.enter)(if step == BETWEEN_STEPS {
                Stage::Output
            } else {
                Stage::Subject(step)
            })
        };
        (self.subject).routed_trip(self.case, self.settings, route, enter)
    }

    fn verdict(&self, kind: VerdictKind, step: &str, log: impl Into<Log>) -> Verdict {
        Verdict::from_log(self.subject.name(), kind, step, log)
    }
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
