//! The conversation in a terminal.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::json;

use crate::support::{Log, dsh_log, error, stdout, testdata};

fn sample(arguments: &str) -> String {
    stdout(dsh_log(testdata()).env("COLUMNS", "80").arg("show").args(arguments.split(' ')))
}

fn shown(log: &Log, options: &[&str]) -> String {
    stdout(dsh_log("none").args(["show", "-"]).args(options).write_stdin(log.raw()))
}

#[test]
fn a_coding_session() {
    insta::assert_snapshot!(sample("7f3a"));
}

#[test]
fn chinese_with_thoughts_a_cancel_a_compaction_and_an_error() {
    insta::assert_snapshot!(sample("e85b --thoughts"));
}

#[test]
fn a_crash_an_empty_session_and_a_fork_say_so() {
    assert!(sample("a6c2").contains("outcome unknown") && sample("a6c2").contains("no end"));
    assert!(sample("5d94").ends_with("No turns\n"));
    assert!(sample("2b6e").contains("Fork point"));
}

#[test]
fn a_range_shows_its_turns_alone() {
    let turns = |range| sample(&format!("7f3a --turn {range}")).matches("━━ Turn").count();
    assert_eq!(["2", "2..4", "4..", "..1"].map(turns), [1, 3, 2, 1]);
    assert!(error(dsh_log(testdata()).args(["show", "7f3a", "--turn", "6"])).contains("no turn 6"));
}

#[test]
fn long_output_is_cut_with_a_count() {
    let output: String = (1..=100).map(|line| format!("line {line}\n")).collect();
    let log = Log::new("s").prompt("go").call("a", "bash", json!({"command": "seq"}));
    let log = log.result("a", &(output + "[exit code: 3]"), false).end();
    let cut = shown(&log, &[]);
    assert!(
        cut.contains("$ seq  exit 3")
            && cut.contains("line 4\n  … 90 more lines (--full)\n  line 95\n")
    );
    assert_eq!(shown(&log, &["--full"]).matches("  line ").count(), 100);
}

#[test]
fn diffs_are_coloured_but_a_log_colours_nothing() {
    let coloured = stdout(dsh_log(testdata()).env("CLICOLOR_FORCE", "1").args(["show", "7f3a"]));
    assert!(
        coloured.contains("\x1b[31m-TAX_RATE = 0.13") && coloured.contains("\x1b[32m+TAX_RATE")
    );

    let text = "a\x1b]0;title\x07\x1b[2J\u{9b}31m\rb";
    let edit = json!({"command": text, "file_path": text, "old_string": text, "new_string": "", "todos": [{"content": text}]});
    let mut log =
        Log::new(text).prompt(text).event("llm/retry", json!({"failure": {"message": text}}));
    for tool in ["bash", "edit", "todo_write", text] {
        log = log.call("a", tool, &edit).result("a", text, false);
    }
    let out = shown(&log.reply(text).end(), &[]);
    assert!(
        out.contains("a␛]0;title") && !out.contains(|c: char| c.is_control() && c != '\n'),
        "{out:?}"
    );
}

#[test]
fn a_subagent_follows_its_call_even_if_the_log_does_not_mention_it() {
    let home = tempfile::tempdir().unwrap();
    let parent =
        Log::new("parent").prompt("go").call("a", "subagent", json!({"description": "Audit"}));
    parent.result("a", "found nothing", false).end().save(home.path());
    let mut child = Log::new("child").event("subagent/descriptor", json!({"label": "Audit"}));
    child.rows[0] =
        child.rows[0].replacen('{', r#"{"origin":"subagent","parentSession":"parent","#, 1);
    child.save(home.path());
    let out = stdout(dsh_log(home.path()).args(["show", "parent"]));
    assert!(out.contains("found nothing\n  ↳ Subagent child: Audit\n"), "{out}");
}

#[test]
fn follow_keeps_up_with_appends_and_a_rewrite() {
    let home = tempfile::tempdir().unwrap();
    let running = Log::new("s").prompt("first").call("a", "bash", json!({"command": "sleep 9"}));
    let answered = running.clone().result("a", "woke", false).reply("one").end();
    let path = running.save(home.path());
    let mut command = Command::new(env!("CARGO_BIN_EXE_dsh-log"));
    command.args(["show", "--follow", "--turn", "..2"]).arg(&path).env_remove("CLICOLOR_FORCE");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut until =
        |end: &str| -> Vec<_> { lines.by_ref().take_while(|line| !line.contains(end)).collect() };
    assert!(until("sleep 9 (running)").contains(&"> first".to_owned()));

    let mut file = fs::OpenOptions::new().append(true).open(&path).unwrap();
    file.write_all(&answered.frames()[running.rows.len()..].concat()).unwrap();
    assert!(until("completed").contains(&"  woke".to_owned()));

    let rewritten = home.path().join("new");
    fs::write(&rewritten, answered.exchange("second", "two").frames().concat()).unwrap();
    fs::rename(rewritten, &path).unwrap();
    let rest = until("completed").join("\n");
    assert!(rest.contains("> second") && !rest.contains("first"), "{rest}");
    assert!(child.wait().unwrap().success());
}
