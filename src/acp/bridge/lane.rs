//! One open session's thread. All that the client hears of the session passes here, in order.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::additions::Additions;
use super::hub::Hub;
use super::live::{Live, Log};
use super::outbox::Outbox;
use super::permission::{self, Verdict};
use super::pipe::Line;
use super::refusal;
use super::rpc::{Fault, INTERNAL, INVALID_PARAMS, Id, Message};
use super::spending::Spending;
use super::tail::{self, Tail};
use crate::acp::frames::Frames;
use crate::json::Json;
use crate::store::Attachments;

/// How often the log is read: while something waits for it, during a turn, and between turns.
const WAITING: Duration = Duration::from_millis(2);
const RUNNING: Duration = Duration::from_millis(25);
const IDLE: Duration = Duration::from_millis(500);
/// The harness stores an event within 200 ms. This is the wait for one that may never come.
const ONE_WRITE: Duration = Duration::from_millis(350);

pub(super) enum Job {
    /// The agent's response to the request that opens the session.
    Opened(Opening, Line),
    /// The client has sent a prompt.
    Prompted,
    /// The agent's response to a prompt.
    Answered(Line),
    /// Any other message of the agent's.
    Said(Line),
    /// The client's `session/load` of a session that is open.
    Reload(Line),
    /// The client's history read.
    History(Id),
}

/// How a session comes to be open.
pub(super) enum Opening {
    New,
    /// By a resume, or a load that the agent serves itself.
    Resume,
    AgentsFork,
    Load,
    /// By a fork, whose log this is.
    Fork(PathBuf),
}

impl Opening {
    /// Takes back a fork that the client will never learn of.
    pub(super) fn abandon(self) {
        if let Some(dir) = if let Self::Fork(log) = &self { log.parent() } else { None } {
            let _ = fs::remove_dir_all(dir);
        }
    }
}

struct Lane<'a> {
    out: Outbox<'a>,
    live: Live,
    /// For each prompt in flight, how many turns had ended before it.
    prompts: Vec<u64>,
    /// The result of a load, as JSON text.
    loaded: Vec<u8>,
}

