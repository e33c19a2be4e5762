//! What the name of a variable, key or option says about its value.

/// How sure a name makes it that a value is a credential.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Hint {
    /// Anything at all can be a password.
    Password,
    /// `api_key`, `client_secret`, `GITHUB_TOKEN`.
    Secret,
    /// `token`, `auth`: often something else, so the value must look generated.
    Weak,
}

#[derive(Clone, Copy)]
pub(super) struct Name<'a> {
    pub(super) text: &'a str,
    pub(super) hint: Hint,
}

/// Last words that make a name about a credential, and not the credential itself.
const ABOUT: &str = "algorithm arn at attr command cmd count dir endpoint env error expiry field \
    file fingerprint format hash header hint host id ids index input key kind label len length \
    limit method mode name names path pattern policy prefix prompt provider ref regex scheme scope \
    sha sha256 size source suffix timeout ttl type uri url usage user username var version";
pub(super) const SECRET_KEYS: &str = "access account admin api app auth client consumer encryption license \
    master private secret service shared signing subscription";
const SECRET_TOKENS: &str = "access admin api auth bearer bot github gitlab id npm oauth personal \
    private refresh secret security session slack";
/// First words that make a key or token no credential.
const PUBLIC: &str = "cache cancellation continuation foreign gpg hash idempotency next object \
    page partition primary pub public publishable range row site sort";

pub(super) fn is_among(word: &str, list: &str) -> bool {
    list.as_bytes()
        .split(|&byte| byte == b' ')
        .any(|listed| listed.eq_ignore_ascii_case(word.as_bytes()))
}

impl<'a> Name<'a> {
    /// `None` for a name that says nothing of credentials.
    pub(super) fn parse(text: &'a str) -> Option<Self> {
        if text.is_empty() || text.len() > 128 || text.contains('/') {
            return None;
        }
        let words = words(text);
        let is_variable = is_constant(text) && words.len() > 1;
        let (last, rest) = words.split_last()?;
        // A qualifier may follow, as in `DB_PASSWORD_PROD`.
        let hint = hint(&words, is_variable).or_else(|| {
            let hint = hint(rest, is_variable).filter(|_| !is_among(last, ABOUT))?;
            Some(if is_variable { hint } else { Hint::Weak })
        })?;
        Some(Self { text, hint })
    }
}

/// Whether it is written as environment variables and constants are.
pub(super) fn is_constant(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
}

fn hint(words: &[String], is_variable: bool) -> Option<Hint> {
    let (last, before) = match words {
        [.., before, last] => (last.as_str(), before.as_str()),
        [last] => (last.as_str(), ""),
        [] => return None,
    };
    let ends = |endings: &[&str]| endings.iter().any(|ending| last.ends_with(ending));
    Some(match last {
        _ if ends(&["password", "passwd", "passphrase", "密码"]) => Hint::Password,
        "requirepass" | "masterauth" => Hint::Password,
        "sk" if is_variable => Hint::Weak,
        "keys" | "tokens" | "secrets" | "passwords" if is_variable || before == "api" => {
            return (!is_among(before, PUBLIC)).then_some(Hint::Weak);
        }
        "pass" | "pwd" | "pw" if is_variable || is_among(before, "db smtp mail admin") => {
            Hint::Password
        }
        "pwd" => Hint::Secret,
        "key" | "token" if is_among(before, PUBLIC) => return None,
        "key" if is_among(before, SECRET_KEYS) => Hint::Secret,
        "key" if is_variable => Hint::Weak,
        "data" if before == "key" => Hint::Weak,
        "token" if is_variable || is_among(before, SECRET_TOKENS) => Hint::Secret,
        _ if ends(&["secret", "apikey", "secretkey", "accesskey", "appkey", "密钥"]) => {
            Hint::Secret
        }
        _ if ends(&["token", "credential", "credentials"]) => Hint::Weak,
        "auth" | "authorization" => Hint::Weak,
        _ => return None,
    })
}

/// The words of `snake_case`, `kebab-case` or `camelCase`, in lower case and without numbers.
fn words(name: &str) -> Vec<String> {
    let (mut words, mut previous) = (Vec::<String>::new(), ' ');
    for c in name.chars() {
        if c.is_alphabetic() {
            let goes_on =
                previous.is_alphabetic() && !(previous.is_lowercase() && c.is_uppercase());
            match words.last_mut().filter(|_| goes_on) {
                Some(word) => word.push(c.to_ascii_lowercase()),
                None => words.push(c.to_ascii_lowercase().into()),
            }
        }
        previous = c;
    }
    words
}
