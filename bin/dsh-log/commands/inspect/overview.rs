//! A session on one screen.

use std::cmp::Reverse;
use std::io::{self, Write};

use dsh_log::{Kind, Report, Turn, Usage};

use super::Inspection;
use crate::ui::table::{Cell, Column, Table};
use crate::ui::units::{counted, date_time, duration, tokens};
use crate::ui::{self, Tone, text};

/// A long session shows this many turns from its start, and from its end.
const FIRST_TURNS: usize = 2;
const LAST_TURNS: usize = 8;
/// The most rows of any other list.
const MOST_ROWS: usize = 6;

pub(super) fn write(out: &mut impl Write, inspection: &Inspection, all: bool) -> io::Result<()> {
    let report = &inspection.report;
    let most = if all { usize::MAX } else { MOST_ROWS };
    line(out, Tone::Strong, report.summary.name())?;
    heading(inspection).write(out)?;
    let sections =
        [turns(report, all), tools(report, most), files(report, most), children(inspection, most)];
    for table in sections.iter().filter(|table| !table.is_empty()) {
        writeln!(out)?;
        table.write(out)?;
    }
    findings(out, report, most)
}

/// One line of log text that fits the terminal.
pub(super) fn line(out: &mut impl Write, tone: Tone, line: &str) -> io::Result<()> {
    writeln!(
        out,
        "{}",
        tone.paint(text::clip(&text::one_line(line), ui::width().unwrap_or(usize::MAX)))
    )
}

fn heading(Inspection { report, cost, currency, prices_as_of, .. }: &Inspection) -> Table {
    let summary = &report.summary;
    let mut table = Table::new([Column::word(""), Column::prose("")]);
    let mut row = |label: &str, value: Option<String>| {
        value.map(|value| table.row([Tone::Quiet.cell(label), value.into()]))
    };
    row("Session", Some(format!("{} (format V{})", summary.id, summary.version)));
    row(if summary.kind == Kind::Subagent { "Subagent of" } else { "Fork of" }, lineage(report));
    row("Project", summary.cwd.clone());
    let models: Vec<_> = report.models.iter().map(|route| route.model.as_str()).collect();
    row("Models", (!models.is_empty()).then(|| models.join(", ")));
    row("Time", Some(time(report)));
    row("Tokens", Some(usage(&summary.usage)));
    let estimate =
        format!("{} (list-price estimate, table of {prices_as_of})", cost.display(currency));
    row("Cost", (!summary.requests.is_empty()).then_some(estimate));
    row(
        "Context",
        (report.context.used > 0).then(|| {
            match report.context.window.filter(|&window| window > 0) {
                Some(window) => {
                    let share = report.context.used as f64 / window as f64 * 100.0;
                    format!(
                        "{} of {} used ({share:.0}%)",
                        tokens(report.context.used),
                        tokens(window)
                    )
                }
                None => format!("{} used", tokens(report.context.used)),
            }
        }),
    );
    table
}

fn lineage(report: &Report) -> Option<String> {
    let parent = report.summary.parent.as_deref().unwrap_or("a session that the log does not name");
    let cut = report
        .turns
        .iter()
        .rfind(|turn| turn.inherited)
        .map_or_else(String::new, |turn| format!(", at turn {}", turn.turn));
    (report.summary.kind != Kind::Root).then(|| format!("{parent}{cut}"))
}

fn time(report: &Report) -> String {
    let (from, to) =
        (date_time(report.summary.created_at), date_time(report.summary.last_active_at));
    let same_day = from.split(' ').next() == to.split(' ').next();
    let until = if same_day { to.rsplit(' ').next().unwrap_or(&to) } else { &to };
    let own = report.turns.iter().filter(|turn| !turn.inherited);
    let span = if from == to { from.clone() } else { format!("{from} to {until}") };
    format!(
        "{span}, {} at work",
        duration(own.fold(0, |sum, turn| turn.duration_ms.saturating_add(sum)))
    )
}

pub(super) fn usage(usage: &Usage) -> String {
    let Some(rate) = usage.cache_hit_rate() else {
        return tokens(usage.total());
    };
    let (total, sent, output) =
        (tokens(usage.total()), tokens(usage.prompt()), tokens(usage.output));
    format!("{total}: {sent} in ({:.0}% cache hits), {output} out", rate * 100.0)
}

