//! No step of a reduction breaks a rule that the linked validator misses and a newer one knows.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use spvtrip_codec::spec::Op;
use spvtrip_codec::{Operand, deserialize, disassemble, words_to_bytes};
use spvtrip_shrink::{Budget, shrink};
use spvtrip_smith::{Config, Feature, Profile};

use crate::reference::Judge;

/// What a bug might need: an opcode, an extended instruction, or an enumerant in any instruction.
pub(crate) fn traits(words: &[u32]) -> Vec<(Op, Option<Operand>)> {
    let mut found = Vec::new();
    if let Ok(module) = deserialize(words) {
        module.for_each_instruction(|it| {
            found.push((
                it.op,
                it.operands.get(1).copied().filter(|_| it.op.is_extended()),
            ));
            let enumerants = it
                .operands
                .iter()
                .filter(|it| matches!(it, Operand::Enum(..)));
            found.extend(enumerants.map(|&operand| (it.op, Some(operand))));
        });
    }
    found.sort();
    found.dedup();
    found
}

/// What the `validator` says, if it refuses the module.
fn refusal(validator: &Path, judge: &Judge, words: &[u32]) -> Option<String> {
    let mut child = Command::new(validator)
        .args(judge.arguments())
        .arg("-")
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("SPVTRIP_CURRENT_TOOLS has spirv-val");
    let bytes = words_to_bytes(words);
    child.stdin.take().unwrap().write_all(&bytes).unwrap();
    let output = child.wait_with_output().unwrap();
    (!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned())
}

#[test]
#[ignore = "needs the folder of spirv-val 2026.4 or later in SPVTRIP_CURRENT_TOOLS"]
fn every_step_of_a_reduction_passes_the_current_validator() {
    let tools = std::env::var_os("SPVTRIP_CURRENT_TOOLS").expect("SPVTRIP_CURRENT_TOOLS is set");
    let validator = PathBuf::from(tools).join("spirv-val");
    let seeds = std::env::var("SPVTRIP_SEEDS").unwrap_or("0..200".into());
    let (start, end) = seeds.split_once("..").expect("SPVTRIP_SEEDS is START..END");

    // One example of each message, which is known by its letters.
    let (mut refused, mut steps) = (BTreeMap::new(), 0);
    for seed in start.parse().unwrap()..end.parse().unwrap() {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut config = Config::new(*rng.choice(&[Profile::Any, Profile::Vulkan]).unwrap());
        config.size = 150;
        config.required |= *rng.choice(Feature::ALL).unwrap();
        let generated = config.from_seed(seed);
        let (input, judge) = (generated.words(), Judge::of(&generated));
        let needed = rng.choose_multiple(traits(&input), 1 + seed as usize % 3);
        let test = |words: &[u32]| {
            let present = traits(words);
            (needed.iter().all(|it| present.contains(it)) && judge.accepts(words)).into()
        };
        let mut found = vec![("the generator", input.clone())];
        shrink(&input, Budget::default(), test, |news| {
            found.push((news.pass, news.best.to_vec()))
        })
        .unwrap_or_else(|error| panic!("seed {seed}: {error}\n{generated:?}"));
        steps += found.len();
        let first = found
            .iter()
            .find_map(|(pass, words)| Some((pass, words, refusal(&validator, &judge, words)?)));
        if let Some((pass, words, message)) = first {
            let letters: String = message
                .chars()
                .filter(|it| it.is_alphabetic())
                .take(70)
                .collect();
            let example = format!("seed {seed}, by {pass}: {message}{}", disassemble(words));
            refused.entry(letters).or_insert(example);
        }
    }
    println!("{steps} steps");
    assert!(
        refused.is_empty(),
        "{}",
        Vec::from_iter(refused.into_values()).join("\n")
    );
}
