//! Entry points: their stages, and the state that all their functions share.

mod modes;

use spvtrip_codec::spec::{
    BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, LinkageType, StorageClass,
};
use spvtrip_codec::{Id, Instruction, Operands};

use super::Generator;
use super::families::Menu;
use super::function::Callee;
use super::scope::{Access, Value};
use super::types::Ty;
use crate::Feature;

/// A set of execution models.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Stages(u16);

impl Stages {
    pub(super) const COMPUTE: Self = Self(1 << 0);
    pub(super) const KERNEL: Self = Self(1 << 1);
    pub(super) const VERTEX: Self = Self(1 << 2);
    pub(super) const FRAGMENT: Self = Self(1 << 3);
    pub(super) const GEOMETRY: Self = Self(1 << 4);
    pub(super) const CONTROL: Self = Self(1 << 5);
    pub(super) const EVALUATION: Self = Self(1 << 6);
    pub(super) const RAY_GENERATION: Self = Self(1 << 7);
    pub(super) const INTERSECTION: Self = Self(1 << 8);
    pub(super) const ANY_HIT: Self = Self(1 << 9);
    pub(super) const CLOSEST_HIT: Self = Self(1 << 10);
    pub(super) const MISS: Self = Self(1 << 11);
    pub(super) const CALLABLE: Self = Self(1 << 12);

    pub(super) const ALL: Self = Self(u16::MAX);
    pub(super) const SHADERS: Self = Self(!Self::KERNEL.0);
    pub(super) const WORKGROUPS: Self = Self::COMPUTE.or(Self::KERNEL);
    pub(super) const TESSELLATION: Self = Self::CONTROL.or(Self::EVALUATION);
    pub(super) const HITS: Self = Self::INTERSECTION.or(Self::ANY_HIT).or(Self::CLOSEST_HIT);
    /// The stages that may trace a ray.
    pub(super) const TRACERS: Self = Self::RAY_GENERATION.or(Self::CLOSEST_HIT).or(Self::MISS);
    pub(super) const RAYS: Self = Self::HITS.or(Self::TRACERS).or(Self::CALLABLE);

    pub(super) const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Each stage other than compute and kernel, with its feature and its execution model.
const MODELS: &[(Feature, Stages, ExecutionModel)] = &[
    (
        Feature::Fragment,
        Stages::FRAGMENT,
        ExecutionModel::Fragment,
    ),
    (Feature::Vertex, Stages::VERTEX, ExecutionModel::Vertex),
    (
        Feature::Geometry,
        Stages::GEOMETRY,
        ExecutionModel::Geometry,
    ),
    (
        Feature::Tessellation,
        Stages::CONTROL,
        ExecutionModel::TessellationControl,
    ),
    (
        Feature::Tessellation,
        Stages::EVALUATION,
        ExecutionModel::TessellationEvaluation,
    ),
    (
        Feature::RayTracing,
        Stages::RAY_GENERATION,
        ExecutionModel::RayGenerationKHR,
    ),
    (
        Feature::RayTracing,
        Stages::INTERSECTION,
        ExecutionModel::IntersectionKHR,
    ),
    (
        Feature::RayTracing,
        Stages::ANY_HIT,
        ExecutionModel::AnyHitKHR,
    ),
    (
        Feature::RayTracing,
        Stages::CLOSEST_HIT,
        ExecutionModel::ClosestHitKHR,
    ),
    (Feature::RayTracing, Stages::MISS, ExecutionModel::MissKHR),
    (
        Feature::RayTracing,
        Stages::CALLABLE,
        ExecutionModel::CallableKHR,
    ),
];

/// What the functions of one entry point share. A second entry point of the same stage may take it
/// over, and then shares those functions and their variables.
#[derive(Default)]
pub(super) struct Stage {
    kind: Stages,
    /// The size of the module at which this entry point is complete.
    pub(super) budget: u32,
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
    /// How many vertices a geometry shader takes, or a control shader makes.
    pub(super) vertices: u32,
}

impl Stage {
    pub(super) fn is(&self, stages: Stages) -> bool {
        self.kind.0 & stages.0 != 0
    }

