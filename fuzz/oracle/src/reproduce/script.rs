//! `repro.sh`: a POSIX shell script that exits 1 while the bug is there.

use std::collections::BTreeSet;

use super::{Dialect, Expect, Regression, quote};
use crate::subject::{Piece, Steps};

pub(super) fn of_commands(regression: &Regression, steps: &Steps) -> String {
    let dialect = Dialect {
        input: r#""$here"/reduced.spv"#,
        scratch: r#""$work""#,
        not: "!",
        escape: str::to_owned,
    };
    let mut body = String::new();
    if let Some(directory) = steps.directory {
        body += &format!("cd {} || exit 2\n", quote(&directory.to_string_lossy()));
    }
    let programs = steps
        .lines
        .iter()
        .filter_map(|line| match &**line.first()? {
            [Piece::Text(program)] => Some(program.as_str()),
            _ => None,
        });
    body += &needs(regression, programs);
    for line in regression.lines(steps, &dialect) {
        body += &format!("{line} || still_there\n");
    }
    script(regression, &body)
}

/// Runs `test_name` in a new package with one dependency.
pub(super) fn of_crate(regression: &Regression, dependency: &str, test_name: &str) -> String {
    let body = format!(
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
cargo test --quiet --no-run || exit 2
cargo test --quiet || still_there
"#,
        needs = needs(regression, ["cargo"].into_iter())
    );
    script(regression, &body)
}

fn needs<'a>(regression: &Regression, programs: impl Iterator<Item = &'a str>) -> String {
    let checker = match regression.expect {
        Expect::Valid(_) => Some("spirv-val"),
        Expect::Mentions(_) => Some("spirv-dis"),
        _ => None,
    };
    let programs: BTreeSet<&str> = programs
        .chain(checker)
        .chain(regression.timeout.map(|_| "timeout"))
        .collect();
    programs
        .into_iter()
        .map(|program| format!("needs {}\n", quote(program)))
        .collect()
}

fn script(regression: &Regression, body: &str) -> String {
    let remarks: String = regression
        .remarks()
        .iter()
        .map(|remark| format!("# {remark}\n"))
        .collect();
    format!(
        r#"#!/bin/sh
{remarks}# Exits 1 while the bug is there, 0 once it is gone, and 2 if it cannot tell.

needs() {{ command -v "$1" > /dev/null || {{ echo "$1 is not on PATH" >&2; exit 2; }}; }}
still_there() {{ echo "The bug is there." >&2; exit 1; }}

here=$(cd "$(dirname "$0")" && pwd) || exit 2
work=$(mktemp -d) || exit 2
trap 'rm -rf "$work"' EXIT

{body}echo "The bug is gone."
"#
    )
}
