//! The codec's laws on generated modules. Nothing here links SPIRV-Tools, so these are cheap
//! enough to be the only tests when cargo-mutants measures what fuzzing would catch.

use spvtrip_codec::spec::{Decoration, Op};
use spvtrip_codec::{
    DebugInfo, Id, Import, Instruction, Module, Operand, Spelling, deserialize, disassemble,
    serialize, serialize_as, stream,
};
use spvtrip_smith::Config;

fn modules(count: u64) -> impl Iterator<Item = (u64, Module)> {
    (0..count).map(|seed| (seed, Config::default().from_seed(seed).module))
}

#[test]
fn a_module_is_read_back_as_it_was_written_in_any_spelling() {
    for (seed, module) in modules(600) {
        let mut spelling = Spelling::from_seed(seed);
        spelling.swap_bytes = seed % 4 == 0;
        for words in [serialize(&module), serialize_as(&module, &spelling)] {
            let report = || format!("seed {seed}, {spelling:?}\n{}", disassemble(&words));
            let read = deserialize(&words).unwrap_or_else(|error| panic!("{error}: {}", report()));
            assert!(read == module, "it is read back otherwise: {}", report());
        }
    }
}

#[test]
fn the_bound_is_just_above_the_largest_id_and_the_spare_ones() {
    for (seed, module) in modules(200) {
        let spelling = Spelling::from_seed(seed);
        let words = serialize_as(&module, &spelling);
        let mut decoder = stream::Decoder::new(&words);
        let defined =
            stream::instructions(&words).filter_map(|raw| decoder.decode(raw).unwrap().id);
        let wanted = defined.map(Id::get).max().unwrap_or(0) + 1 + spelling.spare_ids;
        assert_eq!(
            words[3],
            wanted.min(Id::MAX_BOUND),
            "{spelling:?}\n{}",
            disassemble(&words)
        );
    }
}

#[test]
fn the_plain_spelling_has_no_group_and_no_line_marker_that_changes_nothing() {
    for (_, module) in modules(200) {
        let words = serialize(&module);
        let mut line: &[u32] = &[];
        for raw in stream::instructions(&words) {
            let is_marker = matches!(raw.op(), Op::Line | Op::NoLine);
            let is_plain =
                raw.op() != Op::DecorationGroup && !(is_marker && line == &raw.words[1..]);
            assert!(is_plain, "word {}\n{}", raw.offset, disassemble(&words));
            if is_marker {
                line = &raw.words[1..];
            } else if raw.op().is_terminator() {
                line = &[];
            }
        }
    }
}

#[test]
fn the_plain_spelling_sorts_names_by_their_target() {
    for (_, module) in modules(200) {
        let words = serialize(&module);
        let names = stream::instructions(&words).filter(|raw| raw.op() == Op::Name);
        assert!(
            names.map(|raw| raw.words[1]).is_sorted(),
            "{}",
            disassemble(&words)
        );
    }
}

#[test]
fn groups_take_a_share_of_the_decorations_and_none_that_spirv_val_wants_direct() {
    let mut spelling = Spelling::default();
    spelling.groups = true;
    let (mut all, mut direct) = (0, 0);
    for (seed, module) in modules(200) {
        spelling.seed = seed;
        let words = serialize_as(&module, &spelling);
        let with = |op| stream::instructions(&words).filter(move |raw| raw.op() == op);
        let is_group = |id| with(Op::DecorationGroup).any(|group| group.words[1] == id);
        let mut built_ins = with(Op::Decorate).filter(|raw| raw.words[2] == Decoration::BuiltIn.0);
        assert!(
            !built_ins.any(|raw| is_group(raw.words[1])),
            "{}",
            disassemble(&words)
        );
        all += module.decorations.entries().len();
        direct += with(Op::Decorate)
            .chain(with(Op::MemberDecorate))
            .filter(|raw| !is_group(raw.words[1]))
            .count();
    }
    assert!(
        (all / 4..all * 3 / 4).contains(&direct),
        "{direct} of {all} are direct"
    );
}

