//! What holds for every result, whatever the module and whichever instruction the bug is in.

use std::path::PathBuf;

use spvtrip_codec::cfg::{Cfg, Dominators};
use spvtrip_codec::spec::{Decoration, Op};
use spvtrip_codec::{deserialize, disassemble, stream, verify_words};

use spvtrip_shrink::{Budget, shrink};
use spvtrip_smith::{Config, Profile, break_any};

use crate::reference::{assemble, assemble_for, files, has, is_valid, reduce};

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

/// Whether the instruction may be needed though the linked validator would not miss it.
fn may_be_needed(op: Op, words: &[u32]) -> bool {
    let binds = |word| {
        matches!(
            Decoration(word),
            Decoration::DescriptorSet | Decoration::Binding | Decoration::BuiltIn
        )
    };
    op == Op::Source || op == Op::Decorate && binds(words[2])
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
    for raw in stream::instructions(best).filter(|raw| !may_be_needed(raw.op(), raw.words)) {
        let rest = [&best[..raw.offset], &best[raw.offset + raw.words.len()..]].concat();
        assert!(
            !(is_valid(&rest) && verify_words(&rest).is_empty() && has(&rest, op)),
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
#[ignore = "needs the corpus in SPVTRIP_CORPUS"]
fn corpus_files_shrink_to_a_few_instructions_in_few_tests() {
    let corpus =
        PathBuf::from(std::env::var_os("SPVTRIP_CORPUS").expect("SPVTRIP_CORPUS names the corpus"));
    let manifest = std::fs::read_to_string(corpus.join("MANIFEST.tsv")).unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut results = Vec::new();
    for row in manifest.lines().skip(1) {
        let [file, environment, ..] = Vec::from_iter(row.split('\t'))[..] else {
            panic!("{row}")
        };
        let text = std::fs::read_to_string(corpus.join(file)).unwrap();
        // A few files are newer than the linked SPIRV-Tools.
        if let Some(input) = assemble_for(&text, environment.parse().unwrap())
            .ok()
            .filter(|input| is_valid(input))
        {
            results.push(check(file, &input, rng.choice(opcodes(&input)).unwrap()));
        }
    }
    assert!(
        results.len() > 500,
        "only {} files are valid",
        results.len()
    );
    assert_small(results);
}

#[test]
fn generated_modules_shrink_to_a_few_instructions_in_few_tests() {
    let results = (0..150).map(|seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let input = Config::new(*rng.choice(Profile::ALL).unwrap())
            .from_seed(seed)
            .words();
        check(
            &format!("seed {seed}"),
            &input,
            rng.choice(opcodes(&input)).unwrap(),
        )
    });
    assert_small(results.collect());
}

/// A test with no pattern leads the passes through modules that no real bug would.
#[test]
fn an_erratic_test_and_a_broken_input_cause_no_panic() {
    for seed in 0..25 {
        let generated = Config::default().from_seed(seed);
        let mut rng = fastrand::Rng::with_seed(seed);
        let bytes: Vec<u8> = std::iter::repeat_with(|| rng.u8(..)).take(64).collect();
        let broken = break_any(&generated.module, &mut arbitrary::Unstructured::new(&bytes));
        for input in [generated.words(), broken.words] {
            let is_interesting = |words: &[u32]| {
                let sum = words
                    .iter()
                    .fold(0, |sum: u32, &word| sum.rotate_left(5) ^ word);
                words == input || (2 * words.len() > input.len() && sum % 3 == 0)
            };
            let shrunk = shrink(
                &input,
                Budget::default().tests(150),
                |words| is_interesting(words).into(),
                |_| (),
            );
            assert!(is_interesting(&shrunk.unwrap().best), "seed {seed}");
        }
    }
}
