//! What an event other than a message says of itself.

use serde_json::json;

use super::Exam;
use super::message::{call, owner};
use crate::json::{Node, hash};
use crate::verify::defect::Cure;
use crate::verify::numbering::read_spans;
use crate::verify::row::{
    Compaction, Dispatch, Ending, Kind, Request, Retry, Splice, Stage, Title,
};
use crate::verify::shape::count;
use crate::verify::stream::piece;
use crate::verify::{Code, Effect};

fn counts(list: Node<'_>) -> Vec<u64> {
    list.items().filter_map(count).collect()
}

impl Exam<'_> {
    pub(super) fn record(&mut self) -> Kind {
        let data = self.data;
        match self.kind {
            "assistant/chunk" => Kind::Chunk(piece(data.get("chunk"))),
            "tool/call" => Kind::Call(Box::new(call(data.get("callId"), data))),
            "step/start" => Kind::StepStart,
            "step/end" => Kind::StepEnd,
            "turn/start" => Kind::TurnStart,
            "turn/end" => Kind::TurnEnd(ending(data.get("reason"))),
            "assistant/attempt" => Kind::Attempt,
            "session-log-deepseek/delivery-accepted" => self.delivery(),
            "agent/inbox/spliced" => self.splice(),
            "request/header" => self.request(),
            "request/context" => Kind::RequestContext,
            "tool/code-dispatch-start" | "tool/ptc-dispatch-start" => dispatch(data, true),
            "tool/code-dispatch" | "tool/ptc-dispatch" => dispatch(data, false),
            "llm/retry" | "llm/retry-started" => self.retry(),
            "compaction/start" => self.compaction(Stage::Start),
            "compaction/summary" => self.compaction(Stage::Summary),
            "compaction/end" => self.compaction(Stage::End { failed: data.get("error").exists() }),
            "compaction/prune" => self.compaction(Stage::Prune),
            "session/title" | "session/title-llm-request" => self.title(),
            "command/run" => Kind::CommandRun(data.get("commandId").digest()),
            "command/done" => self.command_done(),
            "image/offload" => {
                let target = |target: Node<'_>| {
                    (
                        target.get("seq").count().unwrap_or_default(),
                        counts(target.get("imageIndexes")),
                    )
                };
                Kind::Offload(data.get("targets").items().map(target).collect())
            }
            "session/end-seed" => {
                Kind::Seed { inherited: self.version() >= 2 && data.get("inherited").is_true() }
            }
            "subagent/catalog" => Kind::Catalog(data.get("childId").digest()),
            "permission/preset" | "sandbox/mode" | "approval/policy" => Kind::Setting,
            "subagent/descriptor"
                if self.version() <= 2
                    && data.get("agentProvider").exists() != data.get("agentModel").exists() =>
            {
                let cure =
                    Cure::Edit(vec![("data.agentProvider", None), ("data.agentModel", None)]);
                self.refuse(Code::BadPayload, "names only one of a provider and a model", cure);
                Kind::Other
            }
            _ => Kind::Other,
        }
    }

    fn delivery(&mut self) -> Kind {
        let claimed = self.data.get("sessionFormatVersion").count().unwrap_or_default();
        let through = count(self.data.get("throughSeq"));
        if claimed > self.version() && (3..=4).contains(&claimed) {
            self.refuse(Code::BadReference, "claims a later format than the log's", Cure::Retire);
        } else if claimed != self.version() {
            // It is a leftover from before a migration, and no longer means anything.
        } else if through.is_none() || self.seq.is_some() && through >= self.seq {
            self.refuse(Code::BadReference, "does not name an earlier event", Cure::Retire);
        } else if !self.data.get("sessionId").is_name() {
            self.refuse(Code::BadPayload, "names no session", Cure::Retire);
        } else if self.header.id.as_ref().is_some_and(|id| !self.data.get("sessionId").is(id)) {
            return Kind::ForeignDelivery;
        }
        Kind::Other
    }

    fn splice(&mut self) -> Kind {
        let (target, removed) = (self.data.get("target"), self.data.get("removedCount"));
        let removed =
            if matches!(removed.bytes(), b"" | b"null") { Some(0) } else { removed.count() };
        if self.version() > 2 && !target.is("next-turn") && !target.is("next-step") {
            let defect =
                self.defect(Code::Inbox, "names no queue", Cure::set("data.target", "next-turn"));
            self.defects.push(defect.effect(Effect::NoResume));
        }
        Kind::Splice(Box::new(Splice {
            next_turn: !target.is("next-step"),
            start: self.data.get("start").count().unwrap_or(u64::MAX),
            removed: removed.unwrap_or(u64::MAX),
            inserted: self
                .data
                .get("inserted")
                .items()
                .map(|message| message.get("id").digest())
                .collect(),
        }))
    }

    fn request(&mut self) -> Kind {
        let header = self.data.get("header");
        let (config, defaults, tools) =
            (header.get("config"), header.get("adapterDefaults"), header.get("tools"));
        if ["reasoningEffort", "maxTokens"]
            .iter()
            .any(|key| defaults.get(key).exists() && !config.get(key).exists())
        {
            let cure = Cure::unset("data.header.adapterDefaults");
            self.refuse(Code::BadPayload, "marks a default that its config lacks", cure);
        }
        let may_defer = |tool: Node<'_>| match tool.get("deferLoading") {
            flag if flag.exists() => flag.is_true() && self.version() == 4,
            _ => true,
        };
        if self.version() >= 3 && !tools.items().all(may_defer) {
            // The next request writes the tools again.
            self.refuse(
                Code::BadPayload,
                "has a tool whose deferLoading is not allowed",
                Cure::unset("data.header.tools"),
            );
        }
        let defined = tools.items().filter(|tool| {
            tool.get("description").is_string() && tool.get("parameters").is_object()
        });
        Kind::Request(Box::new(Request {
            provider: config.get("provider").digest(),
            system: Some(header.get("system")).filter(|system| system.is_name()).map(Node::digest),
            tools: defined.map(|tool| tool.get("name").digest()).collect(),
        }))
    }

    fn retry(&mut self) -> Kind {
        let [id, turn, step, provider, policy] =
            ["retryId", "turn", "step", "provider", "policyKey"].map(|key| self.data.get(key));
        if !id.exists() && (1..=2).contains(&self.version()) {
            self.refuse(Code::BadPayload, "has no retryId", Cure::Retire);
        }
        Kind::Retry(Box::new(Retry {
            started: self.kind == "llm/retry-started",
            id: if id.exists() {
                id.digest()
            } else {
                hash([turn, step, provider, policy].map(Node::digest))
            },
            number: self.data.get("retry").count().unwrap_or_default(),
            provider: provider.digest(),
            policy: policy.digest(),
        }))
    }

    fn compaction(&mut self, stage: Stage) -> Kind {
        let owner = owner(self.data);
        if owner.id.is_none() && stage != Stage::Prune && (1..=2).contains(&self.version()) {
            self.refuse(
                Code::BadPayload,
                "has no compactionId",
                Cure::set("data.compactionId", "repaired"),
            );
        }
        if self.version() <= 2
            && self.data.get("llmStreamCall").exists()
            && !self.data.get("rawOutput").exists()
        {
            self.refuse(
                Code::BadPayload,
                "has an llmStreamCall, but no rawOutput",
                Cure::set("data.rawOutput", json!([])),
            );
        }
        let end = |key| self.data.at(&["shadowedRange", key]).count().unwrap_or_default();
        let shadowed = read_spans(self.data.get("shadowedSeqs")).unwrap_or_default();
        Kind::Compaction(Box::new(Compaction {
            stage,
            owner,
            range: (end("start"), end("end")),
            shadowed,
        }))
    }

    fn title(&mut self) -> Kind {
        let is_request = self.kind != "session/title";
        let (messages, message) = (self.data.get("messages"), self.data.at(&["messages", "0"]));
        let source = message.get("source");
        let producer = source.get(if self.version() <= 3 && source.get("kind").is("plugin") {
            "plugin"
        } else {
            "kind"
        });
        let is_one_text = messages.items().count() == 1
            && message.get("content").items().count() == 1
            && message.at(&["content", "0", "type"]).is("text");
        if is_request
            && !(is_one_text
                && message.get("role").is("user")
                && producer.is("dsh-session-title-llm"))
        {
            self.refuse(
                Code::BadPayload,
                "is not one text message from the title plugin",
                Cure::Retire,
            );
        }
        let by_user = !is_request && self.data.at(&["source", "kind"]).is("user");
        Kind::Title(Box::new(Title {
            cited: counts(self.data.get("messageSeqs")),
            by_user,
            is_request,
        }))
    }

    fn command_done(&mut self) -> Kind {
        let source = self.data.get("sourceEventSeq").count();
        if source.is_some() && !self.data.get("kind").is("success") {
            self.refuse(
                Code::BadReference,
                "cites an event, though the command failed",
                Cure::unset("data.sourceEventSeq"),
            );
        }
        Kind::CommandDone { id: self.data.get("commandId").digest(), source }
    }
}

fn ending(reason: Node<'_>) -> Ending {
    match reason.get("kind").text().as_deref() {
        Some("interrupted") => Ending::Interrupted,
        Some("error") => {
            Ending::Failed(reason.at(&["error", "message"]).text().unwrap_or_default().into())
        }
        _ => Ending::Other,
    }
}

fn dispatch(data: Node<'_>, starts: bool) -> Kind {
    let [id, root, parent, name, arguments] =
        ["subCallId", "rootCallId", "parentCallId", "name", "arguments"]
            .map(|key| data.get(key).digest());
    Kind::Dispatch(Box::new(Dispatch {
        starts,
        id,
        root: data.get("rootCallId").text().unwrap_or_default().into(),
        parent: Some(parent).filter(|&parent| parent != root),
        digest: hash([root, parent, name, arguments]),
    }))
}
