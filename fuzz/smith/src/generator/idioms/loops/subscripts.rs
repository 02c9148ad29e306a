//! Arrays of words that loops go through, and affine subscripts that stay within them.

use smallvec::SmallVec;
use spvtrip_codec::Constant;
use spvtrip_codec::spec::{Decoration, Op};

use super::{Index, reduction};
use crate::Feature as F;
use crate::generator::Generator;
use crate::generator::scope::{Access, Value};
use crate::generator::types::{Ty, U32};

/// An array of one or two dimensions, each of the same length.
#[derive(Clone, Copy)]
pub(super) struct Table {
    variable: Value,
    /// In a buffer: the member that it is.
    member: Option<u32>,
    dimensions: u32,
}

impl Table {
    fn length(dimensions: u32) -> u32 {
        if dimensions == 1 { 12 } else { 6 }
    }

    /// Two tables whose elements all have a value. Local ones open loops `dimensions` deep.
    pub(super) fn pair(g: &mut Generator<'_>, dimensions: u32) -> [Self; 2] {
        let length = Self::length(dimensions);
        if g.is_kernel()
            || g.plan.has_read_only_buffers()
            || !g.wants(F::Buffers, 1)
            || g.choices.one_in(3)
        {
            return [(); 2].map(|()| Self::local(g, dimensions));
        }
        let kind = g.any_storage_buffer();
        let word = g.lay_out_number(kind.rules(), U32, 1);
        let array = (0..dimensions).fold(word, |it, _| {
            g.lay_out_array(kind.rules(), it, Some(length))
        });
        let is_shared = g.choices.one_in(2);
        let mut buffer = |members: &[_]| {
            let variable = g.writable_buffer(kind, members);
            // Other code would load it whole.
            g.stage.variables.pop();
            variable
        };
        let table = |variable, member| Self {
            variable,
            member: Some(member),
            dimensions,
        };
        if is_shared {
            let shared = buffer(&[array, array]);
            [table(shared, 0), table(shared, 1)]
        } else {
            [table(buffer(&[array]), 0), table(buffer(&[array]), 0)]
        }
    }

    fn local(g: &mut Generator<'_>, dimensions: u32) -> Self {
        let (length, uint) = (Self::length(dimensions), g.uint());
        let ty = (0..dimensions).fold(uint, |element, _| g.array(element, length));
        let contents = g.has(F::AggregateConstants).then(|| filled(g, ty, 1));
        let initializer = contents.filter(|_| g.wants(F::Initializers, 2));
        let table = Self {
            variable: g.bare_local(ty, initializer),
            member: None,
            dimensions,
        };
        match contents {
            _ if initializer.is_some() => {}
            Some(contents) => g.store(table.variable, contents),
            None => {
                let seed = g.any_word();
                table.for_each_element(g, &[], &|g, place, index| {
                    let value = g.op(Op::IAdd, uint, operands![seed, index]);
                    g.store(place, value);
                });
            }
        }
        table
    }

