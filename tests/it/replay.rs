//! The frames of `session/load`.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use agent_client_protocol_schema::v1::SessionNotification;
use serde_json::{Value, json};

use crate::support::{Log, corpus, dsh_log, facts, homes, json_lines, stdout, testdata};

/// The updates of a replay, each checked against the protocol's schema.
fn updates(home: &Path, args: &[&str]) -> Vec<Value> {
    let update = |mut frame: Value| {
        assert_eq!([&frame["jsonrpc"], &frame["method"]], ["2.0", "session/update"]);
        let parsed: SessionNotification = serde_json::from_value(frame["params"].clone()).unwrap();
        let (update, parsed) = (frame["params"]["update"].take(), json!(parsed.update));
        // The schema crate drops a list item or an option that it cannot read, rather than fail.
        for key in ["content", "locations", "entries"] {
            let length = |update: &Value| update[key].as_array().map_or(0, Vec::len);
            assert_eq!(length(&parsed), length(&update), "{key} of {update}");
        }
        assert_eq!(parsed["status"], update["status"]);
        update
    };
    json_lines(&stdout(dsh_log(home).arg("replay").args(args))).into_iter().map(update).collect()
}

fn updates_of(log: &Log, flags: &[&str]) -> Vec<Value> {
    let home = tempfile::tempdir().unwrap();
    log.save(home.path());
    updates(home.path(), &[&[log.id.as_str()], flags].concat())
}

/// What was said, by a reading of the stored rows that shares nothing with the library's.
fn said(home: &Path, id: &str) -> Vec<(&'static str, String)> {
    let lone_surrogate = regex::Regex::new(r"(\\\\)|\\ud[89a-f][0-9a-f]{2}").unwrap();
    let rows = stdout(dsh_log(home).args(["cat", id]));
    let rows = lone_surrogate.replace_all(&rows, |found: &regex::Captures| {
        found.get(1).map_or("\u{FFFD}", |_| r"\\").to_owned()
    });
    let mut said = Vec::new();
    for row in rows
        .lines()
        .filter_map(|row| serde_json::from_str::<Value>(row).ok())
        .filter(|row| row["surfaceOp"] == "append")
    {
        let message = row["data"].get("message").unwrap_or(&row["data"]);
        for block in
            message["content"].as_array().unwrap().iter().filter(|block| block["text"] != "")
        {
            let kind = match (row["type"].as_str().unwrap(), block["type"].as_str().unwrap()) {
                ("user/message" | "steering/message", "text")
                    if message["source"]["kind"] == "user" =>
                {
                    "user_message_chunk"
                }
                ("assistant/message", "text") => "agent_message_chunk",
                ("assistant/message", "reasoning") => "agent_thought_chunk",
                _ => continue,
            };
            said.push((kind, block["text"].as_str().unwrap().to_owned()));
        }
    }
    said
}

#[track_caller]
fn assert_calls_open_and_close(updates: &[Value]) {
    let (mut seen, mut open) = (HashSet::new(), HashSet::new());
    for update in updates {
        let id = update["toolCallId"].as_str();
        match update["sessionUpdate"].as_str().unwrap() {
            "tool_call" => assert!(seen.insert(id) && open.insert(id), "{update}"),
            "tool_call_update" => {
                assert!(open.remove(&id) && update["status"] != "in_progress", "{update}")
            }
            _ => {}
        }
    }
    assert_eq!(open, HashSet::new());
}

#[test]
fn every_prompt_answer_and_thought_comes_once_and_in_order() {
    for home in homes() {
        for id in facts(&home).iter().map(|fact| fact["id"].as_str().unwrap()) {
            let updates = updates(&home, &[id]);
            assert_calls_open_and_close(&updates);
            let texts = updates.iter().filter_map(|update| {
                Some((
                    update["sessionUpdate"].as_str()?,
                    update["content"]["text"].as_str()?.to_owned(),
                ))
            });
            let texts: Vec<_> =
                texts.filter(|(_, text)| !text.starts_with("[image not available")).collect();
            assert_eq!(texts, said(&home, id), "{id} in {}", home.display());
        }
    }
}

