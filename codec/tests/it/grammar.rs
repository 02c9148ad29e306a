//! Enumerants are integers, with names only when printed or parsed, and come with their parameters.

use spvtrip_codec::spec::{
    Decoration, Dim, ExecutionMode, ExtSet, GlslOp, ImageOperands, Kind, MemoryAccess, Op,
    OperandInfo, Shape, StorageClass,
};
use spvtrip_codec::stream::{self, Decoder};
use spvtrip_codec::{Annotation, Id, Masked, Operand, Rule, Text, deserialize, serialize};

use crate::samples::{assert_reads_back, offsets, shader};

#[test]
fn fault_5_every_enumerant_survives_printing_and_parsing() {
    for &kind in Kind::ALL {
        for enumerant in kind.enumerants() {
            assert_eq!(kind.display(enumerant.value).to_string(), enumerant.name);
            for name in enumerant.aliases.iter().chain([&enumerant.name]) {
                assert_eq!(kind.parse(name), Ok(enumerant.value), "{kind:?} {name}");
            }
        }
        assert_eq!(
            kind.parse(&kind.display(0x7FFF_FFF1).to_string()),
            Ok(0x7FFF_FFF1),
            "{kind:?}"
        );
    }
    for info in Op::all() {
        assert_eq!(info.op.to_string().parse(), Ok(info.op));
    }
}

/// Some operands that fit `wanted`.
fn operands(wanted: &[OperandInfo]) -> Vec<Operand> {
    let id = Operand::Id(Id::new(1).unwrap());
    let each = |operand: &OperandInfo| match operand.shape {
        Shape::Id => vec![id],
        Shape::Text => Text::from("four").operands().collect(),
        Shape::Enum(kind) => enumerant(kind, kind.enumerants()[0].value),
        _ => vec![Operand::Literal(8)],
    };
    wanted.iter().flat_map(each).collect()
}

fn enumerant(kind: Kind, value: u32) -> Vec<Operand> {
    let parameters = kind
        .enumerants_in(value)
        .flat_map(|known| operands(known.unwrap().parameters));
    [Operand::Enum(kind, value)]
        .into_iter()
        .chain(parameters)
        .collect()
}

#[test]
fn fault_5_every_enumerant_survives_writing_and_reading() {
    let mut kinds = 0;
    for &kind in Kind::ALL {
        let position = |operands: &[OperandInfo]| {
            operands
                .iter()
                .position(|operand| operand.shape == Shape::Enum(kind))
        };
        let Some((info, position)) = Op::all()
            .iter()
            .find_map(|info| Some((info, position(info.operands)?)))
        else {
            continue;
        };
        kinds += 1;
        for value in kind.enumerants().iter().map(|known| known.value) {
            let all = [
                operands(&info.operands[..position]),
                enumerant(kind, value),
                operands(&info.operands[position + 1..]),
            ]
            .concat();
            let id = |has: bool| has.then_some(Id::new(1).unwrap());
            let written = spvtrip_codec::InstructionRef {
                op: info.op,
                ty: id(info.has_type),
                id: id(info.has_result),
                operands: &all,
            };
            let mut words = vec![0; stream::HEADER_WORDS];
            written.write(&mut words);
            assert_eq!(
                Decoder::new(&words).decode(stream::instructions(&words).next().unwrap()),
                Ok(written)
            );
        }
    }
    assert!(kinds > 25, "only {kinds} kinds are operands of an opcode");

    // The other kinds are parameters of decorations and modes.
    assert_reads_back(&shader(|b| {
        let target = b.void();
        for kind in [Kind::Decoration, Kind::ExecutionMode] {
            for known in kind.enumerants() {
                let plain = operands(known.parameters);
                let mut variants = vec![plain.clone()];
                for (position, &operand) in plain.iter().enumerate() {
                    let Operand::Enum(inner, _) = operand else {
                        continue;
                    };
                    let with = |value| {
                        [
                            &plain[..position],
                            &[Operand::Enum(inner, value)],
                            &plain[position + 1..],
                        ]
                        .concat()
                    };
                    variants.extend(inner.enumerants().iter().map(|each| with(each.value)));
                }
                for parameters in variants {
                    match kind {
                        Kind::Decoration => {
                            b.decorate(target, Annotation::new(Decoration(known.value), parameters))
                        }
                        _ => b.mode(target, ExecutionMode(known.value), parameters),
                    }
                }
            }
        }
    }));
}

#[test]
fn fault_5_an_unknown_name_is_an_error_that_quotes_it() {
    assert_eq!(
        "Privat".parse::<StorageClass>().unwrap_err().to_string(),
        r#""Privat" is not a known StorageClass"#
    );
    assert_eq!(
        "Volatile|Alined"
            .parse::<MemoryAccess>()
            .unwrap_err()
            .to_string(),
        r#""Alined" is not a known MemoryAccess"#
    );
    assert_eq!("2D".parse(), Ok(Dim::Dim2D));
}

#[test]
fn fault_5_aligned_and_its_alignment_come_together_or_not_at_all() {
    assert!(Masked::new().flag(MemoryAccess::Aligned).is_err());
    assert!(Masked::new().with(MemoryAccess::Volatile, [4]).is_err());

    let mut words = serialize(&shader(|b| {
        let (uint, one) = (b.int(32, false), b.uint(1));
        let cell = b.variable(StorageClass::Function, uint, None);
        let access = Masked::new()
            .with(MemoryAccess::Aligned, [4])
            .unwrap()
            .operands();
        b.statement(
            Op::Store,
            [cell.into(), one.into()].into_iter().chain(access),
        );
    }));
    let store = offsets(&words, Op::Store)[0];
    let mut without_bit = words.clone();
    without_bit[store + 3] = 0;
    assert_eq!(
        deserialize(&without_bit).unwrap_err().message,
        "OpStore has a word after its last operand"
    );

    words[store] -= 1 << 16;
    words.remove(store + 4);
    let error = deserialize(&words).unwrap_err();
    assert_eq!(
        (error.rule, error.offset, &*error.message),
        (
            Rule::Operands,
            store,
            "OpStore lacks a parameter of Aligned"
        )
    );
}

#[test]
fn a_masks_parameters_follow_in_the_order_of_its_bits() {
    let [dx, dy, offset, bias] = [1, 2, 3, 4].map(|number| Id::new(number).unwrap());
    let mask = Masked::new()
        .with(ImageOperands::ConstOffset, [offset])
        .unwrap();
    let mask = mask
        .with(ImageOperands::Bias, [bias])
        .unwrap()
        .with(ImageOperands::Grad, [dx, dy])
        .unwrap();
    assert_eq!(
        mask.operands()[1..],
        [bias, dx, dy, offset].map(Operand::Id)
    );
}

#[test]
fn an_unknown_decoration_keeps_its_words() {
    assert_reads_back(&shader(|b| {
        let void = b.void();
        b.decorate(void, Annotation::new(Decoration(999_999), [0, 7]));
    }));
}

#[test]
fn extended_sets_are_known_by_their_import_names() {
    assert_eq!(
        ExtSet::from_import_name(b"GLSL.std.450"),
        Some(ExtSet::Glsl)
    );
    assert_eq!(ExtSet::from_import_name(b"GLSL.std.4500"), None);
    assert_eq!(
        ExtSet::from_import_name(b"NonSemantic.ClspvReflection.5"),
        Some(ExtSet::ClspvReflection)
    );
    assert_eq!(GlslOp::FMax.to_string(), "FMax");
}
