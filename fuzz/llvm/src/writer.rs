//! The state of a module that is being written, and the order of its parts.

use std::collections::BTreeMap;
use std::fmt::Display;

use rustc_hash::{FxHashMap, FxHashSet};
use spvtrip_codec::spec::{Decoration, ExecutionModel, Op};
use spvtrip_codec::{Declaration, Id, InstructionRef, Module};

use crate::debug::DebugInfo;
use crate::function::Body;
use crate::types::{Ty, Types};
use crate::value::Value;
use crate::{Annotated, Form, Forms, Pointers, Result, Spelled, Unspellable};

/// A constant is written out at each use, so a small module can stand for a text of any length.
pub(crate) const MAX_TEXT_BYTES: usize = 16 << 20;

const VECTOR_LAYOUT: &str =
    "i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024";

pub(crate) struct Writer<'m> {
    pub(crate) module: &'m Module,
    pub(crate) types: Types,
    wanted: Forms,
    used: Forms,
    /// Each value, or why there is none. That matters only where it is used.
    pub(crate) values: FxHashMap<Id, Result<Value>>,
    /// The declarations that only instructions can compute, which each function does for itself.
    pub(crate) computed: FxHashMap<Id, (usize, &'m Declaration)>,
    /// The instruction behind each result so far.
    pub(crate) definitions: FxHashMap<Id, InstructionRef<'m>>,
    /// The name of each function that can be called.
    pub(crate) functions: FxHashMap<Id, String>,
    pub(crate) names: FxHashSet<String>,
    pub(crate) globals: Vec<String>,
    /// The line that declares each function that is not the module's own.
    pub(crate) declarations: BTreeMap<String, String>,
    pub(crate) named_metadata: BTreeMap<&'static str, Vec<String>>,
    pub(crate) metadata: Vec<String>,
    pub(crate) strings: FxHashMap<Vec<u8>, Value>,
    pub(crate) annotations: Vec<Annotated>,
    pub(crate) mnemonics: Vec<(Op, String)>,
    pub(crate) debug: DebugInfo,
    pub(crate) body: Body,
    written_bytes: usize,
}

impl<'m> Writer<'m> {
    pub(crate) fn new(module: &'m Module, pointers: Pointers, wanted: Forms) -> Result<Self> {
        if (module.entry_points.iter()).any(|it| it.model != ExecutionModel::Kernel) {
            return Err(Unspellable::new("a module that is no kernel"));
        }
        Ok(Self {
            module,
            types: Types::new(module, pointers)?,
            wanted,
            used: Forms::NONE,
            values: FxHashMap::default(),
            computed: FxHashMap::default(),
            definitions: FxHashMap::default(),
            functions: FxHashMap::default(),
            names: FxHashSet::default(),
            globals: Vec::new(),
            declarations: BTreeMap::new(),
            named_metadata: BTreeMap::new(),
            metadata: Vec::new(),
            strings: FxHashMap::default(),
            annotations: Vec::new(),
            mnemonics: Vec::new(),
            debug: DebugInfo::default(),
            body: Body::default(),
            written_bytes: 0,
        })
    }

    pub(crate) fn write(mut self) -> Result<Spelled> {
        let kernels = self.name_functions()?;
        self.declare_globals()?;
        let functions = self.write_functions(&kernels)?;
        self.finish_debug_info();

        let (addresses, triple) = match self.types.address_bits {
            32 => ("p:32:32-", "spir"),
            _ => ("", "spir64"),
        };
        let mut lines = vec![
            format!("target datalayout = \"e-{addresses}{VECTOR_LAYOUT}\""),
            format!("target triple = \"{triple}-unknown-unknown\""),
        ];
        lines.extend(self.types.definitions);
        lines.extend(self.globals);
        lines.extend(functions);
        lines.extend(self.declarations.into_values());
        let named = self.named_metadata.iter();
        lines.extend(named.map(|(name, nodes)| format!("!{name} = !{{{}}}", nodes.join(", "))));
        let numbered = self.metadata.iter().enumerate();
        lines.extend(numbered.map(|(number, node)| format!("!{number} = {node}")));
        Ok(Spelled {
            text: lines.join("\n") + "\n",
            forms: self.used,
            annotations: self.annotations,
            mnemonics: self.mnemonics,
        })
    }

