//! What is not a module gets an error with its cause and its place, and never a panic.

use fastrand::Rng;
use spvtrip_codec::spec::{Decoration, Op};
use spvtrip_codec::stream::{self, Decoder, HEADER_WORDS};
use spvtrip_codec::{
    Builder, Id, MAX_MODULE_BYTES, Rule, Version, deserialize, disassemble, serialize, verify,
    words_from_bytes, words_to_bytes,
};

use crate::samples::{assert_reads_back, nested, offsets, shader};

#[test]
fn a_file_in_either_byte_order_gives_the_same_words() {
    let words = serialize(&nested());
    let big: Vec<u8> = words.iter().flat_map(|word| word.to_be_bytes()).collect();
    let little: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    assert_eq!(
        (words_from_bytes(&big), words_from_bytes(&little)),
        (Ok(words.clone()), Ok(words))
    );
}

#[test]
fn an_empty_foreign_cut_or_huge_file_is_called_that() {
    let whole = words_to_bytes(&serialize(&nested()));
    let cases: [(&[u8], &str); 6] = [
        (b"", "empty"),
        (b"#!", "cut short"),
        (b"#version 450\n", "not SPIR-V"),
        (&whole[..12], "cut short inside its header"),
        (&whole[..whole.len() - 1], "not whole words"),
        (&vec![0; MAX_MODULE_BYTES + 4], "limit of 64 MiB"),
    ];
    for (bytes, cause) in cases {
        let error = words_from_bytes(bytes).unwrap_err();
        assert!(
            error.message.contains(cause),
            "{error} does not say {cause:?}"
        );
    }
}

#[test]
fn a_module_cut_anywhere_in_its_function_is_cut_short() {
    let words = serialize(&nested());
    for length in offsets(&words, Op::Function)[0] + 1..words.len() {
        let error = deserialize(&words[..length]).unwrap_err();
        assert!(
            error.message.contains("cut short") && error.offset <= length,
            "{length} words: {error}"
        );
    }
}

#[test]
fn what_the_ir_cannot_hold_is_refused_under_its_rule_at_its_instruction() {
    type Edit = fn(&mut Vec<u32>, usize);
    let cases: [(Op, Edit, Rule); 9] = [
        (Op::IAdd, |words, at| words[at] &= 0xFFFF, Rule::WordCount),
        (
            Op::IAdd,
            |words, at| words[at] |= 0xFFFF,
            Rule::UnknownOpcode,
        ),
        (Op::IAdd, |words, at| words[at + 3] = 0, Rule::IdBound),
        (
            Op::IAdd,
            |words, at| words[at + 3] = words[3],
            Rule::IdBound,
        ),
        (
            Op::IAdd,
            |words, at| words[at + 2] = words[at + 1],
            Rule::DuplicateId,
        ),
        (
            Op::Phi,
            |words, at| words[at + 6] = words[at + 4],
            Rule::PhiPredecessors,
        ),
        (
            Op::TypeBool,
            |words, at| words[at] = 2 << 16 | u32::from(Op::Capability.0),
            Rule::Layout,
        ),
        (
            Op::Return,
            |words, at| _ = words.remove(at),
            Rule::FunctionLayout,
        ),
        (
            Op::Switch,
            |words, at| words.insert(at, 1 << 16 | u32::from(Op::NoLine.0)),
            Rule::MergePlacement,
        ),
    ];
    for (op, edit, rule) in cases {
        let mut words = serialize(&nested());
        let at = offsets(&words, op)[0];
        edit(&mut words, at);
        let error = deserialize(&words).unwrap_err();
        assert_eq!(
            (error.rule, error.offset),
            (rule, at),
            "{error}\n{}",
            disassemble(&words)
        );
    }
}

#[test]
fn the_largest_ids_and_bound_need_no_table_of_their_size() {
    let mut module = nested();
    module.renumber(|id| Id::new(u32::MAX - id.get()).unwrap());
    assert_reads_back(&module);
    assert!(module.to_string().contains("%4294967294"));
}

