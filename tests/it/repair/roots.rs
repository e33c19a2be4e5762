//! Files that lie where they disable a root.

use std::fs;
use std::path::Path;

use dsh_log::repair::{self, Options};
use dsh_log::verify::{self, Code, Remedy};
use dsh_log::{Error, Store};
use tempfile::TempDir;

use super::story::{PROMPTS, Story, write};
use super::{cure, files, prompts};

/// A root with a current and an old session that nothing is wrong with.
fn home() -> TempDir {
    let home = TempDir::new().unwrap();
    Story::new(4, "new").save(home.path(), false);
    Story::new(3, "old").save(home.path(), false);
    home
}

/// Whether the root, the current bystander and the old one load.
fn loads(home: &Path) -> Vec<bool> {
    let verdicts = verify::root(&Store::open(home).unwrap()).unwrap();
    let of = |id| verdicts.iter().find(|verdict| verdict.id.as_deref() == id).unwrap().loads;
    vec![of(None), of(Some("new")), of(Some("old"))]
}

#[test]
fn a_stray_copy_is_moved_aside() {
    let story = Story::new(4, "s");
    for (place, bytes, others_open) in [
        ("--root--/s/session.v4.jsonl", story.lines().concat(), false),
        ("--root--/s/session.jsonl", Vec::new(), false),
        ("--root--/s.jsonl", story.lines().concat(), false),
        ("--root--/s.bak/session.v4.jsonl.zstd", story.frames().concat(), true),
        ("--other--/s/session.v4.jsonl.zstd", story.frames()[..9].concat(), true),
    ] {
        let home = home();
        let path = story.save(home.path(), false);
        let stray = write(home.path().join("sessions").join(place), &bytes);
        assert_eq!(loads(home.path()), [false, others_open, false], "{place}");
        let done = cure(home.path(), &path, Code::StrayCopy, false);
        assert_eq!((&done.moved[0].0, done.backup), (&stray, None));
        assert_eq!(loads(home.path()), [true; 3]);
    }
}

#[test]
fn a_log_is_put_where_its_header_says() {
    let story = Story::new(3, "s");
    for (place, bytes, code) in [
        ("--other--/s/session.v3.jsonl.zstd", story.frames(), Code::Misplaced),
        ("--root--/renamed/session.v3.jsonl.zstd", story.frames(), Code::Misplaced),
        ("--root--/s/session.v4.jsonl.zstd", story.frames(), Code::Misplaced),
        ("--root--/s.jsonl", story.lines(), Code::Misplaced),
        ("--root--/s/session.v3.jsonl", story.lines(), Code::WrongEncoding),
    ] {
        let home = home();
        let path = write(home.path().join("sessions").join(place), &bytes.concat());
        assert_eq!(
            cure(home.path(), &path, code, false).path,
            story.path(home.path(), false),
            "{place}"
        );
        assert_eq!(loads(home.path()), [true; 3]);
    }
}

#[test]
fn the_copy_that_went_further_is_the_one_that_stays() {
    let (mut story, home) = (Story::new(4, "s"), home());
    let path = story.save(home.path(), false);
    story.turn(4, "Later");
    story.save(home.path(), true);
    cure(home.path(), &path, Code::StrayCopy, false);
    assert_eq!(prompts(&path).last().unwrap(), "Later");
}

#[test]
fn copies_that_both_went_on_become_two_sessions() {
    let (mut here, mut there, home) = (Story::new(4, "s"), Story::new(4, "s"), home());
    here.turn(4, "Here");
    there.turn(4, "There");
    let path = here.save(home.path(), false);
    write(
        home.path().join("sessions/--root--/s.bak/session.v4.jsonl.zstd"),
        &there.frames().concat(),
    );
    let done = cure(home.path(), &path, Code::TwoHistories, true);
    assert_eq!(
        [&path, &done.created[0]].map(|path| prompts(path).pop().unwrap()),
        ["Here", "There"]
    );
}

