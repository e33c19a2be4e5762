//! Values given to a name such as `password` or `API_KEY`, and telling them from code.

use std::ops::Range;

use super::is_escaped;
use super::name::{Hint, Name, SECRET_KEYS, is_among, is_constant};
use super::nearby::next_word;
use super::value::{
    JUDGED, digits, is_identifier, is_location, is_placeholder, looks_generated,
    mixes_letters_and_digits,
};

/// The end of a telling name, and what parts it from its value.
pub(super) const LEAD: &str = concat!(
    r"(?i)(?:pass(?:word|wd|phrase)?|pwd|secret|token|key(?:-data)?|credentials?|auth(?:orization)?",
    r"|_pw|(?-i:_SK|_KEYS|_TOKENS|_SECRETS|_PASSWORDS)|api_?keys",
    r"|(?u:密码|密钥))(?:_[a-z0-9]{1,12}|[0-9]{1,2})?",
    // A closing quote or bracket, and a type.
    r#"(?:\\*["']\]?|\*\*|`)?(?:: ?&?(?:str|string)\b)?"#,
    r#"(?:[ \t]*(?::=|=>|[:=]|(?u:[：是为]))(?:\*\*)?[ \t]*|\r?\n[ \t]+value: |["'], ?| is:? |[>( \t])"#,
);

/// Types, keywords and common variables, which stand where a value could.
const CODE_WORDS: &str = "any arraybuffer async await bool boolean buffer bytes config correct \
    data default disabled empty enabled expired false function hidden incorrect input int integer \
    invalid lambda missing nil none null number object optional params redacted required result \
    return str string text true uint8array undefined unknown unset value varchar wrong yield";
const CREDENTIAL_WORDS: [&str; 6] = ["pass", "pwd", "secret", "token", "key", "cred"];

/// How a name is joined to its value.
#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    /// `NAME=value`, `--name=value` or `--name value`, where nothing is an expression.
    Shell,
    /// A URL's query, or a connection string; this character ends the value.
    List(char),
    /// First on its line, as in YAML and INI, and in many a program.
    Setting,
    /// Within a line.
    Inline,
    /// `the password is value`.
    Prose,
}

/// A telling name in its place.
pub(super) struct Lead<'a> {
    before: &'a str,
    pub(super) name: Name<'a>,
    pub(super) separator: &'a str,
    pub(super) rest: &'a str,
}

/// Reads a match of [`LEAD`]. `None` if it can announce no credential.
pub(super) fn lead(text: &str, lead: Range<usize>) -> Option<Lead<'_>> {
    let in_name = |c: char| c.is_ascii_alphanumeric() || "_-密码钥".contains(c);
    let separator = text.get(lead.clone())?.trim_start_matches(in_name);
    let head = &text[text.ceil_char_boundary(lead.start.saturating_sub(128))..lead.start];
    let mut before = head.trim_end_matches(in_name);
    if before.ends_with('\\') && head[before.len()..].starts_with(['n', 't']) {
        before = &head[..=before.len()];
    }
    let mut name = &text[lead.start - (head.len() - before.len())..lead.end - separator.len()];
    let rest = &text[lead.end..];
    // Most matches are words of a sentence, and are dropped before the name is taken apart.
    if separator == " " && !takes_word(name, before) {
        let (word, _) = next_word(&rest[..rest.floor_char_boundary(JUDGED)]);
        if !mixes_letters_and_digits(word) {
            return None;
        }
    }
    // A bare `key` is seldom a credential, but it is in "API key" and in a URL's query.
    let word_before = before.strip_suffix(' ').and_then(|text| text.rsplit(|c| !in_name(c)).next());
    if name.eq_ignore_ascii_case("key")
        && (before.ends_with(['?', '&'])
            || word_before.is_some_and(|word| is_among(word, SECRET_KEYS)))
    {
        name = "token";
    }
    Some(Lead { before, name: Name::parse(name)?, separator, rest })
}

/// Whether a space is enough to give `name` a value, as in `--token x` and `ENV TOKEN x`.
fn takes_word(name: &str, before: &str) -> bool {
    let declarations = ["#define ", "ENV ", "setx ", "setenv ", "set -x ", "set -gx "];
    name.starts_with("--")
        || name == "aws_secret_access_key"
        || name == "requirepass" && (before.is_empty() || before.ends_with('\n'))
        || is_constant(name) && declarations.iter().any(|word| before.ends_with(word))
}

