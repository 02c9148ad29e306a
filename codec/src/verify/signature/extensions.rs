//! The signatures of ray queries, and of the other instructions that extensions add to the core.

use super::Demand::{Constant, ExecutionScope, Is, OneOf, Pointee, Vector};
use super::Measure::{Count, Rows};
use super::*;

const QUERY: &[Demand] = &[POINTER, Pointee(&[Is(Op::TypeRayQueryKHR)])];
const WORD: &[Demand] = &[INT, BITS_32];
const SINGLE: &[Demand] = &[FLOAT, BITS_32];
const POINT: &[Demand] = &[FLOAT_VECTOR, OneOf(Count, &[3]), BITS_32];
/// Which of a query's intersections is meant.
const WHICH: &[Demand] = &[INT, BITS_32, Constant];

/// Empty for an opcode that has no signature here.
#[rustfmt::skip]
pub(super) fn of_opcode(op: Op) -> Signature {
    match op {
        Op::RayQueryInitializeKHR
            => &[&[], QUERY, &[Is(Op::TypeAccelerationStructureKHR)], WORD, WORD, POINT, SINGLE, POINT, SINGLE],
        Op::RayQueryTerminateKHR | Op::RayQueryConfirmIntersectionKHR
        | Op::RayQueryGenerateIntersectionKHR
            => &[&[], QUERY, SINGLE],
        Op::RayQueryProceedKHR | Op::RayQueryGetIntersectionCandidateAABBOpaqueKHR
        | Op::RayQueryGetIntersectionFrontFaceKHR
            => &[&[BOOL], QUERY, WHICH],
        Op::RayQueryGetRayTMinKHR | Op::RayQueryGetIntersectionTKHR => &[SINGLE, QUERY, WHICH],
        Op::RayQueryGetRayFlagsKHR | Op::RayQueryGetIntersectionTypeKHR
        | Op::RayQueryGetIntersectionInstanceCustomIndexKHR | Op::RayQueryGetIntersectionInstanceIdKHR
        | Op::RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR
        | Op::RayQueryGetIntersectionGeometryIndexKHR | Op::RayQueryGetIntersectionPrimitiveIndexKHR
            => &[WORD, QUERY, WHICH],
        Op::RayQueryGetWorldRayDirectionKHR | Op::RayQueryGetWorldRayOriginKHR
        | Op::RayQueryGetIntersectionObjectRayDirectionKHR | Op::RayQueryGetIntersectionObjectRayOriginKHR
            => &[POINT, QUERY, WHICH],
        Op::RayQueryGetIntersectionBarycentricsKHR
            => &[&[FLOAT_VECTOR, OneOf(Count, &[2]), BITS_32], QUERY, WHICH],
        Op::RayQueryGetIntersectionObjectToWorldKHR | Op::RayQueryGetIntersectionWorldToObjectKHR
            => &[&[MATRIX, OneOf(Count, &[4]), OneOf(Rows, &[3]), BITS_32], QUERY, WHICH],
        Op::RayQueryGetIntersectionTriangleVertexPositionsKHR => &[&[Is(Op::TypeArray)], QUERY, WHICH],

        Op::SubgroupBallotKHR => signature!([Vector(Scalars::INT), OneOf(Count, &[4]), BITS_32] <- [BOOL]),
        Op::SubgroupAllKHR | Op::SubgroupAnyKHR | Op::GroupNonUniformQuadAllKHR
        | Op::GroupNonUniformQuadAnyKHR
            => signature!([BOOL] <- [BOOL]),
        Op::SubgroupAllEqualKHR => signature!([BOOL] <-),
        Op::SubgroupFirstInvocationKHR | Op::SubgroupReadInvocationKHR => signature!([] <- [RESULT] [INT]),
        Op::GroupIMulKHR | Op::GroupBitwiseAndKHR | Op::GroupBitwiseOrKHR | Op::GroupBitwiseXorKHR
        | Op::GroupIAddNonUniformAMD | Op::GroupUMinNonUniformAMD | Op::GroupSMinNonUniformAMD
        | Op::GroupUMaxNonUniformAMD | Op::GroupSMaxNonUniformAMD
            => signature!([INTS] <- [ExecutionScope] [] [RESULT]),
        Op::GroupFMulKHR | Op::GroupFAddNonUniformAMD | Op::GroupFMinNonUniformAMD
        | Op::GroupFMaxNonUniformAMD
            => signature!([FLOATS] <- [ExecutionScope] [] [RESULT]),
        Op::GroupLogicalAndKHR | Op::GroupLogicalOrKHR | Op::GroupLogicalXorKHR
            => signature!([BOOLS] <- [ExecutionScope] [] [RESULT]),

        Op::ArithmeticFenceEXT => signature!([FLOATS] <- [RESULT]),
        Op::ColorAttachmentReadEXT => signature!([NUMBERS] <- [Is(Op::TypeImage)] [INT]),
        Op::DepthAttachmentReadEXT => &[SINGLE, &[INT]],
        Op::StencilAttachmentReadEXT => &[WORD, &[INT]],
        _ => &[],
    }
}
