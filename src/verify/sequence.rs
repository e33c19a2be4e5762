//! Puts rows into one history, and tells why they were not.

use foldhash::{HashMap, HashSet};

use super::Code;
use super::defect::{Cure, Defect};
use super::row::{Ending, Kind, Row};

/// More competing histories than this stay only in the backup.
const MOST_BRANCHES: usize = 16;
/// How far ahead the rows after a break are looked at.
const LOOK_AHEAD: usize = 256;

/// A row's place in a history.
#[derive(Clone, Copy)]
pub(crate) struct Placed {
    pub(crate) row: usize,
    /// The seq by which later rows know its first event.
    pub(crate) seq: u64,
    /// How many of its events count, from its end. A packed row may start with repeats.
    pub(crate) length: u64,
}

impl Placed {
    fn end(&self) -> u64 {
        self.seq + self.length
    }
}

#[derive(Default)]
pub(crate) struct Sequence {
    pub(crate) kept: Vec<Placed>,
    /// Whole histories that lost to the kept one, which is the one written last.
    pub(crate) branches: Vec<Vec<Placed>>,
    pub(crate) defects: Vec<Defect>,
}

struct Orderer<'a> {
    rows: &'a [Row],
    out: Sequence,
    /// The first row with each seq, and with each content; both empty until the first break.
    by_seq: HashMap<u64, usize>,
    by_digest: HashMap<u64, usize>,
    /// Rows that have been dealt with ahead of their place in the file.
    taken: HashSet<usize>,
    last_repeat: Option<usize>,
}

pub(crate) fn order(rows: &[Row]) -> Sequence {
    let mut orderer = Orderer {
        rows,
        out: Sequence::default(),
        by_seq: HashMap::default(),
        by_digest: HashMap::default(),
        taken: HashSet::default(),
        last_repeat: None,
    };
    (0..rows.len()).for_each(|index| orderer.place(index));
    orderer.out
}

/// Whether a resume writes this row when it closes an open turn.
fn is_recovery(row: &Row) -> bool {
    matches!(
        row.kind,
        Kind::StepEnd
            | Kind::TurnEnd(Ending::Interrupted)
            | Kind::Seed { inherited: false }
            | Kind::Setting
    ) || row.outcome().is_some_and(|outcome| outcome.synthetic)
}

fn is_conversation(row: &Row) -> bool {
    matches!(
        row.kind,
        Kind::Message(_) | Kind::Call(_) | Kind::Chunk(_) | Kind::TurnStart | Kind::StepStart
    ) && !is_recovery(row)
}

