//! The verifier on modules that were built, and the shape of what it reports.

use spvtrip_codec::spec::{Capability, Decoration, MemoryAccess, Op, Shape, StorageClass};
use spvtrip_codec::{
    Builder, Declaration, Flow, Id, Instruction, Module, Operand, Rule, Spelling, Type, Version,
    serialize, serialize_as, stream, verify, verify_words,
};

use crate::generated::assert_fresh;
use crate::samples::{nested, offsets, shader};

#[track_caller]
fn assert_breaks(module: &Module, rules: &[Rule]) {
    let violations = verify(module);
    let found: Vec<Rule> = violations.iter().map(|violation| violation.rule).collect();
    assert_eq!(found, rules, "{violations:#?}\n{module}");
}

fn stored(extra: &[Operand]) -> Module {
    shader(|b| {
        let (uint, one) = (b.int(32, false), b.uint(1));
        let variable = b.variable(StorageClass::Function, uint, None);
        b.statement(Op::Store, [&[variable.into(), one.into()], extra].concat());
    })
}

#[test]
fn the_manual_lists_every_rule_in_its_own_words() {
    let lines = Rule::ALL
        .iter()
        .map(|rule| format!("- `{rule}`: {}", rule.description()));
    assert_fresh("verifier.md", &Vec::from_iter(lines).join("\n"));
}

#[test]
fn a_rule_is_found_by_its_name_and_an_unknown_name_is_quoted() {
    for &rule in Rule::ALL {
        assert_eq!(rule.name().parse(), Ok(rule));
    }
    assert!(
        "dominates"
            .parse::<Rule>()
            .unwrap_err()
            .to_string()
            .contains("\"dominates\"")
    );
}

#[test]
fn aligned_and_its_alignment_come_together_or_not_at_all() {
    let (aligned, volatile) = (MemoryAccess::Aligned.into(), MemoryAccess::Volatile.into());
    assert_breaks(&stored(&[aligned, 4.into()]), &[]);
    assert_breaks(&stored(&[aligned]), &[Rule::Operands]);
    assert_breaks(&stored(&[volatile, 4.into()]), &[Rule::Operands]);
    assert_breaks(&stored(&[4.into()]), &[Rule::Operands]);
}

#[test]
fn a_global_has_its_pointers_storage_class_and_never_function_or_generic() {
    use StorageClass as S;
    for (own, pointers) in [
        (S::Function, S::Function),
        (S::Generic, S::Generic),
        (S::Private, S::Workgroup),
    ] {
        let module = shader(|b| {
            b.capability(Capability::GenericPointer);
            let uint = b.int(32, false);
            let (ty, id) = (b.pointer(pointers, uint), b.id());
            b.declare(Declaration::Variable {
                id,
                ty,
                storage: own,
                initializer: None,
            });
        });
        assert_breaks(&module, &[Rule::VariableStorage]);
    }
}

#[test]
fn a_use_that_its_definition_does_not_dominate_is_an_error_at_that_use() {
    let module = shader(|b| {
        let (uint, one, yes) = (b.int(32, false), b.uint(1), b.boolean(true));
        let before = b.value(Op::IAdd, uint, [one, one]);
        let mut inside = before;
        b.if_then(yes, |b| inside = b.value(Op::IAdd, uint, [before, one]));
        b.value(Op::IMul, uint, [before, one]);
        b.value(Op::ISub, uint, [inside, one]);
    });
    assert_breaks(&module, &[Rule::Dominance]);
    assert_eq!(
        verify(&module)[0].instruction.as_ref().unwrap().op,
        Op::ISub
    );
}

#[test]
fn block_arguments_must_fit_the_parameters() {
    let changes: [fn(&mut Vec<Id>); 2] = [|args| _ = args.pop(), |args| args.push(args[0])];
    for change in changes {
        let mut module = nested();
        change(
            module.functions[0].blocks[0]
                .terminator
                .args
                .values_mut()
                .next()
                .unwrap(),
        );
        assert_breaks(&module, &[Rule::PhiPredecessors]);
    }
    let mut module = shader(|b| _ = b.uint(1));
    let (value, block) = (
        module.globals.last().unwrap().declaration.id().unwrap(),
        &mut module.functions[0].blocks[0],
    );
    block.terminator.args.insert(block.label, vec![value]);
    assert_breaks(&module, &[Rule::PhiPredecessors]);
}

#[test]
fn a_generic_instruction_cannot_stand_for_the_outline_of_a_module() {
    for (op, rule) in [
        (Op::Return, Rule::FunctionLayout),
        (Op::Label, Rule::FunctionLayout),
        (Op::Capability, Rule::Layout),
    ] {
        assert_breaks(&shader(|b| b.statement(op, [0; 0])), &[rule]);
    }
}

#[test]
fn an_instruction_too_long_to_write_is_reported_and_not_a_panic() {
    let module = shader(|b| b.name(Id::new(1).unwrap(), "n".repeat(300_000).as_str()));
    assert_breaks(&module, &[Rule::Limit]);
}

#[test]
fn an_unknown_version_is_the_fault_of_the_header() {
    let mut module = nested();
    module.version = Version::new(1, 7);
    assert_breaks(&module, &[Rule::Header]);
    assert_eq!(verify_words(&serialize(&module))[0].offset, Some(1));
}

/// Two of its faults are in equal instructions, with a third such that is right between them.
fn with_five_faults() -> Module {
    let mut b = Builder::shader(Version::V1_3);
    b.capability(Capability::Linkage);
    let (uint, void, yes) = (b.int(32, false), b.void(), b.boolean(true));
    b.decorate(yes, Decoration::Block);
    for result in [uint, void, uint] {
        b.begin_function(result, &[]);
        if result == void {
            b.value(Op::FAdd, uint, [yes, yes]);
            let missing = b.id();
            b.value(Op::CopyObject, uint, [missing]);
        }
        b.terminate(Flow::Return);
        b.end_function();
    }
    b.finish()
}

