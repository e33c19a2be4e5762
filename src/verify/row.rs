//! The little that the ordered checks need to know of each row.

use super::defect::Defect;
use super::numbering::Spans;
use super::stream::{Piece, Said};

pub(crate) struct Row {
    pub(crate) seq: Option<u64>,
    /// How many events it stands for.
    pub(crate) length: u64,
    /// Of its bytes, to know it if it comes again.
    pub(super) digest: u64,
    pub(super) byte: u64,
    pub(super) turn: Option<u64>,
    pub(super) step: Option<u64>,
    pub(super) kind: Kind,
    /// The harness stops reading here, as it does at a line that is not JSON.
    pub(super) unreadable: bool,
    /// What is wrong with the row taken alone.
    pub(crate) defects: Box<[Defect]>,
}

/// Ids and other values that are only compared are kept as digests.
pub(super) enum Kind {
    Other,
    /// A record that a resume adds without being asked.
    Setting,
    TurnStart,
    TurnEnd(Ending),
    StepStart,
    StepEnd,
    Chunk(Piece),
    Attempt,
    Message(Box<Message>),
    Call(Box<Call>),
    Request(Box<Request>),
    RequestContext,
    Dispatch(Box<Dispatch>),
    Retry(Box<Retry>),
    Compaction(Box<Compaction>),
    Title(Box<Title>),
    CommandRun(u64),
    CommandDone {
        id: u64,
        source: Option<u64>,
    },
    Offload(Box<[(u64, Vec<u64>)]>),
    Splice(Box<Splice>),
    Seed {
        inherited: bool,
    },
    /// A delivery marker of the log's own format that names another session.
    ForeignDelivery,
    Catalog(u64),
}

#[derive(PartialEq)]
pub(super) enum Ending {
    Interrupted,
    Failed(Box<str>),
    Other,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    System,
    Developer,
    Human,
    Injected,
    Assistant,
    Tool,
}

pub(super) struct Message {
    pub(super) role: Role,
    pub(super) id: u64,
    pub(super) is_empty: bool,
    pub(super) replaces: Option<(u64, u64)>,
    pub(super) sources: Option<Spans>,
    /// Whether each image has been offloaded, with its attachment's id.
    pub(super) images: Vec<(bool, Box<str>)>,
    pub(super) files: Vec<Box<str>>,
    /// What is wrong with it for as long as it is in the model's context.
    pub(super) rejected: Vec<Defect>,
    pub(super) detail: Detail,
}

pub(super) enum Detail {
    None,
    Reply {
        calls: Vec<Call>,
        said: Option<Said>,
    },
    Result(Outcome),
    Checkpoint(Owner),
    /// The `headerSeq`, and the tools that are added.
    Additions(u64, Vec<u64>),
}

pub(super) struct Call {
    pub(super) id: Box<str>,
    /// Of its name and arguments.
    pub(super) digest: u64,
}

pub(super) struct Outcome {
    pub(super) call: Box<str>,
    /// Of everything but the content, which alone a replacement may change.
    pub(super) digest: u64,
    /// It has the one form that may settle a call that never started.
    pub(super) not_started: bool,
    /// It was made up by a resume, to close an open turn.
    pub(super) synthetic: bool,
}

pub(super) struct Request {
    pub(super) provider: u64,
    /// The system prompt, in formats that keep it here; `None` if it is empty.
    pub(super) system: Option<u64>,
    /// The tools that are fully defined.
    pub(super) tools: Vec<u64>,
}

pub(super) struct Dispatch {
    pub(super) starts: bool,
    pub(super) id: u64,
    pub(super) root: Box<str>,
    pub(super) parent: Option<u64>,
    pub(super) digest: u64,
}

pub(super) struct Retry {
    pub(super) started: bool,
    pub(super) id: u64,
    pub(super) number: u64,
    pub(super) provider: u64,
    pub(super) policy: u64,
}

/// What ties the records of one compaction together.
#[derive(Clone, PartialEq)]
pub(super) struct Owner {
    pub(super) id: Option<String>,
    pub(super) command: Option<String>,
}

pub(super) struct Compaction {
    pub(super) stage: Stage,
    pub(super) owner: Owner,
    pub(super) range: (u64, u64),
    pub(super) shadowed: Spans,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    Start,
    Summary,
    End { failed: bool },
    Prune,
}

pub(super) struct Title {
    pub(super) cited: Vec<u64>,
    pub(super) by_user: bool,
    pub(super) is_request: bool,
}

pub(super) struct Splice {
    pub(super) next_turn: bool,
    pub(super) start: u64,
    pub(super) removed: u64,
    pub(super) inserted: Vec<u64>,
}

impl Row {
    pub(super) fn message(&self) -> Option<&Message> {
        match &self.kind {
            Kind::Message(message) => Some(message),
            _ => None,
        }
    }

    pub(super) fn outcome(&self) -> Option<&Outcome> {
        match &self.message()?.detail {
            Detail::Result(outcome) => Some(outcome),
            _ => None,
        }
    }

    /// Where in the conversation it claims to be. A replacement keeps the place of what it replaces.
    pub(super) fn place(&self) -> Option<(u64, Option<u64>)> {
        let counts = !matches!(self.kind, Kind::Other)
            && self.message().is_none_or(|message| message.replaces.is_none());
        Some((self.turn.filter(|_| counts)?, self.step))
    }
}

impl Message {
    pub(super) fn calls(&self) -> &[Call] {
        match &self.detail {
            Detail::Reply { calls, .. } => calls,
            _ => &[],
        }
    }
}
