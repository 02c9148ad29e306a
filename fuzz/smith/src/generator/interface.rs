//! The inputs and outputs of a stage: at locations, in blocks, and built in.

use spvtrip_codec::spec::{BuiltIn, Capability, Decoration, ExecutionMode, Op, StorageClass};
use spvtrip_codec::{Operands, Target};

use super::Generator;
use super::scope::{Access, Value};
use super::stage::Stages;
use super::types::{F32, Handling, Scalar, Ty, U32};
use crate::Feature;

/// The type of a built-in variable.
#[derive(Clone, Copy)]
enum Form {
    Number(Scalar, u8),
    Array(Scalar, u32),
    /// So many lanes of a kernel's `size_t`, or of a shader's 32-bit integer.
    Sizes(u8),
}

const UINT: Form = Form::Number(U32, 1);
const FLOAT: Form = Form::Number(F32, 1);
const HIT_OR_MISS: Stages = Stages::HITS.or(Stages::MISS);

/// The built-ins that a runnable program may read come first.
const DEFINED_BUILT_INS: usize = 6;

#[rustfmt::skip]
const BUILT_INS: &[(BuiltIn, Stages, Access, Form)] = &[
    (BuiltIn::GlobalInvocationId,    Stages::WORKGROUPS, Access::Read,  Form::Sizes(3)),
    (BuiltIn::LocalInvocationId,     Stages::WORKGROUPS, Access::Read,  Form::Sizes(3)),
    (BuiltIn::WorkgroupId,           Stages::WORKGROUPS, Access::Read,  Form::Sizes(3)),
    (BuiltIn::NumWorkgroups,         Stages::WORKGROUPS, Access::Read,  Form::Sizes(3)),
    (BuiltIn::LocalInvocationIndex,  Stages::WORKGROUPS, Access::Read,  Form::Sizes(1)),
    (BuiltIn::WorkDim,               Stages::KERNEL,     Access::Read,  UINT),
    (BuiltIn::GlobalSize,            Stages::KERNEL,     Access::Read,  Form::Sizes(3)),
    (BuiltIn::EnqueuedWorkgroupSize, Stages::KERNEL,     Access::Read,  Form::Sizes(3)),
    (BuiltIn::GlobalOffset,          Stages::KERNEL,     Access::Read,  Form::Sizes(3)),
    (BuiltIn::GlobalLinearId,        Stages::KERNEL,     Access::Read,  Form::Sizes(1)),
    (BuiltIn::SubgroupSize,          Stages::KERNEL,     Access::Read,  UINT),
    (BuiltIn::SubgroupMaxSize,       Stages::KERNEL,     Access::Read,  UINT),
    (BuiltIn::NumSubgroups,          Stages::KERNEL,     Access::Read,  UINT),
    (BuiltIn::NumEnqueuedSubgroups,  Stages::KERNEL,     Access::Read,  UINT),
    (BuiltIn::SubgroupId,            Stages::KERNEL,     Access::Read,  UINT),
    (BuiltIn::SubgroupLocalInvocationId, Stages::KERNEL, Access::Read,  UINT),
    (BuiltIn::VertexIndex,           Stages::VERTEX,     Access::Read,  UINT),
    (BuiltIn::InstanceIndex,         Stages::VERTEX,     Access::Read,  UINT),
    (BuiltIn::BaseVertex,            Stages::VERTEX,     Access::Read,  UINT),
    (BuiltIn::BaseInstance,          Stages::VERTEX,     Access::Read,  UINT),
    (BuiltIn::DrawIndex,             Stages::VERTEX,     Access::Read,  UINT),
    (BuiltIn::ViewIndex,             Stages::VERTEX,     Access::Read,  UINT),
    (BuiltIn::PointSize,             Stages::EVALUATION, Access::Write, FLOAT),
    (BuiltIn::ClipDistance,          Stages::EVALUATION, Access::Write, Form::Array(F32, 2)),
    (BuiltIn::CullDistance,          Stages::EVALUATION, Access::Write, Form::Array(F32, 1)),
    (BuiltIn::FragCoord,             Stages::FRAGMENT,   Access::Read,  Form::Number(F32, 4)),
    (BuiltIn::PointCoord,            Stages::FRAGMENT,   Access::Read,  Form::Number(F32, 2)),
    (BuiltIn::FrontFacing,           Stages::FRAGMENT,   Access::Read,  Form::Number(Scalar::Bool, 1)),
    (BuiltIn::SampleId,              Stages::FRAGMENT,   Access::Read,  UINT),
    (BuiltIn::SamplePosition,        Stages::FRAGMENT,   Access::Read,  Form::Number(F32, 2)),
    (BuiltIn::SampleMask,            Stages::FRAGMENT,   Access::Write, Form::Array(U32, 1)),
    (BuiltIn::FragDepth,             Stages::FRAGMENT,   Access::Write, FLOAT),
    (BuiltIn::InvocationId,          Stages::GEOMETRY.or(Stages::CONTROL), Access::Read, UINT),
    (BuiltIn::PrimitiveId,           Stages::TESSELLATION.or(Stages::HITS), Access::Read, UINT),
    (BuiltIn::Layer,                 Stages::GEOMETRY,   Access::Write, UINT),
    (BuiltIn::ViewportIndex,         Stages::GEOMETRY,   Access::Write, UINT),
    (BuiltIn::TessLevelOuter,        Stages::CONTROL,    Access::Write, Form::Array(F32, 4)),
    (BuiltIn::TessLevelInner,        Stages::CONTROL,    Access::Write, Form::Array(F32, 2)),
    (BuiltIn::TessCoord,             Stages::EVALUATION, Access::Read,  Form::Number(F32, 3)),
    (BuiltIn::PatchVertices,         Stages::TESSELLATION, Access::Read, UINT),
    (BuiltIn::LaunchIdKHR,           Stages::RAYS,       Access::Read,  Form::Number(U32, 3)),
    (BuiltIn::LaunchSizeKHR,         Stages::RAYS,       Access::Read,  Form::Number(U32, 3)),
    (BuiltIn::WorldRayOriginKHR,     HIT_OR_MISS,        Access::Read,  Form::Number(F32, 3)),
    (BuiltIn::WorldRayDirectionKHR,  HIT_OR_MISS,        Access::Read,  Form::Number(F32, 3)),
    (BuiltIn::RayTminKHR,            HIT_OR_MISS,        Access::Read,  FLOAT),
    (BuiltIn::IncomingRayFlagsKHR,   HIT_OR_MISS,        Access::Read,  UINT),
    (BuiltIn::ObjectRayOriginKHR,    Stages::HITS,       Access::Read,  Form::Number(F32, 3)),
    (BuiltIn::InstanceId,            Stages::HITS,       Access::Read,  UINT),
    (BuiltIn::InstanceCustomIndexKHR, Stages::HITS,      Access::Read,  UINT),
    (BuiltIn::HitKindKHR,            Stages::ANY_HIT.or(Stages::CLOSEST_HIT), Access::Read, UINT),
];

