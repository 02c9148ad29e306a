//! Subgroup operations that read only lanes which exist, for subgroups of at least four.

use spvtrip_codec::Operands;
use spvtrip_codec::spec::{BuiltIn, Capability, GroupOperation, Op, Scope};

use crate::Term;
use crate::generator::Generator;
use crate::generator::scope::Value;
use crate::generator::types::{Scalar, Ty, U32};

#[rustfmt::skip]
const OPS: &[Op] = &[
    Op::GroupNonUniformShuffle, Op::GroupNonUniformShuffleXor, Op::GroupNonUniformShuffleUp, Op::GroupNonUniformShuffleDown,
    Op::GroupNonUniformBroadcast, Op::GroupNonUniformBroadcastFirst, Op::GroupNonUniformQuadBroadcast, Op::GroupNonUniformQuadSwap,
    Op::GroupNonUniformElect, Op::GroupNonUniformAll, Op::GroupNonUniformAny, Op::GroupNonUniformAllEqual,
    Op::GroupNonUniformBallot, Op::GroupNonUniformInverseBallot, Op::GroupNonUniformBallotBitExtract,
    Op::GroupNonUniformBallotBitCount, Op::GroupNonUniformBallotFindLSB, Op::GroupNonUniformBallotFindMSB,
    Op::GroupNonUniformIAdd, Op::GroupNonUniformIMul, Op::GroupNonUniformSMin, Op::GroupNonUniformSMax,
    Op::GroupNonUniformUMin, Op::GroupNonUniformUMax, Op::GroupNonUniformBitwiseAnd, Op::GroupNonUniformBitwiseOr,
    Op::GroupNonUniformBitwiseXor, Op::GroupNonUniformLogicalAnd, Op::GroupNonUniformLogicalOr, Op::GroupNonUniformLogicalXor,
];

const SCANS: &[GroupOperation] = &[
    GroupOperation::Reduce,
    GroupOperation::InclusiveScan,
    GroupOperation::ExclusiveScan,
    GroupOperation::ClusteredReduce,
];

fn group(g: &mut Generator<'_>, op: Op, ty: Ty, rest: Operands) -> Value {
    let mut operands = operands![g.uint_constant(Scope::Subgroup.0)];
    operands.extend(rest);
    g.op(op, ty, operands)
}

/// The number of the last lane. A workgroup may be smaller than a subgroup.
fn last_lane(g: &mut Generator<'_>) -> Value {
    let (uint, size, one) = (
        g.uint(),
        g.read_built_in(BuiltIn::SubgroupSize),
        g.uint_constant(1),
    );
    let last = g.op(Op::ISub, uint, operands![size, one]);
    g.masked(last, (g.plan.invocations() - 1).into())
}

fn any_lane(g: &mut Generator<'_>) -> Value {
    let uint = g.uint();
    let (value, last) = (g.computed(uint), last_lane(g));
    g.op(Op::BitwiseAnd, uint, operands![value, last])
}

fn ballot(g: &mut Generator<'_>, vote: Value) -> Value {
    let ty = g.number(U32, 4);
    group(g, Op::GroupNonUniformBallot, ty, operands![vote])
}

/// A neighbour's word, or the invocation's own at the edge of the subgroup.
fn shifted(g: &mut Generator<'_>, op: Op) -> Value {
    let (uint, bool, distance) = (g.uint(), g.bool(), g.choices.between(1, 3));
    let (value, distance) = (g.computed(uint), g.uint_constant(distance));
    let moved = group(g, op, uint, operands![value, distance]);
    let mut room = g.read_built_in(BuiltIn::SubgroupLocalInvocationId);
    if op == Op::GroupNonUniformShuffleDown {
        let last = last_lane(g);
        room = g.op(Op::ISub, uint, operands![last, room]);
    }
    let exists = g.op(Op::UGreaterThanEqual, bool, operands![room, distance]);
    g.op(Op::Select, uint, operands![exists, moved, value])
}

pub(super) fn operation(g: &mut Generator<'_>) {
    let (op, uint, bool) = (g.choices.term(OPS, Term::from), g.uint(), g.bool());
    let is_unsigned = [Op::GroupNonUniformUMin, Op::GroupNonUniformUMax].contains(&op);
    let scalar = match g.choices.one_in(3) {
        true => g.any_scalar(|it| it.is_int() && !(is_unsigned && it.is_signed())),
        false => U32,
    };
    let is_logical = (Op::GroupNonUniformLogicalAnd..=Op::GroupNonUniformLogicalXor).contains(&op);
    let (lanes, small) = (g.any_lanes(), g.choices.below(3));
    let ty = g.number(if is_logical { Scalar::Bool } else { scalar }, lanes);
    let (ty, operands) = match op {
        Op::GroupNonUniformShuffleUp | Op::GroupNonUniformShuffleDown => {
            let value = shifted(g, op);
            g.keep(value);
            return;
        }
        Op::GroupNonUniformShuffle => (ty, operands![g.computed(ty), any_lane(g)]),
        Op::GroupNonUniformShuffleXor
        | Op::GroupNonUniformBroadcast
        | Op::GroupNonUniformQuadBroadcast => {
            (ty, operands![g.computed(ty), g.uint_constant(small + 1)])
        }
        Op::GroupNonUniformQuadSwap => (ty, operands![g.computed(ty), g.uint_constant(small)]),
        Op::GroupNonUniformBroadcastFirst => (ty, operands![g.computed(ty)]),
        Op::GroupNonUniformElect => (bool, Operands::new()),
        Op::GroupNonUniformAll | Op::GroupNonUniformAny => (bool, operands![g.condition()]),
        Op::GroupNonUniformAllEqual => (bool, operands![g.computed(ty)]),
        Op::GroupNonUniformBallot => (g.number(U32, 4), operands![g.condition()]),
        Op::GroupNonUniformInverseBallot
        | Op::GroupNonUniformBallotBitExtract
        | Op::GroupNonUniformBallotBitCount => {
            let vote = g.condition();
            let votes = ballot(g, vote);
            match op {
                Op::GroupNonUniformInverseBallot => (bool, operands![votes]),
                Op::GroupNonUniformBallotBitExtract => (bool, operands![votes, any_lane(g)]),
                _ => (uint, operands![SCANS[small as usize], votes]),
            }
        }
        // Some lane must vote for it, and lane 2 always does.
        Op::GroupNonUniformBallotFindLSB | Op::GroupNonUniformBallotFindMSB => {
            let (lane, two) = (
                g.read_built_in(BuiltIn::SubgroupLocalInvocationId),
                g.uint_constant(2),
            );
            let (is_chosen, other) = (g.op(Op::IEqual, bool, operands![lane, two]), g.condition());
            let vote = g.op(Op::Select, bool, operands![is_chosen, is_chosen, other]);
            (uint, operands![ballot(g, vote)])
        }
        _ => {
            let operation = g.choices.term(SCANS, Term::of);
            let mut operands = operands![operation, g.computed(ty)];
            match operation {
                GroupOperation::ClusteredReduce => {
                    operands.push(g.uint_constant(1 << small).into())
                }
                _ => g.need(Capability::GroupNonUniformArithmetic),
            }
            (ty, operands)
        }
    };
    let value = group(g, op, ty, operands);
    g.keep(value);
}
