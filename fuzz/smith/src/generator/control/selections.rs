//! Selections and switches.

use smallvec::SmallVec;
use spvtrip_codec::spec::{Op, SelectionControl};
use spvtrip_codec::{Case, Flow, Merge, Number};

use super::{Label, Phis};
use crate::Feature;
use crate::generator::Generator;
use crate::generator::scope::Value;
use crate::generator::types::{Scalar, Ty};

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

    /// A selection whose arms `fill` writes. It is told which is which, and may end one of them.
    pub(in crate::generator) fn if_else(
        &mut self,
        condition: Value,
        has_else: bool,
        mut fill: impl FnMut(&mut Self, bool),
    ) {
        let merge = self.label();
        let (declaration, outside) = (self.begin_header(merge), self.body.scope);
        let targets = [self.label(), if has_else { self.label() } else { merge }];
        self.fork(condition, targets, declaration);
        for (label, arm) in targets
            .into_iter()
            .zip([true, false])
            .filter(|it| it.0 != merge)
        {
            self.enter_bare(label);
            self.body.depth += 1;
            fill(self, arm);
            self.body.depth -= 1;
            self.jump(merge);
        }
        self.enter_bare(merge);
        self.body.scope = outside;
    }

    /// The value that `fill` gives in the arm that is taken, through a phi or else a variable.
    pub(in crate::generator) fn choose(
        &mut self,
        condition: Value,
        ty: Ty,
        mut fill: impl FnMut(&mut Self, bool) -> Value,
    ) -> Value {
        let is_in_memory =
            !self.has(Feature::Phis) || self.body.is_variable_style && self.fits_a_variable(ty);
        let variable = is_in_memory.then(|| self.bare_local(ty, None));
        let mut edges = SmallVec::<[_; 2]>::new();
        let mut arm = |g: &mut Self, arm: bool| {
            let value = fill(g, arm);
            variable
                .into_iter()
                .for_each(|variable| g.effect(Op::Store, operands![variable, value]));
            value
        };
        // Without an else, its value is there before the selection.
        let before = self.choices.one_in(4).then(|| arm(self, false));
        self.if_else(condition, before.is_none(), |g, is_true| {
            edges.extend(before.map(|value| (g.body.blocks.len() - 2, value)));
            let value = arm(g, is_true);
            edges.push((g.body.blocks.len() - 1, value));
        });
        if let Some(variable) = variable {
            return self.op(Op::Load, ty, operands![variable]);
        }
        let merge = self.body.blocks[self.body.blocks.len() - 1].label;
        for (from, value) in edges {
            self.body.blocks[from]
                .terminator
                .args
                .insert(merge, vec![value.id]);
        }
        self.add_block_parameter(ty)
    }

    pub(super) fn selection(&mut self) {
        let condition = self.condition();
        self.selection_on(condition);
    }

    /// A selection of any form, with any statements in it.
    pub(in crate::generator) fn selection_on(&mut self, condition: Value) {
        let merge = self.label();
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

    pub(in crate::generator) fn switch(&mut self) {
        let scalar = self.any_scalar(Scalar::is_int);
        let ty = self.number(scalar, 1);
        let mut selector = self.computed(ty);
        let is_dense = !self.choices.one_in(4);
        if is_dense {
            selector = self.masked(selector, 7);
        }
        self.switch_on(selector, is_dense);
    }

    /// A switch with any statements in it. If it `is_dense`, its literals are below 8.
    pub(in crate::generator) fn switch_on(&mut self, selector: Value, is_dense: bool) {
        let (scalar, _) = self.types.number(selector.ty).expect("it is an integer");
        let merge = self.label();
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
