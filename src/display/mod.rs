//! Text, numbers and times, as every view shows them to people.

pub mod units;

use std::borrow::Cow;

/// Shows each control character, other than a line feed or tab, as a symbol, so that no text can
/// move the cursor, change colours or reorder what is around it.
pub fn safe(text: &str) -> Cow<'_, str> {
    // The first bytes of all that is replaced. Whole blocks are tested so that this vectorises.
    let suspect = |byte: u8| {
        (byte < 0x20) & (byte != b'\n') & (byte != b'\t')
            | (byte == 0x7F)
            | (byte == 0xC2)
            | (byte == 0xE2)
    };
    if !text
        .as_bytes()
        .chunks(64)
        .any(|block| block.iter().fold(false, |found, &byte| found | suspect(byte)))
    {
        return text.into();
    }
    let shown = |c: char| match c {
        '\n' | '\t' => c,
        '\0'..='\x1F' => {
            char::from_u32(0x2400 + u32::from(c)).unwrap_or(char::REPLACEMENT_CHARACTER)
        }
        '\x7F'..='\u{9F}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' => {
            char::REPLACEMENT_CHARACTER
        }
        _ => c,
    };
    text.replace("\r\n", "\n").chars().map(shown).collect()
}

/// As [`safe`], with each run of white space as one space.
pub fn one_line(text: &str) -> String {
    safe(&text.split_whitespace().collect::<Vec<_>>().join(" ")).into_owned()
}
