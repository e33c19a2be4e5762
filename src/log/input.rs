//! A reader with look-ahead, whose bytes can be taken and given back.

use std::io::{self, Read};

use crate::Progress;

pub(super) struct Input<'r> {
    reader: Box<dyn Read + 'r>,
    buffer: Vec<u8>,
    /// How much of `buffer` is used up.
    start: usize,
    /// The file offset of the first byte ahead.
    offset: u64,
    drained: bool,
    progress: Option<Progress>,
}

impl<'r> Input<'r> {
    pub(super) fn new(reader: Box<dyn Read + 'r>, offset: u64) -> Self {
        Self { reader, buffer: Vec::new(), start: 0, offset, drained: false, progress: None }
    }

    pub(super) fn track(&mut self, progress: &Progress) {
        progress.advance(self.offset + self.ahead().len() as u64);
        self.progress = Some(progress.clone());
    }

    pub(super) fn offset(&self) -> u64 {
        self.offset
    }

    /// Whether nothing comes after the bytes ahead.
    pub(super) fn is_drained(&self) -> bool {
        self.drained
    }

    pub(super) fn ahead(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    pub(super) fn ahead_mut(&mut self) -> &mut [u8] {
        &mut self.buffer[self.start..]
    }

    /// Reads until `wanted` bytes are ahead, or the input ends.
    pub(super) fn fill(&mut self, wanted: usize) -> io::Result<&[u8]> {
        const LEAST_READ: usize = 16 << 10;
        if self.ahead().len() < wanted && !self.drained {
            // Moving what is ahead pays only once at least as much has been used up.
            if self.start >= self.ahead().len() {
                self.buffer.drain(..self.start);
                self.start = 0;
            }
            let missing = (wanted - self.ahead().len()).max(LEAST_READ);
            self.buffer.reserve(missing);
            let read = self.reader.by_ref().take(missing as u64).read_to_end(&mut self.buffer)?;
            self.drained = read < missing;
            if let Some(progress) = &self.progress {
                progress.advance(read as u64);
            }
        }
        Ok(self.ahead())
    }

    pub(super) fn skip(&mut self, length: usize) {
        self.start += length;
        self.offset += length as u64;
    }

    /// Takes the next `length` bytes. `spare` is a buffer to use instead of a new one.
    pub(super) fn take(&mut self, length: usize, mut spare: Vec<u8>) -> Vec<u8> {
        spare.clear();
        let (taken, rest) = self.ahead().split_at(length);
        if self.start == 0 && rest.len() < taken.len() {
            spare.extend_from_slice(rest);
            std::mem::swap(&mut self.buffer, &mut spare);
            spare.truncate(length);
            self.offset += length as u64;
        } else {
            spare.extend_from_slice(taken);
            self.skip(length);
        }
        spare
    }

    /// Gives back the bytes that were taken last.
    pub(super) fn put_back(&mut self, mut bytes: Vec<u8>) {
        self.offset -= bytes.len() as u64;
        bytes.extend_from_slice(self.ahead());
        (self.buffer, self.start) = (bytes, 0);
    }
}
