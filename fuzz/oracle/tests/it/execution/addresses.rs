//! Modules that load and store through buffer addresses.

use spvtrip_codec::{Module, deserialize, serialize};
use spvtrip_oracle::execute::Semantics;
use spvtrip_oracle::{Case, VerdictKind};

use super::{assert_differs, module, runner, summary};
use crate::cases::{case, verdict};

/// A shader whose push constants hold an `%address`, with `%word` pointing there, and a pointer `%head`
/// to a node. A node is a word at 0, a pointer to a node at 8, and words 8 bytes apart from 16.
/// `%callee` stores 7 through `%a` and then 1 through `%b`.
fn shader(decorations: &str, body: &str) -> Module {
    module(&format!(
        r#"OpCapability Shader; OpCapability Int64; OpCapability PhysicalStorageBufferAddresses
           OpMemoryModel PhysicalStorageBuffer64 GLSL450; OpEntryPoint GLCompute %main "main" %push
           OpExecutionMode %main LocalSize 1 1 1
           OpDecorate %constants Block; OpMemberDecorate %constants 0 Offset 0; OpMemberDecorate %constants 1 Offset 8
           OpDecorate %node Block; OpMemberDecorate %node 0 Offset 0; OpMemberDecorate %node 1 Offset 8
           OpMemberDecorate %node 2 Offset 16; OpDecorate %words ArrayStride 8; OpDecorate %pu ArrayStride 4
           {decorations}
           OpTypeForwardPointer %pnode PhysicalStorageBuffer
           %void = OpTypeVoid; %u = OpTypeInt 32 0; %u64 = OpTypeInt 64 0; %pair = OpTypeVector %u 2
           %words = OpTypeRuntimeArray %u; %node = OpTypeStruct %u %pnode %words
           %pnode = OpTypePointer PhysicalStorageBuffer %node; %ppnode = OpTypePointer PhysicalStorageBuffer %pnode
           %pu = OpTypePointer PhysicalStorageBuffer %u; %pu64 = OpTypePointer PhysicalStorageBuffer %u64
           %constants = OpTypeStruct %u64 %pnode; %pconstants = OpTypePointer PushConstant %constants
           %push = OpVariable %pconstants PushConstant; %holder = OpTypePointer Function %pu
           %c0 = OpConstant %u 0; %c1 = OpConstant %u 1; %c2 = OpConstant %u 2; %c6 = OpConstant %u 6; %c7 = OpConstant %u 7
           %minus1 = OpConstant %u 0xFFFFFFFF; %large = OpConstant %u 0x40000000; %undefined = OpUndef %u
           %l0 = OpConstant %u64 0; %l2 = OpConstant %u64 2; %l24 = OpConstant %u64 24; %fixed = OpConstant %u64 0x100000040
           %fn = OpTypeFunction %void; %fn2 = OpTypeFunction %void %pu %pu
           %callee = OpFunction %void None %fn2; %a = OpFunctionParameter %pu; %b = OpFunctionParameter %pu; %start = OpLabel
           OpStore %a %c7 Aligned 4; OpStore %b %c1 Aligned 4; OpReturn; OpFunctionEnd
           %main = OpFunction %void None %fn; %entry = OpLabel; %variable = OpVariable %holder Function
           %all = OpLoad %constants %push; %address = OpCompositeExtract %u64 %all 0; %head = OpCompositeExtract %pnode %all 1
           %word = OpConvertUToPtr %pu %address
           {body}; OpReturn; OpFunctionEnd"#
    ))
}

fn outcome(decorations: &str, before: &str, after: &str) -> String {
    let [input, output] = [before, after].map(|body| shader(decorations, body));
    summary(&input, &output, Semantics::default())
}

/// Stores 7 through the `%p` that `pointer` defines.
fn store(pointer: &str) -> String {
    format!("{pointer}; OpStore %p %c7 Aligned 4")
}

