//! Reads a function, from `OpFunction` to `OpFunctionEnd`.

use std::collections::BTreeMap;
use std::mem;

use super::fields::Fields;
use super::phis::Phis;
use crate::spec::{FunctionControl, LoopControl, Op, SelectionControl};
use crate::{
    Block, Case, Error, Flow, Function, Id, IdMap, Instruction, Line, Merge, Param, Rule,
    Terminator,
};

/// The function that is being read. The lists are scratch space, from which the IR gets copies of
/// exactly the right size.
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

#[inline(always)]
fn take<T>(scratch: &mut Vec<T>) -> Vec<T> {
    if scratch.is_empty() {
        return Vec::new();
    }
    // Copying a long list costs more than growing a new one.
    if size_of_val(&scratch[..]) > 1 << 16 {
        scratch.shrink_to_fit();
        return mem::take(scratch);
    }
    let mut exact = Vec::with_capacity(scratch.len());
    exact.append(scratch);
    exact
}

impl Body {
    /// Starts with room for a usual function in a module of so many words, which is cheaper than
    /// growing to it.
    pub(super) fn new(words: usize) -> Self {
        Self {
            function: None,
            blocks: Vec::with_capacity((words / 64).min(32)),
            label: None,
            params: Vec::new(),
            instructions: Vec::with_capacity((words / 8).min(128)),
            merge: None,
            phis: Phis::default(),
        }
    }

    pub(super) fn is_open(&self) -> bool {
        self.function.is_some()
    }

    pub(super) fn open(&mut self, f: &mut Fields<'_>, line: Option<Line>) {
        let control = FunctionControl(f.word());
        let function = Function::new(f.result(), f.result_type(), f.id());
        self.function = Some(Function {
            control,
            line,
            ..function
        });
    }

    #[inline]
    pub(super) fn check_no_merge_waits(&self, f: &mut Fields<'_>) -> Result<(), Error> {
        match self.merge {
            Some(_) => Err(f.error(
                Rule::MergePlacement,
                "stands between a merge instruction and its branch",
            )),
            None => Ok(()),
        }
    }

    /// Whether a block is open, and has not come to its merge instruction.
    #[inline(always)]
    pub(super) fn takes_any_instruction(&self) -> bool {
        self.label.is_some() && self.merge.is_none()
    }

    /// Adds a generic instruction to the open block.
    #[inline(always)]
    pub(super) fn add(&mut self, f: &mut Fields<'_>, line: Option<Line>) {
        f.add_to(&mut self.instructions, line);
    }

    /// Reads any other instruction of the open function, and at its end adds it to `functions`.
    #[inline(always)]
    pub(super) fn read(
        &mut self,
        f: &mut Fields<'_>,
        line: &mut Option<Line>,
        debug_sets: &IdMap<()>,
        functions: &mut Vec<Function>,
    ) -> Result<(), Error> {
        if !f.op.is_terminator() {
            self.check_no_merge_waits(f)?;
        }
        match self.label {
            Some(label) => self.in_block(f, label, line, debug_sets),
            None => self.between_blocks(f, *line, debug_sets, functions),
        }
    }

    fn in_block(
        &mut self,
        f: &mut Fields<'_>,
        (label, label_line): (Id, Option<Line>),
        line: &mut Option<Line>,
        debug_sets: &IdMap<()>,
    ) -> Result<(), Error> {
        match f.op {
            Op::Phi => {
                if let Some(other) = self
                    .instructions
                    .iter()
                    .find(|other| !is_debug_info(other, debug_sets))
                {
                    return Err(f.error(
                        Rule::PhiPlacement,
                        format!("comes after an {} in its block", other.op),
                    ));
                }
                self.interleave(Some(f.result()));
                self.phis.add(self.blocks.len(), self.params.len(), f);
                self.params.push(Param {
                    id: f.result(),
                    ty: f.result_type(),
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
                    parameters: f.rest().iter().map(|operand| operand.word()).collect(),
                });
            }
            op if op.is_terminator() => {
                // A line marker reaches no further than the end of its block.
                let terminator = Terminator {
                    merge: self.merge.take(),
                    line: line.take(),
                    flow: read_flow(f)?,
                    args: BTreeMap::new(),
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
                return Err(f.error(
                    Rule::FunctionLayout,
                    format!("comes before the block {label} has a terminator"),
                ));
            }
        }
        Ok(())
    }

    fn between_blocks(
        &mut self,
        f: &mut Fields<'_>,
        line: Option<Line>,
        debug_sets: &IdMap<()>,
        functions: &mut Vec<Function>,
    ) -> Result<(), Error> {
        match f.op {
            Op::Label => {
                self.interleave(Some(f.result()));
                self.label = Some((f.result(), line));
            }
            Op::FunctionParameter if self.blocks.is_empty() => {
                self.interleave(Some(f.result()));
                self.function().params.push(Param {
                    id: f.result(),
                    ty: f.result_type(),
                    line,
                });
            }
            Op::FunctionParameter => {
                return Err(f.error(Rule::FunctionLayout, "comes after a block"));
            }
            Op::Function => {
                return Err(f.error(Rule::FunctionLayout, "comes inside another function"));
            }
            Op::FunctionEnd => {
                self.interleave(None);
                self.phis.distribute(&mut self.blocks)?;
                self.function().blocks = take(&mut self.blocks);
                functions.extend(self.function.take());
            }
            _ => {
                self.add(f, line);
                if !(self.instructions.last()).is_some_and(|it| is_debug_info(it, debug_sets)) {
                    return Err(f.error(Rule::FunctionLayout, "stands outside any block"));
                }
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

#[inline(always)]
fn read_flow(f: &mut Fields<'_>) -> Result<Flow, Error> {
    Ok(match f.op {
        Op::Branch => Flow::Branch(f.id()),
        Op::BranchConditional => Flow::Conditional {
            condition: f.id(),
            then: f.id(),
            otherwise: f.id(),
            weights: match *f.words() {
                [] => None,
                [then, otherwise] => Some([then, otherwise]),
                _ => return Err(f.error(Rule::Operands, "must have two branch weights or none")),
            },
        },
        Op::Switch => {
            let (selector, default) = (f.id(), f.id());
            let cases = f.repeated(|f| Case {
                value: f.case(selector),
                target: f.id(),
            });
            Flow::Switch {
                selector,
                default,
                cases: cases.collect(),
            }
        }
        Op::Return => Flow::Return,
        Op::ReturnValue => Flow::ReturnValue(f.id()),
        Op::Unreachable => Flow::Unreachable,
        op => Flow::Abort {
            op,
            operands: f.rest(),
        },
    })
}
