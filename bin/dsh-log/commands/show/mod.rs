mod follow;
mod screen;

use std::io::Write;
use std::process::ExitCode;

use dsh_log::transcript::{ReadingOrder, Turns};
use screen::Screen;

use crate::context::{Context, SessionArg};
use crate::failure::Outcome;
use crate::ui;

/// Read a conversation: prompts, answers, diffs and commands
#[derive(clap::Args)]
#[command(after_help = "\
Nothing is hidden here; `dsh-log export` makes a copy to share.

Examples:
  dsh-log show 7f3a --turn 2 --full            one turn, with all its output
  dsh-log show --follow                        watch the latest session work
  CLICOLOR_FORCE=1 dsh-log show | less -R      in a pager")]
pub struct Args {
    #[command(flatten)]
    target: SessionArg,

    #[command(flatten)]
    view: View,

    /// Go on showing what a running session adds, until interrupted
    #[arg(short, long)]
    follow: bool,
}

#[derive(Clone, Copy, clap::Args)]
struct View {
    /// Only these turns: 3, 2..5, 4.. or ..3
    #[arg(long = "turn", value_name = "A[..B]", default_value = "..", hide_default_value = true)]
    turns: Turns,

    /// Include the model's thinking
    #[arg(long, alias = "thinking")]
    thoughts: bool,

    /// Do not cut long output
    #[arg(long)]
    full: bool,
}

pub fn run(Args { target, view, follow }: Args, context: &Context) -> Outcome {
    let mut screen = Screen::new(ui::stdout(), view);
    if follow {
        follow::run(&context.locate(target.session.as_deref())?, &mut screen)?;
        return Ok(ExitCode::SUCCESS);
    }
    let session = context.open(target.session.as_deref())?;
    let mut order = ReadingOrder::new(&session);
    screen.begin(session.header());
    context.streaming(|| -> dsh_log::Result<()> {
        for entry in session.entries() {
            order.push(entry?);
            std::iter::from_fn(|| order.pop()).try_for_each(|entry| screen.entry(&entry))?;
            if screen.is_past_range() {
                break;
            }
        }
        screen.finish()
    })?;
    screen.out.flush()?;
    Ok(ExitCode::SUCCESS)
}
