//! Builds a module from scratch: fresh ids, shared types and constants, and structured control flow.

use rustc_hash::FxHashMap;

use crate::spec::{
    AddressingModel, Capability, ExecutionMode, ExecutionModel, MemoryModel, Op, StorageClass,
};
use crate::{
    Annotation, Block, Case, Constant, Declaration, EntryPoint, Flow, Function, Global, Id, Import,
    Instruction, Line, Merge, Mode, Module, Number, Operand, Param, Target, Terminator, Text, Type,
    Version,
};

/// Builds a [`Module`]. See the crate's front page for an example.
///
/// It checks nothing but the order of its own calls: methods that add to a function or a block
/// panic when none is open. [`verify`](crate::verify()) checks the result.
#[derive(Clone, Debug)]
pub struct Builder {
    /// The module so far, without the open function. Anything in it may be set directly.
    pub module: Module,
    /// The source position given to everything that is added.
    pub line: Option<Line>,
    last_id: u32,
    types: FxHashMap<Type, Id>,
    /// Numbers of one word, which most constants are, and which are quicker to look up apart.
    numbers: FxHashMap<(Id, u32), Id>,
    constants: FxHashMap<(Id, Constant), Id>,
    function: Option<Function>,
    locals: Vec<Instruction>,
    block: Option<Block>,
}

/// A block that can be branched to, and that [`Builder::begin_block`] has yet to start.
#[derive(Clone, Debug)]
pub struct NewBlock {
    /// Its label.
    pub label: Id,
    /// Its parameters.
    pub params: Vec<Param>,
}

/// Module scope.
impl Builder {
    /// An empty module with no capabilities.
    pub fn new(version: Version, addressing: AddressingModel, memory_model: MemoryModel) -> Self {
        Self {
            module: Module::new(version, addressing, memory_model),
            line: None,
            last_id: 0,
            types: FxHashMap::default(),
            numbers: FxHashMap::with_capacity_and_hasher(56, Default::default()),
            constants: FxHashMap::default(),
            function: None,
            locals: Vec::new(),
            block: None,
        }
    }

    /// An empty logical GLSL450 module with the `Shader` capability.
    pub fn shader(version: Version) -> Self {
        let mut builder = Self::new(version, AddressingModel::Logical, MemoryModel::GLSL450);
        builder.capability(Capability::Shader);
        builder
    }

    /// The finished module.
    pub fn finish(self) -> Module {
        assert!(self.function.is_none(), "a function is still open");
        self.module
    }

    /// An id that nothing has yet.
    #[inline]
    pub fn id(&mut self) -> Id {
        self.last_id += 1;
        Id::new(self.last_id).expect("the count starts at 1")
    }

    /// Declares a capability, unless it is declared.
    pub fn capability(&mut self, capability: Capability) {
        if !self.module.capabilities.contains(&capability) {
            self.module.capabilities.push(capability);
        }
    }

    /// Declares an extension, unless it is declared.
    pub fn extension(&mut self, name: &str) {
        if !self.module.extensions.iter().any(|known| known == name) {
            self.module.extensions.push(name.into());
        }
    }

    /// The id of the extended instruction set `name`, which is imported on first use.
    pub fn import(&mut self, name: &str) -> Id {
        if let Some(import) = self
            .module
            .imports
            .iter()
            .find(|import| import.name == *name)
        {
            return import.id;
        }
        let (id, name) = (self.id(), name.into());
        self.module.imports.push(Import { id, name });
        id
    }

    /// Makes `function` an entry point.
    pub fn entry_point(
        &mut self,
        model: ExecutionModel,
        function: Id,
        name: impl Into<Text>,
        interface: &[Id],
    ) {
        self.module.entry_points.push(EntryPoint {
            model,
            function,
            name: name.into(),
            interface: interface.to_vec(),
        });
    }

    /// Gives an entry function an execution mode.
    pub fn mode(
        &mut self,
        function: Id,
        mode: ExecutionMode,
        operands: impl IntoIterator<Item: Into<Operand>>,
    ) {
        self.module.modes.push(Mode::new(function, mode, operands));
    }

    /// Names an id or a member.
    pub fn name(&mut self, target: impl Into<Target>, name: impl Into<Text>) {
        self.module.names.add(target, name);
    }

    /// Decorates an id or a member.
    pub fn decorate(&mut self, target: impl Into<Target>, annotation: impl Into<Annotation>) {
        self.module.decorations.add(target, annotation);
    }

    /// Appends a declaration as it is.
    #[inline]
    pub fn declare(&mut self, declaration: Declaration) {
        let line = self.line;
        self.module.globals.push(Global { declaration, line });
    }

    /// The id that all callers share for `ty`, which is declared on first use.
    pub fn ty(&mut self, ty: Type) -> Id {
        if let Some(&id) = self.types.get(&ty) {
            return id;
        }
        let id = self.distinct_type(ty.clone());
        self.types.insert(ty, id);
        id
    }

