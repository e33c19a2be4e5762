//! Text, numbers and times, as every view shows them to people.

pub mod units;

use std::borrow::Cow;

/// Shows each control character, other than a line feed or tab, as a symbol, so that no text can
/// move the cursor, change colours or reorder what is around it.
pub fn safe(text: &str) -> Cow<'_, str> {
    const BLOCK: usize = 32;
    // The first bytes of all that is replaced. Whole blocks are tested so that this vectorises.
    let suspect = |byte: u8| {
        (byte < 0x20) & (byte != b'\n') & (byte != b'\t')
            | (byte == 0x7F)
            | (byte == 0xC2)
            | (byte == 0xE2)
    };
    let (mut result, mut done) = (String::new(), 0);
    for (start, block) in (0..).step_by(BLOCK).zip(text.as_bytes().chunks(BLOCK)) {
        if !block.iter().fold(false, |found, &byte| found | suspect(byte)) {
            continue;
        }
        for (at, _) in (start..).zip(block).filter(|&(_, &byte)| suspect(byte)) {
            let mut rest = text[at..].chars();
            let symbol = match rest.next() {
                Some('\r') if rest.as_str().starts_with('\n') => None,
                Some(c @ '\0'..='\x1F') => char::from_u32(0x2400 + u32::from(c)),
                Some('\x7F'..='\u{9F}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}') => {
                    Some(char::REPLACEMENT_CHARACTER)
                }
                _ => continue,
            };
            result.push_str(&text[done..at]);
            result.extend(symbol);
            done = text.len() - rest.as_str().len();
        }
    }
    if done == 0 { text.into() } else { (result + &text[done..]).into() }
}

/// As [`safe`], with each run of white space as one space.
pub fn one_line(text: &str) -> String {
    safe(&text.split_whitespace().collect::<Vec<_>>().join(" ")).into_owned()
}

/// The first `most` characters of a text on one line, and whether that is the text as it was.
pub fn headline(text: &str, most: usize) -> (String, bool) {
    let mut chars =
        text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let mut line: String = chars.by_ref().take(most).collect();
    line.extend(chars.next().map(|_| '…'));
    let is_whole = line == text.trim();
    (line, is_whole)
}
