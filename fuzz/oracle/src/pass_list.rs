//! The passes that one build of a subject has, found by asking it and by trying them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::probe::take_one;
use crate::subject::{Failure, Pass, Passes};
use crate::{Case, Settings, SetupError, Subject};

/// The most passes in one pipeline.
pub const MAX_PASSES: usize = 256;

/// The passes that a build has. It is empty for a subject without passes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PassList {
    /// In the order of the definition, and then those that only the program knows.
    pub passes: Vec<ListedPass>,
    /// The pipeline of a case that has none.
    pub default: Vec<String>,
    /// The subject also works with no pass at all.
    pub runs_bare: bool,
}

/// One pass of a build.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ListedPass {
    /// As a pipeline names it.
    pub name: String,
    /// Whether fuzzing uses it.
    pub drawn: bool,
    /// The passes that give it work, in order.
    pub after: Vec<String>,
    /// The passes that it stands for, if it is a recipe.
    pub expands: Vec<String>,
}

impl PassList {
    /// Asks a subject for its passes, and tries each on a known-good module. A pass that it refuses
    /// there is left out, or is an error if the user's configuration names it.
    pub fn of(subject: &Subject) -> Result<Self, SetupError> {
        let table = subject.passes();
        if table.all.is_empty() {
            return Ok(Self::default());
        }
        let listing = subject.pass_listing()?.map(|text| Listing::read(&text));
        let listing = listing.filter(|it| !it.0.is_empty());
        let candidates = match &listing {
            Some(listing) => listing.candidates(table),
            None => table.all.clone(),
        };
        let mut prober = Prober::new(subject)?;
        let runs_bare = prober.failure(&[])?.is_none();
        prober.keep_working(&candidates)?;

        let has = |name: &String| prober.working.iter().any(|it| it.name == *name);
        let entry = |pass: &Pass| {
            let stated = listing.as_ref().and_then(|it| it.members(pass, table));
            let known =
                |name: &String| has(name) || table.get(name).is_some_and(|it| has(&it.name));
            let mut expands = stated.unwrap_or_else(|| pass.expands.clone());
            expands.retain(known);
            ListedPass {
                name: pass.name.clone(),
                drawn: pass.drawn,
                after: pass.after.iter().filter(|it| has(it)).cloned().collect(),
                expands,
            }
        };
        Ok(Self {
            passes: prober.working.iter().map(entry).collect(),
            default: table.default.clone(),
            runs_bare,
        })
    }

    /// Whether the subject has no passes.
    pub fn is_empty(&self) -> bool {
        self.passes.is_empty()
    }

    /// Says what is wrong with a pipeline for this subject, if anything is.
    pub fn check(&self, subject: &Subject, pipeline: &[String]) -> Result<(), String> {
        if pipeline.len() > MAX_PASSES {
            return Err(format!("a pipeline has at most {MAX_PASSES} passes"));
        }
        self.first_unknown(pipeline).map_or(Ok(()), |name| {
            let names: Vec<_> = self.passes.iter().map(|pass| pass.name.as_str()).collect();
            Err(format!(
                "{} has no pass {name:?}; its passes are {}",
                subject.name(),
                names.join(" ")
            ))
        })
    }

    /// The first name that is no pass of this build.
    pub(crate) fn first_unknown<'a>(&self, pipeline: &'a [String]) -> Option<&'a String> {
        let is_known = |name: &str| {
            let mut names = self.passes.iter().map(|pass| &pass.name);
            names.any(|known| known == name || is_same_but_for_a_number(known, name))
        };
        pipeline.iter().find(|name| !is_known(name))
    }

    /// The pipeline with each recipe replaced by its passes.
    pub fn expand(&self, pipeline: &[String]) -> Vec<String> {
        let members = |name: &String| {
            let recipe = self.passes.iter().find(|pass| pass.name == *name);
            let members = recipe.map(|it| it.expands.clone());
            (members.filter(|it| !it.is_empty())).unwrap_or_else(|| vec![name.clone()])
        };
        pipeline.iter().flat_map(members).collect()
    }
}

/// Whether `name` is a known pass such as `--loop-fusion=5` with another number.
pub(crate) fn is_same_but_for_a_number(known: &str, name: &str) -> bool {
    fn stem(pass: &str) -> Option<&str> {
        let (stem, number) = pass.split_once('=')?;
        let is_number =
            (1..=9).contains(&number.len()) && number.bytes().all(|it| it.is_ascii_digit());
        is_number.then_some(stem)
    }
    stem(known).is_some() && stem(known) == stem(name)
}

