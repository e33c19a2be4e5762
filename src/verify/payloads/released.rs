//! The payloads of V0 to V2.

use super::messages::{ASSISTANT, CHUNK, CONTENT, RESULT, STREAM, USER};
use super::{
    ADAPTER_DEFAULTS, COUNT, INTEGER, OBJECT, POSITIVE, QUEUE, REQUEST_REASON, TRUE, table,
};
use crate::verify::shape::Shape::{self, *};
use crate::verify::shape::{Part, exact, open};

const SEQS: Shape = List(&COUNT);
const RANGE: Shape = exact! { "start": COUNT, "end": COUNT };
const ROUTE: Shape = exact! { "provider": Name, "model": Name };
const ONE: Shape = Literal("1");
const BARE: Shape = exact! {};
const DELEGATION: Shape = Word(&["delegation"]);

const USAGE: Shape = exact! {
    "inputTokens": COUNT, "outputTokens": COUNT;
    "totalTokens": COUNT, "cacheReadTokens": COUNT, "cacheWriteTokens": COUNT, "reasoningTokens": COUNT
};
const FAILURE: Shape = exact! {
    "message": Name, "code": Name;
    "status": Integer(100, 599), "providerRetryAfterMs": Number(f64::MIN_POSITIVE), "requestId": Name
};
const ABORT_CAUSE: Shape = By(
    "kind",
    &[("hook", exact! { "reason": Text })],
    &exact! { "kind": Word(&["legacy", "user", "parent", "disposed"]) },
);
const END_REASON: Shape = As(
    Part::EndReason,
    &By(
        "kind",
        &[
            ("completed", BARE),
            ("blocked", BARE),
            ("max-tokens", BARE),
            ("interrupted", BARE),
            ("aborted", exact! { "reason": ABORT_CAUSE }),
            ("error", exact! { "error": FAILURE }),
        ],
        &Where(&OBJECT, |reason| reason.get("kind").is_name(), "a reason with a kind"),
    ),
);
const REQUEST: Shape = exact! {
    "config": exact! {
        "provider": Name, "model": Name;
        "reasoningEffort": Name, "temperature": Number(f64::MIN), "maxTokens": POSITIVE, "stop": List(&Text)
    };
    "adapterDefaults": ADAPTER_DEFAULTS, "system": Text,
    "tools": List(&exact! { "name": Name, "description": Text, "parameters": OBJECT })
};
const RETRY: Shape = Where(
    &exact! {
        "turn": COUNT, "step": COUNT, "provider": Name, "mode": Word(&["normal", "always"]), "policyKey": Name,
        "retry": POSITIVE, "delayMs": Number(0.0), "failure": FAILURE;
        "retryId": Name, "maxRetries": POSITIVE
    },
    |data| match data.get("maxRetries").count() {
        Some(most) => data.get("mode").is("normal") && data.get("retry").count() <= Some(most),
        None => data.get("mode").is("always"),
    },
    "a retry within its mode's limit",
);
const DESCRIPTOR_VERSION: Shape = As(Part::DescriptorVersion, &Literal("3"));
const DESCRIPTOR: Shape = By(
    "mode",
    &[("one-shot", exact! { "version": DESCRIPTOR_VERSION, "provider": Name; "label": Text })],
    &exact! {
        "mode": Word(&["continuable"]), "version": DESCRIPTOR_VERSION, "provider": Name, "label": Name;
        "agentProvider": Name, "agentModel": Name, "agentReasoningEffort": Name, "persona": Name,
        "toolFilter": exact! { ; "allow": List(&Name), "deny": List(&Name) }
    },
);
const GOAL: Shape = By(
    "phase",
    &[(
        "blocked",
        exact! {
            "id": Name, "revision": POSITIVE, "objective": Name, "maxGoalRounds": POSITIVE,
            "blockedReason": exact! { "code": Name, "message": Name }
        },
    )],
    &exact! {
        "id": Name, "revision": POSITIVE, "objective": Name, "maxGoalRounds": POSITIVE,
        "phase": Word(&["active", "paused", "complete"])
    },
);
const GOAL_CHANGE: Shape = By(
    "operation",
    &[(
        "clear",
        exact! {
            "kind": Word(&["goal/change"]), "version": ONE,
            "cleared": exact! { "id": Name, "revision": POSITIVE }, "clearedAt": COUNT
        },
    )],
    &exact! {
        "kind": Word(&["goal/change"]), "version": ONE,
        "operation": Word(&["create", "edit", "pause", "resume", "complete", "block"]),
        "goal": GOAL, "roundsStarted": COUNT, "createdAt": COUNT, "updatedAt": COUNT
    },
);
const SCHEDULE: Shape = By(
    "kind",
    &[
        ("at", exact! { "id": Name, "prompt": Name, "scheduledAt": Name }),
        (
            "after",
            exact! { "id": Name, "prompt": Name, "scheduledAt": Name, "afterSeconds": POSITIVE },
        ),
        (
            "every",
            exact! { "id": Name, "prompt": Name, "scheduledAt": Name, "everySeconds": Integer(300, i64::MAX) },
        ),
    ],
    &Never,
);
const SEARCH_BODY: Shape = exact! {
    "model": Name, "max_tokens": POSITIVE,
    "messages": List(&exact! {
        "role": Word(&["user"]), "content": List(&exact! { "type": Word(&["text"]), "text": Text })
    }),
    "tools": List(&exact! {
        "type": Word(&["web_search_20250305"]), "name": Word(&["web_search"]), "max_uses": POSITIVE
    })
};

