//! Puts scopes, lines and the values of variables among the instructions of a function.

use std::mem;

use rustc_hash::FxHashMap;
use spvtrip_codec::spec::{Op, ShaderDebugInfoOp as D};
use spvtrip_codec::{Block, Function, Id, Instruction, Merge, Type};

use super::Describer;
use super::scopes::{Nest, Scope};
use super::style::Compiler;
use crate::Feature;
use crate::generator::debug::{COLUMNS, LINES};

/// An `OpVariable` that has yet to be declared.
#[derive(Clone, Copy)]
struct Local {
    pointee: Id,
    /// The smallest region that has all its uses, once it is known to have one.
    home: Option<Option<usize>>,
}

/// The function that is being described.
struct Walk {
    nest: Nest,
    locals: FxHashMap<Id, Local>,
    /// The source variable that last got a value of a type in a scope, and may get another.
    assigned: FxHashMap<(Id, Scope), Id>,
    scope: Scope,
    /// The last 32-bit integer that the block has computed.
    integer: Option<Id>,
    /// The block's new body.
    body: Vec<Instruction>,
}

impl Walk {
    /// Appends a debug instruction, at the source position of what is before it.
    fn add(&mut self, mut instruction: Instruction) {
        instruction.line = self.body.last().and_then(|last| last.line);
        self.body.push(instruction);
    }
}

fn is_variable(instruction: &Instruction) -> bool {
    matches!(instruction.op, Op::Variable | Op::UntypedVariableKHR)
}

impl Describer<'_, '_> {
    pub(super) fn function(&mut self, function: &mut Function) {
        let Some(described) = self.signature_of(function) else {
            return;
        };
        let nest = self.nest(function, described);
        let mut walk = Walk {
            locals: self.locals(function, &nest),
            assigned: FxHashMap::default(),
            scope: nest.scope(None),
            integer: None,
            body: Vec::new(),
            nest,
        };
        let mut blocks = mem::take(&mut function.blocks);
        for (at, block) in blocks.iter_mut().enumerate() {
            let is_header = matches!(block.terminator.merge, Some(Merge::Selection { .. }));
            if is_header && at > 0 && !self.g.has(Feature::HeaderValues) {
                // Such a block is to hold nothing but its branch.
                continue;
            }
            let old = mem::take(&mut block.body);
            let variables = old.iter().rposition(is_variable).map_or(0, |last| last + 1);
            walk.body = Vec::with_capacity(2 * old.len() + 4);
            walk.integer = None;
            let mut old = old.into_iter();
            walk.body.extend(old.by_ref().take(variables));
            match at {
                0 => self.begin_function(&mut walk, function, block.label),
                _ => self.begin_block(&mut walk, function, block, at),
            }
            self.statements(&mut walk, old);
            block.body = mem::take(&mut walk.body);
        }
        function.blocks = blocks;
    }

    fn locals(&mut self, function: &Function, nest: &Nest) -> FxHashMap<Id, Local> {
        let variables = function.blocks[0]
            .body
            .iter()
            .filter(|it| it.op == Op::Variable);
        let local = |variable: &Instruction| {
            let pointee = self.pointee(variable.ty?)?;
            Some((
                variable.id?,
                Local {
                    pointee,
                    home: None,
                },
            ))
        };
        let mut locals: FxHashMap<_, _> = variables.filter_map(local).collect();
        // DXC and clang leave them all to the function's scope.
        if self.style.compiler != Compiler::Glslang || self.style.is_optimized {
            return locals;
        }
        for (at, block) in function.blocks.iter().enumerate() {
            for pointer in block.body.iter().flat_map(|it| it.view().uses()) {
                if let Some(Local { home, .. }) = locals.get_mut(&pointer) {
                    *home = Some(home.map_or(nest.region_of(at), |home| nest.widen(home, at)));
                }
            }
        }
        locals
    }

    fn begin_function(&mut self, walk: &mut Walk, function: &mut Function, label: Id) {
        let (scope, variables) = (walk.scope, walk.body.len());
        let mut opening = vec![self.enter(scope)];
        for (&param, number) in function.params.iter().zip(1..) {
            opening.push(self.parameter(param, number, scope));
        }
        if self.style.is_shader_set() {
            opening.into_iter().for_each(|it| walk.add(it));
            self.new_line(walk);
            let operands = operands![scope.lexical, function.id];
            walk.add(self.instruction(D::DebugFunctionDefinition, &operands));
        } else if self.style.compiler == Compiler::Dxc && self.g.choices.one_in(3) {
            // OpenCL's set may stand between the parameters and the first block.
            function.interleaved.insert(Some(label), opening);
            walk.add(self.enter(scope));
        } else {
            // It may also stand before the variables, which then have a scope.
            walk.body.insert(0, opening.remove(0));
            opening.into_iter().for_each(|it| walk.add(it));
        }
        let ids: Vec<_> = walk
            .body
            .iter()
            .take(variables + 1)
            .filter_map(|it| it.id)
            .collect();
        for id in ids {
            let is_due = walk
                .locals
                .get(&id)
                .is_some_and(|local| local.home.is_none());
            if is_due && !(self.style.is_optimized && self.g.choices.one_in(4)) {
                self.declare_local(walk, id);
            }
        }
    }

