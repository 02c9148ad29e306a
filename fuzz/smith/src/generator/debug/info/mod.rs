//! Describes a finished module for a debugger, in NonSemantic.Shader.DebugInfo or in
//! OpenCL.DebugInfo.100. It adds strings, constants and debug instructions, and changes nothing.
//!
//! The two sets have the same instructions under the same numbers, so one piece of code writes
//! both: see [`writer`].
//!
//! Shaders are described as glslang and DXC do it, and kernels as clang with llvm-spirv does. Half of
//! the modules are described as after optimization, with inlined scopes and values of phis. The
//! description comes on top of the module's size.
//!
//! The specifications allow these shapes, but spirv-val 2025.3 refuses them:
//!
//! | shape | what is written in its place |
//! | --- | --- |
//! | a pointer to `DebugInfoNone`, which 2026.4 accepts | the same in version 101, and else a pointer to an opaque or unspecified type |
//! | a computed index in a `DebugValue` | one in a `DebugDeclare` |
//! | `DebugTypeInheritance` in the shaders' set | a first member |
//! | a vector of more than four components | an array |
//! | a typedef of a type that is not basic | the type itself |
//! | an array whose length is a specialization constant | its default length |
//! | a discriminator as a scope, a parameter pack in a template | the instruction, with nothing that refers to it |

mod aggregates;
mod code;
mod scopes;
mod style;
mod types;
mod unit;
mod variables;
mod writer;

use rustc_hash::FxHashMap;
use spvtrip_codec::spec::ExtSet;
use spvtrip_codec::{Global, Id, IdMap, Type};

use self::style::Style;
use crate::Feature;
use crate::generator::Generator;

/// All that is known while one set's description is being written.
struct Describer<'g, 'a> {
    g: &'g mut Generator<'a>,
    style: Style,
    import: Id,
    void: Id,
    /// The debug instructions that go after the module's other declarations.
    declarations: Vec<Global>,
    /// Where each of the module's own declarations is among its globals.
    positions: IdMap<usize>,
    /// What one instruction can say for the whole module.
    shared: FxHashMap<writer::Shared, Id>,
    /// The ids of composites that can be referred to, and that have yet to be written.
    announced: Vec<Id>,
    types: types::Types,
    /// The line that the last thing was said to be on.
    line: u32,
    /// How many things have a name.
    serial: u32,
}

impl Generator<'_> {
    /// Adds the instructions of a debug-info set to the module, whose functions are finished.
    pub(in crate::generator) fn describe_for_debugger(&mut self) {
        const SETS: [(Feature, ExtSet); 2] = [
            (Feature::ShaderDebugInfo, ExtSet::ShaderDebugInfo),
            (Feature::OpenClDebugInfo, ExtSet::OpenClDebugInfo),
        ];
        let mut wanted = SETS.map(|(feature, _)| self.has(feature));
        // No compiler writes both sets, so it takes a configuration that requires both.
        if wanted == [true; 2] {
            wanted = SETS.map(|(feature, _)| self.plan.required.contains(feature));
            if wanted == [false; 2] {
                wanted[usize::from(self.choices.one_in(3))] = true;
            }
        }
        for ((_, set), is_wanted) in SETS.into_iter().zip(wanted) {
            if is_wanted {
                Describer::new(self, set).module();
            }
        }
    }
}

impl<'g, 'a> Describer<'g, 'a> {
    fn new(g: &'g mut Generator<'a>, set: ExtSet) -> Self {
        g.builder.line = None;
        let style = Style::draw(g, set);
        let import = match set {
            ExtSet::ShaderDebugInfo if style.is_version_101 => {
                g.import_non_semantic("NonSemantic.Shader.DebugInfo.101")
            }
            ExtSet::ShaderDebugInfo => g.import_non_semantic("NonSemantic.Shader.DebugInfo.100"),
            _ => g.builder.import(set.import_name()),
        };
        let void = g.opaque(Type::Void).0;
        let module = &g.builder.module;
        let mut positions = IdMap::new(module.size_hint());
        for (at, global) in module.globals.iter().enumerate() {
            global.declaration.id().map(|id| positions.insert(id, at));
        }
        Self {
            types: types::Types::new(g),
            g,
            style,
            import,
            void,
            declarations: Vec::with_capacity(64),
            positions,
            shared: FxHashMap::with_capacity_and_hasher(64, Default::default()),
            announced: Vec::new(),
            line: 1,
            serial: 0,
        }
    }

    fn module(mut self) {
        self.begin_unit();
        self.global_variables();
        let mut functions = std::mem::take(&mut self.g.builder.module.functions);
        for (at, function) in functions.iter_mut().enumerate() {
            // A function from a library that was built without debug information has none.
            if at == 0 || !self.g.choices.one_in(12) {
                self.function(function);
            }
        }
        let module = &mut self.g.builder.module;
        module.functions = functions;
        module.globals.append(&mut self.declarations);
    }
}
