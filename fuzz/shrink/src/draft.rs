//! A module under edit. An edit may leave loose ends, such as a use of something that it removed or
//! a branch without arguments: [`repair`](crate::repair) ties them up.

use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};
use spvtrip_codec::spec::Op;
use spvtrip_codec::{Block, Constant, Declaration, Flow, Id, Instruction, Module, Type};

use crate::search::{Opportunity, fingerprint};
use crate::survey::{BlockAt, InstructionAt, Survey};

/// Stands where an instruction was until the repair, so that its neighbours keep their positions.
pub(crate) const DELETED: Op = Op(u16::MAX);

pub(crate) type Edit<'a> = Box<dyn Fn(&mut Draft<'_>) + 'a>;

/// The opportunities that a pass has found.
#[derive(Default)]
pub(crate) struct Edits<'a> {
    pub(crate) keys: Vec<Opportunity>,
    pub(crate) edits: Vec<Edit<'a>>,
}

impl<'a> Edits<'a> {
    /// `key` tells the edit from the pass's others, and stays the same while the rest of the module
    /// changes, so that an edit that failed is not tried again and again.
    pub(crate) fn offer(&mut self, key: impl Hash, edit: impl Fn(&mut Draft<'_>) + 'a) {
        self.keys.push(fingerprint(key).into());
        self.edits.push(Box::new(edit));
    }

    /// Offers an edit that takes away all that the last one does, and more.
    pub(crate) fn offer_more(&mut self, key: impl Hash, edit: impl Fn(&mut Draft<'_>) + 'a) {
        self.keys.push(Opportunity {
            key: fingerprint(key),
            includes_last: true,
        });
        self.edits.push(Box::new(edit));
    }
}

/// The source of ids that nothing has yet.
pub(crate) struct FreshIds(u32);

impl FreshIds {
    pub(crate) fn next(&mut self) -> Id {
        // An invalid input can hold the largest id there is. A clash then fails the verifier.
        self.0 = self.0.checked_add(1).unwrap_or(1);
        Id::new(self.0).expect("the count skips 0")
    }
}

/// What goes along with the edits, if they leave it unused. The less, the less likely the bug goes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sweep {
    Nothing,
    Declarations,
    DeclarationsAndCode,
}

pub(crate) struct Draft<'s> {
    /// The module before any edit.
    pub(crate) survey: &'s Survey<'s>,
    pub(crate) module: Module,
    pub(crate) ids: FreshIds,
    pub(crate) sweep: Sweep,
    pub(crate) removed: FxHashSet<Id>,
    pub(crate) replaced: FxHashMap<Id, Id>,
    /// Values that nothing defines, with their types.
    pub(crate) holes: FxHashMap<Id, Id>,
}

impl<'s> Draft<'s> {
    pub(crate) fn new(survey: &'s Survey<'s>) -> Self {
        Self {
            survey,
            module: survey.module.clone(),
            ids: FreshIds(survey.last_id),
            sweep: Sweep::Nothing,
            removed: FxHashSet::default(),
            replaced: FxHashMap::default(),
            holes: FxHashMap::default(),
        }
    }

    /// Removes the definition of `id`. What uses it gets a constant, or else is removed as well.
    pub(crate) fn remove(&mut self, id: Id) {
        self.removed.insert(id);
    }

    /// Removes the definition of `old`, and makes its users use `new`.
    pub(crate) fn replace(&mut self, old: Id, new: Id) {
        if self.resolve(new) != old && self.removed.insert(old) {
            self.replaced.insert(old, new);
        }
    }

    /// What stands for `id` after all replacements.
    pub(crate) fn resolve(&self, id: Id) -> Id {
        let chain = std::iter::successors(Some(id), |id| self.replaced.get(id).copied());
        chain.last().unwrap_or(id)
    }

    pub(crate) fn block(&mut self, at: BlockAt) -> &mut Block {
        &mut self.module.functions[at.function].blocks[at.block]
    }

    pub(crate) fn instruction(&mut self, at: InstructionAt) -> &mut Instruction {
        &mut self.block(at.block).body[at.index]
    }

    pub(crate) fn delete(&mut self, at: InstructionAt) {
        self.instruction(at).op = DELETED;
    }

    /// A value of type `ty`, for the repair to choose.
    pub(crate) fn hole(&mut self, ty: Id) -> Id {
        let id = self.ids.next();
        self.holes.insert(id, ty);
        id
    }

    /// Makes a block end its function.
    pub(crate) fn return_from(&mut self, at: BlockAt) {
        let result = self.module.functions[at.function].result;
        let flow = match self.survey.types.get(&result) {
            Some(Type::Void) => Flow::Return,
            _ => Flow::ReturnValue(self.hole(result)),
        };
        self.block(at).terminator = flow.into();
    }

    /// Appends a declaration, which only functions and later declarations may use.
    pub(crate) fn declare(&mut self, declare: impl FnOnce(Id) -> Declaration) -> Id {
        let id = self.ids.next();
        self.module.globals.push(declare(id).into());
        id
    }

    /// The declaration of `id`, to change.
    pub(crate) fn declaration(&mut self, id: Id) -> Option<&mut Declaration> {
        let mut declarations = self
            .module
            .globals
            .iter_mut()
            .map(|global| &mut global.declaration);
        declarations.find(|declaration| declaration.id() == Some(id))
    }

    /// The id of a type, which is declared if need be.
    pub(crate) fn ty(&mut self, wanted: Type) -> Id {
        let found = self
            .module
            .globals
            .iter()
            .find_map(|global| match &global.declaration {
                Declaration::Type { id, ty } if *ty == wanted && !self.removed.contains(id) => {
                    Some(*id)
                }
                _ => None,
            });
        found.unwrap_or_else(|| self.declare(|id| Declaration::Type { id, ty: wanted }))
    }

    /// The id of a constant, which is declared if need be.
    pub(crate) fn constant(&mut self, of: Id, wanted: Constant) -> Id {
        let found = self
            .module
            .globals
            .iter()
            .find_map(|global| match &global.declaration {
                Declaration::Constant { id, ty, value } if *ty == of && *value == wanted => {
                    Some(*id)
                }
                _ => None,
            });
        found.unwrap_or_else(|| {
            self.declare(|id| Declaration::Constant {
                id,
                ty: of,
                value: wanted,
            })
        })
    }
}
