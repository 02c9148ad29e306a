//! Terminators, phis, and the metadata of loops and branches.

use rustc_hash::FxHashSet;
use spvtrip_codec::cfg::{Cfg, Dominators};
use spvtrip_codec::spec::{LoopControl, Op};
use spvtrip_codec::{Flow, Function, Id, Merge};

use crate::types::{BOOL, Ty};
use crate::value::{Value, all_ones};
use crate::writer::Writer;
use crate::{Form, Result, Unspellable};

/// `x < n` becomes a switch with a case for each number below `n`, up to this many.
const MOST_CASES: u64 = 8;

fn label(block: Id) -> String {
    format!("label %b{}", block.get())
}

/// A terminator's text, and the block that each of its edges goes to.
type Jump = (String, Vec<Id>);

fn switch(selector: &Value, default: Id, cases: &[(u64, Id)]) -> Jump {
    let case = |&(bits, target): &(u64, Id)| {
        format!(" {}, {}", Value::number(&selector.ty, bits), label(target))
    };
    let list = String::from_iter(cases.iter().map(case));
    let targets = [default].into_iter().chain(cases.iter().map(|it| it.1));
    (
        format!("switch {selector}, {} [{list} ]", label(default)),
        targets.collect(),
    )
}

impl Writer<'_> {
    /// Ends a block, and gives the target of each edge that leaves it.
    pub(crate) fn terminator(
        &mut self,
        function: &Function,
        (cfg, dominators): (&Cfg, &Dominators),
        index: usize,
    ) -> Result<Vec<Id>> {
        let flow = &function.blocks[index].terminator.flow;
        if matches!(flow, Flow::Return | Flow::ReturnValue(_)) {
            for variable in self.body.scoped.clone().iter().rev() {
                self.lifetime("end", variable)?;
            }
        }
        let (mut text, targets) = match *flow {
            Flow::Branch(target) => (format!("br {}", label(target)), vec![target]),
            Flow::Conditional {
                condition,
                then,
                otherwise,
                weights,
            } => self.conditional(condition, [then, otherwise], weights)?,
            Flow::Switch {
                selector,
                default,
                ref cases,
            } => {
                let selector = self.value(selector)?;
                let mask = all_ones(selector.ty.width());
                let mut cases =
                    Vec::from_iter(cases.iter().map(|it| (it.value.bits() & mask, it.target)));
                // spirv-val lets a number stand twice, and then the first wins.
                let mut taken = FxHashSet::default();
                cases.retain(|it| taken.insert(it.0));
                let free = (0..=mask).find(|it| !taken.contains(it));
                if let Some(free) = free.filter(|_| self.takes(Form::SharedCases)) {
                    cases.push((free, default));
                }
                switch(&selector, default, &cases)
            }
            Flow::Return => ("ret void".to_owned(), Vec::new()),
            Flow::ReturnValue(value) => (format!("ret {}", self.value(value)?), Vec::new()),
            Flow::Unreachable => ("unreachable".to_owned(), Vec::new()),
            Flow::Abort { op, .. } => return Err(Unspellable::new(op)),
        };
        let headers = targets.iter().filter_map(|&it| cfg.block(it));
        let mut repeated =
            headers.filter(|&it| dominators.is_reachable(index) && dominators.dominates(it, index));
        if let Some(header) = repeated.next()
            && let Some(hint) = self.loop_hint(function.blocks[header].terminator.merge.as_ref())
        {
            let (hint, own) = (self.node(format_args!("!{{{hint}}}")), self.metadata.len());
            let node = self.node(format_args!("distinct !{{!{own}, {hint}}}"));
            text += &format!(", !llvm.loop {node}");
        }
        self.statement(text);
        Ok(targets)
    }

    fn conditional(
        &mut self,
        id: Id,
        [then, otherwise]: [Id; 2],
        weights: Option<[u32; 2]>,
    ) -> Result<Jump> {
        if let Some(test) = self.definitions.get(&id).copied()
            && test.op == Op::ULessThan
            && let [selector, bound] = self.operands(test)?
            && let Some(count @ 2..=MOST_CASES) = bound.bits
            && self.takes(Form::SharedCases)
        {
            let cases = Vec::from_iter((0..count).map(|it| (it, then)));
            return Ok(switch(&selector, otherwise, &cases));
        }
        let mut condition = self.value(id)?;
        if self.takes(Form::Freeze) {
            condition = self.emit(&BOOL, format_args!("freeze {condition}"));
        }
        if self.takes(Form::Expect) {
            condition = self.intrinsic("expect", &[condition, Value::number(&BOOL, 1)])?;
        }
        if self.takes(Form::BoolSwitches) {
            return Ok(switch(&condition, otherwise, &[(1, then)]));
        }
        let mut text = format!("br {condition}, {}, {}", label(then), label(otherwise));
        if let Some([first, second]) = weights.map(|it| it.map(u32::cast_signed)) {
            let node = format!("!{{!\"branch_weights\", i32 {first}, i32 {second}}}");
            text += &format!(", !prof {}", self.node(node));
        }
        Ok((text, vec![then, otherwise]))
    }

    fn loop_hint(&mut self, merge: Option<&Merge>) -> Option<&'static str> {
        let control = match merge {
            Some(Merge::Loop { control, .. }) => *control,
            _ => LoopControl::None,
        };
        if self.takes(Form::LoopMetadata) {
            Some(match () {
                () if control.contains(LoopControl::Unroll) => r#"!"llvm.loop.unroll.enable""#,
                () if control.contains(LoopControl::PartialCount) => r#"!"llvm.loop.unroll.full""#,
                () => r#"!"llvm.loop.unroll.disable""#,
            })
        } else {
            (self.takes(Form::UnrollCounts)).then_some(r#"!"llvm.loop.unroll.count", i32 2"#)
        }
    }

    /// Tells the optimizer what holds in a block that only one side of a branch leads to.
    pub(crate) fn assume_condition(&mut self, function: &Function, cfg: &Cfg, index: usize) {
        if let [from] = *cfg.branches().predecessors(index)
            && from < index
            && let Flow::Conditional {
                condition,
                then,
                otherwise,
                ..
            } = function.blocks[from].terminator.flow
            && then == function.blocks[index].label
            && then != otherwise
            && let Ok(condition) = self.value(condition)
            && self.takes(Form::Assume)
        {
            _ = self.call_intrinsic("llvm.assume", &Ty::Void, &[condition]);
        }
    }

    /// LLVM wants an entry for each edge, where SPIR-V has one for each predecessor.
    pub(crate) fn phis(
        &mut self,
        function: &Function,
        index: usize,
        edges: &[usize],
    ) -> Result<()> {
        let block = &function.blocks[index];
        for (position, param) in block.params.iter().enumerate() {
            let mut entries = Vec::new();
            for from in edges.iter().map(|&it| &function.blocks[it]) {
                let argument = from.terminator.args_for(block.label).get(position);
                let value = self.value(*argument.ok_or_else(Unspellable::malformed)?)?;
                self.spend(value.text.len())?;
                entries.push(format!("[ {}, %b{} ]", value.text, from.label.get()));
            }
            let Value { ty, text, .. } = self.value(param.id)?;
            match entries.is_empty() {
                true => self.statement(format_args!(
                    "{text} = select i1 true, {ty} undef, {ty} undef"
                )),
                false => self.statement(format_args!("{text} = phi {ty} {}", entries.join(", "))),
            }
        }
        Ok(())
    }
}
