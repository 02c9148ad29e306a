//! Which variants have one cause, and which a build has shown to have two.
//!
//! Joining two causes hides a bug, so each rule needs an edit that cures both or a place where both
//! crash. What has less in common is only listed as similar.

use serde::Deserialize;
use spvtrip_protocol::{BugId, BuildId, Cure, Diagnosis, Reach, SignatureId, State};
use spvtrip_verdict::VerdictKind;

use super::life::{BugFacts, ReplayResult};

/// A signature that has been diagnosed.
#[derive(Clone, Deserialize)]
pub(crate) struct Diagnosed {
    pub bug: BugId,
    pub text: String,
    pub verdict: VerdictKind,
    pub diagnosis: Diagnosis,
}

/// Whether two findings of a subject, once reduced and diagnosed, would be grouped into one bug.
pub fn have_one_cause(pair: [(&str, VerdictKind, &Diagnosis); 2]) -> bool {
    let [one, other] = pair.map(|(text, verdict, diagnosis)| Diagnosed {
        bug: BugId(0),
        text: text.to_owned(),
        verdict,
        diagnosis: diagnosis.clone(),
    });
    common_cause(&one, &other).is_some()
}

/// Why two variants are one bug, in words that follow "since".
pub(crate) fn common_cause(one: &Diagnosed, other: &Diagnosed) -> Option<String> {
    let (a, b) = (&one.diagnosis, &other.diagnosis);
    let (same_pass, same_verdict) = (a.pass == b.pass, one.verdict == other.verdict);
    let same_place = a.located && b.located && one.text == other.text;
    let has_message = matches!(
        one.verdict,
        VerdictKind::RejectsValid | VerdictKind::InvalidOutput
    );
    let same_message = has_message && same_pass && one.text == other.text;
    let telling = |it: &&Cure| it.reach != Reach::General;
    let is_shared = |it: &&Cure| b.cures.iter().any(|other| other.remedy == it.remedy);
    if let Some(cure) = a
        .cures
        .iter()
        .filter(telling)
        .find(is_shared)
        .filter(|_| same_place && same_pass)
    {
        return Some(format!(
            "both crash in one place, and one edit cures both: {}",
            cure.remedy
        ));
    }
    match (a.main_cure(), b.main_cure()) {
        (Some(cure), Some(twin)) if cure.name == twin.name => {
            let holds = match cure.reach {
                Reach::General => false,
                Reach::Feature => same_pass && same_verdict && one.verdict == VerdictKind::Changed,
                // A pass has a rule for each opcode, and trips over an oddity in many places.
                Reach::Construct if a.pass.is_some() => {
                    same_pass && cure.construct == twin.construct && (same_verdict || !cure.oddity)
                }
                Reach::Construct => same_pass,
                Reach::Shared => same_pass || same_verdict,
            };
            (holds || same_place).then(|| format!("one edit cures both: {}", cure.remedy))
        }
        (Some(cure), Some(twin))
            if same_message && cure.reach != Reach::Feature && cure.remedy == twin.remedy =>
        {
            Some(format!(
                "both give one message, and one edit cures both: {}",
                cure.remedy
            ))
        }
        (None, None) if same_place && a.features == b.features => {
            Some("both crash in one place, on modules with the same features".to_owned())
        }
        _ => None,
    }
}

/// A build on which one of `some` passes and one of `others` fails, or the other way round.
fn tells_apart(some: &BugFacts, others: &BugFacts) -> bool {
    let passes = |bug: &BugFacts| {
        Vec::from_iter(
            bug.results
                .iter()
                .filter(|it| it.result == ReplayResult::Passes)
                .map(|it| it.build),
        )
    };
    let fails_on = |bug: &BugFacts, builds: Vec<BuildId>| {
        bug.results
            .iter()
            .any(|it| it.result.shows_bug() && builds.contains(&it.build))
    };
    fails_on(others, passes(some)) || fails_on(some, passes(others))
}

/// Of two bugs that are one, which goes and which stays. A bug that a person has dealt with never
/// goes, so two of those stay apart.
pub(crate) fn survivor<'a>(one: &'a BugFacts, other: &'a BugFacts) -> Option<[&'a BugFacts; 2]> {
    match (one.is_marked, other.is_marked) {
        (true, true) => None,
        (true, false) => Some([other, one]),
        (false, true) => Some([one, other]),
        _ if one.id < other.id => Some([other, one]),
        _ => Some([one, other]),
    }
}

