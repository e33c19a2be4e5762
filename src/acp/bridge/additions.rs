//! What the bridge adds to an agent, decided from its answer to `initialize`.

use serde_json::json;

use super::rpc::{self, Message};
use crate::json::Json;

/// Nothing is added that the agent has, or that would not work with it.
#[derive(Clone, Copy, Default)]
pub(super) struct Additions {
    pub(super) load: bool,
    pub(super) fork: bool,
    pub(super) history: bool,
    pub(super) titles: bool,
    pub(super) resources: bool,
    /// Cards and all else that makes a live turn look as its replay does. An agent that replays
    /// sessions itself has its own idea of both.
    pub(super) cards: bool,
    pub(super) usage: bool,
}

/// Whether a capability is there, be it a flag or an object.
pub(super) fn is_offered(capability: Json<'_>) -> bool {
    capability.is_true() || capability.is_object()
}

impl Additions {
    pub(super) fn to(greeting: Json<'_>) -> Self {
        if greeting.get("protocolVersion").count() != Some(1) {
            return Self::default();
        }
        let [load, sessions, prompts, meta] = greeting.get("agentCapabilities").pick([
            "loadSession",
            "sessionCapabilities",
            "promptCapabilities",
            "_meta",
        ]);
        let [resume, fork, list] = sessions.pick(["resume", "fork", "list"]).map(is_offered);
        let [history, usage] = meta.get("lody").pick(["sessionHistory", "usage"]).map(is_offered);
        let cards = !is_offered(load);
        Self {
            load: resume && cards,
            fork: resume && !fork,
            history: !history,
            titles: list,
            resources: !is_offered(prompts.get("embeddedContext")),
            cards,
            usage: cards && !usage,
        }
    }

    /// The agent's `greeting` with the additions among its capabilities.
    pub(super) fn advertise(self, greeting: &Message<'_>, hide_resume: bool) -> Vec<u8> {
        let mut line = greeting.whole.bytes().to_vec();
        let version = || json!({"version": 1});
        for (is_added, path, value) in [
            (self.load, &["loadSession"][..], json!(true)),
            (self.load && hide_resume, &["sessionCapabilities", "resume"], json!(null)),
            (self.fork, &["sessionCapabilities", "fork"], json!({})),
            (self.resources, &["promptCapabilities", "embeddedContext"], json!(true)),
            // A client learns the ids of turns from their cards.
            (self.fork && self.cards, &["_meta", "lody", "forkAtTurn"], version()),
            (self.history, &["_meta", "lody", "sessionHistory"], version()),
            (self.cards, &["_meta", "lody", "compaction"], version()),
            (self.usage, &["_meta", "lody", "usage"], version()),
        ] {
            if is_added {
                rpc::set(&mut line, &[&["result", "agentCapabilities"], path].concat(), &value);
            }
        }
        line
    }

    pub(super) fn names(self) -> Vec<&'static str> {
        let all = [
            (self.load, "session/load"),
            (self.fork, "session/fork"),
            (self.titles, "titles in session/list"),
            (self.history, "history read"),
            (self.cards, "tool cards"),
            (self.resources, "embedded context"),
        ];
        all.into_iter().filter_map(|(is_added, name)| is_added.then_some(name)).collect()
    }
}
