//! The files that a call's arguments name.

use std::borrow::Cow;

use super::entry::Call;
use crate::json::{Cursor, Json};

impl Call {
    /// The arguments, if they are JSON.
    pub(crate) fn input(&self) -> Option<Json<'_>> {
        Json::checked(self.arguments.as_bytes())
    }

    /// `path`, made absolute. The log may be from another system, so this works on the text.
    pub(crate) fn resolve(&self, path: &str) -> String {
        let has_drive = |path: &str| matches!(path.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
        let Some(cwd) =
            self.cwd.as_deref().filter(|_| !path.starts_with(['/', '\\']) && !has_drive(path))
        else {
            return path.to_owned();
        };
        let windows = has_drive(cwd) || cwd.starts_with('\\');
        let is_separator = |c| c == '/' || (windows && c == '\\');
        let mut resolved = cwd.trim_end_matches(is_separator).to_owned();
        for part in path.split(is_separator) {
            match part {
                "" | "." => {}
                ".." => resolved.truncate(resolved.rfind(is_separator).unwrap_or(resolved.len())),
                name => resolved.extend([if windows { "\\" } else { "/" }, name]),
            }
        }
        if resolved.is_empty() { "/".to_owned() } else { resolved }
    }

    /// The distinct paths among the arguments, as they were given.
    pub(super) fn paths(&self) -> Vec<String> {
        let named = Json::new(self.arguments.as_bytes()).pick([
            "file_path",
            "target_file",
            "path",
            "target_directory",
        ]);
        let mut paths = Vec::new();
        for path in named.into_iter().filter_map(Json::string) {
            if !paths.contains(&path) {
                paths.push(path);
            }
        }
        paths
    }

    /// The file that the call changes if it works.
    pub(super) fn changed_file(&self) -> Option<String> {
        let key = match self.name.as_str() {
            "edit" | "write" => "file_path",
            "str_replace_editor" if self.argument("command")? != "view" => "path",
            _ => return None,
        };
        Some(self.resolve(&self.argument(key)?))
    }

    /// Stops at the key, which comes before a file's content.
    fn argument(&self, wanted: &str) -> Option<Cow<'_, str>> {
        let mut found = None;
        Cursor::new(self.arguments.as_bytes()).members(|key, member| {
            if key == wanted.as_bytes() {
                found = member.value().text();
                member.stop();
            }
        });
        found
    }
}
