//! `verify` and `repair`: each kind of damage in each format, then whole roots, then the command.

mod command;
mod containers;
mod kinds;
mod random;
mod roots;
mod special;
pub mod story;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use dsh_log::repair::{self, Options, Repair};
use dsh_log::verify::{self, Code, Remedy};
use dsh_log::{Role, Session};

fn allowing_loss() -> Options {
    Options { allow_loss: true, ..Options::default() }
}

/// Every file under a directory, but for locks.
pub fn files(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(files(&path));
        } else if !path.ends_with("session.lock") {
            found.insert(path.clone(), fs::read(path).unwrap());
        }
    }
    found
}

fn prompts(path: &Path) -> Vec<String> {
    let messages = Session::read(path).unwrap().messages().map(Result::unwrap);
    messages.filter(|message| message.role == Role::User).map(|message| message.text).collect()
}

fn rows(path: &Path) -> String {
    let mut text = Vec::new();
    Session::read(path).unwrap().write_rows(&mut text, |_| {}).unwrap();
    String::from_utf8(text).unwrap()
}

/// Puts a log with this fault through all that must hold of any repair.
#[track_caller]
fn cure(home: &Path, path: &Path, code: Code, is_lossy: bool) -> Repair {
    let (verdict, before) = (verify::session(path).unwrap(), files(home));
    assert!(
        !verdict.is_sound() && verdict.findings.iter().any(|fault| fault.code == code),
        "no {code} in {verdict:#?}"
    );
    let worst = verdict.findings.iter().map(|fault| fault.remedy).max();
    assert_eq!(
        worst,
        Some(if is_lossy { Remedy::Lossy } else { Remedy::Lossless }),
        "{verdict:#?}"
    );

    let planned = repair::session(path, &Options { dry_run: true, ..allowing_loss() }).unwrap();
    if is_lossy {
        assert!(!repair::session(path, &Options::default()).unwrap().unrepaired.is_empty());
    }
    assert!(files(home) == before, "{} changed without leave", path.display());

    let done =
        repair::session(path, &Options { allow_loss: is_lossy, ..Options::default() }).unwrap();
    assert!(done.unrepaired.is_empty() && !done.changes.is_empty(), "{done:#?}");
    assert_eq!(format!("{planned:?}"), format!("{done:?}"));
    let after = files(home);
    assert!(before.values().all(|old| after.values().any(|kept| kept == old)), "a file is gone");
    for path in done.created.iter().chain([&done.path]) {
        let verdict = verify::session(path).unwrap();
        assert!(verdict.is_sound() && verdict.loads && verdict.listed, "{verdict:#?}");
        assert!(repair::session(path, &allowing_loss()).unwrap().changes.is_empty());
    }
    assert!(files(home) == after, "a second repair changed something");
    done
}
