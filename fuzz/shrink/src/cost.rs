//! What "smaller" means. Every accepted candidate lowers the cost, so the search ends.

use rustc_hash::FxHashMap;
use spvtrip_codec::spec::{ExecutionModel, MemoryModel, Op};
use spvtrip_codec::{Block, Constant, Declaration, Flow, Function, Id, Module};

use crate::graph::{branches, misplaced, positions, reach};

/// Compared field by field.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cost {
    hazards: Hazards,
    instructions: usize,
    /// Of two modules of one size, the one with constants in place of code is easier to read.
    code: usize,
    oddities: usize,
    words: usize,
    /// The sum of all opcodes and literals, which makes two reductions of one bug look alike.
    magnitude: u64,
}

/// What makes a maintainer doubt a reproducer, valid though it is.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Hazards {
    endless_functions: usize,
    reached_unreachables: usize,
    dead_blocks: usize,
    undefined_values: usize,
}

impl Cost {
    pub(crate) fn of(module: &Module) -> Self {
        let mut cost = Self::default();
        let mut in_code = false;
        module.for_each_instruction(|instruction| {
            in_code |= instruction.op == Op::Function;
            cost.instructions += 1;
            cost.code += usize::from(in_code);
            cost.hazards.undefined_values += usize::from(instruction.op == Op::Undef);
            cost.words += instruction.word_count();
            let literals = instruction
                .operands
                .iter()
                .filter(|operand| operand.id().is_none());
            cost.magnitude += literals
                .map(|operand| u64::from(operand.word()))
                .sum::<u64>();
            cost.magnitude += u64::from(instruction.op.0);
        });

        let models = module.entry_points.iter().map(|entry| entry.model);
        let stages = models
            .filter(|&model| model != ExecutionModel::GLCompute)
            .count();
        // A compute shader is the plainer one, though it takes an instruction for its size.
        cost.instructions += stages;
        cost.oddities += stages + usize::from(module.memory_model == MemoryModel::Simple);

        let mut conditions = FxHashMap::default();
        for global in &module.globals {
            if let Declaration::Constant { id, value, .. } = &global.declaration {
                match value {
                    Constant::Bool(value) => _ = conditions.insert(*id, *value),
                    Constant::Null => _ = conditions.insert(*id, false),
                    Constant::Number(_) | Constant::Composite(_) | Constant::Undef => {}
                    _ => cost.oddities += 1,
                }
            }
        }
        for function in &module.functions {
            cost.oddities += misplaced(function);
            cost.hazards.endless_functions += usize::from(is_endless(function, &conditions));
            for (block, is_live) in function.blocks.iter().zip(reach(function, [0], branches)) {
                let is_unreachable = block.terminator.flow == Flow::Unreachable;
                cost.hazards.dead_blocks += usize::from(!is_live);
                cost.hazards.reached_unreachables += usize::from(is_live && is_unreachable);
            }
        }
        cost
    }

    /// Whether this is lower than `other`, without trading one hazard for another.
    pub(crate) fn improves_on(&self, other: &Self) -> bool {
        let (new, old) = (&self.hazards, &other.hazards);
        self < other
            && new.reached_unreachables <= old.reached_unreachables
            && new.dead_blocks <= old.dead_blocks
            && new.undefined_values <= old.undefined_values
    }
}

/// Whether control can reach a block from which it never leaves, given the constant conditions.
fn is_endless(function: &Function, conditions: &FxHashMap<Id, bool>) -> bool {
    let taken = |block: &Block| -> Vec<Id> {
        match block.terminator.flow {
            Flow::Conditional {
                condition,
                then,
                otherwise,
                ..
            } if let Some(&holds) = conditions.get(&condition) => {
                vec![if holds { then } else { otherwise }]
            }
            _ => branches(block).collect(),
        }
    };
    let positions = positions(function);
    let mut sources = vec![Vec::new(); function.blocks.len()];
    let mut exits = Vec::new();
    for (at, block) in function.blocks.iter().enumerate() {
        let targets = taken(block);
        exits.extend(targets.is_empty().then_some(at));
        for &to in targets.iter().filter_map(|label| positions.get(label)) {
            sources[to].push(block.label);
        }
    }
    let leaves = reach(function, exits, |block| {
        sources[positions[&block.label]].iter().copied()
    });
    let entered = reach(function, [0], |block| taken(block).into_iter());
    entered
        .iter()
        .zip(leaves)
        .any(|(&entered, leaves)| entered && !leaves)
}
