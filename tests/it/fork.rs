//! Forks, judged by our own reader. `scripts/check-fork` lets the harness judge them.

use std::fs;
use std::path::Path;

use dsh_log::{Error, Fork, ForkOptions, Kind, Session, Store};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{
    Log, copy_of, dsh_log, error, facts, frame, homes, json_lines, stdout, testdata,
};

fn three_turns() -> Log {
    Log::new("parent").exchange("one", "1").exchange("two", "2").exchange("three", "3")
}

fn fork_at(log: &Path, turn: Option<u64>) -> dsh_log::Result<Fork> {
    let mut options = ForkOptions::default();
    options.turn = turn;
    let parent = Session::read(log)?;
    parent.store().unwrap().fork(parent, &options)
}

fn text(log: &Path) -> String {
    let mut text = Vec::new();
    Session::read(log).unwrap().write_rows(&mut text, |finding| panic!("{finding}")).unwrap();
    String::from_utf8_lossy(&text).into_owned()
}

/// Stores `bytes` as the log of a session of its own home.
fn stored(name: &str, bytes: &[u8]) -> (TempDir, std::path::PathBuf) {
    let home = TempDir::new().unwrap();
    let path = home.path().join("sessions/--p--/parent").join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, bytes).unwrap();
    (home, path)
}

fn files(dir: &Path) -> usize {
    let entries = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    entries.map(|path| if path.is_dir() { 1 + files(&path) } else { 1 }).sum()
}

#[test]
fn every_ended_turn_gives_exactly_its_prefix() {
    for home in homes() {
        let home = copy_of(&home);
        let refused: Vec<_> =
            facts(home.path()).into_iter().filter(|facts| facts["accepted"] != true).collect();
        let listed = Store::open(home.path()).unwrap().list(None).into_iter().flatten();
        for summary in
            listed.filter(|summary| refused.iter().all(|facts| facts["id"] != summary.id))
        {
            let path = summary.path.unwrap();
            let parent = Session::read(&path).unwrap().report().unwrap();
            let before = fs::read(&path).unwrap();
            for (index, turn) in
                parent.turns.iter().enumerate().filter(|(_, turn)| turn.end.is_some())
            {
                let fork = fork_at(&path, Some(turn.turn)).unwrap();
                let child = Session::read(&fork.path).unwrap().report().unwrap();
                let outline = |turns: &[dsh_log::Turn]| -> Vec<_> {
                    turns
                        .iter()
                        .map(|turn| (turn.prompt.clone(), turn.end.clone(), turn.steps))
                        .collect()
                };
                assert_eq!(outline(&child.turns), outline(&parent.turns[..=index]), "{path:?}");
                assert!(child.turns.iter().all(|turn| turn.inherited));
                assert_eq!((child.summary.kind, child.summary.usage.total()), (Kind::Fork, 0));
                assert_eq!(
                    child.summary.parent,
                    (summary.version >= 3).then(|| summary.id.clone())
                );
                assert_eq!(fork.path.file_name(), path.file_name());
            }
            assert_eq!(fs::read(&path).unwrap(), before);
        }
    }
}

#[test]
fn the_framing_and_spelling_of_the_parent_make_no_difference() {
    let log = three_turns();
    let raw = String::from_utf8(log.raw()).unwrap();
    let halves = raw.as_bytes().split_at(raw.len() / 2);
    let zstd = "session.v4.jsonl.zstd";
    for (name, bytes) in [
        (zstd, log.frames().concat()),
        (zstd, frame(raw.as_bytes())),
        (zstd, [frame(halves.0), frame(halves.1), vec![0; 9]].concat()),
        ("session.v4.jsonl", log.raw()),
        (
            "session.v4.jsonl",
            format!("\u{FEFF}{}", raw.replace('\n', "\r\n\r\n").trim_end()).into(),
        ),
    ] {
        let (_home, path) = stored(name, &bytes);
        for (turn, events) in [(Some(2), 12), (None, 18)] {
            let child = text(&fork_at(&path, turn).unwrap().path);
            let rows: Vec<&str> = child.split_terminator('\n').collect();
            assert_eq!(rows[1..=events], log.rows[1..=events]);
            assert_eq!(rows.len(), events + 3);
        }
    }
}

