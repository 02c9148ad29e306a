//! The state of an invocation, and its way through blocks and calls.

use std::collections::BTreeMap;
use std::fmt::Display;

use rustc_hash::{FxHashMap, FxHashSet};
use spvtrip_codec::spec::Op;
use spvtrip_codec::{Block, Flow, Function, Id, Instruction, Module, Param, Terminator};

use crate::device::DeviceMemory;
use crate::llvm::{Promises, Purity};
use crate::memory::Memory;
use crate::types::Types;
use crate::value::{Cell, Cells, Trust, Value};
use crate::{Byte, Inputs, Outcome, Slot, Stop};

pub(crate) struct Machine<'m> {
    pub(crate) module: &'m Module,
    pub(crate) inputs: &'m Inputs,
    pub(crate) is_kernel: bool,
    pub(crate) types: Types,
    pub(crate) memory: Memory,
    pub(crate) device: DeviceMemory,
    /// No function is recursive (specification 2.16.1), so each id has one value at a time.
    pub(crate) values: FxHashMap<Id, Value>,
    /// Why a global has no value. That matters only if the invocation uses it.
    pub(crate) obstacles: FxHashMap<Id, Stop>,
    /// The object that holds each slot.
    pub(crate) bound: BTreeMap<Slot, usize>,
    pub(crate) sizes: BTreeMap<Slot, usize>,
    /// The objects of the running functions' variables.
    pub(crate) locals: Vec<usize>,
    pub(crate) promises: Promises,
    pub(crate) relaxed: FxHashSet<Id>,
    pub(crate) steps: u64,
    pub(crate) lapse: Option<String>,
}

/// A call that has yet to return.
struct Frame<'m> {
    function: &'m Function,
    block: &'m Block,
    next: usize,
    first_local: usize,
    /// The caller's id for the result.
    result: Option<Id>,
    /// The caller's, which holds again after the return.
    purity: Purity,
}

impl<'m> Machine<'m> {
    pub(crate) fn value(&self, id: Id) -> Result<&Value, Stop> {
        self.values.get(&id).ok_or_else(|| {
            let obstacle = self.obstacles.get(&id).cloned();
            obstacle.unwrap_or_else(|| Stop::Unsupported(format!("{id} has no value")))
        })
    }

    /// Gives `id` its value. All else relies on values having as many scalars as their types.
    pub(crate) fn define(&mut self, id: Id, ty: Id, mut cells: Cells) -> Result<(), Stop> {
        if self.types.get(ty)?.cells != cells.len() {
            return Err(Stop::malformed());
        }
        self.spend(cells.len() as u64)?;
        self.relax_value(id, ty, &mut cells)?;
        self.values.insert(id, Value { ty, cells });
        Ok(())
    }

