//! The event types of each format, and what the harness demands of their `data`.
//!
//! Migration checks the payloads of V0 to V2 key by key, while V3 and V4 are checked only where
//! the harness itself depends on them. Hence two tables.

mod current;
mod messages;
mod released;

use super::shape::Shape::{self, *};
use super::shape::{Part, exact, open};

pub(super) use current::SPELT_ARGUMENTS;

pub(super) const COUNT: Shape = Integer(0, i64::MAX);
const POSITIVE: Shape = Integer(1, i64::MAX);
const INTEGER: Shape = Integer(i64::MIN, i64::MAX);
const TRUE: Shape = Literal("true");
const OBJECT: Shape = open! {};
const TIME: Shape = As(Part::Time, &INTEGER);

/// The shape of an event's `data`; `None` if the format has no such type.
pub(super) fn payload(kind: &str, version: u64) -> Option<Shape> {
    if version <= 2 { released::payload(kind, version) } else { current::payload(kind, version) }
}

pub(super) const ENVELOPE: Shape = exact! {
    "type": Any, "time": TIME;
    "seq": Any, "data": Any, "ignorable": TRUE, "surfaceOp": Any, "sourceEventSeqs": Any
};

/// The members of a packed row, which stands for several chunks.
pub(crate) fn packed(kind: &str) -> Option<Shape> {
    // The two lists are most of an old log, and are checked as they are measured.
    const TEXTS: Shape =
        exact! { "turn": COUNT, "step": COUNT, "index": COUNT, "dt": Any, "texts": Any };
    const ARGUMENTS: Shape = exact! {
        "turn": COUNT, "step": COUNT, "index": COUNT, "id": Name, "dt": Any, "args": Any; "name": Text
    };
    const OF_TEXTS: Shape = exact! { "type": Any, "time0": TIME, "data": TEXTS; "seq0": Any };
    const OF_ARGUMENTS: Shape =
        exact! { "type": Any, "time0": TIME, "data": ARGUMENTS; "seq0": Any };
    match kind {
        "text-chunks" | "reasoning-chunks" => Some(OF_TEXTS),
        "tool-call-chunks" => Some(OF_ARGUMENTS),
        _ => None,
    }
}

pub(super) const HEADER: Shape = Until(
    1,
    &exact! {
        "type": Word(&["session"]), "version": Any, "id": Name, "createdAt": As(Part::Time, &COUNT),
        "delegationDepth": COUNT;
        "cwd": Text, "parentSession": Text, "seedLength": COUNT, "origin": Word(&["subagent"]), "agentPreset": Text
    },
    &exact! {
        "type": Word(&["session"]), "version": Any, "id": Name, "createdAt": As(Part::Time, &COUNT),
        "isSeeded": Bool, "delegationDepth": COUNT;
        "cwd": Text, "parentSession": Text, "origin": Word(&["subagent"]), "agentPreset": Text
    },
);

const REQUEST_REASON: Shape = Word(&["change", "initial", "resume", "series"]);
const QUEUE: Shape = Word(&["next-turn", "next-step"]);

/// A `request/header`'s defaults mark members that its `config` has.
const ADAPTER_DEFAULTS: Shape = exact! { ; "reasoningEffort": TRUE, "maxTokens": TRUE };

/// Makes a table of `type => shape` lines into a lookup. A line may name the versions it is for.
macro_rules! table {
    ($($($kind:literal)|+ $(in $versions:pat)? => $shape:expr,)*) => {
        pub(super) fn payload(kind: &str, version: u64) -> Option<Shape> {
            match kind {
                $($($kind)|+ $(if matches!(version, $versions))? => Some(const { $shape }),)*
                _ => None,
            }
        }
    };
}
use table;
