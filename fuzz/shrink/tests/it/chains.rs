//! Long runs of control flow go by halves.

use spvtrip_codec::spec::Op;
use spvtrip_codec::stream::instruction_count;
use spvtrip_shrink::{Budget, shrink};

use crate::reference::{assemble, has};

/// Each leads from the block `%b#` to the block `%b+`, and has `@` where its code goes. What follows
/// a `|` comes after all the later links.
const LINKS: [(&str, &str); 10] = [
    ("blocks", "@ OpBranch %b+"),
    (
        "phis",
        "@ OpBranch %p# %p# = OpLabel %v# = OpPhi %int %one %b# OpStore %x %v# OpBranch %b+",
    ),
    (
        "ifs",
        "OpSelectionMerge %b+ None OpBranchConditional %c %t# %b+ %t# = OpLabel @ OpBranch %b+",
    ),
    (
        "diamonds",
        "OpSelectionMerge %b+ None OpBranchConditional %c %t# %e# %t# = OpLabel OpBranch %b+ %e# = OpLabel @ OpBranch %b+",
    ),
    (
        "returns",
        "@ OpSelectionMerge %b+ None OpBranchConditional %c %t# %b+ %t# = OpLabel OpReturn",
    ),
    (
        "switches",
        "OpSelectionMerge %b+ None OpSwitch %one %b+ 1 %t# %t# = OpLabel @ OpBranch %b+",
    ),
    (
        "loops",
        "OpBranch %h# %h# = OpLabel OpLoopMerge %b+ %k# None OpBranchConditional %c %t# %b+ \
         %t# = OpLabel @ OpBranch %k# %k# = OpLabel OpBranch %h#",
    ),
    (
        "nest",
        "@ OpSelectionMerge %m# None OpBranchConditional %c %b+ %m# | OpBranch %m# %m# = OpLabel",
    ),
    (
        "ladder",
        "OpSelectionMerge %m# None OpBranchConditional %c %t# %b+ %t# = OpLabel @ OpBranch %m# | OpBranch %m# %m# = OpLabel",
    ),
    ("cases", "@ OpBranch %end"),
];

/// A function of `count` links, of which the one at `guilty` multiplies.
fn chain(link: &str, count: usize, guilty: usize) -> Vec<u32> {
    let (head, tail) = link.split_once('|').unwrap_or((link, ""));
    let number = |text: &str, at: usize| {
        text.replace('#', &at.to_string())
            .replace('+', &(at + 1).to_string())
    };
    let mut body = String::new();
    if link.ends_with("%end") {
        let cases: String = (0..count).map(|at| format!(" {at} %b{at}")).collect();
        body += &format!(
            "%start = OpLabel OpSelectionMerge %b{count} None OpSwitch %one %b{count}{cases}\n"
        );
    }
    for at in 0..count {
        let op = if at == guilty { "OpIMul" } else { "OpIAdd" };
        let code = format!("%l# = OpLoad %int %x %r# = {op} %int %l# %one OpStore %x %r#");
        body += &number(&format!("%b# = OpLabel {}\n", head.replace('@', &code)), at);
    }
    body = body.replace("%end", &format!("%b{count}")) + &format!("%b{count} = OpLabel ");
    body.extend((0..count).rev().map(|at| number(tail, at)));
    assemble(&format!(
        r#"OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main "main"
           OpExecutionMode %main LocalSize 1 1 1
           %void = OpTypeVoid %fn = OpTypeFunction %void %int = OpTypeInt 32 0 %bool = OpTypeBool
           %one = OpConstant %int 1 %c = OpSpecConstantFalse %bool
           %pointer = OpTypePointer Private %int %x = OpVariable %pointer Private
           %main = OpFunction %void None %fn {body} OpReturn OpFunctionEnd"#
    ))
}

#[test]
fn ten_times_the_blocks_cost_at_most_twice_the_tests() {
    for (name, link) in LINKS {
        for percent in [0, 60, 100] {
            let tests = |count: usize| {
                let input = chain(link, count, (count - 1) * percent / 100);
                let bug = |words: &[u32]| has(words, Op::IMul).into();
                let shrunk = shrink(&input, Budget::default(), bug, |_| ()).unwrap();
                assert!(instruction_count(&shrunk.best) < 15, "{name} at {percent}%");
                shrunk.tests
            };
            let (short, long) = (tests(100), tests(1000));
            println!("{name}, with the bug at {percent}%: {short} and {long} tests");
            assert!(
                long <= 2 * short,
                "{name} at {percent}%: {short} and {long} tests"
            );
        }
    }
}
