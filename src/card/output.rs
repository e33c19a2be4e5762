//! What a card shows once its call has settled.

use super::shell::{self, Exit};
use crate::json::Json;
use crate::session::excerpt;
use crate::{Block, Call, CallResult, Diff, Outcome, Todo};

/// The result of a call, in the form that suits its tool.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Output<'a> {
    /// The hunks that were applied, with absolute paths.
    Diffs(Vec<Diff>),
    /// What a command printed, and how it ended if it has.
    Shell {
        /// Without the harness's closing status line.
        text: &'a str,
        /// `None` for a command that went on in the background.
        exit: Option<Exit>,
    },
    /// The plan that the call wrote.
    Plan(Vec<Todo>),
    /// What the model was told, as it is. Every stored failure is shown so.
    Blocks(&'a [Block]),
    /// The log has no result; this says so in words.
    Missing(&'static str),
}

impl Output<'_> {
    /// What went wrong, on one line: a tool's error, or a command's exit status.
    pub(crate) fn problem(&self, outcome: Outcome) -> Option<String> {
        match self {
            Self::Shell { exit: Some(exit), .. } if *exit != Exit::Code(0) => {
                Some(exit.to_string())
            }
            Self::Missing(text) => Some((*text).to_owned()),
            Self::Blocks(content) if outcome != Outcome::Completed => {
                excerpt(content).or_else(|| Some("failed".to_owned()))
            }
            _ => None,
        }
    }
}

impl Call {
    /// How to show `result`, which is this call's.
    pub fn output<'a>(&self, result: &'a CallResult) -> Output<'a> {
        let input = Json::new(self.arguments.as_bytes());
        let special = match (self.name.as_str(), result.content.as_slice()) {
            _ if !result.is_stored => {
                Some(Output::Missing("No result was stored, so the outcome is unknown."))
            }
            _ if result.outcome != Outcome::Completed => None,
            ("bash" | "pwsh", [Block::Text(text)]) => {
                let (text, exit) = shell::split(text, input.get("run_in_background").is_true());
                Some(Output::Shell { text, exit })
            }
            ("edit" | "write" | "str_replace_editor", _) => self.diffs(result).map(Output::Diffs),
            ("todo_write", _) => Todo::list(input.get("todos")).map(Output::Plan),
            _ => None,
        };
        special.unwrap_or(Output::Blocks(&result.content))
    }

    fn diffs(&self, result: &CallResult) -> Option<Vec<Diff>> {
        if let Some(applied) = result.diffs.as_ref().filter(|applied| !applied.is_empty()) {
            return Some(
                applied
                    .iter()
                    .map(|diff| Diff { path: self.resolve(&diff.path), ..diff.clone() })
                    .collect(),
            );
        }
        // A new file has no hunks, and some tools and releases store none: the arguments say what was done.
        self.intended_diffs()
    }

    /// The change that the arguments ask for.
    pub(crate) fn intended_diffs(&self) -> Option<Vec<Diff>> {
        let input = Json::new(self.arguments.as_bytes());
        let (path, old, new) = match (self.name.as_str(), input.get("command").text().as_deref()) {
            ("write", _) => ("file_path", None, "content"),
            ("edit", _) => ("file_path", Some("old_string"), "new_string"),
            ("str_replace_editor", Some("create")) => ("path", None, "file_text"),
            ("str_replace_editor", Some("str_replace")) => ("path", Some("old_str"), "new_str"),
            _ => return None,
        };
        let [path, old_text, new_text] =
            input.pick([path, old.unwrap_or_default(), new]).map(Json::string);
        let (old_text, new_text) = match old {
            // Replacing with nothing may leave the new text out.
            Some(_) => (Some(old_text?), new_text.unwrap_or_default()),
            None => (None, new_text?),
        };
        Some(vec![Diff { path: self.resolve(&path?), old_text, new_text }])
    }
}
