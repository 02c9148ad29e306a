//! Wrong code is caught by running it, and right code raises no alarm.

mod addresses;
mod pairs;
mod planted;
mod precision;
mod real_shaders;
mod semantics;
mod translators;

use spvtrip_codec::{Module, deserialize, serialize};
use spvtrip_interp::Byte;
use spvtrip_oracle::execute::{Execution, Semantics, compare};
use spvtrip_oracle::{Keeps, Refusal, Subject, VerdictKind, assemble, case_of};
use spvtrip_smith::{Config, Profile};

use crate::cases::verdict;

const PROFILES: [Profile; 2] = [Profile::Runnable, Profile::RunnableKernel];

#[test]
fn a_subject_with_no_fault_passes_and_nearly_every_module_is_compared() {
    let subject = Subject::from_fn("reorders", Keeps::Behaviour, |words| {
        let mut module = deserialize(words).unwrap();
        module
            .functions
            .iter_mut()
            .for_each(|function| function.reorder_blocks(1));
        module.compact_ids();
        Ok(serialize(&module))
    });
    for profile in PROFILES {
        let is_compared = |&seed: &u64| {
            let generated = Config::new(profile).from_seed(seed);
            let verdict = verdict(&subject, &case_of(&generated));
            assert!(
                verdict.kind != VerdictKind::WrongResult,
                "{}\n{generated:?}",
                verdict.log
            );
            let is_compared = verdict.executed.is_some_and(|it| it.compared > 0);
            if !is_compared {
                println!("seed {seed}: {}", verdict.summary);
            }
            is_compared
        };
        let compared = (0..200).filter(is_compared).count();
        assert!(
            compared >= 196,
            "{compared} of 200 {profile} modules were compared"
        );
    }
}

/// A kernel that loads `%x` from its buffer, and stores the `%y` that `body` defines.
fn kernel(body: &str) -> Module {
    let text = format!(
        r#"OpCapability Kernel; OpCapability Addresses; OpMemoryModel Physical64 OpenCL; OpEntryPoint Kernel %main "main"
           %void = OpTypeVoid; %u = OpTypeInt 32 0; %zero = OpConstant %u 0; %two = OpConstant %u 2; %undefined = OpUndef %u
           %pointer = OpTypePointer CrossWorkgroup %u; %fn = OpTypeFunction %void %pointer
           %main = OpFunction %void None %fn; %p = OpFunctionParameter %pointer; %entry = OpLabel
           %x = OpLoad %u %p; {body}; OpStore %p %y; OpReturn; OpFunctionEnd"#
    );
    module(&text)
}

/// A module from assembly in which a semicolon ends a line.
fn module(text: &str) -> Module {
    let words = assemble(text.replace(';', "\n").as_bytes(), None);
    deserialize(&words.unwrap_or_else(|error| panic!("{error}\n{text}"))).unwrap()
}

fn outcome(before: &str, after: &str) -> String {
    summary(&kernel(before), &kernel(after), Semantics::default())
}

/// The first line of the report, or the reason why nothing was compared, or else `Same`.
fn summary(input: &Module, output: &Module, semantics: Semantics) -> String {
    match compare(input, output, semantics) {
        Execution::Differs(report) => report.lines().next().unwrap().to_owned(),
        Execution::Agrees(executed) => executed.skip.map_or("Same".to_owned(), |it| it.reason),
    }
}

#[track_caller]
fn assert_differs(summary: &str) {
    assert!(summary.starts_with("on "), "{summary}");
}

const DOUBLE: &str = "%y = OpIMul %u %x %two";

#[test]
fn a_report_names_the_contents_the_place_and_both_values() {
    assert_eq!(outcome(DOUBLE, "%y = OpIAdd %u %x %x"), "Same");
    assert_eq!(
        outcome(DOUBLE, "%y = OpIAdd %u %x %two"),
        "on counting words, the u32 at [0] of argument 0: expected 2, found 3"
    );
}

#[test]
fn an_undefined_input_gives_no_finding() {
    let endless =
        "%y = OpIMul %u %x %two; OpBranch %loop; %loop = OpLabel; OpBranch %loop; %dead = OpLabel";
    assert_eq!(outcome("%y = OpIAdd %u %x %undefined", DOUBLE), "undefined");
    assert_eq!(
        outcome(
            "%unused = OpUDiv %u %x %zero; %y = OpCopyObject %u %x",
            DOUBLE
        ),
        "undefined"
    );
    assert_eq!(outcome(endless, DOUBLE), "out-of-fuel");
    assert!(outcome(DOUBLE, endless).ends_with("the output does not end where the input does"));
}

#[test]
fn an_output_that_is_newly_undefined_is_a_finding_only_where_that_shows() {
    assert_eq!(
        outcome(DOUBLE, &format!("%unused = OpUDiv %u %x %zero; {DOUBLE}")),
        "Same"
    );
    assert!(outcome(DOUBLE, "%y = OpUDiv %u %x %zero").ends_with("found an undefined value"));
    let unreachable = format!("{DOUBLE}; OpUnreachable; %dead = OpLabel");
    assert!(outcome(DOUBLE, &unreachable).ends_with("OpUnreachable is reached"));
}

/// A subject that runs modules with the interpreter.
fn runner() -> Subject {
    Subject::from_runner("runner", |words, entry, inputs| {
        let module = deserialize(words).unwrap();
        let entry = module
            .entry_points
            .iter()
            .find(|it| it.name.to_string() == entry);
        let outcome = spvtrip_interp::run(&module, entry.unwrap(), inputs);
        let outcome = outcome.map_err(|stop| Refusal::Unsupported(stop.to_string()))?;
        let byte = |byte| {
            if let Byte::Known(byte) = byte {
                byte
            } else {
                0xAA
            }
        };
        let buffers = outcome.buffers.into_iter();
        Ok(buffers
            .map(|(slot, bytes)| (slot, bytes.into_iter().map(byte).collect()))
            .collect())
    })
}

#[test]
fn the_buffers_that_a_subject_leaves_are_held_against_the_interpreter_s() {
    let leaves_nothing = Subject::from_runner("runner", |_, _, _| Ok(Default::default()));
    let does_nothing = Subject::from_runner("runner", |_, _, inputs| Ok(inputs.buffers.clone()));
    for profile in PROFILES {
        for seed in 0..10 {
            let case = &case_of(&Config::new(profile).from_seed(seed));
            let right = verdict(&runner(), case);
            assert_eq!(
                (right.kind, right.executed.map(|it| it.compared > 0)),
                (VerdictKind::Pass, Some(true))
            );
            for wrong in [&leaves_nothing, &does_nothing] {
                assert_eq!(verdict(wrong, case).kind, VerdictKind::WrongResult);
            }
        }
    }
}

#[test]
fn a_module_with_nothing_to_run_is_no_pass_for_a_subject_that_runs_modules() {
    let text = b"OpCapability Shader\nOpCapability Linkage\nOpMemoryModel Logical GLSL450";
    let case = spvtrip_oracle::Case::new(assemble(text, None).unwrap());
    assert_eq!(verdict(&runner(), &case).kind, VerdictKind::Unjudged);
}
