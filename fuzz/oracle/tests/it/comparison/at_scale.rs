//! Over many modules: no difference after a harmless rewrite, and one after any change of meaning.

use std::fs;
use std::process::Command;

use fastrand::Rng;
use spvtrip_codec::cfg::{Cfg, Dominators};
use spvtrip_codec::spec::{Decoration, Op};
use spvtrip_codec::{
    Block, Flow, Id, Module, Operand, Spelling, Target, deserialize, serialize, serialize_as,
    verify, words_from_bytes, words_to_bytes,
};
use spvtrip_oracle::compare::{compare, compare_structure};
use spvtrip_oracle::{Case, Keeps, Validator, Validity};
use spvtrip_smith::{Config, Profile};

fn generated(count: u64) -> impl Iterator<Item = Module> {
    (0..count).map(|seed| {
        Config::new(Profile::ALL[seed as usize % Profile::ALL.len()])
            .from_seed(seed)
            .module
    })
}

fn assert_same(module: &Module, rewritten: &[u32]) {
    for keeps in [Keeps::Structure, Keeps::Behaviour] {
        assert_eq!(
            compare(&serialize(module), rewritten, keeps).unwrap(),
            [],
            "{keeps}\n{module}"
        );
    }
}

fn renumber_reorder_and_respell(module: &Module, rng: &mut Rng) {
    let mut copy = module.clone();
    copy.compact_ids();
    let mut numbers: Vec<_> = (1..=copy.largest_id()).filter_map(Id::new).collect();
    rng.shuffle(&mut numbers);
    copy.renumber(|id| numbers[id.get() as usize - 1]);
    copy.functions
        .iter_mut()
        .for_each(|function| function.reorder_blocks(rng.u64(..)));
    assert_same(
        module,
        &serialize_as(&copy, &Spelling::from_seed(rng.u64(..))),
    );
}

/// The blocks that an entry point can run, by function and block.
fn live_blocks(module: &Module) -> Vec<(usize, usize)> {
    let mut waiting: Vec<Id> = module
        .entry_points
        .iter()
        .map(|entry| entry.function)
        .collect();
    let mut live = Vec::new();
    while let Some(id) = waiting.pop() {
        let number = module
            .functions
            .iter()
            .position(|function| function.id == id)
            .unwrap();
        let function = &module.functions[number];
        if !live.contains(&(number, 0)) {
            for &block in Dominators::new(Cfg::new(function).branches()).preorder() {
                live.push((number, block));
                let calls = function.blocks[block]
                    .body
                    .iter()
                    .filter(|each| each.op == Op::FunctionCall);
                waiting.extend(calls.filter_map(|call| call.id_at(0)));
            }
        }
    }
    live
}

/// Whether the opcode always does or computes something, unlike a declaration or a remark.
fn is_code(op: Op) -> bool {
    !op.is_extended()
        && !matches!(
            op,
            Op::Nop | Op::Undef | Op::Variable | Op::UntypedVariableKHR
        )
}

/// Each makes one change that alters the meaning for certain, or finds no place for one.
type Change = fn(&mut Module, (usize, usize), &mut Rng) -> Option<()>;

fn block(module: &mut Module, (function, block): (usize, usize)) -> &mut Block {
    &mut module.functions[function].blocks[block]
}

fn pick<'a>(block: &'a mut Block, rng: &mut Rng) -> Option<&'a mut spvtrip_codec::Instruction> {
    rng.choice(
        block
            .body
            .iter_mut()
            .filter(|each| is_code(each.op))
            .collect::<Vec<_>>(),
    )
}

