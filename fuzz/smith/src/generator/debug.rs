//! What does not change a module's meaning: names, sources, lines, and notes of any kind.

use spvtrip_codec::spec::{Op, SourceLanguage};
use spvtrip_codec::{
    DebugInfo, Declaration, Id, Instruction, Line, Operands, Target, Text, Type, Version,
};

use super::Generator;
use super::types::{Ty, U32};
use crate::Feature;

/// What later debug instructions refer to.
#[derive(Default)]
pub(super) struct Sources {
    file: Option<Id>,
    /// The `DebugSource` and the `DebugCompilationUnit` of the shader debug-info set.
    unit: Option<(Id, Id)>,
}

/// Of every length around a word's end, and with characters that other languages reserve.
const ODD_NAMES: &[&str] = &[
    "", "x", "abc", "four", "mainmain", "größe", "名前", "🦀", "a b", "1st", "a.b", "f(u1;",
    "\"q\\", "%0", "gl_Thing", "float", "_", "a\nb",
];
const SOURCE: &str = "// 雪\nvoid main() {}\n";
const NOTES: &str = "NonSemantic.Smith.Notes";

/// Instructions of `NonSemantic.Shader.DebugInfo.100`.
mod shader_debug {
    pub(super) const NAME: &str = "NonSemantic.Shader.DebugInfo.100";
    pub(super) const COMPILATION_UNIT: u32 = 1;
    pub(super) const SCOPE: u32 = 23;
    pub(super) const NO_SCOPE: u32 = 24;
    pub(super) const SOURCE: u32 = 35;
    pub(super) const LINE: u32 = 103;
    pub(super) const NO_LINE: u32 = 104;
}

/// Sources and lines.
impl Generator<'_> {
    pub(super) fn string(&mut self, text: &str) -> Id {
        let id = self.builder.id();
        self.builder.module.debug.push(DebugInfo::String {
            id,
            text: text.into(),
        });
        id
    }

    fn file(&mut self) -> Id {
        let file = self.debug.file.unwrap_or_else(|| self.string("smith.src"));
        *self.debug.file.insert(file)
    }

    pub(super) fn begin_debug_info(&mut self) {
        if !self.has(Feature::DebugInfo) {
            return;
        }
        let (language, version) = match self.is_kernel() {
            true => self.choices.pick(&[
                (SourceLanguage::OpenCL_C, 102_000),
                (SourceLanguage::OpenCL_C, 200_000),
            ]),
            false => self.choices.pick(&[
                (SourceLanguage::GLSL, 450),
                (SourceLanguage::HLSL, 600),
                (SourceLanguage::Unknown, 0),
            ]),
        };
        let detail = self.choices.below(4);
        let file = (detail > 0).then(|| self.file());
        // The cut may fall inside a character.
        let cut = if detail == 3 {
            self.choices.below(8) as usize
        } else {
            SOURCE.len()
        };
        let (text, rest) = SOURCE.as_bytes().split_at(cut);
        let module = &mut self.builder.module;
        module.debug.push(DebugInfo::Source {
            language,
            version,
            file,
            text: (detail > 1).then(|| Text::new(text)),
        });
        module
            .debug
            .extend((detail == 3).then(|| DebugInfo::SourceContinued(Text::new(rest))));
        if self.choices.one_in(3) {
            module
                .debug
                .push(DebugInfo::SourceExtension("GL_EXT_smith".into()));
        }
        if module.version >= Version::V1_1 && self.choices.one_in(3) {
            module.processes.push("generated".into());
        }
    }

    /// Adds the instructions of a debug-info set to the module, whose functions are finished.
    pub(super) fn describe_for_debugger(&mut self) {}

    /// Perhaps changes the source position of what comes next.
    pub(super) fn move_line(&mut self) {
        if self.wants(Feature::DebugInfo, 4) {
            let position = self.choices.below(64);
            self.builder.line = (!position.is_multiple_of(4)).then(|| Line {
                file: self.file(),
                line: position,
                column: position % 7,
            });
            self.emitted += 1;
        }
    }
}

