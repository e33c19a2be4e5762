//! Entries as lines of a terminal.

use std::io::{self, Write};

use dsh_log::card::{Output, ToolKind};
use dsh_log::display::headline;
use dsh_log::transcript::{CallView, Change, FORK_POINT, FileDiff, UNFINISHED};
use dsh_log::{Block, Call, Entry, Finding, Header, Item, TodoStatus, TurnEnd, Usage};

use super::View;
use crate::ui::text::{clip, one_line, safe};
use crate::ui::units::{counted, date_time, duration, tokens};
use crate::ui::{self, Tone};

/// How many lines are kept at the start and at the end of what is cut.
const OUTPUT_LINES: (usize, usize) = (4, 6);
const INPUT_LINES: (usize, usize) = (8, 0);
const DIFF_LINES: (usize, usize) = (30, 0);
/// Where a line of output is cut if there is no terminal to fit.
const PIPE_WIDTH: usize = 200;

pub(super) struct Screen<W> {
    pub(super) out: W,
    view: View,
    report: Box<dyn FnMut(&Finding)>,
    /// Waits for the first thing to show, so that a refused range prints nothing.
    heading: Option<String>,
    turn: u64,
    /// The start of the open turn, and what it has taken so far.
    open: Option<(i64, Usage)>,
    /// The last thing shown was a call, which the next call follows without a gap.
    after_call: bool,
}

impl<W: Write> Screen<W> {
    pub(super) fn new(out: W, view: View) -> Self {
        let report = Box::new(ui::findings());
        Self { out, view, report, heading: None, turn: 0, open: None, after_call: false }
    }

    pub(super) fn begin(&mut self, header: &Header) {
        let place = header.cwd.as_ref().map(|cwd| format!(" in {cwd}"));
        self.heading =
            Some(one_line(&format!("Session {}{}", header.id, place.unwrap_or_default())));
    }

    pub(super) fn is_past_range(&self) -> bool {
        let last = self.view.turns.last();
        last.is_some_and(|last| self.turn > last || (self.turn == last && self.open.is_none()))
    }

    pub(super) fn finish(&mut self) -> dsh_log::Result<()> {
        self.view.turns.check(self.turn)?;
        if self.heading.is_some() {
            self.line(Tone::Quiet, "No turns")?;
        } else if self.open.is_some() && self.view.turns.contains(self.turn) {
            self.line(Tone::Warn, &format!("■ {UNFINISHED}"))?;
        }
        Ok(())
    }

    pub(super) fn entry(&mut self, entry: &Entry) -> io::Result<()> {
        self.turn = entry.turn;
        let mut ended = None;
        match &entry.item {
            Item::Finding(finding) => (self.report)(finding),
            Item::TurnStarted => self.open = Some((entry.time, Usage::default())),
            Item::Request(request) => {
                self.open.iter_mut().for_each(|(_, usage)| *usage += request.usage)
            }
            Item::TurnEnded(_) => ended = self.open.take(),
            _ => {}
        }
        if !self.view.turns.contains(entry.turn) {
            return Ok(());
        }
        match &entry.item {
            Item::TurnStarted => {
                let title = format!("━━ Turn {} · {} ", entry.turn, date_time(entry.time));
                let rule = ui::width().unwrap_or(80).min(100).saturating_sub(title.chars().count());
                self.line(Tone::Strong, &(title + &"━".repeat(rule)))
            }
            Item::Prompt(prompt) => self.blocks("> ", Tone::Accent, &prompt.content),
            Item::Reply(reply) => self.blocks("", Tone::Plain, &reply.content),
            Item::CallSettled(call, result) => {
                self.call(call, &CallView::new(call, result, entry.time))
            }
            Item::Retry(retry) => self.line(Tone::Warn, &format!("↻ {}", retry.describe())),
            Item::Command(line) => self.line(Tone::Accent, &format!("> {line}")),
            Item::Subagent { id, label } => {
                let line = format!("↳ Subagent {id}: {}", label.as_deref().unwrap_or("started"));
                self.gap(true)?;
                writeln!(self.out, "  {}", Tone::Accent.paint(one_line(&line)))
            }
            Item::CompactionEnded(compaction) => {
                self.line(Tone::Warn, &format!("── {} ──", compaction.describe()))?;
                self.blocks(
                    "  ",
                    Tone::Quiet,
                    if self.view.full { &compaction.summary } else { &[] },
                )
            }
            Item::ForkPoint => self.line(Tone::Warn, &format!("── {FORK_POINT} ──")),
            Item::TurnEnded(end) => self.end(end, entry.time, ended.unwrap_or_default()),
            _ => Ok(()),
        }
    }