#[test]
fn groups_that_multiply_past_the_limit_are_refused() {
    let mut words = serialize(&shader(|_| {}));
    let (group, count) = (words[3], 2000);
    words[3] += 1;
    let first = |op: Op, length: u32| length << 16 | u32::from(op.0);
    let mut section: Vec<u32> = (0..count)
        .flat_map(|n| [first(Op::Decorate, 4), group, Decoration::Offset.0, n])
        .collect();
    section.extend([
        first(Op::DecorationGroup, 2),
        group,
        first(Op::GroupMemberDecorate, 2 + 2 * count),
        group,
    ]);
    section.extend((0..count).flat_map(|member| [1, member]));
    let at = offsets(&words, Op::TypeVoid)[0];
    words.splice(at..at, section);
    assert_eq!(deserialize(&words).unwrap_err().rule, Rule::Limit);
}

#[test]
fn damaged_words_come_back_through_the_stream_and_obey_the_first_law_if_they_read() {
    let (original, mut rng, mut read) = (serialize(&nested()), Rng::with_seed(1), 0);
    for _ in 0..3000 {
        let mut words = original.clone();
        for _ in 0..rng.u32(1..4) {
            let at = rng.usize(HEADER_WORDS..words.len());
            words[at] = [
                rng.u32(..30),
                words[at] ^ 1 << rng.u32(..32),
                original[rng.usize(..original.len())],
            ][rng.usize(..3)];
        }

        let (mut decoder, mut copy) = (Decoder::new(&words), words[..HEADER_WORDS].to_vec());
        for raw in stream::instructions(&words) {
            match decoder.decode(raw) {
                Ok(instruction) => instruction.write(&mut copy),
                Err(_) => copy.extend(raw.words),
            }
        }
        assert_eq!(copy, words, "{}", disassemble(&words));

        if let Ok(module) = deserialize(&words) {
            read += 1;
            assert_eq!(
                deserialize(&serialize(&module)).as_ref(),
                Ok(&module),
                "{}",
                disassemble(&words)
            );
            assert!(
                verify(&module)
                    .iter()
                    .all(|violation| !violation.message.is_empty())
            );
            assert!(module.to_string().starts_with("; Version: 1.3"));
        }
    }
    assert!(read > 100, "only {read} damaged modules could be read");
}

/// The reader takes most operands straight from the words, so it has its own idea of the grammar.
#[test]
fn reading_refuses_as_malformed_exactly_what_the_stream_does() {
    let module = serialize(&nested());
    let places = [Op::Capability, Op::TypeVoid, Op::Label, Op::IAdd];
    let mut rng = Rng::with_seed(1);
    for (info, place) in (Op::all().iter()).flat_map(|info| places.map(|place| (info, place))) {
        for length in 0..12 {
            let at = offsets(&module, place)[0];
            let first = (length + 1) << 16 | u32::from(info.op.0);
            let operands = (0..length).map(|_| rng.choice([0, 1, 2, 3, 900, 901, 902, 903]));
            let mut words = module.clone();
            words[3] = 1000;
            words.splice(at..at, [first].into_iter().chain(operands.flatten()));

            let mut decoder = Decoder::new(&words);
            let mut read = stream::instructions(&words).take_while(|raw| raw.offset <= at);
            let malformed = read.find_map(|raw| decoder.decode(raw).err());
            // Reading panics if it finds fault with operands that the stream takes.
            let error = deserialize(&words).err();
            assert!(
                malformed.is_none() || error == malformed,
                "{error:?} is not {malformed:?}\n{}",
                disassemble(&words)
            );
        }
    }
}

#[test]
fn a_bound_of_zero_is_refused_even_in_a_module_without_ids() {
    let mut words = serialize(&Builder::shader(Version::V1_0).finish());
    words[3] = 0;
    assert_eq!(deserialize(&words).unwrap_err().rule, Rule::IdBound);
}
