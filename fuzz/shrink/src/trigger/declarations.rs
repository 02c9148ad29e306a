//! The features of a module outside its functions.

use rustc_hash::{FxHashMap, FxHashSet};
use spvtrip_codec::spec::{Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};
use spvtrip_codec::{Declaration, Type};

use super::Features;
use crate::survey::Survey;

/// What any buffer or output needs.
pub(crate) const PLACEMENT: &[Decoration] = &[
    Decoration::Block,
    Decoration::BufferBlock,
    Decoration::Offset,
    Decoration::ArrayStride,
    Decoration::DescriptorSet,
    Decoration::Binding,
    Decoration::Location,
];

impl<'a> Features<'a> {
    pub(super) fn declarations(&mut self, survey: &'a Survey<'a>) {
        let mut opcodes = FxHashMap::default();
        survey
            .module
            .for_each_instruction(|i| opcodes.extend(i.id.map(|id| (id, i.op))));
        for declaration in survey
            .module
            .globals
            .iter()
            .map(|global| &global.declaration)
        {
            let Some(id) = declaration.id() else { continue };
            let name = match (declaration, opcodes[&id]) {
                (
                    Declaration::Type {
                        ty: Type::Int { width, .. } | Type::Float { width, .. },
                        ..
                    },
                    op,
                ) => (*width != 32).then(|| format!("{op} {width}")),
                (
                    Declaration::Variable {
                        storage,
                        initializer,
                        ..
                    },
                    _,
                ) => {
                    if initializer.is_some() {
                        self.add("initializer", move |draft| {
                            if let Some(Declaration::Variable { initializer, .. }) =
                                draft.declaration(id)
                            {
                                *initializer = None;
                            }
                        });
                    }
                    let is_plain = matches!(
                        *storage,
                        StorageClass::Private | StorageClass::StorageBuffer | StorageClass::Uniform
                    );
                    (!is_plain).then(|| format!("{storage} variable"))
                }
                (
                    _,
                    Op::TypeVoid
                    | Op::TypeBool
                    | Op::TypeFunction
                    | Op::TypePointer
                    | Op::TypeStruct,
                ) => None,
                (_, Op::TypeArray | Op::TypeRuntimeArray | Op::TypeVector) => None,
                (
                    _,
                    Op::Constant | Op::ConstantTrue | Op::ConstantFalse | Op::ConstantComposite,
                ) => None,
                (_, op) => Some(op.to_string()),
            };
            if let Some(name) = name {
                self.add(name, move |draft| draft.remove(id));
            }
        }
        for entry in &survey.module.entry_points {
            if !matches!(
                entry.model,
                ExecutionModel::GLCompute | ExecutionModel::Kernel
            ) {
                self.add(entry.model, move |draft| {
                    draft.module.entry_points.retain(|other| other != entry)
                });
            }
        }
        if survey.module.entry_points.len() > 1 {
            self.add("several entry points", |draft| {
                draft.module.entry_points.truncate(1)
            });
        }
        for mode in &survey.module.modes {
            if !matches!(
                mode.mode,
                ExecutionMode::LocalSize | ExecutionMode::OriginUpperLeft
            ) {
                self.add(mode.mode, move |draft| {
                    draft.module.modes.retain(|other| other != mode)
                });
            }
        }
    }

    pub(super) fn annotations(&mut self, survey: &'a Survey<'a>) {
        let module = survey.module;
        for (target, annotation) in module.decorations.entries() {
            let decoration = annotation.decoration;
            if !PLACEMENT.contains(&decoration) {
                let place = if target.member.is_some() {
                    " member"
                } else {
                    ""
                };
                self.add(format_args!("{decoration}{place}"), move |draft| {
                    draft
                        .module
                        .decorations
                        .retain(|on, other| (on, other) != (*target, annotation));
                });
            }
        }

        let functions: FxHashSet<_> = module
            .functions
            .iter()
            .map(|function| function.id)
            .collect();
        let mut taken: FxHashMap<_, _> = module
            .entry_points
            .iter()
            .map(|entry| (&entry.name, entry.function))
            .collect();
        for (target, name) in module
            .names
            .entries()
            .iter()
            .filter(|(target, _)| target.member.is_none())
        {
            let first = *taken.entry(name).or_insert(target.id);
            if first != target.id {
                let of_functions = functions.contains(&first) && functions.contains(&target.id);
                let feature = if of_functions {
                    "functions with one name"
                } else {
                    "equal names"
                };
                self.add(feature, move |draft| {
                    draft.module.names.retain(|on, _| on != *target)
                });
            }
        }
    }
}
