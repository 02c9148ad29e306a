//! Words to IR. It refuses only what the IR cannot hold; the rest is for the verifier.

mod annotations;
mod body;
mod declarations;
mod fields;
mod phis;

use self::annotations::Annotations;
use self::body::Body;
use self::fields::Fields;
use crate::spec::{
    AddressingModel, Capability, ExecutionMode, ExecutionModel, MemoryModel, Op, Section,
    SourceLanguage,
};
use crate::stream::{self, Decoder, Header};
use crate::{
    DebugInfo, EntryPoint, Error, Global, IdMap, Import, InstructionRef, Line, Mode, Module, Rule,
};

/// Reads a module, in either byte order, from its words and nothing else.
///
/// Every valid module can be read, and so can many invalid ones. Time and memory are linear in the
/// number of words.
pub fn deserialize(words: &[u32]) -> Result<Module, Error> {
    crate::bytes::check_size(size_of_val(words))?;
    let words = &stream::native_order(words);
    let header = Header::read(words)?;
    let mut reader = Reader::new(header, words);
    let mut decoder = Decoder::new(words);
    for raw in stream::instructions(words) {
        let InstructionRef { op, ty, id, .. } = decoder.decode(raw)?;
        let instruction = InstructionRef {
            op,
            ty,
            id,
            operands: decoder.operands(),
        };
        let at = At {
            instruction,
            offset: raw.offset,
        };
        if decoder.largest_id() >= header.bound {
            let (id, bound) = (decoder.largest_id(), header.bound);
            return Err(at.error(
                Rule::IdBound,
                format!("has the id %{id}, but the bound is {bound}"),
            ));
        }
        reader.read(at)?;
    }
    reader.finish(words.len())
}

/// An instruction, and where it stands.
#[derive(Clone, Copy)]
struct At<'a> {
    instruction: InstructionRef<'a>,
    offset: usize,
}

impl<'a> At<'a> {
    fn fields(self) -> Fields<'a> {
        Fields::new(self.instruction)
    }

    /// An error whose message is the opcode followed by `predicate`.
    #[cold]
    fn error(self, rule: Rule, predicate: impl std::fmt::Display) -> Error {
        Error::new(
            rule,
            self.offset,
            format!("{} {predicate}", self.instruction.op),
        )
    }
}

struct Reader {
    module: Module,
    section: Section,
    has_memory_model: bool,
    /// The opcode that defines each id.
    defined: IdMap<Op>,
    debug_sets: IdMap<()>,
    line: Option<Line>,
    annotations: Annotations,
    body: Body,
}

impl Reader {
    fn new(header: Header, words: &[u32]) -> Self {
        // Counting what the large sections hold is cheaper than growing their lists.
        let (mut names, mut decorations, mut globals) = (0, 0, 0);
        for raw in stream::instructions(words).take_while(|raw| raw.op() != Op::Function) {
            match raw.op() {
                Op::Name | Op::MemberName => names += 1,
                Op::Decorate | Op::MemberDecorate => decorations += 1,
                op => {
                    globals += usize::from(
                        op.leading_section().is_none() && op != Op::Line && op != Op::NoLine,
                    )
                }
            }
        }
        let mut module = Module::new(
            header.version,
            AddressingModel::Logical,
            MemoryModel::Simple,
        );
        module.generator = header.generator;
        module.globals.reserve_exact(globals);
        Self {
            module,
            section: Section::Capabilities,
            has_memory_model: false,
            defined: IdMap::new(words.len() / 2),
            debug_sets: IdMap::new(0),
            line: None,
            annotations: Annotations::with_capacity(names, decorations),
            body: Body::default(),
        }
    }

    #[inline(always)]
    fn read(&mut self, at: At<'_>) -> Result<(), Error> {
        let InstructionRef { op, id, .. } = at.instruction;
        if let Some(id) = id
            && let Some(first) = self.defined.insert(id, op)
        {
            return Err(at.error(
                Rule::DuplicateId,
                format!("defines {id}, as an {first} did before"),
            ));
        }
        if let Some(section) = op.leading_section() {
            self.enter(section, at)?;
            self.leading(section, at)
        } else if matches!(op, Op::Line | Op::NoLine) {
            self.enter(self.section.max(Section::Globals), at)?;
            self.line_marker(at)
        } else if self.body.is_open() {
            self.body.read(
                at,
                &mut self.line,
                &self.debug_sets,
                &mut self.module.functions,
            )
        } else {
            self.outside_functions(at)
        }
    }

