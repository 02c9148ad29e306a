//! What the text has, with no LLVM to read it.

use std::collections::BTreeMap;

use spvtrip_codec::spec::{AddressingModel, ExecutionModel, MemoryModel, Op, StorageClass};
use spvtrip_codec::{Builder, Flow, Id, Module, Type, Version};
use spvtrip_llvm::{Form, Forms, Pointers, spell};
use spvtrip_smith::{Config, Profile};

use crate::generated::assert_fresh;
use crate::kernels::{drawn, seeds};

#[test]
fn under_one_kernel_in_twenty_has_no_spelling() {
    for profile in [Profile::Kernel, Profile::RunnableKernel] {
        let (mut reasons, seeds) = (BTreeMap::<_, u64>::new(), seeds(0..2000));
        for seed in seeds.clone() {
            let module = Config::new(profile).from_seed(seed).module;
            if let Err(reason) = spell(&module, Pointers::Opaque, Forms::NONE) {
                *reasons.entry(reason.to_string()).or_default() += 1;
            }
        }
        let (failed, all) = (reasons.values().sum::<u64>(), seeds.end - seeds.start);
        println!("{profile}: {failed} of {all}: {reasons:#?}");
        assert!(20 * failed < all);
    }
}

#[test]
fn each_form_applies_to_its_material_and_says_when_it_did() {
    for &form in Form::ALL {
        let mut config = Config::new(Profile::Kernel);
        config.required = form.material().parse().unwrap();
        let pointers = match form {
            Form::AnnotatedCasts => Pointers::Typed,
            _ => Pointers::Opaque,
        };
        let applies = |&seed: &u64| {
            let module = config.from_seed(seed).module;
            let both = [Forms::NONE, form.into()].map(|it| spell(&module, pointers, it));
            let [Ok(plain), Ok(other)] = both else {
                return false;
            };
            assert_eq!(
                other.forms.contains(form),
                plain.text != other.text,
                "{form}, seed {seed}"
            );
            other.forms.contains(form)
        };
        let count = (0..100).filter(applies).count();
        assert!(count >= 5, "{form} applies to {count} of 100");
    }
}

#[test]
fn the_forms_that_made_a_difference_give_the_same_text_alone() {
    for seed in 0..500 {
        let (module, forms) = drawn(Profile::Kernel, seed);
        if let Ok(first) = spell(&module, Pointers::Typed, forms) {
            let again = spell(&module, Pointers::Typed, first.forms).unwrap();
            assert_eq!(first.text, again.text, "seed {seed}");
        }
    }
}

#[test]
fn untyped_memory_is_written_as_clang_would_write_it() {
    let required = "untyped-pointers,atomics".parse().unwrap();
    let config = Config::exactly(Profile::Kernel, required);
    let mut atomics = 0;
    for seed in 0..200 {
        let module = config.from_seed(seed).module;
        let text = spell(&module, Pointers::Typed, Forms::NONE).unwrap().text;
        let lines = Vec::from_iter(text.lines());
        for pair in lines.windows(2).filter(|it| it[1].contains("= alloca")) {
            let follows = pair[0].contains("= alloca") || !pair[0].starts_with(' ');
            assert!(follows, "{text}");
        }
        for call in lines.iter().filter(|it| it.contains("__spirv_Atomic")) {
            assert!(!call.contains("(i8") && !call.contains("Weak"), "{text}");
            atomics += 1;
        }
    }
    assert!(atomics > 0);
}

#[test]
fn the_manual_lists_every_form() {
    let lines = Form::ALL
        .iter()
        .map(|form| format!("- `{form}`: {}", form.construct()));
    assert_fresh("llvm-ir.md", &Vec::from_iter(lines).join("\n"));
}

/// A kernel that stores what `compute` makes of the word in its buffer.
fn kernel(compute: impl FnOnce(&mut Builder, Id, Id) -> Id) -> Module {
    let mut b = Builder::new(
        Version::V1_0,
        AddressingModel::Physical64,
        MemoryModel::OpenCL,
    );
    let (void, uint) = (b.void(), b.int(32, false));
    let pointer = b.pointer(StorageClass::CrossWorkgroup, uint);
    let function = b.begin_function(void, &[pointer]);
    let (main, buffer) = (function.id, function.params[0].id);
    let x = b.value(Op::Load, uint, [buffer]);
    let result = compute(&mut b, uint, x);
    b.statement(Op::Store, [buffer, result]);
    b.terminate(Flow::Return);
    b.end_function();
    b.entry_point(ExecutionModel::Kernel, main, "a \"name\"\n", &[]);
    b.finish()
}

#[test]
fn an_undefined_value_does_not_become_poison() {
    let shift = kernel(|b, uint, x| b.value(Op::ShiftLeftLogical, uint, [x, x]));
    let conversion = kernel(|b, uint, x| {
        let float = b.ty(Type::Float {
            width: 32,
            encoding: None,
        });
        let number = b.value(Op::Bitcast, float, [x]);
        b.value(Op::ConvertFToU, uint, [number])
    });
    for (module, guard) in [
        (shift, "and i32 %load2, 31"),
        (conversion, "i32 %fptoui4, i32 0"),
    ] {
        let text = spell(&module, Pointers::Opaque, Forms::NONE).unwrap().text;
        assert!(text.contains(guard), "{text}");
    }
}

#[test]
fn a_name_stays_a_name() {
    let text = spell(&kernel(|_, _, x| x), Pointers::Typed, Forms::NONE)
        .unwrap()
        .text;
    assert!(
        text.contains(r#"@"a \22name\22\0A"(i32 addrspace(1)* %arg1)"#),
        "{text}"
    );
}

#[test]
fn a_shader_and_a_type_without_end_are_refused_with_the_reason() {
    let shader = Config::new(Profile::Runnable).from_seed(0).module;
    let deep = kernel(|b, uint, x| {
        let length = b.uint(1);
        let ty = (0..10_000).fold(uint, |element, _| b.ty(Type::Array { element, length }));
        b.value(Op::Undef, ty, [0_u32; 0]);
        x
    });
    for (module, reason) in [(shader, "no kernel"), (deep, "nested more than 64 deep")] {
        let error = spell(&module, Pointers::Opaque, Forms::NONE).unwrap_err();
        assert!(error.to_string().contains(reason), "{error}");
    }
}
