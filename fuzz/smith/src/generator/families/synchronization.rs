//! Atomics, barriers and group operations.

use spvtrip_codec::spec::{
    Capability, Decoration, GroupOperation, Kind, MemoryModel, MemorySemantics, Op, Scope,
    StorageClass,
};
use spvtrip_codec::{Operand, Operands};

use super::extensions::any_of;
use super::signature::Slot::{At, Count, Fixed, Made, OneOf, T};
use super::signature::{
    ANY, BOOL, FLOAT, INT, INT32, NUMBER, ONE_BOOL, ONE_WORD, Slot, UINT, WORD, such,
};
use super::{Group, action, custom, row};
use crate::Feature as F;
use crate::generator::Generator;
use crate::generator::plan::Flavour;
use crate::generator::scope::{Access, Value};
use crate::generator::stage::{Role, Stages};
use crate::generator::types::{Scalar, Ty, U32};

const fn operation(operation: GroupOperation) -> Operand {
    Operand::Enum(Kind::GroupOperation, operation.0)
}

pub(super) const SCAN: Slot = OneOf(&[
    operation(GroupOperation::Reduce),
    operation(GroupOperation::InclusiveScan),
    operation(GroupOperation::ExclusiveScan),
]);
const SUBGROUP: Slot = At(Scope::Subgroup);
const WORKGROUP: Slot = At(Scope::Workgroup);
const BALLOT: Slot = Fixed(U32, 4);
/// The scope of an operation that takes a capability that the grammar lists only as one of several.
const ARITHMETIC: Slot = Made(|g| {
    g.need(Capability::GroupNonUniformArithmetic);
    g.uint_constant(Scope::Subgroup.0).into()
});

pub(super) const ATOMICS: &[Op] = &[
    Op::AtomicIAdd,
    Op::AtomicISub,
    Op::AtomicSMin,
    Op::AtomicUMin,
    Op::AtomicSMax,
    Op::AtomicUMax,
    Op::AtomicAnd,
    Op::AtomicOr,
    Op::AtomicXor,
    Op::AtomicExchange,
    Op::AtomicCompareExchange,
    Op::AtomicIIncrement,
    Op::AtomicIDecrement,
    Op::AtomicLoad,
    Op::AtomicStore,
];

