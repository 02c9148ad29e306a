//! What only OpenCL has: its images, pipes, and the enqueuing of kernels.

use spvtrip_codec::spec::{
    AccessQualifier, Capability, Dim, ImageFormat, ImageOperands, MemorySemantics, Op,
};
use spvtrip_codec::spec::{SamplerAddressingMode, SamplerFilterMode, Scope, StorageClass};
use spvtrip_codec::{Declaration, Image, Operand, Operands, Type};

use super::signature::Slot::{At, Count, Fixed, Generic, Handle, Made, T, Void};
use super::signature::{ONE_BOOL, Slot, WORD};
use super::{Group, custom, row};
use crate::generator::Generator;
use crate::generator::scope::{Access, Value};
use crate::generator::stage::Stages;
use crate::generator::types::{F32, Scalar, Ty, U32};
use crate::{Feature as F, Term};

const KERNEL: Stages = Stages::KERNEL;
const WORKGROUP: Slot = At(Scope::Workgroup);

const READ_PIPE: Slot = Made(|g| pipe(g, AccessQualifier::ReadOnly));
const WRITE_PIPE: Slot = Made(|g| pipe(g, AccessQualifier::WriteOnly));
const RESERVATION: Slot = Handle(Op::TypeReserveId);
/// The size and the alignment of a packet, which is one word.
const FOUR: Slot = Count(4, 4);
const PACKET: Slot = Generic(&T);

const QUEUE: Slot = Made(default_queue);
const EVENT: Slot = Handle(Op::TypeDeviceEvent);
const EVENTS: Slot = Generic(&EVENT);
const RANGE: Slot = Made(nd_range);
const BLOCK: Slot = Made(block_function);
/// What a block has captured, and the size and the alignment of that.
const CAPTURES: Slot = Generic(&Fixed(Scalar::Uint(8), 1));
const ONE: Slot = Count(1, 1);

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group(Some(F::Images), &[custom(&[Op::ImageSampleExplicitLod], sample).only(KERNEL)]),
    Group(Some(F::StorageImages), &[custom(&[Op::ImageRead, Op::ImageWrite], read_or_write).only(KERNEL)]),
    Group(Some(F::ImageQueries), &[custom(&[Op::ImageQueryFormat, Op::ImageQueryOrder, Op::ImageQuerySizeLod], query).only(KERNEL)]),
    Group(Some(F::Pipes), &[
        row(&[Op::ReadPipe], WORD, T, &[READ_PIPE, PACKET, FOUR, FOUR]),
        row(&[Op::WritePipe], WORD, T, &[WRITE_PIPE, PACKET, FOUR, FOUR]),
        row(&[Op::ReservedReadPipe], WORD, T, &[READ_PIPE, RESERVATION, T, PACKET, FOUR, FOUR]),
        row(&[Op::ReservedWritePipe], WORD, T, &[WRITE_PIPE, RESERVATION, T, PACKET, FOUR, FOUR]),
        row(&[Op::ReserveReadPipePackets], WORD, RESERVATION, &[READ_PIPE, T, FOUR, FOUR]),
        row(&[Op::ReserveWritePipePackets], WORD, RESERVATION, &[WRITE_PIPE, T, FOUR, FOUR]),
        row(&[Op::CommitReadPipe], WORD, Void, &[READ_PIPE, RESERVATION, FOUR, FOUR]),
        row(&[Op::CommitWritePipe], WORD, Void, &[WRITE_PIPE, RESERVATION, FOUR, FOUR]),
        row(&[Op::GroupReserveReadPipePackets], WORD, RESERVATION, &[WORKGROUP, READ_PIPE, T, FOUR, FOUR]),
        row(&[Op::GroupReserveWritePipePackets], WORD, RESERVATION, &[WORKGROUP, WRITE_PIPE, T, FOUR, FOUR]),
        row(&[Op::GroupCommitReadPipe], WORD, Void, &[WORKGROUP, READ_PIPE, RESERVATION, FOUR, FOUR]),
        row(&[Op::GroupCommitWritePipe], WORD, Void, &[WORKGROUP, WRITE_PIPE, RESERVATION, FOUR, FOUR]),
        row(&[Op::IsValidReserveId], WORD, ONE_BOOL, &[RESERVATION]),
        row(&[Op::GetNumPipePackets, Op::GetMaxPipePackets], WORD, T, &[READ_PIPE, FOUR, FOUR]),
    ]),
    Group(Some(F::DeviceEnqueue), &[
        row(&[Op::CreateUserEvent], WORD, EVENT, &[]),
        row(&[Op::RetainEvent, Op::ReleaseEvent], WORD, Void, &[EVENT]),
        row(&[Op::IsValidEvent], WORD, ONE_BOOL, &[EVENT]),
        row(&[Op::SetUserEventStatus], WORD, Void, &[EVENT, Count(0, 0)]),
        row(&[Op::CaptureEventProfilingInfo], WORD, Void, &[EVENT, ONE, Made(|g| g.scratch_word().into())]),
        row(&[Op::EnqueueMarker], WORD, T, &[QUEUE, ONE, EVENTS, EVENTS]),
        row(&[Op::EnqueueKernel], WORD, T, &[QUEUE, Count(0, 2), RANGE, ONE, EVENTS, EVENTS, BLOCK, CAPTURES, ONE, ONE]).with(&[F::Int64, F::Arrays]),
        row(&[Op::GetKernelNDrangeSubGroupCount, Op::GetKernelNDrangeMaxSubGroupSize], WORD, T, &[RANGE, BLOCK, CAPTURES, ONE, ONE])
            .with(&[F::Int64, F::Arrays]),
        row(&[Op::GetKernelWorkGroupSize, Op::GetKernelPreferredWorkGroupSizeMultiple, Op::GetKernelMaxNumSubgroups],
            WORD, T, &[BLOCK, CAPTURES, ONE, ONE]),
        row(&[Op::GetKernelLocalSizeForSubgroupCount], WORD, T, &[T, BLOCK, CAPTURES, ONE, ONE]),
        custom(&[Op::NamedBarrierInitialize, Op::MemoryNamedBarrier], named_barrier),
    ]),
];

