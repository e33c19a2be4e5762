//! Turns and steps open and close in order, and events lie inside the ones that they name.

use serde_json::json;

use super::Walk;
use crate::verify::defect::{Cure, Defect, quote};
use crate::verify::row::{Ending, Kind, Row};
use crate::verify::{Code, Effect};

/// This many turns must have failed alike before that is a pattern.
const LEAST_FAILURES: usize = 2;

/// An open turn or step. If it was misnumbered, its events may use either number.
#[derive(Clone, Copy, Default)]
struct Level {
    is_open: bool,
    stated: u64,
    proper: u64,
}

impl Level {
    fn holds(self, number: Option<u64>) -> bool {
        self.is_open && number.is_none_or(|number| number == self.stated || number == self.proper)
    }

    /// Whether the number follows on.
    fn open(&mut self, number: Option<u64>) -> bool {
        let (proper, after_stated) = (self.proper + 1, self.stated + 1);
        *self = Self { is_open: true, stated: number.unwrap_or(proper), proper };
        self.stated == proper || self.stated == after_stated
    }
}

#[derive(Default)]
pub(super) struct Turns {
    turn: Level,
    step: Level,
    pub(super) previous: Option<usize>,
    pub(super) last_end: Option<usize>,
    /// The ends of the latest turns, as far back as they failed alike, and the last good turn.
    failures: Vec<usize>,
    last_good: Option<u64>,
    /// The answer of [`Walk::start_of_next_step`], once it has been asked for.
    next_step: Option<Option<usize>>,
}

impl Turns {
    pub(super) fn is_in_turn(&self) -> bool {
        self.turn.is_open
    }

    pub(super) fn is_in_step(&self) -> bool {
        self.step.is_open
    }

    pub(super) fn open_turn(&self) -> Option<u64> {
        self.turn.is_open.then_some(self.turn.stated)
    }

    /// The open turn, and its open or last step.
    pub(super) fn place(&self) -> (u64, u64) {
        (self.turn.stated, self.step.stated)
    }

    pub(super) fn holds(&self, row: &Row) -> bool {
        self.turn.holds(row.turn) && self.step.holds(row.step)
    }

    pub(super) fn holds_turn(&self, turn: Option<u64>) -> bool {
        if turn.is_some() { self.turn.holds(turn) } else { !self.turn.is_open }
    }
}

