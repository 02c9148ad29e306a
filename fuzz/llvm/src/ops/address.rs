//! Access chains, and the casts and comparisons of pointers.

use spvtrip_codec::spec::Op;
use spvtrip_codec::{InstructionRef, Target};

use crate::types::{BYTE, Ty, WORD, space};
use crate::value::{Value, list};
use crate::writer::{Writer, id_at};
use crate::{Form, Pointers, Result, Unspellable};

/// The operands of a `getelementptr`. The first index steps over whole pointees of the base.
#[derive(Clone)]
pub(crate) struct Path {
    base: Value,
    indices: Vec<Value>,
    is_in_bounds: bool,
}

impl Path {
    fn opcode(&self) -> &'static str {
        match self.is_in_bounds {
            true => "getelementptr inbounds",
            false => "getelementptr",
        }
    }

    fn operands(&self) -> Result<String> {
        let pointee = self.base.ty.target()?.0;
        Ok(format!("{pointee}, {}, {}", self.base, list(&self.indices)))
    }

    /// The way on from `base`, which these indices have led to.
    fn onward(&self, base: Value, indices: &[Value]) -> Self {
        Self {
            base,
            indices: [&[Value::number(&WORD, 0)], indices].concat(),
            is_in_bounds: self.is_in_bounds,
        }
    }
}

