//! Builds one module: a [`plan`] first, then each entry point's code, which declares what it needs
//! when it needs it, and last the names, capabilities and extensions.
//!
//! Nothing is ever taken back. Asking for a type or a value cannot fail, and each choice is made
//! among things that are valid where it is made.
//!
//! # Adding to it
//!
//! Capabilities, extensions and the versions in which an opcode exists come from the grammar.
//!
//! - A family of instructions is a row in `families/`: the opcodes, the types that `T` may be, and
//!   the result and operands in terms of `T`.
//! - A feature is a row in `../feature/mod.rs`, and a line in `../detect/` unless opcodes of its own
//!   give it away.
//! - An extension is a file in `families/extensions/`, and its capability in
//!   `../detect/extensions.rs`.
//! - A built-in is a row in `interface/built_ins.rs`, a shape of control flow is a function in
//!   `control/`, and an idiom is a function and a row in `idioms/`.
//!
//! # Legal shapes that are left out
//!
//! spirv-val 2025.3 refuses these, and 2026.4 still refuses the last:
//!
//! - in Vulkan, a mesh shader beside an entry point of another stage or topology
//! - in Vulkan, an unsigned `PrimitiveId`, `Layer`, `ViewportIndex` or `PrimitiveShadingRateKHR` in a
//!   mesh shader, or any of them in another stage once `MeshShadingEXT` is declared
//! - `OpName` or `OpGroupDecorate` on an 8- or 16-bit value that may only be stored
//! - `DebugValue` of such a value

/// A list of operands of mixed types.
macro_rules! operands {
    ($($operand:expr),* $(,)?) => {
        spvtrip_codec::Operands::from_slice(&[$(spvtrip_codec::Operand::from($operand)),*])
    };
}

mod choices;
mod constants;
mod control;
mod debug;
mod decorations;
pub(crate) mod families;
mod focus;
mod function;
mod idioms;
mod interface;
mod layout;
mod observe;
mod places;
mod plan;
mod requirements;
mod scope;
mod specialize;
mod stage;
mod types;
mod variables;

use std::mem;

use arbitrary::Unstructured;
use spvtrip_codec::spec::{Capability, Decoration};
use spvtrip_codec::{
    Annotation, AnnotationForm, Builder, Id, Module, Operands, Spelling, Target, Version,
};

use self::choices::Choices;
use self::plan::{Flavour, ModulePlan};
use crate::{ClientApi, Config, Feature, Features, Generated};

/// All that is known while a module is being made.
pub(crate) struct Generator<'a> {
    choices: Choices<'a>,
    plan: ModulePlan,
    /// The required features that have not had their chance yet.
    pending: Features,
    /// The features that have been used, and that the module will not give away.
    policies: Features,
    builder: Builder,
    /// Sorted into the module at the end, which is cheaper than keeping them sorted.
    decorations: Vec<(Target, Annotation)>,
    types: types::Types,
    values: scope::Values,
    stage: stage::Stage,
    body: function::Body,
    /// The buffer that a shader reads its input from and leaves its results in.
    results: Option<scope::Value>,
    spec_constants: Vec<scope::Value>,
    debug: debug::Sources,
    /// The opcode that the module's decorations with a string have.
    string_form: Option<AnnotationForm>,
    /// The last number given to a binding, a specialization constant or a linked name.
    serial: u32,
    /// How many instructions the functions have so far.
    emitted: u32,
}

pub(crate) fn generate(config: &Config, bytes: &mut Unstructured<'_>) -> Generated {
    let mut choices = Choices::new(mem::replace(bytes, Unstructured::new(&[])), config.avoided);
    let plan = ModulePlan::draw(config, &mut choices);
    let mut generator = Generator::new(plan, choices);
    generator.begin_debug_info();
    generator.entry_points();
    let generated;
    (generated, *bytes) = generator.finish();
    generated
}

