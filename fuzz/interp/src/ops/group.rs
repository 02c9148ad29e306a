//! Barriers, and the instructions through which the invocations of a group exchange values.

use spvtrip_codec::spec::{Class, GroupOperation, Op, Scope};
use spvtrip_codec::{Id, InstructionRef};

use super::{Lane, float, integer, worst};
use crate::Stop;
use crate::machine::{Invocation, Machine};
use crate::real::Real;
use crate::value::{self, Cell, Cells, Scalar, Trust};

/// Those that need nothing of other invocations.
const LONE: [Op; 4] = [
    Op::GroupNonUniformBallotBitExtract,
    Op::GroupNonUniformBallotBitCount,
    Op::GroupNonUniformBallotFindLSB,
    Op::GroupNonUniformBallotFindMSB,
];

#[derive(Clone, Copy)]
enum Combine {
    /// With its identity, for a type's width.
    Integer(integer::Rule, fn(u32) -> i128),
    /// An infinity as the identity is not relied on.
    Float(float::Formula, Option<f64>),
}

fn combiner(op: Op) -> Option<Combine> {
    use Combine::{Float, Integer};
    Some(match op {
        Op::GroupNonUniformIAdd | Op::GroupIAdd => Integer(integer::rule(Op::IAdd)?, |_| 0),
        Op::GroupNonUniformIMul => Integer(integer::rule(Op::IMul)?, |_| 1),
        Op::GroupNonUniformBitwiseAnd => Integer(integer::rule(Op::BitwiseAnd)?, |_| -1),
        Op::GroupNonUniformLogicalAnd | Op::GroupNonUniformAll | Op::GroupAll => {
            Integer(integer::rule(Op::BitwiseAnd)?, |_| 1)
        }
        Op::GroupNonUniformBitwiseOr
        | Op::GroupNonUniformLogicalOr
        | Op::GroupNonUniformAny
        | Op::GroupAny => Integer(integer::rule(Op::BitwiseOr)?, |_| 0),
        Op::GroupNonUniformBitwiseXor | Op::GroupNonUniformLogicalXor => {
            Integer(integer::rule(Op::BitwiseXor)?, |_| 0)
        }
        Op::GroupNonUniformUMin | Op::GroupUMin => Integer(|x| Some(x.u(0).min(x.u(1))), |_| -1),
        Op::GroupNonUniformUMax | Op::GroupUMax => Integer(|x| Some(x.u(0).max(x.u(1))), |_| 0),
        Op::GroupNonUniformSMin | Op::GroupSMin => {
            Integer(|x| Some(x.s(0).min(x.s(1))), |width| (1 << (width - 1)) - 1)
        }
        Op::GroupNonUniformSMax | Op::GroupSMax => {
            Integer(|x| Some(x.s(0).max(x.s(1))), |width| 1 << (width - 1))
        }
        Op::GroupNonUniformFAdd | Op::GroupFAdd => Float(|[a, b, _]| a + b, Some(0.0)),
        Op::GroupNonUniformFMul => Float(|[a, b, _]| a * b, Some(1.0)),
        Op::GroupNonUniformFMin | Op::GroupFMin => Float(|[a, b, _]| a.min(b), None),
        Op::GroupNonUniformFMax | Op::GroupFMax => Float(|[a, b, _]| a.max(b), None),
        _ => return None,
    })
}

impl Combine {
    fn identity(self, scalar: Scalar) -> Cell {
        match self {
            Self::Integer(_, identity) => scalar.known(identity(scalar.width)),
            Self::Float(_, Some(identity)) => {
                Real::of(scalar.known(0)).constant(identity).cell(scalar)
            }
            Self::Float(_, None) => scalar.blank(Trust::Inexact),
        }
    }

    /// The combination of the first value, of the first two, and so on.
    fn scan(self, values: &[&Cells]) -> Vec<Cells> {
        let mut sums: Vec<Cells> = Vec::with_capacity(values.len());
        for &value in values {
            let pair = |(&a, &b)| match self {
                Self::Integer(rule, _) => integer::apply(rule, &Lane::pair(a, b)),
                Self::Float(formula, _) => float::apply(formula, &Lane::pair(a, b)),
            };
            sums.push((sums.last()).map_or_else(
                || value.clone(),
                |sum| sum.iter().zip(value).map(pair).collect(),
            ));
        }
        sums
    }
}

/// The lane whose value an instruction gives, from the invocation's own and the last operand.
fn source(op: Op) -> Option<fn(u64, u64) -> Option<u64>> {
    Some(match op {
        Op::GroupNonUniformBroadcast | Op::GroupNonUniformShuffle | Op::GroupBroadcast => {
            |_, id| Some(id)
        }
        Op::GroupNonUniformShuffleXor => |lane, mask| Some(lane ^ mask),
        Op::GroupNonUniformShuffleUp => u64::checked_sub,
        Op::GroupNonUniformShuffleDown => u64::checked_add,
        Op::GroupNonUniformQuadBroadcast => |lane, index| (index < 4).then_some(lane & !3 | index),
        Op::GroupNonUniformQuadSwap => {
            |lane, direction| (direction < 3).then(|| lane ^ (direction + 1))
        }
        _ => return None,
    })
}

