use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use dsh_log::Session;
use dsh_log::repair::{self, Options, Repair};
use dsh_log::verify::{self, Code};

use super::verify::{Advisor, write_wrapped};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::ui::{self, Tone, text};

/// Make the harness load a session again; the original is kept beside it
#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("which").required(true).args(["session", "all"]),
    after_help = "\
Examples:
  dsh-log repair 7f3a --dry-run    what would change
  dsh-log repair --all             every repair that loses nothing
  dsh-log repair 7f3a --allow-loss

Exit status: 0 nothing is left to repair, 1 something is, 2 an error."
)]
pub struct Args {
    /// An id or the start of one, or the path of a log or its directory
    session: Option<PathBuf>,

    /// Every session of the root, and the root itself
    #[arg(long)]
    all: bool,

    /// Say what would change, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,

    /// Go on although rows or attachments are missing, or two histories compete
    #[arg(long)]
    allow_loss: bool,

    /// The project's directory, for a session that came from another system or lost its header
    #[arg(long, value_name = "DIR", conflicts_with = "all")]
    cwd: Option<PathBuf>,

    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, context: &Context) -> Outcome {
    let cwd = args.cwd.as_deref().map(std::path::absolute).transpose()?;
    let cwd = cwd.map(|cwd| cwd.components().collect::<PathBuf>().to_string_lossy().into_owned());
    let options = Options { dry_run: args.dry_run, allow_loss: args.allow_loss, cwd };
    let advisor = Advisor { named: args.session.as_deref() };
    let mut status = 0;
    let mut show = |repair: &Repair| {
        status = status.max(u8::from(!repair.unrepaired.is_empty()));
        let mut out = ui::stdout();
        if args.json {
            ui::json_line(&mut ui::DataOut::new(), repair)
        } else {
            write(&mut out, repair, &advisor, args.dry_run)
        }?;
        out.flush()
    };
    if args.all {
        let store = context.store()?;
        let (mut count, mut failed) = (0, false);
        for repair in context.working(|| repair::root(&store, &options))? {
            count += 1;
            match repair {
                Ok(repair) => show(&repair)?,
                Err(error) => failed |= Failure::from(error).report() != ExitCode::SUCCESS,
            }
        }
        if count == 0 {
            ui::note("nothing needs repair");
        }
        return Ok(ExitCode::from(if failed { 2 } else { status }));
    }
    let repair = repair::session(context.locate(args.session.as_deref())?, &options)?;
    show(&repair)?;
    let findings =
        verify::session(&repair.path).map(|verdict| verdict.findings).unwrap_or_default();
    if let Some(fault) = findings.iter().find(|fault| fault.code == Code::RootDisabled) {
        ui::warning(&fault.message);
        ui::hint(ui::on_this_root("run `dsh-log repair --all`"));
        status = 1;
    }
    Ok(ExitCode::from(status))
}

fn write(
    out: &mut impl Write,
    repair: &Repair,
    advisor: &Advisor<'_>,
    dry_run: bool,
) -> io::Result<()> {
    let (tone, state) = match (repair.changes.is_empty(), repair.unrepaired.is_empty(), dry_run) {
        (true, true, _) => (Tone::Good, "needs no repair"),
        (true, false, _) => (Tone::Bad, "not repaired; nothing was changed"),
        (false, true, true) => (Tone::Warn, "would be repaired; nothing was changed"),
        (false, true, false) => (Tone::Good, "repaired"),
        (false, false, true) => (Tone::Bad, "would be repaired in part; nothing was changed"),
        (false, false, false) => (Tone::Bad, "repaired in part"),
    };
    let name = repair.id.clone().unwrap_or_else(|| repair.path.display().to_string());
    writeln!(out, "{}  {}", Tone::Accent.paint(text::one_line(&name)), tone.paint(state))?;
    for change in &repair.changes {
        let times =
            if change.count > 1 { format!(" ({} times)", change.count) } else { String::new() };
        let tone = if change.lossy { Tone::Warn } else { Tone::Strong };
        writeln!(out, "  {}: {}{times}", tone.paint(change.code), change.action)?;
        write_wrapped(out, 4, &change.cause)?;
    }
    for path in &repair.created {
        writeln!(out, "  New log: {}", word(path))?;
    }
    advisor.write_faults(out, repair.id.as_deref(), &repair.unrepaired)?;
    if dry_run || repair.changes.is_empty() {
        return Ok(());
    }
    let is_old = Session::read(&repair.path).is_ok_and(|session| session.header().version < 4);
    if is_old {
        write_wrapped(
            out,
            2,
            "A later harness copies this log to a newer format when it resumes it, and only the copy counts from then on.",
        )?;
    }
    writeln!(out, "  Nothing was deleted. To go back:")?;
    // The session may have gone on by then, so these keep the repaired log too.
    let aside = |path: &Path, name: &Path| {
        format!("mv -n {} {}", word(path), word(&name.with_added_extension("undone")))
    };
    let created = repair.created.iter().map(|path| aside(path, path));
    let restored = repair.backup.iter().flat_map(|backup| {
        [aside(&repair.path, backup), format!("cp -n {} {}", word(backup), word(&repair.path))]
    });
    let moved =
        repair.moved.iter().rev().map(|(from, to)| format!("mv -n {} {}", word(to), word(from)));
    created.chain(restored).chain(moved).try_for_each(|line| writeln!(out, "    {line}"))
}

fn word(path: &Path) -> String {
    text::safe(&text::shell_word(&path.to_string_lossy())).into_owned()
}
