//! Private keys in PEM form. A diff, `head` or `tail` may show only one end of a key.
//!
//! The armour lines stay, and code that merely names them is left alone.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// Longer than the longest key, with line numbers and indentation.
const REACH: usize = 24 << 10;
/// What may lie between two lines of a key: a line break, quotes, a line number, a file name.
const MOST_BETWEEN: usize = 48;

static KEY_LINE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("[A-Za-z0-9+/]{40,}={0,2}").expect("the pattern is valid"));

/// The key that follows a BEGIN line ending at `start`.
pub(super) fn after(text: &str, start: usize) -> Option<Range<usize>> {
    let window = &text[start..text.floor_char_boundary(start + REACH)];
    let (window, armour) = window.split_at(window.find("-----").unwrap_or(window.len()));
    // Between both armour lines, base64 is a key however short its lines are.
    let body = without_break(window);
    let body = body.trim_start().trim_start_matches(r"\n");
    let is_key = |c: char| c.is_ascii_alphanumeric() || c.is_whitespace() || "+/=\\".contains(c);
    if armour.starts_with("-----END")
        && body.split_whitespace().any(|line| line.len() >= 12)
        && body.chars().all(is_key)
    {
        let end = start + without_break(window).len();
        return Some(end - body.len()..end);
    }
    let mut lines = KEY_LINE.find_iter(window).map(|line| line.range());
    // An encrypted key has two lines of headers first.
    let mut key = lines.next().filter(|first| first.start < 256)?;
    if armour.starts_with("-----END") {
        key.end = key.end.max(without_break(window).len());
    } else {
        for line in lines {
            if line.start - key.end <= MOST_BETWEEN {
                key.end = line.end;
            }
        }
    }
    Some(start + key.start..start + key.end)
}

/// The key that comes before an END line starting at `end`.
pub(super) fn before(text: &str, end: usize) -> Option<Range<usize>> {
    let window = &text[text.ceil_char_boundary(end.saturating_sub(REACH))..end];
    let window = window.rsplit("-----").next().unwrap_or(window);
    let lines: Vec<_> = KEY_LINE.find_iter(window).map(|line| line.range()).collect();
    // The last line of a key can be short.
    let last = lines.last().filter(|last| window.len() - last.end <= 40 + 2 * MOST_BETWEEN)?;
    let start = lines.iter().rev().fold(last.start, |start, line| {
        if line.end + MOST_BETWEEN >= start { line.start } else { start }
    });
    let offset = end - window.len();
    Some(offset + start..offset + last.end.max(without_break(window).len()))
}

fn without_break(text: &str) -> &str {
    let text = text.trim_end();
    text.strip_suffix(r"\n").map_or(text, |text| text.trim_end_matches('\\'))
}
