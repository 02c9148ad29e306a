//! The bytes of a buffer: its type flattened to scalars, so that wrapping it in a struct, or
//! turning a row-major matrix into a column-major one of the transposed shape, changes nothing.

use spvtrip_codec::spec::Decoration;
use spvtrip_codec::{Id, Target, Type};

use crate::compare::index::Index;

/// Structs that each hold another twice flatten to exponentially many scalars. Past this many
/// steps a type has no layout here, and only execution compares it.
pub(super) const MAX_STEPS: usize = 1 << 16;

/// The decorations that change what an access to memory means, wherever on the way to it they sit.
pub(super) const QUALIFIERS: [Decoration; 2] = [Decoration::Coherent, Decoration::Volatile];

/// One scalar of a buffer, or in an array the first of many.
#[derive(Clone)]
pub(super) struct Leaf {
    pub(super) offset: u64,
    pub(super) ty: Id,
    /// The length and the stride of each array around it, from the outside in.
    pub(super) arrays: Vec<(String, u32)>,
    /// Which of [`QUALIFIERS`] it has.
    pub(super) qualifiers: [bool; 2],
    /// The member of the outermost struct that it is in.
    pub(super) member: Option<u32>,
    /// The innermost member that it is in, whose decorations lay out a matrix.
    innermost: Option<Target>,
}

impl Leaf {
    fn qualify(&mut self, index: &Index<'_>, target: Target) {
        for (has, decoration) in self.qualifiers.iter_mut().zip(QUALIFIERS) {
            *has |= index.has(target, decoration);
        }
    }

    fn part(&self, ty: Id, offset: u64) -> Self {
        Self {
            ty,
            offset: self.offset + offset,
            ..self.clone()
        }
    }
}

pub(super) fn length(index: &Index<'_>, array: Id) -> String {
    match index.ty(array) {
        Some(Type::Array { length, .. }) => index.value_phrase(*length),
        _ => "any".to_owned(),
    }
}

/// The scalars of the block `ty` that `variable` holds. `None` if it has no explicit layout.
pub(super) fn flatten(index: &Index<'_>, variable: Id, ty: Id) -> Option<Vec<Leaf>> {
    let mut root = Leaf {
        offset: 0,
        ty,
        arrays: Vec::new(),
        qualifiers: [false; 2],
        member: None,
        innermost: None,
    };
    root.qualify(index, variable.into());
    let (mut stack, mut leaves, mut steps) = (vec![root], Vec::new(), 0);
    let size = |scalar| match index.ty(scalar)? {
        Type::Int { width, .. } | Type::Float { width, .. } => Some(u64::from(width / 8)),
        _ => None,
    };
    while let Some(mut leaf) = stack.pop() {
        let (waiting, cost) = (stack.len(), 1 + leaf.arrays.len());
        match *index.ty(leaf.ty)? {
            Type::Struct { ref members } => {
                for (number, &member) in (0..).zip(members) {
                    let target = Target::member(leaf.ty, number);
                    let part = stack.push_mut(
                        leaf.part(member, index.word(target, Decoration::Offset)?.into()),
                    );
                    (part.member, part.innermost) = (leaf.member.or(Some(number)), Some(target));
                    part.qualify(index, target);
                }
            }
            Type::Array { element, .. } | Type::RuntimeArray { element } => {
                leaf.arrays.push((
                    length(index, leaf.ty),
                    index.word(leaf.ty, Decoration::ArrayStride)?,
                ));
                stack.push(Leaf {
                    ty: element,
                    ..leaf
                });
            }
            Type::Matrix {
                column,
                count: columns @ ..=16,
            } => {
                let &Type::Vector {
                    component,
                    count: rows @ ..=16,
                } = index.ty(column)?
                else {
                    return None;
                };
                let (stride, size) = (
                    u64::from(index.word(leaf.innermost?, Decoration::MatrixStride)?),
                    size(component)?,
                );
                let (vectors, scalars) = if index.has(leaf.innermost?, Decoration::RowMajor) {
                    (rows, columns)
                } else {
                    (columns, rows)
                };
                for vector in 0..u64::from(vectors) {
                    stack.extend(
                        (0..u64::from(scalars))
                            .map(|scalar| leaf.part(component, vector * stride + scalar * size)),
                    );
                }
            }
            Type::Vector {
                component,
                count: count @ ..=16,
            } => {
                let size = size(component)?;
                stack.extend(
                    (0..u64::from(count)).map(|scalar| leaf.part(component, scalar * size)),
                );
            }
            _ => leaves.push(leaf),
        }
        stack[waiting..].reverse();
        steps += cost * (stack.len() - waiting);
        if steps > MAX_STEPS {
            return None;
        }
    }
    Some(leaves)
}
