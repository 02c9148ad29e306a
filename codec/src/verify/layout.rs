//! Checks that each instruction is in its place (specification 2.4).

use super::Violation;
use super::index::Site;
use super::plan::Role;
use super::violation::Check;
use crate::spec::{ExtSet, Op, Section, StorageClass};
use crate::{Declaration, Flow, Instruction, InstructionRef, Module, Type};

/// The generic instructions that would give the written module another outline than the IR has.
/// Only a module that was built can have any, and nothing else can be said of it.
pub(super) fn outline(module: &Module) -> Vec<Violation> {
    let is_structural = |op: Op| op.summary().is_structural;
    let mut violations = Vec::new();
    let mut misplaced = |op: Op, instruction: Instruction| {
        let fault = match op.leading_section() {
            Some(_) => fault!(Layout, "{op} is outside its section"),
            None => fault!(FunctionLayout, "{op} cannot stand here"),
        };
        violations.push(fault.place(Some(instruction)));
    };
    let generic = |op, ty, id, operands| {
        InstructionRef {
            op,
            ty,
            id,
            operands,
        }
        .to_instruction(None)
    };
    for setting in &module.vendor_settings {
        if setting
            .op
            .leading_section()
            .is_none_or(|section| section > Section::EntryPoints)
        {
            misplaced(setting.op, setting.clone());
        }
    }
    for global in &module.globals {
        match global.declaration {
            Declaration::Other {
                op,
                ty,
                id,
                ref operands,
            } if is_structural(op) => {
                misplaced(op, generic(op, ty, id, operands));
            }
            Declaration::Type {
                id,
                ty: Type::Other { op, ref operands },
            } if is_structural(op) => {
                misplaced(op, generic(op, None, Some(id), operands));
            }
            _ => {}
        }
    }
    for function in &module.functions {
        let bodies = function.blocks.iter().map(|block| &block.body);
        for list in bodies
            .chain(function.interleaved.values())
            .chain([&function.trailing])
        {
            for instruction in list
                .iter()
                .filter(|instruction| is_structural(instruction.op))
            {
                misplaced(instruction.op, instruction.clone());
            }
        }
        for block in &function.blocks {
            match block.terminator.flow {
                Flow::Abort { op, ref operands } if !op.is_abort() => {
                    misplaced(op, generic(op, None, None, operands));
                }
                _ => {}
            }
        }
    }
    for instruction in module
        .graphs
        .iter()
        .filter(|instruction| is_structural(instruction.op))
    {
        misplaced(instruction.op, instruction.clone());
    }
    violations
}

/// Whether a debug-info instruction describes a point in a function, and not a declaration.
fn is_local_debug_info(site: Site<'_>) -> bool {
    let info = site.set.and_then(|set| set.instruction(site.word(1)));
    info.is_some_and(|info| {
        matches!(
            info.name,
            "DebugScope"
                | "DebugNoScope"
                | "DebugDeclare"
                | "DebugValue"
                | "DebugLine"
                | "DebugNoLine"
                | "DebugFunctionDefinition"
        )
    })
}

/// `among_globals` tells the declarations from what follows a function.
#[inline(always)]
pub(super) fn placement(site: Site<'_>, among_globals: bool) -> Check {
    let op = site.op;
    if matches!(site.role, Role::Type | Role::Constant) || op == Op::TypeForwardPointer {
        ensure!(among_globals, Layout, "{op} must come before the functions");
    } else if site.is_debug_info() {
        match is_local_debug_info(site) {
            true => ensure!(
                site.function != 0,
                Layout,
                "this debug instruction must be in a function"
            ),
            false => ensure!(
                among_globals,
                Layout,
                "this debug instruction must come before the functions"
            ),
        }
    } else if site.block != 0 || site.role == Role::Structural {
    } else if site.function != 0 {
        return Err(fault!(FunctionLayout, "{op} must be in a block"));
    } else {
        let declares = matches!(
            op,
            Op::Variable
                | Op::UntypedVariableKHR
                | Op::Undef
                | Op::PoisonKHR
                | Op::GraphConstantARM
                | Op::TypeStructContinuedINTEL
                | Op::ConstantCompositeContinuedINTEL
                | Op::SpecConstantCompositeContinuedINTEL
                | Op::ConditionalCopyObjectINTEL
                | Op::AsmTargetINTEL
                | Op::AsmINTEL
                | Op::AliasDomainDeclINTEL
                | Op::AliasScopeDeclINTEL
                | Op::AliasScopeListDeclINTEL
        );
        ensure!(
            site.non_semantic || (among_globals && declares),
            Layout,
            "{op} must be in a function"
        );
    }
    Ok(())
}

/// What a block may still start with.
#[derive(PartialEq)]
pub(super) enum Opening {
    Variables,
    Phis,
    Over,
}

impl Opening {
    /// Checks the order of the instructions within each block. It is given those of every function.
    #[inline(always)]
    pub(super) fn check(&mut self, site: Site<'_>) -> Check {
        match site.op {
            Op::Label if site.block == 1 => *self = Self::Variables,
            Op::Label => *self = Self::Phis,
            Op::Phi => ensure!(
                *self == Self::Phis,
                PhiPlacement,
                "{site} is not at the start of a block with predecessors"
            ),
            Op::Variable | Op::UntypedVariableKHR => ensure!(
                *self == Self::Variables || site.storage() != StorageClass::Function,
                VariablePlacement,
                "{site} is not at the start of the first block"
            ),
            Op::Line | Op::NoLine => {}
            _ if site.is_debug_info() && site.set != Some(ExtSet::ShaderDebugInfo) => {}
            _ => *self = Self::Over,
        }
        Ok(())
    }
}
