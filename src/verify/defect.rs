//! What the checks hand to the report and to `repair`: a fault, with what it takes to put it right.

use std::ops::Range;

use serde_json::Value;

use super::shape::Violation;
use super::{Code, Effect, Remedy};

#[derive(Clone)]
pub(crate) struct Defect {
    pub(crate) code: Code,
    pub(crate) effect: Effect,
    pub(crate) message: String,
    pub(crate) cure: Cure,
    /// Whether the cure, or the damage itself, loses some of the conversation.
    pub(crate) lossy: bool,
    /// The index of the row, or of the one after damaged bytes. `None` for the header or the file.
    pub(crate) row: Option<usize>,
    /// The place in the file, if it is not the row's.
    pub(crate) byte: Option<u64>,
}

/// The rule that puts a defect right, with what the check learnt on the way.
/// Seqs in it are those of the log once its rows are in order.
#[derive(Clone)]
pub(crate) enum Cure {
    /// There is none.
    Impossible,
    /// Writing the rows out again, numbered afresh, is enough.
    Rewrite,
    /// The user must name a directory.
    ChooseCwd,
    /// The user may fork the session at this turn.
    Fork(u64),
    MakeHeader,
    MarkSeed,
    Mend(Violation),
    /// Members to set, or with `None` to remove. A path has dots between its keys.
    Edit(Vec<(&'static str, Option<Value>)>),
    /// Members to take from another row.
    Copy(usize, &'static [&'static str]),
    /// An event to put before the row: its type and data.
    Insert(&'static str, Value),
    /// The row goes before this one.
    MoveBefore(usize),
    /// This row comes before the defect's.
    PullUp(usize),
    /// Keep the row as a record that the harness ignores, where the format has those.
    Retire,
    Remove,
    /// Put all of a result's blocks into one `tool-result` block.
    Rewrap,
    /// Take all but the content from the result in that row.
    Reprune(usize),
    RenameCalls,
    RenameDispatch,
    /// Give the queued message with this index an id of its own.
    RenameQueued(usize),
    /// Add the message that asks for this call.
    Advertise,
    /// Add the `tool/call` for this id, from the message in that row.
    StartCall(usize, Box<str>),
    /// Make this `tool/call` that of the call with this id, in the message in that row.
    MatchCall(usize, Box<str>),
    StartDispatch,
    /// Add a result for the call with this id; if it was started, at that seq.
    Settle {
        id: Box<str>,
        turn: u64,
        step: u64,
        started: Option<u64>,
    },
    /// Keep what the message says as a plugin's note.
    IntoNote,
    /// The rows that hold the message's chunks; none if the stream is inside it.
    AlignStream(Range<usize>),
    ReplaceSurrogates,
    FillEmpty,
    DropAttachment(Box<str>),
}

impl Cure {
    pub(super) fn set(path: &'static str, value: impl Into<Value>) -> Self {
        Self::Edit(vec![(path, Some(value.into()))])
    }

    pub(super) fn unset(path: &'static str) -> Self {
        Self::Edit(vec![(path, None)])
    }
}

impl Defect {
    /// A defect for which the harness refuses the log.
    pub(super) fn new(code: Code, message: impl Into<String>, cure: Cure) -> Self {
        let message = message.into();
        Self { code, effect: Effect::Refused, message, cure, lossy: false, row: None, byte: None }
    }

    pub(super) fn at(self, row: usize) -> Self {
        Self { row: Some(row), ..self }
    }

    pub(super) fn effect(self, effect: Effect) -> Self {
        Self { effect, ..self }
    }

    pub(super) fn lossy(self, lossy: bool) -> Self {
        Self { lossy, ..self }
    }

    pub(crate) fn remedy(&self) -> Remedy {
        match self.cure {
            Cure::Fork(turn) => Remedy::Fork(turn),
            _ if self.effect == Effect::Harmless => Remedy::Unneeded,
            Cure::Impossible => Remedy::Impossible,
            Cure::ChooseCwd => Remedy::ChooseCwd,
            _ if self.lossy => Remedy::Lossy,
            _ => Remedy::Lossless,
        }
    }
}

/// Log text for a message: quoted, escaped and short.
pub(super) fn quote(text: &str) -> String {
    const LONGEST: usize = 100;
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
