//! The `dsh-log` command: arguments, tables, colour and progress. The work is the library's.

mod commands;
mod context;
mod failure;
mod scope;
mod ui;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;
use crate::context::Context;

/// Read, replay, fork, export and repair DeepSeek Harness session logs
#[derive(Parser)]
#[command(
    name = "dsh-log",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  dsh-log ls                     your conversations, latest first
  dsh-log inspect                what the latest run in this directory did
  dsh-log show 7f3a              read a conversation
  dsh-log fork 7f3a --turn 2     retry from the end of turn 2
  dsh-log verify                 will the harness load every session?

Exit status: 0 done, 1 the answer is no, 2 an error."
)]
struct Cli {
    /// A `sessions` directory, or the home that holds one [default: $DSH_HOME, else ~/.dsh]
    #[arg(long, global = true, value_name = "DIR", display_order = 100)]
    root: Option<PathBuf>,

    /// A price table to use in place of the built-in one
    #[arg(
        long,
        global = true,
        value_name = "FILE",
        env = "DSH_LOG_PRICES",
        hide_env_values = true,
        display_order = 101
    )]
    prices: Option<PathBuf>,

    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    cli.command.run(&Context::new(cli.root, cli.prices)).unwrap_or_else(failure::Failure::report)
}
