//! The pass that every transcript is made in: walk, select, redact, total, lay out.

use std::io::{self, BufRead, BufReader, Seek, Write};
use std::sync::mpsc;
use std::thread;

use tempfile::SpooledTempFile;

use super::Options;
use super::totals::Totals;
use crate::error::AtPath;
use crate::transcript::{ReadingOrder, Turns};
use crate::{
    Block, CallResult, Entry, Finding, Item, Prompt, Redactor, Reply, Result, Session, Summary,
};

/// The body is written in pieces of about this size.
const PIECE: usize = 128 << 10;
/// Entries go to the layout in batches of about this many bytes.
const BATCH: usize = 256 << 10;
/// A longer body moves from memory to a temporary file.
const MOST_IN_MEMORY: usize = 4 << 20;

/// A format that follows the conversation.
pub(super) trait Layout: Send {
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
        order: ReadingOrder,
        turns: Turns,
        layout: &mut L,
    ) -> Result<(Totals<'a>, impl BufRead + use<L>)> {
        let mut header = session.header().clone();
        self.redactor.iter_mut().for_each(|redactor| redactor.header(&mut header));
        // Where the log lies is nothing to share.
        let mut totals = Totals::new(Summary::new(&header, None), &self.options.prices);
        // Redacting and laying out each take about as long as the other, so they get a thread each.
        let (sender, batches) = mpsc::sync_channel(2);
        let (last_turn, body) = thread::scope(|scope| {
            let body = scope.spawn(|| write_body(batches, turns, &mut totals, layout));
            (self.admit_all(session, order, turns, sender), body.join())
        });
        let body = body.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        turns.check(last_turn?)?;
        Ok((totals, BufReader::with_capacity(PIECE, body)))
    }

    /// Sends on the entries that count, and gives the session's last turn.
    fn admit_all(
        &mut self,
        session: Session<'_>,
        mut order: ReadingOrder,
        turns: Turns,
        batches: mpsc::SyncSender<Vec<Entry>>,
    ) -> Result<u64> {
        let (mut batch, mut size, mut last_turn) = (Vec::new(), 0, 0);
        for entry in session.entries() {
            order.push(entry?);
            while let Some(mut entry) = order.pop() {
                last_turn = last_turn.max(entry.turn);
                if self.admit(&mut entry.item, turns.contains(entry.turn)) {
                    size += size_of::<Entry>() + text_size(&entry.item);
                    batch.push(entry);
                }
            }
            if size >= BATCH {
                size = 0;
                // This fails if the body could not be written, and that is the error to report.
                if batches.send(std::mem::take(&mut batch)).is_err() {
                    break;
                }
            }
        }
        let _ = batches.send(batch);
        Ok(last_turn)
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

/// Roughly the memory that an item holds.
fn text_size(item: &Item) -> usize {
    let (content, beside) = match item {
        Item::Prompt(Prompt { content, .. }) | Item::Reply(Reply { content, .. }) => (content, 0),
        Item::CompactionEnded(compaction) => (&compaction.summary, 0),
        Item::CallSettled(call, result) => (&result.content, call.arguments.len()),
        _ => return 0,
    };
    let sizes = content.iter().map(|block| match block {
        Block::Text(text) | Block::Reasoning(text) | Block::Other(text) => text.len(),
        Block::Image(_) | Block::File(_) => size_of::<Block>(),
    });
    sizes.sum::<usize>() + beside
}

fn write_body(
    batches: mpsc::Receiver<Vec<Entry>>,
    turns: Turns,
    totals: &mut Totals<'_>,
    layout: &mut impl Layout,
) -> Result<SpooledTempFile> {
    let (mut body, scratch) = (tempfile::spooled_tempfile(MOST_IN_MEMORY), std::env::temp_dir());
    let mut piece = String::new();
    for entry in batches.into_iter().flatten() {
        totals.add(&entry);
        let marks_cut = matches!(entry.item, Item::ForkPoint) && totals.has_turns();
        if turns.contains(entry.turn) || marks_cut {
            layout.entry(&entry, totals, &mut piece);
        }
        if piece.len() >= PIECE {
            body.write_all(piece.as_bytes()).at(&scratch)?;
            piece.clear();
        }
    }
    layout.close(totals, &mut piece);
    body.write_all(piece.as_bytes()).and_then(|()| body.rewind()).at(&scratch)?;
    Ok(body)
}
