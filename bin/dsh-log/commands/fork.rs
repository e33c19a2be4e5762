use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use dsh_log::{Fork, ForkOptions, Store};

use crate::context::Context;
use crate::failure::Outcome;
use crate::ui::{self, DataOut, text};

/// Branch a session at the end of a turn, and print the new id
///
/// The parent is left as it is, and may be running. Only the conversation goes back: files in the
/// project stay as they are now.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  dsh-log fork 7f3a --turn 2 --title 'Try a queue instead'
  dsh-log fork 7f3a --cwd ../shop-worktree")]
pub struct Args {
    /// An id or the start of one, the path of a log or its directory, or - for standard input
    session: PathBuf,

    /// The last turn to keep [default: the last one that has ended]
    #[arg(long, value_name = "N")]
    turn: Option<u64>,

    /// The fork's project directory [default: the parent's]
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,

    /// The fork's title [default: the parent's]
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,

    /// Name the parent in the header: the web UI shows the lineage, but ACP and headless refuse it
    #[arg(long)]
    native: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, context: &Context) -> Outcome {
    let parent = context.open(Some(&args.session))?;
    let store = context.store_for(&parent)?;
    let mut options = ForkOptions::default();
    (options.turn, options.title, options.native) = (args.turn, args.title, args.native);
    options.cwd = args.cwd;
    if let Some(cwd) = options.cwd.as_ref().filter(|cwd| !cwd.is_dir()) {
        ui::warning(format!("{} is not a directory; make it before you continue", cwd.display()));
    }
    let fork = context.working(|| store.fork(parent, &options))?;
    let mut out = DataOut::new();
    match args.json {
        true => ui::json_line(&mut out, &fork)?,
        false => writeln!(out, "{}", fork.id)?,
    }
    out.flush()?;
    let is_usual = Store::from_env().is_ok_and(|usual| usual.root() == store.root());
    let home = store.root().parent().filter(|_| !is_usual && store.root().ends_with("sessions"));
    explain(&fork, args.native, home);
    Ok(ExitCode::SUCCESS)
}

/// `home` is the harness home of the fork, if the harness would look elsewhere.
fn explain(fork: &Fork, native: bool, home: Option<&Path>) {
    let verify = ui::command(format_args!("verify {}", fork.id));
    for fault in &fork.findings {
        ui::warning(format!("{}; `{verify}` says more", fault.message));
    }
    if !fork.is_verified {
        ui::note(format!("a log this large is not checked in full; `{verify}` does that"));
    }
    if let Some(turn) = fork.left_out {
        ui::warning(format!("turn {turn} is running or was cut off, and was left out"));
    }
    ui::note(match fork.turn {
        0 => "the fork holds no turn, like its parent".to_owned(),
        turn => format!("forked after turn {turn}; files on disk are not rolled back"),
    });
    if native {
        return ui::hint("continue it in the web UI (`dsh web`)");
    }
    if fork.has_preset {
        return ui::hint(
            "continue it from your editor's session list, or in the web UI (`dsh web`)",
        );
    }
    let cd = fork.cwd.as_deref().map(|cwd| format!("cd {} && ", text::shell_word(cwd)));
    ui::hint(format!(
        "continue it from your editor's session list, in the web UI, or from harness 0.2 on with\n  {}{}dsh --profile headless --session-id {} 'PROMPT'",
        cd.unwrap_or_default(),
        home.map_or_else(String::new, |home| format!(
            "DSH_HOME={} ",
            text::shell_word(&home.to_string_lossy())
        )),
        fork.id
    ));
}
