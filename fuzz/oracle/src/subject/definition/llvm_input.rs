//! The keys of a subject that is given LLVM IR.

use serde::Deserialize;
use spvtrip_llvm::{Form, Pointers};
use spvtrip_smith::{Feature, Profile};
use toml::Spanned;

use super::{Definition, Description, Mistake, mistake, named};
use crate::Keeps;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Input {
    Spirv,
    LlvmIr,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Style {
    Typed,
    Opaque,
}

pub(super) fn set(table: &Definition, subject: &mut Description) -> Result<(), Mistake> {
    match table.input.as_ref().map(Spanned::get_ref) {
        Some(Input::LlvmIr) if subject.llvm_input.is_none() => {
            subject.llvm_input = Some(Default::default());
            subject.generator.profile = Profile::Kernel;
        }
        Some(Input::Spirv) => (subject.llvm_input, subject.read_back) = (None, None),
        _ => {}
    }
    let Some(input) = &mut subject.llvm_input else {
        let pointers = table.pointers.as_ref().map(Spanned::span);
        return match pointers.or(table.read_back.as_ref().map(Spanned::span)) {
            Some(span) => mistake(
                &Spanned::new(span, ()),
                r#"this key needs input = "llvm-ir""#,
            ),
            None => Ok(()),
        };
    };
    match table.pointers.as_ref().map(Spanned::get_ref) {
        Some(Style::Typed) => input.pointers = Pointers::Typed.into(),
        Some(Style::Opaque) => input.pointers = Pointers::Opaque.into(),
        None => {}
    }
    if let Some(profile) = &table.profile
        && ![Profile::Kernel, Profile::RunnableKernel].contains(&named(profile)?)
    {
        return mistake(
            profile,
            "only the profiles kernel and runnable-kernel can be written as LLVM IR",
        );
    }
    match (&table.input, subject.keeps) {
        (Some(input), Keeps::Words | Keeps::Structure) => mistake(
            input,
            r#"LLVM IR holds less than that of a module; use keeps = "behaviour""#,
        ),
        _ => Ok(()),
    }
}

/// Takes away a feature of the generator's, or a form.
pub(super) fn rule_out(name: &Spanned<String>, subject: &mut Description) -> Result<(), Mistake> {
    let (generator, text) = (&mut subject.generator, name.get_ref());
    match (
        text.parse::<Feature>(),
        text.parse::<Form>(),
        &mut subject.llvm_input,
    ) {
        (Ok(feature), ..) => generator.allowed = generator.allowed - feature,
        (_, Ok(form), Some(input)) => input.forms = input.forms - form,
        (Err(no_feature), Err(no_form), Some(_)) => {
            return mistake(name, format!("{no_feature}; and {no_form}"));
        }
        (Err(no_feature), ..) => return mistake(name, no_feature.to_string()),
    }
    Ok(())
}
