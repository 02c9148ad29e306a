//! Functions: their headers, what their first block starts with, and the order of their blocks.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use spvtrip_codec::cfg::{Cfg, Dominators};
use spvtrip_codec::spec::{
    Decoration, ExecutionMode, FunctionControl, FunctionParameterAttribute as Attribute, Op,
};
use spvtrip_codec::{
    Constant, Declaration, EntryPoint, Function, Id, Instruction, InstructionRef, Operand, Param,
};

use crate::ops::Path;
use crate::types::{Ty, WORD};
use crate::value::{Value, list};
use crate::writer::Writer;
use crate::{Form, Result, Unspellable};

/// The function that is being written.
#[derive(Default)]
pub(crate) struct Body {
    /// Those of the open block.
    pub(crate) lines: Vec<String>,
    results: u32,
    pub(crate) allocas: usize,
    /// Each variable's `alloca`, by the id of any pointer to its start.
    pub(crate) variables: FxHashMap<Id, Value>,
    /// The variables whose lifetime ends with the function, though the kernel does not say so.
    pub(crate) scoped: Vec<Value>,
    /// How each access chain's result was reached.
    pub(crate) paths: FxHashMap<Id, Path>,
    /// Whether a kernel can get to the open block, and whether it always does.
    pub(crate) is_reached: bool,
    pub(crate) always_runs: bool,
}

impl Body {
    pub(crate) fn name(&mut self, stem: &str) -> String {
        self.results += 1;
        format!("%{stem}{}", self.results)
    }
}

fn instructions(function: &Function) -> impl Iterator<Item = &Instruction> {
    function.blocks.iter().flat_map(|block| &block.body)
}

impl<'m> Writer<'m> {
    pub(crate) fn write_functions(
        &mut self,
        kernels: &[(&EntryPoint, String)],
    ) -> Result<Vec<String>> {
        let (reached, mut lines) = (self.reached_functions(), Vec::new());
        let mut names = FxHashMap::<Id, Vec<&str>>::default();
        for (entry, name) in kernels {
            names.entry(entry.function).or_default().push(name);
        }
        for function in &self.module.functions {
            let as_kernel = names.get(&function.id).map_or(&[][..], Vec::as_slice);
            for name in as_kernel {
                lines.extend(self.function(function, name, true, true)?);
            }
            if as_kernel.is_empty() || self.linkage(function.id).is_some() {
                let name = self.functions[&function.id].clone();
                let is_reached = reached.contains(&function.id);
                lines.extend(self.function(function, &name, false, is_reached)?);
            }
        }
        Ok(lines)
    }

    fn reached_functions(&self) -> FxHashSet<Id> {
        let all = FxHashMap::from_iter(self.module.functions.iter().map(|it| (it.id, it)));
        let mut waiting = Vec::from_iter(self.module.entry_points.iter().map(|it| it.function));
        let mut reached = FxHashSet::default();
        while let Some(id) = waiting.pop() {
            let function = all.get(&id).filter(|_| reached.insert(id));
            let calls = function.into_iter().flat_map(|it| instructions(it));
            waiting.extend(
                (calls.filter(|it| it.op == Op::FunctionCall)).filter_map(|it| it.id_at(0)),
            );
        }
        reached
    }

