//! Holds a subject's verdict against its base's, so that only a regression is a finding.

use super::{INPUT, OUTPUT, noting_passes};
use crate::{Case, Excuse, Excused, Log, Subject, Verdict, VerdictKind};

/// Whether the base must be asked before this verdict counts.
pub fn needs_base(subject: &Subject, verdict: &Verdict) -> bool {
    subject.base().is_some() && (verdict.is_finding() || is_decline(verdict))
}

/// A step under test has declined, and not spvtrip or a scaffold.
fn is_decline(verdict: &Verdict) -> bool {
    verdict.kind == VerdictKind::Unsupported
        && !verdict.notes.unreached
        && ![INPUT, OUTPUT].contains(&&*verdict.step)
}

/// The verdict on a case that [`needs_base`], given the base's on the same case.
///
/// The base does better if it passes, or only loses a hint where the subject does worse. One fault in
/// place of another is no regression, since nothing worked before.
pub fn held_against(subject: &Subject, case: &Case, own: Verdict, base: &Verdict) -> Verdict {
    let does_better = base.kind == VerdictKind::Pass || base.minor && !own.minor;
    let is_refusal = |it: &Verdict| it.kind == VerdictKind::RejectsValid && !it.notes.second_trip;
    let excuse = match (does_better, own.is_finding()) {
        (true, true) | (false, false) => return own,
        (true, false) => {
            let log = Log::stored(own.log, Some(own.notes));
            let kind = VerdictKind::RejectsValid;
            let refusal = Verdict::from_log(subject.name(), kind, &own.step, log);
            return noting_passes(subject, case, refusal);
        }
        _ if !base.is_finding() || is_refusal(base) && !is_refusal(&own) => Excuse::NewGround,
        _ => Excuse::Shared,
    };
    let said = format!("{}: {}", own.kind, own.summary);
    let log = match excuse {
        Excuse::Shared => format!("the base fails too; {said}"),
        Excuse::NewGround => format!("the base does not take it; {said}"),
    };
    Verdict {
        excused: Some(Box::new(Excused {
            excuse,
            finding: own,
        })),
        ..Verdict::from_log(subject.name(), VerdictKind::Unjudged, INPUT, log)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Subjects;

    #[test]
    fn only_what_the_base_does_better_is_a_finding() {
        let subject = Subjects::default().get("rspirv..naga").unwrap();
        let verdict = |name: &str| match name {
            "pass" => Verdict::pass(""),
            "hint" => Verdict {
                minor: true,
                ..Verdict::from_log("", VerdictKind::Changed, OUTPUT, String::new())
            },
            kind => Verdict::from_log("", kind.parse().unwrap(), "parse", String::new()),
        };
        for (own, base, expected) in [
            ("crash", "pass", "crash"),
            ("crash", "hint", "crash"),
            ("hint", "pass", "changed"),
            ("unsupported", "pass", "rejects-valid"),
            ("unsupported", "hint", "rejects-valid"),
            ("unsupported", "unsupported", "unsupported"),
            ("unsupported", "crash", "unsupported"),
            ("hint", "hint", "Shared"),
            ("crash", "crash", "Shared"),
            ("crash", "wrong-result", "Shared"),
            ("rejects-valid", "rejects-valid", "Shared"),
            ("crash", "rejects-valid", "NewGround"),
            ("crash", "unsupported", "NewGround"),
            ("crash", "unjudged", "NewGround"),
        ] {
            assert!(needs_base(&subject, &verdict(own)));
            let held = held_against(&subject, &Case::new(vec![]), verdict(own), &verdict(base));
            let found = match held.excused {
                Some(it) => format!("{:?}", it.excuse),
                None => held.kind.to_string(),
            };
            assert_eq!(found, expected, "{own} against {base}");
        }
    }
}
