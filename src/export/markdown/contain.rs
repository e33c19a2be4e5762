//! Keeps a log's text in its place: no HTML, no image to fetch, no script link, no open fence.

use std::fmt::Write;
use std::ops::Range;

use pulldown_cmark::{Event, LinkType, Tag};

use crate::card::fence;
use crate::display::{one_line, safe};
use crate::export::prose::{LONGEST_PARSED, is_web_link, parser};
use crate::redact::is_escaped;

/// Escaping can change how the rest parses, so it is repeated. Text that has not settled by then
/// was made not to, and goes into a fence.
const MOST_ROUNDS: usize = 4;
/// How far back from a code span the start of a URL is looked for.
const LONGEST_URL: usize = 512;
/// Parses as a rule unless a fence is still open.
const PROBE: &str = "\n\n***\n";

/// A fenced block, and the blank line after it.
pub(super) fn fenced(out: &mut String, language: &str, text: &str) {
    let text = safe(text);
    let fence = fence(&text);
    out.extend([&fence, language, "\n", &text, "\n", &fence, "\n\n"]);
}

/// One line that is plain text both in Markdown and within an HTML element.
pub(super) fn inline(text: &str) -> String {
    let mut escaped = String::new();
    for c in one_line(text).chars() {
        match c {
            '<' => escaped.push_str("&lt;"),
            '&' => escaped.push_str("&amp;"),
            '[' | '`' | '\\' | '*' => drop(write!(escaped, "&#{};", u32::from(c))),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// Markdown that still renders, and the blank line after it. Each line gets the `prefix`.
pub(super) fn prose(out: &mut String, prefix: &str, original: &str) {
    if original.len() > LONGEST_PARSED {
        return fenced(out, "text", original);
    }
    let lines = safe(original);
    let mut text = String::with_capacity(lines.len() * 9 / 8);
    for line in lines.trim_end().trim_start_matches('\n').split('\n') {
        text.extend([if line.is_empty() { prefix.trim_end() } else { prefix }, line, "\n"]);
    }
    // Indented, it could go on with a list that the text before it ended in.
    if text.starts_with([' ', '\t']) {
        out.push_str("<!-- -->\n\n");
    }
    for _ in 0..MOST_ROUNDS {
        match escaped(&text) {
            Some(better) => text = better,
            None => return out.extend([&text, "\n"]),
        }
    }
    fenced(out, "text", original);
}

/// `None` if the text is harmless as it is.
fn escaped(text: &str) -> Option<String> {
    let holds = |fence| memchr::memmem::find(text.as_bytes(), fence).is_some();
    if memchr::memchr3(b'<', b'[', b']', text.as_bytes()).is_none()
        && !holds(b"```")
        && !holds(b"~~~")
    {
        return None;
    }
    let probed = format!("{text}{PROBE}");
    let events = parser(&probed).into_offset_iter();
    let definitions = events.reference_definitions().iter();
    let mut links: Vec<_> = definitions
        .filter(|(_, link)| is_script(&link.dest))
        .map(|(_, link)| link.span.start)
        .collect();
    let (mut literal, mut open_fence) = (Vec::<Range<usize>>::new(), None);
    // Code spans before this offset may pair up otherwise in GitHub's parser, so they are text.
    let (mut doubted_until, mut doubted) = (0, Vec::<Range<usize>>::new());
    for (event, span) in events {
        match event {
            Event::Code(_) if span.start < doubted_until || is_doubtful(&probed, span.clone()) => {
                if span.start >= doubted_until {
                    let paragraph = probed[span.end..].find("\n\n");
                    doubted_until = paragraph.map_or(probed.len(), |end| span.end + end);
                }
                doubted.push(span);
            }
            Event::Start(Tag::CodeBlock(_)) if span.end == probed.len() => {
                open_fence = Some(probed[span.clone()].trim_start());
                literal.push(span);
            }
            Event::Code(_) | Event::Start(Tag::CodeBlock(_)) => literal.push(span),
            Event::Start(Tag::Link { link_type: LinkType::Autolink, dest_url, .. })
                if is_web_link(&dest_url) =>
            {
                literal.push(span);
            }
            Event::Start(Tag::Link { dest_url, .. }) if is_script(&dest_url) => {
                links.push(span.start)
            }
            _ => {}
        }
    }
    literal.sort_by_key(|span| span.start);
    links.sort_unstable();

    let (mut result, mut done) = (String::new(), 0);
    for at in memchr::memchr3_iter(b'<', b'[', b']', text.as_bytes()) {
        if covers(&literal, at) {
            continue;
        }
        let (span, replacement) = match &text.as_bytes()[at..] {
            // An entity, since a bare URL just before it would swallow a backslash.
            [b'<', next, ..] if next.is_ascii_alphabetic() || b"/!?".contains(next) => {
                (at - usize::from(is_escaped(text, at))..at + 1, "&lt;")
            }
            [b'[', ..] if links.binary_search(&at).is_ok() || covers(&doubted, at) => {
                (at..at + 1, "&#91;")
            }
            [b'[', ..] if text[..at].ends_with('!') && !is_escaped(text, at - 1) => {
                (at - 1..at, "&#33;")
            }
            // Parsers differ on what is a link within a link.
            [b']', b'(', ..]
                if text[at + 2..]
                    .trim_start()
                    .get(..11)
                    .is_some_and(|start| start.eq_ignore_ascii_case("javascript:")) =>
            {
                (at + 1..at + 2, "&#40;")
            }
            _ => continue,
        };
        result.extend([&text[done..span.start], replacement]);
        done = span.end;
    }
    match open_fence {
        _ if done > 0 => Some(result + &text[done..]),
        Some(block) => {
            let mark = block.chars().next()?;
            let length = block.len() - block.trim_start_matches(mark).len();
            Some(format!("{text}{}\n", &block[..length]))
        }
        None => None,
    }
}

/// `spans` are in order.
fn covers(spans: &[Range<usize>], at: usize) -> bool {
    spans.get(spans.partition_point(|span| span.end <= at)).is_some_and(|span| span.start <= at)
}

/// A bare URL just before a code span takes in its backtick, and a table can part its lines.
fn is_doubtful(text: &str, code: Range<usize>) -> bool {
    let near = &text[text.ceil_char_boundary(code.start.saturating_sub(LONGEST_URL))..code.start];
    let word = near.rsplit([' ', '\n']).next().unwrap_or_default();
    text[code].contains('\n')
        || word.contains("://")
        || word.contains("www.")
        || word.len() >= LONGEST_URL
}

/// Any scheme but the web's. A path such as `src/cart.py:12` has none.
fn is_script(url: &str) -> bool {
    let scheme = url.split_once(':').map(|(scheme, _)| scheme);
    scheme.is_some_and(|scheme| !scheme.contains(['/', '.', '#', '?'])) && !is_web_link(url)
}
