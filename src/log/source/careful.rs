//! The sequential path: a raw log, a frame streamed a block at a time, and finding the next sound
//! frame after damage.

use super::{BATCH, LONGEST_HELD_FRAME, Piece, Source, Text};
use crate::log::damage::{Damage, DamageKind};
use crate::log::decoder::{FrameStream, Step};
use crate::log::{MAX_ROW, frame};
use crate::store::Encoding;
use crate::{Error, Result};

/// Bytes in a piece of text.
const TEXT: usize = 512 << 10;

pub(super) struct OpenFrame {
    stream: FrameStream,
    offset: u64,
    /// How many of the bytes ahead have been decoded. They are kept, because if the frame turns
    /// out bad, the next sound one may start among them.
    fed: usize,
    gave_text: bool,
}

impl Source<'_> {
    /// Does a bounded amount of work; `false` once none is left.
    pub(super) fn advance(&mut self) -> Result<bool> {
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
