//! Every string of an entry. Cards and excerpts are made afterwards, so none can cut a credential
//! in two and let half of it through.
//!
//! The patterns name each field, so that a new one cannot be forgotten.

use std::sync::Arc;

use super::Redactor;
use crate::{
    Attachment, Block, Call, CallResult, Compaction, Diff, Header, Item, Prompt, Reply, Retry,
    Route, TurnEnd,
};

impl Redactor {
    pub(crate) fn header(&mut self, header: &mut Header) {
        self.all([&mut header.id].into_iter().chain(&mut header.cwd).chain(&mut header.parent));
    }

    pub(crate) fn item(&mut self, item: &mut Item) {
        match item {
            Item::TurnStarted | Item::StepStarted | Item::ContextWindow(_) | Item::ForkPoint => {}
            // Exports show a call when it settles.
            Item::CallStarted(_) => {}
            Item::TurnEnded(TurnEnd { kind, detail }) => self.all([kind].into_iter().chain(detail)),
            Item::Prompt(Prompt { id, content }) => {
                self.redact(id);
                self.blocks(content);
            }
            Item::Reply(Reply {
                id,
                content,
                route,
                interrupted: _,
                has_text: _,
                has_calls: _,
            }) => {
                self.redact(id);
                self.blocks(content);
                self.route(route);
            }
            Item::Request(request) => self.route(&mut request.route),
            Item::Retry(Retry { id, number: _, failure }) => self.all([id, failure]),
            Item::CallSettled(call, result) => {
                // A hunk's context can name a credential that stands alone in the arguments.
                self.result(result);
                self.call(Arc::make_mut(call));
            }
            Item::Plan(todos) => self.all(todos.iter_mut().map(|todo| &mut todo.content)),
            Item::CompactionStarted(compaction) | Item::CompactionEnded(compaction) => {
                let Compaction { id, automatic: _, summary, error } = compaction;
                self.all([id].into_iter().chain(error));
                self.blocks(summary);
            }
            Item::Title(title, _) => self.redact_title(title),
            Item::Command(text) | Item::Label(text) | Item::ForkedFrom(text) => self.redact(text),
            Item::Subagent { id, label } => self.all([id].into_iter().chain(label)),
            Item::Finding(finding) => self.redact(&mut finding.message),
        }
    }

    fn all<'a>(&mut self, texts: impl IntoIterator<Item = &'a mut String>) {
        texts.into_iter().for_each(|text| self.redact(text));
    }

    fn blocks(&mut self, blocks: &mut [Block]) {
        for block in blocks {
            match block {
                Block::Text(text) | Block::Reasoning(text) | Block::Other(text) => {
                    self.redact(text)
                }
                Block::Image(attachment) | Block::File(attachment) => {
                    let Attachment { id, name, media_type } = attachment;
                    self.all([id].into_iter().chain(name).chain(media_type));
                }
            }
        }
    }

    fn route(&mut self, route: &mut Arc<Route>) {
        if let Some(provider) = self.redacted(&route.provider, 0) {
            Arc::make_mut(route).provider = provider;
        }
        if let Some(model) = self.redacted(&route.model, 0) {
            Arc::make_mut(route).model = model;
        }
    }

    fn call(&mut self, call: &mut Call) {
        let Call { id, name, arguments, parent, cwd, started_at: _, was_started: _, stored_id: _ } =
            call;
        self.all([id, name, arguments].into_iter().chain(parent));
        if let Some(redacted) = cwd.as_deref().and_then(|cwd| self.redacted(cwd, 0)) {
            *cwd = Some(redacted.into());
        }
    }

    fn result(&mut self, result: &mut CallResult) {
        let CallResult { outcome: _, content, error_code, diffs, is_stored: _ } = result;
        for Diff { path, old_text, new_text } in diffs.iter_mut().flatten() {
            self.all([path, new_text].into_iter().chain(old_text));
        }
        self.blocks(content);
        self.all(error_code);
    }
}
