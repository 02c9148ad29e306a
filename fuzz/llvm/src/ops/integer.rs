//! Integer arithmetic, shifts and conversions.

use spvtrip_codec::InstructionRef;
use spvtrip_codec::spec::{Decoration, Op, OpenClOp};

use crate::call::flavour;
use crate::mangle::opencl_name;
use crate::types::{BOOL, Ty};
use crate::value::Value;
use crate::writer::Writer;
use crate::{Form, Result};

impl Writer<'_> {
    pub(super) fn integer_instruction(
        &mut self,
        it: InstructionRef<'_>,
        ty: &Ty,
    ) -> Result<Option<Value>> {
        let plain = |writer: &mut Self, opcode| {
            let [a, b] = writer.operands(it)?;
            Ok(writer.binary(opcode, &a, &b))
        };
        let value = match it.op {
            Op::IAdd => self.wrapping(it, "add", self.operands(it)?),
            Op::ISub => self.wrapping(it, "sub", self.operands(it)?),
            Op::IMul => self.wrapping(it, "mul", self.operands(it)?),
            Op::SNegate => self.wrapping(it, "sub", [Value::zero(ty), self.operand(it, 0)?]),
            Op::UDiv => plain(self, "udiv"),
            Op::SDiv => plain(self, "sdiv"),
            Op::UMod => plain(self, "urem"),
            Op::SRem => plain(self, "srem"),
            Op::SMod => self.modulus(self.operands(it)?),
            Op::BitwiseAnd => plain(self, "and"),
            Op::BitwiseOr => plain(self, "or"),
            Op::BitwiseXor => plain(self, "xor"),
            Op::Not => Ok(self.binary("xor", &self.operand(it, 0)?, &Value::number(ty, u64::MAX))),
            Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
                self.shift(it, ty)
            }
            Op::BitReverse => self.intrinsic("bitreverse", &self.operands::<1>(it)?),
            Op::BitCount => {
                let args = self.operands::<1>(it)?;
                let count = self.library(OpenClOp::popcount, &args[0].ty, &args)?;
                Ok(self.resize(&count, ty, false))
            }
            Op::UConvert | Op::SConvert => {
                let is_signed = it.op == Op::SConvert;
                match self.is_decorated(it, Decoration::SaturatedConversion) {
                    true => self.conversion_call(it, ty, [is_signed; 2], "_sat"),
                    false => Ok(self.resize(&self.operand(it, 0)?, ty, is_signed)),
                }
            }
            Op::SatConvertSToU => self.conversion_call(it, ty, [true, false], "_sat"),
            Op::SatConvertUToS => self.conversion_call(it, ty, [false, true], "_sat"),
            Op::IAddCarry | Op::ISubBorrow => self.with_carry(it, ty),
            Op::UMulExtended | Op::SMulExtended => self.wide_product(it, ty),
            _ => return Ok(None),
        };
        value.map(Some)
    }

    pub(crate) fn resize(&mut self, value: &Value, to: &Ty, is_signed: bool) -> Value {
        match (value.ty.width().cmp(&to.width()), value.signed()) {
            (std::cmp::Ordering::Equal, _) => value.clone(),
            (_, Some(number)) if is_signed => Value::number(to, number as u64),
            (_, Some(_)) => Value::number(to, value.bits.unwrap_or(0)),
            (std::cmp::Ordering::Greater, _) => self.convert("trunc", value, to),
            _ => self.convert(if is_signed { "sext" } else { "zext" }, value, to),
        }
    }

    /// SPIR-V's decorations make wrapping undefined behaviour, so LLVM's flags add no poison.
    fn wrap_flags(&self, it: InstructionRef<'_>) -> String {
        let flags = [
            (Decoration::NoUnsignedWrap, " nuw"),
            (Decoration::NoSignedWrap, " nsw"),
        ];
        let set = flags.iter().filter(|flag| self.is_decorated(it, flag.0));
        set.map(|flag| flag.1).collect()
    }

    fn wrapping(
        &mut self,
        it: InstructionRef<'_>,
        opcode: &str,
        [a, b]: [Value; 2],
    ) -> Result<Value> {
        let flags = self.wrap_flags(it);
        if flags.is_empty() && !a.is_constant() && self.takes(Form::Overflow) {
            // Clang checks signed arithmetic, and the optimizer finds unsigned checks against constants.
            let sign = if b.is_constant() { "u" } else { "s" };
            let pair = self.with_overflow(&[sign, opcode].concat(), &a, &b)?;
            return Ok(self.emit(&a.ty, format_args!("extractvalue {pair}, 0")));
        }
        Ok(self.binary(&[opcode, &flags].concat(), &a, &b))
    }

    /// The remainder with the sign of the divisor.
    fn modulus(&mut self, [a, b]: [Value; 2]) -> Result<Value> {
        let (remainder, zero) = (self.binary("srem", &a, &b), Value::zero(&a.ty));
        let signs = self.binary("xor", &remainder, &b);
        let differ = self.compare("icmp slt", &signs, &zero);
        let is_left = self.compare("icmp ne", &remainder, &zero);
        let (is_wrong, moved) = (
            self.and(&differ, &is_left),
            self.binary("add", &remainder, &b),
        );
        Ok(self.select(&is_wrong, &moved, &remainder))
    }

    fn shift(&mut self, it: InstructionRef<'_>, ty: &Ty) -> Result<Value> {
        let ([value, amount], width) = (self.operands(it)?, u64::from(ty.width()));
        let is_small = |it: &Value| it.bits.is_some_and(|bits| bits < width);
        let mask = self.source(it, 1).filter(|it| it.op == Op::BitwiseAnd);
        let mask = mask.and_then(|it| self.operand(it, 1).ok());
        let is_in_range = is_small(&amount) || mask.as_ref().is_some_and(is_small);
        let (mut amount, zero) = (self.resize(&amount, ty, false), Value::zero(ty));
        if it.op != Op::ShiftRightArithmetic && self.takes(Form::FunnelShifts) {
            return match it.op {
                Op::ShiftLeftLogical => self.intrinsic("fshl", &[value, zero, amount]),
                _ => self.intrinsic("fshr", &[zero, value, amount]),
            };
        }
        // Too large an amount would give poison. Clang masks it too, for OpenCL C.
        if !is_in_range {
            amount = self.binary("and", &amount, &Value::number(ty, width - 1));
        }
        let opcode = match it.op {
            Op::ShiftLeftLogical if is_in_range => format!("shl{}", self.wrap_flags(it)),
            Op::ShiftLeftLogical => "shl".to_owned(),
            Op::ShiftRightLogical => "lshr".to_owned(),
            _ => "ashr".to_owned(),
        };
        Ok(self.binary(&opcode, &value, &amount))
    }

    /// A conversion that saturates or rounds, which LLVM has no instruction for. `signs` are those
    /// of the operand and of the result.
    pub(super) fn conversion_call(
        &mut self,
        it: InstructionRef<'_>,
        ty: &Ty,
        [from, to]: [bool; 2],
        postfix: &str,
    ) -> Result<Value> {
        let (args, result) = (self.operands::<1>(it)?, opencl_name(ty, to));
        if self.takes(Form::OpenClLibrary) {
            return self.opencl(
                &format!("convert_{result}{postfix}"),
                ty,
                &args,
                &[flavour(from)],
            );
        }
        let opcode = it.op.to_string();
        let postfix = if opcode.starts_with("OpSat") {
            ""
        } else {
            postfix
        };
        let name = format!(
            "__spirv_{}_R{result}{postfix}",
            opcode.trim_start_matches("Op")
        );
        self.built_in(&name, ty, &args, &[flavour(from)])
    }

    fn with_carry(&mut self, it: InstructionRef<'_>, ty: &Ty) -> Result<Value> {
        let ([a, b], is_sum) = (self.operands(it)?, it.op == Op::IAddCarry);
        let (low, carry) = if self.takes(Form::Overflow) {
            let pair = self.with_overflow(if is_sum { "uadd" } else { "usub" }, &a, &b)?;
            let low = self.emit(&a.ty, format_args!("extractvalue {pair}, 0"));
            (
                low,
                self.emit(
                    &a.ty.with_scalar(BOOL),
                    format_args!("extractvalue {pair}, 1"),
                ),
            )
        } else if is_sum {
            let sum = self.binary("add", &a, &b);
            let carry = self.compare("icmp ult", &sum, &a);
            (sum, carry)
        } else {
            (self.binary("sub", &a, &b), self.compare("icmp ult", &a, &b))
        };
        let carry = self.convert("zext", &carry, &a.ty);
        self.construct(ty, &[low, carry])
    }

    fn wide_product(&mut self, it: InstructionRef<'_>, ty: &Ty) -> Result<Value> {
        let ([a, b], is_signed) = (self.operands(it)?, it.op == Op::SMulExtended);
        let (low, width) = (self.binary("mul", &a, &b), a.ty.width());
        let high = if width < 64 {
            let wide = a.ty.with_scalar(Ty::Int(2 * width));
            let [x, y] = [&a, &b].map(|it| self.resize(it, &wide, is_signed));
            let product = self.binary("mul", &x, &y);
            let high = self.binary("lshr", &product, &Value::number(&wide, width.into()));
            self.convert("trunc", &high, &a.ty)
        } else {
            let op = if is_signed {
                OpenClOp::s_mul_hi
            } else {
                OpenClOp::u_mul_hi
            };
            self.library(op, &low.ty, &[a, b])?
        };
        self.construct(ty, &[low, high])
    }
}
