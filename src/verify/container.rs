//! The one pass over a file: frames and lines to examined rows, and what is wrong on the way.

use std::io::{Read, Write};

use super::defect::{Cure, Defect};
use super::examine::examine;
use super::header::{CURRENT, Header, Origin, is_header};
use super::lines::{Line, split};
use super::row::Row;
use super::{Code, Effect};
use crate::json::Tree;
use crate::log::{Chunk, Damage, DamageKind, Scan, Scanned, Source};
use crate::store::Encoding;
use crate::{Error, Progress, Result};

/// No row or frame with a message in it is shorter than this.
const LEAST_MESSAGE: u64 = 120;
/// Damaged places past this many are stepped over without a word each.
const MOST_DEFECTS: usize = 10_000;

/// Each damaged row costs memory, and a small file can expand to billions of them.
const MOST_DAMAGED: usize = 250_000;

/// A flag in a frame's header that zstd ignores and the harness does not.
const UNUSED_BIT: u8 = 0x10;

/// A log as it is stored.
pub(crate) struct Stored {
    pub(crate) header: Header,
    pub(crate) header_line: Option<Vec<u8>>,
    pub(crate) encoding: Encoding,
    pub(crate) rows: Vec<Row>,
    /// What is wrong with the frames and lines.
    pub(crate) defects: Vec<Defect>,
    /// The row before which the first line that is not a row lies.
    pub(super) first_bad_line: Option<usize>,
    /// The first row of a torn frame, which the harness treats as it does a raw log.
    pub(super) torn_from: Option<usize>,
    /// The first row that the harness does not see at all.
    pub(super) unseen_from: Option<usize>,
}

/// What a worker made of a chunk. Rows are counted from its start.
#[derive(Default)]
struct Examined {
    rows: Vec<Row>,
    defects: Vec<Defect>,
    bad_lines: usize,
    /// The first row and the offset of each frame with [`UNUSED_BIT`] set.
    flagged: Vec<(usize, u64)>,
    text: Vec<u8>,
    suspect: bool,
}

/// The header's line, and the start of a file's verdict; cheap enough for every log of a root.
pub(crate) fn open(source: &mut Source<'_>, origin: &Origin) -> Result<Stored> {
    let mut is_alone = None;
    let found = source.peek(|chunk| {
        is_alone.get_or_insert(chunk.offset == 0 && !chunk.suspect && chunk.rows().count() == 1);
        let first = chunk.rows().find_map(|row| split(row.line).rows().next())?;
        Some(is_header(first.into()).then(|| first.bytes().to_vec()))
    })?;
    let (header_line, encoding) = (found.flatten(), source.encoding());
    let mut defects = Vec::new();
    if header_line.is_some() && origin.name.is_some_and(|name| name.encoding != encoding) {
        let actual = if encoding == Encoding::Raw { "plain text" } else { "compressed" };
        defects.push(Defect::new(
            Code::WrongEncoding,
            format!("the file is {actual}, against its name"),
            Cure::Rewrite,
        ));
    } else if header_line.is_some() && encoding == Encoding::Zstd && is_alone == Some(false) {
        defects.push(Defect::new(
            Code::HeaderFrame,
            "the first frame is not exactly the header",
            Cure::Rewrite,
        ));
    }
    Ok(Stored {
        header: Header::read(header_line.as_deref(), origin),
        header_line,
        encoding,
        rows: Vec::new(),
        defects: defects.into_iter().map(|defect| defect.effect(Effect::Hidden)).collect(),
        first_bad_line: None,
        torn_from: None,
        unseen_from: None,
    })
}

