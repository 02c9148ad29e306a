//! The function being written, and the calls and linkage between functions.

use std::mem;

use smallvec::SmallVec;
use spvtrip_codec::spec::{
    Decoration, FunctionControl, FunctionParameterAttribute, LinkageType, Op, StorageClass,
};
use spvtrip_codec::{
    Block, Flow, Function, Id, Instruction, Operand, Operands, Param, Text, Type, Version,
};

use super::Generator;
use super::control::{Exits, Join, Label};
use super::idioms::Policy;
use super::scope::{Access, Scope, Value};
use super::types::{Scalar, Shape, Ty};
use crate::Feature;

/// The state of one function.
#[derive(Default)]
pub(super) struct Body {
    /// The blocks so far. The last one is being filled if `is_open`.
    pub(super) blocks: Vec<Block>,
    pub(super) is_open: bool,
    /// Whether no path leads to the open block.
    pub(super) is_dead: bool,
    /// The values that dominate the end of the open block.
    pub(super) scope: Scope,
    /// The values that dominate every block.
    pub(super) base: Scope,
    pub(super) joins: Vec<Join>,
    pub(super) exits: Exits,
    /// The latest merge block that may have phis.
    pub(super) merge: Option<Label>,
    pub(super) policy: Option<Policy>,
    /// While operands are to be constants: the scope after which all values are made of such.
    pub(super) known_since: Option<Scope>,
    /// Whether values are kept in variables, as a front end does.
    pub(super) is_variable_style: bool,
    /// Whether everything is relaxed that can be, as under GLSL's `precision mediump`.
    pub(super) is_relaxed: bool,
    /// Whether no float operation may be contracted.
    pub(super) is_precise: bool,
    /// Whether it goes without merge declarations.
    pub(super) is_unstructured: bool,
    /// Whether invocations may have left through a return or a kill.
    pub(super) has_diverged: bool,
    pub(super) params: Vec<Value>,
    /// `None` for void.
    pub(super) result: Option<Ty>,
    /// What goes before everything else in the entry block.
    pub(super) variables: Vec<Instruction>,
    /// How many constructs enclose the open block.
    pub(super) depth: u32,
    /// How many calls lead here from the entry point.
    pub(super) call_depth: u32,
    /// At most how many times the open block runs.
    pub(super) trips: u32,
    /// At most how many instructions have run.
    pub(super) cost: u32,
}

/// A finished function that the current entry point can call.
pub(super) struct Callee {
    id: Id,
    params: Vec<Value>,
    result: Option<Ty>,
    cost: u32,
}

/// The most instructions that one more call of an existing function may add to a run.
const CALL_COST: u32 = 2_000;

/// Instructions.
impl Generator<'_> {
    #[inline]
    pub(super) fn emit(&mut self, op: Op, ty: Option<Id>, id: Option<Id>, operands: Operands) {
        debug_assert!(self.body.is_open);
        self.emitted += 1;
        self.body.cost = self.body.cost.saturating_add(self.body.trips);
        let block = self
            .body
            .blocks
            .last_mut()
            .expect("a function has an entry block");
        if block.body.is_empty() {
            // Growing in steps would move most blocks once or twice.
            block.body.reserve(12);
        }
        block.body.push(Instruction {
            op,
            ty,
            id,
            operands,
            line: self.builder.line,
        });
    }

    /// Adds an instruction whose result only the caller will use.
    pub(super) fn op(&mut self, op: Op, ty: Ty, operands: Operands) -> Value {
        let value = Value::new(self.builder.id(), ty);
        self.decorate_result(op, value);
        self.emit(op, Some(ty.0), Some(value.id), operands);
        value
    }

    /// Whether the last instruction defines `value`.
    pub(super) fn is_latest(&self, value: Value) -> bool {
        let last = self.body.blocks.last().and_then(|block| block.body.last());
        last.is_some_and(|instruction| instruction.id == Some(value.id))
    }

    /// Adds an instruction whose result later ones may use.
    pub(super) fn result(&mut self, op: Op, ty: Ty, operands: Operands) -> Value {
        let value = self.op(op, ty, operands);
        self.keep(value)
    }

    /// Adds an instruction with no result.
    pub(super) fn effect(&mut self, op: Op, operands: Operands) {
        self.emit(op, None, None, operands);
    }
}

