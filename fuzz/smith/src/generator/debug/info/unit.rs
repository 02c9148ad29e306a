//! What describes the compilation as a whole: sources, the build, macros and imported entities.

use spvtrip_codec::Id;
use spvtrip_codec::spec::{OpenClDebugInfoImportedEntity as Imported, ShaderDebugInfoOp as D};

use super::Describer;
use super::style::Compiler;
use super::writer::Shared;
use crate::Feature;
use crate::generator::debug::SOURCE;

impl Describer<'_, '_> {
    /// The main file's `DebugSource`: without its text, with it, or with it in two pieces.
    pub(super) fn source(&mut self) -> Id {
        self.once(Shared::Only(D::DebugSource), |d| {
            let file = d.g.file();
            if !d.has_text() {
                return d.declare(D::DebugSource, &operands![file]);
            }
            // Nothing may stand between the pieces, and a spelling may put `OpNoLine` anywhere.
            let may_cut = d.style.is_shader_set() && !d.g.has(Feature::Spelling);
            let (text, rest) = match may_cut && d.adds(D::DebugSourceContinued, 2) {
                true => d.g.cut_source(),
                false => (SOURCE, ""),
            };
            let text = d.word(text);
            let source = d.declare(D::DebugSource, &operands![file, text]);
            if !rest.is_empty() {
                let rest = d.word(rest);
                d.declare(D::DebugSourceContinued, &operands![rest]);
            }
            source
        })
    }

    pub(super) fn header_source(&mut self) -> Id {
        self.once(Shared::Header, |d| {
            let mut operands = operands![d.g.header_file()];
            if d.has_text() {
                operands.push(d.word(SOURCE).into());
            }
            d.declare(D::DebugSource, &operands)
        })
    }

    /// llvm-spirv always writes the operand, and some releases of it read no source without one.
    fn has_text(&mut self) -> bool {
        match self.style.compiler {
            Compiler::Clang => !self.g.choices.one_in(16),
            Compiler::Glslang | Compiler::Dxc => self.g.choices.one_in(2),
        }
    }

    pub(super) fn unit(&mut self) -> Id {
        let op = D::DebugCompilationUnit;
        self.once(Shared::Only(op), |d| {
            let (version, dwarf) = match d.style.compiler {
                Compiler::Clang => (0x1_0000, 5),
                Compiler::Glslang | Compiler::Dxc => (1, 4),
            };
            let (source, language) = (d.source(), d.style.language());
            d.declare(op, &operands![version, dwarf, source, language])
        })
    }

    /// The parent of something that is declared outside all functions: the unit, or a namespace.
    pub(super) fn outer_scope(&mut self) -> Id {
        match self.style.has_classes && self.adds(D::DebugLexicalBlock, 6) {
            true => self.namespace(),
            false => self.unit(),
        }
    }

    fn namespace(&mut self) -> Id {
        self.once(Shared::Namespace, |d| {
            let name = d.g.choices.pick(&["space", ""]);
            let (name, at, unit) = (d.word(name), d.position(), d.unit());
            let operands = operands![at.source, at.line, at.column, unit, name];
            d.declare(D::DebugLexicalBlock, &operands)
        })
    }

    pub(super) fn begin_unit(&mut self) {
        let unit = self.unit();
        if self.style.is_shader_set() && self.adds(D::DebugBuildIdentifier, 4) {
            let identifier = self.word("00112233445566778899aabbccddeeff");
            let may_repeat = self.g.choices.below(2);
            self.declare(D::DebugBuildIdentifier, &operands![identifier, may_repeat]);
            if self.adds(D::DebugStoragePath, 2) {
                let path = self.word("symbols/");
                self.declare(D::DebugStoragePath, &operands![path]);
            }
        }
        if self.adds(D::DebugMacroDef, 5) {
            self.macros();
        }
        if self.style.has_classes && self.adds(D::DebugImportedEntity, 4) {
            let (tag, entity) = match self.adds(D::DebugLexicalBlock, 2) {
                true => (Imported::ImportedModule, self.namespace()),
                false => (Imported::ImportedDeclaration, self.opaque("handle")),
            };
            let (name, at) = (self.word(""), self.position());
            let operands = operands![name, tag, at.source, entity, at.line, at.column, unit];
            self.declare(D::DebugImportedEntity, &operands);
        }
    }

    /// A macro names its file by a string, and not by a `DebugSource`.
    fn macros(&mut self) {
        let (file, line) = (self.g.file(), self.position().line);
        let mut operands = operands![file, line, self.word("TWICE(x)")];
        if self.g.choices.one_in(2) {
            operands.push(self.word("x + x").into());
        }
        let definition = self.declare(D::DebugMacroDef, &operands);
        if self.adds(D::DebugMacroUndef, 2) {
            self.declare(D::DebugMacroUndef, &operands![file, line, definition]);
        }
    }

    pub(super) fn entry_point(&mut self, function: Id) {
        if self.style.is_shader_set()
            && !self.g.choices.one_in(4)
            && self.adds(D::DebugEntryPoint, 1)
        {
            let (unit, compiler, arguments) = (self.unit(), self.word("smith"), self.word("-g"));
            let operands = operands![function, unit, compiler, arguments];
            self.declare(D::DebugEntryPoint, &operands);
        }
    }
}
