//! The generator beside wasm-smith, and the whole loop on the `codec` subject beside its validator.

use arbitrary::{Arbitrary, Unstructured};
use spvtrip_codec::{deserialize, serialize};
use spvtrip_oracle::{Case, Settings, Subjects, Validator, VerdictKind, judge};
use spvtrip_smith::Config;

use crate::measure::{heading, rates, row, seconds};

const MODULES: u64 = 1000;

pub(crate) fn run() {
    heading();
    let config = Config::default();
    let inputs: Vec<_> = (0..MODULES)
        .map(|seed| config.bytes_of_seed(seed))
        .collect();
    let ours = || {
        inputs
            .iter()
            .map(|bytes| 4 * config.from_bytes(bytes).words().len())
            .sum::<usize>()
    };
    let wasm = |bytes: &Vec<u8>| {
        wasm_smith::Module::arbitrary(&mut Unstructured::new(bytes))
            .map_or(0, |module| module.to_bytes().len())
    };
    let theirs = || inputs.iter().map(wasm).sum::<usize>();
    let (our_time, their_time) = seconds(ours, theirs);
    let speeds = (
        ours() as f64 / 1e6 / our_time,
        theirs() as f64 / 1e6 / their_time,
    );
    row("generate, serialize", "wasm-smith", speeds, "MB/s", "15");

    let codec = Subjects::default().get("codec").expect("it is built in");
    let generate = |seed| Case::new(config.from_seed(seed).words());
    let cases: Vec<_> = (0..MODULES).map(generate).collect();
    let whole_loop = || {
        for case in (0..MODULES).map(generate) {
            let verdict = judge(&codec, &case, &Settings::default(), &mut |_| {});
            // A few modules have debug information that is newer than the linked validator.
            let expected = [VerdictKind::Pass, VerdictKind::Unjudged];
            assert!(verdict.is_ok_and(|verdict| expected.contains(&verdict.kind)));
        }
    };
    // The loop also validates what the codec wrote, unless that is the input word for word.
    let rewritten = cases.iter().filter_map(|case| {
        let words = serialize(&deserialize(&case.words).expect("the module is valid"));
        (words != case.words).then(|| Case::new(words))
    });
    let with_outputs: Vec<_> = rewritten.chain(cases.iter().cloned()).collect();
    for (peer, cases, goal) in [
        ("linked spirv-val on the inputs", &cases, "0.65"),
        (
            "linked spirv-val on the inputs and the outputs that differ",
            &with_outputs,
            "",
        ),
    ] {
        let validate = || {
            cases
                .iter()
                .for_each(|case| drop(Validator::Linked.validate(case)))
        };
        let speeds = rates(MODULES as f64, seconds(whole_loop, validate));
        row("the whole `codec` loop", peer, speeds, "modules/s", goal);
    }
}
