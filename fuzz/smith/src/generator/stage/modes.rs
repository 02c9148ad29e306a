//! Execution modes, and the workgroup size.

use rustc_hash::{FxHashMap, FxHashSet};
use spvtrip_codec::spec::{BuiltIn, Capability, Decoration, ExecutionMode, FPFastMathMode};
use spvtrip_codec::{Constant, Flow, Function, Id, Operands, Version};

use super::Stages;
use crate::generator::Generator;
use crate::generator::types::{Scalar, U32};
use crate::{Feature, Term};

const DEPTH_PROMISES: &[ExecutionMode] = &[
    ExecutionMode::DepthGreater,
    ExecutionMode::DepthLess,
    ExecutionMode::DepthUnchanged,
];

impl Generator<'_> {
    fn any_size(&mut self) -> [u32; 3] {
        match self.plan.runnable {
            true => self.plan.workgroup_size,
            // Derivatives are taken in squares or rows of four invocations.
            false if self.has(Feature::ComputeDerivatives) => {
                self.choices.pick(&[[2, 2, 1], [4, 2, 1], [8, 8, 1]])
            }
            false => self
                .choices
                .pick(&[[1, 1, 1], [8, 1, 1], [4, 2, 1], [2, 3, 4], [64, 1, 1]]),
        }
    }

    /// Sets a mode that has three sizes, as literals or in its form with ids.
    fn size_mode(&mut self, literal: ExecutionMode, by_id: ExecutionMode) {
        let [x, y, z] = self.any_size();
        if !(self.wants(Feature::IdAnnotations, 2) && self.choices.takes(Term::of(by_id))) {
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
        let mode = self.choices.term(modes, Term::of);
        self.stage.set_mode(mode, Operands::new());
    }

    /// Sets one of `modes`, unless all are avoided, and tells whether it did.
    pub(in crate::generator) fn maybe_mode(
        &mut self,
        modes: &[ExecutionMode],
        operands: Operands,
    ) -> bool {
        let mode = self.choices.term_among(modes.iter().copied(), Term::of);
        mode.map(|mode| self.stage.set_mode(mode, operands))
            .is_some()
    }

    pub(super) fn required_modes(&mut self) {
        use ExecutionMode as M;
        let kind = self.stage.kind;
        match kind {
            Stages::COMPUTE => self.size_mode(M::LocalSize, M::LocalSizeId),
            Stages::MESH | Stages::TASK => {
                self.need(Capability::MeshShadingEXT);
                self.size_mode(M::LocalSize, M::LocalSizeId);
                if kind == Stages::MESH {
                    self.declare_mesh();
                }
            }
            Stages::KERNEL
                if self.pending.contains(Feature::IdAnnotations)
                    && !self.choices.avoids(Term::of(M::LocalSizeHintId)) =>
            {
                self.size_mode(M::LocalSizeHint, M::LocalSizeHintId)
            }
            Stages::FRAGMENT if self.wants(Feature::OpenGl, 2) => {
                self.one_mode_of(&[M::OriginLowerLeft, M::OriginLowerLeft, M::OriginUpperLeft])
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
                (input, self.stage.vertices) = self.choices.term(&inputs, |row| Term::of(row.0));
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
        let none = Operands::new();
        let (modes, operands): (&[M], _) = match (self.stage.kind, self.choices.below(6)) {
            (Stages::FRAGMENT, 0 | 1) => (&[M::EarlyFragmentTests], none),
            (Stages::FRAGMENT, 2) if self.has(Feature::OpenGl) => (&[M::PixelCenterInteger], none),
            (Stages::FRAGMENT, 2..=4) => (DEPTH_PROMISES, none),
            (Stages::EVALUATION, ..=3) => (&[M::PointMode], none),
            (Stages::KERNEL, 0) if self.choices.takes(Term::of(M::LocalSize)) => {
                return self.size_mode(M::LocalSize, M::LocalSizeId);
            }
            (Stages::KERNEL, 1)
                if self.stage.modes.is_empty()
                    && self.choices.takes(Term::of(M::LocalSizeHint)) =>
            {
                return self.size_mode(M::LocalSizeHint, M::LocalSizeHintId);
            }
            // Four 32-bit floats.
            (Stages::KERNEL, 2) => (&[M::VecTypeHint], operands![4 << 16 | 5]),
            (Stages::KERNEL, 3) if self.since(Version::V1_1) => {
                (&[M::SubgroupSize, M::SubgroupsPerWorkgroup], operands![8])
            }
            (Stages::KERNEL, _) => (&[M::ContractionOff], none),
            _ if self.since(Version::V1_3) => (&[M::SubgroupUniformControlFlowKHR], none),
            _ => return,
        };
        self.maybe_mode(modes, operands);
        if self.stage.has_mode(M::EarlyFragmentTests) && self.choices.one_in(3) {
            self.maybe_mode(DEPTH_PROMISES, Operands::new());
        }
    }

    /// The modes that features of their own bring, and that ask nothing of the code.
    pub(super) fn extension_modes(&mut self) {
        use ExecutionMode as M;
        if self.has(Feature::FloatControls) {
            self.float_controls();
        }
        let groups = [M::DerivativeGroupQuadsKHR, M::DerivativeGroupLinearKHR];
        if self.stage.is(Stages::SHADER_WORKGROUPS)
            && self.wants(Feature::ComputeDerivatives, 1)
            && self.maybe_mode(&groups, Operands::new())
        {
            self.stage.kind = self.stage.kind.or(Stages::DERIVING);
        }
        if !self.stage.is(Stages::FRAGMENT) {
            return;
        }
        if self.wants(Feature::Reconvergence, 2) {
            self.maybe_mode(
                &[M::QuadDerivativesKHR, M::RequireFullQuadsKHR],
                Operands::new(),
            );
        }
        if self.wants(Feature::FragmentExtensions, 4)
            && self.maybe_mode(&[M::PostDepthCoverage], Operands::new())
        {
            self.stage.set_mode(M::EarlyFragmentTests, Operands::new());
        }
    }

    /// The enabled float types, of which the 32-bit one is the first.
    fn float_widths(&self) -> impl Iterator<Item = u8> + use<> {
        let (half, double) = (self.has(Feature::Float16), self.has(Feature::Float64));
        [Some(32), half.then_some(16), double.then_some(64)]
            .into_iter()
            .flatten()
    }

    /// Each of these modes is given once for each width that it applies to.
    fn float_controls(&mut self) {
        use ExecutionMode as M;
        let groups: [&[M]; 3] = [
            &[M::DenormPreserve, M::DenormFlushToZero],
            &[M::RoundingModeRTE, M::RoundingModeRTZ],
            &[M::SignedZeroInfNanPreserve],
        ];
        // FPFastMathDefault takes the place of the last.
        let count = 3 - usize::from(self.has(Feature::FloatControls2));
        for width in self.float_widths() {
            let chosen = self.choices.between(1, (1 << count) - 1);
            for (bit, group) in groups[..count].iter().enumerate() {
                if chosen >> bit & 1 == 1
                    && let Some(mode) = self.choices.term_among(group.iter().copied(), Term::of)
                {
                    self.stage.modes.push((mode, operands![u32::from(width)]));
                }
            }
        }
    }

    /// Gives all entry points the modes that forbid some code, where the finished code allows them.
    pub(super) fn modes_that_restrict_code(&mut self) {
        use ExecutionMode as M;
        let module = &self.builder.module;
        let entries: Vec<Id> = module.entry_points.iter().map(|it| it.function).collect();
        // Vulkan forbids it where tracing a ray may regroup the invocations.
        if self.has(Feature::Reconvergence)
            && !module.capabilities.contains(&Capability::RayTracingKHR)
            && module.functions.iter().all(reconverges)
            && self.choices.takes(Term::of(M::MaximallyReconvergesKHR))
        {
            for &entry in &entries {
                (self.builder).mode(entry, M::MaximallyReconvergesKHR, Operands::new());
            }
        }
        if self.has(Feature::FloatControls2)
            && !self.has_old_float_decorations()
            && self.choices.takes(Term::of(M::FPFastMathDefault))
        {
            for width in self.float_widths() {
                let (ty, flags) = (self.number(Scalar::Float(width), 1), self.any_fast_math());
                let flags = self.uint_constant(flags.0);
                for &entry in &entries {
                    (self.builder).mode(entry, M::FPFastMathDefault, [ty.0, flags.id]);
                }
            }
        }
    }

    /// Whether the module has `NoContraction` or `Fast`, which SPV_KHR_float_controls2 replaces.
    fn has_old_float_decorations(&self) -> bool {
        (self.decorations.iter()).any(|(_, annotation)| match annotation.decoration {
            Decoration::NoContraction => true,
            Decoration::FPFastMathMode => {
                FPFastMathMode(annotation.operands[0].word()).contains(FPFastMathMode::Fast)
            }
            _ => false,
        })
    }

    fn any_fast_math(&mut self) -> FPFastMathMode {
        use FPFastMathMode as F;
        let regrouping = F::AllowContract | F::AllowReassoc;
        let rewrites = [
            F::None,
            F::AllowContract,
            regrouping,
            regrouping | F::AllowTransform,
        ];
        F(self.choices.below(16)) | self.choices.pick(&rewrites)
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

/// Whether paths meet only where a construct says so, as SPV_KHR_maximal_reconvergence demands.
fn reconverges(function: &Function) -> bool {
    let mut declared = FxHashSet::default();
    for block in &function.blocks {
        let terminator = &block.terminator;
        if let Some(merge) = &terminator.merge {
            declared.insert(merge.block());
            declared.extend(
                merge
                    .continue_target()
                    .into_iter()
                    .flat_map(|it| [it, block.label]),
            );
        }
        match terminator.flow {
            Flow::Switch { .. } => declared.extend(terminator.flow.targets()),
            Flow::Conditional {
                then, otherwise, ..
            } if then == otherwise => return false,
            _ => {}
        }
    }
    let mut sources = FxHashMap::default();
    function.blocks.iter().all(|block| {
        let mut targets = block.terminator.flow.targets();
        targets.all(|to| declared.contains(&to) || sources.insert(to, block.label).is_none())
    })
}
