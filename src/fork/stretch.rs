//! A worker's share of a fork: rows made ready for the child's log, in stretches that a cut never
//! falls inside. Frames that need no change are not compressed again.

use std::io;

use crate::event::seed::{Child, Mark, SeedRow};
use crate::json::Json;
use crate::log::{Chunk, encode};
use crate::store::Encoding;

/// Rows, and the bytes that store them.
#[derive(Default)]
pub(super) struct Stretch {
    pub(super) rows: Vec<SeedRow>,
    pub(super) stored: Vec<u8>,
}

pub(super) struct Stretches {
    pub(super) list: Vec<Stretch>,
    /// As [`Chunk::suspect`].
    pub(super) suspect: bool,
}

pub(super) fn prepare(
    chunk: Chunk<'_>,
    child: &Child,
    encoding: Encoding,
) -> io::Result<Stretches> {
    let mut builder =
        Builder { encoding, done: Vec::new(), open: Stretch::default(), text: Vec::new() };
    // Whether a turn may have ended, with nothing of the next one seen yet.
    let mut between_turns = true;
    for frame in chunk.frames() {
        let mut intact = frame.stored().filter(|_| encoding == Encoding::Zstd);
        // How much of the frame has been passed over, should it turn out to stay as it is.
        let mut passed = 0;
        for row in frame.rows() {
            let json = row.json();
            let mut read = SeedRow::read(json);
            if chunk.suspect && Json::checked(json).is_none() {
                read.mark = Mark::Bad;
            }
            let edited =
                (read.mark == Mark::Delivery).then(|| child.delivery(Json::new(json))).flatten();
            let is_copied = !json.is_empty() && !matches!(read.mark, Mark::Header | Mark::Bad);
            let cuts = between_turns && read.mark.begins_next_turn();
            let is_plain = row.line.strip_suffix(b"\n") == Some(json);
            if (!is_copied || !is_plain || edited.is_some() || (cuts && passed > 0))
                && intact.take().is_some()
            {
                builder.text.extend_from_slice(&frame.text[..passed]);
            }
            if cuts {
                builder.end_stretch()?;
            }
            if is_copied && intact.is_none() {
                builder.text.extend_from_slice(edited.as_deref().unwrap_or(json));
                builder.text.push(b'\n');
            }
            passed += row.line.len();
            between_turns = read.mark == Mark::TurnEnd || (between_turns && !cuts);
            if !json.is_empty() {
                builder.open.rows.push(read);
            }
        }
        if let Some(stored) = intact {
            builder.end_frame()?;
            builder.open.stored.extend_from_slice(stored);
        }
    }
    builder.end_stretch()?;
    Ok(Stretches { list: builder.done, suspect: chunk.suspect })
}

struct Builder {
    encoding: Encoding,
    done: Vec<Stretch>,
    open: Stretch,
    /// Rows of the open stretch that are still to be encoded.
    text: Vec<u8>,
}

impl Builder {
    fn end_frame(&mut self) -> io::Result<()> {
        self.open.stored.extend(encode(&self.text, self.encoding)?);
        self.text.clear();
        Ok(())
    }

    fn end_stretch(&mut self) -> io::Result<()> {
        self.end_frame()?;
        self.done.push(std::mem::take(&mut self.open));
        Ok(())
    }
}