    pub(super) fn has_workgroups(&self) -> bool {
        self.is(Stages::WORKGROUPS)
    }

    /// Adds an execution mode, unless the stage has it.
    pub(super) fn set_mode(&mut self, mode: ExecutionMode, operands: Operands) {
        if !self.modes.iter().any(|(known, _)| *known == mode) {
            self.modes.push((mode, operands));
        }
    }
}

impl Generator<'_> {
    pub(super) fn entry_points(&mut self) {
        let is_library = self.has(Feature::Linkage) && self.choices.one_in(3);
        let count = if self.has(Feature::SeveralEntryPoints) {
            self.choices.between(2, 3)
        } else {
            1
        };
        let mut model = ExecutionModel::GLCompute;
        for index in 0..count {
            if index == 0 || !self.choices.one_in(3) {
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
    }

    fn any_model(&mut self, is_library: bool) -> (Stages, ExecutionModel) {
        if self.is_kernel() {
            return (Stages::KERNEL, ExecutionModel::Kernel);
        }
        let stages = [
            Feature::Fragment,
            Feature::Vertex,
            Feature::Geometry,
            Feature::Tessellation,
            Feature::RayTracing,
        ];
        let required = self.choices.among(
            stages
                .into_iter()
                .filter(|&stage| self.pending.contains(stage)),
        );
        // Fragment shaders have the most features of their own.
        let weighted = [Feature::Fragment].into_iter().chain(stages);
        let drawn = self
            .choices
            .among(weighted.filter(|&stage| self.plan.features.contains(stage)));
        let is_compute = !self.choices.one_in(2) && !self.choices.one_in(3)
            || self.pending.contains(Feature::WorkgroupSize);
        let feature = required
            .or(drawn.filter(|_| !is_compute))
            .filter(|_| !is_library);
        self.pending = feature.map_or(self.pending, |feature| self.pending - feature);
        let row = self
            .choices
            .among(MODELS.iter().filter(|row| Some(row.0) == feature));
        row.map_or((Stages::COMPUTE, ExecutionModel::GLCompute), |row| {
            (row.1, row.2)
        })
    }

    fn begin_stage(&mut self, is_library: bool) -> ExecutionModel {
        let (kind, model) = self.any_model(is_library);
        let variable_limit = self.choices.pick(&[2, 3, 5, 10]);
        self.stage = Stage {
            kind,
            variable_limit,
            ..Stage::default()
        };
        self.stage.menu = self.menu();
        match self.results {
            Some(buffer) => self.list_in_interface(buffer),
            None if self.is_kernel() => {}
            None => self.results = Some(self.results_buffer()),
        }
        if self.stage.is(Stages::RAYS) {
            self.need(Capability::RayTracingKHR);
        }
        self.required_modes();
        if self.has(Feature::ExecutionModes) {
            self.optional_modes();
        }
        self.stage.main_output = self.main_output();
        model
    }

    fn entry_function(&mut self) -> Id {
        let outer = self.begin_function(None);
        self.receive_results_buffer();
        if self.is_kernel() && self.wants(Feature::MemoryQualifiers, 3) {
            self.mark(self.body.params[0], Decoration::Volatile);
        }
        if self.is_kernel() && self.has(Feature::Buffers) {
            self.kernel_arguments();
        }
        self.body.base = self.body.scope;
        if let Some(output) = self.stage.main_output {
            self.write_main_output(output);
        }
        // Several sequences, so that values are recorded before they are out of reach.
        loop {
            let before = self.emitted;
            self.sequence(6);
            if !self.body.is_open
                || self.size() >= self.stage.budget
                || self.choices.short() == 0
                || self.emitted == before
            {
                break;
            }
        }
        if self.body.is_open {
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
                let qualifier = self
                    .choices
                    .pick(&[Decoration::Volatile, Decoration::Restrict]);
                self.mark(argument, qualifier);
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
