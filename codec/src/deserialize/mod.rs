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
use crate::{DebugInfo, EntryPoint, Error, IdMap, Import, Line, Mode, Module, Rule};

/// Reads a module, in either byte order, from its words and nothing else.
///
/// Every valid module can be read, and so can many invalid ones. Time and memory are linear in the
/// number of words.
pub fn deserialize(words: &[u32]) -> Result<Module, Error> {
    crate::bytes::check_size(size_of_val(words))?;
    let words = &stream::native_order(words);
    let header = Header::read(words)?;
    if header.bound == 0 {
        // No instruction is within this bound, even one that has no id.
        check_grammar(words, header.bound)?;
    }
    let mut reader = Reader::new(header, words);
    let mut fields = Fields::new(words, header.bound);
    for raw in stream::instructions(words) {
        fields.start(raw);
        let read = reader.read(&mut fields);
        if read.is_err() || !fields.end() {
            // What the reader says of a malformed instruction may be about a placeholder.
            check_grammar(&words[..raw.offset + raw.words.len()], header.bound)?;
            return Err(read.expect_err("the reader takes the operands that the grammar has"));
        }
    }
    reader.finish(words.len())
}

/// Finds the first instruction that does not fit the grammar, or has an id from `bound` on.
#[cold]
fn check_grammar(words: &[u32], bound: u32) -> Result<(), Error> {
    let mut decoder = Decoder::new(words);
    for raw in stream::instructions(words) {
        decoder.decode(raw)?;
        let (op, id) = (raw.op(), decoder.largest_id());
        if id >= bound {
            let message = format!("{op} has the id %{id}, but the bound is {bound}");
            return Err(Error::new(Rule::IdBound, raw.offset, message));
        }
    }
    Ok(())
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
        let (mut names, mut decorations, mut total) = (0, 0, 0);
        for raw in stream::instructions(words).take_while(|raw| raw.op() != Op::Function) {
            names += usize::from(matches!(raw.op(), Op::Name | Op::MemberName));
            decorations += usize::from(matches!(raw.op(), Op::Decorate | Op::MemberDecorate));
            total += usize::from(!matches!(raw.op(), Op::Line | Op::NoLine));
        }
        let mut module = Module::new(
            header.version,
            AddressingModel::Logical,
            MemoryModel::Simple,
        );
        module.generator = header.generator;
        // This counts the few settings too.
        module.globals.reserve_exact(total - names - decorations);
        Self {
            module,
            section: Section::Capabilities,
            has_memory_model: false,
            defined: IdMap::new(words.len() / 2).with_room(words.len() / 3),
            debug_sets: IdMap::new(0),
            line: None,
            annotations: Annotations::with_capacity(names, decorations),
            body: Body::new(words.len()),
        }
    }

    #[inline(always)]
    fn read(&mut self, f: &mut Fields<'_>) -> Result<(), Error> {
        let (op, id) = (f.op, f.id);
        if let Some(id) = id
            && let Some(first) = self.defined.insert(id, op)
        {
            return Err(f.error(
                Rule::DuplicateId,
                format!("defines {id}, as an {first} did before"),
            ));
        }
        if self.body.takes_any_instruction() && !f.summary.is_structural {
            self.body.add(f, self.line);
            Ok(())
        } else if let Some(section) = f.summary.leading_section {
            self.enter(section, f)?;
            match section {
                Section::Names | Section::Annotations => self.annotations.read(f),
                _ => self.setting(f)?,
            }
            Ok(())
        } else if matches!(op, Op::Line | Op::NoLine) {
            self.enter(self.section.max(Section::Globals), f)?;
            self.line_marker(f)
        } else if self.body.is_open() {
            self.body.read(
                f,
                &mut self.line,
                &self.debug_sets,
                &mut self.module.functions,
            )
        } else {
            self.outside_functions(f)
        }
    }

    #[inline(always)]
    fn enter(&mut self, section: Section, f: &mut Fields<'_>) -> Result<(), Error> {
        if section < self.section {
            let current = self.section;
            return Err(f.error(
                Rule::Layout,
                format!("belongs among the {section}, but comes after the {current} began"),
            ));
        }
        if section > Section::MemoryModel && !self.has_memory_model {
            return Err(f.error(Rule::Layout, "comes before any OpMemoryModel"));
        }
        self.section = section;
        Ok(())
    }

    fn line_marker(&mut self, f: &mut Fields<'_>) -> Result<(), Error> {
        self.body.check_no_merge_waits(f)?;
        self.line = None;
        if f.op == Op::Line {
            let (file, line, column) = (f.id(), f.word(), f.word());
            if self.defined.get(file) != Some(&Op::String) {
                return Err(f.error(
                    Rule::DebugFile,
                    format!("names the file {file}, which is no OpString"),
                ));
            }
            self.line = Some(Line { file, line, column });
        }
        Ok(())
    }

    /// Reads an instruction of the sections before the names, or `OpModuleProcessed`.
    fn setting(&mut self, f: &mut Fields<'_>) -> Result<(), Error> {
        let module = &mut self.module;
        match f.op {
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
                return Err(f.error(Rule::Layout, "comes a second time"));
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
            _ => f.add_to(&mut module.vendor_settings, None),
        }
        Ok(())
    }

    #[inline(always)]
    fn outside_functions(&mut self, f: &mut Fields<'_>) -> Result<(), Error> {
        let (op, line) = (f.op, self.line);
        if op == Op::Function {
            self.enter(Section::Functions, f)?;
            self.body.open(f, line);
        } else if f.summary.is_structural {
            return Err(f.error(Rule::FunctionLayout, "stands outside any function"));
        } else if self.section == Section::Graphs
            || matches!(op, Op::GraphEntryPointARM | Op::GraphARM)
        {
            self.enter(Section::Graphs, f)?;
            f.add_to(&mut self.module.graphs, line);
        } else if op.is_extended()
            && let Some(function) = self.module.functions.last_mut()
        {
            f.add_to(&mut function.trailing, line);
        } else {
            self.enter(Section::Globals, f)?;
            declarations::read(f, line, &mut self.module.globals)?;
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
