//! The envelope of a row. It is read in one pass, which ends as soon as nothing more is needed.
//!
//! The harness writes `type`, `seq` and `time` before `data`, and the bulk of `data` last. Any
//! other order gives the same event, only more slowly.

use std::hash::BuildHasher;

use super::payload::{self, Detail, Payload};
use super::{Body, Event, NO_TIME, Need, surface};
use crate::json::{Cursor, Json};

/// How a row ends when its last member says that it is appended to the conversation.
const APPENDED: &[u8] = br#","surfaceOp":"append"}"#;
/// Enough of a row to hold its envelope and the first id or text of its payload.
const DIGESTED: usize = 192;

pub(super) enum Parsed {
    Event(Event),
    Header,
    Bad,
}

pub(super) fn row(row: &[u8], need: &Need) -> Parsed {
    // Asked only of rows that have text, since a test reads the whole row.
    let detail = || match need {
        Need::Counts | Need::Surface => Detail::Counts,
        Need::Outline => Detail::Outline,
        Need::Text => Detail::Text,
        Need::TextIf(test) if test(row) => Detail::Text,
        Need::TextIf(_) => Detail::Counts,
    };
    let [mut kind, mut seq, mut time, mut unread, mut surface_op] = [Json::default(); 5];
    let (mut payload, mut ignorable) = (None, false);
    let mut cursor = Cursor::new(row);
    cursor.members(|key, cursor| match key {
        b"type" => kind = cursor.value(),
        b"seq" | b"seq0" => seq = cursor.value(),
        b"time" | b"time0" => time = cursor.value(),
        b"data" if kind.exists() && seq.exists() && time.exists() && row.ends_with(b"}") => {
            payload = Some(payload::read(kind, cursor, detail, row.ends_with(APPENDED)));
        }
        b"data" => (payload, unread) = (None, cursor.value()),
        b"surfaceOp" => surface_op = cursor.value(),
        b"ignorable" => ignorable = cursor.value().is_true(),
        _ => {}
    });
    if !cursor.is_sound() || !kind.bytes().starts_with(b"\"") {
        return Parsed::Bad;
    }
    let Payload { body, span } = match payload {
        Some(payload) => payload,
        None if unread.exists() => {
            payload::read(kind, &mut Cursor::new(unread.bytes()), detail, true)
        }
        None if kind.is("session") => return Parsed::Header,
        None => return Parsed::Bad,
    };
    let body = match body {
        // A replacement changes what the model sees, and nothing of what was said.
        Body::Prompt(_) | Body::Reply(_) | Body::ToolResult(_) if surface_op.is_object() => {
            Body::Other
        }
        Body::Unknown(_) if ignorable => Body::Other,
        body => body,
    };
    let body = match need {
        Need::Surface => surface::with_edit(kind, row, body),
        _ => body,
    };
    let digest = foldhash::fast::FixedState::default()
        .hash_one((row.len(), &row[..row.len().min(DIGESTED)]));
    let time = time.integer().unwrap_or(NO_TIME);
    Parsed::Event(Event { seq: seq.count(), span, digest: digest as u32, time, body })
}
