//! The one rewriting pass. It carries out insertions, moves and removals, and numbers seqs, turns
//! and every reference to them afresh. A row in which no number changes is left as it is.

use std::borrow::Cow;

use foldhash::HashMap;
use serde_json::{Value, json};

use super::workpiece::{Fate, Line, Workpiece};
use crate::json::{Json, Node, Tree, edit};
use crate::verify::examine::replace_keys;
use crate::verify::numbering::{Numbering, read_spans, write_spans};
use crate::verify::payloads::packed;

pub(super) fn rewrite(piece: &mut Workpiece<'_>) {
    let cut = Node::new(&piece.header).get("seedLength").count();
    let mut lines = arrange(std::mem::take(&mut piece.lines));
    let mut pass = Pass {
        version: piece.version,
        seqs: Numbering::default(),
        turns: std::mem::take(&mut piece.recount_turns).then(Turns::default),
        edits: Vec::new(),
    };
    let mut new_cut = None;
    for line in &mut lines {
        if cut.is_some() && line.seq >= cut {
            new_cut.get_or_insert(pass.seqs.len());
        }
        let seq = pass.renumber(line);
        for (path, value) in pass.edits.drain(..) {
            match value {
                Some(value) => edit::set(line.text.to_mut(), &path, value.to_string().as_bytes()),
                None => edit::remove(line.text.to_mut(), &path),
            }
        }
        line.seq = Some(seq);
    }
    piece.lines = lines;
    let new_cut = new_cut.unwrap_or(pass.seqs.len());
    if cut.is_some_and(|cut| cut != new_cut) {
        piece.set(None, "seedLength", new_cut);
    }
}

