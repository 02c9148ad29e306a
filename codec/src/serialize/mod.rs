//! IR to words, or to generic instructions.

mod annotations;
mod body;
mod declarations;
mod sink;
mod spelling;

use fastrand::Rng;
pub(crate) use sink::Sink;
pub use spelling::Spelling;

use self::sink::{Visitor, Words};
use crate::spec::{Op, Section};
use crate::stream::{HEADER_WORDS, Header};
use crate::{DebugInfo, Id, Instruction, InstructionRef, Line, Module, Operand, Text};

/// Writes a module in the plain spelling and native byte order.
///
/// # Panics
///
/// If an instruction needs more than 65,535 words. None does in a module that was read.
pub fn serialize(module: &Module) -> Vec<u32> {
    serialize_as(module, &Spelling::default())
}

/// Writes a module in the given spelling. It panics where [`serialize`] does.
pub fn serialize_as(module: &Module, spelling: &Spelling) -> Vec<u32> {
    let annotations = module.names.entries().len() + module.decorations.entries().len();
    let sink = Words::with_capacity(64 + 5 * (module.size_hint() + annotations));
    let (mut words, largest) = Writer::new(spelling, sink).module(module).finish();

    let tight = largest.saturating_add(1);
    let bound = tight
        .saturating_add(spelling.spare_ids)
        .min(Id::MAX_BOUND)
        .max(tight);
    let header = Header {
        version: module.version,
        generator: module.generator,
        bound,
    };
    words[..HEADER_WORDS].copy_from_slice(&header.words());
    if spelling.swap_bytes {
        words.iter_mut().for_each(|word| *word = word.swap_bytes());
    }
    words
}

impl Module {
    /// Calls `visit` with every instruction that [`serialize`] writes, in order.
    pub fn for_each_instruction(&self, visit: impl FnMut(InstructionRef<'_>)) {
        self.write_to(Visitor::new(visit));
    }

    /// Gives `sink` every instruction that [`serialize`] writes, in order.
    pub(crate) fn write_to<S: Sink>(&self, sink: S) -> S {
        Writer::new(&Spelling::default(), sink).module(self)
    }

    /// The number of the largest id that is defined or used, or 0.
    pub fn largest_id(&self) -> u32 {
        let mut largest = 0;
        self.for_each_instruction(|instruction| largest = largest_id(instruction).max(largest));
        largest
    }
}

#[inline]
fn largest_id(instruction: InstructionRef<'_>) -> u32 {
    let number = |id: Option<Id>| id.map_or(0, Id::get);
    let ids = instruction
        .operands
        .iter()
        .map(|operand| number(operand.id()));
    ids.fold(number(instruction.id).max(number(instruction.ty)), u32::max)
}

/// Takes a module apart into instructions, and hands their pieces to `sink`.
struct Writer<'a, S> {
    sink: S,
    spelling: &'a Spelling,
    rng: Rng,
    /// The source position that a reader would give to the next instruction.
    line: Option<Line>,
    /// Whether a marker that changes nothing may be written here. Between function declarations,
    /// spirv-val takes any marker for the start of the definitions.
    may_repeat_line: bool,
}

impl<'a, S: Sink> Writer<'a, S> {
    fn new(spelling: &'a Spelling, sink: S) -> Self {
        Self {
            sink,
            spelling,
            rng: Rng::with_seed(spelling.seed),
            line: None,
            may_repeat_line: spelling.repeat_lines,
        }
    }

    /// Starts an instruction that defines `id`. One with no result starts with its first operand.
    #[inline(always)]
    fn define(&mut self, ty: Option<Id>, id: Id) -> &mut Self {
        self.sink.results(ty, Some(id));
        self
    }

    #[inline(always)]
    fn put(&mut self, operand: impl Into<Operand>) -> &mut Self {
        self.sink.operand(operand.into());
        self
    }

    #[inline(always)]
    fn all<'b, T: Copy + Into<Operand> + 'b>(
        &mut self,
        operands: impl IntoIterator<Item = &'b T>,
    ) -> &mut Self {
        self.sink
            .operands(operands.into_iter().map(|&operand| operand.into()));
        self
    }

    fn text(&mut self, text: &Text) -> &mut Self {
        let (whole, last) = text.words();
        self.sink.operands(whole.map(Operand::Text));
        self.sink.operand(Operand::Text(last));
        self
    }

    /// Ends an instruction with the opcode that its operands belong to.
    #[inline(always)]
    fn end(&mut self, op: Op) {
        self.sink.end(op);
    }

    #[inline(always)]
    fn instruction(&mut self, instruction: &Instruction) {
        self.at(instruction.line);
        self.sink.instruction(instruction.view());
    }

    /// Gives the next instruction the source position `line`.
    #[inline(always)]
    fn at(&mut self, line: Option<Line>) {
        if line != self.line || (self.may_repeat_line && self.rng.u8(..4) == 0) {
            self.line_marker(line);
        }
    }

    #[cold]
    fn line_marker(&mut self, line: Option<Line>) {
        self.line = line;
        match line {
            Some(Line { file, line, column }) => self.put(file).put(line).put(column).end(Op::Line),
            None => self.end(Op::NoLine),
        }
    }

    fn module(mut self, module: &Module) -> S {
        self.settings(module);
        module.debug.iter().for_each(|debug| self.debug(debug));
        if self.sink.takes_names() {
            self.names(module);
        }
        for process in &module.processes {
            self.text(process).end(Op::ModuleProcessed);
        }
        self.decorations(module);
        module.globals.iter().for_each(|global| self.global(global));
        module
            .functions
            .iter()
            .for_each(|function| self.function(function));
        module
            .graphs
            .iter()
            .for_each(|instruction| self.instruction(instruction));
        self.sink
    }

    fn settings(&mut self, module: &Module) {
        let end_section = |writer: &mut Self, section| {
            let settings = module.vendor_settings.iter();
            for setting in settings.filter(|setting| setting.op.leading_section() == Some(section))
            {
                writer.sink.instruction(setting.view());
            }
        };
        for &capability in &module.capabilities {
            self.put(capability).end(Op::Capability);
        }
        end_section(self, Section::Capabilities);
        for extension in &module.extensions {
            self.text(extension).end(Op::Extension);
        }
        end_section(self, Section::Extensions);
        for import in &module.imports {
            self.define(None, import.id)
                .text(&import.name)
                .end(Op::ExtInstImport);
        }
        self.put(module.addressing)
            .put(module.memory_model)
            .end(Op::MemoryModel);
        end_section(self, Section::SamplerAddressing);
        for entry in &module.entry_points {
            self.put(entry.model).put(entry.function).text(&entry.name);
            self.all(&entry.interface).end(Op::EntryPoint);
        }
        end_section(self, Section::EntryPoints);
        for mode in &module.modes {
            let op = if mode.by_id {
                Op::ExecutionModeId
            } else {
                Op::ExecutionMode
            };
            self.put(mode.function)
                .put(mode.mode)
                .all(&mode.operands)
                .end(op);
        }
    }

    fn debug(&mut self, debug: &DebugInfo) {
        match debug {
            DebugInfo::String { id, text } => self.define(None, *id).text(text).end(Op::String),
            DebugInfo::Source {
                language,
                version,
                file,
                text,
            } => {
                self.put(*language).put(*version).all(file);
                if let Some(text) = text {
                    self.text(text);
                }
                self.end(Op::Source);
            }
            DebugInfo::SourceContinued(text) => self.text(text).end(Op::SourceContinued),
            DebugInfo::SourceExtension(text) => self.text(text).end(Op::SourceExtension),
        }
    }
}