/// The credential that is plainly given to the name, as a span of the lead's `rest`.
pub(super) fn value(lead: &Lead<'_>) -> Option<Range<usize>> {
    let &Lead { before, name, separator, rest } = lead;
    let span = |value: &str, skipped| skipped..skipped + value.len();

    let is_spaced = separator.trim_start_matches(['\\', '"', '\'']) == " ";
    if is_spaced && !takes_word(name.text, before) || separator.ends_with('(') || separator == "\t"
    {
        return None;
    }
    if separator.ends_with('>') && !separator.contains('=') {
        let (value, after) = rest[..rest.floor_char_boundary(2 * JUDGED)].split_once('<')?;
        let is_element = after.strip_prefix('/')?.starts_with(name.text) || separator != ">";
        return (is_element && is_secret_literal(&name, value)).then(|| span(value, 0));
    }
    let literal = quoted(rest);
    if separator.contains(',') {
        // `getenv("API_KEY", "fallback")`, but not a list of names.
        let (value, skipped) = literal?;
        let call = before.strip_suffix(['"', '\''])?.trim_end().strip_suffix('(')?;
        let name = if call.ends_with("define") { name } else { Name { hint: Hint::Weak, ..name } };
        return is_secret_literal(&name, value).then(|| span(value, skipped));
    }
    let syntax = syntax(&name, before, separator);
    if let Some((value, skipped)) = literal {
        // In prose, backticks are as likely to hold the name of a variable.
        let is_secret = match rest.starts_with('`') || syntax == Syntax::Prose {
            true => is_secret_word(&name, value, "", Syntax::Prose),
            false => is_secret_literal(&name, value),
        };
        return is_secret.then(|| span(value, skipped));
    }
    // A quote that is never closed is one whose line was cut.
    let skipped = usize::from(rest.starts_with(['"', '\'']));
    let rest = &rest[skipped..];
    if rest.starts_with("[\"") || rest.starts_with("['") {
        return None;
    }
    let value = bare(&rest[..rest.floor_char_boundary(JUDGED)], syntax);
    is_secret_word(&name, value, &rest[value.len()..], syntax)
        .then(|| span(bare(rest, syntax), skipped))
}

fn syntax(name: &Name<'_>, before: &str, separator: &str) -> Syntax {
    let line = before.rsplit('\n').next().unwrap_or_default();
    let line = line.rsplit(r"\n").next().unwrap_or_default();
    match (line.trim_end().chars().last(), separator) {
        (Some('?' | '&'), "=") if !line.ends_with(' ') => Syntax::List('&'),
        (Some(';'), "=") if !is_constant(name.text) => Syntax::List(';'),
        (_, "=") if is_constant(name.text) => Syntax::Shell,
        (_, " ") if is_constant(name.text) && !line.contains("#define") => Syntax::Shell,
        (_, "=" | " ") if name.text.starts_with('-') => Syntax::Shell,
        // A property such as `spring.datasource.password`, but not an attribute.
        (Some('.'), "=") if !line.contains([' ', '(']) => Syntax::Setting,
        _ if separator.contains(" is") || separator.contains(['是', '为']) => Syntax::Prose,
        // Indentation, a bullet, a comment, a diff's sign or a line number.
        _ if !line.contains(|c: char| c.is_alphabetic() || "({".contains(c)) => Syntax::Setting,
        _ if is_constant(name.text) && separator == ": " => Syntax::Setting,
        _ => Syntax::Inline,
    }
}

/// The content of the string literal that `text` begins with, and its offset.
pub(super) fn quoted(text: &str) -> Option<(&str, usize)> {
    let unprefixed = text.strip_prefix(['b', 'r', 'u', 'f']).unwrap_or(text);
    let opening = unprefixed.trim_start_matches('\\');
    let triple = opening.strip_prefix("\"\"\"").or(opening.strip_prefix("'''"));
    let inner = triple.or(opening.strip_prefix(['"', '\'', '`']))?;
    // In JSON within a string, the quote comes with backslashes at both ends.
    let quote = &unprefixed[..unprefixed.len() - inner.len()];
    let window = &inner[..inner.floor_char_boundary(16 * JUDGED)];
    let end =
        window.match_indices(quote).map(|(end, _)| end).find(|&end| !is_escaped(window, end))?;
    let value = Some(&window[..end]).filter(|value| !value.contains('\n'))?;
    Some((value, text.len() - inner.len()))
}

fn bare(text: &str, syntax: Syntax) -> &str {
    let ends = |c: char| !c.is_ascii_graphic() || "\"'`\\".contains(c) || syntax == Syntax::List(c);
    let value = text.split(ends).next().unwrap_or_default();
    match syntax {
        Syntax::Shell => value.trim_end_matches([';', ',']),
        _ => value.trim_end_matches([',', ';', ')', '}', ']', '.', ':']),
    }
}

/// Whether a string literal given to `name` is a credential.
pub(super) fn is_secret_literal(name: &Name<'_>, value: &str) -> bool {
    // In `input("Password: ") + f("x")` the quote closes a string, and code follows.
    let is_code = value.starts_with([')', ',', ';', ' ']);
    let is_variable = is_constant(value) && value.contains('_') && digits(value) < 2;
    if is_code || is_variable || is_placeholder(value) || is_label(name, value) {
        return false;
    }
    let is_one_word = !value.contains(char::is_whitespace);
    match name.hint {
        Hint::Password => value.len() <= JUDGED,
        Hint::Secret => is_one_word && value.len() >= 6 && !is_location(value),
        Hint::Weak => is_one_word && looks_generated(value) && !is_location(value),
    }
}

