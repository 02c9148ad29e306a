//! The table of instruction families, and the choice among them.
//!
//! Most families are a row that gives some opcodes a [`signature`]. The rest name a function.

mod arithmetic;
mod composites;
mod exact;
mod extensions;
mod glsl;
mod images;
mod kernel;
mod memory;
mod opencl;
mod pointers;
mod signature;
mod stages;
mod synchronization;

use std::ops::Range;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use spvtrip_codec::spec::{ExtSet, GlslOp, Op, OpenClOp};
use spvtrip_codec::{Operands, Type, Version};

use self::signature::{Domain, Signature, Slot};
use super::Generator;
use super::scope::Value;
use super::stage::Stages;
use super::types::Ty;
use crate::{Feature, Features, Term};

/// Each feature's families. Those of the base, which has no feature, come first.
const PURE_TABLES: &[&[Group]] = &[
    arithmetic::GROUPS,
    composites::GROUPS,
    glsl::GROUPS,
    opencl::GROUPS,
];
/// Those that touch memory or belong to a stage, of which a compiler can compute nothing ahead.
const TABLES: &[&[Group]] = &[
    memory::GROUPS,
    pointers::GROUPS,
    synchronization::GROUPS,
    images::GROUPS,
    stages::GROUPS,
    kernel::GROUPS,
];

fn groups() -> impl Iterator<Item = &'static Group> {
    PURE_TABLES
        .iter()
        .chain(TABLES)
        .chain(extensions::TABLES)
        .copied()
        .flatten()
}

