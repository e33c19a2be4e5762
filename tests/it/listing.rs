//! Roots: what is listed, and which session a name means.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use dsh_log::{Error, Session, Store};
use serde_json::json;
use tempfile::tempdir;

use crate::support::{Log, dsh_log, error, json_lines, stdout, testdata};

fn ids(listed: Vec<dsh_log::Result<dsh_log::Summary>>) -> Vec<String> {
    listed
        .into_iter()
        .map(|summary| summary.map_or_else(|_| "error".to_owned(), |summary| summary.id))
        .collect()
}

#[test]
fn a_project_lists_its_conversations_latest_first() {
    let store = Store::open(testdata()).unwrap();
    let names: Vec<_> = store
        .list(Some(Path::new("/home/dev/shop/")))
        .into_iter()
        .map(|summary| summary.unwrap().name().to_owned())
        .collect();
    assert_eq!(
        names,
        ["Checkout total is off by a cent", "Integer cents instead?", "Add a stock column"]
    );
    assert_eq!(store.list(Some(Path::new("/home/dev-shop"))).len(), 0);
    assert_eq!((store.list(None).len(), store.list_all(None).len()), (5, 7));
}

#[test]
fn a_sidebar_gets_text_and_the_tools_that_followed() {
    let path = Store::open(testdata()).unwrap().find("7f3a").unwrap();
    let messages = Session::from_reader(fs::File::open(path).unwrap()).unwrap().messages();
    insta::assert_snapshot!(
        messages.map(|message| json!(message.unwrap()).to_string()).collect::<Vec<_>>().join("\n")
    );
}

#[test]
fn the_highest_generation_wins_and_a_downgrade_is_noticed() {
    let home = tempdir().unwrap();
    let current = Log::new("s").exchange("one", "1").save(home.path());
    let older = current.with_file_name("session.jsonl.zstd");
    fs::write(&older, Log::new("s").exchange("one", "1").exchange("two", "2").frames().concat())
        .unwrap();
    fs::File::options()
        .append(true)
        .open(&current)
        .unwrap()
        .set_modified(std::time::UNIX_EPOCH)
        .unwrap();
    fs::write(current.with_file_name("session.v9.jsonl.zstd.bak"), "a backup").unwrap();
    let report = Session::read(current.parent().unwrap()).unwrap().report().unwrap();
    assert_eq!(report.summary.turn_count, 1);
    assert!(report.findings[0].message.contains("an older harness went on"));
}

#[test]
fn of_two_encodings_the_longer_log_counts() {
    let home = tempdir().unwrap();
    let (short, long) = (
        Log::new("s").exchange("one", "1"),
        Log::new("s").exchange("one", "1").exchange("two", "2"),
    );
    for (compressed, raw) in [(&short, &long), (&long, &short)] {
        fs::write(compressed.save(home.path()).with_extension(""), raw.raw()).unwrap();
        assert_eq!(Store::open(home.path()).unwrap().list(None).remove(0).unwrap().turn_count, 2);
    }
}

#[cfg(unix)]
#[test]
fn one_bad_log_hides_no_other() {
    let home = tempdir().unwrap();
    Log::new("good").exchange("one", "1").save(home.path());
    let place = |id| {
        let path = Log::new(id).save(home.path());
        fs::remove_file(&path).unwrap();
        path
    };
    fs::write(place("garbage"), "not a log\n").unwrap();
    fs::write(place("future").with_file_name("session.v5.jsonl.zstd"), "").unwrap();
    fs::create_dir(place("directory")).unwrap();
    std::os::unix::fs::symlink("/no/such/file", place("dangling")).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(place("fifo")).status().unwrap().success());
    assert_eq!(
        ids(Store::open(home.path()).unwrap().list(None)),
        ["good", "error", "error", "error", "error", "error"]
    );

    for args in [&["ls"][..], &["usage"], &["search", "one"], &["rows", "turns"]] {
        let output = dsh_log(home.path()).args(args).assert().success().get_output().clone();
        let warnings = String::from_utf8(output.stderr).unwrap();
        assert!(
            warnings.lines().count() == 5
                && warnings.contains("format V5")
                && !output.stdout.is_empty(),
            "{warnings}"
        );
    }
    assert!(error(dsh_log(home.path()).args(["inspect", "fifo"])).contains("not a regular file"));
}

