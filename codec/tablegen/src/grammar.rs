//! The parts of Khronos's JSON grammar that the tables need.

use std::path::Path;

use serde::Deserialize;

use crate::Result;

#[derive(Deserialize)]
pub(crate) struct Grammar {
    pub(crate) instructions: Vec<Instruction>,
    #[serde(default)]
    pub(crate) operand_kinds: Vec<Kind>,
}

impl Grammar {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let in_file = |error: &dyn std::fmt::Display| format!("{}: {error}", path.display());
        let text = std::fs::read_to_string(path).map_err(|error| in_file(&error))?;
        let mut grammar: Self = serde_json::from_str(&text).map_err(|error| in_file(&error))?;
        grammar
            .instructions
            .sort_by_key(|instruction| instruction.opcode);
        grammar
            .operand_kinds
            .retain(|kind| !kind.enumerants.is_empty());
        for kind in &mut grammar.operand_kinds {
            kind.enumerants.sort_by_key(|enumerant| enumerant.value.0);
        }
        Ok(grammar)
    }
}

#[derive(Deserialize)]
pub(crate) struct Instruction {
    pub(crate) opname: String,
    pub(crate) opcode: u32,
    #[serde(default)]
    pub(crate) class: String,
    #[serde(default)]
    pub(crate) aliases: Vec<String>,
    #[serde(default)]
    pub(crate) operands: Vec<Operand>,
    #[serde(flatten)]
    pub(crate) availability: Availability,
}

#[derive(Deserialize)]
pub(crate) struct Operand {
    pub(crate) kind: String,
    pub(crate) quantifier: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Availability {
    pub(crate) version: Option<String>,
    pub(crate) last_version: Option<String>,
    #[serde(default)]
    pub(crate) capabilities: Vec<String>,
    #[serde(default)]
    pub(crate) extensions: Vec<String>,
}

#[derive(Deserialize)]
pub(crate) struct Kind {
    pub(crate) kind: String,
    category: String,
    #[serde(default)]
    pub(crate) enumerants: Vec<Enumerant>,
}

impl Kind {
    pub(crate) fn is_mask(&self) -> bool {
        self.category == "BitEnum"
    }
}

#[derive(Deserialize)]
pub(crate) struct Enumerant {
    pub(crate) enumerant: String,
    pub(crate) value: Value,
    #[serde(default)]
    pub(crate) aliases: Vec<String>,
    #[serde(default)]
    pub(crate) parameters: Vec<Operand>,
    #[serde(flatten)]
    pub(crate) availability: Availability,
}

/// The grammar writes an enum's values as numbers or decimal strings, and a mask's in hexadecimal.
#[derive(Deserialize)]
#[serde(try_from = "serde_json::Value")]
pub(crate) struct Value(pub(crate) u32);

impl TryFrom<serde_json::Value> for Value {
    type Error = std::num::ParseIntError;

    fn try_from(json: serde_json::Value) -> std::result::Result<Self, Self::Error> {
        let text = json
            .as_str()
            .map_or_else(|| json.to_string(), str::to_owned);
        match text.strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits, 16).map(Self),
            None => text.parse().map(Self),
        }
    }
}
