//! Recognizes a subject that wrote one opcode in place of another, and changed nothing else.
//!
//! That exchange is then the whole cause of a wrong result, wherever the instruction stands. The other
//! features of a reduced module only carry the result to a buffer, and differ between reductions.

use std::collections::BTreeMap;

use spvtrip_codec::spec::Op;
use spvtrip_codec::{stream, verify_words};
use spvtrip_oracle::compare::compare;
use spvtrip_oracle::{Keeps, Verdict, VerdictKind};

/// For a wrong result on `words`, the opcode that was lost and the one that took its place.
pub(crate) fn exchanged_opcode(words: &[u32], verdict: &Verdict) -> Option<(Op, Op)> {
    let output = (verdict.output.as_ref()).filter(|_| verdict.kind == VerdictKind::WrongResult)?;
    let mut surplus = BTreeMap::<Op, isize>::new();
    for (module, step) in [(words, 1), (output, -1)] {
        let opcodes = stream::instructions(module).map(|it| it.op());
        for op in opcodes.skip_while(|&op| op != Op::Function) {
            *surplus.entry(op).or_default() += step;
        }
    }
    let (&lost, _) = surplus.iter().find(|it| *it.1 > 0)?;
    let (&gained, _) = surplus.iter().find(|it| *it.1 < 0)?;

    let mut edited = words.to_vec();
    for instruction in stream::instructions(words).filter(|it| it.op() == lost) {
        let first = &mut edited[instruction.offset];
        *first = *first & 0xffff_0000 | u32::from(gained.0);
    }
    let is_all = verify_words(&edited).is_empty()
        && compare(&edited, output, Keeps::Structure).is_ok_and(|it| it.iter().all(|it| it.minor));
    is_all.then_some((lost, gained))
}

#[cfg(test)]
mod tests {
    use spvtrip_oracle::assemble;

    use super::*;

    fn counting(test: &str, step: &str) -> Vec<u32> {
        let text = format!(
            r#"OpCapability Shader OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main "main" OpExecutionMode %main LocalSize 1 1 1
            %void = OpTypeVoid %bool = OpTypeBool %uint = OpTypeInt 32 0 %one = OpConstant %uint 1
            %pointer = OpTypePointer Private %uint %result = OpVariable %pointer Private
            %type = OpTypeFunction %void %main = OpFunction %void None %type %entry = OpLabel OpBranch %head
            %head = OpLabel %i = OpPhi %uint %one %entry %j %next %more = {test} %bool %i %one
            OpLoopMerge %end %next None OpBranchConditional %more %next %end
            %next = OpLabel %j = {step} OpBranch %head
            %end = OpLabel OpStore %result %i OpReturn OpFunctionEnd"#
        );
        assemble(format!("; Version: 1.3\n{text}").as_bytes(), None).unwrap()
    }

    #[test]
    fn an_exchange_counts_only_if_it_is_the_whole_difference() {
        let (test, down) = ("OpUGreaterThanEqual", "OpISub %uint %i %one");
        let up = "OpIAdd %uint %i %one";
        for (output, exchange) in [
            (counting(test, up), Some((Op::ISub, Op::IAdd))),
            (
                counting("OpULessThan", down),
                Some((Op::UGreaterThanEqual, Op::ULessThan)),
            ),
            (counting("OpULessThan", up), None),
            (counting(test, "OpIAdd %uint %i %i"), None),
            (counting(test, "OpISub %uint %one %i"), None),
        ] {
            let verdict = Verdict {
                output: Some(output),
                ..Verdict::from_log("t", VerdictKind::WrongResult, "output", String::new())
            };
            assert_eq!(exchanged_opcode(&counting(test, down), &verdict), exchange);
        }
    }
}
