//! What is known of one possible cause of wasted modules.

use serde::{Deserialize, Serialize};

/// Evidence is halved when it reaches this many modules, so that old evidence fades.
const MEMORY: f32 = 2000.0;
/// What is left of the evidence against a cause when a module with it goes well. Much of that may
/// have come from bad company, which it now goes without.
const PARDON: f32 = 0.7;
/// The risk under which a feature, an opcode or an enumerant is safe.
pub(super) const SAFE: f32 = 0.1;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Evidence {
    pub(super) modules: f32,
    pub(super) blame: f32,
}

impl Evidence {
    /// That of a few modules which all went well.
    pub(super) const GOOD: Self = Self {
        modules: 3.0,
        blame: 0.0,
    };

    /// What was saved, if that makes sense.
    pub(super) fn recall(saved: &serde_json::Value) -> Option<Self> {
        (Self::deserialize(saved).ok()).filter(|it| (0.0..=it.modules).contains(&it.blame))
    }

    /// Most causes are either harmless or nearly always declined, so the doubt falls fast with
    /// each module that went well.
    pub(super) fn risk(self) -> f32 {
        let doubt = 0.5 / (1.0 + self.modules - self.blame);
        (self.blame + doubt) / (self.modules + 1.0)
    }

    /// Counts `modules`. If they were wasted, `odds` is how likely all their causes together made that.
    pub(super) fn add(&mut self, modules: f32, odds: Option<f32>) {
        let blame = odds.map_or(0.0, |odds| modules * (self.risk() / odds).min(1.0));
        let fade = match odds {
            None if self.risk() >= SAFE => PARDON,
            _ if self.modules > MEMORY => 0.5,
            _ => 1.0,
        };
        self.modules = self.modules * fade + modules;
        self.blame = self.blame * fade + blame;
    }
}
