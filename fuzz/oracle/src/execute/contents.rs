//! What the slots hold before a run, and which workgroup runs.

use std::collections::BTreeSet;

use spvtrip_codec::spec::{AddressingModel, Decoration};
use spvtrip_codec::{Constant, Declaration, Module};
use spvtrip_interp::{Inputs, Interface, Number, NumberKind, Slot};

/// One way to fill the slots, and to place the workgroup.
pub(super) struct Contents {
    pub(super) name: &'static str,
    fill: Fill,
    /// Makes a float from a fraction between 0 and 1. Inputs and texels get these in any contents.
    float: fn(f64) -> f64,
    workgroup: [u32; 3],
    subgroup_size: u32,
    /// Whether the specialization constants that both modules have get values of their own.
    specializes: bool,
    /// Whether it is only for modules with buffer addresses.
    needs_addresses: bool,
    /// Whether it is only for a module that has done no work on the other contents by type. Open
    /// arrays then start short, for loops over all elements, and may grow further.
    pub(super) is_spare: bool,
}

#[derive(Clone, Copy)]
enum Fill {
    /// A word, from its index and from a hash of that and its slot.
    Words(fn(u32, u32) -> u32),
    /// By the module's types. This gives an integer, from the index of its element if it is in an open
    /// array, and from a hash.
    Numbers(fn(Option<u32>, u32) -> u32),
    /// The same, with one count for all integers outside open arrays, from the number of invocations.
    /// Those in such arrays count up to it.
    Counts(fn(u32) -> u32),
}

const fn contents(
    name: &'static str,
    fill: Fill,
    workgroup: [u32; 3],
    subgroup_size: u32,
) -> Contents {
    Contents {
        name,
        fill,
        float: |it| 0.05 + 0.9 * it,
        workgroup,
        subgroup_size,
        specializes: false,
        needs_addresses: false,
        is_spare: false,
    }
}

const fn spare(name: &'static str, count: fn(u32) -> u32) -> Contents {
    Contents {
        is_spare: true,
        ..contents(name, Fill::Counts(count), [0; 3], 32)
    }
}

/// Small numbers come first: real programs use them as indices and as loop counts.
const CONTENTS: &[Contents] = &[
    contents(
        "counting words",
        Fill::Words(|index, _| index + 1),
        [0; 3],
        8,
    ),
    contents(
        "fractions",
        Fill::Numbers(|_, hash| 2 + hash % 6),
        [0; 3],
        4,
    ),
    // Sizes that let every invocation work, and indices that keep them apart.
    Contents {
        float: |it| {
            if it < 0.5 {
                -0.25 - 5.0 * it
            } else {
                5.0 * it - 2.25
            }
        },
        ..contents(
            "signed floats and large counts",
            Fill::Numbers(|element, _| element.unwrap_or(32)),
            [0; 3],
            32,
        )
    },
    Contents {
        float: |it| 1.0 + 15.0 * it,
        ..contents(
            "large floats and ones",
            Fill::Numbers(|element, hash| element.map_or(1, |_| hash % 256)),
            [1, 0, 0],
            16,
        )
    },
    contents("zeros", Fill::Words(|_, _| 0), [0; 3], 64),
    Contents {
        specializes: true,
        ..contents(
            "small numbers",
            Fill::Words(|_, hash| hash % 8),
            [1, 0, 0],
            4,
        )
    },
    // Any two words make an aligned address, and any one is small enough for a loop count. The
    // addresses are few and close, so that pointers often alias.
    Contents {
        needs_addresses: true,
        ..contents(
            "aligned addresses",
            Fill::Words(|_, hash| 16 * (1 + hash % 4)),
            [0; 3],
            8,
        )
    },
    contents(
        "small floats",
        Fill::Words(|_, hash| ((hash % 33) as f32 - 16.0).to_bits()),
        [0, 1, 0],
        128,
    ),
    contents(
        "extremes",
        Fill::Words(|_, hash| [0, 1, 0x7FFF_FFFF, 0x8000_0000, u32::MAX][hash as usize % 5]),
        [2, 0, 1],
        16,
    ),
    contents("random words", Fill::Words(|_, hash| hash), [3, 2, 1], 32),
    spare("fractions and twos", |_| 2),
    spare("fractions and the number of invocations", |invocations| {
        invocations
    }),
    spare("fractions and ones", |_| 1),
    spare("fractions and eights", |_| 8),
];

