//! `reduce`, with a subject and with a command.

use spvtrip_codec::{stream::instruction_count, words_from_bytes};

use crate::program::{Folder, PANICS_ON_BOOM, module_naming};

/// The skeleton of a compute shader, and a name on one of its parts.
const SMALL: usize = 12;

fn with_boom() -> Folder {
    let folder = Folder::new();
    folder.write("boom.spvasm", module_naming("boom"));
    folder
}

#[track_caller]
fn assert_small_valid_and_named(folder: &Folder) {
    let words = words_from_bytes(&folder.read("out.spv")).unwrap();
    let assembly = spvtrip_codec::disassemble(&words);
    assert!(
        instruction_count(&words) <= SMALL + 3 && assembly.contains("boom"),
        "{assembly}"
    );
    folder.run("check out.spv --subject codec").exits(0);
    folder.assert_no_scratch_files();
}

#[test]
fn a_subject_keeps_its_signature() {
    let folder = with_boom();
    folder.subjects(&[("tool", PANICS_ON_BOOM)]);
    folder
        .run("reduce boom.spvasm -o out.spv --subject tool")
        .exits(0)
        .prints("33 instructions reduced to");
    assert_small_valid_and_named(&folder);
}

#[test]
fn a_command_gets_the_candidate_last_and_only_valid_ones() {
    let folder = with_boom();
    folder
        .run("reduce boom.spvasm -o out.spv -- grep -q boom")
        .exits(0);
    assert_small_valid_and_named(&folder);
}

#[test]
fn a_subject_that_fails_only_in_every_other_run_is_still_reduced() {
    let folder = with_boom();
    let toggle = folder.path("toggle");
    folder.subjects(&[("tool", &format!("grep -q boom \"$1\" && {{ rm {toggle:?} 2>/dev/null || {{ touch {toggle:?}; false; }}; }} && {PANICS_ON_BOOM}"))]);
    folder
        .run("reduce boom.spvasm -o out.spv --subject tool")
        .exits(0)
        .warns("not happen in every run");
    assert_small_valid_and_named(&folder);
}

#[test]
fn an_input_that_is_not_interesting_is_an_error_that_says_why() {
    let folder = with_boom();
    folder
        .run("reduce boom.spvasm -o out.spv --subject codec")
        .exits(2)
        .warns("the verdict of codec is pass");
    folder
        .run("reduce boom.spvasm -o out.spv -- sh -c 'echo calm; exit 3'")
        .exits(2)
        .warns("exit status: 3")
        .warns("calm");
    folder
        .run("reduce boom.spvasm -o out.spv --timeout 10ms -- sh -c 'sleep 600'")
        .exits(2)
        .warns("--timeout");
    folder
        .run("reduce boom.spvasm -o out.spv -- ./absent")
        .exits(2)
        .warns("cannot start ./absent");
    assert!(!folder.path("out.spv").exists());
}
