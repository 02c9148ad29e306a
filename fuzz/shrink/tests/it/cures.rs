//! Each cure takes its peculiarity out of a module, and leaves that valid.

use std::collections::BTreeMap;

use spvtrip_codec::disassemble;
use spvtrip_shrink::{Budget, cured, cures, oddities, shrink};
use spvtrip_smith::{Config, Feature, Profile};

use crate::reference::{Judge, assemble, is_valid};
use crate::validity::traits;

#[test]
fn nearly_every_cure_of_a_reduced_module_is_valid_and_leaves_nothing_to_cure() {
    let mut counts: BTreeMap<String, [u32; 2]> = BTreeMap::new();
    for seed in 0..400 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut config = Config::new(*rng.choice(&[Profile::Any, Profile::Vulkan]).unwrap());
        config.size = 60;
        config.required |= *rng.choice(Feature::ALL).unwrap();
        let generated = config.from_seed(seed);
        let (input, judge) = (generated.words(), Judge::of(&generated));
        let needed = rng.choose_multiple(traits(&input), 3);
        let test = |words: &[u32]| {
            let present = traits(words);
            (needed.iter().all(|it| present.contains(it)) && judge.accepts(words)).into()
        };
        let reduced = shrink(&input, Budget::default(), test, |_| ())
            .unwrap()
            .best;
        for (words, cure) in [input, reduced]
            .iter()
            .flat_map(|words| cures(words).into_iter().map(move |it| (words, it)))
        {
            let kind = cure.name.split(':').next().unwrap().to_owned();
            assert_ne!(cure.words, *words, "{kind}");
            assert!(
                cured(words, &cure.name).is_none_or(|it| it != *words),
                "{kind}"
            );
            counts.entry(kind).or_default()[usize::from(judge.accepts(&cure.words))] += 1;
        }
    }
    println!("invalid and valid: {counts:?}");
    let [invalid, valid] = [0, 1].map(|at| counts.values().map(|it| it[at]).sum::<u32>());
    assert!(counts.len() >= 35 && valid > 9 * invalid, "{counts:?}");
    assert!(counts.values().all(|it| it[1] > 0), "{counts:?}");
}

fn compute(annotations: &str, declarations: &str, code: &str) -> Vec<u32> {
    assemble(&format!(
        "OpCapability Shader\n OpCapability Int64\n OpMemoryModel Logical GLSL450\n OpEntryPoint GLCompute %main \"main\"
        OpExecutionMode %main LocalSize 1 1 1\n {annotations}
        %void = OpTypeVoid\n %fn = OpTypeFunction %void\n %uint = OpTypeInt 32 0\n %two = OpConstant %uint 2\n {declarations}
        %main = OpFunction %void None %fn\n %entry = OpLabel\n {code}\n OpReturn\n OpFunctionEnd"
    ))
}

#[test]
fn a_cure_changes_only_what_is_peculiar() {
    let switch = |cases: &str, first: &str| {
        format!(
            "OpSelectionMerge %end None\n OpSwitch {cases}\n %a = OpLabel\n OpBranch {first}\n %b = OpLabel\n OpBranch %end\n %end = OpLabel"
        )
    };
    let matrix = "%float = OpTypeFloat 32\n %column = OpTypeVector %float 2\n %matrix = OpTypeMatrix %column 2\n %block = OpTypeStruct %matrix";
    let long = "%long = OpTypeInt 64 0\n %wide = OpConstant %long 2";
    for (name, words, kept, gone) in [
        (
            "signedness",
            compute("", "", "%x = OpSDiv %uint %two %two"),
            "OpTypeInt 32 1",
            "OpUDiv",
        ),
        (
            "row-major",
            compute("OpMemberDecorate %block 0 RowMajor", matrix, ""),
            "ColMajor",
            "RowMajor",
        ),
        (
            "wide selector",
            compute("", long, &switch("%wide %a 1 %b", "%end")),
            "OpSwitch",
            "OpUConvert",
        ),
        (
            "default falls through",
            compute("", "", &switch("%two %a 1 %b", "%b")),
            "OpSwitch",
            "OpBranchConditional",
        ),
        (
            "arms that meet",
            compute(
                "",
                "%bool = OpTypeBool\n %no = OpConstantFalse %bool",
                "OpSelectionMerge %end None\n OpBranchConditional %no %a %b\n %b = OpLabel\n OpBranch %a\n %a = OpLabel\n OpBranch %end\n %end = OpLabel",
            ),
            "OpBranchConditional",
            "OpUnreachable",
        ),
        (
            "dead block",
            compute(
                "",
                "",
                "OpBranch %on\n %dead = OpLabel\n OpUnreachable\n %on = OpLabel",
            ),
            "OpReturn",
            "OpUnreachable",
        ),
        (
            "decoration: NoContraction",
            compute(
                "OpDecorate %x NoContraction",
                "",
                "%x = OpIAdd %uint %two %two",
            ),
            "OpIAdd",
            "NoContraction",
        ),
    ] {
        let words = cured(&words, "spelling").unwrap();
        let cure = cures(&words)
            .into_iter()
            .find(|it| it.name == name)
            .expect(name);
        let text = disassemble(&cure.words);
        assert!(
            is_valid(&cure.words) && text.contains(kept) && !text.contains(gone),
            "{name}:\n{text}"
        );
        assert!(
            cures(&cure.words).iter().all(|it| it.name != name),
            "{name}:\n{text}"
        );
    }
}

#[test]
fn a_module_becomes_ordinary_with_an_entry_point_that_uses_what_it_has() {
    let mut words = assemble(
        "OpCapability Shader\n OpCapability Linkage\n OpMemoryModel Logical GLSL450\n OpDecorate %in Location 0
        %void = OpTypeVoid\n %fn = OpTypeFunction %void\n %float = OpTypeFloat 32\n %ptr = OpTypePointer Input %float
        %in = OpVariable %ptr Input\n %f = OpFunction %void None %fn\n %l = OpLabel\n OpReturn\n OpFunctionEnd",
    );
    for _ in 0..10 {
        words = oddities(&words)
            .into_iter()
            .next()
            .map_or(words, |it| it.words);
    }
    let text = disassemble(&words);
    assert!(is_valid(&words) && oddities(&words).is_empty(), "{text}");
    for wanted in ["Vertex", "\"main\" %", "OpFunctionCall", "OpLoad"] {
        assert!(text.contains(wanted), "{wanted} in {text}");
    }
}