/// An image argument, and how many coordinates it takes.
fn image(g: &mut Generator<'_>, access: AccessQualifier, may_be_buffer: bool) -> (Value, u8) {
    let shapes = [
        (Dim::Dim2D, 0, 2),
        (Dim::Dim2D, 1, 4),
        (Dim::Dim3D, 0, 4),
        (Dim::Dim1D, 0, 1),
        (Dim::Dim1D, 1, 2),
        (Dim::Buffer, 0, 1),
    ];
    let count = if g.has(F::ImageShapes) {
        5 + usize::from(may_be_buffer)
    } else {
        1
    };
    let (dim, arrayed, lanes) = g.choices.term(&shapes[..count], |shape| Term::of(shape.0));
    g.need(if access == AccessQualifier::ReadWrite {
        Capability::ImageReadWrite
    } else {
        Capability::ImageBasic
    });
    let (sampled_type, format) = (g.opaque(Type::Void).0, ImageFormat::Unknown);
    let ty = g.opaque(Type::Image(Image {
        sampled_type,
        dim,
        depth: 0,
        arrayed,
        multisampled: 0,
        sampled: 0,
        format,
        access: Some(access),
    }));
    (g.parameter(ty), lanes)
}

fn any_texel(g: &mut Generator<'_>) -> Ty {
    let scalar = g.choices.pick(&[F32, U32]);
    g.number(scalar, 4)
}

