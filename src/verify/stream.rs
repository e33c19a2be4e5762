//! Whether a reply's chunks add up to the reply, which migration checks before it publishes.
//!
//! A block that has ended is compared whole. One that has not would have to be joined from its
//! deltas, so only its length is compared, and for a call its id and name.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::defect::{Cure, Defect};
use super::{Code, Effect};
use crate::json::{Node, hash};

/// What a chunk adds to its message.
#[derive(Clone, Copy)]
pub(super) enum Piece {
    Delta { index: u64, outline: Outline },
    End { index: u64, digest: u64, is_call: bool },
    Usage(u64),
    Finish { cut_short: bool, replay: u64 },
}

#[derive(Clone, Copy, Default)]
pub(super) struct Outline {
    /// In UTF-16 units, which add up even where a delta splits a character.
    length: u32,
    is_call: bool,
    /// A hash of a call's id and name, if it has a name.
    label: Option<u32>,
}

/// What a reply's stream must come to.
pub(super) struct Said {
    /// Each block's digest and outline.
    blocks: Vec<(u64, Outline)>,
    interrupted: bool,
    usage: u64,
    replay: u64,
}

impl Said {
    pub(super) fn of(data: Node<'_>) -> Self {
        let message = data.get("message");
        Self {
            blocks: message
                .get("content")
                .items()
                .map(|block| (block.digest(), outline(block).0))
                .collect(),
            interrupted: data.get("interrupted").is_true(),
            usage: data.get("usage").digest(),
            replay: message.at(&["source", "replayState"]).digest(),
        }
    }
}

/// Of a block, a delta or a packed run of deltas; and for a run, how many strings it has.
fn outline(holder: Node<'_>) -> (Outline, Option<u64>) {
    let (mut outline, mut id, mut name) = (Outline::default(), Node::default(), Node::default());
    let mut members = None;
    holder.members(|key, value| match key {
        b"text" | b"arguments" | b"argumentsDelta" | b"texts" | b"args" => {
            (outline.length, members) = measure(value.bytes())
        }
        b"id" => id = value,
        b"name" => name = value,
        b"blockType" => outline.is_call = value.is("tool-call"),
        _ => {}
    });
    outline.is_call |= id.exists();
    outline.label = name.is_name().then(|| hash([id.digest(), name.digest()]) as u32);
    (outline, members)
}

/// The length of all the strings in JSON text, without unescaping them; and if the text is a list
/// of nothing else, their number.
fn measure(text: &[u8]) -> (u32, Option<u64>) {
    let (mut units, mut quotes, mut others, mut rest) = (0_u32, 0_u64, 0, text);
    while let Some((&byte, after)) = rest.split_first() {
        rest = after;
        if byte == b'\\' {
            rest = after.get(if after.starts_with(b"u") { 5 } else { 1 }..).unwrap_or_default();
        }
        let (is_quote, is_inside) = (byte == b'"', quotes % 2 == 1);
        units += u32::from(is_inside & !is_quote & (byte & 0xC0 != 0x80)) + u32::from(byte >= 0xF0);
        others += u32::from(!is_inside & (byte > b','));
        quotes += u64::from(is_quote);
    }
    // Outside the strings there are only the two brackets, commas and white space.
    (units, (others == 2 && text.starts_with(b"[")).then_some(quotes / 2))
}

/// Reads a packed run of deltas, with the number of its members if they are all strings.
pub(super) fn run(data: Node<'_>) -> (Piece, Option<u64>) {
    let (outline, members) = outline(data);
    (Piece::Delta { index: data.get("index").count().unwrap_or_default(), outline }, members)
}

