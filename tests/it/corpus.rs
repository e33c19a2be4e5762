//! Our reading of whole roots against the harness's own.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use dsh_log::{Role, Session};
use serde_json::{Value, json};

use crate::support::{corpus, dsh_log, facts, homes, json_lines, stdout};

fn usage(fact: &Value) -> [u64; 4] {
    ["uncachedInputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"]
        .map(|key| fact[key].as_u64().unwrap())
}

/// As the harness's meter counts: without compaction.
fn metered(ours: &Value) -> [u64; 4] {
    ["input", "output", "cacheRead", "cacheWrite"].map(|key| {
        ours["usage"][key].as_u64().unwrap() - ours["compactionUsage"][key].as_u64().unwrap()
    })
}

fn tool_counts<'a>(
    tools: impl Iterator<Item = (&'a str, &'a Value)>,
) -> BTreeMap<&'a str, [&'a Value; 2]> {
    tools.map(|(name, tool)| (name, [&tool["calls"], &tool["errors"]])).collect()
}

fn check_summary(ours: &Value, fact: &Value, place: &str) {
    let kind = match (&fact["origin"], &fact["parent"]) {
        (Value::String(_), _) => "subagent",
        (_, Value::String(_)) => "fork",
        _ => "root",
    };
    let all = &fact["all"];
    let expected = json!({
        "id": fact["id"], "version": fact["storedVersion"], "cwd": fact["cwd"], "title": fact["title"], "kind": kind,
        "parent": fact["parent"], "createdAt": fact["createdAt"], "turnCount": all["turns"], "promptCount": all["humanPrompts"],
        "toolCallCount": all["toolCalls"], "toolErrorCount": all["toolErrors"], "damaged": false,
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&ours[key], value, "{key} of {place}");
    }
    assert!(
        Path::new(ours["path"].as_str().unwrap()).ends_with(fact["path"].as_str().unwrap()),
        "{place}"
    );
    assert_eq!(metered(ours), usage(&fact["usage"]["own"]), "usage of {place}");
    let compaction = ["input", "output", "cacheRead", "cacheWrite"]
        .map(|key| ours["compactionUsage"][key].as_u64().unwrap());
    assert_eq!(compaction, usage(&fact["usage"]["ownCompaction"]), "compaction of {place}");
}

fn check_report(ours: &Value, fact: &Value, place: &str) {
    let turns: Vec<_> = ours["turns"].as_array().unwrap().iter().map(|turn| json!({"turn": turn["turn"], "end": turn["end"], "inherited": turn["inherited"]})).collect();
    assert_eq!(json!(turns), fact["turns"], "turns of {place}");
    for key in ["tools", "nestedTools"] {
        let listed =
            ours[key].as_array().unwrap().iter().map(|tool| (tool["name"].as_str().unwrap(), tool));
        let known =
            fact["all"][key].as_object().unwrap().iter().map(|(name, tool)| (name.as_str(), tool));
        assert_eq!(tool_counts(listed), tool_counts(known), "{key} of {place}");
    }
}

#[test]
fn ls_and_inspect_agree_with_the_harness() {
    for home in homes() {
        let (listed, facts) =
            (json_lines(&stdout(dsh_log(&home).args(["ls", "--all", "--json"]))), facts(&home));
        assert_eq!(listed.len(), facts.len(), "{}", home.display());
        for fact in &facts {
            let id = fact["id"].as_str().unwrap();
            let place = format!("{id} in {}", home.display());
            let summary = listed.iter().find(|summary| summary["id"] == id).unwrap();
            let report =
                json_lines(&stdout(dsh_log(&home).args(["inspect", "--json", id]))).remove(0);
            if fact["accepted"] == true {
                check_summary(summary, fact, &place);
                check_summary(&report, fact, &place);
                check_report(&report, fact, &place);
                let children = facts
                    .iter()
                    .filter(|child| child["origin"] == "subagent" && child["parent"] == id)
                    .count();
                assert!(report["subagents"].as_array().unwrap().len() >= children, "{place}");
            } else {
                let rows = stdout(dsh_log(&home).args(["cat", id]));
                let count =
                    |kind: &str| rows.matches(&format!(r#"{{"type":"{kind}","seq""#)).count();
                assert_eq!(summary["turnCount"], count("turn/start"), "{place}");
                assert_eq!(summary["toolCallCount"], count("tool/call"), "{place}");
            }
        }
    }
}

#[test]
fn damaged_logs_read_with_the_right_values() {
    let Some(corpus) = corpus() else { return };
    let homes: Vec<_> = fs::read_dir(corpus.join("damaged"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_dir())
        .collect();
    assert!(!homes.is_empty());
    for home in homes {
        // Some cases hold a lone surrogate on purpose, but `case.json` never does.
        let case: Value =
            serde_json::from_slice(&fs::read(home.join("case.json")).unwrap()).unwrap();
        let (id, place) = (case["id"].as_str().unwrap(), home.display());
        let report = json_lines(&stdout(dsh_log(&home).args(["inspect", "--json", id]))).remove(0);
        let messages =
            Session::read(report["path"].as_str().unwrap()).unwrap().messages().map(Result::unwrap);
        let prompts: Vec<_> = messages
            .filter(|message| message.role == Role::User)
            .map(|message| json!(message.text))
            .collect();
        let branches = case["branches"]
            .as_array()
            .into_iter()
            .flatten()
            .flat_map(|branch| branch.as_array().unwrap());
        let expected: Vec<_> =
            case["prompts"].as_array().unwrap().iter().chain(branches).cloned().collect();
        assert_eq!(prompts, expected, "{place}");
        match case.get("branches") {
            Some(_) => {
                assert!(report["toolCallCount"].as_u64() >= case["toolCalls"].as_u64(), "{place}")
            }
            None => assert_eq!(report["toolCallCount"], case["toolCalls"], "{place}"),
        }
        if let Some(usage) = case.get("usage") {
            assert_eq!(
                metered(&report),
                ["input", "output", "cacheRead", "cacheWrite"]
                    .map(|key| usage[key].as_u64().unwrap()),
                "{place}"
            );
        }
        if case["recovery"] == "healthy" {
            assert_eq!(report["damaged"], false, "{place}");
        }
    }
}