/// As [`survivor`], for two bugs with a [`common_cause`]. Nothing is joined with a bug that is
/// closed, and nothing graver with one that is ignored.
pub(crate) fn joining<'a>(one: &'a BugFacts, other: &'a BugFacts) -> Option<[&'a BugFacts; 2]> {
    let pair @ [going, staying] = survivor(one, other)?;
    let is_hidden = staying.standing.state == State::Ignored && going.verdict < staying.verdict;
    let is_closed = pair.iter().any(|it| it.standing.reopened_by.is_some());
    (!is_closed && !is_hidden && !tells_apart(one, other)).then_some(pair)
}

/// How a signature came to be in its bug.
#[derive(Clone, Copy, Deserialize)]
pub(crate) struct Membership {
    pub signature: SignatureId,
    /// It came from another bug.
    pub merged: bool,
    /// A person put it here, by a merge or by undoing a split.
    pub pinned: bool,
    pub flaky: bool,
}

/// The variants that leave a bug, since `build` fails on them and passes the bug's own, or the other
/// way round.
pub(crate) fn told_apart(
    bug: &BugFacts,
    members: &[Membership],
    build: BuildId,
) -> Vec<SignatureId> {
    let fails = |it: &Membership| match bug.result(it.signature, build)?.result {
        ReplayResult::Fails | ReplayResult::OriginalFails => Some(true),
        ReplayResult::Passes if !it.flaky => Some(false),
        _ => None,
    };
    let own = members.iter().min_by_key(|it| (it.merged, it.signature));
    let Some(own_fails) = own.and_then(fails) else {
        return Vec::new();
    };
    let leaving = members
        .iter()
        .filter(|it| !it.pinned && fails(it) == Some(!own_fails));
    leaving.map(|it| it.signature).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Its verdict, its signature, its guilty pass or `-`, and its cures, each with the first letter of its reach.
    fn variant(words: &str) -> Diagnosed {
        let words = Vec::from_iter(words.split(' '));
        let cure = |word: &&str| Cure {
            name: word.replace("min", "").replace("div", ""),
            construct: word[2..].into(),
            remedy: word[..2].into(),
            reach: match &word[..1] {
                "g" => Reach::General,
                "f" => Reach::Feature,
                "c" => Reach::Construct,
                _ => Reach::Shared,
            },
            oddity: word.ends_with("odd"),
        };
        Diagnosed {
            bug: BugId(1),
            text: words[1].into(),
            verdict: words[0].parse().unwrap(),
            diagnosis: Diagnosis {
                pass: (words[2] != "-").then(|| words[2].into()),
                cures: words[3..].iter().map(cure).collect(),
                located: words[1].starts_with("assertion"),
                ..Diagnosis::default()
            },
        }
    }

    #[test]
    fn two_variants_are_one_bug_only_on_strong_evidence() {
        for (one, other, is_one) in [
            ("crash a - c1", "wrong-result b - c1", true),
            ("crash a - g1 c1 c2", "rejects-valid b - c1", true),
            ("crash a - c1 c2", "crash b - c2", false),
            ("crash a - g1", "crash b - g1", false),
            ("crash a -", "crash b -", false),
            ("crash a ccp c1", "crash a unroll c1", false),
            ("crash a ccp c1", "hang b ccp c1", true),
            ("crash a ccp c1min", "crash b ccp c1div", false),
            ("crash a - c1min", "crash b - c1div", true),
            ("crash a ccp c1odd", "hang b ccp c1odd", false),
            ("crash a ccp s1", "crash b unroll s1", true),
            ("crash a ccp s1", "hang b unroll s1", false),
            ("changed a - f1", "changed b - f1", true),
            ("crash a - f1", "crash b - f1", false),
            ("crash assertion ccp f1", "crash assertion unroll f1", true),
            ("crash assertion ccp", "crash assertion unroll", true),
            ("crash assertion ccp c1", "crash assertion unroll", false),
            ("crash assertion ccp c1 s2", "crash assertion ccp s2", true),
            (
                "crash assertion ccp c1 g2",
                "crash assertion ccp s3 g2",
                false,
            ),
            ("rejects-valid a - c1", "rejects-valid a - c2", false),
            ("rejects-valid a - c1:or", "rejects-valid a - c1:and", true),
            ("rejects-valid a - c1:or", "rejects-valid b - c1:and", false),
            ("wrong-result a - c1:or", "wrong-result a - c1:and", false),
        ] {
            for [a, b] in [[one, other], [other, one]] {
                assert_eq!(
                    common_cause(&variant(a), &variant(b)).is_some(),
                    is_one,
                    "{a} / {b}"
                );
            }
        }
    }
}
