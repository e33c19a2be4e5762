//! Permission requests: what the tool will do, and "always allow". Grants live in memory only.

use std::collections::{HashMap, HashSet};

use serde_json::json;

use super::rpc::{Id, Message};
use super::wire;
use crate::Call;
use crate::acp::frames;
use crate::json::{self, Json};

const ALWAYS: &str = "allow-always";

#[derive(Clone, PartialEq, Eq, Hash)]
struct Grant {
    session: String,
    tool: String,
}

#[derive(Default)]
pub(super) struct Permissions {
    /// The requests that the client has yet to answer, each with the agent's option that allows.
    asked: HashMap<Id, (Grant, String)>,
    granted: HashSet<Grant>,
}

pub(super) enum Verdict {
    /// Send the agent this response.
    Allowed(Vec<u8>),
    /// Send the client this request.
    Ask(Vec<u8>),
}

/// The request with the call's card in it.
pub(super) fn describe(request: &Message<'_>, call: &Call) -> Vec<u8> {
    wire::overlay(request.whole, &["params", "toolCall"], &json::encode(&frames::proposal(call)))
}

impl Permissions {
    pub(super) fn asked(&mut self, line: Vec<u8>, session: &str, tool: &str) -> Verdict {
        let request = Message::of(&line);
        let mut options = Vec::new();
        request.params.get("options").items(|option| options.push(option));
        let of_kind = |kind| options.iter().position(|option| option.get("kind").is(kind));
        let once = of_kind("allow_once").filter(|_| of_kind("allow_always").is_none());
        let Some((at, once)) =
            once.and_then(|at| Some((at, options[at].get("optionId").string()?)))
        else {
            return Verdict::Ask(line);
        };
        let grant = Grant { session: session.to_owned(), tool: tool.to_owned() };
        if self.granted.contains(&grant) {
            let result = json!({"outcome": {"outcome": "selected", "optionId": once}});
            return Verdict::Allowed(request.request_id().result(&json::encode(&result)));
        }
        let name = format!("Always allow {tool} in this session");
        let always =
            json::encode(&json!({"optionId": ALWAYS, "name": name, "kind": "allow_always"}));
        options.insert(at + 1, Json::new(&always));
        let options = json::encode(&options);
        self.asked.insert(request.request_id(), (grant, once));
        Verdict::Ask(request.whole.with(&["params", "options"], &options))
    }

    /// If the client chose our option, its response as the agent must get it.
    pub(super) fn answered(&mut self, response: &Message<'_>) -> Option<Vec<u8>> {
        let (grant, once) = self.asked.remove(&response.request_id())?;
        let [outcome, option] = response.result.get("outcome").pick(["outcome", "optionId"]);
        (outcome.is("selected") && option.is(ALWAYS)).then(|| {
            self.granted.insert(grant);
            response.with(&["result", "outcome", "optionId"], &once)
        })
    }

    pub(super) fn forget(&mut self, session: &str) {
        self.granted.retain(|grant| grant.session != session);
        self.asked.retain(|_, (grant, _)| grant.session != session);
    }
}
