//! What the host must know of an entry point to run it.

use std::collections::BTreeMap;
use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};
use spvtrip_codec::{Declaration, EntryPoint, Id, Module};

use crate::Slot;
use crate::value::{Class, Scalar};

/// The slots of an entry point, and the sizes that go with them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Interface {
    /// The slots that need contents.
    pub slots: BTreeMap<Slot, Layout>,
    /// The size of each of a kernel's arguments that points to workgroup memory.
    pub local_arguments: BTreeMap<Slot, usize>,
    /// The inputs and outputs of a vertex or fragment shader, but for built-in inputs.
    pub varyings: Vec<Varying>,
    /// With the defaults of specialization constants. It is all ones for a vertex or a fragment.
    pub workgroup_size: [u32; 3],
    /// A size for images in which each invocation finds a texel of its own.
    pub image_extent: [u32; 3],
}

/// An input or an output variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Varying {
    /// Its id.
    pub variable: Id,
    /// The slot, the offset and the type of each of its scalars, in the order of their indices.
    pub scalars: Vec<(Slot, usize, Number)>,
}

/// Where the numbers of a slot lie.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Layout {
    /// A size in bytes that is enough, and a multiple of 4. Where the module leaves the size open,
    /// that is at least a kilobyte, and has several elements for each invocation.
    pub size: usize,
    /// The numbers that occur once, by offset.
    pub fixed: Vec<(usize, Number)>,
    /// The numbers of the first element of an open array, or of the first texel.
    pub repeated: Vec<(usize, Number)>,
    /// The distance between those elements.
    pub stride: usize,
}

impl Layout {
    /// Each number within `size` bytes, with its offset and the index of its element if it has one.
    pub fn numbers(&self, size: usize) -> impl Iterator<Item = (usize, Number, Option<usize>)> {
        let elements = (0..size.checked_div(self.stride).unwrap_or(0)).flat_map(move |index| {
            let numbers = self.repeated.iter();
            numbers.map(move |&(at, number)| (at + index * self.stride, number, Some(index)))
        });
        let fixed = self.fixed.iter().map(|&(at, number)| (at, number, None));
        (fixed.chain(elements))
            .filter(move |(at, number, _)| at.saturating_add(number.bytes) <= size)
    }
}

/// The type of a scalar. `Display` writes it as WGSL and Rust do, such as `i32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    /// How its bits are read.
    pub kind: NumberKind,
    /// Its size.
    pub bytes: usize,
}

/// How the bits of a scalar are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberKind {
    /// An unsigned integer. Only inputs, outputs and texels tell signed ones from these.
    Unsigned,
    /// A signed integer.
    Signed,
    /// A float.
    Float,
    /// A buffer address.
    Address,
}

impl From<Scalar> for Number {
    fn from(scalar: Scalar) -> Self {
        let kind = match scalar.class {
            Class::Float => NumberKind::Float,
            Class::DevicePointer => NumberKind::Address,
            Class::Bool | Class::Int | Class::Pointer => NumberKind::Unsigned,
        };
        let bytes = scalar.bytes() as usize;
        Self { kind, bytes }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = match self.kind {
            NumberKind::Unsigned => 'u',
            NumberKind::Signed => 'i',
            NumberKind::Float => 'f',
            NumberKind::Address => return f.write_str("address"),
        };
        write!(f, "{letter}{}", 8 * self.bytes)
    }
}

/// The ids that the functions of an entry point mention, and the variables that those are initialized with.
pub fn used_ids(module: &Module, entry: &EntryPoint) -> FxHashSet<Id> {
    let functions: FxHashMap<_, _> = module.functions.iter().map(|it| (it.id, it)).collect();
    let (mut used, mut waiting) = (FxHashSet::default(), vec![entry.function]);
    while let Some(id) = waiting.pop() {
        let function = functions.get(&id).filter(|_| !used.contains(&id));
        used.insert(id);
        for block in function.iter().flat_map(|it| &it.blocks) {
            waiting.extend(block.body.iter().flat_map(|it| it.view().uses()));
            (block.terminator.clone()).visit_values(|value| waiting.push(*value));
        }
    }
    for global in module.globals.iter().rev() {
        if let Declaration::Variable {
            id, initializer, ..
        } = global.declaration
            && used.contains(&id)
        {
            used.extend(initializer);
        }
    }
    used
}
