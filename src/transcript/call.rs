//! A settled call, as a transcript shows it.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;

use crate::card::{Card, Output, ToolKind};
use crate::display::headline;
use crate::json::Json;
use crate::session::elapsed;
use crate::{Attachment, Block, Call, CallResult, Outcome};

/// A call's card, with what a reader needs beside it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CallView<'a> {
    /// Its title and kind.
    pub card: Card,
    /// The title is a shell command, which may have many lines.
    pub is_command: bool,
    /// What the model says that the call is for, if the title does not.
    pub purpose: Option<Cow<'a, str>>,
    /// The arguments that neither the title nor the output shows.
    pub input: Option<Cow<'a, str>>,
    /// Its result.
    pub output: Output<'a>,
    /// What went wrong, on one line.
    pub problem: Option<String>,
    /// From its start to its result.
    pub duration_ms: u64,
    outcome: Outcome,
}

impl<'a> CallView<'a> {
    /// `time` is when the call settled.
    pub fn new(call: &'a Call, result: &'a CallResult, time: i64) -> Self {
        let (card, output) = (call.card(), call.output(result));
        let arguments = Json::new(call.arguments.as_bytes());
        let is_plain = card.title == call.name;
        let is_command = matches!(call.name.as_str(), "bash" | "pwsh") && !is_plain;
        let purpose =
            (is_command || is_plain).then(|| arguments.get("description").text()).flatten();
        let input = match (&output, card.kind) {
            (Output::Diffs(_) | Output::Plan(_), _) => None,
            _ if card.text.is_some() => card.text.clone().map(Into::into),
            _ if call.name == "run_code" && !is_plain => arguments.get("code").text(),
            (_, ToolKind::Edit) if result.outcome != Outcome::Completed => listed(call),
            (_, kind) if is_plain || kind == ToolKind::Other => listed(call),
            _ => None,
        };
        let (problem, duration_ms) =
            (output.problem(result.outcome), elapsed(call.started_at, time));
        Self {
            card,
            is_command,
            purpose,
            input,
            output,
            problem,
            duration_ms,
            outcome: result.outcome,
        }
    }

    /// The title on one line; see [`headline`].
    pub fn headline(&self, most: usize) -> (String, bool) {
        headline(&self.card.title, most)
    }

    /// How it ended, in a word or two, unless that goes without saying.
    pub fn status(&self) -> Option<String> {
        match (&self.output, self.outcome) {
            (Output::Shell { exit, .. }, _) => exit.as_ref().map(ToString::to_string),
            (_, Outcome::Completed) => None,
            (_, Outcome::Failed) => Some("failed".to_owned()),
            (_, Outcome::Unknown) => Some("outcome unknown".to_owned()),
            (_, Outcome::NotStarted) => Some("not started".to_owned()),
        }
    }

    /// The result as text, without colour codes; empty for a diff or a plan.
    pub fn text(&self) -> Cow<'a, str> {
        static COLOUR: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\x1b\[[0-9;:]*[mK]").expect("the pattern is valid"));
        match self.stored_text() {
            text if memchr::memchr(0x1B, text.as_bytes()).is_some() => {
                COLOUR.replace_all(&text, "").into_owned().into()
            }
            text => text,
        }
    }

    fn stored_text(&self) -> Cow<'a, str> {
        match self.output {
            Output::Shell { text, .. } | Output::Missing(text) => text.trim_end().into(),
            Output::Blocks([Block::Text(text)]) => {
                file_content(text).unwrap_or(text).trim_end().into()
            }
            Output::Blocks(blocks) => {
                let texts = blocks.iter().filter_map(|block| match block {
                    Block::Text(text) | Block::Reasoning(text) | Block::Other(text) => {
                        Some(text.trim_end())
                    }
                    Block::Image(_) | Block::File(_) => None,
                });
                texts.collect::<Vec<_>>().join("\n").into()
            }
            Output::Diffs(_) | Output::Plan(_) => "".into(),
        }
    }

    /// The images and files among the result.
    pub fn attachments(&self) -> impl Iterator<Item = &'a Attachment> + use<'a> {
        let blocks = if let Output::Blocks(blocks) = self.output { blocks } else { &[] };
        blocks.iter().filter_map(|block| match block {
            Block::Image(attachment) | Block::File(attachment) => Some(attachment),
            _ => None,
        })
    }
}

impl Attachment {
    /// Such as `image: cart.png`, for where the attachment itself cannot be shown.
    pub fn describe(&self) -> String {
        let kind = if self.media_type.is_some() { "image" } else { "file" };
        format!("{kind}: {}", self.name.as_deref().unwrap_or(&self.id))
    }
}

/// A `name: value` for each argument, with text as it reads and not as JSON spells it.
fn listed(call: &Call) -> Option<Cow<'_, str>> {
    let Some(arguments) = call.input().filter(|input| input.is_object()) else {
        return Some(call.arguments.trim()).filter(|text| !text.is_empty()).map(Into::into);
    };
    let mut list = String::new();
    arguments.members(|name, value| {
        let value = value.text().unwrap_or_else(|| value.to_string().into());
        let gap = if value.contains('\n') { '\n' } else { ' ' };
        let _ = writeln!(list, "{}:{gap}{}", String::from_utf8_lossy(name), value.trim_end());
    });
    list.pop().map(|_| list.into())
}

/// The `read` tool wraps a file in tags that only repeat the title.
fn file_content(text: &str) -> Option<&str> {
    let mut lines = text.strip_prefix("<path>")?.splitn(4, '\n').skip(1);
    let is_wrapped = lines.next()?.ends_with("</type>") && lines.next()? == "<content>";
    lines.next().filter(|_| is_wrapped)?.strip_suffix("</content>")
}
