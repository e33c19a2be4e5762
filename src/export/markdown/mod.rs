//! Markdown for an issue or a pull request: the conversation open, each call in a fold.

mod contain;

use std::fmt::Write;

use contain::{fenced, inline, prose};

use super::job::Layout;
use super::totals::Totals;
use crate::card::Output;
use crate::display::units::{counted, date_time, tokens};
use crate::transcript::{CallView, Change, FORK_POINT, FileDiff, UNFINISHED};
use crate::{Block, Call, Entry, Item, TodoStatus};

/// The most characters of a command that a fold's summary shows.
const SUMMARY_CHARS: usize = 100;

#[derive(Default)]
pub(super) struct Markdown {
    /// The agent has been named since a person last spoke.
    agent_is_named: bool,
}

impl Layout for Markdown {
    const FOOT: &str = "";

    fn entry(&mut self, entry: &Entry, totals: &Totals<'_>, out: &mut String) {
        if matches!(entry.item, Item::Reply(_) | Item::CallSettled(..) | Item::Retry(_))
            && !std::mem::replace(&mut self.agent_is_named, true)
        {
            out.push_str("**Agent**\n\n");
        }
        match &entry.item {
            Item::TurnStarted => {
                self.agent_is_named = false;
                let _ = writeln!(out, "## Turn {}\n", entry.turn);
            }
            Item::Prompt(prompt) => {
                self.agent_is_named = false;
                let _ = writeln!(out, "**User** · {}\n", date_time(entry.time));
                blocks(out, "> ", &prompt.content);
            }
            Item::Reply(reply) => blocks(out, "", &reply.content),
            Item::CallSettled(settled, result) => {
                call(out, settled, &CallView::new(settled, result, entry.time))
            }
            Item::Retry(retry) => note(out, &retry.describe()),
            Item::Command(line) => note(out, &format!("Command: {line}")),
            Item::Subagent { id, label } => {
                note(out, &format!("Subagent {id}: {}", label.as_deref().unwrap_or("started")));
            }
            Item::CompactionEnded(compaction) => {
                fold(out, &inline(&compaction.describe()), |out| {
                    blocks(out, "> ", &compaction.summary);
                })
            }
            Item::ForkPoint => {
                out.push_str("---\n\n");
                note(out, FORK_POINT);
            }
            Item::TurnEnded(end) => {
                note(out, &format!("{} · {}", end.describe(), totals.last_turn()))
            }
            _ => {}
        }
    }

    fn close(&mut self, totals: &Totals<'_>, out: &mut String) {
        if totals.report.summary.unfinished {
            note(out, &format!("{UNFINISHED} · {}", totals.last_turn()));
        }
    }

    fn head(&self, totals: &Totals<'_>) -> String {
        let summary = &totals.report.summary;
        let (turns, calls) =
            (counted(summary.turn_count, "turn"), counted(summary.tool_call_count, "call"));
        let (usage, cost) = (summary.usage, totals.money(&totals.cost()));
        let mut facts = totals.identity();
        facts.extend([
            ("Work", format!("{turns}, {calls}, {}", totals.time_at_work())),
            ("Tokens", format!("{} in, {} out", tokens(usage.prompt()), tokens(usage.output))),
            ("Cost", format!("{cost} (list-price estimate, table of {})", totals.prices.as_of())),
        ]);
        let damage = totals.report.findings.iter().find(|finding| finding.code.is_damage());
        facts.extend(damage.map(|finding| ("Damaged", finding.message.clone())));
        let mut out = format!("# {}\n\n", inline(summary.name()));
        for (label, value) in facts {
            let _ = writeln!(out, "- **{label}:** {}", inline(&value));
        }
        out + "\n"
    }
}

fn note(out: &mut String, text: &str) {
    let _ = writeln!(out, "*{}*\n", inline(text));
}

/// `summary` is HTML.
fn fold(out: &mut String, summary: &str, content: impl FnOnce(&mut String)) {
    out.extend(["<details><summary>", summary, "</summary>\n\n"]);
    content(out);
    out.push_str("</details>\n\n");
}

fn blocks(out: &mut String, prefix: &str, content: &[Block]) {
    for block in content {
        match block {
            Block::Text(text) | Block::Reasoning(text) if text.trim().is_empty() => {}
            Block::Text(text) => prose(out, prefix, text),
            Block::Reasoning(text) => fold(out, "Thinking", |out| prose(out, "> ", text)),
            Block::Image(file) | Block::File(file) => note(out, &format!("({})", file.describe())),
            Block::Other(json) => fenced(out, "json", json),
        }
    }
}

fn call(out: &mut String, call: &Call, view: &CallView<'_>) {
    let (title, is_whole) = view.headline(SUMMARY_CHARS);
    let mut summary = format!(
        "{}{}<code>{}</code>",
        if call.parent.is_some() { "↳ " } else { "" },
        if view.problem.is_some() { "❌ " } else { "" },
        inline(&title)
    );
    let diff = match &view.output {
        Output::Diffs(hunks) => Some(FileDiff::new(hunks)),
        _ => None,
    };
    if let Some(diff) = &diff {
        let _ = write!(summary, " +{} −{}", diff.count(Change::Added), diff.count(Change::Removed));
    }
    if let Some(remark) = view.problem.as_deref().or(view.purpose.as_deref()) {
        summary.extend([" · ", &inline(remark)]);
    }
    fold(out, &summary, |out| {
        if !is_whole {
            fenced(out, if view.is_command { "sh" } else { "text" }, &view.card.title);
        }
        view.input.iter().for_each(|input| fenced(out, "text", input));
        if let Some(diff) = diff {
            let lines = diff.lines.iter().flat_map(|line| ["\n", line.sign(), line.text]);
            fenced(out, "diff", &lines.skip(1).collect::<String>());
        }
        if let Output::Plan(todos) = &view.output {
            for todo in todos {
                let mark = if todo.status == TodoStatus::Completed { 'x' } else { ' ' };
                let remark =
                    if todo.status == TodoStatus::InProgress { " *(in progress)*" } else { "" };
                let _ = writeln!(out, "- [{mark}] {}{remark}", inline(&todo.content));
            }
            out.push('\n');
        }
        let text = view.text();
        if !text.is_empty() {
            fenced(out, "text", &text);
        }
        view.attachments().for_each(|file| note(out, &format!("({})", file.describe())));
    });
}
