//! Rows to typed events. This is the only layer that knows how the formats V0 to V4 differ.
//!
//! Rows are told apart by their shape, not by the header's version, so any thread can parse any
//! row without knowing what came before.

mod content;
mod header;
mod parse;
mod payload;
pub(crate) mod seed;
mod sequence;
mod stream;
mod surface;
pub(crate) mod types;

use std::sync::Arc;

pub use content::{Attachment, Block, Diff, Route, Todo, TodoStatus, TurnEnd, Usage};
pub use header::Header;
pub(crate) use header::{NEWEST_FORMAT, Opening};
use sequence::Sequencer;
pub(crate) use stream::{Events, Position, Step};
pub(crate) use surface::{Edit, SurfaceMessage};

/// How much of each row a consumer needs. The parser skips the rest.
#[derive(Clone)]
pub(crate) enum Need {
    /// Structure, usage, and the text of prompts.
    Counts,
    /// Also the arguments of calls that change files.
    Outline,
    /// All that a person would read.
    Text,
    /// Text from the rows whose stored bytes pass this test, and counts from the others.
    TextIf(Arc<RowTest>),
    /// Counts, but each row that changes what the model sees becomes a [`Body::Surface`].
    Surface,
}

pub(crate) type RowTest = dyn Fn(&[u8]) -> bool + Send + Sync;

/// The time of an event whose row has none, until it is put in sequence.
const NO_TIME: i64 = i64::MIN;

/// One row, or in V0 and V1 the run of stream chunks that a packed row stands for.
#[derive(Debug)]
pub(crate) struct Event {
    pub(crate) seq: Option<u64>,
    /// How many seqs the row takes up.
    pub(crate) span: u32,
    /// Equal for rows that were written twice.
    digest: u32,
    pub(crate) time: i64,
    pub(crate) body: Body,
}

#[derive(Debug)]
pub(crate) enum Body {
    TurnStart(Option<u64>),
    TurnEnd(Box<TurnEnd>),
    StepStart {
        turn: Option<u64>,
        step: u64,
    },
    StepEnd,
    /// An appended message that a person typed.
    Prompt(Box<Message>),
    Reply(Box<Reply>),
    /// A model request that gave no message.
    Attempt(Option<Box<Usage>>),
    /// V0 and V1 store a model's stream as events.
    Chunk(StreamChunk),
    ToolCall(Box<ToolCall>),
    ToolResult(Box<ToolResult>),
    /// The route of the requests that follow, and perhaps its context window.
    Route(Box<Route>, Option<u64>),
    Retry(Box<Retry>),
    RetryStarted,
    CompactionStart {
        id: Box<str>,
        automatic: bool,
    },
    CompactionSummary(Box<CompactionSummary>),
    CompactionEnd {
        error: Option<Box<str>>,
    },
    Title {
        title: Box<str>,
        source: TitleSource,
    },
    Todos(Vec<Todo>),
    WorkingDirectory(Box<str>),
    Command(Box<str>),
    /// The parent's note of a child session.
    Subagent(Box<(String, Option<String>)>),
    /// A child's own note of its task.
    Label(Box<str>),
    /// `session/end-seed`: a fork's cut if `inherited`, else a resume.
    Marker {
        inherited: bool,
    },
    /// Where a fork that has no `parentSession` came from.
    ForkedFrom(Box<str>),
    /// A change to what the model sees.
    Surface {
        edit: Box<Edit>,
        /// As [`Self::is_closer`].
        closes: bool,
    },
    /// A type that is neither known nor marked ignorable.
    Unknown(Box<str>),
    /// An event that the walk has no use for.
    Other,
}

impl Body {
    /// Whether crash repair or a fork wrote the event afterwards.
    fn is_closer(&self) -> bool {
        match self {
            Self::ToolResult(result) => result.is_closer(),
            Self::TurnEnd(end) => end.is_closer(),
            Self::Surface { closes, .. } => *closes,
            _ => false,
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Message {
    pub(crate) id: Option<String>,
    pub(crate) content: Vec<Block>,
}

#[derive(Debug, Default)]
pub(crate) struct Reply {
    pub(crate) message: Message,
    /// Known even when the text was not needed.
    pub(crate) has_text: bool,
    pub(crate) advertised: Vec<ToolCall>,
    pub(crate) route: Option<Route>,
    pub(crate) usage: Option<Usage>,
    pub(crate) interrupted: bool,
}

#[derive(Debug)]
pub(crate) enum StreamChunk {
    Content,
    Usage(Box<Usage>),
    Finish,
}

#[derive(Debug, Default)]
pub(crate) struct ToolCall {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) arguments: String,
    /// For a call made from inside a program, the call that runs the program.
    pub(crate) parent: Option<String>,
}

#[derive(Debug, Default)]
pub(crate) struct ToolResult {
    /// A nested call's settlement repeats all of the call; a result has only the id.
    pub(crate) call: ToolCall,
    pub(crate) is_error: bool,
    pub(crate) error_code: Option<String>,
    pub(crate) content: Vec<Block>,
    pub(crate) diffs: Option<Vec<Diff>>,
}

impl ToolResult {
    /// Whether crash repair or a fork wrote the result in the tool's stead.
    pub(crate) fn is_closer(&self) -> bool {
        matches!(self.error_code.as_deref(), Some(types::OUTCOME_UNKNOWN | types::NOT_STARTED))
    }
}

/// A model request that failed and will be made again.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Retry {
    /// Shared by the retries of one request.
    pub id: String,
    /// Which retry this is, from 1.
    pub number: u64,
    /// Why the request failed.
    pub failure: String,
}

/// Who gave a session its title.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TitleSource {
    /// The harness, from the first words of the first prompt.
    Fallback,
    /// A model.
    Generated,
    /// The user.
    Explicit,
}

#[derive(Debug)]
pub(crate) struct CompactionSummary {
    pub(crate) summary: Vec<Block>,
    pub(crate) route: Option<Route>,
    pub(crate) usage: Option<Usage>,
}
