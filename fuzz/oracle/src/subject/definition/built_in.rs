//! The table of a built-in subject, which may only add ways in which that declines a module.

use std::sync::Arc;

use regex::RegexSet;
use toml::Spanned;

use super::{Definition, Mistake, mistake, patterns};
use crate::Subject;

const KEYS: [&str; 2] = ["unsupported", "unsupported_in"];

/// The first of a table's keys that does more than add wordings.
pub(super) fn other_key(keys: &[Spanned<String>]) -> Option<&Spanned<String>> {
    keys.iter().find(|it| !KEYS.contains(&&**it.get_ref()))
}

/// `subject` must have just been made, so that nothing else holds it.
pub(super) fn extended(
    mut subject: Subject,
    name: &Spanned<String>,
    definition: &Definition,
) -> Result<Subject, Mistake> {
    if other_key(&definition.keys).is_some() {
        return mistake(
            name,
            format!(
                "{name} is a built-in subject; choose another name, or give it only `unsupported` and `unsupported_in`"
            ),
        );
    }
    let parts = Arc::get_mut(&mut subject.0).expect("nothing else holds the subject");
    let steps = &parts.step_names;
    if let Some(unknown) =
        (definition.unsupported_in.keys()).find(|it| !steps.contains(it.get_ref()))
    {
        let unknown_name = unknown.get_ref();
        return mistake(
            unknown,
            format!("there is no step {unknown_name:?}; the steps are {steps:?}"),
        );
    }
    parts.unsupported.resize(steps.len(), RegexSet::empty());
    for (step, wordings) in steps.iter().zip(&mut parts.unsupported) {
        let mut all = [wordings.patterns(), &patterns(&definition.unsupported)?].concat();
        if let Some(own) = definition.unsupported_in.get(step.as_str()) {
            all.extend(patterns(own)?);
        }
        *wordings = RegexSet::new(all).or_else(|error| mistake(name, error.to_string()))?;
    }
    Ok(subject)
}
