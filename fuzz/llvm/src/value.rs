//! Operands, and the text of constants and names.

use std::fmt::{self, Display, Write};
use std::rc::Rc;

use crate::types::Ty;

/// An operand. `Display` gives its type and then its text.
#[derive(Clone, Debug)]
pub(crate) struct Value {
    pub(crate) ty: Ty,
    pub(crate) text: Rc<str>,
    /// The bits of a constant number, or of each component if they are all the same.
    pub(crate) bits: Option<u64>,
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.text)
    }
}

impl Value {
    pub(crate) fn new(ty: Ty, text: impl Into<Rc<str>>) -> Self {
        Self {
            ty,
            text: text.into(),
            bits: None,
        }
    }

    /// The number with the low bits of `bits`, or a vector of it.
    pub(crate) fn number(ty: &Ty, bits: u64) -> Self {
        let bits = bits & all_ones(ty.width());
        let text = match *ty {
            Ty::Vector(..) if bits == 0 => "zeroinitializer".to_owned(),
            Ty::Vector(ref part, count) => {
                format!(
                    "<{}>",
                    list(&vec![Self::number(part, bits); count as usize])
                )
            }
            Ty::Int(1) => (bits == 1).to_string(),
            Ty::Float(width) => float(bits, width),
            _ => signed(bits, ty.width()).to_string(),
        };
        Self {
            bits: Some(bits),
            ..Self::new(ty.clone(), text)
        }
    }

    pub(crate) fn zero(ty: &Ty) -> Self {
        match ty {
            Ty::Int(_) | Ty::Float(_) | Ty::Vector(..) => Self::number(ty, 0),
            Ty::Pointer { .. } => Self::new(ty.clone(), "null"),
            _ => Self::new(ty.clone(), "zeroinitializer"),
        }
    }

    /// An undefined value of SPIR-V is LLVM's `undef`, which a factor of 0 can still absorb.
    pub(crate) fn undefined(ty: &Ty) -> Self {
        Self::new(ty.clone(), "undef")
    }

    pub(crate) fn is_constant(&self) -> bool {
        !self.text.starts_with('%')
    }

    pub(crate) fn is_zero(&self) -> bool {
        self.bits == Some(0) || &*self.text == "zeroinitializer"
    }

    /// A constant integer, read as signed.
    pub(crate) fn signed(&self) -> Option<i64> {
        Some(signed(self.bits?, self.ty.width()))
    }
}

pub(crate) fn all_ones(width: u32) -> u64 {
    u64::MAX.checked_shr(64 - width.min(64)).unwrap_or(0)
}

fn signed(bits: u64, width: u32) -> i64 {
    let unused = 64 - width.clamp(1, 64);
    (bits << unused) as i64 >> unused
}

/// The bits of 1.0.
pub(crate) fn float_one(width: u32) -> u64 {
    match width {
        16 => 0x3C00,
        32 => 1_f32.to_bits().into(),
        _ => 1_f64.to_bits(),
    }
}

/// LLVM takes a decimal only if it is exact, and otherwise the bits of the same value as a double.
fn float(bits: u64, width: u32) -> String {
    let wide = match (width, f32::from_bits(bits as u32)) {
        (16, _) => return format!("0xH{bits:04X}"),
        // A conversion may change a NaN's payload.
        (32, single) if single.is_nan() => {
            bits >> 31 << 63 | 0x7FF << 52 | (bits & 0x7F_FFFF) << 29
        }
        (32, single) => f64::from(single).to_bits(),
        _ => bits,
    };
    match f64::from_bits(wide) {
        number if number.abs() < 1e6 && (number * 16.0).fract() == 0.0 => format!("{number:?}"),
        _ => format!("0x{wide:016X}"),
    }
}

pub(crate) fn list(items: &[impl Display]) -> String {
    Vec::from_iter(items.iter().map(ToString::to_string)).join(", ")
}

/// Any bytes, for between two quotes.
pub(crate) fn escaped(bytes: &[u8]) -> String {
    let mut text = String::new();
    for &byte in bytes {
        match byte {
            b'"' | b'\\' | ..b' ' | 0x7F.. => _ = write!(text, "\\{byte:02X}"),
            _ => text.push(byte.into()),
        }
    }
    text
}

pub(crate) fn global_name(name: &[u8]) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.".contains(byte);
    match name.iter().all(is_plain) && !name.first().is_none_or(u8::is_ascii_digit) {
        true => format!("@{}", escaped(name)),
        false => format!("@\"{}\"", escaped(name)),
    }
}
