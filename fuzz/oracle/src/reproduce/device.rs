//! The files that show a driver's fault: an Amber script for Vulkan, and a C program for OpenCL.

use spvtrip_codec::deserialize;
use spvtrip_driver::{Api, Conditions};

use super::{Regression, Reproduction, quote, script};
use crate::execute::Launches;
use crate::subject::{DeviceChoice, job_of};
use crate::{Subject, Verdict, VerdictKind};

/// The test, or why there can be none.
fn test(regression: &Regression, api: Api, verdict: &Verdict) -> Result<String, String> {
    let (case, note) = (regression.case, verdict.notes.launch.as_ref());
    let module = deserialize(&case.words).map_err(|error| error.to_string())?;
    let entry = note.map_or(0, |it| it.entry);
    let job = job_of(case, &module, entry)?;
    let conditions = Conditions {
        subgroup_size: note.and_then(|it| it.subgroup_size),
        addresses: None,
        specializes: true,
    };
    let launches = Launches::for_device(&module, &module.entry_points[entry], conditions).all;
    // A driver may put off compiling until the first run, so a crash gets one too.
    let launch =
        (launches.iter()).find(|launch| note.is_none_or(|it| it.contents == launch.contents));
    if launch.is_none() && verdict.kind == VerdictKind::WrongResult {
        return Err("the run needs buffer addresses, which only spvtrip can set up".to_owned());
    }
    api.reproducer(
        &job,
        launch.map(|it| (&it.inputs, &it.expected)),
        &regression.title,
    )
}

pub(super) fn of_device(
    regression: &Regression,
    subject: &Subject,
    device: &DeviceChoice,
    verdict: &Verdict,
) -> Reproduction {
    let flags = regression
        .validator_flags(regression.case.rules.env)
        .join(" ");
    let check = |input| {
        format!(
            "spvtrip check --subject {} {flags} {input}",
            quote(subject.name())
        )
    };
    let limit = regression
        .timeout
        .map(|it| format!("timeout {} ", it.as_secs_f64()))
        .unwrap_or_default();
    let by_spvtrip = format!(
        "{} || {{ [ $? = 1 ] && still_there; cannot_tell 'it was not judged'; }}",
        check(r#""$here"/reduced.spv"#)
    );
    let (test_name, test, commands, setup, line) = match (
        test(regression, device.api, verdict),
        device.api,
    ) {
        (Ok(test), Api::Vulkan) => {
            // Its third line gives the command, in backquotes.
            let amber = test
                .lines()
                .nth(2)
                .and_then(|it| it.split('`').nth(1))
                .unwrap_or("amber")
                .to_owned();
            // Amber exits 1 also where it finds no fitting device, so spvtrip has the first word.
            let line = format!(
                "if command -v spvtrip > /dev/null; then\n    {by_spvtrip}\n  else\n    needs amber\n    \
                 amber -p \"$here\"/regression.amber || cannot_tell 'this Amber cannot read the script'\n    \
                 step {limit}{amber} \"$here\"/regression.amber || still_there\n  fi"
            );
            (
                "regression.amber",
                test,
                vec![format!("{amber} regression.amber")],
                "",
                line,
            )
        }
        (Ok(test), Api::OpenCl) => {
            let name = device
                .choice
                .iter()
                .filter(|it| it.parse::<usize>().is_err());
            let name = String::from_iter(name.map(|it| format!(" {}", quote(it))));
            let commands = vec![
                "cc regression.c -o regression -lOpenCL".to_owned(),
                format!("./regression{name}"),
            ];
            let setup = "needs cc\ncc \"$here\"/regression.c -o \"$work\"/regression -lOpenCL || cannot_tell 'regression.c does not build'\n";
            let line = format!(
                "step {limit}\"$work\"/regression{name} || {{ [ $status = 2 ] && cannot_tell 'there is no such device'; still_there; }}"
            );
            ("regression.c", test, commands, setup, line)
        }
        (Err(why), _) => {
            let script = script::script(
                regression,
                &format!("# There is no test without spvtrip: {why}.\nneeds spvtrip\n"),
                &[by_spvtrip],
            );
            let (commands, test_name) = (vec![check("reduced.spv")], "regression.sh".to_owned());
            return Reproduction {
                commands,
                test: script.clone(),
                script,
                test_name,
                gtest: None,
                llvm_ir: None,
            };
        }
    };
    let script = script::script(regression, setup, &[line]);
    Reproduction {
        commands,
        script,
        test_name: test_name.to_owned(),
        test,
        gtest: None,
        llvm_ir: None,
    }
}
