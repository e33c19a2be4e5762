//! Doing one job on every log of a root, with all cores busy.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use rayon::prelude::*;

use crate::error::AtPath;
use crate::session::neighbours;
use crate::store::{SessionDir, Store, names, subdirectories};
use crate::{Error, Progress, Result, Session};

/// The log that counts in one session directory.
pub(crate) struct Log {
    pub(crate) path: PathBuf,
    pub(crate) metadata: Metadata,
    /// The id that the directory's name stands for.
    pub(super) id: String,
}

/// Which sessions are wanted: those of one project directory, or all.
pub(crate) struct Project(Option<[PathBuf; 2]>);

impl Project {
    pub(crate) fn new(cwd: Option<&Path>) -> Self {
        Self(cwd.map(|cwd| {
            let given = std::path::absolute(cwd)
                .ok()
                .filter(|_| cwd.exists())
                .unwrap_or_else(|| cwd.to_owned());
            [cwd.canonicalize().unwrap_or_else(|_| given.clone()), given]
        }))
    }

    /// Directories are the same if their real paths are, or, where one is gone, their names.
    /// For a log whose header gives no `cwd`, the directory that it lies in has to do.
    pub(crate) fn has(&self, log: &Log, cwd: Option<&str>) -> bool {
        let Some(paths @ [real, given]) = &self.0 else {
            return true;
        };
        match cwd.map(Path::new) {
            Some(cwd) => {
                cwd == given || cwd == real || cwd.canonicalize().is_ok_and(|cwd| cwd == *real)
            }
            None => {
                let key = log.path.ancestors().nth(2).and_then(Path::file_name).unwrap_or_default();
                paths.iter().any(|path| *key == *names::project_key(Some(&path.to_string_lossy())))
            }
        }
    }
}

/// The logs of a root, as they were found at one moment.
pub(crate) struct Survey {
    logs: Vec<Log>,
    /// For each id, the longest log in a directory of that name.
    originals: HashMap<String, usize>,
    progress: Progress,
}

impl Survey {
    /// Also gives an error for each directory or file that could not be looked at.
    pub(crate) fn of(store: &Store) -> (Self, Vec<Error>) {
        let found: Vec<Result<Log>> = match store.projects() {
            Ok(projects) if projects.len() > 8 => {
                projects.par_iter().flat_map_iter(|project| logs_in(project)).collect()
            }
            Ok(projects) => projects.iter().flat_map(|project| logs_in(project)).collect(),
            Err(error) => vec![Err(error)],
        };
        let mut errors = Vec::new();
        let logs = found
            .into_iter()
            .filter_map(|log| log.map_err(|error| errors.push(error)).ok())
            .collect();
        (Self::new(logs, store.progress.clone()), errors)
    }

    /// The logs of the session directories in `dir`.
    pub(super) fn of_directory(dir: &Path) -> Self {
        Self::new(logs_in(dir).into_iter().flatten().collect(), Progress::default())
    }

    fn new(logs: Vec<Log>, progress: Progress) -> Self {
        let mut originals = HashMap::new();
        for (index, log) in logs.iter().enumerate() {
            let original: &mut usize = originals.entry(log.id.clone()).or_insert(index);
            if log.metadata.len() >= logs[*original].metadata.len() {
                *original = index;
            }
        }
        Self { logs, originals, progress }
    }

    /// Ordered by path.
    pub(crate) fn logs(&self) -> &[Log] {
        &self.logs
    }

    /// Whether `log`, whose header has this id and time, is a copy of another of the root's logs.
    pub(crate) fn is_copy(&self, log: &Log, id: &str, born: i64) -> bool {
        let original = self.originals.get(id).map(|&index| &self.logs[index].path);
        original.is_some_and(|original| *original != log.path && created_at(original) == Some(born))
    }

