//! Finds what the edits left unused. What was unused before them stays: the bug may be in it.

use rustc_hash::FxHashMap;
use spvtrip_codec::Id;
use spvtrip_codec::spec::Op;

use crate::draft::{Draft, Sweep};
use crate::survey::{Survey, count_uses, imports_and_strings};

struct Uses<'s> {
    before: &'s Survey<'s>,
    now: FxHashMap<Id, u32>,
}

impl Uses<'_> {
    fn is_abandoned(&self, id: Id) -> bool {
        let was_wanted = self.before.is_used(id) || id.get() > self.before.last_id;
        was_wanted && self.now.get(&id).is_none_or(|&count| count == 0)
    }

    fn release(&mut self, id: Id) {
        self.now
            .entry(id)
            .and_modify(|count| *count = count.saturating_sub(1));
    }
}

impl Draft<'_> {
    pub(super) fn drop_newly_unused(&mut self) {
        let mut uses = Uses {
            before: self.survey,
            now: count_uses(&self.module),
        };
        // Users come after what they use, so one walk backwards frees whole chains.
        if self.sweep == Sweep::DeclarationsAndCode {
            let blocks = self
                .module
                .functions
                .iter()
                .flat_map(|function| &function.blocks);
            // A call is there for its effects too.
            for instruction in blocks
                .flat_map(|block| &block.body)
                .rev()
                .filter(|i| i.op != Op::FunctionCall)
            {
                if let Some(id) = instruction.id.filter(|&id| uses.is_abandoned(id)) {
                    self.removed.insert(id);
                    instruction
                        .view()
                        .uses()
                        .for_each(|used| uses.release(used));
                }
            }
        }
        for global in self.module.globals.iter_mut().rev() {
            if let Some(id) = global.declaration.id().filter(|&id| uses.is_abandoned(id)) {
                self.removed.insert(id);
                global.declaration.visit_uses(|used| uses.release(*used));
            }
        }
        self.removed
            .extend(imports_and_strings(&self.module).filter(|&id| uses.is_abandoned(id)));
    }
}
