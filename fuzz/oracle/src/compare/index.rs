//! Looks up what the ids of one module stand for.

use spvtrip_codec::spec::{Decoration, LinkageType, Op, StorageClass};
use spvtrip_codec::{
    Constant, Declaration, Function, Id, IdMap, Instruction, Module, Target, Text, Type,
};

/// A global variable.
#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub(super) id: Id,
    pub(super) storage: StorageClass,
    /// The type that it holds. An untyped variable that names none has its own type here.
    pub(super) ty: Id,
}

pub(super) struct Index<'m> {
    pub(super) module: &'m Module,
    pub(super) variables: Vec<Variable>,
    /// Each variable by its id and, if it is the first to hold a struct, by that struct's id.
    holders: IdMap<Variable>,
    definitions: IdMap<Instruction>,
    declarations: IdMap<&'m Declaration>,
    functions: IdMap<&'m Function>,
    zeros: IdMap<()>,
    /// The imported sets whose instructions mean nothing to the program.
    remarks: IdMap<()>,
}

impl<'m> Index<'m> {
    pub(super) fn new(module: &'m Module) -> Self {
        let size = module.size_hint();
        let mut index = Self {
            module,
            variables: Vec::new(),
            holders: IdMap::new(size),
            definitions: IdMap::new(size),
            declarations: IdMap::new(size),
            functions: IdMap::new(size),
            zeros: IdMap::new(size),
            remarks: IdMap::new(0),
        };
        module.for_each_instruction(|instruction| {
            instruction.id.and_then(|id| {
                index
                    .definitions
                    .insert(id, instruction.to_instruction(None))
            });
        });
        for global in &module.globals {
            index.declare(&global.declaration);
        }
        for function in &module.functions {
            index.functions.insert(function.id, function);
        }
        for import in &module.imports {
            if import.is_non_semantic() || import.set().is_some_and(|set| set.is_debug_info()) {
                index.remarks.insert(import.id, ());
            }
        }
        index
    }

    fn declare(&mut self, declaration: &'m Declaration) {
        let Some(id) = declaration.id() else { return };
        self.declarations.insert(id, declaration);
        match *declaration {
            Declaration::Variable { ty, storage, .. } => {
                if let Some(&Type::Pointer { pointee: ty, .. }) = self.ty(ty) {
                    self.hold(Variable { id, storage, ty });
                }
            }
            Declaration::Other {
                op: Op::UntypedVariableKHR,
                ty: Some(pointer),
                ref operands,
                ..
            } => {
                if let Some(&Type::UntypedPointer { storage }) = self.ty(pointer) {
                    let ty = operands.get(1).and_then(|it| it.id()).unwrap_or(pointer);
                    self.hold(Variable { id, storage, ty });
                }
            }
            Declaration::Constant { ref value, .. } => {
                let is_zero = match value {
                    Constant::Null | Constant::Bool(false) => true,
                    Constant::Number(number) => number.words().iter().all(|&word| word == 0),
                    Constant::Composite(parts) => parts.iter().all(|&part| self.is_zero(part)),
                    _ => false,
                };
                is_zero.then(|| self.zeros.insert(id, ()));
            }
            _ => {}
        }
    }

    fn hold(&mut self, variable: Variable) {
        self.variables.push(variable);
        self.holders.insert(variable.id, variable);
        let held = self.element(variable.ty).0;
        if self.op(held) == Op::TypeStruct && !self.holders.contains(held) {
            self.holders.insert(held, variable);
        }
    }

    /// The instruction that defines `id`, whatever it is.
    pub(super) fn definition(&self, id: Id) -> Option<&Instruction> {
        self.definitions.get(id)
    }

    pub(super) fn op(&self, id: Id) -> Op {
        self.definition(id)
            .map_or(Op::Nop, |definition| definition.op)
    }

    pub(super) fn variable(&self, id: Id) -> Option<&Variable> {
        self.holders.get(id).filter(|variable| variable.id == id)
    }

    /// The first variable that holds the struct type `ty`, or arrays of it.
    pub(super) fn owner(&self, ty: Id) -> Option<&Variable> {
        self.holders.get(ty)
    }

    pub(super) fn function(&self, id: Id) -> Option<&'m Function> {
        self.functions.get(id).copied()
    }

    pub(super) fn ty(&self, id: Id) -> Option<&'m Type> {
        match self.declarations.get(id)? {
            Declaration::Type { ty, .. } => Some(ty),
            _ => None,
        }
    }

    /// The type of the value `id`.
    pub(super) fn type_of(&self, id: Id) -> Option<&'m Type> {
        self.ty(self.definition(id)?.ty?)
    }

    pub(super) fn constant(&self, id: Id) -> Option<&'m Constant> {
        match self.declarations.get(id)? {
            Declaration::Constant { value, .. } => Some(value),
            _ => None,
        }
    }

    /// The bits of a scalar constant that cannot be specialized.
    pub(super) fn number(&self, id: Id) -> Option<u64> {
        match (self.constant(id)?, self.type_of(id)?) {
            (Constant::Number(number), _) => Some(number.bits()),
            (Constant::Null, Type::Int { .. } | Type::Float { .. }) => Some(0),
            _ => None,
        }
    }

    /// Whether `id` is a constant that is all zeros, however it is spelled.
    pub(super) fn is_zero(&self, id: Id) -> bool {
        self.zeros.contains(id)
    }

    /// Whether `instruction` can be removed without a change of meaning, by its opcode or its set.
    pub(super) fn is_remark(&self, instruction: &Instruction) -> bool {
        instruction.op == Op::Nop
            || instruction.op.is_extended()
                && instruction
                    .id_at(0)
                    .is_some_and(|set| self.remarks.contains(set))
    }

    pub(super) fn word(&self, target: impl Into<Target>, decoration: Decoration) -> Option<u32> {
        self.module.decorations.word(target, decoration)
    }

    pub(super) fn has(&self, target: impl Into<Target>, decoration: Decoration) -> bool {
        self.module.decorations.has(target, decoration)
    }

    /// The type inside any arrays around `ty`, and those arrays from the outside in.
    pub(super) fn element(&self, mut ty: Id) -> (Id, Vec<Id>) {
        let mut arrays = Vec::new();
        while let Some(&(Type::Array { element, .. } | Type::RuntimeArray { element })) = self.ty(ty)
            // Only an invalid module has a cycle of arrays.
            && arrays.len() < self.module.globals.len()
        {
            arrays.push(std::mem::replace(&mut ty, element));
        }
        (ty, arrays)
    }

    /// What the module offers to a linker, by name, in the order of the definitions.
    pub(super) fn exports(&self) -> Vec<(Text, Id)> {
        let variables = self.variables.iter().map(|variable| variable.id);
        let ids = variables.chain(self.module.functions.iter().map(|function| function.id));
        ids.filter_map(|id| {
            let (name, rest) = Text::split(
                &self
                    .module
                    .decorations
                    .find(id, Decoration::LinkageAttributes)?
                    .operands,
            );
            (rest != [LinkageType::Import.into()]).then_some((name, id))
        })
        .collect()
    }
}
