//! Compares two functions: first the shape of their code, and if that is the same, every operand.

use rustc_hash::{FxHashMap, FxHashSet};
use spvtrip_codec::spec::Op;
use spvtrip_codec::{Flow, Function, Id, Instruction, Merge, Number, Operand};

use super::Matcher;
use super::normal_form::{Edge, Local, NormalForm, Position, Run};
use crate::compare::report::Topic;

/// Two functions whose runs correspond one to one.
struct Alignment<'m> {
    old: NormalForm<'m>,
    new: NormalForm<'m>,
    /// The first blocks of corresponding runs, in the order in which they were reached.
    order: Vec<(usize, usize)>,
    counterpart: FxHashMap<usize, usize>,
    /// The corresponding edges into each run of the input.
    arrivals: FxHashMap<usize, Vec<(Edge<'m>, Edge<'m>)>>,
}

impl Alignment<'_> {
    fn corresponds(&self, old: Position, new: Position) -> bool {
        self.counterpart.get(&old.0) == Some(&new.0) && old.1 == new.1
    }
}

/// A terminator without its labels and hints.
fn exit(flow: &Flow) -> Instruction {
    match flow {
        Flow::Branch(_) => Instruction::statement(Op::Branch, [0; 0]),
        Flow::Conditional { condition, .. } => {
            Instruction::statement(Op::BranchConditional, [*condition])
        }
        Flow::Switch { selector, .. } => Instruction::statement(Op::Switch, [*selector]),
        Flow::Return => Instruction::statement(Op::Return, [0; 0]),
        Flow::ReturnValue(value) => Instruction::statement(Op::ReturnValue, [*value]),
        Flow::Unreachable => Instruction::statement(Op::Unreachable, [0; 0]),
        Flow::Abort { op, operands } => Instruction::statement(*op, operands.iter().copied()),
    }
}

/// A merge declaration without its labels.
fn hints(merge: &Merge) -> Instruction {
    match merge {
        Merge::Selection { control, .. } => Instruction::statement(Op::SelectionMerge, [*control]),
        Merge::Loop {
            control,
            parameters,
            ..
        } => {
            let parameters = parameters.iter().map(|&word| Operand::from(word));
            Instruction::statement(
                Op::LoopMerge,
                [(*control).into()].into_iter().chain(parameters),
            )
        }
    }
}

/// The opcodes of a run.
fn outline(run: &Run<'_>) -> Vec<Op> {
    let code = run.instructions.iter().map(|instruction| instruction.op);
    code.chain([exit(&run.last.terminator.flow).op]).collect()
}

fn case_values(flow: &Flow) -> Vec<&Number> {
    let Flow::Switch { cases, .. } = flow else {
        return Vec::new();
    };
    let mut values: Vec<_> = cases.iter().map(|case| &case.value).collect();
    values.sort();
    values
}

