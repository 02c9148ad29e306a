//! A kernel's arbitrary control flow, which is often irreducible.

use smallvec::SmallVec;
use spvtrip_codec::spec::Op;

use super::Label;
use super::counts::ROUNDS;
use crate::Feature;
use crate::generator::Generator;
use crate::generator::scope::Value;
use crate::generator::types::Ty;

impl Generator<'_> {
    /// A chain of blocks that is entered at two of them, and in which each block also branches to
    /// any other. The chain keeps every block after its dominators. Each branch backward spends
    /// fuel, so the whole ends.
    pub(super) fn cycle(&mut self) {
        let (uint, bool, zero, one) = (
            self.uint(),
            self.bool(),
            self.uint_constant(0),
            self.uint_constant(1),
        );
        let (spent, limit) = (self.private_local(zero), self.uint_constant(ROUNDS));
        let count = self.choices.between(2, 4) as usize;
        // The last label is the way out.
        let labels: SmallVec<[Label; 5]> = (0..=count).map(|_| self.label()).collect();
        let carried = self
            .has(Feature::Phis)
            .then(|| self.any_carried(self.body.scope).ty);

        let (condition, side_door) = (self.condition(), self.choices.pick(&labels[1..count]));
        let (outside, is_dead) = (self.body.scope, self.body.is_dead);
        self.fork_carrying(condition, [labels[0], side_door], carried);
        self.body.trips *= ROUNDS;
        for (index, &label) in labels.iter().enumerate() {
            // Not all of the block's edges are known, so only what came before is sure to dominate it.
            (self.body.scope, self.body.is_dead) = (outside, is_dead);
            self.open_block(self.id_of(label));
            if let Some(ty) = carried {
                let phi = self.add_block_parameter(ty);
                self.keep(phi);
            }
            let Some(&next) = labels.get(index + 1) else {
                break;
            };
            (0..self.choices.below(3)).for_each(|_| self.instruction());
            self.record(outside);

            let others = (0..=count).filter(|&other| other != index + 1);
            let other = self.choices.among(others).unwrap_or(0);
            let condition = if other > index {
                self.condition()
            } else {
                let before = self.op(Op::Load, uint, operands![spent]);
                let after = self.op(Op::IAdd, uint, operands![before, one]);
                self.effect(Op::Store, operands![spent, after]);
                self.op(Op::ULessThan, bool, operands![after, limit])
            };
            self.fork_carrying(condition, [labels[other], next], carried);
        }
        self.body.trips /= ROUNDS;
    }

    fn fork_carrying(&mut self, condition: Value, targets: [Label; 2], carried: Option<Ty>) {
        self.fork(condition, targets, None);
        for (target, ty) in targets.into_iter().zip(carried.into_iter().cycle()) {
            let argument = self.value_in(self.body.scope, ty);
            self.pass(self.body.blocks.len() - 1, target, argument);
        }
    }
}
