//! The checks for a user's own source file. There is no module to compare the output with, so it
//! only has to be valid, and the subject has to read it back.

use super::{INPUT, NOTHING_COMPARED, OUTPUT, Trial, guarded, verdict_of};
use crate::subject::{Answer, Failure, Route};
use crate::{
    Keeps, Settings, SetupError, Source, Stage, Subject, Subjects, Validity, Verdict, VerdictKind,
};

/// As [`judge`](super::judge), for a source file. One that the subject's parser refuses is `unjudged`.
pub fn judge_source(
    subject: &Subject,
    source: &Source,
    settings: &Settings,
    enter: &mut dyn FnMut(Stage),
) -> Result<Verdict, SetupError> {
    let (case, mut settings) = (&source.empty_case(), settings.clone());
    (settings.timeout).get_or_insert(subject.timeout_for_source(source));
    let mut trial = Trial {
        subject,
        case,
        settings: &settings,
        enter,
    };
    guarded(subject, case, || trial.run_source(source))
}

impl Trial<'_> {
    fn run_source(&mut self, source: &Source) -> Result<Verdict, SetupError> {
        if let Some(why) = Subjects::default().why_unread(self.subject, source.language) {
            let verdict = self.verdict(VerdictKind::Unsupported, INPUT, why.clone());
            return Ok(Verdict {
                summary: why,
                ..verdict
            });
        } else if let Some(problem) = self.problem_of_pipeline()? {
            return Ok(self.verdict(VerdictKind::Unjudged, INPUT, problem));
        }
        let words = match self.routed_trip(&mut Route::from_source(source))? {
            Ok(Answer::Module(words)) if self.subject.keeps() != Keeps::Nothing => words,
            Ok(_) => return Ok(Verdict::pass(NOTHING_COMPARED)),
            Err(failure) => return Ok(self.source_failure(source, failure)),
        };
        let output = self.output_case(words);
        (self.enter)(Stage::Output);
        let verdict = match self.validate(&output)? {
            Validity::Valid => Verdict::pass(format!(
                "the output is valid for {}; there is no module to compare it with",
                output.rules.env
            )),
            Validity::Invalid(message) => self.verdict(VerdictKind::InvalidOutput, OUTPUT, message),
            Validity::TooNew(message) => {
                let log = format!("the output is newer than the validator: {message}");
                self.verdict(VerdictKind::Unjudged, OUTPUT, log)
            }
        };
        self.read_back(output, verdict)
    }

    /// Nothing says that a file is fit for its target, so a refusal is no bug.
    fn source_failure(&self, source: &Source, mut failure: Failure) -> Verdict {
        let (subject, step) = (self.subject, failure.step);
        if failure.is_refusal() && subject.parses(source.language, step) {
            let log = format!(
                "{} refuses the file: {}",
                subject.name(),
                failure.log.said().trim()
            );
            // naga says where on a line of its own.
            let mut lines = log.lines();
            let first = lines.next().unwrap_or_default();
            let place = lines.next().and_then(|it| it.trim().strip_prefix("┌─ "));
            return Verdict {
                summary: place.map_or(first.to_owned(), |it| format!("{first}, at {it}")),
                ..self.verdict(VerdictKind::Unjudged, INPUT, log)
            };
        } else if failure.is_refusal() {
            failure.kind = VerdictKind::Unsupported;
        }
        let verdict = verdict_of(subject, failure);
        match subject.is_scaffold(step) {
            true => self.unreached(
                &format!("the scaffold step {}", subject.step_name(step)),
                verdict,
            ),
            false => verdict,
        }
    }
}
