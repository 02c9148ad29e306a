//! Built-in variables, alone and in the block that each vertex has.

use spvtrip_codec::spec::{
    BuiltIn, Capability, Decoration, ExecutionMode, MemoryModel, Op, StorageClass,
};
use spvtrip_codec::{Constant, Operands, Target, Version};

use super::storage_for;
use crate::generator::Generator;
use crate::generator::plan::Flavour;
use crate::generator::scope::Access::{self, Read, Write};
use crate::generator::scope::Value;
use crate::generator::stage::Stages as S;
use crate::generator::types::{F32, Handling, Scalar, Ty, U32};
use crate::{Feature as F, Profile, Term};

/// The type of a built-in variable.
#[derive(Clone, Copy)]
enum Form {
    Number(Scalar, u8),
    /// So many scalars or vectors.
    Array(Scalar, u8, u32),
    /// So many lanes of a kernel's `size_t`, or of a shader's 32-bit integer.
    Sizes(u8),
    /// Four columns of three floats.
    Transform,
}

const UINT: Form = Form::Number(U32, 1);
const MASK: Form = Form::Number(U32, 4);
const BOOL: Form = Form::Number(Scalar::Bool, 1);
const FLOAT: Form = Form::Number(F32, 1);
const POINT: Form = Form::Number(F32, 3);
const HIT_OR_MISS: S = S::HITS.or(S::MISS);
const SURFACE_HITS: S = S::ANY_HIT.or(S::CLOSEST_HIT);
const VERTICES: S = S::VERTEX.or(S::EVALUATION);
const GRAPHICS: S = S::POSITIONS.or(S::CONTROL).or(S::FRAGMENT).or(S::MESH);

type Row = (BuiltIn, S, Access, Form);

