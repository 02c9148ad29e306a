//! Variables, loads, stores and copies.

use spvtrip_codec::spec::{Kind, MemoryAccess, Op};
use spvtrip_codec::{Id, InstructionRef, Operand};

use crate::types::{BOOL, BYTE, Ty, space};
use crate::value::Value;
use crate::writer::{Writer, id_at};
use crate::{Form, Result, Unspellable};

/// The memory operands of one access.
#[derive(Clone, Copy, Default)]
struct Access {
    alignment: Option<u64>,
    is_volatile: bool,
    is_nontemporal: bool,
}

impl Access {
    /// Those of an instruction's target and of its source. One mask stands for both.
    fn of(it: InstructionRef<'_>) -> [Self; 2] {
        let access = |(position, operand): (usize, &Operand)| {
            let &Operand::Enum(Kind::MemoryAccess, bits) = operand else {
                return None;
            };
            let (mask, next) = (MemoryAccess(bits), it.operands.get(position + 1));
            let alignment = next.filter(|_| mask.contains(MemoryAccess::Aligned));
            Some(Self {
                alignment: alignment
                    .map(|it| u64::from(it.word()))
                    .filter(|it| it.is_power_of_two()),
                is_volatile: mask.contains(MemoryAccess::Volatile),
                is_nontemporal: mask.contains(MemoryAccess::Nontemporal),
            })
        };
        let mut all = it.operands.iter().enumerate().filter_map(access);
        let first = all.next().unwrap_or_default();
        [first, all.next().unwrap_or(first)]
    }
}

