//! Rows to bytes, framed as the harness wants them.

use std::cell::RefCell;
use std::io::{self, Write};

use zstd::bulk::Compressor;

use crate::store::Encoding;

/// The harness's own level.
const LEVEL: i32 = 3;
/// Text per frame: large enough to compress well, small enough to decode in parallel.
const FRAME_TEXT: usize = 1 << 20;

/// Whole rows as they are stored: one checksummed frame, or as they are. Any thread may call it.
pub(crate) fn encode(rows: &[u8], encoding: Encoding) -> io::Result<Vec<u8>> {
    thread_local! {
        static COMPRESSOR: RefCell<Option<Compressor<'static>>> = const { RefCell::new(None) };
    }
    if encoding == Encoding::Raw || rows.is_empty() {
        return Ok(rows.to_vec());
    }
    COMPRESSOR.with_borrow_mut(|slot| match slot {
        Some(compressor) => compressor.compress(rows),
        None => {
            let compressor = slot.insert(Compressor::new(LEVEL)?);
            compressor.include_checksum(true)?;
            compressor.compress(rows)
        }
    })
}

/// Writes a log. The header gets a frame of its own, and every frame ends with a row.
pub(crate) struct LogWriter<W> {
    out: W,
    encoding: Encoding,
    pending: Vec<u8>,
}

impl<W: Write> LogWriter<W> {
    /// `header` is the first line, with its line feed.
    pub(crate) fn new(mut out: W, encoding: Encoding, header: &[u8]) -> io::Result<Self> {
        out.write_all(&encode(header, encoding)?)?;
        Ok(Self { out, encoding, pending: Vec::new() })
    }

    /// Adds whole rows, each with its line feed.
    pub(crate) fn rows(&mut self, rows: &[u8]) -> io::Result<()> {
        self.pending.extend_from_slice(rows);
        if self.pending.len() >= FRAME_TEXT {
            self.end_frame()?;
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> io::Result<W> {
        self.end_frame()?;
        self.out.flush()?;
        Ok(self.out)
    }

    fn end_frame(&mut self) -> io::Result<()> {
        self.out.write_all(&encode(&self.pending, self.encoding)?)?;
        self.pending.clear();
        Ok(())
    }
}
