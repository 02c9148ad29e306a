//! How often a build has had each two features in one module.

use serde_json::{Value, json};
use spvtrip_smith::{Feature, Features};

const COUNT: usize = Feature::ALL.len();
/// A module that got through counts this many times as much as a wasted one, which the subject
/// may have given up before it met both features.
const USEFUL: u32 = 4;

/// A square table, by the features' numbers.
pub(super) struct Pairs(Vec<u32>);

impl Pairs {
    /// The saved form is a row for each feature, with a digit for each one before it.
    pub(super) fn recall(saved: &Value) -> Self {
        let mut pairs = Self(vec![0; COUNT * COUNT]);
        let mut earlier: Vec<Option<Feature>> = Vec::new();
        for row in saved.as_array().into_iter().flatten() {
            let feature = row[0].as_str().and_then(|name| name.parse().ok());
            for (other, digit) in earlier.iter().zip(row[1].as_str().unwrap_or("").chars()) {
                if let (Some(a), Some(b), Some(bits)) = (feature, *other, digit.to_digit(16)) {
                    pairs.0[at(a, b)] = 1 << bits >> 1;
                    pairs.0[at(b, a)] = 1 << bits >> 1;
                }
            }
            earlier.push(feature);
        }
        pairs
    }

    pub(super) fn save(&self) -> Value {
        let row = |&feature: &Feature| {
            let counts = self.0[feature as usize * COUNT..][..feature as usize].iter();
            let bits = counts.map(|count| (u32::BITS - count.leading_zeros()).min(15));
            let digits = bits.filter_map(|bits| char::from_digit(bits, 16));
            json!([feature.name(), String::from_iter(digits)])
        };
        Feature::ALL.iter().map(row).collect()
    }

    pub(super) fn add(&mut self, used: Features, is_useful: bool) {
        let (used, times) = (
            Vec::from_iter(used.iter()),
            if is_useful { USEFUL } else { 1 },
        );
        for &a in &used {
            for &b in &used {
                self.0[at(a, b)] = self.0[at(a, b)].saturating_add(times);
            }
        }
    }

    /// 1 for two features that have never met, and less the more often they have.
    pub(super) fn novelty(&self, a: Feature, b: Feature) -> f32 {
        (1.0 + self.0[at(a, b)] as f32).powi(-2)
    }
}

fn at(a: Feature, b: Feature) -> usize {
    a as usize * COUNT + b as usize
}
