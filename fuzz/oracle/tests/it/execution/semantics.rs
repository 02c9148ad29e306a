//! What a subject may assume changes what counts as a difference.

use spvtrip_codec::Module;
use spvtrip_oracle::execute::Semantics;

use super::{assert_differs, module, summary};

const PLAIN: Semantics = Semantics {
    no_client_api: false,
    poison: false,
    renames_entry_point: false,
};
const POISON: Semantics = Semantics {
    poison: true,
    ..PLAIN
};

/// A kernel that loads `%x` from its buffer `%p` and stores the `%y` that `body` defines. It may
/// call `%callee`, which stores 2 through its first parameter `%a`.
fn kernel(decorations: &str, control: &str, body: &str) -> Module {
    module(&format!(
        r#"OpCapability Kernel; OpCapability Addresses; OpMemoryModel Physical64 OpenCL; OpEntryPoint Kernel %main "main"
           {decorations}
           %void = OpTypeVoid; %u = OpTypeInt 32 0; %f = OpTypeFloat 32; %bool = OpTypeBool
           %pair = OpTypeVector %u 2; %bools = OpTypeVector %bool 2
           %c0 = OpConstant %u 0; %c1 = OpConstant %u 1; %c2 = OpConstant %u 2; %c8 = OpConstant %u 8
           %c256 = OpConstant %u 256; %c257 = OpConstant %u 257; %minus1 = OpConstant %u 0xFFFFFFFF
           %lowest = OpConstant %u 0x80000000; %huge = OpConstant %f 1e20; %three = OpConstant %f 3
           %false = OpConstantFalse %bool; %true = OpConstantTrue %bool; %undefined = OpUndef %u; %maybe = OpUndef %bool
           %pointer = OpTypePointer CrossWorkgroup %u; %local = OpTypePointer Function %u
           %fn = OpTypeFunction %void %pointer; %fn2 = OpTypeFunction %void %pointer %pointer
           %callee = OpFunction %void {control} %fn2; %a = OpFunctionParameter %pointer; %b = OpFunctionParameter %pointer
           %start = OpLabel; OpStore %a %c2; OpReturn; OpFunctionEnd
           %main = OpFunction %void None %fn; %p = OpFunctionParameter %pointer; %entry = OpLabel
           %variable = OpVariable %local Function; %x = OpLoad %u %p; %next = OpPtrAccessChain %pointer %p %c1
           {body}; OpStore %p %y; OpReturn; OpFunctionEnd"#
    ))
}

/// Compares `input` with a kernel that stores something else.
fn against_wrong(input: &Module, semantics: Semantics) -> String {
    summary(
        input,
        &kernel("", "None", "%y = OpCopyObject %u %c257"),
        semantics,
    )
}

#[track_caller]
fn assert_only_poison_excuses(input: &Module) {
    assert_differs(&against_wrong(input, PLAIN));
    assert_eq!(against_wrong(input, POISON), "undefined", "{input}");
}

#[test]
fn no_operand_absorbs_poison() {
    for body in [
        "%y = OpIMul %u %undefined %c0",
        "%y = OpBitwiseAnd %u %c0 %undefined",
        "%y = OpBitwiseOr %u %undefined %minus1",
        "%t = OpLogicalAnd %bool %false %maybe; %y = OpSelect %u %t %c1 %c2",
        "%t = OpLogicalOr %bool %maybe %true; %y = OpSelect %u %t %c1 %c2",
        "%v = OpCompositeConstruct %bools %true %maybe; %t = OpAny %bool %v; %y = OpSelect %u %t %c1 %c2",
        "%y = OpSelect %u %maybe %c2 %c2",
        "%unused = OpSDiv %u %undefined %minus1; %y = OpCopyObject %u %c2",
    ] {
        assert_only_poison_excuses(&kernel("", "None", body));
    }
}

