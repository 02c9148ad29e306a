//! What edits must leave alone in debug information, whose rules the verifier does not know.

use spvtrip_codec::{Declaration, Function, Id, Module, Operand};

/// Whether an extended instruction with these operands belongs to a debug-info set.
fn describes(module: &Module, operands: &[Operand]) -> bool {
    let mut imports = module.imports.iter();
    let import = imports.find(|import| operands.first() == Some(&import.id.into()));
    import.is_some_and(|import| import.set().is_some_and(|set| set.is_debug_info()))
}

/// The ids that debug instructions use. A constant among them may not be specialized.
pub(super) fn used_ids(module: &Module) -> impl Iterator<Item = Id> {
    let globals = module
        .globals
        .iter()
        .filter_map(|global| match &global.declaration {
            Declaration::Other { operands, .. } => Some(operands),
            _ => None,
        });
    let local = module.functions.iter().flat_map(|function| {
        let bodies = function.blocks.iter().map(|block| &block.body);
        bodies.chain(function.interleaved.values()).flatten()
    });
    globals
        .chain(local.map(|instruction| &instruction.operands))
        .filter(|operands| describes(module, operands))
        .flat_map(|operands| operands.iter().filter_map(|operand| operand.id()))
}

/// Takes the debug instructions out of the copy of a function, since a source function has only
/// one definition.
pub(super) fn strip(module: &Module, copy: &mut Function) {
    copy.interleaved.clear();
    for block in &mut copy.blocks {
        block.body.retain(|it| !describes(module, &it.operands));
    }
}
