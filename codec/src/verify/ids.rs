//! Checks each id that an instruction defines or uses: that it exists, comes in time, and is the
//! right kind of thing.

use rustc_hash::FxHashSet;

use super::images;
use super::index::Site;
use super::uses::Uses;
use super::violation::{Check, Report};
use crate::spec::{Capability, ExtSet, Op, Section};
use crate::{Id, Operand};

/// Tells whether every id that `site` uses is sound, so that its types can be judged. `announced`
/// holds the positions of the pointer types that `OpTypeForwardPointer` has named so far.
#[inline(always)]
pub(super) fn check(
    site: Site<'_>,
    uses: Uses,
    announced: &FxHashSet<u32>,
    report: &mut Report,
) -> bool {
    if let Some(id) = site.id {
        report.note(site, definition(site, id));
    }
    let has_sound_type = site
        .ty
        .is_none_or(|ty| report.note(site, result_type(site, ty)));
    debug_assert!(!uses.are_ordinary || operands(site, announced, report));
    has_sound_type & (uses.are_ordinary || operands(site, announced, report))
}

/// A new rule here may have to be left out of [`OrdinaryUses`](super::uses::OrdinaryUses).
#[inline(never)]
fn operands(site: Site<'_>, announced: &FxHashSet<u32>, report: &mut Report) -> bool {
    let mut sound = true;
    for (n, (operand, def)) in site.operands().iter().zip(site.defs(0)).enumerate() {
        if let &Operand::Id(id) = operand {
            let check = if !def.exists() {
                Err(fault!(UndefinedId, "{id} is not defined"))
            } else if def.at >= site.at {
                if site.plan.is_leading && site.op != Op::Source {
                    sound &= def.ty.is_none() || def.result().exists();
                    continue;
                }
                forward_use(site, n, def, announced)
            } else {
                backward_use(site, def)
            };
            // A value without a type has been reported where it is defined.
            sound &= report.note(site, check) && (def.ty.is_none() || def.result().exists());
        }
    }
    sound
}

#[inline]
fn definition(site: Site<'_>, id: Id) -> Check {
    ensure!(!site.redefines, DuplicateId, "{id} is defined twice");
    ensure!(
        id.get() < Id::MAX_BOUND,
        Limit,
        "{id} is not below the largest bound, {}",
        Id::MAX_BOUND
    );
    Ok(())
}

#[inline(always)]
fn result_type(site: Site<'_>, ty: Id) -> Check {
    let result = site.result();
    if result.exists() {
        ensure!(
            result.op != Op::TypeFunction || site.non_semantic,
            IdKind,
            "{ty} is a function type, which no value has"
        );
        return Ok(());
    }
    let def = site.index.find(ty);
    ensure!(def.exists(), UndefinedId, "{ty} is not defined");
    ensure!(
        def.at < site.at,
        ForwardReference,
        "{ty} is used before it is defined"
    );
    Err(fault!(IdKind, "the result type {ty} is not a type"))
}

/// The forward references of specification 2.4.
fn forward_use(site: Site<'_>, n: usize, def: Site<'_>, announced: &FxHashSet<u32>) -> Check {
    let allowed = match site.op {
        Op::Phi | Op::Branch | Op::SelectionMerge | Op::LoopMerge | Op::TypeForwardPointer => true,
        Op::BranchConditional | Op::Switch => n != 0,
        Op::ExtInstWithForwardRefsKHR if site.non_semantic => n != 0,
        Op::ExtInst if site.is_debug_info() => debug_info_looks_ahead(site, n),
        _ if site.is_type() => announced.contains(&def.at),
        op => def.op == Op::Function && takes_function(op) && (op != Op::FunctionCall || n == 0),
    };
    ensure!(
        allowed,
        ForwardReference,
        "{def} is used before it is defined"
    );
    if def.op == Op::Function {
        function_use(site, def)?;
    }
    Ok(())
}

/// A function's description may name the function, and a composite's its members.
fn debug_info_looks_ahead(site: Site<'_>, n: usize) -> bool {
    let name = site
        .set
        .and_then(|set| set.instruction(site.word(1)))
        .map(|info| info.name);
    match (site.set, name) {
        (Some(ExtSet::ShaderDebugInfo), _) => false,
        (_, Some("DebugFunction")) => n == 11,
        (Some(ExtSet::DebugInfo), Some("DebugTypeComposite")) => n >= 10,
        (_, Some("DebugTypeComposite")) => n >= 11,
        _ => false,
    }
}

fn takes_function(op: Op) -> bool {
    matches!(
        op,
        Op::FunctionCall
            | Op::EnqueueKernel
            | Op::GetKernelNDrangeSubGroupCount
            | Op::GetKernelNDrangeMaxSubGroupSize
            | Op::GetKernelWorkGroupSize
            | Op::GetKernelPreferredWorkGroupSizeMultiple
            | Op::GetKernelLocalSizeForSubgroupCount
            | Op::GetKernelMaxNumSubgroups
            | Op::CooperativeMatrixPerElementOpNV
            | Op::CooperativeMatrixReduceNV
            | Op::CooperativeMatrixLoadTensorNV
            | Op::ConstantFunctionPointerINTEL
            | Op::ConditionalCopyObjectINTEL
            | Op::TaskSequenceCreateALTERA
    )
}

