//! What every mesh and task shader has (SPV_EXT_mesh_shader).

use spvtrip_codec::spec::{BuiltIn, Decoration, ExecutionMode, Op, StorageClass};
use spvtrip_codec::{Flow, Operands};

use crate::Term;
use crate::generator::Generator;
use crate::generator::scope::{Access, Value};
use crate::generator::stage::Stages;
use crate::generator::types::U32;

/// Each kind of primitive, with its built-in of indices and how many vertices it has.
#[rustfmt::skip]
const TOPOLOGIES: &[(ExecutionMode, BuiltIn, u8)] = &[
    (ExecutionMode::OutputTrianglesEXT, BuiltIn::PrimitiveTriangleIndicesEXT, 3),
    (ExecutionMode::OutputLinesEXT,     BuiltIn::PrimitiveLineIndicesEXT,     2),
    (ExecutionMode::OutputPoints,       BuiltIn::PrimitivePointIndicesEXT,    1),
];

impl Generator<'_> {
    /// The modes that give the kind and the size of the mesh, and the output that must fit them.
    pub(super) fn declare_mesh(&mut self) {
        let (mode, built_in, corners) = self.choices.term(TOPOLOGIES, |row| Term::of(row.0));
        let (vertices, primitives) = (self.choices.pick(&[3, 4, 64]), self.choices.between(1, 4));
        (self.stage.vertices, self.stage.primitives) = (vertices, primitives);
        self.stage.set_mode(mode, Operands::new());
        self.stage
            .set_mode(ExecutionMode::OutputVertices, operands![vertices]);
        self.stage
            .set_mode(ExecutionMode::OutputPrimitivesEXT, operands![primitives]);
        let element = self.number(U32, corners);
        let ty = self.one_for_each(element, primitives);
        let indices = self.bare_global(StorageClass::Output, ty, None);
        self.decorate(indices, Decoration::BuiltIn, operands![built_in]);
        self.stage.indices = Some(indices.with(Access::Write));
    }

    /// Sets the size of the mesh, which must come before any write to it, and writes a primitive.
    pub(super) fn begin_mesh(&mut self, indices: Value) {
        let counts = operands![
            self.uint_constant(self.stage.vertices),
            self.uint_constant(self.stage.primitives)
        ];
        self.effect(Op::SetMeshOutputsEXT, counts);
        let corners = self.types.part(self.types.target(indices.ty).1, 0);
        let (ty, index) = (
            self.pointer(StorageClass::Output, corners),
            self.index(0, self.stage.primitives),
        );
        let (place, value) = (
            self.op(Op::AccessChain, ty, operands![indices, index]),
            self.computed(corners),
        );
        let value = self.masked(value, 1);
        self.store(place, value);
    }

    /// What a task shader hands to its mesh shaders.
    pub(in crate::generator) fn task_payload(&mut self) -> Value {
        let storage = StorageClass::TaskPayloadWorkgroupEXT;
        let access = match self.stage.is(Stages::TASK) {
            true => Access::ReadWrite,
            false => Access::Read,
        };
        self.sole_global(storage, |g| {
            let ty = g.any_type();
            g.global(storage, ty, None, access)
        })
    }

    /// Ends a task shader.
    pub(super) fn emit_mesh_tasks(&mut self) {
        let one = self.uint_constant(1);
        let mut operands = operands![self.number_value(U32, 1), one, one];
        let is_payload = |variable: &&Value| {
            self.types.target(variable.ty).0 == StorageClass::TaskPayloadWorkgroupEXT
        };
        let payload = self.stage.variables.iter().find(is_payload);
        operands.extend(payload.map(|&payload| payload.into()));
        let op = Op::EmitMeshTasksEXT;
        self.end_block(Flow::Abort { op, operands }, None, &[]);
    }
}
