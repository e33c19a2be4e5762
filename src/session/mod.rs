//! Events to turns, messages, tool lifecycles and usage: the one walk that every consumer shares.

mod arguments;
mod calls;
mod entry;
mod follow;
mod ids;
mod messages;
mod meter;
pub(crate) mod neighbours;
mod report;
mod summary;
mod surface;
mod walker;

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

pub use entry::{
    Call, CallResult, Compaction, Entry, Item, Outcome, Prompt, Purpose, Reply, Request,
};
pub use follow::Follower;
pub use messages::{Message, Role, ToolUse};
pub(crate) use report::elapsed;
pub use report::{Context, Report, ToolStats, Turn};
pub(crate) use summary::excerpt;
pub use summary::{Kind, Summary};
use walker::Walker;

use crate::error::AtPath;
use crate::event::{Events, Header, NEWEST_FORMAT, Need, Opening, Position};
use crate::log::{Scan, Scanned, Source};
use crate::store::{self, Attachments, Encoding, LogName, SessionDir, Store, names};
use crate::{Error, Finding, FindingCode, Progress, Result};

/// A log that is open for one pass. Only its header has been read.
pub struct Session<'r> {
    header: Header,
    path: Option<PathBuf>,
    length: u64,
    source: Source<'r>,
    /// What opening the log brought to light. The walk begins with these.
    findings: Vec<Finding>,
}

impl Session<'static> {
    /// Opens a log under any name, or the current log of a session directory.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = Self::locate(path.as_ref())?;
        let mut session = match path.is_file() || LogName::of(&path).is_some() {
            true => Self::open(&path)?,
            // The caller chose this pipe or device; only one met in a root is refused.
            false => {
                File::open(&path).map_err(Error::from).and_then(Self::from_reader).at(&path)?
            }
        };
        session.findings.extend(neighbours::findings(&path, &session.header));
        Ok(session)
    }

    /// The absolute path of the log that `path` stands for.
    pub(crate) fn locate(path: &Path) -> Result<PathBuf> {
        let path = std::path::absolute(path).at(path)?;
        if !path.is_dir() {
            return Ok(path);
        }
        let dir = SessionDir::read(path.clone())?;
        let dir = dir
            .ok_or(Error::NotALog("the directory holds no session[.vN].jsonl[.zstd]"))
            .at(&path)?;
        Ok(neighbours::current_log(&dir))
    }

    /// Opens exactly this file, and looks at nothing around it.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        if let Some(name) = LogName::of(path).filter(|name| name.version > NEWEST_FORMAT) {
            return Err(Error::NewerFormat(name.version)).at(path);
        }
        let file = store::open_regular(path)?;
        let length = file.limit();
        let session = Self::start(file, Some(path)).at(path)?;
        Ok(Self { length, ..session })
    }
}

impl<'r> Session<'r> {
    /// Opens a log, compressed or not, from any reader.
    pub fn from_reader(reader: impl Read + 'r) -> Result<Self> {
        Self::start(reader, None)
    }

    fn start(reader: impl Read + 'r, path: Option<&Path>) -> Result<Self> {
        let mut source = Source::new(reader)?;
        let name = path.and_then(LogName::of);
        let assumed = |created_at| Header {
            id: path
                .filter(|_| name.is_some())
                .and_then(Path::parent)
                .map_or_else(|| "unknown".to_owned(), names::id_of),
            version: name.map_or(NEWEST_FORMAT, |name| name.version),
            created_at,
            ..Header::default()
        };
        let (header, finding) = match Opening::peek(&mut source)? {
            Opening::Header { header, shares_chunk } => {
                let shared = shares_chunk && source.encoding() == Encoding::Zstd;
                let message = "the header has no frame of its own, as after recompressing by hand";
                (header, shared.then(|| FindingCode::SharedHeaderFrame.saying(message)))
            }
            Opening::Event(time) => {
                let message = "the header is missing or unreadable; the id and format are taken from the path";
                (assumed(time), Some(FindingCode::BadHeader.saying(message)))
            }
            Opening::Zeros if name.is_some() => {
                source = Source::new(std::io::empty())?;
                let message = "the file holds only zero bytes: the log never reached the disk";
                (assumed(0), Some(FindingCode::NoData.saying(message)))
            }
            Opening::Zeros => return Err(Error::NotALog("it holds only zero bytes")),
        };
        let findings = finding.into_iter().collect();
        Ok(Self { header, path: path.map(Path::to_owned), length: 0, source, findings })
    }

