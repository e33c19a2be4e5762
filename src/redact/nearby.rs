//! Credentials that stand near a telling name without being plainly its value: in a call, a list,
//! a fallback or a column. So much else stands there that most must look random to count.

use std::ops::Range;

use super::assignment::{Lead, is_expression, is_secret_literal, mentions_credential, quoted};
use super::name::{Hint, Name, is_among};
use super::value::{JUDGED, is_digest_or_id, is_random};

/// How much of an expression is read.
const REACH: usize = 1024;
const MOST_LINES: usize = 6;
/// Code with one of these words is given an id or a hash, not the credential.
const LOOKUPS: [&str; 9] = ["get", "find", "fetch", "load", "read", "look", "hash", "sha", "id"];

/// The credentials that `lead` announces, as spans of its `rest`.
pub(super) fn values(lead: &Lead<'_>) -> Vec<Range<usize>> {
    let Lead { name, separator, .. } = lead;
    let rest = &lead.rest[..lead.rest.floor_char_boundary(REACH)];
    let span = match *separator {
        " " | "\t" => word(lead, rest),
        "\" " | "' " | "\\\" " if !rest.starts_with('{') => attribute(name, rest),
        "\" " | "(" => return literals(name, rest, *separator == "("),
        _ if !separator.contains([':', '=']) || rest.starts_with(':') => None,
        _ if rest.starts_with(['|', '>']) => block(name, rest),
        _ if rest.trim_start_matches(['"', '\'']).starts_with("${") => fallback(name, rest),
        _ => return literals(name, rest, false),
    };
    span.into_iter().collect()
}

/// The word after white space in `text`, without its quotes, and its offset.
pub(super) fn next_word(text: &str) -> (&str, usize) {
    let rest = text.trim_start_matches([' ', '\t']);
    let ends = |c: char| !c.is_ascii_graphic() || "\"'`\\".contains(c);
    let (word, skipped) = quoted(rest).unwrap_or_else(|| {
        (rest.split(ends).next().unwrap_or_default().trim_end_matches([',', ';', '.']), 0)
    });
    (word, text.len() - rest.len() + skipped)
}

/// `secret_key   value`
fn word(lead: &Lead<'_>, rest: &str) -> Option<Range<usize>> {
    let (value, start) = next_word(rest);
    let end = start + value.len();
    // A sentence can go on from "token" to a commit or a request's id.
    let is_prose =
        lead.separator == " " && start == 0 && lead.name.text.chars().all(char::is_alphabetic);
    let is_other = is_prose && is_digest_or_id(value) && lead.name.text != "requirepass"
        || value.trim_end_matches('=').contains('=')
        || is_expression(value, &rest[end..]);
    (!is_other && is_credential(&lead.name, value)).then_some(start..end)
}

/// `<property name="password" value="value"/>`
fn attribute(name: &Name<'_>, rest: &str) -> Option<Range<usize>> {
    let start = rest.split(['<', '>']).next()?.find("value=")? + "value=".len();
    let (value, skipped) = quoted(&rest[start..])?;
    is_secret_literal(name, value).then(|| start + skipped..start + skipped + value.len())
}

/// The first line of a YAML block, if it is one word.
fn block(name: &Name<'_>, rest: &str) -> Option<Range<usize>> {
    let body = rest.trim_start_matches(['|', '>', '-', '+', '\r']).strip_prefix('\n')?;
    let value = body.lines().next()?.trim();
    let start = rest.len() - body.trim_start().len();
    let is_word = !value.contains(char::is_whitespace) && !value.ends_with(':');
    (is_word && is_secret_literal(name, value)).then(|| start..start + value.len())
}

/// `${VARIABLE:-value}`
fn fallback(name: &Name<'_>, rest: &str) -> Option<Range<usize>> {
    let (inner, _) = rest.split_once('}')?;
    let (_, value) = inner.split_once(':').filter(|_| !inner.contains([' ', '\n']))?;
    let value = value.strip_prefix(['-', '=']).unwrap_or(value);
    (!value.starts_with(['?', '+']) && is_secret_literal(name, value))
        .then(|| inner.len() - value.len()..inner.len())
}

/// The random string literals of the expression, or the arguments, that `code` begins with.
fn literals(name: &Name<'_>, code: &str, is_call: bool) -> Vec<Range<usize>> {
    let (mut spans, mut at, mut lines) = (Vec::new(), 0, 0);
    let mut depth = usize::from(is_call);
    while let Some(&byte) = code.as_bytes().get(at) {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' if depth > usize::from(is_call) => depth -= 1,
            b'\n' if depth > 0 && lines < MOST_LINES => lines += 1,
            b',' if depth > 0 => {}
            b')' | b']' | b'}' | b'\n' | b',' | b';' => break,
            b'"' | b'\'' | b'\\' => match quoted(&code[at..]) {
                Some((value, skipped)) => {
                    let span = at + skipped..at + skipped + value.len();
                    if is_credential(name, value) && is_operand(name, &code[..at], value) {
                        spans.push(span.clone());
                        lines = 0;
                    }
                    // The closing quote is as long as the opening one.
                    at = span.end + skipped - 1;
                }
                None => break,
            },
            _ => {}
        }
        at += 1;
    }
    spans
}

/// Whether a literal after `code` can become the value, unlike an index or another field.
fn is_operand(name: &Name<'_>, code: &str, value: &str) -> bool {
    let in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let code = code.trim_end();
    let is_index = code.strip_suffix('[').is_some_and(|code| code.ends_with(in_name));
    let field = code
        .strip_suffix(['=', ':'])
        .and_then(|code| code.trim_end_matches([' ', '"', '\'']).rsplit(|c| !in_name(c)).next());
    let is_looked_up = || {
        let code = format!("{} {code}", name.text).to_ascii_lowercase();
        name.hint == Hint::Weak || LOOKUPS.iter().any(|word| code.contains(word))
    };
    !is_index
        && field.is_none_or(|field| field.is_empty() || is_among(field, "default value str"))
        && !(is_digest_or_id(value) && is_looked_up())
}

fn is_credential(name: &Name<'_>, value: &str) -> bool {
    value.len() <= JUDGED
        && is_random(value)
        && !(value.starts_with("0x") && value.len() <= 18)
        && is_secret_literal(name, value)
        && (name.hint == Hint::Password || !mentions_credential(value) || value.len() >= 32)
}
