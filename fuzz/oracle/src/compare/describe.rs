//! Names the things in a module as a person would point to them.

use spvtrip_codec::spec::{BuiltIn, Decoration, Op, StorageClass};
use spvtrip_codec::{Constant, Id, Target, Type};

use super::index::{Index, Variable};
use super::report::Topic;

impl Index<'_> {
    pub(super) fn place(&self, target: impl Into<Target>) -> Topic {
        let Target { id, member } = target.into();
        let op = self.op(id);
        let (noun, phrase) = if let Some(&variable) = self.variable(id) {
            ("variable", self.variable_phrase(variable))
        } else if op.is_type() {
            let owner = self
                .owner(id)
                .map(|&variable| self.variable_phrase(variable));
            let phrase = match (owner, member) {
                (Some(owner), Some(_)) => owner,
                (Some(owner), None) => format!("the type of {owner}"),
                (None, _) => format!("the {op} {}", self.named(id)),
            };
            ("type", phrase)
        } else {
            let noun = match op {
                Op::Function => "function",
                Op::FunctionParameter => "parameter",
                Op::Variable | Op::UntypedVariableKHR => "local variable",
                _ if op.is_constant() => "constant",
                _ => return Topic::new("instruction", format!("the {op} {}", self.named(id))),
            };
            (noun, format!("the {noun} {}", self.named(id)))
        };
        match member {
            Some(member) => Topic::new("member", format!("member {member} of {phrase}")),
            None => Topic::new(noun, phrase),
        }
    }

    fn named(&self, id: Id) -> String {
        match self.module.names.of(id).next() {
            Some(name) => format!("{id} ({name:?})"),
            None => id.to_string(),
        }
    }

    pub(super) fn variable_phrase(&self, Variable { id, storage, ty }: Variable) -> String {
        let word = |decoration| self.word(id, decoration);
        let direction = match storage {
            StorageClass::Input => "input".to_owned(),
            StorageClass::Output => "output".to_owned(),
            _ => format!("{storage} variable"),
        };
        if let Some(binding) = word(Decoration::Binding) {
            let noun = match self.ty(self.element(ty).0) {
                Some(Type::Struct { .. }) => "buffer",
                Some(Type::Image(_) | Type::SampledImage { .. }) => "image",
                Some(Type::Sampler) => "sampler",
                _ => "resource",
            };
            format!(
                "the {noun} at set {}, binding {binding}",
                word(Decoration::DescriptorSet).unwrap_or(0)
            )
        } else if let Some(built_in) = word(Decoration::BuiltIn) {
            format!("the built-in {}", BuiltIn(built_in))
        } else if let Some(location) = word(Decoration::Location) {
            format!("the {direction} at location {location}")
        } else if storage == StorageClass::PushConstant {
            "the push-constant block".to_owned()
        } else {
            format!("the {direction} {}", self.named(id))
        }
    }

    /// A scalar constant as a client API knows it, with no id in it.
    pub(super) fn value_phrase(&self, id: Id) -> String {
        let default = match self.constant(id) {
            Some(Constant::SpecNumber(number)) => number.bits().to_string(),
            Some(Constant::Bool(value) | Constant::SpecBool(value)) => value.to_string(),
            _ => self
                .number(id)
                .map_or_else(|| "computed".to_owned(), |bits| bits.to_string()),
        };
        match self.word(id, Decoration::SpecId) {
            Some(spec_id) => format!("(SpecId {spec_id}, default {default})"),
            None => default,
        }
    }

    /// A type as far as a caller cares: no signedness, pointee or members.
    pub(super) fn type_phrase(&self, ty: Id) -> String {
        let scalar = |ty| match self.ty(ty) {
            Some(Type::Int { width, .. }) => format!("int{width}"),
            Some(Type::Float {
                encoding: Some(encoding),
                ..
            }) => encoding.to_string(),
            Some(Type::Float { width, .. }) => format!("float{width}"),
            _ => self.op(ty).to_string(),
        };
        match self.ty(ty) {
            Some(&Type::Vector { component, count }) => format!("{}x{count}", scalar(component)),
            Some(Type::Pointer { storage, .. } | Type::UntypedPointer { storage }) => {
                format!("{storage} pointer")
            }
            _ => scalar(ty),
        }
    }
}
