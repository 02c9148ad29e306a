//! Five faults from the history of MLIR and the LLVM translator. Each is planted in a subject, and
//! seeded fuzzing must catch it. The same subject without the fault passes.

use spvtrip_codec::spec::{Decoration, ImageFormat, MemoryAccess, Op, StorageClass};
use spvtrip_codec::{Flow, Function, Merge, Module, deserialize, disassemble, serialize, stream};
use spvtrip_oracle::{Keeps, Refusal, Subject, VerdictKind, VerdictKind::*, case_of};
use spvtrip_smith::Config;

use crate::cases::verdict;

const MODULES: u64 = 2000;

/// Fuzzes a subject until it gives a finding of this kind that mentions `cause`.
#[track_caller]
fn assert_caught(
    kind: VerdictKind,
    cause: &str,
    trip: impl Fn(&[u32]) -> Result<Vec<u32>, Refusal> + Send + Sync + 'static,
) {
    let subject = Subject::from_fn("planted", Keeps::Structure, trip);
    let mut others = std::collections::BTreeSet::new();
    for seed in 0..MODULES {
        let verdict = verdict(&subject, &case_of(&Config::default().from_seed(seed)));
        if verdict.kind == kind && verdict.summary.contains(cause) {
            return;
        }
        others.insert(verdict.signature);
    }
    panic!("{MODULES} modules gave no {kind} about {cause:?}, only {others:#?}");
}

/// A writer that passes each instruction's words through `fault`. Left empty, they are dropped.
fn writer(fault: fn(Op, &mut Vec<u32>)) -> impl Fn(&[u32]) -> Result<Vec<u32>, Refusal> {
    move |words| {
        let plain = serialize(&deserialize(words).unwrap());
        let mut output = plain[..stream::HEADER_WORDS].to_vec();
        for raw in stream::instructions(&plain) {
            let mut words = raw.words.to_vec();
            fault(raw.op(), &mut words);
            if let Some(&first) = words.first() {
                words[0] = first & 0xffff | (words.len() as u32) << 16;
            }
            output.extend(words);
        }
        Ok(output)
    }
}

/// A reader that passes each selection through `fault`, as its function and its header's index.
fn reader(fault: fn(&mut Function, usize)) -> impl Fn(&[u32]) -> Result<Vec<u32>, Refusal> {
    move |words| {
        let mut module: Module = deserialize(words).unwrap();
        for function in &mut module.functions {
            for header in 0..function.blocks.len() {
                if selection(function, header).is_some() {
                    fault(function, header);
                }
            }
        }
        Ok(serialize(&module))
    }
}

/// The indices of the then, else and merge blocks.
fn selection(function: &Function, header: usize) -> Option<[usize; 3]> {
    let terminator = &function.blocks[header].terminator;
    let (
        Some(Merge::Selection { block, .. }),
        Flow::Conditional {
            then, otherwise, ..
        },
    ) = (&terminator.merge, &terminator.flow)
    else {
        return None;
    };
    Some([then, otherwise, block].map(|label| {
        function
            .blocks
            .iter()
            .position(|block| block.label == *label)
            .unwrap()
    }))
}

#[test]
fn the_subjects_pass_when_no_fault_is_planted() {
    let subjects = [
        Subject::from_fn("writer", Keeps::Structure, writer(|_, _| {})),
        Subject::from_fn("reader", Keeps::Structure, reader(|_, _| {})),
    ];
    for (seed, subject) in (0..200).zip(subjects.iter().cycle()) {
        let case = case_of(&Config::default().from_seed(seed));
        let verdict = verdict(subject, &case);
        assert_eq!(
            verdict.kind,
            if crate::cases::is_too_new(&case) {
                Unjudged
            } else {
                Pass
            },
            "{}\n{}",
            verdict.log,
            disassemble(&case.words)
        );
    }
}

#[test]
fn fault_1_a_type_that_only_the_writers_own_context_still_has() {
    let forgets_arrays = writer(|op, words| {
        if op == Op::TypeArray {
            words.clear();
        }
    });
    assert_caught(InvalidOutput, "defin", move |words| {
        let written = forgets_arrays(words)?;
        // Its own roundtrip test looks up in its context what the words lack, and so sees no loss.
        let context = stream::instructions(words).filter(|raw| raw.op() == Op::TypeArray);
        let known: Vec<_> = stream::instructions(&written)
            .chain(context)
            .map(|raw| raw.words)
            .collect();
        assert!(
            stream::instructions(words)
                .filter(|raw| raw.op().is_type())
                .all(|raw| known.contains(&raw.words))
        );
        Ok(written)
    });
}

