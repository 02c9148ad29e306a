//! Entry points: their stages, and the state that all their functions share.

mod mesh;
mod models;
mod modes;

use spvtrip_codec::spec::{
    BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, LinkageType, StorageClass,
};
use spvtrip_codec::{Id, Instruction, Operands};

pub(super) use self::models::Stages;
use super::Generator;
use super::families::Menu;
use super::function::Callee;
use super::scope::{Access, Value};
use super::types::{Scalar, Ty};
use crate::Feature;

/// The purpose of a variable that an entry point declares once and then uses again.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Addresses,
    Atomics(StorageClass, Scalar),
    ColourAttachment,
    MatrixMemory(StorageClass, Scalar),
    Narrow(StorageClass),
    RoundedFloats,
    Tile,
    /// The variable that tells the invocation which row of the results is its own.
    OwnRow,
    FinalOutput,
    PointerSlot(Ty),
    RayQuery,
    Stepped(StorageClass),
    Untyped(StorageClass),
}

/// What the functions of one entry point share. A second entry point of the same stage may take it
/// over, and then shares those functions and their variables.
#[derive(Default)]
pub(super) struct Stage {
    kind: Stages,
    /// The size of the module at which this entry point is complete.
    pub(in crate::generator) budget: u32,
    pub(super) menu: Menu,
    pub(super) callees: Vec<Callee>,
    pub(super) variables: Vec<Value>,
    /// How many of those it may have before it stops declaring more for their own sake.
    pub(super) variable_limit: usize,
    pub(super) built_ins: Vec<(BuiltIn, Value)>,
    pub(super) interface: Vec<Id>,
    /// The output that the stage writes first of all.
    pub(super) main_output: Option<Value>,
    /// The type of a kernel's pointer to a recursive struct.
    pub(super) list: Option<Ty>,
    /// The function that a kernel enqueues.
    pub(super) block_function: Option<Id>,
    /// Stores that give global variables their first value.
    pub(super) prologue: Vec<Instruction>,
    modes: Vec<(ExecutionMode, Operands)>,
    /// The next free location of an input, and of an output.
    pub(super) locations: [u32; 2],
    /// How many vertices a geometry shader takes, or a control or mesh shader makes.
    pub(super) vertices: u32,
    /// How many primitives a mesh shader makes.
    pub(super) primitives: u32,
    /// A mesh shader's output of the vertices that each primitive has.
    indices: Option<Value>,
    roles: Vec<(Role, Value)>,
}

impl Stage {
    pub(super) fn is(&self, stages: Stages) -> bool {
        self.kind.meets(stages)
    }

    pub(super) fn variable(&self, role: Role) -> Option<Value> {
        self.roles
            .iter()
            .find(|(known, _)| *known == role)
            .map(|it| it.1)
    }

    pub(super) fn has_workgroups(&self) -> bool {
        self.is(Stages::WORKGROUPS)
    }

    /// Adds an execution mode, unless the stage has it.
    pub(super) fn set_mode(&mut self, mode: ExecutionMode, operands: Operands) {
        if !self.has_mode(mode) {
            self.modes.push((mode, operands));
        }
    }

    pub(super) fn has_mode(&self, mode: ExecutionMode) -> bool {
        self.modes.iter().any(|(known, _)| *known == mode)
    }
}

