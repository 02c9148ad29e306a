//! Selections and switches.

use smallvec::SmallVec;
use spvtrip_codec::spec::SelectionControl;
use spvtrip_codec::{Case, Flow, Merge, Number};

use super::{Label, Phis};
use crate::Feature;
use crate::generator::Generator;
use crate::generator::types::Scalar;

impl Generator<'_> {
    /// Makes the open block fit to be a header, and gives its merge declaration.
    fn begin_header(&mut self, merge: Label) -> Option<Merge> {
        if !self.has(Feature::HeaderValues) || self.choices.one_in(4) {
            let header = self.label();
            self.jump(header);
            self.enter_bare(header);
        }
        let control = match self.wants(Feature::Hints, 3) {
            true => self
                .choices
                .pick(&[SelectionControl::Flatten, SelectionControl::DontFlatten]),
            false => SelectionControl::None,
        };
        Some(Merge::Selection {
            block: self.id_of(merge),
            control,
        })
    }

    pub(super) fn selection(&mut self) {
        let (condition, merge) = (self.condition(), self.label());
        let (declaration, outside) = (self.begin_header(merge), self.body.scope);
        let targets = if self.wants(Feature::EqualTargets, 5) {
            [if self.choices.one_in(2) {
                self.label()
            } else {
                merge
            }; 2]
        } else {
            match self.choices.below(5) {
                0 | 1 => [self.label(), merge],
                2 | 3 => [self.label(), self.label()],
                _ => [merge, self.label()],
            }
        };
        self.fork(condition, targets, declaration);

        let [first, second] = targets;
        if first != merge {
            self.arm(first, merge, second != first);
        }
        if second != merge && second != first {
            self.arm(second, merge, false);
        }
        self.enter_merge(merge, outside, Phis::Usual);
    }

    fn arm(&mut self, label: Label, merge: Label, others_follow: bool) {
        self.enter(label);
        self.nested();
        self.maybe_leave(merge, others_follow);
        self.jump(merge);
    }

    pub(super) fn switch(&mut self) {
        let scalar = self.any_scalar(Scalar::is_int);
        let (ty, merge) = (self.number(scalar, 1), self.label());
        let mut selector = self.computed(ty);
        let is_dense = !self.choices.one_in(4);
        if is_dense {
            selector = self.masked(selector, 7);
        }
        let (declaration, outside) = (self.begin_header(merge), self.body.scope);

        // A case may only fall through to the one that is listed next (specification 2.11.2), so
        // the arms are listed in order if any does, and otherwise literals go to any target.
        let falls = self.wants(Feature::Fallthrough, 2);
        let shares = self.has(Feature::Fallthrough);
        let arms: SmallVec<[Label; 4]> = (0..self.choices.between(1, 4))
            .map(|_| self.label())
            .collect();
        let default = if self.choices.one_in(3) {
            merge
        } else {
            self.choices.pick(&arms)
        };
        let mut targets = SmallVec::<[Label; 8]>::new();
        for &arm in arms.iter().filter(|&&arm| arm != default) {
            let literals = 1 + usize::from(shares && self.choices.one_in(4));
            targets.extend(std::iter::repeat_n(arm, literals));
        }
        while shares && !falls && targets.len() < 8 && self.choices.one_in(2) {
            targets.push(if self.choices.one_in(3) {
                merge
            } else {
                self.choices.pick(&arms)
            });
        }

        // An odd step visits each of eight literals once.
        let (first, step) = (self.choices.below(8), self.choices.pick(&[1, 7, 3]));
        let high = if is_dense {
            0
        } else {
            self.literal(scalar).bits() & !7
        };
        let cases = (0..).zip(&targets).map(|(index, &target)| Case {
            value: Number::new(
                high | u64::from((first + index * step) % 8),
                scalar.width().into(),
                scalar.is_signed(),
            ),
            target: self.id_of(target),
        });
        let flow = Flow::Switch {
            selector: selector.id,
            default: self.id_of(default),
            cases: cases.collect(),
        };
        targets.push(default);
        self.end_block(flow, declaration, &targets);

        let outer = self.body.exits;
        self.body.exits.switch_merge = Some(merge).filter(|_| !outer.is_confined);
        for (index, &arm) in arms.iter().enumerate() {
            match arms.get(index + 1) {
                Some(&next) if falls && !self.choices.one_in(3) => {
                    self.enter(arm);
                    self.nested();
                    self.jump(next);
                }
                next => self.arm(arm, merge, next.is_some()),
            }
        }
        self.body.exits = outer;
        self.enter_merge(merge, outside, Phis::Usual);
    }
}