#[test]
fn repairing_a_root_clears_junk_and_goes_on_past_what_it_cannot_mend() {
    let home = home();
    write(home.path().join("sessions/--root--/notes.jsonl"), b"{\"a\":1}\n");
    write(Story::new(4, "blank").path(home.path(), false), &[0; 99]);
    let options = Options::default();
    let repairs: Vec<_> = repair::root(&Store::open(home.path()).unwrap(), &options)
        .unwrap()
        .map(Result::unwrap)
        .collect();
    assert_eq!(repairs.iter().map(|repair| repair.unrepaired.len()).collect::<Vec<_>>(), [1, 0]);
    assert_eq!(loads(home.path()), [true; 3]);
}

#[cfg(unix)]
#[test]
fn a_session_from_windows_needs_a_directory() {
    let (mut story, home) = (Story::new(4, "s"), home());
    story.header["cwd"] = r"C:\src".into();
    let path = write(
        home.path().join("sessions/--C-src--/s/session.v4.jsonl.zstd"),
        &story.frames().concat(),
    );
    assert_eq!(
        repair::session(&path, &Options::default()).unwrap().unrepaired[0].remedy,
        Remedy::ChooseCwd
    );
    let done = repair::session(&path, &Options { cwd: Some("/srv".into()), ..Options::default() })
        .unwrap();
    assert!(done.path.starts_with(home.path().join("sessions/--srv--/s")));
    assert!(verify::session(&done.path).unwrap().is_sound());
    assert_eq!(prompts(&done.path), PROMPTS);
}

#[cfg(unix)]
#[test]
fn an_open_session_is_refused_and_backups_are_private_and_never_overwritten() {
    use std::os::unix::fs::PermissionsExt;

    let (story, home) = (Story::new(4, "s"), home());
    let damaged = |zeros| [story.frames().concat(), vec![0; zeros]].concat();
    let path = write(story.path(home.path(), false), &damaged(8));
    let (lock, before) =
        (fs::File::create(path.with_file_name("session.lock")).unwrap(), files(home.path()));
    lock.lock().unwrap();
    assert!(matches!(
        repair::session(&path, &Options::default()).unwrap_err().cause(),
        Error::Locked
    ));
    assert!(files(home.path()) == before);
    lock.unlock().unwrap();

    let first = repair::session(&path, &Options::default()).unwrap().backup.unwrap();
    fs::write(&path, damaged(9)).unwrap();
    let second = repair::session(&path, &Options::default()).unwrap().backup.unwrap();
    assert_eq!([&first, &second].map(|backup| fs::read(backup).unwrap()), [damaged(8), damaged(9)]);
    assert_eq!(
        [&first, &path].map(|path| path.metadata().unwrap().permissions().mode() & 0o777),
        [0o600; 2]
    );
}

#[cfg(unix)]
#[test]
fn pipes_and_dangling_links_hold_up_nothing() {
    let home = home();
    let [pipe, link] = ["pipe", "link"].map(|id| Story::new(4, id).save(home.path(), false));
    [&pipe, &link].iter().for_each(|path| fs::remove_file(path).unwrap());
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    std::os::unix::fs::symlink("nowhere", &link).unwrap();
    let verdicts = verify::root(&Store::open(home.path()).unwrap()).unwrap();
    let codes: Vec<_> =
        verdicts.iter().flat_map(|verdict| &verdict.findings).map(|fault| fault.code).collect();
    assert_eq!(codes, [Code::Unreadable; 2]);
}

#[test]
fn no_header_leads_out_of_the_root() {
    let (mut story, home) = (Story::new(4, "s"), home());
    let path = story.path(home.path(), false);
    (story.header["id"], story.header["cwd"]) = ("../../x".into(), "/../..".into());
    let done = cure(home.path(), &write(path, &story.frames().concat()), Code::Misplaced, false);
    assert!(
        done.path
            .canonicalize()
            .unwrap()
            .starts_with(home.path().canonicalize().unwrap().join("sessions"))
    );
}