/// A block of at most this size is taken to hold parameters.
const PARAMETER_BYTES: usize = 256;

/// How many elements an open array starts with in spare contents.
const FEW_ELEMENTS: usize = 3;

/// How many words the memory behind buffer addresses is filled from.
const DEVICE_WORDS: u32 = 64;

/// Where that memory starts if no device says so.
const DEVICE_BASE: u64 = 0x30_0000_0000;

const WORKGROUPS: [u32; 3] = [4, 3, 2];

pub(super) fn has_buffer_addresses(module: &Module) -> bool {
    module.addressing == AddressingModel::PhysicalStorageBuffer64
}

impl Contents {
    /// All contents on which `input` is run. Those by type add nothing for a lone invocation that
    /// is given only integers.
    pub(super) fn all_for(
        input: &Module,
        interface: &Interface,
    ) -> impl Iterator<Item = &'static Self> + use<> {
        let mut numbers = interface
            .slots
            .values()
            .flat_map(|it| it.fixed.iter().chain(&it.repeated));
        let has_addresses = has_buffer_addresses(input);
        let wants_types = has_addresses
            || interface.workgroup_size != [1; 3]
            || numbers.any(|it| it.1.kind == NumberKind::Float);
        CONTENTS.iter().filter(move |it| match it.fill {
            Fill::Words(_) => has_addresses || !it.needs_addresses,
            _ => wants_types,
        })
    }

    /// Whether floats are filled as floats, and integers as integers.
    pub(super) fn is_typed(&self) -> bool {
        !matches!(self.fill, Fill::Words(_))
    }

    /// `base` is a valid buffer address, which every 64-bit integer and every pointer then lies near.
    pub(super) fn inputs(
        &self,
        [input, output]: [&Module; 2],
        interface: &Interface,
        base: Option<u64>,
    ) -> Inputs {
        let mut inputs = Inputs::default();
        (inputs.workgroups, inputs.workgroup) = (WORKGROUPS, self.workgroup);
        (inputs.subgroup_size, inputs.image_extent) =
            (Some(self.subgroup_size), interface.image_extent);
        if has_buffer_addresses(input) {
            let word = |index| match self.fill {
                Fill::Words(word) => word(index, scramble(!index)),
                _ => ((self.float)(fraction(scramble(!index))) as f32).to_bits(),
            };
            inputs.device_words = (0..DEVICE_WORDS).map(word).collect();
            inputs.device_base = base.unwrap_or(if self.is_typed() { DEVICE_BASE } else { 0 });
        }
        for (&slot, layout) in &interface.slots {
            let size = match layout.repeated.first() {
                Some((start, _)) if self.is_spare && matches!(slot, Slot::Buffer { .. }) => {
                    let fixed = layout.fixed.iter().map(|(at, number)| at + number.bytes);
                    (start + FEW_ELEMENTS * layout.stride)
                        .max(fixed.max().unwrap_or(0))
                        .next_multiple_of(4)
                        .min(layout.size)
                }
                _ => layout.size,
            };
            self.fill(&mut inputs, slot, interface, size);
        }
        if self.is_spare {
            // A host has to set an id whose constants have other defaults, as one of GLSL's
            // `local_size_x_id` has, which is 1.
            let (kept, defaults) = (spec_ids(output), spec_defaults(input));
            let differing = defaults
                .iter()
                .zip(defaults.iter().skip(1))
                .filter(|(a, b)| a.0 == b.0 && kept.contains(&a.0));
            inputs.specialization = differing.map(|(_, &larger)| larger).collect();
        }
        if self.specializes {
            // A subject may have to freeze them. Whether it did is for the interface to tell.
            let shared = &spec_ids(input) & &spec_ids(output);
            inputs.specialization = shared
                .into_iter()
                .map(|id| (id, (scramble(id) % 4).into()))
                .collect();
        }
        inputs
    }

    /// Gives a slot contents of this size.
    pub(super) fn fill(&self, inputs: &mut Inputs, slot: Slot, interface: &Interface, size: usize) {
        let layout = &interface.slots[&slot];
        let salt = match slot {
            Slot::Buffer {
                set,
                binding,
                element,
            }
            | Slot::Image {
                set,
                binding,
                element,
            } => set.rotate_left(8) ^ binding ^ element.unwrap_or(0) << 4,
            Slot::Argument(index) => index,
            Slot::Input(location) => !location.wrapping_add(1),
            _ => u32::MAX,
        };
        let hash = |index| scramble(salt.rotate_left(20) ^ index);
        // Inputs and descriptors that hold the same could be swapped unseen.
        let start = match slot {
            Slot::Input(location) => location.wrapping_mul(4),
            Slot::Buffer { element, .. } | Slot::Image { element, .. } => 5 * element.unwrap_or(0),
            _ => 0,
        };
        let word = |index: u32| match self.fill {
            Fill::Words(word) => word(start.wrapping_add(index) % (1 << 30), hash(index)),
            _ => 0,
        };
        let mut bytes: Vec<_> = (0..)
            .map(word)
            .flat_map(u32::to_le_bytes)
            .take(size)
            .collect();
        let is_raw = !matches!(slot, Slot::Input(_) | Slot::Image { .. })
            && matches!(self.fill, Fill::Words(_));
        if !is_raw || inputs.device_base != 0 {
            for (at, number, element) in layout.numbers(size) {
                let hash = hash((at / 2) as u32);
                let bits = match (number.kind, self.fill) {
                    (NumberKind::Float, _) if is_raw => continue,
                    // Parameters such as time steps and tolerances are small beside the data.
                    (NumberKind::Float, Fill::Counts(_))
                        if element.is_none() && layout.size <= PARAMETER_BYTES =>
                    {
                        float_bits((self.float)(fraction(hash)) / 64.0, number)
                    }
                    (NumberKind::Float, _) => float_bits((self.float)(fraction(hash)), number),
                    _ if number.bytes == 8 && inputs.device_base != 0 => {
                        inputs.device_base + 64 * u64::from(hash % 8)
                    }
                    (_, Fill::Numbers(integer)) => {
                        integer(element.map(|it| it as u32), hash).into()
                    }
                    (_, Fill::Counts(count)) => {
                        let count = count(interface.workgroup_size.iter().product());
                        element.map_or(count, |it| it as u32 % count).into()
                    }
                    (_, Fill::Words(_)) => continue,
                };
                bytes[at..at + number.bytes].copy_from_slice(&bits.to_le_bytes()[..number.bytes]);
            }
        }
        inputs.buffers.insert(slot, bytes);
    }
}

