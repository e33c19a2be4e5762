//! The stock agent's bare updates, read as the walk would give them, and dressed again.

use std::sync::Arc;

use crate::json::Json;
use crate::{Block, Call, CallResult, Outcome};

/// The call of a `tool_call` that has nothing but the tool's name for a card.
pub(super) fn call(update: Json<'_>, cwd: Option<Arc<str>>) -> Option<Call> {
    let [id, title, kind, input] = update.pick(["toolCallId", "title", "kind", "rawInput"]);
    let stored_id = id.string().filter(|_| kind.is("other") || !kind.exists())?;
    Some(Call {
        id: stored_id.clone(),
        stored_id,
        name: title.string()?,
        // Arguments that are not JSON come as a string.
        arguments: input
            .string()
            .unwrap_or_else(|| String::from_utf8_lossy(input.bytes()).into_owned()),
        cwd,
        was_started: true,
        ..Call::default()
    })
}

/// The result of a `tool_call_update` that closes its call. It has no content unless all is text.
pub(super) fn result(update: Json<'_>) -> Option<CallResult> {
    let [status, entries] = update.pick(["status", "content"]);
    let outcome = match status.text()?.as_ref() {
        "completed" => Outcome::Completed,
        "failed" => Outcome::Failed,
        _ => return None,
    };
    let mut texts = Vec::new();
    entries.items(|entry| texts.push(entry.get("content").get("text").string().map(Block::Text)));
    let content = texts.into_iter().collect::<Option<_>>().unwrap_or_default();
    Some(CallResult { outcome, content, error_code: None, diffs: None, is_stored: true })
}

/// `message` with the members of the object `ours` laid over those at `path`.
pub(super) fn overlay(message: Json<'_>, path: &[&str], ours: &[u8]) -> Vec<u8> {
    let mut object = path.iter().fold(message, |value, key| value.get(key)).bytes().to_vec();
    Json::new(ours).members(|key, value| {
        object = Json::new(&object).with(&[&String::from_utf8_lossy(key)], value.bytes());
    });
    message.with(path, &object)
}
