//! `spvtrip subjects`.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use console::style;
use serde::Serialize;
use spvtrip_oracle::StepStart;
use spvtrip_worker::Program;
use spvtrip_worker::child::Child;
use spvtrip_worker::stop::{Stop, Stopped};

use crate::terminal::{self, printable};
use crate::{Answer, Global};

/// List the subjects, their versions, whether they work here, and how their steps start
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  spvtrip subjects --config spvtrip.toml\n  spvtrip subjects installed-spirv-opt"
)]
pub(crate) struct Args {
    /// Show only these subjects, and their passes
    #[arg(value_name = "NAME")]
    names: Vec<String>,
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
    /// How each step of a command is started.
    starts: Vec<StepStart>,
    /// Only a subject that is named is asked for these.
    passes: Option<Vec<String>>,
    /// Why it does not work, and how to get it.
    problem: Option<String>,
}

impl Row {
    fn start(&self) -> &'static str {
        let plain = self.starts.iter().filter(|it| it.plain_because.is_some());
        match plain.count() {
            _ if self.starts.is_empty() => "-",
            0 => "forked",
            plain if plain == self.starts.len() => "plainly",
            _ => "both",
        }
    }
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
        starts: Vec::new(),
        passes: None,
    };
    let mut rows = Vec::new();
    let are_named = !args.names.is_empty();
    let (subjects, targets) = match are_named {
        true => (global.subjects_named(&args.names)?, Vec::new()),
        false => (global.subjects()?.all(), global.targets()?),
    };
    for subject in subjects {
        let (mut passes, mut starts) = (None, Vec::new());
        let version = child.probe(&subject).and_then(|(build, _)| {
            // Trying the passes of every preset would take many seconds.
            if are_named || subject.has_declared_passes() {
                let list = child.passes(&subject)?.passes;
                passes = are_named.then(|| list.into_iter().map(|it| it.name).collect());
            }
            starts = child.starts(&subject)?;
            Ok(build.version)
        });
        let row = row(subject.name(), subject.keeps().to_string(), version);
        rows.push(Row {
            starts,
            passes,
            ..row
        });
    }
    for target in targets {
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
            row.start().to_owned(),
            printable(row.version.as_deref().unwrap_or_default()),
        ]
    };
    terminal::table(
        out,
        &["subject", "keeps", "works", "starts", "version"],
        &rows.iter().map(cells).collect::<Vec<_>>(),
    )?;
    for row in &rows {
        for StepStart {
            step,
            plain_because,
            ..
        } in &row.starts
        {
            if let Some(why) = plain_because {
                let line = format!("{}: {step} starts plainly, since {why}", row.name);
                writeln!(out, "{}", printable(line))?;
            }
        }
    }
    for row in &rows {
        if let Some(passes) = row.passes.as_ref().filter(|it| !it.is_empty()) {
            writeln!(out, "\nthe passes of {}:", printable(&row.name))?;
            (passes.iter()).try_for_each(|pass| writeln!(out, "  {}", printable(pass)))?;
        }
    }
    for problem in rows.iter().filter_map(|row| row.problem.as_ref()) {
        let lines: Vec<_> = problem.lines().map(printable).collect();
        writeln!(out, "\n{}", lines.join("\n  "))?;
    }
    Ok(Answer::Yes)
}
