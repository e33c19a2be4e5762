//! A log under repair: its rows, and the edits that rules have asked for.

use std::borrow::Cow;

use serde_json::Value;

use crate::json::{Node, edit};
use crate::verify::legacy::modernise;

#[derive(Clone)]
pub(super) struct Workpiece<'a> {
    pub(super) version: u64,
    pub(super) header: Vec<u8>,
    pub(super) lines: Vec<Line<'a>>,
    /// Whether the next rewriting pass also numbers turns and steps afresh.
    pub(super) recount_turns: bool,
}

#[derive(Clone)]
pub(super) struct Line<'a> {
    /// Borrowed for as long as it is byte for byte what was stored.
    pub(super) text: Cow<'a, [u8]>,
    /// The seq by which other rows refer to it; `None` for a new row.
    pub(super) seq: Option<u64>,
    pub(super) length: u64,
    pub(super) fate: Fate,
    /// New rows that go before it.
    pub(super) inserted: Vec<Vec<u8>>,
}

/// Rows keep their indexes until the rewriting pass, so that defects can still name them.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    Stays,
    Goes,
    MovesBefore(usize),
}

impl<'a> Line<'a> {
    pub(super) fn new(text: impl Into<Cow<'a, [u8]>>, seq: Option<u64>, length: u64) -> Self {
        Self { text: text.into(), seq, length, fate: Fate::Stays, inserted: Vec::new() }
    }
}

/// The keys of a path that is written with dots.
pub(super) fn keys(path: &str) -> Vec<&str> {
    path.split('.').collect()
}

impl Workpiece<'_> {
    /// A row, in the spelling that the checks saw.
    pub(super) fn text(&self, row: usize) -> Cow<'_, [u8]> {
        let stored = &self.lines[row].text;
        (self.version == 0)
            .then(|| modernise(Node::new(stored)))
            .flatten()
            .map_or(Cow::Borrowed(stored), Cow::Owned)
    }

    /// A copy of one value of a row; empty if it has none there.
    pub(super) fn get(&self, row: usize, path: &[impl AsRef<str>]) -> Vec<u8> {
        Node::new(&self.text(row)).at(path).bytes().to_vec()
    }

    pub(super) fn kind(&self, row: usize) -> String {
        Node::new(&self.get(row, &["type"])).string().unwrap_or_default()
    }

    /// Puts JSON text at a path of a row, or with `None` of the header. Empty text removes the member.
    pub(super) fn put(
        &mut self,
        row: impl Into<Option<usize>>,
        path: &[impl AsRef<str>],
        value: &[u8],
    ) {
        let text = match row.into() {
            None => &mut self.header,
            Some(row) => {
                if let Cow::Owned(modern) = self.text(row) {
                    self.lines[row].text = modern.into();
                }
                self.lines[row].text.to_mut()
            }
        };
        if value.is_empty() { edit::remove(text, path) } else { edit::set(text, path, value) }
    }

    pub(super) fn set(
        &mut self,
        row: impl Into<Option<usize>>,
        path: &str,
        value: impl Into<Value>,
    ) {
        self.put(row, &keys(path), value.into().to_string().as_bytes());
    }

    /// Adds an event before a row, at that row's time. `rest` is further members, each after a comma.
    pub(super) fn insert(&mut self, row: usize, kind: &str, data: &[u8], rest: &str) {
        let time = self.time_near(row);
        let start = format!(r#"{{"type":"{kind}","seq":0,"time":{time},"data":"#);
        let text = [start.as_bytes(), data, rest.as_bytes(), b"}"].concat();
        match self.lines.get_mut(row) {
            Some(line) => line.inserted.push(text),
            None => self.lines.push(Line::new(text, None, 1)),
        }
    }

    /// The time of the last event before this row, or else of the first from it on.
    pub(super) fn time_near(&self, row: usize) -> i64 {
        const FARTHEST: usize = 64;
        let (before, after) = self.lines.split_at(row.min(self.lines.len()));
        let time = |line: &Line<'_>| {
            Node::new(&line.text).pick(["time", "time0"]).iter().find_map(|time| time.integer())
        };
        before
            .iter()
            .rev()
            .take(FARTHEST)
            .chain(after.iter().take(FARTHEST))
            .find_map(time)
            .unwrap_or_default()
    }

    pub(super) fn remove(&mut self, row: usize) {
        self.lines[row].fate = Fate::Goes;
    }
}
