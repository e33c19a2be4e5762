//! Keeping up with a log that is being written.

use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Entry, Session, Walker};
use crate::Result;
use crate::error::AtPath;
use crate::event::{Events, Header, Need, Position};
use crate::log::Source;
use crate::store::platform::FileId;
use crate::store::{self, Attachments, Encoding, LogName};

/// The walk of [`Session::entries`] over a live log, a poll at a time.
///
/// Calls and compactions stay open at the end of a poll, and a half-written tail waits for the next.
pub struct Follower {
    path: PathBuf,
    file_id: FileId,
    header: Header,
    attachments: Attachments,
    encoding: Encoding,
    offset: u64,
    position: Position,
    walker: Walker,
}

impl Follower {
    /// Begins at the start of the log at `path`, or of the session directory there.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = Session::locate(path.as_ref())?;
        let file_id = FileId::of(&path.metadata().at(&path)?);
        let session = Session::open(&path)?;
        let attachments = session.attachments();
        let Session { header, source, findings, .. } = session;
        let walker = Walker::new(&header, findings);
        Ok(Self {
            path,
            file_id,
            header,
            attachments,
            encoding: source.encoding(),
            offset: 0,
            position: Position::default(),
            walker,
        })
    }

    /// What the log's first row says.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The file that is being followed.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the log was repaired, cut back, or succeeded by a new generation. If so, nothing
    /// more will come from this follower: see [`Self::reopen`].
    pub fn is_stale(&self) -> bool {
        let same = self
            .path
            .metadata()
            .is_ok_and(|now| FileId::of(&now) == self.file_id && now.len() >= self.offset);
        let dir = self.directory();
        let version = |path: &Path| LogName::of(path).map(|name| name.version);
        !same
            || dir
                .and_then(|dir| Session::locate(dir).ok())
                .is_some_and(|now| version(&now) > version(&self.path))
    }

    /// A follower at the start of the log that has taken this one's place.
    pub fn reopen(&self) -> Result<Self> {
        Self::open(self.directory().unwrap_or(&self.path))
    }

    /// The session's directory, unless the log has been renamed.
    fn directory(&self) -> Option<&Path> {
        self.path.parent().filter(|_| LogName::of(&self.path).is_some())
    }

    /// Hands `visit` the entries that have been stored since the last poll. After an error, from
    /// either side, the follower has lost its place.
    pub fn poll(&mut self, mut visit: impl FnMut(Entry) -> Result<()>) -> Result<()> {
        let file = store::open_regular(&self.path)?;
        let (length, mut file) = (file.limit(), file.into_inner());
        if length <= self.offset || FileId::of(&file.metadata().at(&self.path)?) != self.file_id {
            return Ok(());
        }
        file.seek(SeekFrom::Start(self.offset)).at(&self.path)?;
        let source = Source::resume(file.take(length - self.offset), self.offset, self.encoding);
        let mut events = Events::new(source, Need::Text, std::mem::take(&mut self.position));
        loop {
            while let Some(entry) = self.walker.pop() {
                visit(entry)?;
            }
            match events.next() {
                Some(step) => self.walker.push(step.at(&self.path)?),
                None => break,
            }
        }
        (self.offset, self.position) = events.suspend();
        Ok(())
    }

    pub(crate) fn attachments(&self) -> Attachments {
        self.attachments.clone()
    }

    /// The directory that the next call's relative paths start from.
    pub(crate) fn cwd(&self) -> Option<Arc<str>> {
        self.walker.calls.cwd.clone()
    }

    /// The id that a call will get if it is the next to be stored with this one.
    pub(crate) fn next_call_id(&self, stored: &str) -> String {
        self.walker.calls.ids.foresee(stored, "call")
    }

    /// As [`Self::next_call_id`], for a message.
    pub(crate) fn next_message_id(&self, stored: &str) -> String {
        self.walker.ids.foresee(stored, "message")
    }

    /// Closes the calls that are open, for when it is known that nothing is running them.
    pub(crate) fn close_open(&mut self) -> impl Iterator<Item = Entry> + '_ {
        self.walker.finish();
        std::iter::from_fn(|| self.walker.pop())
    }
}