#[test]
fn damaged_logs_replay_with_every_call_closed() {
    let Some(corpus) = corpus() else { return };
    for home in fs::read_dir(corpus.join("damaged"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_dir())
    {
        let case: Value =
            serde_json::from_slice(&fs::read(home.join("case.json")).unwrap()).unwrap();
        assert_calls_open_and_close(&updates(&home, &[case["id"].as_str().unwrap()]));
    }
}

#[test]
fn replay_agrees_with_what_the_stock_bridge_sent_live() {
    let Some(corpus) = corpus() else { return };
    let essence = |update: &Value| match update["sessionUpdate"].as_str()? {
        kind @ ("agent_message_chunk" | "agent_thought_chunk") => {
            Some(json!([kind, update["messageId"], update["content"]]))
        }
        _ if update["toolCallId"].as_str()?.starts_with("turn-error:") => None,
        kind => Some(json!([kind, update["toolCallId"], update["status"], update["rawInput"]])),
    };
    for release in ["0.1.2rc1", "0.1.5rc1", "0.2.1rc2"] {
        let wire = json_lines(
            &fs::read_to_string(corpus.join(format!("acp-wire/{release}.jsonl"))).unwrap(),
        );
        let live: Vec<_> = wire
            .iter()
            .map(|line| &line["message"])
            .filter(|message| message["method"] == "session/update")
            .map(|message| &message["params"])
            .collect();
        let ours = updates(
            &corpus.join("recorded").join(release).join("acp"),
            &[live[0]["sessionId"].as_str().unwrap()],
        );
        let expected: Vec<_> =
            live.iter().filter_map(|params| essence(&params["update"])).collect();
        assert!(expected.len() > 20);
        assert_eq!(ours.iter().filter_map(essence).collect::<Vec<_>>(), expected, "{release}");
        let gauge = |update: &&Value| update["sessionUpdate"] == "usage_update";
        let (ours, theirs) = (
            ours.iter().rfind(gauge).unwrap(),
            live.iter().map(|params| &params["update"]).rfind(gauge).unwrap(),
        );
        assert_eq!(ours["size"], theirs["size"]);
    }
}

#[test]
fn the_sample_sessions_frames() {
    for (name, id) in [("coding", "7f3a"), ("compaction", "e85b"), ("crash", "a6c2")] {
        let lines: Vec<_> = updates(&testdata(), &[id]).iter().map(Value::to_string).collect();
        insta::assert_snapshot!(name, lines.join("\n"));
    }
}

#[test]
fn a_commands_status_comes_from_its_last_line() {
    let shown = |arguments: Value, text: &str, flags: &[&str]| {
        let update = updates_of(
            &Log::new("s").prompt("go").call("c", "bash", arguments).result("c", text, false),
            flags,
        )
        .remove(2);
        (
            update["content"][0]["content"]["text"].as_str().unwrap().to_owned(),
            update["rawOutput"].clone(),
        )
    };
    let run = |text| shown(json!({"command": "x"}), text, &[]);
    assert_eq!(
        run("hi\n[exit code: 3]"),
        ("```console\nhi\n```\nexit 3".into(), json!({"exitCode": 3}))
    );
    assert_eq!(
        run("[exit code: 3]\nhi\n"),
        ("```console\n[exit code: 3]\nhi\n```".into(), json!({"exitCode": 0}))
    );
    assert_eq!(
        run("````\n[Command finished with exit code 1]").0,
        "`````console\n````\n`````\nexit 1"
    );
    assert_eq!(
        run("bye\n[shell exited: code 7]\nThe persistent bash shell was reset.").1,
        json!({"exitCode": 7})
    );
    assert_eq!(run("[shell exited]\nThe persistent bash shell was reset.").1, Value::Null);
    assert_eq!(
        run("[timed out after 5ms]\n[killed by signal: SIGTERM]").1,
        json!({"signal": "SIGTERM"})
    );
    assert_eq!(
        run("[still running after 5ms; moved to background job j]\nIt goes on.").1,
        Value::Null
    );
    assert_eq!(
        shown(json!({"command": "x", "run_in_background": true}), "started", &[]).1,
        Value::Null
    );
    assert_eq!(shown(json!({"command": "x"}), "hi\n[exit code: 3]", &["--plain-shell"]).0, "hi");
}

#[test]
fn cards_have_titles_kinds_and_absolute_locations() {
    let calls = [
        ("read", json!({"file_path": "../a/./b.rs", "offset": 5, "limit": 10})),
        ("read", json!({"file_path": "/etc/hosts", "offset": 7})),
        (
            "str_replace_editor",
            json!({"command": "insert", "path": "x", "insert_line": 2, "new_str": "y"}),
        ),
        ("str_replace_editor", json!({"command": "str_replace", "path": "x", "old_str": "a"})),
        ("edit", json!({"file_path": "x", "old_string": "a", "new_string": "b"})),
        ("grep", json!({"pattern": "fn", "path": "src", "include": "*.rs"})),
        ("web_search", json!({"queries": ["tea", "mugs"]})),
        ("exit_plan_mode", json!({"plan": "Intro\n## Ship it\n- now"})),
        ("mcp__files__stat", json!({"deep": {"n": 1.5}})),
    ];
    let log = calls.iter().fold(Log::new("s").prompt("go"), |log, (name, arguments)| {
        log.call("c", name, arguments).result("c", "ok", false)
    });
    let log = log.event("working-directory/change", json!({"cwd": "C:\\src"})).call(
        "w",
        "write",
        json!({"file_path": "a/b", "content": ""}),
    );
    let updates = updates_of(&log.result("w", "ok", false).call("", "edit", "{broken"), &[]);
    assert_calls_open_and_close(&updates);
    let cards = updates.iter().filter(|update| update.get("toolCallId").is_some());
    insta::assert_snapshot!(cards.map(Value::to_string).collect::<Vec<_>>().join("\n"));
}

#[cfg(unix)]
#[test]
fn no_attachment_id_leads_out_of_the_store() {
    let (home, hex) = (tempfile::tempdir().unwrap(), "ab".repeat(32));
    let objects = home.path().join("attachments/v1/objects/ab");
    fs::create_dir_all(&objects).unwrap();
    fs::write(home.path().join("secret"), "secret").unwrap();
    std::os::unix::fs::symlink(home.path().join("secret"), objects.join(&hex)).unwrap();
    let image = |id: String| json!({"type": "image", "attachment": {"attachmentId": id, "mediaType": "image/png", "name": "x.png"}});
    Log::new("s")
        .prompt("go")
        .reply_with(json!([
            image(format!("sha256:{hex}")),
            image("sha256:../../../../secret".into())
        ]))
        .save(home.path());
    let shown: Vec<_> = updates(home.path(), &["s"])[1..]
        .iter()
        .map(|update| update["content"]["text"].clone())
        .collect();
    assert_eq!(shown, ["[image not available: x.png]"; 2]);
}
