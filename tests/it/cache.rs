//! The cache never changes an answer.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use dsh_log::{Progress, Store};
use tempfile::tempdir;

use crate::support::{Log, copy_of, dsh_log, stdout, testdata};

/// A log that changed within the last tick of the file system's clock is not cached yet.
fn settle() {
    std::thread::sleep(Duration::from_millis(60));
}

/// Lists through the cache, checks the answer, and gives the bytes of logs that were read.
#[track_caller]
fn bytes_read(home: &Path, cache: &Path) -> u64 {
    let list =
        |store: Store| store.list_all(None).into_iter().map(Result::unwrap).collect::<Vec<_>>();
    let (store, progress) = (Store::open(home).unwrap(), Progress::default());
    assert_eq!(list(store.clone().with_cache(cache).with_progress(&progress)), list(store));
    progress.done()
}

fn files(cache: &Path) -> Vec<PathBuf> {
    fs::read_dir(cache).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn only_changed_logs_are_read_again() {
    let (home, cache) = (copy_of(&testdata()), tempdir().unwrap());
    let log = Log::new("s").exchange("one", "1");
    let path = log.save(home.path());
    settle();
    assert!(bytes_read(home.path(), cache.path()) > 0);
    assert_eq!(bytes_read(home.path(), cache.path()), 0);

    log.exchange("two", "2").save(home.path());
    settle();
    assert_eq!(bytes_read(home.path(), cache.path()), path.metadata().unwrap().len());
    assert_eq!(bytes_read(home.path(), cache.path()), 0);
}

#[cfg(unix)]
#[test]
fn a_rewrite_of_the_same_size_and_time_is_seen() {
    let (home, cache) = (tempdir().unwrap(), tempdir().unwrap());
    let path = Log::new("s").save(home.path());
    for (round, prompt) in ["one", "two", "six", "ten"].into_iter().enumerate() {
        fs::write(&path, Log::new("s").exchange(prompt, "1").raw()).unwrap();
        fs::File::options()
            .append(true)
            .open(&path)
            .unwrap()
            .set_modified(std::time::UNIX_EPOCH)
            .unwrap();
        if round < 2 {
            settle();
        }
        assert!(bytes_read(home.path(), cache.path()) > 0);
    }
}

#[test]
fn a_corrupt_or_unwritable_cache_only_costs_time() {
    let cache = tempdir().unwrap();
    let all = bytes_read(&testdata(), cache.path());
    let file = files(cache.path()).remove(0);
    let sound = fs::read(&file).unwrap();
    for at in (0..sound.len()).step_by(37) {
        let mut bytes = sound.clone();
        bytes[at] ^= 1;
        fs::write(&file, &bytes).unwrap();
        bytes_read(&testdata(), cache.path());
    }
    fs::write(&file, &sound[..sound.len() / 2]).unwrap();
    assert_eq!(bytes_read(&testdata(), cache.path()), all);
    assert_eq!(bytes_read(&testdata(), &file.join("beneath-a-file")), all);
}

#[test]
fn deleted_logs_and_roots_are_forgotten() {
    let (home, cache) = (tempdir().unwrap(), tempdir().unwrap());
    let path = Log::new("s").exchange("a secret", "1").save(home.path());
    let remembered = || {
        let file = fs::read(&files(cache.path())[0]).unwrap();
        let frame = file.splitn(2, |&byte| byte == b'\n').nth(1).unwrap();
        String::from_utf8(zstd::decode_all(frame).unwrap()).unwrap().contains("a secret")
    };
    settle();
    bytes_read(home.path(), cache.path());
    assert!(remembered());
    fs::remove_file(path).unwrap();
    bytes_read(home.path(), cache.path());
    assert!(!remembered());
    drop(home);
    bytes_read(&testdata(), cache.path());
    assert_eq!(files(cache.path()).len(), 1);
}

#[test]
fn the_command_shares_a_private_cache_between_concurrent_runs() {
    let cache = tempdir().unwrap();
    let usage = |off| {
        stdout(
            dsh_log(testdata())
                .args(["usage", "--json"])
                .env("XDG_CACHE_HOME", cache.path())
                .env("DSH_LOG_NO_CACHE", off),
        )
    };
    let expected = usage("1");
    assert_eq!(files(cache.path()), [] as [PathBuf; 0]);
    std::thread::scope(|scope| {
        (0..8).for_each(|_| drop(scope.spawn(|| assert_eq!(usage(""), expected))))
    });
    let stored = files(&cache.path().join("dsh-log"));
    assert_eq!(stored.len(), 1);
    #[cfg(unix)]
    for path in [&stored[0], &cache.path().join("dsh-log")] {
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o077, 0);
    }
}

#[test]
fn another_program_does_not_trust_the_cache() {
    let cache = tempdir().unwrap();
    stdout(
        dsh_log(testdata())
            .arg("ls")
            .env("XDG_CACHE_HOME", cache.path())
            .env_remove("DSH_LOG_NO_CACHE"),
    );
    assert!(bytes_read(&testdata(), &cache.path().join("dsh-log")) > 0);
}