/// The families that one feature switches on.
struct Group(Option<Feature>, &'static [Family]);

/// Instructions that are made in the same way.
struct Family {
    recipe: Recipe,
    stages: Stages,
    /// The features that it needs besides its group's.
    also: Features,
    /// Whether its result is the same everywhere, so that a runnable program can have it.
    is_defined: bool,
}

enum Recipe {
    Core(&'static [Op], Signature),
    Glsl(&'static [GlslOp], Signature),
    OpenCl(&'static [OpenClOp], Signature),
    /// A function that adds one of the opcodes, with all that it needs.
    Custom(&'static [Op], fn(&mut Generator<'_>, Op)),
    /// A function that has no opcode of its own.
    Action(fn(&mut Generator<'_>)),
}

const fn family(recipe: Recipe) -> Family {
    Family {
        recipe,
        stages: Stages::ALL,
        also: Features::NONE,
        is_defined: true,
    }
}

const fn row(
    ops: &'static [Op],
    domain: Domain,
    result: Slot,
    operands: &'static [Slot],
) -> Family {
    family(Recipe::Core(
        ops,
        Signature {
            domain,
            result,
            operands,
        },
    ))
}

const fn custom(ops: &'static [Op], emit: fn(&mut Generator<'_>, Op)) -> Family {
    family(Recipe::Custom(ops, emit))
}

const fn action(emit: fn(&mut Generator<'_>)) -> Family {
    family(Recipe::Action(emit))
}

impl Family {
    const fn only(self, stages: Stages) -> Self {
        Self { stages, ..self }
    }

    const fn with(self, features: &[Feature]) -> Self {
        Self {
            also: Features::from_slice(features),
            ..self
        }
    }

    /// Its result may be undefined, or differ between implementations.
    const fn loose(self) -> Self {
        Self {
            is_defined: false,
            ..self
        }
    }

    fn ops(&self) -> &'static [Op] {
        match self.recipe {
            Recipe::Core(ops, _) | Recipe::Custom(ops, _) => ops,
            _ => &[],
        }
    }

    /// Its instructions, whether they are of the core or of an extended set.
    fn terms(&self) -> impl Iterator<Item = Term> {
        let (glsl, opencl): (&[GlslOp], &[OpenClOp]) = match self.recipe {
            Recipe::Glsl(ops, _) => (ops, &[]),
            Recipe::OpenCl(ops, _) => (&[], ops),
            _ => (&[], &[]),
        };
        let core = self.ops().iter().map(|&op| op.into());
        core.chain(glsl.iter().map(|&op| op.into()))
            .chain(opencl.iter().map(|&op| op.into()))
    }

    /// A family with many instructions comes up more often, though not in proportion.
    fn weight(&self) -> usize {
        let count = match self.recipe {
            Recipe::Core(ops, _) | Recipe::Custom(ops, _) => ops.len(),
            Recipe::Glsl(ops, _) => ops.len(),
            Recipe::OpenCl(ops, _) => ops.len(),
            Recipe::Action(_) => 2,
        };
        1 + count.ilog2() as usize
    }
}

/// Whether a module of this version can have `op`, if need be through an extension: its own, or
/// that of its capability.
fn is_available(op: Op, version: Version) -> bool {
    op.info().is_some_and(|info| {
        let availability = &info.availability;
        let has_begun = availability.since.is_some_and(|since| since <= version)
            || !availability.extensions.is_empty()
            || availability.since.is_none();
        has_begun && availability.until.is_none_or(|until| version <= until)
    })
}

/// The feature that an instruction belongs to, if only one feature's families have it.
pub(crate) fn owner(term: Term) -> Option<Feature> {
    static OWNERS: LazyLock<FxHashMap<Term, Option<Feature>>> = LazyLock::new(|| {
        let mut owners = FxHashMap::default();
        for Group(feature, families) in groups() {
            for term in families.iter().flat_map(Family::terms) {
                let owner = owners.entry(term).or_insert(*feature);
                if owner != feature {
                    *owner = None;
                }
            }
        }
        owners
    });
    OWNERS.get(&term).copied().flatten()
}

/// The families that one stage of one module can have.
#[derive(Default)]
pub(super) struct Menu {
    /// Each as many times as its weight.
    families: Vec<&'static Family>,
    /// The feature of each group that has any, and where they are.
    groups: Vec<(Option<Feature>, Range<usize>)>,
    /// How many of the first groups are of the pure tables.
    pure: usize,
}

impl Generator<'_> {
    /// A required feature is used even if all its instructions are avoided, but with only one of them.
    fn open_required_groups(&mut self) {
        if !self.choices.avoids_any() {
            return;
        }
        let required = self.plan.required;
        for Group(_, families) in
            groups().filter(|group| group.0.is_some_and(|it| required.contains(it)))
        {
            let terms = families
                .iter()
                .filter(|family| self.has_family(family))
                .flat_map(Family::terms);
            let terms = Vec::from_iter(terms);
            if !terms.is_empty() && terms.iter().all(|&term| self.choices.avoids(term)) {
                let term = self.choices.pick(&terms);
                self.choices.allow(term);
            }
        }
    }

    pub(super) fn menu(&mut self) -> Menu {
        self.open_required_groups();
        let mut menu = Menu {
            families: Vec::with_capacity(256),
            groups: Vec::with_capacity(32),
            pure: 0,
        };
        let pure: usize = PURE_TABLES.iter().map(|table| table.len()).sum();
        let enabled = groups()
            .enumerate()
            .filter(|(_, group)| group.0.is_none_or(|feature| self.has(feature)));
        let exact = exact::GROUPS
            .iter()
            .filter(|group| group.0.is_some_and(|it| self.plan.apart.contains(it)));
        for (index, Group(feature, families)) in enabled.chain(exact.map(|it| (pure, it))) {
            let start = menu.families.len();
            let fitting = families.iter().filter(|family| self.has_family(family));
            let is_open = |family: &&Family| {
                matches!(family.recipe, Recipe::Action(_))
                    || family.terms().any(|term| !self.choices.avoids(term))
            };
            for family in fitting.filter(is_open) {
                menu.families
                    .extend(std::iter::repeat_n(family, family.weight()));
            }
            if menu.families.len() > start {
                menu.groups.push((*feature, start..menu.families.len()));
                menu.pure += usize::from(index < pure);
            }
        }
        menu
    }

    fn has_family(&self, family: &Family) -> bool {
        self.stage.is(family.stages)
            && self.plan.features.contains_all(family.also)
            && (family.is_defined || !self.plan.runnable)
            && (family.ops().first()).is_none_or(|&op| is_available(op, self.plan.version))
    }

    /// Adds an instruction of some family, with what it needs. It leaves the same block open.
    pub(super) fn instruction(&mut self) {
        self.instruction_among(self.stage.menu.groups.len());
    }

    /// The same, of a family that mostly just computes.
    pub(super) fn pure_instruction(&mut self) {
        self.instruction_among(self.stage.menu.pure);
    }

    /// The same, of a family of `feature`, if the stage has one.
    pub(super) fn instruction_of(&mut self, feature: Feature) {
        let groups = self.stage.menu.groups.iter();
        if let Some((_, range)) = self
            .choices
            .among(groups.filter(|it| it.0 == Some(feature)))
        {
            self.instruction_in(range.clone());
        }
    }

    /// The same, of a family of a required feature, if the stage has one.
    pub(super) fn required_instruction(&mut self) {
        if let Some(range) = self.any_required_group(self.stage.menu.groups.len()) {
            self.instruction_in(range);
        }
    }

    fn any_required_group(&mut self, first_groups: usize) -> Option<Range<usize>> {
        let (groups, required) = (
            self.stage.menu.groups[..first_groups].iter(),
            self.plan.required,
        );
        let groups = groups.filter(|group| group.0.is_some_and(|it| required.contains(it)));
        // The later a group stands, the less likely it is that another feature only brought it along.
        let picks = [(); 2].map(|()| self.choices.among(groups.clone()));
        Some(
            picks
                .into_iter()
                .flatten()
                .max_by_key(|it| it.1.start)?
                .1
                .clone(),
        )
    }

    fn instruction_among(&mut self, first_groups: usize) {
        let (roll, index) = (
            self.choices.below(4),
            self.choices.below(first_groups as u32) as usize,
        );
        let required = (roll == 2).then(|| self.any_required_group(first_groups));
        let other = &self.stage.menu.groups[if roll == 0 { 0 } else { index }].1;
        self.instruction_in(required.flatten().unwrap_or(other.clone()));
    }

    fn instruction_in(&mut self, families: Range<usize>) {
        let family = self.choices.pick(&self.stage.menu.families[families]);
        match &family.recipe {
            Recipe::Core(ops, signature) => {
                let op = self.any_op(ops);
                let (ty, operands) = self.instantiate(signature);
                match ty {
                    Some(ty) => {
                        let value = self.result(op, ty, operands);
                        self.annotate_result(op, value);
                    }
                    None => self.effect(op, operands),
                }
            }
            Recipe::Glsl(ops, signature) => {
                let (op, (ty, operands)) = (
                    self.choices.term(ops, Term::from),
                    self.instantiate(signature),
                );
                self.extended(ExtSet::Glsl, op.0, ty, operands);
            }
            Recipe::OpenCl(ops, signature) => {
                let (op, (ty, operands)) = (
                    self.choices.term(ops, Term::from),
                    self.instantiate(signature),
                );
                self.extended(ExtSet::OpenCl, op.0, ty, operands);
            }
            Recipe::Custom(ops, emit) => {
                let op = self.any_op(ops);
                emit(self, op);
            }
            Recipe::Action(emit) => emit(self),
        }
    }

    /// One of `ops` that the version has. The menu has made sure of the first.
    fn any_op(&mut self, ops: &[Op]) -> Op {
        let version = self.plan.version;
        let available = ops.iter().copied().filter(|&op| is_available(op, version));
        (self.choices.term_among(available, Term::from)).unwrap_or(ops[0])
    }

    /// Adds an instruction of an extended set, whose result is void if it has no type.
    fn extended(&mut self, set: ExtSet, number: u32, ty: Option<Ty>, arguments: Operands) -> Value {
        let Some(ty) = ty else {
            let void = self.opaque(Type::Void);
            return self.library_call(set, number, void, arguments);
        };
        let value = self.library_call(set, number, ty, arguments);
        self.keep(value)
    }

    /// The same, with a result that only the caller will use.
    pub(super) fn library_call(
        &mut self,
        set: ExtSet,
        number: u32,
        ty: Ty,
        arguments: Operands,
    ) -> Value {
        if let Some(&capability) = set
            .instruction(number)
            .and_then(|info| info.capabilities.first())
        {
            self.need(capability);
        }
        let mut operands = operands![self.builder.import(set.import_name()), number];
        operands.extend(arguments);
        self.op(Op::ExtInst, ty, operands)
    }
}
