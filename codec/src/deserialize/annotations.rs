//! Reads names and decorations, and expands decoration groups.

use std::collections::BTreeSet;

use super::fields::Fields;
use crate::spec::{Decoration, Op, Pattern};
use crate::{
    Annotation, AnnotationForm, ByTarget, Error, Id, IdMap, Module, Operands, Rule, Target, Text,
};

/// Groups multiply: n decorations on a group of n targets are 2n words in the file and n² in the
/// IR. They may expand to this many words for each word of the module, and a million more.
const EXPANSION: usize = 8;

#[derive(Default)]
pub(super) struct Annotations {
    names: Vec<(Target, Text)>,
    decorations: Vec<(Target, Annotation)>,
    has_groups: bool,
    applications: Vec<Application>,
}

struct Application {
    group: Id,
    targets: Vec<Target>,
    offset: usize,
}

impl Annotations {
    pub(super) fn with_capacity(names: usize, decorations: usize) -> Self {
        Self {
            names: Vec::with_capacity(names),
            decorations: Vec::with_capacity(decorations),
            ..Self::default()
        }
    }

    #[inline(always)]
    pub(super) fn read(&mut self, f: &mut Fields<'_>) {
        let op = f.op;
        let target = match op {
            Op::DecorationGroup => return self.has_groups = true,
            Op::GroupDecorate | Op::GroupMemberDecorate => {
                let group = f.id();
                let is_member = op == Op::GroupMemberDecorate;
                let targets = f.repeated(|f| Target {
                    id: f.id(),
                    member: is_member.then(|| f.word()),
                });
                let (targets, offset) = (targets.collect(), f.offset());
                return self.applications.push(Application {
                    group,
                    targets,
                    offset,
                });
            }
            Op::Name | Op::Decorate | Op::DecorateId | Op::DecorateString => f.id().into(),
            _ => Target::member(f.id(), f.word()),
        };
        let form = match op {
            Op::Name | Op::MemberName => return self.names.push((target, f.text())),
            Op::Decorate | Op::MemberDecorate => AnnotationForm::Plain,
            Op::DecorateString | Op::MemberDecorateString => AnnotationForm::String,
            _ => AnnotationForm::Id,
        };
        let decoration = Decoration(f.word());
        let annotation = Annotation {
            decoration,
            operands: Operands::new(),
            form,
        };
        let (_, annotation) = self.decorations.push_mut((target, annotation));
        f.rest_into(&mut annotation.operands, Pattern::of_decoration(decoration));
    }

    pub(super) fn finish(
        mut self,
        module: &mut Module,
        defined: &IdMap<Op>,
        words: usize,
    ) -> Result<(), Error> {
        if self.has_groups || !self.applications.is_empty() {
            self.expand_groups(defined, words)?;
        }
        module.names = self.names.into();
        module.decorations = self.decorations.into();
        Ok(())
    }

    fn expand_groups(&mut self, defined: &IdMap<Op>, words: usize) -> Result<(), Error> {
        let is_group = |id| defined.get(id) == Some(&Op::DecorationGroup);
        let on_group = |target: Target| target.member.is_none() && is_group(target.id);
        self.names.retain(|(target, _)| !on_group(*target));
        let grouped: ByTarget<_> = self
            .decorations
            .extract_if(.., |(target, _)| on_group(*target))
            .collect();

        let mut expanded = BTreeSet::new();
        let mut budget = EXPANSION * words + (1 << 20);
        for &Application {
            group,
            ref targets,
            offset,
        } in &self.applications
        {
            let fail = |rule, message: String| Err(Error::new(rule, offset, message));
            if !is_group(group) {
                return fail(
                    Rule::DecorationGroup,
                    format!("{group} is applied as a decoration group, but is none"),
                );
            }
            for &target in targets {
                if is_group(target.id) {
                    return fail(
                        Rule::DecorationGroup,
                        format!("the group {group} is applied to the group {}", target.id),
                    );
                }
                for annotation in grouped.of(group) {
                    let Some(left) = budget.checked_sub(1 + annotation.operands.len()) else {
                        return fail(
                            Rule::Limit,
                            format!(
                                "decoration groups expand to over {EXPANSION} times the module's size"
                            ),
                        );
                    };
                    budget = left;
                    expanded.insert((target, annotation.clone()));
                }
            }
        }
        // Groups may say again what was said, which `OpDecorate` may not.
        for direct in &self.decorations {
            expanded.remove(direct);
        }
        self.decorations.extend(expanded);
        Ok(())
    }
}
