//! The methods that the bridge adds, and how each fails.

use std::fs;

use dsh_log::Store;
use serde_json::{Value, json};

use super::rig::{Rig, bare_call, chunk, screen, stock};
use crate::support::Log;

fn two_turns() -> Log {
    Log::new("s").exchange("one", "1").exchange("two", "2")
}

#[test]
fn only_what_works_with_the_agent_is_advertised() {
    let lody = |rig: &Rig| {
        let mut names: Vec<_> =
            rig.capabilities["_meta"]["lody"].as_object().unwrap().keys().cloned().collect();
        names.sort();
        names.join(" ")
    };
    let rig = Rig::with(stock(), |bridge| bridge.hide_resume = true);
    assert_eq!(rig.capabilities["loadSession"], true);
    assert_eq!(
        rig.capabilities["sessionCapabilities"],
        json!({"close": {}, "list": {}, "resume": null, "fork": {}})
    );
    assert_eq!(lody(&rig), "compaction forkAtTurn sessionHistory usage");

    let old = Rig::with(json!({"x": 1}), |_| ());
    assert_eq!(
        [&old.capabilities["loadSession"], &old.capabilities["sessionCapabilities"]],
        [&Value::Null; 2]
    );
    assert_eq!(
        (lody(&old).as_str(), &old.capabilities["x"]),
        ("compaction sessionHistory usage", &json!(1))
    );
}

#[test]
fn an_agent_that_has_everything_is_left_alone() {
    let rich = json!({
        "loadSession": true, "promptCapabilities": {"embeddedContext": true},
        "sessionCapabilities": {"resume": {}, "fork": {}}, "_meta": {"lody": {"sessionHistory": {"version": 1}}},
    });
    let rig = Rig::with(rich.clone(), |_| ());
    assert_eq!(rig.capabilities, rich);
    rig.store(&two_turns());
    for method in ["session/load", "session/fork", "_lody/session/history/read", "session/load"] {
        let id = rig.ask_of(method, "s");
        assert_eq!(rig.agent.hear()["method"], method);
        let own = bare_call("c", "bash", &json!({"command": "ls"}));
        rig.update("s", own.clone());
        assert_eq!(rig.client.hear()["params"]["update"], own);
        rig.agent.say(json!({"id": id, "result": {}}));
        assert_eq!(rig.client.hear()["id"], id);
    }
}

#[test]
fn a_load_sends_the_history_then_the_response_then_what_was_held() {
    let rig = Rig::new();
    rig.store(&two_turns().prompt("three").call("c", "bash", "{}"));
    let (first, second) = (rig.ask_of("session/load", "s"), rig.ask_of("session/load", "s"));
    let resume = rig.agent.hear();
    assert_eq!(
        (&resume["method"], &resume["params"]["cwd"]),
        (&json!("session/resume"), &json!("/p"))
    );
    let early = json!({"sessionUpdate": "available_commands_update", "availableCommands": []});
    rig.update("s", early.clone());
    rig.agent.say(json!({"id": first, "result": {"configOptions": [], "x": 1}}));
    let (history, response) = rig.client.hear_out();
    assert_eq!((history, &response["result"]["x"]), (rig.replay("s"), &json!(1)));
    let (mut again, response) = rig.client.hear_out();
    again.extend(rig.settle("s"));
    assert_eq!(response["id"], second);
    let (held, again): (Vec<_>, _) = again.into_iter().partition(|update| *update == early);
    assert_eq!((held.len(), again), (1, rig.replay("s")));
    rig.ask("session/load", json!({"sessionId": "s", "cwd": "/elsewhere"}));
    assert_eq!(rig.client.hear()["error"]["code"], -32602);
}

