//! The inputs and outputs of a stage that have locations.

mod built_ins;

use smallvec::SmallVec;
use spvtrip_codec::spec::{Capability, Decoration, ExecutionMode, StorageClass};
use spvtrip_codec::{Operands, Target};

use super::Generator;
use super::scope::{Access, Value};
use super::stage::Stages;
use super::types::{F32, Handling, Scalar, Ty};
use crate::{Feature, Term};

/// No more variables are declared in a direction once they take this many locations.
const LOCATIONS: u32 = 12;

fn storage_for(access: Access) -> StorageClass {
    if access == Access::Read {
        StorageClass::Input
    } else {
        StorageClass::Output
    }
}

/// `Access::Read` stands for an input, and `Access::Write` for an output.
impl Generator<'_> {
    /// An input or an output, unless the locations have run out.
    pub(super) fn any_varying(&mut self, direction: Access) -> Option<Value> {
        if !self.has_free_locations(direction) {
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
        let (mut ty, mut slots) = (self.number(scalar, lanes), 1);
        if lanes > 1 && scalar == F32 && !is_outer && self.wants(Feature::Matrices, 4) {
            (ty, slots) = (self.matrix(F32, lanes, 2), 2);
        } else if self.wants(Feature::Arrays, 4) {
            slots = self.choices.between(2, 4);
            ty = self.array(ty, slots);
        } else if !is_outer && self.wants(Feature::Structs, 6) {
            (ty, slots) = (self.structure(&[ty, ty]), 2);
        }
        let variable = self.varying(ty, direction);
        self.locate(variable, direction, slots);
        self.interpolate(variable.into(), scalar, direction);
        if lanes < 4 && slots == 1 && self.wants_layout(Decoration::Component) {
            let component = self.choices.between(1, 4 - u32::from(lanes));
            self.decorate(variable, Decoration::Component, operands![component]);
        } else if direction == Access::Write
            && self.stage.is(Stages::VERTEX.or(Stages::GEOMETRY))
            && slots <= 2
            && self.wants_layout(Decoration::XfbBuffer)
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

    pub(super) fn has_free_locations(&self, direction: Access) -> bool {
        // Each output of a fragment takes a colour attachment, of which devices have eight.
        let is_drawn =
            self.plan.runnable && direction == Access::Write && self.stage.is(Stages::FRAGMENT);
        self.stage.locations[usize::from(direction == Access::Write)]
            < if is_drawn { 5 } else { LOCATIONS }
    }

    /// An input, or an output that may have an initializer.
    fn interface_variable(&mut self, ty: Ty, direction: Access) -> Value {
        let may_start =
            direction == Access::Write && !self.stage.is(Stages::MESH) && self.has_constants(ty);
        let initializer =
            (may_start && self.wants(Feature::Initializers, 3)).then(|| self.fixed_constant(ty).id);
        self.global(storage_for(direction), ty, initializer, direction)
    }

    fn wants_layout(&mut self, decoration: Decoration) -> bool {
        self.wants(Feature::InterfaceLayouts, 2) && self.choices.takes(Term::of(decoration))
    }

    /// An array with an element for each of `count` vertices or primitives.
    pub(super) fn one_for_each(&mut self, ty: Ty, count: u32) -> Ty {
        let length = self.uint_constant(count).id;
        self.distinct_array(ty, count.min(4), Some(length), Handling::Sealed)
    }

    /// How many vertices the stage takes or gives at once, if that is not just one.
    fn vertex_count(&self, direction: Access) -> Option<u32> {
        let arrayed = match direction {
            Access::Read if self.stage.is(Stages::TESSELLATION) => return Some(32),
            Access::Read => Stages::GEOMETRY,
            _ => Stages::CONTROL.or(Stages::MESH),
        };
        self.stage.is(arrayed).then_some(self.stage.vertices)
    }

    /// Declares the variable, as an array where the stage has several vertices or primitives.
    fn varying(&mut self, ty: Ty, direction: Access) -> Value {
        let (patches, primitives) = match direction {
            Access::Read => (Stages::EVALUATION, Stages::FRAGMENT),
            _ => (Stages::CONTROL, Stages::MESH),
        };
        let (rate, count) = if self.stage.is(patches) && self.choices.one_in(3) {
            (Some(Decoration::Patch), None)
        } else if self.stage.is(primitives)
            && self.has(Feature::MeshShaders)
            && self.choices.one_in(3)
            && self.choices.takes(Term::of(Decoration::PerPrimitiveEXT))
        {
            self.need(Capability::MeshShadingEXT);
            let count = (direction == Access::Write).then_some(self.stage.primitives);
            (Some(Decoration::PerPrimitiveEXT), count)
        } else {
            (None, self.vertex_count(direction))
        };
        let ty = count.map_or(ty, |count| self.one_for_each(ty, count));
        let variable = self.interface_variable(ty, direction);
        if let Some(rate) = rate {
            self.mark(variable, rate);
        }
        variable
    }

    fn interface_block(&mut self, direction: Access) -> Value {
        let numbers: SmallVec<[_; 4]> = (0..self.choices.between(1, 4))
            .map(|_| self.any_varying_number())
            .collect();
        let members: SmallVec<[_; 4]> = numbers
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

    /// A fragment shader's input of floats, for an interpolation function or with a value for each
    /// of the three vertices.
    pub(super) fn interpolant(&mut self, is_per_vertex: bool) -> Option<Value> {
        if !self.has_free_locations(Access::Read) {
            return None;
        }
        let lanes = self.choices.pick(&[4, 1, 2, 3]);
        let mut ty = self.number(F32, lanes);
        if is_per_vertex {
            ty = self.one_for_each(ty, 3);
        }
        let variable = self.global(StorageClass::Input, ty, None, Access::Read);
        self.locate(variable, Access::Read, 1);
        if is_per_vertex {
            self.mark(variable, Decoration::PerVertexKHR);
        }
        Some(variable)
    }

    /// An input or an output of a vertex or fragment shader, that only the caller knows of.
    pub(super) fn bare_varying(&mut self, scalar: Scalar, lanes: u8, direction: Access) -> Value {
        let ty = self.number(scalar, lanes);
        let variable = self.bare_global(storage_for(direction), ty, None);
        self.locate(variable, direction, 1);
        self.interpolate(variable.into(), scalar, direction);
        variable.with(direction)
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
            for &decoration in self.choices.pick(&choices) {
                self.mark_one_of(target, &[decoration]);
            }
        }
    }

    /// Sends an output to a transform-feedback buffer. Its location gives it a place of its own there.
    fn capture(&mut self, variable: Value) {
        self.stage.set_mode(ExecutionMode::Xfb, Operands::new());
        self.decorate(variable, Decoration::XfbBuffer, operands![0]);
        self.decorate(
            variable,
            Decoration::XfbStride,
            operands![32 * (LOCATIONS + 8)],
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
