//! Finds what the edits left unused. What was unused before them stays: the bug may be in it.

use spvtrip_codec::spec::Op;
use spvtrip_codec::{DebugInfo, Id};

use crate::draft::{Draft, Sweep};
use crate::survey::count_uses;

impl Draft<'_> {
    pub(super) fn drop_newly_unused(&mut self) {
        let mut uses = count_uses(&self.module);
        let mut consider = |id: Id, operands: &mut dyn FnMut(&mut dyn FnMut(&mut Id))| {
            let was_used = self.survey.is_used(id) || id.get() > self.survey.last_id;
            if was_used && uses.get(&id).is_none_or(|&count| count == 0) {
                self.removed.insert(id);
                operands(&mut |used| {
                    drop(uses.entry(*used).and_modify(|n| *n = n.saturating_sub(1)))
                });
            }
        };
        // Users come after what they use, so one walk backwards frees whole chains.
        let blocks = self
            .module
            .functions
            .iter_mut()
            .flat_map(|function| &mut function.blocks);
        let blocks = blocks.filter(|_| self.sweep == Sweep::DeclarationsAndCode);
        for instruction in blocks.flat_map(|block| &mut block.body).rev() {
            // A call is there for its effects too.
            if let Some(id) = instruction
                .id
                .filter(|_| instruction.op != Op::FunctionCall)
            {
                consider(id, &mut |release| instruction.visit_uses(release));
            }
        }
        for global in self.module.globals.iter_mut().rev() {
            if let Some(id) = global.declaration.id() {
                consider(id, &mut |release| global.declaration.visit_uses(release));
            }
        }
        for debug in &self.module.debug {
            if let DebugInfo::String { id, .. } = debug {
                consider(*id, &mut |_| ());
            }
        }
        self.module
            .imports
            .iter()
            .for_each(|import| consider(import.id, &mut |_| ()));
    }
}
