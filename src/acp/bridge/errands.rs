//! Requests that take reading or writing logs outside a lane. Each has a thread of its own.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::hub::{Asked, Hub, Pending, State};
use super::lane::Opening;
use super::outbox::Outbox;
use super::pipe::Line;
use super::refusal;
use super::rpc::{self, Fault, INVALID_PARAMS, Message};
use crate::acp::{frames, replay};
use crate::json::Json;
use crate::{Fork, ForkOptions, Session, Summary};

/// `session/fork`: writes the child, and has the agent resume it under the request's id.
pub(super) fn fork(hub: &Arc<Hub>, state: &mut State, line: Line) {
    // Kept, so that the agent's input stays open for the resume if the client's ends meanwhile.
    let to_agent = state.to_agent.clone();
    let parent = Message::of(&line).session();
    let is_prompted =
        |pending: &Pending| matches!(pending.kind, Asked::Prompt) && pending.session == parent;
    let is_running = state.pending.values().any(is_prompted);
    hub.spawn(state, move |hub| {
        let request = Message::of(&line);
        let child = match write_child(hub, &request, is_running) {
            Ok(child) => child,
            Err(fault) => return hub.tell(&request.request_id().error(&fault)),
        };
        let mut resume = request.with(&["method"], &"session/resume");
        rpc::set(&mut resume, &["params", "sessionId"], &child.id);
        let mut state = hub.state();
        hub.add_lane(&mut state, &child.id);
        let pending =
            Pending { session: Some(child.id), kind: Asked::Open(Opening::Fork(child.path)) };
        state.pending.insert(request.request_id(), pending);
        drop(to_agent.map(|agent| agent.send(resume.into())));
    });
}

fn write_child(hub: &Hub, request: &Message<'_>, is_running: bool) -> Result<Fork, Fault> {
    let invalid = |message| Fault::new(INVALID_PARAMS, message);
    let [cwd, meta] = request.params.pick(["cwd", "_meta"]);
    let cwd = cwd.string().map(PathBuf::from).filter(|cwd| cwd.is_absolute());
    let options = ForkOptions {
        turn: target(meta.get("lody").get("forkAtTurn"))?,
        whole: true,
        skip_verifying: true,
        cwd: Some(cwd.ok_or_else(|| invalid("cwd must be an absolute path"))?),
        ..ForkOptions::default()
    };
    // The turn's start may not be stored yet.
    if is_running && options.turn.is_none() {
        return Err(invalid("a turn is running; wait for its end, or fork at an earlier turn"));
    }
    let parent = hub.log_of(&session_of(request)?).and_then(Session::read);
    let child = parent.and_then(|parent| (hub.bridge.root)()?.fork(parent, &options));
    child.map_err(|error| refusal::of_fork(&error))
}

/// The turn that Lody's `forkAtTurn` names.
fn target(fork_at: Json<'_>) -> Result<Option<u64>, Fault> {
    let [version, id] = fork_at.pick(["version", "turnId"]);
    let turn = id.text().as_deref().and_then(frames::turn_of);
    match !fork_at.exists() || (version.count() == Some(1) && turn.is_some() == id.exists()) {
        true => Ok(turn),
        false => Err(Fault::new(
            INVALID_PARAMS,
            r#"forkAtTurn must be {"version":1,"turnId":"dsh-turn:N"}"#,
        )),
    }
}

fn session_of(request: &Message<'_>) -> Result<String, Fault> {
    request.session().ok_or_else(|| Fault::new(INVALID_PARAMS, "sessionId must be a string"))
}

/// Lody's history read, of a session that is not open. The agent hears nothing of it.
pub(super) fn history(hub: &Arc<Hub>, state: &mut State, line: Line) {
    hub.spawn(state, move |hub| {
        let request = Message::of(&line);
        let told = session_of(&request).and_then(|id| {
            let session = hub.log_of(&id).and_then(Session::read);
            let warn = |finding: &crate::Finding| hub.warn(&format!("{id}: {finding}"));
            let told = session.and_then(|session| {
                replay(session, &hub.bridge.frames, Outbox::new(hub, &id), warn)
            });
            told.map_err(|error| refusal::of_read(&error))
        });
        let id = request.request_id();
        hub.tell(&told.map_or_else(|fault| id.error(&fault), |()| id.result(b"{}")));
    });
}

/// Gives the rows of the agent's `session/list` their titles and times.
pub(super) fn list(hub: &Arc<Hub>, state: &mut State, line: Line) {
    hub.spawn(state, move |hub| {
        let response = Message::of(&line);
        let mut rows = Vec::new();
        response
            .result
            .get("sessions")
            .items(|row| rows.push((row.get("sessionId").string(), row)));
        let mut summaries: HashMap<_, _> =
            rows.iter().filter_map(|(id, _)| Some((id.clone()?, None))).collect();
        if summaries.is_empty() {
            return hub.tell(&line);
        }
        let wanted = |id: &str| summaries.contains_key(id);
        let listed = (hub.bridge.root)()
            .map_or_else(|error| vec![Err(error)], |store| store.list_where(None, wanted));
        for summary in listed {
            match summary {
                Ok(summary) if summary.copy => {}
                Ok(summary) => drop(summaries.insert(summary.id.clone(), Some(summary))),
                Err(error) => hub.warn(&error.to_string()),
            }
        }
        let described = rows.iter().map(|(id, row)| {
            let summary = id.as_ref().and_then(|id| summaries.get(id)?.as_ref());
            summary.map_or_else(|| row.bytes().to_vec(), |summary| describe(*row, summary))
        });
        let rows = [b"[", &described.collect::<Vec<_>>().join(&b',')[..], b"]"].concat();
        hub.tell(&response.whole.with(&["result", "sessions"], &rows));
    });
}

fn describe(row: Json<'_>, summary: &Summary) -> Vec<u8> {
    let mut described = row.bytes().to_vec();
    let title = summary.title.clone().or_else(|| summary.first_prompt.clone());
    for (key, value) in [("title", title), ("updatedAt", frames::timestamp(summary.last_active_at))]
    {
        if value.is_some() && row.get(key).text().is_none() {
            rpc::set(&mut described, &[key], &value);
        }
    }
    described
}
