//! Programs that take a password in an option whose name does not say so.

use std::ops::Range;

use super::nearby::next_word;
use super::value::is_placeholder;

/// The programs of [`OPTIONS`].
pub(super) const PROGRAM: &str = concat!(
    r"\b(?:mysql(?:dump|admin)?|mariadb|(?:redis|valkey)-cli|(?:docker|podman|az|oc) login",
    r"|mongo(?:sh|dump|restore|export|import)?|sqlcmd|ldap(?:search|add|modify)|openssl enc) ",
);

/// How a program's name begins, and what comes just before its password.
const OPTIONS: [(&[&str], &[&str]); 6] = [
    // After `-p` and a space comes the database.
    (&["mysql", "mariadb"], &[" -p"]),
    (&["redis", "valkey"], &[" -a ", " --pass "]),
    (&["docker", "podman", "az", "oc", "mongo"], &[" -p ", " -p=", " -p"]),
    (&["sqlcmd"], &[" -P ", " -P"]),
    (&["ldap"], &[" -w "]),
    (&["openssl"], &[" -k ", " -K "]),
];

/// The password in `command`, which begins with a match of [`PROGRAM`].
pub(super) fn password(command: &str) -> Option<Range<usize>> {
    let (_, options) =
        OPTIONS.iter().find(|(names, _)| names.iter().any(|name| command.starts_with(name)))?;
    let breaks = command.match_indices(['\n', '|', ';', '&']).map(|(at, _)| at);
    let end = breaks.into_iter().find(|&at| !command[..at].trim_end_matches('\r').ends_with('\\'));
    let line = &command[..end.unwrap_or(command.len())];
    let start = options.iter().find_map(|option| Some(line.find(option)? + option.len()))?;
    let rest = Some(&command[start..]).filter(|rest| !rest.starts_with([' ', '-']))?;
    let (value, skipped) = next_word(rest);
    // `docker run --name mongo -p 27017:27017`
    let is_ports = value.contains(':') && !value.contains(char::is_alphabetic);
    (!is_ports && !is_placeholder(value)).then(|| start + skipped..start + skipped + value.len())
}
