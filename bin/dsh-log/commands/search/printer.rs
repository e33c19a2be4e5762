//! Hits under a heading on a terminal, and as `id:turn:kind:line` in a pipe.

use std::io::{self, Write};
use std::ops::ControlFlow;

use dsh_log::Summary;
use dsh_log::search::{Found, Hit, Pattern, TextKind};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::Args;
use crate::ui::{self, DataOut, Tone, text, units};

pub(super) struct Printer<'a> {
    args: &'a Args,
    pattern: &'a Pattern,
    out: Box<dyn Write>,
    in_session: u64,
    pub(super) matched: bool,
}

#[derive(Serialize)]
struct Line<'a> {
    id: &'a str,
    #[serde(flatten)]
    hit: &'a Hit,
}

impl<'a> Printer<'a> {
    pub(super) fn new(args: &'a Args, pattern: &'a Pattern) -> Self {
        let out: Box<dyn Write> =
            if args.json { Box::new(DataOut::new()) } else { Box::new(ui::stdout()) };
        Self { args, pattern, out, in_session: 0, matched: false }
    }

    fn prints_lines(&self) -> bool {
        !(self.args.files_with_matches || self.args.count || self.args.quiet)
    }

    pub(super) fn session(
        &mut self,
        Found { summary, hits, .. }: &Found,
    ) -> ControlFlow<io::Result<()>> {
        let mut print = || {
            if !hits.is_empty() && self.prints_lines() && !self.args.json && ui::width().is_some() {
                self.heading(summary)?;
            }
            hits.iter().try_for_each(|hit| self.hit(&summary.id, hit))?;
            self.end_session(summary)
        };
        match print() {
            Ok(()) if !(self.args.quiet && self.matched) => ControlFlow::Continue(()),
            ended => ControlFlow::Break(ended),
        }
    }

    fn heading(&mut self, session: &Summary) -> io::Result<()> {
        let (id, date) =
            (text::one_line(text::short_id(&session.id)), units::date_time(session.last_active_at));
        let room = ui::width().unwrap_or(usize::MAX).saturating_sub(id.width() + date.len() + 4);
        let (gap, name) = (if self.matched { "\n" } else { "" }, text::one_line(session.name()));
        let name = Tone::Strong.paint(text::clip(&name, room));
        writeln!(self.out, "{gap}{}  {name}  {}", Tone::Accent.paint(id), Tone::Quiet.paint(date))
    }

    pub(super) fn hit(&mut self, id: &str, hit: &Hit) -> io::Result<()> {
        (self.matched, self.in_session) = (true, self.in_session + 1);
        if self.args.json {
            return ui::json_line(&mut self.out, &Line { id, hit });
        } else if !self.prints_lines() {
            return Ok(());
        }
        let kind = match hit.kind {
            TextKind::Prompt => "prompt",
            TextKind::Answer => "answer",
            TextKind::Thought => "thought",
            TextKind::Input => "input",
            TextKind::Output => "output",
        };
        let Some(width) = ui::width() else {
            write!(self.out, "{}:{}:{kind}:", Tone::Accent.paint(text::one_line(id)), hit.turn)?;
            return self.highlighted(&hit.text, usize::MAX);
        };
        let label = format!("  turn {:<3} {kind:<8}", hit.turn);
        write!(self.out, "{}", Tone::Quiet.paint(&label))?;
        self.highlighted(&hit.text, width.saturating_sub(label.len()))
    }

    /// The line in at most `room` columns, moved along so that its first match shows.
    fn highlighted(&mut self, line: &str, mut room: usize) -> io::Result<()> {
        let mut matches = self.pattern.matches(line).peekable();
        let first = matches.peek().map_or(0..0, Clone::clone);
        let mut at = 0;
        if room < usize::MAX {
            at = (line.len() - line.trim_start().len()).min(first.start);
            if line[at..first.end].width() >= room {
                at = line.ceil_char_boundary(first.start.saturating_sub(room / 3)).max(at);
                write!(self.out, "…")?;
                room = room.saturating_sub(1);
            }
        }
        let end = std::iter::once(line.len()..line.len());
        for found in matches.chain(end) {
            for (piece, tone) in
                [(&line[at..found.start], Tone::Plain), (&line[found.clone()], Tone::Bad)]
            {
                if room > 0 && !piece.is_empty() {
                    let piece = if room < usize::MAX {
                        text::safe(piece).replace('\t', " ").into()
                    } else {
                        text::safe(piece)
                    };
                    let shown = text::clip(&piece, room);
                    write!(self.out, "{}", tone.paint(&shown))?;
                    room = if shown != piece {
                        0
                    } else if room < usize::MAX {
                        room - shown.width()
                    } else {
                        room
                    };
                }
            }
            at = found.end;
        }
        writeln!(self.out)
    }

    pub(super) fn end_session(&mut self, session: &Summary) -> io::Result<()> {
        let id = text::one_line(&session.id);
        match std::mem::take(&mut self.in_session) {
            0 => {}
            _ if self.args.files_with_matches => writeln!(self.out, "{id}")?,
            count if self.args.count => writeln!(self.out, "{id}:{count}")?,
            _ => {}
        }
        self.out.flush()?;
        ui::warn_if_damaged(session);
        Ok(())
    }
}