/// Reads a chunk, or a packed run of them.
pub(super) fn piece(chunk: Node<'_>) -> Piece {
    let index = chunk.get("index").count().unwrap_or_default();
    match chunk.get("type").text().as_deref() {
        Some("block-end") => {
            let block = chunk.get("block");
            Piece::End { index, digest: block.digest(), is_call: block.get("type").is("tool-call") }
        }
        Some("usage") => Piece::Usage(chunk.get("usage").digest()),
        Some("finish") => Piece::Finish {
            cut_short: chunk.at(&["reason", "kind"]).is("max-tokens"),
            replay: chunk.get("replayState").digest(),
        },
        _ => Piece::Delta { index, outline: outline(chunk).0 },
    }
}

#[derive(Default)]
struct Block {
    /// Known once it has ended.
    digest: Option<u64>,
    outline: Outline,
}

impl Block {
    fn is(&self, (digest, said): &(u64, Outline)) -> bool {
        let Outline { length, is_call, label } = self.outline;
        let is_alike = (length, is_call, label) == (said.length, said.is_call, said.label);
        self.digest.map_or(is_alike, |own| own == *digest)
    }
}

#[derive(Default)]
pub(super) struct Assembly {
    blocks: Vec<Block>,
    positions: HashMap<u64, usize>,
    usage: Option<u64>,
    finish: Option<(bool, u64)>,
}

impl Assembly {
    /// Of a stream that lies inside its reply.
    pub(super) fn of(stream: Node<'_>) -> Self {
        let mut assembly = Self::default();
        let ends = stream
            .items()
            .map(|record| record.get("chunk"))
            .filter(|chunk| chunk.get("block").exists());
        let ended: HashSet<_> = ends.filter_map(|chunk| chunk.get("index").count()).collect();
        for record in stream.items() {
            assembly.push(match record.get("index").count() {
                // Measuring a run is the slow part, and of no use once its block has ended.
                Some(index) if ended.contains(&index) => {
                    Piece::Delta { index, outline: Outline::default() }
                }
                _ => {
                    piece(if record.get("type").is("chunk") { record.get("chunk") } else { record })
                }
            });
        }
        assembly
    }

    pub(super) fn push(&mut self, piece: Piece) {
        match piece {
            Piece::Delta { index, outline } => {
                let own = &mut self.block(index).outline;
                own.length = own.length.wrapping_add(outline.length);
                own.is_call |= outline.is_call;
                own.label = outline.label.or(own.label);
            }
            Piece::End { index, digest, is_call } => {
                let block = self.block(index);
                block.digest.get_or_insert(digest);
                block.outline.is_call = is_call;
            }
            Piece::Usage(digest) => self.usage = Some(digest),
            Piece::Finish { cut_short, replay } => self.finish = Some((cut_short, replay)),
        }
    }

    fn block(&mut self, index: u64) -> &mut Block {
        let position = *self.positions.entry(index).or_insert(self.blocks.len());
        self.blocks.resize_with(self.blocks.len().max(position + 1), Block::default);
        &mut self.blocks[position]
    }

    pub(super) fn is_finished(&self) -> bool {
        self.finish.is_some()
    }

    pub(super) fn compare(&self, said: &Said, rows: Range<usize>) -> Option<Defect> {
        if self.blocks.is_empty() && self.usage.is_none() && self.finish.is_none() {
            return None;
        }
        let absent = Node::default().digest();
        let (cut_short, replay) = self.finish.unwrap_or((false, absent));
        let drops_calls = cut_short || said.interrupted;
        let mut kept = self.blocks.iter().filter(|block| !(drops_calls && block.outline.is_call));
        // An interrupted reply also leaves out blank blocks.
        let is_same = (said.interrupted || kept.clone().count() == said.blocks.len())
            && said.blocks.iter().all(|block| kept.any(|own| own.is(block)));
        let differs = if !is_same {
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

#[cfg(test)]
mod tests {
    #[test]
    fn lengths_add_up_however_the_text_is_split_and_spelt() {
        assert_eq!(super::measure(r#""a\"项😀""#.as_bytes()), (5, None));
        assert_eq!(super::measure(br#"["a\"", "\u9879\ud83d", "\ude00"]"#), (5, Some(3)));
        assert_eq!(super::measure(br#"["a", 1]"#), (1, None));
    }
}
