//! What a worker finds out about a reduced module. These are the facts by which bugs are grouped.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Blob;

/// A title fits the subject line of a commit.
pub const MAX_TITLE_CHARS: usize = 120;

/// What a fault is about.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Diagnosis {
    /// What goes wrong with which construct, in at most 120 characters.
    pub title: String,
    /// The guilty pass, if a pass is guilty.
    #[serde(default)]
    pub pass: Option<String>,
    /// The edits that make the fault go away, the most telling first.
    #[serde(default)]
    pub cures: Vec<Cure>,
    /// What the module has beyond the skeleton of every module.
    #[serde(default)]
    pub features: Vec<String>,
    /// The signature says where the subject crashes: by an assertion, or by the frames of a stack.
    #[serde(default)]
    pub located: bool,
    /// For a clean refusal, the constructs that may be what the subject lacks.
    #[serde(default)]
    pub refused: Vec<String>,
    /// Those of them that it also refused in several modules that were made to have them.
    #[serde(default)]
    pub always_refused: Vec<String>,
    /// The nearest module that passes.
    #[serde(default)]
    pub nearest: Option<Nearest>,
}

/// An edit that takes one peculiarity out of a module, and with it the fault.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Cure {
    /// The same for every module with the peculiarity, such as `wide selector`.
    pub name: String,
    /// The peculiarity, such as `OpSwitch on a 64-bit selector`.
    pub construct: String,
    /// The edit, such as `narrow the selector`.
    pub remedy: String,
    /// What it means for two faults to have it in common.
    pub reach: Reach,
    /// No compiler writes the peculiarity.
    #[serde(default)]
    pub oddity: bool,
}

/// What it says about two faults that one edit cures both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Reach {
    /// Nothing.
    General,
    /// They are one if both lose the feature that the edit takes away.
    Feature,
    /// They are one if they have the same guilty pass, or none.
    Construct,
    /// They are also one in different passes, if they have the same verdict.
    Shared,
}

/// A module that differs little from the reduced one, and passes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Nearest {
    /// The edit that gives it.
    pub remedy: String,
    /// The module, little-endian, with the reduced one's ids.
    pub module: Blob,
}

impl Diagnosis {
    /// The cure that the fault is named after.
    pub fn main_cure(&self) -> Option<&Cure> {
        self.cures.iter().find(|it| it.reach != Reach::General)
    }

    /// What the fault needs that no compiler writes.
    pub fn oddity(&self) -> Option<&str> {
        Some(&self.cures.iter().find(|it| it.oddity)?.construct)
    }
}

/// `text` within [`MAX_TITLE_CHARS`], cut after a word if need be.
pub fn fitting_title(text: &str) -> String {
    let Some((end, _)) = text.char_indices().nth(MAX_TITLE_CHARS) else {
        return text.to_owned();
    };
    let start = &text[..text.floor_char_boundary(end - 1)];
    let words = start.rsplit_once(' ').filter(|(_, last)| last.len() < 24);
    let kept = words.map_or(start, |(words, _)| words);
    format!("{}…", kept.trim_end_matches([' ', ',', ':', ';']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_title_is_cut_after_a_word() {
        let exact = "é".repeat(MAX_TITLE_CHARS);
        assert_eq!(fitting_title(&exact), exact);
        assert_eq!(
            fitting_title(&format!("{exact}é")).chars().count(),
            MAX_TITLE_CHARS
        );
        assert!(fitting_title(&"words, ".repeat(20)).ends_with("words…"));
    }
}
