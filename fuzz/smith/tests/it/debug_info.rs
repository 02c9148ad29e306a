//! Debug information is whole, is consistent, and changes nothing that computes.

use std::collections::{BTreeSet, HashMap, HashSet};

use arbitrary::Unstructured;
use spvtrip_codec::spec::{ExtSet, Op, ShaderDebugInfoOp as D};
use spvtrip_codec::{DebugInfo, Id, Instruction, Module, deserialize, verify};
use spvtrip_smith::{Config, Feature, Features, Generated, Profile, Term, mutate};

use crate::validator::{assert_valid, environment};

const BOTH: Features = Features::from_slice(&[Feature::ShaderDebugInfo, Feature::OpenClDebugInfo]);

/// Configurations that require debug information: each set where it fits, and both at once.
fn describing(seed: u64) -> Config {
    let (profile, required) = match seed % 8 {
        0..=2 => (Profile::Vulkan, Feature::ShaderDebugInfo.into()),
        3 => (Profile::Runnable, Feature::ShaderDebugInfo.into()),
        4 => (Profile::Vulkan, Feature::OpenClDebugInfo.into()),
        5 | 6 => (Profile::Kernel, Feature::OpenClDebugInfo.into()),
        _ => (Profile::Vulkan, BOTH),
    };
    let mut config = Config::new(profile);
    config.required = required;
    config
}

fn debug_sets(module: &Module) -> HashMap<Id, ExtSet> {
    let sets = module
        .imports
        .iter()
        .filter_map(|it| Some((it.id, it.set()?)));
    sets.filter(|(_, set)| set.is_debug_info()).collect()
}

/// Every debug instruction, with its set and its number.
fn debug_instructions(module: &Module) -> Vec<(ExtSet, D, Instruction)> {
    let (sets, mut found) = (debug_sets(module), Vec::new());
    module.for_each_instruction(|it| {
        if it.op.is_extended()
            && let Some(&set) = it.operands[0].id().and_then(|set| sets.get(&set))
        {
            found.push((set, D(it.operands[1].word()), it.to_instruction(None)));
        }
    });
    found
}

#[test]
fn described_modules_are_valid_and_read_back() {
    for seed in 0..600 {
        let config = describing(seed);
        let generated = config.from_seed(seed);
        assert_valid(&generated, format_args!("seed {seed}"));
        assert_eq!(verify(&generated.module), [], "seed {seed}\n{generated:?}");
        assert!(
            deserialize(&generated.words()).as_ref() == Ok(&generated.module),
            "seed {seed}\n{generated:?}"
        );
        assert_eq!(generated.features() & BOTH, config.required, "seed {seed}");
    }
}

#[test]
fn a_module_without_its_debug_information_is_the_module_that_never_had_any() {
    let mut compared = 0;
    for seed in 0..1_000 {
        let mut config = Config::new(Profile::ALL[seed as usize % Profile::ALL.len()]);
        config.allowed = Features::ALL - Feature::Spelling;
        // The lines are not among what is compared.
        config.required = Feature::DebugInfo.into();
        let mut described = config.from_seed(seed).module;
        config.allowed = config.allowed - BOTH;
        let plain = config.from_seed(seed).module;

        let sets = debug_sets(&described);
        compared += sets.len();
        let is_debug =
            |it: &Instruction| it.op.is_extended() && sets.contains_key(&it.id_at(0).unwrap());
        for function in &mut described.functions {
            function.interleaved.clear();
            (function.blocks.iter_mut()).for_each(|block| block.body.retain(|it| !is_debug(it)));
        }
        assert!(
            described.functions == plain.functions,
            "seed {seed}\n{described}\n{plain}"
        );
        assert!(
            described.globals.starts_with(&plain.globals),
            "seed {seed}\n{described}"
        );
        assert_eq!(described.decorations, plain.decorations, "seed {seed}");
        assert_eq!(described.entry_points, plain.entry_points, "seed {seed}");
        assert_eq!(described.capabilities, plain.capabilities, "seed {seed}");
    }
    assert!(compared > 200, "{compared}");
}

#[test]
fn every_instruction_of_both_sets_is_written() {
    let (mut written, mut looks_ahead) = (HashSet::new(), false);
    for seed in 0..1_500 {
        for (set, op, instruction) in debug_instructions(&describing(seed).from_seed(seed).module) {
            written.insert((set, op.0));
            looks_ahead |= instruction.op == Op::ExtInstWithForwardRefsKHR;
        }
    }
    let missing = |set: ExtSet| -> BTreeSet<_> {
        let all = set.instructions().iter();
        let unwritten = all.filter(|info| !written.contains(&(set, info.number)));
        unwritten.map(|info| info.name).collect()
    };
    assert_eq!(
        missing(ExtSet::OpenClDebugInfo),
        ["DebugModuleINTEL"].into()
    );
    // The last is in too few modules to count on.
    let excused = [
        "DebugTypeInheritance",
        "DebugTypeVectorIdEXT",
        "DebugTypeCooperativeMatrixKHR",
    ];
    assert_eq!(
        &missing(ExtSet::ShaderDebugInfo) - &excused.into(),
        [].into()
    );
    assert!(looks_ahead);
}

