//! Constants to stand in for values that are gone. `OpUndef` is never one of them.

use rustc_hash::FxHashMap;
use spvtrip_codec::{Constant, Declaration, Global, Id, Number, Type};

use crate::draft::FreshIds;

/// A composite with more parts or levels than this is filled with `OpConstantNull`. Smaller ones
/// are spelled out, since more tools read that.
const SPELLED_OUT: u32 = 16;

pub(super) struct Fillers<'a> {
    globals: &'a mut Vec<Global>,
    ids: &'a mut FreshIds,
    positions: FxHashMap<Id, usize>,
    by_type: FxHashMap<Id, Option<Id>>,
}

impl<'a> Fillers<'a> {
    pub(super) fn new(globals: &'a mut Vec<Global>, ids: &'a mut FreshIds) -> Self {
        let (mut positions, mut by_type) = (FxHashMap::default(), FxHashMap::default());
        for (at, global) in globals.iter().enumerate() {
            positions.extend(global.declaration.id().map(|id| (id, at)));
            // A number must be 0, which is in range as an index and as a shift.
            if let Declaration::Constant { id, ty, value } = &global.declaration
                && match value {
                    Constant::Number(number) => number.bits() == 0,
                    Constant::Bool(_) | Constant::Composite(_) => true,
                    _ => false,
                }
            {
                by_type.entry(*ty).or_insert(Some(*id));
            }
        }
        Self {
            globals,
            ids,
            positions,
            by_type,
        }
    }

    /// A constant of type `ty`, unless that is a pointer or has no constants.
    pub(super) fn get(&mut self, ty: Id) -> Option<Id> {
        self.at_depth(ty, 0)
    }

    fn at_depth(&mut self, ty: Id, depth: u32) -> Option<Id> {
        if let Some(&known) = self.by_type.get(&ty) {
            return known;
        }
        let filler = self.zero(ty, depth).map(|value| {
            let id = self.ids.next();
            self.globals
                .push(Declaration::Constant { id, ty, value }.into());
            id
        });
        self.by_type.insert(ty, filler);
        filler
    }

    fn declaration(&self, id: Id) -> Option<&Declaration> {
        Some(&self.globals[*self.positions.get(&id)?].declaration)
    }

    fn zero(&mut self, ty: Id, depth: u32) -> Option<Constant> {
        let Declaration::Type { ty, .. } = self.declaration(ty)? else {
            return None;
        };
        let repeated =
            |part, count: u64| vec![part; count.min(u64::from(SPELLED_OUT) + 1) as usize];
        let parts = match *ty {
            Type::Bool => return Some(Constant::Bool(false)),
            Type::Int { width, .. } | Type::Float { width, .. } => {
                return Some(Constant::Number(Number::new(0, width, false)));
            }
            Type::Vector {
                component: part,
                count,
            }
            | Type::Matrix {
                column: part,
                count,
            } => repeated(part, count.into()),
            Type::Array { element, length } => match self.declaration(length)? {
                Declaration::Constant {
                    value: Constant::Number(n),
                    ..
                } => repeated(element, n.bits()),
                _ => return Some(Constant::Null),
            },
            Type::Struct { ref members } => members.clone(),
            _ => return None,
        };
        if depth > SPELLED_OUT || parts.len() > SPELLED_OUT as usize {
            return Some(Constant::Null);
        }
        let parts = parts.into_iter().map(|part| self.at_depth(part, depth + 1));
        parts.collect::<Option<_>>().map(Constant::Composite)
    }
}
