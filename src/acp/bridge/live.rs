//! Makes a live turn look as its replay does, from two accounts of it.
//!
//! The wire has replies, calls and results, at once but bare. The log has those and all else, in
//! the same order, and may be behind the wire or ahead of it. Each update from the wire goes out
//! at once, as well dressed as can be. An entry of the log goes out once the wire has passed it:
//! whole if the wire has no such thing, and otherwise only where it knows better.

use std::collections::VecDeque;
use std::sync::Arc;

use super::outbox::Outbox;
use super::rpc::{self, Message};
use super::spending::Spending;
use super::tail::{self, Tail};
use super::wire;
use crate::acp::frames::{self, Frames};
use crate::acp::update::Update;
use crate::card::Output;
use crate::json::{self, Json};
use crate::{Block, Call, CallResult, Entry, Error, Item, Outcome, Retry};

/// The most updates and calls that are remembered for a log that never gets them.
const MOST_REMEMBERED: usize = 4096;
const UPDATE: &[&str] = &["params", "update"];

/// The things that both accounts have.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Reply,
    Call,
    Result,
}

/// An update that went out before the log had it.
struct Early {
    kind: Kind,
    stored_id: String,
    turn: u64,
    /// For a result, the row that was sent.
    row: Vec<u8>,
    /// It has been waited for once.
    is_overdue: bool,
}

pub(super) enum Log {
    Read(Box<Tail>),
    /// A new session's log may come into being with its first turn.
    Sought(Error),
    /// The user has yet to be told, if there is an error.
    Lost(Option<Error>),
}

pub(super) struct Live {
    log: Log,
    frames: Frames,
    early: VecDeque<Early>,
    /// The calls that the client shows as running.
    open: VecDeque<Arc<Call>>,
    /// The stored id of the message whose chunks are coming, the id that it is shown with, and its turn.
    message: Option<(String, String, u64)>,
    retry: Option<Retry>,
    /// The wire's last measure of the context, while a request since may be missing from the cost.
    gauge: Option<(u64, u64)>,
    spending: Option<Spending>,
    in_turn: bool,
    pub(super) turns_ended: u64,
}

/// What the wire says of an entry, if it says anything.
fn kind_of(entry: &Entry) -> Option<Kind> {
    let is_own = |call: &Call| call.parent.is_none() && call.was_started;
    let is_sent = |block: &Block| match block {
        Block::Text(text) | Block::Reasoning(text) => !text.is_empty(),
        block => matches!(block, Block::Image(_)),
    };
    match &entry.item {
        Item::Reply(reply) if reply.content.iter().any(is_sent) => Some(Kind::Reply),
        Item::CallStarted(call) if is_own(call) => Some(Kind::Call),
        Item::CallSettled(call, result) if is_own(call) => {
            matches!(result.outcome, Outcome::Completed | Outcome::Failed).then_some(Kind::Result)
        }
        _ => None,
    }
}

fn is(entry: &Entry, kind: Kind, stored_id: &str) -> bool {
    kind_of(entry) == Some(kind)
        && match &entry.item {
            Item::CallStarted(call) | Item::CallSettled(call, _) => call.stored_id == stored_id,
            Item::Reply(reply) => reply
                .id
                .strip_prefix(stored_id)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('~')),
            _ => false,
        }
}

fn remember<T>(list: &mut VecDeque<T>, item: T) {
    if list.len() == MOST_REMEMBERED {
        list.pop_front();
    }
    list.push_back(item);
}

impl Live {
    pub(super) fn new(frames: Frames, spending: Option<Spending>) -> Self {
        Self {
            log: Log::Lost(None),
            frames,
            early: VecDeque::new(),
            open: VecDeque::new(),
            message: None,
            retry: None,
            gauge: None,
            spending,
            in_turn: false,
            turns_ended: 0,
        }
    }

    /// Goes on with a log that was just opened, or `without` it.
    pub(super) fn follow(&mut self, opened: crate::Result<Tail>, without: fn(Error) -> Log) {
        if let Ok(tail) = &opened {
            self.frames.attachments = tail.follower.attachments();
        }
        self.log = opened.map_or_else(without, |tail| Log::Read(Box::new(tail)));
    }

    pub(super) fn tail(&self) -> Option<&Tail> {
        if let Log::Read(tail) = &self.log { Some(tail) } else { None }
    }

    /// The running call that the wire knows by this id.
    pub(super) fn running(&self, stored_id: &str) -> Option<Arc<Call>> {
        self.open.iter().rfind(|call| call.stored_id == stored_id).cloned()
    }

    /// Whether the log has all that went out.
    pub(super) fn is_stored(&self) -> bool {
        self.tail().is_none() || self.early.iter().all(|early| early.is_overdue)
    }

    pub(super) fn is_in_turn(&self) -> bool {
        self.in_turn && self.tail().is_some()
    }

