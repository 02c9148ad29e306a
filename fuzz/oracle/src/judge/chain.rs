//! Which step of a chain a fault comes from. One that comes from the scaffold is no finding.

use spvtrip_codec::deserialize;

use super::{INPUT, Trial, glsl, verdict_of};
use crate::execute::{self, Execution};
use crate::subject::{Answer, Intermediate, Route};
use crate::{Log, SetupError, Stage, Verdict, VerdictKind, panics};

/// What a module that one step left for the next shows of a finding's fault.
#[derive(Clone, Copy, PartialEq)]
enum Shows {
    Sound,
    Faulty,
    /// The output is faulty, and nothing can say whether this source is.
    InDoubt,
    Unknown,
}

impl Trial<'_> {
    /// Says which step is guilty of a finding. `failed` is the step that did not end well, if any.
    pub(super) fn attribute(
        &mut self,
        verdict: Verdict,
        failed: Option<u8>,
        intermediates: &[(u8, Intermediate)],
    ) -> Result<Verdict, SetupError> {
        let subject = self.subject;
        if let Some(step) = failed.filter(|&step| subject.is_scaffold(step)) {
            return Ok(self.unreached(
                &format!("the scaffold step {}", subject.step_name(step)),
                verdict,
            ));
        }
        if !verdict.is_finding()
            || verdict.notes.second_trip
            || subject.steps().len() == 1
            || subject.is_device()
        {
            return Ok(verdict);
        }

        // The suspects lie between the last sound module and the first faulty one.
        let (mut suspects, mut is_found) = (subject.steps(), false);
        for &(step, ref intermediate) in intermediates {
            match self.shows(intermediate, &verdict, failed.is_some())? {
                Shows::Sound => suspects.start = step + 1,
                Shows::Faulty => {
                    (suspects, is_found) = (suspects.start.min(step)..step + 1, true);
                    break;
                }
                Shows::InDoubt if subject.is_scaffold(step) => {
                    let who = format!(
                        "the scaffold step {} or a later one",
                        subject.step_name(step)
                    );
                    return Ok(self.unreached(&who, verdict));
                }
                Shows::InDoubt | Shows::Unknown => {}
            }
        }
        if let Some(step) = failed.filter(|_| !is_found) {
            suspects = step..step + 1;
        }
        let is_opaque = |(_, it): &(_, _)| matches!(it, Intermediate::LlvmBitcode);
        let has_scaffold = subject.steps().any(|step| subject.is_scaffold(step));
        // An assembler has nothing to fail on, once it has taken the text.
        if has_scaffold
            && !subject.takes_llvm_ir()
            && intermediates.iter().all(is_opaque)
            && let Some(alone) = self.fault_of_scaffold(&verdict, failed.is_some())?
        {
            return Ok(self.unreached("the scaffold alone", alone));
        }
        let tested: Vec<u8> = suspects
            .clone()
            .filter(|&it| !subject.is_scaffold(it))
            .collect();
        Ok(match tested[..] {
            [] => {
                let step = subject.step_name(suspects.end - 1);
                self.unreached(&format!("the scaffold step {step}"), verdict)
            }
            [step] if Some(step) != failed => {
                verdict.noting(|notes| notes.guilty_step = Some(subject.step_name(step).to_owned()))
            }
            _ => verdict,
        })
    }

    /// Only an invalid module excuses a later step that fails.
    fn shows(
        &mut self,
        module: &Intermediate,
        finding: &Verdict,
        has_failed: bool,
    ) -> Result<Shows, SetupError> {
        let words = match module {
            Intermediate::SpirV(words) => words,
            Intermediate::Glsl(source, stage) if finding.kind == VerdictKind::WrongResult => {
                (self.enter)(Stage::Output);
                return Ok(panics::catch(|| self.second_opinion(source, stage))
                    .ok()
                    .flatten()
                    // naga starts every variable at zero, which may be just what a lost store had.
                    .filter(|it| {
                        *it != Shows::Sound || !finding.log.contains("found an undefined value")
                    })
                    .unwrap_or(Shows::InDoubt));
            }
            // A source states its blocks' layout, and its compiler is not told the validator's options.
            Intermediate::Glsl(..)
                if finding.kind == VerdictKind::InvalidOutput
                    && finding.log.contains("layout rules") =>
            {
                return Ok(Shows::InDoubt);
            }
            // A compiler that takes a source must make a valid module of it.
            _ if finding.kind == VerdictKind::InvalidOutput => {
                return Ok(Shows::Sound);
            }
            _ => return Ok(Shows::Unknown),
        };
        let early = self.check_output(&self.output_case(words.clone()))?;
        Ok(match early.kind {
            VerdictKind::InvalidOutput => Shows::Faulty,
            VerdictKind::Unjudged => Shows::Unknown,
            kind if !has_failed && kind.is_finding() && (!early.minor || finding.minor) => {
                Shows::Faulty
            }
            _ => Shows::Sound,
        })
    }

    /// What a GLSL shader computes when naga compiles it, held against the input.
    fn second_opinion(&self, source: &str, stage: &str) -> Option<Shows> {
        let words = glsl::compile(source, stage)?;
        let (input, witness) = (
            deserialize(&self.case.words).ok()?,
            deserialize(&words).ok()?,
        );
        match execute::compare(&input, &witness, self.subject.semantics(self.case)) {
            Execution::Differs(_) => Some(Shows::Faulty),
            Execution::Agrees(executed) => (executed.compared > 0).then_some(Shows::Sound),
        }
    }

    /// A fault that shows with no step under test, and that would explain the finding. The scaffold may
    /// fail only for lack of those steps, so its failure counts only in the finding's own words.
    fn fault_of_scaffold(
        &mut self,
        finding: &Verdict,
        has_failed: bool,
    ) -> Result<Option<Verdict>, SetupError> {
        let mut route = Route::default();
        route.scaffold_only = true;
        Ok(match self.routed_trip(&mut route)? {
            Ok(Answer::Module(words)) if !has_failed => {
                let alone = self.check_output(&self.output_case(words))?;
                Some(alone).filter(|it| it.is_finding() && (!it.minor || finding.minor))
            }
            Err(failure) if self.subject.is_scaffold(failure.step) => {
                let alone = verdict_of(self.subject, failure);
                let cause = |it: &Verdict| {
                    it.signature
                        .split_once(&format!(": {}: ", it.kind))
                        .map(|it| it.1.to_owned())
                };
                Some(alone).filter(|it| !it.is_vague() && cause(it) == cause(finding))
            }
            _ => None,
        })
    }

    /// The verdict on a module that `who` failed on, as `failure` shows.
    pub(super) fn unreached(&self, who: &str, failure: Verdict) -> Verdict {
        let verdict = match failure.kind {
            VerdictKind::Unsupported => failure,
            kind => {
                let Verdict {
                    summary,
                    log,
                    notes,
                    ..
                } = failure;
                let log =
                    format!("it did not reach the subject: {who} gives {kind}: {summary}\n{log}");
                self.verdict(VerdictKind::Unjudged, INPUT, Log::stored(log, Some(notes)))
            }
        };
        verdict.noting(|notes| notes.unreached = true)
    }
}
