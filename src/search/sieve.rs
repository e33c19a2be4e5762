//! Ruling a row out by its stored bytes, so that its text need not be unescaped.
//!
//! Every match of a pattern may have to contain some run of plain characters. JSON has one way to
//! hide such a character, `\u`, so a row with neither the run nor a `\u` cannot match.

use memchr::memmem::Finder;
use regex::bytes::Regex;
use regex_syntax::hir::{Class, Hir, HirKind};

/// A shorter run is in nearly every row.
const FEWEST_BYTES: usize = 3;
/// Enough for the cases of one letter. A wider class is slow to look for.
const WIDEST_CLASS: u32 = 4;

#[derive(Debug)]
pub(super) struct Sieve {
    run: Regex,
    escape: Finder<'static>,
}

impl Sieve {
    pub(super) fn new(pattern: &Hir) -> Option<Self> {
        let run = required(pattern).filter(|run| length(run) >= FEWEST_BYTES)?;
        Some(Self { run: Regex::new(&run.to_string()).ok()?, escape: Finder::new(br"\u") })
    }

    pub(super) fn may_match(&self, row: &[u8]) -> bool {
        self.run.is_match(row) || self.escape.find(row).is_some()
    }
}

/// Whether the character is stored as itself unless `\u` is used. U+FFFD also stands for bad bytes.
fn is_plain(c: char) -> bool {
    !matches!(c, '\0'..='\x1F' | '"' | '\\' | '/' | char::REPLACEMENT_CHARACTER)
}

fn length(run: &Hir) -> usize {
    run.properties().minimum_len().unwrap_or(0)
}

/// The longest pattern of plain characters that every match contains.
fn required(pattern: &Hir) -> Option<Hir> {
    match pattern.kind() {
        HirKind::Capture(group) => required(&group.sub),
        HirKind::Repetition(repeated) if repeated.min > 0 => required(&repeated.sub),
        HirKind::Alternation(choices) => {
            choices.iter().map(required).collect::<Option<_>>().map(Hir::alternation)
        }
        HirKind::Concat(parts) => longest_run(parts),
        HirKind::Literal(_) | HirKind::Class(_) => longest_run(std::slice::from_ref(pattern)),
        _ => None,
    }
}

fn longest_run(parts: &[Hir]) -> Option<Hir> {
    // One entry for each character of the sequence; `None` breaks a run.
    let mut characters = Vec::new();
    let mut candidates = Vec::new();
    for part in parts {
        match part.kind() {
            HirKind::Literal(literal) => characters.extend(
                std::str::from_utf8(&literal.0)
                    .ok()?
                    .chars()
                    .map(|c| is_plain(c).then(|| Hir::literal(c.to_string().into_bytes()))),
            ),
            HirKind::Class(Class::Unicode(class)) => {
                let width: u32 = class.iter().map(|range| range.len() as u32).sum();
                let plain = width <= WIDEST_CLASS
                    && class.iter().all(|range| (range.start()..=range.end()).all(is_plain));
                characters.push(plain.then(|| part.clone()));
            }
            HirKind::Class(_) => characters.push(None),
            _ => {
                characters.push(None);
                candidates.extend(required(part));
            }
        }
    }
    let runs = characters
        .split(Option::is_none)
        .map(|run| Hir::concat(run.iter().flatten().cloned().collect()));
    runs.chain(candidates).max_by_key(length)
}
