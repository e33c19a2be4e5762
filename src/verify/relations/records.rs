//! The records around the conversation: retries, titles, commands, the inbox and the seed.

use foldhash::{HashMap, HashSet};
use serde_json::json;

use super::Walk;
use crate::verify::defect::{Cure, Defect};
use crate::verify::row::{Kind, Message, Request, Retry, Role, Row, Splice, Title};
use crate::verify::sequence::Placed;
use crate::verify::{Code, Effect};

type Place = (Option<u64>, Option<u64>);

#[derive(Default)]
pub(super) struct Records {
    provider: Option<u64>,
    /// The row of each `request/header`, by its seq.
    requests: HashMap<u64, usize>,
    /// The id and the last number of the retries of one step, provider and policy.
    chains: HashMap<(Place, u64, u64), (u64, u64)>,
    /// The retries that are yet to start, by id and number.
    scheduled: HashMap<(u64, u64), Place>,
    retry_ids: HashSet<u64>,
    prompts: Vec<u64>,
    commands: HashSet<u64>,
    command_seqs: HashSet<u64>,
    children: HashSet<u64>,
    /// The ids of the messages that wait for the next step, and for the next turn.
    inbox: [Vec<u64>; 2],
    pending: HashSet<u64>,
}

impl Records {
    pub(super) fn note_request(&mut self, seq: u64, row: usize, request: &Request) {
        self.provider = Some(request.provider);
        self.requests.insert(seq, row);
    }
}

