//! Our verifier beside spirv-val: on the cases, on modules broken on purpose, and on random edits.

mod extensions;

use std::path::Path;

use arbitrary::Unstructured;
use fastrand::Rng;
use regex::RegexSet;
use spvtrip_codec::spec::{ExecutionModel, Op};
use spvtrip_codec::{
    Block, Builder, Flow, Id, Merge, Module, Number, Rule, Version, deserialize, disassemble,
    serialize, stream, verify, verify_words,
};
use spvtrip_oracle::{Case, TargetEnv, Validator, Validity, case_of};
use spvtrip_smith::{Config, Profile, break_any, break_rule, mutate};

use crate::cases::{all_in, case};

fn rules(words: &[u32]) -> Vec<Rule> {
    let mut rules: Vec<Rule> = verify_words(words)
        .iter()
        .map(|violation| violation.rule)
        .collect();
    rules.dedup();
    rules
}

/// The validator's message, if it does not accept the module.
fn objection(validator: &Validator, case: &Case) -> Option<String> {
    match validator.validate(case).unwrap() {
        Validity::Valid => None,
        Validity::Invalid(message) | Validity::TooNew(message) => Some(message),
    }
}

fn noise(rng: &mut Rng) -> [u8; 64] {
    std::array::from_fn(|_| rng.u8(..))
}

/// The cases that are valid.
fn real_modules() -> Vec<Module> {
    let mut cases = [all_in("valid"), all_in("faults")].concat();
    cases.sort_by(|a, b| a.0.cmp(&b.0));
    cases
        .iter()
        .map(|(_, case)| deserialize(&case.words).unwrap())
        .collect()
}

#[test]
fn each_invalid_case_is_rejected_under_its_rule() {
    let expected = [
        ("aligned-not-power-of-two", Rule::MemoryOperands),
        ("bare-return-in-non-void-function", Rule::Return),
        ("branch-into-middle-of-construct", Rule::ConstructBoundary),
        ("enumerant-without-capability", Rule::Capability),
        ("global-with-function-storage", Rule::VariableStorage),
        ("global-with-generic-storage", Rule::VariableStorage),
        ("initialiser-type-mismatch", Rule::Initializer),
        ("line-between-merge-and-branch", Rule::MergePlacement),
        ("member-decorate-index-out-of-range", Rule::MemberIndex),
        ("phi-missing-predecessor", Rule::PhiPredecessors),
        ("use-not-dominated-by-definition", Rule::Dominance),
        (
            "variable-storage-differs-from-pointer",
            Rule::VariableStorage,
        ),
    ];
    assert_eq!(expected.len(), all_in("invalid").len());
    for (name, rule) in expected {
        assert_eq!(
            rules(&case(&format!("invalid/{name}")).words),
            [rule],
            "{name}"
        );
    }
}

#[test]
fn each_rule_that_assembly_can_break_has_a_case_that_both_reject() {
    let binary = [
        Rule::Header,
        Rule::WordCount,
        Rule::UnknownOpcode,
        Rule::UnknownEnumerant,
        Rule::Operands,
        Rule::IdBound,
        Rule::DuplicateId,
        Rule::LiteralBits,
    ];
    let mut covered = binary.to_vec();
    for (file, case) in all_in("rules") {
        let rule = Path::new(&file)
            .file_stem()
            .unwrap()
            .to_str()
            .unwrap()
            .parse()
            .unwrap();
        assert_eq!(rules(&case.words), [rule], "{file}");
        assert!(objection(&Validator::Linked, &case).is_some(), "{file}");
        covered.push(rule);
    }
    covered.sort();
    assert_eq!(covered, Rule::ALL);
}

fn assert_both_reject_every_rule(validator: &Validator, rounds: usize) {
    let mut rng = Rng::with_seed(1);
    // Some debug information is newer than the validator, which then judges nothing.
    let generated = (0..40).map(|seed| Config::new(Profile::Any).from_seed(seed));
    let generated = generated.filter(|it| objection(validator, &case_of(it)).is_none());
    let generated = generated.map(|it| it.module);
    let mut modules: Vec<Module> = generated.chain(real_modules()).collect();
    for &rule in Rule::ALL {
        rng.shuffle(&mut modules);
        let broken = modules.iter().filter_map(|module| {
            let words = break_rule(module, rule, &mut Unstructured::new(&noise(&mut rng)))?;
            Some(Case::in_env(words, TargetEnv::of(&serialize(module))))
        });
        let mut count = 0;
        for case in broken.take(rounds) {
            let text = || disassemble(&case.words);
            assert_eq!(rules(&case.words), [rule], "\n{}", text());
            let validity = validator.validate(&case).unwrap();
            assert!(
                matches!(validity, Validity::Invalid(_)),
                "{rule}: {validity:?}\n{}",
                text()
            );
            count += 1;
        }
        assert_eq!(count, rounds, "too few modules can break {rule}");
    }
}

#[test]
fn both_reject_a_module_in_which_any_one_rule_is_broken() {
    assert_both_reject_every_rule(&Validator::Linked, 24);
}

#[test]
fn any_bytes_break_a_rule_and_the_same_bytes_the_same_one() {
    let mut rng = Rng::with_seed(2);
    for module in real_modules() {
        for bytes in [&[][..], &[0xFF; 16], &noise(&mut rng)] {
            let broken = || break_any(&module, &mut Unstructured::new(bytes));
            assert_eq!(rules(&broken().words), [broken().rule], "{module}");
            assert_eq!(broken(), broken());
        }
    }
}

