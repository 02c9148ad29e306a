//! Says what an output lost or altered of its input, at each level of [`Keeps`].
//!
//! The comparison undoes the harmless rewrites that `docs/comparison.md` names, and then reports
//! every difference that is left.

mod describe;
mod entry_points;
mod index;
mod interface;
mod report;
mod structure;
mod words;
mod written;

pub use report::Difference;
use spvtrip_codec::{Error, Module, deserialize};
pub use written::compare_written;
pub(crate) use written::misplaced_annotations;

use self::index::Index;
use self::report::Report;
use crate::Keeps;

/// The differences between two valid modules, the minor ones last. For [`Keeps::Behaviour`] these
/// are the differences in the interface.
///
/// It fails if `keeps` needs the IR of a module that has none.
pub fn compare(input: &[u32], output: &[u32], keeps: Keeps) -> Result<Vec<Difference>, Error> {
    Ok(match keeps {
        Keeps::Values | Keeps::Nothing => Vec::new(),
        Keeps::Words => words::compare(input, output).into_iter().collect(),
        Keeps::Structure => compare_structure(&deserialize(input)?, &deserialize(output)?),
        Keeps::Behaviour => compare_interface(&deserialize(input)?, &deserialize(output)?),
    })
}

/// The differences in everything that entry points and exports reach.
pub fn compare_structure(input: &Module, output: &Module) -> Vec<Difference> {
    compare_by(structure::compare, input, output)
}

/// The differences in what a client API sees.
pub fn compare_interface(input: &Module, output: &Module) -> Vec<Difference> {
    compare_by(interface::compare, input, output)
}

fn compare_by(
    level: fn(&Index<'_>, &Index<'_>, &mut Report),
    input: &Module,
    output: &Module,
) -> Vec<Difference> {
    let mut report = Report::default();
    level(&Index::new(input), &Index::new(output), &mut report);
    report.finish()
}
