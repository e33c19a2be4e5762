//! A call with its result: a diff, a command, a task list or text.

use maud::{Markup, Render, html};

use super::message::{Attached, Text};
use crate::card::{Output, ToolKind};
use crate::display::units::duration;
use crate::transcript::{CallView, Change, DiffLine, FileDiff};
use crate::{Attachments, Call, TodoStatus};

/// The most characters of a title that fit a row; the page cuts it further as it must.
pub(super) const TITLE_CHARS: usize = 100;
/// A command this short fits its row on any screen, and is not repeated below it.
const SHORT_COMMAND: usize = 24;
/// A longer diff starts closed.
const MOST_OPEN_LINES: usize = 40;

pub(super) fn render(
    anchor: &str,
    call: &Call,
    view: &CallView<'_>,
    diff: Option<&FileDiff<'_>>,
    attachments: &Attachments,
) -> Markup {
    let (title, is_whole) = view.headline(TITLE_CHARS);
    let text = view.text();
    let starts_open = view.problem.is_some()
        || diff.is_some_and(|diff| diff.lines.len() <= MOST_OPEN_LINES)
        || matches!(view.output, Output::Plan(_))
        || view.attachments().next().is_some();
    html! {
        details.call.(class(view)).nested[call.parent.is_some()].failed[view.problem.is_some()] open[starts_open] {
            summary id=(anchor) {
                span.title { (title) }
                @if let Some(purpose) = &view.purpose { span.purpose { (purpose) } }
                span.status {
                    @if let Some(diff) = diff { (Stat::of(diff)) }
                    @if let Some(status) = view.status() { b { (status) } }
                    time { (duration(view.duration_ms)) }
                    a href={ "#" (anchor) } aria-label="Link to this call" { "#" }
                }
            }
            @if !is_whole || (view.is_command && title.len() > SHORT_COMMAND) { pre.input { (Text(&view.card.title)) } }
            @if let Some(input) = &view.input { pre.input { (Text(input)) } }
            @if let Some(diff) = diff { pre.diff { (Lines(&diff.lines)) } }
            @if let Output::Plan(todos) = &view.output {
                ul.plan {
                    @for todo in todos {
                        li.done[todo.status == TodoStatus::Completed].doing[todo.status == TodoStatus::InProgress] {
                            (todo.content)
                        }
                    }
                }
            }
            @if !text.is_empty() { pre { (Text(&text)) } }
            @for file in view.attachments() { (Attached(file, attachments)) }
        }
    }
}

fn class(view: &CallView<'_>) -> &'static str {
    match view.card.kind {
        _ if view.is_command => "shell",
        ToolKind::Edit => "edit",
        ToolKind::Execute => "run",
        ToolKind::Read | ToolKind::Search | ToolKind::Fetch => "read",
        ToolKind::Think | ToolKind::Other => "other",
    }
}

/// Lines added and removed.
#[derive(Clone, Copy, Default)]
pub(super) struct Stat {
    pub(super) added: usize,
    pub(super) removed: usize,
}

impl Stat {
    pub(super) fn of(diff: &FileDiff<'_>) -> Self {
        Self { added: diff.count(Change::Added), removed: diff.count(Change::Removed) }
    }
}

impl Render for Stat {
    fn render(&self) -> Markup {
        html! {
            span.stat {
                span.good { "+" (self.added) }
                @if self.removed > 0 { " " span.bad { "−" (self.removed) } }
            }
        }
    }
}

/// A diff's lines. The signs are the style sheet's, so that copied code comes without them.
struct Lines<'a>(&'a [DiffLine<'a>]);

impl Render for Lines<'_> {
    fn render_to(&self, out: &mut String) {
        let runs: Vec<_> = self.0.chunk_by(|a, b| a.change == b.change).collect();
        for (index, run) in runs.iter().enumerate() {
            // Where as many lines came as went, each is likely an edit of its counterpart.
            let counterparts = |index: usize, change| {
                runs.get(index)
                    .filter(|others| others.len() == run.len() && others[0].change == change)
            };
            let (tag, others) = match run[0].change {
                Change::Removed => ("del", counterparts(index + 1, Change::Added)),
                Change::Added => ("ins", counterparts(index.saturating_sub(1), Change::Removed)),
                Change::Kept => ("span", None),
                Change::Gap => ("i", None),
            };
            for (at, line) in run.iter().enumerate() {
                out.extend(["<", tag, ">"]);
                match others.and_then(|others| edited_part(line.text, others[at].text)) {
                    Some([before, part, after]) => {
                        html! { (before) mark { (part) } (after) }.render_to(out)
                    }
                    None => Text(line.text).render_to(out),
                }
                out.extend(["\n</", tag, ">"]);
            }
        }
    }
}

/// `line` in three, of which `other` shares the first and the last, if those are a good part of it.
fn edited_part<'a>(line: &'a str, other: &str) -> Option<[&'a str; 3]> {
    fn shared(pairs: impl Iterator<Item = (char, char)>) -> usize {
        pairs.take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum()
    }
    let in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let start = line[..shared(line.chars().zip(other.chars()))].trim_end_matches(in_word).len();
    let (before, rest) = line.split_at(start);
    let end = rest.len() - shared(rest.chars().rev().zip(other[start..].chars().rev()));
    let (part, after) = rest.split_at(rest.len() - rest[end..].trim_start_matches(in_word).len());
    let kept = before.trim_start().len() + after.len();
    (!part.is_empty() && kept * 4 >= line.len().max(other.len())).then_some([before, part, after])
}