/// A form's label or message, or the name once more.
fn is_label(name: &Name<'_>, value: &str) -> bool {
    let letters = |text: &str| text.to_lowercase().replace(['_', '-', ' '], "");
    let is_sentence = value.contains(' ')
        && (mentions_credential(value)
            || (value.starts_with(char::is_uppercase) && digits(value) == 0));
    is_sentence
        || value.contains("密码")
        || is_among(value, CODE_WORDS)
        || letters(name.text).ends_with(&letters(value)) && mentions_credential(value)
}

/// Whether a value without quotes is a credential, and not an expression. `after` follows it.
fn is_secret_word(name: &Name<'_>, value: &str, after: &str, syntax: Syntax) -> bool {
    if value.len() < 4 || !is_secret_literal(name, value) || is_location(value) {
        return false;
    }
    if matches!(syntax, Syntax::Shell | Syntax::List(_)) {
        // `--password for the database`, `--token TOKEN`, and `KEY=settings.key` in a program.
        let is_prose = name.text.starts_with('-') && after.starts_with(' ') && is_word(value);
        let is_code = is_expression(value, after)
            && (value.contains(['(', '[']) || mentions_credential(value));
        return !(is_code || value.starts_with('-') || is_prose && value.len() < 8);
    }
    let is_reference =
        value.starts_with(['&', '*', '!']) && digits(value) == 0 && !looks_generated(value);
    if is_reference || is_expression(value, after) || value.starts_with(['=', ':', '(', '>', '|']) {
        return false;
    }
    // The number of an enum's member or of a constant.
    if value.starts_with(|c: char| c.is_ascii_digit())
        && value.len() <= 12
        && after.starts_with([',', ';'])
    {
        return false;
    }
    let ends_line = after.is_empty()
        || after.starts_with(['\n', '\r', '\\'])
        || after.trim_start_matches(' ').starts_with(['#', '\n']);
    let is_setting = syntax == Syntax::Setting && ends_line;
    if !is_identifier(value) {
        let is_phrase =
            value.bytes().all(|byte| byte.is_ascii_alphabetic() || b"-/".contains(&byte));
        return is_setting || !is_phrase;
    }
    match digits(value) {
        _ if value.len() >= 16 && looks_generated(value) && !mentions_credential(value) => true,
        // `hashedPassword`, `user_input` and `SecretStr` are code; `swordfish` is not.
        0 => {
            let is_variable = CREDENTIAL_WORDS.iter().any(|word| value.starts_with(word));
            is_setting && is_word(value) && value.len() >= 6 && !is_variable
        }
        1 if mentions_credential(value) || value.contains('_') => false,
        // `secret: Base64String,` is a type, and `password=arg1)` a variable.
        _ => syntax == Syntax::Prose || !after.starts_with([',', ';', ')']) || digits(value) > 2,
    }
}

fn is_word(value: &str) -> bool {
    value.bytes().all(|byte| byte.is_ascii_lowercase())
}

/// A call, an index, a generic type or a path of attributes, unlike `Pa(ss12` and `Sup3r.Safe`.
pub(super) fn is_expression(value: &str, after: &str) -> bool {
    let value = value.trim_start_matches(['!', '@', '$', '&', '*']).trim_end_matches(['?', '!']);
    let head = value.split(['(', '[', '<', '{', ',', '|']).next().unwrap_or_default();
    let path = head.replace("->", ".").replace("::", ".").replace("?.", ".").replace("!.", ".");
    let mut parts = path.trim_end_matches('!').split('.');
    if !parts.clone().all(is_identifier) {
        return false;
    }
    let inner = &value[head.len()..];
    match inner.chars().next() {
        None => {
            parts.clone().count() > 1
                && parts
                    .all(|part| digits(part) == 0 && !looks_generated(part) || is_versioned(part))
        }
        Some(',' | '|') => digits(head) < 2,
        Some(_) => {
            let line =
                after[..after.floor_char_boundary(JUDGED)].lines().next().unwrap_or_default();
            let closes = |text: &str| text.contains([')', ']', '>', '}']);
            inner.ends_with(['(', '[', '{', '<'])
                || closes(inner)
                || closes(line)
                || line.ends_with([',', '('])
        }
    }
}

/// A name with a number as code has them: `oauth2`, `s3_client`, `base64`.
fn is_versioned(name: &str) -> bool {
    digits(name) <= 2 && !name.starts_with(char::is_uppercase) && !looks_generated(name)
}

pub(super) fn mentions_credential(value: &str) -> bool {
    let value = value.to_ascii_lowercase();
    CREDENTIAL_WORDS.iter().any(|word| value.contains(word))
}
