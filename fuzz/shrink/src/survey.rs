//! What the passes look up in the module that they search.

use rustc_hash::{FxHashMap, FxHashSet};
use spvtrip_codec::spec::{ExtSet, Op};
use spvtrip_codec::{
    Block, Constant, DebugInfo, Declaration, Id, Instruction, Module, Operand, Type,
};

use crate::debug_info::Notes;
use crate::graph::{branches, mentions, reach};

/// A block, by its function's position and its own. Edits leave positions as they are.
#[derive(Clone, Copy)]
pub(crate) struct BlockAt {
    pub(crate) function: usize,
    pub(crate) block: usize,
}

/// An instruction, by its block and its position in the body.
#[derive(Clone, Copy)]
pub(crate) struct InstructionAt {
    pub(crate) block: BlockAt,
    pub(crate) index: usize,
}

/// One index of an access chain, an extraction or an insertion.
pub(crate) struct Step {
    /// Which operand it is.
    pub(crate) operand: usize,
    /// The type that it selects a part of.
    pub(crate) composite: Id,
    /// Its value, if that is constant.
    pub(crate) index: Option<u32>,
}

pub(crate) struct Survey<'m> {
    pub(crate) module: &'m Module,
    pub(crate) types: FxHashMap<Id, &'m Type>,
    pub(crate) constants: FxHashMap<Id, &'m Constant>,
    /// The type of each value. Functions are not values.
    pub(crate) values: FxHashMap<Id, Id>,
    pub(crate) uses: FxHashMap<Id, u32>,
    /// Blocks that no branch reaches.
    pub(crate) dead: FxHashSet<Id>,
    /// Dead blocks that no merge declaration calls for either.
    pub(crate) orphans: FxHashSet<Id>,
    pub(crate) notes: Notes<'m>,
    pub(crate) last_id: u32,
}

impl<'m> Survey<'m> {
    pub(crate) fn new(module: &'m Module) -> Self {
        let mut survey = Self {
            module,
            types: FxHashMap::default(),
            constants: FxHashMap::default(),
            values: FxHashMap::default(),
            uses: count_uses(module),
            dead: FxHashSet::default(),
            orphans: FxHashSet::default(),
            notes: Notes::of(module),
            last_id: module.largest_id(),
        };
        module.for_each_instruction(|instruction| {
            if instruction.op != Op::Function {
                survey.values.extend(instruction.id.zip(instruction.ty));
            }
        });
        for global in &module.globals {
            match &global.declaration {
                Declaration::Type { id, ty } => _ = survey.types.insert(*id, ty),
                Declaration::Constant { id, value, .. } => _ = survey.constants.insert(*id, value),
                _ => {}
            }
        }
        for function in &module.functions {
            let unreached = |reached: Vec<bool>| {
                let blocks = function.blocks.iter().zip(reached);
                blocks.filter_map(|(block, reached)| (!reached).then_some(block.label))
            };
            survey
                .dead
                .extend(unreached(reach(function, [0], branches)));
            survey
                .orphans
                .extend(unreached(reach(function, [0], mentions)));
        }
        survey
    }

    pub(crate) fn is_used(&self, id: Id) -> bool {
        self.uses.contains_key(&id)
    }

