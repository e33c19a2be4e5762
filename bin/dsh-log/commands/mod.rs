//! One file for each command, with its arguments and help beside it.

mod acp;
mod cat;
mod completions;
mod convert;
mod export;
mod fork;
mod inspect;
mod ls;
mod man;
mod repair;
mod replay;
mod rows;
mod search;
mod show;
mod usage;
mod verify;

use crate::context::Context;
use crate::failure::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    Ls(ls::Args),
    Inspect(inspect::Args),
    Show(show::Args),
    Export(export::Args),
    Cat(cat::Args),
    Replay(replay::Args),
    Fork(fork::Args),
    Acp(acp::Args),
    Search(search::Args),
    Usage(usage::Args),
    Rows(rows::Args),
    #[command(display_order = 100)]
    Completions(completions::Args),
    #[command(display_order = 100)]
    Man(man::Args),
    Verify(verify::Args),
    Repair(repair::Args),
    Convert(convert::Args),
}

impl Command {
    pub fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Ls(args) => ls::run(args, context),
            Self::Inspect(args) => inspect::run(args, context),
            Self::Show(args) => show::run(args, context),
            Self::Export(args) => export::run(args, context),
            Self::Cat(args) => cat::run(args, context),
            Self::Replay(args) => replay::run(args, context),
            Self::Fork(args) => fork::run(args, context),
            Self::Acp(args) => acp::run(args, context),
            Self::Search(args) => search::run(args, context),
            Self::Usage(args) => usage::run(args, context),
            Self::Rows(args) => rows::run(args, context),
            Self::Completions(args) => completions::run(args),
            Self::Man(args) => man::run(args),
            Self::Verify(args) => verify::run(args, context),
            Self::Repair(args) => repair::run(args, context),
            Self::Convert(args) => convert::run(args, context),
        }
    }
}
