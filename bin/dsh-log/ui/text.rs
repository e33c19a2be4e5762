//! Text from a log, made fit for a terminal.

use std::borrow::Cow;

use unicode_width::UnicodeWidthStr;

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

/// At most `width` columns of a line, with an ellipsis where the rest was.
pub fn clip(line: &str, width: usize) -> Cow<'_, str> {
    if line.width() <= width {
        return line.into();
    }
    // No character takes more than four bytes a column, marks aside; this keeps long lines cheap.
    let mut kept = &line[..line.floor_char_boundary(width.saturating_mul(4))];
    while !kept.is_empty() && kept.width() >= width {
        kept = &kept[..kept.floor_char_boundary(kept.len() - 1)];
    }
    format!("{}…", kept.trim_end()).into()
}

/// A line of ours, broken to fit.
pub fn wrap(line: &str, width: Option<usize>) -> Vec<Cow<'_, str>> {
    width.map_or_else(
        || vec![line.into()],
        |width| textwrap::wrap(line, textwrap::Options::new(width).subsequent_indent("  ")),
    )
}

/// A word that a shell takes as it is, for a command that the user may paste.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    let plain = |c: char| c.is_alphanumeric() || "-_./:@+".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''")).into()
    }
}

/// On a terminal, the first group of a UUID, which every command takes for the whole.
pub fn short_id(id: &str) -> &str {
    let bare = id.strip_prefix("session-").unwrap_or(id);
    let is_uuid =
        bare.len() == 36 && bare.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    if is_uuid && super::width().is_some() { &bare[..8] } else { id }
}