pub(super) const FLOAT_ATOMICS: &[Op] = &[
    Op::AtomicFAddEXT,
    Op::AtomicFMinEXT,
    Op::AtomicFMaxEXT,
    Op::AtomicFAddEXT,
    Op::AtomicExchange,
    Op::AtomicLoad,
    Op::AtomicStore,
];

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group(Some(F::Atomics), &[
        custom(ATOMICS, atomic),
        custom(&[Op::AtomicFlagTestAndSet, Op::AtomicFlagClear, Op::AtomicCompareExchangeWeak], atomic).only(Stages::KERNEL).loose(),
    ]),
    Group(Some(F::FloatAtomics), &[action(|g| any_of(g, FLOAT_ATOMICS, float_atomic))]),
    Group(Some(F::OpenGl), &[action(atomic_counter)]),
    Group(Some(F::Barriers), &[custom(&[Op::MemoryBarrier], barrier), custom(&[Op::ControlBarrier], barrier).only(Stages::WORKGROUPS.or(Stages::CONTROL))]),
    Group(Some(F::Subgroups), &[
        row(&[Op::GroupNonUniformElect], WORD, ONE_BOOL, &[SUBGROUP]),
        row(&[Op::GroupNonUniformAll, Op::GroupNonUniformAny], WORD, ONE_BOOL, &[SUBGROUP, ONE_BOOL]),
        row(&[Op::GroupNonUniformAllEqual], ANY, ONE_BOOL, &[SUBGROUP, T]),
        row(&[Op::GroupNonUniformBroadcastFirst], ANY, T, &[SUBGROUP, T]),
        row(&[Op::GroupNonUniformBroadcast, Op::GroupNonUniformShuffle, Op::GroupNonUniformShuffleXor, Op::GroupNonUniformShuffleUp,
              Op::GroupNonUniformShuffleDown], ANY, T, &[SUBGROUP, T, Count(0, 3)]),
        row(&[Op::GroupNonUniformQuadBroadcast], ANY, T, &[SUBGROUP, T, Count(0, 3)]).only(Stages::SHADERS),
        row(&[Op::GroupNonUniformQuadSwap], ANY, T, &[SUBGROUP, T, Count(0, 2)]).only(Stages::SHADERS),
        row(&[Op::GroupNonUniformBallot], WORD, BALLOT, &[SUBGROUP, ONE_BOOL]),
        row(&[Op::GroupNonUniformInverseBallot], WORD, ONE_BOOL, &[SUBGROUP, BALLOT]),
        row(&[Op::GroupNonUniformBallotBitExtract], WORD, ONE_BOOL, &[SUBGROUP, BALLOT, Count(0, 3)]),
        row(&[Op::GroupNonUniformBallotBitCount], WORD, ONE_WORD, &[SUBGROUP, SCAN, BALLOT]),
        row(&[Op::GroupNonUniformBallotFindLSB, Op::GroupNonUniformBallotFindMSB], WORD, ONE_WORD, &[SUBGROUP, BALLOT]),
        row(&[Op::GroupNonUniformIAdd, Op::GroupNonUniformIMul, Op::GroupNonUniformSMin, Op::GroupNonUniformSMax,
              Op::GroupNonUniformBitwiseAnd, Op::GroupNonUniformBitwiseOr, Op::GroupNonUniformBitwiseXor], INT, T, &[ARITHMETIC, SCAN, T]),
        row(&[Op::GroupNonUniformUMin, Op::GroupNonUniformUMax], UINT, T, &[ARITHMETIC, SCAN, T]),
        row(&[Op::GroupNonUniformFAdd, Op::GroupNonUniformFMul, Op::GroupNonUniformFMin, Op::GroupNonUniformFMax],
            FLOAT, T, &[ARITHMETIC, SCAN, T]).with(&[F::Floats]),
        row(&[Op::GroupNonUniformLogicalAnd, Op::GroupNonUniformLogicalOr, Op::GroupNonUniformLogicalXor], BOOL, T, &[ARITHMETIC, SCAN, T]),
        row(&[Op::GroupNonUniformIAdd], INT32, T, &[SUBGROUP, OneOf(&[operation(GroupOperation::ClusteredReduce)]), T, Count(1, 2)]),
    ]),
    Group(Some(F::Groups), &[
        row(&[Op::GroupAll, Op::GroupAny], WORD, ONE_BOOL, &[WORKGROUP, ONE_BOOL]),
        row(&[Op::GroupBroadcast], NUMBER.scalar(), T, &[WORKGROUP, T, Count(0, 0)]),
        row(&[Op::GroupIAdd, Op::GroupUMin, Op::GroupSMin, Op::GroupUMax, Op::GroupSMax],
            such(|scalar| scalar.is_int() && scalar.width() >= 32).scalar(), T, &[WORKGROUP, SCAN, T]),
        row(&[Op::GroupFAdd, Op::GroupFMin, Op::GroupFMax], FLOAT.scalar(), T, &[WORKGROUP, SCAN, T]).with(&[F::Floats]),
        custom(&[Op::GroupAsyncCopy], asynchronous_copy).with(&[F::Int64, F::WorkgroupMemory]),
    ]),
];

/// Which way an access can order others.
#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Acquire,
    Release,
    Both,
}

/// Memory semantics with an order, and the kind of memory that it applies to.
fn ordered(g: &mut Generator<'_>, direction: Direction) -> Value {
    use MemorySemantics as M;
    let is_vulkan = g.plan.flavour == Flavour::Vulkan || g.plan.memory_model == MemoryModel::Vulkan;
    let order = match direction {
        _ if !is_vulkan && g.choices.one_in(4) => M::SequentiallyConsistent,
        Direction::Acquire => M::Acquire,
        Direction::Release => M::Release,
        Direction::Both => {
            g.choices
                .pick(&[M::AcquireRelease, M::AcquireRelease, M::Acquire, M::Release])
        }
    };
    let buffers = if g.is_kernel() {
        M::CrossWorkgroupMemory
    } else {
        M::UniformMemory
    };
    let mut semantics = order
        | g.choices.pick(&[
            buffers,
            buffers | M::WorkgroupMemory,
            buffers | M::ImageMemory,
        ]);
    if g.plan.memory_model == MemoryModel::Vulkan && g.choices.one_in(2) {
        semantics |= if order == M::Acquire {
            M::MakeVisible
        } else {
            M::MakeAvailable
        };
    }
    g.uint_constant(semantics.0)
}

