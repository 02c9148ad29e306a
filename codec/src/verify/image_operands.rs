//! Checks the optional operands of an image access (specification 3.2.13).

use super::facts::Scalars;
use super::images::{Access, Action};
use super::index::Site;
use super::scopes;
use super::violation::Check;
use crate::spec::{Capability, Dim, ImageOperands as Bit, Kind, Op};

pub(super) fn check(site: Site<'_>) -> Check {
    let Some((access, Ok(image))) = Access::of(site.op).map(|access| (access, access.image(site)))
    else {
        return Ok(());
    };
    let (action, mut n) = (access.action, access.mask_position());
    let mask = Bit(site.word(n));
    let takes_sample = matches!(action, Action::Fetch | Action::Read | Action::Write);
    ensure!(
        !(image.multisampled && takes_sample) || mask.contains(Bit::Sample),
        ImageOperands,
        "a multisampled image needs Sample"
    );
    let offsets = mask.0 & (Bit::Offset | Bit::ConstOffset | Bit::ConstOffsets | Bit::Offsets).0;
    ensure!(
        offsets.count_ones() <= 1,
        ImageOperands,
        "{mask} has more than one kind of offset"
    );

    let is_implicit = action == Action::SampleImplicit;
    let is_explicit = action == Action::SampleExplicit;
    let is_amd_gather = matches!(site.op, Op::ImageGather | Op::ImageSparseGather)
        && site.has(Capability::ImageGatherBiasLodAMD);
    let is_planar = |value: Site<'_>, scalars| {
        value.result().is_scalar_or_vector(scalars) && value.result().count() == image.plane()
    };
    for enumerant in Kind::ImageOperands.enumerants_in(mask.0).flatten() {
        let (bit, value) = (Bit(enumerant.value), site.def(n + 1));
        let ty = value.result();
        let (suits, fits) = match bit {
            Bit::Bias => (
                (is_implicit || is_amd_gather) && image.has_levels(),
                ty.op == Op::TypeFloat,
            ),
            Bit::Lod if is_explicit || is_amd_gather => (
                image.has_levels() && !mask.contains(Bit::Grad),
                ty.op == Op::TypeFloat,
            ),
            Bit::Lod => {
                let takes_level = action == Action::Fetch
                    || takes_sample && site.has(Capability::ImageReadWriteLodAMD);
                (
                    takes_level && image.has_levels() && !image.multisampled,
                    ty.op == Op::TypeInt,
                )
            }
            Bit::Grad => (
                is_explicit,
                is_planar(value, Scalars::FLOAT) && is_planar(site.def(n + 2), Scalars::FLOAT),
            ),
            Bit::ConstOffset => (
                image.dim != Dim::Cube,
                is_planar(value, Scalars::INT) && value.is_constant(),
            ),
            Bit::Offset => (image.dim != Dim::Cube, is_planar(value, Scalars::INT)),
            Bit::ConstOffsets => {
                let is_four = ty.op == Op::TypeArray && ty.def(1).integer() == Some(4);
                let are_pairs = ty.def(0).is_vector(Scalars::INT) && ty.def(0).count() == 2;
                (
                    action == Action::Gather && image.dim != Dim::Cube,
                    is_four && are_pairs && value.is_constant(),
                )
            }
            Bit::Sample => (takes_sample && image.multisampled, ty.op == Op::TypeInt),
            Bit::MinLod => (
                (is_implicit || mask.contains(Bit::Grad)) && image.has_levels(),
                ty.op == Op::TypeFloat,
            ),
            Bit::MakeTexelAvailable | Bit::MakeTexelVisible => {
                ensure!(
                    mask.contains(Bit::NonPrivateTexel),
                    ImageOperands,
                    "{bit} needs NonPrivateTexel"
                );
                scopes::memory(site, value)?;
                (
                    action
                        == if bit == Bit::MakeTexelVisible {
                            Action::Read
                        } else {
                            Action::Write
                        },
                    true,
                )
            }
            _ => (true, true),
        };
        ensure!(
            suits,
            ImageOperands,
            "{bit} does not suit {} on this image",
            site.op
        );
        let is_32_bits =
            !ty.is_made_of(Scalars::NUMBER) || ty.width() == 32 || enumerant.parameters.is_empty();
        ensure!(
            fits && is_32_bits,
            ImageOperands,
            "{value} is not what {bit} takes"
        );
        n += enumerant.parameters.len();
    }
    Ok(())
}
