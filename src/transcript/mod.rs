//! The walk, arranged for reading: what the terminal's view and every export have in common.

mod call;
mod diff;
mod order;

use std::str::FromStr;

pub use call::CallView;
pub use diff::{Change, DiffLine, FileDiff};
pub use order::ReadingOrder;
pub(crate) use order::subagents;

use crate::{Compaction, Error, Result, Retry, TurnEnd};

/// A range of turns, written `3`, `2..5`, `4..` or `..3`. Both ends are in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Turns {
    first: u64,
    last: u64,
}

impl Turns {
    /// The whole session.
    pub const ALL: Self = Self { first: 1, last: u64::MAX };

    /// Whether an entry with this [`turn`](crate::Entry::turn) is in the range. What comes before
    /// the first turn goes with it.
    pub fn contains(self, turn: u64) -> bool {
        (self.first..=self.last).contains(&turn.max(1))
    }

    /// The last turn of the range, unless it is open-ended.
    pub fn last(self) -> Option<u64> {
        Some(self.last).filter(|&last| last < u64::MAX)
    }

    /// Refuses a range that begins after `last`, the session's last turn.
    pub fn check(self, last: u64) -> Result<()> {
        match self == Self::ALL || self.first <= last {
            true => Ok(()),
            false => Err(Error::NoTurn { turn: self.first, last }),
        }
    }
}

impl Default for Turns {
    fn default() -> Self {
        Self::ALL
    }
}

impl FromStr for Turns {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (first, last) = text.split_once("..").unwrap_or((text, text));
        let end = |end: &str, open| if end.is_empty() { Some(open) } else { end.parse().ok() };
        match (end(first, 1), end(last, u64::MAX)) {
            (Some(first @ 1..), Some(last)) if first <= last && !text.is_empty() => {
                Ok(Self { first, last })
            }
            _ => Err(Error::BadTurns),
        }
    }
}

impl TurnEnd {
    /// Whether the agent finished its work.
    pub fn is_completed(&self) -> bool {
        self.kind == "completed"
    }

    /// Such as `completed` or `aborted: user`.
    pub fn describe(&self) -> String {
        match &self.detail {
            Some(detail) => format!("{}: {detail}", self.kind),
            None => self.kind.clone(),
        }
    }
}

impl Retry {
    /// One line for a transcript.
    pub fn describe(&self) -> String {
        format!("Request failed, retry {}: {}", self.number, self.failure)
    }
}

impl Compaction {
    /// One line for a transcript, once it has ended.
    pub fn describe(&self) -> String {
        match (&self.error, self.automatic) {
            (Some(error), _) => format!("Compaction failed: {error}"),
            (None, true) => "Context compacted".to_owned(),
            (None, false) => "Context compacted on request".to_owned(),
        }
    }
}

/// What a transcript says at an [`Item::ForkPoint`](crate::Item::ForkPoint).
pub const FORK_POINT: &str = "Fork point: all above was copied from an earlier session";
/// What a transcript says of a last turn that has no end.
pub const UNFINISHED: &str = "no end: still running, or the harness was killed";
