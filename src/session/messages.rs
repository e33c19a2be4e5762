//! The conversation as a history sidebar shows it.

use serde::Serialize;

use super::Entries;
use super::entry::Item;
use crate::Result;
use crate::event::Block;

/// Who wrote a [`Message`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// A person.
    User,
    /// The model.
    Assistant,
}

/// A prompt or a reply. A reply has text, tools, or both.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Message {
    /// Who wrote it.
    pub role: Role,
    /// Epoch milliseconds.
    pub time: i64,
    /// The turn that it belongs to.
    pub turn: u64,
    /// Its text blocks, joined by line feeds; no reasoning.
    pub text: String,
    /// The calls that followed it, those made from inside programs included.
    pub tools: Vec<ToolUse>,
}

/// A call, in short.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ToolUse {
    /// The tool.
    pub name: String,
    /// The files and directories that its arguments name.
    pub paths: Vec<String>,
}

pub(super) struct Messages<'r> {
    entries: Entries<'r>,
    /// Waits for the calls that follow it.
    last: Option<Message>,
}

impl<'r> Messages<'r> {
    pub(super) fn new(entries: Entries<'r>) -> Self {
        Self { entries, last: None }
    }
}

impl Iterator for Messages<'_> {
    type Item = Result<Message>;

    fn next(&mut self) -> Option<Self::Item> {
        let says_something = |message: &Message| {
            message.role == Role::User || !message.text.is_empty() || !message.tools.is_empty()
        };
        for entry in self.entries.by_ref() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => return Some(Err(error)),
            };
            let (role, content, tools) = match entry.item {
                Item::Prompt(prompt) => (Role::User, prompt.content, Vec::new()),
                Item::Reply(reply) => (Role::Assistant, reply.content, Vec::new()),
                Item::CallStarted(call) => {
                    let tool = ToolUse { name: call.name.clone(), paths: call.paths() };
                    if let Some(reply) =
                        self.last.as_mut().filter(|last| last.role == Role::Assistant)
                    {
                        reply.tools.push(tool);
                        continue;
                    }
                    (Role::Assistant, Vec::new(), vec![tool])
                }
                _ => continue,
            };
            let message = Message {
                role,
                time: entry.time,
                turn: entry.turn,
                text: Block::text_of(&content).into_owned(),
                tools,
            };
            if let Some(done) = self.last.replace(message).filter(says_something) {
                return Some(Ok(done));
            }
        }
        self.last.take().filter(says_something).map(Ok)
    }
}
