//! Text from a log, made fit for a terminal.

use std::borrow::Cow;

pub use dsh_log::display::{one_line, safe};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// At most `width` columns of a line, with an ellipsis where the rest was.
pub fn clip(line: &str, width: usize) -> Cow<'_, str> {
    if line.width() <= width {
        return line.into();
    }
    let mut columns = 0;
    let beyond = line.find(|c: char| {
        columns += c.width().unwrap_or(1);
        columns >= width
    });
    // Some sequences, such as emoji, are wider than their characters.
    let mut kept = &line[..beyond.unwrap_or(line.len())];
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