    /// Reads the log, and sends the entries that the wire has passed.
    pub(super) fn advance(&mut self, out: &mut Outbox<'_>) {
        if let Log::Sought(_) = self.log {
            self.follow(Tail::open(out), Log::Sought);
        }
        if let Log::Read(tail) = &mut self.log
            && let Err(error) = tail.poll()
        {
            self.log = Log::Lost(Some(error));
        }
        while let Some(waiting) = self.tail().map(Tail::waiting)
            && let Some(next) = waiting.front()
        {
            let went_out =
                |entry| self.early.iter().any(|early| is(entry, early.kind, &early.stored_id));
            // The wire has skipped what comes before something that it sent.
            if kind_of(next).is_some() && (self.early.is_empty() || !waiting.iter().any(went_out)) {
                break;
            }
            self.release(1, out);
        }
    }

    /// For when the wire has no more to say of the turns that have ended.
    pub(super) fn release_ended_turns(&mut self, out: &mut Outbox<'_>) {
        let is_end = |entry: &Entry| matches!(entry.item, Item::TurnEnded(_));
        let last = self.tail().and_then(|tail| tail.waiting().iter().rposition(is_end));
        self.release(last.map_or(0, |last| last + 1), out);
    }

    /// For when nothing runs any more, and the log has been waited for.
    pub(super) fn conclude(&mut self, out: &mut Outbox<'_>) {
        for call in std::mem::take(&mut self.open) {
            out.update(Update::ToolCallChange(self.frames.result(&call, &CallResult::missing())));
        }
        self.end_retry(false, out);
        self.early.iter_mut().for_each(|early| early.is_overdue = true);
        self.message = None;
    }

    pub(super) fn report_loss(&mut self, out: &mut Outbox<'_>) {
        if let Log::Sought(error) | Log::Lost(Some(error)) = &self.log {
            tail::report_loss(out, error);
            self.log = Log::Lost(None);
        }
    }

    /// What the client should get for a `session/update` of the agent's: perhaps nothing.
    pub(super) fn dress(
        &mut self,
        notification: &Message<'_>,
        out: &mut Outbox<'_>,
    ) -> Option<Vec<u8>> {
        let update = notification.params.get("update");
        let message = self.message.take();
        self.advance(out);
        let dressed = match update.get("sessionUpdate").text().as_deref() {
            Some("agent_message_chunk" | "agent_thought_chunk") => {
                self.chunk(notification, message, out)
            }
            Some("tool_call") => self.call(notification, out),
            Some("tool_call_update") => {
                match self.running(&update.get("toolCallId").text().unwrap_or_default()) {
                    Some(call) => self.result(notification, &call, out),
                    // Pruning the model's context sends old results again, cut short.
                    None if self.has_settled(update.get("toolCallId")) => return None,
                    None => None,
                }
            }
            Some("usage_update") => {
                let [used, size, cost] = update.pick(["used", "size", "cost"]);
                self.gauge = used.count().zip(size.count()).filter(|_| !cost.exists());
                let cost = self.gauge.and(self.tail()).and_then(|tail| tail.replay.cost());
                cost.map(|cost| notification.with(&[UPDATE, &["cost"]].concat(), &cost))
            }
            _ => None,
        };
        Some(dressed.unwrap_or_else(|| notification.whole.bytes().to_vec()))
    }

    /// The turn that the wire is in. Its start is stored before the model is asked.
    fn turn(&self) -> u64 {
        self.tail().map_or(0, |tail| tail.replay.turn()).saturating_add(u64::from(!self.in_turn))
    }

    fn has_settled(&self, id: Json<'_>) -> bool {
        self.tail().zip(id.text()).is_some_and(|(tail, id)| tail.follower.next_call_id(&id) != id)
    }

    fn chunk(
        &mut self,
        notification: &Message<'_>,
        before: Option<(String, String, u64)>,
        out: &mut Outbox<'_>,
    ) -> Option<Vec<u8>> {
        let stored_id = notification.params.get("update").get("messageId").string()?;
        let (stored_id, id, turn) = match before.filter(|before| before.0 == stored_id) {
            Some(same) => same,
            None => match self.meet(Kind::Reply, &stored_id, out) {
                Some(Entry { item: Item::Reply(reply), turn, .. }) => (stored_id, reply.id, turn),
                _ => {
                    let id = self.tail()?.follower.next_message_id(&stored_id);
                    (stored_id, id, self.turn())
                }
            },
        };
        let mut line = notification.with(&[UPDATE, &["messageId"]].concat(), &id);
        rpc::set(
            &mut line,
            &[UPDATE, &["_meta", "lody", "turnId"]].concat(),
            &frames::turn_name(turn),
        );
        self.message = Some((stored_id, id, turn));
        Some(line)
    }

    fn call(&mut self, notification: &Message<'_>, out: &mut Outbox<'_>) -> Option<Vec<u8>> {
        let cwd = self.tail().and_then(|tail| tail.follower.cwd());
        let mut call = wire::call(notification.params.get("update"), cwd)?;
        let call = match self.meet(Kind::Call, &call.stored_id, out) {
            Some(Entry { item: Item::CallStarted(stored), .. }) => stored,
            _ => {
                call.id =
                    self.tail().map_or(call.id, |tail| tail.follower.next_call_id(&call.stored_id));
                Arc::new(call)
            }
        };
        let row = json::encode(&frames::call(&call));
        remember(&mut self.open, call);
        Some(wire::overlay(notification.whole, UPDATE, &row))
    }

