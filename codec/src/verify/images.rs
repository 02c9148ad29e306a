//! Checks image instructions against their images (specification 3.3.10).

use super::availability::needs;
use super::facts::Scalars;
use super::index::Site;
use super::types::Image;
use super::violation::Check;
use crate::spec::{Capability, Dim, Op, StorageClass};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Action {
    SampleImplicit,
    SampleExplicit,
    Gather,
    Fetch,
    Read,
    Write,
}

/// What an instruction that reads or writes texels does.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub(super) action: Action,
    compares: bool,
    projects: bool,
    is_sparse: bool,
}

impl Access {
    #[inline]
    pub(super) fn of(op: Op) -> Option<Self> {
        let is_sparse = op >= Op::ImageSparseSampleImplicitLod;
        let (action, compares, projects) = match op {
            Op::ImageSampleImplicitLod | Op::ImageSparseSampleImplicitLod => {
                (Action::SampleImplicit, false, false)
            }
            Op::ImageSampleExplicitLod | Op::ImageSparseSampleExplicitLod => {
                (Action::SampleExplicit, false, false)
            }
            Op::ImageSampleDrefImplicitLod | Op::ImageSparseSampleDrefImplicitLod => {
                (Action::SampleImplicit, true, false)
            }
            Op::ImageSampleDrefExplicitLod | Op::ImageSparseSampleDrefExplicitLod => {
                (Action::SampleExplicit, true, false)
            }
            Op::ImageSampleProjImplicitLod | Op::ImageSparseSampleProjImplicitLod => {
                (Action::SampleImplicit, false, true)
            }
            Op::ImageSampleProjExplicitLod | Op::ImageSparseSampleProjExplicitLod => {
                (Action::SampleExplicit, false, true)
            }
            Op::ImageSampleProjDrefImplicitLod | Op::ImageSparseSampleProjDrefImplicitLod => {
                (Action::SampleImplicit, true, true)
            }
            Op::ImageSampleProjDrefExplicitLod | Op::ImageSparseSampleProjDrefExplicitLod => {
                (Action::SampleExplicit, true, true)
            }
            Op::ImageGather | Op::ImageSparseGather => (Action::Gather, false, false),
            Op::ImageDrefGather | Op::ImageSparseDrefGather => (Action::Gather, true, false),
            Op::ImageFetch | Op::ImageSparseFetch => (Action::Fetch, false, false),
            Op::ImageRead | Op::ImageSparseRead => (Action::Read, false, false),
            Op::ImageWrite => (Action::Write, false, false),
            _ => return None,
        };
        Some(Self {
            action,
            compares,
            projects,
            is_sparse,
        })
    }

    fn samples(self) -> bool {
        matches!(
            self.action,
            Action::SampleImplicit | Action::SampleExplicit | Action::Gather
        )
    }

    /// The image that `site` accesses.
    pub(super) fn image(self, site: Site<'_>) -> Check<Image<'_>> {
        image(site, self.samples())
    }

    /// Which operand is the mask of image operands.
    pub(super) fn mask_position(self) -> usize {
        2 + usize::from(self.compares || matches!(self.action, Action::Gather | Action::Write))
    }
}

impl Image<'_> {
    /// How many components name a place in one layer.
    pub(super) fn plane(self) -> u32 {
        match self.dim {
            Dim::Dim1D | Dim::Buffer => 1,
            Dim::Dim3D | Dim::Cube => 3,
            _ => 2,
        }
    }

    pub(super) fn has_levels(self) -> bool {
        matches!(self.dim, Dim::Dim1D | Dim::Dim2D | Dim::Dim3D | Dim::Cube)
    }
}