#[test]
fn every_violation_is_reported_in_order_with_its_offset() {
    use Rule::{DecorationTarget, OperandType, Return, UndefinedId};
    let module = with_five_faults();
    assert_breaks(
        &module,
        &[DecorationTarget, Return, OperandType, UndefinedId, Return],
    );

    let words = serialize(&module);
    let (first, returns) = (|op| offsets(&words, op)[0], offsets(&words, Op::Return));
    let expected = [
        first(Op::Decorate),
        returns[0],
        first(Op::FAdd),
        first(Op::CopyObject),
        returns[2],
    ];
    let swapped: Vec<u32> = words.iter().map(|word| word.swap_bytes()).collect();
    for words in [&words, &swapped] {
        let found = verify_words(words)
            .into_iter()
            .map(|violation| violation.offset.unwrap());
        assert_eq!(Vec::from_iter(found), expected);
    }
    let line = verify_words(&words)[1].to_string();
    assert!(
        line.starts_with(&format!("word {}: ", returns[0])) && line.ends_with(" [return]"),
        "{line}"
    );
}

#[test]
fn a_phi_is_found_however_its_entries_are_ordered() {
    let module = shader(|b| {
        let (uint, one, yes) = (b.int(32, false), b.uint(1), b.boolean(true));
        b.if_else(yes, &[uint], |_| vec![one], |_| vec![yes]);
    });
    for seed in 0..16 {
        let words = serialize_as(&module, &Spelling::from_seed(seed));
        let phi = offsets(&stream::native_order(&words), Op::Phi)[0];
        assert_eq!(verify_words(&words)[0].offset, Some(phi));
    }
}

#[test]
fn a_group_is_defined_before_it_is_applied_and_repeats_no_decoration() {
    let words = serialize(&shader(|_| {}));
    let (group, target, at) = (words[3], words[3] - 1, offsets(&words, Op::TypeVoid)[0]);
    let define = [2 << 16 | u32::from(Op::DecorationGroup.0), group];
    let apply = [3 << 16 | u32::from(Op::GroupDecorate.0), group, target];
    let decorate = [
        3 << 16 | u32::from(Op::Decorate.0),
        group,
        Decoration::RelaxedPrecision.0,
    ];
    let rules = |annotations: &[&[u32]]| {
        let mut words = [&words[..at], &annotations.concat(), &words[at..]].concat();
        words[3] += 1;
        Vec::from_iter(verify_words(&words).iter().map(|violation| violation.rule))
    };
    assert_eq!(rules(&[&decorate, &define, &apply]), []);
    assert_eq!(
        rules(&[&decorate, &apply, &define]),
        [Rule::ForwardReference]
    );
    assert_eq!(
        rules(&[&decorate, &decorate, &define, &apply]),
        [Rule::DecorationConflict]
    );
}

#[test]
fn types_that_are_deep_and_shared_need_no_stack_and_no_time() {
    // Each level doubles the number of paths to the bottom.
    let tower = |b: &mut Builder| {
        let (mut ty, length) = (b.int(32, false), b.uint(1));
        for _ in 0..20_000 {
            let element = b.distinct_type(Type::Struct {
                members: vec![ty, ty],
            });
            ty = b.distinct_type(Type::Array { element, length });
        }
        ty
    };
    let mut module = shader(|b| {
        let (one, other) = (tower(b), tower(b));
        let variable = b.variable(StorageClass::Function, one, None);
        let value = b.value(Op::Load, one, [variable]);
        b.value(Op::CopyLogical, other, [value]);
    });
    module.version = Version::V1_4;
    assert_eq!(verify(&module), []);
}

#[test]
fn no_instruction_with_any_operands_makes_it_panic() {
    let mut rng = fastrand::Rng::with_seed(1);
    let original = nested();
    let bound = original.largest_id() + 2;
    for info in Op::all().iter().cycle().take(12 * Op::all().len()) {
        let mut id = || Id::new(rng.u32(1..=bound)).unwrap();
        let (ty, taken, fresh) = (info.has_type.then(&mut id), id(), Id::new(bound).unwrap());
        let result = info
            .has_result
            .then(|| if rng.u8(..4) == 0 { taken } else { fresh });
        let mut operands = Vec::new();
        // As many as the grammar lists, one more, or one fewer.
        let count = (info.operands.len() + rng.usize(..3)).saturating_sub(1);
        for operand in info.operands.iter().chain(info.operands.last()).take(count) {
            operands.push(match operand.shape {
                Shape::Id => Operand::Id(Id::new(rng.u32(1..=bound)).unwrap()),
                Shape::Enum(kind) => Operand::Enum(kind, rng.u32(..8)),
                _ => Operand::Literal(rng.choice([0, 1, 3, 81, u32::MAX]).unwrap()),
            });
        }
        let mut module = original.clone();
        if rng.bool() {
            let instruction = Instruction {
                ty,
                id: result,
                ..Instruction::statement(info.op, operands)
            };
            rng.choice(&mut module.functions[0].blocks)
                .unwrap()
                .body
                .push(instruction);
        } else {
            let declaration = Declaration::Other {
                op: info.op,
                ty,
                id: result,
                operands: operands.into(),
            };
            module
                .globals
                .insert(rng.usize(..=module.globals.len()), declaration.into());
        }
        // An id that is taken is a fault, whatever else is.
        let is_taken = result.is_some_and(|id| id.get() <= original.largest_id());
        assert!(!verify(&module).is_empty() || !is_taken, "{module:?}");
    }
}
