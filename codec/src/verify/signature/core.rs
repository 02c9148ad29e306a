//! The signatures of the core instructions (specification 3.3).

use super::Demand::{
    Constant, Equal, ExecutionScope, Ieee, Is, MemoryScope, NotVoid, OneOf, Pair, Pointee, Pointer,
    Scalar, ScalarOrVector, Semantics, Size, Unequal, Vector,
};
use super::Measure::{self, Column, Component, Count, Rows, Storage, Type, Width};
use super::*;

const VALUES: Demand = ScalarOrVector(Scalars::ANY);
const NUMBER: Demand = Scalar(Scalars::NUMBER);
const FOUR_UINTS: [Demand; 2] = [Vector(Scalars::UNSIGNED), OneOf(Count, &[4])];
const THREE: Demand = OneOf(Count, &[3]);
const GENERIC: Demand = Pointer(&[StorageClass::Generic]);
const SPECIFIC: Demand = Pointer(&[
    StorageClass::Workgroup,
    StorageClass::CrossWorkgroup,
    StorageClass::Function,
]);
const SHARED: Demand = Pointer(&[StorageClass::Workgroup, StorageClass::CrossWorkgroup]);
const EVENT: Demand = Is(Op::TypeEvent);
const PIPE: Demand = Is(Op::TypePipe);
const RESERVATION: Demand = Is(Op::TypeReserveId);
const SAME_POINTEE: Demand = Equal(Measure::Pointee, R, Measure::Pointee);
const TO_RESULT: Demand = Pointee(&[RESULT]);
const TO_FLAG: Demand = Pointee(&[INT, BITS_32]);

