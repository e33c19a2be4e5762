//! zstd decoding, with each thread's context and buffer used again and again.

use std::cell::Cell;
use std::io::Cursor;

use zstd::zstd_safe::zstd_sys::ZSTD_ErrorCode;
use zstd::zstd_safe::{DCtx, InBuffer, OutBuffer, ResetDirective};

use super::chunk::FrameEnd;

/// The most text that a batch of frames may give. Only the pages that are written cost memory.
const BATCH_TEXT: usize = 8 << 20;
/// The most text that one zstd block gives.
const BLOCK_TEXT: usize = 128 << 10;

thread_local! {
    static CONTEXT: Cell<Option<DCtx<'static>>> = const { Cell::new(None) };
    static TEXT: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Decodes whole frames and lends the text to `work`. `None` if any frame fails, or if the text is
/// too long or stops inside a row: then the frames have to be streamed.
pub(super) fn with_decoded<T>(
    stored: &[u8],
    ends: &[usize],
    work: impl FnOnce(&[u8], &[FrameEnd]) -> T,
) -> Option<T> {
    let mut context = CONTEXT.take().unwrap_or_default();
    let mut text = TEXT.take();
    text.clear();
    text.reserve_exact(BATCH_TEXT);
    let mut start = 0;
    let frames: Option<Vec<FrameEnd>> = ends
        .iter()
        .map(|&end| {
            let frame = &stored[std::mem::replace(&mut start, end)..end];
            let length = text.len() as u64;
            let mut tail = Cursor::new(&mut text);
            tail.set_position(length);
            context.decompress(&mut tail, frame).ok()?;
            Some(FrameEnd { stored: end, text: text.len() })
        })
        .collect();
    CONTEXT.set(Some(context));
    let whole_rows = text.last().is_none_or(|&last| last == b'\n');
    let result = frames.filter(|_| whole_rows).map(|frames| work(&text, &frames));
    TEXT.set(text);
    result
}

pub(super) enum Step {
    More,
    Done,
    BadChecksum,
    Failed,
}

/// Decodes one frame of any size a block at a time, so that a fault costs no earlier block.
pub(super) struct FrameStream {
    context: DCtx<'static>,
    wanted: usize,
}

impl FrameStream {
    pub(super) fn new() -> Self {
        let mut context = CONTEXT.take().unwrap_or_default();
        // Resetting the session cannot fail.
        let _ = context.reset(ResetDirective::SessionOnly);
        Self { context, wanted: super::frame::MAGIC.len() }
    }

    /// How many bytes the next step should be given.
    pub(super) fn wanted(&self) -> usize {
        self.wanted
    }

    /// Appends what `input` decodes to, and says how much of `input` was used.
    pub(super) fn step(&mut self, input: &[u8], text: &mut Vec<u8>) -> (usize, Step) {
        text.reserve(BLOCK_TEXT + 1);
        let length = text.len();
        let mut input = InBuffer::around(input);
        let mut output = OutBuffer::around_pos(text, length);
        let step = match self.context.decompress_stream(&mut output, &mut input) {
            Ok(0) => Step::Done,
            Ok(wanted) => {
                self.wanted = wanted;
                Step::More
            }
            // zstd reports an error as its code, negated.
            Err(code)
                if code.wrapping_neg() == ZSTD_ErrorCode::ZSTD_error_checksum_wrong as usize =>
            {
                Step::BadChecksum
            }
            Err(_) => Step::Failed,
        };
        (input.pos(), step)
    }

    /// Leaves the context to the thread, unless it has grown a large window.
    pub(super) fn recycle(self) {
        if self.context.sizeof() <= BATCH_TEXT {
            CONTEXT.set(Some(self.context));
        }
    }
}
