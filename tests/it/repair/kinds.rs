//! Each kind of damage to rows, in each format that can have it.

use std::ops::RangeInclusive;

use dsh_log::Session;
use dsh_log::verify::{self, Code};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::story::{PROMPTS, Story, text};
use super::{cure, prompts, rows};

enum After {
    /// The rows are again byte for byte those of the healthy log.
    Healthy,
    /// Every prompt, call and token is there, and the rows hold this text.
    Has(&'static str),
    /// It takes `--allow-loss`, and these prompts are left.
    Lossy(&'static [&'static str]),
}
use After::{Has, Healthy, Lossy};

fn check(
    name: &str,
    versions: RangeInclusive<u64>,
    code: Code,
    after: After,
    damage: impl Fn(&mut Story),
) {
    let latest = *versions.end();
    for (version, raw) in versions.map(|version| (version, false)).chain([(latest, true)]) {
        let healthy = Story::new(version, &format!("{name}-v{version}"));
        let (mut story, home) = (healthy.clone(), TempDir::new().unwrap());
        damage(&mut story);
        // `scripts/check-repair` shows these logs to the real harness.
        if let Some(dir) = std::env::var_os("DSH_LOG_SAVE_KINDS").filter(|_| !raw) {
            story.save(dir.as_ref(), raw);
        }
        let path = story.save(home.path(), raw);
        cure(home.path(), &path, code, matches!(after, Lossy(_)));
        let (rows, summary) = (rows(&path), Session::read(&path).unwrap().summary().unwrap());
        match after {
            Healthy => assert_eq!(rows, String::from_utf8(healthy.lines().concat()).unwrap()),
            Has(text) => {
                assert!(rows.contains(text), "V{version} lacks {text}:\n{rows}");
                assert_eq!(prompts(&path), PROMPTS, "V{version}");
                assert_eq!((summary.tool_call_count, summary.usage.input), (6, 60), "V{version}");
            }
            Lossy(left) => assert_eq!(prompts(&path), left, "V{version}"),
        }
    }
}

macro_rules! kinds {
    ($($name:ident: $versions:expr, $code:ident, $after:expr, $damage:expr;)*) => {$(
        #[test]
        fn $name() {
            check(stringify!($name), $versions, Code::$code, $after, $damage);
        }
    )*};
}

fn unset(value: &mut Value, key: &str) {
    value.as_object_mut().unwrap().remove(key).unwrap();
}

/// The rows with which a resume would close turn 2 after its first call.
fn recovery(story: &Story) -> Vec<Value> {
    let mut other = story.clone();
    other.rows.truncate(story.find("tool/call", 3) + 1);
    let start = other.rows.len();
    other.result(2, "call-2b", "Unknown.");
    other.rows[start]["data"]["message"]["id"] =
        format!("interrupted-tool-result-call-2b-{start}").into();
    other.push("step/end", json!({"turn": 2, "step": 1}));
    other.push("turn/end", json!({"turn": 2, "reason": {"kind": "interrupted"}}));
    other.push("session/end-seed", json!({}));
    other.push("plan/mode", json!({"active": false}));
    other.rows.split_off(start)
}

/// Compacts turn 1 between turns 2 and 3, and gives the index of the compaction's start.
fn compact(story: &mut Story) -> usize {
    let (at, hidden) =
        (story.find("turn/end", 1) + 1, story.find("user/message", 0)..=story.find("turn/end", 0));
    let mut source = if story.version <= 3 {
        story.plugin("compact")
    } else {
        json!({"kind": "compact-checkpoint"})
    };
    source["compactionId"] = "c".into();
    story.insert(at, "compaction/start", json!({"compactionId": "c", "turn": null}));
    story.insert(
        at + 1,
        "user/message",
        json!({"id": "checkpoint", "role": "user", "content": text("So far."), "source": source}),
    );
    story.insert(at + 2, "compaction/end", json!({"compactionId": "c", "turn": null}));
    story.replace(at + 1, hidden);
    let seqs = story.rows[at + 1]["sourceEventSeqs"].as_array().unwrap().clone();
    let summary = json!({
        "compactionId": "c", "summary": text("So far."), "shadowedRange": {"start": seqs[0], "end": seqs.last()},
        "shadowedSeqs": seqs, "shadowedTokenCount": 9, "provider": "deepseek-official", "model": "deepseek-v4-flash",
    });
    story.insert(at + 1, "compaction/summary", summary);
    at
}

