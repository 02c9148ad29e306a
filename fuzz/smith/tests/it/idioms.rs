//! The idioms come up, with decorations in them, and set off the optimizations that they are for.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use spvtrip_codec::cfg::{Cfg, RegionKind, Regions};
use spvtrip_codec::spec::{Class, Decoration, Op};
use spvtrip_codec::{
    Declaration, Function, Id, Instruction, Module, Type, stream, words_from_bytes, words_to_bytes,
};
use spvtrip_smith::{Config, Feature, Features, Profile};

use crate::extensions::{instructions, type_with_id};

fn constants(module: &Module) -> HashSet<Id> {
    let declarations = module.globals.iter().map(|global| &global.declaration);
    let constants = declarations.filter(|it| matches!(it, Declaration::Constant { .. }));
    constants.filter_map(Declaration::id).collect()
}

/// The ids among its operands, without the set of an extended instruction.
fn arguments(instruction: &Instruction) -> impl Iterator<Item = Id> {
    let ids = instruction
        .operands
        .iter()
        .filter_map(|operand| operand.id());
    ids.skip(usize::from(instruction.op == Op::ExtInst))
}

/// The instructions of `function`, each with whether it is in a loop.
fn in_loops(function: &Function) -> Vec<(&Instruction, bool)> {
    if function.blocks.is_empty() {
        return Vec::new();
    }
    let regions = Regions::new(function, &Cfg::new(function));
    let blocks = function.blocks.iter().enumerate();
    let each = blocks.flat_map(|(index, block)| {
        let mut around =
            std::iter::successors(regions.innermost(index), |&it| regions.all()[it].parent);
        let is_in_loop = around.any(|it| regions.all()[it].kind == RegionKind::Loop);
        block.body.iter().map(move |it| (it, is_in_loop))
    });
    each.collect()
}

fn has_a_precise_call_on_constant_vectors(module: &Module) -> bool {
    let constants = constants(module);
    instructions(module).any(|it| {
        it.op == Op::ExtInst
            && it
                .id
                .is_some_and(|id| module.decorations.has(id, Decoration::NoContraction))
            && matches!(
                it.ty.and_then(|ty| type_with_id(module, ty)),
                Some(Type::Vector { .. })
            )
            && arguments(it).all(|id| constants.contains(&id))
    })
}

/// A loop stores a whole variable, and loads a fixed part of it.
fn has_a_load_that_only_looks_invariant(module: &Module) -> bool {
    let constants = constants(module);
    module.functions.iter().any(|function| {
        let (mut stored, mut parts) = (HashSet::new(), HashSet::new());
        in_loops(function)
            .into_iter()
            .filter(|it| it.1)
            .any(|(it, _)| {
                let first = it.id_at(0);
                match it.op {
                    Op::Store => _ = stored.insert(first),
                    Op::AccessChain
                        if stored.contains(&first)
                            && arguments(it).skip(1).all(|id| constants.contains(&id)) =>
                    {
                        parts.insert(it.id);
                    }
                    _ => {}
                }
                it.op == Op::Load && parts.contains(&first)
            })
    })
}

fn has_a_subgroup_operation_on_a_value_from_a_loop(module: &Module) -> bool {
    module.functions.iter().any(|function| {
        let (inside, outside): (Vec<_>, Vec<_>) =
            in_loops(function).into_iter().partition(|it| it.1);
        outside.iter().any(|(user, _)| {
            user.op
                .info()
                .is_some_and(|info| info.class == Class::NonUniform)
                && arguments(user).any(|id| inside.iter().any(|(it, _)| it.id == Some(id)))
        })
    })
}

fn has_a_signed_remainder_of_any_unsigned_number(module: &Module) -> bool {
    let masked: HashSet<_> = instructions(module)
        .filter(|it| it.op == Op::BitwiseAnd)
        .map(|it| it.id)
        .collect();
    !module
        .capabilities
        .contains(&spvtrip_codec::spec::Capability::Kernel)
        && instructions(module).any(|it| {
            it.op == Op::SRem
                && matches!(
                    it.ty.and_then(|ty| type_with_id(module, ty)),
                    Some(Type::Int { signed: false, .. })
                )
                && !masked.contains(&it.id_at(0))
        })
}

#[test]
fn each_shape_comes_up_several_times_in_a_thousand_modules() {
    let modules = Vec::from_iter((0..4000).map(|seed| Config::default().from_seed(seed).module));
    let count = |has: fn(&Module) -> bool| modules.iter().filter(|it| has(it)).count();
    let counts = [
        count(has_a_precise_call_on_constant_vectors),
        count(has_a_load_that_only_looks_invariant),
        count(has_a_subgroup_operation_on_a_value_from_a_loop),
        count(has_a_signed_remainder_of_any_unsigned_number),
    ];
    println!("{counts:?}");
    assert!(
        counts.iter().all(|&count| count >= 12),
        "{counts:?} in 4,000"
    );
}

