//! Checks the declarations of types (specification 3.3.6 and 2.16.1).

use super::availability::{STORAGE_16, needs};
use super::facts::{Scalars, Trait};
use super::index::Site;
use super::violation::Check;
use crate::spec::{Capability, Decoration, Dim, FPEncoding, ImageFormat, Op};
use crate::{Target, Version};

/// Whether a module may declare the same type twice (specification 2.8).
pub(super) fn may_repeat(site: Site<'_>) -> bool {
    site.is_pointer()
        || site.is_array()
        || matches!(site.op, Op::TypeStruct | Op::TypeNodePayloadArrayAMDX)
}

pub(super) fn int(site: Site<'_>) -> Check {
    match site.width() {
        8 => needs(
            site,
            "an 8-bit integer",
            &[
                Capability::Int8,
                Capability::StorageBuffer8BitAccess,
                Capability::StoragePushConstant8,
                Capability::WorkgroupMemoryExplicitLayout8BitAccessKHR,
            ],
        )?,
        16 if site.has_any(STORAGE_16) => {}
        16 => needs(site, "a 16-bit integer", &[Capability::Int16])?,
        32 => {}
        4 if site.has(Capability::Int4TypeINTEL) => {}
        64 => needs(site, "a 64-bit integer", &[Capability::Int64])?,
        width => ensure!(
            width != 0 && site.has(Capability::ArbitraryPrecisionIntegersALTERA),
            ScalarType,
            "an integer cannot have {width} bits"
        ),
    }
    let signed = site.is_made_of(Scalars::SIGNED);
    ensure!(
        !(signed && site.width() == 32 && site.has(Capability::Kernel)),
        ScalarType,
        "a kernel's integers have no sign"
    );
    Ok(())
}

pub(super) fn float(site: Site<'_>) -> Check {
    let encoding = (site.len() > 1).then(|| FPEncoding(site.word(1)));
    let amd = [
        "SPV_AMD_gpu_shader_half_float",
        "SPV_AMD_gpu_shader_half_float_fetch",
    ];
    match (site.width(), encoding) {
        (8, Some(FPEncoding::Float8E4M3EXT | FPEncoding::Float8E5M2EXT))
        | (16, Some(FPEncoding::BFloat16KHR))
        | (32, None) => Ok(()),
        (16, None)
            if site.has_any(STORAGE_16) || amd.iter().any(|name| site.has_extension(name)) =>
        {
            Ok(())
        }
        (16, None) => needs(
            site,
            "a 16-bit float",
            &[Capability::Float16, Capability::Float16Buffer],
        ),
        (64, None) => needs(site, "a 64-bit float", &[Capability::Float64]),
        (width, _) => Err(fault!(
            ScalarType,
            "a float cannot have {width} bits in this encoding"
        )),
    }
}

pub(super) fn vector(site: Site<'_>) -> Check {
    let (component, count) = (site.def(0), site.count());
    let gathers = component.op == Op::TypePointer && site.has(Capability::MaskedGatherScatterINTEL);
    ensure!(
        component.is_scalar(Scalars::ANY) || gathers,
        CompositeType,
        "the component {component} is not a scalar type"
    );
    match count {
        2..=4 => Ok(()),
        1.. if site.has_any(&[Capability::LongVectorEXT, Capability::VectorAnyINTEL]) => Ok(()),
        8 | 16 => needs(site, "a vector of 8 or 16", &[Capability::Vector16]),
        _ => Err(fault!(
            CompositeType,
            "a vector cannot have {count} components"
        )),
    }
}

pub(super) fn matrix(site: Site<'_>) -> Check {
    let (column, count) = (site.def(0), site.count());
    ensure!(
        column.is_vector(Scalars::FLOAT),
        CompositeType,
        "the column {column} is not a vector of floats"
    );
    ensure!(
        (2..=4).contains(&count),
        CompositeType,
        "a matrix cannot have {count} columns"
    );
    Ok(())
}

fn member(ty: Site<'_>) -> Check {
    ensure!(ty.is_type(), IdKind, "{ty} is not a type");
    ensure!(
        ty.op != Op::TypeVoid,
        CompositeType,
        "a composite cannot hold void"
    );
    Ok(())
}

pub(super) fn array(site: Site<'_>) -> Check {
    let (element, length) = (site.def(0), site.def(1));
    member(element)?;
    if site.op == Op::TypeArray {
        let is_integer = length.is_constant() && length.result().op == Op::TypeInt;
        ensure!(
            is_integer,
            CompositeType,
            "the length {length} is not an integer constant"
        );
        ensure!(
            length.integer() != Some(0) && !length.is_negative(),
            CompositeType,
            "the length {length} is below 1"
        );
    }
    if element.contains(Trait::Block)
        && site.has(Capability::Shader)
        && site.is_decorated(Decoration::ArrayStride)
    {
        ensure!(
            !is_block(element),
            DecorationTarget,
            "an array of the block {element} cannot have ArrayStride"
        );
    }
    Ok(())
}

pub(super) fn is_block(ty: Site<'_>) -> bool {
    ty.op == Op::TypeStruct
        && (ty.is_decorated(Decoration::Block) || ty.is_decorated(Decoration::BufferBlock))
}

