//! The source's variables, and what ties them to the module's variables and values.

use smallvec::SmallVec;
use spvtrip_codec::spec::{
    Op, OpenClDebugInfoFlags as Flags, OpenClDebugInfoOperation as Operation,
    ShaderDebugInfoOp as D, StorageClass,
};
use spvtrip_codec::{Constant, Declaration, Id, Instruction, Operand, Operands, Param, Type};

use super::Describer;
use super::scopes::Scope;
use super::style::Compiler;
use super::writer::Shared;

/// Each operation with its operands. After the first two rows come those that compute an integer.
#[rustfmt::skip]
const EXPRESSIONS: &[&[(Operation, &[u32])]] = &[
    &[],
    &[(Operation::Deref, &[])],
    &[(Operation::PlusUconst, &[4]), (Operation::StackValue, &[])],
    &[(Operation::Constu, &[1]), (Operation::Minus, &[]), (Operation::StackValue, &[])],
    &[(Operation::Constu, &[2]), (Operation::Swap, &[]), (Operation::Plus, &[]), (Operation::StackValue, &[])],
    &[(Operation::Constu, &[1]), (Operation::Swap, &[]), (Operation::Xderef, &[])],
];
const EMPTY: usize = 0;
const DEREFERENCE: usize = 1;

/// Global variables.
impl Describer<'_, '_> {
    pub(super) fn global_variables(&mut self) {
        for at in 0..self.g.builder.module.globals.len() {
            let (id, ty) = match self.g.builder.module.globals[at].declaration {
                Declaration::Variable { id, ty, .. } if !self.g.choices.one_in(8) => {
                    (Some(id), self.pointee(ty))
                }
                Declaration::Constant {
                    id,
                    ty,
                    value: Constant::Number(_),
                } if self.positions.contains(id) && self.g.choices.one_in(24) => {
                    (Some(id), Some(ty))
                }
                // spirv-val lets a debug variable name no other kind of variable.
                Declaration::Other {
                    op: Op::UntypedVariableKHR,
                    ty,
                    ref operands,
                    ..
                } => (None, operands.get(1).and_then(|data| data.id()).or(ty)),
                _ => continue,
            };
            if let Some(ty) = ty {
                let (ty, id) = (self.source_type(ty), id.unwrap_or_else(|| self.none()));
                self.global_variable(ty, id, None);
            }
        }
        if self.style.is_version_101 || self.g.choices.one_in(6) {
            // One that was optimized out.
            let (ty, none) = (self.void_pointer(StorageClass::Function), self.none());
            self.global_variable(ty, none, None);
        }
    }

    /// `member` is its declaration in a class, if it is a static member.
    pub(super) fn global_variable(&mut self, ty: Id, variable: Id, member: Option<Id>) -> Id {
        let (name, parent) = (self.fresh_name('g'), self.outer_scope());
        let mut operands = self.head(name, ty, parent);
        operands.extend(operands![name, variable, Flags::FlagIsDefinition]);
        operands.extend(member.map(Into::into));
        self.declare(D::DebugGlobalVariable, &operands)
    }
}

/// Local variables.
impl Describer<'_, '_> {
    /// `argument` counts from 1.
    fn local_variable(&mut self, ty: Id, scope: Scope, argument: Option<u32>) -> Id {
        let name = self.fresh_name(if argument.is_some() { 'p' } else { 'v' });
        let mut operands = self.head(name, ty, scope.lexical);
        operands.push(Flags::FlagIsLocal.into());
        operands.extend(argument.map(Operand::from));
        let variable = self.declare(D::DebugLocalVariable, &operands);
        if let Some(inlined_at) = scope.inlined_at
            && self.adds(D::DebugInlinedVariable, 6)
        {
            self.declare(D::DebugInlinedVariable, &operands![variable, inlined_at]);
        }
        variable
    }

    /// A new source variable that holds a `ty`.
    pub(super) fn whole(&mut self, ty: Id, scope: Scope) -> Id {
        let ty = self.source_type(ty);
        self.local_variable(ty, scope, None)
    }

    /// A new source array with elements of type `ty`, and its dimensions.
    fn array_of(&mut self, ty: Id, scope: Scope) -> (Id, SmallVec<[u32; 2]>) {
        let mut lengths = SmallVec::from_slice(&[self.g.choices.pick(&[2, 3, 4, 16, 40, 200])]);
        if self.style.compiler != Compiler::Clang && self.g.choices.one_in(4) {
            lengths.push(2);
        }
        let mut operands = operands![self.ty(ty)];
        operands.extend(lengths.iter().map(|&length| Operand::from(length)));
        let array = self.declare(D::DebugTypeArray, &operands);
        (self.local_variable(array, scope, None), lengths)
    }