    /// Counts the bytes of this log in `progress` as they are read.
    pub fn with_progress(mut self, progress: &Progress) -> Self {
        progress.expect(self.length);
        self.source.track(progress);
        self
    }

    /// What the log's first row says.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The log file, unless the log comes from a reader or a pipe.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The root that the log lies in, if it lies in one.
    pub fn store(&self) -> Option<Store> {
        self.path().and_then(Path::parent).and_then(Store::around)
    }

    /// Where this session's images and files are.
    pub fn attachments(&self) -> Attachments {
        Attachments::near(self.store().as_ref().map(Store::root))
    }

    /// Everything that happened, in order and with all its text. Every call that starts settles.
    pub fn entries(self) -> Entries<'r> {
        self.walk(Need::Text)
    }

    /// The conversation as a sidebar shows it: who said what, and which tools followed.
    pub fn messages(self) -> impl Iterator<Item = Result<Message>> + 'r {
        messages::Messages::new(self.entries())
    }

    /// Reads the log for its totals.
    pub fn summary(self) -> Result<Summary> {
        let mut summary = Summary::new(&self.header, self.path.clone());
        self.walk(Need::Counts).try_for_each(|entry| entry.map(|entry| summary.add(&entry)))?;
        Ok(summary)
    }

    /// Reads the log for its totals, turns, tools, changed files and findings.
    pub fn report(self) -> Result<Report> {
        let mut report = Report::new(Summary::new(&self.header, self.path.clone()));
        self.walk(Need::Outline).try_for_each(|entry| entry.map(|entry| report.add(&entry)))?;
        Ok(report)
    }

    /// Writes the stored rows, decoded, byte for byte, and reports damage to the container.
    pub fn write_rows(
        self,
        mut out: impl Write,
        mut on_finding: impl FnMut(&Finding),
    ) -> Result<()> {
        for scanned in Scan::new(self.source, |chunk| chunk.text.to_vec()) {
            match placed(scanned, self.path.as_deref())? {
                Scanned::Rows(text) => out.write_all(&text)?,
                Scanned::Damage(damage) => on_finding(&damage.into()),
            }
        }
        Ok(out.flush()?)
    }

    pub(crate) fn walk(self, need: Need) -> Entries<'r> {
        Entries {
            walker: Walker::new(&self.header, self.findings),
            events: Some(Events::new(self.source, need, Position::default())),
            path: self.path,
        }
    }

    /// The log's bytes from the start, header included, for a job that works on rows.
    pub(crate) fn into_source(self) -> Source<'r> {
        self.source
    }

    pub(crate) fn track(&mut self, progress: &Progress) {
        self.source.track(progress);
    }
}

pub(crate) fn placed<T>(result: Result<T>, path: Option<&Path>) -> Result<T> {
    match path {
        Some(path) => result.at(path),
        None => result,
    }
}

/// The walk through a log; see [`Session::entries`]. It ends after the first error.
pub struct Entries<'r> {
    events: Option<Events<'r>>,
    walker: Walker,
    path: Option<PathBuf>,
}

impl Iterator for Entries<'_> {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(entry) = self.walker.pop() {
                return Some(Ok(entry));
            }
            match self.events.as_mut()?.next() {
                Some(Ok(step)) => self.walker.push(step),
                Some(Err(error)) => {
                    self.events = None;
                    return Some(placed(Err(error), self.path.as_deref()));
                }
                None => {
                    self.events = None;
                    self.walker.finish();
                }
            }
        }
    }
}
