//! A shell's exit status, which the log has only as a line of text.

use std::fmt;

/// How a command ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exit {
    /// By itself, with this status.
    Code(i64),
    /// By this signal.
    Signal(String),
}

impl fmt::Display for Exit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(out, "exit {code}"),
            Self::Signal(signal) => write!(out, "killed by {signal}"),
        }
    }
}

/// The closing lines of the one-shot shell and of the persistent one.
const CODE_LINES: [&str; 3] =
    ["[exit code: ", "[Command finished with exit code ", "[shell exited: code "];
const SIGNAL_LINES: [&str; 2] = ["[killed by signal: ", "[shell killed by signal: "];
/// Lines that say that no status is known.
const OPEN_ENDED_LINES: [&str; 4] =
    ["[shell exited]", "[still running after ", "[Command timed out or OOM]", "[timed out after "];

/// Parts a result into the output and the status. No closing line means success.
pub(super) fn split<'a>(text: &'a str, in_background: bool) -> (&'a str, Option<Exit>) {
    if in_background {
        return (text, None);
    }
    let last_line = |text: &'a str| text.rsplit_once('\n').unwrap_or(("", text));
    // When the persistent shell itself ends, a sentence that says so follows the status.
    let (body, last) = match last_line(text) {
        (before, last) if last.starts_with("The persistent ") && last.contains(" was reset") => {
            last_line(before)
        }
        parts => parts,
    };
    let value = |starts: &[&str]| {
        starts.iter().find_map(|start| last.strip_prefix(start)?.strip_suffix(']'))
    };
    if let Some(code) = value(&CODE_LINES).and_then(|code| code.parse().ok()) {
        (body, Some(Exit::Code(code)))
    } else if let Some(signal) = value(&SIGNAL_LINES) {
        (body, Some(Exit::Signal(signal.to_owned())))
    } else if text
        .rsplit('\n')
        .take(4)
        .any(|line| OPEN_ENDED_LINES.iter().any(|start| line.starts_with(start)))
    {
        (text, None)
    } else {
        (text, Some(Exit::Code(0)))
    }
}

/// A Markdown fence that nothing in `text` can close.
pub(crate) fn fence(text: &str) -> String {
    let (mut longest, mut run, mut next) = (0, 0, 0);
    for at in memchr::memchr_iter(b'`', text.as_bytes()) {
        run = if at == next { run + 1 } else { 1 };
        (longest, next) = (longest.max(run), at + 1);
    }
    "`".repeat(3.max(longest + 1))
}
