//! Whether a reply's chunks add up to the reply, which migration checks before it publishes.

use std::ops::Range;

use foldhash::HashMap;

use super::defect::{Cure, Defect};
use super::row::{Piece, Said};
use super::{Code, Effect};
use crate::json::Node;

/// Reads a chunk, or a packed run of them.
pub(super) fn piece(chunk: Node<'_>) -> Piece {
    let index = chunk.get("index").count().unwrap_or_default();
    match chunk.get("type").text().as_deref() {
        Some("block-end") => {
            let block = chunk.get("block");
            Piece::BlockEnd {
                index,
                digest: block.digest(),
                is_call: block.get("type").is("tool-call"),
            }
        }
        Some("usage") => Piece::Usage(chunk.get("usage").digest()),
        Some("finish") => Piece::Finish {
            cut_short: chunk.at(&["reason", "kind"]).is("max-tokens"),
            replay: chunk.get("replayState").digest(),
        },
        _ => Piece::Block { index },
    }
}

#[derive(Default)]
pub(super) struct Assembly {
    /// Each block's digest and whether it is a call, once it has ended.
    blocks: Vec<Option<(u64, bool)>>,
    positions: HashMap<u64, usize>,
    usage: Option<u64>,
    finish: Option<(bool, u64)>,
}

impl Assembly {
    pub(super) fn push(&mut self, piece: Piece) {
        let (index, ended) = match piece {
            Piece::Block { index } => (index, None),
            Piece::BlockEnd { index, digest, is_call } => (index, Some((digest, is_call))),
            Piece::Usage(digest) => return self.usage = Some(digest),
            Piece::Finish { cut_short, replay } => return self.finish = Some((cut_short, replay)),
        };
        let position = *self.positions.entry(index).or_insert(self.blocks.len());
        match self.blocks.get_mut(position) {
            Some(block) => *block = block.or(ended),
            None => self.blocks.push(ended),
        }
    }

    pub(super) fn is_finished(&self) -> bool {
        self.finish.is_some()
    }

    /// A block that never ended would have to be joined from its deltas, and is taken on trust.
    pub(super) fn compare(&self, said: &Said, rows: Range<usize>) -> Option<Defect> {
        if self.blocks.is_empty() && self.usage.is_none() && self.finish.is_none() {
            return None;
        }
        let absent = Node::default().digest();
        let (cut_short, replay) = self.finish.unwrap_or((false, absent));
        let ended: Option<Vec<_>> = self.blocks.iter().copied().collect();
        let kept =
            ended.map(|blocks| blocks.into_iter().filter(|&(_, is_call)| !(cut_short && is_call)));
        let differs = if kept
            .zip(said.blocks.as_ref())
            .is_some_and(|(kept, own)| kept.map(|block| block.0).ne(own.iter().copied()))
        {
            "content"
        } else if self.usage.unwrap_or(absent) != said.usage {
            "usage"
        } else if !cut_short && said.replay != absent && replay != said.replay {
            "replay state"
        } else {
            return None;
        };
        let message =
            format!("a reply's {differs} differs from its stream's, so the log cannot be migrated");
        Some(
            Defect::new(Code::StreamMismatch, message, Cure::AlignStream(rows))
                .effect(Effect::NoResume),
        )
    }
}
