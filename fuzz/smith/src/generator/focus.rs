//! The few features that a module dwells on when none is required.
//!
//! Each feature has much to it, of which a module that spreads evenly over all that it may have would
//! show little. And some code takes four or five features at once, which seldom meet by chance.

use super::choices::Choices;
use crate::{Feature as F, Features};

/// Features that one kind of program uses together.
#[rustfmt::skip]
const THEMES: &[&[F]] = &[
    // Numbers.
    &[F::ConstantOperands, F::Matrices, F::Float64, F::VectorProducts],
    &[F::ConstantOperands, F::MathLibrary, F::Float64, F::FloatTests],
    &[F::Identities, F::Float64, F::Division, F::Vectors],
    &[F::SpecOps, F::SpecComposites, F::Int16, F::Int64, F::SignedInts],
    // Memory.
    &[F::Atomics, F::MemoryQualifiers, F::Buffers, F::Structs, F::Arrays],
    &[F::MemoryCopies, F::MemoryQualifiers, F::Buffers, F::WorkgroupMemory, F::Structs],
    &[F::RuntimeArrays, F::DescriptorArrays, F::DynamicIndices, F::Repetition, F::Int16, F::Int64],
    &[F::BufferAddresses, F::CompositeIdioms, F::Structs, F::Arrays],
    &[F::PlainAddresses, F::Repetition, F::LoopIdioms],
    // Stages.
    &[F::Vertex, F::Arrays, F::InterfaceLayouts, F::Geometry],
    &[F::Tessellation, F::Barriers, F::BuiltIns],
    &[F::Interpolation, F::VectorLibrary, F::ExecutionModes, F::BuiltIns],
    &[F::RayTracing, F::Subgroups, F::BuiltIns, F::VulkanMemoryModel],
    &[F::AmdExtensions, F::Int64, F::SignedInts],
    // Images.
    &[F::DepthAndGather, F::ImageShapes, F::ImageOperands, F::Fragment, F::Calls],
    &[F::StorageImages, F::ImageShapes, F::ImageQueries, F::SparseImages],
    &[F::Images, F::ImageShapes, F::DescriptorArrays, F::RuntimeArrays],
    // Control flow.
    &[F::SmallFunctions, F::EscapingValues, F::Phis, F::Breaks],
    &[F::SmallFunctions, F::Kills, F::LoopShapes],
    &[F::Switches, F::Breaks, F::ConstantOperands, F::DeepNesting],
    &[F::LoopIdioms, F::EscapingValues, F::LoopExitPhis, F::DeadBlocks, F::SpecConstants],
    &[F::LoopIdioms, F::UniformBuffers, F::Switches],
    &[F::LoopIdioms, F::SignedInts, F::SignedOps, F::Phis],
    &[F::ArrayLoops, F::Buffers, F::SignedInts],
];

pub(super) fn draw(allowed: Features, choices: &mut Choices<'_>) -> Features {
    let candidates = allowed - F::ShaderDebugInfo - F::OpenClDebugInfo;
    if choices.one_in(4) {
        // Its first feature is what a theme is about.
        let themes = THEMES.iter().filter(|it| candidates.contains(it[0]));
        if let Some(theme) = choices.among(themes) {
            let taken = theme[1..].iter().copied().filter(|_| !choices.one_in(4));
            return ((Features::from_iter(taken) & candidates) | theme[0]).with_needs();
        }
    }
    let count = choices.pick(&[0, 1, 2, 2, 2, 3, 3, 3]);
    let first = choices.among(candidates.iter());
    // Features that have to do with each other stand together in their table.
    let is_near = |&other: &F| first.is_some_and(|it| (it as usize).abs_diff(other as usize) <= 3);
    let picks = [
        first,
        choices.among(candidates.iter().filter(is_near)),
        choices.among(candidates.iter()),
    ];
    Features::from_iter(picks.into_iter().take(count).flatten()).with_needs()
}
