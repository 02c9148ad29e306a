//! Lexical scopes: functions, blocks, and the copies of functions that were inlined.

use spvtrip_codec::cfg::{Cfg, RegionKind, Regions};
use spvtrip_codec::spec::{OpenClDebugInfoFlags as Flags, ShaderDebugInfoOp as D};
use spvtrip_codec::{Function, Id, Instruction};

use super::Describer;
use super::style::Compiler;
use super::writer::{Head, Shared};

/// The operands of a `DebugScope`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Scope {
    pub(super) lexical: Id,
    pub(super) inlined_at: Option<Id>,
}

/// The scopes of one function, which nest as its constructs do.
pub(super) struct Nest {
    /// `None` for a function of one block.
    regions: Option<Regions>,
    function: Scope,
    of_regions: Vec<Scope>,
}

impl Nest {
    pub(super) fn region_of(&self, block: usize) -> Option<usize> {
        self.regions.as_ref()?.innermost(block)
    }

    /// The scope of a region, or of the whole function.
    pub(super) fn scope(&self, region: Option<usize>) -> Scope {
        region.map_or(self.function, |region| self.of_regions[region])
    }

    /// The smallest region around `region` that has `block` too.
    pub(super) fn widen(&self, region: Option<usize>, block: usize) -> Option<usize> {
        let regions = self.regions.as_ref()?;
        std::iter::successors(region, |&inner| regions.all()[inner].parent)
            .find(|&outer| regions.contains(outer, block))
    }
}

/// Functions.
impl Describer<'_, '_> {
    /// Describes `function` itself, and returns its scope unless it has no body.
    pub(super) fn signature_of(&mut self, function: &Function) -> Option<Id> {
        let entry_points = &self.g.builder.module.entry_points;
        let entry = entry_points.iter().find(|it| it.function == function.id);
        let (name, parent, is_entry) = match entry.map(|entry| entry.name.to_string()) {
            Some(name) => (self.g.string(&name), self.unit(), true),
            None => (self.fresh_name('f'), self.outer_scope(), false),
        };
        let ty = self.ty(function.ty);
        let head = self.head(name, ty, parent);
        let declaration = self
            .adds(
                D::DebugFunctionDeclaration,
                if function.blocks.is_empty() { 1 } else { 6 },
            )
            .then(|| {
                let mut operands = head.clone();
                operands.extend(operands![name, Flags::FlagPrototyped]);
                self.declare(D::DebugFunctionDeclaration, &operands)
            });
        if function.blocks.is_empty() {
            return None;
        }
        let mut operands = self.definition(head, Some(function.id));
        operands.extend(declaration.map(Into::into));
        let described = self.declare(D::DebugFunction, &operands);
        if is_entry {
            self.entry_point(described);
        } else if self.style.has_classes && self.adds(D::DebugTypeTemplate, 4) {
            let uint = self.integer(32, false);
            self.template(described, uint);
        }
        Some(described)
    }

    /// The operands of a `DebugFunction`. Only OpenCL's set names the `code` there.
    fn definition(&mut self, mut head: Head, code: Option<Id>) -> Head {
        let mut flags = Flags::FlagIsPublic;
        if self.style.compiler == Compiler::Clang {
            flags = Flags::FlagIsDefinition | Flags::FlagPrototyped;
            if self.style.is_optimized {
                flags |= Flags::FlagIsOptimized;
            }
        }
        let (name, line) = (head[0], head[3]);
        head.extend([name, flags.into(), line]);
        if !self.style.is_shader_set() {
            head.push(code.unwrap_or_else(|| self.none()).into());
        }
        head
    }

    /// A function that has no `OpFunction`, because it was inlined or never called.
    pub(super) fn function_without_code(&mut self, id: Id, parent: Id) -> Id {
        let (name, ty) = (self.fresh_name('f'), self.plain_signature());
        let head = self.head(name, ty, parent);
        let operands = self.definition(head, None);
        self.declare_as(id, D::DebugFunction, &operands)
    }
}

/// Scopes within a function.
impl Describer<'_, '_> {
    pub(super) fn nest(&mut self, function: &Function, described: Id) -> Nest {
        let mut nest = Nest {
            regions: (function.blocks.len() > 1)
                .then(|| Regions::new(function, &Cfg::new(function))),
            function: Scope {
                lexical: described,
                inlined_at: None,
            },
            of_regions: Vec::new(),
        };
        for region in nest.regions.iter().flat_map(Regions::all) {
            let outer = nest.scope(region.parent);
            let scope = match region.kind {
                RegionKind::Continue => outer,
                _ if self.inlines(5) => self.inlined(outer),
                RegionKind::Arm | RegionKind::Loop if self.adds(D::DebugLexicalBlock, 2) => {
                    self.lexical_block(outer)
                }
                _ => outer,
            };
            nest.of_regions.push(scope);
        }
        nest
    }

    pub(super) fn inlines(&mut self, odds: u32) -> bool {
        self.style.is_optimized && self.adds(D::DebugInlinedAt, odds)
    }

    pub(super) fn lexical_block(&mut self, outer: Scope) -> Scope {
        let at = self.position();
        let operands = operands![at.source, at.line, at.column, outer.lexical];
        let lexical = self.declare(D::DebugLexicalBlock, &operands);
        // spirv-val takes a discriminator for no scope, so nothing can be in it.
        if self.adds(D::DebugLexicalBlockDiscriminator, 16) {
            let operands = operands![at.source, 1, lexical];
            self.declare(D::DebugLexicalBlockDiscriminator, &operands);
        }
        Scope { lexical, ..outer }
    }

    /// The body of a function that was called in `caller`. One such function is called from many
    /// places, and some calls were within other calls.
    pub(super) fn inlined(&mut self, mut caller: Scope) -> Scope {
        loop {
            let write = |d: &mut Self| {
                let (id, parent) = (d.g.builder.id(), d.outer_scope());
                d.function_without_code(id, parent)
            };
            // Shaders have no recursion, so the shared function is only called from the outermost.
            let lexical = match caller.inlined_at.is_some() || self.g.choices.one_in(3) {
                true => write(self),
                false => self.once(Shared::Only(D::DebugFunction), write),
            };
            let mut operands = operands![self.position().line, caller.lexical];
            operands.extend(caller.inlined_at.map(Into::into));
            let inlined_at = Some(self.declare(D::DebugInlinedAt, &operands));
            caller = Scope {
                lexical,
                inlined_at,
            };
            if !self.g.choices.one_in(4) {
                return caller;
            }
        }
    }

    pub(super) fn enter(&mut self, scope: Scope) -> Instruction {
        let mut operands = operands![scope.lexical];
        operands.extend(scope.inlined_at.map(Into::into));
        self.instruction(D::DebugScope, &operands)
    }
}
