//! The decorations of values, variables and members, which tools should carry along.

use spvtrip_codec::spec::Decoration;
use spvtrip_codec::{Annotation, AnnotationForm, Target, Text};

use super::Generator;
use super::scope::Value;
use super::types::{Scalar, Shape, Ty};
use crate::Feature;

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

    fn can_relax(&self, ty: Ty) -> bool {
        matches!(
            self.types.shape(ty),
            Shape::Number(Scalar::Uint(32) | Scalar::Sint(32) | Scalar::Float(32), _)
        )
    }

    /// Perhaps lets `target`, which is or holds a `ty`, be computed with less precision.
    pub(super) fn maybe_relax(&mut self, target: impl Into<Target>, ty: Ty) {
        if self.has(Feature::RelaxedPrecision)
            && self.can_relax(ty)
            && self.wants(Feature::RelaxedPrecision, 6)
        {
            self.mark(target, Decoration::RelaxedPrecision);
        }
    }

    pub(super) fn annotate_variable(&mut self, variable: Value) {
        self.maybe_relax(variable, self.types.target(variable.ty).1);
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