impl<'a> Generator<'a> {
    fn new(plan: ModulePlan, choices: Choices<'a>) -> Self {
        let mut builder = Builder::new(plan.version, plan.addressing, plan.memory_model);
        builder.module.globals.reserve(128);
        builder.capability(match plan.flavour {
            Flavour::Kernel => Capability::Kernel,
            Flavour::Vulkan | Flavour::Universal => Capability::Shader,
        });
        Self {
            choices,
            pending: plan.required,
            policies: plan.features & Feature::Spelling.into(),
            builder,
            decorations: Vec::with_capacity(32),
            types: types::Types::new(&plan),
            values: scope::Values::new(),
            stage: stage::Stage::default(),
            body: function::Body::default(),
            results: None,
            spec_constants: Vec::new(),
            debug: debug::Sources::default(),
            string_form: None,
            serial: 0,
            emitted: 0,
            plan,
        }
    }

    fn finish(mut self) -> (Generated, Unstructured<'a>) {
        self.order_functions();
        self.name_things();
        self.settle_lines();
        self.describe_for_debugger();
        self.builder.module.decorations = mem::take(&mut self.decorations).into();
        requirements::declare(&mut self.builder);

        let mut spelling = Spelling::default();
        let respell = self.has(Feature::Spelling);
        let mut module = self.builder.finish();
        if respell {
            spelling = Spelling::from_seed(self.choices.word().into());
            renumber(&mut module, &mut self.choices);
        }
        let api = match self.plan.flavour {
            Flavour::Vulkan => ClientApi::Vulkan,
            Flavour::Universal | Flavour::Kernel => ClientApi::None,
        };
        let enabled = self.plan.features | self.plan.apart;
        (
            Generated {
                module,
                spelling,
                api,
                enabled,
                chosen: self.choices.chosen,
                policies: self.policies,
            },
            self.choices.into_rest(),
        )
    }

    /// Whether the module may use `feature`.
    #[inline]
    fn has(&self, feature: Feature) -> bool {
        self.plan.features.contains(feature)
    }

    /// Whether to use `feature` here: one time in `odds`, and always the first time if it is required.
    #[inline]
    fn wants(&mut self, feature: Feature, odds: u32) -> bool {
        if !self.has(feature) {
            return false;
        }
        self.choices.one_in(odds) | self.is_due(feature)
    }

    /// True the first time that it is asked about a required feature.
    #[inline]
    fn is_due(&mut self, feature: Feature) -> bool {
        let is_first = self.pending.contains(feature);
        self.pending = self.pending - feature;
        is_first
    }

    fn is_kernel(&self) -> bool {
        self.plan.flavour == Flavour::Kernel
    }

    fn since(&self, version: Version) -> bool {
        self.plan.version >= version
    }

    /// About how many instructions the module has.
    fn size(&self) -> u32 {
        self.emitted + (self.builder.module.globals.len() + self.decorations.len()) as u32
    }

    fn next_serial(&mut self) -> u32 {
        self.serial += 1;
        self.serial
    }

    /// Declares a capability that the grammar cannot tell is needed.
    fn need(&mut self, capability: Capability) {
        self.builder.capability(capability);
    }

    fn decorate(&mut self, target: impl Into<Target>, decoration: Decoration, operands: Operands) {
        self.decorations
            .push((target.into(), Annotation::new(decoration, operands)));
    }

    /// Adds a decoration that has no parameters.
    fn mark(&mut self, target: impl Into<Target>, decoration: Decoration) {
        self.decorations.push((target.into(), decoration.into()));
    }
}

/// Gives the ids other numbers: reversed, scattered, around 2^16, or now and then up to the limit.
fn renumber(module: &mut Module, choices: &mut Choices<'_>) {
    let mut highest = 0;
    module.for_each_instruction(|instruction| {
        highest = highest.max(instruction.id.map_or(0, Id::get))
    });
    let span = (highest + 1).next_power_of_two() << choices.below(3);
    // An odd factor permutes the numbers below a power of two.
    let factor = match choices.below(3) {
        0 => 1,
        1 => span - 1,
        _ => choices.word() | 1,
    };
    // Tools allocate tables by the bound, so a large one is slow and should be rare.
    let offset = match choices.byte() {
        255 => Id::MAX_BOUND - span,
        240.. => 0x1_0000_u32.saturating_sub(span / 2),
        _ => 0,
    };
    module.renumber(|id| {
        Id::new(offset + id.get().wrapping_mul(factor) % span).expect("only 0 maps to 0")
    });
}
