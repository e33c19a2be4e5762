//! A compaction is a start, a summary, a checkpoint and an end, all in one turn or between two.

use serde_json::{Value, json};

use super::Walk;
use super::surface::spans;
use crate::verify::Code;
use crate::verify::defect::Cure;
use crate::verify::row::{Compaction, Kind, Owner, Row, Stage};
use crate::verify::words::plugin_source;

pub(super) struct Open {
    owner: Owner,
    turn: Option<u64>,
    summarised: bool,
    /// Whether a resume cancels it before it ends, once that has been looked up.
    is_cancelled: Option<bool>,
}

impl Owner {
    /// V0 may leave the id out of any record.
    fn takes(&self, other: &Self, version: u64) -> bool {
        self.command == other.command && (self.id == other.id || version == 0 && other.id.is_none())
    }

    fn record(&self, turn: Option<u64>) -> Value {
        let mut data =
            json!({"compactionId": self.id.as_deref().unwrap_or("repaired"), "turn": turn});
        if let Some(command) = &self.command {
            data["sourceCommandId"] = json!(command);
        }
        data
    }

    fn edit(&self, [id, command]: [&'static str; 2]) -> Cure {
        Cure::Edit(vec![
            (id, self.id.clone().map(Value::from)),
            (command, self.command.clone().map(Value::from)),
        ])
    }
}

impl Walk<'_> {
    pub(super) fn compact(&mut self, row: &Row, record: &Compaction) {
        if matches!(record.stage, Stage::Summary | Stage::Prune) {
            self.shadow(record);
        }
        let turn = self.turns.open_turn();
        let fresh =
            Open { owner: record.owner.clone(), turn, summarised: false, is_cancelled: None };
        let mut open = match (record.stage, self.compaction.take()) {
            (Stage::Prune, open) => return self.compaction = open,
            (Stage::Start, open) => {
                open.inspect(|open| {
                    self.cut_short(open, "a compaction starts before the last has ended")
                });
                fresh
            }
            (_, Some(open)) => open,
            (Stage::Summary, None) => {
                let cure = Cure::Insert("compaction/start", record.owner.record(turn));
                self.refuse(Code::Compaction, "a summary belongs to no compaction", cure);
                fresh
            }
            (Stage::End { .. }, None) => {
                return self.refuse(
                    Code::Compaction,
                    "a compaction ends that has not started",
                    Cure::Retire,
                );
            }
        };
        if !open.owner.takes(&record.owner, self.header.version) {
            let cure = open.owner.edit(["data.compactionId", "data.sourceCommandId"]);
            self.refuse(
                Code::Compaction,
                "a record names another compaction than the open one",
                cure,
            );
        }
        if record.stage != Stage::Summary && !self.turns.holds_turn(row.turn) {
            self.refuse(
                Code::Compaction,
                "a compaction names the wrong turn",
                Cure::set("data.turn", turn),
            );
        }
        match record.stage {
            Stage::Summary if open.summarised || open.turn != turn => {
                self.refuse(
                    Code::Compaction,
                    "a compaction has a second summary, or one in another turn",
                    Cure::Retire,
                );
            }
            Stage::Summary => open.summarised = true,
            Stage::End { failed: false } if !open.summarised => {
                return self.refuse(
                    Code::Compaction,
                    "a compaction succeeds without a summary",
                    Cure::set("data.error", "no summary"),
                );
            }
            Stage::End { .. } => return,
            Stage::Start | Stage::Prune => {}
        }
        self.compaction = Some(open);
    }

    fn cut_short(&mut self, open: &Open, message: &str) {
        let mut data = open.owner.record(open.turn);
        if !open.summarised {
            data["error"] = json!("interrupted");
        }
        self.refuse(Code::Compaction, message, Cure::Insert("compaction/end", data));
    }

    /// At the start or end of a turn.
    pub(super) fn end_compaction(&mut self) {
        let Some(mut open) = self.compaction.take() else { return };
        let verdict = |row: &Row| match &row.kind {
            Kind::Seed { .. } => Some(true),
            Kind::Compaction(next) if matches!(next.stage, Stage::Start | Stage::End { .. }) => {
                Some(false)
            }
            _ => None,
        };
        let at_cut = self.inherited && self.header.seed_length.is_some();
        if *open.is_cancelled.get_or_insert_with(|| {
            self.upcoming().find_map(|(_, row)| verdict(row)).unwrap_or(at_cut)
        }) {
            self.compaction = Some(open);
        } else {
            self.cut_short(&open, "a turn starts or ends while a compaction is open");
        }
    }

    pub(super) fn checkpoint(&mut self, owner: &Owner) {
        let cure = match &self.compaction {
            Some(open) if open.owner.takes(owner, self.header.version) => return,
            Some(open) => {
                open.owner.edit(["data.source.compactionId", "data.source.sourceCommandId"])
            }
            None => Cure::set("data.source", plugin_source("compaction", self.header.version)),
        };
        self.refuse(Code::Compaction, "a checkpoint belongs to no open compaction", cure);
    }

    fn shadow(&mut self, record: &Compaction) {
        let stated = self.stated_span(record.range);
        let span = stated
            .clone()
            .or_else(|| self.cited_span(&record.shadowed))
            .and_then(|span| self.below_head(span));
        let cure = match span.clone().map(|span| self.surface.seqs(span)) {
            Some(seqs)
                if span == stated
                    && spans(seqs.iter().copied())
                        == self.numbering.resolve_all(&record.shadowed) =>
            {
                let claimed: u64 = record
                    .shadowed
                    .iter()
                    .fold(0, |sum: u64, span| sum.saturating_add(span.1 - span.0 + 1));
                if claimed == seqs.len() as u64 {
                    return;
                }
                Cure::set("data.shadowedSeqs", seqs)
            }
            Some(seqs) => Cure::Edit(vec![
                ("data.shadowedRange", Some(json!({"start": seqs.first(), "end": seqs.last()}))),
                ("data.shadowedSeqs", Some(json!(seqs))),
            ]),
            None => Cure::Retire,
        };
        self.refuse(
            Code::Compaction,
            "a compaction does not name exactly the messages that it hides",
            cure,
        );
    }
}
