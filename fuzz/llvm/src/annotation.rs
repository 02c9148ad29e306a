//! `UserSemantic`, as clang writes `__attribute__((annotate))`.

use spvtrip_codec::spec::Decoration;
use spvtrip_codec::{Id, Target, Text};

use crate::types::{BYTE, Ty, WORD, space};
use crate::value::{Value, escaped};
use crate::writer::Writer;
use crate::{Annotated, Form, Pointers, Result};

impl Writer<'_> {
    pub(crate) fn semantics_of(&self, target: impl Into<Target>) -> Vec<Text> {
        let all = self.module.decorations.of(target.into());
        let semantics = all.filter(|it| it.decoration == Decoration::UserSemantic);
        semantics.map(|it| Text::split(&it.operands).0).collect()
    }

    pub(crate) fn annotate_variable(&mut self, id: Id, variable: &Value) -> Result<()> {
        for text in self.semantics_of(id) {
            let address = self.as_bytes(variable)?;
            let args = self.annotation_arguments(address, text, None)?;
            let name = match self.types.style {
                Pointers::Typed => String::new(),
                Pointers::Opaque => format!(".{}.{}", args[0].ty.suffix(), args[1].ty.suffix()),
            };
            self.call_intrinsic(&format!("llvm.var.annotation{name}"), &Ty::Void, &args)?;
        }
        Ok(())
    }

    /// The same address as `pointer` after a call for each text, as a pointer of type `ty`.
    pub(crate) fn annotate_pointer(
        &mut self,
        mut pointer: Value,
        ty: &Ty,
        texts: Vec<Text>,
        member: Option<u32>,
    ) -> Result<Value> {
        for text in texts {
            let address = self.as_bytes(&pointer)?;
            let args = self.annotation_arguments(address, text, member)?;
            let mut name = format!("llvm.ptr.annotation.{}", args[0].ty.suffix());
            if self.types.style == Pointers::Opaque {
                name += &format!(".{}", args[1].ty.suffix());
            }
            pointer = self.call_intrinsic(&name, &args[0].ty, &args)?;
        }
        Ok(self.cast(&pointer, ty))
    }

    /// The address, the text, a file and a line, and no further arguments.
    fn annotation_arguments(
        &mut self,
        address: Value,
        text: Text,
        member: Option<u32>,
    ) -> Result<[Value; 5]> {
        let string = self.annotation_string(text.as_bytes())?;
        let (file, none) = (self.annotation_string(b"k.cl")?, Value::zero(&string.ty));
        if self.body.is_reached {
            self.annotations.push(Annotated {
                text,
                member,
                always_runs: self.body.always_runs,
            });
        }
        Ok([address, string, file, Value::number(&WORD, 1), none])
    }

    fn annotation_string(&mut self, bytes: &[u8]) -> Result<Value> {
        if let Some(known) = self.strings.get(bytes) {
            return Ok(known.clone());
        }
        // With typed pointers the intrinsics take strings in the default address space alone.
        let is_default =
            self.types.style == Pointers::Typed || self.takes(Form::DefaultAddressSpace);
        let space = if is_default {
            space::PRIVATE
        } else {
            space::GLOBAL
        };
        let ty = Ty::Array(BYTE.into(), bytes.len() as u64 + 1);
        let contents = Value::new(ty.clone(), format!("c\"{}\\00\"", escaped(bytes)));
        let global = self.private_constant(".str", &contents, space, "llvm.metadata");
        let text = match self.types.style {
            Pointers::Typed => {
                format!("getelementptr inbounds ({ty}, {global}, i32 0, i32 0)").into()
            }
            Pointers::Opaque => global.text,
        };
        let string = Value::new(self.types.pointer(BYTE, space), text);
        self.strings.insert(bytes.to_vec(), string.clone());
        Ok(string)
    }
}