/// It is seldom near another, so comparisons of computed floats are mostly decided.
fn fraction(hash: u32) -> f64 {
    f64::from(hash) / f64::from(u32::MAX)
}

fn float_bits(value: f64, number: Number) -> u64 {
    match number.bytes {
        2 => half::f16::from_f64(value).to_bits().into(),
        4 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// A fixed hash, so that a stored finding is replayed on the contents that showed it.
fn scramble(number: u32) -> u32 {
    let product = (u64::from(number) + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((product ^ product >> 29).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32
}

fn spec_ids(module: &Module) -> BTreeSet<u32> {
    let targets = module
        .decorations
        .entries()
        .iter()
        .map(|(target, _)| *target);
    targets
        .filter_map(|target| module.decorations.word(target, Decoration::SpecId))
        .collect()
}

/// Each `SpecId` with the bits of each default that a number with it has.
fn spec_defaults(module: &Module) -> BTreeSet<(u32, u64)> {
    let defaults = module.globals.iter().filter_map(|it| match it.declaration {
        Declaration::Constant {
            id,
            value: Constant::SpecNumber(ref number),
            ..
        } => Some((
            module.decorations.word(id, Decoration::SpecId)?,
            number.bits(),
        )),
        _ => None,
    });
    defaults.collect()
}
