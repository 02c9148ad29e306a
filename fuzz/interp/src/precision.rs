//! `RelaxedPrecision` (specification 2.14). What it decorates may have as few as 16 bits, and so is
//! inexact, unless it is an integer that has no more.

use rustc_hash::FxHashSet;
use spvtrip_codec::spec::{Decoration, Op};
use spvtrip_codec::{Id, InstructionRef, Module};

use crate::Stop;
use crate::machine::Machine;
use crate::types::Pointee;
use crate::value::{Cell, Class, Trust};

/// The results, variables, parameters and functions that are decorated.
pub(crate) fn relaxed_ids(module: &Module) -> FxHashSet<Id> {
    let entries = module.decorations.entries().iter();
    entries
        .filter(|(target, it)| {
            it.decoration == Decoration::RelaxedPrecision && target.member.is_none()
        })
        .map(|(target, _)| target.id)
        .collect()
}

/// Whether 16 bits hold it, signed or not.
fn survives(cell: Cell) -> bool {
    let class = cell.scalar.class;
    class.is_pointer() || class != Class::Float && cell.trust == Trust::Known && cell.bits < 1 << 15
}

impl Machine<'_> {
    /// `cell`, as it is after passing through something that may be relaxed.
    pub(crate) fn relax(&self, cell: Cell, is_relaxed: bool) -> Cell {
        if !is_relaxed || self.inputs.full_precision || survives(cell) {
            return cell;
        }
        cell.scalar.blank(cell.trust.max(Trust::Inexact))
    }

    /// A decorated instruction may narrow its operands too, so its result is exact only if they
    /// survive that, and it computes the same at every width.
    pub(crate) fn relax_result(&self, instruction: InstructionRef<'_>, cells: &mut [Cell]) {
        #[rustfmt::skip]
        const SAME_AT_EVERY_WIDTH: &[Op] = &[
            Op::Load, Op::CopyObject, Op::CompositeExtract, Op::CompositeConstruct, Op::Bitcast, Op::Select, Op::IAdd, Op::ISub,
            Op::IMul, Op::UDiv, Op::SDiv, Op::UMod, Op::SMod, Op::BitwiseAnd, Op::BitwiseOr, Op::BitwiseXor,
        ];
        if !instruction.id.is_some_and(|it| self.relaxed.contains(&it))
            || self.inputs.full_precision
        {
            return;
        }
        let is_narrow = |id| {
            self.value(id)
                .is_ok_and(|it| it.cells.iter().all(|&it| survives(it)))
        };
        if !(SAME_AT_EVERY_WIDTH.contains(&instruction.op)
            && instruction.uses().skip(1).all(is_narrow))
        {
            for cell in cells.iter_mut().filter(|it| !it.scalar.class.is_pointer()) {
                *cell = cell.scalar.blank(cell.trust.max(Trust::Inexact));
            }
        }
    }

    /// Relaxes the new value of `id`: all of it if `id` is decorated, and else its decorated members.
    /// A decorated pointer relaxes what is loaded and stored through it.
    pub(crate) fn relax_value(&mut self, id: Id, ty: Id, cells: &mut [Cell]) -> Result<(), Stop> {
        let is_decorated = self.relaxed.contains(&id);
        if !is_decorated && !self.types.get(ty)?.has_relaxed_member {
            return Ok(());
        }
        let leaves = self.types.leaves(ty, Pointee::start_of(0, false))?;
        for (cell, (_, leaf)) in cells.iter_mut().zip(leaves) {
            *cell = self.relax(*cell, is_decorated || leaf.is_relaxed);
            if is_decorated
                && cell.scalar.class == Class::Pointer
                && let Ok(Some(mut place)) = self.memory.place(*cell)
            {
                place.is_relaxed = true;
                *cell = cell.scalar.known(self.memory.address(place));
            }
        }
        Ok(())
    }
}
