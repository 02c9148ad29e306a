//! Bugs that the IR alone cannot keep: in a spelling, in an invalid module, or in plain bytes.

use spvtrip_codec::spec::Op;
use spvtrip_codec::{disassemble, stream, verify_words};
use spvtrip_shrink::{Budget, shrink, shrink_bytes};

use crate::reference::{assemble, files, has, reduce};

#[test]
fn a_bug_in_a_decoration_group_keeps_its_group() {
    let input = assemble(include_str!(
        "../../../../cases/valid/decoration-groups.spvasm"
    ));
    let best = reduce(&input, |words| has(words, Op::GroupMemberDecorate)).best;
    assert!(
        stream::instruction_count(&best) <= 8,
        "{}",
        disassemble(&best)
    );
}

#[test]
fn a_bug_that_no_spelling_has_is_shrunk_on_the_stream() {
    let mut input = assemble(include_str!("../cases/code-in-a-callee.spvasm"));
    input[3] = 777;
    let best = reduce(&input, |words| words[3] == 777 && has(words, Op::IMul)).best;
    assert!(
        !has(&best, Op::FunctionCall) && !has(&best, Op::TypeBool),
        "{}",
        disassemble(&best)
    );
}

#[test]
fn an_invalid_module_keeps_its_fault_and_gains_no_other() {
    let rules = |words: &[u32]| Vec::from_iter(verify_words(words).iter().map(|found| found.rule));
    for (name, text) in files("../../cases/invalid") {
        let input = assemble(&text);
        let Some(&rule) = rules(&input).first() else {
            continue;
        };
        let test = |words: &[u32]| rules(words).contains(&rule).into();
        let best = shrink(&input, Budget::default(), test, |_| ())
            .unwrap()
            .best;
        let is_clean = rules(&best)
            .iter()
            .all(|other| rules(&input).contains(other));
        assert!(
            best.len() < input.len() && is_clean,
            "{name}:\n{}",
            disassemble(&best)
        );
    }
}

#[test]
fn words_that_are_no_module_shrink_one_by_one() {
    let input: Vec<u32> = (1..100).collect();
    let test = |words: &[u32]| (words.contains(&2) && words.contains(&60)).into();
    assert_eq!(
        shrink(&input, Budget::default(), test, |_| ())
            .unwrap()
            .best,
        [2, 60]
    );
}

#[test]
fn bytes_are_deleted_or_else_zeroed() {
    let input: Vec<u8> = (0..4096).map(|at| (at % 251) as u8).collect();
    let test = |bytes: &[u8]| bytes.windows(3).any(|w| w[0] == 40 && w[2] == 42).into();
    let shrunk = shrink_bytes(&input, Budget::default(), test, |_| ()).unwrap();
    assert_eq!(shrunk.best, [40, 0, 42]);
    assert!(shrunk.tests < 60, "{} tests", shrunk.tests);
}