#[test]
fn mutated_modules_differ_and_nearly_all_stay_valid() {
    let (mut rng, modules) = (Rng::with_seed(3), real_modules());
    let (mut changed, mut invalid) = (0, Vec::new());
    for original in modules.iter().cycle().take(1000) {
        let mut module = original.clone();
        mutate(&mut module, &mut Unstructured::new(&noise(&mut rng)));
        let words = serialize(&module);
        assert_eq!(deserialize(&words).as_ref(), Ok(&module), "{module}");
        changed += usize::from(module != *original);
        invalid.extend(objection(&Validator::Linked, &Case::new(words)));
    }
    assert!(changed > 900, "only {changed} of 1000 were changed");
    assert!(invalid.len() <= 10, "{invalid:#?}");
}

/// A loop around a switch around selections, with the condition that they all use.
fn nest() -> (Module, Id) {
    let mut b = Builder::shader(Version::V1_3);
    let (void, yes, one) = (b.void(), b.boolean(true), b.uint(1));
    let main = b.begin_function(void, &[]).id;
    b.while_loop(
        &[],
        |_, _| yes,
        |b, _| {
            b.switch(one, &[1u32, 2, 3].map(Number::from), &[], |b, case| {
                if case == Some(1) {
                    b.if_then(yes, |b| b.if_then(yes, |_| {}));
                }
                Vec::new()
            })
        },
    );
    b.terminate(Flow::Return);
    b.end_function();
    b.entry_point(ExecutionModel::GLCompute, main, "main", &[]);
    (b.finish(), yes)
}

/// Changes one edge or one merge declaration, or cuts a block in two.
fn rewire(module: &mut Module, condition: Id, rng: &mut Rng) {
    let fresh = Id::new(module.largest_id() + 1).unwrap();
    let blocks = &mut module.functions[0].blocks;
    let [a, b] = [(); 2].map(|()| blocks[rng.usize(1..blocks.len())].label);
    let n = rng.usize(..blocks.len());
    let terminator = &mut blocks[n].terminator;
    match rng.u8(..10) {
        0 => terminator.flow = Flow::Return,
        1 => terminator.flow = Flow::Branch(a),
        2 => {
            let kept = terminator.flow.targets().next().unwrap_or(a);
            terminator.flow = Flow::conditional(condition, kept, b);
        }
        3 => terminator.merge = None,
        4 => terminator.merge = Some(Merge::selection(a)),
        5 => terminator.merge = Some(Merge::looping(a, b)),
        6 => {
            let rest = std::mem::replace(terminator, Flow::Branch(fresh).into());
            blocks.insert(n + 1, Block::new(fresh, rest));
        }
        _ => {
            let targets: Vec<&mut Id> = terminator.flow.targets_mut().collect();
            rng.choice(targets)
                .into_iter()
                .for_each(|target| *target = a);
        }
    }
    module.functions[0].reorder_blocks(rng.u64(..));
}

#[test]
fn both_judge_random_control_flow_alike() {
    let (mut rng, mut valid) = (Rng::with_seed(4), 0);
    for _ in 0..100 {
        // A walk from one valid graph to the next, which tries invalid ones on the way.
        let (mut module, condition) = nest();
        for _ in 0..40 {
            let mut next = module.clone();
            rewire(&mut next, condition, &mut rng);
            let (ours, theirs) = (
                verify(&next),
                objection(&Validator::Linked, &Case::new(serialize(&next))),
            );
            assert_eq!(
                ours.is_empty(),
                theirs.is_none(),
                "{ours:?}\n{theirs:?}\n{next}"
            );
            if ours.is_empty() {
                (module, valid) = (next, valid + 1);
            }
        }
    }
    assert!(
        (500..3500).contains(&valid),
        "{valid} of 4000 graphs were valid"
    );
}

#[test]
#[ignore = "needs spirv-val 2026.2 or later"]
fn the_installed_validator_rejects_every_broken_rule_too() {
    assert_both_reject_every_rule(&Validator::Installed("spirv-val".into()), 6);
}

#[test]
#[ignore = "needs spirv-val 2026.2 or later"]
fn both_judge_one_word_edits_alike_but_for_what_the_docs_list() {
    let exceptions = RegexSet::new(["has the signedness", "parameters, and its type"]).unwrap();
    let unchecked = RegexSet::new(["NonSemantic", "layout rules"]).unwrap();
    let (mut rng, validator) = (Rng::with_seed(5), Validator::Installed("spirv-val".into()));
    let (mut rejected, mut differences) = (0, Vec::new());
    for module in real_modules().iter().cycle().take(3000) {
        let mut words = serialize(module);
        let editable =
            stream::instructions(&words).filter(|raw| raw.words.len() > 1 && raw.op() != Op::Name);
        let raw = rng.choice(Vec::from_iter(editable)).unwrap();
        let at = raw.offset + rng.usize(1..raw.words.len());
        words[at] = if rng.bool() {
            rng.u32(..words[3].min(64))
        } else {
            words[at] ^ 1 << rng.u32(..4)
        };

        // In an older environment, spirv-val does not ask for capabilities that are newer.
        let case = Case::in_env(words, "spv1.6".parse().unwrap());
        let ours = verify_words(&case.words).first().map(ToString::to_string);
        rejected += usize::from(ours.is_some());
        match (ours, objection(&validator, &case)) {
            (Some(ours), None) if !exceptions.is_match(&ours) => {
                differences.push((ours, disassemble(&case.words)))
            }
            (None, Some(theirs)) if !unchecked.is_match(&theirs) => {
                differences.push((theirs, disassemble(&case.words)))
            }
            _ => {}
        }
    }
    for (message, text) in &differences {
        println!("only one says: {message}\n{text}");
    }
    assert_eq!(differences.len(), 0);
    assert!(
        (1500..2900).contains(&rejected),
        "{rejected} of 3000 edits were rejected"
    );
}
