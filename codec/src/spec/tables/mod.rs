//! The tables that `spvtrip-tablegen` writes from SPIRV-Headers 1.4.350, and the short names in
//! which their rows are written.

#[rustfmt::skip]
pub(super) mod enumerants;
#[rustfmt::skip]
pub(super) mod enums;
#[rustfmt::skip]
pub(super) mod extended;
#[rustfmt::skip]
pub(super) mod opcodes;

use super::Shape::{self, *};
use super::extended::SetInfo;
use super::kind::KindInfo;
use super::{
    Availability, Capability as C, Class, Enumerant, ExtInstInfo, Kind as K, Op, OpInfo,
    OperandInfo, Quantity,
};
use crate::Version as V;

type Names = &'static [&'static str];
type OperandInfos = &'static [OperandInfo];

const fn one(shape: Shape) -> OperandInfo {
    let quantity = Quantity::One;
    OperandInfo { shape, quantity }
}

const fn optional(shape: Shape) -> OperandInfo {
    let quantity = Quantity::Optional;
    OperandInfo { shape, quantity }
}

const fn many(shape: Shape) -> OperandInfo {
    let quantity = Quantity::Many;
    OperandInfo { shape, quantity }
}

const fn needs(
    since: Option<V>,
    until: Option<V>,
    capabilities: &'static [C],
    extensions: Names,
) -> Availability {
    Availability {
        since,
        until,
        capabilities,
        extensions,
    }
}

const fn enumerant(
    name: &'static str,
    aliases: Names,
    value: u32,
    parameters: OperandInfos,
    availability: Availability,
) -> Enumerant {
    Enumerant {
        name,
        aliases,
        value,
        parameters,
        availability,
    }
}

const fn opcode(
    number: u16,
    (name, aliases): (&'static str, Names),
    class: Class,
    (has_type, has_result): (bool, bool),
    operands: OperandInfos,
    availability: Availability,
) -> OpInfo {
    OpInfo {
        op: Op(number),
        name,
        aliases,
        class,
        has_type,
        has_result,
        operands,
        availability,
    }
}

const fn extended(
    number: u32,
    name: &'static str,
    operands: OperandInfos,
    capabilities: &'static [C],
) -> ExtInstInfo {
    ExtInstInfo {
        number,
        name,
        operands,
        capabilities,
    }
}
