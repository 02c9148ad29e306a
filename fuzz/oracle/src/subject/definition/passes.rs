//! The keys of a subject's table that describe its passes.

use std::collections::HashSet;

use regex::{Regex, RegexSet};
use serde::Deserialize;
use toml::{Spanned, Value};

use super::{Definition, Locate, Mistake, mistake, patterns, plain};
use crate::MAX_PASSES;
use crate::subject::description::Description;
use crate::subject::passes::{Content, Pass, Passes};
use crate::subject::steps::has_passes;

/// A culprit's name is stored in a trigger, whose names have 200 bytes.
const MAX_NAME_BYTES: usize = 180;

/// An entry of `passes` that is a table. The fields are those of [`Pass`].
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: String,
    argument: Option<String>,
    listed_as: Option<String>,
    #[serde(default)]
    unlisted: bool,
    drawn: Option<bool>,
    #[serde(default)]
    after: Vec<String>,
    unprepared: Option<String>,
    #[serde(default)]
    expands: Vec<String>,
    #[serde(default)]
    requires: Vec<String>,
    #[serde(default)]
    excludes: Vec<String>,
    #[serde(default)]
    may_change: Vec<String>,
    #[serde(default)]
    may_break: Vec<String>,
    keeps_values: Option<bool>,
}

pub(super) fn set(
    definition: &Definition,
    subject: &mut Description,
    name: &Spanned<String>,
    locate: Locate<'_>,
) -> Result<(), Mistake> {
    let table = &mut subject.passes;
    if let Some(entries) = &definition.passes {
        replace(table, entries.get_ref(), locate)?;
    }
    if let Some(others) = &definition.not_passes {
        let set = RegexSet::new(patterns(others)?);
        table.not_passes = Some(set.or_else(|error| mistake(name, error.to_string()))?);
    }
    if let Some(default) = &definition.default_passes {
        if let Some(unknown) = default.iter().find(|it| table.get(it.get_ref()).is_none()) {
            return mistake(
                unknown,
                format!("{unknown} is not among the subject's `passes`"),
            );
        }
        table.default = plain(default);
    }

    let steps = &definition.place_of_steps(name);
    match (
        &definition.passes,
        subject.steps.iter().any(|it| has_passes(it)),
    ) {
        (Some(entries), true) if entries.get_ref().is_empty() => {
            mistake(entries, "a step has {passes}, and there are none")
        }
        (Some(entries), false) if entries.get_ref().is_empty() => {
            *table = Passes::default();
            Ok(())
        }
        (Some(entries), false) => mistake(entries, "there are `passes`, and no step has {passes}"),
        (None, false) if !table.all.is_empty() => mistake(
            steps,
            "no step has {passes}, for the `passes` of the subject that this extends",
        ),
        (None, true) if table.all.is_empty() => mistake(
            steps,
            "a step has {passes}, and the subject lists no `passes`",
        ),
        _ => Ok(()),
    }
}

/// Makes these the passes that are drawn. Inherited ones stay known, since recipes and preparation
/// name them, and a bare name keeps what is known of it.
fn replace(
    table: &mut Passes,
    entries: &[Spanned<Value>],
    locate: Locate<'_>,
) -> Result<(), Mistake> {
    let inherited = table.clone();
    table.not_passes = None;
    table.all.iter_mut().for_each(|pass| pass.drawn = false);
    let mut names = HashSet::new();
    for entry in entries {
        let mut pass =
            read(entry.get_ref(), &inherited).or_else(|message| mistake(entry, message))?;
        if !names.insert(pass.name.clone()) {
            return mistake(entry, format!("the pass {} is listed twice", pass.name));
        }
        if names.len() > MAX_PASSES {
            return mistake(entry, format!("a subject has at most {MAX_PASSES} passes"));
        }
        pass.declared = locate(entry.span());
        table.all.retain(|old| old.name != pass.name);
        table.all.push(pass);
    }
    for (entry, pass) in entries
        .iter()
        .zip(&table.all[table.all.len() - entries.len()..])
    {
        let mut others = pass.after.iter().chain(&pass.expands);
        if let Some(unknown) = others.find(|name| table.get(name).is_none()) {
            return mistake(
                entry,
                format!("{unknown} is not among the subject's `passes`"),
            );
        }
    }
    Ok(())
}

fn read(value: &Value, inherited: &Passes) -> Result<Pass, String> {
    let pass = match value {
        Value::String(name) => Pass {
            name: name.clone(),
            drawn: true,
            ..(inherited.get(name).cloned()).unwrap_or_else(|| Pass::plain(name))
        },
        Value::Table(_) => {
            let entry = value.clone().try_into();
            of_entry(entry.map_err(|error: toml::de::Error| error.message().to_owned())?)?
        }
        _ => return Err("a pass is a name, or a table with a `name`".to_owned()),
    };
    let is_break = |c: char| c.is_whitespace() || c.is_control();
    if !(1..=MAX_NAME_BYTES).contains(&pass.name.len()) || pass.name.contains(is_break) {
        return Err(format!(
            "a pass's name is one word of at most {MAX_NAME_BYTES} bytes, such as --unroll=2, and not {:?}",
            pass.name
        ));
    }
    Ok(pass)
}

fn of_entry(entry: Entry) -> Result<Pass, String> {
    let contents = |names: &[String]| -> Result<Vec<_>, String> {
        let content = |name: &String| {
            Content::named(name).ok_or(format!("{name} is no opcode and no capability"))
        };
        names.iter().map(content).collect()
    };
    let unprepared = entry.unprepared.as_deref().map(Regex::new).transpose();
    Ok(Pass {
        unprepared: unprepared.map_err(|error| error.to_string())?,
        requires: contents(&entry.requires)?,
        excludes: contents(&entry.excludes)?,
        may_change: RegexSet::new(&entry.may_change).map_err(|error| error.to_string())?,
        may_break: RegexSet::new(&entry.may_break).map_err(|error| error.to_string())?,
        keeps_values: entry.keeps_values.unwrap_or(true),
        drawn: entry.drawn.unwrap_or(true),
        name: entry.name,
        argument: entry.argument,
        listed_as: entry.listed_as,
        unlisted: entry.unlisted,
        after: entry.after,
        expands: entry.expands,
        declared: None,
    })
}
