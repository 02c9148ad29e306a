//! A subject with ten planted faults, and the test that they become ten bugs.
//!
//! The subject is this test binary: [`define`] has spvtrip start it with the name of the one test
//! here, which then acts as the subject in place of testing.

use std::collections::BTreeSet;
use std::{env, fs};

use rustix::process::{Signal, getpid, kill_process};
use spvtrip_codec::spec::{Capability, Decoration, Op};
use spvtrip_codec::stream::{HEADER_WORDS, RawInstruction, instructions};
use spvtrip_codec::{disassemble, words_from_bytes, words_to_bytes};
use strum::VariantArray;

use crate::program::Folder;
use crate::waiting::eventually;

/// The generator's features that reach the faults other than the signals and the hang.
const FEATURES_WITH_PLAIN_SIGNATURES: &str =
    "memory-qualifiers,spec-constants,shifts,int64,switches,bit-fields,select";
const OTHER_FEATURES: &str = "division,calls,copies";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, VariantArray)]
enum Fault {
    PanicsOnBitCount,
    PanicsOnSelect,
    SegfaultsOnDivision,
    SegfaultsOnCall,
    DropsInt64,
    ZeroesSwitchSelector,
    LosesCoherent,
    LosesSpecId,
    ShiftsTheOtherWay,
    HangsOnCopy,
}

impl Fault {
    fn is_at(self, instruction: RawInstruction<'_>) -> bool {
        let has =
            |op, index: usize, word| instruction.op() == op && instruction.words[index] == word;
        match self {
            Self::PanicsOnBitCount => instruction.op() == Op::BitCount,
            Self::PanicsOnSelect => instruction.op() == Op::Select,
            Self::SegfaultsOnDivision => instruction.op() == Op::UDiv,
            Self::SegfaultsOnCall => instruction.op() == Op::FunctionCall,
            Self::DropsInt64 => has(Op::Capability, 1, Capability::Int64.0),
            Self::ZeroesSwitchSelector => instruction.op() == Op::Switch,
            Self::LosesCoherent => has(Op::MemberDecorate, 3, Decoration::Coherent.0),
            Self::LosesSpecId => has(Op::Decorate, 2, Decoration::SpecId.0),
            Self::ShiftsTheOtherWay => instruction.op() == Op::ShiftLeftLogical,
            Self::HangsOnCopy => instruction.op() == Op::CopyObject,
        }
    }

    fn all_in(words: &[u32]) -> BTreeSet<Self> {
        Self::VARIANTS
            .iter()
            .copied()
            .filter(|fault| instructions(words).any(|it| fault.is_at(it)))
            .collect()
    }
}

/// Copies a module, and goes wrong in each of the ways that the module gives it cause to.
fn translate(words: &[u32]) -> Vec<u32> {
    let mut output = words[..HEADER_WORDS].to_vec();
    for instruction in instructions(words) {
        let mut copy = instruction.words.to_vec();
        match Fault::VARIANTS
            .iter()
            .find(|fault| fault.is_at(instruction))
        {
            Some(Fault::PanicsOnBitCount) => panic!("cannot count the bits of %{}", copy[3]),
            Some(Fault::PanicsOnSelect) => panic!("the condition %{} has no type", copy[3]),
            // Rust's handler for stack overflows takes the first signal, and removes itself.
            Some(Fault::SegfaultsOnDivision | Fault::SegfaultsOnCall) => loop {
                kill_process(getpid(), Signal::SEGV).unwrap();
            },
            Some(Fault::HangsOnCopy) => loop {
                std::thread::park();
            },
            Some(Fault::DropsInt64 | Fault::LosesCoherent | Fault::LosesSpecId) => copy.clear(),
            Some(Fault::ZeroesSwitchSelector) => copy[1] = 0,
            Some(Fault::ShiftsTheOtherWay) => {
                copy[0] = copy[0] & !0xFFFF | u32::from(Op::ShiftRightLogical.0)
            }
            None => {}
        }
        output.extend(copy);
    }
    output
}

/// Defines the subject `planted` in the folder's `spvtrip.toml`.
fn define(folder: &Folder) {
    let program = env::current_exe().unwrap();
    let config = format!(
        r#"[subjects.planted]
        steps = [["env", "RUST_BACKTRACE=0", "PLANTED_IN={{in}}", "PLANTED_OUT={{out}}", {program:?},
                  "--ignored", "--nocapture", "--exact", "planted::ten_faults_give_ten_bugs_and_none_mixes_two"]]
        keeps = "structure"
        profile = "vulkan"
        timeout = "5s""#
    );
    folder.write("spvtrip.toml", config);
}

#[test]
#[ignore = "takes about a minute"]
fn ten_faults_give_ten_bugs_and_none_mixes_two() {
    if let (Some(input), Some(output)) = (env::var_os("PLANTED_IN"), env::var_os("PLANTED_OUT")) {
        let words = words_from_bytes(&fs::read(input).unwrap()).unwrap();
        return fs::write(output, words_to_bytes(&translate(&words))).unwrap();
    }

    let folder = Folder::new();
    define(&folder);
    let run = folder.listen(&format!(
        "run --subject planted --seed 1 --only {FEATURES_WITH_PLAIN_SIGNATURES},{OTHER_FEATURES}"
    ));
    let module = |finding: &serde_json::Value| {
        words_from_bytes(&run.download(&format!("findings/{}/input.spv", finding["id"]))).unwrap()
    };
    let bugs = eventually("each fault has a reduced bug", || {
        let bugs: Vec<_> = run
            .list("bugs")
            .iter()
            .map(|bug| run.get(&format!("bugs/{}", bug["id"])))
            .collect();
        let settled =
            bugs.len() >= Fault::VARIANTS.len() && bugs.iter().all(|bug| bug["tasks"][0].is_null());
        let found = || {
            bugs.iter()
                .flat_map(|bug| Fault::all_in(&module(&bug["reduced"])))
                .collect::<BTreeSet<_>>()
        };
        (settled && found().len() == Fault::VARIANTS.len()).then_some(bugs)
    });

    let titles: Vec<_> = bugs.iter().map(|bug| bug["title"].to_string()).collect();
    assert_eq!(bugs.len(), Fault::VARIANTS.len(), "{titles:#?}");
    for bug in &bugs {
        let reduced = module(&bug["reduced"]);
        let faults = Fault::all_in(&reduced);
        assert_eq!(
            faults.len(),
            1,
            "{faults:?} in {}\n{}",
            bug["title"],
            disassemble(&reduced)
        );
        for sample in bug["samples"].as_array().unwrap().iter().map(module) {
            assert!(
                Fault::all_in(&sample).is_superset(&faults),
                "the bug of {faults:?} holds\n{}",
                disassemble(&sample)
            );
        }
    }
    println!("{titles:#?}");
}