#[test]
fn an_avoided_instruction_that_was_a_choice_is_not_written() {
    for seed in 0..200 {
        let mut config = describing(seed);
        let is_debug = |term: &Term| matches!(term, Term::Extended(set, _) if set.is_debug_info());
        let chosen: Vec<_> = config
            .from_seed(seed)
            .chosen
            .iter()
            .filter(is_debug)
            .collect();
        let Some(&avoided) = chosen.get(seed as usize % chosen.len().max(1)) else {
            continue;
        };
        config.avoided.insert(avoided);
        let generated = config.from_seed(seed);
        assert_valid(&generated, format_args!("seed {seed} without {avoided}"));
        let mut written = debug_instructions(&generated.module).into_iter();
        assert!(
            written.all(|(set, op, _)| Term::Extended(set, op.0) != avoided),
            "seed {seed} has {avoided}\n{generated:?}"
        );
    }
}

/// LLVM's verifier insists on this, and spirv-val does not look.
#[test]
fn a_variable_gets_its_values_within_its_own_scope() {
    for seed in (0..400).filter(|seed| seed % 8 != 7) {
        let generated = describing(seed).from_seed(seed);
        let (mut parents, mut scope) = (HashMap::new(), None);
        for (_, op, it) in debug_instructions(&generated.module) {
            match op {
                D::DebugLexicalBlock => _ = parents.insert(it.id, it.id_at(5)),
                D::DebugLocalVariable => _ = parents.insert(it.id, it.id_at(7)),
                D::DebugScope | D::DebugNoScope => scope = it.id_at(2),
                D::DebugDeclare | D::DebugValue => {
                    let mut around = std::iter::successors(scope, |&it| *parents.get(&Some(it))?);
                    let home = parents[&it.id_at(2)].unwrap();
                    assert!(
                        around.any(|it| it == home),
                        "{} of seed {seed}\n{generated:?}",
                        it.view()
                    );
                }
                _ => {}
            }
        }
    }
}

fn count_in_a_thousand(has_shape: impl Fn(&Module) -> bool) -> usize {
    let modules = (0..1_000).map(|seed| Config::default().from_seed(seed).module);
    modules.filter(has_shape).count()
}

#[test]
fn a_value_has_an_index_that_nothing_else_uses() {
    let count = count_in_a_thousand(|module| {
        let mut uses = HashMap::<Id, u32>::new();
        module
            .for_each_instruction(|it| it.uses().for_each(|id| *uses.entry(id).or_default() += 1));
        let values = debug_instructions(module)
            .into_iter()
            .filter(|it| it.1 == D::DebugValue);
        values
            .filter_map(|it| it.2.id_at(5))
            .any(|index| uses[&index] == 1)
    });
    assert!(count >= 20, "{count}");
}

#[test]
fn a_pointer_points_to_nothing() {
    let count = count_in_a_thousand(|module| {
        let all = debug_instructions(module);
        let none = all
            .iter()
            .find(|it| it.1 == D::DebugInfoNone)
            .and_then(|it| it.2.id);
        all.iter()
            .any(|it| it.1 == D::DebugTypePointer && it.2.id_at(2) == none)
    });
    assert!(count >= 3, "{count}");
}

#[test]
fn both_sets_are_in_one_module_only_if_both_are_required() {
    assert_eq!(
        count_in_a_thousand(|module| debug_sets(module).len() > 1),
        0
    );
}

#[test]
fn every_piece_of_a_source_is_utf8() {
    let mut pieces = 0;
    for seed in 0..400 {
        let mut config = describing(seed);
        config.required |= Feature::DebugInfo;
        for debug in config.from_seed(seed).module.debug {
            pieces += u32::from(matches!(debug, DebugInfo::SourceContinued(_)));
            if let DebugInfo::String { text, .. }
            | DebugInfo::SourceContinued(text)
            | DebugInfo::Source {
                text: Some(text), ..
            } = debug
            {
                assert!(
                    str::from_utf8(text.as_bytes()).is_ok(),
                    "seed {seed}: {text:?}"
                );
            }
        }
    }
    assert!(pieces > 50, "{pieces}");
}

fn is_valid(generated: &Generated) -> bool {
    use spirv_tools::val::{Validator, create};
    let validator = create(Some(environment(generated)));
    validator.validate(generated.words(), None).is_ok()
}

#[test]
fn mutations_keep_described_modules_as_valid_as_others() {
    let spoiled = |is_described: bool| {
        let seeds = (0..400).filter(|&seed| {
            let mut config = describing(seed);
            config.allowed = Features::ALL - BOTH;
            if !is_described {
                config.required = Features::NONE;
            }
            let mut generated = config.from_seed(seed);
            let bytes = config.bytes_of_seed(!seed);
            mutate(&mut generated.module, &mut Unstructured::new(&bytes));
            !is_valid(&generated)
        });
        seeds.collect::<Vec<_>>()
    };
    let (described, plain) = (spoiled(true), spoiled(false));
    assert!(
        described.len() <= plain.len() + 4,
        "{described:?} against {plain:?}"
    );
}