impl<'m> Matcher<'_, 'm> {
    pub(super) fn function(&mut self, before: &'m Function, after: &'m Function) {
        let place = self.a.place(before.id);
        let control =
            |function: &Function| Instruction::statement(Op::Function, [function.control]);
        self.instruction(control(before).view(), control(after).view(), || {
            place.clone()
        });
        self.pair(before.ty, after.ty);
        before
            .params
            .iter()
            .zip(&after.params)
            .for_each(|(x, y)| self.decorations(x.id, y.id));
        match (before.blocks.is_empty(), after.blocks.is_empty()) {
            (true, true) => {}
            (true, false) => self.report.gained(&place, "a body", "a body"),
            (false, true) => _ = self.report.lost(&place, "its body", "its body"),
            (false, false) => match self.align(before, after, &place.phrase) {
                Some(alignment) => self.code(&alignment, &place.phrase),
                None => self.cut_short = true,
            },
        }
    }

    /// Follows the edges of both functions together, and reports the first place where they part.
    fn align(
        &mut self,
        before: &'m Function,
        after: &'m Function,
        function: &str,
    ) -> Option<Alignment<'m>> {
        let (old, new) = (
            NormalForm::new(self.a, before),
            NormalForm::new(self.b, after),
        );
        let mut order = vec![(0, 0)];
        let (mut counterpart, mut taken) =
            (FxHashMap::from_iter([(0, 0)]), FxHashSet::from_iter([0]));
        let mut arrivals = FxHashMap::<_, Vec<_>>::default();
        let mut next = 0;
        while let Some(&(x, y)) = order.get(next) {
            next += 1;
            let (run, other) = (old.runs.get(&x)?, new.runs.get(&y)?);
            let block = format!("the block {} of {function}", before.blocks[x].label);
            self.same_shape(run, other, &block)?;
            if let (Flow::Conditional { .. }, [then, otherwise], [new_then, new_otherwise]) =
                (&run.last.terminator.flow, &run.edges[..], &other.edges[..])
            {
                let is_alike = |x: &Edge<'_>, y: &Edge<'_>| {
                    old.runs.get(&x.block).map(outline) == new.runs.get(&y.block).map(outline)
                };
                if !is_alike(then, new_then)
                    && is_alike(then, new_otherwise)
                    && is_alike(otherwise, new_then)
                {
                    let sentence = format!(
                        "in {function}, the branch at the end of {} swapped its targets",
                        run.last.label
                    );
                    self.report.add("branch swapped its targets", sentence);
                    return None;
                }
            }
            for (&edge, &other) in run.edges.iter().zip(&other.edges) {
                if !counterpart.contains_key(&edge.block) && taken.insert(other.block) {
                    counterpart.insert(edge.block, other.block);
                    order.push((edge.block, other.block));
                } else if counterpart.get(&edge.block) != Some(&other.block) {
                    let (from, to) = (run.last.label, before.blocks[edge.block].label);
                    self.report.add(
                        "control flow changed",
                        format!(
                            "in {function}, the branch from {from} to {to} now leads elsewhere"
                        ),
                    );
                    return None;
                }
                arrivals.entry(edge.block).or_default().push((edge, other));
            }
        }
        Some(Alignment {
            old,
            new,
            order,
            counterpart,
            arrivals,
        })
    }

    /// Checks that two runs have the same opcodes and the same ways out.
    fn same_shape(&mut self, run: &Run<'_>, other: &Run<'_>, block: &str) -> Option<()> {
        let (old, new) = (&run.instructions[..], &other.instructions[..]);
        let same = old
            .iter()
            .zip(new)
            .take_while(|(x, y)| x.op == y.op)
            .count();
        let (flow, new_flow) = (&run.last.terminator.flow, &other.last.terminator.flow);
        let (end, new_end) = (exit(flow).op, exit(new_flow).op);
        let (key, sentence) = match (old.get(same), new.get(same)) {
            (Some(x), Some(y)) if old.len() == new.len() => (
                format!("{} became {}", x.op, y.op),
                format!("in {block}, `{}` became `{}`", x.view(), y.view()),
            ),
            _ if end != new_end => (
                "control flow changed".to_owned(),
                format!("{block} ended with {end} and now ends with {new_end}"),
            ),
            (Some(x), _) if old.len() > new.len() => (
                format!("block lost {}", x.op),
                format!("{block} lost `{}`", x.view()),
            ),
            (_, Some(y)) => (
                format!("block gained {}", y.op),
                format!("{block} gained `{}`", y.view()),
            ),
            _ if case_values(flow) != case_values(new_flow) => {
                let list = |flow| {
                    case_values(flow)
                        .into_iter()
                        .map(Number::bits)
                        .collect::<Vec<_>>()
                };
                (
                    "switch changed cases".to_owned(),
                    format!(
                        "the cases of the switch in {block} changed from {:?} to {:?}",
                        list(flow),
                        list(new_flow)
                    ),
                )
            }
            _ => return Some(()),
        };
        self.report.add(key, sentence);
        None
    }

    fn code(&mut self, alignment: &Alignment<'m>, function: &str) {
        let mut phis = FxHashSet::default();
        for (x, y) in &alignment.order {
            let (run, other) = (&alignment.old.runs[x], &alignment.new.runs[y]);
            let (end, new_end) = (
                exit(&run.last.terminator.flow),
                exit(&other.last.terminator.flow),
            );
            let instructions = run
                .instructions
                .iter()
                .copied()
                .zip(other.instructions.iter().copied());
            for (before, after) in instructions.chain([(&end, &new_end)]) {
                let place =
                    || Topic::new("instruction", format!("`{}` in {function}", before.view()));
                let uses = self
                    .instruction(before.view(), after.view(), place)
                    .unwrap_or_default();
                self.values(alignment, uses, &mut phis, place);
                before
                    .id
                    .into_iter()
                    .zip(after.id)
                    .for_each(|(x, y)| self.decorations(x, y));
            }
            self.headers(alignment, run, other, function);
        }
    }

    /// Checks that each pair of ids is one value, following phis back to their inputs.
    fn values(
        &mut self,
        alignment: &Alignment<'m>,
        mut pairs: Vec<(Id, Id)>,
        phis: &mut FxHashSet<(Id, Id)>,
        user: impl Fn() -> Topic,
    ) {
        pairs.reverse();
        let Alignment {
            old, new, arrivals, ..
        } = alignment;
        while let Some((x, y)) = pairs.pop() {
            let (x, y) = (old.resolve(x), new.resolve(y));
            match (old.locals.get(&x), new.locals.get(&y)) {
                (None, None) => self.pair(x, y),
                (Some(Local::Param(i)), Some(Local::Param(j))) if i == j => {}
                (Some(&Local::Instruction(at)), Some(&Local::Instruction(to)))
                    if alignment.corresponds(at, to) => {}
                (Some(&Local::Phi(block, i)), Some(&Local::Phi(other, j)))
                    if alignment.corresponds((block, 0), (other, 0)) =>
                {
                    if phis.insert((x, y)) {
                        let edges = arrivals.get(&block).into_iter().flatten();
                        pairs.extend(edges.filter_map(|(edge, other)| {
                            Some((*edge.args.get(i)?, *other.args.get(j)?))
                        }));
                        self.decorations(x, y);
                    }
                }
                _ => {
                    let (used, uses) = (self.a.place(x).phrase, self.b.op(y));
                    let sentence = format!(
                        "{} depended on {used}, and now depends on the output's {uses} {y}",
                        user().phrase
                    );
                    self.report.add("an operand is another value", sentence);
                }
            }
        }
    }

    /// Compares the constructs that two runs start, and their branch weights.
    fn headers(
        &mut self,
        alignment: &Alignment<'m>,
        run: &Run<'_>,
        other: &Run<'_>,
        function: &str,
    ) {
        let place = |noun| {
            Topic::new(
                noun,
                format!("the {noun} at {} in {function}", run.last.label),
            )
        };
        let weights = |run: &Run<'_>| match run.last.terminator.flow {
            Flow::Conditional { weights, .. } => {
                weights.map(|[then, otherwise]| format!("{then}:{otherwise}"))
            }
            _ => None,
        };
        match (weights(run), weights(other)) {
            (Some(old), Some(new)) => self.report.compare(&place("branch"), "weights", old, new),
            (Some(old), None) => {
                self.report
                    .lost(&place("branch"), "weights", format!("its weights {old}"))
                    .minor = true
            }
            (None, Some(new)) => {
                self.report
                    .gained(&place("branch"), "weights", format!("the weights {new}"))
            }
            (None, None) => {}
        }

        for (noun, is_loop) in [("loop", true), ("selection", false)] {
            let of_kind = |merge: &&&Merge| merge.continue_target().is_some() == is_loop;
            let (mut old, mut new) = (
                run.merges.iter().filter(of_kind),
                other.merges.iter().filter(of_kind),
            );
            loop {
                match (old.next(), new.next()) {
                    (None, None) => break,
                    (Some(_), None) => _ = self.report.missing(&place(noun)),
                    (None, Some(_)) => self.report.extra(&place(noun)),
                    (Some(x), Some(y)) => {
                        self.instruction(hints(x).view(), hints(y).view(), || place(noun));
                        let is_same = match (
                            alignment.old.position(x.block()),
                            alignment.new.position(y.block()),
                        ) {
                            (Some(at), Some(to)) => alignment.corresponds(at, to),
                            (at, to) => at == to,
                        };
                        if !is_same {
                            self.report.add(
                                format!("{noun} merges elsewhere"),
                                format!("{} no longer merges at {}", place(noun).phrase, x.block()),
                            );
                        }
                    }
                }
            }
        }
    }
}
