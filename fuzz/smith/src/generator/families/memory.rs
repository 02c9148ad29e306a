//! Loads, stores and copies, and the variables that are declared in order to be accessed.

use spvtrip_codec::spec::{Capability, Decoration, MemoryAccess, Op, StorageClass};
use spvtrip_codec::{Operands, Version};

use super::{Group, action, custom};
use crate::Feature as F;
use crate::generator::Generator;
use crate::generator::scope::{Access, Value};
use crate::generator::stage::Stages;
use crate::generator::types::{Handling, Shape};
use crate::generator::variables::Buffer;

const SHADERS: Stages = Stages::SHADERS;

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group(Some(F::GlobalVariables), &[
        action(|g| access_new(g, |g| g.program_variable())),
        action(|g| access_new(g, |g| g.address_variable())).only(Stages::KERNEL).with(&[F::PointerCasts]),
    ]),
    Group(Some(F::WorkgroupMemory), &[action(|g| access_new(g, |g| g.workgroup_variable())).only(Stages::WORKGROUPS)]),
    Group(Some(F::SpecLengths), &[action(|g| access_new(g, |g| g.spec_sized_variable()))]),
    Group(Some(F::Buffers), &[action(|g| access_new(g, storage_buffer)).only(SHADERS)]),
    Group(Some(F::UniformBuffers), &[action(|g| access_new(g, |g| g.any_buffer(Buffer::Uniform)))]),
    Group(Some(F::PushConstants), &[action(push_constants)]),
    Group(Some(F::RowMajor), &[action(|g| access_new(g, matrix_buffer))]),
    Group(Some(F::RuntimeArrays), &[custom(&[Op::ArrayLength], runtime_array)]),
    Group(Some(F::DescriptorArrays), &[action(non_uniform_access)]),
    Group(Some(F::MemoryCopies), &[
        custom(&[Op::CopyMemory], copy),
        custom(&[Op::CopyMemorySized], copy).only(Stages::KERNEL),
    ]),
    Group(Some(F::Linkage), &[action(|g| g.call_import())]),
    Group(Some(F::NonSemantic), &[action(|g| g.note())]),
    Group(Some(F::DebugInfo), &[custom(&[Op::Nop], |g, op| if g.choices.one_in(8) { g.effect(op, Operands::new()) } else { load(g) })]),
];

pub(super) fn local(g: &mut Generator<'_>) {
    let ty = g.any_type();
    g.local_variable(ty);
}

pub(super) fn load(g: &mut Generator<'_>) {
    let pointer = g.any_pointer(Access::Read);
    g.read_from(pointer);
}

pub(super) fn store(g: &mut Generator<'_>) {
    let pointer = g.any_pointer(Access::Write);
    g.write_to(pointer);
}

/// Declares a variable and accesses it, or accesses one that exists.
pub(super) fn access_new(g: &mut Generator<'_>, declare: fn(&mut Generator<'_>) -> Value) {
    let variable = if g.stage.variables.len() < g.stage.variable_limit {
        declare(g)
    } else {
        g.choices.pick(&g.stage.variables)
    };
    if variable.access != Access::None {
        g.touch(variable);
    }
}

fn storage_buffer(g: &mut Generator<'_>) -> Value {
    let kind = g.any_storage_buffer();
    g.any_buffer(kind)
}

fn matrix_buffer(g: &mut Generator<'_>) -> Value {
    let kind = g.any_storage_buffer();
    let matrix = g.any_laid_out_matrix(kind.rules());
    g.buffer(kind, &[matrix], true)
}

fn push_constants(g: &mut Generator<'_>) {
    let variable = g.sole_global(StorageClass::PushConstant, |g| {
        g.any_buffer(Buffer::PushConstant)
    });
    g.touch(variable);
}

fn runtime_array(g: &mut Generator<'_>, op: Op) {
    if g.stage.variables.len() >= g.stage.variable_limit {
        return load(g);
    }
    let kind = g.any_storage_buffer();
    let members = g.any_open_members(kind.rules());
    let buffer = g.buffer(kind, &members, false);
    g.touch(buffer);
    if g.choices.one_in(2) {
        let uint = g.uint();
        g.result(op, uint, operands![buffer, members.len() as u32 - 1]);
    }
}

/// An access to an array of buffers that says that invocations may choose different ones.
fn non_uniform_access(g: &mut Generator<'_>) {
    let is_array_of_buffers = |variable: &&Value| {
        let (storage, pointee) = g.types.target(variable.ty);
        storage == StorageClass::StorageBuffer
            && matches!(g.types.shape(pointee), Shape::Array { .. })
    };
    let Some(&buffers) = g.stage.variables.iter().rfind(is_array_of_buffers) else {
        return access_new(g, storage_buffer);
    };
    let place = g.descend(buffers);
    g.need(Capability::StorageBufferArrayNonUniformIndexing);
    g.mark(place, Decoration::NonUniform);
    g.touch(place);
}

fn copy(g: &mut Generator<'_>, op: Op) {
    let base = g.any_pointer(Access::Read);
    let source = g.descend(base);
    let ty = g.types.target(source.ty).1;
    if !g.types.is_data(ty) || g.types.info(ty).handling != Handling::Plain {
        return g.read_from(source);
    }
    // Availability and visibility operands need both pointers to be to shared memory.
    let storage = g.types.target(source.ty).0;
    let is_shared = matches!(
        storage,
        StorageClass::Workgroup | StorageClass::StorageBuffer | StorageClass::Uniform
    );
    let target = match is_shared && g.stage.has_workgroups() && g.wants(F::WorkgroupMemory, 2) {
        true => g.global(StorageClass::Workgroup, ty, None, Access::ReadWrite),
        false => g.bare_local(ty, None),
    };
    let mut operands = operands![target, source];
    let op = match g.types.number(ty) {
        Some((scalar, lanes @ (1 | 2 | 4))) if op == Op::CopyMemorySized => {
            operands.push(
                g.uint_constant(u32::from(scalar.width() / 8 * lanes))
                    .into(),
            );
            op
        }
        _ => Op::CopyMemory,
    };
    // The first mask is for both pointers, unless a second follows, as it may from 1.4 on.
    let alignment = operands![MemoryAccess::Aligned, u32::from(g.types.info(ty).alignment)];
    let is_local = g.types.target(target.ty).0 == StorageClass::Function;
    let (first, second) = match g.since(Version::V1_4) {
        _ if storage == StorageClass::PhysicalStorageBuffer => (alignment, Operands::new()),
        false if is_local => (g.memory_operands(target, Access::Write), Operands::new()),
        false => (Operands::new(), Operands::new()),
        true => {
            let like = if is_local { target } else { source };
            (
                g.memory_operands(target, Access::Write),
                g.memory_operands(like, Access::Read),
            )
        }
    };
    if !second.is_empty() && first.is_empty() {
        operands.push(MemoryAccess::None.into());
    }
    // Alone, the first mask would make the source available too.
    let is_alone = second.is_empty() && !is_local && !first.is_empty();
    operands.extend(
        first
            .into_iter()
            .chain(second)
            .chain(is_alone.then_some(MemoryAccess::None.into())),
    );
    g.effect(op, operands);
    g.keep(target);
}
