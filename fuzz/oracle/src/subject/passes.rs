//! A subject's passes as its definition has them: what each needs, and what it may change.

use regex::{Regex, RegexSet};
use spvtrip_codec::spec::{Capability, Op};
use spvtrip_codec::stream;

use super::{Driver, Subject, steps};
use crate::pass_list::is_same_but_for_a_number;
use crate::{Case, Rules, SetupError};

#[derive(Clone, Debug, Default)]
pub(crate) struct Passes {
    pub(crate) all: Vec<Pass>,
    /// The pipeline of a case that has none.
    pub(crate) default: Vec<String>,
    /// Set if the program may have passes beyond these: what its list names that is no pass.
    pub(crate) not_passes: Option<RegexSet>,
}

#[derive(Clone, Debug)]
pub(crate) struct Pass {
    pub(crate) name: String,
    /// What `{passes}` has for it, if not its name.
    pub(crate) argument: Option<String>,
    /// What the program calls it in a recipe, if not its name.
    pub(crate) listed_as: Option<String>,
    /// The program's list of passes leaves it out.
    pub(crate) unlisted: bool,
    /// Fuzzing uses it. The others are known so that a user or a recipe can name them.
    pub(crate) drawn: bool,
    /// The passes that give it work, in order.
    pub(crate) after: Vec<String>,
    /// How it refuses a module that the last of `after` has not prepared.
    pub(crate) unprepared: Option<Regex>,
    /// The passes that it stands for, if it is a recipe.
    pub(crate) expands: Vec<String>,
    pub(crate) requires: Vec<Content>,
    pub(crate) excludes: Vec<Content>,
    /// The kinds of difference that it is meant to make.
    pub(crate) may_change: RegexSet,
    /// The validator's words on its output which only show that the module was not fit for it.
    pub(crate) may_break: RegexSet,
    pub(crate) keeps_values: bool,
    /// Where a user's file names it, as an error shows that.
    pub(crate) declared: Option<Declaration>,
}

/// A line of a configuration file.
#[derive(Clone, Debug)]
pub(crate) struct Declaration {
    /// Such as `spvtrip.toml, line 5`.
    pub(crate) place: String,
    pub(crate) source: String,
}

impl Declaration {
    pub(crate) fn error(&self, message: &str) -> String {
        format!("{}: {message}\n    {}", self.place, self.source)
    }
}

/// Something that a module may have.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Content {
    Opcode(Op),
    Capability(Capability),
}

impl Content {
    pub(super) fn named(name: &str) -> Option<Self> {
        let opcode = name.parse().map(Self::Opcode).ok();
        opcode.or_else(|| name.parse().map(Self::Capability).ok())
    }

    fn is_in(self, words: &[u32]) -> bool {
        stream::instructions(words).any(|it| match self {
            Self::Opcode(op) => it.op() == op,
            Self::Capability(wanted) => {
                let declared = it.words.get(1).filter(|_| it.op() == Op::Capability);
                declared.is_some_and(|&word| implies(Capability(word), wanted))
            }
        })
    }
}

fn implies(declared: Capability, wanted: Capability) -> bool {
    let mut implied = declared
        .info()
        .into_iter()
        .flat_map(|it| it.availability.capabilities);
    declared == wanted || implied.any(|&inner| implies(inner, wanted))
}

impl std::fmt::Display for Content {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Opcode(op) => write!(f, "{op}"),
            Self::Capability(capability) => write!(f, "the capability {capability}"),
        }
    }
}

impl Pass {
    /// A pass that keeps all that its subject keeps, whatever the module.
    pub(crate) fn plain(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            argument: None,
            listed_as: None,
            unlisted: false,
            drawn: true,
            after: Vec::new(),
            unprepared: None,
            expands: Vec::new(),
            requires: Vec::new(),
            excludes: Vec::new(),
            may_change: RegexSet::empty(),
            may_break: RegexSet::empty(),
            keeps_values: true,
            declared: None,
        }
    }
}

impl Passes {
    pub(crate) fn get(&self, name: &str) -> Option<&Pass> {
        let exact = self.all.iter().find(|pass| pass.name == name);
        exact.or_else(|| (self.all.iter()).find(|it| is_same_but_for_a_number(&it.name, name)))
    }

    /// What `{passes}` stands for.
    pub(crate) fn arguments(&self, pipeline: &[String]) -> Vec<String> {
        let argument = |name: &String| self.get(name)?.argument.clone();
        let spell = |name| argument(name).unwrap_or_else(|| name.clone());
        pipeline.iter().map(spell).collect()
    }

