//! A run of whole rows, as a worker thread sees it.

/// The UTF-8 byte order mark.
pub(crate) const BOM: &[u8] = b"\xEF\xBB\xBF";

/// Decoded text that starts at a row's start and ends after a line feed, or at the end of the log.
#[derive(Clone, Copy)]
pub(crate) struct Chunk<'a> {
    pub(crate) text: &'a [u8],
    /// Where in the file the text starts, or in a compressed log the frame that it comes from.
    pub(crate) offset: u64,
    /// The text came from a damaged frame or lacks its line feed, so its rows may be garbage.
    /// A [`Damage`](super::Damage) follows.
    pub(crate) suspect: bool,
    /// The sound frames that decode to exactly `text`, for a copy that need not compress again.
    /// Empty for a raw log, and where a frame had to be streamed.
    pub(super) stored: &'a [u8],
    pub(super) frame_ends: &'a [FrameEnd],
}

/// Where a frame ends in [`Chunk::stored`] and in [`Chunk::text`].
#[derive(Clone, Copy)]
pub(super) struct FrameEnd {
    pub(super) stored: usize,
    pub(super) text: usize,
}

/// One line of a log.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    /// The line as stored, with its line feed if it has one.
    pub(crate) line: &'a [u8],
}

impl<'a> Row<'a> {
    /// The line without a byte order mark or white space around it; empty for a blank line.
    pub(crate) fn json(self) -> &'a [u8] {
        self.line.strip_prefix(BOM).unwrap_or(self.line).trim_ascii()
    }
}

impl<'a> Chunk<'a> {
    pub(crate) fn rows(self) -> impl Iterator<Item = Row<'a>> {
        let mut rest = self.text;
        std::iter::from_fn(move || {
            let end = memchr::memchr(b'\n', rest).map_or(rest.len(), |at| at + 1);
            let (line, after) = rest.split_at(end);
            rest = after;
            (!line.is_empty()).then_some(Row { line })
        })
    }

    /// The frames that hold the text, if they are at hand.
    pub(crate) fn stored(self) -> Option<&'a [u8]> {
        (!self.stored.is_empty()).then_some(self.stored)
    }

    /// Splits the chunk at each frame end that is also a row end.
    pub(crate) fn frames(self) -> impl Iterator<Item = Chunk<'a>> {
        let last = FrameEnd { stored: self.stored.len(), text: self.text.len() };
        let inner = self.frame_ends.iter().copied().filter(move |end| {
            end.stored < last.stored && self.text[..end.text].last() == Some(&b'\n')
        });
        let mut start = FrameEnd { stored: 0, text: 0 };
        inner.chain([last]).map(move |end| {
            let start = std::mem::replace(&mut start, end);
            Chunk {
                text: &self.text[start.text..end.text],
                offset: self.offset + start.stored as u64,
                stored: &self.stored[start.stored..end.stored],
                frame_ends: &[],
                suspect: self.suspect,
            }
        })
    }
}
