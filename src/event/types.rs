//! The format's vocabulary.

/// The error code of a result written for a call that was running when its session stopped.
pub(crate) const OUTCOME_UNKNOWN: &str = "TOOL_OUTCOME_UNKNOWN";
/// The same, for a call that had not begun.
pub(crate) const NOT_STARTED: &str = "TOOL_NOT_STARTED";

/// Our own ignorable record, `{parent}`, which follows the cut of a fork without `parentSession`.
pub(crate) const FORKED_FROM: &str = "plugin:dsh-log/fork";
/// What the upgrade from V3 makes of it.
pub(crate) const FORKED_FROM_UPGRADED: &str = "plugin:plugin:dsh-log/fork";

/// Whether some release writes this type, though it says nothing that a transcript shows.
pub(super) fn is_bookkeeping(kind: &[u8]) -> bool {
    matches!(
        kind,
        b"session-log-deepseek/delivery-accepted"
            | b"agent/inbox/spliced"
            | b"system/message"
            | b"developer/message"
            | b"agent-preset/selected"
            | b"approval/asked"
            | b"approval/decided"
            | b"approval/policy"
            | b"command/done"
            | b"compact/prune"
            | b"compaction/prune"
            | b"deliverables/presented"
            | b"feedback/message-delete"
            | b"feedback/message-put"
            | b"feedback/record"
            | b"goal/change"
            | b"hook/invoked"
            | b"hook/result"
            | b"image/offload"
            | b"job/registered"
            | b"job/settled"
            | b"model/selection"
            | b"permission/preset"
            | b"plan/mode"
            | b"sandbox/mode"
            | b"schedule/change"
            | b"session/title-llm-request"
            | b"subagent/model-selection-policy"
            | b"team/member"
            | b"team/message/delivered"
            | b"team/message/queued"
            | b"team/task"
            | b"tool-workflow/agent-end"
            | b"tool-workflow/agent-start"
            | b"tool-workflow/run-end"
            | b"tool-workflow/run-start"
            | b"web/deepseek-search-llm-request"
            | b"workspace/changes"
    )
}
