//! Mends the uses of ids that are gone: with a constant if there is one, else by removing the user.

use rustc_hash::FxHashMap;
use spvtrip_codec::{Declaration, Flow, Id};

use super::fillers::Fillers;
use super::{defined, lists};
use crate::draft::Draft;

impl Draft<'_> {
    /// Goes through the module once, and says whether it removed a definition, whose own users may
    /// have come earlier.
    pub(super) fn mend_values(&mut self) -> bool {
        let mut defined = defined(&self.module);
        let mut lost = Vec::new();

        self.module.globals.retain_mut(|global| {
            if let Declaration::Variable { initializer, .. } = &mut global.declaration {
                initializer.take_if(|id| !defined.contains(id));
            }
            let mut whole = true;
            global
                .declaration
                .visit_uses(|id| whole &= defined.contains(id));
            if !whole && let Some(id) = global.declaration.id() {
                defined.remove(&id);
                lost.push(id);
            }
            whole
        });

        let mut fillers = Fillers::new(&mut self.module.globals, &mut self.ids);
        let mut fill = |id: &mut Id| {
            let ty = self
                .holes
                .get(id)
                .or_else(|| self.survey.values.get(id))
                .copied();
            let ty = std::iter::successors(ty, |ty| self.replaced.get(ty).copied()).last();
            ty.and_then(|ty| fillers.get(ty))
                .map(|filler| *id = filler)
                .is_some()
        };
        for function in &mut self.module.functions {
            if !defined.contains(&function.result) {
                lost.push(function.id);
                continue;
            }
            let params = function
                .blocks
                .iter()
                .flat_map(|block| &block.params)
                .chain(&function.params);
            lost.extend(
                params
                    .filter(|param| !defined.contains(&param.ty))
                    .map(|param| param.id),
            );

            for list in lists(function) {
                list.retain_mut(|instruction| {
                    let mut whole = true;
                    instruction
                        .visit_uses(|id| whole = whole && (defined.contains(id) || fill(id)));
                    if !whole && let Some(id) = instruction.id {
                        defined.remove(&id);
                        lost.push(id);
                    }
                    whole
                });
            }

            let receivers = function
                .blocks
                .iter()
                .filter(|block| !block.params.is_empty());
            let params: FxHashMap<_, _> = receivers.map(|b| (b.label, b.params.clone())).collect();
            for terminator in function
                .blocks
                .iter_mut()
                .map(|block| &mut block.terminator)
            {
                let mut args = std::mem::take(&mut terminator.args);
                let mut whole = true;
                terminator.visit_values(|id| whole &= defined.contains(id) || fill(id));
                if !whole {
                    // A selector or condition whose type is gone: any one way will do.
                    let first = terminator.flow.targets().next();
                    terminator.flow = first.map_or(Flow::Unreachable, Flow::Branch);
                    terminator
                        .merge
                        .take_if(|merge| merge.continue_target().is_none());
                    args.retain(|&target, _| Some(target) == first);
                }
                for (target, args) in &mut args {
                    for (arg, param) in args
                        .iter_mut()
                        .zip(params.get(target).into_iter().flatten())
                    {
                        if !(defined.contains(arg) || fill(arg)) {
                            lost.push(param.id);
                        }
                    }
                }
                terminator.args = args;
            }
        }
        self.removed.extend(&lost);
        !lost.is_empty()
    }
}