#[test]
fn a_queued_prompt_is_cancelled_and_deliveries_are_disowned() {
    let delivery = json!({"sessionId": "parent", "sessionFormatVersion": 4, "throughSeq": 2});
    let waiting = json!({"id": "q", "role": "user", "source": {"kind": "user"}, "content": []});
    let queue = json!({"target": "next-turn", "start": 0, "inserted": [waiting]});
    let log = Log::new("parent")
        .prompt("one")
        .event("session-log-deepseek/delivery-accepted", delivery.clone())
        .event("agent/inbox/spliced", queue.clone())
        .event("working-directory/change", json!({"cwd": "/p/sub"}))
        .reply("1")
        .end()
        .event(
            "session/title",
            json!({"title": "Kept", "messageSeqs": [], "source": {"kind": "user"}}),
        )
        .event("agent/inbox/spliced", queue);
    let home = TempDir::new().unwrap();
    log.save(home.path());
    let rows = |options: &[&str]| {
        let id = stdout(dsh_log(home.path()).args(["fork", "parent"]).args(options));
        json_lines(&stdout(dsh_log(home.path()).args(["cat", id.trim()])))
    };
    let ending = |rows: &[Value]| -> Value {
        rows[10..].iter().map(|row| json!([row["seq"], row["type"], row["data"]])).collect()
    };

    let cwd = home.path().to_str().unwrap();
    let detached = rows(&["--cwd", cwd, "--title", " Other\nway "]);
    assert_eq!((&detached[0]["parentSession"], &detached[0]["cwd"]), (&Value::Null, &json!(cwd)));
    assert_eq!(detached[4]["data"]["sessionFormatVersion"], 3);
    let cancel = json!({"target": "next-turn", "start": 0, "removedCount": 1, "inserted": [], "outcome": "canceled"});
    let title = |title| json!({"title": title, "messageSeqs": [], "source": {"kind": "user"}});
    let expected = json!([
        [9, "session/title", title("Kept")],
        [10, "agent/inbox/spliced", cancel],
        [11, "session/end-seed", {"inherited": true}],
        [12, "plugin:dsh-log/fork", {"parent": "parent"}],
        [13, "working-directory/change", {"cwd": cwd}],
        [14, "session/title", title("Other way")],
    ]);
    assert_eq!(ending(&detached), expected);

    let native = rows(&["--native"]);
    assert_eq!((&native[0]["parentSession"], &native[4]["data"]), (&json!("parent"), &delivery));
    assert_eq!(ending(&native).as_array().unwrap()[..], expected.as_array().unwrap()[..3]);
}

#[test]
fn a_fork_of_a_fork_names_its_own_parent() {
    let home = copy_of(&testdata());
    let run = |args: &[&str]| stdout(dsh_log(home.path()).args(args)).trim().to_owned();
    let child = run(&["fork", "7f3a"]);
    for form in [&[][..], &["--native"]] {
        let grandchild = run(&[&["fork", &child], form].concat());
        assert_eq!(json_lines(&run(&["inspect", &grandchild, "--json"]))[0]["parent"], child);
    }
}