    /// Whether to write `form` here. Ask only once it is known to apply.
    pub(crate) fn takes(&mut self, form: Form) -> bool {
        let is_wanted = self.wanted.contains(form);
        if is_wanted {
            self.used |= form;
        }
        is_wanted
    }

    pub(crate) fn wants(&self, form: Form) -> bool {
        self.wanted.contains(form)
    }

    pub(crate) fn value(&self, id: Id) -> Result<Value> {
        let found = self.values.get(&id).cloned();
        found.unwrap_or_else(|| match self.computed.contains_key(&id) {
            true => Err(Unspellable::new("an initializer that is computed")),
            false => Err(Unspellable::new("a function as an operand")),
        })
    }

    pub(crate) fn operand(&self, instruction: InstructionRef<'_>, index: usize) -> Result<Value> {
        self.value(id_at(instruction, index)?)
    }

    pub(crate) fn operands<const N: usize>(&self, it: InstructionRef<'_>) -> Result<[Value; N]> {
        let values: Result<Vec<_>> = (0..N).map(|index| self.operand(it, index)).collect();
        values?.try_into().map_err(|_| Unspellable::malformed())
    }

    /// The instruction that gives an operand.
    pub(crate) fn source(
        &self,
        it: InstructionRef<'_>,
        index: usize,
    ) -> Option<InstructionRef<'m>> {
        self.definitions.get(&id_at(it, index).ok()?).copied()
    }

    pub(crate) fn is_decorated(&self, it: InstructionRef<'_>, decoration: Decoration) -> bool {
        (it.id).is_some_and(|id| self.module.decorations.has(id, decoration))
    }

    /// Adds an instruction with no result.
    pub(crate) fn statement(&mut self, text: impl Display) {
        let line = format!("  {text}{}", self.location());
        self.written_bytes += line.len();
        self.body.lines.push(line);
    }

    /// Adds an instruction, and names its result after its opcode.
    pub(crate) fn emit(&mut self, ty: &Ty, text: impl Display) -> Value {
        let text = text.to_string();
        let name = match text.split(' ').next().unwrap_or_default() {
            "getelementptr" => self.body.name("gep"),
            opcode => self.body.name(opcode),
        };
        self.statement(format_args!("{name} = {text}"));
        Value::new(ty.clone(), name)
    }

    pub(crate) fn binary(&mut self, opcode: &str, a: &Value, b: &Value) -> Value {
        self.emit(&a.ty, format_args!("{opcode} {a}, {}", b.text))
    }

    pub(crate) fn convert(&mut self, opcode: &str, value: &Value, to: &Ty) -> Value {
        self.emit(to, format_args!("{opcode} {value} to {to}"))
    }

    pub(crate) fn select(&mut self, condition: &Value, a: &Value, b: &Value) -> Value {
        self.emit(&a.ty, format_args!("select {condition}, {a}, {b}"))
    }

    /// Adds a node of metadata, and gives its name.
    pub(crate) fn node(&mut self, text: impl Display) -> String {
        self.metadata.push(text.to_string());
        format!("!{}", self.metadata.len() - 1)
    }

    /// Counts text that is kept, and fails once there is too much of it.
    pub(crate) fn spend(&mut self, bytes: usize) -> Result<()> {
        self.written_bytes = self.written_bytes.saturating_add(bytes);
        match self.written_bytes {
            ..=MAX_TEXT_BYTES => Ok(()),
            _ => Err(Unspellable::new(format_args!(
                "a module of more than {} MiB of text",
                MAX_TEXT_BYTES >> 20
            ))),
        }
    }
}

pub(crate) fn id_at(instruction: InstructionRef<'_>, index: usize) -> Result<Id> {
    let id = instruction.operands.get(index).and_then(|it| it.id());
    id.ok_or_else(Unspellable::malformed)
}