#[test]
fn fault_2_a_value_defined_before_a_selection_is_moved_into_it() {
    let sinks_the_header = reader(|function, header| {
        let [then, _, merge] = selection(function, header).unwrap();
        if header != 0 && then != merge {
            let mut values = std::mem::take(&mut function.blocks[header].body);
            let condition = values.pop();
            // Only what the header itself no longer needs.
            let is_needed = |at: usize| {
                condition
                    .iter()
                    .flat_map(|last| last.view().uses())
                    .any(|id| values[at].id == Some(id))
            };
            let kept = (0..values.len())
                .rfind(|&at| is_needed(at))
                .map_or(0, |at| at + 1);
            function.blocks[then].body.splice(..0, values.drain(kept..));
            function.blocks[header].body = values.into_iter().chain(condition).collect();
        }
    });
    assert_caught(InvalidOutput, "does not dominate its use", sinks_the_header);
}

#[test]
fn fault_2_a_selection_in_the_entry_block() {
    assert_caught(
        Crash,
        "no predecessor",
        reader(|_, header| assert!(header != 0, "the header has no predecessor")),
    );
}

#[test]
fn fault_2_a_selection_with_only_a_then_arm() {
    assert_caught(
        Crash,
        "no else",
        reader(|function, header| {
            let [then, otherwise, merge] = selection(function, header).unwrap();
            assert!(then == merge || otherwise != merge, "there is no else arm");
        }),
    );
}

#[test]
fn fault_2_block_arguments_after_a_selection_are_mixed_up() {
    assert_caught(
        Changed,
        "",
        reader(|function, header| {
            let [.., merge] = selection(function, header).unwrap();
            let types: Vec<_> = function
                .blocks
                .iter()
                .map(|block| (block.label, block.params.clone()))
                .collect();
            for (successor, arguments) in &mut function.blocks[merge].terminator.args {
                let params = &types
                    .iter()
                    .find(|(label, _)| label == successor)
                    .unwrap()
                    .1;
                if let Some(at) = params.windows(2).position(|pair| pair[0].ty == pair[1].ty) {
                    arguments.swap(at, at + 1);
                }
            }
        }),
    );
}

#[test]
fn fault_3_a_global_variable_with_function_or_generic_storage() {
    fn private_as(class: StorageClass, op: Op, words: &mut [u32]) {
        let at = match op {
            Op::Variable => 3,
            Op::TypePointer => 2,
            _ => return,
        };
        if [StorageClass::Private.0, StorageClass::CrossWorkgroup.0].contains(&words[at]) {
            words[at] = class.0;
        }
    }
    assert_caught(
        InvalidOutput,
        "function[7] storage class",
        writer(|op, words| private_as(StorageClass::Function, op, words)),
    );
    assert_caught(
        InvalidOutput,
        "cannot be Generic",
        writer(|op, words| private_as(StorageClass::Generic, op, words)),
    );
}

#[test]
fn fault_3_a_global_variable_whose_storage_differs_from_its_pointer_types() {
    assert_caught(
        InvalidOutput,
        "must match",
        writer(|op, words| {
            if op == Op::Variable && words[3] == StorageClass::Workgroup.0 {
                words[3] = StorageClass::Private.0;
            }
        }),
    );
}

#[test]
fn fault_4_member_0_is_taken_for_the_whole_struct() {
    assert_caught(
        InvalidOutput,
        "",
        writer(|op, words| {
            if op == Op::MemberDecorate && words[2] == 0 {
                words[0] = Op::Decorate.0.into();
                words.remove(2);
            }
        }),
    );
}

#[test]
fn fault_4_member_0_silently_loses_a_decoration() {
    assert_caught(
        Changed,
        "member 0",
        writer(|op, words| {
            if op == Op::MemberDecorate && words[2..] == [0, Decoration::Coherent.0] {
                words.clear();
            }
        }),
    );
}

#[test]
fn fault_5_an_enumerant_goes_through_a_string_and_comes_back_as_another() {
    assert_caught(
        Changed,
        "",
        writer(|op, words| {
            if op == Op::TypeImage {
                let name = ImageFormat(words[8]).to_string();
                words[8] = name
                    .trim_end_matches("Snorm")
                    .parse::<ImageFormat>()
                    .unwrap()
                    .0;
            }
        }),
    );
}

#[test]
fn fault_5_aligned_is_written_without_its_alignment() {
    assert_caught(
        InvalidOutput,
        "",
        writer(|op, words| {
            if op == Op::Load && words.get(4) == Some(&MemoryAccess::Aligned.0) {
                words.pop();
            }
        }),
    );
}
