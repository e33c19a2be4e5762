//! Tool lifecycles: advertised by a reply, then started, then settled.

use std::collections::VecDeque;
use std::sync::Arc;

use super::entry::{Call, CallResult, Outcome};
use super::ids::UniqueIds;
use crate::event::{ToolCall, ToolResult, types};

/// Past this many open calls the oldest is given up, so that matching stays cheap.
const MOST_OPEN: usize = 4096;

#[derive(Default)]
pub(super) struct Calls {
    pub(super) cwd: Option<Arc<str>>,
    advertised: VecDeque<ToolCall>,
    /// Oldest first, which is the order that results come in.
    open: VecDeque<Arc<Call>>,
    pub(super) ids: UniqueIds,
}

impl Calls {
    pub(super) fn advertise(&mut self, mut calls: Vec<ToolCall>) {
        calls.truncate(MOST_OPEN);
        self.advertised = calls.into();
    }

    pub(super) fn start(&mut self, stored: ToolCall, time: i64) -> Arc<Call> {
        if stored.parent.is_none() {
            self.take_advertised(&stored.id);
        }
        let call = self.describe(stored, time, true);
        self.open.push_back(Arc::clone(&call));
        call
    }

    /// The open call that `result` answers.
    pub(super) fn settle(&mut self, result: &ToolResult) -> Option<Arc<Call>> {
        let ToolCall { id, parent, .. } = &result.call;
        let answered =
            |call: &Arc<Call>| call.stored_id == *id && call.parent.is_some() == parent.is_some();
        self.open.remove(self.open.iter().position(answered)?)
    }

    /// A call for a result that has none, from whatever else names it.
    pub(super) fn reconstruct(&mut self, named: ToolCall, time: i64) -> Arc<Call> {
        let stored = if named.parent.is_some() {
            named
        } else {
            self.take_advertised(&named.id).unwrap_or(named)
        };
        self.describe(stored, time, false)
    }

    /// The oldest call, if too many are open.
    pub(super) fn overflow(&mut self) -> Option<Arc<Call>> {
        (self.open.len() > MOST_OPEN).then(|| self.open.pop_front())?
    }

    /// Gives up the open calls, nested ones before the program that made them.
    pub(super) fn abandon(&mut self) -> Vec<Arc<Call>> {
        let mut open: Vec<_> = self.open.drain(..).collect();
        open.sort_by_key(|call| call.parent.is_none());
        open
    }

    /// Gives up the model's own open calls. A program's nested call may outlive its step.
    pub(super) fn abandon_step(&mut self) -> VecDeque<Arc<Call>> {
        if self.open.is_empty() {
            return VecDeque::new();
        }
        let (nested, own) = self.open.drain(..).partition(|call| call.parent.is_some());
        self.open = nested;
        own
    }

    fn take_advertised(&mut self, id: &str) -> Option<ToolCall> {
        self.advertised.remove(self.advertised.iter().position(|call| call.id == id)?)
    }

    fn describe(&mut self, stored: ToolCall, started_at: i64, was_started: bool) -> Arc<Call> {
        let parent = stored.parent.map(|parent| {
            let open = self.open.iter().rfind(|call| call.stored_id == parent);
            open.map_or(parent, |call| call.id.clone())
        });
        Arc::new(Call {
            id: self.ids.claim(&stored.id, "call"),
            name: if stored.name.is_empty() { "(unknown)".to_owned() } else { stored.name },
            arguments: stored.arguments,
            parent,
            cwd: self.cwd.clone(),
            started_at,
            was_started,
            stored_id: stored.id,
        })
    }
}

impl CallResult {
    pub(super) fn stored(result: ToolResult) -> Self {
        let outcome = match result.error_code.as_deref() {
            _ if !result.is_error => Outcome::Completed,
            Some(types::OUTCOME_UNKNOWN) => Outcome::Unknown,
            Some(types::NOT_STARTED) => Outcome::NotStarted,
            _ => Outcome::Failed,
        };
        let ToolResult { content, error_code, diffs, .. } = result;
        Self { outcome, content, error_code, diffs, is_stored: true }
    }

    pub(crate) fn missing() -> Self {
        let error_code = Some(types::OUTCOME_UNKNOWN.to_owned());
        Self {
            outcome: Outcome::Unknown,
            content: Vec::new(),
            error_code,
            diffs: None,
            is_stored: false,
        }
    }
}
