//! Names, constants and global variables.

use spvtrip_codec::spec::{Decoration, LinkageType, Op, StorageClass};
use spvtrip_codec::{Constant, Declaration, EntryPoint, Id, InstructionRef, Text, Type};

use crate::types::{Ty, braces, in_space, space};
use crate::value::{Value, global_name, list};
use crate::writer::{MAX_TEXT_BYTES, Writer, id_at};
use crate::{Result, Unspellable};

impl<'m> Writer<'m> {
    /// Reserves the names that others see, and gives each entry point with its own.
    pub(crate) fn name_functions(&mut self) -> Result<Vec<(&'m EntryPoint, String)>> {
        let module = self.module;
        let mut kernels = Vec::new();
        for entry in &module.entry_points {
            kernels.push((entry, self.public_name(&entry.name)?));
        }
        for function in &module.functions {
            if let Some((name, _)) = self.linkage(function.id) {
                let name = self.public_name(&name)?;
                self.functions.insert(function.id, name);
            }
        }
        for function in &module.functions {
            if !self.functions.contains_key(&function.id) {
                let name = self.private_name("f");
                self.functions.insert(function.id, name);
            }
        }
        Ok(kernels)
    }

    fn public_name(&mut self, name: &Text) -> Result<String> {
        let (bytes, written) = (name.as_bytes(), global_name(name.as_bytes()));
        // A first byte of 1 tells LLVM not to mangle the rest.
        let reserved = ["llvm.", "__spirv_", "_Z", "\x01"];
        if bytes.is_empty() || reserved.iter().any(|it| bytes.starts_with(it.as_bytes())) {
            return Err(Unspellable::new("an empty or reserved name"));
        }
        match self.names.insert(written.clone()) {
            true => Ok(written),
            false => Err(Unspellable::new("one name for two symbols")),
        }
    }

    pub(crate) fn private_name(&mut self, stem: &str) -> String {
        let mut names = (self.names.len()..).map(|number| format!("@{stem}.{number}"));
        let name = names.find(|it| !self.names.contains(it));
        let name = name.expect("there are more numbers than names");
        self.names.insert(name.clone());
        name
    }

    pub(crate) fn linkage(&self, id: Id) -> Option<(Text, LinkageType)> {
        let found = (self.module.decorations).find(id, Decoration::LinkageAttributes)?;
        let (name, rest) = Text::split(&found.operands);
        Some((name, LinkageType(rest.first()?.word())))
    }