impl Writer<'_> {
    pub(super) fn address_instruction(
        &mut self,
        it: InstructionRef<'_>,
        ty: &Ty,
    ) -> Result<Option<Value>> {
        Ok(Some(match it.op {
            Op::AccessChain
            | Op::InBoundsAccessChain
            | Op::PtrAccessChain
            | Op::InBoundsPtrAccessChain
            | Op::UntypedAccessChainKHR
            | Op::UntypedInBoundsAccessChainKHR
            | Op::UntypedPtrAccessChainKHR
            | Op::UntypedInBoundsPtrAccessChainKHR => self.access_chain(it, ty)?,
            Op::Bitcast => self.bitcast(it, ty)?,
            Op::PtrCastToGeneric | Op::GenericCastToPtr => {
                self.convert("addrspacecast", &self.operand(it, 0)?, ty)
            }
            Op::ConvertPtrToU => self.convert("ptrtoint", &self.operand(it, 0)?, ty),
            Op::ConvertUToPtr => self.convert("inttoptr", &self.operand(it, 0)?, ty),
            Op::PtrEqual | Op::PtrNotEqual => {
                let [a, b] = self.operands(it)?;
                let b = self.cast(&b, &a.ty);
                self.compare(
                    if it.op == Op::PtrEqual {
                        "icmp eq"
                    } else {
                        "icmp ne"
                    },
                    &a,
                    &b,
                )
            }
            Op::PtrDiff => {
                let (pointers, size) = (self.operands::<2>(it)?, self.types.size());
                let stride = self.types.layout(&pointers[0].ty.target()?.0).size.max(1);
                let [a, b] = pointers.map(|it| self.convert("ptrtoint", &it, &size));
                let bytes = self.binary("sub", &a, &b);
                let count = self.binary("sdiv", &bytes, &Value::number(&size, stride));
                self.resize(&count, ty, true)
            }
            Op::SizeOf => {
                let pointee = self.operand(it, 0)?.ty.target()?.0;
                Value::number(ty, self.types.layout(&pointee).size)
            }
            _ => return Ok(None),
        }))
    }

    /// A constant pointer as one of type `to`, in the same address space.
    pub(crate) fn cast_constant(&self, pointer: Value, to: &Ty) -> Value {
        match self.types.style == Pointers::Opaque || pointer.ty == *to {
            true => Value::new(to.clone(), pointer.text),
            false => Value::new(to.clone(), format!("bitcast ({pointer} to {to})")),
        }
    }

    /// Any pointer as one of type `to`, in the same address space.
    pub(crate) fn cast(&mut self, pointer: &Value, to: &Ty) -> Value {
        if self.types.style == Pointers::Opaque
            || pointer.ty == *to
            || pointer.is_constant() && self.takes(Form::ConstantOperands)
        {
            return self.cast_constant(pointer.clone(), to);
        }
        self.convert("bitcast", pointer, to)
    }

    pub(crate) fn pointing_to(&mut self, pointer: &Value, pointee: &Ty) -> Result<Value> {
        let ty = self.types.pointer(pointee.clone(), pointer.ty.target()?.1);
        Ok(self.cast(pointer, &ty))
    }

    pub(crate) fn as_bytes(&mut self, pointer: &Value) -> Result<Value> {
        self.pointing_to(pointer, &BYTE)
    }

    fn bitcast(&mut self, it: InstructionRef<'_>, ty: &Ty) -> Result<Value> {
        let (value, size) = (self.operand(it, 0)?, self.types.size());
        let same_bits = |writer: &mut Self, value: Value, ty: &Ty| match value.ty == *ty {
            true => value,
            false => writer.convert("bitcast", &value, ty),
        };
        Ok(match (value.ty.is_pointer(), ty.is_pointer()) {
            (true, true) => self.pointer_cast(it, value, ty)?,
            (true, false) => {
                let number = self.convert("ptrtoint", &value, &size);
                same_bits(self, number, ty)
            }
            (false, true) => {
                let number = same_bits(self, value, &size);
                self.convert("inttoptr", &number, ty)
            }
            (false, false) => same_bits(self, value, ty),
        })
    }

    fn pointer_cast(
        &mut self,
        it: InstructionRef<'_>,
        mut pointer: Value,
        ty: &Ty,
    ) -> Result<Value> {
        let id = it.id.ok_or_else(Unspellable::malformed)?;
        if let Some(variable) = self.body.variables.get(&id_at(it, 0)?).cloned() {
            self.body.variables.insert(id, variable);
        }
        let (texts, whole) = (self.semantics_of(id), pointer.ty.target()?.0);
        let is_first_member = matches!(whole, Ty::Struct(_))
            && self.types.part(&whole, 0).ok() == Some(ty.target()?.0);
        // An opaque pointer to a struct does not say that it stands for the first member.
        if is_first_member && !texts.is_empty() && self.types.style == Pointers::Opaque {
            pointer = self.emit(
                ty,
                format_args!("getelementptr inbounds {whole}, {pointer}, i32 0, i32 0"),
            );
        }
        self.annotate_pointer(pointer, ty, texts, is_first_member.then_some(0))
    }

    /// A struct's index must be an `i32`.
    pub(crate) fn path_of(&mut self, it: InstructionRef<'_>) -> Result<Path> {
        let name = it.op.to_string();
        let base = match name.contains("Untyped") {
            true => self.pointing_to(&self.operand(it, 1)?, &self.types.get(id_at(it, 0)?)?)?,
            false => self.operand(it, 0)?,
        };
        let mut indices = self.arguments(it, 1 + usize::from(name.contains("Untyped")))?;
        if !name.contains("PtrAccess") {
            indices.insert(0, Value::number(&WORD, 0));
        }
        let mut ty = base.ty.target()?.0;
        for index in indices.iter_mut().skip(1) {
            if let Ty::Struct(_) = ty {
                *index = Value::number(&WORD, index.bits.ok_or_else(Unspellable::malformed)?);
            }
            ty = self.types.part(&ty, index.bits.unwrap_or(0))?;
        }
        Ok(Path {
            base,
            indices,
            is_in_bounds: name.contains("InBounds"),
        })
    }

    /// The type that each index leads to.
    fn steps(&self, path: &Path) -> Result<Vec<Ty>> {
        let mut types = vec![path.base.ty.target()?.0];
        for index in path.indices.iter().skip(1) {
            types.push(
                self.types
                    .part(&types[types.len() - 1], index.bits.unwrap_or(0))?,
            );
        }
        Ok(types)
    }

    fn end_of(&self, path: &Path) -> Result<Ty> {
        let pointee = self.steps(path)?.pop().ok_or_else(Unspellable::malformed)?;
        Ok(self.types.pointer(pointee, path.base.ty.target()?.1))
    }

    pub(crate) fn path_as_constant(&self, path: &Path) -> Result<Value> {
        let text = format!("{} ({})", path.opcode(), path.operands()?);
        Ok(Value::new(self.end_of(path)?, text))
    }

    /// Clang annotates a member each time that it takes its address, so a chain stops at each such member.
    fn access_chain(&mut self, it: InstructionRef<'_>, ty: &Ty) -> Result<Value> {
        let (id, mut path) = (it.id.ok_or_else(Unspellable::malformed)?, self.path_of(it)?);
        let (types, indices) = (self.steps(&path)?, path.indices.clone());
        let mut is_annotated = false;
        for position in 0..indices.len() {
            let member = match position.checked_sub(1).map(|it| &types[it]) {
                Some(&Ty::Struct(owner)) => indices[position].bits.map(|it| (owner, it as u32)),
                _ => None,
            };
            let of_member =
                member.map(|(owner, index)| self.semantics_of(Target::member(owner, index)));
            let (mut texts, rest) = (of_member.unwrap_or_default(), &indices[position + 1..]);
            if rest.is_empty() {
                texts.extend(self.semantics_of(id));
            }
            if !texts.is_empty() {
                path.indices.truncate(path.indices.len() - rest.len());
                let (pointer, ty) = (self.annotated_address(&path)?, self.end_of(&path)?);
                let pointer = self.annotate_pointer(pointer, &ty, texts, member.map(|it| it.1))?;
                (path, is_annotated) = (path.onward(pointer, rest), true);
            }
        }
        if is_annotated && path.indices.len() == 1 {
            return Ok(self.cast(&path.base, ty));
        }
        if let Some(earlier) = self.body.paths.get(&id_at(it, 0)?).cloned()
            && !is_annotated
            && path.indices[0].bits == Some(0)
            && self.end_of(&earlier)? == path.base.ty
            && self.takes(Form::MergedIndices)
        {
            path = Path {
                indices: [&earlier.indices, &path.indices[1..]].concat(),
                is_in_bounds: path.is_in_bounds && earlier.is_in_bounds,
                base: earlier.base,
            };
        }
        let pointer = self.address(&path)?;
        self.body.paths.insert(id, path);
        Ok(self.cast(&pointer, ty))
    }

    /// The address of a member in a form that still tells which member it is.
    fn annotated_address(&mut self, path: &Path) -> Result<Value> {
        let is_first = path.indices.len() == 2 && path.indices.iter().all(Value::is_zero);
        match is_first && self.types.style == Pointers::Typed && self.takes(Form::AnnotatedCasts) {
            true => Ok(path.base.clone()),
            false => self.plain_address(path),
        }
    }

    fn plain_address(&mut self, path: &Path) -> Result<Value> {
        let text = format!("{} {}", path.opcode(), path.operands()?);
        Ok(self.emit(&self.end_of(path)?, text))
    }

    fn address(&mut self, path: &Path) -> Result<Value> {
        let (ty, count) = (self.end_of(path)?, path.indices.len());
        if path.base.text.starts_with('@') && path.indices.iter().all(|it| it.bits.is_some()) {
            if self.takes(Form::ConstantOperands) {
                return self.path_as_constant(path);
            }
            // The address of local memory is not known before the kernel runs.
            if ty.target()?.1 != space::LOCAL && self.takes(Form::ConstantInitializers) {
                let address = self.path_as_constant(path)?;
                let holder = self.private_constant("address", &address, space::CONSTANT, "");
                let alignment = self.types.layout(&ty).alignment;
                return Ok(self.emit(&ty, format_args!("load {ty}, {holder}, align {alignment}")));
            }
        }
        if count > 1
            && path.indices.iter().all(Value::is_zero)
            && self.takes(Form::FirstMemberCasts)
        {
            return Ok(self.cast(&path.base, &ty));
        } else if self.takes(Form::ByteOffsets) {
            return self.address_by_bytes(path, &ty);
        } else if count > 2 && self.takes(Form::SplitIndices) {
            let mut step = path.clone();
            step.indices.truncate(2);
            for index in path.indices[2..].chunks(1) {
                step = path.onward(self.plain_address(&step)?, index);
            }
            return self.plain_address(&step);
        }
        self.plain_address(path)
    }

    fn address_by_bytes(&mut self, path: &Path, ty: &Ty) -> Result<Value> {
        let (types, size) = (self.steps(path)?, self.types.size());
        let (mut fixed, mut offsets) = (0_u64, Vec::new());
        for (position, index) in path.indices.iter().enumerate() {
            let stride = self.types.layout(&types[position]).size;
            match (position.checked_sub(1).map(|it| &types[it]), index.signed()) {
                (Some(&Ty::Struct(id)), Some(member)) => {
                    fixed = fixed.wrapping_add(self.types.member(id, member as u64)?.1);
                }
                (_, Some(index)) => fixed = fixed.wrapping_add(stride.wrapping_mul(index as u64)),
                (_, None) => {
                    let index = self.resize(index, &size, true);
                    offsets.push(self.binary("mul", &index, &Value::number(&size, stride)));
                }
            }
        }
        offsets.extend((fixed != 0).then(|| Value::number(&size, fixed)));
        let sum = offsets
            .into_iter()
            .reduce(|a, b| self.binary("add", &a, &b));
        let Some(offset) = sum else {
            return Ok(self.cast(&path.base, ty));
        };
        let bytes = self.as_bytes(&path.base)?;
        let moved = self.emit(
            &bytes.ty,
            format_args!("{} i8, {bytes}, {offset}", path.opcode()),
        );
        Ok(self.cast(&moved, ty))
    }
}
