//! A shader's images and samplers. The instruction is chosen first, and then an image that suits it.

use spvtrip_codec::spec::{
    Capability, Decoration, Dim, ImageFormat, ImageOperands, MemoryModel, Op, StorageClass,
};
use spvtrip_codec::{Constant, Image, Operands, Type, Version};

use super::synchronization::{ATOMICS, atomic_on};
use super::{Group, custom};
use crate::Feature as F;
use crate::generator::Generator;
use crate::generator::plan::Flavour;
use crate::generator::scope::{Access, Value};
use crate::generator::stage::Stages;
use crate::generator::types::{F32, Scalar, Ty, U32};

const SHADERS: Stages = Stages::SHADERS;
/// An implicit level of detail takes derivatives.
const IMPLICIT: Stages = Stages::FRAGMENT;

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group(Some(F::Images), &[
        custom(&[Op::ImageSampleExplicitLod], sample).only(SHADERS),
        custom(&[Op::ImageSampleImplicitLod], sample).only(IMPLICIT),
        custom(&[Op::ImageFetch], fetch).only(SHADERS),
    ]),
    Group(Some(F::DepthAndGather), &[
        custom(&[Op::ImageSampleDrefExplicitLod, Op::ImageSampleProjExplicitLod, Op::ImageSampleProjDrefExplicitLod,
                 Op::ImageGather, Op::ImageDrefGather], sample),
        custom(&[Op::ImageSampleDrefImplicitLod, Op::ImageSampleProjImplicitLod, Op::ImageSampleProjDrefImplicitLod], sample).only(IMPLICIT),
    ]),
    Group(Some(F::SparseImages), &[
        custom(&[Op::ImageSparseSampleExplicitLod, Op::ImageSparseSampleDrefExplicitLod, Op::ImageSparseGather,
                 Op::ImageSparseDrefGather], sample),
        custom(&[Op::ImageSparseSampleImplicitLod, Op::ImageSparseSampleDrefImplicitLod], sample).only(IMPLICIT),
        custom(&[Op::ImageSparseFetch], fetch),
        custom(&[Op::ImageSparseRead], storage).with(&[F::StorageImages]),
    ]),
    Group(Some(F::ImageQueries), &[
        custom(&[Op::ImageQuerySizeLod, Op::ImageQueryLevels], query).only(SHADERS),
        custom(&[Op::ImageQuerySize, Op::ImageQuerySamples], query).only(SHADERS).with(&[F::ImageShapes]),
        custom(&[Op::ImageQueryLod], query).only(IMPLICIT),
    ]),
    Group(Some(F::StorageImages), &[
        custom(&[Op::ImageRead, Op::ImageWrite], storage).only(SHADERS),
        custom(&[Op::ImageRead], subpass).only(Stages::FRAGMENT).with(&[F::ImageShapes]),
        custom(&[Op::ImageTexelPointer], texel_pointer).only(SHADERS).with(&[F::Atomics]),
    ]),
];

/// An image type before it is declared.
#[derive(Clone, Copy)]
struct Form {
    scalar: Scalar,
    dim: Dim,
    is_arrayed: bool,
    is_multisampled: bool,
    is_depth: bool,
    /// `None` for an image that is used with a sampler.
    format: Option<ImageFormat>,
}

