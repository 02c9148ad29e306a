//! Specialization constants, and the operations on them that `OpSpecConstantOp` allows.

use spvtrip_codec::spec::{Decoration, Op};
use spvtrip_codec::{Constant, Operands, Version};

use super::Generator;
use super::scope::Value;
use super::types::{Scalar, Ty, U32};
use crate::Feature;

impl Generator<'_> {
    /// A specialization constant of the data type `ty`.
    pub(super) fn spec_constant(&mut self, ty: Ty) -> Value {
        if let Some((scalar, lanes)) = self.types.number(ty)
            && self.wants(Feature::SpecOps, 2)
            && let Some((op, operands)) = self.spec_operation(ty, scalar, lanes)
        {
            let value = self.distinct_constant(ty, Constant::SpecOp { op, operands });
            self.spec_constants.push(value);
            return value;
        }
        self.spec_operand(ty)
    }

    /// A specialization constant that exists, or a new one that is no operation.
    fn spec_operand(&mut self, ty: Ty) -> Value {
        let known = self
            .spec_constants
            .iter()
            .rev()
            .take(16)
            .filter(|value| value.ty == ty);
        if let Some(&value) = self.choices.among(known)
            && !self.choices.one_in(3)
        {
            return value;
        }
        let value = match self.types.number(ty) {
            Some((Scalar::Bool, 1)) => {
                let default = self.choices.one_in(2);
                self.spec_scalar(ty, Constant::SpecBool(default))
            }
            Some((scalar, 1)) => {
                let default = self.literal(scalar);
                self.spec_scalar(ty, Constant::SpecNumber(default))
            }
            _ => {
                let count = self.types.part_count(ty);
                let special = self.choices.below(count);
                let parts = (0..count).map(|index| match self.types.part(ty, index) {
                    part if index == special => self.spec_operand(part).id,
                    part => self.fixed_constant(part).id,
                });
                let parts = parts.collect();
                self.distinct_constant(ty, Constant::SpecComposite(parts))
            }
        };
        self.spec_constants.push(value);
        value
    }

    fn spec_scalar(&mut self, ty: Ty, default: Constant) -> Value {
        let (value, id) = (self.distinct_constant(ty, default), self.next_serial());
        self.decorate(value, Decoration::SpecId, operands![id]);
        value
    }

    pub(super) fn distinct_constant(&mut self, ty: Ty, constant: Constant) -> Value {
        Value::new(self.builder.distinct_constant(ty.0, constant), ty)
    }

    /// A specializable count whose default is `default`, which is at least 1.
    pub(super) fn spec_count(&mut self, default: u32) -> Value {
        let uint = self.uint();
        if !self.wants(Feature::SpecOps, 2) {
            return self.spec_scalar(uint, Constant::SpecNumber(default.into()));
        }
        let (less, one) = (
            self.spec_scalar(uint, Constant::SpecNumber((default - 1).into())),
            self.uint_constant(1),
        );
        self.distinct_constant(
            uint,
            Constant::SpecOp {
                op: Op::IAdd,
                operands: operands![less, one],
            },
        )
    }

    /// An operation with a result of type `ty` that is defined for all values of its operands.
    fn spec_operation(&mut self, ty: Ty, scalar: Scalar, lanes: u8) -> Option<(Op, Operands)> {
        use Op as O;
        if lanes > 1 && scalar.is_int() && self.choices.one_in(2) {
            let op = self
                .choices
                .pick(&[O::IAdd, O::ISub, O::IMul, O::BitwiseAnd, O::BitwiseXor]);
            return Some((
                op,
                operands![self.spec_operand(ty), self.fixed_constant(ty)],
            ));
        } else if lanes > 1 || self.has(Feature::SpecComposites) && self.choices.one_in(6) {
            return Some(self.spec_composite_operation(ty, scalar, lanes));
        }
        let (uint, bool) = (self.uint(), self.bool());
        // For the second operand of a division or a shift.
        let small = self.choices.between(1, 7).into();
        let (ops, operand): (&[Op], Ty) = match (scalar, self.choices.below(6)) {
            (_, 5) => {
                let (condition, a, b) = (
                    self.spec_operand(bool),
                    self.spec_operand(ty),
                    self.fixed_constant(ty),
                );
                return Some((O::Select, operands![condition, a, b]));
            }
            (Scalar::Bool, ..=1) => (
                &[
                    O::LogicalOr,
                    O::LogicalAnd,
                    O::LogicalNot,
                    O::LogicalEqual,
                    O::LogicalNotEqual,
                ],
                ty,
            ),
            (Scalar::Bool, _) => (
                &[
                    O::IEqual,
                    O::INotEqual,
                    O::ULessThan,
                    O::SLessThan,
                    O::UGreaterThanEqual,
                    O::SGreaterThan,
                ],
                uint,
            ),
            (Scalar::Float(_), _) if self.is_kernel() && !self.plan.runnable => {
                (&[O::FAdd, O::FSub, O::FMul, O::FNegate], ty)
            }
            (Scalar::Float(_) | Scalar::BFloat, _) => return None,
            (Scalar::Uint(width), 4)
                if width != 32 && (self.is_kernel() || self.since(Version::V1_4)) =>
            {
                (&[O::UConvert], uint)
            }
            (_, 4) if scalar.width() != 32 => (&[O::SConvert], uint),
            (U32, 3) => (&[O::UDiv, O::UMod, O::SDiv], ty),
            (_, 2) => (
                &[
                    O::ShiftLeftLogical,
                    O::ShiftRightLogical,
                    O::ShiftRightArithmetic,
                ],
                ty,
            ),
            _ => (
                &[
                    O::IAdd,
                    O::ISub,
                    O::IMul,
                    O::BitwiseOr,
                    O::BitwiseXor,
                    O::BitwiseAnd,
                    O::Not,
                    O::SNegate,
                ],
                ty,
            ),
        };
        let (op, first) = (self.choices.pick(ops), self.spec_operand(operand));
        let second = match op {
            O::LogicalNot | O::FNegate | O::UConvert | O::SConvert | O::Not | O::SNegate => {
                return Some((op, operands![first]));
            }
            O::UDiv
            | O::UMod
            | O::SDiv
            | O::ShiftLeftLogical
            | O::ShiftRightLogical
            | O::ShiftRightArithmetic => self.splat(ty, small),
            _ => self.fixed_constant(operand),
        };
        Some((op, operands![first, second]))
    }

    /// The operations whose operands end with literals.
    fn spec_composite_operation(&mut self, ty: Ty, scalar: Scalar, lanes: u8) -> (Op, Operands) {
        if lanes > 1 && self.choices.one_in(2) {
            let (part, vector) = (
                self.spec_operand(self.types.part(ty, 0)),
                self.spec_operand(ty),
            );
            return (
                Op::CompositeInsert,
                operands![part, vector, self.choices.below(lanes.into())],
            );
        }
        let source = self.number(scalar, 2);
        let pair = self.spec_operand(source);
        if lanes == 1 {
            return (Op::CompositeExtract, operands![pair, self.choices.below(2)]);
        }
        let mut operands = operands![pair, self.fixed_constant(source)];
        operands.extend((0..lanes).map(|_| self.shuffle_component(4).into()));
        (Op::VectorShuffle, operands)
    }

    /// The index of one of `count` components, or the literal that stands for an undefined one.
    pub(super) fn shuffle_component(&mut self, count: u32) -> u32 {
        if self.wants(Feature::Undef, 8) {
            u32::MAX
        } else {
            self.choices.below(count)
        }
    }
}
