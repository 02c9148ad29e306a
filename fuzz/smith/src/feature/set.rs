//! Sets of features.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};
use std::str::FromStr;

use super::Feature;
use crate::UnknownName;

const WORDS: usize = Feature::ALL.len().div_ceil(64);

/// A set of features. As text it is their names with commas between them, which is the form to store.
/// Its serialized form is compact, and changes between releases.
#[derive(
    Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
pub struct Features([u64; WORDS]);

impl Features {
    /// No feature: the plain base.
    pub const NONE: Self = Self([0; WORDS]);
    /// Every feature.
    pub const ALL: Self = Self::from_slice(Feature::ALL);

    /// The features that need another.
    const DEPENDENT: Self = {
        let (mut set, mut features) = (Self::NONE, Feature::ALL);
        while let [first, rest @ ..] = features {
            if !matches!(first.needs(), Self::NONE) {
                set = set.and_also(*first);
            }
            features = rest;
        }
        set
    };

    /// The set of these features.
    pub const fn from_slice(mut features: &[Feature]) -> Self {
        let mut set = Self::NONE;
        while let [first, rest @ ..] = features {
            (set, features) = (set.and_also(*first), rest);
        }
        set
    }

    /// The features that a kind of module can have: those with all of these [`super::fits`] bits.
    pub(crate) const fn fitting(bits: u8) -> Self {
        let (mut set, mut features) = (Self::NONE, Feature::ALL);
        while let [first, rest @ ..] = features {
            if first.fits(bits) {
                set = set.and_also(*first);
            }
            features = rest;
        }
        set
    }

    #[inline]
    const fn and_also(mut self, feature: Feature) -> Self {
        self.0[feature as usize / 64] |= 1 << (feature as usize % 64);
        self
    }

    #[inline]
    fn combine(self, other: Self, each: impl Fn(u64, u64) -> u64) -> Self {
        Self(std::array::from_fn(|index| {
            each(self.0[index], other.0[index])
        }))
    }

    /// Whether `feature` is in the set.
    #[inline]
    pub const fn contains(self, feature: Feature) -> bool {
        self.0[feature as usize / 64] >> (feature as usize % 64) & 1 == 1
    }

    /// Whether all of `other` is in the set.
    #[inline]
    pub fn contains_all(self, other: Self) -> bool {
        (other - self).is_empty()
    }

    /// Whether the set is empty.
    #[inline]
    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    /// How many features the set has.
    pub fn len(self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// The features, in the order of [`Feature::ALL`].
    pub fn iter(self) -> impl Iterator<Item = Feature> + Clone {
        let (mut left, mut word) = (self.0, 0);
        std::iter::from_fn(move || {
            while *left.get(word)? == 0 {
                word += 1;
            }
            let bit = left[word].trailing_zeros() as usize;
            left[word] &= left[word] - 1;
            // A deserialized set may have bits that stand for nothing.
            Feature::ALL.get(64 * word + bit).copied()
        })
    }

    /// These features and all that they need: `matrices` brings `floats` and `vectors`.
    #[must_use]
    pub fn with_needs(self) -> Self {
        let more = (self & Self::DEPENDENT)
            .iter()
            .fold(self, |all, feature| all | feature.needs());
        if more == self {
            self
        } else {
            more.with_needs()
        }
    }

    /// These features, less any that needs one which is missing.
    #[must_use]
    pub fn supported(self) -> Self {
        let is_unsupported = |&feature: &Feature| !self.contains_all(feature.needs());
        let dependent = (self & Self::DEPENDENT).iter();
        let fewer = (self & Self::ALL) - Self::from_iter(dependent.filter(is_unsupported));
        if fewer == self {
            self
        } else {
            fewer.supported()
        }
    }
}

impl From<Feature> for Features {
    #[inline]
    fn from(feature: Feature) -> Self {
        Self::NONE.and_also(feature)
    }
}

impl FromIterator<Feature> for Features {
    fn from_iter<I: IntoIterator<Item = Feature>>(features: I) -> Self {
        features.into_iter().fold(Self::NONE, BitOr::bitor)
    }
}

impl<T: Into<Features>> BitOr<T> for Features {
    type Output = Self;

    fn bitor(self, other: T) -> Self {
        self.combine(other.into(), |a, b| a | b)
    }
}

impl<T: Into<Features>> BitOrAssign<T> for Features {
    fn bitor_assign(&mut self, other: T) {
        *self = *self | other;
    }
}

impl BitAnd for Features {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.combine(other, |a, b| a & b)
    }
}

impl<T: Into<Features>> Sub<T> for Features {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self.combine(other.into(), |a, b| a & !b)
    }
}

impl fmt::Display for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.iter().map(Feature::name).collect::<Vec<_>>().join(","))
    }
}

impl fmt::Debug for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{self}]")
    }
}

impl FromStr for Features {
    type Err = UnknownName;

    fn from_str(names: &str) -> Result<Self, UnknownName> {
        let names = names
            .split(',')
            .map(str::trim)
            .filter(|name| !name.is_empty());
        names.map(Feature::from_str).collect()
    }
}