fn all_equal(values: &[&Cells]) -> Cell {
    let mut answer = Scalar::BOOL.known(1);
    for (&a, &b) in values.iter().flat_map(|value| value.iter().zip(values[0])) {
        let is_equal = match a.scalar.class {
            value::Class::Float => Real::of(a).compare(Real::of(b), |a, b| a == b),
            _ => (worst(&[a, b]) == Trust::Known).then_some(a.bits == b.bits),
        };
        let cell = is_equal.map_or(
            Scalar::BOOL.blank(worst(&[a, b]).max(Trust::Inexact)),
            |it| Scalar::BOOL.known(it.into()),
        );
        answer = integer::apply(|x| Some(x.u(0) & x.u(1)), &Lane::pair(answer, cell));
    }
    answer
}

fn ballot(votes: &[&Cells], word: Scalar) -> Cells {
    let of_word = |first: usize| {
        let votes = Cells::from_iter(
            votes
                .iter()
                .skip(first)
                .take(32)
                .flat_map(|it| it.first().copied()),
        );
        match worst(&votes) {
            Trust::Known => word.known(votes.iter().rfold(0, |bits, it| bits << 1 | it.unsigned())),
            trust => word.blank(trust),
        }
    };
    (0..128).step_by(32).map(of_word).collect()
}

