//! The rows of a fork: what it must know of those that it copies, and those that it adds.

use serde::Serialize;
use serde_json::{Value, json};

use super::parse::{self, Parsed};
use super::{Body, Need, types};
use crate::json::{self, Cursor, Json};

const SPLICE: &str = "agent/inbox/spliced";
const DELIVERY: &str = "session-log-deepseek/delivery-accepted";
/// The lists of messages that wait for the agent.
const INBOXES: [&str; 2] = ["next-turn", "next-step"];

/// A row of the parent's log.
pub(crate) struct SeedRow {
    pub(crate) seq: Option<u64>,
    pub(crate) span: u32,
    pub(crate) time: i64,
    pub(crate) mark: Mark,
}

/// What a row means to a fork.
#[derive(Debug, PartialEq)]
pub(crate) enum Mark {
    Header,
    TurnStart(Option<u64>),
    TurnEnd,
    /// A message is appended to the conversation with the user's role.
    Input,
    /// One of the inboxes grows or shrinks by this many messages.
    Splice {
        inbox: usize,
        change: i64,
    },
    /// The log so far was uploaded with a request.
    Delivery,
    WorkingDirectory,
    /// An agent preset is chosen.
    Preset,
    /// No event at all.
    Bad,
    Other,
}

impl SeedRow {
    pub(crate) fn read(row: &[u8]) -> Self {
        let loose = |mark| Self { seq: None, span: 0, time: 0, mark };
        let event = match parse::row(row, &Need::Counts) {
            Parsed::Event(event) => event,
            Parsed::Header => return loose(Mark::Header),
            Parsed::Bad => return loose(Mark::Bad),
        };
        let mark = match event.body {
            Body::TurnStart(turn) => Mark::TurnStart(turn),
            Body::TurnEnd(_) => Mark::TurnEnd,
            Body::Prompt(_) => Mark::Input,
            Body::WorkingDirectory(_) => Mark::WorkingDirectory,
            Body::Other => unspoken(Json::new(row)),
            _ => Mark::Other,
        };
        Self { seq: event.seq, span: event.span, time: event.time, mark }
    }
}

impl Mark {
    /// After a turn's end, whether this row belongs to the next turn. The harness cuts here too.
    pub(crate) fn begins_next_turn(&self) -> bool {
        matches!(self, Self::TurnStart(_) | Self::Input | Self::Splice { .. })
    }
}

/// The mark of a row that says nothing to a transcript.
fn unspoken(row: Json<'_>) -> Mark {
    let mut kind = Json::default();
    Cursor::new(row.bytes()).members(|key, member| {
        if key == b"type" {
            kind = member.value();
            member.stop();
        }
    });
    match kind.text().as_deref() {
        Some(DELIVERY) => Mark::Delivery,
        Some("agent-preset/selected") => Mark::Preset,
        Some("user/message") if row.get("surfaceOp").is("append") => Mark::Input,
        Some(SPLICE) => {
            let [target, removed, inserted] =
                row.get("data").pick(["target", "removedCount", "inserted"]);
            let mut change = -removed.integer().unwrap_or_default();
            inserted.items(|_| change += 1);
            let inbox = INBOXES.iter().position(|inbox| target.is(inbox));
            inbox.map_or(Mark::Other, |inbox| Mark::Splice { inbox, change })
        }
        _ => Mark::Other,
    }
}

/// The state of the parent's log where the copy ends.
#[derive(Clone, Copy, Default)]
pub(crate) struct Seed {
    /// How many events were copied, and so the next seq.
    pub(crate) events: u64,
    /// The time of the last one.
    pub(crate) time: i64,
    /// How many messages wait in each inbox.
    pub(crate) queued: [u64; 2],
    pub(crate) changed_directory: bool,
    pub(crate) chose_preset: bool,
}

/// The session that a fork makes.
#[derive(Clone)]
pub(crate) struct Child {
    pub(crate) id: String,
    pub(crate) version: u64,
    pub(crate) created_at: i64,
    pub(crate) cwd: Option<String>,
    /// `cwd` is not the parent's.
    pub(crate) moved: bool,
    pub(crate) parent: String,
    /// The header names the parent.
    pub(crate) native: bool,
    pub(crate) agent_preset: Option<String>,
    pub(crate) title: Option<String>,
}

