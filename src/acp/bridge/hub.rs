//! What the bridge's threads share: the two outputs, the open requests and the lanes.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use super::Bridge;
use super::additions::Additions;
use super::lane::{self, Job, Opening};
use super::permission::Permissions;
use super::pipe::{Line, lock};
use super::rpc::{Fault, INTERNAL, Id};
use crate::{Error, Result};

/// A request of the client's that the agent has yet to answer.
pub(super) struct Pending {
    pub(super) session: Option<String>,
    pub(super) kind: Asked,
}

pub(super) enum Asked {
    Initialize,
    /// It opens a session. That has a lane already, unless the agent chooses its id.
    Open(Opening),
    Prompt,
    Close,
    List,
    Other,
}

/// This is locked only briefly, and never during I/O.
#[derive(Default)]
pub(super) struct State {
    pub(super) pending: HashMap<Id, Pending>,
    /// The sessions that are open, or being opened.
    pub(super) lanes: HashMap<String, Sender<Job>>,
    /// For messages of no open session.
    pub(super) common_lane: Option<Sender<Line>>,
    pub(super) additions: Additions,
    pub(super) is_initializing: bool,
    pub(super) permissions: Permissions,
    /// The agent's input closes when this and its clones are gone.
    pub(super) to_agent: Option<Sender<Line>>,
    workers: Vec<JoinHandle<()>>,
    has_ended: bool,
}

pub(super) struct Hub {
    pub(super) bridge: Bridge,
    to_client: Mutex<Box<dyn Write + Send>>,
    state: Mutex<State>,
    initialized: Condvar,
}

impl Hub {
    pub(super) fn start(
        bridge: Bridge,
        to_client: Box<dyn Write + Send>,
        mut agent: impl Write + Send + 'static,
    ) -> Arc<Self> {
        let ((to_agent, for_agent), (common_lane, for_client)) =
            (mpsc::channel::<Line>(), mpsc::channel());
        thread::spawn(move || {
            for mut line in for_agent {
                line.bytes.push(b'\n');
                // An agent that no longer listens may still have something to say.
                let _ = agent.write_all(&line).and_then(|()| agent.flush());
            }
        });
        let state =
            State { to_agent: Some(to_agent), common_lane: Some(common_lane), ..State::default() };
        let hub = Arc::new(Self {
            bridge,
            to_client: Mutex::new(to_client),
            state: Mutex::new(state),
            initialized: Condvar::new(),
        });
        hub.spawn(&mut hub.state(), |hub| {
            for_client.into_iter().for_each(|line: Line| hub.tell(&line))
        });
        hub
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub(super) fn warn(&self, message: &str) {
        (self.bridge.warn)(message);
    }

    /// Writes whole lines to the client. With the client gone, the agent's input ends.
    pub(super) fn write(&self, lines: &[u8]) -> io::Result<()> {
        let mut client = lock(&self.to_client);
        let written = client.write_all(lines).and_then(|()| client.flush());
        drop(client);
        written.inspect_err(|_| self.state().to_agent = None)
    }

    pub(super) fn is_writing(&self) -> bool {
        self.to_client.try_lock().is_err()
    }

    /// Sends the client one message.
    pub(super) fn tell(&self, message: &[u8]) {
        let _ = self.write(&[message, b"\n"].concat());
    }

    /// What the bridge adds to this agent. A client may ask for it before the agent has said.
    pub(super) fn await_additions(&self) -> Additions {
        let state = self
            .initialized
            .wait_while(self.state(), |state| state.is_initializing && !state.has_ended);
        state.unwrap_or_else(PoisonError::into_inner).additions
    }

    pub(super) fn set_additions(&self, additions: Additions) {
        let mut state = self.state();
        (state.additions, state.is_initializing) = (additions, false);
        self.initialized.notify_all();
    }

    /// Runs `work` on a thread that [`Self::finish`] waits for.
    pub(super) fn spawn(
        self: &Arc<Self>,
        state: &mut State,
        work: impl FnOnce(&Arc<Self>) + Send + 'static,
    ) {
        let hub = Arc::clone(self);
        state.workers.retain(|worker| !worker.is_finished());
        state.workers.push(thread::spawn(move || work(&hub)));
    }

    /// Gives a session a lane, which holds its messages back until it gets [`Job::Opened`].
    pub(super) fn add_lane(self: &Arc<Self>, state: &mut State, session: &str) {
        if !state.has_ended {
            let (sender, jobs) = mpsc::channel();
            let (id, additions) = (session.to_owned(), state.additions);
            state.lanes.insert(id.clone(), sender);
            self.spawn(state, move |hub| lane::run(hub, &id, additions, &jobs));
        }
    }

    /// The current log of a session.
    pub(super) fn log_of(&self, session: &str) -> Result<PathBuf> {
        let store = (self.bridge.root)()?;
        let missing =
            || Error::NoSession { name: session.to_owned(), root: store.root().to_owned() };
        store.find_exact(session)?.ok_or_else(missing)
    }

    /// For when the agent has gone: passes on all that it said, then fails what it left unanswered.
    pub(super) fn finish(&self) {
        let mut state = self.state();
        (state.has_ended, state.to_agent, state.common_lane) = (true, None, None);
        state.lanes.clear();
        self.initialized.notify_all();
        while let Some(worker) = state.workers.pop() {
            drop(state);
            worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            state = self.state();
        }
        let unanswered = std::mem::take(&mut state.pending);
        drop(state);
        for (id, pending) in unanswered {
            if let Asked::Open(opening) = pending.kind {
                opening.abandon();
            }
            self.tell(&id.error(&Fault::new(INTERNAL, "the agent stopped before it answered")));
        }
    }
}

impl State {
    /// Counts a session as closed from now on, if the agent has been asked to close it.
    pub(super) fn hasten_close(&mut self, session: &Option<String>) {
        let closes = |pending: &&mut Pending| {
            matches!(pending.kind, Asked::Close) && pending.session == *session
        };
        if let Some(pending) = self.pending.values_mut().find(closes) {
            pending.kind = Asked::Other;
            session.iter().for_each(|session| self.close(session));
        }
    }

    pub(super) fn close(&mut self, session: &str) {
        self.lanes.remove(session);
        self.permissions.forget(session);
    }

    pub(super) fn send_to_agent(&self, line: Line) {
        if let Some(agent) = &self.to_agent {
            // The writer outlives every sender.
            let _ = agent.send(line);
        }
    }

    /// Hands a job to a session's lane, or gives it back if the session has none.
    pub(super) fn send_to_lane(&self, session: Option<&str>, job: Job) -> Result<(), Job> {
        match session.and_then(|session| self.lanes.get(session)) {
            Some(lane) => lane.send(job).map_err(|unsent| unsent.0),
            None => Err(job),
        }
    }

    /// Queues a message for the client without waiting for it to read.
    pub(super) fn send_to_client(&self, line: Line) {
        if let Some(lane) = &self.common_lane {
            let _ = lane.send(line);
        }
    }
}