    pub(crate) fn type_of(&self, value: Id) -> Option<&'m Type> {
        self.types.get(self.values.get(&value)?).copied()
    }

    /// The types with their ids, in the module's order.
    pub(crate) fn declared_types(&self) -> impl Iterator<Item = (Id, &'m Type)> + use<'m> {
        self.module
            .globals
            .iter()
            .filter_map(|global| match &global.declaration {
                Declaration::Type { id, ty } => Some((*id, ty)),
                _ => None,
            })
    }

    /// Each constant's id, type and value, in the module's order.
    pub(crate) fn declared_constants(
        &self,
    ) -> impl Iterator<Item = (Id, Id, &'m Constant)> + use<'m> {
        self.module
            .globals
            .iter()
            .filter_map(|global| match &global.declaration {
                Declaration::Constant { id, ty, value } => Some((*id, *ty, value)),
                _ => None,
            })
    }

    pub(crate) fn blocks(&self) -> impl DoubleEndedIterator<Item = (BlockAt, &'m Block)> + use<'m> {
        self.module
            .functions
            .iter()
            .enumerate()
            .flat_map(|(function, definition)| {
                let blocks = definition.blocks.iter().enumerate();
                blocks.map(move |(block, contents)| (BlockAt { function, block }, contents))
            })
    }

    pub(crate) fn instructions(
        &self,
    ) -> impl DoubleEndedIterator<Item = (InstructionAt, &'m Instruction)> + use<'m> {
        self.blocks().flat_map(|(block, contents)| {
            let body = contents.body.iter().enumerate();
            body.map(move |(index, instruction)| (InstructionAt { block, index }, instruction))
        })
    }

    /// The indices by which `instruction` walks into a composite, if it does.
    pub(crate) fn steps(&self, instruction: &Instruction) -> Vec<Step> {
        let (base, first) = match instruction.op {
            Op::AccessChain | Op::InBoundsAccessChain | Op::CompositeExtract | Op::ArrayLength => {
                (0, 1)
            }
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => (0, 2),
            Op::CompositeInsert => (1, 2),
            _ => return Vec::new(),
        };
        let mut current = instruction
            .id_at(base)
            .and_then(|id| self.values.get(&id).copied());
        if let Some(Type::Pointer { pointee, .. }) = current.and_then(|ty| self.types.get(&ty)) {
            current = Some(*pointee);
        }
        let indices = instruction.operands.iter().enumerate().skip(first);
        let steps = indices.map_while(|(operand, word)| {
            let index = match word {
                Operand::Id(id) => self.number(*id),
                literal => literal.literal(),
            };
            let composite = current?;
            current = self
                .types
                .get(&composite)
                .and_then(|ty| part(ty, index.unwrap_or(0)));
            Some(Step {
                operand,
                composite,
                index,
            })
        });
        steps.collect()
    }

    /// The set that an extended instruction is of.
    pub(crate) fn set_of(&self, instruction: &Instruction) -> Option<ExtSet> {
        let mut imports = self.module.imports.iter();
        imports
            .find(|import| instruction.id_at(0) == Some(import.id))?
            .set()
    }

    /// The opcode, and for an extended instruction also its own name.
    pub(crate) fn name_of(&self, instruction: &Instruction) -> String {
        let number = instruction.operands.get(1).map(|it| it.word());
        match self
            .set_of(instruction)
            .zip(number)
            .and_then(|(set, it)| set.instruction(it))
        {
            Some(info) => format!("{} {}", instruction.op, info.name),
            None => instruction.op.to_string(),
        }
    }

    pub(crate) fn number(&self, constant: Id) -> Option<u32> {
        match self.constants.get(&constant)? {
            Constant::Number(number) => number.bits().try_into().ok(),
            Constant::Null => Some(0),
            _ => None,
        }
    }
}

/// The type of a composite's part.
pub(crate) fn part(ty: &Type, index: u32) -> Option<Id> {
    match ty {
        Type::Vector {
            component: part, ..
        }
        | Type::Matrix { column: part, .. }
        | Type::Array { element: part, .. }
        | Type::RuntimeArray { element: part } => Some(*part),
        Type::Struct { members } => members.get(index as usize).copied(),
        _ => None,
    }
}

/// The ids that are defined before the types.
pub(crate) fn imports_and_strings(module: &Module) -> impl Iterator<Item = Id> {
    let strings = module.debug.iter().filter_map(|debug| match debug {
        DebugInfo::String { id, .. } => Some(*id),
        _ => None,
    });
    module.imports.iter().map(|import| import.id).chain(strings)
}

/// How often each id is used. To be named, decorated, announced or listed in an interface is no use.
pub(crate) fn count_uses(module: &Module) -> FxHashMap<Id, u32> {
    let mut uses = FxHashMap::default();
    module.for_each_instruction(|instruction| {
        let (skip, take) = match instruction.op {
            Op::EntryPoint => (0, 1),
            Op::Name | Op::MemberName | Op::TypeForwardPointer => (0, 0),
            Op::Decorate | Op::DecorateId | Op::DecorateString => (1, usize::MAX),
            Op::MemberDecorate | Op::MemberDecorateIdEXT | Op::MemberDecorateString => {
                (1, usize::MAX)
            }
            _ => (0, usize::MAX),
        };
        for id in instruction.uses().skip(skip).take(take) {
            *uses.entry(id).or_default() += 1;
        }
    });
    uses
}
