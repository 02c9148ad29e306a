//! Finds the number that a byte of a slot belongs to, and tells it in the module's own type.

use std::fmt::Write;
use std::ops::Range;

use spvtrip_codec::spec::Decoration;
use spvtrip_codec::{Declaration, Id, Module, Target, Type};
use spvtrip_interp::{Bounds, Byte, Interface, Number, NumberKind, Slot};

/// One scalar in a slot.
pub(super) struct Scalar {
    /// The way to it, such as `.1[3]`, with members' names where they have any.
    pub(super) path: String,
    pub(super) bytes: Range<usize>,
    pub(super) number: Number,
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

/// `None` for padding.
pub(super) fn scalar_at(
    module: &Module,
    entry: &str,
    interface: &Interface,
    slot: Slot,
    byte: usize,
) -> Option<Scalar> {
    declared_scalar_at(module, entry, slot, byte).or_else(|| {
        let has_it = |start: usize, number: Number| (start..start + number.bytes).contains(&byte);
        let mut outputs = interface.varyings.iter().flat_map(|it| &it.scalars);
        let (start, number, path) = match interface.slots.get(&slot) {
            None => (outputs.find(|it| it.0 == slot && has_it(it.1, it.2)))
                .map(|&(_, start, number)| (start, number, format!("component {}", start / 4)))?,
            Some(layout) => {
                let (start, number, element) = layout
                    .numbers(byte + layout.stride + 8)
                    .find(|it| has_it(it.0, it.1))?;
                let width = interface.image_extent[0] as usize;
                (
                    start,
                    number,
                    match (slot, element) {
                        (Slot::Image { .. }, Some(texel)) => format!(
                            "component {} of texel ({}, {})",
                            start % layout.stride / 4,
                            texel % width,
                            texel / width
                        ),
                        _ => format!("byte {start}"),
                    },
                )
            }
        };
        Some(Scalar {
            path,
            bytes: start..start + number.bytes,
            number,
        })
    })
}

/// A scalar of a buffer, with its members' names. A kernel's aggregates have no declared layout.
fn declared_scalar_at(module: &Module, entry: &str, slot: Slot, byte: usize) -> Option<Scalar> {
    let word = |target: Target, decoration| {
        module
            .decorations
            .word(target, decoration)
            .map(|it| it as usize)
    };
    let pointer = match slot {
        Slot::Buffer { set, binding, .. } => {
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
    if let (
        Slot::Buffer {
            element: Some(_), ..
        },
        &(Type::Array { element, .. } | Type::RuntimeArray { element }),
    ) = (slot, type_of(module, ty)?)
    {
        ty = element;
    }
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
            ref scalar => {
                let kind = match scalar {
                    Type::Int { signed: true, .. } => NumberKind::Signed,
                    Type::Int { .. } => NumberKind::Unsigned,
                    _ => NumberKind::Float,
                };
                let number = Number {
                    kind,
                    bytes: size(module, ty)?,
                };
                let bytes = start..start + number.bytes;
                return bytes.contains(&byte).then_some(Scalar {
                    path,
                    bytes,
                    number,
                });
            }
        };
    }
}

/// The bits of a number all of whose bytes are known.
pub(super) fn bits_of(bytes: &[Byte]) -> Option<u64> {
    bytes.iter().try_rfold(0, |bits, byte| match *byte {
        Byte::Known(byte) => Some(bits << 8 | u64::from(byte)),
        _ => None,
    })
}

pub(super) fn float_of(bits: u64, bytes: usize) -> f64 {
    match bytes {
        2 => half::f16::from_bits(bits as u16).into(),
        4 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// A number in words. `None` if some of it is inexact, and it has no bounds.
pub(super) fn in_words(number: Number, bytes: &[Byte], bounds: Option<&Bounds>) -> Option<String> {
    let float = |it: f64| {
        if number.bytes == 8 {
            format!("{it:?}")
        } else {
            format!("{:?}", it as f32)
        }
    };
    if let Some(&Bounds { low, high, .. }) = bounds {
        return Some(if low == high {
            float(low)
        } else {
            format!("{} to {}", float(low), float(high))
        });
    } else if bytes.contains(&Byte::Undefined) {
        return Some("an undefined value".to_owned());
    }
    let (bits, unused) = (bits_of(bytes)?, 64_usize.checked_sub(8 * number.bytes)?);
    let signed = (bits << unused) as i64 >> unused;
    Some(match number.kind {
        NumberKind::Signed => signed.to_string(),
        // An opcode decides how an integer is read, whatever its type.
        NumberKind::Unsigned if signed < 0 => format!("{bits} ({signed} if signed)"),
        NumberKind::Unsigned => bits.to_string(),
        NumberKind::Address => format!("{bits:#x}"),
        NumberKind::Float => format!(
            "{} ({bits:#0digits$x})",
            float(float_of(bits, number.bytes)),
            digits = 2 + 2 * number.bytes
        ),
    })
}
