use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::CommandFactory;

use crate::Cli;
use crate::failure::{Failure, Outcome};

/// Write the man pages
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  dsh-log man ~/.local/share/man/man1
  dsh-log man | man -l -")]
pub struct Args {
    /// Write a page for each command here [default: print the main page]
    dir: Option<PathBuf>,
}

pub fn run(args: Args) -> Outcome {
    match args.dir {
        Some(dir) => std::fs::create_dir_all(&dir)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &dir))
            .map_err(|error| Failure::new(format!("{}: {error}", dir.display())))?,
        None => clap_mangen::Man::new(Cli::command()).render(&mut io::stdout())?,
    }
    Ok(ExitCode::SUCCESS)
}