#[cfg(unix)]
#[test]
fn a_project_is_the_same_through_a_link() {
    let home = tempdir().unwrap();
    let (real, link) = (home.path().join("real"), home.path().join("link"));
    fs::create_dir(&real).unwrap();
    std::os::unix::fs::symlink(&real, &link).unwrap();
    let mut log = Log::new("here").exchange("one", "1");
    log.rows[0] = log.rows[0].replace("\"/p\"", &json!(link).to_string());
    log.save(home.path());
    Log::new("later").exchange("one", "1").exchange("two", "2").save(home.path());
    assert_eq!(ids(Store::open(home.path()).unwrap().list(Some(&real))), ["here"]);

    let meant = |dir: &Path| {
        json_lines(&stdout(dsh_log(home.path()).args(["inspect", "--json"]).current_dir(dir)))[0]["id"].clone()
    };
    assert_eq!([meant(&real), meant(home.path())], ["here", "later"]);
}

#[test]
fn a_log_may_grow_shrink_and_be_superseded_while_it_is_read() {
    let home = tempdir().unwrap();
    let log = (0..300).fold(Log::new("s"), |log, n| log.exchange(&format!("prompt {n}"), "reply"));
    let (path, stored) = (log.save(home.path()), log.frames().concat());
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let successor = path.with_file_name("session.v5.jsonl.zstd");
            for round in (1..).take_while(|_| !is_done.load(Ordering::Relaxed)) {
                let mut file = fs::File::options().append(true).open(&path).unwrap();
                let kept = round * 7919 % stored.len();
                file.set_len(kept as u64).unwrap();
                file.write_all(&stored[kept..]).unwrap();
                if round % 5 == 0 {
                    fs::write(&successor, "").and_then(|()| fs::remove_file(&successor)).unwrap();
                }
            }
        });
        let commands = [
            &["inspect", "s"][..],
            &["replay", "s"],
            &["ls"],
            &["verify"],
            &["search", "prompt"],
            &["export", "s"],
        ];
        let statuses: Vec<_> = commands
            .repeat(3)
            .iter()
            .map(|args| dsh_log(home.path()).args(*args).output().unwrap().status.code())
            .collect();
        is_done.store(true, Ordering::Relaxed);
        assert!(statuses.iter().all(|status| matches!(status, Some(0..=2))), "{statuses:?}");
    });
}

#[test]
fn a_name_is_an_id_or_the_start_of_one() {
    let home = tempdir().unwrap();
    for id in ["ab", "abc", "session-12", "session-123", "14"] {
        Log::new(id).save(home.path());
    }
    let store = Store::open(home.path()).unwrap();
    let id = |name| store.find(name).map(|path| Session::read(path).unwrap().header().id.clone());
    assert_eq!(
        ["ab", "12", "123", "session-123"].map(|name| id(name).unwrap()),
        ["ab", "session-12", "session-123", "session-123"]
    );
    assert!(
        matches!(id("1"), Err(Error::Ambiguous { candidates, .. }) if candidates == ["14", "session-12", "session-123"])
    );
    for name in ["x", "", "..", "../--p--/ab"] {
        assert!(matches!(id(name), Err(Error::NoSession { .. })), "{name}");
    }
}

#[test]
fn a_copied_directory_is_marked_and_counted_once() {
    let home = tempdir().unwrap();
    let mut log = Log::new("s").exchange("one", "1");
    log.save(home.path());
    log.id = "s.bak".into();
    log.save(home.path());
    let run = |args: &[&str]| json_lines(&stdout(dsh_log(home.path()).args(args)));
    assert_eq!(
        run(&["ls", "--json"]).iter().map(|line| line["copy"].clone()).collect::<Vec<_>>(),
        [false, true]
    );
    assert_eq!(run(&["usage", "--json"])[0]["usage"]["input"], 10);
    assert_eq!((run(&["rows", "requests"]).len(), run(&["search", "one", "--json"]).len()), (1, 1));
}