impl Form {
    /// One of `dims`, of which the first is 2D, and perhaps arrayed if `may_have_layers`.
    fn any(g: &mut Generator<'_>, dims: &[Dim], may_have_layers: bool) -> Self {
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

    fn maybe_multisampled(self, g: &mut Generator<'_>) -> Self {
        Self {
            is_multisampled: self.dim == Dim::Dim2D && g.has(F::ImageShapes) && g.choices.one_in(3),
            ..self
        }
    }

    /// How many coordinates a point in one layer has.
    fn axes(self) -> u8 {
        match self.dim {
            Dim::Dim1D | Dim::Buffer => 1,
            Dim::Dim3D | Dim::Cube => 3,
            _ => 2,
        }
    }

    /// How many integers address a texel. A cube's faces count as layers.
    fn texel_lanes(self) -> u8 {
        if self.dim == Dim::Cube {
            3
        } else {
            self.axes() + u8::from(self.is_arrayed)
        }
    }

    fn has_levels(self) -> bool {
        !self.is_multisampled && !matches!(self.dim, Dim::Rect | Dim::Buffer)
    }

    /// The capability for a computed index into an array of such images.
    fn indexing(self) -> Option<Capability> {
        Some(match (self.dim, self.format) {
            (Dim::Buffer, None) => Capability::UniformTexelBufferArrayDynamicIndexing,
            (Dim::Buffer, Some(_)) => Capability::StorageTexelBufferArrayDynamicIndexing,
            (_, None) => Capability::SampledImageArrayDynamicIndexing,
            (_, Some(_)) => Capability::StorageImageArrayDynamicIndexing,
        })
    }

    fn declare(self, g: &mut Generator<'_>) -> Ty {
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
    fn descriptor_pointer(&mut self, ty: Ty, indexing: Option<Capability>) -> Value {
        let whole = self.maybe_descriptor_array(ty, indexing);
        let (variable, is_new) =
            self.shared_global(StorageClass::UniformConstant, whole, Access::None);
        if is_new {
            self.bind(variable);
        }
        self.descend(variable)
    }

    /// A bound resource of the opaque type `ty`.
    pub(super) fn descriptor(&mut self, ty: Ty, indexing: Option<Capability>) -> Value {
        let pointer = self.descriptor_pointer(ty, indexing);
        self.op(Op::Load, ty, operands![pointer])
    }
}

/// The image with a sampler, from one descriptor or from two.
fn sampled_image(g: &mut Generator<'_>, form: Form) -> Value {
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
fn bare_image(g: &mut Generator<'_>, form: Form) -> Value {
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

/// Image operands, which must be added in the order of their bits.
struct Extras(ImageOperands, Operands);

impl Extras {
    fn new() -> Self {
        Self(ImageOperands::None, Operands::new())
    }

    fn add(&mut self, bit: ImageOperands, parameters: Operands) {
        debug_assert!(bit > self.0);
        self.0 |= bit;
        self.1.extend(parameters);
    }

    fn maybe_offset(&mut self, g: &mut Generator<'_>, form: Form, is_gather: bool) {
        if matches!(form.dim, Dim::Cube | Dim::Buffer)
            || form.is_multisampled
            || !g.wants(F::ImageOperands, 2)
        {
            return;
        }
        let (scalar, distance) = (coordinate_scalar(g), g.choices.below(8));
        let ty = g.number(scalar, form.axes());
        let offset = g.splat(ty, distance.into());
        match g.choices.below(if is_gather { 3 } else { 1 }) {
            1 => self.add(ImageOperands::Offset, operands![g.value(ty)]),
            2 if g.has(F::AggregateConstants) => {
                let four = g.array(ty, 4);
                let offsets = g.declare_constant(four, Constant::Composite(vec![offset.id; 4]));
                self.add(ImageOperands::ConstOffsets, operands![offsets]);
            }
            _ => self.add(ImageOperands::ConstOffset, operands![offset]),
        }
    }

    fn maybe_sample(&mut self, g: &mut Generator<'_>, form: Form) {
        if form.is_multisampled {
            self.add(ImageOperands::Sample, operands![g.uint_constant(0)]);
        }
    }

    /// Adds the bits without parameters that any access may have, and appends it all to `operands`.
    fn finish(mut self, g: &mut Generator<'_>, form: Form, operands: &mut Operands) {
        if form.scalar.is_int() && g.since(Version::V1_4) && g.wants(F::ImageOperands, 2) {
            self.add(
                if form.scalar.is_signed() {
                    ImageOperands::SignExtend
                } else {
                    ImageOperands::ZeroExtend
                },
                Operands::new(),
            );
        }
        if g.since(Version::V1_6) && g.wants(F::ImageOperands, 4) {
            self.add(ImageOperands::Nontemporal, Operands::new());
        }
        if self.0 != ImageOperands::None {
            operands.push(self.0.into());
            operands.extend(self.1);
        }
    }
}

fn coordinate_scalar(g: &Generator<'_>) -> Scalar {
    if g.has(F::SignedInts) {
        Scalar::Sint(32)
    } else {
        U32
    }
}

fn texel_coordinate(g: &mut Generator<'_>, form: Form) -> Value {
    g.number_value(coordinate_scalar(g), form.texel_lanes())
}

fn name_has(op: Op, part: &str) -> bool {
    op.info().is_some_and(|info| info.name.contains(part))
}

/// Adds an instruction that reads a `texel`, which a sparse one pairs with a residency code.
fn read(g: &mut Generator<'_>, op: Op, texel: Ty, operands: Operands) {
    if !name_has(op, "Sparse") {
        g.result(op, texel, operands);
        return;
    }
    let (uint, bool) = (g.uint(), g.bool());
    let ty = g.structure(&[uint, texel]);
    let pair = g.result(op, ty, operands);
    let code = g.op(Op::CompositeExtract, uint, operands![pair, 0]);
    g.result(Op::ImageSparseTexelsResident, bool, operands![code]);
}

/// The instructions that take a sampler. Their names say what they do.
fn sample(g: &mut Generator<'_>, op: Op) {
    use Dim as D;
    let [is_dref, is_proj, is_gather, is_implicit, is_sparse] =
        ["Dref", "Proj", "Gather", "Implicit", "Sparse"].map(|part| name_has(op, part));
    let suits = |dim: &Dim| match *dim {
        D::Dim1D => !is_gather && !is_sparse,
        D::Dim3D => !is_gather && !is_dref,
        D::Cube => !is_proj,
        _ => true,
    };
    let dims: Vec<_> = [D::Dim2D, D::Dim1D, D::Dim3D, D::Cube, D::Rect]
        .into_iter()
        .filter(suits)
        .collect();
    let mut form = Form::any(g, &dims, !is_proj);
    if is_dref {
        (form.scalar, form.is_depth) = (F32, true);
    } else if !is_gather && !g.has(F::ImageShapes) {
        form.scalar = F32;
    }

    let mut operands =
        operands![g.number_value(F32, form.axes() + u8::from(form.is_arrayed || is_proj))];
    if is_dref {
        operands.push(g.number_value(F32, 1).into());
    } else if is_gather {
        let component = g.choices.below(4);
        operands.push(g.uint_constant(component).into());
    }
    let mut extras = Extras::new();
    let has_gradients =
        !is_gather && !is_implicit && (!form.has_levels() || g.wants(F::ImageOperands, 2));
    if has_gradients {
        extras.add(
            ImageOperands::Grad,
            operands![
                g.number_value(F32, form.axes()),
                g.number_value(F32, form.axes())
            ],
        );
    } else if !is_gather && !is_implicit {
        extras.add(ImageOperands::Lod, operands![g.number_value(F32, 1)]);
    } else if is_implicit && form.has_levels() && g.wants(F::ImageOperands, 2) {
        extras.add(ImageOperands::Bias, operands![g.number_value(F32, 1)]);
    }
    extras.maybe_offset(g, form, is_gather);
    if (is_implicit || has_gradients) && form.has_levels() && g.wants(F::ImageOperands, 3) {
        extras.add(ImageOperands::MinLod, operands![g.number_value(F32, 1)]);
    }
    extras.finish(g, form, &mut operands);
    operands.insert(0, sampled_image(g, form).into());
    let texel = g.number(form.scalar, if is_dref && !is_gather { 1 } else { 4 });
    read(g, op, texel, operands);
}

fn fetch(g: &mut Generator<'_>, op: Op) {
    let dims = [Dim::Dim2D, Dim::Dim3D, Dim::Rect, Dim::Dim1D, Dim::Buffer];
    let form = Form::any(
        g,
        if op == Op::ImageFetch {
            &dims
        } else {
            &dims[..3]
        },
        true,
    )
    .maybe_multisampled(g);
    let mut operands = operands![bare_image(g, form), texel_coordinate(g, form)];
    let mut extras = Extras::new();
    if form.has_levels() {
        extras.add(
            ImageOperands::Lod,
            operands![g.number_value(coordinate_scalar(g), 1)],
        );
    }
    extras.maybe_offset(g, form, false);
    extras.maybe_sample(g, form);
    extras.finish(g, form, &mut operands);
    let texel = g.number(form.scalar, 4);
    read(g, op, texel, operands);
}

/// A format, and the scalar of its texels. The specification lists floats, then signed, then unsigned.
fn any_format(g: &mut Generator<'_>) -> (ImageFormat, Scalar) {
    let formats = ImageFormat::Unknown.0..=ImageFormat::R64i.0;
    let scalar_of = |format: ImageFormat| match format {
        ImageFormat::R64ui => Scalar::Uint(64),
        ImageFormat::R64i => Scalar::Sint(64),
        _ if format >= ImageFormat::Rgba32ui => U32,
        _ if format >= ImageFormat::Rgba32i => Scalar::Sint(32),
        _ => F32,
    };
    let (has_signed, has_wide) = (g.has(F::SignedInts), g.has(F::Int64));
    let pairs = formats
        .map(ImageFormat)
        .map(|format| (format, scalar_of(format)));
    let allowed = pairs.filter(|&(_, scalar)| {
        (has_signed || !scalar.is_signed()) && (has_wide || scalar.width() == 32)
    });
    g.choices.among(allowed).unwrap_or((ImageFormat::R32f, F32))
}

const STORAGE_DIMS: &[Dim] = &[
    Dim::Dim2D,
    Dim::Dim3D,
    Dim::Cube,
    Dim::Rect,
    Dim::Dim1D,
    Dim::Buffer,
];

fn storage(g: &mut Generator<'_>, op: Op) {
    let (format, scalar) = any_format(g);
    let dims = if op == Op::ImageSparseRead {
        &STORAGE_DIMS[..4]
    } else {
        STORAGE_DIMS
    };
    let form = Form {
        scalar,
        format: Some(format),
        ..Form::any(g, dims, true).maybe_multisampled(g)
    };
    let is_write = op == Op::ImageWrite;
    if format == ImageFormat::Unknown {
        g.need(if is_write {
            Capability::StorageImageWriteWithoutFormat
        } else {
            Capability::StorageImageReadWithoutFormat
        });
    }
    let texel = g.number(scalar, 4);
    let mut operands = operands![bare_image(g, form), texel_coordinate(g, form)];
    if is_write {
        operands.push(g.value(texel).into());
    }
    let mut extras = Extras::new();
    extras.maybe_sample(g, form);
    if g.plan.memory_model == MemoryModel::Vulkan && g.choices.one_in(2) {
        let bit = if is_write {
            ImageOperands::MakeTexelAvailable
        } else {
            ImageOperands::MakeTexelVisible
        };
        extras.add(bit, operands![g.memory_scope()]);
        extras.add(ImageOperands::NonPrivateTexel, Operands::new());
        if g.choices.one_in(3) {
            extras.add(ImageOperands::VolatileTexel, Operands::new());
        }
    }
    extras.finish(g, form, &mut operands);
    if is_write {
        g.effect(op, operands)
    } else {
        read(g, op, texel, operands)
    }
}

fn subpass(g: &mut Generator<'_>, op: Op) {
    let form = Form {
        dim: Dim::SubpassData,
        format: Some(ImageFormat::Unknown),
        ..Form::any(g, &[], false).maybe_multisampled(g)
    };
    let ty = form.declare(g);
    let (variable, is_new) = g.shared_global(StorageClass::UniformConstant, ty, Access::None);
    if is_new {
        g.bind(variable);
        g.decorate(
            variable,
            Decoration::InputAttachmentIndex,
            operands![g.stage.variables.len() as u32],
        );
    }
    let (origin, texel) = (g.number(coordinate_scalar(g), 2), g.number(form.scalar, 4));
    let mut operands = operands![g.op(Op::Load, ty, operands![variable]), g.splat(origin, 0)];
    let mut extras = Extras::new();
    extras.maybe_sample(g, form);
    extras.finish(g, form, &mut operands);
    g.result(op, texel, operands);
}

fn texel_pointer(g: &mut Generator<'_>, op: Op) {
    let form = Form {
        scalar: U32,
        format: Some(ImageFormat::R32ui),
        ..Form::any(g, STORAGE_DIMS, true)
    };
    let (image, uint) = (form.declare(g), g.uint());
    let operands = operands![
        g.descriptor_pointer(image, form.indexing()),
        texel_coordinate(g, form),
        g.uint_constant(0)
    ];
    let (ty, atomic) = (
        g.pointer(StorageClass::Image, uint),
        g.choices.pick(ATOMICS),
    );
    let pointer = g.op(op, ty, operands);
    atomic_on(g, atomic, pointer);
}

fn query(g: &mut Generator<'_>, op: Op) {
    let form = match op {
        Op::ImageQuerySamples => Form {
            is_multisampled: true,
            ..Form::any(g, &[], true)
        },
        // Only an image without levels has a size of its own.
        Op::ImageQuerySize => {
            let form = Form::any(g, &[Dim::Dim2D, Dim::Buffer, Dim::Rect], true);
            Form {
                is_multisampled: form.dim == Dim::Dim2D,
                ..form
            }
        }
        _ => Form::any(g, &[Dim::Dim2D, Dim::Dim1D, Dim::Dim3D, Dim::Cube], true),
    };
    let size = (if form.dim == Dim::Cube {
        2
    } else {
        form.axes()
    }) + u8::from(form.is_arrayed);
    let int = coordinate_scalar(g);
    let (scalar, lanes, operands) = match op {
        Op::ImageQueryLod => {
            let coordinate = g.number_value(F32, form.axes());
            (F32, 2, operands![sampled_image(g, form), coordinate])
        }
        Op::ImageQuerySizeLod => (
            int,
            size,
            operands![bare_image(g, form), g.number_value(int, 1)],
        ),
        Op::ImageQuerySize => (int, size, operands![bare_image(g, form)]),
        _ => (int, 1, operands![bare_image(g, form)]),
    };
    let ty = g.number(scalar, lanes);
    g.result(op, ty, operands);
}