#[test]
fn a_report_names_the_address() {
    let at_fixed = |value| format!("%p = OpConvertUToPtr %pu %fixed; OpStore %p {value} Aligned 4");
    assert_eq!(outcome("", &at_fixed("%c7"), &at_fixed("%c7")), "Same");
    assert_eq!(
        outcome("", &at_fixed("%c7"), &at_fixed("%c1")),
        "on counting words, the u32 at address 0x100000040: expected 7, found 1"
    );
}

#[test]
fn a_lost_store_and_an_added_store_differ_but_storing_the_same_word_does_not() {
    let seven = "OpStore %word %c7 Aligned 4";
    assert_differs(&outcome("", seven, ""));
    assert_differs(&outcome("", "", seven));
    let back =
        "%p = OpConvertUToPtr %pu %fixed; %x = OpLoad %u %p Aligned 4; OpStore %p %x Aligned 4";
    assert_eq!(outcome("", back, ""), "no-result");
}

#[test]
fn a_load_that_moves_past_a_store_to_its_address_is_caught() {
    let input = deserialize(&case("execution/two-pointers-one-address").words).unwrap();
    assert_eq!(summary(&input, &input, Semantics::default()), "Same");
    let mut output = input.clone();
    // The load of the old word, and the store after it.
    output.functions[0].blocks[0].body.swap(4, 5);
    assert_differs(&summary(&input, &output, Semantics::default()));
}

#[test]
fn chains_casts_and_arithmetic_reach_the_same_address() {
    let by_sum = store("%sum = OpIAdd %u64 %address %l24; %p = OpConvertUToPtr %pu %sum");
    for pointer in [
        "%p = OpPtrAccessChain %pu %word %c6",
        "%n = OpBitcast %pnode %word; %p = OpAccessChain %pu %n %c2 %c1",
        "%v = OpBitcast %pair %address; %n = OpBitcast %pnode %v; %p = OpAccessChain %pu %n %c2 %c1",
        "%q = OpPtrAccessChain %pu %word %c7; %p = OpPtrAccessChain %pu %q %minus1",
        "%q = OpPtrAccessChain %pu %word %c6; %v = OpBitcast %pair %q; %l = OpBitcast %u64 %v; %p = OpBitcast %pu %l",
        "%q = OpPtrAccessChain %pu %word %c6; %l = OpConvertPtrToU %u64 %q; %p = OpConvertUToPtr %pu %l",
        "%q = OpPtrAccessChain %pu %word %c6; OpStore %variable %q; %p = OpLoad %pu %variable",
    ] {
        assert_eq!(outcome("", &store(pointer), &by_sum), "Same", "{pointer}");
        assert_differs(&outcome(
            "",
            &store(pointer),
            &store("%p = OpPtrAccessChain %pu %word %c7"),
        ));
    }
}

#[test]
fn a_pointer_in_memory_is_its_address() {
    let link = "%link = OpAccessChain %ppnode %head %c1; %bits = OpBitcast %pu64 %link";
    let as_pointer = store(&format!(
        "{link}; %n = OpLoad %pnode %link Aligned 8; %p = OpAccessChain %pu %n %c0"
    ));
    let as_number = store(&format!(
        "{link}; %l = OpLoad %u64 %bits Aligned 8; %p = OpConvertUToPtr %pu %l"
    ));
    assert_eq!(outcome("", &as_pointer, &as_number), "Same");
    assert_differs(&outcome(
        "",
        &as_pointer,
        &store("%p = OpAccessChain %pu %head %c0"),
    ));

    let set = |node| format!("{link}; %n = OpBitcast %pnode %word; OpStore %link {node} Aligned 8");
    assert_eq!(
        outcome(
            "",
            &set("%n"),
            &format!("{link}; OpStore %bits %address Aligned 8")
        ),
        "Same"
    );
    assert_differs(&outcome("", &set("%n"), &set("%head")));
}

