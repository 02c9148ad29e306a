//! The instructions of OpenCL.std: as intrinsics, as OpenCL C's functions, or as `__spirv_ocl_` ones.

use spvtrip_codec::InstructionRef;
use spvtrip_codec::spec::{ExtSet, OpenClOp as C};

use crate::call::flavour;
use crate::mangle::{Flavour, mangled, opencl_name};
use crate::types::{BOOL, Ty};
use crate::value::{Value, list};
use crate::writer::Writer;
use crate::{Form, Result, Unspellable};

/// The functions that have an intrinsic with the same arguments.
const INTRINSICS: &[(C, Form, &str)] = &[
    (C::s_min, Form::MinMax, "smin"),
    (C::s_max, Form::MinMax, "smax"),
    (C::u_min, Form::MinMax, "umin"),
    (C::u_max, Form::MinMax, "umax"),
    (C::popcount, Form::BitCounts, "ctpop"),
    (C::s_add_sat, Form::Saturating, "sadd.sat"),
    (C::u_add_sat, Form::Saturating, "uadd.sat"),
    (C::s_sub_sat, Form::Saturating, "ssub.sat"),
    (C::u_sub_sat, Form::Saturating, "usub.sat"),
    (C::fabs, Form::FloatIntrinsics, "fabs"),
    (C::copysign, Form::FloatIntrinsics, "copysign"),
    (C::floor, Form::FloatIntrinsics, "floor"),
    (C::ceil, Form::FloatIntrinsics, "ceil"),
    (C::trunc, Form::FloatIntrinsics, "trunc"),
    (C::rint, Form::FloatIntrinsics, "rint"),
    (C::round, Form::FloatIntrinsics, "round"),
    (C::fmin, Form::FloatIntrinsics, "minnum"),
    (C::fmax, Form::FloatIntrinsics, "maxnum"),
    (C::fma, Form::FloatIntrinsics, "fma"),
    (C::mad, Form::FloatIntrinsics, "fmuladd"),
    (C::sqrt, Form::FloatIntrinsics, "sqrt"),
    (C::sin, Form::FloatIntrinsics, "sin"),
    (C::cos, Form::FloatIntrinsics, "cos"),
    (C::pow, Form::FloatIntrinsics, "pow"),
    (C::exp, Form::FloatIntrinsics, "exp"),
    (C::exp2, Form::FloatIntrinsics, "exp2"),
    (C::log, Form::FloatIntrinsics, "log"),
    (C::log2, Form::FloatIntrinsics, "log2"),
    (C::log10, Form::FloatIntrinsics, "log10"),
];

impl Writer<'_> {
    pub(super) fn library_instruction(&mut self, it: InstructionRef<'_>, ty: &Ty) -> Result<Value> {
        let number = it.operands.get(1).ok_or_else(Unspellable::malformed)?;
        self.library(C(number.word()), ty, &self.arguments(it, 2)?)
    }

    pub(super) fn library(&mut self, op: C, ty: &Ty, args: &[Value]) -> Result<Value> {
        if let Some(value) = self.as_intrinsic(op, args)? {
            return Ok(value);
        }
        let info = ExtSet::OpenCl.instruction(op.0);
        let name = info.ok_or_else(Unspellable::malformed)?.name;
        let (signed, unsigned) = (flavour(true), flavour(false));
        let constant = Flavour {
            qualifiers: "K",
            ..unsigned
        };
        let flavours = match op {
            C::printf => return self.printf(ty, args),
            _ if name.contains("load_half")
                || name.contains("a_half")
                || name.contains("store_half") =>
            {
                return Err(Unspellable::new("a load or store of halves as floats"));
            }
            C::s_upsample => vec![signed, unsigned],
            C::vloadn => vec![unsigned, constant, signed],
            C::prefetch => vec![constant],
            C::vstoren | C::nan | C::shuffle | C::shuffle2 => vec![unsigned],
            _ => vec![flavour(!name.starts_with("u_"))],
        };
        if !self.takes(Form::OpenClLibrary) {
            let result = (op == C::vloadn).then(|| format!("_R{}", opencl_name(ty, false)));
            let name = format!("__spirv_ocl_{name}{}", result.unwrap_or_default());
            return self.built_in(&name, ty, args, &flavours);
        }
        let lanes = |ty: &Ty| ty.lanes().unwrap_or(1);
        let (name, args) = match (op, args) {
            (C::vloadn, [args @ .., _]) => (format!("vload{}", lanes(ty)), args),
            (C::vstoren, [data, ..]) => (format!("vstore{}", lanes(&data.ty)), args),
            (C::fclamp | C::fmin_common | C::fmax_common, _) => {
                (name[1..].trim_end_matches("_common").to_owned(), args)
            }
            _ => (
                name.trim_start_matches("s_")
                    .trim_start_matches("u_")
                    .to_owned(),
                args,
            ),
        };
        self.opencl(&name, ty, args, &flavours)
    }

    fn as_intrinsic(&mut self, op: C, args: &[Value]) -> Result<Option<Value>> {
        if let Some(&(_, form, name)) = INTRINSICS.iter().find(|row| row.0 == op) {
            return self
                .takes(form)
                .then(|| self.intrinsic(name, args))
                .transpose();
        }
        // The flag would make the lowest number, or zero, give poison.
        let flagged = |a: &Value| [a.clone(), Value::zero(&BOOL)];
        let value = match (op, args) {
            (C::s_abs, [a]) if self.takes(Form::Abs) => self.intrinsic("abs", &flagged(a)),
            (C::clz, [a]) if self.takes(Form::BitCounts) => self.intrinsic("ctlz", &flagged(a)),
            (C::ctz, [a]) if self.takes(Form::BitCounts) => self.intrinsic("cttz", &flagged(a)),
            (C::rotate, [a, amount]) if self.takes(Form::FunnelShifts) => {
                self.intrinsic("fshl", &[a.clone(), a.clone(), amount.clone()])
            }
            (C::s_clamp | C::u_clamp, [a, low, high]) if self.takes(Form::MinMax) => {
                let [max, min] = if op == C::s_clamp {
                    ["smax", "smin"]
                } else {
                    ["umax", "umin"]
                };
                let raised = self.intrinsic(max, &[a.clone(), low.clone()])?;
                self.intrinsic(min, &[raised, high.clone()])
            }
            _ => return Ok(None),
        };
        value.map(Some)
    }

    fn printf(&mut self, ty: &Ty, args: &[Value]) -> Result<Value> {
        let (format, rest) = args.split_first().ok_or_else(Unspellable::malformed)?;
        let format = self.as_bytes(format)?;
        let name = match self.takes(Form::OpenClLibrary) {
            true => "@printf".to_owned(),
            false => format!(
                "@{}z",
                mangled(
                    "__spirv_ocl_printf",
                    [(&format.ty, flavour(true))].into_iter()
                )
            ),
        };
        self.declare(
            &name,
            format!("declare spir_func {ty} {name}({}, ...)", format.ty),
        )?;
        let all = list(&[std::slice::from_ref(&format), rest].concat());
        Ok(self.emit(
            ty,
            format_args!("call spir_func {ty} ({}, ...) {name}({all})", format.ty),
        ))
    }
}