#[test]
fn lineage_outlives_the_upgrade_from_v3() {
    let record = ("plugin:plugin:dsh-log/fork", json!({"parent": "old"}));
    let log = Log::new("child").row(record.0, record.1, r#","ignorable":true"#);
    assert_eq!(log.report().summary.parent.as_deref(), Some("old"));
}

#[test]
fn a_turn_is_never_rounded() {
    let home = TempDir::new().unwrap();
    three_turns().prompt("four").save(home.path());
    let fork = |args: &[&str]| {
        let mut command = dsh_log(home.path());
        command.args(["fork", "parent"]).args(args);
        command
    };
    let before = files(home.path());
    for (turn, what) in [("4", "has not ended"), ("5", "does not exist"), ("0", "does not exist")] {
        let said = error(&mut fork(&["--turn", turn]));
        assert!(said.contains(&format!("turn {turn} {what}; the last ended turn is 3")), "{said}");
    }
    assert_eq!(files(home.path()), before);
    let said = String::from_utf8(fork(&[]).assert().success().get_output().stderr.clone()).unwrap();
    for part in ["turn 4 is running", "forked after turn 3", "not rolled back", "--session-id"] {
        assert!(said.contains(part), "{said}");
    }
}

#[test]
fn damage_stops_a_fork_only_before_the_cut() {
    let frames = three_turns().frames();
    let in_turn_2 = |frame: Vec<u8>| [frames[..9].concat(), frame, frames[10..].concat()].concat();
    let mut flipped = frames[9].clone();
    *flipped.last_mut().unwrap() ^= 1;
    for bytes in [Vec::new(), flipped, frame(b"no event\n"), frames[9].repeat(2)].map(in_turn_2) {
        let (home, path) = stored("session.v4.jsonl.zstd", &bytes);
        let before = files(home.path());
        for turn in [None, Some(2), Some(3)] {
            let refusal = fork_at(&path, turn).unwrap_err();
            assert!(
                matches!(refusal.cause(), Error::DamagedSeed { last_sound: 1, .. }),
                "{refusal}"
            );
        }
        assert!(error(dsh_log(home.path()).args(["fork", "parent"])).contains("dsh-log repair"));
        assert_eq!(files(home.path()), before);
        assert_eq!(fork_at(&path, Some(1)).unwrap().turn, 1);
    }
    let whole = frames.concat();
    let (_home, torn) = stored("session.v4.jsonl.zstd", &whole[..whole.len() - 20]);
    assert_eq!(fork_at(&torn, None).map(|fork| (fork.turn, fork.left_out)).unwrap(), (2, Some(3)));
}

#[test]
fn what_the_harness_would_refuse_is_not_published() {
    let home = TempDir::new().unwrap();
    let unsettled =
        Log::new("unsettled").exchange("one", "1").prompt("two").call("c", "bash", "{}").end();
    let mut foreign = Log::new("foreign").exchange("one", "1");
    foreign.rows[0] = foreign.rows[0].replace("/p", "relative");
    let newer = Log::new("newer").prompt("one").event("team/mode", json!({})).end();
    let [unsettled, _, newer] = [unsettled, foreign, newer].map(|log| log.save(home.path()));
    let before = files(home.path());
    let said = error(dsh_log(home.path()).args(["fork", "unsettled"]));
    assert!(said.contains("damaged after turn 1") && said.contains("dsh-log repair"), "{said}");
    assert!(error(dsh_log(home.path()).args(["fork", "foreign"])).contains("--cwd"));
    assert_eq!(files(home.path()), before);
    assert!(fork_at(&unsettled, Some(1)).unwrap().findings.is_empty());
    assert_eq!(
        fork_at(&newer, None).unwrap().findings[0].code,
        dsh_log::verify::Code::UnknownEvent
    );
}

#[test]
fn a_parent_from_elsewhere_takes_the_encoding_of_the_root() {
    let home = copy_of(&testdata());
    let made =
        stdout(dsh_log(home.path()).args(["fork", "-", "--json"]).write_stdin(three_turns().raw()));
    let path = Path::new(json_lines(&made)[0]["path"].as_str().unwrap()).to_owned();
    assert!(path.starts_with(home.path()) && path.ends_with("session.v4.jsonl.zstd"), "{path:?}");
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777, 0o600);
}
