use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use dsh_log::verify::{self, Code, Effect, Fault, Remedy, Verdict};

use crate::context::Context;
use crate::failure::Outcome;
use crate::ui::{self, DataOut, Tone, text, units};

/// More findings of one kind in one session are only counted; `--json` has them all.
const MOST_OF_A_KIND: usize = 5;

/// Say whether the harness will list, open and continue sessions, and if not, why
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  dsh-log verify                 every session, and the root itself
  dsh-log verify 7f3a
  dsh-log verify --json | jq -r 'select(.loads | not).id'

Exit status: 0 sound, 1 a fault was found, 2 an error.")]
pub struct Args {
    /// An id or the start of one, the path of a log or its directory, or - for standard input
    /// [default: every session, and the root itself]
    session: Option<PathBuf>,

    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, context: &Context) -> Outcome {
    let verdicts = match args.session.as_deref() {
        None => context.store().and_then(|store| context.working(|| verify::root(&store)))?,
        Some(name) if name == Path::new("-") => vec![verify::reader(io::stdin())?],
        name => vec![verify::session(context.locate(name)?)?],
    };
    let advisor = Advisor { named: args.session.as_deref() };
    if args.json {
        let mut out = DataOut::new();
        verdicts.iter().try_for_each(|verdict| ui::json_line(&mut out, &advisor.json(verdict)))?;
        out.flush()?;
    } else {
        let mut out = ui::stdout();
        match args.session {
            Some(_) => verdicts.iter().try_for_each(|verdict| advisor.write(&mut out, verdict))?,
            None => advisor.write_root(&mut out, &verdicts)?,
        }
        out.flush()?;
    }
    Ok(ExitCode::from(u8::from(!verdicts.iter().all(Verdict::is_sound))))
}

/// Turns remedies into commands that the user can paste.
pub struct Advisor<'a> {
    /// How the user named the session.
    pub named: Option<&'a Path>,
}

