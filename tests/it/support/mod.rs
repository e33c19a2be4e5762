//! Running the command, and finding logs to run it on.

mod log;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Output;

use assert_cmd::Command;
pub use log::{Log, frame};
use serde_json::Value;
use tempfile::TempDir;

/// The sample home.
pub fn testdata() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata")
}

/// The command on `root`, cut off from the user's home, cache, terminal and time zone.
pub fn dsh_log(root: impl AsRef<Path>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dsh-log"));
    command
        .env("DSH_HOME", testdata().join("no-such-home"))
        .env("DSH_LOG_NO_CACHE", "1")
        .env("TZ", "UTC");
    command.env_remove("COLUMNS").env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
    command.arg("--root").arg(root.as_ref());
    command
}

/// What a command that must succeed prints.
#[track_caller]
pub fn stdout(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(
        status.success(),
        "{command:?} ended with {status}: {}",
        String::from_utf8_lossy(&stderr)
    );
    String::from_utf8(stdout).unwrap()
}

/// What a command that must end with status 2 says.
#[track_caller]
pub fn error(command: &mut Command) -> String {
    let Output { status, stderr, .. } = command.output().unwrap();
    let stderr = String::from_utf8(stderr).unwrap();
    assert_eq!(status.code(), Some(2), "{command:?}: {stderr}");
    stderr
}

#[track_caller]
pub fn json_lines(text: &str) -> Vec<Value> {
    text.split_terminator('\n').map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// A copy of a directory that a test may change.
pub fn copy_of(source: &Path) -> TempDir {
    fn copy(source: &Path, target: &Path) {
        fs::create_dir_all(target).unwrap();
        for entry in fs::read_dir(source).unwrap().map(Result::unwrap) {
            let target = target.join(entry.file_name());
            match entry.path().is_dir() {
                true => copy(&entry.path(), &target),
                false => fs::write(target, fs::read(entry.path()).unwrap()).unwrap(),
            }
        }
    }
    let dir = TempDir::new().unwrap();
    copy(source, dir.path());
    dir
}

/// The directory of outside logs that `DSH_LOG_CORPUS` names. They are not part of the project.
pub fn corpus() -> Option<PathBuf> {
    let corpus = std::env::var_os("DSH_LOG_CORPUS").map(PathBuf::from);
    if corpus.is_none() {
        // Written directly, since the test runner hides what a passing test prints.
        let test = std::thread::current().name().unwrap_or("a test").to_owned();
        let notice = format!("SKIPPED for outside logs, as DSH_LOG_CORPUS is not set: {test}\n");
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
    }
    corpus
}

/// The sample home and the corpus's homes: each has `sessions`, and the harness's answers in `facts.jsonl`.
pub fn homes() -> Vec<PathBuf> {
    fn find(dir: &Path, homes: &mut Vec<PathBuf>) {
        if dir.join("facts.jsonl").exists() {
            return homes.push(dir.to_owned());
        }
        let entries = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
        entries.filter(|path| path.is_dir()).for_each(|path| find(&path, homes));
    }
    let mut homes = vec![testdata()];
    if let Some(corpus) = corpus() {
        ["recorded", "public"].iter().for_each(|set| find(&corpus.join(set), &mut homes));
        assert!(homes.len() > 1, "no homes in {}", corpus.display());
    }
    homes
}

/// How the harness reads each session of a home.
pub fn facts(home: &Path) -> Vec<Value> {
    json_lines(&fs::read_to_string(home.join("facts.jsonl")).unwrap())
}