    /// An index below `length`. It may be a constant that nothing else uses, as DXC's signed ones
    /// often are.
    fn index(&mut self, length: u32) -> Id {
        let index = self.g.choices.below(length);
        if self.g.choices.one_in(3) {
            let uint = self.g.uint().0;
            return (self.g.builder).distinct_constant(uint, Constant::Number(index.into()));
        }
        self.number(index)
    }

    fn expression(&mut self, row: usize) -> Id {
        self.once(Shared::Expression(row), |d| d.operations(EXPRESSIONS[row]))
    }

    fn operations(&mut self, operations: &[(Operation, &[u32])]) -> Id {
        let mut all = Operands::new();
        for &(operation, numbers) in operations {
            let mut operands = operands![operation];
            operands.extend(numbers.iter().map(|&number| Operand::from(number)));
            all.push(self.declare(D::DebugOperation, &operands).into());
        }
        self.declare(D::DebugExpression, &all)
    }

    /// A `DebugDeclare` or a `DebugValue`.
    fn tie(&mut self, op: D, variable: Id, to: Id, row: usize, indices: &[Id]) -> Instruction {
        let mut operands = operands![variable, to, self.expression(row)];
        operands.extend(indices.iter().map(|&index| Operand::from(index)));
        self.instruction(op, &operands)
    }

    pub(super) fn parameter(&mut self, param: Param, number: u32, scope: Scope) -> Instruction {
        let (op, ty) = match self.by_reference(param.ty) {
            Some(pointee) => (D::DebugDeclare, pointee),
            None => (D::DebugValue, param.ty),
        };
        let ty = self.ty(ty);
        let variable = self.local_variable(ty, scope, Some(number));
        self.tie(op, variable, param.id, EMPTY, &[])
    }

    /// Declares the `OpVariable` `id`, which holds a `ty`. Taking an array apart leaves variables
    /// that are one element each, and `computed` is an integer that may say which.
    pub(super) fn storage(
        &mut self,
        id: Id,
        ty: Id,
        scope: Scope,
        computed: Option<Id>,
    ) -> Instruction {
        let has_indices = self.style.is_optimized && self.style.compiler != Compiler::Clang;
        if !(has_indices && self.g.choices.one_in(3)) {
            let variable = self.whole(ty, scope);
            return match self.style.is_optimized && self.g.choices.one_in(4) {
                true => self.tie(D::DebugValue, variable, id, DEREFERENCE, &[]),
                false => self.tie(D::DebugDeclare, variable, id, EMPTY, &[]),
            };
        }
        let (variable, lengths) = self.array_of(ty, scope);
        let mut indices: SmallVec<[Id; 2]> = lengths.iter().map(|&it| self.index(it)).collect();
        if !self.style.is_shader_set() || self.g.choices.one_in(2) {
            return self.tie(D::DebugValue, variable, id, DEREFERENCE, &indices);
        }
        // spirv-val takes a computed index here, and not in a `DebugValue`.
        if let Some(computed) = computed {
            indices[0] = computed;
        }
        self.tie(D::DebugDeclare, variable, id, EMPTY, &indices)
    }

    /// Says that the value `id`, of type `ty`, is now all of `variable` or what it is computed from.
    pub(super) fn assignment(&mut self, variable: Id, id: Id, ty: Id) -> Instruction {
        let is_integer = matches!(self.declared_type(ty), Some(Type::Int { .. }));
        let row = match is_integer && self.g.choices.one_in(6) {
            true => self
                .g
                .choices
                .between(DEREFERENCE as u32 + 1, EXPRESSIONS.len() as u32 - 1),
            false => EMPTY as u32,
        };
        self.tie(D::DebugValue, variable, id, row as usize, &[])
    }

    /// Says that the value `id`, of type `ty`, is one element of an array that was taken apart.
    pub(super) fn element(&mut self, id: Id, ty: Id, scope: Scope) -> Instruction {
        let (variable, lengths) = self.array_of(ty, scope);
        if self.style.compiler == Compiler::Clang {
            let bits = self.bits(ty);
            let offset = bits.saturating_mul(self.g.choices.below(lengths[0]));
            // LLVM has only the fragment.
            let piece = match self.g.choices.one_in(16) {
                true => Operation::BitPiece,
                false => Operation::Fragment,
            };
            let expression = self.operations(&[(piece, &[offset, bits])]);
            return self.instruction(D::DebugValue, &operands![variable, id, expression]);
        }
        let indices: SmallVec<[Id; 2]> = lengths.iter().map(|&it| self.index(it)).collect();
        self.tie(D::DebugValue, variable, id, EMPTY, &indices)
    }

    /// Says that `part` is the part of `variable` at `index`.
    pub(super) fn part(&mut self, variable: Id, part: Id, index: u32) -> Instruction {
        let index = self.number(index);
        self.tie(D::DebugValue, variable, part, EMPTY, &[index])
    }
}
