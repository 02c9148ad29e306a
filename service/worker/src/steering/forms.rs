//! Which forms of LLVM IR a subject wastes its time on, and the forms of its next kernels.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::Value;
use spvtrip_llvm::{Form, Forms};
use spvtrip_smith::{Config, Features};

use super::evidence::{Evidence, SAFE};
use super::{ACQUAINTED, Menu, weighted};
use crate::forms::material;

/// The share of kernels that are made for one form.
const FOCUSED: f32 = 0.5;

/// The evidence on each form that the subject's kernels may have.
#[derive(Default)]
pub(super) struct FormRecords(BTreeMap<Form, Evidence>);

impl FormRecords {
    pub(super) fn recall(allowed: Forms, saved: &Value) -> Self {
        let recall = |it: Form| (it, Evidence::recall(&saved[it.name()]).unwrap_or_default());
        Self(allowed.iter().map(recall).collect())
    }

    pub(super) fn save(&self) -> Value {
        serde_json::json!(BTreeMap::from_iter(
            self.0.iter().map(|(form, it)| (form.name(), it))
        ))
    }

    pub(super) fn unknown(&self) -> usize {
        self.0.values().filter(|it| it.modules < ACQUAINTED).count()
    }

    pub(super) fn of(&mut self, forms: Forms) -> impl Iterator<Item = &mut Evidence> {
        self.0
            .iter_mut()
            .filter(move |it| forms.contains(*it.0))
            .map(|it| it.1)
    }
}

impl Menu<'_> {
    /// A few safe forms, and often one more, whose material then takes the place of the required features.
    pub(crate) fn draw_forms(&self, config: &mut Config, rng: &mut Rng) -> Forms {
        if self.forms.0.is_empty() {
            return Forms::NONE;
        }
        let (records, density) = (&self.forms.0, rng.f32() / 2.0);
        let safe = records
            .iter()
            .filter(|it| it.1.risk() < SAFE / 2.0 && rng.f32() < density);
        let mut forms = Forms::from_iter(safe.map(|it| *it.0));
        let appeal = |(&form, it): (&Form, &Evidence)| {
            let novelty = if it.modules < ACQUAINTED { 40.0 } else { 1.0 };
            (self.bold || it.risk() < SAFE)
                .then(|| (form, (1.0 - it.risk()).powi(2) * novelty + 0.03))
        };
        let candidates = Vec::from_iter(records.iter().filter_map(appeal));
        if let Some(form) = weighted(&candidates, rng).filter(|_| rng.f32() < FOCUSED) {
            let offered = self.items.iter().filter(|it| self.bold || it.safe);
            config.required = material(form) & Features::from_iter(offered.map(|it| it.feature));
            forms |= form;
        }
        forms
    }
}