    #[inline]
    fn enter(&mut self, section: Section, at: At<'_>) -> Result<(), Error> {
        if section < self.section {
            let current = self.section;
            return Err(at.error(
                Rule::Layout,
                format!("belongs among the {section}, but comes after the {current} began"),
            ));
        }
        if section > Section::MemoryModel && !self.has_memory_model {
            return Err(at.error(Rule::Layout, "comes before any OpMemoryModel"));
        }
        self.section = section;
        Ok(())
    }

    fn line_marker(&mut self, at: At<'_>) -> Result<(), Error> {
        self.body.check_no_merge_waits(at)?;
        self.line = None;
        if at.instruction.op == Op::Line {
            let mut fields = at.fields();
            let (file, line, column) = (fields.id(), fields.word(), fields.word());
            if self.defined.get(file) != Some(&Op::String) {
                return Err(at.error(
                    Rule::DebugFile,
                    format!("names the file {file}, which is no OpString"),
                ));
            }
            self.line = Some(Line { file, line, column });
        }
        Ok(())
    }

    fn leading(&mut self, section: Section, at: At<'_>) -> Result<(), Error> {
        let (module, mut f) = (&mut self.module, at.fields());
        match at.instruction.op {
            _ if section == Section::Annotations => self.annotations.read(at),
            Op::Name | Op::MemberName => self.annotations.read(at),
            Op::Capability => module.capabilities.push(Capability(f.word())),
            Op::Extension => module.extensions.push(f.text()),
            Op::ExtInstImport => {
                let import = Import {
                    id: f.result(),
                    name: f.text(),
                };
                if import.set().is_some_and(|set| set.is_debug_info()) {
                    self.debug_sets.insert(import.id, ());
                }
                module.imports.push(import);
            }
            Op::MemoryModel if self.has_memory_model => {
                return Err(at.error(Rule::Layout, "comes a second time"));
            }
            Op::MemoryModel => {
                module.addressing = AddressingModel(f.word());
                module.memory_model = MemoryModel(f.word());
                self.has_memory_model = true;
            }
            Op::EntryPoint => module.entry_points.push(EntryPoint {
                model: ExecutionModel(f.word()),
                function: f.id(),
                name: f.text(),
                interface: f.ids(),
            }),
            op @ (Op::ExecutionMode | Op::ExecutionModeId) => module.modes.push(Mode {
                function: f.id(),
                mode: ExecutionMode(f.word()),
                operands: f.rest(),
                by_id: op == Op::ExecutionModeId,
            }),
            Op::String => module.debug.push(DebugInfo::String {
                id: f.result(),
                text: f.text(),
            }),
            Op::Source => module.debug.push(DebugInfo::Source {
                language: SourceLanguage(f.word()),
                version: f.word(),
                file: f.optional(Fields::id),
                text: f.optional(Fields::text),
            }),
            Op::SourceContinued => module.debug.push(DebugInfo::SourceContinued(f.text())),
            Op::SourceExtension => module.debug.push(DebugInfo::SourceExtension(f.text())),
            Op::ModuleProcessed => module.processes.push(f.text()),
            _ => module
                .vendor_settings
                .push(at.instruction.to_instruction(None)),
        }
        Ok(())
    }

    fn outside_functions(&mut self, at: At<'_>) -> Result<(), Error> {
        let (op, line) = (at.instruction.op, self.line);
        if op == Op::Function {
            self.enter(Section::Functions, at)?;
            self.body.open(at, line);
        } else if op.shapes_a_function() {
            return Err(at.error(Rule::FunctionLayout, "stands outside any function"));
        } else if self.section == Section::Graphs
            || matches!(op, Op::GraphEntryPointARM | Op::GraphARM)
        {
            self.enter(Section::Graphs, at)?;
            self.module.graphs.push(at.instruction.to_instruction(line));
        } else if op.is_extended()
            && let Some(function) = self.module.functions.last_mut()
        {
            function.trailing.push(at.instruction.to_instruction(line));
        } else {
            self.enter(Section::Globals, at)?;
            let declaration = declarations::read(at)?;
            self.module.globals.push(Global { declaration, line });
        }
        Ok(())
    }

    fn finish(mut self, words: usize) -> Result<Module, Error> {
        if self.body.is_open() {
            return Err(Error::new(
                Rule::FunctionLayout,
                words,
                "the module is cut short: its last function has no OpFunctionEnd",
            ));
        }
        if !self.has_memory_model {
            return Err(Error::new(
                Rule::Layout,
                words,
                "the module has no OpMemoryModel",
            ));
        }
        self.annotations
            .finish(&mut self.module, &self.defined, words)?;
        Ok(self.module)
    }
}
