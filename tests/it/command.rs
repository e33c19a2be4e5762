//! `ls`, `inspect` and `cat` as a person meets them, and what all commands have in common.

use std::fs;
use std::process::{Command, Stdio};

use serde_json::json;
use tempfile::tempdir;
use unicode_width::UnicodeWidthStr;

use crate::support::{Log, dsh_log, error, json_lines, stdout, testdata};

fn screen(columns: usize, args: &[&str]) -> String {
    stdout(dsh_log(testdata()).args(args).env("COLUMNS", columns.to_string()))
}

#[test]
fn tables() {
    insta::assert_snapshot!("ls", screen(100, &["ls", "--all"]));
    insta::assert_snapshot!("ls_in_a_pipe", stdout(dsh_log(testdata()).args(["ls", "-n", "2"])));
    for (name, id) in [
        ("coding", "7f3a"),
        ("chinese", "e85b"),
        ("fork", "2b6e"),
        ("crash", "a6c2"),
        ("unused", "5d94"),
    ] {
        insta::assert_snapshot!(format!("inspect_{name}"), screen(100, &["inspect", id]));
    }
    insta::assert_snapshot!("inspect_turn", screen(100, &["inspect", "7f3a", "--turn", "2"]));
    insta::assert_snapshot!(
        "inspect_nested_calls",
        screen(100, &["inspect", "7f3a", "--turn", "4"])
    );
}

#[test]
fn json_keys() {
    let mut report =
        json_lines(&screen(80, &["inspect", "e85b", "--json", "--turn", "2"])).remove(0);
    report["path"].take();
    insta::assert_snapshot!(format!("{report:#}"));
}

#[test]
fn tables_fit_the_terminal() {
    for columns in [50, 64, 80, 120] {
        for args in [
            &["ls", "-a"][..],
            &["inspect", "e85b"],
            &["inspect", "7f3a", "--turn", "2"],
            &["usage", "--by", "session"],
            &["search", "订单|cent"],
        ] {
            for line in screen(columns, args).lines() {
                assert!(line.width() <= columns, "{args:?} in {columns} columns: {line}");
            }
        }
    }
}

#[test]
fn ls_narrows_by_time() {
    let listed = json_lines(&screen(
        80,
        &["ls", "--json", "--since", "2026-11-04", "--until", "2026-12-09"],
    ));
    assert_eq!(
        listed.iter().map(|line| &line["title"]).collect::<Vec<_>>(),
        ["Add a stock column", "排查订单接口变慢"]
    );
}

#[test]
fn a_long_session_is_shortened() {
    let home = tempdir().unwrap();
    (0..40)
        .fold(Log::new("s"), |log, n| log.exchange(&format!("prompt {n}"), "ok"))
        .save(home.path());
    let inspect = |flags: &[&str]| stdout(dsh_log(home.path()).args(["inspect", "s"]).args(flags));
    assert!(inspect(&[]).lines().count() <= 24 && inspect(&[]).contains("30 more; see --all"));
    assert_eq!(inspect(&["--all"]).matches("completed").count(), 40);
}

