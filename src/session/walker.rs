//! The walk itself. It does no I/O, so files, pipes and live logs share it.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use super::calls::Calls;
use super::entry::{Call, CallResult, Compaction, Entry, Item, Prompt, Purpose, Reply, Request};
use super::ids::UniqueIds;
use super::meter::Meter;
use crate::event::{self, Body, Event, Header, Route, Step, ToolResult, TurnEnd, Usage};
use crate::{Finding, FindingCode};

/// Unknown event types are each reported once, up to this many.
const MOST_UNKNOWN_TYPES: usize = 32;

/// Where a log's inherited events end.
enum Cut {
    /// V0 and V1 give the seq in the header.
    At(u64),
    /// Later formats promise a marker.
    AwaitingMarker,
    Passed,
}

pub(super) struct Walker {
    out: VecDeque<Entry>,
    time: i64,
    turn: u64,
    step: u64,
    in_turn: bool,
    cut: Cut,
    header_has_parent: bool,
    pub(super) calls: Calls,
    meter: Meter,
    compaction: Option<Compaction>,
    pub(super) ids: UniqueIds,
    unknown_types: HashSet<Box<str>>,
}

impl Walker {
    pub(super) fn new(header: &Header, findings: Vec<Finding>) -> Self {
        let mut walker = Self {
            out: VecDeque::new(),
            time: header.created_at,
            turn: 0,
            step: 0,
            in_turn: false,
            cut: match header.seed_length {
                Some(length) => Cut::At(length),
                None if header.is_seeded => Cut::AwaitingMarker,
                None => Cut::Passed,
            },
            header_has_parent: header.parent.is_some(),
            calls: Calls::default(),
            meter: Meter::default(),
            compaction: None,
            ids: UniqueIds::default(),
            unknown_types: HashSet::new(),
        };
        walker.calls.cwd = header.cwd.as_deref().map(Into::into);
        findings.into_iter().for_each(|finding| walker.emit(Item::Finding(finding)));
        walker
    }

    pub(super) fn pop(&mut self) -> Option<Entry> {
        self.out.pop_front()
    }

    pub(super) fn push(&mut self, step: Step) {
        match step {
            Step::Event(event) => self.event(event),
            Step::Finding(finding) => self.emit(Item::Finding(finding)),
        }
    }

    /// Closes what the end of the log leaves open, except the turn: that it has no end is a fact.
    pub(super) fn finish(&mut self) {
        self.end_attempt();
        self.abandon_calls();
        self.abandon_compaction();
        match self.cut {
            Cut::At(_) => self.fork_point(),
            Cut::AwaitingMarker => self.report(
                FindingCode::NoForkPoint,
                "the header says that the log has inherited events, but no marker ends them; all were counted as its own",
            ),
            Cut::Passed => {}
        }
    }

    fn event(&mut self, Event { seq, time, body, .. }: Event) {
        if matches!(self.cut, Cut::At(cut) if seq >= Some(cut)) {
            self.fork_point();
        }
        let before = std::mem::replace(&mut self.time, time);
        match body {
            Body::Other | Body::Surface { .. } => {}
            Body::Chunk(chunk) => {
                let failed = self.meter.chunk(chunk, time);
                self.failed_attempt(failed);
            }
            Body::TurnStart(turn) => self.start_turn(turn, before),
            Body::TurnEnd(end) => self.end_turn(*end),
            Body::StepStart { turn, step } => self.start_step(turn, step, before),
            Body::StepEnd | Body::RetryStarted => self.end_attempt(),
            Body::Prompt(message) => {
                let id = self.ids.claim(message.id.as_deref().unwrap_or_default(), "message");
                self.emit(Item::Prompt(Prompt { id, content: message.content }));
            }
            Body::Reply(reply) => self.reply(*reply),
            Body::Attempt(usage) => self.failed_attempt(usage.map(|usage| (*usage, time))),
            Body::Retry(retry) => {
                self.end_attempt();
                self.emit(Item::Retry(*retry));
            }
            Body::ToolCall(call) => {
                let call = self.calls.start(*call, time);
                self.emit(Item::CallStarted(call));
                let oldest = self.calls.overflow();
                self.give_up(oldest);
            }
            Body::ToolResult(result) => self.result(*result),
            Body::Route(route, window) => {
                self.end_attempt();
                self.meter.set_route(*route);
                window.into_iter().for_each(|window| self.emit(Item::ContextWindow(window)));
            }
            Body::CompactionStart { id, automatic } => self.start_compaction(&id, automatic),
            Body::CompactionSummary(record) => {
                let route = self.meter.route(record.route);
                self.request(Purpose::Compaction, route, record.usage.map(|usage| (usage, time)));
                if let Some(compaction) = &mut self.compaction {
                    compaction.summary = record.summary;
                }
            }
            Body::CompactionEnd { error } => self.end_compaction(error.map(Into::into)),
            Body::Marker { inherited } => {
                self.abandon_compaction();
                if inherited {
                    self.fork_point();
                }
            }
            Body::Title { title, source } => self.emit(Item::Title(title.into(), source)),
            Body::Todos(todos) => self.emit(Item::Plan(todos)),
            Body::WorkingDirectory(cwd) => self.calls.cwd = Some(cwd.into()),
            Body::Command(line) => self.emit(Item::Command(line.into())),
            Body::Subagent(child) => self.emit(Item::Subagent { id: child.0, label: child.1 }),
            Body::Label(label) => self.emit(Item::Label(label.into())),
            // The record is then an ancestor's, inherited with the rest.
            Body::ForkedFrom(_) if self.header_has_parent => {}
            Body::ForkedFrom(parent) => self.emit(Item::ForkedFrom(parent.into())),
            Body::Unknown(kind) => {
                if self.unknown_types.len() < MOST_UNKNOWN_TYPES
                    && self.unknown_types.insert(kind.clone())
                {
                    self.report(
                        FindingCode::UnknownEvent,
                        format!("events of the unknown type {kind:?} were skipped"),
                    );
                }
            }
        }
    }

