//! In V0 and V1 a reply must cite exactly the chunks of its last attempt.

use std::ops::Range;

use super::Walk;
use crate::verify::Code;
use crate::verify::defect::{Cure, Defect};
use crate::verify::numbering::{Spans, extend, write_spans};
use crate::verify::row::{Kind, Message, Row};
use crate::verify::stream::{Assembly, Piece, Said};

pub(super) struct Attempt {
    place: (Option<u64>, Option<u64>),
    chunks: Spans,
    rows: Range<usize>,
    assembly: Assembly,
}

impl Walk<'_> {
    pub(super) fn chunk(&mut self, row: &Row, piece: Piece, length: u64) {
        self.need_step(row);
        let place = (row.turn, row.step);
        self.attempt.take_if(|attempt| attempt.place != place || attempt.assembly.is_finished());
        let attempt = self.attempt.get_or_insert_with(|| Attempt {
            place,
            chunks: Spans::new(),
            rows: self.index..self.index,
            assembly: Assembly::default(),
        });
        extend(&mut attempt.chunks, (self.seq, self.seq + length - 1));
        attempt.rows.end = self.index + 1;
        attempt.assembly.push(piece);
    }

    pub(super) fn end_attempt(&mut self) {
        self.attempt = None;
    }

    pub(super) fn cite_chunks(&mut self, row: &Row, message: &Message, said: Option<&Said>) {
        let Some(said) = said else { return };
        let attempt = self.attempt.take();
        // Migration takes a reply that cites nothing, or whose chunks are another step's, without a stream.
        let is_foreign =
            attempt.as_ref().is_some_and(|attempt| attempt.place != (row.turn, row.step));
        if is_foreign || message.sources.as_ref().map_or(attempt.is_none(), Vec::is_empty) {
            return;
        }
        let cited = self.numbering.resolve_all(message.sources.as_deref().unwrap_or_default());
        match attempt {
            Some(attempt) if attempt.chunks == cited => {
                if let Some(defect) = attempt.assembly.compare(said, attempt.rows) {
                    self.report(defect);
                }
            }
            _ => {
                let chunks = attempt.map(|attempt| attempt.chunks).unwrap_or_default();
                let message = "a reply does not cite exactly the chunks of its last attempt";
                self.refuse(
                    Code::ChunkReferences,
                    message,
                    Cure::set("sourceEventSeqs", write_spans(&chunks)),
                );
            }
        }
    }

    /// Migration puts a marker where a fork's own events start.
    pub(super) fn cross_cut(&mut self) {
        self.compaction = None;
        let row = &self.rows[self.index];
        let goes_on = self.attempt.as_ref().is_some_and(|attempt| match &row.kind {
            Kind::Chunk(_) => !attempt.assembly.is_finished(),
            _ => row.message().is_some_and(|message| {
                message.sources.as_ref().is_some_and(|cited| !cited.is_empty())
            }),
        });
        if goes_on {
            let cure = Cure::set(
                "seedLength",
                self.attempt.as_ref().and_then(|attempt| attempt.chunks.first()).map(|span| span.0),
            );
            self.defects.push(Some(Defect::new(
                Code::Seed,
                "the inherited events end in the middle of a reply",
                cure,
            )));
        }
    }
}