impl Writer<'_> {
    pub(super) fn memory_instruction(
        &mut self,
        it: InstructionRef<'_>,
        ty: &Ty,
    ) -> Result<Option<Value>> {
        match it.op {
            Op::Load => {
                if let Some(built_in) = self.built_in_of(id_at(it, 0)?) {
                    return self.read_built_in(built_in, ty).map(Some);
                }
                let mut value = self.load(&self.operand(it, 0)?, ty, Access::of(it)[0])?;
                if !matches!(ty, Ty::Other(_)) && self.takes(Form::Freeze) {
                    value = self.emit(ty, format_args!("freeze {value}"));
                }
                self.describe_value(&value)?;
                return Ok(Some(value));
            }
            Op::Store => {
                let [pointer, value] = self.operands(it)?;
                self.assign(&pointer, &value, Access::of(it)[0])?;
            }
            Op::CopyMemory => {
                let ([to, from], accesses) = (self.operands(it)?, Access::of(it));
                // An untyped pointer stands as one to bytes, and then the other says what is copied.
                let sides = [to.ty.target()?.0, from.ty.target()?.0];
                let ty = &sides[usize::from(sides[0] == BYTE)];
                if self.takes(Form::Memcpy) || self.wants(Form::Memmove) {
                    self.copy_whole([&to, &from], ty, accesses)?;
                } else {
                    let value = self.load(&from, ty, accesses[1])?;
                    self.store(&to, &value, accesses[0])?;
                }
            }
            Op::CopyMemorySized => {
                let [to, from, size] = self.operands(it)?;
                let size = self.resize(&size, &self.types.size(), false);
                self.copy([&to, &from], size, Access::of(it))?;
            }
            Op::LifetimeStart | Op::LifetimeStop => {
                // LLVM allows the markers on a whole variable alone.
                let is_whole = it.operands.get(1).is_some_and(|size| size.word() == 0);
                if let Some(variable) = self.body.variables.get(&id_at(it, 0)?).cloned()
                    && is_whole
                {
                    let kind = if it.op == Op::LifetimeStart {
                        "start"
                    } else {
                        "end"
                    };
                    self.lifetime(kind, &variable)?;
                }
            }
            _ => return Ok(None),
        }
        Ok(Some(Value::undefined(ty)))
    }

    /// Writes a variable's `alloca`, and gives its initializer.
    pub(crate) fn allocate(&mut self, it: InstructionRef<'_>) -> Result<Option<Id>> {
        let (id, pointer) = it.id.zip(it.ty).ok_or_else(Unspellable::malformed)?;
        let pointer = self.types.get(pointer)?;
        let (ty, initializer) = match it.op {
            Op::Variable => (pointer.target()?.0, id_at(it, 1)),
            _ => (self.types.get(id_at(it, 1)?)?, id_at(it, 2)),
        };
        let slot = self.alloca(&ty, self.alignment_of(id, &ty));
        let value = self.cast(&slot, &pointer);
        self.values.insert(id, Ok(value));
        self.body.variables.insert(id, slot);
        Ok(initializer.ok())
    }

    /// Clang writes every `alloca` before any other instruction of the first block.
    pub(crate) fn alloca(&mut self, ty: &Ty, alignment: u64) -> Value {
        let pointer = self.types.pointer(ty.clone(), space::PRIVATE);
        let slot = self.emit(&pointer, format_args!("alloca {ty}, align {alignment}"));
        self.body.lines[self.body.allocas..].rotate_right(1);
        self.body.allocas += 1;
        slot
    }

    pub(crate) fn initialize(&mut self, variable: &Value, value: &Value) -> Result<()> {
        self.assign(variable, value, Access::default())
    }

    /// Release 22 has no size here, and drops it as it reads.
    pub(crate) fn lifetime(&mut self, kind: &str, variable: &Value) -> Result<()> {
        let size = self.types.layout(&variable.ty.target()?.0).size;
        let args = [Value::number(&Ty::Int(64), size), self.as_bytes(variable)?];
        let name = format!("llvm.lifetime.{kind}.{}", args[1].ty.suffix());
        self.call_intrinsic(&name, &Ty::Void, &args).map(drop)
    }

    /// `volatile` or nothing, and what follows the operands.
    fn qualifiers(&mut self, ty: &Ty, access: Access) -> (&'static str, String) {
        let alignment = access.alignment.unwrap_or(self.types.layout(ty).alignment);
        let mut ending = format!(", align {alignment}");
        if access.is_nontemporal {
            ending += &format!(", !nontemporal {}", self.node("!{i32 1}"));
        }
        (if access.is_volatile { " volatile" } else { "" }, ending)
    }

    fn load(&mut self, pointer: &Value, ty: &Ty, access: Access) -> Result<Value> {
        let (pointer, (volatile, ending)) =
            (self.pointing_to(pointer, ty)?, self.qualifiers(ty, access));
        Ok(self.emit(ty, format_args!("load{volatile} {ty}, {pointer}{ending}")))
    }

    fn store(&mut self, pointer: &Value, value: &Value, access: Access) -> Result<()> {
        let pointer = self.pointing_to(pointer, &value.ty)?;
        let (volatile, ending) = self.qualifiers(&value.ty, access);
        self.statement(format_args!("store{volatile} {value}, {pointer}{ending}"));
        Ok(())
    }

    /// A store, or what clang writes for one of a constant.
    fn assign(&mut self, pointer: &Value, value: &Value, access: Access) -> Result<()> {
        let is_data = value.ty.is_aggregate() || value.ty.width() > 1;
        if !value.is_constant() || !is_data || &*value.text == "undef" {
            return self.store(pointer, value, access);
        }
        let layout = self.types.layout(&value.ty);
        if value.is_zero() && self.takes(Form::Memset) {
            let (bytes, size) = (self.as_bytes(pointer)?, self.types.size());
            let name = format!("llvm.memset.{}.{size}", bytes.ty.suffix());
            let alignment = access.alignment.unwrap_or(layout.alignment);
            let rest = [
                Value::zero(&BYTE),
                Value::number(&size, layout.size),
                Value::number(&BOOL, access.is_volatile.into()),
            ];
            return self.call_aligned(&name, &[(bytes, alignment)], &rest);
        }
        let space = match () {
            () if value.ty.is_aggregate() && self.takes(Form::ConstantTables) => space::CONSTANT,
            () if self.takes(Form::DefaultAddressSpace) => space::PRIVATE,
            () => return self.store(pointer, value, access),
        };
        self.spend(value.text.len())?;
        let table = self.private_constant("const", value, space, "");
        if value.ty.is_aggregate() {
            return self.copy_whole([pointer, &table], &value.ty, [access, Access::default()]);
        }
        let loaded = self.load(&table, &value.ty, Access::default())?;
        self.store(pointer, &loaded, access)
    }

    fn copy_whole(&mut self, pointers: [&Value; 2], ty: &Ty, accesses: [Access; 2]) -> Result<()> {
        let layout = self.types.layout(ty);
        let aligned = accesses.map(|access| Access {
            alignment: access.alignment.or(Some(layout.alignment)),
            ..access
        });
        self.copy(
            pointers,
            Value::number(&self.types.size(), layout.size),
            aligned,
        )
    }

    fn copy(&mut self, [to, from]: [&Value; 2], size: Value, accesses: [Access; 2]) -> Result<()> {
        let is_move = !self.wants(Form::Memcpy) && self.takes(Form::Memmove);
        let kind = if is_move { "memmove" } else { "memcpy" };
        let (to, from) = (self.as_bytes(to)?, self.as_bytes(from)?);
        let name = format!(
            "llvm.{kind}.{}.{}.{}",
            to.ty.suffix(),
            from.ty.suffix(),
            size.ty
        );
        let [first, second] = accesses.map(|it| it.alignment.unwrap_or(1));
        let is_volatile = Value::number(&BOOL, accesses.iter().any(|it| it.is_volatile).into());
        self.call_aligned(&name, &[(to, first), (from, second)], &[size, is_volatile])
    }

    /// Calls an intrinsic whose first arguments are pointers with an alignment.
    fn call_aligned(
        &mut self,
        name: &str,
        pointers: &[(Value, u64)],
        rest: &[Value],
    ) -> Result<()> {
        let all = pointers.iter().map(|it| &it.0).chain(rest);
        let types = Vec::from_iter(all.map(|it| it.ty.to_string())).join(", ");
        self.declare(
            &format!("@{name}"),
            format!("declare void @{name}({types})"),
        )?;
        let aligned =
            |(it, alignment): &(Value, u64)| format!("{} align {alignment} {}", it.ty, it.text);
        let args = Vec::from_iter(
            pointers
                .iter()
                .map(aligned)
                .chain(rest.iter().map(Value::to_string)),
        );
        self.statement(format_args!("call void @{name}({})", args.join(", ")));
        Ok(())
    }
}
