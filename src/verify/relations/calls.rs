//! A call is asked for, started and settled, all in one step; so are a program's nested calls.

use std::collections::VecDeque;

use foldhash::HashMap;
use serde_json::json;

use super::Walk;
use crate::json::hash;
use crate::verify::Code;
use crate::verify::defect::{Cure, Defect, quote};
use crate::verify::examine::message::result_id_paths;
use crate::verify::row::{Call, Dispatch, Message, Outcome, Row};

struct Pending<'a> {
    call: &'a Call,
    /// The row of the message that asked for it.
    message: usize,
    started: Option<u64>,
}

/// A call whose step ended without its result.
struct Abandoned {
    /// The defect that says so.
    defect: usize,
    step_end: usize,
    message: usize,
}

struct Nested<'a> {
    dispatch: &'a Dispatch,
    row: usize,
    settled: bool,
}

#[derive(Default)]
pub(super) struct Calls<'a> {
    pending: VecDeque<Pending<'a>>,
    abandoned: HashMap<(Option<u64>, Option<u64>, &'a str), Abandoned>,
    nested: HashMap<u64, Nested<'a>>,
    /// The row of each call's result, by the hash of its id, unless a nested call came after it.
    results: HashMap<u64, usize>,
}

impl Calls<'_> {
    pub(super) fn is_waiting(&self, message: usize) -> bool {
        self.pending.iter().any(|pending| pending.message == message)
    }
}

impl<'a> Walk<'a> {
    pub(super) fn advertise(&mut self, calls: &'a [Call]) {
        let pending = &self.calls.pending;
        if let Some(call) =
            calls.iter().find(|call| pending.iter().any(|pending| pending.call.id == call.id))
        {
            self.refuse(
                Code::CallId,
                format!("a reply asks for the call {} again", quote(&call.id)),
                Cure::RenameCalls,
            );
        }
        self.calls.pending.extend(calls.iter().map(|call| Pending {
            call,
            message: self.index,
            started: None,
        }));
    }

    /// Moves a call or result that came after the end of its step back into it.
    fn recall(&mut self, row: &Row, id: &'a str, settles: bool) -> Option<usize> {
        let key = (row.turn, row.step, id);
        let &Abandoned { defect, step_end, message } =
            self.calls.abandoned.get(&key).filter(|_| !self.turns.holds(row))?;
        if settles {
            self.defects[defect] = None;
            self.calls.abandoned.remove(&key);
        }
        self.refuse(
            Code::OutsideStep,
            format!("the call {} goes on after its step has ended", quote(id)),
            Cure::MoveBefore(step_end),
        );
        Some(message)
    }

    pub(super) fn call(&mut self, row: &Row, call: &'a Call) {
        if self.recall(row, &call.id, false).is_some() {
            return;
        }
        self.need_step(row);
        let pending = &mut self.calls.pending;
        let waiting = |test: &dyn Fn(&Call) -> bool| {
            pending.iter().position(|other| other.started.is_none() && test(other.call))
        };
        let found = waiting(&|asked| asked.id == call.id)
            .or_else(|| waiting(&|asked| asked.digest == call.digest));
        let id = || quote(&call.id);
        if let Some(asked) = found.map(|position| &mut pending[position]) {
            asked.started = Some(self.seq);
            if asked.call.id != call.id || asked.call.digest != call.digest {
                let cure = Cure::MatchCall(asked.message, asked.call.id.clone());
                self.refuse(
                    Code::UnmatchedCall,
                    format!("the call {} differs from what the reply asked for", id()),
                    cure,
                );
            }
        } else if pending.iter().any(|other| other.call.id == call.id) {
            self.refuse(
                Code::UnmatchedCall,
                format!("the call {} starts twice", id()),
                Cure::Retire,
            );
        } else {
            pending.push_back(Pending { call, message: self.index, started: Some(self.seq) });
            let asks = |next: &Row| {
                next.message()
                    .is_some_and(|message| message.calls().iter().any(|asked| asked.id == call.id))
            };
            let cure = self
                .upcoming()
                .next()
                .filter(|(_, next)| asks(next))
                .map_or(Cure::Advertise, |(next, _)| Cure::PullUp(next));
            self.refuse(Code::UnmatchedCall, format!("no reply asks for the call {}", id()), cure);
        }
    }

