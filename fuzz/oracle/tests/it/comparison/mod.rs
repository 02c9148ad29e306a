//! What each level of `keeps` reports, and what it lets pass. A case is a few edits of a sample.

mod at_scale;
mod extensions;

use regex::Regex;
use spvtrip_oracle::Keeps::{self, Behaviour, Structure, Words};
use spvtrip_oracle::compare::compare;
use spvtrip_oracle::{Case, Validator, Validity, assemble};

const COMPUTE: &str = include_str!("compute.spvasm");
const FRAGMENT: &str = include_str!("fragment.spvasm");

type Edits<'a> = &'a [(&'a str, &'a str)];

fn valid(text: &str) -> Vec<u32> {
    let words = assemble(text.as_bytes(), None).unwrap();
    assert_eq!(
        Validator::Linked
            .validate(&Case::new(words.clone()))
            .unwrap(),
        Validity::Valid,
        "{text}"
    );
    words
}

#[track_caller]
fn sentences(sample: &str, edits: Edits<'_>, keeps: Keeps) -> Vec<String> {
    let mut edited = sample.to_owned();
    for (old, new) in edits {
        assert!(edited.contains(old), "the sample has no {old:?}");
        edited = edited.replace(old, new);
    }
    compare(&valid(sample), &valid(&edited), keeps)
        .unwrap()
        .iter()
        .map(ToString::to_string)
        .collect()
}

#[track_caller]
fn assert_harmless(sample: &str, keeps: Keeps, edits: Edits<'_>) {
    assert_eq!(sentences(sample, edits, keeps), [""; 0], "{edits:?}");
}

/// Checks how some sentence ends, with the numbers of ids left out.
#[track_caller]
fn assert_told(sample: &str, levels: &[Keeps], (old, new): (&str, &str), ending: &str) {
    let ids = Regex::new(r"%\d+").unwrap();
    for &keeps in levels {
        let told = sentences(sample, &[(old, new)], keeps);
        assert!(
            told.iter()
                .any(|sentence| ids.replace_all(sentence, "%").ends_with(ending)),
            "{keeps}: {old:?} to {new:?} gives {told:#?}"
        );
    }
}

#[test]
fn a_change_of_the_interface_is_told_at_both_levels() {
    for (sample, edit, sentence) in [
        (
            COMPUTE,
            ("OpMemberDecorate %data 0 Coherent", ""),
            "member 0 of the buffer at set 0, binding 1 lost Coherent",
        ),
        (
            COMPUTE,
            ("LocalSize 4 2 1", "LocalSize 1 1 1"),
            "\"main\" changed from 4x2x1 to 1x1x1",
        ),
        (
            COMPUTE,
            ("\"main\"", "\"other\""),
            "the GLCompute entry point \"main\" is gone",
        ),
        (
            COMPUTE,
            ("OpDecorate %square NoContraction", ""),
            "lost NoContraction",
        ),
        (COMPUTE, ("Volatile|Aligned", "Aligned"), "lost Volatile"),
        (
            FRAGMENT,
            ("OpDecorate %in Centroid", ""),
            "the input at location 3 lost Centroid",
        ),
        (
            FRAGMENT,
            ("%in Centroid", "%in Flat"),
            "the input at location 3 gained Flat",
        ),
        (
            FRAGMENT,
            ("OpExecutionMode %main EarlyFragmentTests", ""),
            "lost EarlyFragmentTests",
        ),
    ] {
        assert_told(sample, &[Structure, Behaviour], edit, sentence);
    }
}

#[test]
fn the_interface_is_told_in_the_terms_of_a_client_api() {
    for (sample, edit, sentence) in [
        (
            COMPUTE,
            ("Binding 1", "Binding 2"),
            "the buffer at set 0, binding 2 is new",
        ),
        (
            COMPUTE,
            ("1 Offset 4", "1 Offset 8"),
            "member 1 of the buffer at set 0, binding 1, what was at byte 4 is now at byte 8",
        ),
        (
            COMPUTE,
            ("MatrixStride 16", "MatrixStride 32"),
            "what was at byte 32 is now at byte 48",
        ),
        (
            COMPUTE,
            ("SpecId 5", "SpecId 6"),
            "the constant with SpecId 6 is new",
        ),
        (
            COMPUTE,
            ("OpDecorate %limit SpecId 5", ""),
            "the constant with SpecId 5 lost that SpecId",
        ),
        (COMPUTE, ("%uint 9", "%uint 8"), "to (SpecId 5, default 8)"),
        (
            COMPUTE,
            ("StorageBuffer", "Uniform"),
            "changed from StorageBuffer to Uniform",
        ),
        (
            FRAGMENT,
            ("Rgba8", "Rgba32f"),
            "the format of the image at set 1, binding 2 changed from Rgba8 to Rgba32f",
        ),
        (
            FRAGMENT,
            ("%out Location 0", "%out Location 1"),
            "the output at location 0 is gone",
        ),
        (
            FRAGMENT,
            ("%in Location 3", "%in Location 4"),
            "the input at location 4 is new",
        ),
        (
            FRAGMENT,
            (
                "%out Location 0",
                "%out Location 0\nOpDecorate %out Index 1",
            ),
            "the index of the output at location 0 changed from 0 to 1",
        ),
    ] {
        assert_told(sample, &[Behaviour], edit, sentence);
    }
}