    fn function(
        &mut self,
        function: &'m Function,
        name: &str,
        is_kernel: bool,
        is_reached: bool,
    ) -> Result<Vec<String>> {
        self.body = Body::default();
        let result = self.types.get(function.result)?;
        let params: Result<Vec<_>> = function
            .params
            .iter()
            .map(|it| self.parameter(it))
            .collect();
        let signature = format!(
            "{result} {name}({}){}",
            list(&params?),
            attributes(function)
        );
        if function.blocks.is_empty() {
            return Ok(vec![format!("declare spir_func {signature}")]);
        }
        let (start, sizes) = match is_kernel {
            true => ("spir_kernel".to_owned(), self.workgroup_sizes(function.id)),
            false => (
                format!("{}spir_func", self.visibility(function.id)),
                String::new(),
            ),
        };
        let debug = self.describe_function(name);

        let cfg = Cfg::new(function);
        let dominators = Dominators::new(cfg.branches());
        for param in function.blocks.iter().flat_map(|block| &block.params) {
            let value = Value::new(self.types.get(param.ty)?, self.body.name("phi"));
            self.values.insert(param.id, Ok(value));
        }
        let (mut codes, mut edges) = (Vec::new(), vec![Vec::new(); function.blocks.len()]);
        for (index, block) in function.blocks.iter().enumerate() {
            self.body.is_reached = is_reached && dominators.is_reachable(index);
            self.body.always_runs = is_kernel && index == 0;
            match index {
                0 => self.prologue(function)?,
                _ => self.assume_condition(function, &cfg, index),
            }
            for instruction in block.body.iter().filter(|it| !is_variable(it.op)) {
                self.instruction(instruction.view())?;
                self.spend(0)?;
            }
            for target in self.terminator(function, (&cfg, &dominators), index)? {
                edges[cfg.block(target).ok_or_else(Unspellable::malformed)?].push(index);
            }
            codes.push(std::mem::take(&mut self.body.lines));
        }

        let mut lines = vec![format!("define {start} {signature}{sizes}{debug} {{")];
        for (index, code) in codes.into_iter().enumerate() {
            let block = &function.blocks[index];
            if function.blocks.len() > 1 {
                lines.push(format!("b{}:", block.label.get()));
            }
            self.phis(function, index, &edges[index])?;
            lines.append(&mut self.body.lines);
            lines.extend(code);
        }
        lines.push("}".to_owned());
        self.leave_function();
        Ok(lines)
    }

    fn parameter(&mut self, param: &Param) -> Result<String> {
        let value = Value::new(self.types.get(param.ty)?, self.body.name("arg"));
        let (is_pointer, is_integer) = (value.ty.is_pointer(), matches!(value.ty, Ty::Int(_)));
        let mut attributes = Vec::new();
        for annotation in self.module.decorations.of(param.id) {
            let number = annotation.operands.first().map_or(0, |it| it.word());
            attributes.push(match (annotation.decoration, Attribute(number)) {
                (Decoration::FuncParamAttr, Attribute::ByVal) => {
                    return Err(Unspellable::new("a parameter that is passed by value"));
                }
                (Decoration::FuncParamAttr, Attribute::Zext) if is_integer => " zeroext",
                (Decoration::FuncParamAttr, Attribute::Sext) if is_integer => " signext",
                (Decoration::FuncParamAttr, Attribute::NoAlias) if is_pointer => " noalias",
                (Decoration::FuncParamAttr, Attribute::NoCapture) if is_pointer => " nocapture",
                (Decoration::FuncParamAttr, Attribute::NoWrite) if is_pointer => " readonly",
                _ => continue,
            });
        }
        attributes.dedup_by(|a, b| a == b || a.ends_with("ext") && b.ends_with("ext"));
        let text = format!("{}{} {}", value.ty, attributes.concat(), value.text);
        self.values.insert(param.id, Ok(value));
        Ok(text)
    }

    fn workgroup_sizes(&mut self, function: Id) -> String {
        let mut sizes = BTreeMap::new();
        for mode in self
            .module
            .modes
            .iter()
            .filter(|it| it.function == function)
        {
            let name = match mode.mode {
                ExecutionMode::LocalSize | ExecutionMode::LocalSizeId => "reqd_work_group_size",
                ExecutionMode::LocalSizeHint | ExecutionMode::LocalSizeHintId => {
                    "work_group_size_hint"
                }
                _ => continue,
            };
            let number = |operand: &Operand| match *operand {
                Operand::Id(id) => self.value(id).ok()?.bits,
                literal => Some(literal.word().into()),
            };
            let numbers: Option<Vec<_>> = (mode.operands.iter())
                .map(|it| Some(Value::number(&WORD, number(it)?)))
                .collect();
            sizes.extend(numbers.map(|it| (name, list(&it))));
        }
        let attach = |(name, size)| format!(" !{name} {}", self.node(format_args!("!{{{size}}}")));
        sizes.into_iter().map(attach).collect()
    }

