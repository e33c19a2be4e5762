//! Hiding credentials in text that is about to be shared.
//!
//! A credential is known by its shape, or by the name that it is assigned to. There is no test
//! of entropy alone: hashes and ids are as random as keys, and a transcript is full of them.

mod assignment;
mod command;
mod echoes;
mod entry;
mod escapes;
mod json;
mod name;
mod nearby;
mod private_key;
mod rules;
mod value;

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use echoes::Echoes;
use escapes::Unescaped;

use crate::json::hash;
pub(crate) use escapes::is_escaped;

/// What stands where a credential was.
const MARK: &str = "[REDACTED]";
/// How many levels of JSON within JSON strings are unwrapped. Deeper ones are searched as text.
const MOST_LEVELS: u8 = 4;

/// Replaces credentials with `[REDACTED]`. Use one for a whole document: a value that it has found
/// once is hidden wherever it comes again.
///
/// ```
/// let mut redactor = dsh_log::Redactor::default();
/// let mut text = format!("postgres://app:{}@db/shop", "x7".repeat(4));
/// redactor.redact(&mut text);
/// assert_eq!(text, "postgres://app:[REDACTED]@db/shop");
/// ```
#[derive(Default)]
pub struct Redactor {
    /// Hashes of the values that were hidden.
    hidden: HashSet<u64>,
    echoes: Echoes,
}

impl Redactor {
    /// How many different credentials have been hidden.
    pub fn count(&self) -> usize {
        self.hidden.len()
    }

    /// Hides the credentials in `text`. If it is JSON, it stays JSON.
    pub fn redact(&mut self, text: &mut String) {
        if let Some(redacted) = self.redacted(text, 0) {
            *text = redacted;
        }
    }

    /// As [`Self::redact`], for a title, which may end in the middle of a credential.
    pub(crate) fn redact_title(&mut self, title: &mut String) {
        // A fork's title has a counter after the cut.
        let stem = title.rsplit_once(" (").filter(|_| title.ends_with(')'));
        let stem = stem.map_or(title.as_str(), |(stem, _)| stem).trim_end_matches('…');
        let cut = self.echoes.kept().iter().find_map(|secret| {
            let shared = (3..=secret.len().min(stem.len())).rev();
            let start = shared.filter_map(|length| secret.get(..length)).find(|&start| {
                let before = stem.strip_suffix(start);
                before.is_some_and(|before| !before.ends_with(|c: char| c.is_ascii_alphabetic()))
            })?;
            Some((stem.len() - start.len()..stem.len(), hash(secret)))
        });
        if let Some((span, secret)) = cut {
            title.replace_range(span, MARK);
            self.hidden.insert(secret);
        }
        self.redact(title);
    }

    /// Learns the credentials of a text that is not shared, though parts of it may be.
    pub(crate) fn learn(&mut self, text: &str) {
        self.find(text);
    }

    /// Whether [`Self::swept`] can find anything.
    pub(crate) fn knows_any(&self) -> bool {
        self.echoes.can_find_any()
    }

    /// Finished Markdown, HTML or JSON, without the credentials that came before the place that
    /// named them. No markup is touched.
    pub(crate) fn swept<'a>(&mut self, text: &'a str) -> Cow<'a, str> {
        let spans = self
            .echoes
            .find(text)
            .filter(|span| !text[span.clone()].contains(['"', '\\', '<', '>', '`']));
        let edits = merged(spans.collect()).into_iter().map(|span| {
            self.hidden.insert(hash(&text[span.clone()]));
            // What seems its first letter may end an escape such as `\n`, which must not be split.
            (span.start - usize::from(is_escaped(text, span.start))..span.end, MARK)
        });
        spliced(text, edits).map_or(text.into(), Cow::Owned)
    }

    /// `None` if there is nothing to hide.
    fn redacted(&mut self, text: &str, level: u8) -> Option<String> {
        if level < MOST_LEVELS && json::is_document(text) {
            return self.redacted_json(text, level + 1);
        }
        let unescaped = Unescaped::new(text);
        let spans = self.find(unescaped.text());
        let edits = spans.into_iter().map(|span| {
            self.hidden.insert(hash(&unescaped.text()[span.clone()]));
            (unescaped.original(span), MARK)
        });
        spliced(text, edits)
    }

    /// Where the credentials are, in order and without overlap.
    fn find(&mut self, text: &str) -> Vec<Range<usize>> {
        let mut spans = rules::find(text);
        self.echoes.keep(spans.iter().map(|span| &text[span.clone()]));
        spans.extend(self.echoes.find(text));
        merged(spans)
    }
}

/// In order, with those that overlap made one.
fn merged(mut spans: Vec<Range<usize>>) -> Vec<Range<usize>> {
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|next, last| {
        let overlaps = next.start < last.end;
        if overlaps {
            last.end = last.end.max(next.end);
        }
        overlaps
    });
    spans
}

/// `text` with these spans replaced, or `None` if there are none. They must be in order.
fn spliced(
    text: &str,
    edits: impl IntoIterator<Item = (Range<usize>, impl AsRef<str>)>,
) -> Option<String> {
    let (mut result, mut done) = (None::<String>, 0);
    for (span, replacement) in edits {
        result.get_or_insert_default().extend([&text[done..span.start], replacement.as_ref()]);
        done = span.end;
    }
    result.map(|result| result + &text[done..])
}