/// Empty for an opcode that has no signature here.
#[rustfmt::skip]
pub(in crate::verify) fn of_opcode(op: Op) -> Signature {
    match op {
        // Arithmetic and bits.
        Op::FNegate | Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem | Op::FMod
            => signature!([FLOATS, Ieee] <- [RESULT] [RESULT]),
        Op::UDiv | Op::UMod => signature!([UINTS] <- [RESULT] [RESULT]),
        Op::SNegate | Op::IAdd | Op::ISub | Op::IMul | Op::SDiv | Op::SRem | Op::SMod
        | Op::BitwiseOr | Op::BitwiseXor | Op::BitwiseAnd | Op::Not
            => signature!([INTS] <- [INTS, SAME_COUNT, SAME_WIDTH] [INTS, SAME_COUNT, SAME_WIDTH]),
        Op::ShiftRightLogical | Op::ShiftRightArithmetic | Op::ShiftLeftLogical
            => signature!([INTS] <- [INTS, SAME_COUNT, SAME_WIDTH] [INTS, SAME_COUNT]),
        Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended
            => signature!([Pair(&[UINTS], &[MEMBER])] <- [MEMBER] [MEMBER]),
        Op::SMulExtended => signature!([Pair(&[INTS], &[MEMBER])] <- [MEMBER] [MEMBER]),
        Op::BitFieldInsert => signature!([INTS] <- [RESULT] [RESULT] [INT] [INT]),
        Op::BitFieldSExtract | Op::BitFieldUExtract | Op::BitReverse
            => signature!([INTS] <- [RESULT] [INT] [INT]),
        Op::BitCount => signature!([INTS] <- [INTS, SAME_COUNT]),

        // Vectors and matrices.
        Op::Dot => signature!([FLOAT] <- [FLOAT_VECTOR, SAME_COMPONENT] [FIRST]),
        Op::SDot | Op::SUDot | Op::SDotAccSat | Op::SUDotAccSat
            => signature!([INT] <- [INTS] [INTS, Equal(Count, A, Count), Equal(Width, A, Width)]),
        Op::UDot | Op::UDotAccSat => signature!([UINT] <- [INTS] [FIRST]),
        Op::VectorTimesScalar => signature!([FLOAT_VECTOR] <- [RESULT] [RESULT_SCALAR]),
        Op::MatrixTimesScalar => signature!([MATRIX] <- [RESULT] [RESULT_SCALAR]),
        Op::VectorTimesMatrix => signature!([FLOAT_VECTOR] <-
            [FLOAT_VECTOR, SAME_COMPONENT]
            [MATRIX, SAME_COMPONENT, SAME_COUNT, Equal(Rows, A, Count)]),
        Op::MatrixTimesVector => signature!([FLOAT_VECTOR] <-
            [MATRIX, Equal(Column, R, Type)]
            [FLOAT_VECTOR, SAME_COMPONENT, Equal(Count, A, Count)]),
        Op::MatrixTimesMatrix => signature!([MATRIX, Ieee] <-
            [MATRIX, Equal(Column, R, Column)]
            [MATRIX, SAME_COMPONENT, SAME_COUNT, Equal(Rows, A, Count)]),
        Op::OuterProduct => signature!([MATRIX] <-
            [Equal(Type, R, Column)] [FLOAT_VECTOR, SAME_COMPONENT, SAME_COUNT]),
        Op::Transpose => signature!([MATRIX] <-
            [MATRIX, SAME_COMPONENT, Equal(Rows, R, Count), Equal(Count, R, Rows)]),
        Op::VectorExtractDynamic
            => signature!([Scalar(Scalars::ANY)] <- [Vector(Scalars::ANY), SAME_COMPONENT] [INT]),
        Op::VectorInsertDynamic
            => signature!([Vector(Scalars::ANY)] <- [RESULT] [RESULT_SCALAR] [INT]),
        Op::CopyObject => signature!([NotVoid] <- [RESULT]),

        // Comparisons and logic.
        Op::Any | Op::All => signature!([BOOL] <- [Vector(Scalars::BOOL)]),
        Op::IsNan | Op::IsInf | Op::IsFinite | Op::IsNormal | Op::SignBitSet
            => signature!([BOOLS] <- [FLOATS, Ieee, SAME_COUNT]),
        Op::FOrdEqual | Op::FUnordEqual | Op::FOrdNotEqual | Op::FUnordNotEqual
        | Op::FOrdLessThan | Op::FUnordLessThan | Op::FOrdGreaterThan | Op::FUnordGreaterThan
        | Op::FOrdLessThanEqual | Op::FUnordLessThanEqual | Op::FOrdGreaterThanEqual
        | Op::FUnordGreaterThanEqual | Op::LessOrGreater | Op::Ordered | Op::Unordered
            => signature!([BOOLS] <- [FLOATS, SAME_COUNT] [FIRST]),
        Op::IEqual | Op::INotEqual | Op::UGreaterThan | Op::SGreaterThan | Op::UGreaterThanEqual
        | Op::SGreaterThanEqual | Op::ULessThan | Op::SLessThan | Op::ULessThanEqual
        | Op::SLessThanEqual
            => signature!([BOOLS] <- [INTS, SAME_COUNT] [INTS, SAME_COUNT, Equal(Width, A, Width)]),
        Op::LogicalEqual | Op::LogicalNotEqual | Op::LogicalOr | Op::LogicalAnd | Op::LogicalNot
            => signature!([BOOLS] <- [RESULT] [RESULT]),
        Op::Select => signature!([] <- [BOOLS] [RESULT] [RESULT]),

        // Conversions.
        Op::ConvertFToU => signature!([UINTS] <- [FLOATS, SAME_COUNT]),
        Op::ConvertFToS => signature!([INTS] <- [FLOATS, SAME_COUNT]),
        Op::ConvertSToF | Op::ConvertUToF => signature!([FLOATS] <- [INTS, SAME_COUNT]),
        Op::UConvert => signature!([UINTS] <- [INTS, SAME_COUNT, Unequal(Width, R)]),
        Op::SConvert => signature!([INTS] <- [INTS, SAME_COUNT, Unequal(Width, R)]),
        Op::FConvert => signature!([FLOATS] <- [FLOATS, SAME_COUNT, Unequal(Component, R)]),
        Op::QuantizeToF16 => signature!([FLOATS, BITS_32] <- [RESULT]),
        Op::SatConvertSToU | Op::SatConvertUToS => signature!([INTS] <- [INTS, SAME_COUNT]),
        Op::ConvertPtrToU => signature!([UINT] <- [POINTER]),
        Op::ConvertUToPtr => signature!([POINTER] <- [INT]),
        Op::PtrCastToGeneric => signature!([GENERIC] <- [SPECIFIC, SAME_POINTEE]),
        Op::GenericCastToPtr | Op::GenericCastToPtrExplicit
            => signature!([SPECIFIC] <- [GENERIC, SAME_POINTEE]),

        // Stages.
        Op::DPdx | Op::DPdy | Op::Fwidth | Op::DPdxFine | Op::DPdyFine | Op::FwidthFine
        | Op::DPdxCoarse | Op::DPdyCoarse | Op::FwidthCoarse
            => signature!([FLOATS, BITS_32] <- [RESULT]),
        Op::EmitStreamVertex | Op::EndStreamPrimitive => signature!([] <- [INT, Constant]),
        Op::IsHelperInvocationEXT => signature!([BOOL] <-),
        Op::ImageSparseTexelsResident => signature!([BOOL] <- [INT]),
        Op::TraceRayKHR => signature!([] <-
            [Is(Op::TypeAccelerationStructureKHR)]
            [INT, BITS_32] [INT, BITS_32] [INT, BITS_32] [INT, BITS_32] [INT, BITS_32]
            [FLOAT_VECTOR, THREE, BITS_32] [FLOAT, BITS_32]
            [FLOAT_VECTOR, THREE, BITS_32] [FLOAT, BITS_32]
            [Pointer(&[StorageClass::RayPayloadKHR, StorageClass::IncomingRayPayloadKHR])]),
        Op::ExecuteCallableKHR => signature!([] <-
            [UINT, BITS_32]
            [Pointer(&[StorageClass::CallableDataKHR, StorageClass::IncomingCallableDataKHR])]),
        Op::ReportIntersectionKHR => signature!([BOOL] <- [FLOAT, BITS_32] [UINT, BITS_32]),
        Op::SetMeshOutputsEXT | Op::EmitMeshTasksEXT
            => signature!([] <- [UINT, BITS_32] [UINT, BITS_32] [UINT, BITS_32]),
        Op::ConvertUToAccelerationStructureKHR
            => signature!([Is(Op::TypeAccelerationStructureKHR)] <- [UINTS]),
        Op::AssumeTrueKHR => signature!([] <- [BOOL]),
        Op::ExpectKHR => signature!([VALUES] <- [RESULT] [RESULT]),

        // Atomic operations and barriers.
        Op::AtomicLoad | Op::AtomicExchange
            => signature!([NUMBER, Ieee] <- [POINTER, TO_RESULT] [MemoryScope] [Semantics] [RESULT]),
        Op::AtomicStore => signature!([] <-
            [POINTER, Pointee(&[Equal(Type, TypeSource::Operand(3), Type)])]
            [MemoryScope] [Semantics] [NUMBER]),
        Op::AtomicIIncrement | Op::AtomicIDecrement | Op::AtomicIAdd | Op::AtomicISub
        | Op::AtomicSMin | Op::AtomicUMin | Op::AtomicSMax | Op::AtomicUMax | Op::AtomicAnd
        | Op::AtomicOr | Op::AtomicXor
            => signature!([INT] <- [POINTER, TO_RESULT] [MemoryScope] [Semantics] [RESULT]),
        Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT
            => signature!([FLOAT, Ieee] <- [POINTER, TO_RESULT] [MemoryScope] [Semantics] [RESULT]),
        Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => signature!([INT] <-
            [POINTER, TO_RESULT] [MemoryScope] [Semantics] [Semantics] [RESULT] [RESULT]),
        Op::AtomicFlagTestAndSet
            => signature!([BOOL] <- [Is(Op::TypePointer), TO_FLAG] [MemoryScope] [Semantics]),
        Op::AtomicFlagClear
            => signature!([] <- [Is(Op::TypePointer), TO_FLAG] [MemoryScope] [Semantics]),
        Op::ControlBarrier => signature!([] <- [ExecutionScope] [MemoryScope] [Semantics]),
        Op::MemoryBarrier => signature!([] <- [MemoryScope] [Semantics]),
        Op::NamedBarrierInitialize => signature!([Is(Op::TypeNamedBarrier)] <- [INT, BITS_32]),
        Op::MemoryNamedBarrier
            => signature!([] <- [Is(Op::TypeNamedBarrier)] [MemoryScope] [Semantics]),

                // Groups and pipes.
        Op::GroupAll | Op::GroupAny => signature!([BOOL] <- [] [BOOL]),
        Op::GroupBroadcast => signature!([VALUES] <- [] [RESULT]),
        Op::GroupIAdd | Op::GroupUMin | Op::GroupSMin | Op::GroupUMax | Op::GroupSMax
            => signature!([INTS] <- [] [] [RESULT]),
        Op::GroupFAdd | Op::GroupFMin | Op::GroupFMax => signature!([FLOATS] <- [] [] [RESULT]),
        Op::GroupAsyncCopy => signature!([EVENT] <-
            [] [SHARED, Pointee(&[NUMBERS])]
            [SHARED, Unequal(Storage, B), Equal(Measure::Pointee, B, Measure::Pointee)]
            [Size] [Size] [EVENT]),
        Op::GroupWaitEvents => signature!([] <- [] [INT, BITS_32] [POINTER, Pointee(&[EVENT])]),
        Op::ReadPipe | Op::WritePipe
            => signature!([INT, BITS_32] <- [PIPE] [GENERIC] [INT, BITS_32] [INT, BITS_32]),
        Op::ReservedReadPipe | Op::ReservedWritePipe => signature!([INT, BITS_32] <-
            [PIPE] [RESERVATION] [INT, BITS_32] [GENERIC] [INT, BITS_32] [INT, BITS_32]),
        Op::ReserveReadPipePackets | Op::ReserveWritePipePackets
            => signature!([RESERVATION] <- [PIPE] [INT, BITS_32] [INT, BITS_32] [INT, BITS_32]),
        Op::GroupReserveReadPipePackets | Op::GroupReserveWritePipePackets
            => signature!([RESERVATION] <- [] [PIPE] [INT, BITS_32] [INT, BITS_32] [INT, BITS_32]),
        Op::CommitReadPipe | Op::CommitWritePipe
            => signature!([] <- [PIPE] [RESERVATION] [INT, BITS_32] [INT, BITS_32]),
        Op::GroupCommitReadPipe | Op::GroupCommitWritePipe
            => signature!([] <- [] [PIPE] [RESERVATION] [INT, BITS_32] [INT, BITS_32]),
        Op::GetNumPipePackets | Op::GetMaxPipePackets
            => signature!([INT, BITS_32] <- [PIPE] [INT, BITS_32] [INT, BITS_32]),
        Op::IsValidReserveId => signature!([BOOL] <- [RESERVATION]),

        // Subgroups.
        Op::GroupNonUniformElect | Op::GroupNonUniformAll | Op::GroupNonUniformAny
            => signature!([BOOL] <- [ExecutionScope] [BOOL]),
        Op::GroupNonUniformAllEqual => signature!([BOOL] <- [ExecutionScope] [VALUES, Ieee]),
        Op::GroupNonUniformBroadcast | Op::GroupNonUniformBroadcastFirst
        | Op::GroupNonUniformShuffle | Op::GroupNonUniformShuffleXor | Op::GroupNonUniformShuffleUp
        | Op::GroupNonUniformShuffleDown | Op::GroupNonUniformQuadBroadcast
        | Op::GroupNonUniformRotateKHR
            => signature!([VALUES, Ieee] <- [ExecutionScope] [RESULT] [UINT] [UINT, Constant]),
        Op::GroupNonUniformQuadSwap
            => signature!([VALUES, Ieee] <- [ExecutionScope] [RESULT] [UINT, Constant]),
        Op::GroupNonUniformBallot => &[&FOUR_UINTS, &[ExecutionScope], &[BOOL]],
        Op::GroupNonUniformInverseBallot | Op::GroupNonUniformBallotBitExtract
            => &[&[BOOL], &[ExecutionScope], &FOUR_UINTS, &[UINT]],
        Op::GroupNonUniformBallotBitCount => &[&[UINT], &[ExecutionScope], &[], &FOUR_UINTS],
        Op::GroupNonUniformBallotFindLSB | Op::GroupNonUniformBallotFindMSB
            => &[&[UINT], &[ExecutionScope], &FOUR_UINTS],
        Op::GroupNonUniformIAdd | Op::GroupNonUniformIMul | Op::GroupNonUniformSMin
        | Op::GroupNonUniformSMax | Op::GroupNonUniformBitwiseAnd | Op::GroupNonUniformBitwiseOr
        | Op::GroupNonUniformBitwiseXor
            => signature!([INTS] <- [ExecutionScope] [] [RESULT]),
        Op::GroupNonUniformUMin | Op::GroupNonUniformUMax
            => signature!([UINTS] <- [ExecutionScope] [] [RESULT]),
        Op::GroupNonUniformFAdd | Op::GroupNonUniformFMul | Op::GroupNonUniformFMin
        | Op::GroupNonUniformFMax
            => signature!([FLOATS] <- [ExecutionScope] [] [RESULT]),
        Op::GroupNonUniformLogicalAnd | Op::GroupNonUniformLogicalOr
        | Op::GroupNonUniformLogicalXor
            => signature!([BOOLS] <- [ExecutionScope] [] [RESULT]),
        _ => extensions::of_opcode(op),
    }
}
