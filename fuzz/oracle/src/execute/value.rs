//! Finds the number that a byte of a buffer belongs to, and tells it in the module's own type.

use std::fmt::Write;
use std::ops::Range;

use spvtrip_codec::spec::Decoration;
use spvtrip_codec::{Declaration, Id, Module, Target, Type};
use spvtrip_interp::{Byte, Slot};

/// One scalar in a slot.
pub(super) struct Scalar<'m> {
    /// The way to it, such as `.1[3]`, with members' names where they have any.
    pub(super) path: String,
    pub(super) bytes: Range<usize>,
    ty: &'m Type,
}

fn type_of(module: &Module, wanted: Id) -> Option<&Type> {
    module.globals.iter().find_map(|it| match &it.declaration {
        Declaration::Type { id, ty } if *id == wanted => Some(ty),
        _ => None,
    })
}

/// The size of a scalar or a vector.
fn size(module: &Module, ty: Id) -> Option<usize> {
    match *type_of(module, ty)? {
        Type::Int { width, .. } | Type::Float { width, .. } => Some(width as usize / 8),
        Type::Vector { component, count } => {
            Some(size(module, component)? * count.next_power_of_two() as usize)
        }
        _ => None,
    }
}

/// `None` for padding, and within a kernel's aggregates, whose layout is not declared.
pub(super) fn scalar_at<'m>(
    module: &'m Module,
    entry: &str,
    slot: Slot,
    byte: usize,
) -> Option<Scalar<'m>> {
    let word = |target: Target, decoration| {
        module
            .decorations
            .word(target, decoration)
            .map(|it| it as usize)
    };
    let pointer = match slot {
        Slot::Buffer { set, binding } => {
            let place = [Decoration::DescriptorSet, Decoration::Binding];
            let is_bound = |id: Id| {
                place.map(|it| module.decorations.word(id, it)) == [Some(set), Some(binding)]
            };
            let mut declarations = module.globals.iter().map(|it| &it.declaration);
            declarations
                .find(|it| it.id().is_some_and(is_bound))?
                .result_type()?
        }
        Slot::Argument(index) => {
            let entry = module
                .entry_points
                .iter()
                .find(|it| it.name == *entry)?
                .function;
            module
                .functions
                .iter()
                .find(|it| it.id == entry)?
                .params
                .get(index as usize)?
                .ty
        }
        _ => return None,
    };
    let &Type::Pointer {
        pointee: mut ty, ..
    } = type_of(module, pointer)?
    else {
        return None;
    };
    let (mut path, mut start, mut member) = (String::new(), 0, None);
    let index_by = |stride: usize, path: &mut String, start: &mut usize| {
        let index = (byte - *start).checked_div(stride)?;
        *start += index * stride;
        write!(path, "[{index}]").ok()
    };
    if matches!(slot, Slot::Argument(_)) {
        index_by(size(module, ty)?, &mut path, &mut start)?;
    }
    loop {
        ty = match *type_of(module, ty)? {
            Type::Struct { ref members } => {
                let offsets = (0..members.len() as u32)
                    .filter_map(|it| Some((word(Target::member(ty, it), Decoration::Offset)?, it)));
                let (offset, index) = offsets.filter(|it| start + it.0 <= byte).max()?;
                let name = module
                    .names
                    .of(Target::member(ty, index))
                    .next()
                    .map(ToString::to_string);
                let name = name.filter(|it| {
                    !it.is_empty() && it.chars().all(|c| c.is_alphanumeric() || c == '_')
                });
                path += &format!(".{}", name.unwrap_or(index.to_string()));
                (start, member) = (start + offset, Some(Target::member(ty, index)));
                members[index as usize]
            }
            Type::Array { element, .. } | Type::RuntimeArray { element } => {
                index_by(
                    word(ty.into(), Decoration::ArrayStride)?,
                    &mut path,
                    &mut start,
                )?;
                element
            }
            Type::Matrix { column, .. } => {
                let &Type::Vector { component, .. } = type_of(module, column)? else {
                    return None;
                };
                let (mut outer, mut inner) = (String::new(), String::new());
                index_by(
                    word(member?, Decoration::MatrixStride)?,
                    &mut outer,
                    &mut start,
                )?;
                index_by(size(module, component)?, &mut inner, &mut start)?;
                // The column comes first, as in an access chain.
                let is_row_major = module.decorations.has(member?, Decoration::RowMajor);
                path += &if is_row_major {
                    inner + &outer
                } else {
                    outer + &inner
                };
                component
            }
            Type::Vector { component, count } => {
                let stride = size(module, component)?;
                (byte - start < stride * count as usize).then_some(())?;
                index_by(stride, &mut path, &mut start)?;
                component
            }
            _ => {
                let (bytes, ty) = (start..start + size(module, ty)?, type_of(module, ty)?);
                return bytes.contains(&byte).then_some(Scalar { path, bytes, ty });
            }
        };
    }
}

impl Scalar<'_> {
    /// As WGSL and Rust write it, such as `i32`.
    pub(super) fn type_name(&self) -> String {
        let letter = match self.ty {
            Type::Int { signed: true, .. } => 'i',
            Type::Int { .. } => 'u',
            _ => 'f',
        };
        format!("{letter}{}", 8 * self.bytes.len())
    }

    /// Its value in these contents of the slot. `None` if some of it is inexact.
    pub(super) fn value_in(&self, contents: &[Byte]) -> Option<String> {
        let mut bits = 0_u64;
        for byte in contents.get(self.bytes.clone())?.iter().rev() {
            match byte {
                Byte::Known(byte) => bits = bits << 8 | u64::from(*byte),
                Byte::Undefined => return Some("an undefined value".to_owned()),
                Byte::Inexact => return None,
            }
        }
        let unused = 64_usize.checked_sub(8 * self.bytes.len())?;
        let signed = (bits << unused) as i64 >> unused;
        Some(match *self.ty {
            Type::Int { signed: true, .. } => signed.to_string(),
            // An opcode decides how an integer is read, whatever its type.
            Type::Int { .. } if signed < 0 => format!("{bits} ({signed} if signed)"),
            Type::Int { .. } => bits.to_string(),
            Type::Float { width: 32, .. } => {
                format!("{:?} ({bits:#010x})", f32::from_bits(bits as u32))
            }
            Type::Float { width: 64, .. } => format!("{:?} ({bits:#018x})", f64::from_bits(bits)),
            _ => format!("the bits {bits:#x}"),
        })
    }
}
