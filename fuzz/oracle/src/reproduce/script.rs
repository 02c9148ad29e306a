//! `repro.sh`: a POSIX shell script that exits 1 while the bug is there, and 0 only when it has seen
//! that the bug is gone.

use std::collections::BTreeSet;

use super::{Dialect, Expect, Regression, digest, quote};
use crate::signature::SANITIZER_REPORT;
use crate::subject::{Piece, Steps};

const INPUT: &str = r#""$here"/reduced.spv"#;
const OUTPUT: &str = r#""$work"/out.spv"#;

pub(super) fn of_commands(regression: &Regression, steps: &Steps) -> String {
    let dialect = Dialect {
        input: format!(r#""$here"/{}"#, regression.input_file()),
        kernel: INPUT,
        scratch: r#""$work""#,
        not: "!",
        escape: str::to_owned,
    };
    let mut setup = String::new();
    if let Some(directory) = steps.directory {
        setup += &format!("cd {} || exit 2\n", quote(&directory.to_string_lossy()));
    }
    let second = regression.second_steps.filter(|_| regression.second_trip);
    let programs = (steps.lines.iter())
        .chain(second.iter().flat_map(|it| &it.lines))
        .filter_map(|line| match &**line.first()? {
            [Piece::Text(program)] => Some(program.as_str()),
            _ => None,
        });
    setup += &needs(regression, programs.clone());

    let mut lines = Vec::new();
    let trips = regression.trips(steps, &dialect);
    for (index, line) in trips.iter().enumerate() {
        lines.push(match regression.expect {
            Expect::Success => format!("step {line} || still_there"),
            Expect::Passes => format!(
                "{line} || {{ [ $? = 1 ] && still_there; cannot_tell 'it was not judged'; }}"
            ),
            Expect::Refusal if index + 1 == trips.len() => format!("step {line} && still_there"),
            _ => format!("step {line} || cannot_tell 'a step fails before the bug could show'"),
        });
    }
    lines.extend(checks(regression));
    if regression.is_linked_assertion {
        let has_assertions = |program| {
            let program = format!("command -v {}", quote(program));
            format!(
                "{{ {program}; ldd \"$({program})\" | awk '/SPIRV/ {{ print $3 }}'; }} | xargs -d '\\n' grep -s __assert_fail | grep -q . ||\n    \
                 cannot_tell 'the bug is a failed assertion, and this build has none'"
            )
        };
        lines.extend(programs.map(has_assertions).collect::<BTreeSet<_>>());
    }
    script(regression, &setup, &lines)
}

/// Runs `test_name` in a new package with one dependency.
pub(super) fn of_crate(regression: &Regression, dependency: &str, test_name: &str) -> String {
    let setup = format!(
        r#"{needs}cd "$work" || exit 2
cp "$here"/{test_name} . || exit 2
cat > Cargo.toml <<'END'
[package]
name = "regression"
edition = "2021"

[lib]
path = "{test_name}"
doctest = false

[dependencies]
{dependency}

[workspace]
END
cargo test --quiet --no-run || cannot_tell 'the test does not build'
"#,
        needs = needs(regression, ["cargo"].into_iter())
    );
    let limits: String = regression
        .limits
        .iter()
        .map(|it| format!("{it} "))
        .collect();
    let test = format!("step env REGRESSION_OUTPUT={OUTPUT} {limits}cargo test --quiet");
    let mut lines = vec![match regression.expect {
        Expect::Success => format!("{test} || still_there"),
        // The test cannot say that it does not know, so its output decides.
        _ => test,
    }];
    lines.extend(checks(regression));
    script(regression, &setup, &lines)
}

/// The lines that follow the subject's steps.
fn checks(regression: &Regression) -> Vec<String> {
    let mut lines = Vec::new();
    for name in regression.outputs() {
        lines.push(match regression.expect {
            Expect::Success | Expect::Valid(_) => {
                format!(r#"[ -f "$work"/{name} ] || still_there"#)
            }
            _ => format!(r#"[ -f "$work"/{name} ] || cannot_tell 'there is no output'"#),
        });
    }
    if let Some(wrong) = regression.wrong_output {
        lines.push(format!(
            "tail -c +21 {OUTPUT} | sha256sum | grep -q {} && still_there",
            digest(wrong)
        ));
    }
    let validate = |env| format!("spirv-val {}", regression.validator_flags(env).join(" "));
    let of_input = regression.source.is_none().then(|| {
        let validate = validate(regression.case.rules.env);
        format!("{validate} {INPUT} || cannot_tell 'this spirv-val rejects the input too'")
    });
    match &regression.expect {
        Expect::Success | Expect::Passes | Expect::Refusal => {}
        Expect::Valid(env) => lines.extend(of_input.into_iter().chain([
            format!("{} {OUTPUT} || still_there", validate(*env)),
            format!(
                r#"{} "$here"/output.spv 2> /dev/null && cannot_tell 'this spirv-val does not see the fault of output.spv'"#,
                validate(*env)
            ),
        ])),
        Expect::SameWords => lines.push(format!("cmp {INPUT} {OUTPUT} 20 20 || still_there")),
        Expect::Mentions(word) => lines.extend([
            format!(r#"spirv-dis --raw-id {OUTPUT} -o "$work"/out.txt || cannot_tell 'spirv-dis cannot read the output'"#),
            format!(r#"grep -v -E 'Op(Name|MemberName|String|Source)' "$work"/out.txt | grep -qw {word} || still_there"#),
        ]),
        Expect::Agrees(flags) => lines.extend([
            format!("cmp -s {INPUT} {OUTPUT} 20 20 && continue"),
            "command -v spvtrip > /dev/null ||\n    \
             cannot_tell 'the output is another than was recorded, and only spvtrip on PATH can judge it'"
                .to_owned(),
            format!("spvtrip diff {flags} {INPUT} {OUTPUT} >&2 ||\n    {{ [ $? = 1 ] && still_there; cannot_tell 'the two could not be compared'; }}"),
        ]),
    }
    lines
}

fn needs<'a>(regression: &Regression, programs: impl Iterator<Item = &'a str>) -> String {
    let checker = match regression.expect {
        Expect::Valid(_) => Some("spirv-val"),
        Expect::Mentions(_) => Some("spirv-dis"),
        _ => None,
    };
    let programs: BTreeSet<&str> = programs
        .chain(checker)
        .chain(regression.wrong_output.map(|_| "sha256sum"))
        .collect();
    programs
        .into_iter()
        .map(|program| format!("needs {}\n", quote(program)))
        .collect()
}

/// `lines` are one run, and end it unless the bug is gone.
pub(super) fn script(regression: &Regression, setup: &str, lines: &[String]) -> String {
    let (title, runs, file) = (&regression.title, regression.runs, regression.input_file());
    let body: String = lines.iter().map(|line| format!("  {line}\n")).collect();
    let step = match regression.expect {
        Expect::Passes => String::new(),
        _ => format!(
            r#"# Succeeds if one of the subject's steps ends well.
step() {{
  "$@" > "$work"/.log 2>&1
  status=$?
  cat "$work"/.log >&2
  case $status in
    126 | 127) cannot_tell 'a program does not start' ;;
    129 | 130 | 131 | 143) cannot_tell 'a program was interrupted' ;;
  esac
  grep -Eq 'No space left on device|Sanitizer failed to allocate' "$work"/.log && cannot_tell 'a program lacks room'
  [ $status = 0 ] && ! grep -Eq '{SANITIZER_REPORT}' "$work"/.log
}}
"#
        ),
    };
    format!(
        r#"#!/bin/sh
# {title}
# Exits 1 while the bug is there, 0 once it is gone, and 2 if it cannot tell.

still_there() {{ echo "The bug is there." >&2; exit 1; }}
cannot_tell() {{ echo "Cannot tell whether the bug is there: $1." >&2; exit 2; }}
needs() {{ command -v "$1" > /dev/null || cannot_tell "$1 is not on PATH"; }}
{step}
here=$(cd "$(dirname "$0")" && pwd) || exit 2
work=$(mktemp -d) || exit 2
trap 'rm -rf "$work"' EXIT
[ -f "$here"/{file} ] || cannot_tell '{file} is not beside this script'

{setup}runs={runs}
while [ $((runs -= 1)) -ge 0 ]; do
  rm -f {OUTPUT} "$work"/again.spv
{body}done
echo "The bug is gone."
"#
    )
}
