//! A stored conversation as the notifications that answer `session/load`.

use std::io::{self, Write};

use super::frames::{self, Frames, ShellStyle};
use super::update::{Money, Notification, Update};
use crate::{
    Attachments, Entry, Finding, Header, Item, Prices, Purpose, Result, Session, Summary,
    TitleSource, Todo,
};

/// How [`replay`] words its frames.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReplayOptions {
    /// How a command's output is put into its card.
    pub shell_style: ShellStyle,
    /// With these, `usage_update` has the cost of the session, if every request has a price.
    pub prices: Option<Prices>,
}

/// Writes the session's `session/update` notifications to `out`, one a line.
///
/// Every update follows its call, every call is closed, and no two calls or messages share an id.
/// `out` gets many small writes, so buffer it.
pub fn replay(
    session: Session<'_>,
    options: &ReplayOptions,
    mut out: impl Write,
    mut on_finding: impl FnMut(&Finding),
) -> Result<()> {
    let mut replay = Replay::new(session.header(), session.attachments(), options);
    let id = session.header().id.clone();
    let mut send = |update: Update<'_>| {
        serde_json::to_writer(&mut out, &Notification::new(&id, update))?;
        out.write_all(b"\n")
    };
    for entry in session.entries() {
        let entry = entry?;
        if let Item::Finding(finding) = &entry.item {
            on_finding(finding);
        }
        replay.push(entry, &mut send)?;
    }
    replay.finish(&mut send)?;
    Ok(out.flush()?)
}

/// Turns entries into updates. What a client keeps only the latest of is held back.
pub(super) struct Replay {
    frames: Frames,
    summary: Summary,
    title_source: TitleSource,
    /// Some clients add a row for each plan, so a turn sends only its last.
    plan: Option<Vec<Todo>>,
    context_used: Option<u64>,
    context_window: Option<u64>,
    turn: u64,
    /// `None` once a request has no price.
    spent: Option<f64>,
    prices: Option<Prices>,
}

impl Replay {
    pub(super) fn new(header: &Header, attachments: Attachments, options: &ReplayOptions) -> Self {
        Self {
            frames: Frames::new(attachments, options),
            summary: Summary::new(header, None),
            title_source: TitleSource::Fallback,
            plan: None,
            context_used: None,
            context_window: None,
            turn: 0,
            spent: Some(0.0),
            prices: options.prices.clone(),
        }
    }

    /// The turn of the last entry.
    pub(super) fn turn(&self) -> u64 {
        self.turn
    }

    /// What the session itself has paid, at list prices.
    pub(super) fn cost(&self) -> Option<Money<'_>> {
        let amount = self.spent.filter(|_| !self.summary.requests.is_empty())?;
        Some(Money { amount, currency: self.prices.as_ref()?.currency() })
    }

    /// Takes in an entry without showing it.
    pub(super) fn note(&mut self, entry: &Entry) {
        self.summary.add(entry);
        self.turn = entry.turn;
        match &entry.item {
            Item::Title(_, source) => self.title_source = *source,
            Item::ContextWindow(window) => self.context_window = Some(*window),
            Item::Request(request) => {
                let price = self.prices.as_ref().and_then(|prices| prices.price(request));
                self.spent = self.spent.zip(price).map(|(spent, price)| spent + price);
                if request.purpose == Purpose::Reply {
                    self.context_used = Some(request.usage.total());
                }
            }
            Item::ForkPoint => self.spent = Some(0.0),
            _ => {}
        }
    }

    pub(super) fn push(
        &mut self,
        entry: Entry,
        send: &mut impl FnMut(Update<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        self.note(&entry);
        match entry.item {
            Item::Prompt(prompt) => self.frames.prompt(&prompt, entry.turn).try_for_each(send)?,
            Item::Reply(reply) => self.frames.reply(&reply, entry.turn).try_for_each(send)?,
            Item::CallStarted(call) => send(Update::ToolCall(frames::call(&call)))?,
            Item::CallSettled(call, result) => {
                send(Update::ToolCallChange(self.frames.result(&call, &result)))?
            }
            Item::CompactionStarted(compaction) => send(frames::compaction_started(&compaction))?,
            Item::CompactionEnded(compaction) => send(frames::compaction_ended(&compaction))?,
            Item::TurnEnded(end) => {
                self.send_plan(send)?;
                if end.kind == "error" {
                    // Counted, since a damaged log can have two turns of one number.
                    let id = format!("turn-error:{}", self.summary.turn_count);
                    let message = end.detail.as_deref().unwrap_or("The harness stored no reason.");
                    frames::failure(id, "The turn failed", message)
                        .into_iter()
                        .try_for_each(send)?;
                }
            }
            Item::Plan(todos) => self.plan = Some(todos),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn finish(
        &mut self,
        send: &mut impl FnMut(Update<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        self.send_plan(send)?;
        if let Some(title) = &self.summary.title {
            send(frames::title(title, self.title_source, self.summary.last_active_at))?;
        }
        if let (Some(used), Some(size)) = (self.context_used, self.context_window) {
            send(Update::Usage { used, size, cost: self.cost() })?;
        }
        Ok(())
    }

    fn send_plan(&mut self, send: &mut impl FnMut(Update<'_>) -> io::Result<()>) -> io::Result<()> {
        self.plan.take().map_or(Ok(()), |todos| send(frames::plan(&todos)))
    }
}
