//! Image types, and the descriptors through which images and samplers are bound.

use spvtrip_codec::spec::{Capability, Dim, ImageFormat, Op, StorageClass};
use spvtrip_codec::{Image, Type};

use crate::Feature as F;
use crate::generator::Generator;
use crate::generator::plan::Flavour;
use crate::generator::scope::{Access, Value};
use crate::generator::types::{F32, Scalar, Ty};

/// An image type before it is declared.
#[derive(Clone, Copy)]
pub(super) struct Form {
    pub(super) scalar: Scalar,
    pub(super) dim: Dim,
    pub(super) is_arrayed: bool,
    pub(super) is_multisampled: bool,
    pub(super) is_depth: bool,
    /// `None` for an image that is used with a sampler.
    pub(super) format: Option<ImageFormat>,
}

impl Form {
    /// One of `dims`, of which the first is 2D, and perhaps arrayed if `may_have_layers`.
    pub(super) fn any(g: &mut Generator<'_>, dims: &[Dim], may_have_layers: bool) -> Self {
        let is_shaped = g.wants(F::ImageShapes, 1);
        let has_rect = g.plan.flavour == Flavour::Universal;
        let dim = g.choices.among(
            dims.iter()
                .copied()
                .filter(|&dim| has_rect || dim != Dim::Rect),
        );
        let dim = dim.filter(|_| is_shaped).unwrap_or(Dim::Dim2D);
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
            is_depth: false,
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
        let image = Image {
            sampled_type: g.number(self.scalar, 1).0,
            dim: self.dim,
            depth: self.is_depth.into(),
            arrayed: self.is_arrayed.into(),
            multisampled: self.is_multisampled.into(),
            sampled: if self.format.is_some() { 2 } else { 1 },
            format: self.format.unwrap_or(ImageFormat::Unknown),
            access: None,
        };
        g.opaque(Type::Image(image))
    }
}

impl Generator<'_> {
    /// A pointer to a bound resource of the opaque type `ty`.
    pub(super) fn descriptor_pointer(&mut self, ty: Ty, indexing: Option<Capability>) -> Value {
        let whole = self.maybe_descriptor_array(ty, indexing);
        let (variable, is_new) =
            self.shared_global(StorageClass::UniformConstant, whole, Access::None);
        if is_new {
            self.bind(variable);
        }
        self.descend(variable)
    }

    /// A bound resource of the opaque type `ty`.
    pub(in crate::generator::families) fn descriptor(
        &mut self,
        ty: Ty,
        indexing: Option<Capability>,
    ) -> Value {
        let pointer = self.descriptor_pointer(ty, indexing);
        self.op(Op::Load, ty, operands![pointer])
    }
}

/// The image with a sampler, from one descriptor or from two.
pub(super) fn sampled_image(g: &mut Generator<'_>, form: Form) -> Value {
    let image = form.declare(g);
    let ty = g.opaque(Type::SampledImage { image: image.0 });
    if g.has(F::ImageShapes) && g.choices.one_in(2) {
        return g.descriptor(ty, form.indexing());
    }
    // Some APIs tell samplers that compare from those that do not, so each use has its own.
    let sampler_type = g.opaque(Type::Sampler);
    let variable = g.bare_global(StorageClass::UniformConstant, sampler_type, None);
    g.bind(variable);
    let (image, sampler) = (
        g.descriptor(image, form.indexing()),
        g.op(Op::Load, sampler_type, operands![variable]),
    );
    g.op(Op::SampledImage, ty, operands![image, sampler])
}

/// The image alone, though perhaps taken out of a descriptor that has a sampler too.
pub(super) fn bare_image(g: &mut Generator<'_>, form: Form) -> Value {
    let ty = form.declare(g);
    if form.format.is_some()
        || form.dim == Dim::Buffer
        || !(g.has(F::ImageShapes) && g.choices.one_in(3))
    {
        return g.descriptor(ty, form.indexing());
    }
    let combined = g.opaque(Type::SampledImage { image: ty.0 });
    let combined = g.descriptor(combined, form.indexing());
    g.op(Op::Image, ty, operands![combined])
}
