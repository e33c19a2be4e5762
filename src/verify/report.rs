//! What `verify` answers.

use std::path::PathBuf;

use serde::Serialize;

use super::Code;

/// The verdict on one session, or on a root.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Verdict {
    /// The session's id; `None` for a root, and for a log that has neither header nor directory.
    pub id: Option<String>,
    /// The log file, or the root.
    pub path: PathBuf,
    /// Whether the harness opens the session, or can use the root.
    pub loads: bool,
    /// Whether the harness lists the session, or can list the root.
    pub listed: bool,
    /// All that was found, remarks included.
    pub findings: Vec<Fault>,
}

impl Verdict {
    pub(super) fn new(id: Option<String>, path: PathBuf, findings: Vec<Fault>) -> Self {
        let worst = findings.iter().map(|fault| fault.effect).max().unwrap_or(Effect::Harmless);
        Self { id, path, loads: worst < Effect::Refused, listed: worst < Effect::Hidden, findings }
    }

    /// Whether the harness will list, open and continue the session, with nothing left out.
    pub fn is_sound(&self) -> bool {
        self.findings.iter().all(|fault| fault.effect == Effect::Harmless)
    }
}

/// One thing that was found.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Fault {
    /// Its kind.
    pub code: Code,
    /// The cause, in plain words.
    pub message: String,
    /// What the harness does about it.
    pub effect: Effect,
    /// What can be done about it.
    pub remedy: Remedy,
    /// The turn that it is in or follows.
    pub turn: Option<u64>,
    /// The seq of the event, as stored.
    pub seq: Option<u64>,
    /// Where in the file the row starts, or in a compressed log its frame.
    pub byte: Option<u64>,
}

impl Fault {
    pub(crate) fn new(code: Code, message: String, effect: Effect, remedy: Remedy) -> Self {
        Self { code, message, effect, remedy, turn: None, seq: None, byte: None }
    }
}

/// What a fault does, from the mildest to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// Nothing: this is only a remark.
    Harmless,
    /// The session opens, but providers reject its next request.
    Rejected,
    /// The session opens, but cannot be resumed.
    NoResume,
    /// The session opens without the rows from here on, and the next resume drops them for good.
    Discarded,
    /// The session is listed, but does not open.
    Refused,
    /// The session is not even listed.
    Hidden,
    /// No session of the root is listed.
    DisablesRoot,
}

/// What can be done about a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remedy {
    /// Nothing needs doing.
    Unneeded,
    /// Fork the session at this turn, the last good one.
    Fork(u64),
    /// A repair loses nothing of the conversation.
    Lossless,
    /// The other sessions of the root need repair.
    RepairRoot,
    /// Something is gone already, or must go: a repair needs leave to lose it.
    Lossy,
    /// A repair needs to be told the session's directory on this machine.
    ChooseCwd,
    /// There is no repair.
    Impossible,
}

impl Serialize for Remedy {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(match self {
            Self::Unneeded => "unneeded",
            Self::Fork(_) => "fork",
            Self::Lossless => "lossless",
            Self::RepairRoot => "repair-root",
            Self::Lossy => "lossy",
            Self::ChooseCwd => "choose-cwd",
            Self::Impossible => "impossible",
        })
    }
}
