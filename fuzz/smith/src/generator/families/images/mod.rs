//! A shader's images and samplers. The instruction is chosen first, and then an image that suits it.

mod descriptors;
pub(super) mod exact;
mod extras;
mod form;
mod parameters;

use spvtrip_codec::Operands;
use spvtrip_codec::spec::{
    Capability, Decoration, Dim, ImageFormat, ImageOperands, MemoryModel, Op, StorageClass,
};

use self::descriptors::{bare_image, sampled_image};
use self::extras::Extras;
use self::form::Form;
use super::synchronization::{ATOMICS, FLOAT_ATOMICS, atomic_on};
use super::{Group, action, custom};
use crate::generator::Generator;
use crate::generator::scope::{Access, Value};
use crate::generator::stage::Stages;
use crate::generator::types::{F32, Scalar, Ty, U32};
use crate::{Feature as F, Term};

const SHADERS: Stages = Stages::SHADERS;
/// An implicit level of detail takes derivatives.
const IMPLICIT: Stages = Stages::FRAGMENT.or(Stages::DERIVING);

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
    Group(Some(F::OpaqueParameters), &[action(parameters::sample_in_callee)]),
];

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
    if g.choices.takes(Op::ImageSparseTexelsResident) {
        let code = g.op(Op::CompositeExtract, uint, operands![pair, 0]);
        g.result(Op::ImageSparseTexelsResident, bool, operands![code]);
    }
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
        // Client APIs go by the instruction, so the type need not say that it is a depth image.
        let is_declared = !g.has(F::ImageShapes) || !g.choices.one_in(3);
        (form.scalar, form.depth) = (F32, form.depth.max(is_declared.into()));
    } else if form.scalar == F32 && form.dim != D::Dim3D && g.wants(F::DepthAndGather, 6) {
        form.depth = 1;
    } else if !is_gather && !g.has(F::ImageShapes) {
        form.scalar = F32;
    }

    // A coordinate may have components to spare. GLSL leaves the depth to compare with in one.
    let lanes = form.axes() + u8::from(form.is_arrayed || is_proj);
    let spare = u8::from(lanes < 4 && g.has(F::ImageShapes) && g.choices.one_in(4));
    let mut operands = operands![g.number_value(F32, lanes + spare)];
    if is_dref {
        operands.push(g.number_value(F32, 1).into());
    } else if is_gather {
        let (ty, component) = (g.number(coordinate_scalar(g), 1), g.choices.below(4));
        operands.push(g.splat(ty, component.into()).into());
    }
    let mut extras = Extras::new();
    let has_gradients = !is_gather
        && !is_implicit
        && (!form.has_levels() || Extras::wants(g, ImageOperands::Grad, 2));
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
    } else if is_implicit && form.has_levels() && Extras::wants(g, ImageOperands::Bias, 2) {
        extras.add(ImageOperands::Bias, operands![g.number_value(F32, 1)]);
    }
    extras.maybe_offset(g, form, is_gather);
    if (is_implicit || has_gradients)
        && form.has_levels()
        && Extras::wants(g, ImageOperands::MinLod, 3)
    {
        extras.add(ImageOperands::MinLod, operands![g.number_value(F32, 1)]);
    }
    extras.finish(g, form, &mut operands);
    operands.insert(0, sampled_image(g, form).into());
    // A front end evaluates arguments in order. Inlining must keep the two instructions in one block.
    if g.wants(F::Calls, 3) {
        g.call();
    }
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
    let is_depth = form.scalar == F32 && form.dim == Dim::Dim2D && g.wants(F::DepthAndGather, 3);
    let form = Form {
        depth: if is_depth { 1 } else { form.depth },
        ..form
    };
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
    let drawn = g.choices.term_among(allowed, |pair| Term::of(pair.0));
    drawn.unwrap_or((ImageFormat::R32f, F32))
}

/// How many components a texel that is written must have at least. A format's name starts with them.
fn channels(format: ImageFormat) -> u32 {
    let name = format.info().map_or("", |info| info.name);
    match format {
        ImageFormat::Unknown => 4,
        ImageFormat::R11fG11fB10f => 3,
        _ if name.starts_with("Rgb") => 4,
        _ => 1 + u32::from(name.starts_with("Rg")),
    }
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
    let pointer = g.storage_image_pointer(
        form,
        if is_write {
            Access::Write
        } else {
            Access::Read
        },
    );
    let image = g.op(Op::Load, g.types.target(pointer.ty).1, operands![pointer]);
    let mut operands = operands![image, texel_coordinate(g, form)];
    if is_write {
        let lanes = g.choices.between(channels(format), 4) as u8;
        operands.push(g.number_value(scalar, lanes).into());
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
    if !g.choices.takes(Term::of(Dim::SubpassData)) {
        return;
    }
    let form = Form {
        dim: Dim::SubpassData,
        format: Some(ImageFormat::Unknown),
        depth: 0,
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
    let has_floats = g.has(F::FloatAtomics);
    let scalar = g.any_scalar(|it| it.is_int() && it.width() >= 32 || has_floats && it == F32);
    let (format, atomics) = match scalar {
        F32 => (ImageFormat::R32f, FLOAT_ATOMICS),
        Scalar::Sint(32) => (ImageFormat::R32i, ATOMICS),
        Scalar::Sint(_) => (ImageFormat::R64i, ATOMICS),
        Scalar::Uint(64) => (ImageFormat::R64ui, ATOMICS),
        _ => (ImageFormat::R32ui, ATOMICS),
    };
    let Some(atomic) = g.choices.term_among(atomics.iter().copied(), Term::from) else {
        return;
    };
    if !g.choices.takes(Term::of(format)) {
        return;
    }
    let form = Form {
        scalar,
        format: Some(format),
        ..Form::any(g, STORAGE_DIMS, true)
    };
    let operands = operands![
        g.storage_image_pointer(form, Access::ReadWrite),
        texel_coordinate(g, form),
        g.uint_constant(0)
    ];
    let texel = g.number(scalar, 1);
    let ty = g.pointer(StorageClass::Image, texel);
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
        Op::ImageQuerySize if g.wants(F::StorageImages, 2) => {
            let (format, scalar) = any_format(g);
            Form {
                scalar,
                format: Some(format),
                ..Form::any(g, STORAGE_DIMS, true)
            }
        }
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
