//! naga: its SPIR-V front end, its validator and its SPIR-V back end, directly or by way of WGSL.

#[path = "trips/naga.rs"]
mod standalone;
#[path = "trips/naga_wgsl.rs"]
mod through_wgsl;

use spvtrip_codec::spec::Op;
use spvtrip_codec::stream;
use spvtrip_smith::Profile;

use super::{Answer, Input, Library, NoAnswer, Standalone, chain};
use crate::{Keeps, Log};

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
        return NoAnswer::Error(log.into());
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
        _ => NoAnswer::Error(log),
    }
}

fn is_specialized(words: &[u32], id: u32) -> bool {
    stream::instructions(words).any(|it| {
        matches!(it.op(), Op::SpecConstant | Op::SpecConstantOp) && it.words.get(2) == Some(&id)
    })
}
