//! A relaxed value excuses a difference in itself, and in nothing else.

use spvtrip_codec::Module;
use spvtrip_oracle::execute::Semantics;

use super::{module, summary};

/// A shader that stores `%a` and `%b`, which `ops` compute from the first word. `relaxed` are decorated.
fn shader(relaxed: &[&str], [a, b]: [&str; 2]) -> Module {
    let decorations = relaxed
        .iter()
        .map(|id| format!("OpDecorate {id} RelaxedPrecision;"));
    let decorations: String = decorations.collect();
    module(&format!(
        r#"OpCapability Shader; OpMemoryModel Logical GLSL450; OpEntryPoint GLCompute %main "main" %buffer
           OpExecutionMode %main LocalSize 1 1 1; {decorations} OpDecorate %block Block
           OpMemberDecorate %block 0 Offset 0; OpMemberDecorate %block 1 Offset 4
           OpDecorate %buffer DescriptorSet 0; OpDecorate %buffer Binding 0
           %void = OpTypeVoid; %fn = OpTypeFunction %void; %u = OpTypeInt 32 0; %block = OpTypeStruct %u %u
           %pblock = OpTypePointer StorageBuffer %block; %pu = OpTypePointer StorageBuffer %u
           %buffer = OpVariable %pblock StorageBuffer; %c0 = OpConstant %u 0; %c1 = OpConstant %u 1
           %large = OpConstant %u 0x10000
           %main = OpFunction %void None %fn; %entry = OpLabel
           %p = OpAccessChain %pu %buffer %c0; %q = OpAccessChain %pu %buffer %c1; %x = OpLoad %u %p
           %a = {a} %u %x %large; %b = {b} %u %x %c1; OpStore %p %a; OpStore %q %b; OpReturn; OpFunctionEnd"#
    ))
}

fn against(relaxed: &[&str], ops: [&str; 2]) -> String {
    summary(
        &shader(&["%a"], ["OpIAdd"; 2]),
        &shader(relaxed, ops),
        Semantics::default(),
    )
}

#[test]
fn the_values_beside_a_relaxed_one_are_still_compared() {
    assert_eq!(against(&["%a"], ["OpISub", "OpIAdd"]), "Same");
    assert_eq!(against(&[], ["OpIAdd", "OpIAdd"]), "Same");
    let wrong =
        "on counting words, the u32 at .1 of the buffer at set 0, binding 0: expected 2, found 0";
    assert_eq!(against(&["%a"], ["OpIAdd", "OpISub"]), wrong);
    assert_eq!(against(&["%a", "%b"], ["OpIAdd", "OpISub"]), wrong);
}

#[test]
fn a_decoration_that_spreads_to_an_exact_value_is_a_difference() {
    assert_eq!(
        against(&["%a", "%b"], ["OpIAdd"; 2]),
        "on small floats, byte 4 of the buffer at set 0, binding 0 is exact after the input, and depends on RelaxedPrecision after the output"
    );
}