/// No more variables are declared in a direction once they take this many locations.
const LOCATIONS: u32 = 12;

fn storage_for(access: Access) -> StorageClass {
    if access == Access::Read {
        StorageClass::Input
    } else {
        StorageClass::Output
    }
}

/// Built-ins.
impl Generator<'_> {
    pub(super) fn any_built_in(&mut self) -> Option<Value> {
        let size = if self.is_kernel() {
            self.size_scalar()
        } else {
            U32
        };
        let rows = if self.plan.runnable {
            &BUILT_INS[..DEFINED_BUILT_INS]
        } else {
            BUILT_INS
        };
        let has = |feature| self.plan.features.contains(feature);
        let fitting = rows.iter().filter(|&&(_, stages, _, form)| {
            self.stage.is(stages)
                && match form {
                    Form::Number(..) => true,
                    Form::Array(..) => has(Feature::Arrays),
                    Form::Sizes(_) => size == U32 || has(Feature::Int64),
                }
        });
        let &(built_in, _, access, form) = self.choices.among(fitting)?;
        if let Some(&(_, variable)) = self
            .stage
            .built_ins
            .iter()
            .find(|(known, _)| *known == built_in)
        {
            return Some(variable);
        }
        let ty = match form {
            Form::Number(scalar, lanes) => self.number(scalar, lanes),
            Form::Sizes(lanes) => self.number(size, lanes),
            Form::Array(scalar, length) => {
                let element = self.number(scalar, 1);
                self.array(element, length)
            }
        };
        let variable = self.built_in(built_in, ty, access);
        match built_in {
            BuiltIn::FragDepth => self
                .stage
                .set_mode(ExecutionMode::DepthReplacing, Operands::new()),
            BuiltIn::PointSize => self.need(Capability::TessellationPointSize),
            BuiltIn::SampleId => self.mark(variable, Decoration::Flat),
            BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner => {
                self.mark(variable, Decoration::Patch)
            }
            _ if self.is_kernel() => self.mark(variable, Decoration::Constant),
            _ => {}
        }
        Some(variable)
    }

    fn built_in(&mut self, built_in: BuiltIn, ty: Ty, access: Access) -> Value {
        let variable = self.global(storage_for(access), ty, None, access);
        self.decorate(variable, Decoration::BuiltIn, operands![built_in]);
        self.stage.built_ins.push((built_in, variable));
        variable
    }

    /// The position or the colour that the stage must write, if it has one.
    pub(super) fn main_output(&mut self) -> Option<Value> {
        if !self.stage.is(Stages::VERTEX
            .or(Stages::GEOMETRY)
            .or(Stages::EVALUATION)
            .or(Stages::FRAGMENT))
        {
            return None;
        }
        let vector = self.number(F32, 4);
        if self.stage.is(Stages::FRAGMENT) {
            let colour = self.global(StorageClass::Output, vector, None, Access::Write);
            self.locate(colour, Access::Write, 1);
            if self.wants(Feature::InterfaceLayouts, 2) {
                self.decorate(colour, Decoration::Index, operands![0]);
            }
            return Some(colour);
        }
        if self.stage.is(Stages::VERTEX) && self.wants(Feature::InterfaceBlocks, 2) {
            let float = self.number(F32, 1);
            let block = self.distinct_struct(&[vector, float], Handling::Sealed);
            self.mark(block, Decoration::Block);
            self.decorate(
                Target::member(block.0, 0),
                Decoration::BuiltIn,
                operands![BuiltIn::Position],
            );
            self.decorate(
                Target::member(block.0, 1),
                Decoration::BuiltIn,
                operands![BuiltIn::PointSize],
            );
            return Some(self.global(StorageClass::Output, block, None, Access::Write));
        }
        let position = self.built_in(BuiltIn::Position, vector, Access::Write);
        if self.wants(Feature::InterfaceLayouts, 2) {
            self.mark(position, Decoration::Invariant);
        }
        Some(position)
    }

    pub(super) fn write_main_output(&mut self, mut output: Value) {
        let value = self.number_value(F32, 4);
        let ty = self.pointer(StorageClass::Output, value.ty);
        if output.ty != ty {
            let first = self.uint_constant(0);
            output = self.op(Op::AccessChain, ty, operands![output, first]);
        }
        self.store(output, value);
    }
}