/// Reads a whole log. `copy` is given each of its rows as a line.
pub(crate) fn read(
    input: impl Read,
    origin: &Origin,
    mut copy: Option<&mut dyn Write>,
    progress: &Progress,
) -> Result<Stored> {
    let mut source = Source::new(input)?;
    source.track(progress);
    let mut log = open(&mut source, origin)?;
    if log.header.version > CURRENT {
        return Ok(log);
    }
    let (header, is_raw, copies) =
        (log.header.clone(), log.encoding == Encoding::Raw, copy.is_some());
    let mut suspect = Suspect::default();
    let mut header_passed = log.header_line.is_none();
    let mut damaged = 0;
    for scanned in Scan::new(source, move |chunk| examine_chunk(chunk, &header, is_raw, copies)) {
        let mut examined = match scanned? {
            Scanned::Rows(examined) => examined,
            Scanned::Damage(damage) => {
                log.damage(damage, std::mem::take(&mut suspect));
                continue;
            }
        };
        let first = log.rows.len();
        // Repeats show in seqs that lag far behind the count of rows.
        let is_damaged = |row: &&Row| !row.defects.is_empty() || row.seq < Some(first as u64 / 2);
        damaged += examined.rows.iter().filter(is_damaged).count() + examined.bad_lines;
        if damaged > MOST_DAMAGED {
            return Err(Error::TooDamaged);
        }
        if examined.suspect {
            suspect.from.get_or_insert(first);
        }
        for mut defect in examined.defects {
            if defect.code == Code::BadHeader && !std::mem::replace(&mut header_passed, true) {
                continue;
            }
            defect.row = defect.row.map(|row| row + first);
            if examined.suspect {
                suspect.garbled = true;
            } else if log.defects.len() < MOST_DEFECTS || defect.lossy {
                log.first_bad_line = log.first_bad_line.or(defect.row);
                let is_header = defect.byte == Some(0) || !header_passed;
                let effect = if is_header { Effect::Hidden } else { Effect::Refused };
                log.defects.push(Defect { code: Code::BadLine, effect, ..defect });
            }
        }
        for (row, byte) in
            examined.flagged.into_iter().take(MOST_DEFECTS.saturating_sub(log.defects.len()))
        {
            let defect =
                Defect::new(Code::BadFrame, "a frame has a reserved bit set", Cure::Rewrite);
            log.defects.push(Defect { byte: Some(byte), ..defect.at(first + row) });
        }
        log.rows.append(&mut examined.rows);
        if let Some(copy) = &mut copy {
            copy.write_all(&examined.text)?;
        }
    }
    log.finish();
    Ok(log)
}

fn examine_chunk(chunk: Chunk<'_>, header: &Header, is_raw: bool, copies: bool) -> Examined {
    let mut examined = Examined { suspect: chunk.suspect, ..Examined::default() };
    let mut tree = Tree::default();
    for frame in chunk.frames() {
        let mut byte = frame.offset;
        if frame
            .stored()
            .and_then(|stored| stored.get(4))
            .is_some_and(|flags| flags & UNUSED_BIT != 0)
        {
            examined.flagged.push((examined.rows.len(), byte));
        }
        for stored in frame.rows() {
            examined.take(stored.line, byte, header, &mut tree, copies);
            if examined.bad_lines > MOST_DAMAGED {
                return examined;
            }
            byte += if is_raw { stored.line.len() as u64 } else { 0 };
        }
    }
    examined
}

impl Examined {
    fn take<'a>(
        &mut self,
        stored: &'a [u8],
        byte: u64,
        header: &Header,
        tree: &mut Tree<'a>,
        copies: bool,
    ) {
        let line = split(stored);
        if let Line::Flawed { what, garbage, .. } = line {
            self.bad_line(Code::BadLine, what, byte, garbage as u64 >= LEAST_MESSAGE);
        }
        for text in line.rows() {
            let row = examine(text, header, tree);
            if row.seq.is_none() && is_header(text.into()) {
                self.bad_line(
                    Code::BadHeader,
                    "a second header lies among the events",
                    byte,
                    false,
                );
                continue;
            }
            self.rows.push(Row { byte, ..row });
            if copies {
                let whole = stored.strip_suffix(b"\n").filter(|_| matches!(line, Line::Row(_)));
                self.text.extend_from_slice(whole.unwrap_or(text.bytes()));
                self.text.push(b'\n');
            }
        }
    }

    fn bad_line(&mut self, code: Code, message: &str, byte: u64, lossy: bool) {
        self.bad_lines += 1;
        if self.defects.len() < MOST_DEFECTS || lossy {
            let defect = Defect::new(code, message, Cure::Rewrite).at(self.rows.len()).lossy(lossy);
            self.defects.push(Defect { byte: Some(byte), ..defect });
        }
    }
}

