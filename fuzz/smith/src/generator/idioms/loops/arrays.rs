//! Loops over arrays, which may be fused or split only if their subscripts allow it.

use super::Index;
use super::subscripts::Table;
use crate::generator::Generator;
use crate::generator::control::LoopPlan;
use crate::generator::idioms::{Idiom, idiom};
use crate::generator::scope::Value;

pub(in crate::generator::idioms) const IDIOMS: &[Idiom] = &[
    idiom(|g| loops_over_tables(g, 1, 1)).levels(1).times(2),
    idiom(|g| loops_over_tables(g, 1, 2)).levels(2),
    idiom(|g| loops_over_tables(g, 2, 1)).levels(2),
    idiom(|g| loops_over_tables(g, 2, 2)).levels(2),
];

struct Kernel {
    tables: [Table; 2],
    /// 0 or 1, in the counters' type.
    symbol: Option<Value>,
    /// Of the loops around each other, from the outermost.
    plans: [LoopPlan; 2],
    depth: usize,
    /// The level at which two loops follow each other, or else the body has two statements.
    split: usize,
}

/// Two statements on tables of so many `dimensions`, in loops `depth` deep.
fn loops_over_tables(g: &mut Generator<'_>, depth: usize, dimensions: u32) {
    // Filling and summing a table takes as many rounds as all other loops may have together,
    // and more instructions than a small module has.
    if g.body.trips > 2 || g.plan.budget <= 100 {
        return super::neighbours(g);
    }
    let tables = Table::pair(g, dimensions);
    let most = if depth == 1 && dimensions == 1 { 6 } else { 3 };
    let mut outer = g.canonical_plan(most);
    let scalar = outer.count.scalar;
    if outer.count.rounds == 1 || g.choices.one_in(3) {
        outer.count = g.count_to(most);
    }
    let mut inner = g.canonical_plan(most);
    if inner.count.scalar != outer.count.scalar {
        inner.count = outer.count;
    }
    let symbol = (scalar == outer.count.scalar && g.choices.one_in(3)).then(|| {
        let ty = g.number(scalar, 1);
        let value = g.computed(ty);
        g.masked(value, 1)
    });
    if let Some(symbol) = symbol.filter(|_| g.choices.one_in(3)) {
        outer.count = g.shortened(outer.count, symbol);
    }
    let split = g.choices.below(depth as u32 + 1) as usize;
    Kernel {
        tables,
        symbol,
        plans: [outer, inner],
        depth,
        split,
    }
    .emit(g, &[], None);
    tables.into_iter().for_each(|table| table.observe(g));
}

impl Kernel {
    /// What is inside the `loops` that are open: both statements, or the one that is named.
    fn emit(&self, g: &mut Generator<'_>, loops: &[Index], statement: Option<usize>) {
        match statement {
            None if loops.len() == self.split => {
                (0..2).for_each(|it| self.emit(g, loops, Some(it)))
            }
            Some(statement) if loops.len() == self.depth => self.assign(g, loops, statement),
            _ => g.for_each_round(self.plans[loops.len()], |g, index| {
                self.emit(g, &[loops, &[index]].concat(), statement);
            }),
        }
    }

    /// The first statement writes the first table. The second mostly reads that, and writes the other.
    fn assign(&self, g: &mut Generator<'_>, loops: &[Index], statement: usize) {
        let [source, target] = match statement {
            0 => g.choices.pick(&[[1, 0], [0, 0]]),
            _ => g.choices.pick(&[[0, 1], [0, 1], [1, 1], [1, 0]]),
        };
        let from = self.tables[source].any_element(g, loops, self.symbol);
        let (old, number) = (g.load(from), g.choices.between(1, 8));
        let constant = g.uint_constant(number);
        let new = g.combine(old, constant);
        let to = self.tables[target].any_element(g, loops, self.symbol);
        g.store(to, new);
    }
}
