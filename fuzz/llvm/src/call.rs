//! Calls of what the module does not define: intrinsics, OpenCL C's built-ins, and the functions
//! that stand for SPIR-V's instructions in "SPIR-V friendly IR".

use spvtrip_codec::spec::{Capability, Op, StorageClass};
use spvtrip_codec::{InstructionRef, Operand};

use crate::mangle::{Flavour, mangled, opencl_name};
use crate::types::{BYTE, OtherType, Ty, WORD};
use crate::value::{Value, list};
use crate::writer::Writer;
use crate::{Result, Unspellable};

pub(crate) fn flavour(is_signed: bool) -> Flavour {
    Flavour {
        is_signed,
        qualifiers: "",
    }
}

impl Writer<'_> {
    /// `convention` is empty, or ends with a space.
    pub(crate) fn call(
        &mut self,
        convention: &str,
        name: &str,
        result: &Ty,
        args: &[Value],
    ) -> Value {
        let text = format!("call {convention}{result} {name}({})", list(args));
        if *result != Ty::Void {
            return self.emit(result, text);
        }
        self.statement(text);
        Value::undefined(result)
    }

    pub(crate) fn call_declared(
        &mut self,
        convention: &str,
        name: &str,
        result: &Ty,
        args: &[Value],
    ) -> Result<Value> {
        let (name, types) = (
            format!("@{name}"),
            Vec::from_iter(args.iter().map(|it| &it.ty)),
        );
        let line = format!("declare {convention}{result} {name}({})", list(&types));
        self.declare(&name, line)?;
        Ok(self.call(convention, &name, result, args))
    }

    pub(crate) fn declare(&mut self, name: &str, line: String) -> Result<()> {
        let known = self.declarations.entry(name.to_owned());
        match *known.or_insert_with(|| line.clone()) == line && !self.names.contains(name) {
            true => Ok(()),
            false => Err(Unspellable::new("one built-in with two types")),
        }
    }

    pub(crate) fn call_intrinsic(
        &mut self,
        name: &str,
        result: &Ty,
        args: &[Value],
    ) -> Result<Value> {
        self.call_declared("", name, result, args)
    }

    /// An intrinsic whose result has the type of its first argument, for which it is overloaded.
    pub(crate) fn intrinsic(&mut self, stem: &str, args: &[Value]) -> Result<Value> {
        let ty = &args.first().ok_or_else(Unspellable::malformed)?.ty;
        self.call_intrinsic(&format!("llvm.{stem}.{}", ty.suffix()), ty, args)
    }

    /// The result of an intrinsic such as `uadd.with.overflow`, and whether it overflowed.
    pub(crate) fn with_overflow(&mut self, stem: &str, a: &Value, b: &Value) -> Result<Value> {
        let pair = OtherType {
            text: format!("{{ {}, {} }}", a.ty, a.ty.with_scalar(Ty::Int(1))),
            mangled: Default::default(),
        };
        let name = format!("llvm.{stem}.with.overflow.{}", a.ty.suffix());
        self.call_intrinsic(&name, &Ty::Other(pair.into()), &[a.clone(), b.clone()])
    }

    /// `flavours` has one for each argument, and its last stands for the rest.
    pub(crate) fn built_in(
        &mut self,
        name: &str,
        result: &Ty,
        args: &[Value],
        flavours: &[Flavour],
    ) -> Result<Value> {
        // A mangled name says what each pointer points to, and an untyped one is written as one to bytes.
        let is_to_bytes = |it: &Value| it.ty.target().is_ok_and(|it| it.0 == BYTE);
        if args.iter().any(is_to_bytes)
            && (self.module.capabilities).contains(&Capability::UntypedPointersKHR)
        {
            return Err(Unspellable::new("a built-in on an untyped pointer"));
        }
        let last = flavours.last().copied().unwrap_or_default();
        let flavours = flavours.iter().copied().chain(std::iter::repeat(last));
        let name = mangled(name, args.iter().map(|it| &it.ty).zip(flavours));
        self.call_declared("spir_func ", &name, result, args)
    }

    /// A writer takes a mangled name for OpenCL C's only if the module says that it comes from there.
    pub(crate) fn opencl(
        &mut self,
        name: &str,
        result: &Ty,
        args: &[Value],
        flavours: &[Flavour],
    ) -> Result<Value> {
        if !self.named_metadata.contains_key("opencl.ocl.version") {
            let version = self.node("!{i32 2, i32 0}");
            self.named_metadata
                .insert("opencl.ocl.version", vec![version]);
        }
        self.built_in(name, result, args, flavours)
    }

    /// Each operand from `first` on as an argument. A literal or an enumerant is an `i32`.
    pub(crate) fn arguments(&self, it: InstructionRef<'_>, first: usize) -> Result<Vec<Value>> {
        let argument = |operand: &Operand| match *operand {
            Operand::Id(id) => self.value(id),
            other => Ok(Value::number(&WORD, other.word().into())),
        };
        it.operands.iter().skip(first).map(argument).collect()
    }

    /// Any instruction as a call of `__spirv_` and its name.
    pub(crate) fn friendly(&mut self, it: InstructionRef<'_>, result: &Ty) -> Result<Value> {
        // The writer chooses the version, and 1.4 has only the other, which means the same.
        let opcode = match it.op {
            Op::AtomicCompareExchangeWeak => Op::AtomicCompareExchange.to_string(),
            op => op.to_string(),
        };
        let stem = opcode.trim_start_matches("Op");
        // A result that the arguments do not decide is part of the name.
        let postfix = match it.op {
            Op::ImageRead
            | Op::ImageSampleExplicitLod
            | Op::ImageQuerySize
            | Op::ImageQuerySizeLod => format!("_R{}", opencl_name(result, true)),
            Op::ReadClockKHR | Op::UDot | Op::UDotAccSat => {
                format!("_R{}", opencl_name(result, false))
            }
            Op::SDot | Op::SUDot | Op::SDotAccSat | Op::SUDotAccSat => {
                format!("_R{}", opencl_name(result, true))
            }
            Op::GenericCastToPtrExplicit => {
                match it.operands.get(1).map(|it| StorageClass(it.word())) {
                    Some(StorageClass::CrossWorkgroup) => "_ToGlobal".to_owned(),
                    Some(StorageClass::Workgroup) => "_ToLocal".to_owned(),
                    _ => "_ToPrivate".to_owned(),
                }
            }
            _ => String::new(),
        };
        let is_unsigned = ["UMin", "UMax", "UDot"].iter().any(|it| stem.contains(it));
        let mut args = self.arguments(it, 0)?;
        // The pointer may have been untyped.
        if stem.starts_with("Atomic") && !stem.starts_with("AtomicFlag") {
            let stored = args.get(3).filter(|_| it.op == Op::AtomicStore);
            let pointee = stored.map_or(result, |it| &it.ty).clone();
            args[0] = self.pointing_to(&self.operand(it, 0)?, &pointee)?;
        }
        let name = format!("__spirv_{stem}{postfix}");
        self.built_in(&name, result, &args, &[flavour(!is_unsigned)])
    }
}