    /// A type of its own, even if an equal one exists: for a struct or array to be decorated.
    pub fn distinct_type(&mut self, ty: Type) -> Id {
        let id = self.id();
        self.declare(Declaration::Type { id, ty });
        id
    }

    /// The void type.
    pub fn void(&mut self) -> Id {
        self.ty(Type::Void)
    }

    /// An integer type.
    pub fn int(&mut self, width: u32, signed: bool) -> Id {
        self.ty(Type::Int { width, signed })
    }

    /// A pointer type.
    pub fn pointer(&mut self, storage: StorageClass, pointee: Id) -> Id {
        self.ty(Type::Pointer { storage, pointee })
    }

    /// The id that all callers share for this constant, which is declared on first use.
    #[inline]
    pub fn constant(&mut self, ty: Id, value: Constant) -> Id {
        match value {
            Constant::Number(ref number) if let [word] = *number.words() => self.number(ty, word),
            _ => self.other_constant(ty, value),
        }
    }

    fn number(&mut self, ty: Id, word: u32) -> Id {
        if let Some(&id) = self.numbers.get(&(ty, word)) {
            return id;
        }
        let id = self.distinct_constant(ty, Constant::Number(word.into()));
        self.numbers.insert((ty, word), id);
        id
    }

    fn other_constant(&mut self, ty: Id, value: Constant) -> Id {
        let key = (ty, value);
        if let Some(&id) = self.constants.get(&key) {
            return id;
        }
        let id = self.distinct_constant(ty, key.1.clone());
        self.constants.insert(key, id);
        id
    }

    /// A constant of its own, even if an equal one exists: for a specialization constant.
    pub fn distinct_constant(&mut self, ty: Id, value: Constant) -> Id {
        let id = self.id();
        self.declare(Declaration::Constant { id, ty, value });
        id
    }

    /// A boolean constant.
    pub fn boolean(&mut self, value: bool) -> Id {
        let ty = self.ty(Type::Bool);
        self.constant(ty, Constant::Bool(value))
    }

    /// An unsigned 32-bit constant.
    pub fn uint(&mut self, value: u32) -> Id {
        let ty = self.int(32, false);
        self.constant(ty, Constant::Number(value.into()))
    }

    /// A variable that holds a `pointee`. One with `Function` storage goes to the start of the open
    /// function and any other is global, and its pointer type has the same storage class.
    pub fn variable(&mut self, storage: StorageClass, pointee: Id, initializer: Option<Id>) -> Id {
        let (ty, id) = (self.pointer(storage, pointee), self.id());
        if storage == StorageClass::Function {
            assert!(
                self.function.is_some(),
                "a Function variable needs an open function"
            );
            let operands = [storage.into()]
                .into_iter()
                .chain(initializer.map(Operand::Id));
            let mut variable = Instruction::value(Op::Variable, ty, id, operands);
            variable.line = self.line;
            self.locals.push(variable);
        } else {
            self.declare(Declaration::Variable {
                id,
                ty,
                storage,
                initializer,
            });
        }
        id
    }
}

/// Functions and blocks.
impl Builder {
    /// Opens a function and its entry block.
    pub fn begin_function(&mut self, result: Id, params: &[Id]) -> &mut Function {
        assert!(self.function.is_none(), "a function is already open");
        let ty = self.ty(Type::Function {
            result,
            params: params.to_vec(),
        });
        let mut function = Function::new(self.id(), result, ty);
        function.params = self.params(params);
        function.line = self.line;
        let entry = self.new_block(&[]);
        self.begin_block(entry);
        self.function.insert(function)
    }

    /// Closes the open function, whose last block must have its terminator.
    pub fn end_function(&mut self) {
        assert!(self.block.is_none(), "a block has no terminator");
        let mut function = self.function.take().expect("no function is open");
        function.blocks[0].body.splice(..0, self.locals.drain(..));
        self.module.functions.push(function);
    }

    /// Reserves a label, and parameters of these types.
    pub fn new_block(&mut self, params: &[Id]) -> NewBlock {
        NewBlock {
            label: self.id(),
            params: self.params(params),
        }
    }

    /// Opens a block, and returns its parameters. Blocks are listed in the order of these calls.
    pub fn begin_block(&mut self, new: NewBlock) -> Vec<Id> {
        assert!(self.block.is_none(), "a block has no terminator");
        let values = new.params.iter().map(|param| param.id).collect();
        self.block = Some(Block {
            params: new.params,
            line: self.line,
            ..Block::new(new.label, Flow::Unreachable)
        });
        values
    }

    /// The label of the open block, if one is open.
    pub fn current_block(&self) -> Option<Id> {
        self.block.as_ref().map(|block| block.label)
    }

    /// Appends an instruction with a result to the open block.
    pub fn value(
        &mut self,
        op: Op,
        ty: Id,
        operands: impl IntoIterator<Item: Into<Operand>>,
    ) -> Id {
        let id = self.id();
        self.push(Instruction::value(op, ty, id, operands));
        id
    }

    /// Appends an instruction with no result to the open block.
    pub fn statement(&mut self, op: Op, operands: impl IntoIterator<Item: Into<Operand>>) {
        self.push(Instruction::statement(op, operands));
    }

