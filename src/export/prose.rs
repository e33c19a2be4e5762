//! What the Markdown of a prompt or reply is allowed to be, in every format that shows it.

use pulldown_cmark::{Options, Parser};

/// Parsing can take fifty times a text's size in memory, so a longer one is shown as it is.
pub(super) const LONGEST_PARSED: usize = 4 << 20;

/// CommonMark, with the parts of GitHub's dialect that models write.
pub(super) fn parser(text: &str) -> Parser<'_> {
    let dialect =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    Parser::new_ext(text, dialect)
}

/// Whether following the link can do no more than open a web page or a mail.
pub(super) fn is_web_link(url: &str) -> bool {
    let starts = |scheme: &str| {
        url.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme))
    };
    ["https://", "http://", "mailto:"].into_iter().any(starts)
}
