use std::ffi::OsString;
use std::io::Write;
use std::process::{Command, ExitCode};

use dsh_log::acp::{self, Bridge, Check};

use super::replay::FrameArgs;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::ui::{self, Tone, text, units};

const ENDPOINT: &str = "DEEPSEEK_BASE_URL";

/// Stand in for the harness's ACP agent, and add history, forks, titles and tool cards
///
/// Make this the agent's command in your editor. All that the agent offers itself passes through.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  dsh-log acp --check            does it work with the installed harness?
  dsh-log acp                    the command to give an editor
  dsh-log acp -- /opt/dsh/bin/dsh --profile work")]
pub struct Args {
    /// Start the agent, say what it offers and what is added, and stop
    #[arg(long)]
    check: bool,

    /// Hide session/resume, so that a client that prefers it (acpx) loads the history instead
    #[arg(long)]
    hide_resume: bool,

    #[command(flatten)]
    frames: FrameArgs,

    /// The agent's command
    #[arg(last = true, default_values = ["dsh", "--profile", "acp"])]
    agent: Vec<OsString>,
}

pub fn run(args: Args, context: &Context) -> Outcome {
    let roots = context.clone();
    let mut bridge = Bridge::new(move || roots.store())
        .on_warning(|warning| ui::warning(format!("dsh-log: {warning}")));
    (bridge.frames, bridge.hide_resume) = (args.frames.options(context)?, args.hide_resume);
    if endpoint(&args.agent).is_some_and(|url| !acp::is_official_endpoint(&url)) {
        bridge.frames.prices = None;
    }
    let mut words = args.agent.iter();
    let mut agent = Command::new(words.next().cloned().unwrap_or_default());
    agent.args(words);
    let check =
        if args.check { context.working(|| bridge.check(agent)) } else { Err(bridge.exec(agent)) };
    let check = check.map_err(|error| {
        Failure::new(format!("cannot run the agent: {error}")).with_hint(
            "name its command after --, as in `dsh-log acp -- /path/to/dsh --profile acp`",
        )
    })?;
    write_check(&check)?;
    Ok(ExitCode::from(u8::from(!check.problems.is_empty())))
}

/// The agent inherits our environment, unless its command is `env NAME=VALUE ...`.
fn endpoint(agent: &[OsString]) -> Option<String> {
    let given = agent
        .iter()
        .rev()
        .find_map(|word| word.to_str()?.strip_prefix(ENDPOINT)?.strip_prefix('='));
    given.map(str::to_owned).or_else(|| std::env::var(ENDPOINT).ok())
}

fn write_check(check: &Check) -> std::io::Result<()> {
    let or_nothing = |list: String| if list.is_empty() { "nothing".to_owned() } else { list };
    let root =
        check.root.as_ref().map_or_else(|| "unknown".to_owned(), |root| root.display().to_string());
    let state = match check.has_root {
        true => format!("{} can be read", units::counted(check.readable, "log")),
        false => "it does not exist yet".to_owned(),
    };
    let mut out = ui::stdout();
    for (label, value) in [
        ("Agent ", check.agent.clone().unwrap_or_else(|| "unnamed".to_owned())),
        ("Offers", or_nothing(check.offers.join(", "))),
        ("Added ", or_nothing(check.adds.join(", "))),
        ("Root  ", format!("{root} ({state})")),
    ] {
        writeln!(out, "{}  {}", Tone::Strong.paint(label), text::one_line(&value))?;
    }
    for problem in &check.problems {
        writeln!(out, "{}  {}", Tone::Bad.paint("Fault "), text::one_line(problem))?;
    }
    if check.problems.is_empty() {
        writeln!(out, "{}", Tone::Good.paint("The bridge works with this agent."))?;
    }
    out.flush()
}
