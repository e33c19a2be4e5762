//! The shapes that go on the wire.

use std::borrow::Cow;

use serde::Serialize;

use crate::card::{Location, ToolKind};
use crate::json::Json;
use crate::{Diff, Todo};

#[derive(Serialize)]
pub(super) struct Notification<'a> {
    jsonrpc: &'static str,
    method: &'static str,
    params: Params<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Params<'a> {
    session_id: &'a str,
    update: Update<'a>,
}

impl<'a> Notification<'a> {
    pub(super) fn new(session_id: &'a str, update: Update<'a>) -> Self {
        Self { jsonrpc: "2.0", method: "session/update", params: Params { session_id, update } }
    }
}

#[derive(Serialize)]
#[serde(tag = "sessionUpdate", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub(super) enum Update<'a> {
    UserMessageChunk(Chunk<'a>),
    AgentMessageChunk(Chunk<'a>),
    AgentThoughtChunk(Chunk<'a>),
    ToolCall(Row<'a>),
    #[serde(rename = "tool_call_update")]
    ToolCallChange(Row<'a>),
    Plan {
        entries: Vec<PlanEntry<'a>>,
    },
    #[serde(rename = "session_info_update")]
    SessionInfo {
        title: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        updated_at: Option<String>,
        #[serde(rename = "_meta")]
        meta: Meta<'a>,
    },
    #[serde(rename = "usage_update")]
    Usage {
        used: u64,
        size: u64,
        #[serde(skip_serializing_if = "Option::is_none")]
        cost: Option<Money<'a>>,
    },
}

#[derive(Serialize)]
pub(super) struct Money<'a> {
    pub(super) amount: f64,
    pub(super) currency: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Chunk<'a> {
    pub(super) message_id: &'a str,
    pub(super) content: Content<'a>,
    #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
    pub(super) meta: Option<Meta<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub(super) enum Content<'a> {
    Text { text: Cow<'a, str> },
    Image { data: String, mime_type: &'a str },
    ResourceLink { name: &'a str, uri: String },
}

/// A tool call, or the part of one that changed.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Row<'a> {
    pub(super) tool_call_id: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) title: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) kind: Option<ToolKind>,
    pub(super) status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) raw_input: Option<RawInput<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) locations: Vec<Location>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) raw_output: Option<RawOutput<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) content: Vec<RowContent<'a>>,
    #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
    pub(super) meta: Option<Meta<'a>>,
}

#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Status {
    Pending,
    #[default]
    InProgress,
    Completed,
    Failed,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum RawInput<'a> {
    Json(Json<'a>),
    Text(&'a str),
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub(super) enum RawOutput<'a> {
    Exit {
        exit_code: i64,
    },
    Signal {
        signal: String,
    },
    Failure {
        message: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        code: Option<&'a str>,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum RowContent<'a> {
    Content { content: Content<'a> },
    Diff(Diff),
}

impl<'a> RowContent<'a> {
    pub(super) fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Content { content: Content::Text { text: text.into() } }
    }
}

#[derive(Serialize)]
pub(super) struct PlanEntry<'a> {
    #[serde(flatten)]
    pub(super) todo: &'a Todo,
    /// ACP requires one; the harness has none.
    pub(super) priority: &'static str,
}

/// Lody's extensions, which other clients ignore.
#[derive(Serialize)]
pub(super) struct Meta<'a> {
    pub(super) lody: Lody<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Lody<'a> {
    TurnId(String),
    TitleSource(&'static str),
    Activity(Activity<'a>),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Activity<'a> {
    pub(super) version: u8,
    pub(super) kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) automatic: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) failure_reason: Option<&'a str>,
}
