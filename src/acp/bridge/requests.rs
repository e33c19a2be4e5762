//! From the client to the agent. Nothing here waits for a log or for the client to read, so a
//! cancel always gets through.

use std::io::Read;
use std::sync::Arc;

use super::additions::Additions;
use super::hub::{Asked, Hub, Pending, State};
use super::lane::{Job, Opening};
use super::pipe::{self, Line};
use super::rpc::Message;
use super::{errands, resources};

const HISTORY: [&str; 2] = ["_lody/session/history/read", "lody/session/history/read"];

enum Route {
    Untouched,
    Changed(Vec<u8>),
    /// The bridge answers, or forwards something later.
    Taken,
}

pub(super) fn relay(hub: &Arc<Hub>, client: impl Read) {
    for mut line in pipe::lines(client, |warning| hub.warn(warning)) {
        // What is no request or response is for the agent to judge.
        let message = Message::parse(&line).filter(|message| message.id.exists());
        match message.map_or(Route::Untouched, |message| route(hub, &message)) {
            Route::Untouched => {}
            Route::Changed(bytes) => line.bytes = bytes,
            Route::Taken => continue,
        }
        hub.state().send_to_agent(line);
    }
    hub.state().to_agent = None;
}

fn route(hub: &Arc<Hub>, message: &Message<'_>) -> Route {
    let Some(method) = message.method.as_deref() else {
        return hub.state().permissions.answered(message).map_or(Route::Untouched, Route::Changed);
    };
    let additions = match method.contains("session/") {
        true => hub.await_additions(),
        false => Additions::default(),
    };
    let changed =
        (method == "session/prompt" && additions.resources).then(|| resources::as_text(message));
    let mut route = changed.flatten().map_or(Route::Untouched, Route::Changed);
    let (session, mut state) = (message.session(), hub.state());
    if matches!(method, "session/load" | "session/resume") {
        state.hasten_close(&session);
    }
    let is_open = session.as_ref().is_some_and(|session| state.lanes.contains_key(session));
    let copy = || Line::from(message.whole.bytes().to_vec());
    let kind = match method {
        "initialize" => {
            state.is_initializing = true;
            Asked::Initialize
        }
        "session/new" => Asked::Open(Opening::New),
        "session/load" if additions.load && is_open => {
            return to_lane(&state, session, Job::Reload(copy()));
        }
        "session/load" if additions.load => {
            route = Route::Changed(message.with(&["method"], &"session/resume"));
            Asked::Open(Opening::Load)
        }
        "session/load" | "session/resume" if !is_open => Asked::Open(Opening::Resume),
        "session/fork" if additions.fork => {
            errands::fork(hub, &mut state, copy());
            return Route::Taken;
        }
        "session/fork" => Asked::Open(Opening::AgentsFork),
        _ if additions.history && HISTORY.contains(&method) => {
            if is_open {
                return to_lane(&state, session, Job::History(message.request_id()));
            }
            errands::history(hub, &mut state, copy());
            return Route::Taken;
        }
        "session/prompt" => {
            to_lane(&state, session.clone(), Job::Prompted);
            Asked::Prompt
        }
        "session/close" => Asked::Close,
        "session/list" if additions.titles => Asked::List,
        _ => Asked::Other,
    };
    if let (Asked::Open(Opening::Load | Opening::Resume), Some(session)) = (&kind, &session) {
        hub.add_lane(&mut state, session);
    }
    state.pending.insert(message.request_id(), Pending { session, kind });
    route
}

fn to_lane(state: &State, session: Option<String>, job: Job) -> Route {
    state.send_to_lane(session.as_deref(), job).map_or(Route::Untouched, |()| Route::Taken)
}
