//! Prints the IR: regions nested, block parameters for phis, and decorations beside their targets.

use std::fmt::{self, Display, Formatter};

use crate::cfg::{Cfg, RegionKind, Regions};
use crate::disassemble::Notation;
use crate::spec::{FunctionControl, LoopControl, Op, Section, SelectionControl};
use crate::{
    Block, Flow, Function, Id, IdMap, Instruction, InstructionRef, Line, Merge, Module, Param,
    Target,
};

/// Deeper nesting is not indented further, so that the text grows no faster than the module.
const MAX_DEPTH: usize = 32;

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut printer = Printer {
            module: self,
            notation: Notation::new(self.size_hint()),
            f,
            depth: 0,
        };
        let mut defined = IdMap::new(self.size_hint());
        self.for_each_instruction(|instruction| {
            printer.notation.learn(instruction);
            instruction.id.and_then(|id| defined.insert(id, ()));
        });

        writeln!(printer.f, "; Version: {}", self.version)?;
        let (mut result, mut done) = (Ok(()), false);
        self.for_each_instruction(|instruction| {
            done |= matches!(
                instruction.op,
                Op::Function | Op::GraphEntryPointARM | Op::GraphARM
            );
            // A name or decoration stands beside its target, if it has one.
            let is_beside = matches!(
                instruction.op.leading_section(),
                Some(Section::Names | Section::Annotations)
            ) && instruction
                .uses()
                .next()
                .is_some_and(|target| defined.contains(target));
            if !done && !is_beside {
                result = result.and_then(|()| printer.instruction(instruction, None));
            }
        });
        result?;
        self.functions
            .iter()
            .try_for_each(|function| printer.function(function))?;
        printer.instructions(&self.graphs)
    }
}

struct Printer<'a, 'f> {
    module: &'a Module,
    notation: Notation,
    f: &'a mut Formatter<'f>,
    depth: usize,
}

/// What is left to print of a function.
#[derive(Clone, Copy)]
enum Step {
    Block(usize),
    Region(usize),
    Close,
}

impl Printer<'_, '_> {
    /// Prints a line, then the names and decorations of `id`: those of members on lines of their own.
    fn line(&mut self, text: impl Display, id: Option<Id>, line: Option<Line>) -> fmt::Result {
        let (module, indent) = (self.module, 2 * self.depth.min(MAX_DEPTH));
        write!(self.f, "{:indent$}{text}", "")?;
        let names = id.map_or(&[][..], |id| module.names.within(id));
        let decorations = id.map_or(&[][..], |id| module.decorations.within(id));
        let mut notes: Vec<_> = names
            .iter()
            .map(|(target, name)| (target.member, format!("{name:?}")))
            .collect();
        notes.extend(
            decorations
                .iter()
                .map(|(Target { member, .. }, annotation)| (*member, annotation.to_string())),
        );
        notes.extend(
            line.map(|Line { file, line, column }| (None, format!("at {file}:{line}:{column}"))),
        );
        notes.sort_by_key(|(member, _)| *member);
        for notes in notes.chunk_by(|a, b| a.0 == b.0) {
            match notes[0].0 {
                Some(member) => write!(self.f, "\n{:indent$}    member {member}", "")?,
                None => write!(self.f, " ")?,
            }
            write!(self.f, " [{}]", list(notes, |(_, note)| note))?;
        }
        writeln!(self.f)
    }

    fn instruction(&mut self, instruction: InstructionRef<'_>, line: Option<Line>) -> fmt::Result {
        let text = self.notation.display(instruction).to_string();
        self.line(text, instruction.id, line)
    }

