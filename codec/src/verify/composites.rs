//! Checks the instructions that build composites and take them apart (specification 3.3.12).

use rustc_hash::FxHashMap;

use super::index::{Index, Site};
use super::violation::Check;
use crate::spec::{Capability, Op};

pub(super) fn construct(site: Site<'_>) -> Check {
    let (ty, mut given) = (site.result(), site.len() as u64);
    let wanted = match ty.op {
        Op::TypeVector => {
            ensure!(
                given > 1,
                OperandType,
                "a vector is constructed from at least two constituents"
            );
            given = site
                .defs(0)
                .map(|part| u64::from(part.result().count()))
                .sum();
            ty.count().into()
        }
        Op::TypeMatrix => ty.count().into(),
        Op::TypeStruct => ty.len() as u64,
        Op::TypeArray => match ty.def(1).integer() {
            Some(length) => length,
            None => return Ok(()),
        },
        _ => {
            return Err(fault!(
                OperandType,
                "{ty} is not a composite type that can be constructed"
            ));
        }
    };
    for (n, part) in site.defs(0).enumerate() {
        let (member, part_type) = (
            ty.def(if ty.op == Op::TypeStruct { n } else { 0 }),
            part.result(),
        );
        let is_slice =
            ty.op == Op::TypeVector && part_type.op == Op::TypeVector && part_type.def(0) == member;
        ensure!(
            part_type == member || is_slice || !member.exists(),
            OperandType,
            "the constituent {part} does not have the type {member}"
        );
    }
    ensure!(
        given == wanted || site.has(Capability::LongCompositesINTEL),
        OperandType,
        "{ty} has {wanted} constituents, not {given}"
    );
    Ok(())
}

/// The instructions of SPV_EXT_replicated_composites, whose one operand is every constituent.
pub(super) fn replicate(site: Site<'_>) -> Check {
    let (ty, part) = (site.result(), site.def(0));
    let fits = match ty.op {
        Op::TypeVector | Op::TypeMatrix | Op::TypeArray => ty.def(0) == part.result(),
        Op::TypeStruct => ty.defs(0).all(|member| member == part.result()),
        _ => false,
    };
    ensure!(
        fits,
        OperandType,
        "{ty} is not a composite of nothing but {}",
        part.result()
    );
    ensure!(
        !site.is_constant() || part.is_constant() || matches!(part.op, Op::Undef | Op::PoisonKHR),
        Constant,
        "{part} is not a constant"
    );
    Ok(())
}

/// `OpCompositeExtract` and `OpCompositeInsert`.
pub(super) fn member(site: Site<'_>) -> Check {
    let n = usize::from(site.op == Op::CompositeInsert);
    let (mut ty, indexes) = (site.type_of(n), &site.operands()[n + 1..]);
    ensure!(
        n == 0 || ty == site.result(),
        OperandType,
        "the composite {} does not have the result type",
        site.def(n)
    );
    ensure!(
        !indexes.is_empty(),
        CompositeIndex,
        "{} needs an index",
        site.op
    );
    ensure!(
        indexes.len() <= 255,
        Limit,
        "{} has {} indexes, and the limit is 255",
        site.op,
        indexes.len()
    );
    for index in indexes.iter().map(|operand| operand.word()) {
        let length = match ty.op {
            Op::TypeVector | Op::TypeMatrix => Some(ty.count().into()),
            Op::TypeArray => ty.def(1).integer(),
            Op::TypeRuntimeArray => None,
            Op::TypeStruct => Some(ty.len() as u64),
            _ => Some(0),
        };
        ensure!(
            length.is_none_or(|length| u64::from(index) < length),
            CompositeIndex,
            "{ty} has no member {index}"
        );
        ty = ty.def(if ty.op == Op::TypeStruct {
            index as usize
        } else {
            0
        });
    }
    let wanted = if n == 0 {
        site.result()
    } else {
        site.type_of(0)
    };
    ensure!(
        ty == wanted,
        OperandType,
        "the indexes lead to {ty}, not to {wanted}"
    );
    Ok(())
}

pub(super) fn shuffle(site: Site<'_>) -> Check {
    let (ty, indexes) = (site.result(), &site.operands()[2..]);
    let (first, second) = (site.type_of(0), site.type_of(1));
    let is_like_result = |other: Site<'_>| other.op == Op::TypeVector && other.def(0) == ty.def(0);
    ensure!(
        [ty, first, second].into_iter().all(is_like_result),
        OperandType,
        "a shuffle takes and gives vectors of one component type"
    );
    ensure!(
        indexes.len() == ty.count() as usize,
        OperandType,
        "{ty} has {} components, not {}",
        ty.count(),
        indexes.len()
    );
    let count = first.count().saturating_add(second.count());
    // All ones stands for an undefined component.
    for index in indexes.iter().map(|operand| operand.word()) {
        ensure!(
            index < count || index == u32::MAX,
            CompositeIndex,
            "the vectors have {count} components, so {index} names none"
        );
    }
    Ok(())
}

/// For the position of each array and struct, that of the first type that matches it logically.
fn logical_classes(index: &Index<'_>) -> FxHashMap<u32, u32> {
    let mut classes = FxHashMap::default();
    let mut firsts = FxHashMap::default();
    for ty in index
        .sites(1..index.len())
        .filter(|ty| matches!(ty.op, Op::TypeArray | Op::TypeStruct))
    {
        let parts: Vec<u32> = ty
            .defs(0)
            .map(|part| *classes.get(&part.at).unwrap_or(&part.at))
            .collect();
        classes.insert(ty.at, *firsts.entry((ty.op, parts)).or_insert(ty.at));
    }
    classes
}

pub(super) fn copy_logical(site: Site<'_>) -> Check {
    let (to, from) = (site.result(), site.type_of(0));
    ensure!(
        to != from,
        OperandType,
        "a logical copy must change the type"
    );
    let classes = site
        .index
        .logical_classes
        .get_or_init(|| logical_classes(site.index));
    let class = |ty: Site<'_>| *classes.get(&ty.at).unwrap_or(&ty.at);
    ensure!(
        class(to) == class(from),
        OperandType,
        "{from} and {to} do not match logically"
    );
    Ok(())
}
