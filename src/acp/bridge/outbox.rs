//! One session's messages on their way to the client, gathered into writes of whole lines.

use std::io::{self, Write};

use serde::Serialize;

use super::hub::Hub;
use crate::acp::update::{Notification, Update};

const BATCH: usize = 64 << 10;

/// It sends what is left when it is dropped.
pub(super) struct Outbox<'a> {
    pub(super) hub: &'a Hub,
    pub(super) session: &'a str,
    /// The bridge has nothing to say; only the agent's own messages go out.
    pub(super) is_mute: bool,
    lines: Vec<u8>,
    is_broken: bool,
}

impl<'a> Outbox<'a> {
    pub(super) fn new(hub: &'a Hub, session: &'a str) -> Self {
        Self { hub, session, is_mute: false, lines: Vec::new(), is_broken: false }
    }

    pub(super) fn line(&mut self, line: &[u8]) {
        self.lines.extend_from_slice(line);
        self.end_line();
    }

    pub(super) fn message(&mut self, message: &impl Serialize) {
        if !self.is_mute && serde_json::to_writer(&mut self.lines, message).is_ok() {
            self.end_line();
        }
    }

    pub(super) fn update(&mut self, update: Update<'_>) {
        self.message(&Notification::new(self.session, update));
    }

    /// [`Self::update`] for a replay, which stops once the client has gone.
    pub(super) fn sink(&mut self) -> impl FnMut(Update<'_>) -> io::Result<()> {
        |update| {
            self.update(update);
            self.status()
        }
    }

    pub(super) fn send(&mut self) {
        self.is_broken |= !self.lines.is_empty() && self.hub.write(&self.lines).is_err();
        self.lines.clear();
        self.lines.shrink_to(BATCH * 4);
    }

    fn end_line(&mut self) {
        self.lines.push(b'\n');
        if self.lines.len() >= BATCH {
            self.send();
        }
    }

    fn status(&self) -> io::Result<()> {
        if self.is_broken { Err(io::ErrorKind::BrokenPipe.into()) } else { Ok(()) }
    }
}

/// For a writer that writes each line feed by itself, as [`replay`](crate::acp::replay) does.
impl Write for Outbox<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match bytes {
            b"\n" => self.end_line(),
            _ => self.lines.extend_from_slice(bytes),
        }
        self.status().map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.send();
        self.status()
    }
}

impl Drop for Outbox<'_> {
    fn drop(&mut self) {
        self.send();
    }
}