#[test]
fn a_kernels_oversized_shift_or_conversion_is_undefined_for_every_subject() {
    for body in [
        "%s = OpShiftLeftLogical %u %c1 %c256; %y = OpIMul %u %s %c0",
        "%i = OpConvertFToU %u %huge; %y = OpIMul %u %i %c0",
    ] {
        assert_eq!(against_wrong(&kernel("", "None", body), PLAIN), "undefined");
    }
}

#[test]
fn an_inexact_value_may_be_poison() {
    let body = "%q = OpFDiv %f %huge %three; %i = OpConvertFToU %u %q; %y = OpIMul %u %i %c0";
    assert_differs(&against_wrong(&kernel("", "None", body), PLAIN));
    assert_eq!(against_wrong(&kernel("", "None", body), POISON), "inexact");
}

#[test]
fn poison_that_is_not_used_does_no_harm() {
    for body in [
        "%y = OpSelect %u %true %c2 %undefined",
        "%v = OpCompositeConstruct %pair %undefined %c1; %w = OpIAdd %pair %v %v; %y = OpCompositeExtract %u %w 1",
        "OpBranch %on; %dead = OpLabel; OpBranch %on; %on = OpLabel; %y = OpPhi %u %c2 %entry %undefined %dead",
        "%unused = OpInBoundsPtrAccessChain %pointer %p %minus1; %y = OpCopyObject %u %c2",
    ] {
        let input = kernel("", "None", body);
        assert_eq!(summary(&input, &input, POISON), "Same", "{body}");
        assert_differs(&against_wrong(&input, POISON));
    }
}

#[test]
fn what_llvm_leaves_undefined_is_not_compared_even_if_unused() {
    for body in [
        "%unused = OpUDiv %u %x %undefined",
        "%unused = OpSRem %u %lowest %minus1",
        "%v = OpCompositeConstruct %pair %x %x; %unused = OpVectorExtractDynamic %u %v %c2",
    ] {
        let input = kernel("", "None", &format!("{body}; %y = OpCopyObject %u %c2"));
        assert_eq!(against_wrong(&input, POISON), "undefined", "{body}");
    }
}

#[test]
fn poison_applies_to_the_input_alone() {
    let zero = kernel("", "None", "%y = OpCopyObject %u %c0");
    let absorbed = kernel("", "None", "%y = OpIMul %u %undefined %c0");
    assert_eq!(summary(&zero, &absorbed, POISON), "Same");
}

#[test]
fn an_in_bounds_chain_that_leaves_its_object_is_poison() {
    let there_and_back = |op, index| {
        let body = format!(
            "%far = {op} %pointer %p {index}; %back = OpSNegate %u {index}
             %near = OpPtrAccessChain %pointer %far %back; %y = OpLoad %u %near"
        );
        kernel("", "None", &body)
    };
    assert_only_poison_excuses(&there_and_back("OpInBoundsPtrAccessChain", "%minus1"));
    assert_only_poison_excuses(&there_and_back("OpInBoundsPtrAccessChain", "%c257"));
    // The buffer has 256 words, and a pointer may be one past the last.
    assert_differs(&against_wrong(
        &there_and_back("OpInBoundsPtrAccessChain", "%c256"),
        POISON,
    ));
    assert_differs(&against_wrong(
        &there_and_back("OpPtrAccessChain", "%c257"),
        POISON,
    ));
}

#[test]
fn llvm_relies_on_lifetimes_and_on_copies_that_do_not_overlap() {
    let (start, stop) = ("OpLifetimeStart %variable 0", "OpLifetimeStop %variable 0");
    let (set, get) = ("OpStore %variable %c2", "%y = OpLoad %u %variable");
    let copy = |size| {
        format!(
            "%far = OpPtrAccessChain %pointer %p %c2; OpCopyMemorySized %p {size} %c8; %y = OpLoad %u %p"
        )
    };
    for body in [
        format!("{start}; {stop}; {set}; {get}"),
        format!("{set}; {get}; {start}"),
        copy("%next"),
    ] {
        assert_only_poison_excuses(&kernel("", "None", &body));
    }
    for body in [
        format!("{start}; {stop}; {start}; {set}; {get}; {stop}"),
        copy("%far"),
    ] {
        assert_differs(&against_wrong(&kernel("", "None", &body), POISON));
    }
}

