//! The command line: one file for each command, and the exit statuses that they share.

mod backup;
mod bugs;
mod completions;
mod token;
mod triage;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Finds, deduplicates and minimizes bugs in programs that read and write SPIR-V.
#[derive(Parser)]
#[command(name = "spvtrip", version)]
struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Command,
}

/// The options that go with any command.
#[derive(clap::Args)]
struct Global {
    /// The file that defines subjects [default: spvtrip.toml, if there is one]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    Bugs(bugs::Args),
    Triage(triage::Args),
    Token(token::Args),
    Backup(backup::Args),
    Completions(completions::Args),
}

/// How a command that did its job ends. One that could not returns an error, and exits 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Answer {
    /// All is well: exit 0.
    Yes,
    /// A finding, a difference or an invalid module: exit 1.
    No,
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let Cli { global, command } = Cli::parse();
    let answer = match command {
        Command::Bugs(args) => bugs::main(args, &global),
        Command::Triage(args) => triage::main(args, &global),
        Command::Token(args) => token::main(args, &global),
        Command::Backup(args) => backup::main(args, &global),
        Command::Completions(args) => completions::main(args, &global),
    };
    match answer {
        Ok(Answer::Yes) => ExitCode::SUCCESS,
        Ok(Answer::No) => ExitCode::from(1),
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}
