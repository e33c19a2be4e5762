use std::path::{Path, PathBuf};
use std::process::ExitCode;

use dsh_log::export::{self, Format, Options};
use dsh_log::transcript::Turns;

use crate::context::{Context, SessionArg};
use crate::failure::Outcome;
use crate::ui::units::counted;
use crate::ui::{self, DataOut};

/// Write a session as Markdown, a web page, JSON, the model's context or an ATIF trajectory
#[derive(clap::Args)]
#[command(after_help = "\
Credentials are hidden in every format. Read an export before you share it all the same.

Examples:
  dsh-log export 7f3a -o session.html       a page to send
  dsh-log export 7f3a --turn 2..3           Markdown for an issue
  dsh-log export 7f3a --format context      what the model would see next")]
pub struct Args {
    #[command(flatten)]
    target: SessionArg,

    /// What to write [default: by the extension of --output, else md]
    #[arg(short, long)]
    format: Option<Format>,

    /// Only these turns: 3, 2..5, 4.. or ..3. The context is that at the end of the last
    #[arg(long, value_name = "A[..B]")]
    turn: Option<Turns>,

    /// Write to this file, which is never a log, instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Leave keys, tokens and passwords in
    #[arg(long)]
    no_redact: bool,
}

pub fn run(args: Args, context: &Context) -> Outcome {
    let file = args.output.as_deref().filter(|&file| file != Path::new("-"));
    let mut options = Options::new(args.format.or_else(|| Format::of(file?)).unwrap_or_default());
    options.turns = args.turn.unwrap_or_default();
    options.redact = !args.no_redact;
    options.prices = context.prices()?;
    let session = context.open(args.target.session.as_deref())?;
    let exported = match file {
        Some(file) => context.working(|| export::save(session, &options, file, ui::findings())),
        None => {
            context.streaming(|| export::write(session, &options, DataOut::new(), ui::findings()))
        }
    }?;
    if exported.redactions > 0 {
        let hidden = counted(exported.redactions, "credential");
        ui::note(format!("{hidden} hidden as [REDACTED]; --no-redact leaves them in"));
    }
    Ok(ExitCode::SUCCESS)
}
