//! What a row does to the surface, the list of messages that the model sees.

use serde::Serialize;
use serde_json::value::RawValue;

use super::Body;
use super::payload::first_blocks;
use crate::json::{Cursor, Json};

/// A change to the surface.
#[derive(Debug)]
pub(crate) enum Edit {
    Append(SurfaceMessage),
    /// Swaps the messages from one seq to another, as they stand in the list, for this one.
    Replace([u64; 2], SurfaceMessage),
    /// Before V3 every request header has the system prompt, and no message does.
    SystemPrompt(String),
    /// For each seq, which of its images are no longer sent.
    Offload(Vec<(u64, Vec<u64>)>),
}

/// A message as the model gets it, in V4's shape whatever the log's format.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SurfaceMessage {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) id: Option<String>,
    pub(crate) role: &'static str,
    pub(crate) content: Vec<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) tool_call_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) is_error: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) source: Option<Box<RawValue>>,
    /// The ids of the calls that it asks for.
    #[serde(skip)]
    pub(crate) calls: Vec<String>,
}

impl SurfaceMessage {
    pub(crate) fn saying(role: &'static str, text: &str) -> Self {
        #[derive(Serialize)]
        #[serde(tag = "type", rename = "text")]
        struct Text<'a> {
            text: &'a str,
        }
        Self { role, content: raw(&Text { text }).into_iter().collect(), ..Self::default() }
    }

    /// Marks the images with these indexes, counted among the images alone, as not sent.
    pub(crate) fn offload(&mut self, indexes: &[u64]) {
        let is_image = |block: &RawValue| Json::new(block.get().as_bytes()).get("type").is("image");
        let images = self.content.iter_mut().filter(|block| is_image(block));
        for (_, image) in (0..).zip(images).filter(|(index, _)| indexes.contains(index)) {
            let members = image.get().strip_suffix('}').unwrap_or_default();
            if let Ok(marked) = RawValue::from_string(format!(r#"{members},"offloaded":true}}"#)) {
                *image = marked;
            }
        }
    }
}

/// Adds the row's edit, if it makes one, to the `body` that a summary would get.
pub(super) fn with_edit(kind: Json<'_>, row: &[u8], body: Body) -> Body {
    match edit(&kind.text().unwrap_or_default(), Json::new(row)) {
        Some(edit) => Body::Surface { edit: Box::new(edit), closes: body.is_closer() },
        None => body,
    }
}

fn edit(kind: &str, row: Json<'_>) -> Option<Edit> {
    let role = match kind {
        "user/message" | "steering/message" => "user",
        "assistant/message" => "assistant",
        "tool/result" => "tool",
        "system/message" => "system",
        "developer/message" => "developer",
        "request/header" => {
            let system = row.get("data").get("header").get("system");
            return Some(Edit::SystemPrompt(system.string().unwrap_or_default()));
        }
        "image/offload" => return Some(offload(row.get("data").get("targets"))),
        _ => return None,
    };
    let [data, operation] = row.pick(["data", "surfaceOp"]);
    // A user's message is the data itself, and in the earliest logs so is every other.
    let message =
        message(role, Some(data.get("message")).filter(|m| m.is_object()).unwrap_or(data));
    let [start, end, start_seq, end_seq] =
        operation.pick(["start", "end", "startSeq", "endSeq"]).map(Json::count);
    Some(match start_seq.or(start).zip(end_seq.or(end)) {
        Some(span) => Edit::Replace(span.into(), message),
        None => Edit::Append(message),
    })
}

fn message(role: &'static str, stored: Json<'_>) -> SurfaceMessage {
    let [id, content, source, call_id, old_call_id, is_error] =
        stored.pick(["id", "content", "source", "toolCallId", "callId", "isError"]);
    let mut message = SurfaceMessage {
        id: id.string(),
        source: Some(source).filter(|source| source.exists()).and_then(|source| raw(&source)),
        tool_call_id: [call_id, source.get("callId"), old_call_id]
            .into_iter()
            .find_map(Json::string),
        is_error: is_error.exists().then(|| is_error.is_true()),
        ..content.text().map(|text| SurfaceMessage::saying(role, &text)).unwrap_or_default()
    };
    message.role = role;
    first_blocks(&mut Cursor::new(content.bytes()), |block| {
        let block = block.value();
        let [kind, id, wrapped, is_error] = block.pick(["type", "id", "content", "isError"]);
        if role == "tool" && kind.is("tool-result") {
            message.is_error = is_error.exists().then(|| is_error.is_true());
            let keep = |block: &mut Cursor<'_>| message.content.extend(raw(&block.value()));
            return first_blocks(&mut Cursor::new(wrapped.bytes()), keep);
        }
        if kind.is("tool-call") {
            message.calls.extend(id.string());
        }
        message.content.extend(raw(&block));
    });
    message
}

fn offload(targets: Json<'_>) -> Edit {
    let mut all = Vec::new();
    targets.items(|target| {
        let mut indexes = Vec::new();
        target.get("imageIndexes").items(|index| indexes.extend(index.count()));
        all.extend(target.get("seq").count().map(|seq| (seq, indexes)));
    });
    Edit::Offload(all)
}

fn raw(value: &impl Serialize) -> Option<Box<RawValue>> {
    serde_json::value::to_raw_value(value).ok()
}