    fn for_each_element(
        self,
        g: &mut Generator<'_>,
        outer: &[Value],
        visit: &dyn Fn(&mut Generator<'_>, Value, Value),
    ) {
        let count = g.count_to(Self::length(self.dimensions));
        let plan = g.canonical_plan_of(count);
        g.for_each_round(plan, |g, index| {
            let mut indices = SmallVec::<[Value; 2]>::from_slice(outer);
            indices.push(g.read_counter(index.counter));
            if indices.len() < self.dimensions as usize {
                return self.for_each_element(g, &indices, visit);
            }
            let place = self.element(g, &indices);
            visit(g, place, indices[indices.len() - 1]);
        });
    }

    /// Makes what a local table holds count. A buffer is compared as it is.
    pub(super) fn observe(self, g: &mut Generator<'_>) {
        if self.member.is_some() {
            return;
        }
        let (count, zero) = (
            g.count_to(Self::length(self.dimensions)),
            g.uint_constant(0),
        );
        let plan = g.canonical_plan_of(count);
        let total = reduction(g, plan, zero, |g, index| {
            let row = g.read_counter(index.counter);
            if self.dimensions == 1 {
                let place = self.element(g, &[row]);
                return g.load(place);
            }
            let inner = reduction(g, plan, zero, |g, index| {
                let column = g.read_counter(index.counter);
                let place = self.element(g, &[row, column]);
                g.load(place)
            });
            inner.value(g)
        });
        total.keep(g);
    }

    fn element(self, g: &mut Generator<'_>, indices: &[Value]) -> Value {
        let mut operands = operands![self.variable];
        operands.extend(self.member.map(|member| g.uint_constant(member).into()));
        operands.extend(indices.iter().map(|&index| index.into()));
        let uint = g.uint();
        let ty = g.pointer(g.types.target(self.variable.ty).0, uint);
        g.op(Op::AccessChain, ty, operands).with(Access::ReadWrite)
    }

    /// An element that depends on the counters of these loops, and perhaps on `symbol`, which is 0 or 1.
    pub(super) fn any_element(
        self,
        g: &mut Generator<'_>,
        loops: &[Index],
        symbol: Option<Value>,
    ) -> Value {
        let length = Self::length(self.dimensions);
        let is_usual = !g.choices.one_in(2);
        let indices = (0..self.dimensions as usize).map(|dimension| {
            // Usually each dimension goes with its own loop.
            let own = &loops[dimension.min(loops.len() - 1)..][..1];
            subscript(g, if is_usual { own } else { loops }, symbol, length)
        });
        let indices: SmallVec<[Value; 2]> = indices.collect();
        self.element(g, &indices)
    }
}

/// A constant of words or of arrays of them, which starts with `first` and has few different parts.
fn filled(g: &mut Generator<'_>, ty: Ty, first: u32) -> Value {
    let count = g.types.part_count(ty);
    if count == 0 {
        return g.uint_constant(first);
    }
    let parts = (0..count).map(|index| filled(g, g.types.part(ty, 0), (first + index) % 5).id);
    let parts = parts.collect();
    g.declare_constant(ty, Constant::Composite(parts))
}

/// A sum of multiples of the counters and a constant, which is below `length` in every round.
/// The counters all have one type, and the sum is right even if a term wraps.
fn subscript(g: &mut Generator<'_>, loops: &[Index], symbol: Option<Value>, length: u32) -> Value {
    let ty = g.number(loops[0].count.scalar, 1);
    let symbol = symbol.filter(|_| g.choices.one_in(4));
    let mut room = i64::from(length) - 1 - i64::from(symbol.is_some());
    let (mut sum, mut least, mut is_small) = (symbol, 0_i64, true);
    // Whether `sum` is to be taken from the constant, as in `a[last - i]`.
    let mut is_mirrored = false;
    for index in loops {
        let count = index.count;
        let span = count.step.abs() * (i64::from(count.rounds) - 1);
        let factor: i64 = g.choices.pick(&[1, 1, 1, 1, 0, 0, -1, -1, 2, 2, -2, 3]);
        if factor == 0 || factor.abs() * span > room {
            continue;
        }
        room -= factor.abs() * span;
        let lowest_round = if factor * count.step > 0 {
            0
        } else {
            i64::from(count.rounds) - 1
        };
        least = least.wrapping_add(factor.wrapping_mul(count.at(lowest_round)));
        is_small &= factor > 0 && (0..16).contains(&count.first) && count.step > 0;
        let counter = g.read_counter(index.counter);
        is_mirrored |= sum.is_none() && factor < 0 && !g.choices.one_in(4);
        let factor = if is_mirrored { -factor } else { factor };
        let (op, scale) = match sum {
            Some(_) if factor < 0 => (Op::ISub, -factor),
            _ => (Op::IAdd, factor),
        };
        let term = if scale == 1 {
            counter
        } else {
            let mut operands = operands![counter, g.splat(ty, scale as u64)];
            operands.rotate_left(g.choices.below(2) as usize);
            g.op(Op::IMul, ty, operands)
        };
        sum = Some(sum.map_or(term, |sum| g.op(op, ty, operands![sum, term])));
    }
    let offset = i64::from(g.choices.pick(&[0, 0, 1, 1, 2, 3, 5]))
        .min(room)
        .wrapping_sub(least);
    let Some(sum) = sum else {
        return g.splat(ty, offset as u64);
    };
    if is_mirrored {
        let last = g.splat(ty, offset as u64);
        return g.op(Op::ISub, ty, operands![last, sum]);
    }
    let (op, offset) = match offset {
        0 => return sum,
        -64..0 => (Op::ISub, -offset),
        _ => (Op::IAdd, offset),
    };
    let offset = g.splat(ty, offset as u64);
    let sum = g.op(op, ty, operands![sum, offset]);
    if is_small {
        g.maybe_promise(sum, Decoration::NoSignedWrap);
    }
    sum
}
