//! Small edits that each take one peculiarity out of a module.
//!
//! A reduced module needs every instruction that it has, so deleting one explains nothing. A cure
//! keeps the construct and changes only what is unusual about it. Which cure makes a fault go away
//! says what the fault is about, whether it shows as a crash, a refusal or a wrong result.

mod annotations;
mod declarations;
mod flow;
mod numbers;
mod oddities;
mod table;

use std::collections::BTreeSet;
use std::fmt::Display;

use spvtrip_codec::spec::Op;
use spvtrip_codec::{Module, deserialize, serialize, stream};

use self::table::{Detail, Row, TABLE};
use crate::draft::{Draft, Edit};
use crate::schedule::Tolerance;
use crate::survey::Survey;

/// How much it says about two faults that the same edit cures both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Nothing: the edit takes away what many faults need.
    General,
    /// The edit takes a whole feature away, so it ties only two losses of that feature together.
    Feature,
    /// They are one fault, if they are in the same pass or step.
    Construct,
    /// They are one fault in any pass, since tools have one piece of code for this.
    Shared,
}

/// A module less one peculiarity.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cure {
    /// The same for every module with this peculiarity, such as `wide selector`.
    pub name: String,
    /// The peculiarity as the subject of a sentence, such as `OpSwitch on a 64-bit selector`.
    pub construct: String,
    /// What the edit does, such as `narrow the selector`.
    pub remedy: &'static str,
    /// What it means for two faults to have it in common.
    pub reach: Reach,
    /// No compiler writes this peculiarity, so a module is better without it.
    pub is_oddity: bool,
    /// The edited module, with the same ids.
    pub words: Vec<u32>,
}

const SPELLING: &str = "spelling";

/// The edits that apply to a module, the most telling first.
///
/// All are spelled plainly. So if the first is the plain spelling itself and cures the fault, the
/// others prove nothing.
pub fn cures(words: &[u32]) -> Vec<Cure> {
    of_rows(words, |_| true)
}

/// Those of the [`cures`] that take out what no compiler writes.
pub fn oddities(words: &[u32]) -> Vec<Cure> {
    of_rows(words, |row| row.is_oddity)
}

fn of_rows(words: &[u32], is_wanted: fn(&Row) -> bool) -> Vec<Cure> {
    let Ok(module) = deserialize(words) else {
        return Vec::new();
    };
    let (survey, tolerance) = (Survey::new(&module), Tolerance::of(words));
    let mut all = Vec::from_iter(respelled(words, &module));
    for row in TABLE.iter().filter(|row| is_wanted(row)) {
        let sites = Sites::of(row, &survey);
        let details: BTreeSet<&str> = sites.0.iter().map(|(detail, _)| &**detail).collect();
        let groups: Vec<Vec<&str>> = match row.detail {
            Detail::EachApart => details.into_iter().map(|it| vec![it]).collect(),
            _ => vec![details.into_iter().collect()],
        };
        for details in groups.iter().filter(|it| !it.is_empty()) {
            let edited = sites.apply(&survey, |detail| details.contains(&detail));
            if let Some(words) = edited.filter(|it| tolerance.allows(it)) {
                all.push(row.cure(details, words));
            }
        }
    }
    all
}

/// The module after the edit that has this [name](Cure::name), made wherever its kind applies.
/// `None` if that would leave the module invalid. A module without the peculiarity stays as it is.
pub fn cured(words: &[u32], name: &str) -> Option<Vec<u32>> {
    let module = deserialize(words).ok()?;
    let kind = name.split(": ").next()?;
    if kind == SPELLING {
        return Some(serialize(&module));
    }
    let row = TABLE.iter().find(|row| row.name == kind)?;
    let survey = Survey::new(&module);
    // A decoration or an operand is the same one wherever it stands.
    let thing = |detail: &str| detail.split(" o").next().map(str::to_owned);
    let own = name
        .split_once(": ")
        .filter(|_| matches!(row.detail, Detail::EachApart))
        .map(|it| thing(it.1));
    match Sites::of(row, &survey).apply(&survey, |detail| {
        own.as_ref().is_none_or(|it| *it == thing(detail))
    }) {
        Some(edited) => Tolerance::of(words).allows(&edited).then_some(edited),
        None => Some(words.to_vec()),
    }
}

fn respelled(words: &[u32], module: &Module) -> Option<Cure> {
    let plain = serialize(module);
    let is_group = |it: stream::RawInstruction<'_>| it.op() == Op::DecorationGroup;
    let has_groups = stream::instructions(words).any(is_group);
    let (name, construct) = match has_groups {
        true => (format!("{SPELLING}: groups"), "a decoration group"),
        false => (SPELLING.to_owned(), "an unusual order or numbering"),
    };
    (plain != words).then(|| Cure {
        name,
        construct: construct.to_owned(),
        remedy: "spell the module plainly",
        reach: if has_groups {
            Reach::Construct
        } else {
            Reach::General
        },
        is_oddity: true,
        words: plain,
    })
}

impl Cure {
    /// Whether this is the plain spelling of the same module.
    pub fn is_spelling(&self) -> bool {
        self.name.starts_with(SPELLING)
    }
}

impl Row {
    fn cure(&self, details: &[&str], words: Vec<u32>) -> Cure {
        // Places that end alike, such as in "on unsigned operands", say so once.
        let ending = |it: &str| it.find(" on ").map(|at| it[at..].to_owned());
        let shared = ending(details[0])
            .filter(|end| details.iter().all(|it| it.ends_with(end)))
            .unwrap_or_default();
        let heads = Vec::from_iter(details.iter().map(|it| &it[..it.len() - shared.len()]));
        let shown = match &heads[..] {
            [first, second, _, ..] => format!("{first}, {second} or others"),
            few => few.join(" or "),
        } + &shared;
        Cure {
            name: match self.detail {
                Detail::Shown => self.name.to_owned(),
                Detail::Counted | Detail::EachApart => {
                    format!("{}: {}", self.name, details.join(", "))
                }
            },
            construct: self.construct.replace("{}", &shown),
            remedy: self.remedy,
            reach: self.reach,
            is_oddity: self.is_oddity,
            words,
        }
    }
}

/// The places where a module has one peculiarity, each with a word for it and with its edit.
#[derive(Default)]
struct Sites<'a>(Vec<(String, Edit<'a>)>);

impl<'a> Sites<'a> {
    fn of(row: &Row, survey: &'a Survey<'a>) -> Self {
        let mut sites = Self::default();
        (row.find)(survey, &mut sites);
        sites
    }

    fn add(&mut self, detail: impl Display, edit: impl Fn(&mut Draft<'_>) + 'a) {
        self.0.push((detail.to_string(), Box::new(edit)));
    }

    /// Edits run from the last to the first, so each may insert blocks and instructions at its own
    /// place. `None` if they change nothing.
    fn apply(&self, survey: &Survey<'_>, is_chosen: impl Fn(&str) -> bool) -> Option<Vec<u32>> {
        let mut chosen = self.0.iter().rev().filter(|it| is_chosen(&it.0)).peekable();
        chosen.peek()?;
        let mut draft = Draft::new(survey);
        chosen.for_each(|(_, edit)| edit(&mut draft));
        let module = draft.finish();
        (module != *survey.module).then(|| serialize(&module))
    }
}
