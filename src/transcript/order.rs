//! Puts what happened during a call after that call.

use std::collections::{HashMap, HashSet, VecDeque};

use crate::json::Json;
use crate::{Block, Call, CallResult, Entry, Item, Session, Summary};

/// The most entries that wait for a call to settle.
const MOST_HELD: usize = 1024;

/// Reorders a walk for a view that shows each call once, with its result. The calls that a program
/// made then follow the program, and a subagent follows the call that started it. It does no I/O.
#[derive(Default)]
pub struct ReadingOrder {
    ready: VecDeque<Entry>,
    held: Vec<Entry>,
    /// The model's own calls that are running.
    open: HashSet<String>,
    /// Children that no entry has announced yet, the earliest last.
    expected: Vec<Summary>,
    announced: HashSet<String>,
    labels: HashMap<String, String>,
}

impl ReadingOrder {
    /// An order that also announces the subagents whose logs lie beside the session's. Logs before
    /// V3 do not mention them, and a migrated one does so only at its end.
    pub fn new(session: &Session<'_>) -> Self {
        Self::expecting(subagents(session))
    }

    pub(crate) fn expecting(mut children: Vec<Summary>) -> Self {
        children.reverse();
        let labels =
            children.iter().filter_map(|child| Some((child.id.clone(), child.label.clone()?)));
        Self { labels: labels.collect(), expected: children, ..Self::default() }
    }

    /// Takes the walk's next entry.
    pub fn push(&mut self, mut entry: Entry) {
        if matches!(&entry.item, Item::CallSettled(..) | Item::TurnEnded(_)) {
            while let Some(child) = self.expected.pop_if(|child| child.created_at <= entry.time) {
                let item = Item::Subagent { id: child.id, label: None };
                self.push(Entry { time: child.created_at, item, ..entry });
            }
        }
        let waits = match &mut entry.item {
            Item::Subagent { id, .. } if !self.announced.insert(id.clone()) => return,
            Item::Subagent { id, label } => {
                *label = label.take().or_else(|| self.labels.remove(id));
                true
            }
            Item::CallStarted(call) if call.parent.is_none() => {
                self.open.insert(call.id.clone());
                false
            }
            Item::CallSettled(call, _) if call.parent.is_some() => true,
            Item::CallSettled(call, result) => {
                self.open.remove(&call.id);
                let is_last = self.open.is_empty();
                let own = self.held.extract_if(.., |held| is_last || is_from(held, call, result));
                let own: Vec<_> = own.collect();
                self.ready.push_back(entry);
                return self.ready.extend(own);
            }
            _ => false,
        };
        if waits && !self.open.is_empty() && self.held.len() < MOST_HELD {
            self.held.push(entry);
        } else {
            if waits {
                self.ready.extend(self.held.drain(..));
            }
            self.ready.push_back(entry);
        }
    }

    /// The next entry to show. A finished walk settles every call, so nothing stays behind.
    pub fn pop(&mut self) -> Option<Entry> {
        self.ready.pop_front()
    }
}

pub(crate) fn subagents(session: &Session<'_>) -> Vec<Summary> {
    Summary::new(session.header(), session.path().map(Into::into)).subagents()
}

/// The log does not tie a subagent to its call, but the call names it by its task or its id.
fn is_from(held: &Entry, call: &Call, result: &CallResult) -> bool {
    match &held.item {
        Item::CallSettled(nested, _) => nested.parent.as_ref() == Some(&call.id),
        Item::Subagent { id, label } => {
            let task = Json::new(call.arguments.as_bytes()).get("description");
            label.as_ref().is_some_and(|label| task.is(label))
                || Block::text_of(&result.content).contains(id.as_str())
        }
        _ => false,
    }
}
