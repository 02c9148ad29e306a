//! The values that can be used at a point, and how to get one of a given type.
//!
//! Values form a tree in which each points to the one defined before it. A [`Scope`] is a node, and
//! holds the path from there to the root. The values that dominate a block are then those of the
//! nearest common ancestor of its predecessors' scopes, whatever the shape of the control flow.

use spvtrip_codec::spec::{Op, StorageClass};
use spvtrip_codec::{Constant, Id, Instruction, Operand, Operands, Target};

use super::Generator;
use super::types::{Handling, Scalar, Shape, Ty, Types, U32};
use crate::Feature;

/// What may be done through a pointer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    /// Nothing: it is no pointer, or not one to follow.
    None,
    Read,
    Write,
    ReadWrite,
}

impl Access {
    pub(super) fn allows(self, wanted: Self) -> bool {
        self == wanted || self == Self::ReadWrite
    }
}

#[derive(Clone, Copy)]
pub(super) struct Value {
    pub(super) id: Id,
    pub(super) ty: Ty,
    pub(super) access: Access,
}

impl Value {
    pub(super) fn new(id: Id, ty: Ty) -> Self {
        Self {
            id,
            ty,
            access: Access::None,
        }
    }

    pub(super) fn with(self, access: Access) -> Self {
        Self { access, ..self }
    }
}

impl From<Value> for Operand {
    fn from(value: Value) -> Self {
        Self::Id(value.id)
    }
}

impl From<Value> for Target {
    fn from(value: Value) -> Self {
        value.id.into()
    }
}

/// A set of values that all dominate a point. The default is the empty one.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Scope(u32);

#[derive(Clone, Copy)]
struct Node {
    value: Value,
    /// The variable that holds it, or a later value of its type, in a function of that style.
    home: Option<Value>,
    previous: Scope,
    is_used: bool,
}

pub(super) struct Values(Vec<Node>);

/// How far back a search looks, which keeps generation linear in the module's size.
const REACH: usize = 40;

impl Values {
    pub(super) fn new() -> Self {
        Self(Vec::with_capacity(128))
    }

    fn node(&mut self, scope: Scope) -> Option<&mut Node> {
        self.0.get_mut((scope.0 as usize).wrapping_sub(1))
    }

    /// The values that are in both scopes.
    pub(super) fn common(&mut self, mut a: Scope, mut b: Scope) -> Scope {
        while a != b {
            let later = if a > b { &mut a } else { &mut b };
            *later = self
                .node(*later)
                .map_or(Scope::default(), |node| node.previous);
        }
        a
    }

    /// The value of `scope` that comes `skip` matches before the latest, or else the earliest match.
    fn find(
        &mut self,
        mut scope: Scope,
        mut skip: u32,
        fits: impl Fn(Value) -> bool,
    ) -> Option<&mut Node> {
        let mut found = Scope::default();
        for _ in 0..REACH {
            let Some(node) = self.node(scope) else { break };
            if fits(node.value) {
                found = scope;
                if skip == 0 {
                    break;
                }
                skip -= 1;
            }
            scope = node.previous;
        }
        self.node(found)
    }

    /// The latest value of `scope` that came after `since` and that nothing has used.
    fn take_unused(&mut self, mut scope: Scope, since: Scope) -> Option<Node> {
        for _ in 0..REACH {
            let node = self.node(scope).filter(|_| scope > since)?;
            if !node.is_used {
                node.is_used = true;
                return Some(*node);
            }
            scope = node.previous;
        }
        None
    }
}

