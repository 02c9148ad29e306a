//! A result keeps what the specification asks for, where spirv-val would not miss it.

use spvtrip_codec::disassemble;
use spvtrip_shrink::{Budget, shrink};

use crate::reference::{assemble, is_valid};

const SHADER: &str = r#"
; Version: 1.3
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionModeId %main LocalSizeId %size %size %size
OpDecorate %texture DescriptorSet 0
OpDecorate %texture Binding 0
%void = OpTypeVoid
%fn = OpTypeFunction %void
%float = OpTypeFloat 32
%uint = OpTypeInt 32 0
%vec2 = OpTypeVector %float 2
%vec4 = OpTypeVector %float 4
%image = OpTypeImage %float 2D 0 0 0 1 Unknown
%sampled = OpTypeSampledImage %image
%pointer = OpTypePointer UniformConstant %sampled
%texture = OpVariable %pointer UniformConstant
%size = OpConstant %uint 2
%level = OpConstant %float 1
%at = OpConstantNull %vec2
%first = OpConstant %uint 1
%pair = OpTypeArray %float %size
%pair_pointer = OpTypePointer Private %pair
%float_pointer = OpTypePointer Private %float
%array = OpVariable %pair_pointer Private
%main = OpFunction %void None %fn
%entry = OpLabel
%element = OpAccessChain %float_pointer %array %first
%handle = OpLoad %sampled %texture
%texel = OpImageSampleExplicitLod %vec4 %handle %at Lod %level
OpReturn
OpFunctionEnd
"#;

const KERNEL: &str = r#"
; Version: 1.0
OpCapability Addresses
OpCapability Kernel
OpCapability Int8
OpCapability GenericPointer
OpCapability DeviceEnqueue
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %main "main"
%void = OpTypeVoid
%float = OpTypeFloat 32
%uint = OpTypeInt 32 0
%byte = OpTypeInt 8 0
%pointer = OpTypePointer Generic %byte
%fn = OpTypeFunction %void
%block = OpTypeFunction %void %pointer
%one = OpConstant %uint 1
%null = OpConstantNull %pointer
%invoke = OpFunction %void None %block
%captured = OpFunctionParameter %pointer
%body = OpLabel
OpReturn
OpFunctionEnd
%main = OpFunction %void None %fn
%entry = OpLabel
%size = OpGetKernelWorkGroupSize %uint %invoke %null %one %one
OpReturn
OpFunctionEnd
"#;

fn shrunk_around(module: &str, needed: &[&str]) -> String {
    let test = |words: &[u32]| {
        let assembly = disassemble(words);
        (is_valid(words) && needed.iter().all(|text| assembly.contains(text))).into()
    };
    let shrunk = shrink(&assemble(module), Budget::default(), test, |_| ());
    disassemble(&shrunk.unwrap().best)
}

#[test]
fn explicit_sampling_keeps_its_level_and_a_bound_image() {
    let result = shrunk_around(SHADER, &["OpImageSampleExplicitLod", "OpLoad"]);
    assert!(result.contains(" Lod %"), "{result}");
    assert!(!result.contains("Private"), "{result}");
}

#[test]
fn a_workgroup_size_stays_an_integer() {
    let result = shrunk_around(SHADER, &["LocalSizeId"]);
    assert!(result.contains("OpTypeInt"), "{result}");
    assert!(!result.contains("OpTypeFloat"), "{result}");
}

#[test]
fn a_workgroup_keeps_some_invocations_beside_a_size_that_can_be_specialized() {
    let shader = SHADER
        .replace("LocalSizeId %size", "LocalSizeId %sum")
        .replace(
            "%level =",
            "%sum = OpSpecConstantOp %uint IAdd %size %size\n%level =",
        );
    let result = shrunk_around(&shader, &["LocalSizeId", "OpSpecConstantOp"]);
    let is_zero = |line: &str| {
        line.contains("OpConstantNull") || line.contains("OpConstant ") && line.ends_with(" 0")
    };
    assert!(!result.lines().any(is_zero), "{result}");
}

#[test]
fn an_index_stays_within_its_array() {
    let result = shrunk_around(SHADER, &["OpAccessChain", "OpTypeArray"]);
    let constants = result.matches("= OpConstant").count();
    let has_index = result.contains("OpTypePointer Private %1");
    assert!(has_index && constants >= 2, "{result}");
}

#[test]
fn what_the_validator_does_not_look_at_keeps_its_kinds_of_operands() {
    let result = shrunk_around(KERNEL, &["OpGetKernelWorkGroupSize"]);
    assert!(!result.contains("OpTypeFloat"), "{result}");
    assert!(result.contains("OpFunctionParameter"), "{result}");
}

#[test]
fn a_size_stays_an_integer() {
    let kernel = (KERNEL.replace("Version: 1.0", "Version: 1.1"))
        .replace("%size =", "%bytes = OpSizeOf %uint %null\n%size =");
    let result = shrunk_around(&kernel, &["OpSizeOf", "OpTypeFloat"]);
    assert!(result.contains("OpTypeInt 32"), "{result}");
}

