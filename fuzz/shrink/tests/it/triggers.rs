//! Naming a reduced module's trigger, and taking it out.

use spvtrip_codec::disassemble;
use spvtrip_shrink::{trigger, without};

use crate::reference::{assemble, files, is_valid};

#[test]
fn each_known_fault_is_named_and_can_be_taken_out() {
    let faults = files("../../cases/faults");
    for (name, feature) in [
        ("break-inside-if", "break or continue"),
        (
            "header-value-used-after-merge",
            "value used after its construct",
        ),
        (
            "loop-phi-used-after-merge",
            "value used after its construct",
        ),
        ("loop-dependency-length", "DependencyLength"),
        ("phi-with-dead-predecessor", "dead predecessor"),
        ("kernel-two-functions-one-name", "functions with one name"),
        ("kernel-scalar-null", "OpConstantNull"),
        ("coherent-member-zero", "Coherent member"),
        (
            "make-pointer-available-store",
            "MemoryAccess MakePointerAvailable",
        ),
    ] {
        let words = assemble(&faults.iter().find(|(file, _)| file == name).unwrap().1);
        let names = trigger(&words);
        assert!(
            names.iter().any(|name| name == feature),
            "{name}: {names:?}"
        );
        let rest = without(&words, &[feature.to_owned()]).unwrap_or_else(|| panic!("{name}"));
        assert!(
            is_valid(&rest) && !trigger(&rest).iter().any(|name| name == feature),
            "{}",
            disassemble(&rest)
        );
    }
}

#[test]
fn a_module_that_lacks_part_of_a_trigger_does_not_have_it() {
    let words = assemble(include_str!("../cases/code-in-a-callee.spvasm"));
    assert_eq!(trigger(&words), ["OpFunctionCall", "OpIMul"]);
    assert_eq!(
        without(&words, &["OpIMul".to_owned(), "loop".to_owned()]),
        None
    );
    assert_eq!(without(&words, &[]), None);
}
