//! Transparency, stalls, and peers that leave.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::rig::{Rig, bare_call, bare_result, chunk, screen, stock};
use crate::support::Log;

#[test]
fn what_is_not_understood_keeps_its_bytes() {
    let rig = Rig::new();
    rig.load(&Log::new("s"));
    let deep =
        format!(r#"{{"method":"x","params":{}{}}}"#, "[".repeat(200_000), "]".repeat(200_000));
    for line in [
        r#"{ "id":1.0, "method":"_x/y", "params":{"sessionId":"s","n":1e400,"t":"\ud83d"} }"#,
        r#"{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"new", "x":1}}}"#,
        r#"{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"tool_call"}}}"#,
        r#"{"id":"unasked","result":null}"#,
        r#"[{"method":"batch"}]"#,
        &deep,
    ] {
        rig.client.say_line(line);
        assert_eq!(rig.agent.line().unwrap(), line);
        rig.agent.say_line(line);
        assert_eq!(rig.client.line().unwrap(), line);
    }
}

#[test]
fn garbage_reaches_the_agent_but_never_the_client() {
    let rig = Rig::new();
    rig.client.say_line("{oops");
    assert_eq!(rig.agent.line().unwrap(), "{oops");
    [&b"Loading..."[..], b"", b"\xFF\x00", b"42", b"{\"id\":"]
        .iter()
        .for_each(|line| rig.agent.say_line(line));
    rig.agent.say(json!({"method": "next"}));
    assert_eq!(rig.client.hear()["method"], "next");
    assert_eq!(rig.warnings.try_recv().unwrap(), "the agent printed: Loading...");
}

#[test]
fn a_stalled_client_in_a_long_load_holds_up_no_cancel() {
    let rig = Rig::new();
    rig.load(&Log::new("other"));
    rig.store(&(0..40).fold(Log::new("s"), |log, _| log.exchange("more", &"word ".repeat(10_000))));
    let load = rig.ask_of("session/load", "s");
    rig.answer(json!({}));
    rig.client.hear();
    // Far more than the pipes hold, in both directions, and the client reads none of it.
    for _ in 0..100 {
        rig.update("other", chunk("m", &"x".repeat(10_000)));
        rig.ask("_x/ping", json!({"text": "x".repeat(10_000)}));
    }
    rig.client.say(json!({"method": "session/cancel", "params": {"sessionId": "other"}}));
    let heard: Vec<_> = (0..101).map(|_| rig.agent.hear()["method"].take()).collect();
    assert_eq!(heard[100], "session/cancel");
    let (updates, response) = rig.client.hear_out();
    assert_eq!(response["id"], load);
    assert_eq!(updates.iter().filter(|update| update["messageId"] != "m").count(), 79);
}

#[test]
fn when_the_agent_dies_calls_close_and_requests_fail() {
    let mut rig = Rig::new();
    rig.load(&Log::new("s").exchange("one", "1"));
    let prompt = rig.prompt("s");
    rig.update("s", bare_call("c", "bash", &json!({"command": "sleep 9"})));
    let load = rig.ask_of("session/load", "t");
    rig.agent.hear();
    rig.agent.hang_up();
    let ((updates, first), (_, second)) = (rig.client.hear_out(), rig.client.hear_out());
    assert_eq!(screen(&updates)[0]["status"], "failed");
    let mut failed = [first, second]
        .map(|response| (response["id"].as_u64(), response["error"]["code"].as_i64()));
    failed.sort();
    assert_eq!(failed, [prompt, load].map(|id| (Some(id), Some(-32603))));
    assert_eq!(rig.agent.line(), None);
}

#[test]
fn a_client_may_send_everything_and_leave_before_the_first_answer() {
    let mut rig = Rig::silent(|_| ());
    rig.store(&Log::new("s").exchange("one", "1"));
    rig.ask("initialize", json!({}));
    rig.ask_of("session/load", "s");
    rig.ask("session/fork", json!({"sessionId": "s", "cwd": rig.home.path()}));
    rig.client.hang_up();
    rig.answer(json!({"protocolVersion": 1, "agentCapabilities": stock()}));
    for _ in 0..2 {
        assert_eq!(rig.answer(json!({}))["method"], "session/resume");
    }
    assert_eq!(rig.agent.line(), None);
    rig.agent.hang_up();
    let lines: Vec<_> = std::iter::from_fn(|| rig.client.line()).collect();
    assert_eq!(
        (lines.len(), lines.iter().filter(|line| line.contains("\"result\"")).count()),
        (5, 3)
    );
}

/// `message` with the member that `choice` leads to replaced by a value of the wrong kind.
fn spoil(message: &mut Value, choice: usize) {
    match message.as_object_mut().filter(|members| !members.is_empty() && !choice.is_multiple_of(7))
    {
        Some(members) => {
            let count = members.len();
            spoil(members.values_mut().nth(choice % count).unwrap(), choice / count)
        }
        None => {
            *message =
                [json!(null), json!(-1), json!(""), json!([[]]), json!({})][choice % 5].clone()
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn each_request_gets_one_response_whatever_else_is_said(moves in prop::collection::vec((0..14_usize, any::<Option<usize>>()), 1..40)) {
        let mut rig = Rig::with(stock(), |bridge| bridge.patience = Duration::ZERO);
        rig.store(&Log::new("s").exchange("one", "1"));
        let methods = ["session/load", "session/resume", "session/new", "session/prompt", "session/close", "session/list", "session/fork", "_lody/session/history/read"];
        let updates = [chunk("m", "hi"), bare_call("c", "edit", &json!({"file_path": "a"})), bare_result("c", "ok")];
        let (mut asked, mut heard) = (Vec::new(), Vec::new());
        for (kind, choice) in moves {
            let mut body = match kind {
                0..8 => json!({"sessionId": "s", "cwd": "/p", "prompt": [{"type": "resource"}]}),
                8..11 => json!({"sessionId": "s", "update": updates[kind - 8], "toolCall": {"toolCallId": "c"}}),
                _ => json!({"sessionId": "s", "sessions": [{"sessionId": "s"}], "code": -32603}),
            };
            choice.into_iter().for_each(|choice| spoil(&mut body, choice));
            match kind {
                0..8 => {
                    asked.push(rig.ask(methods[kind], body));
                    rig.client.say(json!({"method": "_test/mark"}));
                    let said = std::iter::repeat_with(|| rig.agent.hear()).take_while(|message| message["method"] != "_test/mark");
                    heard.extend(said.map(|request| request["id"].clone()));
                }
                8..11 => rig.agent.say(json!({"method": "session/update", "params": body})),
                _ => heard.pop().into_iter().for_each(|id| rig.agent.say(json!({"id": id, (if kind == 13 { "error" } else { "result" }): body}))),
            }
        }
        rig.client.hang_up();
        rig.agent.hang_up();
        let said = std::iter::from_fn(|| rig.client.line()).map(|line| serde_json::from_str::<Value>(&line).unwrap());
        let mut answered: Vec<_> = said.filter_map(|message| message["id"].as_u64()).collect();
        answered.sort();
        assert_eq!(answered, asked);
    }
}
