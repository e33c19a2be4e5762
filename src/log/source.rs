//! Cuts a stored log into pieces that can be worked on side by side.
//!
//! Small sound frames, which nearly all are, go out in batches, undecoded. Anything else (a huge
//! frame, a row that spans frames, damage, a raw log) is decoded here, in order, and goes out as
//! text.

use std::collections::VecDeque;
use std::io::Read;

use super::chunk::{BOM, Chunk};
use super::damage::{Damage, DamageKind};
use super::decoder::{FrameStream, Step};
use super::input::Input;
use super::{MAX_ROW, frame};
use crate::store::Encoding;
use crate::{Error, Progress, Result};

/// Stored bytes in a batch of frames: enough to outweigh a hand-over, and its text fits a cache.
const BATCH: usize = 128 << 10;
/// Bytes in a piece of text.
const TEXT: usize = 512 << 10;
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

struct OpenFrame {
    stream: FrameStream,
    offset: u64,
    /// How many of the bytes ahead have been decoded. They are kept, because if the frame turns
    /// out bad, the next sound one may start among them.
    fed: usize,
    gave_text: bool,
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
        let (mut ends, mut end, mut wanted) = (Vec::new(), 0, BATCH);
        loop {
            let ahead = self.input.fill(wanted)?;
            while end < BATCH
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

    /// Does a bounded amount of work; `false` once none is left.
    fn advance(&mut self) -> Result<bool> {
        if let Some(frame) = self.frame.take() {
            self.stream(frame)?;
        } else if self.input.fill(frame::MAGIC.len())?.is_empty() {
            return Ok(self.finish());
        } else if self.encoding == Encoding::Raw {
            self.read_raw()?;
        } else if self.input.ahead().starts_with(&frame::MAGIC) {
            self.open_frame()?;
        } else {
            self.skip_junk()?;
        }
        Ok(true)
    }

    fn read_raw(&mut self) -> Result<()> {
        let start = self.input.offset() - self.text.len() as u64;
        let ahead = self.input.fill(TEXT)?;
        match memchr::memrchr(b'\n', ahead) {
            Some(last) if self.text.is_empty() => {
                let bytes = self.input.take(last + 1, self.spare.pop().unwrap_or_default());
                self.ready.push_back(Piece::Text(Text { bytes, offset: start, suspect: false }));
            }
            _ => {
                // A long row: gather up to its end and no further, so that the next piece is not copied.
                let length = memchr::memchr(b'\n', ahead).map_or(ahead.len(), |at| at + 1);
                let before = self.text.len();
                self.text.extend_from_slice(&ahead[..length]);
                self.input.skip(length);
                self.note_rows(before, start)?;
                self.release(start, false);
            }
        }
        self.settled = self.input.offset() - self.text.len() as u64;
        Ok(())
    }

    fn open_frame(&mut self) -> Result<()> {
        let offset = self.input.offset();
        if frame::has_oversize_window(self.input.fill(32)?) {
            frame::clamp_window(self.input.ahead_mut());
            // In a small frame amid others this is a flipped bit, not a need.
            if offset > 0 && frame::length(self.input.fill(BATCH)?).is_some() {
                self.damaged.get_or_insert((DamageKind::OversizeWindow, offset));
            } else if self.damaged.is_none() && (offset == 0 || !self.input.is_drained()) {
                return Err(Error::WindowTooLarge(offset));
            }
        }
        self.frame =
            Some(OpenFrame { stream: FrameStream::new(), offset, fed: 0, gave_text: false });
        Ok(())
    }

    fn stream(&mut self, mut frame: OpenFrame) -> Result<()> {
        let fault = loop {
            if frame.fed > LONGEST_HELD_FRAME {
                let dropped = frame.fed - BATCH * 2;
                self.input.skip(dropped);
                frame.fed -= dropped;
            }
            let end = frame.fed + frame.stream.wanted();
            let ahead = self.input.fill(end)?;
            let input = &ahead[frame.fed..end.min(ahead.len())];
            if input.is_empty() {
                break Some(DamageKind::TornFrame);
            }
            let before = self.text.len();
            let (used, step) = frame.stream.step(input, &mut self.text);
            frame.fed += used;
            frame.gave_text |= self.text.len() > before;
            self.note_rows(before, frame.offset)?;
            match step {
                Step::Done => break None,
                Step::BadChecksum => break Some(DamageKind::BadChecksum),
                Step::Failed if self.overruns(&frame)? => break Some(DamageKind::Overrun),
                Step::Failed => break Some(DamageKind::BadFrame),
                Step::More if self.whole >= TEXT => {
                    self.end_damage(frame.offset);
                    self.release(frame.offset, false);
                    self.frame = Some(frame);
                    return Ok(());
                }
                Step::More => {}
            }
        };
        self.close_frame(frame, fault);
        Ok(())
    }

    /// The harness finds a frame's end before it decodes, so to it such a frame is only torn.
    fn overruns(&mut self, frame: &OpenFrame) -> Result<bool> {
        Ok(self.input.offset() == frame.offset
            && frame::overruns(self.input.fill(LONGEST_HELD_FRAME * 2)?)
            && self.input.is_drained())
    }

    fn close_frame(&mut self, frame: OpenFrame, fault: Option<DamageKind>) {
        let OpenFrame { stream, offset, fed, gave_text } = frame;
        stream.recycle();
        let Some(kind) = fault else {
            self.end_damage(offset);
            self.input.skip(fed);
            self.release(offset, false);
            if self.text.is_empty() {
                self.settled = self.input.offset();
            }
            return;
        };
        // Amid damage, a start that gives nothing was only the magic number by chance.
        if gave_text {
            self.end_damage(offset);
        }
        self.damaged.get_or_insert((kind, offset));
        if self.text.last().is_some_and(|&last| last != b'\n') {
            self.text.push(b'\n');
        }
        self.whole = self.text.len();
        self.release(offset, true);
        self.input.skip(1);
    }

    fn skip_junk(&mut self) -> Result<()> {
        let offset = self.input.offset();
        self.input.fill(BATCH / 8)?;
        let (ahead, drained) = (self.input.ahead(), self.input.is_drained());
        let length = memchr::memmem::find(ahead, &frame::MAGIC).unwrap_or(match drained {
            true => ahead.len(),
            false => ahead.len() - (frame::MAGIC.len() - 1),
        });
        let kind = if ahead.len() < frame::MAGIC.len() {
            DamageKind::TornFrame
        } else if frame::is_skippable(ahead) {
            DamageKind::SkippableFrame
        } else if ahead[..length].iter().all(|&byte| byte == 0) {
            DamageKind::Zeros
        } else {
            DamageKind::StrayBytes
        };
        let (first, _) = self.damaged.get_or_insert((kind, offset));
        if (*first, kind) == (DamageKind::Zeros, DamageKind::StrayBytes) {
            *first = kind;
        }
        self.input.skip(length);
        Ok(())
    }

    /// Reports the damage that a frame at `end` has ended.
    fn end_damage(&mut self, end: u64) {
        if let Some((kind, offset)) = self.damaged.take() {
            let kind = if kind == DamageKind::TornFrame { DamageKind::Overrun } else { kind };
            self.ready.push_back(Piece::Damage(Damage { kind, offset, length: end - offset }));
        }
    }

    /// Deals with what is left at the end of the input; `false` if nothing was.
    fn finish(&mut self) -> bool {
        let end = self.input.offset();
        let (bytes, mut damaged) = (std::mem::take(&mut self.text), self.damaged.take());
        if self.live {
            return false;
        }
        let before = self.ready.len();
        if !bytes.is_empty() {
            let offset = self.settled;
            self.ready.push_back(Piece::Text(Text { bytes, offset, suspect: true }));
            let kind = DamageKind::Unterminated;
            match damaged {
                Some(_) => self.ready.push_back(Piece::Damage(Damage { kind, offset, length: 0 })),
                None => damaged = Some((kind, offset)),
            }
        }
        let damage = damaged.map(|(kind, offset)| Damage { kind, offset, length: end - offset });
        self.ready.extend(damage.map(Piece::Damage));
        self.ready.len() > before
    }

    /// Looks for row ends in the text that came after `before`.
    fn note_rows(&mut self, before: usize, offset: u64) -> Result<()> {
        let new = &self.text[before..];
        let row_end = before + memchr::memchr(b'\n', new).unwrap_or(new.len());
        if row_end - self.whole > MAX_ROW {
            return Err(Error::RowTooLong(offset));
        }
        if let Some(last) = memchr::memrchr(b'\n', new) {
            self.whole = before + last + 1;
        }
        Ok(())
    }

    /// Sends out the whole rows gathered so far.
    fn release(&mut self, offset: u64, suspect: bool) {
        if self.whole > 0 {
            let mut rest = self.spare.pop().unwrap_or_default();
            rest.clear();
            rest.extend_from_slice(&self.text[self.whole..]);
            let mut bytes = std::mem::replace(&mut self.text, rest);
            bytes.truncate(std::mem::take(&mut self.whole));
            self.ready.push_back(Piece::Text(Text { bytes, offset, suspect }));
        }
    }
}
