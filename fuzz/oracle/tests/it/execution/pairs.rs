//! Inputs and outputs in `cases/execution` that are easy to judge wrongly, in either direction.

use spvtrip_oracle::{Case, Keeps, Subject, VerdictKind, assemble};

use crate::cases::{case, folder, verdict};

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

#[test]
fn a_removed_store_is_a_finding_unless_it_puts_back_what_was_there() {
    let text = std::fs::read_to_string(folder("execution/store-back.spvasm")).unwrap();
    let output = case("execution/store-back.removed").words;
    let subject = Subject::from_fn("pair", Keeps::Behaviour, move |_| Ok(output.clone()));
    for (store, kind, words) in [
        ("OpStore %p %c7", VerdictKind::Changed, "is gone"),
        (
            "%y = OpIMul %u %x %x OpStore %p %y",
            VerdictKind::WrongResult,
            "expected",
        ),
        ("%y = OpIAdd %u %x %c0 OpStore %p %y", VerdictKind::Pass, ""),
    ] {
        let input = assemble(text.replace("OpStore %p %x", store).as_bytes(), None).unwrap();
        let found = verdict(&subject, &Case::new(input));
        assert!(
            found.kind == kind && found.log.contains(words),
            "{store}: {}",
            found.log
        );
    }
}
