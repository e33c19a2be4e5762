//! The `data` of each event type.

mod message;
mod tool;

pub(super) use message::first_blocks;

use super::{
    Body, CompactionSummary, Retry, Route, StreamChunk, TitleSource, Todo, TodoStatus, TurnEnd,
    Usage, types,
};
use crate::json::{Cursor, Json};

/// [`Need`](super::Need), for one row.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Detail {
    Counts,
    Outline,
    Text,
}

pub(super) struct Payload {
    pub(super) body: Body,
    pub(super) span: u32,
}

/// Reads the value at `data`. It may stop the cursor, but for a message only if `op_is_known`:
/// the row's `surfaceOp` comes later.
pub(super) fn read(
    kind: Json<'_>,
    data: &mut Cursor<'_>,
    detail: impl Fn() -> Detail,
    op_is_known: bool,
) -> Payload {
    let kind = kind.text().unwrap_or_default();
    let body = match kind.as_ref() {
        "text-chunks" | "reasoning-chunks" | "tool-call-chunks" => {
            return Payload { body: Body::Chunk(StreamChunk::Content), span: packed_span(data) };
        }
        "assistant/chunk" => Body::Chunk(chunk(data)),
        "assistant/message" => message::reply(data, detail(), op_is_known),
        "assistant/attempt" => {
            Body::Attempt(stream_usage(data.value().get("stream")).map(Box::new))
        }
        "user/message" | "steering/message" => message::prompt(data),
        "tool/call" => tool::call(data, detail()),
        "tool/result" => tool::result(data, detail(), op_is_known),
        "tool/ptc-dispatch-start" | "tool/code-dispatch-start" => {
            tool::nested_call(data.value(), detail())
        }
        "tool/ptc-dispatch" | "tool/code-dispatch" => tool::nested_result(data.value(), detail()),
        "step/start" => {
            let [turn, step] = data.pick(["turn", "step"]);
            Body::StepStart { turn: turn.count(), step: step.count().unwrap_or_default() }
        }
        "step/end" => Body::StepEnd,
        "request/header" => request_header(data),
        kind if types::is_bookkeeping(kind.as_bytes()) => {
            data.stop();
            Body::Other
        }
        kind => rare(kind, data.value(), detail()).unwrap_or(Body::Other),
    };
    Payload { body, span: 1 }
}

/// The types that are too few or too small to be worth a single pass.
fn rare(kind: &str, data: Json<'_>, detail: Detail) -> Option<Body> {
    let text = |key| data.get(key).string();
    Some(match kind {
        "turn/start" => Body::TurnStart(data.get("turn").count()),
        "turn/end" => Body::TurnEnd(Box::new(turn_end(data.get("reason")))),
        "session/end-seed" => Body::Marker { inherited: data.get("inherited").is_true() },
        "request/context" => Body::Route(Box::new(route(data)?), data.get("contextWindow").count()),
        "llm/retry" => Body::Retry(Box::new(Retry {
            id: text("retryId").unwrap_or_default(),
            number: data.get("retry").count().unwrap_or(1),
            failure: data.get("failure").get("message").string().unwrap_or_default(),
        })),
        "llm/retry-started" => Body::RetryStarted,
        "compaction/start" | "compact/start" => Body::CompactionStart {
            id: text("compactionId").unwrap_or_default().into(),
            automatic: data.get("turn").count().is_some(),
        },
        "compaction/summary" | "compact/summary" => {
            let [summary, spent] = data.pick(["summary", "usage"]);
            let summary =
                if detail == Detail::Text { message::blocks(summary) } else { Vec::new() };
            Body::CompactionSummary(Box::new(CompactionSummary {
                summary,
                route: route(data),
                usage: usage(spent),
            }))
        }
        "compaction/end" | "compact/end" => {
            Body::CompactionEnd { error: text("error").map(Into::into) }
        }
        "session/title" => Body::Title {
            title: text("title")?.into(),
            source: match data.get("source").get("kind").text().as_deref() {
                Some("provider") => TitleSource::Generated,
                Some("user") => TitleSource::Explicit,
                _ => TitleSource::Fallback,
            },
        },
        "todo/write" => Body::Todos(Todo::list(data.get("todos"))?),
        "working-directory/change" => Body::WorkingDirectory(text("cwd")?.into()),
        "command/run" => {
            let line = format!("/{} {}", text("name")?, text("args").unwrap_or_default().trim());
            Body::Command(line.trim_end().into())
        }
        "subagent/catalog" => Body::Subagent(Box::new((text("childId")?, text("label")))),
        "subagent/descriptor" => Body::Label(text("label")?.into()),
        types::FORKED_FROM | types::FORKED_FROM_UPGRADED => {
            Body::ForkedFrom(text("parent")?.into())
        }
        unknown => Body::Unknown(unknown.into()),
    })
}

