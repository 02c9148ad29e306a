//! Checks entry points and their execution modes (specification 3.3.5 and 3.2.5).

use std::cell::LazyCell;
use std::fmt;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::index::{Index, Site, repeats};
use super::violation::{Check, Report, alternatives};
use super::{call_tree, variables};
use crate::spec::{
    BuiltIn, Capability, Decoration, ExecutionMode as Mode, ExecutionModel as Model, Op, Shape,
    StorageClass,
};
use crate::{Operand, Version};

/// What the module says of one entry function.
#[derive(Default)]
pub(super) struct Stages {
    /// Without repeats.
    models: SmallVec<[Model; 2]>,
    /// Without repeats.
    pub(super) modes: SmallVec<[Mode; 4]>,
}

/// `entries` and `modes` are the instructions that fit the grammar and name defined ids.
pub(super) fn check(
    index: &Index<'_>,
    entries: &[Site<'_>],
    modes: &[Site<'_>],
    report: &mut Report,
) {
    // What is missing from these lists has been reported, or is a vendor's conditional entry point.
    let module = index.module;
    let is_conditional = module
        .vendor_settings
        .iter()
        .any(|setting| setting.op == Op::ConditionalEntryPointINTEL);
    let are_entries_whole = entries.len() == module.entry_points.len() && !is_conditional;
    let are_modes_whole = modes.len() == module.modes.len();
    let mut stages = FxHashMap::<u32, Stages>::default();
    for entry in entries {
        let models = &mut stages.entry(entry.def(1).at).or_default().models;
        if !models.contains(&Model(entry.word(0))) {
            models.push(Model(entry.word(0)));
        }
    }
    let has_size_constant = LazyCell::new(|| {
        let mut decorations = module.decorations.entries().iter();
        decorations
            .any(|(_, annotation)| annotation.operands[..] == [BuiltIn::WorkgroupSize.into()])
    });
    for &site in modes {
        let (function, mode) = (site.def(0), Mode(site.word(1)));
        let Some(stages) = stages.get_mut(&function.at) else {
            if are_entries_whole {
                report.add(
                    site,
                    fault!(ExecutionMode, "{function} is not an entry point"),
                );
            }
            continue;
        };
        report.note(
            site,
            execution_mode(site, &stages.models, || *has_size_constant),
        );
        if !stages.modes.contains(&mode) {
            stages.modes.push(mode);
        }
    }
    for site in repeats(modes, |site| {
        site.operands()
            .get(..2 + usize::from(is_per_type(Mode(site.word(1)))))
    }) {
        report.add(
            site,
            fault!(
                ExecutionMode,
                "{} has {} twice",
                site.def(0),
                Mode(site.word(1))
            ),
        );
    }
    for site in repeats(entries, |site| {
        (site.word(0), &site.operands()[2..interface_start(site)])
    }) {
        report.add(
            site,
            fault!(
                EntryPoint,
                "two {} entry points have the same name",
                Model(site.word(0))
            ),
        );
    }

    let mut tree = call_tree::CallTree::new(index, !entries.is_empty());
    for &entry in entries {
        let function = entry.def(1);
        if function.op != Op::Function {
            report.add(entry, fault!(EntryPoint, "{function} is not a function"));
            continue;
        }
        let stages = &stages[&function.at];
        report.note(entry, entry_function(entry, tree.is_called(function)));
        report.note(entry, linkage(function));
        if are_modes_whole {
            report.note(entry, mode_groups(entry, stages));
        }
        report.note(entry, interface(entry));
        tree.check(entry, stages, report);
    }
}

/// Which operand of `OpEntryPoint` is the first after the name.
pub(super) fn interface_start(entry: Site<'_>) -> usize {
    2 + entry.operands()[2..]
        .iter()
        .take_while(|operand| matches!(operand, Operand::Text(_)))
        .count()
}

fn entry_function(entry: Site<'_>, is_called: bool) -> Check {
    let function = entry.def(1);
    ensure!(
        function.result().op == Op::TypeVoid,
        EntryPoint,
        "the entry point {function} is not void"
    );
    let takes_parameters = Model(entry.word(0)) == Model::Kernel;
    ensure!(
        takes_parameters || function.def(1).len() <= 1,
        EntryPoint,
        "the entry point {function} has parameters"
    );
    ensure!(
        !is_called,
        EntryPoint,
        "the entry point {function} is called"
    );
    Ok(())
}

fn linkage(function: Site<'_>) -> Check {
    ensure!(
        !function.is_decorated(Decoration::LinkageAttributes),
        Linkage,
        "the entry point {function} has linkage"
    );
    Ok(())
}

fn interface(entry: Site<'_>) -> Check {
    let listed: SmallVec<[Site<'_>; 16]> = entry.defs(interface_start(entry)).collect();
    let lists_all = entry.since(Version::V1_4);
    let mut built_in_blocks = SmallVec::<[StorageClass; 2]>::new();
    for &variable in &listed {
        ensure!(
            variable.is_variable() && variable.function == 0,
            Interface,
            "{variable} is not a global variable"
        );
        let storage = variable.storage();
        let is_io = matches!(storage, StorageClass::Input | StorageClass::Output);
        ensure!(
            lists_all || is_io,
            Interface,
            "before 1.4, {variable} cannot be listed, as it is in {storage} storage"
        );
        let held = variables::contents(variable);
        if held.facts().built_in {
            ensure!(
                held.is_decorated(Decoration::Block),
                Interface,
                "the struct of built-ins {held} is not a Block"
            );
            if is_io {
                ensure!(
                    !built_in_blocks.contains(&storage),
                    Interface,
                    "two blocks of built-ins are in {storage} storage"
                );
                built_in_blocks.push(storage);
            }
        }
    }
    workgroup_blocks(&listed)?;
    if lists_all && let Some(variable) = repeats(&listed, |variable| variable.at).first() {
        return Err(fault!(Interface, "{variable} is listed twice"));
    }
    Ok(())
}

/// An entry point's workgroup blocks all share their memory (SPV_KHR_workgroup_memory_explicit_layout).
fn workgroup_blocks(listed: &[Site<'_>]) -> Check {
    let shared = || (listed.iter().copied()).filter(|it| it.storage() == StorageClass::Workgroup);
    let is_block = |variable| variables::contents(variable).is_decorated(Decoration::Block);
    if !shared().any(|it| it.has(Capability::WorkgroupMemoryExplicitLayoutKHR) && is_block(it)) {
        return Ok(());
    }
    let is_alone = shared().nth(1).is_none();
    for variable in shared() {
        ensure!(
            is_block(variable),
            Interface,
            "{variable} is not a Block, and another workgroup variable is"
        );
        ensure!(
            is_alone || variable.is_decorated(Decoration::Aliased),
            Interface,
            "{variable} is one of several workgroup blocks, and is not Aliased"
        );
    }
    Ok(())
}

/// Whether the mode is given once for each width or type.
fn is_per_type(mode: Mode) -> bool {
    (Mode::DenormPreserve..=Mode::RoundingModeRTZ).contains(&mode)
        || (Mode::RoundingModeRTPINTEL..=Mode::FloatingPointModeIEEEINTEL).contains(&mode)
        || mode == Mode::FPFastMathDefault
}

/// A constant that is decorated as the workgroup's size overrides the modes that give one.
fn execution_mode(site: Site<'_>, models: &[Model], has_size_constant: impl Fn() -> bool) -> Check {
    let mode = Mode(site.word(1));
    let parameters = mode.info().map_or(&[][..], |info| info.parameters);
    let takes_ids = parameters
        .iter()
        .any(|parameter| parameter.shape == Shape::Id);
    ensure!(
        takes_ids == (site.op == Op::ExecutionModeId),
        ExecutionMode,
        "{mode} cannot be written with {}",
        site.op
    );
    if matches!(
        mode,
        Mode::LocalSizeId | Mode::LocalSizeHintId | Mode::SubgroupsPerWorkgroupId
    ) {
        ensure!(
            site.defs(2).all(Site::is_constant),
            ExecutionMode,
            "{mode} takes constants"
        );
    }
    let is_empty = match mode {
        Mode::LocalSize => (2..5).any(|n| site.word(n) == 0),
        Mode::LocalSizeId => {
            site.defs(2).all(|size| size.integer().is_some())
                && site.defs(2).any(|size| size.integer() == Some(0))
        }
        _ => false,
    };
    if mode == Mode::FPFastMathDefault {
        let flags = site.def(3);
        ensure!(
            site.def(2).op == Op::TypeFloat
                && flags.integer().is_some()
                && flags.result().is_int32(),
            ExecutionMode,
            "{mode} takes a float type and a 32-bit OpConstant"
        );
    }

    ensure!(
        !is_empty || has_size_constant(),
        ExecutionMode,
        "{mode} gives a workgroup of no invocations"
    );
    let allowed = stages_of(mode);
    if let Some(model) = models
        .iter()
        .find(|model| !allowed.is_empty() && !allowed.contains(model))
    {
        return Err(fault!(ExecutionMode, "{mode} is not for the {model} stage"));
    }
    Ok(())
}

/// The stages that a mode is for, or none if it is for any.
#[rustfmt::skip]
fn stages_of(mode: Mode) -> &'static [Model] {
    use Model as S;
    match mode {
        Mode::Invocations | Mode::InputPoints | Mode::InputLines | Mode::InputLinesAdjacency
        | Mode::InputTrianglesAdjacency | Mode::OutputLineStrip | Mode::OutputTriangleStrip
            => &[S::Geometry],
        Mode::OutputPoints => &[S::Geometry, S::MeshNV, S::MeshEXT],
        Mode::SpacingEqual | Mode::SpacingFractionalEven | Mode::SpacingFractionalOdd
        | Mode::VertexOrderCw | Mode::VertexOrderCcw | Mode::PointMode | Mode::Quads
        | Mode::Isolines
            => &[S::TessellationControl, S::TessellationEvaluation],
        Mode::Triangles => &[S::Geometry, S::TessellationControl, S::TessellationEvaluation],
        Mode::OutputVertices => &[
            S::Geometry, S::TessellationControl, S::TessellationEvaluation, S::MeshNV, S::MeshEXT,
        ],
        Mode::OutputLinesEXT | Mode::OutputTrianglesEXT | Mode::OutputPrimitivesEXT
            => &[S::MeshNV, S::MeshEXT],
        Mode::PixelCenterInteger | Mode::OriginUpperLeft | Mode::OriginLowerLeft
        | Mode::EarlyFragmentTests | Mode::DepthReplacing | Mode::DepthGreater | Mode::DepthLess
        | Mode::DepthUnchanged | Mode::RequireFullQuadsKHR | Mode::NonCoherentColorAttachmentReadEXT
        | Mode::NonCoherentDepthAttachmentReadEXT | Mode::NonCoherentStencilAttachmentReadEXT
            => &[S::Fragment],
        Mode::QuadDerivativesKHR => &[S::Fragment, S::GLCompute],
        _ if INTERLOCKS.contains(&mode) => &[S::Fragment],
        Mode::LocalSizeHint | Mode::LocalSizeHintId | Mode::VecTypeHint | Mode::ContractionOff
            => &[S::Kernel],
        Mode::LocalSize | Mode::LocalSizeId
            => &[S::Kernel, S::GLCompute, S::TaskNV, S::MeshNV, S::TaskEXT, S::MeshEXT],
        _ => &[],
    }
}

pub(super) const INTERLOCKS: &[Mode] = &[
    Mode::PixelInterlockOrderedEXT,
    Mode::PixelInterlockUnorderedEXT,
    Mode::SampleInterlockOrderedEXT,
    Mode::SampleInterlockUnorderedEXT,
    Mode::ShadingRateInterlockOrderedEXT,
    Mode::ShadingRateInterlockUnorderedEXT,
];

/// Modes that exclude each other, and whether the stage needs one of them.
#[rustfmt::skip]
fn groups_of(model: Model) -> &'static [(bool, &'static [Mode])] {
    match model {
        Model::Fragment => &[
            (true, &[Mode::OriginUpperLeft, Mode::OriginLowerLeft]),
            (false, &[Mode::DepthGreater, Mode::DepthLess, Mode::DepthUnchanged]),
            (false, INTERLOCKS),
        ],
        Model::TessellationControl | Model::TessellationEvaluation => &[
            (false, &[Mode::SpacingEqual, Mode::SpacingFractionalEven, Mode::SpacingFractionalOdd]),
            (false, &[Mode::Triangles, Mode::Quads, Mode::Isolines]),
            (false, &[Mode::VertexOrderCw, Mode::VertexOrderCcw]),
        ],
        Model::Geometry => &[
            (true, &[
                Mode::InputPoints, Mode::InputLines, Mode::InputLinesAdjacency, Mode::Triangles,
                Mode::InputTrianglesAdjacency,
            ]),
            (true, &[Mode::OutputPoints, Mode::OutputLineStrip, Mode::OutputTriangleStrip]),
        ],
        Model::MeshEXT => &[
            (true, &[Mode::OutputPoints, Mode::OutputLinesEXT, Mode::OutputTrianglesEXT]),
            (true, &[Mode::OutputPrimitivesEXT]),
            (true, &[Mode::OutputVertices]),
        ],
        _ => &[],
    }
}

fn mode_groups(entry: Site<'_>, stages: &Stages) -> Check {
    let model = Model(entry.word(0));
    for replaced in [Mode::ContractionOff, Mode::SignedZeroInfNanPreserve] {
        ensure!(
            !(stages.modes.contains(&replaced) && stages.modes.contains(&Mode::FPFastMathDefault)),
            ExecutionMode,
            "an entry point cannot have both {replaced} and FPFastMathDefault"
        );
    }
    for &(is_needed, group) in groups_of(model)
        .iter()
        .filter(|_| entry.has(Capability::Shader))
    {
        let given = group
            .iter()
            .filter(|mode| stages.modes.contains(mode))
            .count();
        let names = fmt::from_fn(|f| alternatives(f, group));
        ensure!(
            given <= 1,
            ExecutionMode,
            "a {model} entry point has at most one of {names}"
        );
        ensure!(
            given == 1 || !is_needed,
            ExecutionMode,
            "a {model} entry point needs {names}"
        );
    }
    Ok(())
}
