//! Budgets, stopping, and tests that cannot be trusted.

use std::collections::HashSet;

use spvtrip_codec::spec::Op;
use spvtrip_codec::{disassemble, stream};
use spvtrip_shrink::{Answer, Budget, Error, shrink};

use crate::reference::{assemble, has, is_valid, reduce};

fn input() -> Vec<u32> {
    assemble(include_str!(
        "../cases/code-in-a-switch-that-leaves-a-loop.spvasm"
    ))
}

fn bug(words: &[u32]) -> bool {
    is_valid(words) && has(words, Op::IMul)
}

#[test]
fn a_test_that_never_or_always_passes_is_an_error() {
    let with = |answer| shrink(&input(), Budget::default(), |_| answer, |_| ()).unwrap_err();
    assert_eq!(with(Answer::Boring), Error::NotInteresting);
    assert_eq!(with(Answer::Interesting), Error::AlwaysInteresting);
    assert_eq!(with(Answer::Stop), Error::Stopped);
}

#[test]
fn any_budget_is_kept_and_gives_the_best_so_far() {
    let needed = reduce(&input(), bug).tests;
    for tests in 1..needed {
        let (mut calls, mut reported) = (0, input());
        let test = |words: &[u32]| {
            calls += 1;
            bug(words).into()
        };
        let budget = Budget::default().tests(tests);
        let shrunk = shrink(&input(), budget, test, |news| reported = news.best.to_vec()).unwrap();
        assert_eq!((calls, shrunk.finished), (tests, false));
        assert!(
            shrunk.best == reported && bug(&shrunk.best),
            "{}",
            disassemble(&shrunk.best)
        );
    }
}

#[test]
fn a_boring_candidate_is_not_tested_twice() {
    let mut boring = HashSet::new();
    let test = |words: &[u32]| {
        assert!(
            bug(words) || boring.insert(words.to_vec()),
            "{}",
            disassemble(words)
        );
        bug(words).into()
    };
    shrink(&input(), Budget::default(), test, |_| ()).unwrap();
}

#[test]
fn a_bug_that_shows_on_three_runs_in_ten_shrinks_as_far_as_a_steady_one() {
    let steady = stream::instruction_count(&reduce(&input(), bug).best);
    for seed in 0..20 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let shrunk = reduce(&input(), |words| bug(words) && rng.u8(..10) < 3);
        assert!(shrunk.flaky && bug(&shrunk.best));
        assert_eq!(
            stream::instruction_count(&shrunk.best),
            steady,
            "{}",
            disassemble(&shrunk.best)
        );
    }
}

#[test]
fn a_candidate_that_passed_once_by_accident_is_not_the_result() {
    let mut accidents = 1;
    let shrunk = reduce(&input(), |words| {
        bug(words) || std::mem::take(&mut accidents) == 1
    });
    assert!(
        shrunk.flaky && bug(&shrunk.best),
        "{}",
        disassemble(&shrunk.best)
    );
    assert_eq!(shrunk.best, reduce(&input(), bug).best);
}
