//! Rules for what a message holds.

use serde_json::json;

use super::stream;
use crate::json::{Node, edit, hash, lone_surrogates};
use crate::repair::workpiece::Workpiece;
use crate::verify::examine::message::{content_path, message_path};
use crate::verify::words::plugin_source;

/// How far back a message's copy in the inbox is looked for.
const ROWS_TO_INBOX: usize = 2000;

pub(super) fn list(items: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    [b"[", &items.into_iter().collect::<Vec<_>>().join(&b","[..])[..], b"]"].concat()
}

fn text_block(text: &str) -> Vec<u8> {
    as_text_block(Node::new(json!(text).to_string().as_bytes()))
}

/// A block that says what `value` does: its text if that is all it has, and otherwise its JSON.
pub(super) fn as_text_block(value: Node<'_>) -> Vec<u8> {
    let mut members = 0;
    value.members(|key, _| members += usize::from(key != b"type"));
    let text = [value, value.get("text")].into_iter().find(|text| text.is_string() && members <= 1);
    let spelt = json!(String::from_utf8_lossy(value.bytes())).to_string();
    [&br#"{"type":"text","text":"#[..], text.map_or(spelt.as_bytes(), |text| text.bytes()), b"}"]
        .concat()
}

/// Blocks that any message may hold, from content of any shape.
pub(super) fn as_blocks(content: Node<'_>) -> Vec<u8> {
    let plain = |block: Node<'_>| match block.get("type").text().as_deref() {
        Some("text" | "image" | "file") => block.bytes().to_vec(),
        _ => as_text_block(block),
    };
    match content.bytes() {
        b"" | b"null" => list([]),
        _ if content.is_array() => list(content.items().map(plain)),
        _ => list([plain(content)]),
    }
}

/// Changes the blocks of a message for which `change` has something.
fn map_blocks(piece: &mut Workpiece<'_>, row: usize, change: impl Fn(Node<'_>) -> Option<Vec<u8>>) {
    let path = content_path(&piece.kind(row), piece.version);
    let content = piece.get(row, path);
    let blocks = list(
        Node::new(&content)
            .items()
            .map(|block| change(block).unwrap_or_else(|| block.bytes().to_vec())),
    );
    piece.put(row, path, &blocks);
    stream::align(piece, row, 0..0);
}

