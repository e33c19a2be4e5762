use std::collections::HashMap;
use std::io::{self, Write};
use std::process::ExitCode;

use dsh_log::{Kind, Summary};

use crate::context::Context;
use crate::failure::Outcome;
use crate::scope::Scope;
use crate::ui::table::{Cell, Column, Table};
use crate::ui::{self, DataOut, Tone, text, units};

/// List conversations, latest activity first
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  dsh-log ls --cwd .             this project's conversations
  dsh-log ls --since 2w
  dsh-log ls --all --json | jq -r .path")]
pub struct Args {
    #[command(flatten)]
    scope: Scope,

    /// Include subagents and sessions that were never used
    #[arg(short, long)]
    all: bool,

    /// Show only the latest N
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,

    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, context: &Context) -> Outcome {
    let everything = context.summaries(args.scope.cwd.as_deref())?;
    let time = args.scope.time();
    let in_time = everything
        .iter()
        .filter(|summary| summary.last_active_at >= time.start && summary.created_at < time.end);
    let wanted = in_time.clone().filter(|summary| args.all || summary.is_conversation());
    let listed: Vec<&Summary> = wanted.take(args.limit.unwrap_or(usize::MAX)).collect();
    if args.json {
        let mut out = DataOut::new();
        listed.iter().try_for_each(|summary| ui::json_line(&mut out, summary))?;
        out.flush()?;
    } else if listed.is_empty() {
        ui::note(match in_time.count() {
            0 => format!("no such sessions in {}", context.store()?.root().display()),
            count => format!(
                "no conversations here; --all shows {}",
                units::counted(count, "other session")
            ),
        });
    } else {
        write_table(&listed, &everything)?;
        if listed.iter().any(|summary| summary.damaged || summary.copy) {
            ui::hint(ui::on_this_root(
                "`dsh-log verify` says what is wrong, and whether a repair can mend it",
            ));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn write_table(listed: &[&Summary], everything: &[Summary]) -> io::Result<()> {
    let mut namesakes: HashMap<&str, u32> = HashMap::new();
    everything
        .iter()
        .for_each(|summary| *namesakes.entry(text::short_id(&summary.id)).or_default() += 1);
    let mut table = Table::new([
        Column::word("ID"),
        Column::text("TITLE"),
        Column::text("PROJECT").optional(),
        Column::word("LAST ACTIVE"),
        Column::number("TURNS").optional(),
        Column::number("TOKENS").optional(),
        Column::word("NOTE"),
    ]);
    for summary in listed {
        let id = Some(text::short_id(&summary.id))
            .filter(|id| namesakes[id] == 1)
            .unwrap_or(&summary.id);
        let cwd = summary.cwd.as_deref().unwrap_or_default();
        let project = if ui::width().is_some() {
            cwd.rsplit(['/', '\\']).find(|part| !part.is_empty())
        } else {
            None
        };
        table.row([
            Tone::Accent.cell(id),
            if summary.name() == summary.id {
                Tone::Quiet.cell("(untitled)")
            } else {
                summary.name().into()
            },
            project.unwrap_or(cwd).into(),
            units::date_time(summary.last_active_at).into(),
            summary.turn_count.into(),
            units::tokens(summary.usage.total()).into(),
            marks(summary),
        ]);
    }
    let mut out = ui::stdout();
    table.write(&mut out)?;
    out.flush()
}

fn marks(summary: &Summary) -> Cell {
    let of = |parent: &String| format!("fork of {}", text::short_id(parent));
    let fork = summary
        .parent
        .as_ref()
        .filter(|_| ui::width().is_none_or(|width| width >= 100))
        .map_or_else(|| "fork".to_owned(), of);
    let marks = [
        (summary.damaged, "damaged", Tone::Bad),
        (summary.copy, "copy", Tone::Bad),
        (summary.unfinished, "unfinished", Tone::Warn),
        (summary.kind == Kind::Fork, &fork, Tone::Quiet),
        (summary.kind == Kind::Subagent, "subagent", Tone::Quiet),
    ];
    let (words, tones): (Vec<_>, Vec<_>) =
        marks.into_iter().filter(|mark| mark.0).map(|(_, word, tone)| (word, tone)).unzip();
    tones.first().copied().unwrap_or_default().cell(words.join(", "))
}
