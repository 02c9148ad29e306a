//! What is written reads back the same, from the words alone and under any spelling.

use spvtrip_codec::spec::{Decoration, Op, StorageClass};
use spvtrip_codec::{
    Annotation, Constant, DebugInfo, Flow, Id, Line, Module, Number, Spelling, Target, Text, Type,
    deserialize, serialize, serialize_as,
};

use crate::samples::{assert_reads_back, assert_valid_and_reads_back, nested, offsets, shader};

#[test]
fn fault_1_a_type_that_the_words_lack_is_not_remembered_from_the_writer() {
    let module = shader(|b| _ = b.int(16, true));
    let mut words = serialize(&module);
    let at = offsets(&words, Op::TypeInt)[0];
    words.drain(at..at + 4);
    assert_eq!(
        deserialize(&words).unwrap().globals.len(),
        module.globals.len() - 1
    );
}

#[test]
fn fault_2_a_value_from_before_a_selection_survives_to_its_use_after_it() {
    assert_valid_and_reads_back(&shader(|b| {
        let (uint, yes, one) = (b.int(32, false), b.boolean(true), b.uint(1));
        // The selection is in the entry block, and has only a then arm.
        let early = b.value(Op::IAdd, uint, [one, one]);
        b.if_then(yes, |b| _ = b.value(Op::IMul, uint, [early, early]));
        let next = b.new_block(&[uint, uint]);
        b.branch(next.label, vec![early, one]);
        let late = b.begin_block(next);
        b.value(Op::ISub, uint, [late[0], early]);
    }));
}

#[test]
fn fault_3_a_built_variable_has_the_storage_class_of_its_pointer_type() {
    let module = shader(|b| {
        let (uint, one) = (b.int(32, false), b.uint(1));
        let global = b.variable(StorageClass::Private, uint, Some(one));
        b.statement(Op::Store, [global, one]);
        b.variable(StorageClass::Function, uint, None);
    });
    assert_eq!(module.functions[0].blocks[0].body[0].op, Op::Variable);
    assert_valid_and_reads_back(&module);
}

#[test]
fn fault_4_member_0_is_not_the_whole_struct() {
    let module = shader(|b| {
        let members = vec![b.int(32, false)];
        let ty = b.distinct_type(Type::Struct { members });
        b.decorate(Target::member(ty, 0), Decoration::RelaxedPrecision);
        assert!(!b.module.decorations.has(ty, Decoration::RelaxedPrecision));
    });
    let words = serialize(&module);
    assert_eq!(
        (
            offsets(&words, Op::MemberDecorate).len(),
            offsets(&words, Op::Decorate).len()
        ),
        (1, 0)
    );
    assert_valid_and_reads_back(&module);
}

#[test]
fn nested_constructs_with_block_parameters_read_back() {
    assert_valid_and_reads_back(&nested());
}

#[test]
fn a_wide_switch_and_a_nan_keep_their_bits() {
    assert_reads_back(&shader(|b| {
        let (long, float) = (
            b.int(64, true),
            b.ty(Type::Float {
                width: 32,
                encoding: None,
            }),
        );
        b.constant(float, Constant::Number(0x7F80_0001u32.into()));
        let minus_two = Number::new(-2i64 as u64, 64, true);
        let selector = b.constant(long, Constant::Number(minus_two.clone()));
        let copy = b.value(Op::CopyObject, long, [selector]);
        b.switch(copy, &[minus_two, (1u64 << 32).into()], &[], |_, _| {
            Vec::new()
        });
    }));
}

#[test]
fn narrow_literals_are_extended_by_their_signedness() {
    assert_eq!(Number::new(0x1FF, 8, true).words(), [0xFFFF_FFFF]);
    assert_eq!(Number::new(0x1FF, 8, false).words(), [0xFF]);
    assert_eq!(Number::new(1, 64, false).words(), [1, 0]);
}

#[test]
fn strings_of_every_length_and_any_bytes_read_back() {
    assert_reads_back(&shader(|b| {
        let void = b.void();
        (0..20).for_each(|length| b.name(void, Text::new(vec![0xE9; length])));
    }));
}

/// A module in which every kind of spelling has something to change.
fn spellable() -> Module {
    shader(|b| {
        let (id, text) = (b.id(), "a.comp".into());
        b.module.debug.push(DebugInfo::String { id, text });
        b.line = Some(Line {
            file: id,
            line: 3,
            column: 1,
        });
        let (uint, yes, one) = (b.int(32, false), b.boolean(true), b.uint(1));
        let ty = b.distinct_type(Type::Struct {
            members: vec![uint; 8],
        });
        for member in 0..8 {
            let value = b.if_else(yes, &[uint], |_| vec![one], |_| vec![one])[0];
            b.decorate(value, Decoration::RelaxedPrecision);
            b.decorate(
                Target::member(ty, member),
                Annotation::new(Decoration::Offset, [4 * member]),
            );
        }
        b.line = None;
    })
}

#[test]
fn each_spelling_changes_the_words_and_not_the_module() {
    let module = spellable();
    let choices: [fn(&mut Spelling); 6] = [
        |s| s.shuffle_annotations = true,
        |s| s.shuffle_phis = true,
        |s| s.groups = true,
        |s| s.repeat_lines = true,
        |s| s.spare_ids = 9,
        |s| s.swap_bytes = true,
    ];
    for choose in choices {
        let mut spelling = Spelling::default();
        choose(&mut spelling);
        assert_ne!(
            serialize_as(&module, &spelling),
            serialize(&module),
            "{spelling:?}"
        );
    }
    assert_valid_and_reads_back(&module);
}

#[test]
fn groups_give_way_to_the_plain_spelling_where_no_id_is_left() {
    let mut module = spellable();
    let shift = Id::MAX_BOUND - 1 - module.largest_id();
    module.renumber(|id| Id::new(id.get() + shift).unwrap());
    let mut spelling = Spelling::default();
    (spelling.groups, spelling.spare_ids) = (true, 100);
    assert_eq!(serialize_as(&module, &spelling), serialize(&module));
    assert_valid_and_reads_back(&module);
}

#[test]
fn a_decoration_that_a_group_repeats_is_said_once() {
    let mut module = spellable();
    let mut spelling = Spelling::default();
    spelling.groups = true;
    let mut words = serialize_as(&module, &spelling);
    let at = offsets(&words, Op::GroupDecorate)[0];
    let application = words[at..][..(words[at] >> 16) as usize].to_vec();
    words.splice(at..at, application);
    assert_eq!(deserialize(&words).unwrap(), module);

    // A repeat by `OpDecorate` is for the verifier to see, so no spelling may lose it.
    module
        .decorations
        .edit(|entries| entries.extend_from_within(..));
    assert_reads_back(&module);
}

#[test]
fn renumbering_reaches_every_id_and_compacting_undoes_it() {
    let mut module = spellable();
    module.compact_ids();
    let mut moved = module.clone();
    moved.renumber(|id| Id::new(100_000 - 7 * id.get()).unwrap());
    moved.for_each_instruction(|each| {
        assert!(
            each.uses().chain(each.id).all(|id| id.get() > 90_000),
            "{each}"
        )
    });
    assert_valid_and_reads_back(&moved);
    moved.compact_ids();
    assert_eq!(moved, module);
}

#[test]
fn a_dead_block_may_have_a_parameter_with_no_input() {
    assert_valid_and_reads_back(&shader(|b| {
        let uint = b.int(32, false);
        b.terminate(Flow::Return);
        let dead = b.new_block(&[uint]);
        b.begin_block(dead);
    }));
}
