//! Tells the least strict alignment that a module's blocks need (Vulkan specification, "Offset and
//! Stride Assignment").

use rustc_hash::FxHashMap;
use spvtrip_codec::spec::{Decoration, StorageClass};
use spvtrip_codec::{Declaration, Id, Target, Type};

use super::Survey;
use crate::Feature as F;

#[derive(Clone, Copy, Default)]
struct Alignment {
    /// The base alignment in bytes. A matrix has none by itself, since its member lays it out.
    base: u32,
    /// For a matrix or arrays of one, the base alignment of a column and of a row.
    matrix: Option<[u32; 2]>,
    /// Whether it is an array, a struct or a matrix, which a uniform buffer aligns to 16 bytes.
    is_aggregate: bool,
    breaks_base: bool,
    breaks_extended: bool,
}

impl Alignment {
    /// Takes in a part that lies at `distance`, or at every multiple of it.
    fn include(&mut self, part: Self, distance: u32, is_rounded: bool) {
        self.base = self.base.max(part.base);
        self.breaks_base |= part.breaks_base || !distance.is_multiple_of(part.base.max(1));
        self.breaks_extended |= part.breaks_extended || is_rounded && !distance.is_multiple_of(16);
    }
}

impl Survey<'_> {
    pub(super) fn layouts(&mut self) {
        let mut known = FxHashMap::<Id, Alignment>::default();
        for global in &self.module.globals {
            let Declaration::Type { id, ty } = &global.declaration else {
                continue;
            };
            let alignment =
                self.alignment(*id, ty, |id| known.get(&id).copied().unwrap_or_default());
            self.note(F::ScalarLayouts, alignment.breaks_base);
            if let &Type::Pointer {
                storage: StorageClass::Uniform,
                pointee,
            } = ty
            {
                let block = match self.ty(pointee) {
                    Some(&(Type::Array { element, .. } | Type::RuntimeArray { element })) => {
                        element
                    }
                    _ => pointee,
                };
                let is_tight = known.get(&block).is_some_and(|it| it.breaks_extended);
                let is_uniform = self.module.decorations.has(block, Decoration::Block);
                self.note(F::StandardLayouts, is_uniform && is_tight);
            }
            known.insert(*id, alignment);
        }
    }

    fn alignment(&self, id: Id, ty: &Type, of: impl Fn(Id) -> Alignment) -> Alignment {
        let decorations = &self.module.decorations;
        let lanes = |base: u32, count: u32| base.saturating_mul(count.min(16).next_power_of_two());
        let mut own = Alignment::default();
        match *ty {
            Type::Int { width, .. } | Type::Float { width, .. } => own.base = width / 8,
            Type::Pointer { .. } => own.base = 8,
            Type::Vector { component, count } => own.base = lanes(of(component).base, count),
            Type::Matrix { column, count } => {
                let scalar = match self.ty(column) {
                    Some(&Type::Vector { component, .. }) => of(component).base,
                    _ => 0,
                };
                (own.matrix, own.is_aggregate) =
                    (Some([of(column).base, lanes(scalar, count)]), true);
            }
            Type::Array { element, .. } | Type::RuntimeArray { element } => {
                let stride = decorations.word(id, Decoration::ArrayStride);
                own.include(of(element), stride.unwrap_or(0), true);
                (own.matrix, own.is_aggregate) = (of(element).matrix, true);
            }
            Type::Struct { ref members } => {
                own.is_aggregate = true;
                for (index, &member) in (0..).zip(members) {
                    let (target, mut part) = (Target::member(id, index), of(member));
                    let word = |decoration| decorations.word(target, decoration).unwrap_or(0);
                    if let Some(vectors) = part.matrix {
                        part.base =
                            vectors[usize::from(decorations.has(target, Decoration::RowMajor))];
                        own.include(part, word(Decoration::MatrixStride), true);
                    }
                    own.include(part, word(Decoration::Offset), part.is_aggregate);
                }
            }
            _ => {}
        }
        own
    }
}
