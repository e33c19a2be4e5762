//! Tool cards: how a call and its result are shown. The harness computes these live and stores
//! none, but they follow from the arguments and the result. Every view uses the same ones.

mod heading;
mod output;
mod shell;

use serde::Serialize;

pub use output::Output;
pub use shell::Exit;
pub(crate) use shell::fence;

/// What a call is about, known as soon as it starts.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Card {
    /// Such as `Edit src/cart.py`; for a shell, the command.
    pub title: String,
    /// What sort of thing the tool does.
    pub kind: ToolKind,
    /// The file that it works on.
    pub location: Option<Location>,
    /// Text that the call itself puts before the user: a plan to approve.
    pub text: Option<String>,
}

/// The tool kinds of ACP that the harness's tools fall under.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ToolKind {
    /// Reads a file or some state.
    Read,
    /// Changes a file.
    Edit,
    /// Searches files or the web.
    Search,
    /// Runs a command or a program.
    Execute,
    /// Fetches a URL.
    Fetch,
    /// Works on the model's own context.
    Think,
    /// Anything else.
    Other,
}

/// A place in a file.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Location {
    /// Absolute, if the session has a directory.
    pub path: String,
    /// From 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}
