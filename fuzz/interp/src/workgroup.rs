//! Runs the invocations of a workgroup in turn, each up to the next point at which they meet.

use std::mem;

use spvtrip_codec::Instruction;
use spvtrip_codec::spec::{ExecutionMode, MemorySemantics, Op, Scope};

use crate::machine::{Invocation, Machine};
use crate::races::Space;
use crate::value::Trust;
use crate::{Outcome, Stop};

/// The largest workgroup that common devices have.
pub(crate) const MAX_INVOCATIONS: u32 = 1024;

/// The instruction at which all of `members` wait, if they have come to it through the same calls.
fn meeting<'m>(members: &[Invocation<'m>]) -> Option<(&'m Instruction, Scope)> {
    let first = members.first()?;
    let is_there = |it: &Invocation<'_>| it.waits.is_some() && it.position().eq(first.position());
    first.waits.filter(|_| members.iter().all(is_there))
}

fn all_same(members: &[Invocation<'_>], key: fn(&Invocation<'_>) -> u64) -> bool {
    members.iter().all(|it| key(it) == key(&members[0]))
}

impl<'m> Machine<'m> {
    pub(crate) fn run(&mut self) -> Result<Outcome, Stop> {
        let count: u32 = self.workgroup_size.iter().product();
        let mut all = Vec::with_capacity(count as usize);
        for index in 0..count {
            self.start(index)?;
            self.resume()?;
            all.push(self.suspend());
        }
        while all.iter().any(|it| it.waits.is_some()) {
            self.meet(&mut all)?;
            for invocation in &mut all {
                if invocation.waits.is_none() && !invocation.has_ended() {
                    self.own = mem::take(invocation);
                    self.resume()?;
                    *invocation = self.suspend();
                }
            }
        }
        self.own = all.swap_remove(0);
        self.outcome()
    }

    /// Takes the running invocation out of the machine. One of several has no outputs, and so needs
    /// no memory once it has ended.
    fn suspend(&mut self) -> Invocation<'m> {
        let own = mem::take(&mut self.own);
        if !own.has_ended() || !self.races.are_possible() {
            return own;
        }
        own.objects.iter().for_each(|&it| self.memory.free(it));
        Invocation::default()
    }

    /// Lets at least one waiting invocation go on.
    fn meet(&mut self, all: &mut [Invocation<'m>]) -> Result<(), Stop> {
        let size = self.lane().map(|(size, _)| size as usize);
        let is_uniform = all_same(all, |it| it.path.merged);
        if let Some((instruction, scope)) = meeting(all)
            && (is_uniform || scope == Scope::Workgroup)
        {
            // A kernel has no merge blocks that would tell.
            if !is_uniform && !self.is_kernel {
                self.doubt(format_args!(
                    "`{}` may be in divergent control flow",
                    instruction.view()
                ));
            }
            all.iter_mut().for_each(|it| it.path.whole = 0);
            return match (scope, size) {
                (Scope::Workgroup, _) => self.release(instruction, scope, all),
                (_, Some(size)) => {
                    (all.chunks_mut(size)).try_for_each(|it| self.release(instruction, scope, it))
                }
                (_, None) => all.iter_mut().try_for_each(|it| self.release_alone(it)),
            };
        }

        // Those that are deepest inside constructs go first, so that they may catch up with the others.
        let depth = |it: &Invocation<'_>| {
            it.waits
                .filter(|it| it.1 != Scope::Workgroup)
                .map(|_| it.path.depth())
        };
        let Some(deepest) = all.iter().filter_map(depth).max() else {
            let (instruction, _) = all
                .iter()
                .find_map(|it| it.waits)
                .ok_or_else(Stop::malformed)?;
            return Err(Stop::Undefined(format!(
                "only some invocations reach `{}`",
                instruction.view()
            )));
        };
        let reconverges = self.has_mode(ExecutionMode::SubgroupUniformControlFlowKHR)
            || self.has_mode(ExecutionMode::MaximallyReconvergesKHR);
        for members in all.chunks_mut(size.unwrap_or(1)) {
            let is_together = all_same(members, |it| it.path.whole)
                || reconverges && all_same(members, |it| it.path.merged);
            match meeting(members).filter(|_| is_together && size.is_some()) {
                Some((instruction, scope)) if depth(&members[0]) == Some(deepest) => {
                    self.release(instruction, scope, members)?
                }
                _ => (members.iter_mut().filter(|it| depth(it) == Some(deepest)))
                    .try_for_each(|it| self.release_alone(it))?,
            }
        }
        Ok(())
    }

    /// Executes the instruction at which all invocations of a scope wait.
    fn release(
        &mut self,
        instruction: &Instruction,
        scope: Scope,
        members: &mut [Invocation<'m>],
    ) -> Result<(), Stop> {
        if instruction.op == Op::ControlBarrier {
            let mut spaces = [false; 3];
            for member in members.iter_mut() {
                member.waits = None;
                let fences = &mut member.fences[usize::from(scope != Scope::Workgroup)];
                let fences = Space::ordered_by(MemorySemantics(mem::take(fences)));
                spaces = std::array::from_fn(|it| spaces[it] || fences[it]);
            }
            self.races.barrier(
                spaces,
                (scope != Scope::Workgroup).then_some(members[0].index),
            );
            return Ok(());
        }
        let results = self.group_results(instruction.view(), members)?;
        let (id, ty) = instruction
            .id
            .zip(instruction.ty)
            .ok_or_else(Stop::malformed)?;
        members
            .iter_mut()
            .zip(results)
            .try_for_each(|(member, mut cells)| {
                self.within(member, |machine| {
                    machine.relax_result(instruction.view(), &mut cells);
                    machine.define(id, ty, cells)
                })
            })
    }

    /// Executes an instruction for an invocation of which it is not fixed who takes part with it.
    fn release_alone(&mut self, member: &mut Invocation<'m>) -> Result<(), Stop> {
        let instruction = member.waits.map(|it| it.0);
        let (id, ty) = instruction.and_then(|it| it.id.zip(it.ty)).ok_or_else(|| {
            Stop::Inexact("it is not fixed which invocations a subgroup's barrier waits for".into())
        })?;
        self.within(member, |machine| {
            let cells = machine.blank(ty, Trust::Inexact)?;
            machine.define(id, ty, cells)
        })
    }

    /// Does `work` as a waiting invocation, which then waits no more.
    fn within(
        &mut self,
        member: &mut Invocation<'m>,
        work: impl FnOnce(&mut Self) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        mem::swap(&mut self.own, member);
        self.own.waits = None;
        let result = work(self);
        mem::swap(&mut self.own, member);
        result
    }
}
