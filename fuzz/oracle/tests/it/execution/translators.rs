//! The modules of `cases/execution` through installed translators.

use std::fs;
use std::process::Command;

use spvtrip_codec::deserialize;
use spvtrip_oracle::execute::Semantics;

use super::{assert_differs, summary};
use crate::cases::case;

const LLVM: &str =
    "llvm-spirv-15 -r in.spv -o a.bc && opt-15 -O2 a.bc -o b.bc && llvm-spirv-15 b.bc -o out.spv";
const GLSL: &str = "spirv-cross -V --version 460 in.spv --output m.comp && glslangValidator --target-env vulkan1.3 m.comp -o out.spv";

/// Compares a case with the `out.spv` that `script` makes of its `in.spv`.
fn through(name: &str, script: &str, semantics: Semantics) -> String {
    let input = case(&format!("execution/{name}")).words;
    let folder = tempfile::tempdir().unwrap();
    let bytes: Vec<_> = input.iter().flat_map(|word| word.to_le_bytes()).collect();
    fs::write(folder.path().join("in.spv"), bytes).unwrap();
    let mut shell = Command::new("sh");
    let ran = shell
        .args(["-c", script])
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(ran.status.success(), "{ran:?}");
    let bytes = fs::read(folder.path().join("out.spv")).unwrap();
    let output: Vec<_> = bytes
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(u32::from_le_bytes)
        .collect();
    summary(
        &deserialize(&input).unwrap(),
        &deserialize(&output).unwrap(),
        semantics,
    )
}

#[test]
#[ignore = "needs llvm-spirv-15 and opt-15"]
fn llvm_may_move_an_oversized_shift_past_a_factor_of_zero() {
    for poison in [false, true] {
        let semantics = Semantics {
            poison,
            ..Semantics::default()
        };
        let summary = through("oversized-shift", LLVM, semantics);
        assert!(!summary.starts_with("on "), "{summary}");
    }
}

#[test]
#[ignore = "needs Debian 12's spirv-cross and glslangValidator"]
fn an_unsigned_remainder_for_a_signed_one_is_wrong_only_outside_vulkan() {
    let name = "signed-remainder-of-unsigned";
    let alone = Semantics {
        no_client_api: true,
        ..Semantics::default()
    };
    assert_differs(&through(name, GLSL, alone));
    assert_eq!(through(name, GLSL, Semantics::default()), "Same");
}

#[test]
#[ignore = "needs Debian 12's spirv-cross, glslangValidator and spirv-opt"]
fn spirv_cross_moves_a_load_past_a_store_to_its_address() {
    let through = |script| through("two-pointers-one-address", script, Semantics::default());
    assert_differs(&through(GLSL));
    assert_eq!(through("cp in.spv out.spv"), "Same");
    assert_eq!(through("spirv-opt -O in.spv -o out.spv"), "Same");
}
