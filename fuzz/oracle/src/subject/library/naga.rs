//! naga: its SPIR-V front end, its validator and its SPIR-V back end, directly or by way of WGSL.

#[path = "trips/naga_from_wgsl.rs"]
mod from_wgsl;
#[path = "trips/naga.rs"]
mod standalone;
#[path = "trips/naga_wgsl.rs"]
mod through_wgsl;

use std::sync::LazyLock;

use regex::Regex;
use spvtrip_codec::spec::Op;
use spvtrip_codec::stream;
use spvtrip_smith::Profile;

use super::{Answer, Compiler, Input, Library, NoAnswer, Standalone, chain};
use crate::{Keeps, Language, Log};

/// How its front end and its validator decline.
const READING: &[&str] = &[
    "(?i)unsupported|unimplemented|not (yet |currently )?(implemented|supported)|supports? .*only|only support",
    "^unknown ",
    "(?i)capabilit",
    // Limits that its IR has on purpose, because WGSL has them.
    "^(ArrayStride|MemberOffset|MemberOffsetAfterStruct|BindingCollision|DuplicateID|EmptyStruct|Literal\
     |MissingVertexOutputPosition|InconsistentComparisonSampling|InvalidTypeWidth|InvalidBlendSrc)$",
    "Only numeric scalars and vectors are allowed",
];

/// Its back end wants specialization constants replaced by values, which would lose them.
const WRITING: &[&str] = &["overrides should not be present"];

pub(super) const NAGA: Library = Library {
    name: "naga",
    version: || "naga 31".to_owned(),
    keeps: Keeps::Behaviour,
    profile: Profile::Vulkan,
    tracker: Some("https://github.com/gfx-rs/wgpu/issues"),
    steps: &["parse", "validate", "write"],
    trip: |case, step| {
        standalone::trip(&case.words, step)
            .map(Answer::Module)
            .map_err(|error| refusal(&*error, &case.words))
    },
    unsupported: &[READING, READING, WRITING],
    input: Input::Valid,
    compares_itself: false,
    standalone: Standalone::Crate {
        dependency: r#"naga = { version = "31", features = ["spv-in", "spv-out"] }"#,
        source: include_str!("trips/naga.rs"),
    },
};

pub(super) const NAGA_WGSL: Library = Library {
    name: "naga-wgsl",
    steps: &[
        "parse",
        "validate",
        "write WGSL",
        "parse WGSL",
        "validate WGSL",
        "write",
    ],
    trip: |case, step| {
        through_wgsl::trip(&case.words, step)
            .map(Answer::Module)
            .map_err(|error| refusal(&*error, &case.words))
    },
    unsupported: &[
        READING,
        READING,
        &["(?i)unsupported|unimplemented|not (yet )?(implemented|supported)"],
        &[],
        &[],
        WRITING,
    ],
    standalone: Standalone::Crate {
        dependency: r#"naga = { version = "31", features = ["spv-in", "spv-out", "wgsl-in", "wgsl-out"] }"#,
        source: include_str!("trips/naga_wgsl.rs"),
    },
    ..NAGA
};

pub(super) const FROM_WGSL: Compiler = Compiler {
    language: Language::Wgsl,
    compile: |source, step| {
        from_wgsl::compile(source, step)
            .map(Answer::Module)
            .map_err(|error| NoAnswer::Error(chain(&*error).into()))
    },
    standalone: (
        r#"naga = { version = "31", features = ["spv-in", "spv-out", "wgsl-in", "wgsl-out"] }"#,
        include_str!("trips/naga_from_wgsl.rs"),
    ),
};

