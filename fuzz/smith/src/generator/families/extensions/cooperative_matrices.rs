//! Cooperative matrices (SPV_KHR_cooperative_matrix), whose parts are spread over a subgroup.

use spvtrip_codec::spec::{
    CooperativeMatrixOperands, CooperativeMatrixUse as Use, Op, Scope, StorageClass,
};
use spvtrip_codec::{Constant, Operands, Type};

use super::any_of;
use crate::Feature as F;
use crate::generator::Generator;
use crate::generator::families::{Group, action};
use crate::generator::scope::{Access, Value};
use crate::generator::stage::{Role, Stages};
use crate::generator::types::{Handling, Scalar, Ty};
use crate::generator::variables::Buffer;

/// The rows and the columns of every matrix, which most devices support.
const SIDE: u32 = 16;

const PARTS: &[Op] = &[
    Op::CompositeExtract,
    Op::CompositeInsert,
    Op::CooperativeMatrixLengthKHR,
];

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group(Some(F::CooperativeMatrices), &[
        action(|g| any_of(g, &[Op::CooperativeMatrixMulAddKHR], multiply)).only(Stages::COMPUTE),
        action(|g| any_of(g, &[Op::CooperativeMatrixStoreKHR], |g, _| any_store(g))).only(Stages::COMPUTE),
        action(|g| any_of(g, PARTS, part)).only(Stages::COMPUTE),
        action(arithmetic).only(Stages::COMPUTE),
        action(through_variable).only(Stages::COMPUTE),
    ]),
];

/// A matrix type before it is declared.
#[derive(Clone, Copy)]
struct Matrix(Scalar, Use);

impl Matrix {
    fn any(g: &mut Generator<'_>) -> Self {
        let scalar = g.any_scalar(|scalar| scalar != Scalar::Bool && scalar.width() <= 32);
        let accumulator = Use::MatrixAccumulatorKHR;
        Self(
            scalar,
            g.choices
                .pick(&[accumulator, accumulator, Use::MatrixAKHR, Use::MatrixBKHR]),
        )
    }

    fn declare(self, g: &mut Generator<'_>) -> Ty {
        let mut operands = operands![g.number(self.0, 1).0];
        operands
            .extend([Scope::Subgroup.0, SIDE, SIDE, self.1.0].map(|it| g.uint_constant(it).into()));
        g.opaque(Type::Other {
            op: Op::TypeCooperativeMatrixKHR,
            operands,
        })
    }

    /// An earlier matrix, or one that is loaded, or one whose parts are all the same.
    fn value(self, g: &mut Generator<'_>) -> Value {
        let (ty, component) = (self.declare(g), g.number(self.0, 1));
        if let Some(value) = g.find(|_, value| value.ty == ty)
            && !g.choices.one_in(4)
        {
            return value;
        }
        match g.choices.below(4) {
            0 | 1 if g.choices.takes(Op::CooperativeMatrixLoadKHR) => {
                let (pointer, rest) = self.memory(g, Access::Read);
                let operands = [pointer.into()].into_iter().chain(rest).collect();
                g.result(Op::CooperativeMatrixLoadKHR, ty, operands)
            }
            2 => {
                let part = g.computed(component);
                g.result(Op::CompositeConstruct, ty, operands![part])
            }
            3 if g.has(F::NullComposites) => g.declare_constant(ty, Constant::Null),
            _ => {
                let part = g.fixed_constant(component);
                g.declare_constant(ty, Constant::Composite(vec![part.id]))
            }
        }
    }

    /// A pointer to the first element in memory, and the layout, stride and memory operands.
    fn memory(self, g: &mut Generator<'_>, direction: Access) -> (Value, Operands) {
        let is_shared = g.wants(F::WorkgroupMemory, 3) && g.has(F::Arrays);
        let storage = if is_shared {
            StorageClass::Workgroup
        } else {
            StorageClass::StorageBuffer
        };
        let (component, zero) = (g.number(self.0, 1), g.uint_constant(0));
        let variable = g.variable_for(Role::MatrixMemory(storage, self.0), |g| {
            if is_shared {
                let count = g.uint_constant(SIDE * SIDE).id;
                let ty = g.distinct_array(component, SIDE, Some(count), Handling::Sealed);
                return g.global(storage, ty, None, Access::ReadWrite);
            }
            let rules = Buffer::Storage.rules();
            let element = g.lay_out_number(rules, self.0, 1);
            let elements = g.lay_out_array(rules, element, None);
            g.writable_buffer(Buffer::Storage, &[elements])
        });
        let mut chain = operands![variable, zero];
        chain.extend((!is_shared).then_some(zero.into()));
        let ty = g.pointer(storage, component);
        let (pointer, layout) = (g.op(Op::AccessChain, ty, chain), g.choices.below(2));
        let mut operands = operands![g.uint_constant(layout), g.uint_constant(SIDE)];
        operands.extend(g.memory_operands(pointer, direction));
        (pointer, operands)
    }

