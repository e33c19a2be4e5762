//! The one error type.

use std::io;
use std::path::{Path, PathBuf};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job could not be done. Damage that reading can step over is a
/// [`Finding`](crate::Finding) instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Reading input or writing output failed.
    #[error(transparent)]
    Io(#[from] io::Error),

    /// Something went wrong with one file or directory.
    #[error("{}: {cause}", path.display())]
    At {
        /// The file or directory.
        path: PathBuf,
        /// What went wrong.
        cause: Box<Error>,
    },

    /// There is no directory where the root should be.
    #[error("no session root at {}", .0.display())]
    NoRoot(PathBuf),

    /// No session has this id, or an id that starts with it.
    #[error("no session {name:?} under {}", root.display())]
    NoSession {
        /// The id or prefix asked for.
        name: String,
        /// Where it was looked for.
        root: PathBuf,
    },

    /// The root holds no session with a turn in it.
    #[error("no conversation under {}", .0.display())]
    NoConversation(PathBuf),

    /// Several ids start with this prefix.
    #[error("{prefix:?} is the start of {} session ids: {}", candidates.len(), candidates.join(", "))]
    Ambiguous {
        /// The prefix asked for.
        prefix: String,
        /// The ids that start with it.
        candidates: Vec<String>,
    },

    /// The session has no turn with this number.
    #[error("there is no turn {turn}: the session's last is {last}")]
    NoTurn {
        /// The turn asked for.
        turn: u64,
        /// The last turn there is; 0 if there is none.
        last: u64,
    },

    /// A fork can be cut only where a turn has ended.
    #[error("turn {turn} {}; {}", if *.exists { "has not ended" } else { "does not exist" }, last_ended_turn(*.last_ended))]
    NoForkPoint {
        /// The turn asked for.
        turn: u64,
        /// Whether the turn has begun.
        exists: bool,
        /// The last turn that has ended; 0 if none has.
        last_ended: u64,
    },

    /// The harness would refuse a fork, as it refuses the part of the log to be copied.
    #[error("the log is damaged {}: {fault}", after_turn(*.last_sound))]
    DamagedSeed {
        /// What is wrong.
        fault: String,
        /// The last turn that is known to have ended before the damage; 0 if none is.
        last_sound: u64,
    },

    /// A range of turns is written wrongly.
    #[error("turns count from 1, and are written as 3, 2..5, 4.. or ..3")]
    BadTurns,

    /// An export may not go to this file; the text says why.
    #[error("not written, since {0}")]
    WouldHarmLog(&'static str),

    /// A fork would have a project directory that the harness does not take on this system.
    #[error("the session's directory, {0}, is a path of another system")]
    ForeignCwd(String),

    /// The input is something else; the text says what.
    #[error("not a session log: {0}")]
    NotALog(&'static str),

    /// The log is of a format that came after this release.
    #[error("the log is in format V{0}, newer than the V0 to V4 that this dsh-log reads")]
    NewerFormat(u64),

    /// A row is past the size limit.
    #[error("a row near byte {0} is over the limit of 256 MiB")]
    RowTooLong(u64),

    /// A frame is past the window limit.
    #[error("the zstd frame at byte {0} needs a window over the limit of 128 MiB")]
    WindowTooLarge(u64),

    /// A price table cannot be used; the text says why.
    #[error("not a usable price table: {0}")]
    BadPrices(String),

    /// A search pattern is no regular expression; the text says why.
    #[error("{0}")]
    BadPattern(String),

    /// A log is past the limit on damage.
    #[error("the log is over the limit of 250,000 damaged rows")]
    TooDamaged,

    /// A log changed between being read and being replaced.
    #[error("the log was written to during the repair, and was left as it is")]
    Changed,

    /// A repaired log failed its last check, and was not put in place; the text says how.
    #[error("the repaired log would still be refused, so the log was left as it is: {0}")]
    StillDamaged(String),

    /// A root cannot be copied as it is; the text says why.
    #[error("the root needs a repair first: {0}")]
    NeedsRepair(String),

    /// A copy cannot go to this directory; the text says why.
    #[error("cannot convert into this directory: {0}")]
    BadDestination(&'static str),

    /// A harness process holds the session's lock.
    #[error("the session is open in a running harness")]
    Locked,
}

impl Error {
    /// The error without the path that it may be wrapped in.
    pub fn cause(&self) -> &Self {
        match self {
            Self::At { cause, .. } => cause,
            other => other,
        }
    }
}

fn last_ended_turn(turn: u64) -> String {
    match turn {
        0 => "no turn has ended yet".to_owned(),
        turn => format!("the last ended turn is {turn}"),
    }
}

fn after_turn(turn: u64) -> String {
    match turn {
        0 => "before the cut".to_owned(),
        turn => format!("after turn {turn}"),
    }
}

/// Names the file in an error that does not name one yet.
pub(crate) trait AtPath<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<Error>> AtPath<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|error| match error.into() {
            placed @ Error::At { .. } => placed,
            cause => Error::At { path: path.to_owned(), cause: Box::new(cause) },
        })
    }
}