impl Generator<'_> {
    /// The entry point's variable for `role`, which is declared on its first use.
    pub(super) fn variable_for(
        &mut self,
        role: Role,
        declare: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        if let Some(variable) = self.stage.variable(role) {
            return variable;
        }
        let variable = declare(self);
        self.stage.roles.push((role, variable));
        variable
    }

    pub(super) fn entry_points(&mut self) {
        let is_library = self.has(Feature::Linkage) && self.choices.one_in(3);
        let count = if self.has(Feature::SeveralEntryPoints) {
            self.choices.between(2, 3)
        } else {
            1
        };
        let mut model = ExecutionModel::GLCompute;
        for index in 0..count {
            if index == 0 || !self.choices.one_in(3) && !self.is_bound_to_mesh() {
                model = self.begin_stage(is_library);
            }
            self.stage.budget = self.plan.budget * (index + 1) / count;
            let function = self.entry_function();
            if is_library {
                self.link(function, LinkageType::Export);
                continue;
            }
            let name = self.entry_point_name(function, index);
            self.builder
                .entry_point(model, function, name, &self.stage.interface);
            for (mode, operands) in &self.stage.modes {
                self.builder.mode(function, *mode, operands.iter().copied());
            }
        }
        let entries = &self.builder.module.entry_points;
        if entries
            .iter()
            .any(|entry| entry.model == ExecutionModel::GLCompute)
            && self.has(Feature::WorkgroupSize)
        {
            self.workgroup_size();
        }
        self.modes_that_restrict_code();
    }

    fn begin_stage(&mut self, is_library: bool) -> ExecutionModel {
        let (kind, model) = self.any_model(is_library);
        let variable_limit = self.choices.pick(&[2, 3, 5, 10]);
        self.stage = Stage {
            kind,
            variable_limit,
            ..Stage::default()
        };
        match self.results {
            Some(buffer) => self.list_in_interface(buffer.id, self.types.target(buffer.ty).0),
            None if self.is_kernel() => {}
            None => self.results = Some(self.results_variable()),
        }
        if self.stage.is(Stages::RAYS) {
            self.need(Capability::RayTracingKHR);
        }
        self.required_modes();
        if self.has(Feature::ExecutionModes) {
            self.optional_modes();
        }
        if !is_library {
            self.extension_modes();
        }
        self.stage.menu = self.menu();
        self.stage.main_output = self.main_output();
        model
    }

    fn entry_function(&mut self) -> Id {
        let outer = self.begin_function(None);
        self.receive_results_buffer();
        if self.is_kernel() && self.wants(Feature::MemoryQualifiers, 3) {
            self.mark_one_of(self.body.params[0], &[Decoration::Volatile]);
        }
        if self.is_kernel() && self.has(Feature::Buffers) {
            self.kernel_arguments();
        }
        let before = self.size();
        self.begin_results();
        self.stage.budget += self.size() - before;
        if !self.plan.profile.base().is_empty() {
            self.stage.variable_limit += self.stage.variables.len() + 1;
        }
        self.body.base = self.body.scope;
        if let Some(indices) = self.stage.indices {
            self.begin_mesh(indices);
        }
        if let Some(output) = self.stage.main_output {
            self.write_main_output(output);
        }
        self.exact_statement();
        // Several sequences, so that values are recorded before they are out of reach.
        loop {
            let before = self.emitted;
            self.sequence(6);
            if self.body.is_open && self.size() < self.stage.budget {
                self.exact_statement();
            }
            if !self.body.is_open
                || self.size() >= self.stage.budget
                || self.choices.short() == 0
                || self.emitted == before
            {
                break;
            }
        }
        if self.body.is_open && self.stage.is(Stages::TASK) {
            self.emit_mesh_tasks();
        } else if self.body.is_open {
            self.return_now();
        }
        self.body.variables.extend_from_slice(&self.stage.prologue);
        self.end_function(outer).id()
    }

    fn kernel_arguments(&mut self) {
        for _ in 0..self.choices.between(1, 3) {
            // The host could lay out a struct in its own way, which a runnable kernel must not depend on.
            let pointee = if self.plan.runnable {
                self.any_stored_number()
            } else {
                self.any_type()
            };
            let (storage, access) = match self.choices.below(6) {
                3 if !self.plan.runnable => (StorageClass::UniformConstant, Access::Read),
                4 if self.has(Feature::WorkgroupMemory) => {
                    (StorageClass::Workgroup, Access::ReadWrite)
                }
                _ => (StorageClass::CrossWorkgroup, Access::ReadWrite),
            };
            let ty = self.pointer(storage, pointee);
            let argument = self.add_parameter(ty, access);
            if self.wants(Feature::MemoryQualifiers, 2) {
                self.mark_one_of(argument, &[Decoration::Volatile, Decoration::Restrict]);
            }
            self.keep(argument);
        }
        if !self.plan.runnable && self.choices.one_in(2) {
            let ty = self.any_stored_number();
            let argument = self.add_parameter(ty, Access::None);
            self.keep(argument);
        }
    }
}