#[test]
fn a_group_keeps_its_scope_and_a_packet_its_size() {
    let kernel = r#"; Version: 1.0
        OpCapability Addresses OpCapability Kernel OpCapability Pipes OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %main "main"
        %void = OpTypeVoid %uint = OpTypeInt 32 0 %in = OpTypePipe ReadOnly %id = OpTypeReserveId
        %fn = OpTypeFunction %void %in
        %workgroup = OpConstant %uint 2 %count = OpConstant %uint 9 %four = OpConstant %uint 4
        %main = OpFunction %void None %fn %pipe = OpFunctionParameter %in %entry = OpLabel
        %reserved = OpGroupReserveReadPipePackets %id %workgroup %pipe %count %four %four
        OpReturn OpFunctionEnd"#;
    let result = shrunk_around(kernel, &["OpGroupReserveReadPipePackets"]);
    let has = |value: &str| {
        (result.lines()).any(|line| line.contains("OpConstant ") && line.ends_with(value))
    };
    assert!(has(" 2") && has(" 4") && !has(" 9"), "{result}");
}

#[test]
fn an_input_of_a_compute_shader_is_a_built_in() {
    let shader = |stage: &str, mode: &str, decoration: &str| {
        format!(
            r#"; Version: 1.3
            OpCapability Shader OpMemoryModel Logical GLSL450
            OpEntryPoint {stage} %main "main" %input OpExecutionMode %main {mode}
            OpDecorate %input {decoration}
            %void = OpTypeVoid %fn = OpTypeFunction %void %uint = OpTypeInt 32 0
            %pointer = OpTypePointer Input %uint %input = OpVariable %pointer Input
            %main = OpFunction %void None %fn %entry = OpLabel %value = OpLoad %uint %input
            OpReturn OpFunctionEnd"#
        )
    };
    let needed = ["OpEntryPoint", "OpLoad", " Input"];
    let fragment = shader("Fragment", "OriginUpperLeft", "Location 0");
    let result = shrunk_around(&fragment, &needed);
    assert!(!result.contains("GLCompute"), "{result}");
    let compute = shader(
        "GLCompute",
        "LocalSize 1 1 1",
        "BuiltIn LocalInvocationIndex",
    );
    let result = shrunk_around(&compute, &needed);
    assert!(result.contains("BuiltIn"), "{result}");
}

#[test]
fn a_pointer_is_still_stepped_by_an_integer() {
    let step = "%next = OpInBoundsPtrAccessChain %pointer %null %one\n%size =";
    let kernel = KERNEL.replace("%size =", step);
    let result = shrunk_around(&kernel, &["OpInBoundsPtrAccessChain", "OpTypeFloat"]);
    assert!(result.contains("OpTypeInt"), "{result}");
}

const BUFFER: &str = r#"
; Version: 1.3
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpDecorate %size BuiltIn WorkgroupSize
OpDecorate %block Block
OpMemberDecorate %block 0 Offset 0
OpMemberDecorate %block 0 RowMajor
OpMemberDecorate %block 0 MatrixStride 16
OpDecorate %buffer DescriptorSet 0
OpDecorate %buffer Binding 0
OpDecorate %buffer Coherent
%void = OpTypeVoid
%fn = OpTypeFunction %void
%float = OpTypeFloat 32
%uint = OpTypeInt 32 0
%uvec3 = OpTypeVector %uint 3
%vec2 = OpTypeVector %float 2
%mat2 = OpTypeMatrix %vec2 2
%block = OpTypeStruct %mat2
%pointer = OpTypePointer StorageBuffer %block
%buffer = OpVariable %pointer StorageBuffer
%one = OpConstant %uint 1
%size = OpConstantComposite %uvec3 %one %one %one
%main = OpFunction %void None %fn
%entry = OpLabel
%all = OpLoad %block %buffer
OpReturn
OpFunctionEnd
"#;

#[test]
fn a_built_in_keeps_its_kind_of_type() {
    let result = shrunk_around(BUFFER, &["WorkgroupSize", "OpTypeFloat"]);
    assert!(result.contains("OpTypeInt"), "{result}");
}

#[test]
fn a_layout_keeps_its_matrix() {
    let result = shrunk_around(BUFFER, &["MatrixStride"]);
    assert!(result.contains("OpTypeMatrix"), "{result}");
}

#[test]
fn coherent_memory_stays_shared() {
    let result = shrunk_around(BUFFER, &["Coherent", "OpLoad"]);
    assert!(!result.contains("Private"), "{result}");
}

#[test]
fn an_unused_buffer_stays_bound() {
    let result = shrunk_around(BUFFER, &["OpVariable", "StorageBuffer"]);
    assert!(
        result.contains("DescriptorSet") && result.contains("Binding"),
        "{result}"
    );
}

#[test]
fn a_kernel_keeps_its_addresses() {
    let result = shrunk_around(KERNEL, &["OpTypeFloat"]);
    assert!(result.contains("Physical64"), "{result}");
}

#[test]
fn an_image_format_keeps_its_type_of_texel() {
    let shader = SHADER.replace("1 Unknown", "1 Rgba32f");
    let result = shrunk_around(&shader, &["Rgba32f", "OpTypeInt"]);
    assert!(result.contains("OpTypeFloat"), "{result}");
}

#[test]
fn a_continued_source_keeps_its_start() {
    let source =
        r#"%file = OpString "a" OpSource GLSL 450 %file "b" OpSourceContinued "c" OpDecorate"#;
    let result = shrunk_around(
        &BUFFER.replacen("OpDecorate", source, 1),
        &["OpSourceContinued"],
    );
    assert!(result.contains("OpSource GLSL"), "{result}");
}
