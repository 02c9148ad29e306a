//! What the runnable profiles have in place of the usual families of a feature, whose results would
//! differ between implementations.

mod floats;
mod subgroups;
mod workgroups;

use spvtrip_codec::spec::Op;

use super::{Group, action, images};
use crate::generator::Generator;
use crate::{Feature as F, Profile};

/// The families that any statement may be of.
#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group(Some(F::Images), &[action(images::exact::fetch), action(images::exact::sample)]),
    Group(Some(F::StorageImages), &[action(images::exact::access)]),
    Group(Some(F::MathLibrary), &[action(floats::expression)]),
    Group(Some(F::VectorLibrary), &[action(floats::expression)]),
    Group(Some(F::VectorProducts), &[action(floats::expression)]),
];

impl Generator<'_> {
    /// What the profile is for, at the top level of the entry point, where all invocations are together.
    pub(in crate::generator) fn exact_statement(&mut self) {
        let (start, before) = (self.body.scope, self.size());
        match self.plan.profile {
            Profile::RunnableWorkgroup => self.in_uniform_flow(workgroups::exchange),
            Profile::RunnableSubgroup => (0..self.choices.between(1, 3))
                .for_each(|_| self.in_uniform_flow(subgroups::operation)),
            Profile::RunnableFloats => floats::expression(self),
            Profile::RunnableGraphics | Profile::RunnableResources => {
                let features = self.plan.features | self.plan.apart;
                (self.plan.profile.variation().more & features)
                    .iter()
                    .for_each(|it| self.instruction_of(it));
                self.instruction_of(F::Fragment);
                if self.is_due(F::MemoryQualifiers) {
                    self.instruction_of(F::Buffers);
                }
            }
            _ => return,
        }
        // The families that the profile brings along would crowd these out.
        (self.plan.required.iter()).for_each(|it| self.instruction_of(it));
        self.required_instruction();
        self.record(start);
        // The other features keep their room, until the module is twice the size that was planned.
        self.stage.budget = (self.stage.budget + self.size() - before)
            .min(2 * self.plan.budget)
            .max(self.stage.budget);
    }

    /// Adds `work` here, or in a loop, a selection or a function that all invocations go through alike.
    fn in_uniform_flow(&mut self, work: fn(&mut Generator<'_>)) {
        let recorded = |g: &mut Generator<'_>| {
            let start = g.body.scope;
            work(g);
            g.record(start);
        };
        match self.choices.below(6) {
            3 => {
                let plan = self.canonical_plan(3);
                self.simple_loop(plan, None, |g, _, _| {
                    recorded(g);
                    None
                });
            }
            4 => {
                let (bool, condition) = (self.bool(), self.agreed_word());
                let (bit, zero) = (self.masked(condition, 1), self.uint_constant(0));
                let condition = self.op(Op::IEqual, bool, operands![bit, zero]);
                let has_else = self.choices.one_in(2);
                self.if_else(condition, has_else, |g, _| recorded(g));
            }
            5 if self.has(F::Calls) => {
                let callee = self.define_function(recorded);
                self.call_known(callee);
                // Other calls might not be in uniform control flow.
                self.stage.callees.pop();
            }
            _ => recorded(self),
        }
    }
}