    /// A call that has no result yet.
    pub(super) fn running(&mut self, call: &Call) -> io::Result<()> {
        if !self.view.turns.contains(self.turn) {
            return Ok(());
        }
        self.gap(true)?;
        let title = one_line(&headline(&call.card().title, PIPE_WIDTH).0);
        writeln!(self.out, "{}", Tone::Quiet.paint(format_args!("○ {title} (running)")))
    }

    fn gap(&mut self, is_call: bool) -> io::Result<()> {
        if let Some(heading) = self.heading.take() {
            writeln!(self.out, "{}", Tone::Quiet.paint(heading))?;
        }
        match std::mem::replace(&mut self.after_call, is_call) && is_call {
            true => Ok(()),
            false => writeln!(self.out),
        }
    }

    fn line(&mut self, tone: Tone, text: &str) -> io::Result<()> {
        self.gap(false)?;
        writeln!(self.out, "{}", tone.paint(one_line(text)))
    }

    fn end(&mut self, end: &TurnEnd, time: i64, (started, usage): (i64, Usage)) -> io::Result<()> {
        let tone = if end.is_completed() { Tone::Quiet } else { Tone::Bad };
        let took = duration(u64::try_from(time - started).unwrap_or_default());
        self.line(
            tone,
            &format!("■ {} · {took} · {} tokens", end.describe(), tokens(usage.total())),
        )
    }

    fn blocks(&mut self, margin: &str, tone: Tone, blocks: &[Block]) -> io::Result<()> {
        blocks.iter().try_for_each(|block| match block {
            Block::Text(text) | Block::Other(text) => self.prose(margin, tone, text),
            Block::Reasoning(text) if self.view.thoughts => self.prose("┆ ", Tone::Quiet, text),
            Block::Image(file) | Block::File(file) => {
                self.prose(margin, tone, &format!("[{}]", file.describe()))
            }
            _ => Ok(()),
        })
    }

    /// Markdown as it is, with its paragraphs broken to fit. Code and tables are left whole.
    fn prose(&mut self, margin: &str, tone: Tone, text: &str) -> io::Result<()> {
        if text.trim().is_empty() {
            return Ok(());
        }
        self.gap(false)?;
        let mut in_code = false;
        for line in safe(text.trim_end()).lines() {
            let is_fence = line.trim_start().starts_with("```");
            in_code ^= is_fence;
            let tone = match tone {
                Tone::Plain if is_fence => Tone::Quiet,
                Tone::Plain if !in_code && line.starts_with('#') => Tone::Strong,
                tone => tone,
            };
            let width = ui::width().filter(|_| !in_code && !line.starts_with('|'));
            let parts = width.map(|width| textwrap::wrap(line, width.saturating_sub(2).max(20)));
            for part in parts.as_deref().unwrap_or(&[line.into()]) {
                let margin = if part.is_empty() { margin.trim_end() } else { margin };
                writeln!(self.out, "{}", tone.paint(format_args!("{margin}{part}")))?;
            }
        }
        Ok(())
    }