    fn begin_block(&mut self, walk: &mut Walk, function: &mut Function, block: &Block, at: usize) {
        walk.scope = walk.nest.scope(walk.nest.region_of(at));
        // A kernel's blocks need not be in any construct.
        if self.g.is_kernel() && self.adds(D::DebugLexicalBlock, 6) {
            walk.scope = self.lexical_block(walk.scope);
        }
        let is_empty = block.params.is_empty() && block.terminator.merge.is_none();
        let enter = self.enter(walk.scope);
        match block.params.first() {
            Some(first) if !self.style.is_shader_set() && !self.g.choices.one_in(4) => {
                function.interleaved.insert(Some(first.id), vec![enter]);
            }
            _ => walk.add(enter),
        }
        if !is_empty || self.g.choices.one_in(2) {
            self.new_line(walk);
        }
        for param in &block.params {
            if self.style.is_optimized && !self.g.choices.one_in(3) {
                self.assign(walk, param.id, param.ty);
            }
        }
    }

    fn statements(&mut self, walk: &mut Walk, instructions: impl Iterator<Item = Instruction>) {
        let own = walk.scope;
        // Whether the last instruction ended a statement, and whether no scope is in force.
        let (mut is_between, mut is_outside) = (false, false);
        for instruction in instructions {
            let roll = self.g.choices.byte();
            if is_outside || is_between && walk.scope != own {
                (walk.scope, is_outside) = (own, false);
                walk.add(self.enter(own));
            } else if is_between && roll >= 224 && self.inlines(1) {
                walk.scope = self.inlined(own);
                walk.add(self.enter(walk.scope));
            }
            if is_between && roll % 4 != 3 || roll % 16 == 15 {
                self.new_line(walk);
            }
            let pointer = instruction.id_at(0);
            if let Some(pointer) = pointer.filter(|_| walk.scope == own) {
                self.declare_local(walk, pointer);
            }
            // Code that the compiler made up is in no scope. LLVM wants every call in one.
            if roll == 222
                && self.style.compiler != Compiler::Clang
                && self.adds(D::DebugNoScope, 1)
            {
                walk.add(self.instruction(D::DebugNoScope, &[]));
                is_outside = true;
            }
            is_between = instruction.id.is_none() || instruction.op == Op::FunctionCall;
            walk.body.push(instruction);
            if !is_outside {
                self.result(walk, roll);
            }
        }
    }

    /// Declares `id`, if it is a variable that is not declared yet.
    fn declare_local(&mut self, walk: &mut Walk, id: Id) {
        // One without a source variable is the compiler's own.
        if let Some(local) = walk.locals.remove(&id)
            && !self.g.choices.one_in(6)
        {
            let scope = walk.nest.scope(local.home.flatten());
            // A variable belongs to one copy of one function.
            let scope = if scope.inlined_at == walk.scope.inlined_at {
                scope
            } else {
                walk.scope
            };
            walk.add(self.storage(id, local.pointee, scope, walk.integer));
        }
    }

    /// Perhaps gives the result of the last instruction to a source variable.
    fn result(&mut self, walk: &mut Walk, roll: u8) {
        let last = walk.body.last().expect("an instruction was just added");
        let Some((id, ty)) = last.id.zip(last.ty) else {
            return;
        };
        let (is_constructed, declared) =
            (last.op == Op::CompositeConstruct, self.declared_type(ty));
        let has_parts = matches!(declared, Some(Type::Struct { .. } | Type::Array { .. }));
        if let Some(Type::Int { width: 32, .. }) = declared {
            walk.integer = Some(id);
        }
        let odds = if self.style.is_optimized { 5 } else { 29 };
        if is_constructed
            && has_parts
            && self.style.is_optimized
            && self.style.compiler != Compiler::Clang
            && roll % 2 == 1
        {
            let parts: Vec<_> = last
                .operands
                .iter()
                .filter_map(|it| it.id())
                .take(4)
                .collect();
            let variable = self.whole(ty, walk.scope);
            for (part, index) in parts.into_iter().zip(0..) {
                walk.add(self.part(variable, part, index));
            }
        // A sampled image may only be used to sample (specification 3.3.10).
        } else if roll % odds == odds - 1 && last.op != Op::SampledImage {
            self.assign(walk, id, ty);
        }
    }

    fn assign(&mut self, walk: &mut Walk, id: Id, ty: Id) {
        let is_held = match self.declared_type(ty) {
            Some(Type::Pointer { .. }) => self.by_reference(ty).is_none(),
            Some(Type::Void | Type::UntypedPointer { .. }) | None => false,
            // spirv-val lets nothing but a store or a conversion name a number that may only be stored.
            Some(_) => !(self.g.has(Feature::NarrowStorage) && self.is_narrow(ty)),
        };
        if !is_held {
            return;
        }
        let roll = self.g.choices.below(8);
        if roll >= 6 && self.style.is_optimized {
            return walk.add(self.element(id, ty, walk.scope));
        }
        let variable = match walk.assigned.get(&(ty, walk.scope)) {
            Some(&known) if roll != 5 => known,
            _ => self.whole(ty, walk.scope),
        };
        walk.assigned.insert((ty, walk.scope), variable);
        walk.add(self.assignment(variable, id, ty));
    }

    /// OpenCL's set leaves lines to `OpLine`.
    fn new_line(&mut self, walk: &mut Walk) {
        if !self.style.is_shader_set() {
            return;
        }
        if self.adds(D::DebugNoLine, 12) {
            return walk.add(self.instruction(D::DebugNoLine, &[]));
        }
        let at = self.position();
        let (last_line, first_column, last_column) = match self.style.compiler {
            Compiler::Glslang => (at.line, 0, 0),
            // A range over several lines may end left of where it starts.
            _ if at.column == 0 && at.line < LINES => (at.line + 1, COLUMNS, 1),
            _ => (at.line, at.column, COLUMNS),
        };
        let operands = operands![at.source, at.line, last_line, first_column, last_column];
        walk.add(self.instruction(D::DebugLine, &operands));
    }
}
