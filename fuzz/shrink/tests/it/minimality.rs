//! What holds for every result, whatever the module and whichever instruction the bug is in.

use spvtrip_codec::cfg::{Cfg, Dominators};
use spvtrip_codec::spec::Op;
use spvtrip_codec::{deserialize, disassemble, stream, words_from_bytes};

use crate::reference::{assemble, files, has, is_valid, reduce};

fn opcodes(words: &[u32]) -> Vec<Op> {
    let mut opcodes: Vec<_> = stream::instructions(words).map(|raw| raw.op()).collect();
    opcodes.sort();
    opcodes.dedup();
    opcodes
}

fn dead_blocks(words: &[u32]) -> usize {
    let dead = deserialize(words)
        .unwrap()
        .functions
        .into_iter()
        .map(|function| {
            function.blocks.len()
                - Dominators::new(Cfg::new(&function).branches())
                    .preorder()
                    .len()
        });
    dead.sum()
}

/// Shrinks `input` for a bug in `op`, and returns the size of the result and the number of tests.
fn check(name: &str, input: &[u32], op: Op) -> (usize, u64) {
    let shrunk = reduce(input, |words| has(words, op));
    let best = &shrunk.best;
    let context = format!("{op} in {name}:\n{}", disassemble(best));
    assert!(
        shrunk.finished && !shrunk.flaky && is_valid(best) && has(best, op),
        "{context}"
    );
    assert!(
        op == Op::Undef || !has(best, Op::Undef) || has(input, Op::Undef),
        "a new OpUndef for {context}"
    );
    assert!(
        dead_blocks(best) <= dead_blocks(input),
        "a new dead block for {context}"
    );
    for raw in stream::instructions(best) {
        let rest = [&best[..raw.offset], &best[raw.offset + raw.words.len()..]].concat();
        assert!(
            !(is_valid(&rest) && has(&rest, op)),
            "{} can be deleted for {context}",
            raw.op()
        );
    }
    (stream::instruction_count(best), shrunk.tests)
}

fn assert_small(mut results: Vec<(usize, u64)>) {
    results.sort();
    let median = results[results.len() / 2].0;
    let tests = results.iter().map(|(_, tests)| tests).sum::<u64>() / results.len() as u64;
    println!(
        "{} reductions: median {median} instructions, {tests} tests on average",
        results.len()
    );
    assert!(median <= 15 && tests <= 100);
}

#[test]
fn no_instruction_of_a_result_can_be_deleted() {
    let mut results = Vec::new();
    for (name, text) in [files("../../cases/valid"), files("../../cases/faults")].concat() {
        let input = assemble(&text);
        if is_valid(&input) {
            results.extend(
                opcodes(&input)
                    .into_iter()
                    .map(|op| check(&name, &input, op)),
            );
        }
    }
    assert_small(results);
}

#[test]
#[ignore = "needs the assembled corpus in SPVTRIP_CORPUS"]
fn real_modules_shrink_to_a_few_instructions_in_few_tests() {
    let folder = std::env::var_os("SPVTRIP_CORPUS").expect("SPVTRIP_CORPUS names the corpus");
    let mut paths: Vec<_> = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.sort();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut results = Vec::new();
    for path in paths {
        let input = words_from_bytes(&std::fs::read(&path).unwrap()).unwrap();
        if is_valid(&input) {
            let op = rng.choice(opcodes(&input)).unwrap();
            results.push(check(&path.display().to_string(), &input, op));
        }
    }
    assert_small(results);
}
