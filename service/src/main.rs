//! The `spvtrip` program, which parses commands and wires the worker, the store and the web together.
//!
//! Its interfaces are the command line and the HTTP API. The libraries to build on are
//! `spvtrip-codec`, `spvtrip-smith`, `spvtrip-shrink`, `spvtrip-interp` and `spvtrip-oracle`.

mod bug_folder;
mod commands;
mod fuzzing;
mod gate;
mod known;
mod options;
mod parallel;
mod progress;
mod reproducer;
mod rule_options;
mod summary;
mod terminal;
mod toolbox;

use std::env;
use std::io::{self, ErrorKind};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use commands::*;
use options::Global;
use spvtrip_worker::child;
use spvtrip_worker::workspace::{self, janitor};

/// Finds, deduplicates and minimizes bugs in programs that read and write SPIR-V
#[derive(Parser)]
#[command(
    name = "spvtrip",
    version,
    after_help = "\
Without a command, spvtrip does what `spvtrip run` does.

Exit status: 0 all is well; 1 the answer is no (a finding, a difference, an invalid module); \
2 the command could not do its job.

Example:
  spvtrip run --time 60s"
)]
struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    Run(Box<run::Args>),
    Serve(serve::Args),
    Worker(worker::Args),
    Submit(submit::Args),
    Bugs(bugs::Args),
    Triage(triage::Args),
    Export(export::Args),
    Check(check::Args),
    Reduce(reduce::Args),
    Gen(generate::Args),
    Roundtrip(roundtrip::Args),
    Verify(verify::Args),
    Diff(diff::Args),
    Show(show::Args),
    Subjects(subjects::Args),
    Token(token::Args),
    Backup(backup::Args),
    Completions(completions::Args),
}

/// How a command ends, unless it fails with an error, which is exit 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Answer {
    /// All is well.
    Yes = 0,
    /// A finding, a difference or an invalid module.
    No = 1,
    /// Part of the job could not be done, and the cause has been printed.
    Incomplete = 2,
    /// `git bisect run` is to skip this build.
    Skip = 125,
    /// `git bisect run` is to stop, since no build could be told from another.
    Abort = 128,
}

/// Runs the command that the process's arguments name.
fn main() -> ExitCode {
    anchor_path();
    let first = env::args_os().nth(1).unwrap_or_default();
    let answer = match first.to_str() {
        Some(child::COMMAND) => child::serve().map(|()| Answer::Yes),
        Some(janitor::COMMAND) => janitor::serve().map(|()| Answer::Yes),
        _ => dispatch(Cli::parse()),
    };
    workspace::close();
    let answer = answer.unwrap_or_else(|error| {
        // A reader such as `head` has seen enough.
        if error
            .downcast_ref::<io::Error>()
            .is_none_or(|error| error.kind() != ErrorKind::BrokenPipe)
        {
            terminal::error(&error);
        }
        Answer::Incomplete
    });
    ExitCode::from(answer as u8)
}

/// Steps run in other folders, where a relative entry of `PATH` would find another program or none.
fn anchor_path() {
    let (Some(path), Ok(here)) = (env::var_os("PATH"), env::current_dir()) else {
        return;
    };
    if let Ok(absolute) = env::join_paths(env::split_paths(&path).map(|it| here.join(it))) {
        // SAFETY: there is no other thread yet.
        unsafe { env::set_var("PATH", absolute) };
    }
}

fn dispatch(Cli { global, command }: Cli) -> anyhow::Result<Answer> {
    match command.unwrap_or_else(|| Command::Run(run::Args::parse_from(["spvtrip"]).into())) {
        Command::Run(args) => run::main(*args, &global),
        Command::Serve(args) => serve::main(args, &global),
        Command::Worker(args) => worker::main(args, &global),
        Command::Submit(args) => submit::main(args, &global),
        Command::Bugs(args) => bugs::main(args, &global),
        Command::Triage(args) => triage::main(args, &global),
        Command::Export(args) => export::main(args, &global),
        Command::Check(args) => check::main(args, &global),
        Command::Reduce(args) => reduce::main(args, &global),
        Command::Gen(args) => generate::main(args, &global),
        Command::Roundtrip(args) => roundtrip::main(args, &global),
        Command::Verify(args) => verify::main(args, &global),
        Command::Diff(args) => diff::main(args, &global),
        Command::Show(args) => show::main(args, &global),
        Command::Subjects(args) => subjects::main(args, &global),
        Command::Token(args) => token::main(args, &global),
        Command::Backup(args) => backup::main(args, &global),
        Command::Completions(args) => completions::main(args, &global),
    }
}