    /// Allocates the variables, computes what the function needs of the module's declarations, and
    /// then stores the initializers.
    fn prologue(&mut self, function: &'m Function) -> Result<()> {
        let variables = Vec::from_iter(instructions(function).filter(|it| is_variable(it.op)));
        let has_lifetimes =
            instructions(function).any(|it| matches!(it.op, Op::LifetimeStart | Op::LifetimeStop));
        let mut initializers = Vec::new();
        for variable in &variables {
            initializers.push(self.allocate(variable.view())?);
        }
        self.compute_declarations(function)?;
        for (variable, initializer) in variables.iter().zip(initializers) {
            let id = variable.id.ok_or_else(Unspellable::malformed)?;
            let slot = self.body.variables[&id].clone();
            if !has_lifetimes && self.takes(Form::Lifetimes) {
                self.lifetime("start", &slot)?;
                self.body.scoped.push(slot.clone());
            }
            self.describe_variable(&slot)?;
            self.annotate_variable(id, &slot)?;
            if let Some(initializer) = initializer {
                self.initialize(&slot, &self.value(initializer)?)?;
            }
        }
        Ok(())
    }

    fn compute_declarations(&mut self, function: &'m Function) -> Result<()> {
        let mut waiting = Vec::new();
        for block in &function.blocks {
            for instruction in block.body.iter().filter(|it| !self.is_remark(it.view())) {
                // A built-in that is only loaded needs no address.
                let is_load = instruction.op == Op::Load;
                let operands = instruction.operands.iter().filter_map(|it| it.id());
                let is_direct = |id: &Id| is_load && self.built_in_of(*id).is_some();
                waiting.extend(operands.filter(|id| !is_direct(id)));
            }
            (block.terminator.clone()).visit_values(|id| waiting.push(*id));
        }
        let mut needed = BTreeMap::new();
        while let Some(id) = waiting.pop() {
            if let Some(&(position, declaration)) = self.computed.get(&id)
                && needed.insert(position, (id, declaration)).is_none()
            {
                declaration.clone().visit_uses(|id| waiting.push(*id));
            }
        }
        for (id, declaration) in needed.into_values() {
            let value = self.compute(id, declaration)?;
            self.values.insert(id, Ok(value));
        }
        Ok(())
    }

    fn compute(&mut self, id: Id, declaration: &'m Declaration) -> Result<Value> {
        let result = declaration.result_type();
        let ty = self.types.get(result.ok_or_else(Unspellable::malformed)?)?;
        let (op, operands) = match declaration {
            Declaration::Variable { .. } => return self.copy_built_in(id, &ty),
            Declaration::Constant { value, .. } => match value {
                Constant::SpecOp { op, operands } => (*op, operands),
                Constant::Composite(parts) | Constant::SpecComposite(parts) => {
                    let parts: Result<Vec<_>> = parts.iter().map(|&it| self.value(it)).collect();
                    return self.construct(&ty, &parts?);
                }
                _ => return Err(Unspellable::malformed()),
            },
            Declaration::Other { op, operands, .. } => match *op {
                Op::ConstantSampler => (*op, operands),
                _ => (Op::CompositeConstructReplicateEXT, operands),
            },
            _ => return Err(Unspellable::malformed()),
        };
        self.instruction(InstructionRef {
            op,
            ty: result,
            id: Some(id),
            operands,
        })?;
        self.value(id)
    }
}

fn is_variable(op: Op) -> bool {
    matches!(op, Op::Variable | Op::UntypedVariableKHR)
}

fn attributes(function: &Function) -> String {
    let first_of = |pairs: [(FunctionControl, &'static str); 2]| {
        let found = pairs.into_iter().find(|it| function.control.contains(it.0));
        found.map_or("", |it| it.1)
    };
    let inlining = first_of([
        (FunctionControl::DontInline, " noinline"),
        (FunctionControl::Inline, " alwaysinline"),
    ]);
    let memory = first_of([
        (FunctionControl::Pure, " readonly"),
        (FunctionControl::Const, " readnone"),
    ]);
    [inlining, memory].concat()
}
