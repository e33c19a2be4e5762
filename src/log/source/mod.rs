//! Cuts a stored log into pieces that can be worked on side by side.
//!
//! Small sound frames, which nearly all are, go out in batches, undecoded. Anything else (a huge
//! frame, a row that spans frames, damage, a raw log) is decoded here, in order, and goes out as
//! text.

mod careful;

use std::collections::VecDeque;
use std::io::Read;

use super::chunk::{BOM, Chunk};
use super::damage::{Damage, DamageKind};
use super::frame;
use super::input::Input;
use crate::store::Encoding;
use crate::{Error, Progress, Result};
use careful::OpenFrame;

/// Stored bytes in a batch of frames: enough to outweigh a hand-over, and its text fits a cache.
const BATCH: usize = 128 << 10;
/// Batches start smaller, so that a short log is shared out too and touches little fresh memory.
const FIRST_BATCH: usize = 24 << 10;
/// A frame longer than this is streamed, and cannot be searched again from its start.
const LONGEST_HELD_FRAME: usize = 2 << 20;

pub(super) enum Piece {
    Text(Text),
    Damage(Damage),
}

pub(super) struct Text {
    pub(super) bytes: Vec<u8>,
    offset: u64,
    suspect: bool,
}

impl Text {
    pub(super) fn chunk(&self) -> Chunk<'_> {
        let Self { offset, suspect, .. } = *self;
        Chunk { text: &self.bytes, offset, suspect, stored: &[], frame_ends: &[] }
    }
}

/// Frames that look whole but have not been decoded.
pub(super) struct Batch {
    pub(super) stored: Vec<u8>,
    pub(super) ends: Vec<usize>,
    pub(super) offset: u64,
}

pub(crate) struct Source<'r> {
    input: Input<'r>,
    encoding: Encoding,
    /// A writer may be at work: an incomplete tail is left for next time, and is no damage.
    live: bool,
    frame: Option<OpenFrame>,
    /// Decoded text that has not gone out, and how much of it is whole rows.
    text: Vec<u8>,
    whole: usize,
    /// Damage whose end is not known until a sound frame turns up.
    damaged: Option<(DamageKind, u64)>,
    /// No batch starts before this offset.
    stream_until: u64,
    /// Everything before this offset has gone out as whole rows.
    settled: u64,
    ready: VecDeque<Piece>,
    spare: Vec<Vec<u8>>,
}

impl<'r> Source<'r> {
    /// Reads a log from its start. The content tells the encoding, since files get renamed.
    pub(crate) fn new(reader: impl Read + 'r) -> Result<Self> {
        let mut input = Input::new(Box::new(reader), 0);
        let start = input.fill(frame::MAGIC.len())?;
        if start.starts_with(b"\xFF\xFE") || start.starts_with(b"\xFE\xFF") {
            return Err(Error::NotALog("it is UTF-16 text, and a log is UTF-8"));
        }
        let json = start.strip_prefix(BOM).unwrap_or(start).trim_ascii_start().starts_with(b"{\"");
        // If the start is neither, it is damaged, and a frame further on decides.
        let framed = start.starts_with(&frame::MAGIC)
            || (!json
                && memchr::memmem::find(input.fill(LONGEST_HELD_FRAME)?, &frame::MAGIC).is_some());
        Ok(Self::with(input, if framed { Encoding::Zstd } else { Encoding::Raw }))
    }

    /// Goes on reading a live log; `reader` stands at `offset`, an earlier [`Self::settled`].
    pub(crate) fn resume(reader: impl Read + 'r, offset: u64, encoding: Encoding) -> Self {
        Self::with(Input::new(Box::new(reader), offset), encoding).live()
    }

    fn with(input: Input<'r>, encoding: Encoding) -> Self {
        Self {
            settled: input.offset(),
            input,
            encoding,
            live: false,
            frame: None,
            text: Vec::new(),
            whole: 0,
            damaged: None,
            stream_until: 0,
            ready: VecDeque::new(),
            spare: Vec::new(),
        }
    }

    /// Leaves an incomplete tail unread, for [`Self::resume`].
    pub(crate) fn live(self) -> Self {
        Self { live: true, ..self }
    }

    /// Adds the bytes read, so far and from now on, to `progress`.
    pub(crate) fn track(&mut self, progress: &Progress) {
        self.input.track(progress);
    }

    pub(crate) fn encoding(&self) -> Encoding {
        self.encoding
    }

    pub(crate) fn settled(&self) -> u64 {
        self.settled
    }

    /// Shows `look` the log's first chunks until it answers, and keeps them for the scan.
    /// In a sound compressed log the first chunk is the first frame.
    pub(crate) fn peek<T>(
        &mut self,
        mut look: impl FnMut(Chunk<'_>) -> Option<T>,
    ) -> Result<Option<T>> {
        const MOST_PIECES: usize = 64;
        for index in 0..MOST_PIECES {
            while self.ready.len() <= index {
                if !self.advance()? {
                    return Ok(None);
                }
            }
            if let Piece::Text(text) = &self.ready[index]
                && let Some(answer) = look(text.chunk())
            {
                return Ok(Some(answer));
            }
        }
        Ok(None)
    }

    /// Whether all of the log has gone out.
    pub(super) fn is_spent(&self) -> bool {
        self.is_between_frames() && self.input.is_drained() && self.input.ahead().is_empty()
    }

    fn is_between_frames(&self) -> bool {
        self.frame.is_none()
            && self.damaged.is_none()
            && self.text.is_empty()
            && self.ready.is_empty()
    }

    /// The next frames, if they can be decoded elsewhere. Otherwise ask for [`Self::piece`].
    pub(super) fn batch(&mut self) -> Result<Option<Batch>> {
        let offset = self.input.offset();
        if self.encoding == Encoding::Raw || !self.is_between_frames() || offset < self.stream_until
        {
            return Ok(None);
        }
        let size = (offset / 16).clamp(FIRST_BATCH as u64, BATCH as u64) as usize;
        let (mut ends, mut end, mut wanted) = (Vec::new(), 0, size);
        loop {
            let ahead = self.input.fill(wanted)?;
            while end < size
                && let Some(length) = frame::length(&ahead[end..])
                && !frame::has_oversize_window(&ahead[end..])
            {
                end += length;
                ends.push(end);
            }
            if end > 0 {
                let stored = self.input.take(end, self.spare.pop().unwrap_or_default());
                self.settled = self.input.offset();
                return Ok(Some(Batch { stored, ends, offset }));
            }
            if self.input.is_drained() || wanted >= LONGEST_HELD_FRAME {
                return Ok(None);
            }
            wanted *= 2;
        }
    }

    /// Takes back a batch that did not decode, with all that went out after it.
    pub(super) fn put_back(&mut self, failed: Batch, later: impl Iterator<Item = Batch>) {
        self.stream_until = failed.offset + failed.stored.len() as u64;
        self.settled = failed.offset;
        let mut bytes = failed.stored;
        later.for_each(|batch| bytes.extend(batch.stored));
        self.input.put_back(bytes);
    }

    /// Takes a buffer that has served, to fill it again.
    pub(super) fn recycle(&mut self, buffer: Vec<u8>) {
        if (BATCH..=LONGEST_HELD_FRAME).contains(&buffer.capacity()) && self.spare.len() < 2 {
            self.spare.push(buffer);
        }
    }

    /// The next text or damage; `None` at the end.
    pub(super) fn piece(&mut self) -> Result<Option<Piece>> {
        while self.ready.is_empty() && self.advance()? {}
        Ok(self.ready.pop_front())
    }
}