#[test]
fn a_load_right_behind_a_close_opens_the_session_again() {
    let rig = Rig::new();
    let history = rig.load(&two_turns());
    rig.ask_of("session/close", "s");
    rig.ask_of("session/load", "s");
    let (close, resume) = (rig.agent.hear(), rig.agent.hear());
    assert_eq!(resume["method"], "session/resume");
    rig.agent.say(json!({"id": close["id"], "result": {}}));
    rig.agent.say(json!({"id": resume["id"], "result": {}}));
    assert_eq!([rig.client.hear_out().0, rig.client.hear_out().0].concat(), history);
}

#[test]
fn a_refused_load_has_the_code_that_clients_act_on_and_the_reason() {
    let rig = Rig::new();
    rig.store(&two_turns());
    let mut native = Log::new("native");
    native.rows[0] = native.rows[0].replace("\"cwd\"", "\"parentSession\":\"s\",\"cwd\"");
    rig.store(&native);
    let invalid =
        |text: &str| json!({"code": -32602, "message": format!("Invalid params: {text}")});
    let internal = |text: &str| json!({"code": -32603, "message": "Internal error", "data": {"details": text}});
    for (session, error, code, said) in [
        ("gone", invalid("session is not resumable: gone"), -32002, "no session \"gone\""),
        ("../..", invalid("session is not resumable: ../.."), -32002, "no session"),
        ("native", invalid("session is not resumable: native"), -32603, "dsh-log fork native"),
        ("s", invalid("session cwd does not match: /p"), -32602, "cwd does not match"),
        (
            "s",
            internal("session \"s\" is already owned by an active write handle"),
            -32603,
            "close it",
        ),
        (
            "s",
            internal("session \"s\": stored log is corrupt: seq gap"),
            -32603,
            "seq gap; `dsh-log verify`",
        ),
    ] {
        rig.ask_of("session/load", session);
        rig.refuse(error);
        let error = rig.client.hear()["error"].take();
        assert_eq!(error["code"], code, "{error}");
        assert!(error["message"].as_str().unwrap().contains(said), "{error}");
    }
    assert_eq!(rig.load(&two_turns()), rig.replay("s"));
}

#[test]
fn a_load_works_though_the_log_cannot_be_read() {
    let mut gap = two_turns().frames();
    gap.remove(4);
    let future = br#"{"type":"session","version":9}"#.to_vec();
    for (bytes, said) in [
        (None, "--root"),
        (Some(b"hello\n".to_vec()), "not a session log"),
        (Some(future), "V9"),
        (Some(gap.concat()), "missing"),
    ] {
        let rig = Rig::new();
        if let Some(bytes) = bytes {
            rig.store(&two_turns());
            fs::write(rig.path("s"), bytes).unwrap();
        }
        rig.ask_of("session/load", "s");
        rig.answer(json!({}));
        let (history, response) = rig.client.hear_out();
        let row = screen(&history).pop().unwrap();
        assert_eq!((&row["status"], &response["result"]), (&json!("failed"), &json!({})));
        assert!(row["rawOutput"]["message"].as_str().unwrap().contains(said), "{row}");
        rig.update("s", chunk("m", "still here"));
        assert_eq!(rig.settle("s")[0]["content"]["text"], "still here");
    }
}

