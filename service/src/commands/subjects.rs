//! `spvtrip subjects`.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use console::style;
use serde::Serialize;
use spvtrip_worker::Program;
use spvtrip_worker::child::Child;
use spvtrip_worker::stop::{Stop, Stopped};

use crate::terminal::{self, printable};
use crate::{Answer, Global};

/// List the subjects, their versions, and whether they work here
#[derive(clap::Args)]
#[command(after_help = "Example:\n  spvtrip subjects --config spvtrip.toml")]
pub(crate) struct Args {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Row {
    name: String,
    keeps: String,
    works: bool,
    version: Option<String>,
    passes: Vec<String>,
    /// Why it does not work, and how to get it.
    problem: Option<String>,
}

pub(crate) fn main(args: Args, global: &Global) -> Result<Answer> {
    let stop = Stop::on_signal()?;
    let mut child = Child::new(&global.setup()?, &stop);
    let row = |name: &str, keeps: String, version: Result<String>| Row {
        name: name.to_owned(),
        keeps,
        works: version.is_ok(),
        problem: version.as_ref().err().map(|error| format!("{error:#}")),
        version: version.ok(),
        passes: Vec::new(),
    };
    let mut rows = Vec::new();
    for subject in global.subjects()?.all() {
        let mut passes = Vec::new();
        let version = child.probe(&subject).and_then(|(build, _)| {
            passes.extend(child.passes(&subject)?.passes.into_iter().map(|it| it.name));
            Ok(build.version)
        });
        let row = row(subject.name(), subject.keeps().to_string(), version);
        rows.push(Row { passes, ..row });
    }
    for target in global.targets()? {
        let (name, probed) = (
            target.name.clone(),
            Program::Target(target).probe(&mut child, &stop),
        );
        let version = probed.map(|(build, _)| build.version);
        rows.push(row(&name, "nothing".to_owned(), version));
    }
    ensure!(!stop.is_raised(), Stopped);

    let out = &mut io::stdout();
    if args.json {
        writeln!(out, "{}", serde_json::to_string_pretty(&rows)?)?;
        return Ok(Answer::Yes);
    }
    let cells = |row: &Row| {
        let works = if row.works {
            style("yes").green()
        } else {
            style("no").red()
        };
        vec![
            printable(&row.name),
            row.keeps.clone(),
            works.to_string(),
            Some(row.passes.len())
                .filter(|&it| it > 0)
                .map_or("-".into(), |it| it.to_string()),
            printable(row.version.as_deref().unwrap_or_default()),
        ]
    };
    terminal::table(
        out,
        &["subject", "keeps", "works", "passes", "version"],
        &rows.iter().map(cells).collect::<Vec<_>>(),
    )?;
    for problem in rows.iter().filter_map(|row| row.problem.as_ref()) {
        let lines: Vec<_> = problem.lines().map(printable).collect();
        writeln!(out, "\n{}", lines.join("\n  "))?;
    }
    Ok(Answer::Yes)
}
