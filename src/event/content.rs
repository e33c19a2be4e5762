//! The values that events carry, the same in every format.

use std::iter::Sum;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// Tokens, in four counts that do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    /// Prompt tokens that missed the cache.
    pub input: u64,
    /// Generated tokens, reasoning included.
    pub output: u64,
    /// Prompt tokens served from the cache.
    pub cache_read: u64,
    /// Prompt tokens written to the cache.
    pub cache_write: u64,
    /// The part of `output` that was reasoning, where the provider said. It is not serialised.
    #[serde(skip)]
    pub reasoning: u64,
}

impl Usage {
    /// All tokens sent.
    pub fn prompt(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    /// All tokens sent and generated.
    pub fn total(&self) -> u64 {
        self.prompt().saturating_add(self.output)
    }

    /// The share of the tokens sent that came from the cache.
    pub fn cache_hit_rate(&self) -> Option<f64> {
        (self.prompt() > 0).then(|| self.cache_read as f64 / self.prompt() as f64)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
        self.reasoning = self.reasoning.saturating_add(other.reasoning);
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut sum = Self::default();
        parts.for_each(|part| sum += part);
        sum
    }
}

/// Where a model request went.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Route {
    /// The harness's name for the provider, such as `deepseek-official`.
    pub provider: String,
    /// The model's id.
    pub model: String,
}

/// A piece of a message or of a tool's result.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Block {
    /// Plain text or Markdown.
    Text(String),
    /// A model's thinking.
    Reasoning(String),
    /// A picture.
    Image(Attachment),
    /// An attached file.
    File(Attachment),
    /// A plugin's content, as JSON text.
    Other(String),
}

impl Block {
    /// The text blocks among `blocks`, joined by line feeds.
    pub fn text_of(blocks: &[Self]) -> std::borrow::Cow<'_, str> {
        let mut texts = blocks.iter().filter_map(|block| match block {
            Self::Text(text) => Some(text.as_str()),
            _ => None,
        });
        let mut joined = std::borrow::Cow::from(texts.next().unwrap_or_default());
        texts.for_each(|text| joined.to_mut().extend(["\n", text]));
        joined
    }
}

/// A reference into the harness's attachment store; see [`Attachments`](crate::Attachments).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Attachment {
    /// `sha256:<hex>`.
    pub id: String,
    /// The file's name, if it had one.
    pub name: Option<String>,
    /// An image's type, such as `image/png`.
    pub media_type: Option<String>,
}

impl Attachment {
    /// Its type, if that is one of the four that the harness takes for images.
    pub(crate) fn image_type(&self) -> Option<&str> {
        let is_image =
            |kind: &&str| matches!(*kind, "image/png" | "image/jpeg" | "image/gif" | "image/webp");
        self.media_type.as_deref().filter(is_image)
    }
}

/// One hunk of a change to a file, with its context lines.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    /// The file.
    pub path: String,
    /// `None` for a new file.
    pub old_text: Option<String>,
    /// What stands there afterwards.
    pub new_text: String,
}

/// An entry of the agent's plan.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Todo {
    /// What is to be done.
    pub content: String,
    /// How far it is.
    pub status: TodoStatus,
}

/// How far a [`Todo`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TodoStatus {
    /// Not begun.
    Pending,
    /// Being worked on.
    InProgress,
    /// Done.
    Completed,
}

/// How a turn ended.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TurnEnd {
    /// `completed`, `aborted`, `error`, `max-tokens`, `blocked`, `interrupted`, `forked`, or a
    /// word that a later release brings.
    pub kind: String,
    /// An error's message, or who cancelled.
    pub detail: Option<String>,
}

impl TurnEnd {
    pub(crate) fn interrupted() -> Self {
        Self { kind: "interrupted".to_owned(), detail: None }
    }

    /// Whether crash repair or a fork wrote the end afterwards.
    pub(crate) fn is_closer(&self) -> bool {
        matches!(self.kind.as_str(), "interrupted" | "forked")
    }
}
