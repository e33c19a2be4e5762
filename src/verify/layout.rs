//! Where logs lie in a root, and which of them are where the harness cannot bear them.

use std::cmp::Reverse;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, iter};

use foldhash::HashMap;
use rayon::prelude::*;

use super::container;
use super::header::{CURRENT, Header, Origin};
use super::row::Role;
use super::{Code, Effect, Fault, Remedy, Verdict};
use crate::error::AtPath;
use crate::log::Source;
use crate::store::{Attachments, Encoding, LogName, SessionDir, Store, names, open_regular};
use crate::{Progress, Result};

/// A file that the harness takes for a session's log.
pub(crate) struct Log {
    pub(crate) path: PathBuf,
    pub(crate) origin: Origin,
    pub(crate) length: u64,
    /// The generations before it, in its directory and encoding.
    pub(crate) older: Vec<PathBuf>,
    header: Option<Header>,
    /// Where it should be instead.
    pub(crate) proper: Option<PathBuf>,
    /// The index of the log that counts for its session: its own, unless it is a copy.
    pub(crate) keeper: usize,
    copies: Vec<usize>,
    /// It is a copy with messages that its keeper lacks.
    pub(crate) competes: bool,
    /// It is no log at all, but has a name that stops the harness.
    pub(crate) is_junk: bool,
}

pub(crate) struct Layout {
    pub(crate) store: Option<Store>,
    pub(crate) logs: Vec<Log>,
    /// That of most logs, which the profile is taken to be set to.
    pub(crate) encoding: Encoding,
    pub(crate) attachments: Attachments,
    unreadable: Vec<Fault>,
    /// The logs that disable the root.
    culprits: Vec<usize>,
}

impl Log {
    fn new(path: PathBuf, in_session_dir: bool) -> Self {
        let name = LogName::of(&path).filter(|_| in_session_dir);
        let origin = Origin { id: name.and(path.parent()).map(names::id_of), name };
        // Nearly every header is within the first few hundred bytes.
        let read = |limit| {
            let mut source = Source::new(open_regular(&path).ok()?.take(limit)).ok()?;
            let stored = container::open(&mut source, &origin).ok()?;
            stored.header_line.map(|_| stored.header)
        };
        let header = read(4096).or_else(|| read(u64::MAX));
        let length = path.metadata().map_or(0, |metadata| metadata.len());
        Self {
            path,
            origin,
            length,
            older: Vec::new(),
            header,
            proper: None,
            keeper: 0,
            copies: Vec::new(),
            competes: false,
            is_junk: false,
        }
    }

    fn id(&self) -> Option<&str> {
        self.header.as_ref().and_then(|header| header.id.as_deref()).or(self.origin.id.as_deref())
    }

    fn is_misnamed(&self) -> bool {
        self.header
            .as_ref()
            .zip(self.origin.name)
            .is_some_and(|(header, name)| header.version != name.version)
    }

    /// Whether the harness takes it for a log of the other encoding, or of the flat layout.
    fn stops_opening(&self, encoding: Encoding) -> bool {
        self.origin.name.is_none_or(|name| name.encoding != encoding)
    }

    fn proper_place(&self, store: &Store, encoding: Encoding) -> Option<PathBuf> {
        let version = self
            .header
            .as_ref()
            .map(|header| header.version)
            .or(self.origin.name.map(|name| name.version))?;
        let stated =
            self.header.as_ref().filter(|header| version <= CURRENT && header.names_its_place());
        let dir = match stated {
            Some(header) => store.session_path(header.cwd.as_deref(), self.id()?),
            None => self.origin.name.and(self.path.parent())?.to_owned(),
        };
        Some(dir.join(LogName { version, encoding }.to_string()))
    }

    /// The ids of its messages, and whether its rows are sound.
    fn contents(&self) -> (Vec<u64>, bool) {
        let stored = open_regular(&self.path)
            .and_then(|file| container::read(file, &self.origin, None, &Progress::default()));
        let Ok(stored) = stored else { return (Vec::new(), false) };
        let is_sound = stored
            .judge(&Attachments::default())
            .iter()
            .all(|defect| defect.effect < Effect::Discarded);
        // A resume or a migration adds these without anything having been said.
        let said =
            stored.rows.iter().filter(|row| row.outcome().is_none_or(|outcome| !outcome.synthetic));
        let messages =
            said.filter_map(|row| row.message()).filter(|message| message.role != Role::System);
        (messages.map(|message| message.id).collect(), is_sound)
    }
}