/// Non-semantic instructions.
impl Generator<'_> {
    /// The void type, and the operands with which instruction `number` of the set `name` starts.
    fn non_semantic(&mut self, name: &str, number: u32) -> (Ty, Operands) {
        if !self.since(Version::V1_6) {
            self.builder.extension("SPV_KHR_non_semantic_info");
        }
        (
            self.opaque(Type::Void),
            operands![self.builder.import(name), number],
        )
    }

    fn global_note(&mut self, name: &str, number: u32, arguments: Operands) -> Id {
        let ((void, mut operands), id) = (self.non_semantic(name, number), self.builder.id());
        operands.extend(arguments);
        self.builder.declare(Declaration::Other {
            op: Op::ExtInst,
            ty: Some(void.0),
            id: Some(id),
            operands,
        });
        id
    }

    fn local_note(&mut self, name: &str, number: u32, arguments: Operands) {
        let (void, mut operands) = self.non_semantic(name, number);
        operands.extend(arguments);
        self.op(Op::ExtInst, void, operands);
    }

    /// A non-semantic instruction in the open block or at module scope.
    pub(super) fn note(&mut self) {
        let number = self.choices.below(200);
        match self.choices.below(if self.is_kernel() { 2 } else { 4 }) {
            0 => {
                let value = self.any_value();
                self.local_note(NOTES, number, operands![value]);
            }
            1 => {
                let file = self.file();
                self.global_note(NOTES, number, operands![file]);
            }
            2 => {
                let (format, value) = (self.string("%u\n"), self.number_value(U32, 1));
                self.local_note("NonSemantic.DebugPrintf", 1, operands![format, value]);
            }
            _ => self.debug_scope(),
        }
    }

    fn debug_scope(&mut self) {
        use shader_debug as D;
        let [one, two, four] = [1, 2, 4].map(|number| self.uint_constant(number));
        let (source, unit) = self.debug.unit.unwrap_or_else(|| {
            let file = self.file();
            let source = self.global_note(D::NAME, D::SOURCE, operands![file]);
            (
                source,
                self.global_note(
                    D::NAME,
                    D::COMPILATION_UNIT,
                    operands![one, four, source, two],
                ),
            )
        });
        self.debug.unit = Some((source, unit));
        self.local_note(D::NAME, D::SCOPE, operands![unit]);
        self.local_note(D::NAME, D::LINE, operands![source, two, two, one, four]);
        let value = self.read_input();
        self.keep(value);
        let end = self.choices.pick(&[D::NO_SCOPE, D::NO_LINE]);
        self.local_note(D::NAME, end, Operands::new());
    }

    /// Perhaps a non-semantic instruction to follow `function`.
    pub(super) fn trailing_note(&mut self, function: Id) -> Option<Instruction> {
        if !self.has(Feature::NonSemantic) || !self.choices.one_in(4) {
            return None;
        }
        let (void, mut operands) = self.non_semantic(NOTES, 1);
        operands.push(function.into());
        Some(Instruction::value(
            Op::ExtInst,
            void.0,
            self.builder.id(),
            operands,
        ))
    }
}

/// Names.
impl Generator<'_> {
    /// Some tools take an entry point's name from its function, so by default the two agree.
    pub(super) fn entry_point_name(&mut self, function: Id, index: u32) -> Text {
        let stem = match self.has(Feature::OddNames) && self.choices.one_in(4) {
            true => self.choices.pick(&ODD_NAMES[1..]),
            false => "main",
        };
        let name = if index == 0 && stem == "main" {
            Text::from(stem)
        } else {
            Text::new(format!("{stem}{index}"))
        };
        if !(self.has(Feature::OddNames) && self.choices.one_in(4)) {
            self.builder.name(function, name.clone());
        }
        name
    }

    pub(super) fn name_things(&mut self) {
        if !self.has(Feature::Names) {
            return;
        }
        // Each with the start of its name, and how seldom it gets one.
        let mut targets: Vec<(Target, u8, u32)> = Vec::with_capacity(64);
        let module = &self.builder.module;
        for global in &module.globals {
            match &global.declaration {
                Declaration::Type {
                    id,
                    ty: Type::Struct { members },
                } => {
                    targets.push(((*id).into(), b'S', 1));
                    targets.extend(
                        (0..members.len() as u32)
                            .map(|index| (Target::member(*id, index), b'm', 2)),
                    );
                }
                Declaration::Variable { id, .. } => targets.push(((*id).into(), b'g', 1)),
                Declaration::Constant { id, .. } => targets.push(((*id).into(), b'c', 16)),
                _ => {}
            }
        }
        for function in &module.functions {
            if module
                .entry_points
                .iter()
                .all(|entry| entry.function != function.id)
            {
                targets.push((function.id.into(), b'f', 1));
            }
            targets.extend(
                function
                    .params
                    .iter()
                    .map(|param| (param.id.into(), b'p', 2)),
            );
            for block in function.blocks.iter().take(8) {
                targets.push((block.label.into(), b'b', 8));
                let first = block.body.iter().find(|instruction| {
                    instruction.op != Op::FunctionCall && instruction.op != Op::ExtInst
                });
                targets.extend(
                    first
                        .and_then(|instruction| instruction.id)
                        .map(|id| (id.into(), b'v', 2)),
                );
            }
        }

        let (are_equal, are_odd) = (self.has(Feature::EqualNames), self.has(Feature::OddNames));
        let mut names = Vec::with_capacity(targets.len());
        for (serial, (target, letter, odds)) in targets.into_iter().enumerate() {
            if !self.choices.one_in(odds) {
                continue;
            }
            let name = match self.choices.below(8) {
                7 if are_equal && self.choices.one_in(4) => Text::from("main"),
                0..=5 if are_equal => Text::new([letter]),
                // Without equal names, each odd name is given at most once.
                _ if are_odd && (are_equal || serial < ODD_NAMES.len()) => {
                    Text::from(ODD_NAMES[(serial + self.emitted as usize) % ODD_NAMES.len()])
                }
                _ => Text::new(format!("{}{serial}", char::from(letter))),
            };
            names.push((target, name));
        }
        self.builder
            .module
            .names
            .edit(|known| known.append(&mut names));
    }
}
