//! The instructions of AMD's extensions that tools rewrite into portable ones.

use spvtrip_codec::spec::{ExtSet, Op, Scope};
use spvtrip_codec::{Constant, Operands};

use crate::Feature as F;
use crate::generator::Generator;
use crate::generator::families::signature::Slot::{At, T};
use crate::generator::families::signature::{FLOAT32, INT32, Slot, exactly};
use crate::generator::families::synchronization::SCAN;
use crate::generator::families::{Group, action, row};
use crate::generator::scope::Value;
use crate::generator::types::{F32, Scalar, Ty, U32};

const SUBGROUP: Slot = At(Scope::Subgroup);

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group(Some(F::AmdExtensions), &[
        row(&[Op::GroupIAddNonUniformAMD, Op::GroupSMinNonUniformAMD, Op::GroupSMaxNonUniformAMD], INT32, T, &[SUBGROUP, SCAN, T]),
        row(&[Op::GroupUMinNonUniformAMD, Op::GroupUMaxNonUniformAMD], exactly(U32), T, &[SUBGROUP, SCAN, T]),
        row(&[Op::GroupFAddNonUniformAMD, Op::GroupFMinNonUniformAMD, Op::GroupFMaxNonUniformAMD], FLOAT32, T, &[SUBGROUP, SCAN, T]),
        action(of_three),
        action(of_three),
        action(between_invocations),
        action(between_invocations),
        action(cube_face),
        action(cube_face),
        action(wide).with(&[F::Int64]),
        action(wide).with(&[F::Int64]),
    ]),
];

/// Adds the instruction of this name. Each set comes with the extension that it is named after.
fn call(g: &mut Generator<'_>, set: ExtSet, name: &str, ty: Ty, arguments: Operands) {
    let info = set.instructions().iter().find(|info| info.name == name);
    let number = info.expect("the grammar has the instruction").number;
    g.builder.extension(set.import_name());
    g.extended(set, number, Some(ty), arguments);
}

fn of_three(g: &mut Generator<'_>) {
    let (scalar, lanes) = (g.any_scalar(|scalar| scalar.width() == 32), g.any_lanes());
    let name = g.choices.pick(match scalar {
        F32 => &["FMin3AMD", "FMax3AMD", "FMid3AMD"],
        U32 => &["UMin3AMD", "UMax3AMD", "UMid3AMD"],
        _ => &["SMin3AMD", "SMax3AMD", "SMid3AMD"],
    });
    let ty = g.number(scalar, lanes);
    let arguments = operands![g.computed(ty), g.value(ty), g.value(ty)];
    call(g, ExtSet::AmdTrinaryMinMax, name, ty, arguments);
}

/// A constant vector whose components are below `limit`.
fn pattern(g: &mut Generator<'_>, lanes: u8, limit: u32) -> Value {
    let parts = (0..lanes).map(|_| {
        let part = g.choices.below(limit);
        g.uint_constant(part).id
    });
    let (parts, ty) = (parts.collect(), g.number(U32, lanes));
    g.declare_constant(ty, Constant::Composite(parts))
}

fn between_invocations(g: &mut Generator<'_>) {
    let (scalar, lanes) = (g.any_scalar(|scalar| scalar.width() == 32), g.any_lanes());
    let data = g.number_value(scalar, lanes);
    let (name, arguments) = match g.choices.below(3) {
        0 => ("SwizzleInvocationsAMD", operands![data, pattern(g, 4, 4)]),
        1 => (
            "SwizzleInvocationsMaskedAMD",
            operands![data, pattern(g, 3, 32)],
        ),
        _ => (
            "WriteInvocationAMD",
            operands![data, g.value(data.ty), g.uint_constant(1)],
        ),
    };
    call(g, ExtSet::AmdShaderBallot, name, data.ty, arguments);
}

fn cube_face(g: &mut Generator<'_>) {
    let (name, lanes) = g
        .choices
        .pick(&[("CubeFaceIndexAMD", 1), ("CubeFaceCoordAMD", 2)]);
    let (ty, direction) = (g.number(F32, lanes), g.number_value(F32, 3));
    call(g, ExtSet::AmdGcnShader, name, ty, operands![direction]);
}

/// The two that take or give 64 bits.
fn wide(g: &mut Generator<'_>) {
    let (uint, long) = (g.uint(), g.number(Scalar::Uint(64), 1));
    if g.choices.one_in(2) {
        call(g, ExtSet::AmdGcnShader, "TimeAMD", long, Operands::new());
    } else {
        let mask = g.value(long);
        call(
            g,
            ExtSet::AmdShaderBallot,
            "MbcntAMD",
            uint,
            operands![mask],
        );
    }
}
