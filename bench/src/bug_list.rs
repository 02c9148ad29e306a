//! Writes `docs/bugs.md`: fuzzes the newest release of each subject that works here, and lists each
//! cause with its reduced module. What the trackers say of each is kept in `docs/bugs/upstream.tsv`.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;
use spvtrip_oracle::{Rules, VerdictKind};
use spvtrip_web::markdown::escape;

use crate::program::Program;

const MINUTES: u64 = 15;
const SHRINKING_TIME: Duration = Duration::from_mins(8);
/// The SPIRV-Tools that is linked in is not the newest.
const LEFT_OUT: [&str; 2] = ["spirv-opt", "spirv-asm"];
const PAGE: &str = "docs/bugs.md";
const MODULES: &str = "docs/bugs";
const UPSTREAM: &str = "docs/bugs/upstream.tsv";

struct Row {
    verdict: VerdictKind,
    title: String,
    instructions: usize,
    /// Under [`MODULES`].
    file: String,
}

pub(crate) fn run(binary: &Path, folder: &Path) -> Result<()> {
    let lookups = fs::read_to_string(UPSTREAM).context("run this in the root of the checkout")?;
    let upstream = BTreeMap::from_iter(lookups.lines().filter_map(|it| it.split_once('\t')));
    fs::create_dir_all(folder)?;
    let spvtrip = Program { binary, folder };
    let subjects = newest(spvtrip)?;
    if !folder.join("spvtrip.db").exists() {
        let options = Vec::from_iter(subjects.iter().flat_map(|(name, _)| ["--subject", name]));
        print!("{}", spvtrip.fuzz(Duration::from_mins(MINUTES), &options)?);
        spvtrip.finish_tasks(SHRINKING_TIME)?;
    }

    for entry in fs::read_dir(MODULES)? {
        let path = entry?.path();
        if path.is_dir() {
            fs::remove_dir_all(path)?;
        }
    }
    let (mut rows, mut left_out) = (BTreeMap::<_, Vec<_>>::new(), 0);
    let mut bugs = spvtrip.open_bugs()?;
    bugs.retain(|it| it["gap"] == false);
    for bug in &bugs {
        match row(spvtrip, bug)? {
            Some(row) => rows.entry(text(&bug["subject"])).or_default().push(row),
            None => left_out += 1,
        }
    }
    rows.values_mut()
        .for_each(|it| it.sort_by_key(|it| (it.verdict, it.title.clone())));
    Ok(fs::write(
        PAGE,
        page(&subjects, &rows, &upstream, left_out)?,
    )?)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Each subject's name and version. Of a preset's releases, the last that is listed is the newest.
fn newest(spvtrip: Program<'_>) -> Result<Vec<(String, String)>> {
    let mut all: Vec<Value> = serde_json::from_str(&spvtrip.output(&["subjects", "--json"])?)?;
    all.retain(|it| it["works"] == true && !LEFT_OUT.contains(&text(&it["name"])));
    all.reverse();
    let is_number = |c: char| c.is_ascii_digit() || c == '-';
    all.dedup_by_key(|it| text(&it["name"]).trim_end_matches(is_number).to_owned());
    let pair = |it: &Value| {
        (
            text(&it["name"]).to_owned(),
            text(&it["version"]).to_owned(),
        )
    };
    Ok(all.iter().rev().map(pair).collect())
}

/// Writes a bug's module, unless it is not reduced or `check` does not show it again.
fn row(spvtrip: Program<'_>, bug: &Value) -> Result<Option<Row>> {
    let (subject, export) = (text(&bug["subject"]), tempfile::tempdir()?);
    spvtrip.output(&[
        "export",
        &bug["id"].to_string(),
        "-o",
        &export.path().to_string_lossy(),
    ])?;
    let read = |name: &str| fs::read(export.path().join(name));
    let known: Value = serde_json::from_slice(&read("bug.json")?)?;
    let Some(instructions) = bug["instructions"]
        .as_u64()
        .filter(|_| !known["variants"][0]["diagnosis"].is_null())
    else {
        return Ok(None);
    };
    let rules: Rules = serde_json::from_slice(&read("reduced.rules.json")?)?;
    let stem = format!("{subject}/{}", bug["id"]);
    fs::create_dir_all(Path::new(MODULES).join(subject))?;

    let mut options = format!("--subject {subject} --target-env {}", rules.env);
    options.extend(rules.options.flags().iter().map(|it| format!(" {it}")));
    options.extend(rules.broken.iter().map(|it| format!(" --broken {it}")));
    options.extend(
        rules
            .passes
            .iter()
            .map(|it| format!(" --passes='{}'", it.join(" "))),
    );
    options.extend(
        rules
            .forms
            .iter()
            .map(|it| format!(" --forms={}", it.join(","))),
    );
    let command = format!("check {MODULES}/{stem}.spvasm {options}");
    let file = PathBuf::from(format!("{MODULES}/{stem}.spvasm"));
    fs::write(
        &file,
        [
            format!("; spvtrip {command}\n").into(),
            read("reduced.spvasm")?,
        ]
        .concat(),
    )?;
    let mut check = Command::new(spvtrip.binary);
    check.args(shlex::split(&command).context("a pass has a quote in its name")?);
    if check
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status()?
        .code()
        != Some(1)
    {
        eprintln!("note: left out {stem}, which `check` does not show from its assembly");
        return Ok(fs::remove_file(file).map(|()| None)?);
    }
    Ok(Some(Row {
        verdict: text(&bug["verdict"]).parse()?,
        title: text(&bug["title"]).to_owned(),
        instructions: instructions as usize,
        file: format!("{stem}.spvasm"),
    }))
}

fn page(
    subjects: &[(String, String)],
    rows: &BTreeMap<&str, Vec<Row>>,
    upstream: &BTreeMap<&str, &str>,
    left_out: usize,
) -> Result<String> {
    let mut sizes = Vec::from_iter(rows.values().flatten().map(|it| it.instructions));
    sizes.sort_unstable();
    let (count, median) = (sizes.len(), sizes.get(sizes.len() / 2).unwrap_or(&0));
    let clean = subjects.iter().filter(|it| !rows.contains_key(&*it.0));
    let clean = Vec::from_iter(clean.map(|it| format!("`{}`", it.0))).join(", ");
    let found = count + left_out;
    let jobs = std::thread::available_parallelism()?;
    let mut page = format!(
        "# Bugs in released tools

This command writes this page. It fuzzes the newest release of each subject on `PATH`, for {MINUTES} minutes in all on {jobs} cores:

```sh
cargo build --release && cargo run --release -p spvtrip-bench -- bugs
```

It lists {count} of the {found} bugs that it found: those that are reduced and that `check` shows again. They have a median of
{median} instructions. It found none in {clean}. Gaps are not listed.

Each row is one cause as spvtrip [groups them](reference/grouping.md), so one fault in a tool may still have several. It links to
the reduced module, whose first line is the command that reproduces it.

A row ends with what a search of a stored copy of the tool's tracker gave. *Reported* links to an issue or a fix for the same fault, and *Related*
to one that may be. *Unmatched* means that the search found none, and *Unsearched* that there was no search. The copy is incomplete, so
neither means that the bug is new. These labels are model-labelled, and kept in [upstream.tsv](bugs/upstream.tsv).
"
    );
    for (subject, version) in subjects {
        let Some(rows) = rows.get(&**subject) else {
            continue;
        };
        write!(page, "\n## {subject}\n\n{}\n", escape(version))?;
        for rows in rows.chunk_by(|one, other| one.verdict == other.verdict) {
            writeln!(page, "\n**{}**\n", rows[0].verdict)?;
            for Row { title, file, .. } in rows {
                let lookup = upstream.get(&*format!("{subject}: {title}"));
                let status = match lookup.map(|it| it.split_once('\t').ok_or(it)) {
                    Some(Ok((label, url))) => format!("[{label}]({url})"),
                    Some(Err(label)) => (*label).to_owned(),
                    None => "Unsearched".to_owned(),
                };
                writeln!(page, "- [{}](bugs/{file}). {status}", escape(title))?;
            }
        }
    }
    Ok(page)
}
