//! How the harness names directories and logs.

use std::fmt::{self, Write};
use std::path::Path;

const NO_CWD: &str = "_no-cwd";
const LONGEST_KEY: usize = 251;

/// How a log's rows are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Encoding {
    /// Plain JSON Lines.
    Raw,
    /// A sequence of zstd frames.
    Zstd,
}

/// `session[.vN].jsonl[.zstd]`. The greater name is the later generation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LogName {
    pub(crate) version: u64,
    pub(crate) encoding: Encoding,
}

impl LogName {
    pub(crate) fn parse(name: &str) -> Option<Self> {
        let (name, encoding) = match name.strip_suffix(".zstd") {
            Some(name) => (name, Encoding::Zstd),
            None => (name, Encoding::Raw),
        };
        let version = match name.strip_prefix("session")?.strip_suffix(".jsonl")? {
            "" => 0,
            tag => tag.strip_prefix(".v").filter(|n| !n.starts_with(['0', '+']))?.parse().ok()?,
        };
        Some(Self { version, encoding })
    }

    pub(crate) fn of(path: &Path) -> Option<Self> {
        Self::parse(path.file_name()?.to_str()?)
    }
}

impl fmt::Display for LogName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("session")?;
        if self.version > 0 {
            write!(out, ".v{}", self.version)?;
        }
        out.write_str(match self.encoding {
            Encoding::Raw => ".jsonl",
            Encoding::Zstd => ".jsonl.zstd",
        })
    }
}

fn escape(text: &str, name: &mut String) {
    for unit in text.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii_alphanumeric() || b"._-".contains(&byte) => {
                name.push(byte.into())
            }
            _ => drop(write!(name, "~{unit:04X}")),
        }
    }
}

/// Undoes the escapes of a session directory or project key.
pub(crate) fn unescape(name: &str) -> String {
    let mut parts = name.split('~');
    let mut units: Vec<u16> = parts.next().unwrap_or_default().encode_utf16().collect();
    for part in parts {
        let escape = part
            .split_at_checked(4)
            .and_then(|(hex, rest)| Some((u16::from_str_radix(hex, 16).ok()?, rest)));
        let (unit, rest) = escape.unwrap_or((b'~'.into(), part));
        units.push(unit);
        units.extend(rest.encode_utf16());
    }
    String::from_utf16_lossy(&units)
}

/// A session's directory name. It is always one plain path component.
pub(crate) fn encode_id(id: &str) -> String {
    if matches!(id, "." | "..") {
        return "~002E".repeat(id.len());
    }
    let mut name = String::new();
    escape(id, &mut name);
    name
}

/// The id that a session directory's name stands for.
pub(crate) fn id_of(session_dir: &Path) -> String {
    unescape(&session_dir.file_name().unwrap_or_default().to_string_lossy())
}

/// A project's directory name. Different `cwd`s can share one.
pub(crate) fn project_key(cwd: Option<&str>) -> String {
    let Some(cwd) = cwd else {
        return NO_CWD.to_owned();
    };
    let is_separator = |c| matches!(c, '/' | '\\' | ':');
    let mut key = String::new();
    for part in cwd.split(is_separator).filter(|part| !part.is_empty()) {
        key.push('-');
        escape(part, &mut key);
    }
    if cwd.ends_with(is_separator) {
        key.push('-');
    }
    match key.trim_start_matches('-') {
        "" => "--root--".to_owned(),
        key => format!("--{}--", &key[..key.len().min(LONGEST_KEY)]),
    }
}

pub(crate) fn is_project_key(name: &str) -> bool {
    name == NO_CWD || (name.len() > 4 && name.starts_with("--") && name.ends_with("--"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn project_keys_are_the_harnesses() {
        for (cwd, key) in [
            ("/home/ann/my app", "--home-ann-my~0020app--"),
            ("C:\\src\\app", "--C-src-app--"),
            ("/srv/项目", "--srv-~9879~76EE--"),
            ("/x/😀", "--x-~D83D~DE00--"),
            ("/", "--root--"),
            ("/a/b/", "--a-b---"),
            ("/-a//b", "--a-b--"),
        ] {
            assert_eq!(project_key(Some(cwd)), key);
        }
        assert_eq!(project_key(Some(&"/项".repeat(99))).len(), 255);
    }

    #[test]
    fn ids_stay_in_their_directory_and_come_back() {
        for (id, name) in [("a/b~c", "a~002Fb~007Ec"), ("..", "~002E~002E"), ("😀", "~D83D~DE00")]
        {
            assert_eq!(encode_id(id), name);
            assert_eq!(unescape(name), id);
        }
    }

    #[test]
    fn only_canonical_names_are_logs() {
        for name in ["session.jsonl", "session.v4.jsonl.zstd", "session.v10.jsonl"] {
            assert_eq!(LogName::parse(name).unwrap().to_string(), name);
        }
        for name in [
            "session.v0.jsonl",
            "session.v04.jsonl",
            "session.v+4.jsonl",
            "session.v4.jsonl.zstd.bak",
        ] {
            assert_eq!(LogName::parse(name), None, "{name}");
        }
    }
}
