//! The two printers: assembly, and the IR with its regions nested.

use spvtrip_codec::spec::{Decoration, Op};
use spvtrip_codec::{Annotation, Constant, Number, Target, Text, Type, disassemble, serialize};

use crate::samples::{nested, offsets, shader};

#[test]
fn the_ir_is_shown_with_regions_nested_and_parameters_for_phis() {
    assert_eq!(nested().to_string(), include_str!("nested.txt"));
}

#[test]
fn decorations_are_shown_beside_their_targets() {
    let text = shader(|b| {
        let members = vec![b.int(32, false)];
        let ty = b.distinct_type(Type::Struct { members });
        b.name(ty, "Data");
        b.decorate(ty, Decoration::Block);
        b.decorate(
            Target::member(ty, 0),
            Annotation::new(Decoration::Offset, [4]),
        );
    })
    .to_string();
    assert!(
        text.contains("%6 = OpTypeStruct %5  [\"Data\", Block]\n    member 0 [Offset 4]\n"),
        "{text}"
    );
    assert!(!text.contains("OpDecorate"), "{text}");
}

#[test]
fn a_number_is_decimal_only_where_that_reads_back_as_its_bits() {
    let float = |width| Type::Float {
        width,
        encoding: None,
    };
    let cases: [(Type, Number, &str); 9] = [
        (
            Type::Int {
                width: 8,
                signed: true,
            },
            0xFFFF_FF80u32.into(),
            "-128",
        ),
        (
            Type::Int {
                width: 8,
                signed: true,
            },
            0x80u32.into(),
            "!0x00000080",
        ),
        (
            Type::Int {
                width: 64,
                signed: false,
            },
            u64::MAX.into(),
            "18446744073709551615",
        ),
        (float(16), 0xBE00u32.into(), "-1.5"),
        (float(16), 0x7C00u32.into(), "!0x00007c00"),
        (float(32), 0x8000_0000u32.into(), "-0.0"),
        (float(32), 1u32.into(), "!0x00000001"),
        (float(32), 0x7F80_0001u32.into(), "!0x7f800001"),
        (float(64), 0.1f64.to_bits().into(), "0.1"),
    ];
    for (ty, number, expected) in cases {
        let text = disassemble(&serialize(&shader(|b| {
            let ty = b.ty(ty);
            b.constant(ty, Constant::Number(number));
        })));
        assert!(
            text.contains(&format!("OpConstant %5 {expected}\n")),
            "{expected} in\n{text}"
        );
    }
}

#[test]
fn no_string_can_start_a_line_or_end_its_quotes() {
    let text = disassemble(&serialize(&shader(|b| {
        let void = b.void();
        ["a\"b\\", "x\ny"]
            .into_iter()
            .for_each(|name| b.name(void, name));
        b.name(void, Text::new([0xFF]));
    })));
    let names: Vec<_> = text
        .lines()
        .filter_map(|line| line.strip_prefix("OpName %1 "))
        .collect();
    assert_eq!(names, [r#""a\"b\\""#, "!0x00790a78", "!0x000000ff"]);
}

#[test]
fn an_instruction_that_cannot_be_decoded_is_listed_as_words_with_the_cause() {
    let mut words = serialize(&nested());
    let at = offsets(&words, Op::Return)[0];
    words[at] |= 0xFFFF;
    let text = disassemble(&words);
    assert!(
        text.ends_with(&format!(
            "!0x0001ffff ; word {at}: opcode 65535 is unknown [unknown-opcode]\nOpFunctionEnd\n"
        )),
        "{text}"
    );
}