const CHANGES: [(&str, Change); 7] = [
    ("opcode", |module, at, rng| {
        let instruction = pick(block(module, at), rng)?;
        instruction.op.0 += rng.u16(1..3);
        Some(())
    }),
    ("literal", |module, at, rng| {
        let instruction = pick(block(module, at), rng)?;
        let (Operand::Literal(word) | Operand::Enum(_, word)) =
            rng.choice(&mut instruction.operands)?
        else {
            return None;
        };
        *word ^= 1;
        Some(())
    }),
    ("operand", |module, at, rng| {
        let other = pick(block(module, at), rng)?.id?;
        let is_phi = |id| {
            module.functions[at.0]
                .blocks
                .iter()
                .flat_map(|block| &block.params)
                .any(|param| param.id == id)
        };
        let (position, operand) = {
            let body = &module.functions[at.0].blocks[at.1].body;
            let position = rng
                .choice(0..body.len())
                .filter(|&position| is_code(body[position].op))?;
            let operand = rng.choice(0..body[position].operands.len())?;
            body[position]
                .id_at(operand)
                .filter(|&id| id != other && !is_phi(id))?;
            (position, operand)
        };
        block(module, at).body[position].operands[operand] = other.into();
        Some(())
    }),
    ("constant", |module, at, rng| {
        let instruction = pick(block(module, at), rng)?;
        let used = rng.choice(&instruction.operands)?.id()?;
        let global = module
            .globals
            .iter_mut()
            .find(|global| global.declaration.id() == Some(used))?;
        let spvtrip_codec::Declaration::Constant {
            value: spvtrip_codec::Constant::Number(number),
            ..
        } = &mut global.declaration
        else {
            return None;
        };
        *number = number.words().iter().map(|word| word ^ 1).collect();
        Some(())
    }),
    ("decoration", |module, at, rng| {
        let instruction = pick(block(module, at), rng)?;
        let id = rng.choice(
            instruction
                .view()
                .uses()
                .chain(instruction.id)
                .collect::<Vec<_>>(),
        )?;
        let (target, annotation) = rng.choice(module.decorations.within(id))?.clone();
        // The workgroup size can be stated twice, and a phi with one input is only another name.
        let is_phi = module.functions[at.0]
            .blocks
            .iter()
            .flat_map(|block| &block.params)
            .any(|param| Target::from(param.id) == target);
        (annotation.decoration != Decoration::BuiltIn && !is_phi).then_some(())?;
        module
            .decorations
            .retain(|other, each| (other, each.decoration) != (target, annotation.decoration));
        Some(())
    }),
    ("branch target", |module, at, _| {
        let Flow::Conditional {
            then, otherwise, ..
        } = block(module, at).terminator.flow
        else {
            return None;
        };
        let first = |label| {
            module.functions[at.0]
                .blocks
                .iter()
                .find(|block| block.label == label)?
                .body
                .iter()
                .map(|each| each.op)
                .find(|&op| is_code(op))
        };
        (first(then)? != first(otherwise)?).then_some(())?;
        let flow = &mut block(module, at).terminator.flow;
        flow.targets_mut()
            .zip([otherwise, then])
            .for_each(|(target, label)| *target = label);
        Some(())
    }),
    ("case literal", |module, at, rng| {
        let Flow::Switch { cases, .. } = &mut block(module, at).terminator.flow else {
            return None;
        };
        let case = rng.choice(cases)?;
        case.value = case.value.words().iter().map(|word| word ^ 1).collect();
        Some(())
    }),
];

/// Tries each kind of change a few times, and counts those that left the module valid.
fn change(module: &Module, rng: &mut Rng, counts: &mut [usize; CHANGES.len()]) {
    let live = live_blocks(module);
    for (count, (kind, change)) in counts.iter_mut().zip(CHANGES) {
        for _ in 0..4 {
            let mut copy = module.clone();
            let Some(&at) = rng.choice(&live) else { return };
            if change(&mut copy, at, rng).is_none() || !verify(&copy).is_empty() {
                continue;
            }
            *count += 1;
            let is_invalid = || {
                Validator::Linked
                    .validate(&Case::new(serialize(&copy)))
                    .unwrap()
                    != Validity::Valid
            };
            assert!(
                !compare_structure(module, &copy).is_empty() || is_invalid(),
                "a changed {kind} went unseen:\n{module}\n{copy}"
            );
        }
    }
}

fn check(modules: impl Iterator<Item = Module>, also: impl Fn(&Module)) {
    let (mut rng, mut counts) = (Rng::with_seed(5), [0; CHANGES.len()]);
    for module in modules {
        renumber_reorder_and_respell(&module, &mut rng);
        change(&module, &mut rng, &mut counts);
        also(&module);
    }
    for (count, (kind, _)) in counts.iter().copied().zip(CHANGES) {
        println!("{count} {kind} changes were found");
        assert!(count > 0, "no {kind} was changed");
    }
}

fn compact_ids_with_spirv_opt(module: &Module) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("module.spv");
    fs::write(&file, words_to_bytes(&serialize(module))).unwrap();
    let mut command = Command::new("spirv-opt");
    let output = command
        .args(["--compact-ids", "--skip-validation", "-o", "-"])
        .arg(file)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}\n{module}",
        String::from_utf8_lossy(&output.stderr)
    );
    assert_same(module, &words_from_bytes(&output.stdout).unwrap());
}

#[test]
fn generated_modules_differ_after_a_change_and_not_after_a_rewrite() {
    check(generated(300), |_| {});
}

#[test]
#[ignore = "needs spirv-opt, and takes a minute or two"]
fn ten_thousand_generated_modules_differ_after_a_change_and_not_after_a_rewrite() {
    check(generated(10_000), compact_ids_with_spirv_opt);
}

#[test]
#[ignore = "needs the corpus in SPVTRIP_CORPUS, and SPIRV-Tools 2026.2 or later"]
fn every_corpus_file_differs_after_a_change_and_not_after_a_rewrite() {
    check(
        crate::cases::corpus()
            .into_iter()
            .map(|(_, case)| deserialize(&case.words).unwrap()),
        compact_ids_with_spirv_opt,
    );
}
