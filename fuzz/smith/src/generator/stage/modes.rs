//! Execution modes, and the workgroup size.

use spvtrip_codec::spec::{BuiltIn, Decoration, ExecutionMode};
use spvtrip_codec::{Constant, Operands, Version};

use super::Stages;
use crate::Feature;
use crate::generator::Generator;
use crate::generator::types::U32;

impl Generator<'_> {
    fn any_size(&mut self) -> [u32; 3] {
        match self.plan.runnable {
            true => [1, 1, 1],
            false => self
                .choices
                .pick(&[[1, 1, 1], [8, 1, 1], [4, 2, 1], [2, 3, 4], [64, 1, 1]]),
        }
    }

    /// Sets a mode that has three sizes, as literals or in its form with ids.
    fn size_mode(&mut self, literal: ExecutionMode, by_id: ExecutionMode) {
        let [x, y, z] = self.any_size();
        if !self.wants(Feature::IdAnnotations, 2) {
            return self.stage.set_mode(literal, operands![x, y, z]);
        }
        let x = if self.wants(Feature::SpecConstants, 2) {
            self.spec_count(x)
        } else {
            self.uint_constant(x)
        };
        let operands = operands![x, self.uint_constant(y), self.uint_constant(z)];
        self.stage.set_mode(by_id, operands);
    }

    fn one_mode_of(&mut self, modes: &[ExecutionMode]) {
        let mode = self.choices.pick(modes);
        self.stage.set_mode(mode, Operands::new());
    }

    pub(super) fn required_modes(&mut self) {
        use ExecutionMode as M;
        let kind = self.stage.kind;
        match kind {
            Stages::COMPUTE => self.size_mode(M::LocalSize, M::LocalSizeId),
            Stages::KERNEL if self.pending.contains(Feature::IdAnnotations) => {
                self.size_mode(M::LocalSizeHint, M::LocalSizeHintId)
            }
            Stages::FRAGMENT if self.wants(Feature::OpenGl, 2) => {
                self.one_mode_of(&[M::OriginLowerLeft])
            }
            Stages::FRAGMENT => self.one_mode_of(&[M::OriginUpperLeft]),
            Stages::GEOMETRY => {
                let inputs = [
                    (M::InputPoints, 1),
                    (M::InputLines, 2),
                    (M::Triangles, 3),
                    (M::InputLinesAdjacency, 4),
                    (M::InputTrianglesAdjacency, 6),
                ];
                let input;
                (input, self.stage.vertices) = self.choices.pick(&inputs);
                self.stage.set_mode(input, Operands::new());
                self.stage
                    .set_mode(M::Invocations, operands![self.choices.between(1, 4)]);
                self.stage
                    .set_mode(M::OutputVertices, operands![self.choices.between(1, 6)]);
                self.one_mode_of(&[M::OutputPoints, M::OutputLineStrip, M::OutputTriangleStrip]);
            }
            Stages::CONTROL => {
                self.stage.vertices = self.choices.between(1, 4);
                self.stage
                    .set_mode(M::OutputVertices, operands![self.stage.vertices]);
            }
            Stages::EVALUATION => {
                self.one_mode_of(&[M::Triangles, M::Quads, M::Isolines]);
                self.one_mode_of(&[
                    M::SpacingEqual,
                    M::SpacingFractionalEven,
                    M::SpacingFractionalOdd,
                ]);
                self.one_mode_of(&[M::VertexOrderCw, M::VertexOrderCcw]);
            }
            _ => {}
        }
    }

    pub(super) fn optional_modes(&mut self) {
        use ExecutionMode as M;
        match (self.stage.kind, self.choices.below(6)) {
            (Stages::FRAGMENT, 0 | 1) => self.one_mode_of(&[M::EarlyFragmentTests]),
            (Stages::FRAGMENT, 2) if self.has(Feature::OpenGl) => {
                self.one_mode_of(&[M::PixelCenterInteger])
            }
            (Stages::FRAGMENT, 2..=4) => {
                self.one_mode_of(&[M::DepthGreater, M::DepthLess, M::DepthUnchanged])
            }
            (Stages::EVALUATION, ..=3) => self.one_mode_of(&[M::PointMode]),
            (Stages::KERNEL, 0) => self.size_mode(M::LocalSize, M::LocalSizeId),
            (Stages::KERNEL, 1) if self.stage.modes.is_empty() => {
                self.size_mode(M::LocalSizeHint, M::LocalSizeHintId)
            }
            // Four 32-bit floats.
            (Stages::KERNEL, 2) => self.stage.set_mode(M::VecTypeHint, operands![4 << 16 | 5]),
            (Stages::KERNEL, 3) if self.since(Version::V1_1) => {
                let mode = self
                    .choices
                    .pick(&[M::SubgroupSize, M::SubgroupsPerWorkgroup]);
                self.stage.set_mode(mode, operands![8]);
            }
            (Stages::KERNEL, 1 | 3 | 4) => self.one_mode_of(&[M::ContractionOff]),
            _ => {
                let controls = [
                    M::DenormPreserve,
                    M::DenormFlushToZero,
                    M::SignedZeroInfNanPreserve,
                    M::RoundingModeRTE,
                    M::RoundingModeRTZ,
                ];
                let mode = self.choices.pick(&controls);
                self.stage.set_mode(mode, operands![32]);
            }
        }
    }

    /// The constant that overrides the `LocalSize` of every compute entry point.
    pub(super) fn workgroup_size(&mut self) {
        let (ty, [x, y, z]) = (self.number(U32, 3), self.any_size());
        let is_special = self.wants(Feature::SpecComposites, 2);
        let x = if is_special {
            self.spec_count(x)
        } else {
            self.uint_constant(x)
        };
        let parts = vec![x.id, self.uint_constant(y).id, self.uint_constant(z).id];
        let size = self.distinct_constant(
            ty,
            if is_special {
                Constant::SpecComposite(parts)
            } else {
                Constant::Composite(parts)
            },
        );
        self.decorate(size, Decoration::BuiltIn, operands![BuiltIn::WorkgroupSize]);
    }
}
