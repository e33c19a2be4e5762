//! From the agent to the lanes. This only sorts, so the agent is never kept waiting by a client
//! that is slow to read.

use std::io::Read;
use std::sync::Arc;

use super::additions::Additions;
use super::errands;
use super::hub::{Asked, Hub, Pending, State};
use super::lane::{Job, Opening};
use super::pipe::{self, Line};
use super::rpc::Message;

pub(super) fn relay(hub: &Arc<Hub>, agent: impl Read) {
    for line in pipe::lines(agent, |warning| hub.warn(warning)) {
        let Some(message) = Message::parse(&line) else {
            // A plugin's stray print would break some clients.
            if !line.trim_ascii().is_empty() {
                hub.warn(&format!("the agent printed: {}", String::from_utf8_lossy(&line)));
            }
            continue;
        };
        let (session, is_response) = (message.session(), message.method.is_none());
        let pending = is_response.then(|| hub.state().pending.remove(&message.request_id()));
        match pending.flatten() {
            Some(pending) => respond(hub, pending, line),
            None => pass(&hub.state(), session.as_deref(), Job::Said, line),
        }
    }
}

fn respond(hub: &Arc<Hub>, Pending { session, kind }: Pending, line: Line) {
    let response = Message::of(&line);
    let succeeded = !response.error.exists();
    if let Asked::Initialize = kind {
        // It goes out before any request that waits for it is served.
        let additions = Additions::to(response.result);
        hub.tell(&additions.advertise(&response, hub.bridge.hide_resume));
        return hub.set_additions(additions);
    }
    let mut state = hub.state();
    let ends_session = match kind {
        Asked::Open(opening @ (Opening::New | Opening::AgentsFork)) => {
            let made = response.result.get("sessionId").string();
            match made.filter(|made| !state.lanes.contains_key(made)) {
                Some(made) => {
                    hub.add_lane(&mut state, &made);
                    pass(&state, Some(&made), |line| Job::Opened(opening, line), line);
                }
                None => state.send_to_client(line),
            }
            false
        }
        Asked::Open(opening) => {
            pass(&state, session.as_deref(), |line| Job::Opened(opening, line), line);
            !succeeded
        }
        Asked::List if succeeded => return errands::list(hub, &mut state, line),
        Asked::Prompt => return pass(&state, session.as_deref(), Job::Answered, line),
        kind => {
            pass(&state, session.as_deref(), Job::Said, line);
            succeeded && matches!(kind, Asked::Close)
        }
    };
    if let Some(session) = session.filter(|_| ends_session) {
        state.close(&session);
    }
}

/// Sends a message by its session's lane, if it has one.
fn pass(state: &State, session: Option<&str>, job: impl FnOnce(Line) -> Job, line: Line) {
    if let Err(Job::Said(line) | Job::Answered(line) | Job::Opened(_, line)) =
        state.send_to_lane(session, job(line))
    {
        state.send_to_client(line);
    }
}
