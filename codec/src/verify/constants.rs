//! Checks constants and `OpUndef` against their types (specification 3.3.7).

use super::availability::needs;
use super::facts::{Scalars, Trait};
use super::grammar::is_specializable_in_kernels;
use super::index::Site;
use super::violation::Check;
use crate::Version;
use crate::spec::{Capability, Op};

pub(super) fn scalar(site: Site<'_>) -> Check {
    let (op, ty) = (site.op, site.result());
    let fits = match op {
        Op::Constant | Op::SpecConstant => ty.is_scalar(Scalars::NUMBER),
        Op::ConstantSampler => ty.op == Op::TypeSampler,
        Op::ConstantNull => !ty.contains(Trait::NoNull) || ty.contains(Trait::Vendor),
        Op::Undef => ty.op != Op::TypeVoid,
        _ => ty.op == Op::TypeBool,
    };
    ensure!(fits, Constant, "{op} cannot have the type {ty}");
    Ok(())
}

pub(super) fn composite(site: Site<'_>) -> Check {
    let (ty, given) = (site.result(), site.len() as u64);
    let wanted = match ty.op {
        Op::TypeVector | Op::TypeMatrix => Some(ty.count().into()),
        Op::TypeArray => ty.def(1).integer().filter(|_| ty.type_of(1).is_int32()),
        Op::TypeStruct => Some(ty.len() as u64),
        _ if ty.op == Op::TypeRuntimeArray || ty.contains(Trait::Vendor) => return Ok(()),
        _ => return Err(fault!(Constant, "{ty} is not a composite type")),
    };
    // SPV_INTEL_long_composites continues the constituents in the next instruction.
    if let Some(wanted) = wanted.filter(|_| !site.has(Capability::LongCompositesINTEL)) {
        ensure!(
            given == wanted,
            Constant,
            "{ty} has {wanted} constituents, not {given}"
        );
    }
    for (n, part) in site.defs(0).enumerate() {
        let member = ty.def(if ty.op == Op::TypeStruct { n } else { 0 });
        ensure!(
            part.is_constant() || matches!(part.op, Op::Undef | Op::PoisonKHR),
            Constant,
            "{part} is not a constant"
        );
        ensure!(
            site.op == Op::SpecConstantComposite || !part.op.is_spec_constant(),
            Constant,
            "{part} can be specialized, and {site} cannot"
        );
        ensure!(
            part.result() == member,
            Constant,
            "{part} does not have the type {member}"
        );
    }
    Ok(())
}

pub(super) fn operation(site: Site<'_>) -> Check {
    let amd = || site.has_extension("SPV_AMD_gpu_shader_int16");
    match Op(site.word(0) as u16) {
        Op::QuantizeToF16 => needs(site, "specializing OpQuantizeToF16", &[Capability::Shader]),
        Op::UConvert if !site.since(Version::V1_4) && !amd() => needs(
            site,
            "before 1.4, specializing OpUConvert",
            &[Capability::Kernel],
        ),
        op if is_specializable_in_kernels(op) => {
            needs(site, "specializing this opcode", &[Capability::Kernel])
        }
        _ => Ok(()),
    }
}
