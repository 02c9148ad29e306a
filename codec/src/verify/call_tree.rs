//! Follows calls from each entry point, to the global variables that it must list and to the
//! instructions that its stage must allow.

use std::ops::Range;

use super::entry_points::{INTERLOCKS, Stages, interface_start};
use super::images::{Access, Action};
use super::index::{Index, Site};
use super::restricted_code;
use super::types::Image;
use super::violation::Report;
use crate::Version;
use crate::spec::{
    Dim, ExecutionMode as Mode, ExecutionModel as Model, ExtSet, GlslOp, Op, StorageClass,
};

/// What an instruction asks of the entry points that reach it.
#[derive(Clone, Copy, PartialEq)]
enum Needs {
    Stage(&'static [Model]),
    Derivatives,
    Interlock,
}

/// What an opcode asks, of those of its instructions that ask anything.
#[rustfmt::skip]
fn needs_of_opcode(op: Op) -> Option<Needs> {
    use Model as S;
    Some(Needs::Stage(match op {
        Op::Kill | Op::TerminateInvocation | Op::DemoteToHelperInvocation
        | Op::IsHelperInvocationEXT | Op::ImageRead | Op::ExtInst | Op::ColorAttachmentReadEXT
        | Op::DepthAttachmentReadEXT | Op::StencilAttachmentReadEXT => &[S::Fragment],
        Op::EmitVertex | Op::EndPrimitive | Op::EmitStreamVertex | Op::EndStreamPrimitive
            => &[S::Geometry],
        Op::ControlBarrier
            => &[S::TessellationControl, S::GLCompute, S::Kernel, S::TaskNV, S::MeshNV],
        Op::IgnoreIntersectionKHR | Op::TerminateRayKHR => &[S::AnyHitKHR],
        Op::ReportIntersectionKHR => &[S::IntersectionKHR],
        Op::TraceRayKHR => &[S::RayGenerationKHR, S::ClosestHitKHR, S::MissKHR],
        Op::ExecuteCallableKHR
            => &[S::RayGenerationKHR, S::ClosestHitKHR, S::MissKHR, S::CallableKHR],
        Op::EmitMeshTasksEXT => &[S::TaskEXT],
        Op::SetMeshOutputsEXT => &[S::MeshEXT],
        Op::Store => &[S::IntersectionKHR],
        Op::BeginInvocationInterlockEXT | Op::EndInvocationInterlockEXT
            => return Some(Needs::Interlock),
        op => {
            let derives = op == Op::ImageQueryLod
                || (Op::DPdx..=Op::FwidthCoarse).contains(&op)
                || Access::of(op).is_some_and(|access| access.action == Action::SampleImplicit);
            return derives.then_some(Needs::Derivatives);
        }
    }))
}

pub(super) fn is_staged(op: Op) -> bool {
    needs_of_opcode(op).is_some()
}

#[inline(always)]
fn needs_of(site: Site<'_>) -> Option<Needs> {
    let interpolations = GlslOp::InterpolateAtCentroid..=GlslOp::InterpolateAtOffset;
    let asks = match site.op {
        Op::Store => site.type_of(0).storage() == StorageClass::HitAttributeKHR,
        Op::ImageRead => Image::of(site.type_of(0)).dim == Dim::SubpassData,
        Op::ExtInst => {
            site.set == Some(ExtSet::Glsl) && interpolations.contains(&GlslOp(site.word(1)))
        }
        Op::ControlBarrier => !site.since(Version::V1_3),
        _ => true,
    };
    asks.then(|| needs_of_opcode(site.op))?
}

/// The stages that can use a variable, or none if any can.
#[rustfmt::skip]
fn stages_of(storage: StorageClass) -> &'static [Model] {
    use Model as S;
    match storage {
        StorageClass::CallableDataKHR
            => &[S::RayGenerationKHR, S::ClosestHitKHR, S::MissKHR, S::CallableKHR],
        StorageClass::IncomingCallableDataKHR => &[S::CallableKHR],
        StorageClass::RayPayloadKHR => &[S::RayGenerationKHR, S::ClosestHitKHR, S::MissKHR],
        StorageClass::IncomingRayPayloadKHR => &[S::AnyHitKHR, S::ClosestHitKHR, S::MissKHR],
        StorageClass::HitAttributeKHR => &[S::IntersectionKHR, S::AnyHitKHR, S::ClosestHitKHR],
        StorageClass::ShaderRecordBufferKHR => &[
            S::RayGenerationKHR, S::IntersectionKHR, S::AnyHitKHR, S::ClosestHitKHR, S::MissKHR,
            S::CallableKHR,
        ],
        StorageClass::TaskPayloadWorkgroupEXT => &[S::TaskEXT, S::MeshEXT],
        _ => &[],
    }
}

impl Needs {
    fn is_met(self, model: Model, stages: &Stages) -> bool {
        let has = |modes: &[Mode]| modes.iter().any(|mode| stages.modes.contains(mode));
        match (self, model) {
            (Self::Stage(models), _) => models.is_empty() || models.contains(&model),
            (Self::Derivatives, Model::Fragment) => true,
            (Self::Derivatives, Model::GLCompute | Model::MeshEXT | Model::TaskEXT) => has(&[
                Mode::DerivativeGroupQuadsKHR,
                Mode::DerivativeGroupLinearKHR,
            ]),
            (Self::Interlock, Model::Fragment) => has(INTERLOCKS),
            _ => false,
        }
    }
}