#[test]
fn a_fork_is_written_and_resumed_or_leaves_nothing() {
    let rig = Rig::new();
    rig.store(&two_turns().prompt("three"));
    let turn_counts = || -> Vec<u64> {
        let listed = Store::open(rig.home.path()).unwrap().list_all(None);
        listed.into_iter().map(|summary| summary.unwrap().turn_count).collect()
    };
    let fork = |session: &str, cwd: &str, at: Value| {
        rig.ask("session/fork", json!({"sessionId": session, "cwd": cwd, "mcpServers": [7], "_meta": {"lody": {"forkAtTurn": at}}}))
    };
    let at = |turn: &str| json!({"version": 1, "turnId": turn});
    let cwd = rig.home.path().to_str().unwrap();
    for (session, cwd, target) in [
        ("s", cwd, json!({"version": 1})),
        ("s", cwd, at("dsh-turn:3")),
        ("s", cwd, at("dsh-turn:9")),
        ("s", cwd, at("dsh-turn:01")),
        ("s", cwd, json!({"version": 1, "turnId": 1})),
        ("s", cwd, json!({"version": 2, "turnId": "dsh-turn:1"})),
        ("s", "relative", at("dsh-turn:1")),
        ("gone", cwd, at("dsh-turn:1")),
    ] {
        fork(session, cwd, target.clone());
        assert_eq!(rig.client.hear()["error"]["code"], -32602, "{target}");
    }
    fork("s", cwd, at("dsh-turn:1"));
    rig.refuse(json!({"code": -32602, "message": "bad MCP server"}));
    assert_eq!(rig.client.hear()["error"]["message"], "bad MCP server");
    assert_eq!(turn_counts(), [3]);

    fork("s", cwd, at("dsh-turn:2"));
    let resume = rig.answer(json!({"configOptions": []}));
    assert_eq!(
        (&resume["method"], &resume["params"]["mcpServers"]),
        (&json!("session/resume"), &json!([7]))
    );
    assert_eq!(
        rig.client.hear()["result"],
        json!({"configOptions": [], "sessionId": resume["params"]["sessionId"]})
    );
    assert_eq!(turn_counts().iter().sum::<u64>(), 5);
}

#[test]
fn the_list_gets_titles_and_times_where_there_is_a_log() {
    let rig = Rig::new();
    rig.store(&two_turns().event("session/title", json!({"title": "Counting"})));
    rig.ask("session/list", json!({}));
    let bare = json!({"sessionId": "gone", "cwd": "/p"});
    rig.answer(json!({"sessions": [bare, {"sessionId": "s", "cwd": "/p"}], "nextCursor": "n"}));
    let described = json!({"sessionId": "s", "cwd": "/p", "title": "Counting", "updatedAt": "2026-12-11T14:40:11.000Z"});
    assert_eq!(
        rig.client.hear()["result"],
        json!({"sessions": [bare, described], "nextCursor": "n"})
    );
}

#[test]
fn history_is_read_without_the_agent() {
    let rig = Rig::new();
    rig.store(&two_turns());
    for _ in ["closed", "open"] {
        rig.ask("_lody/session/history/read", json!({"sessionId": "s"}));
        let (history, response) = rig.client.hear_out();
        assert_eq!((history, &response["result"]), (rig.replay("s"), &json!({})));
        rig.ask_of("session/resume", "t");
        assert_eq!(rig.refuse(json!({"code": 1, "message": "m"}))["method"], "session/resume");
        rig.client.hear();
        rig.ask_of("session/resume", "s");
        rig.answer(json!({}));
        assert_eq!(rig.client.hear()["result"], json!({}));
    }
    for (params, code) in [(json!({"sessionId": "gone"}), -32002), (json!({}), -32602)] {
        rig.ask("_lody/session/history/read", params);
        assert_eq!(rig.client.hear()["error"]["code"], code);
    }
}

#[test]
fn embedded_resources_become_blocks_that_the_agent_takes() {
    let rig = Rig::new();
    let prompt = json!([
        {"type": "text", "text": "See"},
        {"type": "resource", "resource": {"uri": "file:///a.md", "text": "```\nx\n"}},
        {"type": "resource", "resource": {"uri": "file:///b.pdf", "blob": "AA=="}},
    ]);
    rig.ask("session/prompt", json!({"sessionId": "s", "prompt": prompt}));
    let expected = json!([
        {"type": "text", "text": "See"},
        {"type": "text", "text": "\n[resource uri=\"file:///a.md\"]\n````\n```\nx\n````\n"},
        {"type": "resource_link", "name": "b.pdf", "uri": "file:///b.pdf"},
    ]);
    assert_eq!(rig.agent.hear()["params"]["prompt"], expected);
}
