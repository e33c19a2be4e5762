use std::io::{self, Write};
use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::Cli;
use crate::failure::Outcome;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  dsh-log completions bash > ~/.local/share/bash-completion/completions/dsh-log
  dsh-log completions fish > ~/.config/fish/completions/dsh-log.fish")]
pub struct Args {
    /// The shell
    #[arg(value_enum)]
    shell: Shell,
}

pub fn run(args: Args) -> Outcome {
    // The generator panics if a write fails, so it gets one that cannot.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "dsh-log", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
