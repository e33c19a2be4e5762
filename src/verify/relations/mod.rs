//! The checks that need the rows in order.
//!
//! After each defect the walk goes on as if it had been cured, so that one cause gives one finding.

mod attempts;
mod calls;
mod compaction;
mod context;
mod records;
mod surface;
mod turns;

use super::Code;
use super::defect::{Cure, Defect};
use super::header::Header;
use super::numbering::Numbering;
use super::row::{Detail, Kind, Message, Role, Row};
use super::sequence::Placed;
use crate::store::Attachments;

struct Walk<'a> {
    header: &'a Header,
    rows: &'a [Row],
    /// The rows that are still to come.
    ahead: &'a [Placed],
    /// The row at hand, and its seq now that the rows are in order.
    index: usize,
    seq: u64,
    /// Whether the row at hand came from another session.
    inherited: bool,
    numbering: Numbering,
    defects: Vec<Option<Defect>>,
    turns: turns::Turns,
    calls: calls::Calls<'a>,
    attempt: Option<attempts::Attempt>,
    surface: surface::Surface,
    compaction: Option<compaction::Open>,
    records: records::Records,
}

pub(crate) fn check(
    header: &Header,
    rows: &[Row],
    kept: &[Placed],
    attachments: &Attachments,
) -> Vec<Defect> {
    let mut walk = Walk {
        header,
        rows,
        ahead: kept,
        index: 0,
        seq: 0,
        inherited: false,
        numbering: Numbering::default(),
        defects: Vec::new(),
        turns: Default::default(),
        calls: Default::default(),
        attempt: None,
        surface: Default::default(),
        compaction: None,
        records: Default::default(),
    };
    let own_from = walk.cut(kept);
    for (position, placed) in kept.iter().enumerate() {
        (walk.index, walk.ahead) = (placed.row, &kept[position + 1..]);
        walk.seq = walk.numbering.push(Some(placed.seq), placed.length);
        walk.inherited = position < own_from;
        if position == own_from && header.seed_length.is_some() {
            walk.cross_cut();
        }
        walk.step(&rows[placed.row], placed.length);
        walk.turns.previous = Some(placed.row);
    }
    walk.end_attempt();
    walk.check_context(attachments);
    walk.check_failures();
    walk.defects.into_iter().flatten().collect()
}

impl<'a> Walk<'a> {
    /// Reports a defect of the row at hand.
    fn refuse(&mut self, code: Code, message: impl Into<String>, cure: Cure) {
        self.report(Defect::new(code, message, cure));
    }

    fn report(&mut self, defect: Defect) {
        self.defects.push(Some(Defect { row: defect.row.or(Some(self.index)), ..defect }));
    }

    fn upcoming(&self) -> impl Iterator<Item = (usize, &'a Row)> + use<'a> {
        let rows = self.rows;
        self.ahead.iter().map(move |placed| (placed.row, &rows[placed.row]))
    }

    fn step(&mut self, row: &'a Row, length: u64) {
        if matches!(row.kind, Kind::TurnEnd(_) | Kind::StepEnd | Kind::Retry(_) | Kind::TurnStart) {
            self.end_attempt();
        }
        match &row.kind {
            Kind::Other | Kind::Setting => {}
            Kind::TurnStart => self.start_turn(row),
            Kind::TurnEnd(ending) => self.end_turn(row, ending),
            Kind::StepStart => self.start_step(row),
            Kind::StepEnd => self.end_step(row),
            Kind::Chunk(piece) => self.chunk(row, *piece, length),
            Kind::Attempt => self.need_step(row),
            Kind::Message(message) => self.message(row, message),
            Kind::Call(call) => self.call(row, call),
            Kind::Request(request) => self.request(request),
            Kind::RequestContext => drop(self.need_turn_ahead()),
            Kind::Dispatch(dispatch) => self.dispatch(dispatch),
            Kind::Retry(retry) => self.retry(row, retry),
            Kind::Compaction(record) => self.compact(row, record),
            Kind::Title(title) => self.title(title),
            Kind::CommandRun(id) => self.command_run(*id),
            Kind::CommandDone { id, source } => self.command_done(*id, *source),
            Kind::Offload(targets) => self.offload(targets),
            Kind::Splice(splice) => self.splice(splice),
            Kind::Seed { .. } => self.compaction = None,
            Kind::ForeignDelivery => self.foreign_delivery(),
            Kind::Catalog(child) => self.catalog(*child),
        }
    }

    fn message(&mut self, row: &'a Row, message: &'a Message) {
        let mut group = None;
        match (&message.detail, message.replaces) {
            (Detail::Reply { .. }, Some(_)) => {}
            (Detail::Reply { .. }, None) if message.is_empty && !self.turns.is_in_turn() => {
                return self.refuse(
                    Code::OutsideStep,
                    "an empty reply lies between turns",
                    Cure::Remove,
                );
            }
            (Detail::Reply { calls, said }, None) => {
                self.need_step(row);
                self.cite_chunks(row, message, said.as_ref());
                self.advertise(calls);
                group = Some(self.index).filter(|_| !calls.is_empty());
            }
            (Detail::Result(outcome), None) => group = self.settle(row, message, outcome),
            (Detail::Result(_), Some(_)) => self.need_turn_behind(None),
            _ if matches!(message.role, Role::System | Role::Developer) => self.need_step(row),
            _ => self.deliver(message),
        }
        match &message.detail {
            Detail::Checkpoint(owner) if message.replaces.is_some() => self.checkpoint(owner),
            Detail::Additions(header, tools) => self.additions(*header, tools),
            _ => {}
        }
        self.show(message, group);
    }
}