impl Child {
    /// The header row. Before V2 it holds the cut, so it is known only once the copy is made.
    pub(crate) fn header(&self, seed: &Seed) -> Vec<u8> {
        #[derive(Serialize)]
        #[serde(tag = "type", rename = "session", rename_all = "camelCase")]
        struct Row<'a> {
            version: u64,
            id: &'a str,
            created_at: i64,
            #[serde(skip_serializing_if = "Option::is_none")]
            cwd: Option<&'a str>,
            #[serde(skip_serializing_if = "Option::is_none")]
            parent_session: Option<&'a str>,
            #[serde(skip_serializing_if = "Option::is_none")]
            seed_length: Option<u64>,
            #[serde(skip_serializing_if = "Option::is_none")]
            is_seeded: Option<bool>,
            delegation_depth: u8,
            #[serde(skip_serializing_if = "Option::is_none")]
            agent_preset: Option<&'a str>,
        }
        let cancels = seed.queued.iter().filter(|&&count| count > 0).count() as u64;
        let row = Row {
            version: self.version,
            id: &self.id,
            created_at: self.created_at,
            cwd: self.cwd.as_deref(),
            parent_session: self.native.then_some(&self.parent),
            seed_length: self.header_holds_cut().then_some(seed.events + cancels),
            is_seeded: (!self.header_holds_cut()).then_some(true),
            delegation_depth: 0,
            agent_preset: self.agent_preset.as_deref(),
        };
        [json::encode(&row), vec![b'\n']].concat()
    }

    pub(crate) fn header_holds_cut(&self) -> bool {
        self.version < 2
    }

    /// A delivery marker as the child may hold it, if it has to change.
    ///
    /// The harness takes a marker for another session only under `parentSession`, and then ignores
    /// it. It also ignores one of an older format. V0 has no older format, so there the marker
    /// becomes the child's own and vouches for the first event alone.
    pub(crate) fn delivery(&self, row: Json<'_>) -> Option<Vec<u8>> {
        let format = row.get("data").get("sessionFormatVersion").count().unwrap_or_default();
        if self.native || format != self.version {
            return None;
        }
        Some(match format.checked_sub(1) {
            Some(older) => row.with(&["data", "sessionFormatVersion"], &json::encode(&older)),
            None => Json::new(&row.with(&["data", "sessionId"], &json::encode(&self.id)))
                .with(&["data", "throughSeq"], b"0"),
        })
    }

    /// The rows that follow the copy: the cut, with what must precede and follow it.
    pub(crate) fn ending(&self, seed: &Seed) -> Vec<u8> {
        let (mut rows, mut seq) = (String::new(), seed.events);
        let mut add = |kind: &str, time: i64, data: Value| {
            let flag = if kind == types::FORKED_FROM { r#","ignorable":true"# } else { "" };
            rows +=
                &format!(r#"{{"type":"{kind}","seq":{seq},"time":{time},"data":{data}{flag}}}"#);
            rows.push('\n');
            seq += 1;
        };
        // Or the child would run the parent's queued prompt. V0 refuses this after the cut.
        for (target, count) in INBOXES.into_iter().zip(seed.queued).filter(|inbox| inbox.1 > 0) {
            let cancel = json!({
                "target": target, "start": 0, "removedCount": count, "inserted": [], "outcome": "canceled",
            });
            add(SPLICE, seed.time, cancel);
        }
        let marker = if self.header_holds_cut() { json!({}) } else { json!({"inherited": true}) };
        add("session/end-seed", seed.time, marker);
        // An older log with a record of ours would never survive an upgrade.
        if !self.native && self.version >= 3 {
            add(types::FORKED_FROM, self.created_at, json!({"parent": self.parent}));
        }
        // An inherited change of directory would override the header.
        if self.moved && seed.changed_directory {
            add("working-directory/change", self.created_at, json!({"cwd": self.cwd}));
        }
        if let Some(title) = &self.title {
            let data = json!({"title": title, "messageSeqs": [], "source": {"kind": "user"}});
            add("session/title", self.created_at, data);
        }
        rows.into_bytes()
    }
}
