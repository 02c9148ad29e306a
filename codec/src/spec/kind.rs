//! Looks up, prints and parses the values of any enum or mask kind.

use std::fmt;

use super::tables::enumerants::KINDS;
use super::{Availability, Kind, OperandInfo};

/// One value of an enum, or one bit of a mask.
#[derive(Debug)]
#[non_exhaustive]
pub struct Enumerant {
    /// Its name in assembly.
    pub name: &'static str,
    /// Its other names.
    pub aliases: &'static [&'static str],
    /// Its value in a binary.
    pub value: u32,
    /// The operands that follow it.
    pub parameters: &'static [OperandInfo],
    /// What a module needs in order to use it.
    pub availability: Availability,
}

pub(super) struct KindInfo {
    pub(super) name: &'static str,
    pub(super) is_mask: bool,
    pub(super) has_parameters: bool,
    /// Sorted by value.
    pub(super) enumerants: &'static [Enumerant],
}

/// For each kind, the position of each small value among its enumerants, or a position past their end.
static SMALL_POSITIONS: [[u16; 64]; KINDS.len()] = {
    let mut positions = [[u16::MAX; _]; _];
    let mut kind = 0;
    while kind < KINDS.len() {
        let (all, mut position) = (KINDS[kind].enumerants, 0);
        while position < all.len() && (all[position].value as usize) < positions[kind].len() {
            positions[kind][all[position].value as usize] = position as u16;
            position += 1;
        }
        kind += 1;
    }
    positions
};

/// A type whose values are sets of bits.
pub trait Mask: Copy {
    /// Its operand kind.
    const KIND: Kind;

    /// The bits that are set.
    fn bits(self) -> u32;
}

/// A name that the grammar does not have.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{name:?} is not a known {kind}")]
pub struct UnknownName {
    pub(super) kind: &'static str,
    pub(super) name: String,
}

impl Kind {
    #[inline]
    const fn table(self) -> &'static KindInfo {
        &KINDS[self as usize]
    }

    /// Its name in the grammar.
    pub fn name(self) -> &'static str {
        self.table().name
    }

    /// Whether its values are sets of bits.
    #[inline]
    pub fn is_mask(self) -> bool {
        self.table().is_mask
    }

    /// Whether any of its enumerants takes a parameter.
    #[inline]
    pub const fn has_parameters(self) -> bool {
        self.table().has_parameters
    }

    /// Its enumerants, in ascending order.
    pub const fn enumerants(self) -> &'static [Enumerant] {
        self.table().enumerants
    }

    /// The enumerant whose value is exactly `value`.
    #[inline]
    pub fn enumerant(self, value: u32) -> Option<&'static Enumerant> {
        let all = self.enumerants();
        match SMALL_POSITIONS[self as usize].get(value as usize) {
            Some(&position) => all.get(usize::from(position)),
            None => Some(&all[all.binary_search_by_key(&value, |e| e.value).ok()?]),
        }
    }

    /// What an operand with this word consists of: its one enumerant or, for a mask, one for each
    /// bit in ascending order. A value or bit that the grammar does not know comes as `Err`.
    #[inline(always)]
    pub fn enumerants_in(self, word: u32) -> impl Iterator<Item = Result<&'static Enumerant, u32>> {
        let is_mask = self.is_mask();
        let mut rest = Some(word).filter(|&word| word != 0 || !is_mask);
        std::iter::from_fn(move || {
            let word = rest?;
            let value = if is_mask {
                word & word.wrapping_neg()
            } else {
                word
            };
            rest = Some(word ^ value).filter(|&rest| rest != 0);
            Some(self.enumerant(value).ok_or(value))
        })
    }

    /// Prints `word` as assembly does, such as `Volatile|Aligned`, with numbers for the unknown.
    pub fn display(self, word: u32) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            if let Some(enumerant) = self.enumerant(word) {
                return f.pad(enumerant.name);
            } else if word == 0 {
                return f.pad("0");
            }
            for (index, part) in self.enumerants_in(word).enumerate() {
                f.write_str(if index == 0 { "" } else { "|" })?;
                match part {
                    Ok(enumerant) => f.write_str(enumerant.name)?,
                    Err(value) => write!(f, "{value}")?,
                }
            }
            Ok(())
        })
    }

    /// Reads what [`Self::display`] prints, and aliases too.
    pub fn parse(self, text: &str) -> Result<u32, UnknownName> {
        let one = |name: &str| {
            let is_it = |e: &&Enumerant| e.name == name || e.aliases.contains(&name);
            let named = self.enumerants().iter().find(is_it).map(|e| e.value);
            named
                .or_else(|| name.parse().ok())
                .ok_or_else(|| UnknownName {
                    kind: self.name(),
                    name: name.to_owned(),
                })
        };
        match self.is_mask() {
            true => text
                .split('|')
                .try_fold(0, |bits, name| Ok(bits | one(name)?)),
            false => one(text),
        }
    }
}