pub(super) fn run(hub: &Hub, session: &str, additions: Additions, jobs: &Receiver<Job>) {
    let mut out = Outbox::new(hub, session);
    out.is_mute = !additions.cards;
    let frames = Frames::new(Attachments::default(), &hub.bridge.frames);
    let live = Live::new(frames, additions.usage.then(Spending::new));
    let mut lane = Lane { out, live, prompts: Vec::new(), loaded: b"{}".to_vec() };
    let (held, is_open) = lane.await_opening(jobs);
    for job in held {
        match job {
            Job::Reload(request) if !is_open => lane.refuse(&Message::of(&request).request_id()),
            Job::History(id) if !is_open => lane.refuse(&id),
            job => lane.work(job),
        }
    }
    loop {
        lane.out.send();
        let is_busy = !lane.prompts.is_empty() || lane.live.is_in_turn();
        match jobs.recv_timeout(if is_busy { RUNNING } else { IDLE }) {
            Ok(job) => lane.work(job),
            Err(RecvTimeoutError::Timeout) => lane.live.advance(&mut lane.out),
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    // The session was closed, or the agent has gone.
    lane.live.advance(&mut lane.out);
    lane.live.release_ended_turns(&mut lane.out);
    lane.live.conclude(&mut lane.out);
}

impl Lane<'_> {
    /// Gives the jobs that must follow the history, and whether the session is open.
    fn await_opening(&mut self, jobs: &Receiver<Job>) -> (Vec<Job>, bool) {
        let mut held = Vec::new();
        for job in jobs {
            match job {
                Job::Opened(opening, response) => return (held, self.open(opening, &response)),
                // The agent may be replaying by itself, or need an answer before it can go on.
                Job::Said(line) if self.out.is_mute || Message::of(&line).id.exists() => {
                    self.out.hub.tell(&line)
                }
                // Copied, so that it does not count against reading on to the response.
                Job::Said(line) => held.push(Job::Said(line.to_vec().into())),
                job => held.push(job),
            }
        }
        (held, false)
    }

    fn open(&mut self, opening: Opening, line: &[u8]) -> bool {
        let (response, out) = (Message::of(line), &mut self.out);
        if response.error.exists() {
            let is_ours = matches!(opening, Opening::Load | Opening::Fork(_));
            let explained = is_ours.then(|| refusal::explain(out.hub, out.session, &response));
            opening.abandon();
            out.line(explained.as_deref().unwrap_or(line));
            return false;
        }
        // Before the response, so that nothing the client does next is taken for history.
        let is_load = matches!(opening, Opening::Load);
        match opening {
            Opening::New => self.live.follow(Tail::open(out), Log::Sought),
            _ => {
                let was_mute = std::mem::replace(&mut out.is_mute, !is_load);
                self.live
                    .follow(Tail::after_history(usize::MAX, out), |error| Log::Lost(Some(error)));
                out.is_mute = was_mute;
            }
        }
        if is_load {
            self.live.report_loss(out);
        }
        match opening {
            Opening::Fork(_) => out.line(&response.with(&["result", "sessionId"], &out.session)),
            _ => out.line(line),
        }
        self.keep_options(response.result);
        true
    }

    fn refuse(&mut self, id: &Id) {
        self.out.line(&id.error(&Fault::new(INTERNAL, "the session could not be opened")));
    }

    fn work(&mut self, job: Job) {
        match job {
            Job::Prompted => self.prompts.push(self.live.turns_ended),
            Job::Answered(response) => self.answer(&response),
            Job::Said(line) | Job::Opened(_, line) => self.say(&line),
            Job::Reload(request) => self.reload(&Message::of(&request)),
            Job::History(id) => {
                let response = self.retell().map_or_else(
                    |error| id.error(&refusal::of_read(&error)),
                    |()| id.result(b"{}"),
                );
                self.out.line(&response);
            }
        }
    }

    fn say(&mut self, line: &[u8]) {
        let message = Message::of(line);
        match message.method.as_deref() {
            Some("session/update") if !message.id.exists() => {
                self.keep_options(message.params.get("update"));
                let dressed = self.live.dress(&message, &mut self.out);
                if let Some(line) = if self.out.is_mute { Some(line) } else { dressed.as_deref() } {
                    self.out.line(line);
                }
            }
            Some("session/request_permission") if message.id.exists() && !self.out.is_mute => {
                self.ask(&message)
            }
            _ => {
                self.keep_options(message.result);
                self.live.advance(&mut self.out);
                self.out.line(line);
            }
        }
    }

    fn keep_options(&mut self, holder: Json<'_>) {
        let options = holder.get("configOptions");
        if options.is_array() {
            self.loaded = Json::new(b"{}").with(&["configOptions"], options.bytes());
        }
    }

    fn ask(&mut self, request: &Message<'_>) {
        let id = request.params.get("toolCall").get("toolCallId").text().unwrap_or_default();
        // A call from inside a program is only in the log.
        let limit = ONE_WRITE.min(self.out.hub.bridge.patience);
        self.wait(limit, |live, _| live.tail().is_none() || live.running(&id).is_some());
        let Some(call) = self.live.running(&id) else {
            return self.out.line(request.whole.bytes());
        };
        let described = permission::describe(request, &call);
        let mut state = self.out.hub.state();
        match state.permissions.asked(described, self.out.session, &call.name) {
            Verdict::Allowed(response) => state.send_to_agent(response.into()),
            Verdict::Ask(request) => {
                drop(state);
                self.out.line(&request);
            }
        }
    }

    /// Holds a prompt's response until its turn is stored, so that a fork may follow at once.
    fn answer(&mut self, line: &[u8]) {
        let response = Message::of(line);
        let before = self.prompts.pop().unwrap_or_default();
        // It was turned down unheard, perhaps because another is still running.
        if response.error.get("code").integer() == Some(INVALID_PARAMS) {
            return self.out.line(line);
        }
        let started = Instant::now();
        let may_have_no_turn =
            response.error.exists() || response.result.get("stopReason").is("cancelled");
        self.wait(self.out.hub.bridge.patience, |live, out| {
            live.release_ended_turns(out);
            let has_turn =
                live.turns_ended > before || (may_have_no_turn && started.elapsed() > ONE_WRITE);
            live.tail().is_none() || (has_turn && live.is_stored() && !live.is_in_turn())
        });
        self.live.conclude(&mut self.out);
        self.live.report_loss(&mut self.out);
        self.out.line(line);
    }

    fn reload(&mut self, request: &Message<'_>) {
        let id = request.request_id();
        let asked = request.params.get("cwd").string().unwrap_or_default();
        let cwd = self.live.tail().and_then(|tail| tail.follower.header().cwd.as_deref());
        if cwd.is_some_and(|cwd| !is_same_directory(cwd.as_ref(), asked.as_ref())) {
            let message = format!("session cwd does not match: {asked}");
            return self.out.line(&id.error(&Fault::new(INVALID_PARAMS, message)));
        }
        if let Err(error) = self.retell() {
            tail::report_loss(&mut self.out, &error);
        }
        self.out.line(&id.result(&self.loaded));
    }

    /// Replays the session up to where the live updates have got to. Running calls stay open.
    fn retell(&mut self) -> crate::Result<()> {
        self.wait(self.out.hub.bridge.patience, |live, _| live.is_stored());
        let was_mute = std::mem::take(&mut self.out.is_mute);
        let told = match self.live.tail() {
            Some(tail) => tail.retell(&mut self.out),
            None => Tail::after_history(usize::MAX, &mut self.out).map(drop),
        };
        self.out.is_mute = was_mute;
        told
    }

    /// Follows the log until `is_done`, for no longer than `limit`.
    fn wait(
        &mut self,
        limit: Duration,
        mut is_done: impl FnMut(&mut Live, &mut Outbox<'_>) -> bool,
    ) {
        let started = Instant::now();
        loop {
            self.live.advance(&mut self.out);
            if is_done(&mut self.live, &mut self.out) || started.elapsed() >= limit {
                return;
            }
            self.out.send();
            std::thread::sleep(WAITING);
        }
    }
}

fn is_same_directory(one: &Path, other: &Path) -> bool {
    one == other
        || one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}
