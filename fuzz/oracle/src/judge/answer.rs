//! The checks of what a subject gave back: its validity, what it kept, and what it computes.

use spvtrip_codec::deserialize;
use spvtrip_verdict::LaunchNote;

use super::{INPUT, OUTPUT, Trial};
use crate::compare::{Difference, compare, compare_written, misplaced_annotations};
use crate::execute::{self, Execution, Results};
use crate::validator::has_garbage_capability;
use crate::{Case, Executed, Keeps, Log, SetupError, Stage, Validity, Verdict, VerdictKind};

impl Trial<'_> {
    pub(super) fn check_buffers(&mut self, results: &[Results]) -> Verdict {
        (self.enter)(Stage::Output);
        // A device has at least built the module.
        if !self.subject.is_device() && results.iter().all(|it| it.left.is_empty()) {
            let reason = "the module has no entry point whose results are defined";
            return self.verdict(VerdictKind::Unjudged, INPUT, reason.to_owned());
        }
        let module = deserialize(&self.case.words).expect("a module that was run can be read");
        let mut executed = Executed::default();
        for &Results {
            entry,
            ref launches,
            ref left,
        } in results
        {
            for (launch, left) in launches.all.iter().zip(left) {
                if let Some(report) = launch.check(&module, left) {
                    let (contents, subgroup_size) =
                        (launch.contents.to_owned(), launch.inputs.subgroup_size);
                    let note = LaunchNote {
                        entry,
                        contents,
                        subgroup_size,
                    };
                    return self
                        .wrong_result(report)
                        .noting(|notes| notes.launch = Some(note));
                }
            }
            executed += launches.extent();
        }
        let summary = match self.subject.is_device() {
            true => format!("the driver builds it; {executed}"),
            false => executed.to_string(),
        };
        Verdict {
            executed: Some(executed),
            ..Verdict::pass(summary)
        }
    }

    pub(super) fn check_output(&mut self, output: &Case) -> Result<Verdict, SetupError> {
        if is_same_module(&self.case.words, &output.words) {
            let summary = "the output is the input, word for word";
            let is_run = self.subject.keeps().has_values();
            return Ok(Verdict {
                executed: is_run.then(|| Executed::skipped(Executed::UNCHANGED, summary)),
                ..Verdict::pass(summary)
            });
        }
        (self.enter)(Stage::Output);
        Ok(match self.validate(output)? {
            Validity::TooNew(message)
                if !has_garbage_capability(&message, &self.case.words, &output.words) =>
            {
                let log = format!("the output is newer than the validator: {message}");
                self.verdict(VerdictKind::Unjudged, OUTPUT, log)
            }
            // With typed pointers every annotation has a string that some writers make invalid.
            Validity::Invalid(_) if let Some(verdict) = self.misplaced_annotation(output) => {
                verdict
            }
            Validity::Invalid(message) | Validity::TooNew(message) => {
                match self.subject.promise(self.case).breaker_of(&message) {
                    Some(pass) => {
                        let log = format!("the module is not fit for {pass}: {message}");
                        self.verdict(VerdictKind::Unsupported, OUTPUT, log)
                    }
                    None => self.verdict(VerdictKind::InvalidOutput, OUTPUT, message),
                }
            }
            Validity::Valid if self.subject.compares_itself() => self.kept(output),
            Validity::Valid => self.execute(&output.words, self.compare(output)),
        })
    }

    /// The pass of a valid output in which the comparison found nothing.
    fn kept(&self, output: &Case) -> Verdict {
        let kept = match self.subject.keeps() {
            Keeps::Words => ", and has the same words",
            Keeps::Behaviour if self.subject.promise(self.case).allows_any_difference() => {
                ", and has the same interface but for what the passes may change"
            }
            Keeps::Behaviour => ", and has the same interface",
            Keeps::Structure => ", and has the same structure",
            Keeps::Values | Keeps::Nothing => "",
        };
        let env = output.rules.env;
        Verdict::pass(format!("the output is valid for {env}{kept}"))
    }

    fn compare(&self, output: &Case) -> Verdict {
        let compared = match self.subject.keeps() {
            Keeps::Behaviour if self.subject.takes_llvm_ir() => {
                compare_written(&self.case.words, &output.words)
            }
            keeps => compare(&self.case.words, &output.words, keeps),
        };
        let mut differences = match compared {
            Ok(differences) => differences,
            Err(error) => {
                let log = format!("spvtrip cannot read a valid module: {error}");
                return self.verdict(VerdictKind::Unjudged, OUTPUT, log);
            }
        };
        let promise = self.subject.promise(self.case);
        differences.retain(|difference| !promise.allows(&difference.key));
        self.changed(&differences)
            .unwrap_or_else(|| self.kept(output))
    }

    fn misplaced_annotation(&self, output: &Case) -> Option<Verdict> {
        let is_compared = self.subject.takes_llvm_ir() && self.subject.keeps() == Keeps::Behaviour;
        let differences =
            is_compared.then(|| misplaced_annotations(&self.case.words, &output.words));
        self.changed(&differences?.ok()?)
    }

    fn changed(&self, differences: &[Difference]) -> Option<Verdict> {
        let first = differences.first()?;
        let report: String = differences
            .iter()
            .map(|difference| format!("{difference}\n"))
            .collect();
        let log = Log::from(report).caused_by(&first.key);
        let verdict = self.verdict(VerdictKind::Changed, OUTPUT, log);
        Some(Verdict {
            minor: first.minor,
            ..verdict
        })
    }

    /// Runs input and output, unless the comparison has already found more than a lost hint.
    fn execute(&self, output: &[u32], compared: Verdict) -> Verdict {
        if !self.subject.keeps().has_values()
            || !(compared.kind == VerdictKind::Pass || compared.minor)
        {
            return compared;
        }
        let (Ok(input), Ok(output)) = (deserialize(&self.case.words), deserialize(output)) else {
            return compared;
        };
        let execution = match self.subject.promise(self.case).changer_of_values() {
            Some(pass) => {
                let why = format!("{pass} may change them");
                Execution::Agrees(Executed::skipped("not-promised", why))
            }
            None => execute::compare(&input, &output, self.subject.semantics(self.case)),
        };
        match execution {
            Execution::Differs(report) => self.wrong_result(report),
            Execution::Agrees(executed) => Verdict {
                summary: match compared.minor {
                    true => compared.summary.clone(),
                    false => format!("{}; {executed}", compared.summary),
                },
                executed: Some(executed),
                ..compared
            },
        }
    }

    fn wrong_result(&self, report: String) -> Verdict {
        // The comparison ends at the first word that differs.
        let executed = Executed {
            compared: 1,
            ..Executed::default()
        };
        Verdict {
            executed: Some(executed),
            ..self.verdict(VerdictKind::WrongResult, OUTPUT, report)
        }
    }
}

/// Whether two modules differ at most in the generator's number, so that no check could tell them apart.
pub(super) fn is_same_module(a: &[u32], b: &[u32]) -> bool {
    a.len() == b.len() && a.len() > 2 && a[..2] == b[..2] && a[3..] == b[3..]
}
