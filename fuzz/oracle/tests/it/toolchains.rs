//! Released tools get the verdicts that `cases/faults/README.md` lists for them.

use std::fs;

use spvtrip_oracle::{Case, Settings, TargetEnv, Validator, Validity, VerdictKind, probe};

use crate::cases::{case, folder, named, verdict};
use crate::verdicts::scalar_layout;

/// The table's rows as (module, subject, verdict or verdicts), one for each subject that a row names.
pub(crate) fn rows() -> Vec<(String, String, String)> {
    let table = fs::read_to_string(folder("faults/README.md")).unwrap();
    let mut rows = Vec::new();
    for line in table.lines().filter(|line| line.starts_with('|')).skip(2) {
        let [_, module, subjects, _, verdicts, _] =
            line.split('|').map(str::trim).collect::<Vec<_>>()[..]
        else {
            panic!("{line}")
        };
        rows.extend(subjects.split(", ").map(|subject| {
            let subject = match subject.trim_start_matches("MLIR ") {
                "llvm-spirv" => "llvm-spirv-15".to_owned(),
                "naga" => "naga".to_owned(),
                release => format!("mlir-{release}"),
            };
            (
                module.to_owned(),
                subject,
                verdicts.split(';').next().unwrap().to_owned(),
            )
        }));
    }
    rows
}

fn check_rows(of_commands: bool) {
    let mut wrong = Vec::new();
    let rows: Vec<_> = rows()
        .into_iter()
        .filter(|(_, subject, _)| named(subject).is_command() == of_commands)
        .collect();
    assert!(rows.len() >= 5);
    for (module, subject, expected) in rows {
        let verdict = verdict(&named(&subject), &case(&format!("faults/{module}")));
        if !expected
            .split(" or ")
            .any(|kind| kind == verdict.kind.to_string())
        {
            wrong.push(format!(
                "{module} on {subject}: expected {expected}, got {}: {}",
                verdict.kind, verdict.summary
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn naga_gets_the_verdict_of_each_of_its_rows() {
    check_rows(false);
}

#[test]
#[ignore = "needs Debian's mlir-13-tools, mlir-22-tools and llvm-spirv-15"]
fn mlir_and_llvm_spirv_get_the_verdict_of_each_of_their_rows() {
    check_rows(true);
}

#[test]
#[ignore = "needs Debian's mlir-13-tools, mlir-19-tools and mlir-22-tools"]
fn one_bug_comes_and_goes_across_releases() {
    let case = case("faults/header-value-used-after-merge");
    let [old, middle, new] =
        ["mlir-13", "mlir-19", "mlir-22"].map(|name| verdict(&named(name), &case).kind);
    assert_eq!(
        [old, middle, new],
        [
            VerdictKind::Crash,
            VerdictKind::Unsupported,
            VerdictKind::Pass
        ]
    );
}

#[test]
#[ignore = "needs MLIR 13, 19 and 22, llvm-spirv 15, spirv-cross, glslangValidator and spirv-val"]
fn every_preset_passes_its_try_out() {
    for name in [
        "mlir-13",
        "mlir-19",
        "mlir-22",
        "llvm-spirv-15",
        "spirv-cross",
        "spirv-val",
        "installed-spirv-opt",
        "mlir-opt-13",
        "mlir-opt-22",
        "llvm-opt-15",
        "glslang",
    ] {
        probe(&named(name), &Settings::default()).unwrap();
    }
}

#[test]
#[ignore = "needs spirv-val"]
fn an_installed_validator_signs_as_the_linked_one_and_takes_the_layout_options() {
    let installed = Validator::Installed("spirv-val".into());
    let invalid = case("invalid/use-not-dominated-by-definition");
    let [linked, other] = [&Validator::Linked, &installed].map(|validator| {
        match validator.validate(&invalid).unwrap() {
            Validity::Invalid(log) => {
                spvtrip_oracle::Verdict::from_log("a", VerdictKind::InvalidOutput, "b", log)
                    .signature
            }
            other => panic!("{other:?}"),
        }
    });
    assert_eq!(linked, other);

    let mut case = Case::in_env(scalar_layout().words, TargetEnv::Vulkan1_0);
    assert!(matches!(
        installed.validate(&case).unwrap(),
        Validity::Invalid(_)
    ));
    case.rules.options.scalar_block_layout = true;
    assert_eq!(installed.validate(&case).unwrap(), Validity::Valid);
}
