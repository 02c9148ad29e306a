//! naga: its SPIR-V front end, its validator and its SPIR-V back end.

#[path = "trips/naga.rs"]
mod standalone;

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
    unsupported: &[
        READING,
        READING,
        // Its back end wants specialization constants replaced by values, which would lose them.
        &["overrides should not be present"],
    ],
    input: Input::Valid,
    compares_itself: false,
    standalone: Standalone::Crate {
        dependency: r#"naga = { version = "31", features = ["spv-in", "spv-out"] }"#,
        source: include_str!("trips/naga.rs"),
    },
};

/// naga's messages name functions, types and operators from the module. The variant of the
/// innermost error says which check failed, and nothing else.
fn refusal(error: &(dyn std::error::Error + 'static), words: &[u32]) -> NoAnswer {
    let innermost = std::iter::successors(Some(error), |error| error.source())
        .last()
        .unwrap_or(error);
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
