//! Bytes as they travel.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

/// Bytes, which are base64 in JSON.
#[derive(Clone, Default, PartialEq, Eq, Hash, ToSchema)]
#[schema(value_type = String, format = Byte)]
pub struct Blob(pub Vec<u8>);

impl Blob {
    /// A module's words, little-endian.
    pub fn from_words(words: &[u32]) -> Self {
        Self(words.iter().flat_map(|word| word.to_le_bytes()).collect())
    }

    /// The reverse of [`Blob::from_words`].
    pub fn words(&self) -> Vec<u32> {
        let (words, _) = self.0.as_chunks();
        words.iter().copied().map(u32::from_le_bytes).collect()
    }

    /// SHA-256, in lower-case hexadecimal.
    pub fn digest(&self) -> String {
        hex::encode(Sha256::digest(&self.0))
    }
}

impl fmt::Debug for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Blob({} bytes)", self.0.len())
    }
}

impl Serialize for Blob {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Blob {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if !deserializer.is_human_readable() {
            return <&[u8]>::deserialize(deserializer).map(|bytes| Self(bytes.into()));
        }
        let bytes = BASE64_STANDARD.decode(String::deserialize(deserializer)?);
        bytes.map(Self).map_err(serde::de::Error::custom)
    }
}