fn logs_in(dir: &SessionDir) -> Vec<Log> {
    let mut logs: Vec<Log> = Vec::new();
    for encoding in [Encoding::Zstd, Encoding::Raw] {
        let names = iter::once(&dir.current).chain(dir.others.iter().rev());
        let mut paths = names.filter(|name| name.encoding == encoding).map(|&name| dir.file(name));
        while let Some(path) = paths.next() {
            let mut log = Log::new(path, true);
            // A file under another format's name is no later generation of what lies beside it.
            if !log.is_misnamed() {
                log.older.extend(paths.by_ref());
            }
            logs.push(log);
        }
    }
    logs
}

/// The session directories of a project, and the files beside them that look like logs.
fn entries(project: &Path) -> Result<Vec<(PathBuf, bool)>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(project).at(project)? {
        let entry = entry.at(project)?;
        let (kind, name) = (entry.file_type().at(project)?, entry.file_name());
        let looks_like_log = [".jsonl", ".jsonl.zstd"]
            .iter()
            .any(|end| name.as_encoded_bytes().ends_with(end.as_bytes()));
        if kind.is_dir() || kind.is_file() && looks_like_log {
            found.push((entry.path(), kind.is_dir()));
        }
    }
    found.sort();
    Ok(found)
}

fn is_subsequence(part: &[u64], whole: &[u64]) -> bool {
    let mut whole = whole.iter();
    part.iter().all(|id| whole.any(|other| other == id))
}

impl Layout {
    pub(crate) fn of(store: &Store) -> Result<Self> {
        let (mut found, mut errors) = (Vec::new(), Vec::new());
        for project in store.projects()? {
            entries(&project)
                .map_or_else(|error| errors.push(error), |entries| found.extend(entries));
        }
        let read = |(path, is_dir): (PathBuf, bool)| match is_dir {
            true => Ok(SessionDir::read(path)?.as_ref().map(logs_in).unwrap_or_default()),
            false => Ok(vec![Log::new(path, false)]),
        };
        let mut logs = Vec::new();
        for result in found.into_par_iter().map(read).collect::<Vec<Result<_>>>() {
            result.map_or_else(|error| errors.push(error), |found| logs.extend(found));
        }
        let votes = |encoding| {
            logs.iter().filter(|log| log.header.is_some() && !log.stops_opening(encoding)).count()
        };
        let names = |encoding| logs.iter().filter(|log| !log.stops_opening(encoding)).count();
        let encoding = [Encoding::Raw, Encoding::Zstd]
            .into_iter()
            .max_by_key(|&encoding| (votes(encoding), names(encoding)));
        let unreadable = |error: &crate::Error| {
            Fault::new(
                Code::Unreadable,
                error.to_string(),
                Effect::DisablesRoot,
                Remedy::Impossible,
            )
        };
        let mut layout = Self {
            store: Some(store.clone()),
            logs,
            encoding: encoding.unwrap_or(Encoding::Zstd),
            attachments: Attachments::near(Some(store.root())),
            unreadable: errors.iter().map(unreadable).collect(),
            culprits: Vec::new(),
        };
        layout.place(store);
        Ok(layout)
    }

    /// The root that a log lies in, or else the log by itself; and the log's index.
    pub(crate) fn around(path: &Path) -> Result<(Self, usize)> {
        let stores = [path.parent().and_then(Store::around), Store::around(path)];
        if let Some(store) = stores.iter().flatten().next() {
            let layout = Self::of(store)?;
            if let Some(index) = layout.logs.iter().position(|log| log.path == path) {
                return Ok((layout, index));
            }
        }
        let mut log = Log::new(path.to_owned(), true);
        // Away from a root, a file's name binds it to nothing.
        log.origin.name = log.origin.name.filter(|_| log.header.is_none());
        let attachments = match stores.iter().flatten().next() {
            Some(store) => Attachments::near(Some(store.root())),
            None => Attachments::default(),
        };
        let encoding = Encoding::Zstd;
        Ok((
            Self {
                store: None,
                logs: vec![log],
                encoding,
                attachments,
                unreadable: Vec::new(),
                culprits: Vec::new(),
            },
            0,
        ))
    }

    fn place(&mut self, store: &Store) {
        let mut groups: HashMap<String, Vec<usize>> = HashMap::default();
        for (index, log) in self.logs.iter_mut().enumerate() {
            let proper = log.proper_place(store, self.encoding);
            let is_same = |proper: &PathBuf| {
                *proper == log.path
                    || proper
                        .canonicalize()
                        .is_ok_and(|real| log.path.canonicalize().is_ok_and(|own| own == real))
            };
            log.is_junk = log.stops_opening(self.encoding)
                && (proper.is_none() || log.header.is_none() && log.contents().0.is_empty());
            log.proper = proper.filter(|proper| !is_same(proper) && !log.is_junk);
            log.keeper = index;
            if let Some(id) = log.id() {
                groups.entry(id.to_owned()).or_default().push(index);
            }
        }
        groups.values().filter(|group| group.len() > 1).for_each(|group| self.choose_keeper(group));
        let is_culprit = |index: usize, log: &Log| {
            let is_retired = |header: &Header| {
                header.defects.iter().any(|defect| defect.effect == Effect::DisablesRoot)
            };
            log.is_junk
                || log.proper.is_some()
                || log.keeper != index && log.header.is_some()
                || log.header.as_ref().is_some_and(is_retired)
        };
        self.culprits =
            (0..self.logs.len()).filter(|&index| is_culprit(index, &self.logs[index])).collect();
    }

