//! Reads a function, from `OpFunction` to `OpFunctionEnd`.

use std::mem;

use super::At;
use super::phis::Phis;
use crate::spec::{FunctionControl, LoopControl, Op, SelectionControl};
use crate::{
    Block, Case, Error, Flow, Function, Id, IdMap, Instruction, Line, Merge, Param, Rule,
    Terminator,
};

/// The function that is being read. The lists are scratch space, from which the IR gets copies of
/// exactly the right size.
#[derive(Default)]
pub(super) struct Body {
    function: Option<Function>,
    blocks: Vec<Block>,
    /// The label and line of the open block.
    label: Option<(Id, Option<Line>)>,
    params: Vec<Param>,
    instructions: Vec<Instruction>,
    merge: Option<Merge>,
    phis: Phis,
}

fn take<T>(scratch: &mut Vec<T>) -> Vec<T> {
    let mut exact = Vec::with_capacity(scratch.len());
    exact.append(scratch);
    exact
}

impl Body {
    pub(super) fn is_open(&self) -> bool {
        self.function.is_some()
    }

    pub(super) fn open(&mut self, at: At<'_>, line: Option<Line>) {
        let mut f = at.fields();
        let control = FunctionControl(f.word());
        let function = Function::new(f.result(), f.ty(), f.id());
        self.function = Some(Function {
            control,
            line,
            ..function
        });
    }

    #[inline]
    pub(super) fn check_no_merge_waits(&self, at: At<'_>) -> Result<(), Error> {
        match self.merge {
            Some(_) => Err(at.error(
                Rule::MergePlacement,
                "stands between a merge instruction and its branch",
            )),
            None => Ok(()),
        }
    }

    /// Reads an instruction of the open function, and at its end adds it to `functions`.
    #[inline(always)]
    pub(super) fn read(
        &mut self,
        at: At<'_>,
        line: &mut Option<Line>,
        debug_sets: &IdMap<()>,
        functions: &mut Vec<Function>,
    ) -> Result<(), Error> {
        let op = at.instruction.op;
        if !op.is_terminator() {
            self.check_no_merge_waits(at)?;
        }
        match self.label {
            Some(_) if !op.shapes_a_function() => {
                self.instructions.push(at.instruction.to_instruction(*line))
            }
            Some(label) => self.in_block(at, label, line, debug_sets)?,
            None => return self.between_blocks(at, *line, debug_sets, functions),
        }
        Ok(())
    }

    fn in_block(
        &mut self,
        at: At<'_>,
        (label, label_line): (Id, Option<Line>),
        line: &mut Option<Line>,
        debug_sets: &IdMap<()>,
    ) -> Result<(), Error> {
        let mut f = at.fields();
        match at.instruction.op {
            Op::Phi => {
                if let Some(other) = self
                    .instructions
                    .iter()
                    .find(|other| !is_debug_info(other, debug_sets))
                {
                    return Err(at.error(
                        Rule::PhiPlacement,
                        format!("comes after an {} in its block", other.op),
                    ));
                }
                self.interleave(Some(f.result()));
                self.phis.add(self.blocks.len(), self.params.len(), at);
                self.params.push(Param {
                    id: f.result(),
                    ty: f.ty(),
                    line: *line,
                });
            }
            Op::SelectionMerge => {
                self.merge = Some(Merge::Selection {
                    block: f.id(),
                    control: SelectionControl(f.word()),
                })
            }
            Op::LoopMerge => {
                self.merge = Some(Merge::Loop {
                    block: f.id(),
                    continue_target: f.id(),
                    control: LoopControl(f.word()),
                    parameters: f.literals(),
                });
            }
            op if op.is_terminator() => {
                // A line marker reaches no further than the end of its block.
                let terminator = Terminator {
                    merge: self.merge.take(),
                    line: line.take(),
                    ..read_flow(at)?.into()
                };
                let (params, body) = (take(&mut self.params), take(&mut self.instructions));
                self.blocks.push(Block {
                    label,
                    params,
                    body,
                    terminator,
                    line: label_line,
                });
                self.label = None;
            }
            _ => {
                return Err(at.error(
                    Rule::FunctionLayout,
                    format!("comes before the block {label} has a terminator"),
                ));
            }
        }
        Ok(())
    }

    fn between_blocks(
        &mut self,
        at: At<'_>,
        line: Option<Line>,
        debug_sets: &IdMap<()>,
        functions: &mut Vec<Function>,
    ) -> Result<(), Error> {
        let f = at.fields();
        match at.instruction.op {
            Op::Label => {
                self.interleave(Some(f.result()));
                self.label = Some((f.result(), line));
            }
            Op::FunctionParameter if self.blocks.is_empty() => {
                self.interleave(Some(f.result()));
                self.function().params.push(Param {
                    id: f.result(),
                    ty: f.ty(),
                    line,
                });
            }
            Op::FunctionParameter => {
                return Err(at.error(Rule::FunctionLayout, "comes after a block"));
            }
            Op::Function => {
                return Err(at.error(Rule::FunctionLayout, "comes inside another function"));
            }
            Op::FunctionEnd => {
                self.interleave(None);
                self.phis.distribute(&mut self.blocks)?;
                self.function().blocks = take(&mut self.blocks);
                functions.extend(self.function.take());
            }
            _ => {
                let instruction = at.instruction.to_instruction(line);
                if !is_debug_info(&instruction, debug_sets) {
                    return Err(at.error(Rule::FunctionLayout, "stands outside any block"));
                }
                self.instructions.push(instruction);
            }
        }
        Ok(())
    }

    fn function(&mut self) -> &mut Function {
        self.function
            .as_mut()
            .expect("only an open function is read")
    }

    /// Files the debug-info instructions that were read last as standing before `anchor`.
    fn interleave(&mut self, anchor: Option<Id>) {
        if !self.instructions.is_empty() {
            let instructions = mem::take(&mut self.instructions);
            self.function().interleaved.insert(anchor, instructions);
        }
    }
}

fn is_debug_info(instruction: &Instruction, debug_sets: &IdMap<()>) -> bool {
    instruction.op.is_extended()
        && instruction
            .id_at(0)
            .is_some_and(|set| debug_sets.contains(set))
}

fn read_flow(at: At<'_>) -> Result<Flow, Error> {
    let mut f = at.fields();
    Ok(match at.instruction.op {
        Op::Branch => Flow::Branch(f.id()),
        Op::BranchConditional => Flow::Conditional {
            condition: f.id(),
            then: f.id(),
            otherwise: f.id(),
            weights: match f.rest()[..] {
                [] => None,
                [then, otherwise] => Some([then.word(), otherwise.word()]),
                _ => return Err(at.error(Rule::Operands, "must have two branch weights or none")),
            },
        },
        Op::Switch => Flow::Switch {
            selector: f.id(),
            default: f.id(),
            cases: f
                .repeated(|f| Case {
                    value: f.literals(),
                    target: f.id(),
                })
                .collect(),
        },
        Op::Return => Flow::Return,
        Op::ReturnValue => Flow::ReturnValue(f.id()),
        Op::Unreachable => Flow::Unreachable,
        op => Flow::Abort {
            op,
            operands: f.rest(),
        },
    })
}
