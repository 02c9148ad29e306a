//! Writes functions, and turns block arguments back into `OpPhi`.

use super::{Sink, Writer};
use crate::spec::Op;
use crate::{Block, Flow, Function, Id, Merge, Terminator};

/// The arguments that one block passes to another.
struct Edge<'a> {
    to: Id,
    from: Id,
    args: &'a [Id],
}

impl<S: Sink> Writer<'_, S> {
    pub(super) fn function(&mut self, function: &Function) {
        self.may_repeat_line = self.spelling.repeat_lines && !function.blocks.is_empty();
        self.at(function.line);
        self.define(Some(function.result), function.id);
        self.put(function.control)
            .put(function.ty)
            .end(Op::Function);
        for param in &function.params {
            self.interleaved(function, Some(param.id));
            self.at(param.line);
            self.define(Some(param.ty), param.id)
                .end(Op::FunctionParameter);
        }

        let mut edges = Vec::new();
        for Block {
            label, terminator, ..
        } in &function.blocks
        {
            edges.extend(terminator.args.iter().map(|(&to, args)| Edge {
                to,
                from: *label,
                args,
            }));
        }
        edges.sort_by_key(|edge| edge.to);
        for block in &function.blocks {
            self.interleaved(function, Some(block.label));
            self.at(block.line);
            self.define(None, block.label).end(Op::Label);
            if !block.params.is_empty() {
                let start = edges.partition_point(|edge| edge.to < block.label);
                let end = edges.partition_point(|edge| edge.to <= block.label);
                self.phis(function, block, &mut edges[start..end]);
            }
            block
                .body
                .iter()
                .for_each(|instruction| self.instruction(instruction));
            self.terminator(&block.terminator);
        }

        self.interleaved(function, None);
        self.end(Op::FunctionEnd);
        function
            .trailing
            .iter()
            .for_each(|instruction| self.instruction(instruction));
    }

    #[inline]
    fn interleaved(&mut self, function: &Function, anchor: Option<Id>) {
        if let Some(instructions) = function.interleaved.get(&anchor) {
            instructions
                .iter()
                .for_each(|instruction| self.instruction(instruction));
        }
    }

    fn phis(&mut self, function: &Function, block: &Block, edges: &mut [Edge<'_>]) {
        for (position, param) in block.params.iter().enumerate() {
            self.interleaved(function, Some(param.id));
            self.at(param.line);
            if self.spelling.shuffle_phis {
                self.rng.shuffle(edges);
            }
            self.define(Some(param.ty), param.id);
            for edge in &*edges {
                if let Some(&value) = edge.args.get(position) {
                    self.put(value).put(edge.from);
                }
            }
            self.end(Op::Phi);
        }
    }

    fn terminator(&mut self, terminator: &Terminator) {
        self.at(terminator.line);
        match &terminator.merge {
            Some(Merge::Selection { block, control }) => {
                self.put(*block).put(*control).end(Op::SelectionMerge)
            }
            Some(Merge::Loop {
                block,
                continue_target,
                control,
                parameters,
            }) => {
                self.put(*block).put(*continue_target).put(*control);
                self.all(parameters).end(Op::LoopMerge);
            }
            None => {}
        }
        let op = match &terminator.flow {
            Flow::Branch(target) => self.put(*target).is(Op::Branch),
            Flow::Conditional {
                condition,
                then,
                otherwise,
                weights,
            } => {
                self.all([condition, then, otherwise]);
                self.all(weights.iter().flatten()).is(Op::BranchConditional)
            }
            Flow::Switch {
                selector,
                default,
                cases,
            } => {
                self.put(*selector).put(*default);
                for case in cases {
                    self.all(case.value.words()).put(case.target);
                }
                Op::Switch
            }
            Flow::Return => Op::Return,
            Flow::ReturnValue(value) => self.put(*value).is(Op::ReturnValue),
            Flow::Unreachable => Op::Unreachable,
            Flow::Abort { op, operands } => self.all(operands).is(*op),
        };
        self.end(op);
        // A line marker reaches no further than the end of its block.
        self.line = None;
    }
}
