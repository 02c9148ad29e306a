//! Runs a finding's input again before it is believed. A signal from outside or a moment's trouble
//! on the machine looks like a bug, and a random word in a message like a new bug each time.

use anyhow::Result;
use spvtrip_oracle::{Subject, Verdict, VerdictKind};
use spvtrip_protocol::Input;

use crate::child::{Child, timeout_of};
use crate::patience::{BRIEF, persist};
use crate::stop::Stop;

/// How often an input is run again before its failure counts as not repeating.
const MOST_RUNS: usize = 10;
/// How many runs that agree, or that all differ in their words, settle it early.
const TELLING_RUNS: usize = 3;

/// How often a regression must show in a row. A failure that shows in half of all runs, on the base as
/// well, then passes for one once in a million times.
const STEADY_RUNS: usize = 10;
/// Each run of a hang takes the whole time limit.
const STEADY_HANGS: usize = 3;

/// What several runs of one input come to.
pub struct Confirmed {
    /// A finding only if that happened at least twice.
    pub verdict: Verdict,
    /// The first run's finding, if it never happened again.
    pub unconfirmed: Option<Verdict>,
}

impl From<Verdict> for Confirmed {
    fn from(verdict: Verdict) -> Self {
        let unconfirmed = None;
        Self {
            verdict,
            unconfirmed,
        }
    }
}

/// Judges an input, and again in a new process if it fails, for a command that keeps no builds apart.
pub fn judge_twice(
    subject: &Subject,
    input: &Input,
    child: &mut Child,
    stop: &Stop,
) -> Result<Confirmed> {
    let run = |child: &mut Child| {
        persist(BRIEF, stop, || {
            child.judge(subject, input, timeout_of(subject, input))
        })
    };
    let first = child.forking(run)?;
    if !first.is_finding() {
        return Ok(first.into());
    }
    child.restart();
    // Trouble that fails every module repeats too.
    persist(BRIEF, stop, || child.try_out(subject))?;
    let run = &mut || run(child);
    confirm(first, &[], run)?.if_steady_against_base(Some(subject), run)
}

impl Confirmed {
    /// Against a base, a finding counts only if it shows in every run. That spares a flaky one its shrinking.
    pub(crate) fn if_steady_against_base(
        self,
        subject: Option<&Subject>,
        run: &mut dyn FnMut() -> Result<Verdict>,
    ) -> Result<Self> {
        if !self.verdict.is_finding() || subject.and_then(Subject::base).is_none() {
            return Ok(self);
        }
        Ok(match first_exception(run)? {
            Some(verdict) => Self {
                verdict,
                unconfirmed: Some(self.verdict),
            },
            None => self,
        })
    }
}

/// Runs an input that has failed until it does not, and gives that verdict. `None` if it fails steadily.
pub(crate) fn first_exception(run: &mut dyn FnMut() -> Result<Verdict>) -> Result<Option<Verdict>> {
    for runs in 1..=STEADY_RUNS {
        match run()? {
            verdict if !verdict.is_finding() => return Ok(Some(verdict)),
            verdict if verdict.kind == VerdictKind::Hang && runs >= STEADY_HANGS => break,
            _ => {}
        }
    }
    Ok(None)
}

/// `first` is a finding, and `masks` are the subject's signatures whose words are known to vary.
pub(crate) fn confirm(
    first: Verdict,
    masks: &[String],
    run: &mut dyn FnMut() -> Result<Verdict>,
) -> Result<Confirmed> {
    let fit = |verdict: &Verdict| {
        let mut fitted = masks.iter().map(|mask| verdict.clone().fitted_to(mask));
        fitted.find(|it| it.notes.masked.is_some())
    };
    // Each run of a hang takes the whole time limit.
    let most = if first.kind == VerdictKind::Hang {
        1
    } else {
        MOST_RUNS
    };
    let mut runs = vec![first];
    while runs.len() <= most && !is_settled(&runs, fit(&runs[0]).is_some()) {
        match run()? {
            // A newer validator has been asked by now.
            again if again.kind == VerdictKind::Unjudged => return Ok(again.into()),
            again => runs.push(again),
        }
    }

    let like = |one: &Verdict| Vec::from_iter(runs.iter().filter(|it| is_alike(it, one)));
    let mut groups = runs.iter().filter(|it| it.is_finding()).map(like);
    let verdict = match groups.find(|group| group.len() > 1) {
        Some(group) => steady_one(&group).cloned().unwrap_or_else(|| {
            let known = fit(group[0]).filter(|it| {
                let fits = |other: &&Verdict| {
                    (*other).clone().fitted_to(&it.signature).signature == it.signature
                };
                group.iter().all(fits)
            });
            let mask =
                |so_far: Verdict, next: &&Verdict| so_far.masked_against(next).unwrap_or(so_far);
            known.unwrap_or_else(|| group[1..].iter().fold(group[0].clone(), mask))
        }),
        None => runs
            .iter()
            .rfind(|it| !it.is_finding())
            .cloned()
            .unwrap_or_else(|| {
                let log = "each run ends in another way".to_owned();
                Verdict::from_log("", VerdictKind::Unjudged, "input", log)
            }),
    };
    let first = runs.swap_remove(0);
    let has_repeated = first.clone().fitted_to(&verdict.signature).signature == verdict.signature;
    Ok(Confirmed {
        unconfirmed: (!has_repeated).then_some(first),
        verdict,
    })
}

