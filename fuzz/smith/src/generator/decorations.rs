//! The decorations of values, variables and members, which tools should carry along.

use spvtrip_codec::spec::{
    Capability, Class, Decoration, FPFastMathMode, FPRoundingMode, Op, StorageClass,
};
use spvtrip_codec::{Annotation, AnnotationForm, Target, Text, Version};

use super::Generator;
use super::scope::Value;
use super::types::{F32, Scalar, Shape, Ty};
use crate::{Feature, Term};

impl Generator<'_> {
    pub(super) fn user_semantic(&mut self, target: impl Into<Target>) {
        let text = Text::from(self.choices.pick(&["hello", "note", "TEXCOORD0"]));
        let mut annotation = Annotation::new(Decoration::UserSemantic, text.operands());
        // Both opcodes may carry a string. A module keeps to one, since a tool may know only one.
        let forms = [
            AnnotationForm::Plain,
            AnnotationForm::Plain,
            AnnotationForm::String,
        ];
        annotation.form = *self
            .string_form
            .get_or_insert_with(|| self.choices.pick(&forms));
        self.decorations.push((target.into(), annotation));
    }

    pub(super) fn can_relax(&self, ty: Ty) -> bool {
        match self.types.shape(ty) {
            Shape::Number(scalar, _) => matches!(scalar, Scalar::Uint(32) | Scalar::Sint(32) | F32),
            Shape::Matrix { column: part, .. } | Shape::Array { element: part, .. } => {
                self.can_relax(part)
            }
            _ => false,
        }
    }

    /// Perhaps lets `target`, which is or holds a `ty`, be computed with less precision. A runnable
    /// program relaxes only values that it keeps apart from all others.
    pub(super) fn maybe_relax(&mut self, target: impl Into<Target>, ty: Ty) {
        if self.has(Feature::RelaxedPrecision)
            && !self.plan.runnable
            && self.can_relax(ty)
            && self.choices.one_in(8) != self.body.is_relaxed
        {
            self.mark(target, Decoration::RelaxedPrecision);
        }
    }

    /// Perhaps gives a new result, phi or parameter the decorations that are never untrue.
    #[inline]
    pub(super) fn decorate_result(&mut self, op: Op, value: Value) {
        if self.has(Feature::RelaxedPrecision) && op != Op::Undef {
            let held = match self.types.shape(value.ty) {
                Shape::Pointer(StorageClass::Function, pointee) => pointee,
                _ => value.ty,
            };
            self.maybe_relax(value, held);
        }
        // Only a module with memory operands is sure to have no packed struct.
        if matches!(op, Op::AccessChain | Op::InBoundsAccessChain)
            && self.is_kernel()
            && self.has(Feature::MemoryOperands)
        {
            self.maybe_align(value);
        }
        if self.has(Feature::ValueDecorations) || self.has(Feature::FloatControls2) {
            self.decorate_value(op, value);
        }
    }

    /// Whether it is a narrow number that the module may only store and convert.
    fn is_only_stored(&self, ty: Ty) -> bool {
        let arithmetic = match self.types.number(ty) {
            Some((Scalar::Uint(8) | Scalar::Sint(8), _)) => Feature::Int8,
            Some((Scalar::Uint(16) | Scalar::Sint(16), _)) => Feature::Int16,
            Some((Scalar::Float(16), _)) => Feature::Float16,
            _ => return false,
        };
        !self.has(arithmetic)
    }

    fn decorate_value(&mut self, op: Op, value: Value) {
        // spirv-val takes a decoration group for a use of such a value, and refuses it.
        if self.is_only_stored(value.ty) {
            return;
        }
        let is_float = matches!(self.types.number(value.ty), Some((Scalar::Float(_), _)));
        let is_float_test = (Op::FOrdEqual..=Op::FUnordGreaterThanEqual).contains(&op);
        let is_arithmetic = op
            .info()
            .is_some_and(|info| info.class == Class::Arithmetic);
        if self.has(Feature::FloatControls2) {
            // The extension has NoContraction's part too, and allows the modes wherever floats are.
            if (is_float || is_float_test)
                && !matches!(op, Op::FunctionParameter | Op::Undef)
                && self.choices.one_in(3)
            {
                self.need(Capability::FloatControls2);
                self.allow_fast_math(value);
            }
        } else if self.is_kernel() {
            let is_allowed = matches!(
                op,
                Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem | Op::FMod
            ) || self.since(Version::V1_6)
                && (op == Op::FNegate || is_float_test || is_float && op == Op::ExtInst);
            if is_allowed && self.choices.one_in(2) {
                self.allow_fast_math(value);
            }
        } else if (is_arithmetic || op == Op::ExtInst && is_float)
            && (self.choices.one_in(if is_float { 3 } else { 16 }) || self.body.is_precise)
        {
            self.mark_one_of(value, &[Decoration::NoContraction]);
        }
        let can_vary = matches!(
            op,
            Op::Phi
                | Op::FunctionCall
                | Op::FunctionParameter
                | Op::Load
                | Op::CopyObject
                | Op::BitwiseAnd
                | Op::IAdd
        ) && self.types.is_data(value.ty);
        if can_vary
            && !self.is_kernel()
            && !self.plan.runnable
            && self.has(Feature::DescriptorArrays)
            && self.wants(Feature::ValueDecorations, 16)
        {
            self.mark_one_of(value, &[Decoration::NonUniform]);
        }
    }

    fn allow_fast_math(&mut self, value: Value) {
        use FPFastMathMode as M;
        if !self.choices.takes(Term::of(Decoration::FPFastMathMode)) {
            return;
        }
        if self.body.is_precise {
            return self.decorate(value, Decoration::FPFastMathMode, operands![M::None]);
        }
        let (plain, last) = (M(self.choices.below(16)), self.choices.below(5) as usize);
        let regrouping = M::AllowContract | M::AllowReassoc;
        // Fast gave way to the last three, of which AllowTransform needs the other two.
        let more = match self.has(Feature::FloatControls2) {
            true => [
                M::None,
                M::AllowContract,
                M::AllowReassoc,
                regrouping,
                regrouping | M::AllowTransform,
            ],
            false => [M::None, M::None, M::None, M::Fast, M::Fast],
        };
        self.decorate(
            value,
            Decoration::FPFastMathMode,
            operands![plain | more[last]],
        );
    }

    /// Perhaps says of `value` what the caller knows to be true, such as that it does not wrap.
    pub(super) fn maybe_promise(&mut self, value: Value, promise: Decoration) {
        if self.has(Feature::ValueDecorations) && !self.choices.one_in(3) {
            self.mark_one_of(value, &[promise]);
        }
    }

    /// Perhaps gives the result of `op` a decoration that changes it, or that may be untrue.
    pub(super) fn annotate_result(&mut self, op: Op, value: Value) {
        use Decoration as D;
        if !self.has(Feature::ValueDecorations) || self.choices.one_in(3) {
            return;
        }
        let (may_wrap, is_kernel) = (!self.plan.runnable, self.is_kernel());
        match op {
            Op::IAdd | Op::ISub | Op::IMul | Op::ShiftLeftLogical if may_wrap => {
                self.mark_one_of(value, &[D::NoSignedWrap, D::NoUnsignedWrap]);
            }
            Op::SNegate if may_wrap => self.mark_one_of(value, &[D::NoSignedWrap]),
            Op::ConvertFToU | Op::ConvertFToS | Op::UConvert | Op::SConvert if is_kernel => {
                self.mark_one_of(value, &[D::SaturatedConversion]);
            }
            Op::ConvertSToF | Op::ConvertUToF | Op::FConvert
                if is_kernel && self.choices.takes(Term::of(D::FPRoundingMode)) =>
            {
                let mode = FPRoundingMode(self.choices.below(4));
                self.decorate(value, D::FPRoundingMode, operands![mode]);
            }
            _ => {}
        }
    }

    /// Perhaps says how a kernel's pointer to a variable, or into one that is not packed, is aligned.
    fn maybe_align(&mut self, pointer: Value) {
        if self.wants(Feature::KernelAttributes, 3)
            && self.choices.takes(Term::of(Decoration::Alignment))
        {
            let alignment = self.types.info(self.types.target(pointer.ty).1).alignment;
            self.decorate(
                pointer,
                Decoration::Alignment,
                operands![u32::from(alignment)],
            );
        }
    }

    pub(super) fn annotate_variable(&mut self, variable: Value) {
        self.maybe_relax(variable, self.types.target(variable.ty).1);
        self.maybe_align(variable);
        if self.has(Feature::UserSemantics) && self.choices.one_in(5) {
            self.user_semantic(variable);
        }
    }

    pub(super) fn annotate_members(&mut self, ty: Ty) {
        for index in 0..self.types.part_count(ty) {
            let member = Target::member(ty.0, index);
            self.maybe_relax(member, self.types.part(ty, index));
            if self.wants(Feature::UserSemantics, 2 + 2 * index) {
                self.user_semantic(member);
            }
        }
    }
}
