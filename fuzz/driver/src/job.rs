//! One entry point to build, and what its module declares.

use rustc_hash::{FxHashMap, FxHashSet};
use spvtrip_codec::spec::{Decoration, Op, StorageClass};
use spvtrip_codec::{Constant, Declaration, EntryPoint, Id, Module, Type};
use spvtrip_interp::{Interface, Stop, interface, used_ids};

/// One entry point of a valid module.
pub struct Job<'m> {
    pub(crate) words: &'m [u32],
    /// The module.
    pub module: &'m Module,
    /// The entry point.
    pub entry: &'m EntryPoint,
    pub(crate) interface: Interface,
    /// Whether its blocks are valid only with `scalarBlockLayout`.
    pub needs_scalar_layout: bool,
    /// Whether they are valid only with `uniformBufferStandardLayout`.
    pub needs_standard_layout: bool,
    declarations: FxHashMap<Id, &'m Declaration>,
    used: FxHashSet<Id>,
}

/// A global variable, and the type that it holds.
pub(crate) struct Variable {
    pub(crate) id: Id,
    pub(crate) storage: StorageClass,
    pub(crate) ty: Id,
    pub(crate) has_initializer: bool,
}

impl<'m> Job<'m> {
    /// `module` must be what `words` hold, and `entry` one of its entry points.
    pub fn new(words: &'m [u32], module: &'m Module, entry: &'m EntryPoint) -> Result<Self, Stop> {
        let declarations = module.globals.iter().map(|it| &it.declaration);
        let mut used = used_ids(module, entry);
        used.extend(&entry.interface);
        Ok(Self {
            words,
            module,
            entry,
            interface: interface(module, entry)?,
            needs_scalar_layout: false,
            needs_standard_layout: false,
            declarations: declarations.filter_map(|it| Some((it.id()?, it))).collect(),
            used,
        })
    }

    pub(crate) fn ty(&self, id: Id) -> Option<&'m Type> {
        match self.declarations.get(&id)? {
            Declaration::Type { ty, .. } => Some(ty),
            _ => None,
        }
    }

    /// The value of an integer constant that cannot be specialized.
    pub(crate) fn number(&self, id: Id) -> Option<u64> {
        match self.declarations.get(&id)? {
            Declaration::Constant {
                value: Constant::Number(number),
                ..
            } => Some(number.bits()),
            _ => None,
        }
    }

    pub(crate) fn all_variables(&self) -> impl Iterator<Item = Variable> {
        self.module
            .globals
            .iter()
            .filter_map(|global| match global.declaration {
                Declaration::Variable {
                    id,
                    ty,
                    storage,
                    initializer,
                } => match self.ty(ty)? {
                    &Type::Pointer { pointee: ty, .. } => Some(Variable {
                        id,
                        storage,
                        ty,
                        has_initializer: initializer.is_some(),
                    }),
                    _ => None,
                },
                _ => None,
            })
    }

    /// Those that the entry point uses or lists.
    pub(crate) fn variables(&self) -> impl Iterator<Item = Variable> {
        self.all_variables().filter(|it| self.used.contains(&it.id))
    }

    /// Whether an atomic instruction loads, stores or exchanges a float, which needs no capability.
    pub(crate) fn has_float_atomics(&self) -> bool {
        let is_float = |ty: Id| matches!(self.ty(ty), Some(Type::Float { .. }));
        self.module.functions.iter().any(|function| {
            let body = || function.blocks.iter().flat_map(|it| &it.body);
            let params = function
                .params
                .iter()
                .chain(function.blocks.iter().flat_map(|it| &it.params));
            let locals = params
                .map(|it| (it.id, it.ty))
                .chain(body().filter_map(|it| it.id.zip(it.ty)));
            let locals = FxHashMap::from_iter(locals);
            let type_of = |id| {
                locals
                    .get(&id)
                    .copied()
                    .or_else(|| self.declarations.get(&id)?.result_type())
            };
            body().any(|it| match it.op {
                Op::AtomicLoad | Op::AtomicExchange => it.ty.is_some_and(is_float),
                Op::AtomicStore => it.id_at(3).and_then(type_of).is_some_and(is_float),
                _ => false,
            })
        })
    }

    /// The type of a constant with this `SpecId`.
    pub(crate) fn specialized_type(&self, spec_id: u32) -> Option<&'m Type> {
        let has_it = |it: &&Declaration| {
            (it.id()).is_some_and(|id| {
                self.module.decorations.word(id, Decoration::SpecId) == Some(spec_id)
            })
        };
        self.ty(self
            .module
            .globals
            .iter()
            .map(|it| &it.declaration)
            .find(has_it)?
            .result_type()?)
    }

    /// At least the bytes that the entry point's workgroup variables take. `None` if specialization decides.
    pub(crate) fn workgroup_bytes(&self) -> Option<u64> {
        let mut sizes = FxHashMap::<Id, Option<u64>>::default();
        for global in &self.module.globals {
            let Declaration::Type { id, ref ty } = global.declaration else {
                continue;
            };
            let of = |part| sizes.get(&part).copied().flatten();
            let size = match *ty {
                Type::Int { width, .. } | Type::Float { width, .. } => Some(u64::from(width / 8)),
                Type::Vector {
                    component: part,
                    count,
                }
                | Type::Matrix {
                    column: part,
                    count,
                } => of(part).map(|it| it * u64::from(count).next_power_of_two()),
                Type::Array { element, length } => of(element)
                    .zip(self.number(length))
                    .map(|(size, count)| size.saturating_mul(count)),
                Type::Struct { ref members } => members.iter().try_fold(0_u64, |sum, &it| {
                    Some(sum.saturating_add(of(it)?).saturating_add(16))
                }),
                _ => Some(8),
            };
            sizes.insert(id, size);
        }
        let mut shared = self
            .variables()
            .filter(|it| it.storage == StorageClass::Workgroup);
        shared.try_fold(0_u64, |sum, it| {
            Some(sum.saturating_add((*sizes.get(&it.ty)?)?))
        })
    }
}