/// naga's messages name functions, types and operators from the module. The variant of the
/// innermost error says which check failed, and nothing else.
fn refusal(error: &(dyn std::error::Error + 'static), words: &[u32]) -> NoAnswer {
    let innermost = std::iter::successors(Some(error), |error| error.source())
        .last()
        .unwrap_or(error);
    if let Some(error) = error.downcast_ref::<naga::front::wgsl::ParseError>() {
        let labels = error.labels().map(|(_, label)| format!("\n{label}"));
        let log: String = [error.message().to_owned()]
            .into_iter()
            .chain(labels)
            .collect();
        static TYPE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\b(?:(?:vec\d|mat\dx\d)<\w+>|[iuf]\d\d\b)|`[^`]*`|\b\d+\b").unwrap()
        });
        let key = TYPE.replace_all(error.message(), "_");
        return NoAnswer::Error(Log::from(log).caused_by(&key));
    }
    let value = format!("{innermost:?}");
    let key = value
        .split(|c: char| !c.is_alphanumeric())
        .next()
        .unwrap_or_default();
    let said = format!("{innermost}\n{}\n{error:?}", chain(error));
    let log = Log::from(said).caused_by(key);
    match error.downcast_ref() {
        Some(&naga::front::spv::Error::InvalidArraySize(id)) if is_specialized(words, id) => {
            NoAnswer::Unsupported(log)
        }
        // Its own words are the same for any id that it has not recorded.
        Some(&naga::front::spv::Error::InvalidId(id)) if is_combined_sampler(words, id) => {
            let log = format!("it does not follow a combined image sampler: {innermost}");
            NoAnswer::Error(Log::from(log).caused_by("InvalidId of a combined image sampler"))
        }
        Some(&naga::front::spv::Error::InvalidId(id)) if let Some(op) = definer(words, id) => {
            let log = format!("it has not recorded the result of {op}: {innermost}");
            NoAnswer::Error(Log::from(log).caused_by(key))
        }
        _ => NoAnswer::Error(log),
    }
}

/// The opcode of the instruction that defines an id.
fn definer(words: &[u32], id: u32) -> Option<Op> {
    let mut decoder = stream::Decoder::new(words);
    stream::instructions(words).find_map(|raw| {
        let instruction = decoder.decode(raw).ok()?;
        (instruction.id?.get() == id).then_some(instruction.op)
    })
}

/// Whether a value is a sampled image that no `OpSampledImage` has made.
fn is_combined_sampler(words: &[u32], id: u32) -> bool {
    let all = stream::instructions(words);
    let is_sampled_image = |id| {
        all.clone()
            .any(|it| it.op() == Op::TypeSampledImage && it.words.get(1) == Some(&id))
    };
    all.clone().any(|it| {
        matches!(it.op(), Op::Load | Op::FunctionParameter | Op::CopyObject)
            && matches!(*it.words, [_, ty, result, ..] if result == id && is_sampled_image(ty))
    })
}

fn is_specialized(words: &[u32], id: u32) -> bool {
    stream::instructions(words).any(|it| {
        matches!(it.op(), Op::SpecConstant | Op::SpecConstantOp) && it.words.get(2) == Some(&id)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Case, Settings, VerdictKind, assemble, judge};

    fn verdict(library: &Library, body: &str) -> VerdictKind {
        let text = format!(
            r#"; Version: 1.3
            OpCapability Shader OpCapability Int64 OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main "fn" OpExecutionMode %main LocalSize 1 1 1
            OpDecorate %block Block OpMemberDecorate %block 0 Offset 0
            OpDecorate %buffer DescriptorSet 0 OpDecorate %buffer Binding 0
            %void = OpTypeVoid %type = OpTypeFunction %void %t = OpTypeInt 32 0 %long = OpTypeInt 64 0
            %pair = OpTypeVector %t 2 %zero = OpConstant %t 0 %block = OpTypeStruct %t
            %outer = OpTypePointer StorageBuffer %block %inner = OpTypePointer StorageBuffer %t
            %buffer = OpVariable %outer StorageBuffer %main = OpFunction %void None %type %entry = OpLabel
            %p = OpAccessChain %inner %buffer %zero %x = OpLoad %t %p {body} OpStore %p %y OpReturn OpFunctionEnd"#
        );
        let case = Case::new(assemble(text.as_bytes(), None).unwrap());
        judge(&library.subject(), &case, &Settings::default(), &mut |_| {})
            .unwrap()
            .kind
    }

    #[test]
    fn a_refusal_of_a_combined_image_sampler_says_so() {
        let text = r#"OpCapability Shader OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main "main" OpExecutionMode %main LocalSize 1 1 1
            OpDecorate %texture DescriptorSet 0 OpDecorate %texture Binding 0
            %void = OpTypeVoid %type = OpTypeFunction %void %float = OpTypeFloat 32
            %image = OpTypeImage %float 2D 0 0 0 1 Unknown %both = OpTypeSampledImage %image
            %pointer = OpTypePointer UniformConstant %both %texture = OpVariable %pointer UniformConstant
            %main = OpFunction %void None %type %entry = OpLabel
            %loaded = OpLoad %both %texture %part = OpImage %image %loaded OpReturn OpFunctionEnd"#;
        let case = Case::new(assemble(format!("; Version: 1.0\n{text}").as_bytes(), None).unwrap());
        let verdict = judge(&NAGA.subject(), &case, &Settings::default(), &mut |_| {}).unwrap();
        for said in [verdict.summary, verdict.signature] {
            assert!(said.contains("combined image sampler"), "{said}");
        }
    }

    #[test]
    fn any_other_invalid_id_is_named_by_its_opcode() {
        let text = r#"; Version: 1.0
            OpCapability Shader OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main "main" OpExecutionMode %main LocalSize 1 1 1
            %void = OpTypeVoid %type = OpTypeFunction %void %pointer = OpTypePointer Function %void
            %main = OpFunction %void None %type %entry = OpLabel OpReturn OpFunctionEnd"#;
        let case = Case::new(assemble(text.as_bytes(), None).unwrap());
        let verdict = judge(&NAGA.subject(), &case, &Settings::default(), &mut |_| {}).unwrap();
        assert!(verdict.summary.contains("OpTypeVoid"), "{verdict:?}");
        assert!(verdict.signature.ends_with(": InvalidId"), "{verdict:?}");
    }

    #[test]
    fn the_trip_through_wgsl_catches_a_planted_fault_and_one_of_its_own() {
        let subtracting = Library {
            trip: |case, step| {
                let mut words = through_wgsl::trip(&case.words, step).unwrap();
                let add = words
                    .iter()
                    .position(|&it| it == 5 << 16 | u32::from(Op::IAdd.0));
                words[add.unwrap()] = 5 << 16 | u32::from(Op::ISub.0);
                Ok(Answer::Module(words))
            },
            ..NAGA_WGSL
        };
        let sum = "%y = OpIAdd %t %x %x";
        assert_eq!(verdict(&NAGA_WGSL, sum), VerdictKind::Pass);
        assert_eq!(verdict(&subtracting, sum), VerdictKind::WrongResult);

        let cast =
            "%a = OpUConvert %long %x %b = OpBitcast %pair %a %y = OpCompositeExtract %t %b 1";
        assert_eq!(verdict(&NAGA, cast), VerdictKind::Pass);
        assert_eq!(verdict(&NAGA_WGSL, cast), VerdictKind::RejectsValid);
    }
}
