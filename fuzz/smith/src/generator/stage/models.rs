//! The stages, and the choice of one for an entry point.

use spvtrip_codec::spec::ExecutionModel;

use crate::generator::Generator;
use crate::generator::plan::Flavour;
use crate::{Feature, Features, Profile, Term};

/// A set of execution models.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::generator) struct Stages(u16);

impl Stages {
    pub(in crate::generator) const COMPUTE: Self = Self(1 << 0);
    pub(in crate::generator) const KERNEL: Self = Self(1 << 1);
    pub(in crate::generator) const VERTEX: Self = Self(1 << 2);
    pub(in crate::generator) const FRAGMENT: Self = Self(1 << 3);
    pub(in crate::generator) const GEOMETRY: Self = Self(1 << 4);
    pub(in crate::generator) const CONTROL: Self = Self(1 << 5);
    pub(in crate::generator) const EVALUATION: Self = Self(1 << 6);
    pub(in crate::generator) const RAY_GENERATION: Self = Self(1 << 7);
    pub(in crate::generator) const INTERSECTION: Self = Self(1 << 8);
    pub(in crate::generator) const ANY_HIT: Self = Self(1 << 9);
    pub(in crate::generator) const CLOSEST_HIT: Self = Self(1 << 10);
    pub(in crate::generator) const MISS: Self = Self(1 << 11);
    pub(in crate::generator) const CALLABLE: Self = Self(1 << 12);
    pub(in crate::generator) const MESH: Self = Self(1 << 13);
    pub(in crate::generator) const TASK: Self = Self(1 << 14);
    /// No stage by itself: it marks one that has workgroups and can take derivatives in them.
    pub(in crate::generator) const DERIVING: Self = Self(1 << 15);

    pub(in crate::generator) const ALL: Self = Self(u16::MAX);
    pub(in crate::generator) const SHADERS: Self = Self(!Self::KERNEL.0);
    pub(in crate::generator) const SHADER_WORKGROUPS: Self =
        Self::COMPUTE.or(Self::MESH).or(Self::TASK);
    pub(in crate::generator) const WORKGROUPS: Self = Self::SHADER_WORKGROUPS.or(Self::KERNEL);
    /// The stages that pass vertices on to the rasterizer, one at a time.
    pub(in crate::generator) const POSITIONS: Self =
        Self::VERTEX.or(Self::GEOMETRY).or(Self::EVALUATION);
    pub(in crate::generator) const TESSELLATION: Self = Self::CONTROL.or(Self::EVALUATION);
    pub(in crate::generator) const HITS: Self =
        Self::INTERSECTION.or(Self::ANY_HIT).or(Self::CLOSEST_HIT);
    /// The stages that may trace a ray.
    pub(in crate::generator) const TRACERS: Self =
        Self::RAY_GENERATION.or(Self::CLOSEST_HIT).or(Self::MISS);
    pub(in crate::generator) const RAYS: Self = Self::HITS.or(Self::TRACERS).or(Self::CALLABLE);

    pub(in crate::generator) const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(super) const fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

/// Each stage other than compute and kernel, with its feature and its execution model.
#[rustfmt::skip]
const MODELS: &[(Feature, Stages, ExecutionModel)] = &[
    (Feature::Fragment,     Stages::FRAGMENT,       ExecutionModel::Fragment),
    (Feature::Vertex,       Stages::VERTEX,         ExecutionModel::Vertex),
    (Feature::Geometry,     Stages::GEOMETRY,       ExecutionModel::Geometry),
    (Feature::Tessellation, Stages::CONTROL,        ExecutionModel::TessellationControl),
    (Feature::Tessellation, Stages::EVALUATION,     ExecutionModel::TessellationEvaluation),
    (Feature::RayTracing,   Stages::RAY_GENERATION, ExecutionModel::RayGenerationKHR),
    (Feature::RayTracing,   Stages::INTERSECTION,   ExecutionModel::IntersectionKHR),
    (Feature::RayTracing,   Stages::ANY_HIT,        ExecutionModel::AnyHitKHR),
    (Feature::RayTracing,   Stages::CLOSEST_HIT,    ExecutionModel::ClosestHitKHR),
    (Feature::RayTracing,   Stages::MISS,           ExecutionModel::MissKHR),
    (Feature::RayTracing,   Stages::CALLABLE,       ExecutionModel::CallableKHR),
    (Feature::MeshShaders,  Stages::MESH,           ExecutionModel::MeshEXT),
    (Feature::MeshShaders,  Stages::TASK,           ExecutionModel::TaskEXT),
];

/// The features that are stages. Those with the most features of their own are listed again.
const WEIGHTED: [Feature; 9] = [
    Feature::Fragment,
    Feature::Vertex,
    Feature::Geometry,
    Feature::Tessellation,
    Feature::RayTracing,
    Feature::MeshShaders,
    Feature::Fragment,
    Feature::Fragment,
    Feature::MeshShaders,
];

/// The features that are best shown by a compute shader.
const OF_COMPUTE: Features = Features::from_slice(&[
    Feature::WorkgroupSize,
    Feature::CooperativeMatrices,
    Feature::WorkgroupLayouts,
    Feature::ComputeDerivatives,
]);

impl Generator<'_> {
    /// SPIRV-Tools 2025.3 wants every entry point of a Vulkan module to have the topology of each
    /// mesh in it. So there a mesh shader is the first, and the others take its stage over.
    pub(super) fn is_bound_to_mesh(&self) -> bool {
        self.plan.flavour == Flavour::Vulkan && self.stage.is(Stages::MESH)
    }

    pub(super) fn any_model(&mut self, is_library: bool) -> (Stages, ExecutionModel) {
        if self.is_kernel() {
            return (Stages::KERNEL, ExecutionModel::Kernel);
        }
        let stages = |set: Features| WEIGHTED.into_iter().filter(move |&it| set.contains(it));
        let required = self.choices.among(stages(self.pending));
        let drawn = self.choices.among(stages(self.plan.features));
        let is_compute = !self.choices.one_in(2)
            && !self.choices.one_in(3)
            && self.plan.profile != Profile::RunnableGraphics
            || !(self.pending & OF_COMPUTE).is_empty();
        let feature = required
            .or(drawn.filter(|_| !is_compute))
            .filter(|_| !is_library);
        self.pending = feature.map_or(self.pending, |feature| self.pending - feature);
        let may_be_mesh =
            self.plan.flavour != Flavour::Vulkan || self.builder.module.entry_points.is_empty();
        let fits = |row: &&(_, Stages, _)| may_be_mesh || row.1 != Stages::MESH;
        let rows = MODELS
            .iter()
            .filter(fits)
            .filter(|row| Some(row.0) == feature);
        let row = self.choices.term_among(rows, |row| Term::of(row.2));
        match (row, self.plan.profile) {
            (Some(row), _) => (row.1, row.2),
            (None, Profile::RunnableGraphics) => (Stages::FRAGMENT, ExecutionModel::Fragment),
            (None, _) => (Stages::COMPUTE, ExecutionModel::GLCompute),
        }
    }
}