#[test]
fn a_change_of_the_code_is_a_change_of_structure_and_not_of_the_interface() {
    for (edit, sentence) in [
        (("OpIAdd", "OpISub"), "became `% = OpISub % % %`"),
        (("%then %else 3", "%else %then 3"), "swapped its targets"),
        (("1 %a 2 %b", "1 %a 3 %b"), "changed from [1, 2] to [1, 3]"),
        (
            ("%sum %then", "%x %then"),
            "now depends on the output's OpLoad %",
        ),
        (("%zero %else", "%one %else"), "to `% = OpConstant % 1`"),
        (("OpStore %first %zero\n", ""), "now leads elsewhere"),
        (
            ("%root = OpExtInst %float %glsl Sqrt %square\n", ""),
            "lost `% = OpExtInst % % 31 %`",
        ),
        (("Sqrt", "Floor"), "to `% = OpExtInst % % 8 %`"),
        (("%join Flatten", "%join None"), "lost Flatten (minor)"),
        ((" 3 1\n", "\n"), "lost its weights 3:1 (minor)"),
        (("Volatile|Aligned 4", "Volatile"), "lost Aligned (minor)"),
    ] {
        assert_told(COMPUTE, &[Structure], edit, sentence);
        assert_harmless(COMPUTE, Behaviour, &[edit]);
    }
    assert_told(
        FRAGMENT,
        &[Structure],
        ("Location 7", "Location 8"),
        "changed from 7 to 8",
    );
}

#[test]
fn the_named_rewrites_leave_the_structure_as_it_was() {
    let rewrites: [Edits<'_>; 9] = [
        &[(
            "OpDecorate %data Block",
            "OpName %x \"x\"\nOpDecorate %data Block",
        )],
        &[("%one =", "%unused = OpConstant %float 2\n%one =")],
        &[
            ("1 %a 2 %b", "2 %b 1 %a"),
            ("%sum %then %zero %else", "%zero %else %sum %then"),
        ],
        &[
            ("%one =", "%null = OpConstantNull %uint\n%one ="),
            ("%first %zero", "%first %null"),
        ],
        &[(
            "%y = OpLoad %float %second",
            "%y = OpLoad %float %second None",
        )],
        // An empty arm goes, and a block is split by a phi with one input.
        &[
            ("%else = OpLabel\nOpBranch %join\n", ""),
            ("%then %else 3", "%then %join 3"),
            ("%zero %else", "%zero %entry"),
        ],
        &[
            (
                "%small =",
                "OpBranch %more\n%more = OpLabel\n%same = OpPhi %uint %x %entry\n%small =",
            ),
            ("%x %limit", "%same %limit"),
        ],
        &[(
            "OpFunctionEnd",
            "%dead = OpLabel\nOpStore %first %one\nOpReturn\nOpFunctionEnd",
        )],
        &[
            (
                "LocalSize 4 2 1",
                "LocalSize 1 1 1\nOpDecorate %size BuiltIn WorkgroupSize",
            ),
            (
                "%limit =",
                "%uvec3 = OpTypeVector %uint 3\n%two = OpConstant %uint 2\n%four = OpConstant %uint 4\n%size = OpConstantComposite %uvec3 %four %two %one\n%limit =",
            ),
        ],
    ];
    for edits in rewrites {
        assert_harmless(COMPUTE, Structure, edits);
        assert_harmless(COMPUTE, Behaviour, edits);
        assert_eq!(sentences(COMPUTE, edits, Words).len(), 1);
    }
    assert_harmless(COMPUTE, Words, &[]);
}

#[test]
fn the_named_rewrites_leave_the_interface_as_it_was() {
    let rewrites: [Edits<'_>; 4] = [
        &[("2 RowMajor", "2 ColMajor"), ("%vec2 3", "%vec3 2")],
        &[(
            "OpMemberDecorate %data 0 Coherent",
            "OpDecorate %buffer Coherent",
        )],
        &[
            ("StorageBuffer", "Uniform"),
            ("%data Block", "%data BufferBlock"),
        ],
        &[
            (
                "OpDecorate %data Block",
                "OpDecorate %wrapper Block\nOpMemberDecorate %wrapper 0 Offset 0",
            ),
            (
                "%p_data = OpTypePointer StorageBuffer %data",
                "%wrapper = OpTypeStruct %data\n%p_data = OpTypePointer StorageBuffer %wrapper",
            ),
            ("%buffer %", "%buffer %zero %"),
        ],
    ];
    for edits in rewrites {
        assert_harmless(COMPUTE, Behaviour, edits);
    }
    assert_harmless(FRAGMENT, Behaviour, &[("%out %idle", "%out")]);
    // The store that uses the image could have been on a path that an optimizer knows to be dead.
    assert_harmless(
        FRAGMENT,
        Behaviour,
        &[(
            "%handle = OpLoad %image %picture\nOpImageWrite %handle %origin %colour\n",
            "",
        )],
    );
}

