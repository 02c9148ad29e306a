//! Extensions that add a few instructions on numbers: for subgroups, clocks, assumptions and the like.

use spvtrip_codec::Declaration;
use spvtrip_codec::spec::{Capability, Op, Scope};

use crate::Feature as F;
use crate::generator::Generator;
use crate::generator::families::signature::Slot::{At, Count, Fixed, Made, T};
use crate::generator::families::signature::{
    ANY, BOOL, FLOAT, INT32, ONE_BOOL, ONE_WORD, Slot, WORD, such,
};
use crate::generator::families::synchronization::SCAN;
use crate::generator::families::{Group, custom, row};
use crate::generator::scope::Value;
use crate::generator::stage::Stages;
use crate::generator::types::{Scalar, Shape, U32};

const SUBGROUP: Slot = At(Scope::Subgroup);
const WORKGROUP: Slot = At(Scope::Workgroup);
const CLUSTER: Slot = Made(|g| {
    let size = g.choices.pick(&[1, 2, 4]);
    g.uint_constant(size).into()
});

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group(Some(F::SubgroupRotation), &[
        row(&[Op::GroupNonUniformRotateKHR], ANY, T, &[SUBGROUP, T, ONE_WORD]),
        row(&[Op::GroupNonUniformRotateKHR], ANY, T, &[SUBGROUP, T, Count(0, 3), CLUSTER]),
    ]),
    Group(Some(F::OldSubgroups), &[
        row(&[Op::SubgroupBallotKHR], WORD, Fixed(U32, 4), &[ONE_BOOL]),
        row(&[Op::SubgroupAllKHR, Op::SubgroupAnyKHR, Op::SubgroupAllEqualKHR], WORD, ONE_BOOL, &[ONE_BOOL]),
        row(&[Op::SubgroupFirstInvocationKHR], such(|scalar| scalar.width() == 32).scalar(), T, &[T]),
        row(&[Op::SubgroupReadInvocationKHR], such(|scalar| scalar.width() == 32).scalar(), T, &[T, Count(0, 3)]),
    ]),
    Group(Some(F::Reconvergence), &[
        custom(&[Op::GroupNonUniformQuadAllKHR, Op::GroupNonUniformQuadAnyKHR], quad_vote).only(Stages::FRAGMENT.or(Stages::COMPUTE)),
    ]),
    Group(Some(F::KernelExtensions), &[
        row(&[Op::GroupIMulKHR, Op::GroupBitwiseAndKHR, Op::GroupBitwiseOrKHR, Op::GroupBitwiseXorKHR], INT32.scalar(), T, &[WORKGROUP, SCAN, T]),
        row(&[Op::GroupFMulKHR], FLOAT.scalar(), T, &[WORKGROUP, SCAN, T]).with(&[F::Floats]),
        row(&[Op::GroupLogicalAndKHR, Op::GroupLogicalOrKHR, Op::GroupLogicalXorKHR], BOOL.scalar(), T, &[WORKGROUP, SCAN, T]),
        row(&[Op::ArithmeticFenceEXT], FLOAT, T, &[T]).with(&[F::Floats]),
    ]),
    Group(Some(F::Assumptions), &[
        custom(&[Op::AssumeTrueKHR], assume),
        row(&[Op::ExpectKHR], such(|scalar| !scalar.is_float()), T, &[T, T]),
    ]),
    Group(Some(F::Clocks), &[custom(&[Op::ReadClockKHR], read_clock)]),
    Group(Some(F::ReplicatedComposites), &[
        custom(&[Op::CompositeConstructReplicateEXT, Op::ConstantCompositeReplicateEXT], replicate),
        custom(&[Op::SpecConstantCompositeReplicateEXT], replicate).with(&[F::SpecConstants]),
    ]),
];

fn quad_vote(g: &mut Generator<'_>, op: Op) {
    g.need(Capability::GroupNonUniform);
    let predicate = g.number_value(Scalar::Bool, 1);
    g.result(op, predicate.ty, operands![predicate]);
}

/// Tells the compiler the range of a value, which is true by the way that it is made.
fn assume(g: &mut Generator<'_>, op: Op) {
    let (uint, bool) = (g.uint(), g.bool());
    let value = g.computed(uint);
    let (small, limit) = (g.masked(value, 15), g.uint_constant(16));
    let holds = g.op(Op::ULessThan, bool, operands![small, limit]);
    g.effect(op, operands![holds]);
    g.keep(small);
}

fn read_clock(g: &mut Generator<'_>, op: Op) {
    let ty = match g.wants(F::Int64, 2) {
        true => g.number(Scalar::Uint(64), 1),
        false => g.number(U32, 2),
    };
    let scope = g.choices.pick(&[Scope::Subgroup, Scope::Device]);
    if scope == Scope::Device && g.has(F::VulkanMemoryModel) {
        g.need(Capability::VulkanMemoryModelDeviceScope);
    }
    let scope = g.uint_constant(scope.0);
    g.result(op, ty, operands![scope]);
}

fn replicate(g: &mut Generator<'_>, op: Op) {
    let is_constant = op != Op::CompositeConstructReplicateEXT;
    let drawn = g.any_type();
    let ty = match g.types.shape(drawn) {
        Shape::Array { .. } | Shape::Matrix { .. } if !is_constant || g.has_constants(drawn) => {
            drawn
        }
        _ => {
            let (scalar, lanes) = (g.any_scalar(|_| true), g.any_vector_lanes());
            g.number(scalar, lanes)
        }
    };
    let part_type = g.types.part(ty, 0);
    let part = match op {
        Op::ConstantCompositeReplicateEXT => g.fixed_constant(part_type),
        Op::SpecConstantCompositeReplicateEXT => g.defined_constant(part_type),
        _ => {
            let part = g.value(part_type);
            g.result(op, ty, operands![part]);
            return;
        }
    };
    let id = g.builder.id();
    g.builder.declare(Declaration::Other {
        op,
        ty: Some(ty.0),
        id: Some(id),
        operands: operands![part],
    });
    g.keep(Value::new(id, ty));
}
