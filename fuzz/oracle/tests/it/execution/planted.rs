//! Subjects that make one fault in each module are soon caught.

use spvtrip_codec::spec::{Decoration, Op, StorageClass};
use spvtrip_codec::{
    Declaration, Flow, Instruction, Module, Operand, Terminator, deserialize, serialize,
};
use spvtrip_oracle::execute::{Execution, Semantics, compare};
use spvtrip_oracle::{Keeps, Subject, VerdictKind, case_of};
use spvtrip_smith::{Config, Profile};

use super::PROFILES;
use crate::cases::verdict;

fn terminators(module: &mut Module) -> impl Iterator<Item = &mut Terminator> {
    let blocks = module
        .functions
        .iter_mut()
        .flat_map(|function| &mut function.blocks);
    blocks.map(|block| &mut block.terminator)
}

fn last(module: &mut Module, op: Op) -> Option<&mut Instruction> {
    let blocks = module
        .functions
        .iter_mut()
        .flat_map(|function| &mut function.blocks);
    blocks
        .flat_map(|block| &mut block.body)
        .rfind(|instruction| instruction.op == op)
}

/// Fuzzes a subject that makes one `fault` in each module that has a place for it.
#[track_caller]
fn assert_caught(profiles: &[Profile], fault: fn(&mut Module) -> Option<()>) {
    let subject = Subject::from_fn("planted", Keeps::Behaviour, move |words| {
        let mut module = deserialize(words).unwrap();
        fault(&mut module);
        Ok(serialize(&module))
    });
    for &profile in profiles {
        let is_caught = |&seed: &u64| {
            verdict(&subject, &case_of(&Config::new(profile).from_seed(seed))).kind
                == VerdictKind::WrongResult
        };
        let seed = (0..200)
            .find(is_caught)
            .unwrap_or_else(|| panic!("200 {profile} modules missed it"));
        println!("caught by {profile} module {}", seed + 1);
    }
}

#[test]
fn swapped_branch_targets_are_caught() {
    assert_caught(&PROFILES, |module| {
        terminators(module).find_map(|terminator| match &mut terminator.flow {
            Flow::Conditional {
                then, otherwise, ..
            } => {
                std::mem::swap(then, otherwise);
                Some(())
            }
            _ => None,
        })
    });
}

#[test]
fn swapped_phi_inputs_are_caught() {
    assert_caught(&PROFILES, |module| {
        let merge =
            terminators(module).find_map(|terminator| terminator.args.keys().next().copied())?;
        let mut incoming =
            terminators(module).filter_map(|terminator| terminator.args.get_mut(&merge));
        std::mem::swap(&mut incoming.next()?[0], &mut incoming.next()?[0]);
        Some(())
    });
}

#[test]
fn an_add_that_became_a_subtract_is_caught() {
    assert_caught(&PROFILES, |module| {
        last(module, Op::IAdd).map(|add| add.op = Op::ISub)
    });
}

#[test]
fn a_dropped_store_is_caught() {
    assert_caught(&PROFILES, |module| {
        last(module, Op::Store).map(|store| *store = Instruction::statement(Op::Nop, [0; 0]))
    });
}

/// `judge` calls this one `changed`, since the interface tells more exactly what happened.
#[test]
fn a_shifted_offset_is_caught_by_the_interface_and_by_execution() {
    let shifted = |words: &[u32]| {
        let mut module = deserialize(words).unwrap();
        module.decorations.edit(|all| {
            let offsets = all
                .iter_mut()
                .filter(|(_, annotation)| annotation.decoration == Decoration::Offset);
            if let Some((_, last)) =
                offsets.max_by_key(|(target, annotation)| (target.id, annotation.operands[0]))
            {
                last.operands[0] = Operand::Literal(last.operands[0].word() + 16);
            }
        });
        module
    };
    let subject = Subject::from_fn("planted", Keeps::Behaviour, move |words| {
        Ok(serialize(&shifted(words)))
    });
    let is_caught = |seed| {
        let generated = Config::new(Profile::Runnable).from_seed(seed);
        verdict(&subject, &case_of(&generated)).kind == VerdictKind::Changed
            && matches!(
                compare(
                    &generated.module,
                    &shifted(&generated.words()),
                    Semantics::default()
                ),
                Execution::Differs(_)
            )
    };
    assert!((0..1000).any(is_caught));
}

#[test]
fn a_dropped_barrier_is_caught() {
    assert_caught(&[Profile::RunnableWorkgroup], |module| {
        last(module, Op::ControlBarrier).map(|it| *it = Instruction::statement(Op::Nop, [0; 0]))
    });
}

#[test]
fn swapped_interpolants_are_caught() {
    assert_caught(&[Profile::RunnableGraphics], |module| {
        let inputs = module.globals.iter().filter_map(|it| match it.declaration {
            Declaration::Variable {
                id,
                ty,
                storage: StorageClass::Input,
                ..
            } => module
                .decorations
                .has(id, Decoration::Location)
                .then_some((id, ty)),
            _ => None,
        });
        let inputs = Vec::from_iter(inputs);
        let mut pairs = inputs
            .iter()
            .flat_map(|a| inputs.iter().map(move |b| (a, b)));
        let (&(a, _), &(b, _)) = pairs.find(|(a, b)| a.0 != b.0 && a.1 == b.1)?;
        let blocks = module.functions.iter_mut().flat_map(|it| &mut it.blocks);
        for operand in blocks
            .flat_map(|it| &mut it.body)
            .flat_map(|it| &mut it.operands)
        {
            let other = [(a, b), (b, a)]
                .into_iter()
                .find(|it| operand.id() == Some(it.0));
            *operand = other.map_or(*operand, |it| it.1.into());
        }
        Some(())
    });
}

#[test]
fn a_lost_discard_is_caught() {
    assert_caught(&[Profile::RunnableGraphics], |module| {
        let main = module.entry_points[0].function;
        let blocks = &mut module.functions.iter_mut().find(|it| it.id == main)?.blocks;
        let mut flows = blocks.iter_mut().map(|it| &mut it.terminator.flow);
        flows
            .find(|it| matches!(it, Flow::Abort { .. }))
            .map(|it| *it = Flow::Return)
    });
}

#[test]
fn a_wrong_subgroup_lane_is_caught() {
    assert_caught(&[Profile::RunnableSubgroup], |module| {
        // The third operand now names a lane, and not the bits in which that differs from its own.
        last(module, Op::GroupNonUniformShuffleXor).map(|it| it.op = Op::GroupNonUniformShuffle)
    });
}

#[test]
fn a_wrong_texel_is_caught() {
    assert_caught(
        &[Profile::RunnableResources, Profile::RunnableGraphics],
        |module| {
            let coordinate = last(module, Op::ImageFetch)?.operands[1].id()?;
            let blocks = module.functions.iter_mut().flat_map(|it| &mut it.blocks);
            let made = blocks
                .flat_map(|it| &mut it.body)
                .find(|it| it.id == Some(coordinate))?;
            // The mask alone names the last texel.
            (made.op == Op::BitwiseAnd).then(|| made.operands[0] = made.operands[1])
        },
    );
}
