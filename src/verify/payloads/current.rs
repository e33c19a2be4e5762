//! The payloads of V3 and V4.

use super::messages::{CONTENT as EXACT_CONTENT, ID, NO_BLOCK, PLUGIN_SOURCE};
use super::{ADAPTER_DEFAULTS, COUNT, OBJECT, POSITIVE, REQUEST_REASON, TRUE, table};
use crate::json::Node;
use crate::verify::shape::Shape::{self, *};
use crate::verify::shape::{Members, Part, exact, open};
use crate::verify::words::SYSTEM_PROMPT_PLUGIN;

const STEP: Shape = open! { "turn": COUNT, "step": COUNT };
const SEQS: Shape = List(&COUNT);
const RANGE: Shape = open! { "start": COUNT, "end": COUNT };

const RETIRED_BLOCKS: Members =
    &[("tool-result", NO_BLOCK), ("tool-addition", NO_BLOCK), ("tool-removal", NO_BLOCK)];
/// Migration renames the types that it does not know, so it needs each block to have one.
const TYPED_BLOCK: Shape = By(
    "type",
    &[("tool-result", NO_BLOCK)],
    &Where(&OBJECT, |block| block.get("type").is_string(), "a block with a type"),
);
const ALLOWED_BLOCK: Shape =
    Where(&Any, |block| !is_retired(block.get("type")), "a block that is allowed here");
const BLOCK: Shape = As(Part::Block, &Until(3, &TYPED_BLOCK, &ALLOWED_BLOCK));
const CONTENT: Shape = As(Part::Content, &List(&BLOCK));
/// Content that V4 looks into only if it is an array.
const COPIED_CONTENT: Shape = Until(
    3,
    &CONTENT,
    &As(
        Part::Content,
        &Where(
            &Any,
            |content| !content.items().any(|block| is_retired(block.get("type"))),
            "free of retired blocks",
        ),
    ),
);

fn is_retired(kind: Node<'_>) -> bool {
    kind.text().is_some_and(|kind| RETIRED_BLOCKS.iter().any(|(retired, _)| *retired == kind))
}

const SOURCE: Shape = As(
    Part::Source,
    &By(
        "kind",
        &[("plugin", Until(3, &open! { "plugin": Text }, &Never))],
        &Where(&OBJECT, |source| source.get("kind").is_name(), "a source with a kind"),
    ),
);
const TOOL_SOURCE: Shape = open! { "kind": Word(&["tool"]), "callId": Name };

const USER: Shape =
    open! { "id": ID, "role": Word(&["user"]), "content": CONTENT, "source": SOURCE };
/// A message in the inbox or in a title request.
const COPY: Shape = Until(
    3,
    &open! { "source": SOURCE, "content": CONTENT },
    &open! { "source": SOURCE; "content": COPIED_CONTENT },
);
const ASSISTANT: Shape = open! {
    "id": ID, "role": Word(&["assistant"]),
    "content": As(Part::Content, &List(&As(Part::Block, &Until(3, &TYPED_BLOCK, &By("type", RETIRED_BLOCKS, &Any))))),
    "source": open! { "kind": Word(&["model"]), "provider": Name, "model": Name }
};
/// The harness pairs a call with its reply by comparing `arguments` with `===`, which no object passes.
pub(crate) const SPELT_ARGUMENTS: Shape = open! {
    "message": open! {
        "content": List(&By("type", &[("tool-call", open! { "arguments": As(Part::Said, &Text) })], &Any))
    }
};
const RESULT: Shape = Until(
    3,
    &open! {
        "id": ID, "role": Word(&["user"]), "source": TOOL_SOURCE,
        "content": List(&open! { "toolCallId": Name, "content": CONTENT; "isError": Bool })
    },
    &open! { "id": ID, "role": Word(&["tool"]), "source": TOOL_SOURCE, "toolCallId": Name, "content": CONTENT; "isError": Bool },
);
const SYSTEM_BLOCK: Shape = By(
    "type",
    &[
        ("text", open! { "text": Text }),
        ("reasoning", open! { "text": Text }),
        ("tool-call", open! { "id": Name, "name": Name, "arguments": Text }),
        ("image", open! { "attachment": OBJECT }),
    ],
    &Where(&ALLOWED_BLOCK, |block| block.get("type").is_name(), "a block with a type"),
);
const SYSTEM: Shape = Until(
    3,
    &exact! {
        "turn": POSITIVE, "step": POSITIVE,
        "message": exact! {
            "id": ID, "role": Word(&["system"]), "content": EXACT_CONTENT,
            "source": As(Part::Source, &Where(&PLUGIN_SOURCE, is_system_prompt, "the system prompt's source"))
        }
    },
    &open! {
        "turn": POSITIVE, "step": POSITIVE,
        "message": open! {
            "id": ID, "role": Word(&["system"]), "source": open! { "kind": Word(&["system-prompt"]) },
            "content": As(Part::Content, &List(&As(Part::Block, &SYSTEM_BLOCK)))
        }
    },
);

fn is_system_prompt(source: Node<'_>) -> bool {
    source.get("kind").is("plugin") && source.get("plugin").is(SYSTEM_PROMPT_PLUGIN)
}

const DEVELOPER_BLOCK: Shape = Where(
    &Any,
    |block| match block.get("type").text().as_deref() {
        Some("tool-addition") => block.get("toolName").is_name() && !block.get("tool").exists(),
        Some("tool-removal") => block.get("toolName").is_name(),
        other => other != Some("tool-result"),
    },
    "a block that is allowed here",
);
const STREAM: Shape = List(&Until(
    3,
    &Where(
        &Any,
        |record| has_typed_block(record) && !has_retired_block(record),
        "a record of a block that is allowed here",
    ),
    &Where(&Any, |record| !has_retired_block(record), "a record of a block that is allowed here"),
));

