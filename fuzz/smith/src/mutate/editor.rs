//! Adds to an existing module: declarations, and instructions at a place chosen in its code.

use std::ops::Range;

use arbitrary::Unstructured;
use spvtrip_codec::cfg::{Cfg, Dominators};
use spvtrip_codec::spec::{Capability, MemoryModel, Op, StorageClass};
use spvtrip_codec::{
    Block, Constant, Declaration, Flow, Function, Id, Instruction, Module, Operand, Type,
};

/// More ids than any one edit takes.
const SPARE_IDS: u32 = 1024;

/// One change. `None` means that the module offers no place for it, and that whatever was changed
/// on the way is to be thrown away.
pub(crate) type Edit = fn(&mut Editor<'_, '_>) -> Option<()>;

pub(crate) struct Editor<'u, 'bytes> {
    pub(crate) module: Module,
    choices: &'u mut Unstructured<'bytes>,
    last_id: u32,
    cursor: Option<Position>,
}

/// A position in the body of a block.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    pub(crate) function: usize,
    pub(crate) block: usize,
    pub(crate) position: usize,
}

/// A number below `count`, which is 0 once the bytes have run out.
pub(crate) fn below(choices: &mut Unstructured<'_>, count: usize) -> Option<usize> {
    choices.choose_index(count).ok()
}

/// Choices.
impl<'u, 'bytes> Editor<'u, 'bytes> {
    pub(crate) fn new(mut module: Module, choices: &'u mut Unstructured<'bytes>) -> Self {
        if module.largest_id() > Id::MAX_BOUND - SPARE_IDS {
            module.compact_ids();
        }
        Self {
            last_id: module.largest_id(),
            module,
            choices,
            cursor: None,
        }
    }

    pub(crate) fn below(&mut self, count: usize) -> Option<usize> {
        below(self.choices, count)
    }

    pub(crate) fn one_of<T: Clone>(&mut self, items: &[T]) -> Option<T> {
        self.below(items.len()).map(|n| items[n].clone())
    }

    /// One of the things that `list` finds in the module.
    pub(crate) fn pick<T: Clone>(&mut self, list: impl FnOnce(&Module) -> Vec<T>) -> Option<T> {
        let items = list(&self.module);
        self.one_of(&items)
    }

    /// Moves the cursor to before an instruction that `is_wanted`, and returns that.
    pub(crate) fn seek(
        &mut self,
        is_wanted: impl Fn(&Instruction) -> bool,
    ) -> Option<&mut Instruction> {
        let mut places = Vec::new();
        for (function, Function { blocks, .. }) in self.module.functions.iter().enumerate() {
            for (block, Block { body, .. }) in blocks.iter().enumerate() {
                let positions = (0..body.len()).filter(|&position| is_wanted(&body[position]));
                places.extend(positions.map(|position| Position {
                    function,
                    block,
                    position,
                }));
            }
        }
        let place = self.one_of(&places)?;
        self.cursor = Some(place);
        Some(&mut self.block().body[place.position])
    }

    /// The terminator's block, for some terminator that `is_wanted`.
    pub(crate) fn seek_block(&mut self, is_wanted: impl Fn(&Block) -> bool) -> Option<&mut Block> {
        let mut places = Vec::new();
        for (function, Function { blocks, .. }) in self.module.functions.iter().enumerate() {
            let wanted = blocks
                .iter()
                .enumerate()
                .filter(|(_, block)| is_wanted(block));
            places.extend(wanted.map(|(block, Block { body, .. })| Position {
                function,
                block,
                position: body.len(),
            }));
        }
        self.cursor = Some(self.one_of(&places)?);
        Some(self.block())
    }

    /// Where instructions are added. Unless it was moved, it is somewhere in a block that can be
    /// reached and that heads no loop, in a new function if there is none.
    pub(crate) fn cursor(&mut self) -> Position {
        if let Some(place) = self.cursor {
            return place;
        }
        let defined = |module: &Module| {
            let functions = module.functions.iter().enumerate();
            functions
                .filter(|(_, function)| !function.blocks.is_empty())
                .map(|(n, _)| n)
                .collect()
        };
        let Some(function) = self.pick(defined) else {
            self.add_function(Flow::Return);
            return self.cursor();
        };
        let blocks = &self.module.functions[function].blocks;
        let dominators = Dominators::new(Cfg::new(&self.module.functions[function]).branches());
        let is_plain = |&&block: &&usize| {
            blocks[block]
                .terminator
                .merge
                .as_ref()
                .is_none_or(|merge| merge.continue_target().is_none())
        };
        let candidates: Vec<usize> = dominators
            .preorder()
            .iter()
            .filter(is_plain)
            .copied()
            .collect();
        let block = self.one_of(&candidates).unwrap_or(0);
        let free = free_positions(&self.module.functions[function].blocks[block]);
        let position = free.start + self.below(free.len()).unwrap_or(0);
        *self.cursor.insert(Position {
            function,
            block,
            position,
        })
    }

    /// The function of the cursor.
    pub(crate) fn function(&mut self) -> &mut Function {
        let place = self.cursor();
        &mut self.module.functions[place.function]
    }

    /// The block of the cursor.
    pub(crate) fn block(&mut self) -> &mut Block {
        let place = self.cursor();
        &mut self.function().blocks[place.block]
    }
}