/// The built-ins, under the feature that they need besides `built-ins`.
#[rustfmt::skip]
const BUILT_INS: &[(F, &[Row])] = &[
    (F::BuiltIns, &[
        (BuiltIn::GlobalInvocationId,    S::WORKGROUPS, Read,  Form::Sizes(3)),
        (BuiltIn::LocalInvocationId,     S::WORKGROUPS, Read,  Form::Sizes(3)),
        (BuiltIn::WorkgroupId,           S::WORKGROUPS, Read,  Form::Sizes(3)),
        (BuiltIn::NumWorkgroups,         S::WORKGROUPS, Read,  Form::Sizes(3)),
        (BuiltIn::LocalInvocationIndex,  S::WORKGROUPS, Read,  Form::Sizes(1)),
        (BuiltIn::WorkDim,               S::KERNEL,     Read,  UINT),
        (BuiltIn::GlobalSize,            S::KERNEL,     Read,  Form::Sizes(3)),
        (BuiltIn::EnqueuedWorkgroupSize, S::KERNEL,     Read,  Form::Sizes(3)),
        (BuiltIn::GlobalOffset,          S::KERNEL,     Read,  Form::Sizes(3)),
        (BuiltIn::GlobalLinearId,        S::KERNEL,     Read,  Form::Sizes(1)),
        (BuiltIn::SubgroupSize,          S::KERNEL,     Read,  UINT),
        (BuiltIn::SubgroupMaxSize,       S::KERNEL,     Read,  UINT),
        (BuiltIn::NumSubgroups,          S::KERNEL,     Read,  UINT),
        (BuiltIn::NumEnqueuedSubgroups,  S::KERNEL,     Read,  UINT),
        (BuiltIn::SubgroupId,            S::KERNEL,     Read,  UINT),
        (BuiltIn::SubgroupLocalInvocationId, S::KERNEL, Read,  UINT),
        (BuiltIn::VertexIndex,           S::VERTEX,     Read,  UINT),
        (BuiltIn::InstanceIndex,         S::VERTEX,     Read,  UINT),
        (BuiltIn::BaseVertex,            S::VERTEX,     Read,  UINT),
        (BuiltIn::BaseInstance,          S::VERTEX,     Read,  UINT),
        (BuiltIn::DrawIndex,             S::VERTEX.or(S::MESH).or(S::TASK), Read, UINT),
        (BuiltIn::PointSize,             S::POSITIONS,  Write, FLOAT),
        (BuiltIn::ClipDistance,          S::POSITIONS,  Write, Form::Array(F32, 1, 2)),
        (BuiltIn::CullDistance,          S::POSITIONS,  Write, Form::Array(F32, 1, 1)),
        (BuiltIn::ClipDistance,          S::FRAGMENT,   Read,  Form::Array(F32, 1, 2)),
        (BuiltIn::FragCoord,             S::FRAGMENT,   Read,  Form::Number(F32, 4)),
        (BuiltIn::PointCoord,            S::FRAGMENT,   Read,  Form::Number(F32, 2)),
        (BuiltIn::FrontFacing,           S::FRAGMENT,   Read,  BOOL),
        (BuiltIn::HelperInvocation,      S::FRAGMENT,   Read,  BOOL),
        (BuiltIn::SampleId,              S::FRAGMENT,   Read,  UINT),
        (BuiltIn::SamplePosition,        S::FRAGMENT,   Read,  Form::Number(F32, 2)),
        (BuiltIn::SampleMask,            S::FRAGMENT,   Read,  Form::Array(U32, 1, 1)),
        (BuiltIn::SampleMask,            S::FRAGMENT,   Write, Form::Array(U32, 1, 1)),
        (BuiltIn::FragDepth,             S::FRAGMENT,   Write, FLOAT),
        (BuiltIn::InvocationId,          S::GEOMETRY.or(S::CONTROL), Read, UINT),
        (BuiltIn::PrimitiveId,           S::TESSELLATION.or(S::HITS).or(S::FRAGMENT).or(S::GEOMETRY), Read, UINT),
        (BuiltIn::PrimitiveId,           S::GEOMETRY.or(S::MESH), Write, UINT),
        (BuiltIn::Layer,                 S::GEOMETRY.or(S::MESH), Write, UINT),
        (BuiltIn::Layer,                 S::FRAGMENT,   Read,  UINT),
        (BuiltIn::ViewportIndex,         S::GEOMETRY.or(S::MESH), Write, UINT),
        (BuiltIn::CullPrimitiveEXT,      S::MESH,       Write, BOOL),
        (BuiltIn::TessLevelOuter,        S::CONTROL,    Write, Form::Array(F32, 1, 4)),
        (BuiltIn::TessLevelInner,        S::CONTROL,    Write, Form::Array(F32, 1, 2)),
        (BuiltIn::TessLevelOuter,        S::EVALUATION, Read,  Form::Array(F32, 1, 4)),
        (BuiltIn::TessCoord,             S::EVALUATION, Read,  POINT),
        (BuiltIn::PatchVertices,         S::TESSELLATION, Read, UINT),
        (BuiltIn::LaunchIdKHR,           S::RAYS,       Read,  Form::Number(U32, 3)),
        (BuiltIn::LaunchSizeKHR,         S::RAYS,       Read,  Form::Number(U32, 3)),
        (BuiltIn::WorldRayOriginKHR,     HIT_OR_MISS,   Read,  POINT),
        (BuiltIn::WorldRayDirectionKHR,  HIT_OR_MISS,   Read,  POINT),
        (BuiltIn::RayTminKHR,            HIT_OR_MISS,   Read,  FLOAT),
        (BuiltIn::RayTmaxKHR,            HIT_OR_MISS,   Read,  FLOAT),
        (BuiltIn::IncomingRayFlagsKHR,   HIT_OR_MISS,   Read,  UINT),
        (BuiltIn::ObjectRayOriginKHR,    S::HITS,       Read,  POINT),
        (BuiltIn::ObjectRayDirectionKHR, S::HITS,       Read,  POINT),
        (BuiltIn::ObjectToWorldKHR,      S::HITS,       Read,  Form::Transform),
        (BuiltIn::WorldToObjectKHR,      S::HITS,       Read,  Form::Transform),
        (BuiltIn::InstanceId,            S::HITS,       Read,  UINT),
        (BuiltIn::InstanceCustomIndexKHR, S::HITS,      Read,  UINT),
        (BuiltIn::RayGeometryIndexKHR,   S::HITS,       Read,  UINT),
        (BuiltIn::HitKindKHR,            SURFACE_HITS,  Read,  UINT),
    ]),
    (F::Subgroups, &[
        (BuiltIn::SubgroupSize,          S::SHADERS,    Read,  UINT),
        (BuiltIn::SubgroupLocalInvocationId, S::SHADERS, Read, UINT),
        (BuiltIn::NumSubgroups,          S::SHADER_WORKGROUPS, Read, UINT),
        (BuiltIn::SubgroupId,            S::SHADER_WORKGROUPS, Read, UINT),
        (BuiltIn::SubgroupEqMask,        S::SHADERS,    Read,  MASK),
        (BuiltIn::SubgroupGeMask,        S::SHADERS,    Read,  MASK),
        (BuiltIn::SubgroupGtMask,        S::SHADERS,    Read,  MASK),
        (BuiltIn::SubgroupLeMask,        S::SHADERS,    Read,  MASK),
        (BuiltIn::SubgroupLtMask,        S::SHADERS,    Read,  MASK),
    ]),
    (F::Multiview, &[
        (BuiltIn::ViewIndex,             GRAPHICS,      Read,  UINT),
        (BuiltIn::DeviceIndex,           S::SHADERS,    Read,  UINT),
        (BuiltIn::Layer,                 VERTICES,      Write, UINT),
        (BuiltIn::ViewportIndex,         VERTICES,      Write, UINT),
    ]),
    (F::Barycentrics, &[
        (BuiltIn::BaryCoordKHR,          S::FRAGMENT,   Read,  POINT),
        (BuiltIn::BaryCoordNoPerspKHR,   S::FRAGMENT,   Read,  POINT),
    ]),
    (F::FragmentExtensions, &[
        (BuiltIn::ShadingRateKHR,        S::FRAGMENT,   Read,  UINT),
        (BuiltIn::PrimitiveShadingRateKHR, S::VERTEX.or(S::GEOMETRY).or(S::MESH), Write, UINT),
        (BuiltIn::FragSizeEXT,           S::FRAGMENT,   Read,  Form::Number(U32, 2)),
        (BuiltIn::FragInvocationCountEXT, S::FRAGMENT,  Read,  UINT),
        (BuiltIn::FullyCoveredEXT,       S::FRAGMENT,   Read,  BOOL),
        (BuiltIn::FragStencilRefEXT,     S::FRAGMENT,   Write, UINT),
    ]),
    (F::RayExtensions, &[
        (BuiltIn::CullMaskKHR,           HIT_OR_MISS,   Read,  UINT),
        (BuiltIn::HitTriangleVertexPositionsKHR, SURFACE_HITS, Read, Form::Array(F32, 3, 3)),
    ]),
];

