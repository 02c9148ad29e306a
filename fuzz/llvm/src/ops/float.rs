//! Arithmetic, comparisons and conversions of floats.

use spvtrip_codec::InstructionRef;
use spvtrip_codec::spec::{Decoration, FPFastMathMode as Mode, Op};

use crate::types::Ty;
use crate::value::{Value, all_ones};
use crate::writer::Writer;
use crate::{Form, Result};

const COMPARISONS: &[(Op, &str)] = &[
    (Op::FOrdEqual, "oeq"),
    (Op::FUnordEqual, "ueq"),
    (Op::FOrdNotEqual, "one"),
    (Op::LessOrGreater, "one"),
    (Op::FUnordNotEqual, "une"),
    (Op::FOrdLessThan, "olt"),
    (Op::FUnordLessThan, "ult"),
    (Op::FOrdGreaterThan, "ogt"),
    (Op::FUnordGreaterThan, "ugt"),
    (Op::FOrdLessThanEqual, "ole"),
    (Op::FUnordLessThanEqual, "ule"),
    (Op::FOrdGreaterThanEqual, "oge"),
    (Op::FUnordGreaterThanEqual, "uge"),
    (Op::Ordered, "ord"),
    (Op::Unordered, "uno"),
];

const ARITHMETIC: &[(Op, &str)] = &[
    (Op::FAdd, "fadd"),
    (Op::FSub, "fsub"),
    (Op::FMul, "fmul"),
    (Op::FDiv, "fdiv"),
    (Op::FRem, "frem"),
    (Op::VectorTimesScalar, "fmul"),
];

const FLAGS: &[(Mode, &str)] = &[
    (Mode::NotNaN, " nnan"),
    (Mode::NotInf, " ninf"),
    (Mode::NSZ, " nsz"),
    (Mode::AllowRecip, " arcp"),
    (Mode::Fast, " fast"),
];

/// By the number of the `FPRoundingMode`.
const ROUNDINGS: [&str; 4] = ["_rte", "_rtz", "_rtp", "_rtn"];