/// Functions.
impl Generator<'_> {
    /// Suspends the current function and opens the entry block of another.
    pub(super) fn begin_function(&mut self, result: Option<Ty>) -> Body {
        let body = Body {
            blocks: Vec::with_capacity(16),
            result,
            is_unstructured: self.wants(Feature::Unstructured, 2),
            is_variable_style: self.has(Feature::VariableStyle)
                && (!self.choices.one_in(4) | self.is_due(Feature::VariableStyle)),
            is_relaxed: !self.plan.runnable && self.wants(Feature::RelaxedPrecision, 3),
            call_depth: self.body.call_depth + u32::from(self.body.is_open),
            trips: self.body.trips.max(1),
            ..Body::default()
        };
        let outer = mem::replace(&mut self.body, body);
        let entry = self.builder.id();
        self.open_block(entry);
        outer
    }

    /// Adds the current function to the module, and resumes `outer`.
    pub(super) fn end_function(&mut self, outer: Body) -> Callee {
        let mut body = mem::replace(&mut self.body, outer);
        let mut function = self.signature(body.result, &body.params);
        body.blocks[0].body.splice(..0, body.variables);
        function.blocks = body.blocks;
        function.line = self.builder.line;
        if self.wants(Feature::BlockOrder, 1) {
            function.reorder_blocks(self.choices.short().into());
        }
        if self.wants(Feature::Hints, 3) {
            function.control = self
                .choices
                .pick(&[FunctionControl::Inline, FunctionControl::DontInline]);
        }
        function.trailing.extend(self.trailing_note(function.id));
        let id = function.id;
        body.result
            .into_iter()
            .for_each(|ty| self.maybe_relax(id, ty));
        self.builder.module.functions.push(function);
        Callee {
            id,
            params: body.params,
            result: body.result,
            cost: body.cost / body.trips,
        }
    }

    fn signature(&mut self, result: Option<Ty>, params: &[Value]) -> Function {
        let result = result.unwrap_or_else(|| self.opaque(Type::Void)).0;
        let ty = self.builder.ty(Type::Function {
            result,
            params: params.iter().map(|param| param.ty.0).collect(),
        });
        let mut function = Function::new(self.builder.id(), result, ty);
        function.params = params
            .iter()
            .map(|param| Param::new(param.id, param.ty.0))
            .collect();
        self.emitted += 2 + params.len() as u32;
        function
    }

    /// Adds a parameter to the current function.
    pub(super) fn add_parameter(&mut self, ty: Ty, access: Access) -> Value {
        let value = Value::new(self.builder.id(), ty).with(access);
        self.body.params.push(value);
        self.decorate_result(Op::FunctionParameter, value);
        if self.wants(Feature::KernelAttributes, 2) {
            self.attribute(value);
        }
        value
    }

    /// A parameter of type `ty`. This is how a kernel gets images and pipes, which each function
    /// between the entry point and the one that uses them then passes on.
    pub(super) fn parameter(&mut self, ty: Ty) -> Value {
        let known = self
            .body
            .params
            .iter()
            .find(|param| param.ty == ty)
            .copied();
        known.unwrap_or_else(|| self.add_parameter(ty, Access::None))
    }

    fn attribute(&mut self, param: Value) {
        use FunctionParameterAttribute as A;
        let (decoration, operand): (_, Operand) = match self.types.shape(param.ty) {
            Shape::Number(Scalar::Uint(_), 1) => (
                Decoration::FuncParamAttr,
                self.choices.pick(&[A::Zext, A::Sext]).into(),
            ),
            Shape::Pointer(_, pointee) => {
                let alignment = self.types.info(pointee).alignment.into();
                let by_id = self.wants(Feature::IdAnnotations, 2);
                match self
                    .choices
                    .below(if self.since(Version::V1_1) { 3 } else { 2 })
                {
                    0 if by_id => (
                        Decoration::AlignmentId,
                        self.uint_constant(alignment).into(),
                    ),
                    0 => (Decoration::Alignment, Operand::Literal(alignment)),
                    1 => (
                        Decoration::FuncParamAttr,
                        self.choices.pick(&[A::NoAlias, A::NoCapture]).into(),
                    ),
                    _ if by_id => (
                        Decoration::MaxByteOffsetId,
                        self.uint_constant(1 << 16).into(),
                    ),
                    _ => (Decoration::MaxByteOffset, Operand::Literal(1 << 16)),
                }
            }
            _ => return,
        };
        self.decorate(param, decoration, operands![operand]);
    }

    /// Ends the open block by leaving the function.
    pub(super) fn return_now(&mut self) {
        self.end_results();
        let flow = match self.body.result {
            Some(ty) => Flow::ReturnValue(self.computed(ty).id),
            None => Flow::Return,
        };
        self.end_block(flow, None, &[]);
    }

    fn any_signature_type(&mut self) -> Ty {
        if self.choices.one_in(3) {
            self.any_type()
        } else {
            self.uint()
        }
    }

    /// A kernel's names become symbols. If a tool confuses two functions of one name, only running
    /// the kernel shows it when they have one type too, so a runnable kernel gives them that.
    fn has_lookalikes(&self) -> bool {
        self.plan.runnable && self.is_kernel() && self.has(Feature::EqualNames)
    }

    pub(super) fn can_define_function(&self) -> bool {
        self.body.call_depth <= 1
    }

    /// Defines a function of any signature, whose body `fill` writes. Gives its number as a callee.
    pub(super) fn define_function(&mut self, fill: impl FnOnce(&mut Self)) -> usize {
        let is_lookalike = self.has_lookalikes();
        let result = match is_lookalike {
            true => Some(self.uint()),
            false => (!self.choices.one_in(4)).then(|| self.any_signature_type()),
        };
        let outer = self.begin_function(result);
        self.receive_results_buffer();
        let count = if is_lookalike {
            0
        } else {
            self.choices.pick(&[1, 1, 1, 0, 2, 3])
        };
        for _ in 0..count {
            let ty = self.any_signature_type();
            let param = match self.wants(Feature::PointerParameters, 3) {
                true => (self.pointer(StorageClass::Function, ty), Access::ReadWrite),
                false => (ty, Access::None),
            };
            let param = self.add_parameter(param.0, param.1);
            self.keep(param);
        }
        self.body.base = self.body.scope;
        fill(self);
        if self.body.is_open {
            self.return_now();
        }
        let callee = self.end_function(outer);
        if self.wants(Feature::Linkage, 3) {
            self.link(callee.id, LinkageType::Export);
        }
        self.stage.callees.push(callee);
        self.stage.callees.len() - 1
    }

    /// Calls a function, which is a new one about half of the time.
    pub(super) fn call(&mut self) {
        let trips = self.body.trips;
        let callees = self.stage.callees.iter().enumerate().rev().take(8);
        let cheap = callees.filter(|(_, callee)| callee.cost.saturating_mul(trips) <= CALL_COST);
        let known = self.choices.among(cheap.map(|(index, _)| index));
        let needs_twin = self.has_lookalikes() && self.stage.callees.len() < 2;
        let index = match known {
            Some(index) if !self.can_define_function() || !needs_twin && self.choices.one_in(2) => {
                index
            }
            _ if !self.can_define_function() => return,
            _ => self.define_function(|g| {
                let length = g.choices.between(1, 6);
                g.sequence(length);
            }),
        };
        self.call_known(index);
        if self.has_lookalikes() && self.stage.callees.len() == 1 && self.body.call_depth == 0 {
            self.call();
        }
    }

    pub(super) fn call_known(&mut self, index: usize) {
        let Callee {
            id,
            ref params,
            result,
            cost,
        } = self.stage.callees[index];
        let params: SmallVec<[Value; 6]> = params.iter().copied().collect();
        self.body.cost = self
            .body
            .cost
            .saturating_add(cost.saturating_mul(self.body.trips));
        self.invoke(id, &params, result);
    }

    fn invoke(&mut self, function: Id, params: &[Value], result: Option<Ty>) {
        let mut operands = operands![function];
        for param in params {
            let argument = match self.types.shape(param.ty) {
                // A variable of its own, since arguments must not alias (specification 2.18.2).
                Shape::Pointer(StorageClass::Function, pointee) => self.local_variable(pointee),
                Shape::Pointer(..) | Shape::Opaque => self.parameter(param.ty),
                _ => self.value(param.ty),
            };
            operands.push(argument.into());
        }
        let ty = result.unwrap_or_else(|| self.opaque(Type::Void));
        let value = self.op(Op::FunctionCall, ty, operands);
        if result.is_some() {
            self.keep(value);
        }
    }

    /// Declares a function that another module defines, and calls it.
    pub(super) fn call_import(&mut self) {
        let result = (!self.choices.one_in(4)).then(|| self.any_signature_type());
        let params = (0..self.choices.below(3)).map(|_| {
            let ty = self.any_signature_type();
            Value::new(self.builder.id(), ty)
        });
        let params: Vec<_> = params.collect();
        let mut function = self.signature(result, &params);
        if self.wants(Feature::Hints, 2) {
            function.control = self
                .choices
                .pick(&[FunctionControl::Pure, FunctionControl::Const]);
        }
        let id = function.id;
        self.builder.module.functions.push(function);
        self.link(id, LinkageType::Import);
        self.invoke(id, &params, result);
    }

    pub(super) fn link(&mut self, id: Id, linkage: LinkageType) {
        let name = Text::new(format!("linked{}", self.next_serial()));
        let operands = name.operands().chain([linkage.into()]).collect();
        self.decorate(id, Decoration::LinkageAttributes, operands);
    }

    /// Functions are finished callee first. Declarations must come before definitions (specification 2.4).
    pub(super) fn order_functions(&mut self) {
        // spirv-val wants the function of an OpenCL block to come before some of its uses.
        if self.has(Feature::ForwardCalls) && !self.has(Feature::DeviceEnqueue) {
            self.builder.module.functions.reverse();
        }
        self.builder
            .module
            .functions
            .sort_by_key(|function| !function.blocks.is_empty());
    }
}

impl Callee {
    pub(super) fn id(&self) -> Id {
        self.id
    }
}
