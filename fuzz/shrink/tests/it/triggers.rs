//! Naming a reduced module's trigger, and taking it out.

use spvtrip_codec::disassemble;
use spvtrip_shrink::{trigger, trigger_of_wrong_result, without};

use crate::reference::{assemble, files, is_valid};

#[test]
fn each_known_fault_is_named_and_can_be_taken_out() {
    let faults = files("../../cases/faults");
    for (name, feature) in [
        ("break-inside-if", "break or continue"),
        (
            "header-value-used-after-merge",
            "value used after its construct",
        ),
        (
            "loop-phi-used-after-merge",
            "value used after its construct",
        ),
        ("loop-dependency-length", "DependencyLength"),
        ("phi-with-dead-predecessor", "dead predecessor"),
        ("kernel-two-functions-one-name", "functions with one name"),
        ("kernel-scalar-null", "OpConstantNull"),
        ("coherent-member-zero", "Coherent member"),
        (
            "make-pointer-available-store",
            "MemoryAccess MakePointerAvailable",
        ),
    ] {
        let words = assemble(&faults.iter().find(|(file, _)| file == name).unwrap().1);
        let names = trigger(&words);
        assert!(
            names.iter().any(|name| name == feature),
            "{name}: {names:?}"
        );
        let rest = without(&words, &[feature.to_owned()]).unwrap_or_else(|| panic!("{name}"));
        assert!(
            is_valid(&rest) && !trigger(&rest).iter().any(|name| name == feature),
            "{}",
            disassemble(&rest)
        );
    }
}

#[test]
fn a_module_that_lacks_part_of_a_trigger_does_not_have_it() {
    let words = assemble(include_str!("../cases/code-in-a-callee.spvasm"));
    assert_eq!(trigger(&words), ["OpFunctionCall", "OpIMul"]);
    assert_eq!(
        without(&words, &["OpIMul".to_owned(), "loop".to_owned()]),
        None
    );
    assert_eq!(without(&words, &[]), None);
}

#[test]
fn a_wrong_result_is_blamed_on_the_operation_that_changed_its_signedness() {
    let widening = |convert: &str, step: &str| {
        assemble(&format!(
            "OpCapability Shader
            OpCapability Int64
            OpCapability Linkage
            OpMemoryModel Logical GLSL450
            %uint = OpTypeInt 32 0
            %long = OpTypeInt 64 0
            %fn = OpTypeFunction %long %uint
            %f = OpFunction %long None %fn
            %x = OpFunctionParameter %uint
            %entry = OpLabel
            %wide = {convert} %long %x
            %kept = OpSConvert %long %x
            %y = {step} %long %wide %kept
            OpReturnValue %y
            OpFunctionEnd"
        ))
    };
    for step in ["OpUMod", "OpShiftRightLogical"] {
        let input = widening("OpSConvert", step);
        let blamed = trigger_of_wrong_result(&input, &widening("OpUConvert", step));
        assert_eq!(blamed, ["OpSConvert"]);
        let rest = without(&input, &blamed).unwrap();
        assert!(trigger(&rest).iter().any(|name| name == step));

        let otherwise = widening("OpSConvert", "OpIAdd");
        assert_eq!(trigger_of_wrong_result(&input, &otherwise), trigger(&input));
    }
}

#[test]
fn two_faults_in_plain_constructs_are_told_apart() {
    let function = |body: &str| {
        assemble(&format!(
            "OpCapability Shader
            OpCapability Linkage
            OpMemoryModel Logical GLSL450
            %void = OpTypeVoid
            %bool = OpTypeBool
            %no = OpConstantFalse %bool
            %uint = OpTypeInt 32 0
            %one = OpConstant %uint 1
            %fn = OpTypeFunction %void
            %f = OpFunction %void None %fn
            %entry = OpLabel
            OpBranch %head
            %head = OpLabel
            {body}
            %end = OpLabel
            OpReturn
            OpFunctionEnd"
        ))
    };
    let spinning = function("OpLoopMerge %end %head None\nOpBranchConditional %no %head %end");
    assert_eq!(trigger(&spinning), ["loop", "single-block loop"]);

    for (step, test) in [("OpIAdd", "OpULessThan"), ("OpISub", "OpSGreaterThan")] {
        let counting = function(&format!(
            "%i = OpPhi %uint %one %entry %j %next
            %more = {test} %bool %i %one
            OpLoopMerge %end %next None
            OpBranchConditional %more %next %end
            %next = OpLabel
            %j = {step} %uint %i %one
            %square = OpIMul %uint %i %i
            OpBranch %head"
        ));
        assert_eq!(trigger(&counting), ["OpIMul", "loop"]);
    }

    let continuing = function(
        "OpLoopMerge %end %next None
        OpBranchConditional %no %test %end
        %test = OpLabel
        OpSelectionMerge %rest None
        OpBranchConditional %no %next %rest
        %rest = OpLabel
        OpBranch %next
        %next = OpLabel
        OpBranch %head",
    );
    let names = trigger(&continuing);
    assert_eq!(names, ["break or continue", "loop", "selection"]);
    let rest = without(&continuing, &names).unwrap();
    assert!(is_valid(&rest) && trigger(&rest) == ["loop"]);
    assert_eq!(without(&continuing, &names[1..]), None);
}
