//! Checks what a row of the table of signatures cannot say: types that depend on the version, on
//! the addressing model or on another operand's form.

use crate::Version;
use crate::spec::{AccessQualifier, Capability, GroupOperation, Op, StorageClass};
use crate::verify::availability::needs;
use crate::verify::facts::Scalars;
use crate::verify::index::Site;
use crate::verify::violation::Check;

pub(in crate::verify) fn bitcast(site: Site<'_>) -> Check {
    let (to, from) = (site.result(), site.type_of(0));
    for (ty, other) in [(to, from), (from, to)] {
        ensure!(
            ty.is_pointer() || ty.is_scalar_or_vector(Scalars::NUMBER),
            OperandType,
            "{ty} is not a pointer, a number or a vector of numbers"
        );
        if other.is_pointer() && !ty.is_pointer() {
            let takes_vectors =
                site.since(Version::V1_5) || site.has_extension("SPV_KHR_physical_storage_buffer");
            let is_address = ty.op == Op::TypeInt
                || takes_vectors && ty.is_vector(Scalars::INT) && ty.width() == 32;
            ensure!(
                is_address,
                OperandType,
                "a pointer cannot be cast to or from {ty}"
            );
        }
    }
    let bits = |ty: Site<'_>| u64::from(ty.width()) * u64::from(ty.count());
    ensure!(
        to.is_pointer() || from.is_pointer() || bits(to) == bits(from),
        OperandType,
        "{from} has {} bits, and {to} has {}",
        bits(from),
        bits(to)
    );
    Ok(())
}

pub(in crate::verify) fn explicit_cast(site: Site<'_>) -> Check {
    let storage = StorageClass(site.word(1));
    ensure!(
        site.result().storage() == storage,
        OperandType,
        "the result must point to {storage} storage"
    );
    Ok(())
}

pub(in crate::verify) fn select(site: Site<'_>) -> Check {
    let (ty, condition) = (site.result(), site.type_of(0));
    let takes_composites = site.since(Version::V1_4);
    let can_be_selected = match ty.op {
        Op::TypeArray | Op::TypeMatrix | Op::TypeStruct => takes_composites,
        Op::TypeSampler => site.has(Capability::BindlessTextureNV),
        _ => ty.is_pointer() || ty.is_scalar_or_vector(Scalars::ANY),
    };
    ensure!(
        can_be_selected,
        OperandType,
        "OpSelect cannot have the type {ty} in this version"
    );
    let count = if ty.op == Op::TypeVector {
        ty.count()
    } else {
        1
    };
    let fits = condition.count() == count || takes_composites && condition.op == Op::TypeBool;
    ensure!(
        fits,
        OperandType,
        "the condition must have {count} components"
    );
    Ok(())
}

/// The last operand of a subgroup reduction, which depends on its group operation.
pub(in crate::verify) fn reduction(site: Site<'_>) -> Check {
    let (operation, extra) = (GroupOperation(site.word(1)), site.def(3));
    if operation > GroupOperation::ClusteredReduce {
        let ballot = extra.result();
        ensure!(
            ballot.is_vector(Scalars::INT) && ballot.count() == 4,
            OperandType,
            "{operation} needs a ballot of four integers"
        );
    } else if operation == GroupOperation::ClusteredReduce || extra.exists() {
        ensure!(
            extra.is_constant() && extra.result().is_scalar(Scalars::UNSIGNED),
            OperandType,
            "the cluster size must be an unsigned constant"
        );
    }
    Ok(())
}

pub(in crate::verify) fn broadcast(site: Site<'_>) -> Check {
    let lane = site.def(2);
    ensure!(
        lane.is_constant() || site.since(Version::V1_5),
        OperandType,
        "before 1.5, the invocation {lane} must be a constant"
    );
    Ok(())
}

pub(in crate::verify) fn clock(site: Site<'_>) -> Check {
    let ty = site.result();
    ensure!(
        ty.is_scalar_or_vector(Scalars::UNSIGNED)
            && matches!((ty.count(), ty.width()), (1, 64) | (2, 32)),
        OperandType,
        "a clock is an unsigned integer of 64 bits, or two of 32"
    );
    Ok(())
}

pub(in crate::verify) fn task_payload(site: Site<'_>) -> Check {
    let payload = site.def(3);
    ensure!(
        !payload.exists()
            || payload.is_variable() && payload.storage() == StorageClass::TaskPayloadWorkgroupEXT,
        OperandType,
        "the payload {payload} is not a variable in TaskPayloadWorkgroupEXT storage"
    );
    Ok(())
}

pub(in crate::verify) fn pipe(site: Site<'_>, access: AccessQualifier) -> Check {
    let pipe = site
        .defs(0)
        .map(Site::result)
        .find(|ty| ty.op == Op::TypePipe);
    ensure!(
        pipe.is_none_or(|pipe| pipe.word(0) == access.0),
        OperandType,
        "{} takes a {access} pipe",
        site.op
    );
    Ok(())
}

/// `OpSDot` and its kin, which take vectors or four bytes packed into an integer.
pub(in crate::verify) fn integer_dot(site: Site<'_>) -> Check {
    let (result, first, second) = (site.result(), site.type_of(0), site.type_of(1));
    let accumulates = site.op >= Op::SDotAccSat;
    ensure!(
        !accumulates || site.type_of(2) == result,
        OperandType,
        "the accumulator must have the result type"
    );
    let is_mixed = matches!(site.op, Op::SUDot | Op::SUDotAccSat);
    ensure!(
        is_mixed || first == second,
        OperandType,
        "the two vectors must have one type"
    );
    if first.op != Op::TypeVector {
        let has_format = site.len() > 2 + usize::from(accumulates);
        ensure!(
            first.is_int32() && has_format,
            OperandType,
            "a packed vector is a 32-bit integer, and comes with its format"
        );
        return needs(
            site,
            "a packed dot product",
            &[Capability::DotProductInput4x8BitPacked],
        );
    }
    let may_be_signed = matches!(site.op, Op::SDot | Op::SDotAccSat);
    ensure!(
        may_be_signed || second.is_made_of(Scalars::UNSIGNED),
        OperandType,
        "the second vector must be unsigned"
    );
    ensure!(
        result.width() >= first.width(),
        OperandType,
        "the result is narrower than the components"
    );
    match (first.count(), first.width()) {
        (4, 8) if site.has(Capability::DotProductInput4x8Bit) => Ok(()),
        _ => needs(
            site,
            "a dot product of these vectors",
            &[Capability::DotProductInputAll],
        ),
    }
}