    /// Of several logs of one session, the one in the right place counts, unless another has all it has and more.
    fn choose_keeper(&mut self, group: &[usize]) {
        let contents: Vec<_> = group.iter().map(|&index| self.logs[index].contents()).collect();
        let rank = |&member: &usize| {
            let log = &self.logs[group[member]];
            let cwd_exists = log
                .header
                .as_ref()
                .and_then(|header| header.cwd.as_ref())
                .is_some_and(|cwd| Path::new(cwd).is_dir());
            let modified = log.path.metadata().and_then(|metadata| metadata.modified()).ok();
            (!log.is_junk, log.proper.is_none(), cwd_exists, Reverse(modified), Reverse(member))
        };
        let natural = (0..group.len()).max_by_key(rank).unwrap_or_default();
        let covering = (0..group.len())
            .filter(|&member| is_subsequence(&contents[natural].0, &contents[member].0));
        let best = covering
            .max_by_key(|member| (contents[*member].0.len(), contents[*member].1, rank(member)))
            .unwrap_or(natural);
        for (&index, (messages, _)) in group.iter().zip(&contents) {
            self.logs[index].keeper = group[best];
            self.logs[index].competes = !is_subsequence(messages, &contents[best].0);
        }
        self.logs[group[best]].copies =
            group.iter().copied().filter(|&index| index != group[best]).collect();
    }

    /// What is wrong with where this log lies.
    fn fault(&self, index: usize) -> Option<Fault> {
        let (log, path) = (&self.logs[index], self.logs[index].path.display());
        let keeper = self.logs[log.keeper].path.display();
        let (code, message) = match &log.proper {
            _ if log.is_junk => {
                (Code::StrayCopy, format!("{path} has the name of a log, but holds none"))
            }
            _ if log.competes => (
                Code::TwoHistories,
                format!("{path} is a copy of {keeper} that went on differently"),
            ),
            _ if log.keeper != index => (Code::StrayCopy, format!("{path} is a copy of {keeper}")),
            Some(_) if log.origin.name.is_some() && log.stops_opening(self.encoding) => (
                Code::WrongEncoding,
                format!("{path} is not in the encoding of the root's other logs"),
            ),
            Some(proper) => {
                (Code::Misplaced, format!("by its header, {path} belongs at {}", proper.display()))
            }
            None => return None,
        };
        Some(Fault::new(
            code,
            message,
            Effect::DisablesRoot,
            if log.competes { Remedy::Lossy } else { Remedy::Lossless },
        ))
    }

    /// The indexes of all the logs of the same session as this one, the keeper first.
    pub(crate) fn group(&self, index: usize) -> impl Iterator<Item = usize> {
        let keeper = self.logs[index].keeper;
        iter::once(keeper).chain(self.logs[keeper].copies.iter().copied())
    }

    pub(crate) fn faults_of(&self, index: usize) -> Vec<Fault> {
        self.group(index).filter_map(|index| self.fault(index)).collect()
    }

    /// A log of another session that disables the root, and whether it stops opening as well as listing.
    pub(super) fn culprit_besides(&self, index: usize) -> Option<(&Path, bool)> {
        let others = self
            .culprits
            .iter()
            .map(|&other| &self.logs[other])
            .filter(|other| other.keeper != self.logs[index].keeper);
        others
            .map(|log| (log.path.as_path(), log.stops_opening(self.encoding)))
            .max_by_key(|culprit| culprit.1)
    }

    pub(crate) fn root_verdict(&self, store: &Store) -> Verdict {
        let retired = |index: usize| {
            let message = format!(
                "{} has a header with a retired policy member",
                self.logs[index].path.display()
            );
            Fault::new(Code::BadHeader, message, Effect::DisablesRoot, Remedy::Lossless)
        };
        let faults =
            self.culprits.iter().map(|&index| self.fault(index).unwrap_or_else(|| retired(index)));
        Verdict::new(
            None,
            store.root().to_owned(),
            faults.chain(self.unreadable.iter().cloned()).collect(),
        )
    }
}
