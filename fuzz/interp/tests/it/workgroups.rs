//! Several invocations: races, barriers, atomics and subgroups.

use spvtrip_interp::Inputs;

use crate::program::Program;

/// The first word after eight invocations in subgroups of four. `%i` is an invocation's index, `%mine`
/// and `%next` point into workgroup memory, and the first invocation stores the `%x` that `body` defines.
fn result(body: &str) -> String {
    let body = format!(
        "%i = OpLoad %u %index; %j = OpBitwiseXor %u %i %c1; %k = OpBitwiseXor %u %i %c4
         %mine = OpAccessChain %pw %shared %i; %next = OpAccessChain %pw %shared %j
         %far = OpAccessChain %pw %shared %k; %common = OpAccessChain %pu %buffer %c0 %c1
         %is_first = OpIEqual %bool %i %c0; {body}
         OpSelectionMerge %end None; OpBranchConditional %is_first %tell %end
         %tell = OpLabel; OpStore %out %x; OpBranch %end; %end = OpLabel"
    );
    let program = Program {
        more_invocations: 7,
        capabilities: "OpCapability GroupNonUniformArithmetic; OpCapability GroupNonUniformShuffle
                       OpCapability GroupNonUniformBallot",
        interface: "%index",
        decorations: "OpDecorate %index BuiltIn LocalInvocationIndex",
        globals: "%c4 = OpConstant %u 4; %c8 = OpConstant %u 8; %array = OpTypeArray %u %c8
                  %pa = OpTypePointer Workgroup %array; %pw = OpTypePointer Workgroup %u
                  %shared = OpVariable %pa Workgroup; %pi = OpTypePointer Input %u; %index = OpVariable %pi Input
                  %orders_shared = OpConstant %u 0x108; %orders_buffers = OpConstant %u 0x48",
        body: &body,
        ..Program::default()
    };
    let mut inputs = Inputs::default();
    inputs.subgroup_size = Some(4);
    program.result_with(inputs)
}

const RACE: &str = "a data race";

#[test]
fn a_barrier_orders_only_its_own_memory_and_its_own_scope() {
    for (barrier, pointer, expected) in [
        ("%c2 %c2 %orders_shared", "%next", "00000001"),
        ("%c2 %c2 %orders_shared", "%far", "00000004"),
        ("%c2 %c2 %orders_buffers", "%next", RACE),
        ("%c2 %c2 %c0", "%next", RACE),
        ("%c3 %c3 %orders_shared", "%next", "00000001"),
        ("%c3 %c3 %orders_shared", "%far", RACE),
    ] {
        let body =
            format!("OpStore %mine %i; OpControlBarrier {barrier}; %x = OpLoad %u {pointer}");
        assert_eq!(result(&body), expected, "{body}");
    }
}

#[test]
fn accesses_race_unless_they_are_apart_or_all_read_or_all_are_atomic() {
    for (body, expected) in [
        ("OpStore %mine %j; %x = OpLoad %u %mine", "00000001"),
        ("%x = OpLoad %u %common", "07060504"),
        ("OpStore %mine %i; %x = OpLoad %u %next", RACE),
        ("OpStore %common %i; %x = OpCopyObject %u %i", RACE),
        (
            "%old = OpAtomicIAdd %u %common %c1 %c0 %c1; %x = OpLoad %u %common",
            RACE,
        ),
        // A write must also wait for the reads before it.
        (
            "OpStore %mine %i; OpControlBarrier %c2 %c2 %orders_shared; %x = OpLoad %u %next; OpStore %mine %x",
            RACE,
        ),
    ] {
        assert_eq!(result(body), expected, "{body}");
    }
}

#[test]
fn what_depends_on_the_order_of_atomics_is_inexact() {
    let total = "OpControlBarrier %c2 %c2 %orders_buffers; %x = OpLoad %u %common";
    for (atomic, expected) in [
        ("IAdd", "07060520"),
        ("UMin", "00000000"),
        ("Exchange", "????????"),
    ] {
        let body = format!("%old = OpAtomic{atomic} %u %common %c1 %c0 %i; {total}");
        assert_eq!(result(&body), expected, "{atomic}");
    }
    assert_eq!(
        result("%x = OpAtomicIAdd %u %common %c1 %c0 %c1"),
        "????????"
    );
    assert_eq!(
        result("OpStore %mine %c3; %x = OpAtomicIAdd %u %mine %c2 %c0 %c1"),
        "00000003"
    );
}

#[test]
fn a_subgroup_operation_sees_its_own_subgroup() {
    for (operation, expected) in [
        ("IAdd %u %c3 Reduce %i", "00000006"),
        ("IAdd %u %c3 InclusiveScan %k", "00000004"),
        ("IMul %u %c3 ExclusiveScan %k", "00000001"),
        ("UMax %u %c3 Reduce %k", "00000007"),
        ("Broadcast %u %c3 %k %c2", "00000006"),
        ("ShuffleXor %u %c3 %i %c3", "00000003"),
        ("Shuffle %u %c3 %i %c4", "uuuuuuuu"),
    ] {
        let body = format!("%x = OpGroupNonUniform{operation}");
        assert_eq!(result(&body), expected, "{operation}");
    }
}

#[test]
fn a_subgroup_that_has_branched_apart_is_exact_again_only_after_the_merge() {
    let branched = |inside: &str, after: &str| {
        result(&format!(
            "%is_low = OpULessThan %bool %i %c2; OpSelectionMerge %merge None; OpBranchConditional %is_low %low %merge
             %low = OpLabel; %inside = {inside}; OpBranch %merge
             %merge = OpLabel; %phi = OpPhi %u %inside %low %c0 %entry; %x = {after}"
        ))
    };
    let sum = "OpGroupNonUniformIAdd %u %c3 Reduce";
    assert_eq!(
        branched(&format!("{sum} %j"), "OpCopyObject %u %phi"),
        "????????"
    );
    assert_eq!(
        branched("OpCopyObject %u %c3", &format!("{sum} %phi")),
        "00000006"
    );
}
