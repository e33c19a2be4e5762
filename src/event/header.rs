//! A log's first row.

use crate::json::Json;
use crate::log::{Chunk, Source};
use crate::{Error, Result};

/// The latest format that this release reads.
pub(crate) const NEWEST_FORMAT: u64 = 4;

/// What a log's first row says of the session.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Header {
    /// The session's id.
    pub id: String,
    /// The log's format, 0 to 4.
    pub version: u64,
    /// When the session was made, in epoch milliseconds.
    pub created_at: i64,
    /// The project directory, as written on the machine that ran the session.
    pub cwd: Option<String>,
    /// The session that this one was forked from or started by.
    pub parent: Option<String>,
    /// Whether another agent started the session.
    pub is_subagent: bool,
    /// Whether the log begins with events copied from another session.
    pub is_seeded: bool,
    /// In V0 and V1, how many events those are.
    pub(crate) seed_length: Option<u64>,
    /// The set of tools and prompts that the session began with.
    pub(crate) agent_preset: Option<String>,
}

/// How a log begins.
pub(crate) enum Opening {
    Header {
        header: Header,
        /// Events follow in the same chunk.
        shares_chunk: bool,
    },
    /// With an event, at this time.
    Event(i64),
    /// With nothing but zero bytes, as a file system leaves after losing power.
    Zeros,
}

impl Header {
    pub(crate) fn parse(row: Json<'_>) -> Option<Self> {
        let [kind, id, version, created_at, cwd, parent, origin, is_seeded, seed_length] = row
            .pick([
                "type",
                "id",
                "version",
                "createdAt",
                "cwd",
                "parentSession",
                "origin",
                "isSeeded",
                "seedLength",
            ]);
        kind.is("session").then_some(())?;
        let version = version.count()?;
        Some(Self {
            // A newer format is still to be named as such, whatever it did with its id.
            id: id.string().or_else(|| (version > NEWEST_FORMAT).then(String::new))?,
            version,
            created_at: created_at.integer().unwrap_or_default(),
            cwd: cwd.string(),
            parent: parent.string(),
            is_subagent: origin.is("subagent"),
            is_seeded: is_seeded.is_true() || seed_length.exists(),
            seed_length: seed_length.count(),
            agent_preset: row.get("agentPreset").string(),
        })
    }
}

impl Opening {
    /// Looks at the start of `source` without using it up.
    pub(crate) fn peek(source: &mut Source<'_>) -> Result<Self> {
        let mut search = Search { rows_left: 1000, otherwise: None };
        match source.peek(|chunk| search.look(chunk))?.flatten() {
            Some(Self::Header { header, .. }) if header.version > NEWEST_FORMAT => {
                Err(Error::NewerFormat(header.version))
            }
            Some(opening) => Ok(opening),
            None => Err(Error::NotALog(search.otherwise.unwrap_or("it holds no complete row"))),
        }
    }
}

struct Search {
    rows_left: usize,
    /// What the first row suggests that the file is, should it be no log.
    otherwise: Option<&'static str>,
}

impl Search {
    /// `None` to go on, `Some(None)` to give up.
    fn look(&mut self, chunk: Chunk<'_>) -> Option<Option<Opening>> {
        if chunk.suspect && self.otherwise.is_none() && chunk.text.iter().all(|&byte| byte == 0) {
            return Some(Some(Opening::Zeros));
        }
        let mut rows = chunk.rows().map(|row| row.json()).filter(|row| !row.is_empty());
        while let Some(bytes) = rows.next() {
            let row = Json::checked(bytes).unwrap_or_default();
            if let Some(header) = Header::parse(row) {
                return Some(Some(Opening::Header { header, shares_chunk: rows.next().is_some() }));
            }
            let [kind, seq, time, data] = row.pick(["type", "seq", "time", "data"]);
            if let (true, Some(time)) =
                (kind.exists() && seq.exists() && data.exists(), time.integer())
            {
                return Some(Some(Opening::Event(time)));
            }
            self.otherwise.get_or_insert(match bytes {
                b"{" => "its JSON is spread over lines, and a log has one value a line (`jq -c .` restores that)",
                [b'[', ..] => "it is a JSON array, and a log has one value a line (`jq -c '.[]'` restores that)",
                [b'P', b'K', 3, 4, ..] => "it is a ZIP archive; unpack it and name the session.jsonl inside",
                [0x1F, 0x8B, ..] => "it is compressed with gzip, and a log with zstd or not at all",
                [b'{', ..] if bytes.windows(3).any(|three| three == b"}\r{") => {
                    "its lines end in a bare carriage return, and a log's in a line feed"
                }
                _ => "it does not begin with a session header or an event",
            });
            self.rows_left -= 1;
            if self.rows_left == 0 {
                return Some(None);
            }
        }
        None
    }
}
