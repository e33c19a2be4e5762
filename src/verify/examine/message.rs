//! What one message says of itself.

use serde_json::json;

use super::Exam;
use crate::event::types;
use crate::json::{Node, hash, lone_surrogates};
use crate::verify::defect::{Cure, Defect};
use crate::verify::numbering::Spans;
use crate::verify::payloads::SPELT_ARGUMENTS;
use crate::verify::row::{Call, Detail, Message, Outcome, Owner, Role};
use crate::verify::stream::{Assembly, Said};
use crate::verify::{Code, Effect, words};

/// Where in a row of this type the message is.
pub(crate) fn message_path(kind: &str) -> &'static [&'static str] {
    if kind == "user/message" { &["data"] } else { &["data", "message"] }
}

/// Where in a row of this type its blocks are.
pub(crate) fn content_path(kind: &str, version: u64) -> &'static [&'static str] {
    match kind {
        "user/message" => &["data", "content"],
        "tool/result" if version <= 3 => &["data", "message", "content", "0", "content"],
        _ => &["data", "message", "content"],
    }
}

/// The edit that makes a result that of the call `id`.
pub(crate) fn result_id_paths(version: u64) -> [&'static str; 2] {
    let own =
        if version <= 3 { "data.message.content.0.toolCallId" } else { "data.message.toolCallId" };
    ["data.message.source.callId", own]
}

pub(super) fn call(id: Node<'_>, holder: Node<'_>) -> Call {
    let digest = hash([holder.get("name").digest(), holder.get("arguments").digest()]);
    Call { id: id.text().unwrap_or_default().into(), digest }
}

pub(super) fn owner(holder: Node<'_>) -> Owner {
    Owner {
        id: holder.get("compactionId").string(),
        command: holder.get("sourceCommandId").string(),
    }
}

