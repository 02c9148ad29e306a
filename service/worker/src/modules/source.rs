//! Source files as people save them.

use anyhow::{Context, Result, ensure};
use spvtrip_oracle::{Language, Source, StatedRules};

use super::form;

pub(super) fn read(language: Language, bytes: &[u8], rules: &StatedRules) -> Result<Source> {
    let text = String::from_utf8(form::decoded(bytes)?).ok();
    let text = text.filter(|it| !it.contains('\0'));
    let text = text.with_context(|| {
        format!("its name says {language}, but it is no text in UTF-8 or UTF-16")
    })?;
    ensure!(!text.trim().is_empty(), "the file is empty");
    Ok(Source::new(language, text, rules))
}
