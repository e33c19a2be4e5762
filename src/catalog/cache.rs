//! Summaries kept between runs: one file for each root, replaced as a whole.
//!
//! The file is the root's path on one line, then a checksummed zstd frame of JSON. Whatever is
//! wrong with it, or stands in the way of writing it, only means that logs are read again. It holds
//! requests, not costs, so a new price table needs no new cache.

use std::collections::{HashMap, HashSet};
use std::fs::{self, Metadata};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::Log;
use crate::error::AtPath;
use crate::json::hash;
use crate::store::platform::{self, FileId};
use crate::store::{self, Draft, Encoding};
use crate::{Purpose, Request, Result, Route, Summary, Usage};

const EXTENSION: &str = "summaries";

/// Changes whenever a file's content does.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Stamp {
    file: FileId,
    length: u64,
    changed_at: i128,
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        Self {
            file: FileId::of(metadata),
            length: metadata.len(),
            changed_at: platform::changed_at(metadata),
        }
    }

    /// File times move in ticks, so a file that changed just now may change again unnoticed.
    fn is_settled(&self, now: SystemTime) -> bool {
        let whole_seconds = self.changed_at % 1_000_000_000 == 0;
        let tick = Duration::from_millis(if whole_seconds { 2100 } else { 25 });
        let settled =
            now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().saturating_sub(tick);
        self.changed_at < settled.as_nanos() as i128
    }
}

#[derive(Serialize, Deserialize)]
struct Contents {
    /// Any other program, such as this one upgraded, may summarise differently.
    program: Stamp,
    logs: HashMap<String, Stored>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    stamp: Stamp,
    summary: Summary,
    /// Runs of requests that share a route.
    requests: Vec<(Arc<Route>, Vec<StoredRequest>)>,
}

/// Time, turn, step, purpose and tokens.
#[derive(Serialize, Deserialize)]
struct StoredRequest(i64, u64, u64, Purpose, [u64; 5]);

pub(super) struct Cache {
    path: PathBuf,
    root: String,
    contents: Contents,
    /// No later than when the logs' stamps were taken.
    opened_at: SystemTime,
    changed: bool,
}

impl Cache {
    pub(super) fn load(dir: &Path, root: &Path) -> Option<Self> {
        let program = Stamp::of(&std::env::current_exe().ok()?.metadata().ok()?);
        let root = serde_json::to_string(root).ok()?;
        let name = hash(&root);
        let path = dir.join(format!("{name:016x}.{EXTENSION}"));
        let contents = read(&path).filter(|contents| contents.program == program);
        let (changed, contents) =
            (contents.is_none(), contents.unwrap_or(Contents { program, logs: HashMap::new() }));
        Some(Self { path, root, contents, opened_at: SystemTime::now(), changed })
    }

    pub(super) fn get(&self, log: &Log) -> Option<Summary> {
        let stored = self
            .contents
            .logs
            .get(log.path.to_str()?)
            .filter(|stored| stored.stamp == Stamp::of(&log.metadata))?;
        let mut summary = stored.summary.clone();
        summary.set_requests(stored.requests.iter().flat_map(|(route, run)| {
            run.iter().map(
                |&StoredRequest(
                    time,
                    turn,
                    step,
                    purpose,
                    [input, output, cache_read, cache_write, reasoning],
                )| {
                    let usage = Usage { input, output, cache_read, cache_write, reasoning };
                    Request { time, turn, step, purpose, route: Arc::clone(route), usage }
                },
            )
        }));
        Some(summary)
    }

    pub(super) fn put(&mut self, log: &Log, summary: &Summary) {
        let stamp = Stamp::of(&log.metadata);
        let Some(path) = log.path.to_str().filter(|_| stamp.is_settled(self.opened_at)) else {
            return;
        };
        let compact = |request: &Request| {
            let Usage { input, output, cache_read, cache_write, reasoning } = request.usage;
            StoredRequest(
                request.time,
                request.turn,
                request.step,
                request.purpose,
                [input, output, cache_read, cache_write, reasoning],
            )
        };
        let runs = summary.requests.chunk_by(|a, b| a.route == b.route);
        let requests = runs
            .map(|run| (Arc::clone(&run[0].route), run.iter().map(compact).collect()))
            .collect();
        let summary = Summary { requests: Vec::new(), ..summary.clone() };
        self.contents.logs.insert(path.to_owned(), Stored { stamp, summary, requests });
        self.changed = true;
    }

    /// Writes the cache if it changed, without the logs and roots that are gone.
    pub(super) fn save(mut self, logs: &[Log]) {
        let present: HashSet<&str> = logs.iter().filter_map(|log| log.path.to_str()).collect();
        let before = self.contents.logs.len();
        self.contents.logs.retain(|path, _| present.contains(path.as_str()));
        if let Some(dir) = self.path.parent() {
            if self.changed || self.contents.logs.len() < before {
                let _ = self.write(dir);
            }
            forget_lost_roots(dir);
        }
    }

    fn write(&self, dir: &Path) -> Result<()> {
        let json = serde_json::to_vec(&self.contents).map_err(std::io::Error::from)?;
        platform::create_private_dirs(dir).at(dir)?;
        let draft = Draft::new_in(dir)?;
        writeln!(draft.file(), "{}", self.root)?;
        draft.file().write_all(&crate::log::encode(&json, Encoding::Zstd)?)?;
        draft.replace_unsynced(&self.path)
    }
}

/// The root that a cache file is for, and the rest of the file.
fn open(path: &Path) -> Option<(PathBuf, impl BufRead)> {
    let mut file = BufReader::new(store::open_regular(path).ok()?);
    let mut root = String::new();
    file.read_line(&mut root).ok()?;
    Some((serde_json::from_str(&root).ok()?, file))
}

fn read(path: &Path) -> Option<Contents> {
    let mut json = Vec::new();
    zstd::Decoder::with_buffer(open(path)?.1).ok()?.take(1 << 29).read_to_end(&mut json).ok()?;
    serde_json::from_slice(&json).ok()
}

fn forget_lost_roots(dir: &Path) {
    for path in fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if path.extension().is_some_and(|extension| extension == EXTENSION)
            && open(&path).is_some_and(|(root, _)| !root.exists())
        {
            let _ = fs::remove_file(path);
        }
    }
}
