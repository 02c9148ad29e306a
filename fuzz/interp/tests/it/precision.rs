//! `RelaxedPrecision` makes what it decorates inexact, and nothing else.

use spvtrip_interp::Inputs;

use crate::program::Program;

/// Each way to the result passes through its own kinds of things.
const WAYS: [(&str, &str); 5] = [
    ("%sum", "OpStore %out %sum"),
    ("%x", "OpStore %x %sum; %v = OpLoad %u %x; OpStore %out %v"),
    ("%phi", "OpStore %out %phi"),
    (
        "%pair 0",
        "%v = OpCompositeExtract %u %made 0; OpStore %out %v",
    ),
    (
        "%pair 1",
        "OpStore %y %made; %p = OpAccessChain %local %y %c1; %v = OpLoad %u %p; OpStore %out %v",
    ),
];

fn result(target: &str, way: &str, inputs: Inputs) -> String {
    let opcode = if target.contains(' ') {
        "OpMemberDecorate"
    } else {
        "OpDecorate"
    };
    Program {
        decorations: &format!("{opcode} {target} RelaxedPrecision"),
        globals: "%pair = OpTypeStruct %u %u; %ppair = OpTypePointer Function %pair",
        locals: "%x = OpVariable %local Function; %y = OpVariable %ppair Function",
        body: &format!(
            "%sum = OpIAdd %u %c1 %c2; %made = OpCompositeConstruct %pair %c3 %c3
             OpBranch %next; %next = OpLabel; %phi = OpPhi %u %c3 %entry; {way}"
        ),
        ..Program::default()
    }
    .result_with(inputs)
}

#[test]
fn only_what_passes_through_a_relaxed_thing_is_inexact() {
    for (target, _) in WAYS {
        for (through, way) in WAYS {
            let is_relaxed = through == target || (target, through) == ("%sum", "%x");
            let expected = if is_relaxed { "????????" } else { "00000003" };
            assert_eq!(
                result(target, way, Inputs::default()),
                expected,
                "{target}: {way}"
            );
        }
    }
}

#[test]
fn at_full_precision_the_decoration_does_nothing() {
    for (target, way) in WAYS {
        let mut inputs = Inputs::default();
        inputs.full_precision = true;
        assert_eq!(result(target, way, inputs), "00000003", "{target}");
    }
}
