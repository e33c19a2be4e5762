//! What the walk hands out.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Finding;
use crate::event::{Block, Diff, Retry, Route, TitleSource, Todo, TurnEnd, Usage};

/// One thing that happened, and when.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Entry {
    /// Epoch milliseconds. Times can repeat and go back.
    pub time: i64,
    /// The open turn or, between turns, the last one; 0 before the first.
    pub turn: u64,
    /// The turn's latest step; 0 before its first.
    pub step: u64,
    /// What happened.
    pub item: Item,
}

/// What can happen in a session. Injected context, system prompts and the edits that compaction
/// makes to the model's view are not part of the conversation, and do not appear.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Item {
    /// A turn begins.
    TurnStarted,
    /// The turn ends, after all its calls have settled. A log's last turn may have no end.
    TurnEnded(TurnEnd),
    /// A step begins.
    StepStarted,
    /// A person said something, or a parent agent gave its subagent a task.
    Prompt(Prompt),
    /// The model answered.
    Reply(Reply),
    /// A model request was paid for. A reply's comes right after it.
    Request(Request),
    /// A request failed and will be made again.
    Retry(Retry),
    /// A tool begins to run.
    CallStarted(Arc<Call>),
    /// A call that began has an outcome.
    CallSettled(Arc<Call>, CallResult),
    /// The agent rewrote its plan; this is all of it.
    Plan(Vec<Todo>),
    /// The harness begins to summarise earlier context.
    CompactionStarted(Compaction),
    /// A compaction that began is over.
    CompactionEnded(Compaction),
    /// The session got a title.
    Title(String, TitleSource),
    /// A person ran this slash command.
    Command(String),
    /// The agent started a subagent. Logs before V3 do not say so.
    Subagent {
        /// The child session's id.
        id: String,
        /// Its task, in a few words.
        label: Option<String>,
    },
    /// This session is a subagent with this task.
    Label(String),
    /// From here on the model takes this many tokens of context.
    ContextWindow(u64),
    /// All that came before was copied from another session. The last of these counts.
    ForkPoint,
    /// The id of the session that this one was forked from, if the header does not have it.
    ForkedFrom(String),
    /// Something had to be skipped or assumed.
    Finding(Finding),
}

/// What a person said.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Prompt {
    /// The stored message id, made unique within the session.
    pub id: String,
    /// Text, images and files.
    pub content: Vec<Block>,
}

/// What the model said in one step.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reply {
    /// The stored message id, made unique within the session.
    pub id: String,
    /// Reasoning, text and images. The calls follow as entries of their own.
    pub content: Vec<Block>,
    /// Who answered.
    pub route: Arc<Route>,
    /// The answer was cut off by a cancel.
    pub interrupted: bool,
    /// Known even to a walk that skips the text.
    pub(crate) has_text: bool,
    /// It asks for calls, so it is no final answer.
    pub(crate) has_calls: bool,
}

/// One paid model request.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Request {
    /// When it ended, in epoch milliseconds.
    pub time: i64,
    /// As [`Entry::turn`].
    pub turn: u64,
    /// As [`Entry::step`].
    pub step: u64,
    /// What it was for.
    pub purpose: Purpose,
    /// Where it went; empty if the log does not say.
    pub route: Arc<Route>,
    /// What it took.
    pub usage: Usage,
}

/// What a [`Request`] was for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    /// It gave a reply.
    Reply,
    /// It should have given a reply, but failed.
    FailedAttempt,
    /// It summarised earlier context.
    Compaction,
}

/// A use of a tool.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Call {
    /// The stored call id, with `~2`, `~3` and so on added where the log uses it again.
    pub id: String,
    /// The tool.
    pub name: String,
    /// JSON text, unless the model got it wrong.
    pub arguments: String,
    /// For a call made from inside a program, the id of the call that runs the program.
    pub parent: Option<String>,
    /// The directory that relative paths start from.
    pub cwd: Option<Arc<str>>,
    /// Epoch milliseconds.
    pub started_at: i64,
    /// The log has an event for the start. If not, the call is known only by its result.
    pub(crate) was_started: bool,
    pub(crate) stored_id: String,
}

/// How a [`Call`] ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CallResult {
    /// Whether it worked.
    pub outcome: Outcome,
    /// What the model was told.
    pub content: Vec<Block>,
    /// Such as `FS_NOT_FOUND`.
    pub error_code: Option<String>,
    /// The hunks that the tool says it applied.
    pub(crate) diffs: Option<Vec<Diff>>,
    /// The log has the result. If not, the walk closed the call.
    pub(crate) is_stored: bool,
}

impl CallResult {
    /// Whether the log records the call as failed, which is what the counts of errors count.
    pub fn is_error(&self) -> bool {
        self.is_stored && self.outcome != Outcome::Completed
    }
}

/// Whether a [`Call`] worked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// The tool ran. A command may still have exited with a failure.
    Completed,
    /// The tool refused, failed or was cancelled.
    Failed,
    /// The session stopped while the tool ran, or it is running still.
    Unknown,
    /// The session stopped before the tool began.
    NotStarted,
}

/// The replacing of earlier context by a summary.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compaction {
    /// Unique within the session.
    pub id: String,
    /// The harness began it, not the user.
    pub automatic: bool,
    /// At the end, what the model is told in place of the earlier context.
    pub summary: Vec<Block>,
    /// At the end, why it failed.
    pub error: Option<String>,
}
