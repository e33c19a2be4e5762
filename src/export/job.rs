//! The pass that every transcript is made in: walk, select, redact, total, lay out.

use std::io::{self, BufRead, BufReader, Seek, Write};

use super::Options;
use super::totals::Totals;
use crate::error::AtPath;
use crate::transcript::{ReadingOrder, Turns};
use crate::{Block, CallResult, Entry, Finding, Item, Prompt, Redactor, Result, Session, Summary};

/// The body is written in pieces of about this size.
const PIECE: usize = 128 << 10;
/// A longer body moves from memory to a temporary file.
const MOST_IN_MEMORY: usize = 4 << 20;

/// A format that follows the conversation.
pub(super) trait Layout {
    /// What follows the body.
    const FOOT: &str;

    /// Adds an entry to the body. `totals` already count it.
    fn entry(&mut self, entry: &Entry, totals: &Totals<'_>, body: &mut String);

    /// Ends whatever the last entry left open.
    fn close(&mut self, totals: &Totals<'_>, body: &mut String);

    /// What comes before the body, now that the totals are final.
    fn head(&self, totals: &Totals<'_>) -> String;
}

pub(super) struct Job<'a> {
    pub(super) options: &'a Options,
    pub(super) redactor: Option<Redactor>,
    pub(super) on_finding: &'a mut dyn FnMut(&Finding),
}

impl<'a> Job<'a> {
    pub(super) fn document<L: Layout>(
        &mut self,
        session: Session<'_>,
        mut layout: L,
        out: &mut dyn Write,
    ) -> Result<()> {
        let order = ReadingOrder::new(&session);
        let (totals, mut body) = self.lay_out(session, order, self.options.turns, &mut layout)?;
        self.send(&layout.head(&totals), out)?;
        if self.redactor.as_ref().is_some_and(Redactor::knows_any) {
            body.lines().try_for_each(|line| self.send(&(line? + "\n"), out))?;
        } else {
            io::copy(&mut body, out)?;
        }
        Ok(out.write_all(L::FOOT.as_bytes())?)
    }

    /// Writes finished text. Only now is every credential of the session known.
    pub(super) fn send(&mut self, text: &str, out: &mut dyn Write) -> io::Result<()> {
        let swept = self.redactor.as_mut().map_or(text.into(), |redactor| redactor.swept(text));
        out.write_all(swept.as_bytes())
    }

    pub(super) fn lay_out<L: Layout>(
        &mut self,
        session: Session<'_>,
        mut order: ReadingOrder,
        turns: Turns,
        layout: &mut L,
    ) -> Result<(Totals<'a>, impl BufRead + use<L>)> {
        let mut header = session.header().clone();
        self.redactor.iter_mut().for_each(|redactor| redactor.header(&mut header));
        // Where the log lies is nothing to share.
        let mut totals = Totals::new(Summary::new(&header, None), &self.options.prices);
        let (mut body, scratch) =
            (tempfile::spooled_tempfile(MOST_IN_MEMORY), std::env::temp_dir());
        let (mut piece, mut last_turn) = (String::new(), 0);
        for entry in session.entries() {
            order.push(entry?);
            while let Some(mut entry) = order.pop() {
                last_turn = last_turn.max(entry.turn);
                let is_selected = turns.contains(entry.turn);
                if !self.admit(&mut entry.item, is_selected) {
                    continue;
                }
                totals.add(&entry);
                if is_selected || (matches!(entry.item, Item::ForkPoint) && totals.has_turns()) {
                    layout.entry(&entry, &totals, &mut piece);
                }
            }
            if piece.len() >= PIECE {
                body.write_all(piece.as_bytes()).at(&scratch)?;
                piece.clear();
            }
        }
        turns.check(last_turn)?;
        layout.close(&totals, &mut piece);
        body.write_all(piece.as_bytes()).and_then(|()| body.rewind()).at(&scratch)?;
        Ok((totals, BufReader::with_capacity(PIECE, body)))
    }

    /// Whether the item counts, in which case it is now fit to share. What describes the session
    /// as a whole counts in any turn.
    fn admit(&mut self, item: &mut Item, is_selected: bool) -> bool {
        let counts = match item {
            Item::Finding(finding) => {
                (self.on_finding)(finding);
                true
            }
            Item::Title(..) | Item::Label(_) | Item::ContextWindow(_) => true,
            Item::ForkPoint | Item::ForkedFrom(_) => true,
            _ => is_selected,
        };
        match &mut self.redactor {
            Some(redactor) if counts => redactor.item(item),
            // The title, or a later turn, may repeat a credential without naming it.
            Some(redactor) => match item {
                Item::Prompt(Prompt { content, .. })
                | Item::CallSettled(_, CallResult { content, .. }) => {
                    redactor.learn(&Block::text_of(content));
                }
                _ => {}
            },
            None => {}
        }
        counts
    }
}