fn atomic(g: &mut Generator<'_>, op: Op) {
    let is_flag = matches!(op, Op::AtomicFlagTestAndSet | Op::AtomicFlagClear);
    let is_shared = g.stage.has_workgroups() && g.wants(F::WorkgroupMemory, 3);
    let pointer = if !is_flag
        && (is_shared
            || !g.is_kernel() && !g.plan.has_read_only_buffers() && g.wants(F::Buffers, 2))
    {
        let scalar = g.any_scalar(|scalar| scalar.is_int() && scalar.width() >= 32);
        atomic_place(g, scalar, is_shared)
    } else {
        g.scratch_word()
    };
    atomic_on(g, op, pointer);
}

fn float_atomic(g: &mut Generator<'_>, op: Op) {
    let (scalar, is_shared) = (
        g.any_scalar(Scalar::is_float),
        g.stage.has_workgroups() && g.wants(F::WorkgroupMemory, 3),
    );
    let pointer = atomic_place(g, scalar, is_shared);
    atomic_on(g, op, pointer);
}

/// A pointer to a `scalar` in workgroup memory or in a buffer. It may lie in arrays and structs,
/// which a tool with atomic types of its own must then rewrite.
fn atomic_place(g: &mut Generator<'_>, scalar: Scalar, is_shared: bool) -> Value {
    let storage = match (is_shared, g.is_kernel()) {
        (true, _) => StorageClass::Workgroup,
        (false, true) => StorageClass::CrossWorkgroup,
        (false, false) => StorageClass::StorageBuffer,
    };
    let mut ty = g.number(scalar, 1);
    if storage == StorageClass::CrossWorkgroup {
        let pointer = g.pointer(storage, ty);
        return g.parameter(pointer).with(Access::ReadWrite);
    }
    let variable = g.variable_for(Role::Atomics(storage, scalar), |g| {
        if !is_shared {
            return atomic_buffer(g, scalar);
        }
        if g.wants(F::Arrays, 2) {
            ty = g.array(ty, 2);
        }
        if g.wants(F::Structs, 2) {
            ty = g.structure(&[ty, ty]);
        }
        g.global(storage, ty, None, Access::ReadWrite)
    });
    g.descend_to_scalar(variable)
}

fn atomic_buffer(g: &mut Generator<'_>, scalar: Scalar) -> Value {
    let kind = g.any_storage_buffer();
    let rules = kind.rules();
    let number = g.lay_out_number(rules, scalar, 1);
    let mut other = number;
    if g.wants(F::Structs, 2) {
        other = g.lay_out_struct(rules, &[other, number]);
    }
    if g.wants(F::RuntimeArrays, 3) {
        other = g.lay_out_array(rules, other, None);
    } else if g.wants(F::Arrays, 2) {
        other = g.lay_out_array(rules, other, Some(2));
    }
    g.writable_buffer(kind, &[number, other])
}

pub(super) fn atomic_on(g: &mut Generator<'_>, op: Op, pointer: Value) {
    atomic_of(g, op, pointer, g.types.target(pointer.ty).1);
}

/// The capability that an atomic instruction needs for its type, which the grammar cannot tell.
fn capability_of(op: Op, scalar: Scalar) -> Option<Capability> {
    use Capability as C;
    let [half, single, double] = match op {
        Op::AtomicFAddEXT => [
            C::AtomicFloat16AddEXT,
            C::AtomicFloat32AddEXT,
            C::AtomicFloat64AddEXT,
        ],
        Op::AtomicFMinEXT | Op::AtomicFMaxEXT => [
            C::AtomicFloat16MinMaxEXT,
            C::AtomicFloat32MinMaxEXT,
            C::AtomicFloat64MinMaxEXT,
        ],
        _ => return (scalar.is_int() && scalar.width() == 64).then_some(C::Int64Atomics),
    };
    Some(match scalar.width() {
        16 => half,
        32 => single,
        _ => double,
    })
}