/// Variables at locations. `Access::Read` stands for an input, and `Access::Write` for an output.
impl Generator<'_> {
    /// An input or an output, unless the locations have run out.
    pub(super) fn any_varying(&mut self, direction: Access) -> Option<Value> {
        if self.stage.locations[usize::from(direction == Access::Write)] >= LOCATIONS {
            return None;
        }
        // What a vertex shader takes and a fragment shader gives is not passed between stages.
        let is_outer = self.stage.is(if direction == Access::Read {
            Stages::VERTEX
        } else {
            Stages::FRAGMENT
        });
        if !is_outer && self.wants(Feature::InterfaceBlocks, 2) {
            return Some(self.interface_block(direction));
        }
        let (scalar, lanes) = self.any_varying_number();
        let (ty, slots) =
            if lanes > 1 && scalar == F32 && !is_outer && self.wants(Feature::Matrices, 4) {
                (self.matrix(F32, lanes, 2), 2)
            } else if self.wants(Feature::Arrays, 6) {
                let element = self.number(scalar, lanes);
                (self.array(element, 2), 2)
            } else {
                (self.number(scalar, lanes), 1)
            };
        let variable = self.varying(ty, direction);
        self.locate(variable, direction, slots);
        self.interpolate(variable.into(), scalar, direction);
        if lanes < 4 && slots == 1 && self.wants(Feature::InterfaceLayouts, 2) {
            let component = self.choices.between(1, 4 - u32::from(lanes));
            self.decorate(variable, Decoration::Component, operands![component]);
        } else if direction == Access::Write
            && self.stage.is(Stages::VERTEX.or(Stages::GEOMETRY))
            && self.wants(Feature::InterfaceLayouts, 2)
        {
            self.capture(variable);
        }
        Some(variable)
    }

    fn any_varying_number(&mut self) -> (Scalar, u8) {
        let scalar = if self.choices.one_in(3) {
            self.any_scalar(|scalar| scalar.width() == 32)
        } else {
            F32
        };
        (scalar, self.choices.pick(&[4, 1, 2, 3]))
    }

    /// Declares the variable, as an array with an element for each vertex where the stage has several.
    fn varying(&mut self, mut ty: Ty, direction: Access) -> Value {
        let is_input = direction == Access::Read;
        let is_patch = self.stage.is(if is_input {
            Stages::EVALUATION
        } else {
            Stages::CONTROL
        }) && self.choices.one_in(3);
        let vertices = match is_input {
            _ if is_patch => None,
            true if self.stage.is(Stages::TESSELLATION) => Some(32),
            _ => self
                .stage
                .is(if is_input {
                    Stages::GEOMETRY
                } else {
                    Stages::CONTROL
                })
                .then_some(self.stage.vertices),
        };
        if let Some(vertices) = vertices {
            let count = self.uint_constant(vertices).id;
            ty = self.distinct_array(ty, vertices.min(4), Some(count), Handling::Sealed);
        }
        let variable = self.global(storage_for(direction), ty, None, direction);
        if is_patch {
            self.mark(variable, Decoration::Patch);
        }
        variable
    }

    fn interface_block(&mut self, direction: Access) -> Value {
        let numbers: Vec<_> = (0..self.choices.between(1, 3))
            .map(|_| self.any_varying_number())
            .collect();
        let members: Vec<_> = numbers
            .iter()
            .map(|&(scalar, lanes)| self.number(scalar, lanes))
            .collect();
        let block = self.distinct_struct(&members, Handling::Sealed);
        self.mark(block, Decoration::Block);
        let (variable, by_member) = (self.varying(block, direction), !self.choices.one_in(3));
        if !by_member {
            self.locate(variable, direction, members.len() as u32);
        }
        for (index, &(scalar, _)) in (0..).zip(&numbers) {
            let member = Target::member(block.0, index);
            if by_member {
                self.locate(member, direction, 1);
            }
            self.interpolate(member, scalar, direction);
        }
        variable
    }

    /// A fragment shader's input of floats, for an interpolation function.
    pub(super) fn interpolant(&mut self) -> Option<Value> {
        if self.stage.locations[0] >= LOCATIONS {
            return None;
        }
        let lanes = self.choices.pick(&[4, 1, 2, 3]);
        let ty = self.number(F32, lanes);
        let variable = self.varying(ty, Access::Read);
        self.locate(variable, Access::Read, 1);
        Some(variable)
    }

    fn locate(&mut self, target: impl Into<Target>, direction: Access, slots: u32) {
        let next = &mut self.stage.locations[usize::from(direction == Access::Write)];
        let location = *next;
        *next += slots + u32::from(self.choices.one_in(4));
        self.decorate(target, Decoration::Location, operands![location]);
    }

    fn interpolate(&mut self, target: Target, scalar: Scalar, direction: Access) {
        use Decoration as D;
        if !self.stage.is(if direction == Access::Read {
            Stages::FRAGMENT
        } else {
            Stages::VERTEX
        }) {
            return;
        }
        if scalar.is_int() {
            self.mark(target, D::Flat);
        } else if self.wants(Feature::Interpolation, 2) {
            let choices: [&[D]; 5] = [
                &[D::Centroid],
                &[D::Sample],
                &[D::NoPerspective],
                &[D::Flat],
                &[D::NoPerspective, D::Centroid],
            ];
            self.choices
                .pick(&choices)
                .iter()
                .for_each(|&decoration| self.mark(target, decoration));
        }
    }

    /// Sends an output to a transform-feedback buffer. Its location gives it a place of its own there.
    fn capture(&mut self, variable: Value) {
        self.stage.set_mode(ExecutionMode::Xfb, Operands::new());
        self.decorate(variable, Decoration::XfbBuffer, operands![0]);
        self.decorate(
            variable,
            Decoration::XfbStride,
            operands![32 * (LOCATIONS + 4)],
        );
        self.decorate(
            variable,
            Decoration::Offset,
            operands![32 * self.stage.locations[1]],
        );
        if self.stage.is(Stages::GEOMETRY) {
            self.need(Capability::GeometryStreams);
            self.decorate(variable, Decoration::Stream, operands![0]);
        }
    }
}
