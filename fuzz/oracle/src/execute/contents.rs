//! What the buffers hold before a run, and where the invocation is.

use std::collections::BTreeSet;

use spvtrip_codec::spec::{AddressingModel, Decoration};
use spvtrip_codec::{EntryPoint, Module};
use spvtrip_interp::{Inputs, Slot, Stop, slots};

/// One way to fill the slots, and to place the invocation.
pub(super) struct Contents {
    pub(super) name: &'static str,
    /// A word, from its index and from a hash of that and its slot.
    word: fn(u32, u32) -> u32,
    workgroup: [u32; 3],
    /// Whether the specialization constants that both modules have get values of their own.
    specializes: bool,
    /// Whether it is only for modules with buffer addresses.
    needs_addresses: bool,
}

/// Small numbers come first: real programs use them as indices and as loop counts.
const CONTENTS: &[Contents] = &[
    Contents {
        name: "counting words",
        word: |index, _| index + 1,
        workgroup: [0; 3],
        specializes: false,
        needs_addresses: false,
    },
    Contents {
        name: "zeros",
        word: |_, _| 0,
        workgroup: [0; 3],
        specializes: false,
        needs_addresses: false,
    },
    Contents {
        name: "small numbers",
        word: |_, hash| hash % 8,
        workgroup: [1, 0, 0],
        specializes: true,
        needs_addresses: false,
    },
    // Any two words make an aligned address, and any one is small enough for a loop count. The
    // addresses are few and close, so that pointers often alias.
    Contents {
        name: "aligned addresses",
        word: |_, hash| 16 * (1 + hash % 4),
        workgroup: [0; 3],
        specializes: false,
        needs_addresses: true,
    },
    Contents {
        name: "small floats",
        word: |_, hash| ((hash % 33) as f32 - 16.0).to_bits(),
        workgroup: [0, 1, 0],
        specializes: false,
        needs_addresses: false,
    },
    Contents {
        name: "extremes",
        word: |_, hash| [0, 1, 0x7FFF_FFFF, 0x8000_0000, u32::MAX][hash as usize % 5],
        workgroup: [2, 0, 1],
        specializes: false,
        needs_addresses: false,
    },
    Contents {
        name: "random words",
        word: |_, hash| hash,
        workgroup: [3, 2, 1],
        specializes: false,
        needs_addresses: false,
    },
];

/// How many words the memory behind buffer addresses is filled from.
const DEVICE_WORDS: u32 = 64;

const WORKGROUPS: [u32; 3] = [4, 3, 2];

fn has_buffer_addresses(module: &Module) -> bool {
    module.addressing == AddressingModel::PhysicalStorageBuffer64
}

impl Contents {
    /// All contents on which `input` is run.
    pub(super) fn all_for(input: &Module) -> impl Iterator<Item = &'static Self> {
        CONTENTS
            .iter()
            .filter(|it| !it.needs_addresses || has_buffer_addresses(input))
    }

    /// What the memory behind the buffer addresses of `input` is filled from.
    pub(super) fn device_words(&self, input: &Module) -> Vec<u32> {
        let count = if has_buffer_addresses(input) {
            DEVICE_WORDS
        } else {
            0
        };
        (0..count)
            .map(|index| (self.word)(index, scramble(!index)))
            .collect()
    }

    pub(super) fn inputs(
        &self,
        input: &Module,
        entry: &EntryPoint,
        output: &Module,
    ) -> Result<Inputs, Stop> {
        let mut inputs = Inputs::default();
        (inputs.workgroups, inputs.workgroup) = (WORKGROUPS, self.workgroup);
        for (slot, size) in slots(input, entry)? {
            let salt = match slot {
                Slot::Buffer { set, binding } => set.rotate_left(8) ^ binding,
                Slot::Argument(index) => index,
                _ => u32::MAX,
            };
            let words =
                (0..).map(|index| (self.word)(index, scramble(salt.rotate_left(20) ^ index)));
            inputs
                .buffers
                .insert(slot, words.flat_map(u32::to_le_bytes).take(size).collect());
        }
        if self.specializes {
            // A subject may have to freeze them. Whether it did is for the interface to tell.
            let shared = &spec_ids(input) & &spec_ids(output);
            inputs.specialization = shared
                .into_iter()
                .map(|id| (id, (scramble(id) % 4).into()))
                .collect();
        }
        Ok(inputs)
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
