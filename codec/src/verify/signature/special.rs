//! Checks the instructions whose types depend on the version or the addressing model, which a row
//! of the table of signatures cannot say.

use crate::Version;
use crate::spec::{AddressingModel, Capability, GroupOperation, Op, StorageClass};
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

/// `OpConvertPtrToU` and `OpConvertUToPtr`.
pub(in crate::verify) fn address(site: Site<'_>) -> Check {
    let pointer = if site.op == Op::ConvertUToPtr {
        site.result()
    } else {
        site.type_of(0)
    };
    if site.module().addressing == AddressingModel::PhysicalStorageBuffer64 && pointer.is_pointer()
    {
        let storage = pointer.storage();
        ensure!(
            storage == StorageClass::PhysicalStorageBuffer,
            LogicalPointer,
            "a pointer to {storage} storage has no address"
        );
    }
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
