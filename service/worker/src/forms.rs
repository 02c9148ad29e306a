//! The shrinker's features, constructs and cures of a module, with the forms of its LLVM IR among them.

use spvtrip_codec::deserialize;
use spvtrip_llvm::{Form, Forms, Pointers, Spelled, spell};
use spvtrip_oracle::Case;
use spvtrip_protocol::{Cure, Reach};
use spvtrip_smith::Features;

const PREFIX: &str = "LLVM form ";

pub(crate) fn form_of(name: &str) -> Option<Form> {
    name.strip_prefix(PREFIX)?.parse().ok()
}

/// The generator's features that give a form most to apply to.
pub(crate) fn material(form: Form) -> Features {
    form.material()
        .parse()
        .expect("a form names features that exist")
}

fn spelled(case: &Case) -> Option<Spelled> {
    let forms = Forms::named(case.forms()).ok()?;
    spell(&deserialize(&case.words).ok()?, Pointers::Typed, forms).ok()
}

/// Those of its forms that make a difference to a case.
pub(crate) fn used(case: &Case) -> Forms {
    let spelled = case.rules.forms.as_ref().and_then(|_| spelled(case));
    spelled.map_or(Forms::NONE, |it| it.forms)
}

/// A phrase about a kernel, with LLVM's names for its opcodes.
pub(crate) fn in_llvm_terms(case: &Case, phrase: &str) -> String {
    let mnemonics = spelled(case).map_or(Vec::new(), |it| it.mnemonics);
    let words = phrase.split(' ').map(|word| {
        let found = mnemonics.iter().find(|it| it.0.to_string() == word);
        found.map_or(word, |it| &it.1)
    });
    Vec::from_iter(words).join(" ")
}

/// Their names as features and as constructs.
pub(crate) fn names(case: &Case) -> Vec<String> {
    used(case)
        .iter()
        .map(|it| format!("{PREFIX}{it}"))
        .collect()
}

pub(crate) fn trigger(case: &Case) -> Vec<String> {
    [names(case), spvtrip_shrink::trigger(&case.words)].concat()
}

pub(crate) fn construct_names(case: &Case) -> Vec<String> {
    [names(case), spvtrip_shrink::construct_names(&case.words)].concat()
}

pub(crate) fn without_form(case: &Case, form: Form) -> Case {
    let mut forms = case.forms().to_vec();
    forms.retain(|it| it != form.name());
    case.with_forms(&forms)
}

/// As [`spvtrip_shrink::without`]. A form takes nothing with it, so it goes first.
pub(crate) fn without(case: &Case, trigger: &[String]) -> Option<Case> {
    match trigger.iter().find_map(|it| form_of(it)) {
        Some(form) => {
            let present = names(case);
            let mut needed = trigger.iter().filter(|it| form_of(it).is_some());
            needed
                .all(|it| present.contains(it))
                .then(|| without_form(case, form))
        }
        None => Some(case.with_words(spvtrip_shrink::without(&case.words, trigger)?)),
    }
}

/// As [`spvtrip_shrink::cured`].
pub(crate) fn cured(case: &Case, cure: &str) -> Option<Case> {
    match form_of(cure) {
        Some(form) => Some(without_form(case, form)),
        None => Some(case.with_words(spvtrip_shrink::cured(&case.words, cure)?)),
    }
}

/// The cure that is to write a kernel without `form`.
pub(crate) fn cure(form: Form) -> Cure {
    Cure {
        name: format!("{PREFIX}{form}"),
        construct: form.construct().to_owned(),
        remedy: format!("write it without the form {form}"),
        reach: if form.is_one_construct() {
            Reach::Construct
        } else {
            Reach::Feature
        },
        oddity: false,
    }
}