#[test]
fn each_choice_of_spelling_changes_the_words_of_some_module() {
    let choices: [fn(&mut Spelling); 6] = [
        |spelling| spelling.shuffle_annotations = true,
        |spelling| spelling.shuffle_phis = true,
        |spelling| spelling.groups = true,
        |spelling| spelling.repeat_lines = true,
        |spelling| spelling.spare_ids = 1,
        |spelling| spelling.swap_bytes = true,
    ];
    for choose in choices {
        let mut spelling = Spelling::default();
        choose(&mut spelling);
        let differs =
            modules(200).any(|(_, module)| serialize_as(&module, &spelling) != serialize(&module));
        assert!(differs, "{spelling:?}");
    }
    assert!((0..8).any(|seed| Spelling::from_seed(seed) != Spelling::default()));
}

#[test]
fn repeated_line_markers_stand_before_a_minority_of_the_instructions() {
    let mut spelling = Spelling::default();
    spelling.repeat_lines = true;
    let (mut plain, mut spelled) = (0, 0);
    for (seed, module) in modules(50) {
        spelling.seed = seed;
        let in_functions = |words: &[u32]| {
            stream::instructions(words)
                .skip_while(|raw| raw.op() != Op::Function)
                .count()
        };
        plain += in_functions(&serialize(&module));
        spelled += in_functions(&serialize_as(&module, &spelling));
    }
    assert!(
        (plain / 10..plain / 2).contains(&(spelled - plain)),
        "{plain} became {spelled}"
    );
}

#[test]
fn groups_are_given_up_where_their_ids_would_pass_the_largest_bound() {
    let mut spelling = Spelling::default();
    spelling.groups = true;
    for (_, module) in modules(10).filter(|(_, module)| module.largest_id() < Id::MAX_BOUND / 2) {
        for room in 1..40 {
            let mut module = module.clone();
            let id = Id::new(Id::MAX_BOUND - room).unwrap();
            module.debug.push(DebugInfo::String {
                id,
                text: "last".into(),
            });
            let words = serialize_as(&module, &spelling);
            assert!(words[3] <= Id::MAX_BOUND, "{}", disassemble(&words));
        }
    }
}

#[test]
fn a_group_that_is_never_applied_decorates_nothing() {
    let mut spelling = Spelling::default();
    spelling.groups = true;
    for (_, module) in modules(20) {
        let spelled = serialize_as(&module, &spelling);
        let rest = stream::instructions(&spelled)
            .filter(|raw| !matches!(raw.op(), Op::GroupDecorate | Op::GroupMemberDecorate));
        let mut words = spelled[..stream::HEADER_WORDS].to_vec();
        words.extend(rest.flat_map(|raw| raw.words));
        let read = deserialize(&words).unwrap();
        let is_original = |entry| module.decorations.entries().contains(entry);
        assert!(
            read.decorations.entries().iter().all(is_original),
            "{}",
            disassemble(&words)
        );
    }
}

/// The generator puts debug instructions only inside blocks. Compilers also put them between.
#[test]
fn debug_instructions_before_labels_and_phis_are_read_back() {
    const DEBUG_NO_SCOPE: u32 = 24;
    for (_, mut module) in modules(40) {
        let mut ids = (module.largest_id() + 1..).filter_map(Id::new);
        let set = ids.next().unwrap();
        module.imports.push(Import {
            id: set,
            name: "OpenCL.DebugInfo.100".into(),
        });
        for function in &mut module.functions {
            for block in &function.blocks {
                for anchor in block
                    .params
                    .iter()
                    .map(|param| param.id)
                    .chain([block.label])
                {
                    let operands = [Operand::from(set), Operand::Literal(DEBUG_NO_SCOPE)];
                    let instruction = Instruction::value(
                        Op::ExtInst,
                        function.result,
                        ids.next().unwrap(),
                        operands,
                    );
                    function.interleaved.insert(Some(anchor), vec![instruction]);
                }
            }
        }
        if module.largest_id() < Id::MAX_BOUND {
            let words = serialize(&module);
            assert!(
                deserialize(&words).as_ref() == Ok(&module),
                "{}",
                disassemble(&words)
            );
        }
    }
}