    pub(crate) fn spend(&mut self, steps: u64) -> Result<(), Stop> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > self.inputs.fuel {
            Err(Stop::OutOfFuel)
        } else {
            Ok(())
        }
    }

    /// Notes undefined behaviour from which the run can go on.
    pub(crate) fn lapse(&mut self, what: impl Display) {
        self.lapse.get_or_insert_with(|| what.to_string());
    }

    pub(crate) fn run(mut self, entry: Id) -> Result<Outcome, Stop> {
        let all = &self.module.functions;
        let functions: FxHashMap<_, _> =
            all.iter().map(|function| (function.id, function)).collect();
        let blocks = all.iter().flat_map(|function| &function.blocks);
        let blocks: FxHashMap<_, _> = blocks.map(|block| (block.label, block)).collect();
        let mut running = FxHashSet::default();
        let enter = |id: Option<Id>, result, first_local, purity| {
            let function = *id
                .and_then(|id| functions.get(&id))
                .ok_or_else(Stop::malformed)?;
            let block = function
                .blocks
                .first()
                .ok_or_else(|| Stop::unsupported("a call of an imported function"))?;
            Ok(Frame {
                function,
                block,
                next: 0,
                first_local,
                result,
                purity,
            })
        };

        let mut stack = vec![enter(Some(entry), None, 0, Purity::default())?];
        self.promise_call(stack[0].function)?;
        while let Some(frame) = stack.last_mut() {
            self.spend(1)?;
            let (block, terminator) = (frame.block, &frame.block.terminator);
            if let Some(instruction) = block.body.get(frame.next) {
                frame.next += 1;
                if instruction.op != Op::FunctionCall {
                    self.step(instruction)
                        .map_err(|stop| locate(stop, instruction))?;
                    continue;
                }
                let callee = enter(
                    instruction.id_at(0),
                    instruction.id,
                    self.locals.len(),
                    self.promises.purity,
                )?;
                if callee.function.id == entry || !running.insert(callee.function.id) {
                    return Err(Stop::unsupported("recursion"));
                }
                self.pass(&callee.function.params, instruction.view().uses().skip(2))?;
                self.assign_origins(&callee.function.params)?;
                self.promise_call(callee.function)?;
                stack.push(callee);
            } else if let Some(target) = self.successor(terminator)? {
                (frame.block, frame.next) = (blocks.get(&target).ok_or_else(Stop::malformed)?, 0);
                self.pass(
                    &frame.block.params,
                    terminator.args_for(target).iter().copied(),
                )?;
            } else {
                if let (&Flow::ReturnValue(value), Some(result)) = (&terminator.flow, frame.result)
                {
                    let (function, mut cells) = (frame.function, self.value(value)?.cells.clone());
                    self.relax_value(function.id, function.result, &mut cells)?;
                    self.define(result, function.result, cells)?;
                }
                self.locals
                    .drain(frame.first_local..)
                    .for_each(|object| self.memory.free(object));
                self.promises.purity = frame.purity;
                running.remove(&frame.function.id);
                stack.pop();
            }
        }
        Ok(self.outcome())
    }

    fn step(&mut self, instruction: &Instruction) -> Result<(), Stop> {
        match (
            self.execute(instruction.view())?,
            instruction.id.zip(instruction.ty),
        ) {
            (Some(cells), Some((id, ty))) => self.define(id, ty, cells),
            _ => Ok(()),
        }
    }

    /// Sets parameters all at once, as one argument may be another parameter.
    fn pass(&mut self, params: &[Param], args: impl Iterator<Item = Id>) -> Result<(), Stop> {
        let args: Vec<_> = args
            .map(|arg| Ok(self.value(arg)?.cells.clone()))
            .collect::<Result<_, _>>()?;
        params
            .iter()
            .zip(args)
            .try_for_each(|(param, cells)| self.define(param.id, param.ty, cells))
    }

    /// Where a terminator goes, or `None` if it returns.
    fn successor(&self, terminator: &Terminator) -> Result<Option<Id>, Stop> {
        let decider = |id: Id| -> Result<Cell, Stop> {
            self.value(id)?
                .scalar()?
                .decides(format_args!("the branch on {id}"))
        };
        Ok(match terminator.flow {
            Flow::Branch(target) => Some(target),
            Flow::Conditional {
                condition,
                then,
                otherwise,
                ..
            } => Some(if decider(condition)?.bits != 0 {
                then
            } else {
                otherwise
            }),
            Flow::Switch {
                selector,
                default,
                ref cases,
            } => {
                let selector = decider(selector)?;
                let case = cases
                    .iter()
                    .find(|case| selector.scalar.known(case.value.bits().into()) == selector);
                Some(case.map_or(default, |case| case.target))
            }
            Flow::Return | Flow::ReturnValue(_) => None,
            Flow::Unreachable => return Err(Stop::Undefined("OpUnreachable is reached".into())),
            Flow::Abort { op, .. } => return Err(Stop::unsupported(op)),
        })
    }

    fn outcome(self) -> Outcome {
        let byte = |&(byte, trust): &(u8, Trust)| match trust {
            Trust::Known => Byte::Known(byte),
            Trust::Undefined => Byte::Undefined,
            _ => Byte::Inexact,
        };
        let contents =
            |(&slot, &object)| (slot, self.memory.object(object).iter().map(byte).collect());
        Outcome {
            buffers: self.bound.iter().map(contents).collect(),
            device: self
                .device
                .written()
                .map(|(address, it)| (address, byte(it)))
                .collect(),
            steps: self.steps,
            lapse: self.lapse,
        }
    }
}

fn locate(stop: Stop, instruction: &Instruction) -> Stop {
    match stop {
        Stop::Undefined(what) => Stop::Undefined(format!("{what} at `{}`", instruction.view())),
        other => other,
    }
}