/// The positions after the block's variables.
fn free_positions(block: &Block) -> Range<usize> {
    let is_variable =
        |instruction: &Instruction| matches!(instruction.op, Op::Variable | Op::UntypedVariableKHR);
    block
        .body
        .iter()
        .rposition(is_variable)
        .map_or(0, |last| last + 1)..block.body.len() + 1
}

/// Declarations.
impl Editor<'_, '_> {
    pub(crate) fn id(&mut self) -> Id {
        self.last_id += 1;
        Id::new(self.last_id).expect("the count starts at 1")
    }

    pub(crate) fn is_shader(&self) -> bool {
        self.module.memory_model != MemoryModel::OpenCL
    }

    /// Whether the module declares `capability`, or one that directly implies it.
    pub(crate) fn has(&self, capability: Capability) -> bool {
        let implies = |other: Capability| {
            other
                .info()
                .is_some_and(|info| info.availability.capabilities.contains(&capability))
        };
        self.module
            .capabilities
            .iter()
            .any(|&other| other == capability || implies(other))
    }

    pub(crate) fn has_extension(&self, name: &str) -> bool {
        self.module.extensions.iter().any(|other| other == name)
    }

    pub(crate) fn declare(&mut self, declaration: Declaration) {
        self.module.globals.push(declaration.into());
    }

    /// The type that `id` names.
    pub(crate) fn type_named(&self, wanted: Id) -> Option<&Type> {
        self.module
            .globals
            .iter()
            .find_map(|global| match &global.declaration {
                Declaration::Type { id, ty } if *id == wanted => Some(ty),
                _ => None,
            })
    }

    /// The id of `wanted`, which is declared if the module lacks it.
    pub(crate) fn ty(&mut self, wanted: Type) -> Id {
        let found = self
            .module
            .globals
            .iter()
            .find_map(|global| match &global.declaration {
                Declaration::Type { id, ty } if *ty == wanted => Some(*id),
                _ => None,
            });
        found.unwrap_or_else(|| self.new_type(wanted))
    }

    pub(crate) fn new_type(&mut self, ty: Type) -> Id {
        let id = self.id();
        self.declare(Declaration::Type { id, ty });
        id
    }

    pub(crate) fn uint_type(&mut self) -> Id {
        self.ty(Type::Int {
            width: 32,
            signed: false,
        })
    }

    pub(crate) fn vector_type(&mut self, count: u32) -> Id {
        let component = self.uint_type();
        self.ty(Type::Vector { component, count })
    }

    pub(crate) fn constant(&mut self, ty: Id, value: Constant) -> Id {
        let id = self.id();
        self.declare(Declaration::Constant { id, ty, value });
        id
    }

    pub(crate) fn uint(&mut self, value: u32) -> Id {
        let ty = self.uint_type();
        self.constant(ty, Constant::Number(value.into()))
    }

    pub(crate) fn boolean(&mut self, value: bool) -> Id {
        let ty = self.ty(Type::Bool);
        self.constant(ty, Constant::Bool(value))
    }

    pub(crate) fn global(
        &mut self,
        storage: StorageClass,
        pointee: Id,
        initializer: Option<Id>,
    ) -> Id {
        let (ty, id) = (self.ty(Type::Pointer { storage, pointee }), self.id());
        self.declare(Declaration::Variable {
            id,
            ty,
            storage,
            initializer,
        });
        id
    }

    /// Adds a void function of one block, and moves the cursor there.
    pub(crate) fn add_function(&mut self, flow: Flow) -> Id {
        let result = self.ty(Type::Void);
        let ty = self.ty(Type::Function {
            result,
            params: Vec::new(),
        });
        let (id, label) = (self.id(), self.id());
        let mut function = Function::new(id, result, ty);
        function.blocks.push(Block::new(label, flow));
        self.cursor = Some(Position {
            function: self.module.functions.len(),
            block: 0,
            position: 0,
        });
        self.module.functions.push(function);
        id
    }
}

/// Instructions.
impl Editor<'_, '_> {
    pub(crate) fn insert(&mut self, instruction: Instruction) {
        let place = self.cursor();
        self.block().body.insert(place.position, instruction);
        self.cursor = Some(Position {
            position: place.position + 1,
            ..place
        });
    }

    pub(crate) fn value(
        &mut self,
        op: Op,
        ty: Id,
        operands: impl IntoIterator<Item: Into<Operand>>,
    ) -> Id {
        let id = self.id();
        self.insert(Instruction::value(op, ty, id, operands));
        id
    }

    pub(crate) fn statement(&mut self, op: Op, operands: impl IntoIterator<Item: Into<Operand>>) {
        self.insert(Instruction::statement(op, operands));
    }

    /// A variable in the function of the cursor.
    pub(crate) fn local(&mut self, pointee: Id) -> Id {
        let (place, storage) = (self.cursor(), StorageClass::Function);
        let (ty, id) = (self.ty(Type::Pointer { storage, pointee }), self.id());
        self.function().blocks[0]
            .body
            .insert(0, Instruction::value(Op::Variable, ty, id, [storage]));
        self.cursor = Some(Position {
            position: place.position + usize::from(place.block == 0),
            ..place
        });
        id
    }
}