#[test]
fn every_opcode_that_computes_gets_constant_operands() {
    let (mut seen, mut folded) = (BTreeSet::new(), BTreeSet::new());
    let mut config = Config::default();
    config.required = Feature::ConstantOperands.into();
    for seed in 0..12_000 {
        let module = config.from_seed(seed).module;
        let constants = constants(&module);
        for instruction in instructions(&module) {
            let info = instruction.op.info().unwrap();
            let computes = matches!(
                info.class,
                Class::Arithmetic
                    | Class::Bit
                    | Class::Composite
                    | Class::Conversion
                    | Class::RelationalAndLogical
            );
            // No constant is a pointer that leads anywhere.
            if computes
                && info.availability.since.is_some()
                && !info.name.contains("Ptr")
                && instruction.op != Op::CopyLogical
            {
                seen.insert(instruction.op);
                folded.extend(
                    arguments(instruction)
                        .all(|id| constants.contains(&id))
                        .then_some(instruction.op),
                );
            }
        }
    }
    assert!(seen.len() > 100, "{seen:?}");
    assert_eq!(&seen - &folded, BTreeSet::new());
}

#[test]
fn decorations_are_on_every_kind_of_result_that_may_have_them() {
    use Decoration as D;
    let mut found = HashSet::new();
    for seed in 0..3000 {
        let module = Config::default().from_seed(seed).module;
        module.for_each_instruction(|instruction| {
            let annotations = instruction
                .id
                .into_iter()
                .flat_map(|id| module.decorations.of(id));
            found.extend(annotations.map(|it| (it.decoration, instruction.op)));
        });
    }
    let passing_on = [Op::Phi, Op::FunctionCall, Op::Load];
    let expected: [(D, &[Op]); 9] = [
        (D::RelaxedPrecision, &passing_on),
        (
            D::RelaxedPrecision,
            &[
                Op::ExtInst,
                Op::FunctionParameter,
                Op::Function,
                Op::Variable,
                Op::Select,
            ],
        ),
        (D::NonUniform, &passing_on),
        (D::NonUniform, &[Op::FunctionParameter, Op::AccessChain]),
        (
            D::FPFastMathMode,
            &[
                Op::Phi,
                Op::FunctionCall,
                Op::Load,
                Op::ExtInst,
                Op::FOrdLessThan,
                Op::FAdd,
            ],
        ),
        (
            D::NoContraction,
            &[Op::ExtInst, Op::FMul, Op::FNegate, Op::Dot],
        ),
        (
            D::NoSignedWrap,
            &[Op::IAdd, Op::IMul, Op::SNegate, Op::ShiftLeftLogical],
        ),
        (D::NoUnsignedWrap, &[Op::IAdd, Op::ISub]),
        (
            D::Alignment,
            &[Op::FunctionParameter, Op::Variable, Op::InBoundsAccessChain],
        ),
    ];
    let pairs = expected
        .iter()
        .flat_map(|(decoration, ops)| ops.iter().map(|&op| (*decoration, op)));
    assert_eq!(
        Vec::from_iter(pairs.filter(|pair| !found.contains(pair))),
        []
    );
}

#[test]
fn a_function_in_a_front_ends_style_has_many_more_variables() {
    let locals_per_hundred = |features: Features| {
        let config = Config::exactly(Profile::Runnable, features);
        let modules = Vec::from_iter((0..50).map(|seed| config.from_seed(seed).module));
        let all = || modules.iter().flat_map(instructions);
        let locals = all().filter(|it| it.op == Op::Variable).count();
        100 * locals / all().count()
    };
    let [plain, styled] = [Features::NONE, Feature::VariableStyle.into()].map(locals_per_hundred);
    assert!(3 * plain < 2 * styled, "{plain} and {styled}");
}

#[test]
#[ignore = "needs spirv-opt 2026.4 or later in the folder that SPVTRIP_CURRENT_TOOLS names"]
fn each_loop_pass_changes_the_number_of_loops_in_some_of_a_hundred_runnable_modules() {
    const COUNT: usize = 600;
    let tools = env::var_os("SPVTRIP_CURRENT_TOOLS").expect("SPVTRIP_CURRENT_TOOLS is set");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("module.spv");
    let loops = |words: &[u32]| {
        stream::instructions(words)
            .filter(|it| it.op() == Op::LoopMerge)
            .count()
    };
    let mut counts = [
        "--loop-unroll",
        "--loop-fusion=100",
        "--loop-unswitch",
        "--loop-peeling",
    ]
    .map(|pass| (pass, 0));
    for seed in 0..COUNT {
        let words = Config::new(Profile::Runnable)
            .from_seed(seed as u64)
            .words();
        fs::write(&path, words_to_bytes(&words)).unwrap();
        for (pass, count) in counts.iter_mut().filter(|_| loops(&words) > 0) {
            // Some passes hang on some modules.
            let mut command = Command::new("timeout");
            command.arg("2").arg(Path::new(&tools).join("spirv-opt"));
            let output = command.args([pass, "-o", "-"]).arg(&path).output().unwrap();
            let optimized = words_from_bytes(&output.stdout)
                .ok()
                .filter(|_| output.status.success());
            *count += usize::from(optimized.is_some_and(|it| loops(&it) != loops(&words)));
        }
    }
    println!("{counts:?}");
    assert!(
        counts.iter().all(|it| 100 * it.1 >= 3 * COUNT),
        "{counts:?} of {COUNT}"
    );
}