/// Whether the instruction only describes what it names, which may therefore be anything.
fn describes(site: Site<'_>) -> bool {
    site.non_semantic || site.is_debug_info() || site.op.leading_section() >= Some(Section::Sources)
}

fn function_use(site: Site<'_>, def: Site<'_>) -> Check {
    ensure!(
        takes_function(site.op) || describes(site),
        IdKind,
        "{def} is a function, which {} cannot take",
        site.op
    );
    Ok(())
}

#[inline]
fn backward_use(site: Site<'_>, def: Site<'_>) -> Check {
    let op = site.op;
    if def.ty.is_none() {
        return untyped_use(site, def);
    }
    if def.result().is_storage_only() {
        ensure!(
            matches!(
                op,
                Op::CopyObject | Op::Store | Op::FConvert | Op::UConvert | Op::SConvert
            ),
            StorageOnlyType,
            "{op} cannot take {def}, whose 8- or 16-bit type the capabilities only allow to be stored"
        );
    }
    match def.op {
        Op::Function => function_use(site, def),
        Op::SampledImage => images::sampled_image_use(site, def),
        Op::ExtInst | Op::ExtInstWithForwardRefsKHR if def.non_semantic => {
            ensure!(
                site.non_semantic,
                IdKind,
                "{def} is non-semantic, and {op} is not"
            );
            Ok(())
        }
        _ => Ok(()),
    }
}

/// A use of a type, a label, a string or an imported set.
fn untyped_use(site: Site<'_>, def: Site<'_>) -> Check {
    let op = site.op;
    if def.op == Op::TypeFunction {
        let allowed = op == Op::Function
            || op == Op::AsmINTEL
            || site.has(Capability::FunctionPointersINTEL)
            || describes(site);
        ensure!(
            allowed,
            IdKind,
            "{def} is a function type, which {op} cannot take"
        );
    } else if def.is_type() {
        ensure!(
            site.is_type() || takes_type(site) || describes(site),
            IdKind,
            "{def} is a type, which {op} cannot take"
        );
    } else {
        let allowed = matches!(
            op,
            Op::Branch
                | Op::BranchConditional
                | Op::Switch
                | Op::SelectionMerge
                | Op::LoopMerge
                | Op::Phi
                | Op::Line
                | Op::Function
                | Op::ExtInst
                | Op::ExtInstWithForwardRefsKHR
        );
        // The aliasing declarations of SPV_INTEL_memory_access_aliasing have ids and no types.
        let aliasing = (Op::AliasDomainDeclINTEL..=Op::AliasScopeListDeclINTEL).contains(&def.op);
        ensure!(
            allowed
                || aliasing
                || def.op == Op::AsmTargetINTEL
                || takes_type(site)
                || describes(site),
            IdKind,
            "{def} has no type, so {op} cannot take it"
        );
    }
    Ok(())
}

fn takes_type(site: Site<'_>) -> bool {
    let op = match site.op {
        Op::SpecConstantOp => Op(site.word(0) as u16),
        op => op,
    };
    matches!(
        op,
        Op::Function
            | Op::SizeOf
            | Op::CooperativeMatrixLengthNV
            | Op::CooperativeMatrixLengthKHR
            | Op::UntypedVariableKHR
            | Op::UntypedAccessChainKHR
            | Op::UntypedInBoundsAccessChainKHR
            | Op::UntypedPtrAccessChainKHR
            | Op::UntypedInBoundsPtrAccessChainKHR
            | Op::UntypedArrayLengthKHR
            | Op::UntypedImageTexelPointerEXT
            | Op::ConstantSizeOfEXT
            | Op::AbortKHR
            | Op::TypeStructContinuedINTEL
            | Op::TypeForwardPointer
    )
}

/// `OpExtInst` names an imported set, and has forward references exactly if its opcode says so.
pub(super) fn extended(site: Site<'_>) -> Check {
    let set = site.def(0);
    ensure!(
        set.op == Op::ExtInstImport,
        IdKind,
        "{set} is not an imported instruction set"
    );
    if site.op == Op::ExtInstWithForwardRefsKHR {
        ensure!(
            site.non_semantic,
            ForwardReference,
            "only a non-semantic set may refer forward"
        );
        ensure!(
            site.defs(2).any(|def| def.at >= site.at),
            ForwardReference,
            "{} refers to nothing ahead",
            site.op
        );
    }
    Ok(())
}

pub(super) fn debug_file(site: Site<'_>) -> Check {
    let file = site.def(0);
    ensure!(
        file.op == Op::String,
        DebugFile,
        "the file {file} is not an OpString"
    );
    Ok(())
}
