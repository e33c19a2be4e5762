//! One turn, step by step.

use std::io::{self, Write};

use dsh_log::Step;

use super::Inspection;
use super::overview::{end, line, usage};
use crate::ui::Tone;
use crate::ui::table::{Column, Table};
use crate::ui::units::{date_time, duration, tokens};

pub(super) fn write(
    out: &mut impl Write,
    Inspection { report, steps, .. }: &Inspection,
    number: u64,
) -> io::Result<()> {
    line(out, Tone::Strong, &format!("Turn {number} of {}", report.summary.name()))?;
    let mut heading = Table::new([Column::word(""), Column::prose("")]);
    for turn in report.turns.iter().filter(|turn| turn.turn == number) {
        let label = |label| Tone::Quiet.cell(label);
        heading.row([label("Prompt"), turn.prompt.as_deref().unwrap_or("(none)").into()]);
        heading.row([
            label("Time"),
            format!("{}, {}", date_time(turn.started_at), duration(turn.duration_ms)).into(),
        ]);
        heading.row([
            label("Tokens"),
            (usage(&turn.usage) + if turn.inherited { ", inherited" } else { "" }).into(),
        ]);
        heading.row([label("End"), end(turn)]);
    }
    heading.write(out)?;
    let table = table(steps.as_deref().unwrap_or_default());
    if !table.is_empty() {
        writeln!(out)?;
        table.write(out)?;
    }
    Ok(())
}

fn table(steps: &[Step]) -> Table {
    let mut table = Table::new([
        Column::number("STEP"),
        Column::word("BY"),
        Column::text("WHAT"),
        Column::number("TIME").optional(),
        Column::number("TOKENS").optional(),
        Column::text("PROBLEM"),
    ]);
    for step in steps {
        table.row([
            step.step.into(),
            Tone::Accent.cell("model"),
            step.reply.as_ref().map_or_else(|| Tone::Quiet.cell("(no text)"), Into::into),
            duration(step.model_ms).into(),
            tokens(step.usage.total()).into(),
            Tone::Warn.cell(
                step.retries
                    .last()
                    .map_or_else(String::new, |failure| format!("retried: {failure}")),
            ),
        ]);
        for call in &step.calls {
            table.row([
                "".into(),
                format!("{}{}", if call.parent.is_some() { "↳ " } else { "" }, call.name).into(),
                call.title.as_str().into(),
                duration(call.duration_ms).into(),
                "".into(),
                Tone::Bad.cell(call.problem.as_deref().unwrap_or_default()),
            ]);
        }
    }
    table
}
