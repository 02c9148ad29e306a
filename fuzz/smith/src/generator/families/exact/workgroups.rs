//! Exchanges between the invocations of a workgroup. Each step writes or reads, and a barrier ends it.

use spvtrip_codec::Operands;
use spvtrip_codec::spec::{
    BuiltIn, MemoryAccess, MemoryModel, MemorySemantics, Op, Scope, StorageClass,
};

use crate::generator::Generator;
use crate::generator::scope::Value;
use crate::generator::stage::Role;
use crate::generator::types::U32;
use crate::{Feature as F, Profile, Term};

/// The atomics that leave one value in whatever order they come.
#[rustfmt::skip]
const COMMUTING: &[Op] = &[
    Op::AtomicIAdd, Op::AtomicISub, Op::AtomicAnd, Op::AtomicOr, Op::AtomicXor,
    Op::AtomicUMin, Op::AtomicUMax, Op::AtomicSMin, Op::AtomicSMax,
];

impl Generator<'_> {
    /// A word that is the same for all invocations that must stay together.
    pub(super) fn agreed_word(&mut self) -> Value {
        if self.plan.profile == Profile::RunnableSubgroup {
            return self.read_built_in(BuiltIn::NumSubgroups);
        }
        let (uint, first) = (self.uint(), self.uint_constant(0));
        let value = self.computed(uint);
        write_own(self, value);
        let value = read(self, first);
        barrier(self);
        value
    }
}

fn is_vulkan_model(g: &Generator<'_>) -> bool {
    g.plan.memory_model == MemoryModel::Vulkan
}

fn barrier(g: &mut Generator<'_>) {
    use MemorySemantics as M;
    let mut semantics = M::AcquireRelease
        | g.choices
            .pick(&[M::WorkgroupMemory, M::WorkgroupMemory | M::UniformMemory]);
    if is_vulkan_model(g) {
        semantics |= M::MakeAvailable | M::MakeVisible;
    }
    let (scope, semantics) = (
        g.uint_constant(Scope::Workgroup.0),
        g.uint_constant(semantics.0),
    );
    g.effect(Op::ControlBarrier, operands![scope, scope, semantics]);
}

/// A pointer to the word that the tile has for an invocation. The word may lie in a vector.
fn element(g: &mut Generator<'_>, row: Value) -> Value {
    let tile = g.variable_for(Role::Tile, |g| {
        let lanes = g.choices.pick(&[1, 1, 2, 4]);
        let element = g.number(U32, lanes);
        let ty = g.array(element, g.plan.invocations());
        g.bare_global(StorageClass::Workgroup, ty, None)
    });
    let mut operands = operands![tile, row];
    let uint = g.uint();
    if g.types.part(g.types.target(tile.ty).1, 0) != uint {
        operands.push(g.uint_constant(1).into());
    }
    let ty = g.pointer(StorageClass::Workgroup, uint);
    g.op(Op::AccessChain, ty, operands)
}

/// The Vulkan memory model orders only the accesses that ask for it.
fn ordered(g: &Generator<'_>, mut operands: Operands) -> Operands {
    operands.extend(is_vulkan_model(g).then_some(MemoryAccess::NonPrivatePointer.into()));
    operands
}

fn write_own(g: &mut Generator<'_>, value: Value) {
    let row = g.own_row().expect("the workgroup has several invocations");
    let place = element(g, row);
    g.effect(Op::Store, ordered(g, operands![place, value]));
    barrier(g);
}

fn read(g: &mut Generator<'_>, row: Value) -> Value {
    let (place, uint) = (element(g, row), g.uint());
    g.op(Op::Load, uint, ordered(g, operands![place]))
}

/// The number of a neighbour, or of any invocation.
fn other_row(g: &mut Generator<'_>) -> Value {
    let (uint, count) = (g.uint(), g.plan.invocations());
    let row = match g
        .choices
        .pick(&[Some(Op::IAdd), Some(Op::BitwiseXor), Some(Op::ISub), None])
    {
        Some(op) => {
            let distance = g.choices.between(1, count - 1);
            let (own, distance) = (
                g.own_row().expect("the workgroup has several invocations"),
                g.uint_constant(distance),
            );
            g.op(op, uint, operands![own, distance])
        }
        None => g.computed(uint),
    };
    g.masked(row, (count - 1).into())
}

/// An atomic whose result nothing uses, since that depends on the order.
fn combine(g: &mut Generator<'_>, op: Op, place: Value) {
    let uint = g.uint();
    let operands = operands![
        place,
        g.uint_constant(Scope::Workgroup.0),
        g.uint_constant(0),
        g.computed(uint)
    ];
    g.op(op, uint, operands);
}

pub(super) fn exchange(g: &mut Generator<'_>) {
    let uint = g.uint();
    let value = g.computed(uint);
    write_own(g, value);
    if g.wants(F::Atomics, 2) {
        let (op, row) = (g.choices.term(COMMUTING, Term::from), other_row(g));
        let place = element(g, row);
        combine(g, op, place);
        barrier(g);
        if let Some(results) = g.results.filter(|_| g.choices.one_in(2)) {
            let (ty, last) = (
                g.pointer(g.types.target(results.ty).0, uint),
                g.uint_constant(1),
            );
            let total = g.op(Op::AccessChain, ty, operands![results, last]);
            combine(g, Op::AtomicIAdd, total);
        }
    }
    for _ in 0..g.choices.between(1, 2) {
        let row = other_row(g);
        let value = read(g, row);
        g.keep(value);
    }
    barrier(g);
}
