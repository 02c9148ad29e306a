//! Lists a function's blocks in another legal order.

use fastrand::Rng;

use super::{Cfg, Dominators};
use crate::Function;

impl Function {
    /// Shuffles the blocks so that each still comes after those that dominate it (specification
    /// 2.16.1). Dead blocks go last, in their old order, since they may use any value before them.
    pub fn reorder_blocks(&mut self, seed: u64) {
        let dominators = Dominators::new(Cfg::new(self).branches());
        let mut rng = Rng::with_seed(seed);
        let mut blocks: Vec<_> = self.blocks.drain(..).map(Some).collect();
        let mut ready = Vec::from_iter(dominators.preorder().first().copied());
        while !ready.is_empty() {
            let block = ready.swap_remove(rng.u32(..ready.len() as u32) as usize);
            ready.extend(dominators.children(block));
            self.blocks.extend(blocks[block].take());
        }
        self.blocks.extend(blocks.into_iter().flatten());
    }
}
