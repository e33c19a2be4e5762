//! What reading had to skip or assume.

use std::fmt;

use serde::Serialize;

/// One thing that reading had to skip or assume. Reading went on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// What kind of thing it is.
    pub code: FindingCode,
    /// What was found, where, and what was done about it.
    pub message: String,
}

/// The kinds of [`Finding`]. In JSON each is its name in kebab case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FindingCode {
    /// The log ends in an incomplete write, as a live or killed session does.
    TornTail,
    /// A zstd frame is damaged.
    BadFrame,
    /// There are bytes between or after the frames.
    StrayBytes,
    /// The header shares its frame with events.
    SharedHeaderFrame,
    /// There is a byte order mark or a blank line.
    StrayWhitespace,
    /// A row is not an event.
    BadRow,
    /// The header is missing or repeated.
    BadHeader,
    /// The file holds only zero bytes.
    NoData,
    /// Rows are missing.
    Gap,
    /// Rows were written twice.
    RepeatedRows,
    /// Different rows have the same seq.
    SeqReused,
    /// An event has a type that is neither known nor marked ignorable.
    UnknownEvent,
    /// A turn lacks its start or its end.
    BrokenTurn,
    /// A call lacks its result, or a result its call.
    BrokenCall,
    /// The header calls the session a fork, but nothing marks where its own events begin.
    NoForkPoint,
    /// Another file also claims to be this session.
    OtherCopy,
    /// The log is not where its header says that it belongs.
    Misplaced,
}

impl FindingCode {
    /// Whether the log itself is harmed. The other findings are remarks on a log that reads whole.
    pub fn is_damage(self) -> bool {
        !matches!(
            self,
            Self::TornTail
                | Self::SharedHeaderFrame
                | Self::StrayWhitespace
                | Self::UnknownEvent
                | Self::BrokenTurn
                | Self::OtherCopy
                | Self::Misplaced
        )
    }

    pub(crate) fn saying(self, message: impl Into<String>) -> Finding {
        Finding { code: self, message: message.into() }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}