    /// Gives the row of the message that asked for the call.
    pub(super) fn settle(
        &mut self,
        row: &Row,
        message: &Message,
        outcome: &'a Outcome,
    ) -> Option<usize> {
        if let Some(message) = self.recall(row, &outcome.call, true) {
            return Some(message);
        }
        let id = || quote(&outcome.call);
        let cited =
            message.sources.as_ref().and_then(|sources| self.numbering.resolve(sources.first()?.0));
        let pending = &self.calls.pending;
        let by_id = pending.iter().position(|other| other.call.id == outcome.call);
        let found = by_id
            .or_else(|| pending.iter().position(|other| cited.is_some() && other.started == cited));
        let Some(asked) = found.and_then(|position| self.calls.pending.remove(position)) else {
            self.refuse(
                Code::UnmatchedCall,
                format!("a result answers the call {}, which is not waiting for one", id()),
                Cure::IntoNote,
            );
            return None;
        };
        if !self.turns.holds(row) {
            self.misplaced(row, true);
        }
        if by_id.is_none() {
            let edits =
                result_id_paths(self.header.version).map(|path| (path, Some(json!(asked.call.id))));
            self.refuse(
                Code::UnmatchedCall,
                format!("a result cites one call, but names the call {}", id()),
                Cure::Edit(edits.into()),
            );
        } else if asked.started.is_none() && !outcome.not_started {
            let starts = |next: &Row| matches!(&next.kind, crate::verify::row::Kind::Call(call) if call.id == outcome.call);
            let start = self.upcoming().next().filter(|(_, next)| starts(next));
            let cure = start.map_or_else(
                || Cure::StartCall(asked.message, outcome.call.clone()),
                |(next, _)| Cure::PullUp(next),
            );
            self.refuse(
                Code::UnmatchedCall,
                format!("the call {} has a result, but never started", id()),
                cure,
            );
        }
        self.calls.results.insert(hash(&outcome.call), self.index);
        Some(asked.message)
    }

    pub(super) fn abandon_calls(&mut self) {
        let (turn, step) = self.turns.place();
        while let Some(Pending { call, message, started }) = self.calls.pending.pop_front() {
            let abandoned = Abandoned { defect: self.defects.len(), step_end: self.index, message };
            self.calls.abandoned.insert((Some(turn), Some(step), &call.id), abandoned);
            let cure = Cure::Settle { id: call.id.clone(), turn, step, started };
            self.refuse(
                Code::CallWithoutResult,
                format!("the step ends, but the call {} has no result", quote(&call.id)),
                cure,
            );
        }
    }

    pub(super) fn dispatch(&mut self, dispatch: &'a Dispatch) {
        let root = hash(&dispatch.root);
        if self.turns.is_in_turn() {
            self.calls.results.remove(&root);
        }
        self.need_turn_behind(self.calls.results.get(&root).copied());
        let nested = &mut self.calls.nested;
        let has_parent = dispatch.parent.is_none_or(|parent| {
            nested.get(&parent).is_some_and(|parent| parent.dispatch.root == dispatch.root)
        });
        let own = Nested { dispatch, row: self.index, settled: !dispatch.starts };
        let (message, cure) = match nested.insert(dispatch.id, own) {
            Some(_) if dispatch.starts => {
                ("a nested call has the id of an earlier one", Cure::RenameDispatch)
            }
            None if !dispatch.starts => {
                ("a nested call ends without having started", Cure::StartDispatch)
            }
            Some(start) if start.settled => ("a nested call ends twice", Cure::RenameDispatch),
            Some(start) if start.dispatch.digest != dispatch.digest => {
                let members =
                    &["data.rootCallId", "data.parentCallId", "data.name", "data.arguments"];
                ("the end of a nested call differs from its start", Cure::Copy(start.row, members))
            }
            _ if !has_parent => (
                "a nested call's parent is not of the same program",
                Cure::set("data.parentCallId", &*dispatch.root),
            ),
            _ => return,
        };
        self.report(Defect::new(Code::NestedCall, message, cure));
    }
}