impl Exam<'_> {
    pub(super) fn message(
        &mut self,
        replaces: Option<(u64, u64)>,
        sources: Option<Spans>,
    ) -> Message {
        let message = self.row.at(message_path(self.kind));
        let (content, source) =
            (self.row.at(content_path(self.kind, self.version())), message.get("source"));
        let mut rejected = Vec::new();
        let is_checkpoint =
            source.get("kind").is("compact-checkpoint") || source.get("plugin").is("compact");
        let (role, detail) = match self.kind {
            "assistant/message" => (Role::Assistant, self.reply(message, &mut rejected)),
            "tool/result" => {
                (Role::Tool, Detail::Result(self.result(message, replaces, sources.is_some())))
            }
            "system/message" => (Role::System, Detail::None),
            "developer/message" => (Role::Developer, self.additions(content)),
            _ if source.get("kind").is("user") => (Role::Human, Detail::None),
            _ if is_checkpoint => (Role::Injected, Detail::Checkpoint(owner(source))),
            _ => (Role::Injected, Detail::None),
        };
        let (mut images, mut files, mut says_something) = (Vec::new(), Vec::new(), false);
        for block in content.items() {
            let attachment =
                || block.at(&["attachment", "attachmentId"]).text().unwrap_or_default().into();
            let kind = block.get("type").text().unwrap_or_default();
            says_something |= kind != "text" || block.get("text").is_name();
            match &*kind {
                "image" => images.push((block.get("offloaded").is_true(), attachment())),
                "file" => files.push(attachment()),
                "reasoning" if block.get("text").bytes() == br#""""# => {
                    rejected.push(self.rejection(
                        Code::EmptyContent,
                        "has an empty reasoning block",
                        Cure::FillEmpty,
                    ));
                }
                _ => {}
            }
        }
        if !says_something && content.is_array() && matches!(role, Role::Human | Role::Injected) {
            rejected.push(self.rejection(Code::EmptyContent, "says nothing", Cure::FillEmpty));
        }
        if lone_surrogates(content.bytes()).next().is_some() {
            rejected.push(self.rejection(
                Code::LoneSurrogate,
                "holds half of a surrogate pair",
                Cure::ReplaceSurrogates,
            ));
        }
        let is_empty = content.items().next().is_none() && !self.data.get("usage").exists();
        Message {
            role,
            id: message.get("id").digest(),
            is_empty,
            replaces,
            sources,
            images,
            files,
            rejected,
            detail,
        }
    }

    fn rejection(&self, code: Code, predicate: &str, cure: Cure) -> Defect {
        self.defect(code, &format!("{predicate}, and is still in the model's context"), cure)
            .effect(Effect::Rejected)
    }

    fn reply(&mut self, message: Node<'_>, rejected: &mut Vec<Defect>) -> Detail {
        let content = message.get("content");
        let blocks = || content.items().filter(|block| block.get("type").is("tool-call"));
        let calls: Vec<_> = blocks().map(|block| call(block.get("id"), block)).collect();
        let mut ids: Vec<_> = calls.iter().map(|call| &call.id).collect();
        ids.sort_unstable();
        if ids.first().is_some_and(|id| id.is_empty()) {
            self.refuse(Code::CallId, "asks for a call that has no id", Cure::RenameCalls);
        } else if ids.windows(2).any(|pair| pair[0] == pair[1]) {
            self.refuse(Code::CallId, "asks for two calls with the same id", Cure::RenameCalls);
        } else if self.version() <= 2 && blocks().any(|block| !block.get("name").is_name()) {
            self.refuse(Code::CallId, "asks for a call that has no name", Cure::RenameCalls);
        } else if blocks().any(|block| !block.get("name").is_name()) {
            rejected.push(self.rejection(
                Code::CallId,
                "asks for a call that has no name",
                Cure::RenameCalls,
            ));
        }
        let is_parsed = |arguments: Node<'_>| arguments.is_object() || arguments.is_array();
        if self.version() >= 3 && blocks().any(|block| is_parsed(block.get("arguments"))) {
            self.demand(SPELT_ARGUMENTS, Some("data"), Code::BadPayload);
        }
        if self.version() == 4 {
            return Detail::Reply { calls, said: None };
        }
        let said = Said::of(self.data);
        if self.version() <= 1 {
            return Detail::Reply { calls, said: Some(said) };
        }
        self.defects.extend(Assembly::of(self.data.get("stream")).compare(&said, 0..0));
        Detail::Reply { calls, said: None }
    }

    fn result(&mut self, message: Node<'_>, replaces: Option<(u64, u64)>, cites: bool) -> Outcome {
        let wrapped = self.version() <= 3;
        let holder = if wrapped { message.at(&["content", "0"]) } else { message };
        let (source_id, own_id) = (message.at(&["source", "callId"]), holder.get("toolCallId"));
        let id = [source_id, own_id]
            .iter()
            .find(|id| id.is_name())
            .and_then(|id| id.string())
            .unwrap_or_default();
        let blocks = message.get("content");
        if wrapped
            && blocks.is_array()
            && (blocks.items().count() != 1 || !holder.get("type").is("tool-result"))
        {
            self.defects.clear();
            self.refuse(
                Code::BadPayload,
                "does not hold exactly one tool-result block",
                Cure::Rewrap,
            );
        } else if source_id.digest() != own_id.digest() && !id.is_empty() {
            let edits = result_id_paths(self.version()).map(|path| (path, Some(json!(id))));
            self.refuse(Code::UnmatchedCall, "names two different calls", Cure::Edit(edits.into()));
        }
        let (error, failed) = (self.data.get("error"), holder.get("isError").is_true());
        if error.exists() && !failed {
            self.unreadable |= self.version() == 3;
            let cure = Cure::set(
                if wrapped { "data.message.content.0.isError" } else { "data.message.isError" },
                true,
            );
            self.refuse(Code::BadPayload, "has an error, but is not marked as one", cure);
        }
        let message_id = message.get("id").text().unwrap_or_default();
        let suffix = |cause: &str| {
            let digits = message_id
                .strip_prefix(cause)?
                .strip_prefix("-tool-result-")?
                .strip_prefix(&id)?
                .strip_prefix('-')?;
            digits.parse::<u64>().ok().filter(|seq| seq.to_string() == digits)
        };
        let mut not_started = false;
        if error.get("code").is(types::NOT_STARTED) {
            let content = holder.get("content");
            let text = Some(content.at(&["0"]))
                .filter(|block| block.get("type").is("text") && content.items().count() == 1);
            let text = text
                .and_then(|block| block.get("text").text())
                .filter(|_| error.get("name").is("ToolNotStartedError"));
            let is_fork = message_id.starts_with("forked-tool-result-");
            let proper = match replaces {
                _ if !is_fork || self.version() <= 2 => {
                    self.version() > 2 || suffix("interrupted").is_some()
                }
                Some((first, _)) => text.is_some() && suffix("forked") == Some(first),
                None => text.is_some() && !cites && suffix("forked") == self.seq,
            };
            if !proper {
                self.refuse(
                    Code::BadPayload,
                    "says that its call never started, but not in the fixed form",
                    Cure::unset("data.error"),
                );
            }
            not_started = !cites
                && (is_fork
                    || suffix("interrupted").is_some()
                        && text.is_some_and(|text| text == words::NOT_STARTED));
        }
        let outside = [self.data.digest_without("message"), message.digest_without("content")];
        let digest = hash((outside, wrapped.then(|| holder.digest_without("content"))));
        Outcome { synthetic: suffix("interrupted").is_some(), call: id.into(), digest, not_started }
    }

    fn additions(&mut self, content: Node<'_>) -> Detail {
        let added = content.items().filter(|block| block.get("type").is("tool-addition"));
        let tools: Vec<_> = added.map(|block| block.get("toolName").digest()).collect();
        let header = self.data.get("headerSeq");
        if !tools.is_empty() {
            return Detail::Additions(header.count().unwrap_or(u64::MAX), tools);
        }
        if header.exists() {
            self.refuse(
                Code::ExtraMember,
                "has a headerSeq, but adds no tool",
                Cure::unset("data.headerSeq"),
            );
        }
        Detail::None
    }
}