fn arrange(mut lines: Vec<Line<'_>>) -> Vec<Line<'_>> {
    let mut arriving: HashMap<usize, Vec<Line<'_>>> = HashMap::default();
    for line in &mut lines {
        if let Fate::MovesBefore(target) = line.fate {
            let text = std::mem::replace(&mut line.text, Cow::Borrowed(&[]));
            arriving.entry(target).or_default().push(Line::new(text, line.seq, line.length));
        }
    }
    let mut arranged = Vec::with_capacity(lines.len());
    for (index, mut line) in lines.into_iter().enumerate() {
        arranged.extend(arriving.remove(&index).into_iter().flatten());
        arranged.extend(line.inserted.drain(..).map(|text| Line::new(text, None, 1)));
        if line.fate == Fate::Stays {
            arranged.push(line);
        }
    }
    arranged
}

/// From the numbers that turns and steps had to those they get. The latest with a number is meant.
#[derive(Default)]
struct Turns {
    count: u64,
    steps_in_turn: u64,
    turns: HashMap<u64, u64>,
    /// By the turn's new number and the step's old one.
    steps: HashMap<(u64, u64), u64>,
}

struct Pass {
    version: u64,
    seqs: Numbering,
    turns: Option<Turns>,
    /// For the row at hand: members to set, or to remove.
    edits: Vec<(Vec<String>, Option<Value>)>,
}

impl Pass {
    fn edit(&mut self, path: &[&str], value: Option<Value>) {
        self.edits.push((path.iter().map(|&key| key.into()).collect(), value));
    }

    fn number(&mut self, row: Node<'_>, path: &[&str], number: u64) {
        let old = row.at(path);
        if old.count() != Some(number) || old.bytes().starts_with(b"-") {
            self.edit(path, Some(number.into()));
        }
    }

    fn renumber(&mut self, line: &Line<'_>) -> u64 {
        let mut tree = Tree::default();
        let row = tree.read(Json::new(&line.text));
        let kind = row.get("type").text().unwrap_or_default();
        self.references(row, &kind);
        self.turns(row, &kind);
        let seq = self.seqs.push(line.seq, line.length);
        let is_packed = self.version <= 1 && packed(&kind).is_some();
        self.number(row, &[if is_packed { "seq0" } else { "seq" }], seq);
        if kind == "tool/result" {
            self.fork_closer(row);
        }
        seq
    }

    fn references(&mut self, row: Node<'_>, kind: &str) {
        if let Some(cited) = read_spans(row.get("sourceEventSeqs")) {
            let kept = self.seqs.resolve_all(&cited);
            if kept != cited {
                let may_be_empty = self.version <= 1 && kind == "assistant/message";
                self.edit(
                    &["sourceEventSeqs"],
                    (may_be_empty || !kept.is_empty()).then(|| write_spans(&kept)),
                );
            }
        }
        for key in replace_keys(self.version) {
            self.reference(row, &["surfaceOp", key]);
        }
        match kind {
            "compaction/summary" | "compaction/prune" | "compact/summary" | "compact/prune" => {
                self.reference(row, &["data", "shadowedRange", "start"]);
                self.reference(row, &["data", "shadowedRange", "end"]);
                self.flat_list(row, &["data", "shadowedSeqs"]);
            }
            "session/title" | "session/title-llm-request" => {
                self.flat_list(row, &["data", "messageSeqs"])
            }
            "command/done" => self.reference(row, &["data", "sourceEventSeq"]),
            "developer/message" => self.reference(row, &["data", "headerSeq"]),
            "image/offload" => {
                for (index, target) in row.at(&["data", "targets"]).items().enumerate() {
                    self.reference_in(
                        target.get("seq"),
                        &["data", "targets", &index.to_string(), "seq"],
                    );
                }
            }
            // A marker of an earlier format counts in that format's seqs.
            "session-log-deepseek/delivery-accepted"
                if row.at(&["data", "sessionFormatVersion"]).count().unwrap_or_default()
                    == self.version =>
            {
                let path = ["data", "throughSeq"];
                if let Some(through) = row.at(&path).count() {
                    let before = self.seqs.len().saturating_sub(1);
                    self.number(
                        row,
                        &path,
                        self.seqs.resolve(through).unwrap_or(through.min(before)),
                    );
                }
            }
            _ => {}
        }
    }

    fn reference(&mut self, row: Node<'_>, path: &[&str]) {
        self.reference_in(row.at(path), path);
    }

    /// A reference to a row that is gone comes to name its own row, which no check lets pass.
    fn reference_in(&mut self, value: Node<'_>, path: &[&str]) {
        if let Some(old) = value.count() {
            let new = self.seqs.resolve(old).unwrap_or(self.seqs.len());
            if new != old {
                self.edit(path, Some(new.into()));
            }
        }
    }

    fn flat_list(&mut self, row: Node<'_>, path: &[&str]) {
        let old: Vec<_> = row.at(path).items().filter_map(|seq| seq.count()).collect();
        let new: Vec<_> = old.iter().filter_map(|&seq| self.seqs.resolve(seq)).collect();
        if new != old {
            self.edit(path, Some(json!(new)));
        }
    }

    /// The id of a result that a fork made up ends in that result's seq.
    fn fork_closer(&mut self, row: Node<'_>) {
        let path = ["data", "message", "id"];
        let id = row.at(&path).text().filter(|id| id.starts_with("forked-tool-result-"));
        if let Some((stem, old)) = id.as_deref().and_then(|id| id.rsplit_once('-'))
            && let Some(new) =
                old.parse().ok().and_then(|old| self.seqs.resolve(old).filter(|&new| new != old))
        {
            self.edit(&path, Some(format!("{stem}-{new}").into()));
        }
    }

    fn turns(&mut self, row: Node<'_>, kind: &str) {
        let Some(turns) = &mut self.turns else { return };
        let data = row.get("data");
        let Some(old_turn) = data
            .get("turn")
            .count()
            .filter(|_| !row.get("ignorable").is_true() || !kind.contains(':'))
        else {
            return;
        };
        if kind == "turn/start" {
            (turns.count, turns.steps_in_turn) = (turns.count + 1, 0);
            turns.turns.insert(old_turn, turns.count);
        }
        let turn = turns.turns.get(&old_turn).copied().unwrap_or(old_turn);
        let step = data.get("step").count().map(|old_step| {
            if kind == "step/start" {
                turns.steps_in_turn += 1;
                turns.steps.insert((turn, old_step), turns.steps_in_turn);
            }
            turns.steps.get(&(turn, old_step)).copied().unwrap_or(old_step)
        });
        self.number(row, &["data", "turn"], turn);
        step.into_iter().for_each(|step| self.number(row, &["data", "step"], step));
    }
}
