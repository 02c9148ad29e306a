//! Which opcodes and enumerants a subject wastes its time on, so that the rest of their features get through.

use std::collections::{BTreeMap, HashSet};

use fastrand::Rng;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use spvtrip_smith::{Term, Terms};

use super::evidence::{Evidence, SAFE};

/// The evidence on each term that a module has had by choice.
#[derive(Default)]
pub(super) struct TermRecords(FxHashMap<Term, Evidence>);

/// The terms to avoid as things stand.
pub(super) struct TermMenu {
    avoided: Terms,
    /// Those that a module may have nonetheless, each with its chance.
    suspects: Vec<(Term, f32)>,
}

impl TermRecords {
    pub(super) fn recall(saved: &Value) -> Self {
        let safe = saved["safe"].as_array().into_iter().flatten();
        let safe: HashSet<_> = safe.filter_map(Value::as_str).collect();
        let recall = |&term: &Term| {
            let name = term.to_string();
            let good = safe.contains(&name[..]).then_some(Evidence::GOOD);
            Some((term, good.or(Evidence::recall(&saved["risky"][&name]))?))
        };
        Self(Term::all().iter().filter_map(recall).collect())
    }

    pub(super) fn save(&self) -> Value {
        let named = self.0.iter().map(|(term, it)| (term.to_string(), *it));
        let (safe, risky): (BTreeMap<_, _>, BTreeMap<_, _>) =
            named.partition(|(_, it)| it.risk() < SAFE);
        json!({"safe": Vec::from_iter(safe.keys()), "risky": risky})
    }

    pub(super) fn of(&mut self, term: Term) -> &mut Evidence {
        self.0.entry(term).or_default()
    }

    /// A subject that takes an opcode or an enumerant once has it, whatever company it was in before.
    pub(super) fn clear(&mut self, term: Term) {
        let evidence = self.of(term);
        if evidence.risk() >= SAFE && evidence.blame > 0.0 {
            *evidence = Evidence::GOOD;
        }
    }

    /// While steering `is_bold`, a module may have any term that has not been seen, and a random
    /// few of those that were in wasted modules, which tells the guilty from their company.
    pub(super) fn menu(&self, is_bold: bool) -> TermMenu {
        let (mut avoided, mut suspects) = (Terms::NONE, Vec::new());
        for &term in Term::all() {
            let evidence = self.0.get(&term).copied().unwrap_or_default();
            let risk = evidence.risk();
            if risk < SAFE || evidence.blame == 0.0 && (is_bold || evidence.modules > 0.0) {
                continue;
            }
            avoided.insert(term);
            // Even a term that is always declined keeps a chance: a refusal can be a crash.
            let chance = (1.0 - risk).powi(4) + 0.005;
            suspects.push((term, if is_bold { chance } else { chance / 20.0 }));
        }
        TermMenu { avoided, suspects }
    }
}

impl TermMenu {
    /// What one module avoids.
    pub(super) fn draw(&self, rng: &mut Rng) -> Terms {
        let mut avoided = self.avoided;
        // Where most suspects are guilty, only a module with very few of them gets through.
        let daring = rng.f32().powi(2);
        for &(term, chance) in &self.suspects {
            if rng.f32() < chance * daring {
                avoided.remove(term);
            }
        }
        avoided
    }
}