impl Orderer<'_> {
    fn expected(&self) -> u64 {
        self.out.kept.last().map_or(0, Placed::end)
    }

    fn keep(&mut self, row: usize, seq: u64) {
        self.out.kept.push(Placed { row, seq, length: self.rows[row].length });
    }

    fn report(&mut self, row: usize, code: Code, message: String) {
        let lossy = matches!(code, Code::MissingRows | Code::TwoHistories);
        self.out.defects.push(Defect::new(code, message, Cure::Rewrite).at(row).lossy(lossy));
    }

    fn place(&mut self, index: usize) {
        let row = &self.rows[index];
        if self.by_digest.is_empty() {
            if row.seq == Some(self.expected()) {
                return self.keep(index, self.expected());
            }
            for (index, row) in self.rows.iter().enumerate().rev() {
                self.by_seq.extend(row.seq.map(|seq| (seq, index)));
                self.by_digest.insert(row.digest, index);
            }
        }
        if self.taken.contains(&index) {
            return;
        }
        if self.by_digest.get(&row.digest).is_some_and(|&first| first < index)
            && row.seq != Some(self.expected())
        {
            return self.repeat(index);
        }
        if self.out.branches.last().and_then(|branch| branch.last()).map(Placed::end) == row.seq
            && let Some(seq) = row.seq.filter(|&seq| seq != self.expected())
            && let Some(branch) = self.out.branches.last_mut()
        {
            return branch.push(Placed { row: index, seq, length: row.length });
        }
        self.fetch_stragglers(index);
        let expected = self.expected();
        let next = self.rows.get(index + 1).and_then(|next| next.seq);
        match row.seq {
            Some(seq) if seq == expected => self.keep(index, seq),
            Some(seq) if seq < expected && self.overlap(index, seq) => {}
            Some(seq) if next != Some(expected + row.length) && seq > expected => {
                self.report(
                    index,
                    Code::MissingRows,
                    match seq - 1 {
                        last if last == expected => format!("event {last} is gone"),
                        last => format!("the events from seq {expected} to {last} are gone"),
                    },
                );
                self.keep(index, seq);
            }
            Some(seq) if next != Some(expected + row.length) => self.fall_back(index, seq),
            _ => {
                self.report(
                    index,
                    Code::WrongSeq,
                    format!("a row in the place of seq {expected} does not have that seq"),
                );
                self.keep(index, expected);
            }
        }
    }

    fn repeat(&mut self, index: usize) {
        if self.last_repeat.replace(index).is_none_or(|last| last + 1 != index) {
            self.report(index, Code::RepeatedRows, "rows from here on were already written".into());
        }
    }

    /// Brings forward the later rows that belong before this one.
    fn fetch_stragglers(&mut self, index: usize) {
        let mut reported = false;
        while self.rows[index].seq > Some(self.expected())
            && let Some(&later) = self.by_seq.get(&self.expected()).filter(|&&later| later > index)
            && self.rows.get(index + 1).and_then(|next| next.seq)
                != Some(self.expected() + self.rows[index].length).filter(|_| later > index + 2)
            && self.taken.insert(later)
        {
            if !std::mem::replace(&mut reported, true) {
                self.report(
                    index,
                    Code::WrongSeq,
                    format!("the row with seq {} comes too late", self.expected()),
                );
            }
            self.keep(later, self.expected());
        }
    }

    /// The kept rows that use `seq` or a later one.
    fn overlapped(&self, seq: u64) -> usize {
        self.out.kept.iter().rposition(|placed| placed.end() <= seq).map_or(0, |last| last + 1)
    }

    /// Deals with chunks that were written again, packed differently.
    fn overlap(&mut self, index: usize, seq: u64) -> bool {
        let (row, expected) = (&self.rows[index], self.expected());
        let same_stream = |other: &Row| {
            matches!(other.kind, Kind::Chunk(_)) && (other.turn, other.step) == (row.turn, row.step)
        };
        let end = seq + row.length;
        let is_repeat = same_stream(row) && {
            let covered =
                self.out.kept[self.overlapped(seq)..].iter().take_while(|placed| placed.seq < end);
            covered.map(|placed| &self.rows[placed.row]).all(same_stream)
        };
        // A single chunk with the next row right after it is only misnumbered.
        let next = self.rows.get(index + 1).and_then(|next| next.seq);
        if !is_repeat || next == Some(expected + row.length) {
            return false;
        }
        self.repeat(index);
        if end > expected {
            self.out.kept.push(Placed { row: index, seq: expected, length: end - expected });
        }
        true
    }

    /// The seqs start again at one that has been used, for other rows.
    fn fall_back(&mut self, index: usize, seq: u64) {
        let (rows, shared) = (self.rows, self.overlapped(seq));
        let old = || self.out.kept[shared..].iter().map(|placed| &rows[placed.row]);
        let follows = |pair: &[Row]| pair[0].seq.map(|seq| seq + pair[0].length) == pair[1].seq;
        let new = &rows[index
            ..=index
                + rows[index..]
                    .windows(2)
                    .take(LOOK_AHEAD)
                    .take_while(|pair| follows(pair))
                    .count()];
        let closes = |row: &Row| matches!(row.kind, Kind::TurnEnd(_));
        let first_placed = new.iter().find(|row| row.place().is_some());
        let starts_turn = first_placed.is_some_and(|row| matches!(row.kind, Kind::TurnStart));
        let last_place = self.out.kept.iter().rev().find_map(|placed| rows[placed.row].place());
        // The end of a turn, which names no step, comes after all of its steps.
        let goes_on = first_placed.and_then(Row::place).zip(last_place).is_none_or(
            |((turn, step), (last, last_step))| {
                turn > last
                    || turn == last
                        && !starts_turn
                        && last_step.is_some()
                        && step.is_none_or(|_| step > last_step)
            },
        );
        let collision =
            "a second process closed the turn as interrupted while the first was still running it";
        // Plugins add records of their own when a session is opened.
        let is_of_resume = |row: &Row| is_recovery(row) || matches!(row.kind, Kind::Other);
        if old().all(is_of_resume) && old().any(closes) && !starts_turn && first_placed.is_some() {
            self.report(index, Code::RecoveryCollision, collision.into());
            self.out.kept.truncate(shared);
        } else if new.iter().all(is_of_resume) && new.iter().any(closes) && !goes_on {
            self.report(index, Code::RecoveryCollision, collision.into());
            return self.taken.extend(index..index + new.len());
        } else if goes_on
            || !old().any(is_conversation)
            || !new.iter().any(is_conversation)
            || self.continues_step(shared, new)
        {
            let back = self.expected() - seq;
            self.report(
                index,
                Code::WrongSeq,
                format!("the seqs fall back by {back}, and new events follow"),
            );
        } else {
            let message =
                format!("two writers went on from seq {seq}, each with events of its own");
            self.report(index, Code::TwoHistories, message);
            if self.out.branches.len() < MOST_BRANCHES {
                self.out.branches.push(self.out.kept.clone());
            }
            self.out.kept.truncate(shared);
        }
        self.keep(index, seq);
    }

    /// Whether the new rows go on with the open step, rather than do again what the old ones did.
    fn continues_step(&self, shared: usize, new: &[Row]) -> bool {
        let role = |row: &Row| {
            (std::mem::discriminant(&row.kind), row.message().map(|message| message.role))
        };
        let mut old = self.out.kept[shared..].iter().map(|placed| &self.rows[placed.row]);
        let last = old.clone().rev().find(|row| row.place().is_some());
        let first = new.iter().find(|row| row.place().is_some());
        last.zip(first).is_some_and(|(last, first)| {
            !matches!(last.kind, Kind::StepEnd | Kind::TurnEnd(_))
                && last.place().map(|place| place.0) == first.turn
                && !old.any(|row| row.place() == first.place() && role(row) == role(first))
        })
    }
}
