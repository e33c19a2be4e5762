//! What the user sees.

use std::path::Path;

use dsh_log::verify::Code;
use serde_json::json;
use tempfile::TempDir;

use super::files;
use super::story::{Story, write};
use crate::support::{dsh_log, error, facts, homes, json_lines, stdout};

/// The exit status, and the output with `home` as `~`.
fn run(home: &Path, arguments: &[&str]) -> String {
    let output = dsh_log(home).args(arguments).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    format!(
        "$ {}\n{}[{}]\n",
        arguments.join(" "),
        text.replace(home.to_str().unwrap(), "~"),
        output.status.code().unwrap()
    )
}

fn troubled_home() -> TempDir {
    let home = TempDir::new().unwrap();
    let [mut odd, mut gap, mut failing] = ["odd", "gap", "failing"].map(|id| Story::new(4, id));
    odd.insert(9, "notes/\u{1b}[2Jpinned", json!({}));
    odd.remove("tool/result", 2);
    gap.rows.drain(gap.find("turn/end", 0) + 1..=gap.find("turn/end", 1));
    for nth in 1..=2 {
        failing.data("turn/end", nth)["reason"] =
            json!({"kind": "error", "error": {"message": "Bad request", "code": "E"}});
    }
    [odd, gap, failing].iter().for_each(|story| drop(story.save(home.path(), true)));
    home
}

#[cfg(unix)]
#[test]
fn from_the_first_verify_to_the_last() {
    let home = troubled_home();
    let commands: [&[&str]; 7] = [
        &["verify"],
        &["repair", "odd", "--dry-run"],
        &["repair", "--all"],
        &["repair", "gap", "--allow-loss"],
        &["repair", "gap"],
        &["verify", "odd"],
        &["verify"],
    ];
    insta::assert_snapshot!(commands.map(|arguments| run(home.path(), arguments)).join("\n"));
}

#[cfg(unix)]
#[test]
fn the_way_back_that_is_printed_works() {
    let (story, home) = (Story::new(4, "it's"), TempDir::new().unwrap());
    write(
        home.path().join("sessions/--other--/s/session.v4.jsonl.zstd"),
        &[story.frames().concat(), vec![0; 9]].concat(),
    );
    let before = files(home.path());
    let output = stdout(dsh_log(home.path()).args(["repair", "--all"]));
    let repaired =
        dsh_log::Store::open(home.path()).unwrap().list(None).remove(0).unwrap().path.unwrap();
    std::fs::write(repaired, "later work").unwrap();
    let script = output.split_once("To go back:\n").unwrap().1;
    assert!(std::process::Command::new("sh").args(["-ec", script]).status().unwrap().success());
    let after = files(home.path());
    assert!(before.iter().all(|(path, bytes)| after.get(path) == Some(bytes)));
    assert!(after.values().any(|bytes| bytes == b"later work"));
}

#[test]
fn json_has_the_place_and_the_command() {
    let home = troubled_home();
    let output = dsh_log(home.path()).args(["verify", "--json"]).output().unwrap();
    let lines = json_lines(std::str::from_utf8(&output.stdout).unwrap());
    let verdicts: Vec<_> = lines.iter().map(|line| json!([line["id"], line["loads"]])).collect();
    assert_eq!(
        json!(verdicts),
        json!([[null, true], ["failing", true], ["gap", false], ["odd", false]])
    );
    let gap = &lines[2]["findings"][0];
    assert_eq!(
        json!([gap["code"], gap["turn"], gap["remedy"]]),
        json!(["missing-rows", 1, "lossy"])
    );
    assert!(
        gap["command"].as_str().unwrap().starts_with("dsh-log repair gap --allow-loss --root ")
    );
    let stored = std::fs::read_to_string(lines[2]["path"].as_str().unwrap()).unwrap();
    let row = stored[gap["byte"].as_u64().unwrap() as usize..].lines().next().unwrap();
    assert_eq!(json_lines(row)[0]["seq"], gap["seq"]);
}

#[test]
fn a_log_can_come_from_standard_input_or_from_anywhere() {
    let (mut story, home) = (Story::new(3, "s"), TempDir::new().unwrap());
    story.remove("tool/result", 0);
    dsh_log(home.path())
        .args(["verify", "-"])
        .write_stdin(story.frames().concat())
        .assert()
        .code(1);
    assert!(error(dsh_log(home.path()).args(["repair", "-"])).contains("needs a file"));
    let path = write(home.path().join("sent by a friend.txt"), &story.lines().concat());
    stdout(dsh_log(home.path()).arg("repair").arg(&path));
    stdout(dsh_log(home.path()).arg("verify").arg(&path));
    assert!(std::fs::read(&path).unwrap().starts_with(b"{"));
}

#[test]
fn what_is_no_log_is_an_error() {
    let home = TempDir::new().unwrap();
    let path = write(home.path().join("notes.txt"), b"Dear diary\n");
    for command in ["verify", "repair"] {
        assert!(error(dsh_log(home.path()).arg(command).arg(&path)).contains("not a session log"));
    }
}

#[test]
fn verify_says_what_the_harness_says() {
    for home in homes() {
        let output = dsh_log(&home).args(["verify", "--json"]).output().unwrap();
        let verdicts = json_lines(std::str::from_utf8(&output.stdout).unwrap());
        for facts in facts(&home) {
            let verdict = verdicts.iter().find(|verdict| verdict["id"] == facts["id"]).unwrap();
            assert_eq!(
                [&verdict["loads"], &verdict["listed"]],
                [&facts["accepted"], &facts["listed"]],
                "{verdict}"
            );
        }
    }
}

#[test]
fn the_manual_lists_exactly_the_codes() {
    let manual = include_str!("../../../docs/repair.md");
    let findings = manual.split_once("\n## Findings").unwrap().1;
    let mut listed: Vec<_> =
        findings.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next()).collect();
    let mut codes: Vec<_> = Code::ALL.iter().map(|code| code.name()).collect();
    listed.sort_unstable();
    codes.sort_unstable();
    assert_eq!(listed, codes);
}