/// The id comes from the content, so that every copy of the message gets the same.
pub(super) fn identify(piece: &mut Workpiece<'_>, row: usize, id_path: &[String]) -> &'static str {
    let message = piece.get(row, &id_path[..id_path.len().saturating_sub(1)]);
    let content = Node::new(&message).get("content").digest();
    let id = json!(format!("repaired-{content:016x}")).to_string();
    piece.put(row, id_path, id.as_bytes());
    let is_prompt = piece.kind(row) == "user/message";
    for earlier in (row.saturating_sub(ROWS_TO_INBOX)..row).rev().filter(|_| is_prompt) {
        let queued = piece.get(earlier, &["data", "inserted"]);
        let is_copy =
            |copy: Node<'_>| !copy.get("id").is_name() && copy.get("content").digest() == content;
        if let Some(index) = Node::new(&queued).items().position(is_copy) {
            piece.put(earlier, &["data", "inserted", &index.to_string(), "id"], id.as_bytes());
            break;
        }
    }
    "give the message an id, the same in every copy"
}

pub(super) fn rename_queued(piece: &mut Workpiece<'_>, row: usize, index: usize) -> &'static str {
    let id = format!("repaired-{:016x}", hash((&piece.lines[row].text, index)));
    piece.set(row, &format!("data.inserted.{index}.id"), id);
    "give the second copy an id of its own"
}

/// For a result that answers no call, and for a reply that was only written to hide messages.
pub(super) fn into_note(piece: &mut Workpiece<'_>, row: usize) -> &'static str {
    let kind = piece.kind(row);
    let content = as_blocks(Node::new(&piece.get(row, content_path(&kind, piece.version))));
    let is_result = kind == "tool/result";
    let heading = if is_result {
        "[The result of a tool call whose record is gone]"
    } else {
        "[Earlier messages were taken back]"
    };
    let blocks = list(
        [text_block(heading)]
            .into_iter()
            .chain(Node::new(&content).items().map(|block| block.bytes().to_vec())),
    );
    let id = piece.get(row, &[message_path(&kind), &["id"]].concat());
    let mut note = json!({"id": "repaired", "role": "user", "source": plugin_source("dsh-log", piece.version)}).to_string().into_bytes();
    edit::set(&mut note, &["content"], &blocks);
    if Node::new(&id).is_name() {
        edit::set(&mut note, &["id"], &id);
    }
    piece.put(row, &["data"], &note);
    piece.set(row, "type", "user/message");
    if is_result {
        piece.put(row, &["sourceEventSeqs"], b"");
    }
    "turn it into a plugin's note with the same text"
}

/// Before V4, a result's blocks lie inside one `tool-result` block.
pub(super) fn rewrap(piece: &mut Workpiece<'_>, row: usize) -> &'static str {
    let message = piece.get(row, &["data", "message"]);
    let message = Node::new(&message);
    let mut blocks = Vec::new();
    for block in message.get("content").items() {
        let inner =
            as_blocks(if block.get("content").exists() { block.get("content") } else { block });
        blocks.extend(Node::new(&inner).items().map(|block| block.bytes().to_vec()));
    }
    let failed =
        message.get("isError").is_true() || message.at(&["content", "0", "isError"]).is_true();
    let id = message.at(&["source", "callId"]).string();
    let mut wrapper = json!({"type": "tool-result", "toolCallId": id, "isError": failed})
        .to_string()
        .into_bytes();
    edit::set(&mut wrapper, &["content"], &list(blocks));
    piece.put(row, &["data", "message", "content"], &list([wrapper]));
    "put the result's blocks into one"
}

pub(super) fn reprune(piece: &mut Workpiece<'_>, row: usize, original: usize) -> &'static str {
    let path = content_path("tool/result", piece.version);
    let content = piece.get(row, path);
    piece.put(row, &["data"], &piece.get(original, &["data"]));
    piece.put(row, path, &content);
    "take all but the content from the original"
}

/// Deltas are left alone: a stream may rightly split a pair between two of them.
pub(super) fn replace_surrogates(piece: &mut Workpiece<'_>, row: usize) -> &'static str {
    let mended = |text: &[u8]| {
        let mut mended = text.to_vec();
        lone_surrogates(text).for_each(|half| mended[half].copy_from_slice(br"\ufffd"));
        mended
    };
    map_blocks(piece, row, |block| Some(mended(block.bytes())));
    "replace each half with U+FFFD"
}

pub(super) fn fill_empty(piece: &mut Workpiece<'_>, row: usize) -> &'static str {
    if piece.kind(row) == "user/message" {
        piece.put(row, &["data", "content"], &list([text_block("(empty)")]));
    } else {
        let is_empty =
            |block: Node<'_>| block.get("type").is("reasoning") && !block.get("text").is_name();
        map_blocks(piece, row, |block| {
            let mut filled = Some(block.bytes().to_vec()).filter(|_| is_empty(block))?;
            edit::set(&mut filled, &["text"], br#""(empty)""#);
            Some(filled)
        });
    }
    "put in the text \"(empty)\""
}

pub(super) fn drop_attachment(piece: &mut Workpiece<'_>, row: usize, id: &str) -> &'static str {
    map_blocks(piece, row, |block| {
        let attachment = Some(block.get("attachment")).filter(|attachment| attachment.exists())?;
        let name = attachment.get("name").text().unwrap_or(id.into());
        (attachment.get("attachmentId").text().unwrap_or_default() == id)
            .then(|| text_block(&format!("[The attachment {name} is gone]")))
    });
    "put a line of text in its place"
}
