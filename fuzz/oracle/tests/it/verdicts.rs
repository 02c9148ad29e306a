//! Each check of `judge` catches the fault that it is there for, and blames the right party.

use std::time::Duration;

use spvtrip_codec::spec::Op;
use spvtrip_codec::{deserialize, serialize, stream};
use spvtrip_oracle::{
    Case, Ending, Keeps, Refusal, Settings, Stage, Subject, Subjects, Validator, Validity, Verdict,
    VerdictKind::*, assemble, judge, post_mortem, probe,
};

use crate::cases::{case, named, script, verdict};

const LOOP: &str = "valid/single-block-loop";

#[test]
fn every_built_in_subject_passes_its_try_out_and_a_plain_module() {
    for subject in Subjects::built_in() {
        assert!(
            !probe(&subject, &Settings::default())
                .unwrap()
                .version
                .is_empty()
        );
        let verdict = verdict(&subject, &case("faults/header-value-used-after-merge"));
        assert_eq!(verdict.kind, Pass, "{subject:?}: {}", verdict.log);
    }
}

#[test]
fn a_panic_is_a_crash_and_can_be_signed_again_from_its_log() {
    let subject = Subject::from_fn("tool", Keeps::Words, |words| {
        panic!("{} words", words.len())
    });
    let verdict = verdict(&subject, &case(LOOP));
    assert_eq!(
        verdict.signature,
        "tool: run: crash: panic in verdicts.rs: N words"
    );
    assert_eq!(
        Verdict::from_log("tool", Crash, &verdict.step, verdict.log.clone()),
        verdict
    );
}

#[test]
fn an_invalid_or_too_new_input_never_reaches_the_subject() {
    let subject = Subject::from_fn("tool", Keeps::Words, |_| unreachable!());
    let mut newer = case(LOOP);
    newer.words[6] = 60_000;
    for (case, reason) in [
        (case("invalid/phi-missing-predecessor"), "is invalid"),
        (newer, "newer than the validator"),
    ] {
        let verdict = verdict(&subject, &case);
        assert!(
            verdict.kind == Unjudged && verdict.summary.contains(reason),
            "{verdict:?}"
        );
    }
}

#[test]
fn any_output_that_is_no_module_is_invalid() {
    for length in 0..8 {
        let subject = Subject::from_fn("tool", Keeps::Structure, move |words| {
            Ok(words[..length].to_vec())
        });
        assert_eq!(
            verdict(&subject, &case(LOOP)).kind,
            InvalidOutput,
            "{length} words"
        );
    }
}

#[test]
fn one_changed_word_is_a_change_to_a_subject_that_keeps_words() {
    let subject = Subject::from_fn("tool", Keeps::Words, |words| {
        let mode = stream::instructions(words)
            .find(|raw| raw.op() == Op::ExecutionMode)
            .unwrap();
        let mut words = words.to_vec();
        words[mode.offset + 3] += 1;
        Ok(words)
    });
    let verdict = verdict(&subject, &case(LOOP));
    assert!(
        verdict.kind == Changed && verdict.output.is_some(),
        "{verdict:?}"
    );
}

#[test]
fn a_subject_must_read_what_it_wrote_in_whatever_words_it_refuses() {
    let subject = Subject::from_fn("tool", Keeps::Structure, |words| {
        let mut module = deserialize(words).unwrap();
        if !module.processes.is_empty() {
            return Err(Refusal::Unsupported("OpModuleProcessed".to_owned()));
        }
        module.processes.push("tool".into());
        Ok(serialize(&module))
    });
    let mut input = case(LOOP);
    input.words[1] = 0x0001_0300;
    let mut stages = Vec::new();
    let verdict = judge(
        &subject,
        &Case::new(input.words),
        &Settings::default(),
        &mut |stage| stages.push(stage),
    )
    .unwrap();
    assert_eq!(
        verdict.signature,
        "tool: run again: rejects-valid: OpModuleProcessed"
    );
    assert_eq!(
        stages,
        [
            Stage::Input,
            Stage::Subject(0),
            Stage::Output,
            Stage::SecondTrip(0)
        ]
    );
}

#[test]
fn a_validator_must_refuse_a_broken_rule() {
    let mut broken = case("invalid/use-not-dominated-by-definition");
    broken.rules.broken = Some(
        spvtrip_codec::verify_words(&broken.words)[0]
            .rule
            .to_string(),
    );
    let (lenient, _folder) = script(r#"cp "$1" "$2""#, "validator = true");
    assert_eq!(verdict(&lenient, &broken).kind, AcceptsInvalid);
    assert_eq!(
        verdict(&lenient, &Case::new(broken.words.clone())).kind,
        AcceptsInvalid
    );
    assert_eq!(
        verdict(&lenient, &broken.with_words(case(LOOP).words)).kind,
        Pass
    );
    assert_eq!(verdict(&named("codec"), &broken).kind, Pass);
    assert_eq!(verdict(&named("linked-spirv-val"), &broken).kind, Pass);
    assert_eq!(verdict(&named("rspirv"), &broken).kind, Unjudged);
}

#[test]
fn a_dead_process_is_held_against_the_subject_only_in_its_own_steps() {
    let after =
        |stage, ending| post_mortem(&named("spirt"), &Case::new(Vec::new()), stage, ending, "");
    let (abort, terminate, kill) = (Ending::Signal(6), Ending::Signal(15), Ending::Signal(9));
    assert_eq!(
        after(Stage::Subject(1), abort).signature,
        "spirt: structurize: crash: SIGABRT"
    );
    assert_eq!(
        after(Stage::SecondTrip(1), abort).signature,
        "spirt: structurize: crash: SIGABRT"
    );
    assert_eq!(after(Stage::Subject(0), Ending::Exit(1)).kind, Crash);
    assert_eq!(
        after(Stage::Subject(0), Ending::Timeout(Duration::from_secs(1))).kind,
        Hang
    );
    assert_eq!(after(Stage::Subject(0), kill).kind, OutOfMemory);
    for (stage, ending) in [
        (Stage::Input, abort),
        (Stage::Output, abort),
        (Stage::Subject(0), terminate),
    ] {
        assert_eq!(after(stage, ending).kind, Unjudged, "{stage:?}");
    }
}

/// A buffer whose vector is aligned only as its components are.
pub(crate) fn scalar_layout() -> Case {
    let text = r#"; Version: 1.0
        OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %block BufferBlock OpMemberDecorate %block 0 Offset 0 OpMemberDecorate %block 1 Offset 4
        OpDecorate %buffer DescriptorSet 0 OpDecorate %buffer Binding 0
        %void = OpTypeVoid %type = OpTypeFunction %void %float = OpTypeFloat 32 %vec4 = OpTypeVector %float 4
        %block = OpTypeStruct %float %vec4 %pointer = OpTypePointer Uniform %block %buffer = OpVariable %pointer Uniform
        %main = OpFunction %void None %type %entry = OpLabel OpReturn OpFunctionEnd"#;
    Case::in_env(
        assemble(text.as_bytes(), None).unwrap(),
        "vulkan1.0".parse().unwrap(),
    )
}

#[test]
fn the_layout_options_reach_the_validator_and_the_optimizer() {
    let mut case = scalar_layout();
    assert!(matches!(
        Validator::Linked.validate(&case).unwrap(),
        Validity::Invalid(_)
    ));
    case.rules.options.scalar_block_layout = true;
    assert_eq!(verdict(&named("spirv-opt"), &case).kind, Pass);
}
