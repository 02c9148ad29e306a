//! A depth-first search along structural edges, which defines back edges (specification 2.2.5).

use super::Blocks;

pub(super) struct Search {
    /// The structurally reachable blocks in reverse postorder.
    pub(super) order: Vec<usize>,
    /// The branches to a block that the search had entered and not left, dead code included.
    pub(super) back_edges: Vec<(usize, usize)>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    New,
    Open,
    Done,
}

impl Search {
    pub(super) fn new(blocks: &Blocks<'_>) -> Self {
        let count = blocks.ends.len();
        let mut search = Self {
            order: Vec::with_capacity(count),
            back_edges: Vec::new(),
        };
        let mut states = vec![State::New; count];
        search.from(0, blocks, &mut states);
        let reachable = search.order.len();
        // Dead code is searched from the blocks that nothing names, and then from the rest.
        let is_root = |&block: &usize| blocks.cfg.structural().predecessors(block).is_empty();
        for root in (0..count).filter(is_root).chain(0..count) {
            if states[root] == State::New {
                search.from(root, blocks, &mut states);
            }
        }
        search.order.truncate(reachable);
        search.order.reverse();
        search
    }

    fn from(&mut self, root: usize, blocks: &Blocks<'_>, states: &mut [State]) {
        // Each block with the number of its edges that have been followed. The merge block and the
        // continue target go first, which puts them last in reverse postorder.
        let mut path = smallvec::SmallVec::<[(usize, usize); 16]>::from_slice(&[(root, 0)]);
        states[root] = State::Open;
        while let Some((block, followed)) = path.last_mut() {
            let (block, edge) = (*block, *followed);
            *followed += 1;
            let next = match edge {
                0 => blocks.declared(block).0,
                1 => blocks.declared(block).1,
                _ => blocks
                    .cfg
                    .branches()
                    .successors(block)
                    .get(edge - 2)
                    .copied(),
            };
            match next {
                Some(next) if states[next] == State::New => {
                    states[next] = State::Open;
                    path.push((next, 0));
                }
                Some(next) if states[next] == State::Open && edge >= 2 => {
                    self.back_edges.push((block, next))
                }
                None if edge >= 2 => {
                    states[block] = State::Done;
                    self.order.push(block);
                    path.pop();
                }
                _ => {}
            }
        }
    }
}