    /// Closes the open block.
    pub fn terminate(&mut self, terminator: impl Into<Terminator>) {
        let mut block = self.block.take().expect("no block is open");
        block.terminator = Terminator {
            line: self.line,
            ..terminator.into()
        };
        let function = self.function.as_mut().expect("no function is open");
        function.blocks.push(block);
    }

    /// Closes the open block with a branch that passes `args` to `target`.
    pub fn branch(&mut self, target: Id, args: Vec<Id>) {
        self.terminate(Terminator::from(Flow::Branch(target)).with_args(target, args));
    }

    fn push(&mut self, mut instruction: Instruction) {
        instruction.line = self.line;
        self.block
            .as_mut()
            .expect("no block is open")
            .body
            .push(instruction);
    }

    fn params(&mut self, types: &[Id]) -> Vec<Param> {
        let line = self.line;
        types
            .iter()
            .map(|&ty| Param {
                id: self.id(),
                ty,
                line,
            })
            .collect()
    }
}

/// Structured control flow. Each method leaves the construct's merge block open. An arm returns the
/// values that it passes on, unless it has ended its own block, by a return for instance.
impl Builder {
    /// A selection with only a then arm.
    pub fn if_then(&mut self, condition: Id, then: impl FnOnce(&mut Self)) {
        let (arm, merge) = (self.new_block(&[]), self.new_block(&[]));
        self.select(
            Flow::conditional(condition, arm.label, merge.label),
            merge.label,
        );
        self.arm(arm, merge.label, |builder| {
            then(builder);
            Vec::new()
        });
        self.begin_block(merge);
    }

    /// A selection with two arms, which yields values of the types `results`.
    pub fn if_else(
        &mut self,
        condition: Id,
        results: &[Id],
        then: impl FnOnce(&mut Self) -> Vec<Id>,
        otherwise: impl FnOnce(&mut Self) -> Vec<Id>,
    ) -> Vec<Id> {
        let (first, second) = (self.new_block(&[]), self.new_block(&[]));
        let merge = self.new_block(results);
        self.select(
            Flow::conditional(condition, first.label, second.label),
            merge.label,
        );
        self.arm(first, merge.label, then);
        self.arm(second, merge.label, otherwise);
        self.begin_block(merge)
    }

    /// A switch, which yields values of the types `results`. `arm` is called with `None` for the
    /// default, and then with the index of each of `values`.
    pub fn switch(
        &mut self,
        selector: Id,
        values: &[Number],
        results: &[Id],
        mut arm: impl FnMut(&mut Self, Option<usize>) -> Vec<Id>,
    ) -> Vec<Id> {
        let arms: Vec<_> = (0..=values.len()).map(|_| self.new_block(&[])).collect();
        let merge = self.new_block(results);
        let case = |(value, arm): (&Number, &NewBlock)| Case {
            value: value.clone(),
            target: arm.label,
        };
        let cases = values.iter().zip(&arms[1..]).map(case).collect();
        self.select(
            Flow::Switch {
                selector,
                default: arms[0].label,
                cases,
            },
            merge.label,
        );
        for (index, block) in arms.into_iter().enumerate() {
            self.arm(block, merge.label, |builder| {
                arm(builder, index.checked_sub(1))
            });
        }
        self.begin_block(merge)
    }

    /// A loop over values that start as `carried`, each a type and a value. `test` gives the
    /// condition for another round, and `body` the values for it. Returns the values at the exit.
    pub fn while_loop(
        &mut self,
        carried: &[(Id, Id)],
        test: impl FnOnce(&mut Self, &[Id]) -> Id,
        body: impl FnOnce(&mut Self, &[Id]) -> Vec<Id>,
    ) -> Vec<Id> {
        let (types, initial): (Vec<_>, Vec<_>) = carried.iter().copied().unzip();
        let (header, check, work) = (
            self.new_block(&types),
            self.new_block(&[]),
            self.new_block(&[]),
        );
        let (latch, merge) = (self.new_block(&types), self.new_block(&[]));
        let top = header.label;
        self.branch(top, initial);

        let values = self.begin_block(header);
        let looping = Merge::looping(merge.label, latch.label);
        self.terminate(Terminator::from(Flow::Branch(check.label)).with_merge(looping));
        self.begin_block(check);
        let condition = test(self, &values);
        self.terminate(Flow::conditional(condition, work.label, merge.label));
        self.arm(work, latch.label, |builder| body(builder, &values));
        let next = self.begin_block(latch);
        self.branch(top, next);
        self.begin_block(merge);
        values
    }

    fn select(&mut self, flow: Flow, merge: Id) {
        self.terminate(Terminator::from(flow).with_merge(Merge::selection(merge)));
    }

    fn arm(&mut self, block: NewBlock, next: Id, fill: impl FnOnce(&mut Self) -> Vec<Id>) {
        self.begin_block(block);
        let args = fill(self);
        if self.block.is_some() {
            self.branch(next, args);
        }
    }
}
