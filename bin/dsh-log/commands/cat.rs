use std::process::ExitCode;

use crate::context::{Context, SessionArg};
use crate::failure::Outcome;
use crate::ui::{self, DataOut};

/// Print a log's stored rows, decoded, byte for byte
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  dsh-log cat 7f3a | jq -r .type | sort | uniq -c
  dsh-log cat 7f3a > session.jsonl")]
pub struct Args {
    #[command(flatten)]
    target: SessionArg,
}

pub fn run(args: Args, context: &Context) -> Outcome {
    let session = context.open(args.target.session.as_deref())?;
    context.streaming(|| session.write_rows(DataOut::new(), ui::findings()))?;
    Ok(ExitCode::SUCCESS)
}
