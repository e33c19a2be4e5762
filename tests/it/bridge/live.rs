//! Live turns, whichever of the wire and the log is ahead.

use std::fs;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::rig::{Rig, bare_call, bare_result, chunk, screen, stock};
use crate::support::Log;

fn history() -> Log {
    Log::new("s")
        .prompt("one")
        .call("c", "bash", json!({"command": "ls"}))
        .result("c", "a", false)
        .reply("1")
        .end()
}

/// A second turn, which uses a call id of the first again. Each update comes with how much of the
/// log must be stored before it: the harness stores all before a model request and before a tool runs.
fn busy_turn() -> (Log, Vec<(usize, Value)>) {
    let (shell, edit) = (
        json!({"command": "make"}),
        json!({"file_path": "a", "old_string": "2", "new_string": "two"}),
    );
    let nested = json!({"rootCallId": "c", "parentCallId": "c", "subCallId": "c:ptc:1", "name": "glob", "arguments": {"pattern": "*"}, "content": []});
    let compaction = json!({"compactionId": "k", "turn": 2});
    let mut log = history()
        .prompt("two")
        .event("request/context", json!({"model": "deepseek-v4-flash", "contextWindow": 900}));
    let mut wire = vec![(log.rows.len(), bare_call("c", "bash", &shell))];
    log = log.call("c", "bash", &shell);
    wire.push((log.rows.len(), bare_result("c", "oops\n[exit code: 2]")));
    log = log.event("tool/ptc-dispatch-start", nested.clone()).event("tool/ptc-dispatch", nested);
    log = log.event("todo/write", json!({"todos": [{"content": "Fix", "status": "pending"}]}));
    log = log.result("c", "oops\n[exit code: 2]", false);
    wire.push((log.rows.len(), bare_call("c", "edit", &edit)));
    log = log.call("c", "edit", &edit);
    let settled = log.rows.len();
    wire.push((settled, bare_result("c", "Edited.")));
    log = log.result("c", "Edited.", false);
    let meta = r#""data":{"meta":{"diffs":[{"path":"a","oldText":"1\n2","newText":"1\ntwo"}]},"#;
    log.rows[settled] = log.rows[settled].replace(r#""data":{"#, meta);
    // Pruning sends a result again.
    wire.push((log.rows.len(), bare_result("c", "[pruned]")));
    log = log.event("compaction/start", compaction.clone()).event("compaction/end", compaction);
    log = log.event("session/title", json!({"title": "Busy"}));
    let id = format!("m{}", log.seq());
    let usage = json!({"sessionUpdate": "usage_update", "used": 115, "size": 900});
    wire.extend(
        [chunk(&id, "Do"), chunk(&id, "ne."), usage].map(|update| (log.rows.len(), update)),
    );
    (
        log.reply_with(json!([{"type": "text", "text": "Do"}, {"type": "text", "text": "ne."}]))
            .end(),
        wire,
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_live_turn_looks_as_its_replay_does(leads in prop::collection::vec(prop_oneof![Just(0_usize), 0..6_usize, 0..25_usize], 8)) {
        let (rig, (log, wire)) = (Rig::new(), busy_turn());
        let mut updates = rig.load(&history());
        let (prompt, mut stored) = (rig.prompt("s"), 0);
        for ((least, update), lead) in wire.into_iter().zip(leads) {
            stored = (least + lead).clamp(stored, log.rows.len());
            let mut part = log.clone();
            part.rows.truncate(stored);
            rig.store(&part);
            rig.update("s", update);
            updates.extend(rig.settle("s"));
        }
        rig.end_turn(prompt);
        rig.store(&log);
        updates.extend(rig.client.hear_out().0);
        let replayed = rig.replay("s");
        assert_eq!(screen(&updates), screen(&replayed));
        for (kind, key) in [("plan", "entries"), ("session_info_update", "title"), ("usage_update", "cost")] {
            let last = |side: &[Value]| side.iter().rfind(|update| update["sessionUpdate"] == kind).unwrap()[key].clone();
            assert_eq!(last(&updates), last(&replayed));
            assert!(!last(&updates).is_null());
        }
    }
}

#[test]
fn a_response_waits_for_its_turn_while_other_sessions_go_on() {
    let rig = Rig::new();
    let logs = ["s", "t"].map(Log::new);
    logs.iter().for_each(|log| drop(rig.load(log)));
    let prompts = ["s", "t"].map(|session| rig.prompt(session));
    prompts.into_iter().for_each(|prompt| rig.end_turn(prompt));
    for (log, prompt) in logs.into_iter().zip(prompts).rev() {
        rig.store(&log.exchange("one", ""));
        assert_eq!(rig.client.hear_out().1["id"], prompt);
    }
}

#[test]
fn a_turn_that_is_never_stored_still_ends_with_its_calls_closed() {
    let rig = Rig::with(stock(), |bridge| bridge.patience = Duration::from_millis(20));
    rig.load(&history());
    let prompt = rig.prompt("s");
    rig.update("s", bare_call("d", "bash", &json!({"command": "sleep 9"})));
    rig.end_turn(prompt);
    let (updates, response) = rig.client.hear_out();
    let card = &screen(&updates)[0];
    assert_eq!(
        (&card["title"], &card["status"], &response["id"]),
        (&json!("sleep 9"), &json!("failed"), &json!(prompt))
    );
}

#[test]
fn a_second_prompt_is_turned_down_at_once_and_disturbs_nothing() {
    let rig = Rig::new();
    rig.load(&history());
    rig.prompt("s");
    rig.update("s", bare_call("d", "bash", &json!({"command": "sleep 9"})));
    let second = rig.ask_of("session/prompt", "s");
    rig.refuse(json!({"code": -32602, "message": "a prompt is already in flight"}));
    let (updates, response) = rig.client.hear_out();
    assert_eq!(
        (&screen(&updates)[0]["status"], &response["id"]),
        (&json!("in_progress"), &json!(second))
    );
}

#[test]
fn a_load_in_the_middle_of_a_turn_neither_repeats_nor_loses_anything() {
    let (rig, (log, wire)) = (Rig::new(), busy_turn());
    rig.load(&history());
    let prompt = rig.prompt("s");
    rig.store(&log);
    let mut wire = wire.into_iter().map(|(_, update)| update);
    rig.update("s", wire.next().unwrap());
    rig.update("s", json!({"sessionUpdate": "config_option_update", "configOptions": [], "x": 1}));
    rig.settle("s");
    rig.ask_of("session/load", "s");
    let (mut updates, response) = rig.client.hear_out();
    assert_eq!(response["result"], json!({"configOptions": []}));
    assert_eq!(screen(&updates)[2]["status"], "in_progress");
    wire.for_each(|update| rig.update("s", update));
    rig.end_turn(prompt);
    updates.extend(rig.client.hear_out().0);
    assert_eq!(screen(&updates), screen(&rig.replay("s")));
}

#[test]
fn without_a_log_cards_come_from_the_wire_and_the_user_is_told_once() {
    let rig = Rig::new();
    rig.ask("session/new", json!({"cwd": "/p"}));
    rig.answer(json!({"sessionId": "s"}));
    rig.client.hear();
    for expected in [&["make", "dsh-log cannot read this session's log"][..], &["make"]] {
        let prompt = rig.prompt("s");
        rig.update("s", bare_call("c", "bash", &json!({"command": "make"})));
        rig.update("s", bare_result("c", "[exit code: 2]"));
        rig.end_turn(prompt);
        let cards = screen(&rig.client.hear_out().0);
        assert_eq!(cards.iter().map(|card| &card["title"]).collect::<Vec<_>>(), expected);
        assert_eq!(cards[0]["rawOutput"]["exitCode"], 2);
    }
    assert!(rig.warnings.try_recv().unwrap().contains("--root"));
}

#[test]
fn a_log_that_is_replaced_is_followed_on() {
    let rig = Rig::new();
    rig.load(&history());
    let prompt = rig.prompt("s");
    let copy = rig.path("s").with_extension("tmp");
    let log = history().prompt("two").event("session/title", json!({"title": "New"})).end();
    fs::write(&copy, log.frames().concat()).unwrap();
    fs::rename(copy, rig.path("s")).unwrap();
    rig.end_turn(prompt);
    let (updates, _) = rig.client.hear_out();
    assert_eq!(updates.iter().map(|update| &update["title"]).collect::<Vec<_>>(), ["New"]);
}

#[test]
fn retries_and_spending_are_reported_live() {
    let rig = Rig::new();
    rig.load(&history());
    let prompt = rig.prompt("s");
    let retry = json!({"retryId": "r", "retry": 1, "failure": {"message": "Busy"}});
    rig.store(&history().prompt("two").event("llm/retry", retry).reply("").reply("").end());
    rig.end_turn(prompt);
    let [opened, closed, _, spent] = [(); 4].map(|()| rig.client.hear()["params"].take());
    assert_eq!(opened["update"]["content"][0]["content"]["text"], "Busy");
    assert_eq!(closed["update"]["status"], "completed");
    let (total, latest) = (&spent["modelUsage"]["deepseek-v4-flash"], &spent["delta"]["usage"]);
    assert_eq!(
        (&total["cacheReadInputTokens"], &latest["cacheReadInputTokens"]),
        (&json!(200), &json!(100))
    );
    assert_eq!(total["costUSD"].as_f64(), latest["costUSD"].as_f64().map(|cost| cost * 2.0));
    assert!(total["costUSD"].as_f64() > Some(0.0));
}

#[test]
fn always_allow_holds_for_one_tool_in_one_session() {
    let rig = Rig::new();
    ["s", "t"].iter().for_each(|id| drop(rig.load(&Log::new(id))));
    let ask = |session: &str, call: &str, tool: &str| {
        rig.update(session, bare_call(call, tool, &json!({"file_path": "a", "content": "new"})));
        let options = json!([
            {"optionId": "yes", "name": "Allow", "kind": "allow_once"},
            {"optionId": "no", "name": "Reject", "kind": "reject_once"},
        ]);
        let params =
            json!({"sessionId": session, "toolCall": {"toolCallId": call}, "options": options});
        rig.agent
            .say(json!({"id": call, "method": "session/request_permission", "params": params}));
    };
    let choose = |index: usize| {
        let request = rig.client.hear_out().1;
        let option = &request["params"]["options"][index]["optionId"];
        rig.client.say(json!({"id": request["id"], "result": {"outcome": {"outcome": "selected", "optionId": option}}}));
        request["params"].clone()
    };
    let chosen = || rig.agent.hear()["result"]["outcome"]["optionId"].take();

    ask("s", "1", "write");
    let request = choose(1);
    assert_eq!(request["options"][1]["kind"], "allow_always");
    assert_eq!(
        request["toolCall"]["content"],
        json!([{"type": "diff", "path": "/p/a", "oldText": null, "newText": "new"}])
    );
    assert_eq!(chosen(), "yes");
    ask("s", "2", "write");
    assert_eq!(chosen(), "yes");
    for (session, call, tool) in [("s", "3", "edit"), ("t", "4", "write"), ("s", "5", "edit")] {
        ask(session, call, tool);
        choose(2);
        assert_eq!(chosen(), "no");
    }
    rig.ask_of("session/close", "s");
    rig.answer(json!({}));
    rig.client.hear_out();
    rig.load(&Log::new("s"));
    ask("s", "6", "write");
    assert_eq!(choose(2)["toolCall"]["toolCallId"], "6");
}