#[test]
fn an_access_that_no_buffer_could_serve_is_undefined() {
    let fixed = "%q = OpConvertUToPtr %pu %fixed";
    for body in [
        store("%p = OpConvertUToPtr %pu %l0"),
        store("%n = OpConvertUToPtr %pnode %l0; %p = OpAccessChain %pu %n %c2 %c0"),
        store("%odd = OpIAdd %u64 %fixed %l2; %p = OpConvertUToPtr %pu %odd"),
        store("%p = OpAccessChain %pu %head %c2 %minus1"),
        store("%p = OpPtrAccessChain %pu %word %large"),
        format!("{fixed}; OpStore %q %c7 Aligned 128"),
        format!("{fixed}; OpCopyMemory %word %q Aligned 4 Aligned 128"),
        format!("{fixed}; OpStore %q %undefined Aligned 4"),
    ] {
        assert_eq!(outcome("", &body, ""), "undefined", "{body}");
    }
    assert_differs(&outcome(
        "",
        &format!("{fixed}; OpStore %q %c7 Aligned 64"),
        "",
    ));
}

#[test]
fn parameters_may_alias_only_if_both_say_so() {
    let call = |second| {
        format!(
            "%next = OpPtrAccessChain %pu %word %c1; %r = OpFunctionCall %void %callee %word {second}"
        )
    };
    let reordered = "OpStore %word %c7 Aligned 4";
    let decorated = |b| format!("OpDecorate %a Aliased; OpDecorate %b {b}");
    assert_differs(&outcome(&decorated("Aliased"), &call("%word"), reordered));
    assert_eq!(
        outcome(&decorated("Restrict"), &call("%word"), reordered),
        "undefined"
    );
    assert_differs(&outcome(&decorated("Restrict"), &call("%next"), reordered));
}

#[test]
fn a_pointer_in_a_variable_may_alias_only_if_the_variable_says_so() {
    let held = store("OpStore %variable %word; %p = OpLoad %pu %variable");
    let also_directly = format!("{held}; %x = OpLoad %u %word Aligned 4");
    let also_held = format!("{held}; %q = OpLoad %pu %variable; %x = OpLoad %u %q Aligned 4");
    let restrict = "OpDecorate %variable RestrictPointer";
    assert_differs(&outcome(
        "OpDecorate %variable AliasedPointer",
        &also_directly,
        "",
    ));
    assert_eq!(outcome(restrict, &also_directly, ""), "undefined");
    assert_differs(&outcome(restrict, &also_held, ""));
}

#[test]
fn a_restrict_or_non_writable_member_is_not_written_through_another_pointer() {
    let body = "%n = OpConvertUToPtr %pnode %address; %p = OpAccessChain %pu %n %c0
                OpStore %word %c7 Aligned 4; %x = OpLoad %u %p Aligned 4";
    assert_differs(&outcome("", body, ""));
    for promise in ["Restrict", "NonWritable"] {
        let decoration = format!("OpMemberDecorate %node 0 {promise}");
        assert_eq!(outcome(&decoration, body, ""), "undefined");
    }
}

#[test]
fn an_output_that_writes_without_end_runs_out_of_device_memory() {
    let endless = "OpBranch %loop; %loop = OpLabel; %p = OpPhi %pu %word %entry %q %loop; OpStore %p %c7 Aligned 4
                   %q = OpPtrAccessChain %pu %p %c1; OpBranch %loop; %dead = OpLabel";
    // Each step of the input earns the output a hundred.
    let slow: String = (0..2000).map(|_| "OpStore %word %c7 Aligned 4;").collect();
    let fixed = |body: &str| {
        format!(
            "%start_at = OpConvertUToPtr %pu %fixed; {}",
            body.replace("%word", "%start_at")
        )
    };
    assert_eq!(outcome("", &fixed(&slow), &fixed(endless)), "unsupported");
}

#[test]
fn a_subject_that_runs_modules_is_given_no_address_to_follow() {
    let decorations =
        "OpDecorate %variable AliasedPointer; OpDecorate %a Aliased; OpDecorate %b Aliased";
    let words = serialize(&shader(decorations, "OpStore %word %c7 Aligned 4"));
    assert_eq!(
        verdict(&runner(), &Case::new(words)).kind,
        VerdictKind::Unjudged
    );
}