impl Walk<'_> {
    pub(super) fn start_turn(&mut self, row: &Row) {
        let Turns { turn, step, previous, .. } = self.turns;
        if turn.is_open && step.proper == 0 && row.turn == Some(turn.stated) {
            return self.refuse(
                Code::Numbering,
                format!("turn {} starts twice", turn.stated),
                Cure::Remove,
            );
        }
        self.end_compaction();
        let follows_prompt = previous.is_some_and(|previous| {
            matches!(&self.rows[previous].kind, Kind::Splice(splice) if splice.next_turn && !splice.inserted.is_empty())
        });
        // Old releases left this one shape behind, and migration closes the turn itself.
        if self.header.version <= 3
            && follows_prompt
            && !step.is_open
            && row.turn == Some(turn.stated + 1)
        {
            self.turns.turn.is_open = false;
        }
        self.force_turn_end();
        self.open_turn(row.turn);
    }

    fn open_turn(&mut self, number: Option<u64>) {
        if !self.turns.turn.open(number) {
            let Level { stated, proper, .. } = self.turns.turn;
            self.refuse(
                Code::Numbering,
                format!("turn {stated} starts where turn {proper} should"),
                Cure::Rewrite,
            );
        }
        self.turns.step = Level::default();
    }

    pub(super) fn end_turn(&mut self, row: &Row, ending: &Ending) {
        if !self.turns.turn.is_open {
            return self.refuse(
                Code::OutsideStep,
                "a turn ends that has not started",
                Cure::Remove,
            );
        }
        self.end_compaction();
        self.force_step_end();
        if !self.turns.turn.holds(row.turn) {
            self.misplaced(row, false);
        }
        let turns = &mut self.turns;
        turns.turn.is_open = false;
        turns.last_end = Some(self.index);
        if turns.failures.last().is_some_and(
            |&last| !matches!(&self.rows[last].kind, Kind::TurnEnd(last) if last == ending),
        ) {
            turns.failures.clear();
        }
        match ending {
            Ending::Failed(_) => turns.failures.push(self.index),
            _ => turns.last_good = Some(turns.turn.stated),
        }
    }

    pub(super) fn start_step(&mut self, row: &Row) {
        self.turns.next_step = None;
        if self.turns.holds(row)
            && self
                .turns
                .previous
                .is_some_and(|last| matches!(self.rows[last].kind, Kind::StepStart))
        {
            return self.refuse(Code::Numbering, "a step starts twice", Cure::Remove);
        }
        self.force_step_end();
        if !self.turns.turn.holds(row.turn) {
            if !self.turns.turn.is_open || self.is_later(row) {
                self.force_turn_start(row);
            } else {
                self.misplaced(row, false);
            }
        }
        self.open_step(row.step);
    }

    fn open_step(&mut self, number: Option<u64>) {
        if !self.turns.step.open(number) {
            let Level { stated, proper, .. } = self.turns.step;
            self.refuse(
                Code::Numbering,
                format!("step {stated} starts where step {proper} should"),
                Cure::Rewrite,
            );
        }
        self.surface.note_step(self.header.version);
    }

    pub(super) fn end_step(&mut self, row: &Row) {
        if !self.turns.step.is_open {
            return self.refuse(
                Code::OutsideStep,
                "a step ends that has not started",
                Cure::Remove,
            );
        }
        if !self.turns.holds(row) {
            self.misplaced(row, true);
        }
        self.abandon_calls();
        self.turns.step.is_open = false;
    }

    /// The row must lie in the step that it names.
    pub(super) fn need_step(&mut self, row: &Row) {
        if self.turns.holds(row) {
            return;
        }
        if self.turns.step.is_open && !self.is_later(row) {
            return self.misplaced(row, true);
        }
        let is_own_start =
            |next: &Row| matches!(next.kind, Kind::StepStart) && next.place() == row.place();
        if let Some((start, _)) = self.upcoming().next().filter(|(_, next)| is_own_start(next)) {
            return self.refuse(
                Code::OutsideStep,
                "an event comes just before the start of its step",
                Cure::PullUp(start),
            );
        }
        self.force_step_end();
        if !self.turns.turn.is_open || !self.turns.turn.holds(row.turn) && self.is_later(row) {
            self.force_turn_start(row);
        }
        self.force_step_start(row.step);
    }

    fn force_step_start(&mut self, step: Option<u64>) {
        let (turn, last) = self.turns.place();
        let step = step.unwrap_or(last + 1);
        let cure = Cure::Insert("step/start", json!({"turn": turn, "step": step}));
        self.refuse(
            Code::OutsideStep,
            format!("step {step} of turn {turn} has events, but no start"),
            cure,
        );
        self.open_step(Some(step));
    }

    fn force_turn_start(&mut self, row: &Row) {
        self.end_compaction();
        self.force_turn_end();
        let turn = row.turn.unwrap_or(self.turns.turn.stated + 1);
        self.refuse(
            Code::OutsideStep,
            format!("turn {turn} has events, but no start"),
            Cure::Insert("turn/start", json!({"turn": turn})),
        );
        self.open_turn(Some(turn));
    }

    fn force_step_end(&mut self) {
        if self.turns.step.is_open {
            self.abandon_calls();
            let (turn, step) = self.turns.place();
            let cure = Cure::Insert("step/end", json!({"turn": turn, "step": step}));
            self.refuse(Code::NotClosed, format!("step {step} of turn {turn} never ends"), cure);
            self.turns.step.is_open = false;
        }
    }

    fn force_turn_end(&mut self) {
        self.force_step_end();
        if let Some(turn) = self.turns.open_turn() {
            let cure =
                Cure::Insert("turn/end", json!({"turn": turn, "reason": {"kind": "interrupted"}}));
            self.refuse(Code::NotClosed, format!("turn {turn} never ends"), cure);
            self.turns.turn.is_open = false;
        }
    }

    /// Whether the row names a later step than the open one, and the next event bears that out.
    fn is_later(&self, row: &Row) -> bool {
        let (Some(turn), (open_turn, open_step)) = (row.turn, self.turns.place()) else {
            return false;
        };
        let next = self.upcoming().find_map(|(_, next)| next.place());
        (turn, row.step) > (open_turn, Some(open_step))
            && next.is_none_or(|(next, step)| {
                next > turn || next == turn && step.is_none_or(|_| step >= row.step)
            })
    }

    pub(super) fn misplaced(&mut self, row: &Row, has_step: bool) {
        let (turn, step) = self.turns.place();
        let mut edits = vec![("data.turn", Some(json!(turn)))];
        edits.extend(has_step.then_some(("data.step", Some(json!(step)))));
        let named = if row.turn == Some(turn) { "step" } else { "turn" };
        self.refuse(
            Code::Numbering,
            format!("an event in turn {turn} names another {named}"),
            Cure::Edit(edits),
        );
    }

    /// The row that follows the next `step/start`.
    pub(super) fn start_of_next_step(&mut self) -> Option<usize> {
        let mut upcoming =
            self.upcoming().skip_while(|(_, row)| !matches!(row.kind, Kind::StepStart));
        *self.turns.next_step.get_or_insert_with(|| upcoming.nth(1).map(|(index, _)| index))
    }

    /// For a row that prepares the next request. Whether it is in a turn.
    pub(super) fn need_turn_ahead(&mut self) -> bool {
        if !self.turns.turn.is_open {
            let cure = self.start_of_next_step().map_or(Cure::Retire, Cure::MoveBefore);
            self.refuse(Code::OutsideStep, "a request's settings lie between turns", cure);
        }
        self.turns.turn.is_open
    }

    /// For a row that came late; it goes before `anchor`, or else the end of the last turn.
    pub(super) fn need_turn_behind(&mut self, anchor: Option<usize>) {
        if !self.turns.turn.is_open {
            let cure = anchor.or(self.turns.last_end).map_or(Cure::Retire, Cure::MoveBefore);
            self.refuse(Code::OutsideStep, "a tool's record comes after its turn has ended", cure);
        }
    }

    pub(super) fn check_failures(&mut self) {
        let Turns { failures, last_good, .. } = &self.turns;
        if let Some(&first) = failures.first().filter(|_| failures.len() >= LEAST_FAILURES)
            && let Kind::TurnEnd(Ending::Failed(error)) = &self.rows[first].kind
        {
            let message =
                format!("the last {} turns all failed with {}", failures.len(), quote(error));
            let cure = last_good.map_or(Cure::Impossible, Cure::Fork);
            self.report(
                Defect::new(Code::RepeatedFailure, message, cure)
                    .at(first)
                    .effect(Effect::Harmless),
            );
        }
    }
}