/// The members of the block that GLSL calls `gl_PerVertex`.
const PER_VERTEX: [(BuiltIn, Form); 4] = [
    (BuiltIn::Position, Form::Number(F32, 4)),
    (BuiltIn::PointSize, FLOAT),
    (BuiltIn::ClipDistance, Form::Array(F32, 1, 1)),
    (BuiltIn::CullDistance, Form::Array(F32, 1, 1)),
];

/// The integers that a mesh shader gives for each primitive.
const PER_PRIMITIVE: [BuiltIn; 4] = [
    BuiltIn::PrimitiveId,
    BuiltIn::Layer,
    BuiltIn::ViewportIndex,
    BuiltIn::PrimitiveShadingRateKHR,
];

fn is_mask(built_in: BuiltIn) -> bool {
    (BuiltIn::SubgroupEqMask..=BuiltIn::SubgroupLtMask).contains(&built_in)
}

impl Generator<'_> {
    /// One of the built-ins that are listed under `feature`, if the stage has any.
    pub(in crate::generator) fn any_built_in(&mut self, feature: F) -> Option<Value> {
        let (_, rows) = BUILT_INS.iter().find(|(owner, _)| *owner == feature)?;
        let fitting = rows
            .iter()
            .filter(|row| self.is_defined(row.0) && self.can_have(row));
        let fitting: smallvec::SmallVec<[&Row; 24]> = fitting.collect();
        let &(built_in, _, access, form) =
            (self.choices).term_among(fitting.iter().copied(), |row| Term::of(row.0))?;
        if let Some(variable) = self.known_built_in(built_in, access) {
            return Some(variable);
        }
        let is_per_primitive = access == Write && self.stage.is(S::MESH);
        let mut ty = match form {
            Form::Number(U32, 1) if is_per_primitive => self.number(Scalar::Sint(32), 1),
            _ => self.built_in_type(form),
        };
        if is_per_primitive {
            ty = self.one_for_each(ty, self.stage.primitives);
        }
        let variable = self.built_in(built_in, ty, access);
        if is_per_primitive {
            self.mark(variable, Decoration::PerPrimitiveEXT);
        }
        if access == Read
            && self.stage.is(S::FRAGMENT)
            && matches!(form, Form::Number(U32, _) | Form::Array(U32, ..))
        {
            self.mark(variable, Decoration::Flat);
        }
        if self.must_be_volatile(built_in) {
            self.mark(variable, Decoration::Volatile);
        }
        self.support_built_in(built_in, variable);
        Some(variable)
    }

    /// Whether its value is the same everywhere, if the program must be runnable.
    fn is_defined(&self, built_in: BuiltIn) -> bool {
        use BuiltIn as B;
        match built_in {
            B::GlobalInvocationId | B::LocalInvocationId | B::LocalInvocationIndex => {
                self.plan.profile != Profile::RunnableSubgroup
            }
            B::WorkgroupId
            | B::NumWorkgroups
            | B::WorkDim
            | B::VertexIndex
            | B::InstanceIndex
            | B::FrontFacing => true,
            _ => !self.plan.runnable,
        }
    }

    /// The variable of a built-in input that is one unsigned word.
    pub(in crate::generator) fn word_built_in(&mut self, built_in: BuiltIn) -> Value {
        let uint = self.uint();
        (self.known_built_in(built_in, Read)).unwrap_or_else(|| self.built_in(built_in, uint, Read))
    }

    pub(in crate::generator) fn read_built_in(&mut self, built_in: BuiltIn) -> Value {
        let (variable, uint) = (self.word_built_in(built_in), self.uint());
        self.op(Op::Load, uint, operands![variable])
    }

    /// Makes a vertex a point in the middle of the screen, whose fragment can see its outputs.
    pub(in crate::generator) fn place_point(&mut self) {
        let (float, vector) = (self.number(F32, 1), self.number(F32, 4));
        let [zero, one] = [0.0, 1.0].map(|it| self.float_constant(float, it));
        let middle = self.declare_constant(
            vector,
            Constant::Composite(vec![zero.id, zero.id, zero.id, one.id]),
        );
        for (built_in, value) in [(BuiltIn::Position, middle), (BuiltIn::PointSize, one)] {
            let variable = self.bare_global(StorageClass::Output, value.ty, None);
            self.decorate(variable, Decoration::BuiltIn, operands![built_in]);
            self.effect(Op::Store, operands![variable, value]);
        }
    }

    fn can_have(&self, &(built_in, stages, access, form): &Row) -> bool {
        // That model has no Volatile decoration, and other code would load it without the operand.
        let is_awkward =
            || self.plan.memory_model == MemoryModel::Vulkan && self.must_be_volatile(built_in);
        // With mesh shading declared, SPIRV-Tools 2025.3 wants these to be arrays in every stage.
        let is_misjudged = self.plan.flavour == Flavour::Vulkan
            && self.has(F::MeshShaders)
            && !self.stage.is(S::MESH)
            && PER_PRIMITIVE.contains(&built_in);
        self.stage.is(stages)
            && !is_misjudged
            && !is_awkward()
            && match form {
                // SPIRV-Tools 2025.3 wants a mesh's integers to be signed.
                Form::Number(U32, 1) if access == Write && self.stage.is(S::MESH) => {
                    self.has(F::SignedInts)
                }
                Form::Number(..) => true,
                Form::Array(..) => self.has(F::Arrays),
                Form::Sizes(_) => self.id_scalar() == U32 || self.has(F::Int64),
                Form::Transform => self.has(F::Matrices),
            }
    }

    /// Whether Vulkan lets it change while an invocation runs (VUID-StandaloneSpirv-VulkanMemoryModel-04678).
    fn must_be_volatile(&self, built_in: BuiltIn) -> bool {
        self.plan.flavour == Flavour::Vulkan
            && match built_in {
                BuiltIn::HelperInvocation => self.since(Version::V1_6),
                BuiltIn::RayTmaxKHR => self.stage.is(S::INTERSECTION),
                BuiltIn::SubgroupSize | BuiltIn::SubgroupLocalInvocationId => {
                    self.stage.is(S::RAYS)
                }
                _ => is_mask(built_in) && self.stage.is(S::RAYS),
            }
    }

    /// The type of an invocation's index.
    fn id_scalar(&self) -> Scalar {
        if self.is_kernel() {
            self.size_scalar()
        } else {
            U32
        }
    }

    fn known_built_in(&self, built_in: BuiltIn, access: Access) -> Option<Value> {
        let mut known = self.stage.built_ins.iter();
        let found = known.find(|(other, variable)| *other == built_in && variable.access == access);
        found.map(|&(_, variable)| variable)
    }

    fn built_in_type(&mut self, form: Form) -> Ty {
        match form {
            // GLSL declares most of them as signed.
            Form::Number(U32, 1) if self.wants(F::SignedInts, 2) => {
                self.number(Scalar::Sint(32), 1)
            }
            Form::Number(scalar, lanes) => self.number(scalar, lanes),
            Form::Sizes(lanes) if self.wants(F::SignedInts, 4) => {
                self.number(Scalar::Sint(32), lanes)
            }
            Form::Sizes(lanes) => self.number(self.id_scalar(), lanes),
            Form::Array(scalar, lanes, length) => {
                let element = self.number(scalar, lanes);
                self.array(element, length)
            }
            Form::Transform => self.matrix(F32, 3, 4),
        }
    }

    /// Adds the modes, capabilities and decorations of which the grammar says nothing.
    fn support_built_in(&mut self, built_in: BuiltIn, variable: Value) {
        use {BuiltIn as B, Capability as C, ExecutionMode as M};
        match built_in {
            B::FragDepth => self.stage.set_mode(M::DepthReplacing, Operands::new()),
            B::FragStencilRefEXT => self
                .stage
                .set_mode(M::StencilRefReplacingEXT, Operands::new()),
            B::PointSize if self.stage.is(S::TESSELLATION) => self.need(C::TessellationPointSize),
            B::PointSize if self.stage.is(S::GEOMETRY) => self.need(C::GeometryPointSize),
            B::DrawIndex => self.need(C::DrawParameters),
            B::TessLevelOuter | B::TessLevelInner => self.mark(variable, Decoration::Patch),
            B::Layer | B::ViewportIndex if self.stage.is(VERTICES) => self.need(match built_in {
                _ if !self.since(Version::V1_5) => C::ShaderViewportIndexLayerEXT,
                B::Layer => C::ShaderLayer,
                _ => C::ShaderViewportIndex,
            }),
            B::Layer | B::PrimitiveId if self.stage.is(S::FRAGMENT) => self.need(C::Geometry),
            B::ViewportIndex if self.stage.is(S::GEOMETRY) => self.need(C::MultiViewport),
            _ if is_mask(built_in) => self.need(C::GroupNonUniformBallot),
            _ if self.is_kernel() => self.mark(variable, Decoration::Constant),
            _ => {}
        }
    }

    fn built_in(&mut self, built_in: BuiltIn, ty: Ty, access: Access) -> Value {
        let variable = self.interface_variable(ty, access);
        self.decorate(variable, Decoration::BuiltIn, operands![built_in]);
        self.stage.built_ins.push((built_in, variable));
        variable
    }

    /// The block of the position and what goes with it, in an array if there are several vertices.
    pub(in crate::generator) fn vertex_block(&mut self, direction: Access) -> Value {
        if let Some(variable) = self.known_built_in(BuiltIn::Position, direction) {
            return variable;
        }
        let most = if self.has(F::Arrays) { 4 } else { 2 };
        let rows = &PER_VERTEX[..self.choices.between(1, most) as usize];
        let members: Vec<_> = rows.iter().map(|row| self.built_in_type(row.1)).collect();
        let block = self.distinct_struct(&members, Handling::Sealed);
        self.mark(block, Decoration::Block);
        let ty = (self.vertex_count(direction)).map_or(block, |it| self.one_for_each(block, it));
        let variable = self.global(storage_for(direction), ty, None, direction);
        for (index, &(built_in, _)) in (0..).zip(rows) {
            let member = Target::member(block.0, index);
            self.decorate(member, Decoration::BuiltIn, operands![built_in]);
            self.support_built_in(built_in, variable);
        }
        // A stage that has the block has none of these outside it.
        let all = PER_VERTEX.map(|(built_in, _)| (built_in, variable));
        self.stage.built_ins.extend(all);
        if direction == Write && self.wants_layout(Decoration::Invariant) {
            self.mark(Target::member(block.0, 0), Decoration::Invariant);
        }
        variable
    }

    /// The position or the colour that the stage must write, if it has one.
    pub(in crate::generator) fn main_output(&mut self) -> Option<Value> {
        let is_point = self.plan.runnable && self.stage.is(S::VERTEX);
        if is_point || !self.stage.is(S::POSITIONS.or(S::MESH).or(S::FRAGMENT)) {
            return None;
        }
        let vector = self.number(F32, 4);
        if self.stage.is(S::FRAGMENT) {
            let colour = self.global(StorageClass::Output, vector, None, Write);
            self.locate(colour, Write, 1);
            if self.wants_layout(Decoration::Index) {
                self.decorate(colour, Decoration::Index, operands![0]);
            }
            return Some(colour);
        }
        if self.wants(F::InterfaceBlocks, 2) {
            return Some(self.vertex_block(Write));
        }
        let ty = (self.vertex_count(Write)).map_or(vector, |it| self.one_for_each(vector, it));
        let position = self.built_in(BuiltIn::Position, ty, Write);
        if self.wants_layout(Decoration::Invariant) {
            self.mark(position, Decoration::Invariant);
        }
        Some(position)
    }

    pub(in crate::generator) fn write_main_output(&mut self, mut output: Value) {
        let value = self.number_value(F32, 4);
        let (mut ty, mut chain) = (self.types.target(output.ty).1, operands![output]);
        while ty != value.ty {
            chain.push(self.uint_constant(0).into());
            ty = self.types.part(ty, 0);
        }
        if chain.len() > 1 {
            let pointer = self.pointer(StorageClass::Output, ty);
            output = self.op(Op::AccessChain, pointer, chain);
        }
        self.store(output, value);
    }
}
