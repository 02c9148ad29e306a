//! The names of overloaded built-ins, as clang mangles them for SPIR (Itanium C++ ABI, 5.1).

use crate::types::{Ty, space};

/// What LLVM's type does not say of a parameter.
#[derive(Clone, Copy, Default)]
pub(crate) struct Flavour {
    pub(crate) is_signed: bool,
    /// Those of the pointee: `K` for `const`, `V` for `volatile`.
    pub(crate) qualifiers: &'static str,
}

pub(crate) fn mangled<'a>(name: &str, params: impl Iterator<Item = (&'a Ty, Flavour)>) -> String {
    let mut seen = Substitutions::default();
    let params = String::from_iter(params.map(|(ty, flavour)| seen.parameter(ty, flavour).short));
    let params = if params.is_empty() { "v" } else { &params };
    format!("_Z{}{name}{params}", name.len())
}

/// The name of a number's type in OpenCL C, such as `uchar4`.
pub(crate) fn opencl_name(ty: &Ty, is_signed: bool) -> String {
    let sign = if is_signed || ty.is_float() { "" } else { "u" };
    let lanes = ty.lanes().map(|it| it.to_string()).unwrap_or_default();
    let scalar = match ty.scalar() {
        Ty::Int(8) => "char".to_owned(),
        Ty::Int(16) => "short".to_owned(),
        Ty::Int(32) => "int".to_owned(),
        Ty::Int(64) => "long".to_owned(),
        other => other.to_string(),
    };
    format!("{sign}{scalar}{lanes}")
}

/// The types so far that are not built in. A second mention of one is a reference to the first.
#[derive(Default)]
struct Substitutions(Vec<String>);

struct Code {
    full: String,
    short: String,
}

impl Code {
    fn plain(text: &str) -> Self {
        Self {
            full: text.to_owned(),
            short: text.to_owned(),
        }
    }
}

impl Substitutions {
    fn parameter(&mut self, ty: &Ty, flavour: Flavour) -> Code {
        let inner = Flavour {
            qualifiers: "",
            ..flavour
        };
        let pick =
            |signed, unsigned| Code::plain(if flavour.is_signed { signed } else { unsigned });
        match ty {
            Ty::Void => Code::plain("v"),
            Ty::Int(1) => Code::plain("b"),
            Ty::Int(8) => pick("c", "h"),
            Ty::Int(16) => pick("s", "t"),
            Ty::Int(32) => pick("i", "j"),
            Ty::Int(_) => pick("l", "m"),
            Ty::Float(16) => Code::plain("Dh"),
            Ty::Float(32) => Code::plain("f"),
            Ty::Float(_) => Code::plain("d"),
            Ty::Vector(part, count) => {
                let part = self.parameter(part, inner);
                self.around(&format!("Dv{count}_"), part)
            }
            Ty::Array(part, count) => {
                let part = self.parameter(part, inner);
                self.around(&format!("A{count}_"), part)
            }
            Ty::Struct(id) => self.named(&format!("s{}", id.get())),
            Ty::Pointer { pointee, space, .. } => {
                let pointee = self.parameter(pointee, inner);
                self.pointer(pointee, *space, flavour.qualifiers)
            }
            Ty::Other(other) => {
                let pointee = self.named(&other.mangled.0);
                self.pointer(pointee, other.mangled.1, "")
            }
        }
    }

    fn named(&mut self, name: &str) -> Code {
        self.around(&name.len().to_string(), Code::plain(name))
    }

    fn pointer(&mut self, pointee: Code, space: u32, qualifiers: &str) -> Code {
        let qualified = match (space, qualifiers) {
            (space::PRIVATE, "") => pointee,
            (space::PRIVATE, _) => self.around(qualifiers, pointee),
            _ => self.around(&format!("U3AS{space}{qualifiers}"), pointee),
        };
        self.around("P", qualified)
    }

    fn around(&mut self, prefix: &str, inner: Code) -> Code {
        let full = [prefix, &inner.full].concat();
        let short = match self.0.iter().position(|it| *it == full) {
            Some(0) => "S_".to_owned(),
            Some(position) => {
                let digit = char::from_digit((position as u32 - 1) % 36, 36);
                format!("S{}_", digit.unwrap_or('0').to_ascii_uppercase())
            }
            None => {
                self.0.push(full.clone());
                [prefix, &inner.short].concat()
            }
        };
        Code { full, short }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Pointers;
    use crate::types::WORD;

    #[test]
    fn names_are_those_of_clang() {
        let quad = Ty::Vector(Ty::Float(32).into(), 4);
        let global = |pointee: &Ty| Ty::Pointer {
            pointee: pointee.clone().into(),
            space: space::GLOBAL,
            style: Pointers::Opaque,
        };
        let name = |name, params: &[&Ty], qualifiers| {
            let flavour = Flavour {
                is_signed: true,
                qualifiers,
            };
            mangled(name, params.iter().map(|&it| (it, flavour)))
        };
        assert_eq!(name("get_work_dim", &[], ""), "_Z12get_work_dimv");
        assert_eq!(name("fma", &[&quad; 3], ""), "_Z3fmaDv4_fS_S_");
        assert_eq!(
            name("modf", &[&quad, &global(&quad)], ""),
            "_Z4modfDv4_fPU3AS1S_"
        );
        assert_eq!(
            name("atomic_add", &[&global(&WORD), &WORD], "V"),
            "_Z10atomic_addPU3AS1Vii"
        );
        assert_eq!(
            name("f", &[&global(&WORD), &global(&WORD)], ""),
            "_Z1fPU3AS1iS0_"
        );
    }
}