pub(super) fn structure(site: Site<'_>) -> Check {
    for ty in site.defs(0) {
        member(ty)?;
        ensure!(
            !ty.facts().built_in,
            CompositeType,
            "the struct {ty} has built-ins, so it cannot be a member"
        );
    }
    if let Some(inner) = site.defs(0).find(|ty| ty.contains(Trait::Block)) {
        ensure!(
            !is_block(site),
            CompositeType,
            "the block {site} holds another block, in {inner}"
        );
    }
    if let (true, Some(id)) = (site.facts().built_in, site.id) {
        let is_built_in = |n| {
            site.module()
                .decorations
                .has(Target::member(id, n), Decoration::BuiltIn)
        };
        ensure!(
            (0..site.len() as u32).all(is_built_in),
            DecorationTarget,
            "only some members of {site} are built-ins"
        );
    }
    Ok(())
}

pub(super) fn structure_limits(site: Site<'_>) -> Check {
    ensure!(
        site.len() <= 16383,
        Limit,
        "a struct has {} members, and the limit is 16383",
        site.len()
    );
    // The structs around this one have no fault of their own.
    ensure!(
        site.facts().depth != 256,
        Limit,
        "structs are nested deeper than the limit of 255"
    );
    Ok(())
}

pub(super) fn pointer(site: Site<'_>) -> Check {
    ensure!(
        site.pointee().is_type(),
        IdKind,
        "{} is not a type",
        site.pointee()
    );
    Ok(())
}

pub(super) fn forward_pointer(site: Site<'_>) -> Check {
    let pointer = site.def(0);
    ensure!(
        pointer.op == Op::TypePointer,
        ForwardPointer,
        "{pointer} is not a pointer type"
    );
    ensure!(
        pointer.word(0) == site.word(1),
        ForwardPointer,
        "{pointer} has the storage class {}",
        pointer.storage()
    );
    ensure!(
        pointer.pointee().op == Op::TypeStruct,
        ForwardPointer,
        "{pointer} does not point to a struct"
    );
    Ok(())
}

pub(super) fn function(site: Site<'_>) -> Check {
    for (n, ty) in site.defs(0).enumerate() {
        ensure!(ty.is_type(), IdKind, "{ty} is not a type");
        ensure!(
            n == 0 || ty.op != Op::TypeVoid,
            FunctionType,
            "parameter {n} is void"
        );
    }
    ensure!(
        site.len() <= 256,
        Limit,
        "a function has {} parameters, and the limit is 255",
        site.len() - 1
    );
    Ok(())
}

/// The operands of `OpTypeImage`.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Image<'a> {
    pub(super) texel: Site<'a>,
    pub(super) dim: Dim,
    pub(super) arrayed: u32,
    pub(super) multisampled: bool,
    pub(super) sampled: u32,
    pub(super) format: ImageFormat,
    access: Option<u32>,
}

impl<'a> Image<'a> {
    pub(super) fn of(ty: Site<'a>) -> Self {
        Self {
            texel: ty.def(0),
            dim: Dim(ty.word(1)),
            arrayed: ty.word(3).min(1),
            multisampled: ty.word(4) != 0,
            sampled: ty.word(5),
            format: ImageFormat(ty.word(6)),
            access: (ty.len() > 7).then(|| ty.word(7)),
        }
    }
}

pub(super) fn image(site: Site<'_>) -> Check {
    let Image {
        texel,
        dim,
        sampled,
        format,
        multisampled,
        arrayed,
        ..
    } = Image::of(site);
    let is_void = texel.op == Op::TypeVoid;
    ensure!(
        is_void || texel.is_scalar(Scalars::NUMBER),
        ImageType,
        "the sampled type {texel} is not void or a number"
    );
    for (n, name, most) in [
        (2, "Depth", 2),
        (3, "Arrayed", 1),
        (4, "MS", 1),
        (5, "Sampled", 2),
    ] {
        ensure!(
            site.word(n) <= most,
            ImageType,
            "{name} cannot be {}",
            site.word(n)
        );
    }
    if matches!(dim, Dim::SubpassData | Dim::TileImageDataEXT) {
        ensure!(
            sampled == 2 && format == ImageFormat::Unknown,
            ImageType,
            "{dim} needs Sampled 2 and no format"
        );
        let is_plain = !is_void && site.word(2) == 0 && arrayed == 0;
        ensure!(
            dim == Dim::SubpassData || is_plain,
            ImageType,
            "{dim} needs a sampled type, and no depth or layers"
        );
    } else if multisampled && sampled == 2 {
        needs(
            site,
            "a multisampled storage image",
            &[Capability::StorageImageMultisample],
        )?;
    }
    if texel.op == Op::TypeInt && texel.width() == 64 {
        needs(
            site,
            "an image of 64-bit integers",
            &[Capability::Int64ImageEXT],
        )?;
    }
    Ok(())
}

pub(super) fn sampled_image(site: Site<'_>) -> Check {
    let ty = site.def(0);
    ensure!(
        ty.op == Op::TypeImage,
        ImageType,
        "{ty} is not an image type"
    );
    let image = Image::of(ty);
    ensure!(
        image.sampled < 2,
        ImageType,
        "the storage image {ty} cannot be sampled"
    );
    ensure!(
        image.dim != Dim::Buffer || !site.since(Version::V1_6),
        ImageType,
        "from 1.6, a buffer cannot be sampled"
    );
    Ok(())
}
