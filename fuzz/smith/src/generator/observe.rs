//! The buffer of results, which gives a module its input and keeps its code from being dead.
//!
//! It is a few 32-bit words: a struct in a shader, and what the first parameter points to in a kernel.
//! Each invocation of a runnable workgroup has a row of them. A runnable vertex or fragment keeps them
//! in a private variable, which it fills from an input and leaves in an output.

use spvtrip_codec::Operands;
use spvtrip_codec::spec::{BuiltIn, Op, StorageClass};

use super::Generator;
use super::scope::{Access, Scope, Value};
use super::stage::{Role, Stages};
use super::types::{F32, Scalar, U32};
use crate::{Feature, Profile};

/// How many words the buffer has.
pub(super) const WORDS: u32 = 4;

impl Generator<'_> {
    /// Gives a kernel's function the buffer as its first parameter.
    pub(super) fn receive_results_buffer(&mut self) {
        if self.is_kernel() {
            let uint = self.uint();
            let ty = self.pointer(StorageClass::CrossWorkgroup, uint);
            self.add_parameter(ty, Access::ReadWrite);
        }
    }

    pub(super) fn results_variable(&mut self) -> Value {
        if self.plan.profile != Profile::RunnableGraphics {
            return self.results_buffer();
        }
        let ty = self.number(U32, WORDS as u8);
        self.bare_global(StorageClass::Private, ty, None)
    }

    /// The first instructions of an entry point.
    pub(super) fn begin_results(&mut self) {
        match (self.plan.profile, self.results) {
            (Profile::RunnableWorkgroup, _) => {
                self.variable_for(Role::OwnRow, |g| {
                    g.word_built_in(BuiltIn::LocalInvocationIndex)
                });
            }
            // Which local ids share a subgroup is the device's choice.
            (Profile::RunnableSubgroup, _) => {
                let uint = self.uint();
                let [subgroup, size, lane] = [
                    BuiltIn::SubgroupId,
                    BuiltIn::SubgroupSize,
                    BuiltIn::SubgroupLocalInvocationId,
                ]
                .map(|it| self.read_built_in(it));
                let first = self.op(Op::IMul, uint, operands![subgroup, size]);
                let row = self.op(Op::IAdd, uint, operands![first, lane]);
                let variable = self.variable_for(Role::OwnRow, |g| {
                    g.bare_global(StorageClass::Private, uint, None)
                });
                self.effect(Op::Store, operands![variable, row]);
            }
            (Profile::RunnableGraphics, Some(results)) => {
                let input = self.bare_varying(U32, WORDS as u8, Access::Read);
                self.variable_for(Role::FinalOutput, |g| {
                    g.bare_varying(U32, WORDS as u8, Access::Write)
                });
                self.copy_words(results, input);
                if self.stage.is(Stages::VERTEX) {
                    self.place_point();
                }
            }
            _ => {}
        }
    }

    /// What comes before a return.
    pub(super) fn end_results(&mut self) {
        if let Some((output, results)) = self.stage.variable(Role::FinalOutput).zip(self.results)
            && self.body.call_depth == 0
        {
            self.copy_words(output, results);
        }
    }

    fn copy_words(&mut self, to: Value, from: Value) {
        let words = self.op(Op::Load, self.types.target(from.ty).1, operands![from]);
        self.effect(Op::Store, operands![to, words]);
    }

    /// The invocation's number in a runnable workgroup.
    pub(super) fn own_row(&mut self) -> Option<Value> {
        let (variable, uint) = (self.stage.variable(Role::OwnRow)?, self.uint());
        Some(self.op(Op::Load, uint, operands![variable]))
    }

    /// A pointer to a word of the buffer.
    pub(super) fn word(&mut self, index: u32) -> Value {
        let (uint, index) = (self.uint(), self.uint_constant(index));
        let buffer = self.results;
        let (op, base) = match buffer {
            Some(buffer) if self.wants(Feature::InBounds, 3) => (Op::InBoundsAccessChain, buffer),
            Some(buffer) => (Op::AccessChain, buffer),
            None => (Op::InBoundsPtrAccessChain, self.body.params[0]),
        };
        let ty = self.pointer(self.types.target(base.ty).0, uint);
        let operands = match self.own_row() {
            Some(row) => operands![base, self.uint_constant(0), row, index],
            None => operands![base, index],
        };
        self.op(op, ty, operands).with(Access::ReadWrite)
    }

    /// A pointer to the word that holds no record, and so may be overwritten.
    pub(super) fn scratch_word(&mut self) -> Value {
        self.word(0)
    }

    pub(super) fn read_input(&mut self) -> Value {
        let index = self.choices.below(WORDS);
        let (uint, word) = (self.uint(), self.word(index));
        self.op(Op::Load, uint, operands![word])
    }

    /// Stores something of the values after `since` that nothing uses.
    ///
    /// A runnable program mixes them into a word, with a number that stands for this place. Each
    /// step is one-to-one, so a wrong value or a wrong turn still shows at the end.
    pub(super) fn record(&mut self, since: Scope) {
        let uint = self.uint();
        let mut sum = None;
        for _ in 0..if self.plan.runnable { 8 } else { 2 } {
            let Some(value) = self.take_unused(since) else {
                break;
            };
            if let Some(digest) = self.digest(value) {
                sum = Some(sum.map_or(digest, |sum: Value| {
                    self.op(Op::IAdd, uint, operands![sum, digest])
                }));
            }
        }
        if sum.is_none() && !self.plan.runnable {
            return;
        }
        let index = self.choices.between(1, WORDS - 1);
        let word = self.word(index);
        if self.plan.runnable {
            let place = self.uint_constant(2 * (self.body.blocks.len() as u32 % 16) + 3);
            let old = self.op(Op::Load, uint, operands![word]);
            let mixed = self.op(Op::IMul, uint, operands![old, place]);
            // The place is added too, or it would leave no trace among zeros.
            let terms = [place].into_iter().chain(sum);
            sum = Some(terms.fold(mixed, |all, term| {
                self.op(Op::IAdd, uint, operands![all, term])
            }));
        }
        if let Some(sum) = sum {
            self.effect(Op::Store, operands![word, sum]);
        }
    }

    /// A 32-bit word that depends on `value`, if the features allow one.
    pub(super) fn digest(&mut self, mut value: Value) -> Option<Value> {
        if value.access.allows(Access::Read) && self.plan.runnable {
            let place = self.descend(value);
            value = self.load(place);
        }
        if !self.types.is_data(value.ty) {
            return None;
        }
        let mut path = operands![value];
        let leaf = self.walk(value.ty, u32::MAX, &mut path);
        let (scalar, _) = self.types.number(leaf)?;
        if scalar == Scalar::Bool && !self.has(Feature::Select) {
            return None;
        }
        if path.len() > 1 {
            value = self.op(Op::CompositeExtract, leaf, path);
        }
        if scalar.width() == 64 && scalar.is_int() && self.wants(Feature::Shifts, 2) {
            let half = self.splat(leaf, 29);
            value = self.op(Op::ShiftRightLogical, leaf, operands![value, half]);
        }
        let (op, operands): (Op, Operands) = match scalar {
            U32 => return Some(value),
            Scalar::Bool => (
                Op::Select,
                operands![value, self.uint_constant(1), self.uint_constant(2)],
            ),
            Scalar::Sint(32) | F32 => (Op::Bitcast, operands![value]),
            Scalar::Uint(_) | Scalar::Sint(_) => (Op::UConvert, operands![value]),
            Scalar::Float(_) | Scalar::BFloat => {
                let float = self.number(F32, 1);
                (
                    Op::Bitcast,
                    operands![self.op(Op::FConvert, float, operands![value])],
                )
            }
        };
        let uint = self.uint();
        Some(self.op(op, uint, operands))
    }
}
