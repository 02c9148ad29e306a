//! Image types.

use spvtrip_codec::spec::{Capability, Dim, ImageFormat};
use spvtrip_codec::{Image, Type};

use crate::generator::Generator;
use crate::generator::plan::Flavour;
use crate::generator::types::{F32, Scalar, Ty};
use crate::{Feature as F, Term};

/// An image type before it is declared.
#[derive(Clone, Copy)]
pub(super) struct Form {
    pub(super) scalar: Scalar,
    pub(super) dim: Dim,
    pub(super) is_arrayed: bool,
    pub(super) is_multisampled: bool,
    /// 0 for no, 1 for yes, and 2 for unknown, as HLSL compilers write.
    pub(super) depth: u32,
    /// `None` for an image that is used with a sampler.
    pub(super) format: Option<ImageFormat>,
}

impl Form {
    /// One of `dims`, of which the first is 2D, and perhaps arrayed if `may_have_layers`.
    pub(super) fn any(g: &mut Generator<'_>, dims: &[Dim], may_have_layers: bool) -> Self {
        let is_shaped = g.wants(F::ImageShapes, 1);
        let has_rect = g.plan.flavour == Flavour::Universal;
        let open = dims.iter().copied();
        let open =
            open.filter(|&dim| dim == Dim::Dim2D || is_shaped && (has_rect || dim != Dim::Rect));
        let dim = g.choices.term_among(open, Term::of).unwrap_or(Dim::Dim2D);
        let can_layer = may_have_layers && matches!(dim, Dim::Dim1D | Dim::Dim2D | Dim::Cube);
        Self {
            scalar: if g.choices.one_in(2) {
                g.any_scalar(|scalar| scalar.width() == 32)
            } else {
                F32
            },
            dim,
            is_arrayed: is_shaped && can_layer && g.choices.one_in(3),
            is_multisampled: false,
            depth: if is_shaped && g.choices.one_in(4) {
                2
            } else {
                0
            },
            format: None,
        }
    }

    pub(super) fn maybe_multisampled(self, g: &mut Generator<'_>) -> Self {
        Self {
            is_multisampled: self.dim == Dim::Dim2D && g.has(F::ImageShapes) && g.choices.one_in(3),
            ..self
        }
    }

    /// How many coordinates a point in one layer has.
    pub(super) fn axes(self) -> u8 {
        match self.dim {
            Dim::Dim1D | Dim::Buffer => 1,
            Dim::Dim3D | Dim::Cube => 3,
            _ => 2,
        }
    }

    /// How many integers address a texel. A cube's faces count as layers.
    pub(super) fn texel_lanes(self) -> u8 {
        if self.dim == Dim::Cube {
            3
        } else {
            self.axes() + u8::from(self.is_arrayed)
        }
    }

    pub(super) fn has_levels(self) -> bool {
        !self.is_multisampled && !matches!(self.dim, Dim::Rect | Dim::Buffer)
    }

    /// The capability for a computed index into an array of such images.
    pub(super) fn indexing(self) -> Option<Capability> {
        Some(match (self.dim, self.format) {
            (Dim::SubpassData, _) => Capability::InputAttachmentArrayDynamicIndexing,
            (Dim::Buffer, None) => Capability::UniformTexelBufferArrayDynamicIndexing,
            (Dim::Buffer, Some(_)) => Capability::StorageTexelBufferArrayDynamicIndexing,
            (_, None) => Capability::SampledImageArrayDynamicIndexing,
            (_, Some(_)) => Capability::StorageImageArrayDynamicIndexing,
        })
    }

    pub(super) fn declare(self, g: &mut Generator<'_>) -> Ty {
        let is_storage = self.format.is_some() && self.dim != Dim::SubpassData;
        match (self.dim, is_storage) {
            (Dim::Dim1D, true) => g.need(Capability::Image1D),
            (Dim::Rect, true) => g.need(Capability::ImageRect),
            (Dim::Buffer, true) => g.need(Capability::ImageBuffer),
            (Dim::Cube, true) if self.is_arrayed => g.need(Capability::ImageCubeArray),
            (Dim::Cube, false) if self.is_arrayed => g.need(Capability::SampledCubeArray),
            (_, true) if self.is_multisampled => {
                g.need(Capability::StorageImageMultisample);
                self.is_arrayed.then(|| g.need(Capability::ImageMSArray));
            }
            _ => {}
        }
        if self.scalar.width() == 64 {
            g.need(Capability::Int64ImageEXT);
        }
        let image = Image {
            sampled_type: g.number(self.scalar, 1).0,
            dim: self.dim,
            depth: self.depth,
            arrayed: self.is_arrayed.into(),
            multisampled: self.is_multisampled.into(),
            sampled: if self.format.is_some() { 2 } else { 1 },
            format: self.format.unwrap_or(ImageFormat::Unknown),
            access: None,
        };
        g.opaque(Type::Image(image))
    }
}