impl Machine<'_> {
    /// The scope whose invocations must all be there before the instruction is executed.
    pub(crate) fn scope_to_wait_for(
        &mut self,
        instruction: InstructionRef<'_>,
    ) -> Result<Option<Scope>, Stop> {
        let op = instruction.op;
        // Most opcodes come before all of these.
        if op < Op::ControlBarrier || !self.has_workgroups() {
            return Ok(None);
        }
        let is_exchange = op.info().is_some_and(|it| it.class == Class::NonUniform)
            && op <= Op::GroupNonUniformQuadSwap
            && !LONE.contains(&op)
            || (Op::GroupAll..=Op::GroupSMax).contains(&op);
        if op == Op::ControlBarrier && self.races.are_possible() {
            self.fence(instruction, 1)?;
        } else if !is_exchange {
            return Ok(None);
        }
        match Scope(self.word(instruction, 0)?) {
            scope @ (Scope::Workgroup | Scope::Subgroup) => Ok(Some(scope)),
            scope => Err(Stop::Unsupported(format!("{op} in the scope {scope}"))),
        }
    }

    /// Notes the scope and the semantics of a barrier, which start at the operand `first`.
    pub(super) fn fence(
        &mut self,
        instruction: InstructionRef<'_>,
        first: usize,
    ) -> Result<(), Stop> {
        if self.races.are_possible() {
            let (scope, semantics) = (
                Scope(self.word(instruction, first)?),
                self.word(instruction, first + 1)?,
            );
            let reached = match scope {
                Scope::Invocation => &mut [],
                Scope::Subgroup => &mut self.own.fences[1..],
                _ => &mut self.own.fences[..],
            };
            reached.iter_mut().for_each(|it| *it |= semantics);
        }
        Ok(())
    }

    /// The result for each of `members`, which are all invocations of the instruction's scope.
    pub(crate) fn group_results(
        &self,
        instruction: InstructionRef<'_>,
        members: &[Invocation<'_>],
    ) -> Result<Vec<Cells>, Stop> {
        let op = instruction.op;
        let column = |index: usize| -> Result<Vec<&Cells>, Stop> {
            let id = instruction
                .operands
                .get(index)
                .and_then(|it| it.id())
                .ok_or_else(Stop::malformed)?;
            members
                .iter()
                .map(|it| Ok(&self.value_in(it, id)?.cells))
                .collect()
        };
        let shape = self
            .types
            .get(instruction.ty.ok_or_else(Stop::malformed)?)?;
        let (scalar, lanes) = (shape.leaf.ok_or_else(Stop::malformed)?, 0..members.len());
        let splat = |cell| Cells::from_elem(cell, shape.cells);
        let everywhere = |cells| vec![cells; members.len()];
        if let Some(source) = source(op) {
            let (values, choices) = (column(1)?, column(2)?);
            let may_vary =
                [Op::GroupNonUniformShuffle, Op::GroupNonUniformShuffleXor].contains(&op);
            let is_uniform = may_vary || choices.iter().all(|it| *it == choices[0]);
            let pick = |lane: usize| match choices[lane][..] {
                [choice] if choice.trust != Trust::Known => splat(scalar.blank(choice.trust)),
                [choice] => (source(lane as u64, choice.bits).filter(|_| is_uniform))
                    .and_then(|from| values.get(usize::try_from(from).ok()?))
                    .map_or_else(|| splat(scalar.blank(Trust::Undefined)), |&it| it.clone()),
                _ => splat(scalar.blank(Trust::Inexact)),
            };
            return Ok(lanes.map(pick).collect());
        }
        let Some(combine) = combiner(op) else {
            return Ok(match op {
                Op::GroupNonUniformElect => lanes
                    .map(|it| splat(scalar.known((it == 0).into())))
                    .collect(),
                Op::GroupNonUniformBroadcastFirst => everywhere(column(1)?[0].clone()),
                Op::GroupNonUniformAllEqual => everywhere(splat(all_equal(&column(1)?))),
                Op::GroupNonUniformBallot => everywhere(ballot(&column(1)?, scalar)),
                Op::GroupNonUniformInverseBallot => {
                    let masks = column(1)?;
                    let is_uniform = all_equal(&masks);
                    let bit = |lane: usize| match masks[0].get(lane / 32) {
                        _ if is_uniform.trust != Trust::Known => is_uniform,
                        Some(word) if is_uniform.bits == 1 => {
                            scalar.known(word.unsigned() >> (lane % 32) & 1)
                        }
                        _ => scalar.blank(Trust::Undefined),
                    };
                    lanes.map(|it| splat(bit(it))).collect()
                }
                _ => return Err(Stop::unsupported(op)),
            });
        };
        let (operation, values) = match instruction.operands.get(1) {
            Some(operation) if operation.id().is_none() => {
                (GroupOperation(operation.word()), column(2)?)
            }
            _ => (GroupOperation::Reduce, column(1)?),
        };
        let reduce = |size: usize| {
            let clusters = values.chunks(size.max(1));
            clusters
                .flat_map(|it| vec![combine.scan(it).swap_remove(it.len() - 1); it.len()])
                .collect()
        };
        Ok(match operation {
            GroupOperation::Reduce => reduce(members.len()),
            GroupOperation::InclusiveScan => combine.scan(&values),
            GroupOperation::ExclusiveScan => std::iter::once(splat(combine.identity(scalar)))
                .chain(combine.scan(&values))
                .collect(),
            GroupOperation::ClusteredReduce => {
                match column(3)?[0].first().map_or(0, |it| it.bits as u32) {
                    size if size.is_power_of_two()
                        && self.lane().is_some_and(|(most, _)| size <= most) =>
                    {
                        reduce(size as usize)
                    }
                    _ => {
                        return Err(Stop::Undefined(format!(
                            "`{instruction}` has a cluster that is larger than a subgroup"
                        )));
                    }
                }
            }
            _ => everywhere(splat(scalar.blank(Trust::Inexact))),
        })
    }

    /// A group instruction that the invocation executes by itself. Most are inexact then.
    pub(super) fn lone_group_instruction(
        &mut self,
        instruction: InstructionRef<'_>,
        ty: Id,
    ) -> Result<Cells, Stop> {
        let op = instruction.op;
        if op == Op::GroupAsyncCopy {
            return Err(Stop::unsupported(op));
        }
        let Some((size, lane)) = self.lane().filter(|_| LONE.contains(&op)) else {
            return self.blank(ty, Trust::Inexact);
        };
        let is_count = op == Op::GroupNonUniformBallotBitCount;
        let words = &self.operand(instruction, 1 + usize::from(is_count))?.cells;
        let below = |count: u32| u128::MAX.checked_shr(128 - count).unwrap_or(0);
        let bits = words
            .iter()
            .rfold(0, |bits, it| bits << 32 | u128::from(it.bits))
            & below(size);
        let mut trust = worst(words);
        let number = match op {
            Op::GroupNonUniformBallotBitExtract => {
                let index = self.operand(instruction, 2)?.scalar()?;
                trust = trust.max(worst(&[index]));
                (index.bits < size.into()).then(|| (bits >> index.bits & 1) as u32)
            }
            Op::GroupNonUniformBallotFindLSB => (bits != 0).then(|| bits.trailing_zeros()),
            Op::GroupNonUniformBallotFindMSB => bits.checked_ilog2(),
            _ => Some(
                match GroupOperation(instruction.operands[1].word()) {
                    GroupOperation::InclusiveScan => bits & below(lane + 1),
                    GroupOperation::ExclusiveScan => bits & below(lane),
                    _ => bits,
                }
                .count_ones(),
            ),
        };
        let scalar = self.types.get(ty)?.leaf.ok_or_else(Stop::malformed)?;
        Ok(Cells::from_slice(&[match (trust, number) {
            (Trust::Known, Some(number)) => scalar.known(number.into()),
            (Trust::Known, None) => scalar.blank(Trust::Undefined),
            _ => scalar.blank(trust),
        }]))
    }
}
