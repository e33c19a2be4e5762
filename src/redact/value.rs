//! What a value looks like, whatever its name.

use std::sync::LazyLock;

use regex::Regex;

use super::name::{is_among, is_constant};

/// How much of a value is judged.
pub(super) const JUDGED: usize = 256;

pub(super) fn digits(value: &str) -> usize {
    value.bytes().filter(u8::is_ascii_digit).count()
}

pub(super) fn mixes_letters_and_digits(value: &str) -> bool {
    digits(value) > 0 && value.contains(char::is_alphabetic)
}

pub(super) fn is_identifier(value: &str) -> bool {
    !value.starts_with(|c: char| c.is_ascii_digit())
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Whether it switches between digits, capitals and small letters more often than names do.
pub(super) fn looks_generated(value: &str) -> bool {
    let switches = value.bytes().zip(value.bytes().skip(1)).filter(|(a, b)| {
        a.is_ascii_alphanumeric()
            && b.is_ascii_alphanumeric()
            && (a.is_ascii_digit() != b.is_ascii_digit()
                || a.is_ascii_lowercase() && b.is_ascii_uppercase())
    });
    let has_numbers = digits(value) >= 3 && mixes_letters_and_digits(value);
    let is_common = |class: fn(&u8) -> bool| value.bytes().filter(class).count() * 5 >= value.len();
    let is_long = value.len() >= 16 || value.contains(['!', '@', '#', '$', '%', '^', '&', '*']);
    let mixes_cases =
        is_long && is_common(u8::is_ascii_uppercase) && is_common(u8::is_ascii_lowercase);
    value.len() >= 8
        && (switches.count() * 5 > value.len() || has_numbers || mixes_cases)
        && !reads_as_name(value)
}

/// Stricter than [`looks_generated`], which `gpt-4o-2024-08-06` and `sha256sum` pass.
pub(super) fn is_random(value: &str) -> bool {
    let is_algorithm = |part: &str| {
        let names = ["sha1", "sha2", "sha3", "sha5", "aes", "base64", "pbkdf2", "ed25519", "x509"];
        names.iter().any(|name| {
            part.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name))
        })
    };
    value.len() >= 8
        && value.bytes().all(|byte| byte.is_ascii_graphic())
        && value.split(['-', '_', '.', '/', ':']).any(|part| {
            part.len() >= 8 && digits(part) > 0 && !is_algorithm(part) && looks_generated(part)
        })
}

/// A hash or a UUID. Keys are written that way too, so it takes a plain name to tell.
pub(super) fn is_digest_or_id(value: &str) -> bool {
    let value = value.strip_prefix("sha256:").or(value.strip_prefix("0x")).unwrap_or(value);
    value.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

/// Made mostly of words, as `getEnvApiKey`, `X509IdentityAuth` and `D3D10_RETURN_TYPE` are.
fn reads_as_name(value: &str) -> bool {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("[A-Z]?[a-z]{2,12}|_[A-Z]{2,12}").expect("the pattern is valid")
    });
    let can_be_said = |word: &&str| word.contains(|c| "aeiouyAEIOUY".contains(c));
    let words = WORD.find_iter(value).map(|word| word.as_str()).filter(can_be_said);
    is_identifier(value)
        && !value.ends_with(|c: char| c.is_ascii_digit())
        && words.map(str::len).sum::<usize>() * 10 >= value.len() * 7
}

/// A URL or a file, which says where a credential is. Base64 can begin with a slash too.
pub(super) fn is_location(value: &str) -> bool {
    let is_path = ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start));
    let is_file = [".pem", ".key", ".json", ".txt"].iter().any(|end| value.ends_with(end));
    value.contains("://")
        || value.starts_with("arn:")
        || is_file
        || is_path && !value.split('/').any(|part| part.len() >= 12 && looks_generated(part))
}

/// A variable, a template, a mask or an instruction to the reader.
pub(super) fn is_placeholder(value: &str) -> bool {
    let lower = value[..value.floor_char_boundary(JUDGED)].to_ascii_lowercase();
    let is_variable = |sign| {
        let name = value.strip_prefix(sign).map(|name| name.trim_end_matches('%'));
        name.is_some_and(|name| {
            name.starts_with(['{', '('])
                || is_constant(name)
                || is_identifier(name) && !mixes_letters_and_digits(name)
                || name.starts_with("env:")
        })
    };
    let is_bracketed = |[open, close]: [char; 2]| {
        value.starts_with(open) && (value.ends_with(close) || !mixes_letters_and_digits(value))
    };
    is_variable('$')
        || is_variable('%')
        || [['<', '>'], ['{', '}'], ['[', ']']].into_iter().any(is_bracketed)
        || value.chars().all(|c| "*xX.•#_-…".contains(c))
        || ["your_", "your-"].iter().any(|word| lower.contains(word))
        || ["xxxxxxxx", "****", "...", "…", "${", "{{", "[redacted"]
            .iter()
            .any(|mask| lower.contains(mask))
        || is_among(value, "password pass passwd pwd token")
}
