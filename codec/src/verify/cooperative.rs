//! Checks cooperative matrices (SPV_KHR_cooperative_matrix).

use super::availability::needs;
use super::facts::Scalars;
use super::index::Site;
use super::violation::Check;
use crate::spec::{Capability, CooperativeMatrixLayout, CooperativeMatrixUse, FPEncoding, Op};

/// The operands of the type, after its component.
const SCOPE: usize = 1;
const ROWS: usize = 2;
const COLUMNS: usize = 3;
const USE: usize = 4;

pub(super) fn is_matrix(ty: Site<'_>) -> bool {
    ty.op == Op::TypeCooperativeMatrixKHR
}

/// Whether the checks of `op` are here, and so know these types.
pub(super) fn owns(op: Op) -> bool {
    (Op::CooperativeMatrixLoadKHR..=Op::CooperativeMatrixLengthKHR).contains(&op)
}

/// Whether two constants are equal, as far as is known before specialization.
fn may_equal(a: Site<'_>, b: Site<'_>) -> bool {
    a.integer().zip(b.integer()).is_none_or(|(a, b)| a == b)
}

fn is_integer_constant(site: Site<'_>) -> bool {
    site.is_constant() && site.result().op == Op::TypeInt
}

pub(super) fn matrix_type(site: Site<'_>) -> Check {
    let component = site.def(0);
    ensure!(
        component.is_scalar(Scalars::NUMBER),
        CompositeType,
        "the component {component} is not a number"
    );
    ensure!(
        site.defs(SCOPE).all(is_integer_constant),
        CompositeType,
        "the scope, rows, columns and use of a cooperative matrix are integer constants"
    );
    if site.has(Capability::Shader) {
        needs(
            site,
            "a shader's cooperative matrix",
            &[Capability::VulkanMemoryModel],
        )?;
    }
    if component.op != Op::TypeFloat || component.len() == 1 {
        return Ok(());
    }
    let capability = match FPEncoding(component.word(1)) {
        FPEncoding::BFloat16KHR => Capability::BFloat16CooperativeMatrixKHR,
        _ => Capability::Float8CooperativeMatrixEXT,
    };
    needs(site, "a cooperative matrix of this encoding", &[capability])
}

/// `OpCooperativeMatrixLoadKHR` and `OpCooperativeMatrixStoreKHR`.
pub(super) fn access(site: Site<'_>) -> Check {
    let (matrix, n) = match site.op {
        Op::CooperativeMatrixLoadKHR => (site.result(), 1),
        _ => (site.type_of(1), 2),
    };
    let (pointer, layout, stride) = (site.type_of(0), site.def(n), site.def(n + 1));
    ensure!(
        is_matrix(matrix),
        MemoryAccess,
        "{matrix} is not a cooperative matrix"
    );
    ensure!(
        pointer.op == Op::TypeUntypedPointerKHR
            || pointer.pointee().is_scalar_or_vector(Scalars::NUMBER),
        MemoryAccess,
        "{} does not point to a number or a vector of numbers",
        site.def(0)
    );
    ensure!(
        is_integer_constant(layout),
        OperandType,
        "the layout {layout} is not an integer constant"
    );
    let has_rows =
        (layout.integer()).is_some_and(|it| it <= CooperativeMatrixLayout::ColumnMajorKHR.0.into());
    ensure!(
        stride.result().op == Op::TypeInt || !(stride.exists() || has_rows),
        OperandType,
        "this layout needs an integer stride"
    );
    Ok(())
}

pub(super) fn multiply(site: Site<'_>) -> Check {
    use CooperativeMatrixUse as Use;
    let [a, b, c, result] = [
        site.type_of(0),
        site.type_of(1),
        site.type_of(2),
        site.result(),
    ];
    let sum = Use::MatrixAccumulatorKHR;
    for (ty, role) in [
        (a, Use::MatrixAKHR),
        (b, Use::MatrixBKHR),
        (c, sum),
        (result, sum),
    ] {
        ensure!(
            is_matrix(ty) && ty.def(USE).integer().is_none_or(|it| it == role.0.into()),
            OperandType,
            "{ty} is not a cooperative matrix for use as {role}"
        );
        ensure!(
            may_equal(ty.def(SCOPE), a.def(SCOPE)),
            OperandType,
            "{ty} and {a} differ in scope"
        );
    }
    let sizes = [
        (a.def(COLUMNS), b.def(ROWS)),
        (a.def(ROWS), c.def(ROWS)),
        (a.def(ROWS), result.def(ROWS)),
        (b.def(COLUMNS), c.def(COLUMNS)),
        (b.def(COLUMNS), result.def(COLUMNS)),
    ];
    ensure!(
        sizes.into_iter().all(|(one, other)| may_equal(one, other)),
        OperandType,
        "the sizes of {a}, {b}, {c} and {result} do not fit a product and a sum"
    );
    Ok(())
}

pub(super) fn length(site: Site<'_>) -> Check {
    let (result, ty) = (site.result(), site.def(0));
    ensure!(
        result.is_int32() && result.is_scalar(Scalars::UNSIGNED),
        OperandType,
        "the result must be an unsigned integer of 32 bits"
    );
    ensure!(
        is_matrix(ty),
        OperandType,
        "{ty} is not a cooperative matrix type"
    );
    Ok(())
}

/// A core instruction whose result is a cooperative matrix.
pub(super) fn result(site: Site<'_>) -> Check {
    let (ty, component) = (site.result(), site.result().def(0));
    let (scalars, matrices) = match site.op {
        Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite => {
            ensure!(
                site.len() == 1 && site.type_of(0) == component,
                OperandType,
                "{ty} is made from one constituent of the type {component}"
            );
            return Ok(());
        }
        Op::FNegate | Op::FAdd | Op::FSub | Op::FMul | Op::FDiv => (Scalars::FLOAT, site.len()),
        Op::SNegate | Op::IAdd | Op::ISub | Op::IMul | Op::SDiv | Op::UDiv => {
            (Scalars::INT, site.len())
        }
        Op::MatrixTimesScalar => (Scalars::NUMBER, 1),
        _ => return Ok(()),
    };
    ensure!(
        component.is_scalar(scalars),
        OperandType,
        "{} needs a matrix of {scalars}s",
        site.op
    );
    for operand in site.defs(0).take(matrices) {
        let other = operand.result();
        ensure!(
            is_matrix(other)
                && other.def(0).is_scalar(scalars)
                && (SCOPE..=USE).all(|n| may_equal(other.def(n), ty.def(n))),
            OperandType,
            "{operand} is not a cooperative matrix like the result"
        );
    }
    Ok(())
}