fn sample(g: &mut Generator<'_>, op: Op) {
    let ((image, lanes), sampler_type) = (
        image(g, AccessQualifier::ReadOnly, false),
        g.opaque(Type::Sampler),
    );
    let sampler = if g.choices.one_in(2) && g.choices.takes(Op::ConstantSampler) {
        let (id, addressing, filter) = (
            g.builder.id(),
            SamplerAddressingMode(g.choices.below(5)),
            SamplerFilterMode(g.choices.below(2)),
        );
        let operands = operands![addressing, 1, filter];
        g.builder.declare(Declaration::Other {
            op: Op::ConstantSampler,
            ty: Some(sampler_type.0),
            id: Some(id),
            operands,
        });
        Value::new(id, sampler_type)
    } else {
        g.parameter(sampler_type)
    };
    let (float, texel, ty) = (
        g.number(F32, 1),
        any_texel(g),
        g.opaque(Type::SampledImage { image: image.ty.0 }),
    );
    let (coordinate, level) = (g.number_value(F32, lanes), g.splat(float, 0));
    let both = g.op(Op::SampledImage, ty, operands![image, sampler]);
    g.result(
        op,
        texel,
        operands![both, coordinate, ImageOperands::Lod, level],
    );
}

fn read_or_write(g: &mut Generator<'_>, op: Op) {
    let one_way = if op == Op::ImageRead {
        AccessQualifier::ReadOnly
    } else {
        AccessQualifier::WriteOnly
    };
    let access = g
        .choices
        .pick(&[one_way, one_way, AccessQualifier::ReadWrite]);
    let ((image, lanes), texel) = (image(g, access, true), any_texel(g));
    let mut operands = operands![image, g.number_value(U32, lanes)];
    if op == Op::ImageRead {
        g.result(op, texel, operands);
    } else {
        operands.push(g.value(texel).into());
        g.effect(op, operands);
    }
}

fn query(g: &mut Generator<'_>, op: Op) {
    let (image, lanes) = image(g, AccessQualifier::ReadOnly, false);
    let (lanes, operands) = match op {
        Op::ImageQuerySizeLod => (lanes.min(3), operands![image, g.uint_constant(0)]),
        _ => (1, operands![image]),
    };
    let ty = g.number(U32, lanes);
    g.result(op, ty, operands);
}

fn pipe(g: &mut Generator<'_>, access: AccessQualifier) -> Operand {
    let ty = g.opaque(Type::Other {
        op: Op::TypePipe,
        operands: operands![access],
    });
    g.parameter(ty).into()
}

fn default_queue(g: &mut Generator<'_>) -> Operand {
    let ty = g.handle(Op::TypeQueue);
    g.op(Op::GetDefaultQueue, ty, Operands::new()).into()
}

fn nd_range(g: &mut Generator<'_>) -> Operand {
    let (uint, size) = (g.uint(), g.number(g.size_scalar(), 1));
    let sizes = g.array(size, 3);
    let ty = g.structure(&[uint, sizes, sizes, sizes]);
    let operands = operands![g.splat(size, 8), g.splat(size, 1), g.splat(size, 0)];
    g.op(Op::BuildNDRange, ty, operands).into()
}

/// The function of an OpenCL block, which takes what it captured and here does nothing.
fn block_function(g: &mut Generator<'_>) -> Operand {
    let function = g.stage.block_function.unwrap_or_else(|| {
        let (outer, byte) = (g.begin_function(None), g.number(Scalar::Uint(8), 1));
        let captures = g.pointer(StorageClass::Generic, byte);
        g.add_parameter(captures, Access::None);
        g.return_now();
        g.end_function(outer).id()
    });
    (*g.stage.block_function.insert(function)).into()
}

fn named_barrier(g: &mut Generator<'_>, op: Op) {
    if !g.choices.takes(Op::NamedBarrierInitialize) {
        return;
    }
    let (ty, count) = (g.handle(Op::TypeNamedBarrier), g.uint_constant(1));
    let barrier = g.op(Op::NamedBarrierInitialize, ty, operands![count]);
    if op == Op::NamedBarrierInitialize {
        return;
    }
    let semantics = MemorySemantics::AcquireRelease | MemorySemantics::WorkgroupMemory;
    let operands = operands![
        barrier,
        g.uint_constant(Scope::Workgroup.0),
        g.uint_constant(semantics.0)
    ];
    g.effect(op, operands);
}
