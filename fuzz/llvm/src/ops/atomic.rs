//! Atomics and barriers in the forms that are not "SPIR-V friendly".

use spvtrip_codec::InstructionRef;
use spvtrip_codec::spec::{MemorySemantics as Semantics, Op, Scope};

use crate::call::flavour;
use crate::mangle::Flavour;
use crate::types::{OtherType, Ty, WORD, space};
use crate::value::Value;
use crate::writer::Writer;
use crate::{Form, Result};

/// Each with its name in `atomicrmw` and in OpenCL C 1.2.
const UPDATES: &[(Op, &str, &str)] = &[
    (Op::AtomicExchange, "xchg", "atomic_xchg"),
    (Op::AtomicIIncrement, "add", "atomic_inc"),
    (Op::AtomicIDecrement, "sub", "atomic_dec"),
    (Op::AtomicIAdd, "add", "atomic_add"),
    (Op::AtomicISub, "sub", "atomic_sub"),
    (Op::AtomicSMin, "min", "atomic_min"),
    (Op::AtomicUMin, "umin", "atomic_min"),
    (Op::AtomicSMax, "max", "atomic_max"),
    (Op::AtomicUMax, "umax", "atomic_max"),
    (Op::AtomicAnd, "and", "atomic_and"),
    (Op::AtomicOr, "or", "atomic_or"),
    (Op::AtomicXor, "xor", "atomic_xor"),
    (Op::AtomicFAddEXT, "fadd", ""),
];

/// The bits of memory semantics that order accesses.
const ORDERING: u64 = 0b11110;

impl Writer<'_> {
    /// LLVM's instructions are sequentially consistent for the whole system, which keeps any promise.
    pub(super) fn atomic_instruction(
        &mut self,
        it: InstructionRef<'_>,
        ty: &Ty,
    ) -> Result<Option<Value>> {
        if let Some(&(_, operation, function)) = UPDATES.iter().find(|row| row.0 == it.op) {
            return self.update(it, ty, operation, function);
        }
        let alignment = |writer: &Self, ty| writer.types.layout(ty).alignment;
        match it.op {
            Op::AtomicLoad if self.takes(Form::AtomicInstructions) => {
                let (pointer, align) = (
                    self.pointing_to(&self.operand(it, 0)?, ty)?,
                    alignment(self, ty),
                );
                let text = format!("load atomic {ty}, {pointer} seq_cst, align {align}");
                return Ok(Some(self.emit(ty, text)));
            }
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak
                if self.takes(Form::AtomicInstructions) =>
            {
                let [pointer, _, _, _, new, expected] = self.operands(it)?;
                let pointer = self.pointing_to(&pointer, ty)?;
                let pair = OtherType {
                    text: format!("{{ {ty}, i1 }}"),
                    mangled: Default::default(),
                };
                let text = format!("cmpxchg {pointer}, {expected}, {new} seq_cst seq_cst");
                let pair = self.emit(&Ty::Other(pair.into()), text);
                return Ok(Some(self.emit(ty, format_args!("extractvalue {pair}, 0"))));
            }
            Op::AtomicStore if self.takes(Form::AtomicInstructions) => {
                let [pointer, _, _, value] = self.operands(it)?;
                let pointer = self.pointing_to(&pointer, &value.ty)?;
                let align = self.types.layout(&value.ty).alignment;
                self.statement(format_args!(
                    "store atomic {value}, {pointer} seq_cst, align {align}"
                ));
            }
            Op::MemoryBarrier if self.takes(Form::AtomicInstructions) => {
                self.statement("fence seq_cst")
            }
            Op::ControlBarrier
                if let [execution, memory, semantics] = self.operands(it)?
                    && [execution.bits, memory.bits] == [Some(Scope::Workgroup.0.into()); 2]
                    && let Some(bits) = semantics.bits
                    && self.takes(Form::OpenClAtomics) =>
            {
                let has = |it: Semantics| u64::from(bits & u64::from(it.0) != 0);
                let flags = has(Semantics::WorkgroupMemory)
                    | has(Semantics::CrossWorkgroupMemory) << 1
                    | has(Semantics::ImageMemory) << 2;
                self.opencl(
                    "barrier",
                    ty,
                    &[Value::number(&WORD, flags)],
                    &[flavour(false)],
                )?;
            }
            _ => return Ok(None),
        }
        Ok(Some(Value::undefined(ty)))
    }

    fn update(
        &mut self,
        it: InstructionRef<'_>,
        ty: &Ty,
        operation: &str,
        function: &str,
    ) -> Result<Option<Value>> {
        let [pointer, _, semantics] = self.operands(it)?;
        let value = self.operand(it, 3).ok();
        if self.takes(Form::AtomicInstructions) {
            let (pointer, value) = (
                self.pointing_to(&pointer, ty)?,
                value.unwrap_or(Value::number(ty, 1)),
            );
            return Ok(Some(self.emit(
                ty,
                format_args!("atomicrmw {operation} {pointer}, {value} seq_cst"),
            )));
        }
        let is_relaxed = semantics.bits.is_some_and(|it| it & ORDERING == 0);
        let is_shared = [space::GLOBAL, space::LOCAL].contains(&pointer.ty.target()?.1);
        if !(*ty == WORD && is_relaxed && is_shared && self.takes(Form::OpenClAtomics)) {
            return Ok(None);
        }
        let volatile = Flavour {
            is_signed: !operation.starts_with('u'),
            qualifiers: "V",
        };
        let args = Vec::from_iter([self.pointing_to(&pointer, ty)?].into_iter().chain(value));
        self.opencl(function, ty, &args, &[volatile]).map(Some)
    }
}