#[test]
fn a_key_does_not_depend_on_ids_names_or_numbers() {
    let keys = |sample: &str| {
        let edited = sample.replace("OpMemberDecorate %data 0 Coherent", "");
        compare(&valid(sample), &valid(&edited), Structure)
            .unwrap()
            .remove(0)
            .key
    };
    assert_eq!(
        [
            keys(COMPUTE),
            keys(
                &COMPUTE
                    .replace("Binding 1", "Binding 9")
                    .replace("%buffer", "%500")
            )
        ],
        ["member lost Coherent"; 2]
    );
}

#[test]
fn a_hint_is_the_same_in_constants_and_in_literals() {
    let by_id = "OpExecutionModeId %main LocalSizeHintId %two %two %two";
    let kernel = format!(
        r#"; Version: 1.2
        OpCapability Addresses OpCapability Kernel OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %main "main" {by_id}
        %int = OpTypeInt 32 0 %two = OpConstant %int 2 %void = OpTypeVoid %type = OpTypeFunction %void
        %main = OpFunction %void None %type %entry = OpLabel OpReturn OpFunctionEnd"#
    );
    let told = |sizes| {
        let literal = format!("OpExecutionMode %main LocalSizeHint {sizes}");
        sentences(&kernel, &[(by_id, &literal)], Behaviour).len()
    };
    assert_eq!(["2 2 2", "2 2 1"].map(told), [0, 1]);
}

#[test]
fn a_computed_size_may_be_folded_unless_it_can_be_specialized() {
    for mode in ["LocalSize", "LocalSizeHint"] {
        let by_id = format!("OpExecutionModeId %main {mode}Id %sum %two %two");
        let literal = format!("OpExecutionMode %main {mode} 4 2 2");
        let told = |decoration| {
            let kernel = format!(
                r#"; Version: 1.2
                OpCapability Addresses OpCapability Kernel OpMemoryModel Physical64 OpenCL
                OpEntryPoint Kernel %main "main" {by_id} {decoration}
                %int = OpTypeInt 32 0 %two = OpConstant %int 2 %term = OpSpecConstant %int 2
                %sum = OpSpecConstantOp %int IAdd %term %two
                %void = OpTypeVoid %type = OpTypeFunction %void
                %main = OpFunction %void None %type %entry = OpLabel OpReturn OpFunctionEnd"#
            );
            sentences(&kernel, &[(&by_id, &literal)], Behaviour).len()
        };
        assert_eq!(
            ["", "OpDecorate %term SpecId 1"].map(told),
            [0, 1],
            "{mode}"
        );
    }
}

#[test]
fn a_size_that_lost_its_spec_id_says_that_first() {
    let decoration = "OpDecorate %side SpecId 5";
    for size in [
        "OpExecutionModeId %main LocalSizeId %side %side %side",
        "OpDecorate %size BuiltIn WorkgroupSize",
    ] {
        let shader = format!(
            r#"; Version: 1.3
            OpCapability Shader OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main "main" {size} {decoration}
            %int = OpTypeInt 32 0 %three = OpTypeVector %int 3 %side = OpSpecConstant %int 2
            %size = OpSpecConstantComposite %three %side %side %side
            %void = OpTypeVoid %type = OpTypeFunction %void
            %main = OpFunction %void None %type %entry = OpLabel OpReturn OpFunctionEnd"#
        );
        let told = sentences(&shader, &[(decoration, "")], Behaviour);
        assert_eq!(told[0], "the constant with SpecId 5 lost that SpecId");
    }
}

#[test]
fn an_empty_workgroup_has_no_size_to_keep() {
    let sample = COMPUTE.replace(
        "LocalSize 4 2 1",
        "LocalSize 4 2 1\nOpDecorate %size BuiltIn WorkgroupSize",
    );
    let sample = sample.replace(
        "%limit =",
        "%uvec3 = OpTypeVector %uint 3\n%size = OpConstantNull %uvec3\n%limit =",
    );
    assert_harmless(
        &sample,
        Behaviour,
        &[("OpDecorate %size BuiltIn WorkgroupSize", "")],
    );
}

#[test]
fn a_lost_component_is_one_difference() {
    let packed = FRAGMENT
        .replace("Input %vec4", "Input %float")
        .replace("OpLoad %vec4 %in", "OpUndef %vec4\n%x = OpLoad %float %in")
        .replace("%in Centroid", "%in Component 2");
    assert_eq!(
        sentences(&packed, &[("OpDecorate %in Component 2", "")], Behaviour),
        ["the component of the input at location 3 changed from 2 to 0"]
    );
}
