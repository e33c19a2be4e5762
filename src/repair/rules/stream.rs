//! Rules for the stream that a reply came from. `chunks` are its rows in V0 and V1.

use std::ops::Range;

use crate::json::Node;
use crate::repair::workpiece::Workpiece;
use crate::verify::payloads::packed;

/// A chunk, or a packed run of them.
pub(super) struct Record {
    pub(super) row: usize,
    pub(super) path: Vec<String>,
    pub(super) kind: String,
    pub(super) index: Option<u64>,
}

impl Record {
    pub(super) fn member(&self, key: &str) -> Vec<String> {
        [&self.path[..], &[key.to_owned()]].concat()
    }
}

pub(super) fn records(piece: &Workpiece<'_>, reply: usize, chunks: Range<usize>) -> Vec<Record> {
    let record = |row, path: &[&str], kind: Node<'_>, value: Node<'_>| Record {
        row,
        path: path.iter().map(|&key| key.into()).collect(),
        kind: kind.string().unwrap_or_default(),
        index: value.get("index").count(),
    };
    let mut found = Vec::new();
    for row in chunks {
        let event = Node::new(&piece.lines[row].text);
        let (kind, chunk) = (event.get("type"), event.at(&["data", "chunk"]));
        if kind.is("assistant/chunk") {
            found.push(record(row, &["data", "chunk"], chunk.get("type"), chunk));
        } else if kind.text().is_some_and(|kind| packed(&kind).is_some()) {
            found.push(record(row, &["data"], kind, event.get("data")));
        }
    }
    for (index, item) in Node::new(&piece.get(reply, &["data", "stream"])).items().enumerate() {
        let (index, chunk) = (index.to_string(), item.get("chunk"));
        found.push(match chunk.exists() {
            true => record(reply, &["data", "stream", &index, "chunk"], chunk.get("type"), chunk),
            false => record(reply, &["data", "stream", &index], item.get("type"), item),
        });
    }
    found
}

/// The indexes of a stream's blocks, in the order in which the reply has them.
pub(super) fn block_order(records: &[Record]) -> Vec<u64> {
    let mut seen = foldhash::HashSet::default();
    records.iter().filter_map(|record| record.index).filter(|&index| seen.insert(index)).collect()
}

/// Makes the stream's finished blocks those of the reply. Whether that changed anything.
pub(super) fn align(piece: &mut Workpiece<'_>, reply: usize, chunks: Range<usize>) -> bool {
    let (records, content) =
        (records(piece, reply, chunks), piece.get(reply, &["data", "message", "content"]));
    let (order, blocks) = (block_order(&records), Node::new(&content).items().collect::<Vec<_>>());
    let mut changed = false;
    for record in
        records.iter().filter(|record| record.kind == "block-end" && order.len() == blocks.len())
    {
        let position = order.iter().position(|&index| Some(index) == record.index);
        if let Some(block) = position.map(|position| blocks[position])
            && Node::new(&piece.get(record.row, &record.member("block"))).digest() != block.digest()
        {
            piece.put(record.row, &record.member("block"), block.bytes());
            changed = true;
        }
    }
    changed
}

/// The reply holds all that was said, so its stream adds only the timing and perhaps the usage.
pub(super) fn discard(
    piece: &mut Workpiece<'_>,
    reply: usize,
    chunks: Range<usize>,
) -> &'static str {
    let records = records(piece, reply, chunks);
    let usage = records
        .iter()
        .rfind(|record| record.kind == "usage")
        .map(|record| piece.get(record.row, &record.member("usage")));
    let is_reply = piece.kind(reply) == "assistant/message";
    if let Some(usage) =
        usage.as_ref().filter(|_| is_reply && piece.get(reply, &["data", "usage"]).is_empty())
    {
        piece.put(reply, &["data", "usage"], usage);
    }
    records.iter().filter(|record| record.row != reply).for_each(|record| piece.remove(record.row));
    if piece.version >= 2 {
        piece.put(reply, &["data", "stream"], b"[]");
    }
    "keep the reply without its stream"
}

pub(super) fn align_or_drop(
    piece: &mut Workpiece<'_>,
    reply: usize,
    chunks: Range<usize>,
) -> &'static str {
    if align(piece, reply, chunks.clone()) {
        "make the stream agree with the reply"
    } else {
        discard(piece, reply, chunks)
    }
}