/// What one instruction is to the walk.
#[derive(Clone, Default)]
struct Node {
    /// The last entry point or function that has been here.
    visitor: u32,
    /// The last entry point that lists it.
    lister: u32,
    /// Whether it is a global variable, or a declaration that leads to one.
    leads_to_variable: bool,
    is_called: bool,
    /// Whether an entry point has been found not to allow it.
    is_reported: bool,
    /// For a function, which of the modes that restrict code it has been checked for.
    is_checked: [bool; restricted_code::MODES.len()],
    /// Where it leads, in `CallTree::edges`.
    edges: Range<u32>,
}

/// A graph of what entry points care about. A function leads to its callees, to its instructions
/// that need a stage, and to the declarations that it uses on the way to a global variable.
pub(super) struct CallTree<'a> {
    index: &'a Index<'a>,
    /// By position.
    nodes: Vec<Node>,
    edges: Vec<u32>,
}

impl<'a> CallTree<'a> {
    pub(super) fn new(index: &'a Index<'a>, is_needed: bool) -> Self {
        let mut tree = Self {
            index,
            nodes: Vec::new(),
            edges: Vec::new(),
        };
        if !is_needed {
            return tree;
        }
        tree.nodes.resize(index.len() as usize, Node::default());
        tree.edges.reserve(64);

        for site in index
            .sites(1..index.functions_start())
            .filter(|site| site.ty.is_some())
        {
            let start = tree.edges.len() as u32;
            tree.link_variables(site.targets(), site.at);
            let node = &mut tree.nodes[site.at as usize];
            node.edges = start..tree.edges.len() as u32;
            node.leads_to_variable = site.is_variable() || !node.edges.is_empty();
        }
        for range in &index.functions {
            let start = tree.edges.len() as u32;
            // The instructions before this position have their edges to variables.
            let mut linked = range.start + 1;
            for site in index.sites(linked..range.end) {
                let is_call = site.op == Op::FunctionCall && site.def(0).op == Op::Function;
                if !(is_call || site.plan.is_staged && needs_of(site).is_some()) {
                    continue;
                }
                tree.link_variables(index.targets(linked..site.at + 1), range.start);
                linked = site.at + 1;
                if is_call {
                    tree.nodes[site.def(0).at as usize].is_called = true;
                    tree.link(site.def(0).at, range.start);
                } else {
                    tree.edges.push(site.at);
                }
            }
            tree.link_variables(index.targets(linked..range.end), range.start);
            tree.nodes[range.start as usize].edges = start..tree.edges.len() as u32;
        }
        tree
    }

    fn link(&mut self, to: u32, from: u32) {
        if self.visit(to, from) {
            self.edges.push(to);
        }
    }

    #[inline(always)]
    fn link_variables(&mut self, used: &[u32], from: u32) {
        for &at in used {
            let node = &self.nodes[at as usize];
            if node.leads_to_variable & (node.visitor != from) {
                self.link(at, from);
            }
        }
    }

    /// Tells whether this is the first visit by `visitor`.
    fn visit(&mut self, at: u32, visitor: u32) -> bool {
        std::mem::replace(&mut self.nodes[at as usize].visitor, visitor) != visitor
    }

    pub(super) fn is_called(&self, function: Site<'_>) -> bool {
        self.nodes[function.at as usize].is_called
    }

    pub(super) fn check(&mut self, entry: Site<'_>, stages: &Stages, report: &mut Report) {
        let (model, function) = (Model(entry.word(0)), entry.def(1));
        for variable in entry.defs(interface_start(entry)) {
            self.nodes[variable.at as usize].lister = entry.at;
        }
        let mut unlisted = None;
        let mut pending = smallvec::SmallVec::<[u32; 32]>::from_slice(&[function.at]);
        while let Some(at) = pending.pop() {
            let (site, node) = (self.index.site(at), &mut self.nodes[at as usize]);
            let needs = match site.is_variable() {
                true => Some(Needs::Stage(stages_of(site.storage()))),
                false => needs_of(site),
            };
            if !node.is_reported && needs.is_some_and(|needs| !needs.is_met(model, stages)) {
                node.is_reported = true;
                report.add(site, fault!(Stage, "the {model} entry point {function} reaches this {}, which its stage and modes do not allow", site.op));
            }
            if site.op == Op::Function {
                for (is_checked, (mode, check)) in
                    node.is_checked.iter_mut().zip(restricted_code::MODES)
                {
                    if stages.modes.contains(&mode) && !std::mem::replace(is_checked, true) {
                        report.note(site, check(site));
                    }
                }
            }
            if site.is_variable() && node.lister != entry.at && must_be_listed(site) {
                unlisted = Some(site);
            }
            for edge in node.edges.clone() {
                let next = self.edges[edge as usize];
                if self.visit(next, entry.at) {
                    pending.push(next);
                }
            }
        }
        if let Some(variable) = unlisted {
            report.add(
                entry,
                fault!(
                    Interface,
                    "{function} uses {variable}, and does not list it"
                ),
            );
        }
    }
}

fn must_be_listed(variable: Site<'_>) -> bool {
    match variable.storage() {
        StorageClass::Input | StorageClass::Output => true,
        StorageClass::Function => false,
        _ => variable.since(Version::V1_4),
    }
}
