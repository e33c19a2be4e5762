//! Puts up with seqs that are not 0, 1, 2: gaps, rows written twice, and two writers at once.

use std::collections::VecDeque;

use super::stream::Step;
use super::{Body, Event, NO_TIME};
use crate::FindingCode;

/// How many of the latest rows are remembered, to know one when it comes again.
const REMEMBERED: u64 = 1 << 16;
/// The most rows that are held back as possible crash repair.
const MOST_HELD: usize = 1024;

#[derive(Clone, Copy, Default)]
struct Seen {
    /// The low bits of the seq, plus one so that an unused slot matches nothing.
    tag: u32,
    digest: u32,
}

/// Passes each event on once, in log order, and says what was out of sequence.
#[derive(Default)]
pub(super) struct Sequencer {
    expected: u64,
    /// How many events have passed. One wild seq moves `expected`, but not this.
    count: u64,
    latest_time: i64,
    has_assumed: bool,
    seen: Vec<Seen>,
    /// The first seq and the number of the repeated rows that are being dropped.
    repeats: Option<(u64, u64)>,
    /// What a second process wrote to close a turn that it took for dead. If the first process
    /// then goes on under the same seqs, none of it happened.
    held: Vec<Event>,
}

impl Sequencer {
    pub(super) fn push(&mut self, mut event: Event, out: &mut VecDeque<Step>) {
        let has_seq = event.seq.is_some();
        let seq = *event.seq.get_or_insert(self.expected);
        if seq < self.expected && self.is_repeat(seq, &event) {
            self.repeats.get_or_insert((seq, 0)).1 += 1;
            return;
        }
        self.report_repeats(out);
        if (!has_seq || event.time == NO_TIME) && !std::mem::replace(&mut self.has_assumed, true) {
            let message = format!(
                "from event {seq} on, where a row has no usable seq or time, it follows the row before"
            );
            out.push_back(Step::Finding(FindingCode::BadRow.saying(message)));
        }
        if event.time == NO_TIME {
            event.time = self.latest_time;
        }
        let end = seq + u64::from(event.span);
        if seq > self.expected {
            let message = format!(
                "the seq jumps from {} to {seq}, so rows are missing; both sides of the gap were read",
                self.expected
            );
            self.release(out);
            out.push_back(Step::Finding(FindingCode::Gap.saying(message)));
        } else if seq < self.expected {
            self.fall_back(seq, out);
        }
        self.expected = end;
        self.remember(seq, &event);
        if self.holds(&event) {
            self.held.push(event);
        } else {
            self.release(out);
            out.push_back(Step::Event(event));
        }
    }

    /// Passes on all that is held back.
    pub(super) fn flush(&mut self, out: &mut VecDeque<Step>) {
        self.report_repeats(out);
        self.release(out);
    }

    fn release(&mut self, out: &mut VecDeque<Step>) {
        if !self.held.is_empty() {
            out.extend(self.held.drain(..).map(Step::Event));
        }
    }

    fn holds(&self, event: &Event) -> bool {
        let closes = match &event.body {
            Body::StepEnd | Body::Marker { inherited: false } | Body::Other => {
                !self.held.is_empty()
            }
            body => body.is_closer(),
        };
        closes && self.held.len() < MOST_HELD
    }

    fn fall_back(&mut self, seq: u64, out: &mut VecDeque<Step>) {
        let before = self.held.len();
        self.held.retain(|held| held.seq < Some(seq));
        let message = match before - self.held.len() {
            0 => format!(
                "the seq falls back from {} to {seq}; the rows on both sides were read in order",
                self.expected
            ),
            _ => format!(
                "a second process closed the turn at seq {seq} while it was still running; its rows were left out"
            ),
        };
        self.release(out);
        out.push_back(Step::Finding(FindingCode::SeqReused.saying(message)));
    }

    fn is_repeat(&self, seq: u64, event: &Event) -> bool {
        match self.seen.get((seq % REMEMBERED) as usize) {
            Some(seen) if seen.tag == tag(seq) => seen.digest == event.digest,
            // Too far back to be remembered: a new row would be the latest in time as well.
            _ => seq + REMEMBERED < self.count && event.time <= self.latest_time,
        }
    }

    fn remember(&mut self, seq: u64, event: &Event) {
        let slot = (seq % REMEMBERED) as usize;
        if slot >= self.seen.len() {
            self.seen.resize(slot + 1, Seen::default());
        }
        self.seen[slot] = Seen { tag: tag(seq), digest: event.digest };
        self.latest_time = self.latest_time.max(event.time);
        self.count += u64::from(event.span);
    }

    fn report_repeats(&mut self, out: &mut VecDeque<Step>) {
        if let Some((first, count)) = self.repeats.take() {
            let message =
                format!("{count} rows from seq {first} on were written twice; each was read once");
            out.push_back(Step::Finding(FindingCode::RepeatedRows.saying(message)));
        }
    }
}

fn tag(seq: u64) -> u32 {
    (seq as u32).wrapping_add(1)
}
