//! Blocks that show what the optional layouts allow, and blocks in workgroup memory.

use spvtrip_codec::spec::{Capability, Decoration, StorageClass};

use crate::Feature as F;
use crate::generator::Generator;
use crate::generator::families::memory::access_new;
use crate::generator::families::{Group, action};
use crate::generator::layout::Rules;
use crate::generator::scope::{Access, Value};
use crate::generator::stage::Stages;
use crate::generator::types::{Handling, Scalar, U32};
use crate::generator::variables::Buffer;

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group(Some(F::StandardLayouts), &[action(tight_uniforms)]),
    Group(Some(F::UniformBuffers), &[action(tight_uniforms).with(&[F::StandardLayouts])]),
    Group(Some(F::ScalarLayouts), &[action(|g| access_new(g, packed_vectors))]),
    Group(Some(F::WorkgroupLayouts), &[action(workgroup_block).only(Stages::SHADER_WORKGROUPS)]),
];

/// A uniform buffer with a matrix of short columns, which the extended alignment would pad.
fn tight_uniforms(g: &mut Generator<'_>) {
    if g.stage.variables.len() >= g.stage.variable_limit + 2 {
        let pointer = g.any_pointer(Access::Read);
        return g.read_from(pointer);
    }
    let rules = Buffer::Uniform.rules();
    let (scalar, columns) = (g.any_scalar(Scalar::is_float), g.choices.pick(&[2, 3, 4]));
    let (mut members, ty) = (g.any_members(rules, 1), g.matrix(scalar, 2, columns));
    let mut matrix = g.lay_out_matrix(rules, ty);
    if g.wants(F::Arrays, 4) {
        matrix = g.lay_out_array(rules, matrix, Some(2));
    }
    members.push(matrix);
    let may_be_many = g.choices.one_in(3);
    let buffer = g.buffer(Buffer::Uniform, &members, may_be_many);
    let is_whole = g.types.info(g.types.target(buffer.ty).1).handling < Handling::Sealed;
    if is_whole && !g.choices.one_in(3) {
        let block = g.load(buffer);
        g.keep(block);
    } else {
        g.touch(buffer);
    }
}

/// A storage buffer in which a vector follows a scalar at once.
fn packed_vectors(g: &mut Generator<'_>) -> Value {
    let kind = g.any_storage_buffer();
    let rules = kind.rules();
    let (scalar, lanes) = (g.any_scalar(|it| it != Scalar::Bool), g.any_vector_lanes());
    let mut vector = g.lay_out_number(rules, scalar, lanes);
    if g.wants(F::Arrays, 2) {
        vector = g.lay_out_array(rules, vector, Some(3));
    }
    let members = [
        g.lay_out_number(rules, U32, 1),
        vector,
        g.any_laid_out(rules, 2),
    ];
    g.buffer(kind, &members, true)
}

/// All such blocks of an entry point share their memory, and must say so if there are several.
fn workgroup_block(g: &mut Generator<'_>) {
    let storage = StorageClass::Workgroup;
    let declare = |g: &mut Generator<'_>| {
        g.need(Capability::WorkgroupMemoryExplicitLayoutKHR);
        let members = g.any_members(Rules::of(storage), 2);
        let block = g.lay_out_struct(Rules::of(storage), &members).ty;
        g.mark(block, Decoration::Block);
        let variable = g.global(storage, block, None, Access::ReadWrite);
        if g.has(F::MemoryQualifiers) {
            g.mark(variable, Decoration::Aliased);
        }
        variable
    };
    let variable =
        match g.has(F::MemoryQualifiers) && g.stage.variables.len() < g.stage.variable_limit {
            true => declare(g),
            false => g.sole_global(storage, declare),
        };
    g.touch(variable);
}