    /// How a definition with this id starts.
    pub(crate) fn visibility(&self, id: Id) -> &'static str {
        match self.linkage(id) {
            None => "internal ",
            Some((_, LinkageType::LinkOnceODR)) => "linkonce_odr ",
            Some(_) => "",
        }
    }

    pub(crate) fn declare_globals(&mut self) -> Result<()> {
        for (position, global) in self.module.globals.iter().enumerate() {
            let declaration = &global.declaration;
            if let Declaration::Type { id, ty } = declaration {
                let length = match *ty {
                    Type::Array { length, .. } => self.value(length).ok().and_then(|it| it.bits),
                    _ => None,
                };
                self.types.declare(self.module, *id, ty, length);
            } else if let Some(id) = declaration.id() {
                match self.global(declaration).transpose() {
                    // An export is part of what the module means, though nothing uses it.
                    Some(Err(reason)) if self.linkage(id).is_some() => return Err(reason),
                    Some(value) => {
                        self.spend(value.as_ref().map_or(0, |it| it.text.len()))?;
                        self.values.insert(id, value);
                    }
                    None => _ = self.computed.insert(id, (position, declaration)),
                }
            }
        }
        Ok(())
    }

    /// `None` for what only instructions can compute.
    fn global(&mut self, declaration: &Declaration) -> Result<Option<Value>> {
        let ty = declaration.result_type();
        let ty = self.types.get(ty.ok_or_else(Unspellable::malformed)?)?;
        let is_computed = |id: &Id| self.computed.contains_key(id);
        Ok(Some(match *declaration {
            Declaration::Constant { id, ref value, .. } => match value {
                Constant::Bool(truth) | Constant::SpecBool(truth) => {
                    Value::number(&ty, (*truth).into())
                }
                Constant::Number(number) | Constant::SpecNumber(number) => {
                    Value::number(&ty, number.bits())
                }
                Constant::Null => Value::zero(&ty),
                Constant::Undef => Value::undefined(&ty),
                Constant::Composite(parts) | Constant::SpecComposite(parts) => {
                    if parts.iter().any(is_computed) {
                        return Ok(None);
                    }
                    let parts: Result<Vec<_>> = parts.iter().map(|&it| self.value(it)).collect();
                    self.constant_composite(&ty, &parts?)?
                }
                Constant::SpecOp { op, operands } => {
                    let (op, ty, id) = (*op, declaration.result_type(), Some(id));
                    return self.constant_address(InstructionRef {
                        op,
                        ty,
                        id,
                        operands,
                    });
                }
            },
            Declaration::Variable {
                storage: StorageClass::Input,
                ..
            } => return Ok(None),
            Declaration::Variable {
                id, initializer, ..
            } => self.global_variable(id, &ty, ty.target()?.0, initializer)?,
            Declaration::Other {
                op,
                id,
                ref operands,
                ..
            } => {
                let id_of = |index: usize| operands.get(index).and_then(|it| it.id());
                match (op, id) {
                    (Op::ConstantSampler, _) => return Ok(None),
                    (
                        Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT,
                        _,
                    ) => {
                        let part = id_of(0).ok_or_else(Unspellable::malformed)?;
                        if is_computed(&part) {
                            return Ok(None);
                        }
                        let parts = self.replicated(&ty, self.value(part)?)?;
                        self.constant_composite(&ty, &parts)?
                    }
                    (Op::UntypedVariableKHR, Some(id)) if let Some(data) = id_of(1) => {
                        self.global_variable(id, &ty, self.types.get(data)?, id_of(2))?
                    }
                    _ => return Err(Unspellable::new(op)),
                }
            }
            _ => return Err(Unspellable::malformed()),
        }))
    }

    pub(crate) fn replicated(&mut self, ty: &Ty, part: Value) -> Result<Vec<Value>> {
        let count = match *ty {
            Ty::Vector(_, count) => count as usize,
            Ty::Array(_, count) => usize::try_from(count).unwrap_or(usize::MAX),
            Ty::Struct(id) => self.types.record(id)?.members.len(),
            _ => return Err(Unspellable::malformed()),
        };
        self.spend(count.saturating_mul(part.to_string().len()))?;
        Ok(vec![part; count])
    }

    pub(crate) fn constant_composite(&mut self, ty: &Ty, parts: &[Value]) -> Result<Value> {
        let length = parts.iter().map(|it| it.text.len()).sum();
        if length > MAX_TEXT_BYTES {
            self.spend(length)?;
        }
        let (open, close) = match *ty {
            Ty::Vector(..) => {
                let first = parts.first().and_then(|it| it.bits);
                if let Some(bits) = first.filter(|_| parts.iter().all(|it| it.bits == first)) {
                    return Ok(Value::number(ty, bits));
                }
                ("<", ">")
            }
            Ty::Struct(id) => braces(self.types.record(id)?.is_packed),
            _ => ("[", "]"),
        };
        Ok(Value::new(
            ty.clone(),
            format!("{open}{}{close}", list(parts)),
        ))
    }

    /// An access chain of constants is a constant expression, and so can be an initializer.
    fn constant_address(&mut self, instruction: InstructionRef<'_>) -> Result<Option<Value>> {
        let is_chain = matches!(
            instruction.op,
            Op::AccessChain
                | Op::InBoundsAccessChain
                | Op::PtrAccessChain
                | Op::InBoundsPtrAccessChain
        );
        let mut operands = (0..instruction.operands.len()).map(|it| id_at(instruction, it));
        if !is_chain || operands.any(|id| id.is_ok_and(|id| self.computed.contains_key(&id))) {
            return Ok(None);
        }
        let path = self.path_of(instruction)?;
        self.path_as_constant(&path).map(Some)
    }

    fn global_variable(
        &mut self,
        id: Id,
        pointer: &Ty,
        ty: Ty,
        initializer: Option<Id>,
    ) -> Result<Value> {
        let (space, linkage) = (pointer.target()?.1, self.linkage(id));
        let contents = match (initializer, &linkage) {
            (Some(initializer), _) => Some(self.value(initializer)?),
            (None, Some((_, LinkageType::Import))) => None,
            (None, _) if space == space::LOCAL => Some(Value::undefined(&ty)),
            (None, _) => Some(Value::zero(&ty)),
        };
        let name = match &linkage {
            Some((name, _)) => self.public_name(name)?,
            None => self.private_name("g"),
        };
        let decorations = &self.module.decorations;
        let is_constant = space == space::CONSTANT || decorations.has(id, Decoration::Constant);
        let kind = if is_constant { "constant" } else { "global" };
        let (start, contents) = match contents {
            Some(value) => (self.visibility(id).trim_end(), value.to_string()),
            None => ("external", ty.to_string()),
        };
        let (alignment, debug) = (self.alignment_of(id, &ty), self.describe_global(&name, &ty));
        self.spend(contents.len())?;
        self.globals.push(format!(
            "{name} = {} {kind} {contents}, align {alignment}{debug}",
            [start, &in_space(space)].concat().trim_start()
        ));
        let variable = Value::new(self.types.pointer(ty, space), name);
        Ok(self.cast_constant(variable, pointer))
    }

    /// A constant that only this spelling needs, as clang and the optimizer add them.
    pub(crate) fn private_constant(
        &mut self,
        stem: &str,
        value: &Value,
        space: u32,
        section: &str,
    ) -> Value {
        let name = self.private_name(stem);
        let ending = match section {
            "" => format!("align {}", self.types.layout(&value.ty).alignment),
            _ => format!("section \"{section}\""),
        };
        let place = in_space(space);
        self.globals.push(format!(
            "{name} = private unnamed_addr{place} constant {value}, {ending}"
        ));
        Value::new(self.types.pointer(value.ty.clone(), space), name)
    }

    pub(crate) fn alignment_of(&self, variable: Id, ty: &Ty) -> u64 {
        let stated = (self.module.decorations).word(variable, Decoration::Alignment);
        let stated = stated.filter(|it| it.is_power_of_two()).unwrap_or(1);
        self.types.layout(ty).alignment.max(stated.into())
    }
}
