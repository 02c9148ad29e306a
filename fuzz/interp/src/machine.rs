//! The state of a run, and one invocation's way through blocks and calls.

use std::collections::BTreeMap;
use std::fmt::Display;

use rustc_hash::{FxHashMap, FxHashSet};
use spvtrip_codec::spec::{ExecutionMode, Op, Scope};
use spvtrip_codec::{
    Block, Declaration, EntryPoint, Flow, Function, Id, Instruction, Module, Param, Terminator,
};

use crate::convergence::Path;
use crate::device::DeviceMemory;
use crate::llvm::{Promises, Purity};
use crate::memory::Memory;
use crate::ops::image::Texture;
use crate::races::Races;
use crate::types::Types;
use crate::value::{Cell, Cells, Value};
use crate::{Inputs, Interface, Slot, Stop};

pub(crate) struct Machine<'m> {
    pub(crate) module: &'m Module,
    pub(crate) entry: &'m EntryPoint,
    pub(crate) inputs: &'m Inputs,
    pub(crate) is_kernel: bool,
    pub(crate) functions: FxHashMap<Id, &'m Function>,
    pub(crate) blocks: FxHashMap<Id, &'m Block>,
    pub(crate) types: Types,
    pub(crate) workgroup_size: [u32; 3],
    /// The variables of which each invocation has its own.
    pub(crate) private: Vec<&'m Declaration>,
    /// The values that all invocations share. If there is only one, it holds them itself.
    pub(crate) shared: FxHashMap<Id, Value>,
    /// Why a global has no value. That matters only if an invocation uses it.
    pub(crate) obstacles: FxHashMap<Id, Stop>,
    /// The object that holds each slot.
    pub(crate) bound: BTreeMap<Slot, usize>,
    /// The buffers that a variable has claimed.
    pub(crate) claimed: FxHashSet<Slot>,
    pub(crate) textures: Vec<Texture>,
    /// Its slots are filled in only when the module is described and not run.
    pub(crate) interface: Interface,
    pub(crate) is_describing: bool,
    pub(crate) relaxed: FxHashSet<Id>,

    pub(crate) memory: Memory,
    pub(crate) device: DeviceMemory,
    pub(crate) races: Races,
    pub(crate) promises: Promises,
    /// The running invocation.
    pub(crate) own: Invocation<'m>,
    pub(crate) is_discarded: bool,
    pub(crate) steps: u64,
    pub(crate) longest: u64,
    pub(crate) lapse: Option<String>,
    pub(crate) doubt: Option<String>,
}

#[derive(Default)]
pub(crate) struct Invocation<'m> {
    /// Its `LocalInvocationIndex`.
    pub(crate) index: u32,
    /// No function is recursive (specification 2.16.1), so each id has one value at a time.
    pub(crate) values: FxHashMap<Id, Value>,
    stack: Vec<Frame<'m>>,
    /// Those of its global variables, and then those of the running functions.
    pub(crate) objects: Vec<usize>,
    pub(crate) purity: Purity,
    /// The instruction at which it waits for the other invocations of a scope.
    pub(crate) waits: Option<(&'m Instruction, Scope)>,
    /// The semantics of its memory barriers since the last control barrier: those that reach the
    /// workgroup, and those that reach its subgroup.
    pub(crate) fences: [u32; 2],
    pub(crate) path: Path,
    steps: u64,
}

/// A call that has yet to return.
struct Frame<'m> {
    function: &'m Function,
    block: &'m Block,
    next: usize,
    first_object: usize,
    /// The caller's id for the result.
    result: Option<Id>,
    /// The caller's, which holds again after the return.
    purity: Purity,
}

impl Invocation<'_> {
    pub(crate) fn has_ended(&self) -> bool {
        self.stack.is_empty()
    }

    /// Where each of its calls is.
    pub(crate) fn position(&self) -> impl Iterator<Item = (Id, usize)> {
        self.stack.iter().map(|it| (it.block.label, it.next))
    }
}

/// How deep calls may be nested.
const MAX_CALLS: usize = 1024;

impl<'m> Machine<'m> {
    pub(crate) fn value(&self, id: Id) -> Result<&Value, Stop> {
        self.value_in(&self.own, id)
    }