impl Todo {
    /// The `todos` of a `todo/write` event, or of the arguments of the tool that writes it.
    pub(crate) fn list(todos: Json<'_>) -> Option<Vec<Self>> {
        let mut list = Vec::new();
        todos.items(|todo| {
            let [content, status] = todo.pick(["content", "status"]);
            let status = match status.text().as_deref() {
                Some("in_progress") => TodoStatus::InProgress,
                Some("completed") => TodoStatus::Completed,
                _ => TodoStatus::Pending,
            };
            list.extend(content.string().map(|content| Self { content, status }));
        });
        todos.is_array().then_some(list)
    }
}

fn turn_end(reason: Json<'_>) -> TurnEnd {
    let [kind, error, failure, message, cause] =
        reason.pick(["kind", "error", "failure", "message", "reason"]);
    // The earliest logs have the failure, or just its message, directly in the reason.
    let detail = [error.get("message"), failure.get("message"), message, cause.get("kind")]
        .into_iter()
        .find_map(Json::string);
    match kind.string() {
        Some(kind) if kind == "disposed" => {
            TurnEnd { kind: "aborted".to_owned(), detail: Some(kind) }
        }
        Some(kind) => TurnEnd { kind, detail },
        None => TurnEnd::interrupted(),
    }
}

fn route(holder: Json<'_>) -> Option<Route> {
    route_from(holder.pick(["provider", "model"]))
}

fn route_from([provider, model]: [Json<'_>; 2]) -> Option<Route> {
    Some(Route { provider: provider.string().unwrap_or_default(), model: model.string()? })
}

/// Stops before the tool schemas, which are most of the row.
fn request_header(data: &mut Cursor<'_>) -> Body {
    let mut found = None;
    data.members(|key, header| {
        if key == b"header" {
            header.members(|key, config| {
                if key == b"config" {
                    found = route(config.value());
                    config.stop();
                }
            });
        }
    });
    found.map_or(Body::Other, |route| Body::Route(Box::new(route), None))
}

fn usage(usage: Json<'_>) -> Option<Usage> {
    let [input, output, cache_read, cache_write, reasoning] = usage
        .pick([
            "inputTokens",
            "outputTokens",
            "cacheReadTokens",
            "cacheWriteTokens",
            "reasoningTokens",
        ])
        .map(|tokens| tokens.count().unwrap_or_default());
    usage.is_object().then_some(Usage { input, output, cache_read, cache_write, reasoning })
}

/// Usage chunks are snapshots, so the last one counts.
fn stream_usage(stream: Json<'_>) -> Option<Usage> {
    let mut last = None;
    stream.items(|entry| {
        let [kind, sample] = entry.get("chunk").pick(["type", "usage"]);
        if kind.is("usage") {
            last = usage(sample).or(last);
        }
    });
    last
}

fn chunk(data: &mut Cursor<'_>) -> StreamChunk {
    let (mut kind, mut sample) = (Json::default(), Json::default());
    data.members(|key, chunk| {
        if key == b"chunk" {
            chunk.members(|key, member| match key {
                b"type" => {
                    kind = member.value();
                    if !kind.is("usage") {
                        member.stop();
                    }
                }
                b"usage" => sample = member.value(),
                _ => {}
            });
        }
    });
    match usage(sample) {
        Some(sample) if kind.is("usage") => StreamChunk::Usage(Box::new(sample)),
        _ if kind.is("finish") => StreamChunk::Finish,
        _ => StreamChunk::Content,
    }
}

/// A packed row has one time step fewer than it has members, and those are quicker to count.
fn packed_span(data: &mut Cursor<'_>) -> u32 {
    let mut steps = 0;
    data.members(|key, member| {
        if key == b"dt" {
            let rest = member.rest();
            let list = &rest[..memchr::memchr(b']', rest).unwrap_or_default()];
            if list.iter().any(u8::is_ascii_digit) {
                steps = 1 + memchr::memchr_iter(b',', list).count();
            }
            member.stop();
        }
    });
    u32::try_from(steps + 1).unwrap_or(u32::MAX)
}