    /// Opens each of `logs`, and does `job` on those of `project`. The results keep the logs' order.
    pub(crate) fn map<'s, T: Send>(
        &self,
        logs: Vec<&'s Log>,
        project: &Project,
        job: impl Fn(&Log, Session<'static>) -> Result<T> + Sync,
    ) -> Vec<(&'s Log, Result<T>)> {
        // Longest first, so that no core is left with a long one at the end.
        let mut queue: Vec<_> = logs.into_iter().enumerate().collect();
        queue.sort_by_key(|(_, log)| Reverse(log.metadata.len()));
        let (long, short) = queue.split_at({
            let least_long = self.expect(queue.iter().map(|&(_, log)| log));
            queue.partition_point(|(_, log)| log.metadata.len() >= least_long)
        });
        let run =
            |&(index, log): &(usize, &'s Log)| Some((index, log, self.run(log, project, &job)?));
        let mut done: Vec<_> = long.iter().filter_map(run).collect();
        if !short.is_empty() {
            done.par_extend(short.iter().par_bridge().filter_map(run));
        }
        done.sort_by_key(|&(index, ..)| index);
        done.into_iter().map(|(_, log, result)| (log, result)).collect()
    }

    /// As [`Self::map`], for results too large to keep: `sink` gets them in order, and only a few
    /// logs are read ahead of it. Its first error ends the job.
    pub(super) fn stream<T: Send, E>(
        &self,
        logs: &[&Log],
        job: impl Fn(&Log, Session<'static>) -> Result<T> + Sync,
        mut sink: impl FnMut(Result<T>) -> Result<(), E>,
    ) -> Result<(), E> {
        const MOST_AHEAD: usize = 256;
        const MOST_BYTES_AHEAD: u64 = 24 << 20;
        let (every_project, least_long) = (Project::new(None), self.expect(logs.iter().copied()));
        // On a pool thread, waiting for the pool could deadlock.
        let is_long =
            |log: &Log| log.metadata.len() >= least_long || rayon::current_thread_index().is_some();
        let run = &|log| self.run(log, &every_project, &job);
        rayon::in_place_scope_fifo(|scope| {
            let (mut waiting, mut ahead, mut bytes_ahead) =
                (logs.iter().copied().peekable(), VecDeque::new(), 0);
            for &log in logs {
                while ahead.len() < MOST_AHEAD
                    && bytes_ahead < MOST_BYTES_AHEAD
                    && let Some(next) = waiting.next_if(|next| !is_long(next))
                {
                    let (sender, receiver) = mpsc::sync_channel(1);
                    scope.spawn_fifo(move |_| drop(sender.send(run(next))));
                    ahead.push_back(receiver);
                    bytes_ahead += next.metadata.len();
                }
                let result = match ahead.pop_front() {
                    Some(receiver) => {
                        bytes_ahead -= log.metadata.len();
                        receiver.recv().ok().flatten()
                    }
                    None => waiting.next().and_then(run),
                };
                result.map_or(Ok(()), &mut sink)?;
            }
            Ok(())
        })
    }

    /// Announces `logs` as work to come, and gives the length from which one of them is long: it
    /// would keep one core busy well after the others. A long log is read from the calling thread,
    /// which shares its frames out among all cores.
    fn expect<'s>(&self, logs: impl Iterator<Item = &'s Log>) -> u64 {
        let total = logs.map(|log| log.metadata.len()).sum();
        self.progress.expect(total);
        total / 8
    }

    /// `None` if the log is another project's.
    fn run<T>(
        &self,
        log: &Log,
        project: &Project,
        job: impl Fn(&Log, Session<'static>) -> Result<T>,
    ) -> Option<Result<T>> {
        let opened = Session::open(&log.path);
        let cwd = opened.as_ref().ok().and_then(|session| session.header().cwd.as_deref());
        if !project.has(log, cwd) {
            self.progress.advance(log.metadata.len());
            return None;
        }
        Some(opened.and_then(|mut session| {
            session.track(&self.progress);
            job(log, session)
        }))
    }

    /// The logs of `project` without copies, oldest session first, so that a fork follows its parent.
    /// Logs that do not open come first.
    pub(super) fn oldest_first<'s>(&'s self, project: &Project) -> Vec<&'s Log> {
        let place = |log: &'s Log| {
            let header = Session::open(&log.path).ok().map(|session| session.header().clone());
            let wanted = project.has(log, header.as_ref().and_then(|header| header.cwd.as_deref()))
                && header
                    .as_ref()
                    .is_none_or(|header| !self.is_copy(log, &header.id, header.created_at));
            wanted.then(|| (header.map(|header| (header.created_at, header.is_seeded)), log))
        };
        let mut placed: Vec<_> = self.logs.par_iter().with_min_len(16).filter_map(place).collect();
        placed.sort_by_key(|&(birth, _)| birth);
        placed.into_iter().map(|(_, log)| log).collect()
    }
}

fn logs_in(project: &Path) -> Vec<Result<Log>> {
    let log = |dir: SessionDir| {
        let path = neighbours::current_log(&dir);
        Ok(Log { metadata: path.metadata().at(&path)?, id: dir.id(), path })
    };
    match subdirectories(project) {
        Ok(dirs) => dirs
            .into_iter()
            .filter_map(|dir| Some(SessionDir::read(dir).transpose()?.and_then(log)))
            .collect(),
        Err(error) => vec![Err(error)],
    }
}

pub(super) fn created_at(log: &Path) -> Option<i64> {
    Some(Session::open(log).ok()?.header().created_at)
}