    pub(crate) fn value_in<'a>(
        &'a self,
        invocation: &'a Invocation<'_>,
        id: Id,
    ) -> Result<&'a Value, Stop> {
        (invocation.values.get(&id).or_else(|| self.shared.get(&id))).ok_or_else(|| {
            let obstacle = self.obstacles.get(&id).cloned();
            obstacle.unwrap_or_else(|| Stop::Unsupported(format!("{id} has no value")))
        })
    }

    /// Gives `id` its value. All else relies on values having as many scalars as their types.
    pub(crate) fn define(&mut self, id: Id, ty: Id, mut cells: Cells) -> Result<(), Stop> {
        let shape = self.types.get(ty)?;
        if shape.cells != cells.len() {
            return Err(Stop::malformed());
        }
        if shape.has_relaxed_member || !self.relaxed.is_empty() {
            self.relax_value(id, ty, &mut cells)?;
        }
        self.spend(cells.len() as u64)?;
        self.own.values.insert(id, Value { ty, cells });
        Ok(())
    }

    pub(crate) fn spend(&mut self, steps: u64) -> Result<(), Stop> {
        self.own.steps = self.own.steps.saturating_add(steps);
        if self.own.steps > self.inputs.fuel {
            Err(Stop::OutOfFuel)
        } else {
            Ok(())
        }
    }

    /// Notes undefined behaviour from which the run can go on.
    pub(crate) fn lapse(&mut self, what: impl Display) {
        self.lapse.get_or_insert_with(|| what.to_string());
    }

    /// Notes what a device need not put up with.
    pub(crate) fn doubt(&mut self, what: impl Display) {
        self.doubt.get_or_insert_with(|| what.to_string());
    }

    pub(crate) fn has_mode(&self, mode: ExecutionMode) -> bool {
        let mut modes = self.module.modes.iter();
        modes.any(|it| it.function == self.entry.function && it.mode == mode)
    }

    pub(crate) fn function(&self, id: Option<Id>) -> Result<&'m Function, Stop> {
        (id.and_then(|id| self.functions.get(&id).copied())).ok_or_else(Stop::malformed)
    }

    /// Starts a call, once the parameters have their values.
    pub(crate) fn enter(&mut self, function: &'m Function, result: Option<Id>) -> Result<(), Stop> {
        let stack = &mut self.own.stack;
        if stack.len() == MAX_CALLS || stack.iter().any(|it| it.function.id == function.id) {
            return Err(Stop::unsupported(
                "recursion, or calls that are nested too deep",
            ));
        }
        let block = function.blocks.first();
        stack.push(Frame {
            function,
            block: block.ok_or_else(|| Stop::unsupported("a call of an imported function"))?,
            next: 0,
            first_object: self.own.objects.len(),
            result,
            purity: self.own.purity,
        });
        self.own.path.call(result.unwrap_or(function.id));
        self.promise_call(function)
    }

    /// Runs the invocation until it ends or waits.
    pub(crate) fn resume(&mut self) -> Result<(), Stop> {
        let before = self.own.steps;
        while self.own.waits.is_none()
            && let Some(frame) = self.own.stack.last_mut()
        {
            let (block, next) = (frame.block, frame.next);
            frame.next += 1;
            self.spend(1)?;
            match block.body.get(next) {
                Some(instruction) => self
                    .step(instruction)
                    .map_err(|stop| locate(stop, instruction))?,
                None => self.leave(block)?,
            }
        }
        self.steps += self.own.steps - before;
        self.longest = self.longest.max(self.own.steps);
        let others = u64::from(self.workgroup_size.iter().product::<u32>()) - 1;
        if self.steps
            > self
                .inputs
                .fuel
                .saturating_add((self.inputs.fuel / 10).saturating_mul(others))
        {
            return Err(Stop::TooLong);
        }
        Ok(())
    }

    fn step(&mut self, instruction: &'m Instruction) -> Result<(), Stop> {
        if instruction.op == Op::FunctionCall {
            let callee = self.function(instruction.id_at(0))?;
            self.pass(&callee.params, instruction.view().uses().skip(2))?;
            self.assign_origins(&callee.params)?;
            return self.enter(callee, instruction.id);
        } else if let Some(scope) = self.scope_to_wait_for(instruction.view())? {
            self.own.waits = Some((instruction, scope));
            return Ok(());
        }
        match (
            self.execute(instruction.view())?,
            instruction.id.zip(instruction.ty),
        ) {
            (Some(mut cells), Some((id, ty))) => {
                if !self.relaxed.is_empty() {
                    self.relax_result(instruction.view(), &mut cells);
                }
                self.define(id, ty, cells)
            }
            _ => Ok(()),
        }
    }

    /// Executes the terminator of the running block.
    fn leave(&mut self, block: &'m Block) -> Result<(), Stop> {
        let terminator = &block.terminator;
        if let Flow::Abort {
            op: Op::Kill | Op::TerminateInvocation,
            ..
        } = terminator.flow
        {
            self.is_discarded = true;
            self.own.stack.clear();
            return Ok(());
        }
        let target = self.successor(terminator)?;
        let frame = self.own.stack.pop().ok_or_else(Stop::malformed)?;
        if let Some(target) = target {
            let next = *self.blocks.get(&target).ok_or_else(Stop::malformed)?;
            self.own.stack.push(Frame {
                block: next,
                next: 0,
                ..frame
            });
            if self.races.are_possible() {
                self.own.path.branch(block, target);
            }
            return self.pass(&next.params, terminator.args_for(target).iter().copied());
        }
        if let (&Flow::ReturnValue(value), Some(result)) = (&terminator.flow, frame.result) {
            let (function, mut cells) = (frame.function, self.value(value)?.cells.clone());
            self.relax_value(function.id, function.result, &mut cells)?;
            self.define(result, function.result, cells)?;
        }
        (self.own.objects.drain(frame.first_object..)).for_each(|object| self.memory.free(object));
        self.own.purity = frame.purity;
        self.own.path.end_call();
        Ok(())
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
}

fn locate(stop: Stop, instruction: &Instruction) -> Stop {
    let located = |what| format!("{what} at `{}`", instruction.view());
    match stop {
        Stop::Undefined(what) => Stop::Undefined(located(what)),
        Stop::Race(what) => Stop::Race(located(what)),
        other => other,
    }
}