/// The type of the block that a stream's record starts or ends, if it does.
fn block_type(record: Node<'_>) -> Option<Node<'_>> {
    let chunk = Some(record.get("chunk"))
        .filter(|chunk| chunk.exists() && record.get("type").is("chunk"))?;
    match &*chunk.get("type").text()? {
        "block-start" => Some(chunk.get("blockType")),
        "block-end" => Some(chunk.get("block").get("type")),
        _ => None,
    }
}

fn has_typed_block(record: Node<'_>) -> bool {
    block_type(record).is_none_or(Node::is_string)
}

fn has_retired_block(record: Node<'_>) -> bool {
    block_type(record).is_some_and(is_retired)
}

const REQUEST: Shape = open! {
    "config": open! { "provider": Name, "model": Name; "reasoningEffort": Name };
    "system": Never,
    "tools": Where(&Any, |tools| !tools.is_array() || tools.items().next().is_some(), "an array with a tool in it"),
    "adapterDefaults": Where(
        &ADAPTER_DEFAULTS,
        |defaults| defaults.get("reasoningEffort").exists() || defaults.get("maxTokens").exists(),
        "an object with a default in it",
    )
};
const CATALOG: Shape = Where(
    &open! { "version": Integer(0, 2), "childId": Text, "childCreatedAt": COUNT, "mode": Text; "label": Text },
    |entry| match (entry.get("version").count(), entry.get("mode").text().as_deref()) {
        (Some(0 | 1), Some("continuable")) => entry.get("label").exists(),
        (Some(0 | 1), Some("one-shot"))
        | (Some(1), Some("unknown"))
        | (Some(2), Some("external")) => true,
        _ => false,
    },
    "an entry whose mode fits its version",
);

table! {
    "assistant/message" => open! { "turn": COUNT, "step": COUNT, "message": As(Part::Said, &ASSISTANT), "stream": STREAM },
    "assistant/attempt" => open! { "turn": COUNT, "step": COUNT, "stream": STREAM },
    "user/message" => As(Part::Said, &USER),
    "tool/call" => open! { "turn": COUNT, "step": COUNT, "callId": Name },
    "tool/result" => open! { "turn": COUNT, "step": COUNT, "message": As(Part::Said, &RESULT) },
    "step/start" | "step/end" => STEP,
    "turn/start" | "turn/end" => open! { "turn": COUNT },
    "session-log-deepseek/delivery-accepted" => open! { ; "sessionFormatVersion": COUNT },
    "system/message" => SYSTEM,
    "developer/message" in 4 => open! {
        "turn": POSITIVE, "step": POSITIVE,
        "message": open! {
            "id": ID, "role": Word(&["developer"]), "source": SOURCE,
            "content": As(Part::Content, &List(&As(Part::Block, &DEVELOPER_BLOCK)))
        }
    },
    "agent/inbox/spliced" => open! { "inserted": List(&COPY) },
    "request/header" => open! {
        "header": REQUEST,
        "reason": REQUEST_REASON;
        "startsSeries": TRUE
    },
    "request/context" | "session/end-seed" => OBJECT,
    "tool/ptc-dispatch-start" => open! { "rootCallId": Name, "parentCallId": Name, "subCallId": Name },
    "tool/ptc-dispatch" in 3 => open! { "rootCallId": Name, "parentCallId": Name, "subCallId": Name, "content": CONTENT },
    "tool/ptc-dispatch" => open! { "rootCallId": Name, "parentCallId": Name, "subCallId": Name; "content": COPIED_CONTENT },
    "llm/retry" | "llm/retry-started" => open! { "retryId": Name, "turn": COUNT, "step": COUNT, "retry": COUNT },
    "compaction/start" | "compaction/end" => open! { "compactionId": Name, "turn": OrNull(&COUNT) },
    "compaction/summary" in 3 => open! {
        "shadowedRange": RANGE, "shadowedSeqs": SEQS, "summary": CONTENT; "rawOutput": CONTENT
    },
    "compaction/summary" => open! {
        "shadowedRange": RANGE, "shadowedSeqs": SEQS; "summary": COPIED_CONTENT, "rawOutput": COPIED_CONTENT
    },
    "compaction/prune" => open! { "shadowedRange": RANGE, "shadowedSeqs": SEQS },
    "image/offload" => exact! { "targets": List(&exact! { "seq": COUNT, "imageIndexes": SEQS }) },
    "session/title" => open! { "messageSeqs": SEQS, "source": OBJECT },
    "session/title-llm-request" => open! { "messageSeqs": SEQS, "messages": List(&COPY) },
    "command/run" => open! { "commandId": Name },
    "command/done" => open! { "commandId": Name; "sourceEventSeq": COUNT },
    "subagent/catalog" => CATALOG,
    "job/registered" | "job/settled" | "working-directory/change" in 4 => Any,
    "agent-preset/selected" | "approval/asked" | "approval/decided" | "approval/policy" | "deliverables/presented"
    | "feedback/message-delete" | "feedback/message-put" | "feedback/record" | "goal/change" | "hook/invoked"
    | "hook/result" | "model/selection" | "permission/preset" | "plan/mode" | "sandbox/mode" | "schedule/change"
    | "subagent/descriptor" | "subagent/model-selection-policy" | "team/member" | "team/message/delivered"
    | "team/message/queued" | "team/task" | "todo/write" | "tool-workflow/agent-end" | "tool-workflow/agent-start"
    | "tool-workflow/run-end" | "tool-workflow/run-start" | "web/deepseek-search-llm-request"
    | "workspace/changes" => Any,
}
