//! A session in one line.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::entry::{Entry, Item, Outcome, Purpose, Request};
use crate::display::headline;
use crate::event::{Block, Header, Usage};

/// The most characters of a prompt that a summary or a report keeps.
const EXCERPT_CHARS: usize = 200;

/// Where a session came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A person began it.
    #[default]
    Root,
    /// A person branched it off another.
    Fork,
    /// An agent began it.
    Subagent,
}

/// A session's identity and totals. Counts include what a fork inherited; tokens do not.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Summary {
    /// The session's id.
    pub id: String,
    /// The log file, unless the log came from a reader or a pipe.
    #[serde(serialize_with = "lossy_path")]
    pub path: Option<PathBuf>,
    /// The log's format, 0 to 4.
    pub version: u64,
    /// The project directory.
    pub cwd: Option<String>,
    /// The last title that the session was given; see also [`Self::name`].
    pub title: Option<String>,
    /// Where the session came from.
    pub kind: Kind,
    /// The session that it was forked from or started by.
    pub parent: Option<String>,
    /// Epoch milliseconds.
    pub created_at: i64,
    /// When someone last said or did something. Opening a session does not move this.
    pub last_active_at: i64,
    /// Turns begun.
    pub turn_count: u64,
    /// Messages that a person typed.
    pub prompt_count: u64,
    /// Prompts, and replies that have text.
    pub message_count: u64,
    /// Calls that the model started. Calls made from inside its programs are not among them.
    pub tool_call_count: u64,
    /// The model's calls that are recorded as failed.
    pub tool_error_count: u64,
    /// All that this session itself paid for, failed attempts and compaction included.
    pub usage: Usage,
    /// The part of `usage` that went on compaction.
    pub compaction_usage: Usage,
    /// The model of the last reply.
    pub model: Option<String>,
    /// The start of the first prompt, on one line.
    pub first_prompt: Option<String>,
    /// A subagent's task, in a few words.
    pub label: Option<String>,
    /// The last turn has no end: it is running, or the harness was killed.
    pub unfinished: bool,
    /// Reading met damage.
    pub damaged: bool,
    /// Another directory of the root holds the same session, and totals count that one.
    pub copy: bool,
    /// The requests that add up to `usage`.
    #[serde(skip)]
    pub requests: Vec<Request>,
}

impl Summary {
    /// What to call the session: a subagent's label, the title, the first prompt, or else the id.
    pub fn name(&self) -> &str {
        [&self.label, &self.title, &self.first_prompt]
            .into_iter()
            .find_map(Option::as_deref)
            .unwrap_or(&self.id)
    }

    /// Whether a person would call it a conversation: not a subagent, and not left unused.
    pub fn is_conversation(&self) -> bool {
        self.kind != Kind::Subagent
            && (self.turn_count > 0 || self.message_count > 0 || self.damaged)
    }

    pub(crate) fn new(header: &Header, path: Option<PathBuf>) -> Self {
        Self {
            id: header.id.clone(),
            path,
            version: header.version,
            cwd: header.cwd.clone(),
            kind: if header.is_subagent {
                Kind::Subagent
            } else if header.is_seeded || header.parent.is_some() {
                Kind::Fork
            } else {
                Kind::Root
            },
            parent: header.parent.clone(),
            created_at: header.created_at,
            last_active_at: header.created_at,
            ..Self::default()
        }
    }

    pub(crate) fn set_requests(&mut self, requests: impl IntoIterator<Item = Request>) {
        (self.usage, self.compaction_usage, self.requests) = Default::default();
        requests.into_iter().for_each(|request| self.pay(request));
    }

    fn pay(&mut self, request: Request) {
        self.usage += request.usage;
        if request.purpose == Purpose::Compaction {
            self.compaction_usage += request.usage;
        }
        self.requests.push(request);
    }

    pub(crate) fn add(&mut self, entry: &Entry) {
        if is_activity(&entry.item) {
            self.last_active_at = self.last_active_at.max(entry.time);
        }
        match &entry.item {
            Item::TurnStarted => (self.turn_count, self.unfinished) = (self.turn_count + 1, true),
            Item::TurnEnded(_) => self.unfinished = false,
            Item::Prompt(prompt) => {
                self.prompt_count += 1;
                self.message_count += 1;
                if self.first_prompt.is_none() {
                    self.first_prompt = excerpt(&prompt.content);
                }
            }
            Item::Reply(reply) => {
                self.message_count += u64::from(reply.has_text);
                if !reply.route.model.is_empty() && self.model.as_ref() != Some(&reply.route.model)
                {
                    self.model = Some(reply.route.model.clone());
                }
            }
            Item::Request(request) => self.pay(request.clone()),
            Item::CallStarted(call) => {
                self.tool_call_count += u64::from(call.was_started && call.parent.is_none())
            }
            Item::CallSettled(call, result) => {
                self.tool_error_count += u64::from(result.is_error() && call.parent.is_none())
            }
            Item::Title(title, _) => self.title = Some(title.clone()),
            Item::Label(label) => self.label = Some(label.clone()),
            Item::ForkPoint => {
                self.label = None;
                self.set_requests([]);
            }
            Item::ForkedFrom(parent) => self.parent = Some(parent.clone()),
            Item::Finding(finding) => self.damaged |= finding.code.is_damage(),
            _ => {}
        }
    }
}

/// What crash repair adds on opening a session is no activity.
fn is_activity(item: &Item) -> bool {
    match item {
        Item::TurnStarted | Item::Prompt(_) | Item::Reply(_) | Item::Command(_) => true,
        Item::TurnEnded(end) => !end.is_closer(),
        Item::CallStarted(call) => call.was_started,
        Item::CallSettled(_, result) => {
            matches!(result.outcome, Outcome::Completed | Outcome::Failed)
        }
        _ => false,
    }
}

/// The start of a message's text, on one line.
pub(crate) fn excerpt(content: &[Block]) -> Option<String> {
    let (line, _) = headline(&Block::text_of(content), EXCERPT_CHARS);
    Some(line).filter(|line| !line.is_empty())
}

/// A file name that is not UTF-8 must not cost the whole line.
fn lossy_path<S: serde::Serializer>(
    path: &Option<PathBuf>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    path.as_deref().map(std::path::Path::to_string_lossy).serialize(serializer)
}
