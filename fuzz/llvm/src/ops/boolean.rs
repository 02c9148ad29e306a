//! Comparisons of integers, logic and selections. To LLVM a boolean is an integer of one bit, on
//! which all arithmetic is allowed, and SPIR-V has none of that.

use spvtrip_codec::InstructionRef;
use spvtrip_codec::spec::Op;

use crate::types::{BOOL, Ty};
use crate::value::{Value, all_ones, float_one};
use crate::writer::{Writer, id_at};
use crate::{Form, Result};

const PREDICATES: &[(Op, &str)] = &[
    (Op::IEqual, "eq"),
    (Op::INotEqual, "ne"),
    (Op::ULessThan, "ult"),
    (Op::ULessThanEqual, "ule"),
    (Op::UGreaterThan, "ugt"),
    (Op::UGreaterThanEqual, "uge"),
    (Op::SLessThan, "slt"),
    (Op::SLessThanEqual, "sle"),
    (Op::SGreaterThan, "sgt"),
    (Op::SGreaterThanEqual, "sge"),
];

fn predicate_of(op: Op) -> Option<&'static str> {
    PREDICATES.iter().find(|it| it.0 == op).map(|it| it.1)
}

impl Writer<'_> {
    pub(super) fn boolean_instruction(
        &mut self,
        it: InstructionRef<'_>,
        ty: &Ty,
    ) -> Result<Option<Value>> {
        if let Some(predicate) = predicate_of(it.op) {
            return self.integer_comparison(it, ty, predicate).map(Some);
        }
        let both = |writer: &mut Self, logic: fn(&mut Self, &Value, &Value) -> Value| {
            let [a, b] = writer.operands(it)?;
            Ok(logic(writer, &a, &b))
        };
        let value = match it.op {
            Op::LogicalNot => Ok(self.not(&self.operand(it, 0)?)),
            Op::LogicalAnd => both(self, Self::and),
            Op::LogicalOr => both(self, Self::or),
            Op::LogicalNotEqual => both(self, Self::differ),
            Op::LogicalEqual => both(self, |writer, a, b| {
                let differ = writer.differ(a, b);
                writer.not(&differ)
            }),
            Op::All | Op::Any => self.reduce(&self.operand(it, 0)?, it.op == Op::All),
            Op::Select => self.selection(it, ty),
            _ => return Ok(None),
        };
        value.map(Some)
    }

    pub(super) fn compare(&mut self, opcode: &str, a: &Value, b: &Value) -> Value {
        self.emit(
            &a.ty.with_scalar(BOOL),
            format_args!("{opcode} {a}, {}", b.text),
        )
    }

    fn integer_comparison(
        &mut self,
        it: InstructionRef<'_>,
        ty: &Ty,
        predicate: &str,
    ) -> Result<Value> {
        let [a, b] = self.operands(it)?;
        if (predicate, b.bits) == ("ne", Some(0))
            && let Some(masking) = self.source(it, 0).filter(|it| it.op == Op::BitwiseAnd)
            && let [number, mask] = self.operands(masking)?
            && mask.bits == Some(1)
            && self.takes(Form::BoolTruncations)
        {
            return Ok(self.convert("trunc", &number, ty));
        }
        if predicate == "ugt" && !b.is_constant() && self.takes(Form::Saturating) {
            let excess = self.intrinsic("usub.sat", &[a, b])?;
            return Ok(self.compare("icmp ne", &excess, &Value::zero(&excess.ty)));
        }
        if predicate == "ult" && !b.is_constant() && self.takes(Form::Overflow) {
            let pair = self.with_overflow("usub", &a, &b)?;
            return Ok(self.emit(ty, format_args!("extractvalue {pair}, 1")));
        }
        Ok(self.compare(&format!("icmp {predicate}"), &a, &b))
    }

    // As a signed number, true is -1.
    pub(super) fn not(&mut self, a: &Value) -> Value {
        let [no, yes] = [0, 1].map(|it| Value::number(&a.ty, it));
        match () {
            () if self.takes(Form::BoolArithmetic) => self.binary("add", a, &yes),
            () if self.takes(Form::BoolComparisons) => self.compare("icmp ult", a, &yes),
            () if self.takes(Form::BoolSignedComparisons) => self.compare("icmp sgt", a, &yes),
            () if self.takes(Form::BoolSelects) => self.select(a, &no, &yes),
            () => self.binary("xor", a, &yes),
        }
    }

    pub(super) fn and(&mut self, a: &Value, b: &Value) -> Value {
        match () {
            () if self.takes(Form::BoolArithmetic) => self.binary("mul", a, b),
            () if self.takes(Form::BoolComparisons) => self.against_opposite("icmp ugt", a, b),
            () if self.takes(Form::BoolSignedComparisons) => {
                self.against_opposite("icmp slt", a, b)
            }
            () if self.takes(Form::BoolSelects) => self.select(a, b, &Value::zero(&a.ty)),
            () => self.binary("and", a, b),
        }
    }

    pub(super) fn or(&mut self, a: &Value, b: &Value) -> Value {
        match () {
            () if self.takes(Form::BoolComparisons) => self.against_opposite("icmp uge", a, b),
            () if self.takes(Form::BoolSignedComparisons) => {
                self.against_opposite("icmp sle", a, b)
            }
            () if self.takes(Form::BoolSelects) => self.select(a, &Value::number(&a.ty, 1), b),
            () => self.binary("or", a, b),
        }
    }

    fn against_opposite(&mut self, comparison: &str, a: &Value, b: &Value) -> Value {
        let opposite = self.binary("xor", b, &Value::number(&b.ty, 1));
        self.compare(comparison, a, &opposite)
    }

    fn differ(&mut self, a: &Value, b: &Value) -> Value {
        match () {
            () if self.takes(Form::BoolArithmetic) => self.binary("sub", a, b),
            () if self.takes(Form::BoolComparisons) => self.compare("icmp ne", a, b),
            () => self.binary("xor", a, b),
        }
    }

    fn reduce(&mut self, vector: &Value, is_all: bool) -> Result<Value> {
        let lanes = vector.ty.lanes().unwrap_or(1);
        if self.takes(Form::BoolReductions) {
            let kind = if is_all { "and" } else { "or" };
            let name = format!("llvm.vector.reduce.{kind}.{}", vector.ty.suffix());
            return self.call_intrinsic(&name, &BOOL, std::slice::from_ref(vector));
        }
        if self.takes(Form::BoolBitcasts) {
            let bits = self.convert("bitcast", vector, &Ty::Int(lanes));
            let (comparison, other) = if is_all {
                ("icmp eq", u64::MAX)
            } else {
                ("icmp ne", 0)
            };
            return Ok(self.compare(comparison, &bits, &Value::number(&bits.ty, other)));
        }
        let mut result = self.extract(vector, 0)?;
        for lane in 1..lanes {
            let next = self.extract(vector, lane)?;
            result = if is_all {
                self.and(&result, &next)
            } else {
                self.or(&result, &next)
            };
        }
        Ok(result)
    }

    fn selection(&mut self, it: InstructionRef<'_>, ty: &Ty) -> Result<Value> {
        let [condition, a, b] = self.operands(it)?;
        if condition.ty.lanes() == ty.lanes() && b.bits == Some(0) && ty.width() > 1 {
            let (one, sign) = (float_one(ty.width()), 1 << (ty.width() - 1));
            let conversions = match ty.is_float() {
                true => [(one, "uitofp"), (one | sign, "sitofp")],
                false => [(1, "zext"), (all_ones(ty.width()), "sext")],
            };
            let form = if ty.is_float() {
                Form::BoolToFloat
            } else {
                Form::BoolExtensions
            };
            if let Some((_, opcode)) = conversions.iter().find(|it| Some(it.0) == a.bits)
                && self.takes(form)
            {
                return Ok(self.convert(opcode, &condition, ty));
            }
        }
        if let Some(test) = self.source(it, 0)
            && let Some(predicate) = predicate_of(test.op).filter(|it| it.len() == 3)
            && [id_at(test, 0)?, id_at(test, 1)?] == [id_at(it, 1)?, id_at(it, 2)?]
            && self.takes(Form::MinMax)
        {
            let end = if predicate.contains('l') {
                "min"
            } else {
                "max"
            };
            return self.intrinsic(&[&predicate[..1], end].concat(), &[a, b]);
        }
        Ok(self.select(&condition, &a, &b))
    }
}