    /// What a pipeline promises.
    pub(crate) fn promise(&self, pipeline: &[String]) -> Promise<'_> {
        let mut passes = Vec::new();
        for pass in pipeline.iter().map(|name| self.get(name)) {
            passes.push(pass);
            let members = pass.iter().flat_map(|pass| &pass.expands);
            passes.extend(members.map(|name| self.get(name)));
        }
        Promise(passes)
    }
}

/// The passes of a pipeline, each recipe followed by its members. `None` is one that only the program
/// knows, which may be meant to change the interface.
pub(crate) struct Promise<'a>(Vec<Option<&'a Pass>>);

impl Promise<'_> {
    fn known(&self) -> impl Iterator<Item = &Pass> {
        self.0.iter().flatten().copied()
    }

    /// Why the pipeline is not meant for this module, if it is not.
    pub(crate) fn unmet_precondition(&self, words: &[u32]) -> Option<String> {
        self.known().find_map(|pass| {
            let lacked = pass.requires.iter().find(|it| !it.is_in(words));
            let present = pass.excludes.iter().find(|it| it.is_in(words));
            let lacked = lacked.map(|it| format!("{} needs a module with {it}", pass.name));
            lacked.or(present.map(|it| format!("{} needs a module without {it}", pass.name)))
        })
    }

    /// Whether a refusal only says that a pass lacked the one that must come just before it.
    pub(crate) fn excuses(&self, refusal: &str) -> bool {
        let before = std::iter::once(None).chain(self.0.iter().copied());
        before.zip(&self.0).any(|(before, pass)| {
            pass.is_some_and(|pass| {
                before.map(|it| &it.name) != pass.after.last()
                    && (pass.unprepared.as_ref()).is_some_and(|words| words.is_match(refusal))
            })
        })
    }

    /// The pass that is not to blame if the validator says this of the output.
    pub(crate) fn breaker_of(&self, message: &str) -> Option<&str> {
        let breaker = self.known().find(|pass| pass.may_break.is_match(message));
        breaker.map(|pass| pass.name.as_str())
    }

    /// Whether a pass is meant to make a difference with this key.
    pub(crate) fn allows(&self, difference: &str) -> bool {
        let allows =
            |pass: &Option<&Pass>| pass.is_none_or(|it| it.may_change.is_match(difference));
        self.0.iter().any(allows)
    }

    pub(crate) fn allows_any_difference(&self) -> bool {
        (self.0.iter()).any(|pass| pass.is_none_or(|it| !it.may_change.is_empty()))
    }

    /// A pass that is meant to change what a module computes.
    pub(crate) fn changer_of_values(&self) -> Option<&str> {
        let changer = self.known().find(|pass| !pass.keeps_values);
        changer.map(|pass| pass.name.as_str())
    }
}

impl Subject {
    /// Whether its cases have pipelines.
    pub fn has_passes(&self) -> bool {
        !self.0.passes.all.is_empty()
    }

    /// Whether the user's configuration names passes, which may be wrong.
    pub fn has_declared_passes(&self) -> bool {
        self.0.passes.all.iter().any(|pass| pass.declared.is_some())
    }

    pub(crate) fn passes(&self) -> &Passes {
        &self.0.passes
    }

    /// The case as this subject takes it: with no pipeline if it has no passes, and no forms if it takes SPIR-V.
    pub fn fitted(&self, mut case: Case) -> Case {
        self.fit(&mut case.rules);
        case
    }

    /// As [`Self::fitted`], for the rules of any input.
    pub fn fit(&self, rules: &mut Rules) {
        rules.passes.take_if(|_| !self.has_passes());
        rules
            .forms
            .take_if(|it| it.is_empty() || !self.takes_llvm_ir());
    }

    /// The passes that it runs on a case.
    pub(crate) fn pipeline<'a>(&'a self, case: &'a Case) -> &'a [String] {
        let own = case.rules.passes.as_ref().filter(|_| self.has_passes());
        own.unwrap_or(&self.0.passes.default)
    }

    pub(crate) fn promise(&self, case: &Case) -> Promise<'_> {
        self.0.passes.promise(self.pipeline(case))
    }

    /// What the program says when it is asked for its passes, if it can be.
    pub(crate) fn pass_listing(&self) -> Result<Option<String>, SetupError> {
        match &self.0.driver {
            Driver::Library(_) | Driver::Device(_) => Ok(None),
            Driver::Commands(commands) => commands.pass_listing(),
        }
    }

    pub(crate) fn runs_passes(&self, step: u8) -> bool {
        match &self.0.driver {
            Driver::Library(_) | Driver::Device(_) => self.has_passes(),
            Driver::Commands(it) => {
                (it.templates.get(usize::from(step))).is_some_and(|it| steps::has_passes(it))
            }
        }
    }
}