// The first word of a choice is what a repair puts in, so it is the cautious one.
// A `compactionId` or `retryId` is optional only in V0, which is checked apart.
table! {
    "assistant/chunk" in 0..=1 => open! { "turn": COUNT, "step": COUNT, "chunk": CHUNK },
    "assistant/message" in 0..=1 => exact! {
        "turn": COUNT, "step": COUNT, "message": ASSISTANT; "usage": USAGE, "interrupted": TRUE
    },
    "assistant/message" => exact! {
        "turn": COUNT, "step": COUNT, "message": ASSISTANT, "stream": STREAM; "usage": USAGE, "interrupted": TRUE
    },
    "assistant/attempt" in 2 => exact! { "turn": COUNT, "step": COUNT, "stream": STREAM },
    "user/message" => As(Part::Said, &USER),
    "tool/call" => exact! { "turn": COUNT, "step": COUNT, "callId": Name, "name": Name, "arguments": Text },
    "tool/result" => exact! {
        "turn": COUNT, "step": COUNT, "message": RESULT;
        "error": exact! { "name": Name, "code": Name }, "meta": Any
    },
    "step/start" | "step/end" => exact! { "turn": COUNT, "step": COUNT },
    "turn/start" => exact! { "turn": COUNT },
    "turn/end" => exact! { "turn": COUNT, "reason": END_REASON },
    "agent/inbox/spliced" => exact! {
        "target": QUEUE, "start": COUNT, "inserted": List(&USER);
        "removedCount": COUNT, "outcome": Word(&["canceled"])
    },
    "request/header" => exact! { "header": REQUEST, "reason": REQUEST_REASON; "startsSeries": TRUE },
    "request/context" => exact! { "provider": Name, "model": Name; "contextWindow": POSITIVE },
    "tool/code-dispatch-start" => exact! {
        "rootCallId": Name, "parentCallId": Name, "subCallId": Name, "name": Name, "arguments": Any
    },
    "tool/code-dispatch" => exact! {
        "rootCallId": Name, "parentCallId": Name, "subCallId": Name, "name": Name, "arguments": Any,
        "isError": Bool, "content": CONTENT
    },
    "session/end-seed" in 0..=1 => BARE,
    "session/end-seed" => exact! { ; "inherited": TRUE },
    "session-log-deepseek/delivery-accepted" in 0 => exact! { "sessionId": Name, "throughSeq": COUNT },
    "session-log-deepseek/delivery-accepted" => exact! {
        "sessionId": Any, "throughSeq": Any; "sessionFormatVersion": COUNT
    },
    "llm/retry" => RETRY,
    "llm/retry-started" => exact! { "retryId": Name, "turn": COUNT, "step": COUNT, "retry": POSITIVE },
    "compaction/start" => exact! { "turn": OrNull(&COUNT); "compactionId": Name, "sourceCommandId": Name },
    "compaction/end" => exact! {
        "turn": OrNull(&COUNT); "compactionId": Name, "sourceCommandId": Name, "error": Text
    },
    "compaction/summary" => exact! {
        "summary": CONTENT, "shadowedRange": RANGE, "shadowedSeqs": SEQS, "shadowedTokenCount": COUNT,
        "provider": Name, "model": Name;
        "compactionId": Name, "sourceCommandId": Name, "maxTokens": COUNT, "usage": USAGE, "rawOutput": CONTENT,
        "llmStreamCall": TRUE
    },
    "compaction/prune" => exact! { "shadowedRange": RANGE, "shadowedSeqs": SEQS, "shadowedTokenCount": COUNT },
    "session/title" => exact! {
        "title": Name, "messageSeqs": SEQS,
        "source": By(
            "kind",
            &[("provider", exact! { "provider": Name; "model": ROUTE })],
            &exact! { "kind": Word(&["fallback", "user"]) },
        )
    },
    "session/title-llm-request" => exact! {
        "titleProvider": Name, "messageSeqs": SEQS, "route": ROUTE, "system": Text, "messages": List(&USER),
        "maxTokens": POSITIVE
    },
    "todo/write" => exact! {
        "todos": List(&exact! { "content": Text, "status": Word(&["pending", "in_progress", "completed"]) })
    },
    "plan/mode" => exact! { "active": Bool },
    "approval/asked" => exact! { "id": Name, "toolName": Name; "callId": Name, "reason": Text },
    "approval/decided" => exact! {
        "id": Name, "outcome": Word(&["unavailable", "allowed-once", "rejected", "cancelled"])
    },
    "approval/policy" => exact! { "policy": Word(&["ask", "never"]); "source": DELEGATION },
    "sandbox/mode" => exact! {
        "mode": Word(&["read-only", "workspace-write", "danger-full-access"]); "source": DELEGATION
    },
    "permission/preset" => exact! { "preset": Name },
    "model/selection" => exact! { "provider": Name, "model": Name; "reasoningEffort": Name },
    "agent-preset/selected" => exact! { "agentPreset": Text },
    "command/run" => exact! {
        "commandId": Name, "name": Name, "source": exact! { "kind": Word(&["user"]) }; "args": Text
    },
    "command/done" => exact! {
        "commandId": Name, "kind": Word(&["error", "success"]); "text": Text, "sourceEventSeq": COUNT
    },
    "subagent/descriptor" => DESCRIPTOR,
    "subagent/model-selection-policy" => exact! { "allowedModels": List(&ROUTE) },
    "tool-workflow/run-start" => exact! { "runId": Name, "name": Name },
    "tool-workflow/run-end" => exact! { "runId": Name, "stopReason": Word(&["error", "completed", "cancelled"]) },
    "tool-workflow/agent-start" => exact! {
        "runId": Name, "seq": POSITIVE, "label": Text, "childId": Name; "phase": Text
    },
    "tool-workflow/agent-end" => exact! {
        "runId": Name, "seq": POSITIVE, "outcome": Word(&["failed", "completed", "cancelled"])
    },
    "goal/change" => GOAL_CHANGE,
    "schedule/change" => By(
        "operation",
        &[
            ("create", exact! { "version": ONE, "schedule": SCHEDULE }),
            ("delete", exact! { "version": ONE, "id": Name }),
            ("dispatch", exact! { "version": ONE, "id": Name; "acceptedAt": Name }),
        ],
        &Never,
    ),
    "hook/invoked" => exact! {
        "turn": COUNT, "point": Name, "dialect": Word(&["claude-code", "codex"]), "handlerId": Name; "matcher": Text
    },
    "hook/result" => exact! {
        "turn": COUNT, "point": Name, "handlerId": Name, "decision": Name, "durationMs": Number(0.0);
        "exitCode": INTEGER, "stderrSummary": Text
    },
    "feedback/record" => exact! { "text": Name },
    "feedback/message-put" in 2 => exact! {
        "sessionId": Text,
        "item": exact! {
            "messageId": Text, "rating": Word(&["positive", "negative"]), "version": Text,
            "createdAt": COUNT, "updatedAt": COUNT;
            "note": Text
        }
    },
    "feedback/message-delete" in 2 => exact! { "sessionId": Text, "messageId": Text },
    "team/member" => exact! {
        "version": ONE, "teamId": Name,
        "member": exact! {
            "id": Name, "name": Text, "description": Text, "provider": Text, "context": Word(&["fresh", "fork"]),
            "phase": Word(&["provisioning", "active", "failed"]);
            "error": Text
        }
    },
    "team/task" => exact! {
        "version": ONE, "teamId": Name,
        "task": exact! {
            "id": Name, "revision": POSITIVE, "subject": Text, "description": Text,
            "status": Word(&["pending", "in_progress", "completed", "deleted"]),
            "blockedBy": List(&Name), "writeScopes": List(&Text);
            "ownerId": Name
        }
    },
    "team/message/queued" => exact! {
        "version": ONE, "teamId": Name,
        "message": exact! {
            "id": Name, "senderId": Name, "senderName": Text, "targetId": Name,
            "delivery": Word(&["quiet", "wakeup"]), "content": CONTENT
        }
    },
    "team/message/delivered" => exact! { "version": ONE, "teamId": Name, "messageId": Name, "targetId": Name },
    "web/deepseek-search-llm-request" => exact! { "endpoint": Name, "apiVersion": Name, "body": SEARCH_BODY },
}