impl Advisor<'_> {
    fn command(&self, id: Option<&str>, remedy: Remedy) -> Option<String> {
        let session = match (self.named.map(Path::to_string_lossy), id) {
            (Some(name), _) if name == "-" => "FILE".into(),
            (Some(name), _) => text::shell_word(&name).into_owned(),
            (None, Some(id)) => text::shell_word(id).into_owned(),
            (None, None) => "--all".into(),
        };
        let arguments = match remedy {
            Remedy::Unneeded | Remedy::Impossible => return None,
            Remedy::Fork(turn) => format!("fork {session} --turn {turn}"),
            Remedy::Lossless => format!("repair {session}"),
            Remedy::RepairRoot => "repair --all".into(),
            Remedy::Lossy => format!("repair {session} --allow-loss"),
            Remedy::ChooseCwd => format!("repair {session} --cwd DIR"),
        };
        Some(ui::command(arguments))
    }

    fn json(&self, verdict: &Verdict) -> serde_json::Value {
        let mut line = serde_json::json!({"id": verdict.id, "path": verdict.path.to_string_lossy(), "loads": verdict.loads, "listed": verdict.listed});
        let finding = |fault: &Fault| {
            let mut finding = serde_json::json!(fault);
            finding["command"] = self.command(verdict.id.as_deref(), fault.remedy).into();
            finding
        };
        line["findings"] = verdict.findings.iter().map(finding).collect();
        line
    }

    fn write_root(&self, out: &mut impl Write, verdicts: &[Verdict]) -> io::Result<()> {
        let Some((root, sessions)) = verdicts.split_first() else { return Ok(()) };
        if !root.is_sound() {
            self.write(out, root)?;
        }
        let mut faulty = 0;
        for verdict in sessions {
            let mut own = verdict.clone();
            // The root has had its say, and in a long list a live tail is not worth a line.
            let is_told =
                |fault: &Fault| root.findings.iter().any(|told| told.message == fault.message);
            own.findings.retain(|fault| {
                !matches!(fault.code, Code::RootDisabled | Code::TornTail) && !is_told(fault)
            });
            faulty += usize::from(!own.is_sound());
            if !own.findings.is_empty() {
                self.write(out, &own)?;
            }
        }
        let count = units::counted(sessions.len(), "session");
        match (faulty, root.is_sound()) {
            (0, true) if sessions.is_empty() => {
                writeln!(out, "no sessions in {}", text::safe(&root.path.to_string_lossy()))
            }
            (0, true) => writeln!(out, "{}", Tone::Good.paint(format!("{count}, all sound"))),
            (0, false) => writeln!(
                out,
                "{}",
                Tone::Bad.paint(format!("{count} in a root that the harness cannot use"))
            ),
            _ => writeln!(out, "{}", Tone::Bad.paint(format!("{count}, {faulty} with faults"))),
        }
    }

    fn write(&self, out: &mut impl Write, verdict: &Verdict) -> io::Result<()> {
        let (tone, state) = match verdict.findings.iter().map(|fault| fault.effect).max() {
            _ if verdict
                .findings
                .iter()
                .map(|fault| fault.remedy)
                .max()
                .is_some_and(|remedy| matches!(remedy, Remedy::Fork(_))) =>
            {
                (Tone::Warn, "the log is sound, but its turns keep failing")
            }
            None | Some(Effect::Harmless) => {
                (Tone::Good, "sound: the harness will list, open and continue it")
            }
            Some(Effect::Rejected) => {
                (Tone::Warn, "opens, but providers will reject its next request")
            }
            Some(Effect::NoResume) => (Tone::Bad, "opens, but cannot be resumed"),
            Some(Effect::Discarded) => {
                (Tone::Bad, "opens without its last rows, which a resume drops for good")
            }
            Some(Effect::Refused) => {
                (Tone::Bad, "refused: the harness lists it, but will not open it")
            }
            Some(Effect::Hidden) => (Tone::Bad, "hidden: the harness will not list it"),
            Some(Effect::DisablesRoot) => {
                (Tone::Bad, "the harness will list no session of this root")
            }
        };
        let name = verdict.id.clone().unwrap_or_else(|| verdict.path.display().to_string());
        writeln!(out, "{}  {}", Tone::Accent.paint(text::one_line(&name)), tone.paint(state))?;
        self.write_faults(out, verdict.id.as_deref(), &verdict.findings)
    }

    /// The faults, and what to do about them.
    pub fn write_faults(
        &self,
        out: &mut impl Write,
        id: Option<&str>,
        faults: &[Fault],
    ) -> io::Result<()> {
        let mut counts = std::collections::BTreeMap::<_, usize>::new();
        for fault in faults {
            let count = counts.entry(fault.code.name()).or_default();
            *count += 1;
            if *count <= MOST_OF_A_KIND {
                write_fault(out, fault)?;
            }
        }
        for (code, count) in counts.into_iter().filter(|&(_, count)| count > MOST_OF_A_KIND) {
            writeln!(
                out,
                "  {}",
                Tone::Quiet.paint(format!(
                    "and {} more of {code}; --json lists each",
                    count - MOST_OF_A_KIND
                ))
            )?;
        }
        let Some(remedy) = faults.iter().map(|fault| fault.remedy).max() else { return Ok(()) };
        let advice = match remedy {
            Remedy::Unneeded => return Ok(()),
            Remedy::Fork(_) => "To go on from the last good turn:",
            Remedy::Lossless => "A repair loses nothing of the conversation:",
            Remedy::RepairRoot => "Repair the root:",
            Remedy::Lossy => {
                "Not all of the conversation can stay in this log. Restore a backup if you have one, or accept that:"
            }
            Remedy::ChooseCwd => {
                "Name the project's directory on this machine, or move the session back to where it came from:"
            }
            Remedy::Impossible => "There is no repair for this.",
        };
        write_wrapped(out, 2, advice)?;
        self.command(id, remedy).map_or(Ok(()), |command| {
            writeln!(out, "    {}", Tone::Strong.paint(text::safe(&command)))
        })
    }
}

fn write_fault(out: &mut impl Write, fault: &Fault) -> io::Result<()> {
    let place = [("turn", fault.turn), ("seq", fault.seq), ("byte", fault.byte)];
    let place: Vec<_> =
        place.iter().filter_map(|&(name, number)| Some(format!("  {name} {}", number?))).collect();
    let tone = if fault.effect == Effect::Harmless { Tone::Quiet } else { Tone::Bad };
    writeln!(out, "  {}{}", tone.paint(fault.code), Tone::Quiet.paint(place.concat()))?;
    write_wrapped(out, 4, &fault.message)
}

pub fn write_wrapped(out: &mut impl Write, indent: usize, line: &str) -> io::Result<()> {
    let line = text::one_line(line);
    let lines = text::wrap(&line, ui::width().map(|width| width.saturating_sub(indent).max(20)));
    lines.iter().try_for_each(|line| writeln!(out, "{:indent$}{line}", ""))
}
