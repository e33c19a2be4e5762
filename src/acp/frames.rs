//! The update for each thing that can happen. Replay and the live bridge both build theirs here.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::ReplayOptions;
use super::update::{
    Activity, Chunk, Content, Lody, Meta, PlanEntry, RawInput, RawOutput, Row, RowContent, Status,
    Update,
};
use crate::card::{Exit, Output, ToolKind, fence};
use crate::json::Json;
use crate::{
    Attachments, Block, Call, CallResult, Compaction, Outcome, Prompt, Reply, Retry, TitleSource,
    Todo,
};

/// `rawOutput` stays small; the whole text is in the card.
const LONGEST_FAILURE: usize = 500;
const TURN_PREFIX: &str = "dsh-turn:";
const ESCAPED_IN_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b':').remove(b'.').remove(b'-').remove(b'_');

/// How a command's output is put into a card.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ShellStyle {
    /// In a Markdown code fence, for clients that render Markdown.
    #[default]
    Fenced,
    /// As it is, for clients that have a shell card of their own, such as Paseo.
    Plain,
}

pub(super) struct Frames {
    pub(super) attachments: Attachments,
    shell_style: ShellStyle,
}

impl Frames {
    pub(super) fn new(attachments: Attachments, options: &ReplayOptions) -> Self {
        Self { attachments, shell_style: options.shell_style }
    }

    pub(super) fn prompt<'a>(
        &'a self,
        prompt: &'a Prompt,
        turn: u64,
    ) -> impl Iterator<Item = Update<'a>> {
        prompt.content.iter().filter_map(move |block| {
            self.chunk(&prompt.id, block, turn).map(Update::UserMessageChunk)
        })
    }

    pub(super) fn reply<'a>(
        &'a self,
        reply: &'a Reply,
        turn: u64,
    ) -> impl Iterator<Item = Update<'a>> {
        reply.content.iter().filter_map(move |block| match block {
            Block::Reasoning(_) => {
                self.chunk(&reply.id, block, turn).map(Update::AgentThoughtChunk)
            }
            _ => self.chunk(&reply.id, block, turn).map(Update::AgentMessageChunk),
        })
    }

    /// The row that closes a call.
    pub(super) fn result<'a>(&self, call: &'a Call, result: &'a CallResult) -> Row<'a> {
        let mut row = Row {
            tool_call_id: call.id.as_str().into(),
            status: Status::Completed,
            ..Row::default()
        };
        let output = call.output(result);
        if result.outcome != Outcome::Completed {
            let text = if let Output::Missing(text) = output {
                text.into()
            } else {
                Block::text_of(&result.content)
            };
            let message = text[..text.floor_char_boundary(LONGEST_FAILURE)].to_owned();
            row.status = Status::Failed;
            row.raw_output =
                Some(RawOutput::Failure { message, code: result.error_code.as_deref() });
        }
        row.content = match output {
            // No text beside a diff: Paseo would take it for a patch.
            Output::Diffs(diffs) => diffs.into_iter().map(RowContent::Diff).collect(),
            Output::Missing(text) => vec![RowContent::text(text)],
            Output::Shell { text, exit } => {
                let content = RowContent::text(self.shell_text(text, exit.as_ref()));
                row.raw_output = exit.map(|exit| match exit {
                    Exit::Code(exit_code) => RawOutput::Exit { exit_code },
                    Exit::Signal(signal) => RawOutput::Signal { signal },
                });
                vec![content]
            }
            Output::Plan(_) | Output::Blocks(_) => {
                let blocks = result.content.iter().filter_map(|block| self.content(block));
                // An update's content replaces the call's, and a proposed plan should stay.
                let proposed = (call.name == "exit_plan_mode")
                    .then(|| call.card().text)
                    .flatten()
                    .map(RowContent::text);
                proposed
                    .into_iter()
                    .chain(blocks.map(|content| RowContent::Content { content }))
                    .collect()
            }
        };
        row
    }

    fn shell_text<'a>(&self, text: &'a str, exit: Option<&Exit>) -> Cow<'a, str> {
        if self.shell_style == ShellStyle::Plain {
            return text.into();
        }
        let (fence, text) = (fence(text), text.strip_suffix('\n').unwrap_or(text));
        let status = exit
            .filter(|&exit| *exit != Exit::Code(0))
            .map_or_else(String::new, |exit| format!("\n{exit}"));
        [&fence, "console\n", text, "\n", &fence, &status].concat().into()
    }

    fn chunk<'a>(&self, message_id: &'a str, block: &'a Block, turn: u64) -> Option<Chunk<'a>> {
        Some(Chunk { message_id, content: self.content(block)?, meta: turn_id(turn) })
    }

    fn content<'a>(&self, block: &'a Block) -> Option<Content<'a>> {
        Some(match block {
            Block::Text(text) | Block::Reasoning(text) | Block::Other(text) if text.is_empty() => {
                return None;
            }
            Block::Text(text) | Block::Reasoning(text) | Block::Other(text) => {
                Content::Text { text: text.into() }
            }
            Block::Image(image) => match self.attachments.base64(&image.id) {
                Some(data) => Content::Image {
                    data,
                    mime_type: image.media_type.as_deref().unwrap_or("image/png"),
                },
                None => {
                    let name = image.name.as_deref().unwrap_or(&image.id);
                    Content::Text { text: format!("[image not available: {name}]").into() }
                }
            },
            Block::File(file) => {
                let uri = self.attachments.path(&file.id).map_or_else(
                    || file.id.clone(),
                    |path| {
                        let path = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
                        format!(
                            "file:///{}",
                            utf8_percent_encode(path.trim_start_matches('/'), ESCAPED_IN_PATH)
                        )
                    },
                );
                Content::ResourceLink { name: file.name.as_deref().unwrap_or("file"), uri }
            }
        })
    }
}