#[test]
fn inspect_points_to_verify_and_repair_only_when_they_would_help() {
    let advice = |home: &std::path::Path, name, input: Vec<u8>| {
        let mut command = dsh_log(home);
        let output = command.args(["inspect", name]).write_stdin(input).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        [" verify ", " repair "].map(|command| said.contains(command))
    };
    for id in ["7f3a", "e85b", "19d0", "a6c2"] {
        assert_eq!(advice(&testdata(), id, vec![]), [false; 2], "{id}");
    }
    // It reads without a finding, but V4 has retired this kind of source.
    let retired = json!({"id": "i", "role": "user", "source": {"kind": "plugin", "plugin": "x"}, "content": [{"type": "text", "text": "x"}]});
    let (home, log) = (tempdir().unwrap(), Log::new("s").exchange("one", "1"));
    log.clone().row("user/message", retired, r#","surfaceOp":"append""#).save(home.path());
    assert_eq!(advice(home.path(), "s", vec![]), [true; 2]);
    let mut moved = log.clone();
    moved.rows[0] = moved.rows[0].replace("\"/p\"", "\"/elsewhere\"");
    moved.save(home.path());
    assert_eq!(advice(home.path(), "s", vec![]), [true; 2]);
    assert_eq!(advice(home.path(), "-", [log.raw(), b"garbage\n".to_vec()].concat()), [true; 2]);
}

#[test]
fn log_text_never_becomes_an_escape_sequence() {
    let (home, evil) = (tempdir().unwrap(), "a\u{1B}]0;x\u{7}\u{9B}2J\r\u{202E}z");
    let mut log = (Log::new("s")
        .event("session/title", json!({"title": evil}))
        .event("x", json!({}))
        .prompt(evil))
    .call("c", evil, "{}")
    .result("c", evil, true)
    .call("d", "write", json!({"file_path": evil}))
    .result("d", "ok", false)
    .reply(evil);
    log.rows[0] = log.rows[0].replace("\"/p\"", &json!(evil).to_string());
    log.rows[2] = log.rows[2].replace("\"x\"", &json!(evil).to_string());
    log.save(home.path());
    for args in [
        &["ls"][..],
        &["inspect"],
        &["inspect", "--turn", "1"],
        &["usage", "--by", "project"],
        &["search", "2J"],
    ] {
        let output = dsh_log(home.path()).args(args).assert().success().get_output().clone();
        let all = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(
            all.contains("a␛]0;x␇")
                && !all.contains(['\u{1B}', '\u{7}', '\u{9B}', '\r', '\u{202E}']),
            "{all}"
        );
    }
}

#[test]
fn colour_is_for_terminals_unless_asked_for() {
    let ls = |variables: &[(&str, &str)]| {
        stdout(dsh_log(testdata()).arg("ls").envs(variables.iter().copied())).contains('\u{1B}')
    };
    assert_eq!(
        [
            ls(&[]),
            ls(&[("CLICOLOR_FORCE", "1")]),
            ls(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")])
        ],
        [false, true, false]
    );
}

#[test]
fn a_session_is_an_id_a_path_or_standard_input() {
    let home = tempdir().unwrap();
    let log = Log::new("s").exchange("one", "1");
    let (path, renamed) = (log.save(home.path()), home.path().join("from a friend"));
    fs::copy(&path, &renamed).unwrap();
    for name in [
        "s".as_ref(),
        path.as_path(),
        path.parent().unwrap(),
        "from a friend".as_ref(),
        "-".as_ref(),
    ] {
        let rows = stdout(
            dsh_log(home.path())
                .arg("cat")
                .arg(name)
                .current_dir(home.path())
                .write_stdin(log.frames().concat()),
        );
        assert_eq!(rows.as_bytes(), log.raw(), "{}", name.display());
    }
}

#[test]
fn the_root_comes_from_the_environment() {
    let ls = |variable, value: &std::path::Path| {
        let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_dsh-log"));
        command
            .args(["ls", "--json"])
            .env("DSH_LOG_NO_CACHE", "1")
            .env("HOME", testdata().parent().unwrap())
            .env(variable, value);
        stdout(&mut command).lines().count()
    };
    assert_eq!(ls("DSH_HOME", &testdata()), 5);
    #[cfg(unix)]
    assert_eq!(ls("DSH_HOME", "~/testdata".as_ref()), 5);
}

#[test]
fn errors_name_the_cause_and_the_next_step() {
    let said = |args: &[&str]| {
        error(dsh_log(testdata()).args(args).write_stdin("hello"))
            .replace(testdata().to_str().unwrap(), "testdata")
    };
    let errors = [
        said(&["inspect", "ffff"]),
        said(&["inspect", "no/such.jsonl"]),
        said(&["inspect", "7f3a", "--turn", "9"]),
        said(&["inspect", "-"]),
        said(&["search", "total("]),
        error(dsh_log("/no/such/root").arg("ls")),
    ];
    insta::assert_snapshot!(errors.join("\n"));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    for args in
        [&["cat", "7f3a"][..], &["replay", "7f3a"], &["ls"], &["search", "e"], &["rows", "calls"]]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(env!("CARGO_BIN_EXE_dsh-log"));
        command
            .args(args)
            .env("DSH_HOME", testdata())
            .env("DSH_LOG_NO_CACHE", "1")
            .stdout(writer)
            .stderr(Stdio::piped());
        let output = command.output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{args:?}: {output:?}");
    }
}
