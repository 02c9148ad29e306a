//! Inputs and outputs in `cases/execution` that are easy to judge wrongly, in either direction.

use spvtrip_oracle::{Keeps, Subject, VerdictKind};

use crate::cases::{case, verdict};

#[test]
fn each_pair_gets_the_verdict_that_the_specification_gives() {
    use VerdictKind::{Changed, Pass, WrongResult};
    for (input, suffix, kind, words) in [
        (
            "fragment-switch",
            "falls-through",
            WrongResult,
            "output at location 0: expected 5, found 12",
        ),
        ("barrier", "lost", WrongResult, "the output has a data race"),
        ("non-uniform", "lost", Changed, "lost NonUniform"),
        ("float-out-of-range", "folded", Pass, ""),
        ("store-seven", "through-undef", Pass, ""),
        ("store-back", "removed", Pass, ""),
    ] {
        let output = case(&format!("execution/{input}.{suffix}")).words;
        let subject = Subject::from_fn("pair", Keeps::Behaviour, move |_| Ok(output.clone()));
        let found = verdict(&subject, &case(&format!("execution/{input}")));
        assert_eq!(found.kind, kind, "{input}: {}", found.log);
        assert!(found.log.contains(words), "{input}: {}", found.log);
    }
}

#[test]
fn a_race_that_the_input_has_too_is_no_finding() {
    let output = case("execution/barrier").words;
    let subject = Subject::from_fn("pair", Keeps::Behaviour, move |_| Ok(output.clone()));
    let found = verdict(&subject, &case("execution/barrier.lost"));
    assert_eq!(found.kind, VerdictKind::Pass);
    assert_eq!(found.executed.unwrap().skip.unwrap().reason, "undefined");
}