/// The same kind of verdict in the same step, in whatever words.
fn is_alike(one: &Verdict, other: &Verdict) -> bool {
    (one.kind, &one.step) == (other.kind, &other.step)
}

/// Whether more runs would tell nothing. If a signature fits a mask, equal words may be chance.
fn is_settled(runs: &[Verdict], fits_a_mask: bool) -> bool {
    let (first, last) = (&runs[0], &runs[runs.len() - 1]);
    let same = |one: &Verdict| {
        runs.iter()
            .filter(|it| it.signature == one.signature)
            .count()
    };
    let alike = runs.iter().filter(|it| is_alike(it, last)).count();
    let has_no_words = last.kind != VerdictKind::Crash && last.is_vague();
    let agree =
        same(last) == alike && !fits_a_mask && alike >= if has_no_words { 2 } else { TELLING_RUNS };
    let all_differ = runs.iter().all(|it| is_alike(it, first) && same(it) == 1)
        && runs.len() >= if fits_a_mask { 2 } else { TELLING_RUNS };
    last.is_finding() && (agree || all_differ)
}

/// The verdict on whose words all runs agree. Among many, one that differs was a mishap.
fn steady_one<'a>(group: &[&'a Verdict]) -> Option<&'a Verdict> {
    let others = |one: &Verdict| {
        group
            .iter()
            .filter(|it| it.signature != one.signature)
            .count()
    };
    let allowed = usize::from(group.len() > 2 * TELLING_RUNS);
    group.iter().copied().find(|one| others(one) <= allowed)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a run, and the last one goes on for ever: `.` passes, `K` is killed, `H` hangs,
    /// and a small letter is a refusal with that word. Gives the cause, the unconfirmed one, and the runs.
    fn after(letters: &str, masks: &[&str]) -> (String, Option<String>, usize) {
        let verdict = |letter| match letter {
            '.' => Verdict::pass(""),
            'K' => Verdict::from_log("t", VerdictKind::OutOfMemory, "s", String::new()),
            'H' => Verdict::from_log("t", VerdictKind::Hang, "s", String::new()),
            word => Verdict::from_log(
                "t",
                VerdictKind::RejectsValid,
                "s",
                format!("no {word} here"),
            ),
        };
        let (letters, mut runs) = (Vec::from_iter(letters.chars()), 1);
        let masks = Vec::from_iter(masks.iter().map(|it| format!("t: s: rejects-valid: {it}")));
        let confirmed = confirm(verdict(letters[0]), &masks, &mut || {
            runs += 1;
            Ok(verdict(letters[letters.len().min(runs) - 1]))
        });
        let Confirmed {
            verdict,
            unconfirmed,
        } = confirmed.unwrap();
        let cause = |it: Verdict| it.signature.rsplit(": ").next().unwrap().to_owned();
        (cause(verdict), unconfirmed.map(cause), runs)
    }

    #[test]
    fn a_finding_is_what_happens_twice_with_the_words_masked_that_vary() {
        const MASKED: &str = "no <varies> here";
        for (letters, masks, cause, unconfirmed, runs) in [
            ("a", &[][..], "no a here", None, 3),
            ("K", &[], "memory", None, 2),
            ("K.", &[], "", Some("memory"), 11),
            ("H.", &[], "", Some("no end"), 2),
            ("Ka", &[], "no a here", Some("memory"), 4),
            ("a.....a.", &[], "no a here", None, 11),
            ("ab", &[], "no b here", Some("no a here"), 11),
            ("abc", &[], MASKED, None, 3),
            ("aabab", &[], MASKED, None, 11),
            ("a..b.", &[], MASKED, None, 11),
            ("ab", &[MASKED], MASKED, None, 2),
            ("aaaabab", &[MASKED], MASKED, None, 11),
            ("a", &[MASKED], "no a here", None, 11),
        ] {
            let expected = (cause.to_owned(), unconfirmed.map(str::to_owned), runs);
            assert_eq!(after(letters, masks), expected, "{letters}");
        }
    }
}