    fn instructions<'i>(
        &mut self,
        instructions: impl IntoIterator<Item = &'i Instruction>,
    ) -> fmt::Result {
        instructions
            .into_iter()
            .try_for_each(|instruction| self.instruction(instruction.view(), instruction.line))
    }

    fn interleaved(&mut self, function: &Function, anchor: Option<Id>) -> fmt::Result {
        self.instructions(function.interleaved.get(&anchor).into_iter().flatten())
    }

    /// What the heading of a function or block leaves unsaid of its parameters.
    fn params(&mut self, function: &Function, params: &[Param]) -> fmt::Result {
        for &Param { id, line, .. } in params {
            self.interleaved(function, Some(id))?;
            if line.is_some()
                || !self.module.names.within(id).is_empty()
                || !self.module.decorations.within(id).is_empty()
            {
                self.line(format_args!("parameter {id}"), Some(id), line)?;
            }
        }
        Ok(())
    }

    fn open(&mut self, heading: impl Display) -> fmt::Result {
        self.line(format_args!("{heading} {{"), None, None)?;
        self.depth += 1;
        Ok(())
    }

    fn close(&mut self) -> fmt::Result {
        self.depth -= 1;
        self.line("}", None, None)
    }

    fn function(&mut self, function: &Function) -> fmt::Result {
        let Function {
            id,
            result,
            control,
            ..
        } = *function;
        let (params, control) = (
            typed(&function.params),
            hint(control, FunctionControl::None),
        );
        writeln!(self.f)?;
        self.line(
            format_args!("function {id}({params}) -> {result}{control} {{"),
            Some(id),
            function.line,
        )?;
        self.depth += 1;
        self.params(function, &function.params)?;

        // What stands directly in each region, and last in the function itself, by block order.
        let regions = Regions::new(function, &Cfg::new(function));
        let top = regions.all().len();
        let mut contents = vec![Vec::new(); top + 1];
        for block in 0..function.blocks.len() {
            let (mut step, mut region) = (Step::Block(block), regions.innermost(block));
            while let Some(index) = region
                && regions.all()[index].entry == block
            {
                contents[index].insert(0, step);
                (step, region) = (Step::Region(index), regions.all()[index].parent);
            }
            contents[region.unwrap_or(top)].push(step);
        }

        let mut stack: Vec<Step> = contents[top].drain(..).rev().collect();
        while let Some(step) = stack.pop() {
            match step {
                Step::Block(index) => {
                    self.block(function, index, regions.dominators().is_reachable(index))?
                }
                Step::Close => self.close()?,
                Step::Region(index) => {
                    let region = regions.all()[index];
                    // A selection opens at its header's terminator, so `block` does that.
                    match region.kind {
                        RegionKind::Loop => self.open("loop")?,
                        RegionKind::Continue => self.open("continue")?,
                        _ => {}
                    }
                    stack.extend((region.kind != RegionKind::Arm).then_some(Step::Close));
                    stack.extend(contents[index].drain(..).rev());
                }
            }
        }
        self.interleaved(function, None)?;
        self.close()?;
        self.instructions(&function.trailing)
    }

    fn block(&mut self, function: &Function, index: usize, is_reachable: bool) -> fmt::Result {
        let block @ Block {
            label, terminator, ..
        } = &function.blocks[index];
        self.interleaved(function, Some(*label))?;
        let params = if block.params.is_empty() {
            String::new()
        } else {
            format!("({})", typed(&block.params))
        };
        let remark = if is_reachable { "" } else { " unreachable" };
        self.line(
            format_args!("{label}{params}:{remark}"),
            Some(*label),
            block.line,
        )?;

        self.depth += 1;
        self.params(function, &block.params)?;
        self.instructions(&block.body)?;
        let (flow, merge) = (
            self.flow(block),
            terminator.merge.as_ref().map(merge).unwrap_or_default(),
        );
        let opens = is_reachable && matches!(terminator.merge, Some(Merge::Selection { .. }));
        if opens {
            self.depth -= 1;
            self.open(if matches!(terminator.flow, Flow::Switch { .. }) {
                "switch"
            } else {
                "selection"
            })?;
        }
        self.line(format_args!("{flow}{merge}"), None, terminator.line)?;
        self.depth -= usize::from(!opens);
        Ok(())
    }

    fn flow(&self, Block { terminator, .. }: &Block) -> String {
        // A switch may name one block thousands of times, so only the first edge shows its arguments.
        let mut unshown: std::collections::BTreeSet<_> = terminator.args.keys().collect();
        let mut edge = |target: &Id| match unshown.remove(target) {
            true => format!(
                "{target}({})",
                list(terminator.args_for(*target), |arg| arg)
            ),
            false if terminator.args.contains_key(target) => format!("{target}(..)"),
            false => target.to_string(),
        };
        match &terminator.flow {
            Flow::Branch(target) => format!("branch {}", edge(target)),
            Flow::Conditional {
                condition,
                then,
                otherwise,
                weights,
            } => {
                let weights =
                    weights.map(|[then, otherwise]| format!(", weights {then}:{otherwise}"));
                format!(
                    "if {condition} then {} else {}{}",
                    edge(then),
                    edge(otherwise),
                    weights.unwrap_or_default()
                )
            }
            Flow::Switch {
                selector,
                default,
                cases,
            } => {
                let mut text = format!("on {selector}: default -> {}", edge(default));
                for case in cases {
                    text += &format!(
                        ", {} -> {}",
                        self.notation.case(*selector, &case.value),
                        edge(&case.target)
                    );
                }
                text
            }
            Flow::Return => "return".to_owned(),
            Flow::ReturnValue(value) => format!("return {value}"),
            Flow::Unreachable => "unreachable".to_owned(),
            Flow::Abort { op, operands } => InstructionRef {
                op: *op,
                ty: None,
                id: None,
                operands,
            }
            .to_string(),
        }
    }
}

fn merge(merge: &Merge) -> String {
    match merge {
        Merge::Selection { block, control } => format!(
            "; merge at {block}{}",
            hint(*control, SelectionControl::None)
        ),
        Merge::Loop {
            block,
            continue_target,
            control,
            parameters,
        } => {
            let parameters: String = parameters.iter().map(|word| format!(" {word}")).collect();
            format!(
                "; merge at {block}, continue at {continue_target}{}{parameters}",
                hint(*control, LoopControl::None)
            )
        }
    }
}

fn hint<T: Display + PartialEq>(control: T, none: T) -> String {
    if control == none {
        String::new()
    } else {
        format!(", {control}")
    }
}

fn typed(params: &[Param]) -> String {
    list(params, |Param { id, ty, .. }| format!("{id}: {ty}"))
}

fn list<'a, T, D: Display>(items: &'a [T], item: impl Fn(&'a T) -> D) -> String {
    let items: Vec<_> = items.iter().map(|each| item(each).to_string()).collect();
    items.join(", ")
}
