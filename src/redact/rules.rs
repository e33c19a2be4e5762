//! The shapes of credentials, and the words that announce one. One pass finds them all.
//!
//! Each pattern either is the credential or ends just before it. What follows is examined within
//! a fixed reach, so the time stays linear in the text.

use std::ops::Range;
use std::sync::LazyLock;

use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use regex_automata::{Anchored, Input};

use super::value::{is_placeholder, mixes_letters_and_digits};
use super::{assignment, command, nearby, private_key};

/// How far a password is looked for after the words that announce it.
const REACH: usize = 512;

#[derive(Clone, Copy)]
enum Rule {
    /// A vendor's prefix that nothing else has.
    Token,
    /// A prefix that words and identifiers can have too.
    LikelyToken,
    WebToken,
    /// Group 1 is the credential.
    Captured,
    KeyBegins,
    KeyEnds,
    UrlPassword,
    Cookies,
    Command,
    /// The address that follows `user:password` in a Go connection string.
    Address,
    Assignment,
}

const RULES: &[(Rule, &str)] = &[
    (Rule::LikelyToken, r"(?:sk|rk|xai|pplx|tvly)-[\w-]{20,}"),
    (Rule::LikelyToken, r"(?:hf|npm|gsk|r8|ntn|sbp|lin_api|whsec)_[A-Za-z0-9]{28,}"),
    (Rule::LikelyToken, r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b"),
    (Rule::LikelyToken, r"(?:LTAI|AKID|AKLT)[A-Za-z0-9]{12,}"),
    (Rule::LikelyToken, r"AIza[\w-]{30,}"),
    (Rule::LikelyToken, r"SG\.[\w-]{16,24}\.[\w-]{30,}"),
    (Rule::Token, r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{22,}|gl(?:pat|ptt|rt|dt)-[\w-]{20,}"),
    (Rule::Token, r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}"),
    (Rule::Token, r"(?:xox[abeoprs]|xapp)-[0-9][A-Za-z0-9-]{9,}"),
    (Rule::Token, r"(?:ya29\.|GOCSPX-|pypi-AgE|dckr_pat_|do[opr]_v1_|hv[sb]\.|glsa_)[\w-]{20,}"),
    (
        Rule::Token,
        r"shp(?:at|ca|pa|ss)_[0-9a-f]{32}|dapi[0-9a-f]{32}|AGE-SECRET-KEY-1[A-Z0-9]{50,}",
    ),
    (Rule::Token, r":AA[\w-]{33}\b"),
    (Rule::WebToken, r"eyJ[\w-]{10,}(?:\.[\w-]*)*"),
    (Rule::Captured, r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{20,})"),
    (Rule::Captured, r"/api/webhooks/[0-9]{1,24}/([\w-]{30,})"),
    (Rule::Captured, r"(?:/bot/v2/hook/|/webhook/send\?key=)([\w-]{30,})"),
    (Rule::Captured, r"[?&](?i:sig|signature|x-amz-signature|x-goog-signature)=([\w%+/=-]{20,})"),
    (Rule::Captured, r"(?:Bearer|bearer|BEARER) +([\w.~+/-]{16,}=*)"),
    (
        Rule::Captured,
        r#"(?i)authorization\\*["']?[ \t]*[:=,][ \t]*\\*["']?(?:basic|bearer|token|bot|apikey) +([\w.~+/-]{6,}=*)"#,
    ),
    (Rule::Captured, r#" (?:-u ?|--user[ =])["']?[\w.@-]{1,64}:([^\s"'\\]{4,})"#),
    (Rule::Captured, r#"sshpass -p ?["']?([^\s"']+)"#),
    (Rule::Captured, r"\blogin[ \t]+\S{1,64}\s+password[ \t]+(\S{6,})"),
    (
        Rule::Captured,
        r"(?:IDENTIFIED BY|' identified by|(?i:(?:with|encrypted|login) password)) '([^'\n]{1,128})'",
    ),
    (Rule::KeyBegins, r"-----BEGIN [A-Z0-9 ]{0,16}PRIVATE KEY(?: BLOCK)?-----"),
    (Rule::KeyEnds, r"-----END [A-Z0-9 ]{0,16}PRIVATE KEY"),
    (Rule::UrlPassword, r"://"),
    (Rule::Cookies, r#"(?i)cookie\\*["']?: "#),
    (Rule::Captured, r#"-pass(?:in|out|word)? ["']?pass:([^\s"'\\]+)"#),
    (Rule::Captured, r#"jdbc:oracle:[a-z]{3,4}:\w{1,32}/([!#-&(-?A-~]{1,64})@"#),
    (Rule::Address, r"@(?:tcp|unix)\("),
    (Rule::Command, command::PROGRAM),
    (Rule::Assignment, assignment::LEAD),
];

static PATTERNS: LazyLock<Regex> = LazyLock::new(|| {
    let patterns: Vec<_> = RULES.iter().map(|(_, pattern)| pattern).collect();
    Regex::builder()
        .syntax(syntax::Config::new().unicode(false).utf8(false))
        .configure(Regex::config().utf8_empty(false).auto_prefilter(false))
        .build_many(&patterns)
        .expect("the patterns are valid")
});

/// The credentials in `text`. They may overlap.
pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    let (mut spans, mut at) = (Vec::new(), 0);
    // The search goes on from the lead of these, as other credentials can lie in between.
    let mut distant = Vec::new();
    while let Some(found) = PATTERNS.search(&Input::new(text).range(at..)) {
        let (span, before) = (found.range(), spans.len());
        let matched = text.get(span.clone()).unwrap_or_default();
        match RULES[found.pattern()].0 {
            Rule::Token => spans.push(span),
            Rule::LikelyToken if starts_word(text, span.start) && has_random_part(matched) => {
                spans.push(span);
            }
            Rule::WebToken if matched.split('.').filter(|part| !part.is_empty()).count() > 2 => {
                spans.push(span.start..span.start + matched.trim_end_matches('.').len());
            }
            Rule::LikelyToken | Rule::WebToken => {}
            Rule::Captured => spans.extend(captured(text, found)),
            Rule::KeyBegins => spans.extend(private_key::after(text, span.end)),
            Rule::KeyEnds => spans.extend(private_key::before(text, span.start)),
            Rule::UrlPassword => spans.extend(url_password(text, span.end)),
            Rule::Cookies => spans.extend(cookies(text, span.end)),
            Rule::Address => spans.extend(password_before(text, span.start)),
            Rule::Command => {
                let password = command::password(until(text, span.start, |_| false));
                distant.extend(password.map(shifted(span.start)));
            }
            Rule::Assignment => {
                if let Some(lead) = assignment::lead(text, span.clone()) {
                    match assignment::value(&lead) {
                        Some(value) => spans.push(shifted(span.end)(value)),
                        None => {
                            distant.extend(nearby::values(&lead).into_iter().map(shifted(span.end)))
                        }
                    }
                }
            }
        }
        at = spans[before..].iter().fold(found.end(), |at, span| at.max(span.end));
    }
    spans.append(&mut distant);
    spans
}

fn shifted(by: usize) -> impl Fn(Range<usize>) -> Range<usize> {
    move |span| by + span.start..by + span.end
}

/// An escape such as `\n` or `%3D` ends in a letter or digit, but is no part of a word.
fn starts_word(text: &str, at: usize) -> bool {
    match text.as_bytes()[..at] {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
        [] => true,
    }
}

/// Unlike `sk-learn-style-estimator-v2`, a key has a long part that is no word.
fn has_random_part(token: &str) -> bool {
    let is_word = |part: &str| part.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
    let mut parts = token.split(['-', '_', '.']).skip(usize::from(token.contains('-')));
    let is_generated = parts.any(|part| part.len() >= 24 || (part.len() >= 8 && !is_word(part)));
    is_generated && !is_placeholder(token)
}

fn captured(text: &str, found: regex_automata::Match) -> Option<Range<usize>> {
    let mut groups = PATTERNS.create_captures();
    let input = Input::new(text).range(found.range()).anchored(Anchored::Pattern(found.pattern()));
    PATTERNS.search_captures(&input, &mut groups);
    let span = groups.get_group(1)?.range();
    let (lead, value) = (text.get(found.start()..span.start)?, text.get(span.clone())?);
    let is_ordinary = match lead.trim().to_ascii_lowercase().as_str() {
        // Prose: "bearer token-authentication".
        "bearer" => !has_random_part(value),
        // `docker run -u 1000:1000`, `-u www-data:www-data`, `git push -u main:main`, `date -u`.
        lead if lead.trim_start_matches('-').starts_with('u') => {
            let line = &text[text.ceil_char_boundary(span.start.saturating_sub(REACH))..span.start];
            !line.contains("curl") || value.starts_with("//")
        }
        _ => false,
    };
    (!is_ordinary && !is_placeholder(value)).then_some(span)
}

/// What follows `start`, up to a character that `ends` it, or as far as [`REACH`].
fn until(text: &str, start: usize, ends: impl Fn(char) -> bool) -> &str {
    let window = &text[start..text.floor_char_boundary(start + REACH)];
    window.split(ends).next().unwrap_or_default()
}

/// People leave `@`, `/` and `#` in passwords unescaped, so the URL is not parsed strictly.
fn url_password(text: &str, start: usize) -> Option<Range<usize>> {
    let url = until(text, start, |c| c.is_whitespace() || "\"'`<>\\".contains(c));
    let url = url.split("://").next()?;
    let authority = url.split('/').next()?;
    let Some((user, _)) = authority.split_once(':') else {
        let (token, _) = authority.split_once('@')?;
        let is_token = token.len() >= 20 && mixes_letters_and_digits(token);
        return (is_token && !token.contains(['.', '?'])).then(|| start..start + token.len());
    };
    let rest = &url[user.len() + 1..];
    let first_at = rest.find('@')?;
    let host_end = rest[first_at..].find(['/', '?']).map_or(rest.len(), |end| first_at + end);
    let password = &rest[..rest[..host_end].rfind('@')?];
    let after_port = password.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_port = after_port.len() < password.len() && after_port.starts_with(['/', '?', '#', ',']);
    // `docker://image:tag@sha256:…`, `http://[::1]/a@b`
    let is_other = rest[password.len()..].starts_with("@sha256:") || user.contains(['[', '?']);
    let start = start + user.len() + 1;
    (!is_port && !is_other && !is_placeholder(password)).then(|| start..start + password.len())
}

fn cookies(text: &str, start: usize) -> impl Iterator<Item = Range<usize>> {
    let mut end = start;
    // A header can be longer than the reach, so each cookie is looked at in turn.
    std::iter::from_fn(move || {
        let rest = text.get(end..)?;
        let start = end + rest.len() - rest.trim_start_matches([' ', '"', '\'']).len();
        let rest = &text[start..];
        let ends = |c: char| c.is_whitespace() || ";\"'\\".contains(c);
        let (name, value) = rest.split(ends).next()?.split_once('=')?;
        let span = start + name.len() + 1..start + name.len() + 1 + value.len();
        end = if text[span.end..].starts_with(';') { span.end + 1 } else { usize::MAX };
        Some(span)
    })
    .filter(|span| span.len() >= 12 && mixes_letters_and_digits(&text[span.clone()]))
    .filter(|span| !is_placeholder(&text[span.clone()]))
}

/// The password of a `user:password` that ends at `end`.
fn password_before(text: &str, end: usize) -> Option<Range<usize>> {
    let window = &text[text.ceil_char_boundary(end.saturating_sub(REACH))..end];
    let word = window.rsplit(|c: char| c.is_whitespace() || "\"'`".contains(c)).next()?;
    let (_, password) = word.rsplit("://").next()?.split_once(':')?;
    (!is_placeholder(password)).then(|| end - password.len()..end)
}