/// Shortens the first result during turn 3, and gives the index of the copy.
fn prune(story: &mut Story) -> usize {
    let (original, at) = (story.find("tool/result", 0), story.find("step/start", 5));
    let data = story.rows[original]["data"].clone();
    story.insert(at, "tool/result", data);
    story.replace(at, original..=original);
    at
}

kinds! {
    rows_written_twice: 0..=4, RepeatedRows, Healthy, |story| {
        let at = story.find("tool/call", 2);
        story.rows.splice(at..at, story.rows[at - 4..at].to_vec());
    };
    rows_out_of_order: 0..=4, WrongSeq, Healthy, |story| {
        let at = story.find("tool/call", 2);
        story.rows.swap(at, at + 2);
    };
    arguments_as_an_object: 2..=4, BadPayload, Has(r#""arguments":"{\"path\":\"x\"}""#), |story| {
        let blocks = story.data("assistant/message", 0)["message"]["content"].as_array_mut().unwrap();
        blocks.iter_mut().find(|block| block["type"] == "tool-call").unwrap()["arguments"] = json!({"path": "x"});
        story.data("tool/call", 0)["arguments"] = json!({"path": "x"});
    };
    one_wrong_seq: 0..=4, WrongSeq, Healthy, |story| story.row("tool/call", 2)["seq"] = json!(1_u64 << 52);
    no_seq: 0..=4, WrongSeq, Has(""), |story| unset(story.row("step/end", 2), "seq");
    counter_falls_back_between_turns: 0..=4, WrongSeq, Has("session/end-seed"), |story| {
        let at = story.find("turn/end", 0) + 1;
        story.insert(at, "session/end-seed", json!({}));
        story.number(|index| index as u64 - if index > at { 3 } else { 0 });
    };
    counter_falls_far_back: 0..=4, WrongSeq, Healthy, |story| {
        let at = story.find("turn/end", 1);
        story.number(|index| index as u64 - if index > at { 20 } else { 0 });
    };
    counter_falls_back_in_a_step: 0..=4, WrongSeq, Healthy, |story| {
        let at = story.find("tool/call", 1);
        story.number(|index| index as u64 - u64::from(index >= at));
    };
    recovery_rows_come_first: 0..=4, RecoveryCollision, Healthy, |story| {
        let at = story.find("tool/call", 3) + 1;
        story.rows.splice(at..at, recovery(story));
    };
    recovery_rows_come_late: 0..=4, RecoveryCollision, Healthy, |story| {
        let at = story.find("turn/end", 1) + 1;
        story.rows.splice(at..at, recovery(story));
    };
    a_turn_is_gone: 0..=4, MissingRows, Lossy(&["Prompt 1", "Prompt 3"]), |story| {
        story.rows.drain(story.find("turn/end", 0) + 1..=story.find("turn/end", 1));
    };
    the_start_is_gone: 0..=4, MissingRows, Lossy(&["Prompt 2", "Prompt 3"]), |story| {
        story.rows.drain(..story.find("tool/call", 1));
    };
    a_gap_spans_turns_and_a_compaction_hides_it: 0..=4, MissingRows, Lossy(&["Prompt 1", "Prompt 3"]), |story| {
        compact(story);
        prune(story);
        story.rows.drain(story.find("tool/result", 1)..story.find("tool/result", 2));
    };
    two_writers: 0..=4, TwoHistories, Lossy(&["Prompt 1", "Prompt 2", "Other"]), Story::add_rival;

    extra_envelope_member: 0..=4, BadEnvelope, Healthy, |story| story.row("tool/call", 1)["host"] = "x".into();
    no_time: 0..=4, BadEnvelope, Has(""), |story| unset(story.row("user/message", 1), "time");
    no_surface_op: 0..=4, BadEnvelope, Has(""), |story| unset(story.row("user/message", 1), "surfaceOp");
    unknown_event_is_marked: 3..=4, UnknownEvent, Has(r#""ignorable":true"#), |story| {
        story.insert(9, "notes/pinned", json!({"text": "x"}));
    };
    unknown_event_is_removed: 0..=2, UnknownEvent, Healthy, |story| {
        story.insert(story.find("tool/call", 0), "notes/pinned", json!({}))["ignorable"] = true.into();
    };
    extra_member: 0..=2, ExtraMember, Healthy, |story| {
        story.data("permission/preset", 0)["origin"] = "profile".into();
        story.data("user/message", 1)["source"]["device"] = "phone".into();
    };
    summary_without_notice: 0..=2, ExtraMember, Has(r#"{"form":"recall","kind":"plugin","plugin":"memo"}"#), |story| {
        story.inject(json!({"kind": "plugin", "plugin": "memo", "form": "recall", "summary": "x"}));
    };
    unknown_source_kind: 0..=2, SourceKind, Has(r#"{"kind":"plugin","plugin":"memo"}"#), |story| {
        story.inject(json!({"kind": "memo", "ids": [1]}));
    };
    retired_source_kind: 4..=4, SourceKind, Has(r#"{"form":"recall","kind":"plugin:memo"}"#), |story| {
        story.inject(json!({"kind": "plugin", "plugin": "memo", "form": "recall"}));
    };
    unknown_block: 0..=2, ContentBlock, Has(r#"{"type":"text","text":"Kept."}"#), |story| {
        story.inject(story.plugin("memo"))["content"] = json!([{"type": "card", "text": "Kept."}]);
    };
    descriptor_version: 0..=2, DescriptorVersion, Has(r#""version":3}"#), |story| {
        story.insert(0, "subagent/descriptor", json!({"version": 2, "mode": "one-shot", "provider": "spawn"}));
    };
    message_without_id: 0..=4, MessageId, Has(r#""id":"repaired-"#), |story| story.respell(r#""id":"Prompt 2","#, "");
    content_is_a_string: 0..=4, BadPayload, Has(r#"[{"type":"text","text":"Bare."}]"#), |story| *story.output(2) = "Bare.".into();
    content_is_gone: 0..=4, BadPayload, Lossy(&PROMPTS), |story| *story.output(2) = Value::Null;
    result_without_wrapper: 0..=3, BadPayload, Has("Loose."), |story| story.data("tool/result", 1)["message"]["content"] = text("Loose.");
    error_without_mark: 0..=4, BadPayload, Has(r#""isError":true"#), |story| {
        story.data("tool/result", 1)["error"] = json!({"name": "E", "code": "E"});
    };
    end_without_reason: 0..=2, BadPayload, Has("interrupted"), |story| unset(story.data("turn/end", 1), "reason");
    nonsense_in_a_record: 0..=2, BadPayload, Healthy, |story| {
        story.insert(1, "todo/write", json!({"todos": 7}));
    };
    empty_call_ids: 0..=4, CallId, Has(r#""name":"unknown""#), |story| {
        story.respell("call-3a", "");
        story.respell("call-3b", "");
        story.respell(r#""name":"read""#, r#""name":"""#);
    };
    one_id_for_two_calls: 0..=4, CallId, Has(r#""rootCallId":"call_repaired_"#), |story| {
        story.respell("\"call-2b\"", "\"call-2a\"");
    };
    rewind_marker: 0..=4, RewindMarker, Has("taken back"), |story| {
        let at = story.find("turn/end", 1) + 1;
        let mut data = story.data("assistant/message", 0).clone();
        (data["step"], data["message"]["content"]) = (0.into(), json!([]));
        unset(&mut data, "usage");
        story.insert(at, "assistant/message", data);
        story.replace(at, story.find("user/message", 1)..=at - 1);
    };

    turn_never_ends: 0..=4, NotClosed, Has("interrupted"), |story| {
        story.remove("turn/end", 1);
        story.remove("step/end", 3);
    };
    turn_never_starts: 0..=4, OutsideStep, Has(""), |story| story.remove("turn/start", 1);
    step_never_starts: 0..=4, OutsideStep, Has(""), |story| story.remove("step/start", 3);
    turns_skip_a_number: 0..=4, Numbering, Healthy, |story| story.respell(r#""turn":3"#, r#""turn":7"#);
    event_names_another_step: 0..=4, Numbering, Healthy, |story| story.data("tool/call", 2)["step"] = 9.into();
    result_after_its_step: 0..=4, OutsideStep, Healthy, |story| story.shift(story.find("tool/result", 3), story.find("turn/end", 1));
    nested_call_after_its_turn: 0..=4, OutsideStep, Healthy, |story| {
        let (start, end) = (story.find(story.dispatch_type(), 1) - 1, story.find("turn/end", 1));
        story.shift(start, end);
        story.shift(start, end);
    };
    prompt_before_step: 0..=2, PromptBeforeStep, Healthy, |story| story.shift(story.find("user/message", 0), story.find("step/start", 0));
    note_before_any_turn: 0..=4, PromptBeforeStep, Has("Early."), |story| {
        story.insert(1, "user/message", json!({"id": "n", "role": "user", "content": text("Early."), "source": story.plugin("memo")}));
    };
    call_without_result: 0..=4, CallWithoutResult, Has("TOOL_OUTCOME_UNKNOWN"), |story| {
        story.remove("tool/result", 2);
        compact(story);
    };
    call_never_started: 0..=4, CallWithoutResult, Has("TOOL_NOT_STARTED"), |story| {
        let index = story.find("assistant/message", 1);
        let call = json!({"type": "tool-call", "id": "late", "name": "read", "arguments": "{}"});
        story.rows[index]["data"]["message"]["content"].as_array_mut().unwrap().push(call);
    };
    result_without_call: 0..=4, UnmatchedCall, Has(""), |story| story.remove("tool/call", 1);
    call_differs_from_reply: 0..=4, UnmatchedCall, Healthy, |story| story.data("tool/call", 1)["arguments"] = "{}".into();
    result_of_no_call: 0..=4, UnmatchedCall, Has("whose record is gone"), |story| {
        story.result(1, "nobody", "Orphan.");
        story.shift(story.rows.len() - 1, story.find("step/end", 0));
    };
    nested_id_reused: 0..=4, NestedCall, Has("call-2a:1:repaired"), |story| story.respell("call-2b:1", "call-2a:1");
    nested_call_never_starts: 0..=4, NestedCall, Has(""), |story| story.remove(&format!("{}-start", story.dispatch_type()), 0);
    reply_cites_other_chunks: 0..=1, ChunkReferences, Has(""), |story| {
        story.row("assistant/message", 1)["sourceEventSeqs"].as_array_mut().unwrap().pop();
    };
    reply_differs_from_stream: 0..=3, StreamMismatch, Has(r#""block":{"text":"Redacted.""#), |story| {
        story.data("assistant/message", 1)["message"]["content"] = text("Redacted.");
    };
    stream_lacks_its_end_and_a_delta: 0..=1, StreamMismatch, Has("Answer to Prompt 1"), |story| {
        let at = story.find("assistant/message", 1);
        story.rows.drain(at - 4..at - 2);
        story.renumber();
    };
    replacement_omits_a_source: 0..=4, Replacement, Has("So far."), |story| {
        let at = compact(story);
        story.rows[at + 2]["sourceEventSeqs"].as_array_mut().unwrap().remove(1);
    };
    pruned_result_differs: 0..=4, Replacement, Has(r#""op":"replace""#), |story| {
        let at = prune(story);
        story.rows[at]["data"]["message"]["id"] = "another".into();
    };
    compaction_never_starts: 0..=4, Compaction, Has("compaction/start"), |story| {
        compact(story);
        story.remove("compaction/start", 0);
    };
    compaction_never_ends: 0..=4, Compaction, Has("compaction/end"), |story| {
        compact(story);
        story.remove("compaction/end", 0);
    };
    title_cites_no_prompt: 0..=4, BadReference, Healthy, |story| story.data("session/title", 0)["messageSeqs"] = json!([0]);
    marker_names_another_session: 0..=4, BadReference, Has("marker_names_another_session-v"), |story| {
        let mut marker = json!({"sessionId": "parent", "throughSeq": 0});
        if story.version > 0 {
            marker["sessionFormatVersion"] = story.version.into();
        }
        story.insert(1, "session-log-deepseek/delivery-accepted", marker);
    };
    seeded_without_marker: 2..=4, Seed, Has(r#""inherited":true"#), |story| story.header["isSeeded"] = true.into();
    inherits_more_than_there_is: 0..=1, Seed, Lossy(&PROMPTS), |story| story.header["seedLength"] = 9999.into();
    claim_of_nothing: 0..=4, Inbox, Has(r#""removedCount":0"#), |story| story.remove("agent/inbox/spliced", 2);

    lone_surrogate: 0..=4, LoneSurrogate, Has(r"Cut \ufffd"), |story| {
        *story.output(3) = text("Cut HALF");
        story.respell(r#"{\"n\":97}"#, r#"{\"n\":\"HALF\"}"#);
    };
    empty_user_message: 0..=4, EmptyContent, Has("(empty)"), |story| story.inject(story.plugin("memo"))["content"] = json!([]);
    empty_reasoning: 0..=4, EmptyContent, Has("(empty)"), |story| story.respell("Hm.", "");
    result_hidden_from_the_model: 0..=4, SplitCall, Has("Shortened."), |story| {
        let (at, result) = (story.find("turn/end", 1) + 1, story.find("tool/result", 3));
        story.insert(at, "user/message", json!({"id": "n", "role": "user", "content": text("Shortened."), "source": story.plugin("memo")}));
        story.replace(at, result..=result);
    };
    many_at_once: 0..=4, CallWithoutResult, Has("TOOL_OUTCOME_UNKNOWN"), |story| {
        story.respell("call-3a", "");
        story.remove("tool/result", 1);
        compact(story);
        story.insert(1, "notes/pinned", json!({}));
        *story.output(4) = "Cut HALF".into();
        story.remove("turn/end", 0);
        story.rows.splice(20..20, story.rows[15..20].to_vec());
    };
}

#[test]
fn what_only_looks_like_damage_is_sound() {
    let harmless: [fn(&mut Story); 6] = [
        |_| {},
        |story| story.rows.clear(),
        |story| story.rows.truncate(story.find("tool/call", 4) + 1),
        |story| story.respell("call-3", "call-1"),
        |story| _ = prune(story),
        // What the model no longer sees cannot be rejected.
        |story| {
            *story.output(0) = text("HALF");
            compact(story);
        },
    ];
    for (change, version) in
        harmless.iter().flat_map(|change| (0..=4).map(move |version| (change, version)))
    {
        let mut story = Story::new(version, "s");
        change(&mut story);
        let verdict = verify::reader(&story.frames().concat()[..]).unwrap();
        assert!(verdict.findings.is_empty(), "V{version}: {verdict:#?}");
    }
}
