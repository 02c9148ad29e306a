//! What each instruction becomes.

mod address;
mod atomic;
mod boolean;
mod composite;
mod float;
mod integer;
mod library;
mod memory;

use spvtrip_codec::spec::{Class, ExtSet, Op};
use spvtrip_codec::{Import, InstructionRef};

pub(crate) use self::address::Path;
use crate::types::{Ty, WORD};
use crate::value::Value;
use crate::writer::{Writer, id_at};
use crate::{Result, Unspellable};

/// Writes an instruction with this result type, if it is one of its family.
type Family<'m> = fn(&mut Writer<'m>, InstructionRef<'_>, &Ty) -> Result<Option<Value>>;

impl<'m> Writer<'m> {
    pub(crate) fn instruction(&mut self, it: InstructionRef<'m>) -> Result<()> {
        if self.is_remark(it) {
            return Ok(());
        }
        let ty = it.ty.map_or(Ok(Ty::Void), |ty| self.types.get(ty))?;
        let families: [Family<'m>; 7] = [
            Self::integer_instruction,
            Self::boolean_instruction,
            Self::memory_instruction,
            Self::address_instruction,
            Self::composite_instruction,
            Self::float_instruction,
            Self::atomic_instruction,
        ];
        let start = self.body.lines.len();
        let mut results = families
            .iter()
            .map(|family| family(self, it, &ty).transpose());
        let value = match results.find_map(|it| it) {
            Some(value) => value?,
            None => self.other_instruction(it, &ty)?,
        };
        if let [line] = &self.body.lines[start..]
            && let Some(name) = mnemonic(line).filter(|&it| it != "call")
            && self.mnemonics.iter().all(|known| known.0 != it.op)
        {
            self.mnemonics.push((it.op, name.to_owned()));
        }
        if let Some(id) = it.id {
            self.values.insert(id, Ok(value));
            self.definitions.insert(id, it);
        }
        Ok(())
    }

    fn import_of(&self, it: InstructionRef<'_>) -> Option<&'m Import> {
        let id = id_at(it, 0).ok().filter(|_| it.op.is_extended())?;
        self.module.imports.iter().find(|import| import.id == id)
    }

    /// Whether the kernel means the same without it.
    pub(crate) fn is_remark(&self, it: InstructionRef<'_>) -> bool {
        let is_note =
            |it: &Import| it.is_non_semantic() || it.set().is_some_and(ExtSet::is_debug_info);
        matches!(it.op, Op::Nop | Op::UntypedPrefetchKHR) || self.import_of(it).is_some_and(is_note)
    }

    fn other_instruction(&mut self, it: InstructionRef<'m>, ty: &Ty) -> Result<Value> {
        match it.op {
            Op::Undef => Ok(Value::undefined(ty)),
            Op::CopyObject => self.operand(it, 0),
            Op::FunctionCall => {
                let name = self.functions.get(&id_at(it, 0)?).cloned();
                let (name, args) = (
                    name.ok_or_else(Unspellable::malformed)?,
                    self.arguments(it, 1)?,
                );
                Ok(self.call("spir_func ", &name, ty, &args))
            }
            Op::ExtInst if self.import_of(it).and_then(Import::set) == Some(ExtSet::OpenCl) => {
                self.library_instruction(it, ty)
            }
            Op::AssumeTrueKHR => self.call_intrinsic("llvm.assume", ty, &self.operands::<1>(it)?),
            // `llvm.expect` takes scalars only.
            Op::ExpectKHR if ty.lanes().is_some() => self.operand(it, 0),
            Op::ExpectKHR => self.intrinsic("expect", &self.operands::<2>(it)?),
            Op::ConstantSampler => {
                // The bits of OpenCL C's `sampler_t`.
                let word =
                    |index: usize| it.operands.get(index).map_or(0, |it| u64::from(it.word()));
                let bits = Value::number(&WORD, word(0) << 1 | word(1) | (word(2) + 1) << 4);
                self.call_declared("spir_func ", "__translate_sampler_initializer", ty, &[bits])
            }
            op if is_friendly(op) => self.friendly(it, ty),
            op => Err(Unspellable::new(op)),
        }
    }
}

fn mnemonic(line: &str) -> Option<&str> {
    let mut words = line.split_whitespace();
    words.find(|it| !it.starts_with(['%', '=']))
}

/// Whether the instruction is a plain call in "SPIR-V friendly IR". A range of work-items is
/// returned through a pointer there, and an enqueued kernel is a block.
fn is_friendly(op: Op) -> bool {
    let class = op.info().map(|info| info.class);
    let has_class = matches!(
        class,
        Some(Class::Image | Class::Atomic | Class::Group | Class::NonUniform | Class::Pipe)
    );
    has_class
        || matches!(
            op,
            Op::ControlBarrier
                | Op::MemoryBarrier
                | Op::Dot
                | Op::FMod
                | Op::SDot
                | Op::UDot
                | Op::SUDot
                | Op::SDotAccSat
                | Op::UDotAccSat
                | Op::SUDotAccSat
                | Op::BitFieldInsert
                | Op::BitFieldSExtract
                | Op::BitFieldUExtract
                | Op::ReadClockKHR
                | Op::GenericCastToPtrExplicit
                | Op::GenericPtrMemSemantics
                | Op::GetDefaultQueue
                | Op::EnqueueMarker
                | Op::CreateUserEvent
                | Op::RetainEvent
                | Op::ReleaseEvent
                | Op::IsValidEvent
                | Op::SetUserEventStatus
                | Op::CaptureEventProfilingInfo
        )
}