    /// Keeps `value` from being dead, as far as the store is not avoided.
    fn store(self, g: &mut Generator<'_>, value: Value) {
        if g.choices.takes(Op::CooperativeMatrixStoreKHR) {
            let (pointer, rest) = self.memory(g, Access::Write);
            let operands = operands![pointer, value].into_iter().chain(rest).collect();
            g.effect(Op::CooperativeMatrixStoreKHR, operands);
        }
    }
}

fn any_store(g: &mut Generator<'_>) {
    let matrix = Matrix::any(g);
    let value = matrix.value(g);
    matrix.store(g, value);
}

fn multiply(g: &mut Generator<'_>, op: Op) {
    use CooperativeMatrixOperands as O;
    let scalar = Matrix::any(g).0;
    let sum = Matrix(scalar, Use::MatrixAccumulatorKHR);
    let [a, b] = [Use::MatrixAKHR, Use::MatrixBKHR].map(|role| Matrix(scalar, role).value(g));
    let c = sum.value(g);
    let mut flags = O::NoneKHR;
    if scalar.is_signed() {
        flags = O::MatrixASignedComponentsKHR
            | O::MatrixBSignedComponentsKHR
            | O::MatrixCSignedComponentsKHR
            | O::MatrixResultSignedComponentsKHR;
    }
    if scalar.is_int() && g.choices.one_in(3) {
        flags |= O::SaturatingAccumulationKHR;
    }
    let mut operands = operands![a, b, c];
    operands.extend((flags != O::NoneKHR).then_some(flags.into()));
    let product = g.result(op, c.ty, operands);
    sum.store(g, product);
}

fn part(g: &mut Generator<'_>, op: Op) {
    let matrix = Matrix::any(g);
    let (ty, component) = (matrix.declare(g), g.number(matrix.0, 1));
    let (result, operands) = match op {
        Op::CompositeExtract => (component, operands![matrix.value(g), 0]),
        Op::CompositeInsert => (ty, operands![g.value(component), matrix.value(g), 0]),
        _ => (g.uint(), operands![ty.0]),
    };
    let value = g.result(op, result, operands);
    if result == ty {
        matrix.store(g, value);
    }
}

/// The core's arithmetic and conversions work on each part.
fn arithmetic(g: &mut Generator<'_>) {
    let matrix @ Matrix(scalar, role) = Matrix::any(g);
    let ops = match scalar.is_float() {
        true => [
            Op::FAdd,
            Op::FSub,
            Op::FMul,
            Op::FDiv,
            Op::FNegate,
            Op::MatrixTimesScalar,
            Op::ConvertUToF,
        ],
        false => [
            Op::IAdd,
            Op::ISub,
            Op::IMul,
            Op::IAdd,
            Op::SNegate,
            Op::MatrixTimesScalar,
            Op::ConvertFToS,
        ],
    };
    any_of(g, &ops, |g, op| {
        let operands = match op {
            Op::FNegate | Op::SNegate => operands![matrix.value(g)],
            Op::MatrixTimesScalar => operands![matrix.value(g), g.number_value(scalar, 1)],
            Op::ConvertUToF => operands![Matrix(Scalar::Uint(32), role).value(g)],
            Op::ConvertFToS => operands![Matrix(Scalar::Float(32), role).value(g)],
            _ => operands![matrix.value(g), matrix.value(g)],
        };
        let ty = matrix.declare(g);
        let value = g.result(op, ty, operands);
        matrix.store(g, value);
    });
}

/// A front end keeps a matrix in a variable, and reaches a part of it by an access chain.
fn through_variable(g: &mut Generator<'_>) {
    let matrix = Matrix::any(g);
    let (value, component) = (matrix.value(g), g.number(matrix.0, 1));
    let variable = g.private_local(value);
    if g.choices.one_in(2) {
        let (ty, zero) = (
            g.pointer(StorageClass::Function, component),
            g.uint_constant(0),
        );
        let place = g.op(Op::AccessChain, ty, operands![variable, zero]);
        g.touch(place.with(Access::ReadWrite));
    }
    let value = g.result(Op::Load, value.ty, operands![variable]);
    matrix.store(g, value);
}