/// The image of the first operand.
fn image(site: Site<'_>, with_sampler: bool) -> Check<Image<'_>> {
    let (ty, kind) = (
        site.type_of(0),
        if with_sampler {
            Op::TypeSampledImage
        } else {
            Op::TypeImage
        },
    );
    ensure!(
        ty.op == kind,
        ImageAccess,
        "the type of {} is not an {kind}",
        site.def(0)
    );
    Ok(Image::of(if with_sampler { ty.def(0) } else { ty }))
}

fn coordinate(site: Site<'_>, scalars: Scalars, least: u32) -> Check {
    let (value, ty) = (site.def(1), site.type_of(1));
    ensure!(
        ty.is_scalar_or_vector(scalars) && (ty.width() == 32 || site.op == Op::ImageWrite),
        ImageAccess,
        "the coordinate {value} must be of 32-bit {scalars}s"
    );
    ensure!(
        ty.count() >= least,
        ImageAccess,
        "the coordinate {value} needs {least} components"
    );
    Ok(())
}

pub(super) fn access(site: Site<'_>) -> Check {
    let Some(access) = Access::of(site.op) else {
        return Ok(());
    };
    let (op, action, image) = (site.op, access.action, access.image(site)?);
    ensure!(
        !(access.is_sparse && access.projects),
        ImageAccess,
        "{op} is reserved"
    );
    let suits = match action {
        Action::SampleImplicit | Action::SampleExplicit if access.projects => {
            !image.multisampled
                && image.arrayed == 0
                && matches!(image.dim, Dim::Dim1D | Dim::Dim2D | Dim::Dim3D | Dim::Rect)
        }
        Action::SampleImplicit | Action::SampleExplicit => !image.multisampled,
        Action::Gather => {
            !image.multisampled && matches!(image.dim, Dim::Dim2D | Dim::Cube | Dim::Rect)
        }
        Action::Fetch => image.sampled == 1 && image.dim != Dim::Cube,
        Action::Read | Action::Write => {
            image.sampled != 1
                && image.dim != Dim::TileImageDataEXT
                && (image.dim != Dim::SubpassData || op == Op::ImageRead)
        }
    };
    ensure!(
        suits,
        ImageAccess,
        "{op} does not suit the image type of {}",
        site.def(0)
    );
    texel(site, access, image)?;

    let scalars = match action {
        Action::SampleExplicit
            if !access.compares && !access.projects && site.has(Capability::Kernel) =>
        {
            Scalars::NUMBER
        }
        _ if access.samples() => Scalars::FLOAT,
        _ => Scalars::INT,
    };
    let is_storage = matches!(action, Action::Read | Action::Write);
    // The layer and the face of a storage cube share one component.
    let layer = if is_storage && image.dim == Dim::Cube {
        0
    } else {
        image.arrayed
    };
    if image.dim == Dim::SubpassData {
        let value = site.def(1);
        let is_zero = value.op == Op::ConstantNull
            || value.op == Op::ConstantComposite
                && value.defs(0).all(|part| part.integer() == Some(0));
        ensure!(
            is_zero,
            ImageAccess,
            "subpass data is read at the constant coordinate (0, 0)"
        );
    } else {
        coordinate(
            site,
            scalars,
            image.plane() + layer + u32::from(access.projects),
        )?;
    }

    let third = site.type_of(2);
    if access.compares {
        ensure!(
            third.op == Op::TypeFloat && third.width() == 32,
            ImageAccess,
            "the depth reference must be a 32-bit float"
        );
    } else if action == Action::Gather {
        ensure!(
            third.is_int32(),
            ImageAccess,
            "the component must be a 32-bit integer"
        );
    }
    if is_storage && image.sampled == 2 {
        let for_dim = match image.dim {
            Dim::Dim1D => Some(Capability::Image1D),
            Dim::Rect => Some(Capability::ImageRect),
            Dim::Buffer => Some(Capability::ImageBuffer),
            Dim::Cube if image.arrayed == 1 => Some(Capability::ImageCubeArray),
            _ => None,
        };
        let for_samples =
            (image.multisampled && image.arrayed == 1).then_some(Capability::ImageMSArray);
        for capability in for_dim.into_iter().chain(for_samples) {
            needs(site, "access to this storage image", &[capability])?;
        }
    }
    Ok(())
}

fn texel(site: Site<'_>, access: Access, image: Image<'_>) -> Check {
    let mut ty = if access.action == Action::Write {
        site.type_of(2)
    } else {
        site.result()
    };
    if access.is_sparse {
        let is_pair = ty.op == Op::TypeStruct && ty.len() == 2 && ty.def(0).op == Op::TypeInt;
        ensure!(
            is_pair,
            ImageAccess,
            "the result must be a struct of a residency code and a texel"
        );
        ty = ty.def(1);
    }
    let fits = match access.action {
        Action::Read | Action::Write => ty.is_scalar_or_vector(Scalars::NUMBER),
        Action::SampleImplicit | Action::SampleExplicit if access.compares => {
            ty.is_scalar(Scalars::NUMBER)
        }
        _ => ty.is_vector(Scalars::NUMBER) && ty.count() == 4,
    };
    ensure!(
        fits,
        ImageAccess,
        "{ty} cannot be the texel type of {}",
        site.op
    );
    let is_free = image.texel.op == Op::TypeVoid && !access.compares;
    ensure!(
        is_free || ty.component() == image.texel,
        ImageAccess,
        "the texel must be of the image's sampled type, {}",
        image.texel
    );
    Ok(())
}

pub(super) fn query(site: Site<'_>) -> Check {
    let (op, result) = (site.op, site.result());
    let image = image(site, op == Op::ImageQueryLod)?;
    let size = image.arrayed
        + if image.dim == Dim::Cube {
            2
        } else {
            image.plane()
        };
    let (suits, scalars, count) = match op {
        Op::ImageQuerySizeLod => (
            image.has_levels() && !image.multisampled,
            Scalars::INT,
            size,
        ),
        Op::ImageQuerySize if image.has_levels() => {
            (image.multisampled || image.sampled != 1, Scalars::INT, size)
        }
        Op::ImageQuerySize => (
            matches!(image.dim, Dim::Buffer | Dim::Rect),
            Scalars::INT,
            size,
        ),
        Op::ImageQueryLod => (image.has_levels(), Scalars::FLOAT, 2),
        Op::ImageQueryLevels => (image.has_levels(), Scalars::INT, 1),
        Op::ImageQuerySamples => (
            image.dim == Dim::Dim2D && image.multisampled,
            Scalars::INT,
            1,
        ),
        _ => (image.dim != Dim::TileImageDataEXT, Scalars::INT, 1),
    };
    ensure!(
        suits,
        ImageAccess,
        "{op} does not suit the image type of {}",
        site.def(0)
    );
    ensure!(
        result.is_scalar_or_vector(scalars) && result.count() == count,
        ImageAccess,
        "the result must have {count} {scalars} components"
    );
    match op {
        Op::ImageQuerySizeLod => ensure!(
            site.type_of(1).is_int32(),
            ImageAccess,
            "the level must be a 32-bit integer"
        ),
        Op::ImageQueryLod if site.has(Capability::Kernel) => {
            coordinate(site, Scalars::NUMBER, image.plane())?
        }
        Op::ImageQueryLod => coordinate(site, Scalars::FLOAT, image.plane())?,
        _ => {}
    }
    Ok(())
}

/// `OpSampledImage`.
pub(super) fn combine(site: Site<'_>) -> Check {
    let (result, image) = (site.result(), image(site, false)?);
    // The two may differ in Depth alone, which `Image` leaves out.
    ensure!(
        result.op == Op::TypeSampledImage && Image::of(result.def(0)) == image,
        ImageAccess,
        "{result} is not a sampled image of this image"
    );
    ensure!(
        site.type_of(1).op == Op::TypeSampler,
        ImageAccess,
        "{} is not a sampler",
        site.def(1)
    );
    Ok(())
}

/// `OpImage`.
pub(super) fn extract(site: Site<'_>) -> Check {
    image(site, true)?;
    ensure!(
        site.type_of(0).def(0) == site.result(),
        ImageAccess,
        "{} is not the image type of {}",
        site.result(),
        site.def(0)
    );
    Ok(())
}

/// `site` uses the result of the `OpSampledImage` at `def`.
pub(super) fn sampled_image_use(site: Site<'_>, def: Site<'_>) -> Check {
    let op = site.op;
    let is_vendors = op
        .info()
        .is_some_and(|info| info.availability.since.is_none());
    let takes_it = Access::of(op).is_some_and(Access::samples)
        || matches!(op, Op::Image | Op::ImageQueryLod | Op::CopyObject)
        || op == Op::Store && site.has(Capability::BindlessTextureNV)
        || is_vendors;
    if !site.non_semantic {
        ensure!(
            takes_it,
            ImageAccess,
            "{op} cannot take the sampled image {def}"
        );
        ensure!(
            (site.function, site.block) == (def.function, def.block),
            ImageAccess,
            "the sampled image {def} is used outside its block"
        );
    }
    Ok(())
}

pub(super) fn texel_pointer(site: Site<'_>) -> Check {
    let (result, ty) = (site.result(), site.type_of(0).pointee());
    ensure!(
        result.is_pointer() && result.storage() == StorageClass::Image,
        ImageAccess,
        "the result must point to Image storage"
    );
    ensure!(
        ty.op == Op::TypeImage,
        ImageAccess,
        "{} does not point to an image",
        site.def(0)
    );
    let image = Image::of(ty);
    let is_free = result.op != Op::TypePointer || site.has(Capability::AtomicFloat16VectorNV);
    ensure!(
        is_free || result.pointee() == image.texel,
        ImageAccess,
        "the result must point to the sampled type, {}",
        image.texel
    );
    let count = match (image.dim, image.arrayed) {
        (Dim::SubpassData | Dim::TileImageDataEXT, _)
        | (Dim::Dim3D | Dim::Rect | Dim::Buffer, 1) => {
            return Err(fault!(
                ImageAccess,
                "{} does not suit the image type {ty}",
                site.op
            ));
        }
        (Dim::Cube, _) => 3,
        (_, layer) => image.plane() + layer,
    };
    coordinate(site, Scalars::INT, count)?;
    ensure!(
        site.type_of(1).count() == count,
        ImageAccess,
        "the coordinate must have {count} components"
    );
    let sample = site.def(2);
    ensure!(
        sample.result().is_int32(),
        ImageAccess,
        "the sample {sample} is not a 32-bit integer"
    );
    ensure!(
        image.multisampled || sample.integer() == Some(0),
        ImageAccess,
        "the image has only the sample 0"
    );
    Ok(())
}
