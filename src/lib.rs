//! Reads the session logs of DeepSeek Harness (`dsh`), in every format from V0 to V4.
//!
//! One streaming parser walks a log into turns, messages, tool lifecycles and usage. Everything
//! else, from a sidebar's list to ACP replay, consumes that walk and says how much of it it needs.
//! It is synchronous, decodes on all cores, and holds only a few frames at a time.
//!
//! ```
//! use dsh_log::{Session, Store};
//!
//! // Or `Store::from_env()`, for the harness's own root.
//! let store = Store::open("testdata")?;
//! for summary in store.list(Some("/home/dev/shop".as_ref())).into_iter().flatten() {
//!     println!("{}: {} tokens", summary.name(), summary.usage.total());
//!     for message in Session::read(store.find(&summary.id)?)?.messages() {
//!         let message = message?;
//!         println!("  {:?}: {}", message.role, message.text);
//!     }
//! }
//! # Ok::<(), dsh_log::Error>(())
//! ```
//!
//! Reading is tolerant but never silent: it steps over damage, and reports each thing that it had
//! to skip or assume as a [`Finding`]. Text from a log is untrusted, so escape it wherever you show
//! it. Times are epoch milliseconds.
//!
//! # The harness's words
//!
//! | Word | Meaning |
//! |---|---|
//! | root | The directory of all sessions, usually `~/.dsh/sessions`: a [`Store`]. |
//! | generation | One format's log of a session. An upgrade writes a new one beside the old, and the highest counts. |
//! | seq | An event's number within its log, from 0. |
//! | turn | All that the agent does about a prompt. Turns count from 1. |
//! | step | One reply within a turn, and the tool calls that it asks for. |
//! | attempt | One model request. A step has several if some fail. |
//! | surface | The messages that the model sees. Compaction shortens it, and leaves the transcript whole. |
//! | seed | The events that a fork copied from its parent. They are *inherited*; the *cut* is where they end. |
//!
//! # Features
//!
//! `cli`, on by default, builds the `dsh-log` command. Embedders turn it off.

pub mod acp;
pub mod card;
mod catalog;
mod convert;
mod cost;
// Shared with the command, and no part of the API.
#[doc(hidden)]
pub mod display;
mod error;
mod event;
pub mod export;
mod finding;
mod fork;
mod json;
mod log;
mod progress;
mod redact;
pub mod repair;
pub mod rows;
pub mod search;
mod session;
mod steps;
mod store;
#[doc(hidden)]
pub mod transcript;
pub mod verify;

pub use convert::Converted;
pub use cost::{Cost, GroupBy, Prices, Total};
pub use error::{Error, Result};
pub use event::{
    Attachment, Block, Diff, Header, Retry, Route, TitleSource, Todo, TodoStatus, TurnEnd, Usage,
};
pub use finding::{Finding, FindingCode};
pub use fork::{Fork, ForkOptions};
pub use progress::Progress;
pub use redact::Redactor;
pub use session::{
    Call, CallResult, Compaction, Context, Entries, Entry, Follower, Item, Kind, Message, Outcome,
    Prompt, Purpose, Reply, Report, Request, Role, Session, Summary, ToolStats, ToolUse, Turn,
};
pub use steps::{Step, StepCall};
pub use store::{Attachments, Encoding, Store};
pub use transcript::Turns;

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct LibraryPage;
