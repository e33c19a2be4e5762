use std::process::ExitCode;

use dsh_log::acp::{self, ReplayOptions, ShellStyle};

use crate::context::{Context, SessionArg};
use crate::failure::Outcome;
use crate::ui::{self, DataOut};

/// Print the ACP notifications that answer session/load, one a line
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  dsh-log replay 7f3a | jq -c .params.update
  dsh-log replay - < session.v4.jsonl.zstd")]
pub struct Args {
    #[command(flatten)]
    target: SessionArg,

    #[command(flatten)]
    frames: FrameArgs,
}

#[derive(clap::Args)]
pub struct FrameArgs {
    /// Send command output without a Markdown fence, for a client with its own shell card (Paseo)
    #[arg(long)]
    plain_shell: bool,
}

impl FrameArgs {
    pub fn options(&self, context: &Context) -> dsh_log::Result<ReplayOptions> {
        let mut options = ReplayOptions::default();
        options.shell_style = if self.plain_shell { ShellStyle::Plain } else { ShellStyle::Fenced };
        options.prices = Some(context.prices()?);
        Ok(options)
    }
}

pub fn run(args: Args, context: &Context) -> Outcome {
    let session = context.open(args.target.session.as_deref())?;
    let options = args.frames.options(context)?;
    context.streaming(|| acp::replay(session, &options, DataOut::new(), ui::findings()))?;
    Ok(ExitCode::SUCCESS)
}