    fn result(
        &mut self,
        notification: &Message<'_>,
        call: &Arc<Call>,
        out: &mut Outbox<'_>,
    ) -> Option<Vec<u8>> {
        let Some(told) = wire::result(notification.params.get("update")) else {
            return Some(notification.with(&[UPDATE, &["toolCallId"]].concat(), &call.id));
        };
        let stored = self.meet(Kind::Result, &call.stored_id, out);
        self.open.retain(|open| open.id != call.id);
        if let Some(Entry { item: Item::CallSettled(_, result), .. }) = &stored {
            let row = json::encode(&self.frames.result(call, result));
            return Some(wire::overlay(notification.whole, UPDATE, &row));
        }
        let mut row = self.frames.result(call, &told);
        match (call.output(&told), self.tail()) {
            // Only the log has the hunks that were applied.
            (Output::Diffs(_), Some(_)) => row.content.clear(),
            (Output::Plan(todos), None) => out.update(frames::plan(&todos)),
            _ => {}
        }
        let row = json::encode(&row);
        let line = wire::overlay(notification.whole, UPDATE, &row);
        if let Some(early) = self.early.back_mut() {
            early.row = row;
        }
        Some(line)
    }

    /// The log's entry for what the wire now says. If it has none yet, it is expected.
    fn meet(&mut self, kind: Kind, stored_id: &str, out: &mut Outbox<'_>) -> Option<Entry> {
        let Some(at) = self.tail()?.waiting().iter().position(|entry| is(entry, kind, stored_id))
        else {
            self.end_retry(true, out);
            let early = Early {
                kind,
                stored_id: stored_id.to_owned(),
                turn: self.turn(),
                row: Vec::new(),
                is_overdue: false,
            };
            remember(&mut self.early, early);
            return None;
        };
        self.release(at, out);
        self.end_retry(true, out);
        let Log::Read(tail) = &mut self.log else { return None };
        tail.take().inspect(|entry| tail.replay.note(entry))
    }

    fn release(&mut self, count: usize, out: &mut Outbox<'_>) {
        for _ in 0..count {
            let Log::Read(tail) = &mut self.log else { return };
            let Some(entry) = tail.take() else { return };
            let at = self.early.iter().position(|early| is(&entry, early.kind, &early.stored_id));
            let sent = at.and_then(|at| self.early.drain(..=at).next_back());
            self.show(&entry, sent, out);
            let Log::Read(tail) = &mut self.log else { return };
            match entry.item {
                // These are shown just as in a replay. If the client has gone, the lane will end.
                Item::CompactionStarted(_) | Item::CompactionEnded(_) | Item::TurnEnded(_) => {
                    let _ = tail.replay.push(entry, &mut out.sink());
                }
                _ => tail.replay.note(&entry),
            }
        }
    }

    /// Sends what the client lacks of an entry. `sent` is what the wire has given it.
    fn show(&mut self, entry: &Entry, sent: Option<Early>, out: &mut Outbox<'_>) {
        match &entry.item {
            Item::CallStarted(call) if sent.is_none() => {
                out.update(Update::ToolCall(frames::call(call)));
                remember(&mut self.open, Arc::clone(call));
            }
            Item::CallSettled(call, result) => {
                self.open.retain(|open| open.id != call.id);
                let row = self.frames.result(call, result);
                if sent.is_none_or(|sent| sent.row != json::encode(&row)) {
                    out.update(Update::ToolCallChange(row));
                }
            }
            Item::Plan(todos) => out.update(frames::plan(todos)),
            Item::Title(title, source) => out.update(frames::title(title, *source, entry.time)),
            Item::Reply(_) => self.end_retry(true, out),
            Item::Retry(retry) => {
                self.end_retry(false, out);
                out.update(frames::retry_started(self.retry.insert(retry.clone())));
            }
            Item::Request(request) => {
                if let Some(spending) = &mut self.spending {
                    out.message(&spending.add(
                        out.session,
                        request,
                        out.hub.bridge.frames.prices.as_ref(),
                    ));
                }
            }
            Item::TurnStarted => self.in_turn = true,
            Item::TurnEnded(_) => {
                (self.in_turn, self.turns_ended) = (false, self.turns_ended + 1);
                self.end_retry(false, out);
                self.early.retain(|early| early.turn > entry.turn);
                let gauge = self.gauge.take();
                if let (Some((used, size)), cost @ Some(_)) =
                    (gauge, self.tail().and_then(|tail| tail.replay.cost()))
                {
                    out.update(Update::Usage { used, size, cost });
                }
            }
            _ => {}
        }
    }

    fn end_retry(&mut self, worked: bool, out: &mut Outbox<'_>) {
        if let Some(retry) = self.retry.take() {
            out.update(frames::retry_ended(&retry, worked));
        }
    }
}