/// The text that came out of damage that is yet to be reported.
#[derive(Default)]
struct Suspect {
    from: Option<usize>,
    garbled: bool,
}

impl Stored {
    /// For input that nothing else marks as a session's.
    pub(super) fn must_be_a_log(&self) -> Result<()> {
        match self.defects.iter().any(|defect| defect.code == Code::EmptyLog) {
            true => Err(Error::NotALog("it holds neither a header nor an event")),
            false => Ok(()),
        }
    }

    fn damage(&mut self, Damage { kind, offset, length }: Damage, suspect: Suspect) {
        let row = suspect.from.unwrap_or(self.rows.len());
        let is_long = length >= LEAST_MESSAGE;
        let (code, message, lossy) = match kind {
            DamageKind::TornFrame => {
                self.torn_from = Some(row);
                (
                    Code::TornTail,
                    "the last frame is cut short, as in a live or crashed session".into(),
                    false,
                )
            }
            DamageKind::Unterminated if self.encoding == Encoding::Raw => {
                self.unseen_from.get_or_insert(row);
                (
                    Code::TornTail,
                    "the last line has no line feed, so the harness leaves it out".into(),
                    false,
                )
            }
            DamageKind::Unterminated => {
                (Code::TornRow, "the last whole frame ends inside a row".into(), false)
            }
            DamageKind::Overrun => {
                self.unseen_from.get_or_insert(row);
                (Code::BadFrame, "a frame claims to run past the end of the file".into(), true)
            }
            DamageKind::BadChecksum => (
                Code::BadChecksum,
                "a frame fails its checksum, so its text may be altered".into(),
                suspect.garbled,
            ),
            DamageKind::BadFrame => {
                (Code::BadFrame, format!("a frame of {length} bytes does not decode"), true)
            }
            DamageKind::OversizeWindow => {
                (Code::BadFrame, "a frame asks for an impossible window".into(), false)
            }
            DamageKind::SkippableFrame => {
                (Code::StrayBytes, "the harness does not allow a skippable frame".into(), false)
            }
            DamageKind::Zeros => (
                Code::StrayBytes,
                format!("{length} zero bytes lie where a frame should start"),
                false,
            ),
            DamageKind::StrayBytes => (
                Code::StrayBytes,
                format!("{length} stray bytes lie where a frame should start"),
                is_long,
            ),
        };
        let effect = match code {
            Code::TornTail => Effect::Harmless,
            _ if offset == 0 => Effect::Hidden,
            _ if self.unseen_from.is_some() => Effect::Discarded,
            _ => Effect::Refused,
        };
        if self.defects.len() < MOST_DEFECTS || lossy && self.defects.len() < MOST_DAMAGED {
            let defect = Defect::new(code, message, Cure::Rewrite)
                .at(self.rows.len())
                .effect(effect)
                .lossy(lossy);
            self.defects.push(Defect { byte: Some(offset), ..defect });
        }
    }

    fn finish(&mut self) {
        // Where rows follow, their seqs tell whether any are missing.
        for defect in &mut self.defects {
            defect.lossy &= defect.row == Some(self.rows.len());
        }
        // The harness wants the header whole, with its line feed.
        let header_is_torn =
            |defect: &Defect| defect.code == Code::TornTail && defect.byte == Some(0);
        self.defects
            .iter_mut()
            .filter(|defect| header_is_torn(defect))
            .for_each(|defect| defect.effect = Effect::Hidden);
        if self.header_line.is_none() && self.rows.iter().all(|row| row.seq.is_none()) {
            let message = "the file holds neither a header nor an event; only a backup can bring the session back";
            self.defects =
                vec![Defect::new(Code::EmptyLog, message, Cure::Impossible).effect(Effect::Hidden)];
            self.header.defects.clear();
            self.rows.clear();
        }
    }
}
