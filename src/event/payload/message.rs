//! Prompts, replies and their content blocks.

use super::{Detail, route_from, stream_usage, usage};
use crate::event::{Attachment, Block, Body, Message, Reply, ToolCall};
use crate::json::{Cursor, Json};

/// Visits the elements of a message's content. A block takes far more memory than the `{}` that
/// can stand for it in a row, so past a limit one block of text stands for the rest.
pub(in crate::event) fn first_blocks<'a>(
    content: &mut Cursor<'a>,
    mut visit: impl FnMut(&mut Cursor<'a>),
) {
    const MOST: usize = 100_000;
    const REST: &[u8] =
        br#"{"type":"text","text":"[dsh-log shows the first 100,000 blocks of a message]"}"#;
    let mut count = 0_usize;
    content.items(|block| {
        count += 1;
        if count <= MOST {
            visit(block);
        }
    });
    if count > MOST {
        visit(&mut Cursor::new(REST));
    }
}

/// The members of a content block, whatever its type.
pub(super) struct StoredBlock<'a> {
    whole: &'a [u8],
    kind: Json<'a>,
    text: Json<'a>,
    attachment: Json<'a>,
    call: [Json<'a>; 3],
    /// Up to V3 a result is wrapped in a block: its `toolCallId`, `content` and `isError`.
    result: [Json<'a>; 3],
}

impl<'a> StoredBlock<'a> {
    /// Visits the blocks of the next value. A bare string, which some plugins write, is one text block.
    pub(super) fn each(content: &mut Cursor<'a>, mut visit: impl FnMut(Self)) {
        if content.peek() == Some(b'"') {
            return visit(Self::text(content.value()));
        }
        first_blocks(content, |block| {
            let start = block.rest();
            let [kind, text, attachment, id, name, arguments, call_id, content, is_error] = block
                .pick([
                    "type",
                    "text",
                    "attachment",
                    "id",
                    "name",
                    "arguments",
                    "toolCallId",
                    "content",
                    "isError",
                ]);
            let whole = &start[..start.len() - block.rest().len()];
            visit(Self {
                whole,
                kind,
                text,
                attachment,
                call: [id, name, arguments],
                result: [call_id, content, is_error],
            });
        });
    }

    fn text(text: Json<'a>) -> Self {
        let (kind, none) = (Json::new(b"\"text\""), Json::default());
        Self {
            whole: text.bytes(),
            kind,
            text,
            attachment: none,
            call: [none; 3],
            result: [none; 3],
        }
    }

    pub(super) fn as_result(&self) -> Option<[Json<'a>; 3]> {
        self.kind.is("tool-result").then_some(self.result)
    }

    pub(super) fn to_block(&self) -> Block {
        let attachment = || {
            let [id, name, media_type] =
                self.attachment.pick(["attachmentId", "name", "mediaType"]);
            Some(Attachment {
                id: id.string()?,
                name: name.string(),
                media_type: media_type.string(),
            })
        };
        let known = match self.kind.text().as_deref() {
            Some("text") => self.text.string().map(Block::Text),
            Some("reasoning") => self.text.string().map(Block::Reasoning),
            Some("image") => attachment().map(Block::Image),
            Some("file") => attachment().map(Block::File),
            _ => None,
        };
        known.unwrap_or_else(|| Block::Other(Json::new(self.whole).to_string()))
    }
}

pub(super) fn blocks(content: Json<'_>) -> Vec<Block> {
    let mut blocks = Vec::new();
    StoredBlock::each(&mut Cursor::new(content.bytes()), |block| blocks.push(block.to_block()));
    blocks
}

/// A `user/message` is a prompt only if its source says so; the rest is injected context.
pub(super) fn prompt(data: &mut Cursor<'_>) -> Body {
    let [mut id, mut content, mut source, inner] =
        data.pick(["id", "content", "source", "message"]);
    if inner.is_object() && !content.exists() {
        [id, content, source] = inner.pick(["id", "content", "source"]);
    }
    if !source.get("kind").is("user") {
        return Body::Other;
    }
    Body::Prompt(Box::new(Message { id: id.string(), content: blocks(content) }))
}

pub(super) fn reply(data: &mut Cursor<'_>, detail: Detail, op_is_known: bool) -> Body {
    let mut reply = Box::<Reply>::default();
    let (mut stream, mut has_message) = (Json::default(), false);
    data.members(|key, member| match key {
        b"message" => {
            has_message = true;
            member.members(|key, member| reply_member(&mut reply, key, member, detail));
        }
        b"usage" => reply.usage = usage(member.value()),
        b"interrupted" => reply.interrupted = member.value().is_true(),
        // The stream holds the text twice more, and is most of a log.
        b"stream" if op_is_known && has_message && reply.usage.is_some() => member.stop(),
        b"stream" => stream = member.value(),
        // The earliest logs have no `message` around these.
        _ => reply_member(&mut reply, key, member, detail),
    });
    reply.usage = reply.usage.or_else(|| stream_usage(stream));
    Body::Reply(reply)
}

fn reply_member(reply: &mut Reply, key: &[u8], member: &mut Cursor<'_>, detail: Detail) {
    match key {
        b"content" => {
            (reply.message.content, reply.advertised) = Default::default();
            StoredBlock::each(member, |block| {
                if block.kind.is("tool-call") {
                    reply.advertised.push(ToolCall::new(
                        block.call,
                        Json::default(),
                        detail == Detail::Text,
                    ));
                    return;
                }
                reply.has_text |= block.kind.is("text") && block.text.bytes().len() > 2;
                if detail == Detail::Text {
                    reply.message.content.push(block.to_block());
                }
            });
        }
        b"source" | b"provenance" => reply.route = route_from(member.pick(["provider", "model"])),
        b"id" if detail == Detail::Text => reply.message.id = member.value().string(),
        _ => {}
    }
}