impl Writer<'_> {
    pub(super) fn float_instruction(
        &mut self,
        it: InstructionRef<'_>,
        ty: &Ty,
    ) -> Result<Option<Value>> {
        let word = |decoration| self.module.decorations.word(it.id?, decoration);
        let mode = Mode(word(Decoration::FPFastMathMode).unwrap_or(0));
        let flags = String::from_iter(FLAGS.iter().filter(|it| mode.contains(it.0)).map(|it| it.1));
        let rounding = word(Decoration::FPRoundingMode).and_then(|it| ROUNDINGS.get(it as usize));
        let find =
            |table: &[(Op, &'static str)]| table.iter().find(|row| row.0 == it.op).map(|it| it.1);

        if let Some(opcode) = find(ARITHMETIC) {
            let [a, mut b] = self.operands(it)?;
            if a.ty != b.ty {
                b = self.splat(&b, ty);
            }
            return Ok(Some(self.binary(&[opcode, &flags].concat(), &a, &b)));
        } else if let Some(predicate) = find(COMPARISONS) {
            let [a, b] = self.operands(it)?;
            return Ok(Some(self.compare(
                &format!("fcmp{flags} {predicate}"),
                &a,
                &b,
            )));
        }
        Ok(Some(match it.op {
            Op::FNegate => self.emit(ty, format_args!("fneg{flags} {}", self.operand(it, 0)?)),
            Op::ArithmeticFenceEXT => {
                self.intrinsic("arithmetic.fence", &self.operands::<1>(it)?)?
            }
            Op::IsNan | Op::IsInf | Op::IsFinite | Op::IsNormal | Op::SignBitSet => {
                self.classify(it.op, &self.operand(it, 0)?)
            }
            Op::ConvertFToU | Op::ConvertFToS => {
                self.float_to_integer(it, ty, rounding.unwrap_or(&""))?
            }
            Op::ConvertUToF | Op::ConvertSToF | Op::FConvert => {
                let value = self.operand(it, 0)?;
                let opcode = match it.op {
                    _ if let Some(rounding) = rounding => {
                        let signs = [it.op == Op::ConvertSToF; 2];
                        return self.conversion_call(it, ty, signs, rounding).map(Some);
                    }
                    Op::ConvertUToF => "uitofp",
                    Op::ConvertSToF => "sitofp",
                    _ if value.ty.width() < ty.width() => "fpext",
                    _ => "fptrunc",
                };
                self.convert(opcode, &value, ty)
            }
            _ => return Ok(None),
        }))
    }

    fn float_to_integer(
        &mut self,
        it: InstructionRef<'_>,
        ty: &Ty,
        rounding: &str,
    ) -> Result<Value> {
        let (value, is_signed) = (self.operand(it, 0)?, it.op == Op::ConvertFToS);
        let opcode = if is_signed { "fptosi" } else { "fptoui" };
        let saturates = self.is_decorated(it, Decoration::SaturatedConversion);
        if rounding.is_empty() && self.takes(Form::Saturating) {
            let name = format!("llvm.{opcode}.sat.{}.{}", ty.suffix(), value.ty.suffix());
            return self.call_intrinsic(&name, ty, &[value]);
        } else if saturates || !rounding.is_empty() {
            let postfix = [if saturates { "_sat" } else { "" }, rounding].concat();
            return self.conversion_call(it, ty, [is_signed; 2], &postfix);
        }
        // Out of range it is poison, where SPIR-V's result is only undefined.
        let converted = self.convert(opcode, &value, ty);
        if self.takes(Form::Freeze) {
            return Ok(self.emit(ty, format_args!("freeze {converted}")));
        }
        let fits = self.is_in_range(value, ty.width(), is_signed);
        Ok(self.select(&fits, &converted, &Value::zero(ty)))
    }

    /// Whether a float, less its fraction, is a number of an integer type.
    fn is_in_range(&mut self, mut value: Value, width: u32, is_signed: bool) -> Value {
        if value.ty.width() == 16 {
            value = self.convert("fpext", &value, &value.ty.with_scalar(Ty::Float(32)));
        }
        let constant = |number: f64| match value.ty.width() {
            32 => Value::number(&value.ty, (number as f32).to_bits().into()),
            _ => Value::number(&value.ty, number.to_bits()),
        };
        let end = 2_f64.powi(width as i32 - i32::from(is_signed));
        let lowest = if is_signed { -end } else { 0.0 };
        // Where the float has no number just below the lowest, it has no fraction there either.
        let below = constant(lowest - 1.0);
        let comparison = if below.bits == constant(lowest).bits {
            "fcmp oge"
        } else {
            "fcmp ogt"
        };
        let (high_enough, low_enough) = (
            self.compare(comparison, &value, &below),
            self.compare("fcmp olt", &value, &constant(end)),
        );
        self.binary("and", &high_enough, &low_enough)
    }

    fn classify(&mut self, op: Op, value: &Value) -> Value {
        if op == Op::IsNan {
            return self.compare("fcmp uno", value, &Value::zero(&value.ty));
        }
        let width = value.ty.width();
        let ty = value.ty.with_scalar(Ty::Int(width));
        let bits = self.convert("bitcast", value, &ty);
        if op == Op::SignBitSet {
            return self.compare("icmp slt", &bits, &Value::zero(&ty));
        }
        let lowest_normal = 1 << [10, 23, 52][width as usize / 32];
        let infinity = all_ones(width - 1) & !(lowest_normal - 1);
        let number = |bits| Value::number(&ty, bits);
        let magnitude = self.binary("and", &bits, &number(all_ones(width - 1)));
        match op {
            Op::IsInf => self.compare("icmp eq", &magnitude, &number(infinity)),
            Op::IsFinite => self.compare("icmp ult", &magnitude, &number(infinity)),
            _ => {
                let above = self.binary("sub", &magnitude, &number(lowest_normal));
                self.compare("icmp ult", &above, &number(infinity - lowest_normal))
            }
        }
    }
}