/// The row that opens a call.
pub(super) fn call(call: &Call) -> Row<'_> {
    let card = call.card();
    Row {
        tool_call_id: call.id.as_str().into(),
        name: Some(&call.name),
        title: Some(card.title.into()),
        kind: Some(card.kind),
        raw_input: Some(call.input().map_or(RawInput::Text(&call.arguments), RawInput::Json)),
        locations: card.location.into_iter().collect(),
        content: card.text.into_iter().map(RowContent::text).collect(),
        ..Row::default()
    }
}

/// The row of a call that waits for permission, with the change that it would make and its reason.
pub(super) fn proposal(waiting: &Call) -> Row<'_> {
    let mut row = Row { status: Status::Pending, ..call(waiting) };
    let input = Json::new(waiting.arguments.as_bytes());
    if let Some(diffs) = waiting.intended_diffs() {
        row.content.extend(diffs.into_iter().map(RowContent::Diff));
    } else if let Some(reason) = input.get("justification").text() {
        row.content.push(RowContent::text(reason));
    }
    row
}

fn turn_id(turn: u64) -> Option<Meta<'static>> {
    (turn > 0).then(|| Meta { lody: Lody::TurnId(turn_name(turn)) })
}

/// What Lody knows a turn by.
pub(super) fn turn_name(turn: u64) -> String {
    format!("{TURN_PREFIX}{turn}")
}

/// The turn whose name is exactly this.
pub(super) fn turn_of(name: &str) -> Option<u64> {
    name.strip_prefix(TURN_PREFIX)?.parse().ok().filter(|&turn| turn_name(turn) == name)
}

pub(super) fn plan(todos: &[Todo]) -> Update<'_> {
    Update::Plan {
        entries: todos.iter().map(|todo| PlanEntry { todo, priority: "medium" }).collect(),
    }
}

pub(super) fn title(title: &str, source: TitleSource, last_active_at: i64) -> Update<'_> {
    let source = match source {
        TitleSource::Fallback => "fallback",
        TitleSource::Generated => "generated",
        TitleSource::Explicit => "explicit",
    };
    Update::SessionInfo {
        title,
        updated_at: timestamp(last_active_at),
        meta: Meta { lody: Lody::TitleSource(source) },
    }
}

/// RFC 3339.
pub(super) fn timestamp(epoch_ms: i64) -> Option<String> {
    jiff::Timestamp::from_millisecond(epoch_ms).ok().map(|time| format!("{time:.3}"))
}

fn compaction_row(compaction: &Compaction) -> Row<'_> {
    let activity = Activity {
        version: 1,
        kind: "context_compaction",
        automatic: Some(compaction.automatic),
        failure_reason: compaction.error.as_deref(),
    };
    Row {
        tool_call_id: format!("context-compaction:{}", compaction.id).into(),
        meta: Some(Meta { lody: Lody::Activity(activity) }),
        ..Row::default()
    }
}

pub(super) fn compaction_started(compaction: &Compaction) -> Update<'_> {
    Update::ToolCall(Row {
        title: Some("Compact the context".into()),
        kind: Some(ToolKind::Think),
        ..compaction_row(compaction)
    })
}

pub(super) fn compaction_ended(compaction: &Compaction) -> Update<'_> {
    let (status, text) = match &compaction.error {
        Some(error) => (Status::Failed, error.into()),
        None => (Status::Completed, Block::text_of(&compaction.summary)),
    };
    let content = (!text.is_empty()).then(|| RowContent::text(text)).into_iter().collect();
    Update::ToolCallChange(Row { status, content, ..compaction_row(compaction) })
}

fn retry_row(retry: &Retry) -> Row<'_> {
    let activity = Activity { version: 1, kind: "retry", automatic: None, failure_reason: None };
    Row {
        tool_call_id: format!("model-retry:{}:{}", retry.id, retry.number).into(),
        meta: Some(Meta { lody: Lody::Activity(activity) }),
        ..Row::default()
    }
}

/// Explains a silence, so only a live turn has it.
pub(super) fn retry_started(retry: &Retry) -> Update<'_> {
    Update::ToolCall(Row {
        title: Some(format!("Retry the model request ({})", retry.number).into()),
        kind: Some(ToolKind::Other),
        content: vec![RowContent::text(&retry.failure)],
        ..retry_row(retry)
    })
}

pub(super) fn retry_ended(retry: &Retry, worked: bool) -> Update<'_> {
    let status = if worked { Status::Completed } else { Status::Failed };
    Update::ToolCallChange(Row { status, ..retry_row(retry) })
}

/// A failed row that is no tool's: the one way that every client has to show a problem.
pub(super) fn failure<'a>(id: String, title: &'a str, message: &'a str) -> [Update<'a>; 2] {
    let opened = Row {
        tool_call_id: id.clone().into(),
        title: Some(title.into()),
        kind: Some(ToolKind::Other),
        ..Row::default()
    };
    let closed = Row {
        tool_call_id: id.into(),
        status: Status::Failed,
        raw_output: Some(RawOutput::Failure { message: message.to_owned(), code: None }),
        content: vec![RowContent::text(message)],
        ..Row::default()
    };
    [Update::ToolCall(opened), Update::ToolCallChange(closed)]
}
