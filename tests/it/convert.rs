//! Copying a root in the other encoding.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use dsh_log::{Encoding, Error, Store, verify};
use tempfile::TempDir;

use crate::repair::files;
use crate::repair::story::{Story, write};
use crate::support::{copy_of, dsh_log, error, stdout, testdata};

fn convert(home: &Path, encoding: Encoding) -> TempDir {
    let copy = TempDir::new().unwrap();
    Store::open(home).unwrap().convert(encoding, copy.path()).unwrap();
    assert!(
        verify::root(&Store::open(copy.path()).unwrap())
            .unwrap()
            .iter()
            .all(verify::Verdict::is_sound)
    );
    copy
}

fn contents(home: &TempDir) -> BTreeMap<PathBuf, Vec<u8>> {
    files(home.path())
        .into_iter()
        .map(|(path, bytes)| (path.strip_prefix(home.path()).unwrap().to_owned(), bytes))
        .collect()
}

#[test]
fn raw_to_zstd_to_raw_is_byte_exact_with_attachments_and_old_generations() {
    let raw = convert(&testdata(), Encoding::Raw);
    Story::new(0, "upgraded").save(raw.path(), true);
    let story = Story::new(4, "upgraded");
    write(
        story.path(raw.path(), true),
        String::from_utf8(story.lines().concat()).unwrap().replace('\n', "\r\n").as_bytes(),
    );
    let packed = convert(raw.path(), Encoding::Zstd);
    assert!(contents(&convert(packed.path(), Encoding::Raw)) == contents(&raw));
    assert_eq!(files(&raw.path().join("attachments")).len(), 1);
}

#[test]
fn a_file_that_is_no_log_is_not_passed_off_as_one() {
    let (home, copy) = (copy_of(&testdata()), TempDir::new().unwrap());
    write(Story::new(4, "noise").path(home.path(), false), b"\x01 no log\n\x02 at all");
    assert!(
        error(dsh_log(home.path()).args(["convert", "--to", "raw"]).arg(copy.path()))
            .contains("not a session log")
    );
    assert!(!copy.path().join("sessions").exists());
}

#[test]
fn repacking_is_smaller() {
    let copy = TempDir::new().unwrap();
    let done = Store::open(testdata()).unwrap().convert(Encoding::Zstd, copy.path()).unwrap();
    assert!(done.bytes_after < done.bytes_before * 3 / 4, "{done:?}");
    assert_eq!(done.sessions, 7);
}

#[test]
fn a_mixed_root_comes_out_in_one_encoding() {
    let home = copy_of(&testdata());
    Story::new(4, "plain").save(home.path(), true);
    assert!(
        Story::new(4, "plain").path(convert(home.path(), Encoding::Zstd).path(), false).exists()
    );
}

#[test]
fn a_crashed_raw_log_still_loads_once_it_is_compressed() {
    let (story, home) = (Story::new(4, "s"), TempDir::new().unwrap());
    let bytes = story.lines().concat();
    for cut in [1, 20] {
        write(story.path(home.path(), true), &bytes[..bytes.len() - cut]);
        convert(home.path(), Encoding::Zstd);
    }
}

#[test]
fn a_damaged_frame_stops_the_copy_and_leaves_nothing() {
    let (story, home, copy) = (Story::new(4, "s"), copy_of(&testdata()), TempDir::new().unwrap());
    let mut frames = story.frames();
    frames[5][15] ^= 0xFF;
    write(story.path(home.path(), false), &frames.concat());
    let error = Store::open(home.path()).unwrap().convert(Encoding::Raw, copy.path()).unwrap_err();
    assert!(matches!(error.cause(), Error::NeedsRepair(_)), "{error}");
    assert_eq!(fs::read_dir(copy.path()).unwrap().count(), 0);
}

#[test]
fn the_command_names_the_setting_and_never_works_in_place() {
    let home = copy_of(&testdata());
    let before = files(home.path());
    let to_raw = |dest: PathBuf| {
        let mut command = dsh_log(home.path());
        command.args(["convert", "--to", "raw"]).arg(dest);
        command
    };
    assert!(error(&mut to_raw(home.path().into())).contains("already has a `sessions` directory"));
    assert!(error(&mut to_raw(home.path().join("sessions/new"))).contains("inside the root"));
    assert!(files(home.path()) == before);
    assert!(stdout(&mut to_raw(home.path().join("copy"))).contains("`compression: none`"));
}