impl Generator<'_> {
    /// Offers `value` to the instructions that it dominates.
    pub(super) fn keep(&mut self, value: Value) -> Value {
        let is_housed = self.body.is_variable_style && self.fits_a_variable(value.ty);
        let home = is_housed.then(|| self.assign(value));
        self.values.0.push(Node {
            value,
            home,
            previous: self.body.scope,
            is_used: false,
        });
        self.body.scope = Scope(self.values.0.len() as u32);
        value
    }

    /// Whether a local variable may have this type. OpenCL has no booleans in memory.
    pub(super) fn fits_a_variable(&self, ty: Ty) -> bool {
        let is_bool = matches!(self.types.number(ty), Some((Scalar::Bool, _)));
        self.types.is_data(ty)
            && self.types.info(ty).handling == Handling::Plain
            && !(is_bool && self.is_kernel())
    }

    /// Stores `value` in a new variable, or in one whose value has been used. Gives the variable.
    fn assign(&mut self, value: Value) -> Value {
        self.policies |= Feature::VariableStyle;
        let skip = self.choices.below(4);
        let earlier = self
            .values
            .find(self.body.scope, skip, |other| other.ty == value.ty);
        match earlier
            .filter(|node| node.is_used)
            .and_then(|node| node.home)
        {
            Some(variable) if self.choices.one_in(2) => {
                self.effect(Op::Store, operands![variable, value]);
                variable
            }
            _ => {
                let variable = self.private_local(value);
                self.annotate_variable(variable);
                variable
            }
        }
    }

    /// The value of a node, for use in the open block.
    fn fetch(&mut self, node: Node) -> Value {
        (node.home).map_or(node.value, |home| {
            self.op(Op::Load, node.value.ty, operands![home])
        })
    }

    /// The latest value that came after `since` and that nothing has used.
    pub(super) fn take_unused(&mut self, since: Scope) -> Option<Value> {
        let node = self.values.take_unused(self.body.scope, since)?;
        Some(self.fetch(node))
    }

    /// A number that is in scope, and the instruction that defines it if that is a recent one.
    pub(super) fn find_definition(&mut self) -> Option<(Value, Instruction)> {
        let skip = self.choices.below(4);
        let is_number = |value: Value| self.types.number(value.ty).is_some();
        let value = self.values.find(self.body.scope, skip, is_number)?.value;
        let recent = self
            .body
            .blocks
            .iter()
            .rev()
            .take(REACH)
            .flat_map(|block| block.body.iter().rev());
        let instruction = recent.take(4 * REACH).find(|it| it.id == Some(value.id))?;
        Some((value, instruction.clone()))
    }

    /// A value of `scope` that `fits`, a late one more likely than an early one.
    fn find_in(&mut self, scope: Scope, fits: impl Fn(&Types, Value) -> bool) -> Option<Node> {
        let skip = self.choices.pick(&[0, 0, 0, 1, 1, 2, 3, 6]);
        let node = self
            .values
            .find(scope, skip, |value| fits(&self.types, value))?;
        node.is_used = true;
        Some(*node)
    }

    /// A value that `fits` and can be used here.
    pub(super) fn find(&mut self, fits: impl Fn(&Types, Value) -> bool) -> Option<Value> {
        let node = self.find_in(self.body.scope, fits)?;
        Some(self.fetch(node))
    }

    /// The type of the latest value that `fits`, which this does not count as a use of.
    pub(super) fn recent_type(&mut self, fits: impl Fn(&Types, Value) -> bool) -> Option<Ty> {
        let found = self
            .values
            .find(self.body.scope, 0, |value| fits(&self.types, value));
        Some(found?.value.ty)
    }

    /// A value for a block that has ended with `scope`, of a type that [has constants](Self::has_constants).
    pub(super) fn value_in(&mut self, scope: Scope, ty: Ty) -> Value {
        let found = match self.choices.one_in(4) {
            true => None,
            false => self.find_in(scope, |_, value| value.ty == ty),
        };
        found.map_or_else(|| self.constant(ty), |node| node.value)
    }

    /// A value of type `ty`. It may add instructions to the open block, but never ends it.
    pub(super) fn value(&mut self, ty: Ty) -> Value {
        match self.has_constants(ty) && self.choices.one_in(5) {
            true => self.constant(ty),
            false => self.computed(ty),
        }
    }

    /// A value of type `ty` that, if it can be helped, a compiler cannot fold. Where
    /// operands are to be known, it is a constant, or the latest result if that is made of such.
    pub(super) fn computed(&mut self, ty: Ty) -> Value {
        if let Some(since) = self.body.known_since.filter(|_| self.has_constants(ty)) {
            let latest = self.values.node(self.body.scope).copied();
            return match latest.filter(|node| self.body.scope > since && node.value.ty == ty) {
                Some(node) if self.choices.one_in(2) => self.fetch(node),
                _ if self.types.number(ty).is_some() && self.choices.one_in(3) => {
                    self.special_constant(ty)
                }
                _ => self.constant(ty),
            };
        }
        self.find(|_, value| value.ty == ty)
            .unwrap_or_else(|| self.make(ty))
    }

    pub(super) fn number_value(&mut self, scalar: Scalar, lanes: u8) -> Value {
        let ty = self.number(scalar, lanes);
        self.value(ty)
    }

    /// A value of `scope` that a phi could pass on.
    pub(super) fn any_carried(&mut self, scope: Scope) -> Value {
        let aggregates = self.has(Feature::AggregateConstants);
        let found = self.find_in(scope, |types, value| {
            types.number(value.ty).is_some() || aggregates && types.is_data(value.ty)
        });
        found.map_or_else(|| self.uint_constant(1), |node| node.value)
    }

    /// A value of some data type.
    pub(super) fn any_value(&mut self) -> Value {
        self.find(|types, value| types.is_data(value.ty))
            .unwrap_or_else(|| self.number_value(U32, 1))
    }

    /// A new value of type `ty`, derived from the module's input where that takes few instructions.
    fn make(&mut self, ty: Ty) -> Value {
        let value = match self.types.shape(ty) {
            Shape::Number(U32, 1) => self.read_input(),
            Shape::Number(Scalar::Bool, 1) => self.comparison(),
            Shape::Number(scalar, 1) => self.convert_from_uint(scalar),
            Shape::Number(_, 2..=4) if self.wants(Feature::Constructs, 2) => self.construct(ty),
            Shape::Number(_, lanes) => {
                let (part, rest) = (self.computed(self.types.part(ty, 0)), self.constant(ty));
                let lane = self.choices.below(lanes.into());
                self.op(Op::CompositeInsert, ty, operands![part, rest, lane])
            }
            Shape::Pointer(StorageClass::PhysicalStorageBuffer, _) => {
                let address = self.number_value(Scalar::Uint(64), 1);
                self.op(Op::ConvertUToPtr, ty, operands![address])
                    .with(Access::ReadWrite)
            }
            Shape::Pointer(..) | Shape::Opaque => {
                return Value::new(self.builder.constant(ty.0, Constant::Null), ty);
            }
            _ if self.has_constants(ty) => return self.constant(ty),
            _ if self.has(Feature::Constructs) => self.construct(ty),
            _ => self.assemble(ty),
        };
        self.keep(value);
        self.values.0.last_mut().expect("it was just kept").is_used = true;
        value
    }

    /// A composite made from a value of each part.
    pub(super) fn construct(&mut self, ty: Ty) -> Value {
        let parts = (0..self.types.part_count(ty))
            .map(|index| self.value(self.types.part(ty, index)).into());
        let parts: Operands = parts.collect();
        self.op(Op::CompositeConstruct, ty, parts)
    }

    /// An aggregate that is put together in a variable. It must have no layout.
    fn assemble(&mut self, ty: Ty) -> Value {
        let variable = self.bare_local(ty, None);
        for index in 0..self.types.part_count(ty) {
            let (part, index) = (
                self.value(self.types.part(ty, index)),
                self.uint_constant(index),
            );
            let pointer = self.pointer(StorageClass::Function, part.ty);
            let place = self.op(Op::AccessChain, pointer, operands![variable, index]);
            self.effect(Op::Store, operands![place, part]);
        }
        self.op(Op::Load, ty, operands![variable])
    }

    /// A condition that is true for some inputs and false for others.
    pub(super) fn comparison(&mut self) -> Value {
        let (uint, bool) = (self.uint(), self.bool());
        let value = self.computed(uint);
        let (op, mask, limit) = self.choices.pick(&[
            (Op::IEqual, 1, 0),
            (Op::INotEqual, 2, 0),
            (Op::ULessThan, 7, 4),
            (Op::UGreaterThan, 15, 5),
        ]);
        let (bits, limit) = (self.masked(value, mask), self.uint_constant(limit));
        self.op(op, bool, operands![bits, limit])
    }

    fn convert_from_uint(&mut self, scalar: Scalar) -> Value {
        let (uint, ty) = (self.uint(), self.number(scalar, 1));
        let source = self.computed(uint);
        let (op, source) = match scalar {
            Scalar::Sint(32) => (Op::Bitcast, source),
            Scalar::Sint(_) => (Op::SConvert, source),
            Scalar::Uint(_) => (Op::UConvert, source),
            // Every float type holds these numbers exactly.
            _ => (Op::ConvertUToF, self.masked(source, 0xFF)),
        };
        self.op(op, ty, operands![source])
    }

    /// The integers of `value`, with only the bits of `mask`.
    pub(super) fn masked(&mut self, value: Value, mask: u64) -> Value {
        let mask = self.splat(value.ty, mask);
        self.op(Op::BitwiseAnd, value.ty, operands![value, mask])
    }

    /// The integers of `value`, with the lowest bit set.
    pub(super) fn made_odd(&mut self, value: Value) -> Value {
        let one = self.splat(value.ty, 1);
        self.op(Op::BitwiseOr, value.ty, operands![value, one])
    }
}
