//! A log as one ordered stream of events and findings.

use std::collections::VecDeque;

use super::parse::{self, Parsed};
use super::{Event, Need, Sequencer};
use crate::json::Json;
use crate::log::{BOM, Chunk, Damage, DamageKind, Scan, Scanned, Source};
use crate::{Finding, FindingCode, Result};

pub(crate) enum Step {
    Event(Event),
    Finding(Finding),
}

/// What a worker makes of a chunk.
#[derive(Default)]
struct Parsing {
    events: Vec<Event>,
    lines: u64,
    headers: u64,
    /// The first line that is no event, counted within the chunk, and how many there are.
    bad: Option<(u64, u64)>,
    stray_whitespace: bool,
}

fn parse_chunk(chunk: Chunk<'_>, need: &Need) -> Parsing {
    let mut parsing = Parsing::default();
    for row in chunk.rows() {
        parsing.lines += 1;
        let json = row.json();
        parsing.stray_whitespace |= json.is_empty() || row.line.starts_with(BOM);
        // The parser checks only what it reads, which is too little for what may be garbage.
        if json.is_empty() || (chunk.suspect && Json::checked(json).is_none()) {
            continue;
        }
        match parse::row(json, need) {
            Parsed::Event(event) => parsing.events.push(event),
            Parsed::Header => parsing.headers += 1,
            Parsed::Bad => parsing.bad.get_or_insert((parsing.lines, 0)).1 += 1,
        }
    }
    parsing
}

/// How far a log has been read. It outlives [`Events`], so that a live log can be taken up again.
#[derive(Default)]
pub(crate) struct Position {
    sequencer: Sequencer,
    lines: u64,
    headers: u64,
    stray_whitespace: bool,
}

pub(crate) struct Events<'r> {
    scan: Scan<'r, Parsing>,
    position: Position,
    ready: VecDeque<Step>,
}

impl<'r> Events<'r> {
    pub(crate) fn new(source: Source<'r>, need: Need, position: Position) -> Self {
        let scan = Scan::new(source, move |chunk| parse_chunk(chunk, &need));
        Self { scan, position, ready: VecDeque::new() }
    }

    /// The offset to resume at, and the state to resume with.
    pub(crate) fn suspend(self) -> (u64, Position) {
        (self.scan.source().settled(), self.position)
    }

    fn take(&mut self, parsing: Parsing) {
        let (position, ready) = (&mut self.position, &mut self.ready);
        let mut report = |code: FindingCode, message: String| {
            ready.push_back(Step::Finding(code.saying(message)))
        };
        if let Some((line, count)) = parsing.bad {
            let line = position.lines + line;
            report(
                FindingCode::BadRow,
                match count {
                    1 => format!("line {line} is not an event, and was skipped"),
                    _ => format!(
                        "line {line} and {} more are not events, and were skipped",
                        count - 1
                    ),
                },
            );
        }
        if parsing.stray_whitespace && !std::mem::replace(&mut position.stray_whitespace, true) {
            report(
                FindingCode::StrayWhitespace,
                "a byte order mark or blank lines were skipped".to_owned(),
            );
        }
        if position.headers < 2 && position.headers + parsing.headers >= 2 {
            report(
                FindingCode::BadHeader,
                "a second header was skipped; were two logs joined?".to_owned(),
            );
        }
        position.lines += parsing.lines;
        position.headers += parsing.headers;
        for event in parsing.events {
            position.sequencer.push(event, ready);
        }
    }
}

impl Iterator for Events<'_> {
    type Item = Result<Step>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ready.is_empty() {
            match self.scan.next() {
                Some(Ok(Scanned::Rows(parsing))) => self.take(parsing),
                Some(Ok(Scanned::Damage(damage))) => {
                    self.ready.push_back(Step::Finding(damage.into()))
                }
                Some(Err(error)) => return Some(Err(error)),
                None => {
                    self.position.sequencer.flush(&mut self.ready);
                    break;
                }
            }
        }
        self.ready.pop_front().map(Ok)
    }
}

impl From<Damage> for Finding {
    fn from(Damage { kind, offset, length }: Damage) -> Self {
        use FindingCode::{BadFrame, StrayBytes, TornTail};
        let frame = |fault: &str| BadFrame.saying(format!("the frame at byte {offset} {fault}"));
        let skipped = |what: &str| {
            StrayBytes.saying(format!("{length} {what} at byte {offset} were skipped"))
        };
        match kind {
            DamageKind::TornFrame => TornTail.saying(format!(
                "the last write, at byte {offset}, is incomplete, as in a running or killed session"
            )),
            DamageKind::Unterminated => {
                TornTail.saying("the last row has no line end; it was read if it is whole")
            }
            DamageKind::BadChecksum => {
                frame("fails its checksum; its rows were read, but their text may be altered")
            }
            DamageKind::Overrun | DamageKind::BadFrame => {
                frame("is damaged; reading went on with the next sound one")
            }
            DamageKind::OversizeWindow => {
                frame("asks for a window over the limit of 128 MiB, and was read without")
            }
            DamageKind::SkippableFrame => skipped("bytes of a skippable frame"),
            DamageKind::Zeros => skipped("zero bytes"),
            DamageKind::StrayBytes => skipped("stray bytes"),
        }
    }
}
