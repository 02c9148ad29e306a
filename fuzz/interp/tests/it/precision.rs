//! `RelaxedPrecision` makes what it decorates inexact, unless 16 bits hold it, and nothing else.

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

fn result(target: &str, way: &str, number: u32, inputs: Inputs) -> String {
    let opcode = if target.contains(' ') {
        "OpMemberDecorate"
    } else {
        "OpDecorate"
    };
    Program {
        decorations: &format!("{opcode} {target} RelaxedPrecision"),
        globals: &format!("%pair = OpTypeStruct %u %u; %ppair = OpTypePointer Function %pair; %n = OpConstant %u {number}"),
        locals: "%x = OpVariable %local Function; %y = OpVariable %ppair Function",
        body: &format!(
            "%sum = OpIAdd %u %c0 %n; %made = OpCompositeConstruct %pair %n %n
             OpBranch %next; %next = OpLabel; %phi = OpPhi %u %n %entry; {way}"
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
            let expected = if is_relaxed { "????????" } else { "00008000" };
            assert_eq!(
                result(target, way, 0x8000, Inputs::default()),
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
        assert_eq!(result(target, way, 0x8000, inputs), "00008000", "{target}");
    }
}

#[test]
fn a_small_integer_stays_exact_unless_it_comes_of_a_large_operand() {
    for (target, way) in WAYS {
        assert_eq!(
            result(target, way, 0x7FFF, Inputs::default()),
            "00007fff",
            "{target}"
        );
    }
    let remainder = |number| {
        result(
            "%r",
            "%r = OpUMod %u %n %c3; OpStore %out %r",
            number,
            Inputs::default(),
        )
    };
    assert_eq!([remainder(4), remainder(0x10000)], ["00000001", "????????"]);
}
