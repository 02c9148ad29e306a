//! The five words that start a module (specification 2.3).

use std::borrow::Cow;

use crate::{Error, Rule, Version};

/// The first word of every module.
pub const MAGIC: u32 = 0x0723_0203;

/// How many words a header has.
pub const HEADER_WORDS: usize = 5;

/// What a module's header says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The version of SPIR-V.
    pub version: Version,
    /// The number of the tool that wrote the module.
    pub generator: u32,
    /// A number above every id.
    pub bound: u32,
}

impl Header {
    /// Reads the header of `words`, which are in native byte order.
    pub fn read(words: &[u32]) -> Result<Self, Error> {
        let (offset, message) = match *words {
            [] => (0, "the module is empty".to_owned()),
            [MAGIC, version, generator, bound, _schema, ..] => match Version::from_word(version) {
                Some(version) => {
                    return Ok(Self {
                        version,
                        generator,
                        bound,
                    });
                }
                None => (1, format!("{version:#010x} is not a version")),
            },
            [MAGIC, ..] => (
                words.len(),
                format!("the module is cut short inside its header of {HEADER_WORDS} words"),
            ),
            [first, ..] => (
                0,
                format!(
                    "this is not SPIR-V: it starts with {first:#010x}, not the magic number {MAGIC:#010x}"
                ),
            ),
        };
        Err(Error::new(Rule::Header, offset, message))
    }

    /// The header's words.
    pub fn words(self) -> [u32; HEADER_WORDS] {
        [MAGIC, self.version.word(), self.generator, self.bound, 0]
    }
}

/// `words`, with the bytes of each swapped if the magic number says that they must be.
pub fn native_order<'a>(words: impl Into<Cow<'a, [u32]>>) -> Cow<'a, [u32]> {
    let mut words = words.into();
    if words.first() == Some(&MAGIC.swap_bytes()) {
        words
            .to_mut()
            .iter_mut()
            .for_each(|word| *word = word.swap_bytes());
    }
    words
}
