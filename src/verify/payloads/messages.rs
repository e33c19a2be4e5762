//! Messages, their blocks and their sources, as V0 to V2 must have them.

use super::{COUNT, OBJECT, POSITIVE, TRUE};
use crate::verify::shape::Shape::{self, *};
use crate::verify::shape::{Part, exact, open};

pub(super) const ID: Shape = As(Part::MessageId, &Name);
pub(super) const NO_BLOCK: Shape = As(Part::Block, &Never);
const SAID: Shape = exact! { "text": As(Part::Said, &Text) };

pub(super) const IMAGE: Shape = exact! {
    "attachmentId": Name, "mediaType": Word(&["image/png", "image/jpeg", "image/webp", "image/gif"]),
    "bytes": COUNT, "width": POSITIVE, "height": POSITIVE;
    "name": Text, "originalDimensions": exact! { "width": POSITIVE, "height": POSITIVE }
};

pub(super) const BLOCK: Shape = As(
    Part::Block,
    &By(
        "type",
        &[
            ("text", SAID),
            ("reasoning", SAID),
            ("tool-call", exact! { "id": Name, "name": Name, "arguments": As(Part::Said, &Text) }),
            ("image", exact! { "attachment": As(Part::Said, &IMAGE) }),
            (
                "file",
                exact! { "attachment": As(Part::Said, &exact! { "attachmentId": Name, "name": Text, "bytes": COUNT }) },
            ),
        ],
        &Never,
    ),
);
pub(super) const CONTENT: Shape = As(Part::Content, &List(&BLOCK));

const MODEL_SOURCE: Shape =
    exact! { "kind": Word(&["model"]), "provider": Name, "model": Name; "replayState": Any };
const TOOL_SOURCE: Shape = exact! { "kind": Word(&["tool"]), "callId": Name };
const RELAY: Shape = exact! { "form": Word(&["relay"]), "senderSessionId": Name };

/// A plugin's source, with what each `form` adds.
macro_rules! plugin {
    ($($key:literal: $shape:expr),*) => {
        By(
            "form",
            &[
                ("snapshot", exact! {
                    "plugin": Name, "sections": List(&exact! { "name": Name, "text": Text }); $($key: $shape),*
                }),
                ("notice", exact! { "plugin": Name, "summary": Text; $($key: $shape),* }),
                ("instructions", exact! { "plugin": Name; $($key: $shape),* }),
                ("catalog", exact! { "plugin": Name; $($key: $shape),* }),
                ("relay", exact! { "plugin": Name; $($key: $shape),* }),
                ("recall", exact! { "plugin": Name; $($key: $shape),* }),
            ],
            &exact! { "plugin": Name; "form": Never, "sections": Any, "summary": Any $(, $key: $shape)* },
        )
    };
}
pub(super) const PLUGIN_SOURCE: Shape = By(
    "plugin",
    &[("compact", plugin!("kind": Any, "compactionId": Name, "sourceCommandId": Name))],
    &plugin!("kind": Any),
);

const REFERENCE: Shape = exact! {
    "sessionId": Name, "label": Text, "capturedThroughSeq": OrNull(&COUNT), "compacted": Bool,
    "originalMessages": COUNT, "retainedMessages": COUNT, "omittedMessages": COUNT, "omittedBytes": COUNT,
    "truncated": Bool, "inputIndex": COUNT;
    "capturedFormatVersion": Until(0, &Never, &Until(1, &Integer(1, 1), &Integer(1, 2)))
};

const SOURCE: Shape = As(
    Part::Source,
    &By(
        "kind",
        &[
            ("user", exact! { ; "rpcId": Name, "clientTimeZone": Name }),
            ("plugin", PLUGIN_SOURCE),
            ("model", MODEL_SOURCE),
            ("tool", TOOL_SOURCE),
            (
                "agent-instructions",
                exact! {
                    "form": Word(&["instructions"]),
                    "changes": List(&exact! {
                        "action": Word(&["set", "replace", "remove"]), "scope": Text, "path": Text; "digest": Text
                    });
                    "baseline": TRUE, "baselineIdentity": Name
                },
            ),
            (
                "session-reference",
                exact! {
                    "form": Word(&["recall"]), "version": Literal("1"), "references": List(&REFERENCE)
                },
            ),
            (
                "team-message",
                exact! { "teamId": Name, "messageId": Name, "senderId": Name, "senderName": Text },
            ),
            (
                "goal",
                Until(
                    1,
                    &Where(
                        &exact! { "goalId": Name, "revision": POSITIVE, "round": COUNT; "change": OBJECT },
                        |source| {
                            source.get("change").exists()
                                == (source.get("round").count() == Some(0))
                        },
                        "a goal's round, or its change",
                    ),
                    &exact! { "goalId": Name, "revision": POSITIVE, "round": POSITIVE },
                ),
            ),
            ("skill-invocation", exact! { "name": Name, "form": Word(&["instructions"]) }),
            (
                "skill-catalog",
                exact! {
                    "form": Word(&["catalog"]), "entries": List(&exact! { "name": Name, "description": Text });
                    "update": TRUE
                },
            ),
            ("coordinator", RELAY),
            ("subagent-report", RELAY),
            ("agent-message", RELAY),
            (
                "subagent-settled",
                exact! { "form": Word(&["notice"]), "summary": Text, "senderSessionId": Name },
            ),
            (
                "webhook",
                exact! {
                    "provider": Name, "source": Name, "deliveryId": Name, "ruleId": Name,
                    "form": Word(&["notice"]), "summary": Text
                },
            ),
        ],
        &Never,
    ),
);

pub(super) const USER: Shape =
    exact! { "id": ID, "role": Word(&["user"]), "content": CONTENT, "source": SOURCE };
pub(super) const ASSISTANT: Shape = As(
    Part::Said,
    &exact! { "id": ID, "role": Word(&["assistant"]), "content": CONTENT, "source": MODEL_SOURCE },
);

const WRAPPER: Shape =
    exact! { "type": Any, "toolCallId": Name, "content": CONTENT; "isError": Bool };
pub(super) const RESULT: Shape = As(
    Part::Said,
    &exact! { "id": ID, "role": Word(&["user"]), "content": List(&WRAPPER), "source": TOOL_SOURCE },
);

const BLOCK_TYPE: Shape = Word(&["text", "reasoning", "image", "file", "tool-call"]);
const BLOCK_CHUNKS: [(&str, Shape); 2] =
    [("block-start", open! { "blockType": BLOCK_TYPE }), ("block-end", open! { "block": BLOCK })];
const DELTA: Shape = open! { "index": COUNT, "text": Text };

/// A chunk that is an event of its own.
pub(super) const CHUNK: Shape = By(
    "type",
    &[
        ("text-delta", DELTA),
        ("reasoning-delta", DELTA),
        (
            "tool-call-delta",
            open! { "index": COUNT, "id": Text, "argumentsDelta": Text; "name": Text },
        ),
        BLOCK_CHUNKS[0],
        BLOCK_CHUNKS[1],
        ("usage", Any),
        ("finish", Any),
    ],
    &Never,
);
pub(super) const STREAM: Shape =
    List(&By("type", &[("chunk", open! { "chunk": By("type", &BLOCK_CHUNKS, &Any) })], &Any));