#[test]
fn llvm_relies_on_the_attributes_of_a_call() {
    let call = "%r = OpFunctionCall %void %callee %next %p; %y = OpCopyObject %u %c2";
    for (decoration, control) in [
        ("", "Pure"),
        ("", "Const"),
        ("OpDecorate %a FuncParamAttr NoWrite", "None"),
        ("OpDecorate %a FuncParamAttr NoAlias", "None"),
        ("OpDecorate %a Alignment 8", "None"),
    ] {
        assert_only_poison_excuses(&kernel(decoration, control, call));
    }
    let kept = "OpDecorate %b FuncParamAttr NoWrite; OpDecorate %b Alignment 8; OpDecorate %p FuncParamAttr NoAlias";
    assert_differs(&against_wrong(&kernel(kept, "None", call), POISON));
}

/// A shader in which `%first` stores -7 `op` 4, and `%second` stores 4.
fn shader(entry_points: &str, op: &str) -> Module {
    module(&format!(
        "OpCapability Shader; OpMemoryModel Logical GLSL450; {entry_points}
         OpDecorate %block Block; OpMemberDecorate %block 0 Offset 0
         OpDecorate %buffer DescriptorSet 0; OpDecorate %buffer Binding 0
         %void = OpTypeVoid; %fn = OpTypeFunction %void; %i = OpTypeInt 32 1; %block = OpTypeStruct %i
         %pblock = OpTypePointer StorageBuffer %block; %pi = OpTypePointer StorageBuffer %i
         %buffer = OpVariable %pblock StorageBuffer; %c0 = OpConstant %i 0; %c4 = OpConstant %i 4; %minus7 = OpConstant %i -7
         %first = OpFunction %void None %fn; %1 = OpLabel; %p = OpAccessChain %pi %buffer %c0
         %y = {op} %i %minus7 %c4; OpStore %p %y; OpReturn; OpFunctionEnd
         %second = OpFunction %void None %fn; %2 = OpLabel; %q = OpAccessChain %pi %buffer %c0
         OpStore %q %c4; OpReturn; OpFunctionEnd"
    ))
}

const MAIN: &str = r#"OpEntryPoint GLCompute %first "main""#;

#[test]
fn a_negative_remainder_has_a_value_only_without_a_client_api() {
    let alone = Semantics {
        no_client_api: true,
        ..PLAIN
    };
    let [remainder, modulus, sum] = ["OpSRem", "OpSMod", "OpIAdd"].map(|op| shader(MAIN, op));
    assert_eq!(summary(&remainder, &modulus, PLAIN), "inexact");
    assert_differs(&summary(&remainder, &modulus, alone));
    // -7 + 4 is also the remainder.
    assert_eq!(summary(&remainder, &sum, alone), "Same");
    assert_eq!(summary(&sum, &remainder, alone), "Same");
    assert_eq!(summary(&sum, &remainder, PLAIN), "inexact");
}

#[test]
fn only_the_first_entry_point_is_run_if_the_subject_renames_it() {
    let renames = Semantics {
        renames_entry_point: true,
        ..PLAIN
    };
    let both = r#"OpEntryPoint GLCompute %first "blur"; OpEntryPoint GLCompute %second "main""#;
    let input = shader(both, "OpIAdd");
    assert_eq!(summary(&input, &shader(MAIN, "OpIAdd"), renames), "Same");
    assert_differs(&summary(&input, &shader(MAIN, "OpISub"), renames));
    assert_differs(&summary(&input, &shader(MAIN, "OpIAdd"), PLAIN));
    let other_model = shader(r#"OpEntryPoint Vertex %first "blur""#, "OpIAdd");
    assert_eq!(summary(&input, &other_model, renames), "not-compute");
}
