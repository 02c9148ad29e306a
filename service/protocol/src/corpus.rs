//! The corpus that workers share, one for each fuzz target.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Blob;

/// Inputs to add to a corpus and to remove from it, at most
/// [`MAX_BATCH_ENTRIES`](super::MAX_BATCH_ENTRIES) together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CorpusChange {
    /// The fuzz target.
    pub target: String,
    /// Inputs that reached new coverage. One that is there already is passed over.
    #[serde(default)]
    pub add: Vec<Blob>,
    /// The SHA-256 digests, in hexadecimal, of inputs that add no coverage to the others.
    #[serde(default)]
    pub remove: Vec<String>,
}

/// Inputs of a corpus, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CorpusPage {
    /// The inputs.
    pub inputs: Vec<Blob>,
    /// The `since` of the next call.
    pub cursor: i64,
    /// Another page is ready now.
    pub more: bool,
}