    fn emit(&mut self, item: Item) {
        self.out.push_back(Entry { time: self.time, turn: self.turn, step: self.step, item });
    }

    fn report(&mut self, code: FindingCode, message: impl Into<String>) {
        self.emit(Item::Finding(code.saying(message)));
    }

    fn fork_point(&mut self) {
        self.end_attempt();
        self.cut = Cut::Passed;
        self.emit(Item::ForkPoint);
    }

    /// `before` is the time of the previous event.
    fn start_turn(&mut self, turn: Option<u64>, before: i64) {
        if self.in_turn {
            let now = std::mem::replace(&mut self.time, before);
            self.report(
                FindingCode::BrokenTurn,
                format!("turn {} has no end, and is taken as interrupted", self.turn),
            );
            self.end_turn(TurnEnd::interrupted());
            self.time = now;
        }
        (self.turn, self.step, self.in_turn) = (turn.unwrap_or(self.turn + 1), 0, true);
        self.emit(Item::TurnStarted);
        if turn.is_none() {
            self.report(
                FindingCode::BrokenTurn,
                format!("a turn has no usable number, and is taken as turn {}", self.turn),
            );
        }
    }

    fn end_turn(&mut self, end: TurnEnd) {
        self.end_attempt();
        self.abandon_calls();
        if std::mem::take(&mut self.in_turn) {
            self.emit(Item::TurnEnded(end));
        }
    }

    fn start_step(&mut self, turn: Option<u64>, step: u64, before: i64) {
        self.end_attempt();
        let unanswered = self.calls.abandon_step();
        if let Some(call) = unanswered.front() {
            let message = format!(
                "a {} call in turn {} has no result; its outcome is unknown",
                call.name, self.turn
            );
            self.report(FindingCode::BrokenCall, message);
        }
        self.give_up(unanswered);
        if !self.in_turn || turn > Some(self.turn) {
            self.start_turn(turn, before);
            self.report(
                FindingCode::BrokenTurn,
                format!("turn {} has no start, and begins with step {step}", self.turn),
            );
        }
        self.step = step;
        self.emit(Item::StepStarted);
    }

    fn reply(&mut self, reply: event::Reply) {
        let event::Reply { message, has_text, advertised, route, usage, interrupted } = reply;
        let streamed = self.meter.end_attempt().map(|(usage, _)| usage);
        let route = self.meter.route(route);
        let id = match message.id.is_some() || !message.content.is_empty() {
            true => self.ids.claim(message.id.as_deref().unwrap_or_default(), "message"),
            false => String::new(),
        };
        let has_calls = !advertised.is_empty();
        self.calls.advertise(advertised);
        self.emit(Item::Reply(Reply {
            id,
            content: message.content,
            route: Arc::clone(&route),
            interrupted,
            has_text,
            has_calls,
        }));
        self.request(Purpose::Reply, route, usage.or(streamed).map(|usage| (usage, self.time)));
    }

    fn end_attempt(&mut self) {
        let failed = self.meter.end_attempt();
        self.failed_attempt(failed);
    }

    fn failed_attempt(&mut self, sample: Option<(Usage, i64)>) {
        if sample.is_some() {
            self.request(Purpose::FailedAttempt, self.meter.route(None), sample);
        }
    }

    fn request(&mut self, purpose: Purpose, route: Arc<Route>, sample: Option<(Usage, i64)>) {
        if let Some((usage, time)) = sample {
            self.emit(Item::Request(Request {
                time,
                turn: self.turn,
                step: self.step,
                purpose,
                route,
                usage,
            }));
        }
    }

    fn result(&mut self, mut result: ToolResult) {
        let call = self.calls.settle(&result).unwrap_or_else(|| {
            let call = self.calls.reconstruct(std::mem::take(&mut result.call), self.time);
            if !result.is_closer() {
                self.report(
                    FindingCode::BrokenCall,
                    format!("a result in turn {} has no call, and is shown alone", self.turn),
                );
            }
            self.emit(Item::CallStarted(Arc::clone(&call)));
            call
        });
        self.emit(Item::CallSettled(call, CallResult::stored(result)));
    }

    fn abandon_calls(&mut self) {
        let open = self.calls.abandon();
        self.give_up(open);
    }

    fn give_up(&mut self, calls: impl IntoIterator<Item = Arc<Call>>) {
        for call in calls {
            self.emit(Item::CallSettled(call, CallResult::missing()));
        }
    }

    fn start_compaction(&mut self, stored_id: &str, automatic: bool) {
        self.end_attempt();
        self.abandon_compaction();
        let id = self.ids.claim(stored_id, "compaction");
        let compaction = Compaction { id, automatic, summary: Vec::new(), error: None };
        self.compaction = Some(compaction.clone());
        self.emit(Item::CompactionStarted(compaction));
    }

    fn end_compaction(&mut self, error: Option<String>) {
        if let Some(compaction) = self.compaction.take() {
            self.emit(Item::CompactionEnded(Compaction { error, ..compaction }));
        }
    }

    fn abandon_compaction(&mut self) {
        if self.compaction.is_some() {
            self.end_compaction(Some(
                "The session stopped before the compaction ended.".to_owned(),
            ));
        }
    }
}