/// A help text in the form of `spirv-opt --help`: each flag, with whether it needs a value and the
/// passes that are listed under it.
struct Listing(BTreeMap<String, (bool, Vec<String>)>);

impl Listing {
    fn read(text: &str) -> Self {
        static FLAG: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^ {0,4}(--?[A-Za-z][\w-]*)(=| [<\x22])?").unwrap());
        let (mut flags, mut last) = (BTreeMap::new(), String::new());
        for line in text.lines() {
            if let Some(found) = FLAG.captures(line) {
                last = found[1].to_owned();
                flags.insert(last.clone(), (found.get(2).is_some(), Vec::new()));
            } else if let (Some(member), Some((_, members))) =
                (line.strip_prefix("\t\t"), flags.get_mut(&last))
            {
                members.push(member.trim().to_owned());
            }
        }
        Self(flags)
    }

    /// The definition's passes that the program may have, and then the program's own.
    fn candidates(&self, table: &Passes) -> Vec<Pass> {
        let flag = |pass: &Pass| pass.name.split('=').next().unwrap_or_default().to_owned();
        let may_have = |pass: &&Pass| {
            pass.unlisted || pass.declared.is_some() || self.0.contains_key(&flag(pass))
        };
        let is_new = |name: &String| {
            (table.not_passes.as_ref()).is_some_and(|others| !others.is_match(name))
                && table.all.iter().all(|pass| flag(pass) != *name)
        };
        let new = self.0.iter();
        let new = new.filter(|(name, (needs_value, _))| !needs_value && is_new(name));
        let known = table.all.iter().filter(may_have).cloned();
        known
            .chain(new.map(|(name, _)| Pass::plain(name)))
            .collect()
    }

    fn members(&self, recipe: &Pass, table: &Passes) -> Option<Vec<String>> {
        let (_, members) = self.0.get(&recipe.name).filter(|(_, it)| !it.is_empty())?;
        let name = |member: &String| {
            let mut passes = table.all.iter();
            let renamed = passes.find(|pass| pass.listed_as.as_ref() == Some(member));
            renamed.map_or_else(|| format!("--{member}"), |pass| pass.name.clone())
        };
        Some(members.iter().map(name).collect())
    }
}

struct Prober<'a> {
    subject: &'a Subject,
    /// The first known-good module that the subject takes with its default pipeline.
    case: Case,
    working: Vec<Pass>,
}

impl<'a> Prober<'a> {
    fn new(subject: &'a Subject) -> Result<Self, SetupError> {
        let (case, working) = (
            take_one(subject, |it| {
                subject.trip(it, &Settings::default(), &mut |_| {})
            })?,
            Vec::new(),
        );
        Ok(Self {
            subject,
            case,
            working,
        })
    }

    fn failure(&self, passes: &[Pass]) -> Result<Option<Failure>, SetupError> {
        let names: Vec<_> = passes.iter().map(|pass| pass.name.clone()).collect();
        let case = self.case.with_passes(&names);
        Ok(self
            .subject
            .trip(&case, &Settings::default(), &mut |_| {})?
            .err())
    }

    /// Whether the module meets a pass's preconditions, so that a refusal is one of the pass's name.
    fn suits(&self, pass: &Pass) -> bool {
        let promise = self
            .subject
            .passes()
            .promise(std::slice::from_ref(&pass.name));
        promise.unmet_precondition(&self.case.words).is_none()
    }

    /// Tries all in one run, and halves what fails. A pass that crashes is there, and has a bug.
    fn keep_working(&mut self, passes: &[Pass]) -> Result<(), SetupError> {
        match (self.failure(passes)?, passes) {
            (Some(failure), [pass])
                if failure.is_refusal()
                    && self.subject.runs_passes(failure.step)
                    && self.suits(pass) =>
            {
                let Some(declaration) = &pass.declared else {
                    return Ok(());
                };
                let said = failure.log.text().lines().next().unwrap_or_default();
                let (subject, name) = (self.subject.name(), &pass.name);
                let message = format!("{subject} does not know the pass {name}: {said}");
                return Err(SetupError::new(declaration.error(&message)));
            }
            (Some(_), [_, _, ..]) => {
                let (first, second) = passes.split_at(passes.len() / 2);
                self.keep_working(first)?;
                self.keep_working(second)?;
            }
            _ => self.working.extend_from_slice(passes),
        }
        Ok(())
    }
}