impl Walk<'_> {
    /// The position of the first row that is the session's own.
    pub(super) fn cut(&mut self, kept: &[Placed]) -> usize {
        let marker = kept.iter().rposition(|placed| {
            matches!(self.rows[placed.row].kind, Kind::Seed { inherited: true })
        });
        let stored = kept.last().map_or(0, |last| last.seq + last.length);
        let defect = match (self.header.seed_length, self.header.seeded, marker) {
            (Some(length), ..) if length > stored => Some(
                Defect::new(
                    Code::Seed,
                    format!("the log inherits {length} events, but has only {stored}"),
                    Cure::Rewrite,
                )
                .lossy(true),
            ),
            (_, true, None) => Some(Defect::new(
                Code::Seed,
                "nothing marks where the inherited events end",
                Cure::MarkSeed,
            )),
            (_, false, Some(_)) => Some(Defect::new(
                Code::Seed,
                "the header denies that events were inherited",
                Cure::set("isSeeded", true),
            )),
            _ => None,
        };
        self.defects.push(defect);
        match self.header.seed_length {
            Some(length) => kept
                .iter()
                .position(|placed| placed.seq + placed.length > length)
                .unwrap_or(kept.len()),
            None => marker.unwrap_or(if self.header.seeded { kept.len() } else { 0 }),
        }
    }

    pub(super) fn foreign_delivery(&mut self) {
        if !(self.inherited && self.header.has_parent) {
            let cure = Cure::set("data.sessionId", self.header.id.clone());
            self.refuse(Code::BadReference, "a delivery marker names another session", cure);
        }
    }

    pub(super) fn catalog(&mut self, child: u64) {
        if !self.inherited && !self.records.children.insert(child) {
            self.refuse(Code::BadReference, "a subagent is catalogued twice", Cure::Retire);
        }
    }

    pub(super) fn retry(&mut self, row: &Row, retry: &Retry) {
        let (records, place) = (&mut self.records, (row.turn, row.step));
        let fits = if retry.started {
            records.scheduled.remove(&(retry.id, retry.number)) == Some(place)
        } else {
            let (chain, (turn, step)) = ((place, retry.provider, retry.policy), self.turns.place());
            let follows = match records.chains.get(&chain) {
                Some(&(id, last)) => id == retry.id && retry.number == last + 1,
                None => retry.number == 1 && !records.retry_ids.contains(&retry.id),
            };
            let fits = follows
                && self.turns.is_in_turn()
                && place == (Some(turn), Some(step))
                && records.provider == Some(retry.provider);
            if fits {
                records.chains.insert(chain, (retry.id, retry.number));
                records.scheduled.insert((retry.id, retry.number), place);
                records.retry_ids.insert(retry.id);
            }
            fits
        };
        if !fits {
            self.refuse(
                Code::BadReference,
                "a retry does not follow on from its request and the retries before it",
                Cure::Retire,
            );
        }
    }

    pub(super) fn title(&mut self, title: &Title) {
        let prompts = &self.records.prompts;
        let mut cited: Vec<_> =
            title.cited.iter().filter_map(|&seq| self.numbering.resolve(seq)).collect();
        cited.retain(|seq| prompts.binary_search(seq).is_ok());
        cited.sort_unstable();
        cited.dedup();
        if cited.len() == title.cited.len() && cited.is_empty() == title.by_user {
            return;
        }
        let cure = match prompts.first() {
            _ if title.is_request => Cure::Retire,
            Some(first) if !title.by_user => Cure::set("data.messageSeqs", json!([first])),
            _ => Cure::Edit(vec![
                ("data.messageSeqs", Some(json!([]))),
                ("data.source", Some(json!({"kind": "user"}))),
            ]),
        };
        self.refuse(
            Code::BadReference,
            "a title does not cite the prompts that it was made from",
            cure,
        );
    }

    pub(super) fn command_run(&mut self, id: u64) {
        self.records.command_seqs.insert(self.seq);
        if !self.records.commands.insert(id) {
            self.refuse(
                Code::BadReference,
                "a command has the id of an earlier one",
                Cure::set("data.commandId", format!("repaired-{}", self.seq)),
            );
        }
    }

    pub(super) fn command_done(&mut self, id: u64, source: Option<u64>) {
        self.records.command_seqs.insert(self.seq);
        let is_event = |seq| {
            self.numbering.resolve(seq).is_some_and(|seq| !self.records.command_seqs.contains(&seq))
        };
        if !self.records.commands.contains(&id) {
            self.refuse(Code::BadReference, "a command ends that was never run", Cure::Retire);
        } else if !source.is_none_or(is_event) {
            self.refuse(
                Code::BadReference,
                "a command cites no earlier event",
                Cure::unset("data.sourceEventSeq"),
            );
        }
    }

    pub(super) fn additions(&mut self, header: u64, tools: &[u64]) {
        let request =
            self.numbering.resolve(header).and_then(|seq| self.records.requests.get(&seq));
        let defines = |row: &usize| match &self.rows[*row].kind {
            Kind::Request(request) => tools
                .iter()
                .all(|tool| request.tools.iter().filter(|name| *name == tool).count() == 1),
            _ => false,
        };
        if !request.is_some_and(defines) {
            // The harness announces the tools again when they differ from those it has announced.
            let cure = Cure::Edit(vec![
                ("data.headerSeq", None),
                ("data.message.content", Some(json!([]))),
            ]);
            self.refuse(
                Code::BadReference,
                "tools are announced that their request does not define",
                cure,
            );
        }
    }

    pub(super) fn splice(&mut self, splice: &Splice) {
        let Records { inbox, pending, .. } = &mut self.records;
        let queue = &mut inbox[usize::from(splice.next_turn)];
        let start = splice.start.min(queue.len() as u64);
        let removed = if splice.removed == u64::MAX {
            0
        } else {
            splice.removed.min(queue.len() as u64 - start)
        };
        for id in queue
            .splice(start as usize..(start + removed) as usize, splice.inserted.iter().copied())
        {
            pending.remove(&id);
        }
        let repeated = splice
            .inserted
            .iter()
            .enumerate()
            .filter(|&(_, &id)| !pending.insert(id))
            .map(|(index, _)| index)
            .last();
        let (message, cure) = if (start, removed) != (splice.start, splice.removed) {
            let edits = vec![
                ("data.start", Some(json!(start))),
                ("data.removedCount", Some(json!(removed))),
            ];
            ("a change to the queue of prompts reaches past its end", Cure::Edit(edits))
        } else if let Some(index) = repeated {
            ("a prompt is queued twice", Cure::RenameQueued(index))
        } else {
            return;
        };
        self.report(Defect::new(Code::Inbox, message, cure).effect(Effect::NoResume));
    }

    /// Takes note of a user's or a plugin's message, which must have left the inbox by now.
    pub(super) fn deliver(&mut self, message: &Message) {
        if message.role == Role::Human {
            self.records.prompts.push(self.seq);
        }
        if !self.records.pending.contains(&message.id) {
            return;
        }
        let claims = |row: &Row| matches!(&row.kind, Kind::Splice(splice) if splice.removed > 0);
        let rest_of_turn = self
            .upcoming()
            .take_while(|(_, row)| !matches!(row.kind, Kind::TurnStart | Kind::StepEnd));
        if rest_of_turn.into_iter().any(|(_, row)| claims(row)) {
            return;
        }
        self.records.pending.remove(&message.id);
        for (queue, target) in [(0, "next-step"), (1, "next-turn")] {
            if let Some(start) = self.records.inbox[queue].iter().position(|&id| id == message.id) {
                let cure = Cure::Insert(
                    "agent/inbox/spliced",
                    json!({"target": target, "start": start, "removedCount": 1, "inserted": []}),
                );
                let defect = Defect::new(
                    Code::Inbox,
                    "a prompt has run but is still queued, so a resume may run it again",
                    cure,
                );
                self.report(defect.effect(Effect::Harmless));
            }
        }
    }
}
