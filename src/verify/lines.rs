//! Finding the rows in a line, which after a crash or an edit need not be exactly one.

use crate::json::{Cursor, Json};
use crate::log::BOM;

/// How often a line is searched for the start of a row, each time at the cost of a parse.
const MOST_SEARCHES: usize = 64;

pub(super) enum Line<'a> {
    Row(Json<'a>),
    Flawed {
        what: &'static str,
        rows: Vec<Json<'a>>,
        /// How many bytes are part of no row.
        garbage: usize,
    },
}

impl<'a> Line<'a> {
    pub(super) fn rows(&self) -> impl Iterator<Item = Json<'a>> {
        match self {
            Self::Row(row) => std::slice::from_ref(row),
            Self::Flawed { rows, .. } => rows,
        }
        .iter()
        .copied()
    }
}

fn object(bytes: &[u8]) -> Option<Json<'_>> {
    // No row is this short, and a chunk of such lines would otherwise be a great many rows.
    const LEAST_ROW: usize = 16;
    Some(bytes)
        .filter(|bytes| bytes.len() >= LEAST_ROW)
        .and_then(Json::checked)
        .filter(|row| row.is_object())
}

pub(super) fn split(line: &[u8]) -> Line<'_> {
    if let Some(row) = object(line) {
        return Line::Row(row);
    }
    if line.trim_ascii().is_empty() {
        return Line::Flawed { what: "a line is blank", rows: Vec::new(), garbage: 0 };
    }
    if let Some(row) = line.strip_prefix(BOM).and_then(object) {
        return Line::Flawed {
            what: "a line starts with a byte order mark",
            rows: vec![row],
            garbage: 0,
        };
    }
    let (mut rows, mut rest) = (Vec::new(), line);
    for _ in 0..MOST_SEARCHES {
        let Some(start) = memchr::memmem::find(rest, br#"{"type":"#) else { break };
        let candidate = object(Cursor::new(&rest[start..]).value().bytes());
        let row = candidate
            .filter(|row| row.pick(["seq", "seq0", "createdAt"]).iter().any(|key| key.exists()));
        rest = &rest[start + row.map_or(1, |row| row.bytes().len())..];
        rows.extend(row);
    }
    let content = line.iter().filter(|&&byte| byte != 0).count();
    let garbage = content.saturating_sub(rows.iter().map(|row| row.bytes().len()).sum());
    let what =
        if rows.is_empty() { "a line is not a row" } else { "a line holds more than its row" };
    Line::Flawed { what, rows, garbage }
}
