//! Puts a small graph of empty blocks between the body of a block and its terminator.

use std::mem;

use spvtrip_codec::{Block, Case, Flow, Id, Merge, Terminator};

use super::editor::Editor;

/// A block of a detour. Blocks are numbered from 0, which keeps the body. The one after the last
/// gets the terminator.
#[derive(Clone, Copy)]
pub(crate) struct Step(pub(crate) Header, pub(crate) Jump);

#[derive(Clone, Copy)]
pub(crate) enum Header {
    Plain,
    /// With this merge block.
    Selection(usize),
    /// With this merge block and this continue target.
    Loop(usize, usize),
}

#[derive(Clone, Copy)]
pub(crate) enum Jump {
    To(usize),
    /// The condition is false, so control goes to the second.
    Either(usize, usize),
    /// The default, and then the cases. Control goes to the first case.
    Switch(usize, &'static [usize]),
    Nowhere,
}

impl Editor<'_, '_> {
    /// Adds the detour at the block of the cursor, and returns all its blocks.
    pub(crate) fn detour(&mut self, steps: &[Step]) -> &mut [Block] {
        let first = self.cursor().block;
        let mut labels = vec![self.block().label];
        labels.extend(steps.iter().map(|_| self.id()));
        let mut terminators: Vec<Terminator> = steps
            .iter()
            .map(|&step| self.terminator(step, &labels))
            .collect();
        let start = terminators.remove(0);
        terminators.push(mem::replace(&mut self.block().terminator, start));

        let blocks = &mut self.function().blocks;
        let new = labels[1..]
            .iter()
            .zip(terminators)
            .map(|(&label, terminator)| Block::new(label, terminator));
        blocks.splice(first + 1..first + 1, new);
        &mut blocks[first..first + labels.len()]
    }

    fn terminator(&mut self, Step(header, jump): Step, labels: &[Id]) -> Terminator {
        let flow = match jump {
            Jump::To(target) => Flow::Branch(labels[target]),
            Jump::Either(then, otherwise) => {
                Flow::conditional(self.boolean(false), labels[then], labels[otherwise])
            }
            Jump::Switch(default, targets) => Flow::Switch {
                selector: self.uint(0),
                default: labels[default],
                cases: (0u32..)
                    .zip(targets)
                    .map(|(value, &target)| Case {
                        value: value.into(),
                        target: labels[target],
                    })
                    .collect(),
            },
            Jump::Nowhere => Flow::Unreachable,
        };
        let merge = match header {
            Header::Plain => None,
            Header::Selection(merge) => Some(Merge::selection(labels[merge])),
            Header::Loop(merge, continue_target) => {
                Some(Merge::looping(labels[merge], labels[continue_target]))
            }
        };
        Terminator {
            merge,
            ..flow.into()
        }
    }
}
