//! The rules by which findings become bugs, and by which bugs close and come back. Each is a function
//! from stored facts to a decision, with no I/O. `changes` reads the facts and writes the decision.

pub(crate) mod causes;
pub(crate) mod filing;
pub(crate) mod life;
pub(crate) mod order;
pub(crate) mod regrouping;
pub(crate) mod replay;
pub(crate) mod runs;
pub(crate) mod signature;