    fn call(&mut self, call: &Call, view: &CallView<'_>) -> io::Result<()> {
        self.gap(true)?;
        let indent = if call.parent.is_some() { "  " } else { "" };
        let (bullet, tone) =
            if view.problem.is_some() { ("✗", Tone::Bad) } else { ("●", Tone::Good) };
        let diff = match &view.output {
            Output::Diffs(hunks) => FileDiff::new(hunks),
            _ => FileDiff::default(),
        };
        let text = view.text();
        // What a file holds is seldom what a reader of the conversation is after.
        let is_folded =
            view.card.kind == ToolKind::Read && view.problem.is_none() && !self.view.full;
        let mut remarks = Vec::from_iter(view.status());
        if !diff.lines.is_empty() {
            remarks.push(format!(
                "+{} -{}",
                diff.count(Change::Added),
                diff.count(Change::Removed)
            ));
        }
        remarks.extend(is_folded.then(|| counted(text.lines().count(), "line")));
        remarks.extend((view.duration_ms >= 1000).then(|| duration(view.duration_ms)));
        let remarks = one_line(&remarks.join(" · "));

        let (title, is_whole) = view.headline(PIPE_WIDTH);
        let prompt = if view.is_command { "$ " } else { "" };
        write!(
            self.out,
            "{indent}{} {prompt}{}",
            tone.paint(bullet),
            Tone::Strong.paint(safe(&title))
        )?;
        match (remarks.is_empty(), tone) {
            (true, _) => writeln!(self.out)?,
            (false, Tone::Bad) => writeln!(self.out, "  {}", tone.paint(remarks))?,
            (false, _) => writeln!(self.out, "  {}", Tone::Quiet.paint(remarks))?,
        }

        let input = (!is_whole)
            .then_some(view.card.title.as_str())
            .into_iter()
            .chain(view.input.as_deref());
        self.cut(
            indent,
            INPUT_LINES,
            input.flat_map(str::lines).map(|line| (Tone::Plain, "│ ", line)),
        )?;
        let changes = diff.lines.iter().map(|line| match line.change {
            Change::Added => (Tone::Good, line.sign(), line.text),
            Change::Removed => (Tone::Bad, line.sign(), line.text),
            Change::Kept | Change::Gap => (Tone::Quiet, line.sign(), line.text),
        });
        self.cut(indent, DIFF_LINES, changes)?;
        if let Output::Plan(todos) = &view.output {
            let tasks = todos.iter().map(|todo| match todo.status {
                TodoStatus::Completed => (Tone::Quiet, "[x] ", todo.content.as_str()),
                TodoStatus::InProgress => (Tone::Strong, "[>] ", todo.content.as_str()),
                TodoStatus::Pending => (Tone::Plain, "[ ] ", todo.content.as_str()),
            });
            self.cut(indent, DIFF_LINES, tasks)?;
        }
        if !is_folded {
            self.cut(indent, OUTPUT_LINES, text.lines().map(|line| (Tone::Quiet, "", line)))?;
        }
        let files: Vec<_> =
            view.attachments().map(|file| format!("[{}]", file.describe())).collect();
        self.cut(indent, OUTPUT_LINES, files.iter().map(|file| (Tone::Quiet, "", file.as_str())))
    }

    /// Shows the first and the last few lines, each with its tone and sign, and counts the rest.
    fn cut<'a>(
        &mut self,
        indent: &str,
        (first, last): (usize, usize),
        lines: impl Iterator<Item = (Tone, &'a str, &'a str)> + Clone,
    ) -> io::Result<()> {
        let count = lines.clone().count();
        // The line that counts them would take the place of a single one.
        let hidden =
            if self.view.full || count <= first + last + 1 { 0..0 } else { first..count - last };
        for (at, (tone, sign, line)) in lines.enumerate() {
            if !hidden.contains(&at) && line.is_empty() && sign.trim().is_empty() {
                writeln!(self.out)?;
            } else if !hidden.contains(&at) {
                let line = safe(line);
                let room =
                    ui::width().unwrap_or(PIPE_WIDTH).saturating_sub(indent.len() + 6).max(20);
                let line = if self.view.full || line.len() <= room {
                    line.as_ref().into()
                } else {
                    clip(&line, room)
                };
                writeln!(self.out, "{indent}  {}", tone.paint(format_args!("{sign}{line}")))?;
            } else if at == hidden.start {
                let note = format_args!("… {} more lines (--full)", hidden.len());
                writeln!(self.out, "{indent}  {}", Tone::Accent.paint(note))?;
            }
        }
        Ok(())
    }
}