/// An atomic instruction on the scalar of type `ty` that `pointer` points to.
pub(super) fn atomic_of(g: &mut Generator<'_>, op: Op, pointer: Value, ty: Ty) {
    let (scalar, _) = g.types.number(ty).expect("atomics are on scalars");
    if let Some(capability) = capability_of(op, scalar) {
        g.need(capability);
    }
    let relaxed = g.uint_constant(0);
    let semantics = match op {
        _ if !g.choices.one_in(3) => relaxed,
        Op::AtomicLoad => ordered(g, Direction::Acquire),
        Op::AtomicStore | Op::AtomicFlagClear => ordered(g, Direction::Release),
        _ => ordered(g, Direction::Both),
    };
    let mut operands = operands![pointer, g.memory_scope(), semantics];
    operands.extend(match op {
        Op::AtomicLoad
        | Op::AtomicIIncrement
        | Op::AtomicIDecrement
        | Op::AtomicFlagTestAndSet
        | Op::AtomicFlagClear => Operands::new(),
        Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
            operands![relaxed, g.value(ty), g.value(ty)]
        }
        _ => operands![g.value(ty)],
    });
    let ty = match op {
        Op::AtomicStore | Op::AtomicFlagClear => return g.effect(op, operands),
        Op::AtomicFlagTestAndSet => g.number(Scalar::Bool, 1),
        _ => ty,
    };
    g.result(op, ty, operands);
}

fn atomic_counter(g: &mut Generator<'_>) {
    let uint = g.uint();
    let (counter, is_new) = g.shared_global(StorageClass::AtomicCounter, uint, Access::None);
    if is_new {
        g.bind(counter);
        g.decorate(counter, Decoration::Offset, operands![0]);
    }
    let ops = [
        Op::AtomicIIncrement,
        Op::AtomicIDecrement,
        Op::AtomicLoad,
        Op::AtomicIAdd,
    ];
    any_of(g, &ops, |g, op| {
        if op == Op::AtomicIAdd {
            g.need(Capability::AtomicStorageOps);
        }
        atomic_on(g, op, counter);
    });
}

fn barrier(g: &mut Generator<'_>, op: Op) {
    // Every invocation of the workgroup must reach a control barrier.
    let is_uniform =
        g.body.depth + g.body.call_depth == 0 && g.body.trips == 1 && !g.body.has_diverged;
    let mut operands = match op {
        Op::MemoryBarrier => Operands::new(),
        _ if is_uniform => operands![g.uint_constant(Scope::Workgroup.0)],
        _ => return,
    };
    operands.extend(match op {
        // This is how GLSL's barrier() makes the outputs of a patch visible.
        Op::ControlBarrier if g.stage.is(Stages::CONTROL) => {
            operands![g.uint_constant(Scope::Invocation.0), g.uint_constant(0)]
        }
        _ => operands![g.memory_scope(), ordered(g, Direction::Both)],
    });
    g.effect(op, operands);
}

fn asynchronous_copy(g: &mut Generator<'_>, op: Op) {
    if !g.choices.takes(Op::GroupWaitEvents) {
        return;
    }
    let (uint, size, event) = (
        g.uint(),
        g.number(g.size_scalar(), 1),
        g.handle(Op::TypeEvent),
    );
    let (target, source) = (
        g.shared_global(StorageClass::Workgroup, uint, Access::ReadWrite)
            .0,
        g.scratch_word(),
    );
    let (scope, one, earlier) = (
        g.uint_constant(Scope::Workgroup.0),
        g.splat(size, 1),
        g.value(event),
    );
    let done = g.op(
        op,
        event,
        operands![scope, target, source, one, one, earlier],
    );
    let (events, count) = (g.private_local(done), g.uint_constant(1));
    g.effect(Op::GroupWaitEvents, operands![scope, count, events]);
}