fn turns(report: &Report, all: bool) -> Table {
    let mut table = Table::new([
        Column::number("TURN"),
        Column::text("PROMPT"),
        Column::number("TOOLS").optional(),
        Column::number("TIME").optional(),
        Column::number("TOKENS").optional(),
        Column::text("END"),
    ]);
    let hidden = match report.turns.len() {
        count if all || count <= FIRST_TURNS + LAST_TURNS + 2 => 0..0,
        count => FIRST_TURNS..count - LAST_TURNS,
    };
    for (index, turn) in report.turns.iter().enumerate() {
        if !hidden.contains(&index) {
            let tone = if turn.inherited { Tone::Quiet } else { Tone::Plain };
            table.row([
                tone.cell(turn.turn),
                turn.prompt
                    .as_ref()
                    .map_or_else(|| Tone::Quiet.cell("(no prompt)"), |prompt| tone.cell(prompt)),
                tone.cell(match turn.tool_error_count {
                    0 => turn.tool_call_count.to_string(),
                    failed => format!("{} ({failed} failed)", turn.tool_call_count),
                }),
                tone.cell(duration(turn.duration_ms)),
                tone.cell(if turn.inherited {
                    "inherited".to_owned()
                } else {
                    tokens(turn.usage.total())
                }),
                end(turn),
            ]);
        } else if index == hidden.start {
            table.row([Tone::Quiet.cell("…"), more(hidden.len())]);
        }
    }
    table
}

pub(super) fn end(turn: &Turn) -> Cell {
    let (tone, mut words) = match (turn.end.as_deref(), &turn.end_detail) {
        (Some("completed"), _) => (Tone::Good, "completed".to_owned()),
        (Some("error"), Some(detail)) => (Tone::Bad, format!("error: {detail}")),
        (Some(kind @ "error"), None) => (Tone::Bad, kind.to_owned()),
        (Some(kind), _) => (Tone::Warn, kind.to_owned()),
        (None, _) => (Tone::Warn, "unfinished".to_owned()),
    };
    words += if turn.retries > 0 { ", retried" } else { "" };
    words += if turn.compactions > 0 { ", compacted" } else { "" };
    tone.cell(words)
}

fn more(count: usize) -> Cell {
    Tone::Quiet.cell(format!("{count} more; see --all"))
}

/// A table of the first `most` rows, and a row that counts the rest.
fn shortened<const N: usize>(
    columns: [Column; N],
    rows: impl ExactSizeIterator<Item = [Cell; N]>,
    most: usize,
) -> Table {
    let (mut table, count) = (Table::new(columns), rows.len());
    let shown = if count > most.saturating_add(1) { most } else { count };
    rows.take(shown).for_each(|row| table.row(row));
    if shown < count {
        table.row([more(count - shown)]);
    }
    table
}

fn tools(report: &Report, most: usize) -> Table {
    let own = report.tools.iter().map(|(name, stats)| (name.clone(), stats));
    let nested =
        report.nested_tools.iter().map(|(name, stats)| (format!("{name} (nested)"), stats));
    let mut tools: Vec<_> = own.chain(nested).collect();
    tools.sort_by_key(|(_, stats)| Reverse((stats.calls, stats.errors)));
    let rows = tools.into_iter().map(|(name, stats)| {
        let failed = if stats.errors > 0 { Tone::Bad } else { Tone::Quiet }.cell(stats.errors);
        [name.into(), stats.calls.into(), failed, duration(stats.duration_ms).into()]
    });
    shortened(
        [
            Column::text("TOOL"),
            Column::number("CALLS"),
            Column::number("FAILED"),
            Column::number("TIME"),
        ],
        rows,
        most.saturating_add(2),
    )
}

fn files(report: &Report, most: usize) -> Table {
    let cwd = report.summary.cwd.as_deref().unwrap_or_default();
    let mut files: Vec<_> = report.files_changed.iter().collect();
    files.sort_by_key(|(_, edits)| Reverse(**edits));
    let rows = files.into_iter().map(|(path, edits)| {
        let inside = path
            .strip_prefix(cwd)
            .and_then(|rest| rest.strip_prefix(['/', '\\']))
            .filter(|_| !cwd.is_empty());
        [inside.unwrap_or(path).into(), edits.into()]
    });
    shortened([Column::text("FILE CHANGED"), Column::number("EDITS")], rows, most)
}

fn children(Inspection { subagents, prices, .. }: &Inspection, most: usize) -> Table {
    let rows = subagents.iter().map(|child| {
        let id = Tone::Accent.cell(text::short_id(&child.id));
        let cost = prices.cost(&child.requests).display(prices.currency()).into();
        [
            id,
            child.name().into(),
            child.tool_call_count.into(),
            tokens(child.usage.total()).into(),
            cost,
        ]
    });
    shortened(
        [
            Column::word("SUBAGENT"),
            Column::text("TASK"),
            Column::number("TOOLS").optional(),
            Column::number("TOKENS"),
            Column::number("COST"),
        ],
        rows,
        most,
    )
}

fn findings(out: &mut impl Write, report: &Report, most: usize) -> io::Result<()> {
    if !report.findings.is_empty() {
        writeln!(out, "\n{}", Tone::Quiet.paint("FINDINGS"))?;
    }
    for finding in report.findings.iter().take(most) {
        let tone = if finding.code.is_damage() { Tone::Bad } else { Tone::Warn };
        for line in text::wrap(&text::one_line(&finding.message), ui::width()) {
            writeln!(out, "{}", tone.paint(line))?;
        }
    }
    match report.finding_count - report.findings.len().min(most) as u64 {
        0 => Ok(()),
        rest => line(out, Tone::Quiet, &format!("and {}; see --all", counted(rest, "other"))),
    }
}
