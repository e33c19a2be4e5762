//! Tool calls and their results.

use super::Detail;
use super::message::{StoredBlock, blocks};
use crate::event::{Body, Diff, ToolCall, ToolResult};
use crate::json::{Cursor, Json};

impl ToolCall {
    pub(super) fn new(
        [id, name, arguments]: [Json<'_>; 3],
        parent: Json<'_>,
        with_arguments: bool,
    ) -> Self {
        let arguments = match with_arguments && arguments.exists() {
            // A model's arguments are a string that holds JSON; a program's are the value itself.
            true => arguments
                .string()
                .filter(|_| !parent.exists())
                .unwrap_or_else(|| arguments.to_string()),
            false => String::new(),
        };
        let [id, name] = [id, name].map(|text| text.string().unwrap_or_default());
        Self { id, name, arguments, parent: parent.string() }
    }
}

fn needs_arguments(name: Json<'_>, detail: Detail) -> bool {
    match detail {
        Detail::Counts => false,
        Detail::Outline => {
            matches!(name.text().as_deref(), Some("edit" | "write" | "str_replace_editor"))
        }
        Detail::Text => true,
    }
}

pub(super) fn call(data: &mut Cursor<'_>, detail: Detail) -> Body {
    let [mut id, mut name, mut arguments] = [Json::default(); 3];
    data.members(|key, member| match key {
        b"callId" => id = member.value(),
        b"name" => name = member.value(),
        b"arguments" if id.exists() && name.exists() && !needs_arguments(name, detail) => {
            member.stop()
        }
        b"arguments" => arguments = member.value(),
        _ => {}
    });
    Body::ToolCall(Box::new(ToolCall::new(
        [id, name, arguments],
        Json::default(),
        needs_arguments(name, detail),
    )))
}

pub(super) fn result(data: &mut Cursor<'_>, detail: Detail, op_is_known: bool) -> Body {
    let mut result = Box::<ToolResult>::default();
    let mut has_message = false;
    data.members(|key, member| match key {
        b"message" => {
            has_message = true;
            member.members(|key, member| result_member(&mut result, key, member, detail));
        }
        b"error" => result.error_code = member.value().get("code").string(),
        b"meta" => {
            // A read's `meta` repeats the file line by line. Only a change's is of use.
            let has_diffs = detail == Detail::Text
                && memchr::memmem::find(member.rest(), b"\"diffs\"").is_some();
            if has_diffs {
                result.diffs = diffs(member.value());
            } else if op_is_known && has_message && !result.is_error {
                member.stop();
            }
        }
        // The earliest logs have no `message` around these.
        _ => result_member(&mut result, key, member, detail),
    });
    Body::ToolResult(result)
}

fn result_member(result: &mut ToolResult, key: &[u8], member: &mut Cursor<'_>, detail: Detail) {
    match key {
        b"source" => name_call(result, member.pick(["callId"])[0]),
        b"toolCallId" | b"callId" => name_call(result, member.value()),
        b"isError" => result.is_error = member.value().is_true(),
        b"content" => {
            result.content.clear();
            StoredBlock::each(member, |block| match block.as_result() {
                Some([id, content, is_error]) => {
                    name_call(result, id);
                    result.is_error |= is_error.is_true();
                    if detail == Detail::Text {
                        result.content.extend(blocks(content));
                    }
                }
                None if detail == Detail::Text => result.content.push(block.to_block()),
                None => {}
            });
        }
        _ => {}
    }
}

/// A result names its call in up to two places, which agree in a sound log.
fn name_call(result: &mut ToolResult, id: Json<'_>) {
    if result.call.id.is_empty() {
        result.call.id = id.string().unwrap_or_default();
    }
}

fn diffs(meta: Json<'_>) -> Option<Vec<Diff>> {
    let stored = meta.get("diffs");
    let mut diffs = Vec::new();
    stored.items(|diff| {
        let [path, old_text, new_text] =
            diff.pick(["path", "oldText", "newText"]).map(Json::string);
        diffs.push(path.zip(new_text).map(|(path, new_text)| Diff { path, old_text, new_text }));
    });
    stored.is_array().then(|| diffs.into_iter().collect())?
}

fn nested(data: Json<'_>, detail: Detail) -> ToolCall {
    let [id, name, arguments, parent] =
        data.pick(["subCallId", "name", "arguments", "parentCallId"]);
    let parent = if parent.text().is_some() { parent } else { Json::new(b"\"\"") };
    ToolCall::new([id, name, arguments], parent, needs_arguments(name, detail))
}

pub(super) fn nested_call(data: Json<'_>, detail: Detail) -> Body {
    Body::ToolCall(Box::new(nested(data, detail)))
}

pub(super) fn nested_result(data: Json<'_>, detail: Detail) -> Body {
    let [is_error, error, content, meta] = data.pick(["isError", "error", "content", "meta"]);
    let mut result = ToolResult {
        call: nested(data, detail),
        is_error: is_error.is_true(),
        error_code: error.get("code").string(),
        ..ToolResult::default()
    };
    if detail == Detail::Text {
        (result.content, result.diffs) = (blocks(content), diffs(meta));
    }
    Body::ToolResult(Box::new(result))
}
