//! Seeing through what splits or disguises a credential: colour codes, and needless JSON escapes.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:\x1b|\\u001[bB])\[[0-9;:]*[mK]|\\u00[2-7][0-9a-fA-F]|\\/")
        .expect("the pattern is valid")
});

/// A text as it reads, with the way back to how it is written.
pub(super) struct Unescaped<'a> {
    text: Cow<'a, str>,
    /// For each escape, the offsets just after it: in `text`, and in the original.
    ends: Vec<(usize, usize)>,
}

impl<'a> Unescaped<'a> {
    pub(super) fn new(original: &'a str) -> Self {
        let (mut text, mut ends, mut done) = (String::new(), Vec::new(), 0);
        for escape in ESCAPE.find_iter(original) {
            text.push_str(&original[done..escape.start()]);
            text.extend(match escape.as_str() {
                r"\/" => Some('/'),
                other => other
                    .strip_prefix(r"\u")
                    .and_then(|hex| u8::from_str_radix(hex, 16).ok())
                    .map(char::from),
            });
            done = escape.end();
            ends.push((text.len(), done));
        }
        let text =
            if ends.is_empty() { original.into() } else { (text + &original[done..]).into() };
        Self { text, ends }
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    /// Where a span of [`Self::text`] is in the original.
    pub(super) fn original(&self, span: Range<usize>) -> Range<usize> {
        let place = |at: usize| {
            let passed = &self.ends[..self.ends.partition_point(|&(end, _)| end <= at)];
            passed.last().map_or(at, |(end, original)| original + (at - end))
        };
        place(span.start)..place(span.end)
    }
}

/// Whether a backslash escapes the character at `at`.
pub(crate) fn is_escaped(text: &str, at: usize) -> bool {
    text[..at].bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1
}
