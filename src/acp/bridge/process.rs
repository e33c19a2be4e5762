//! The agent as a child process, with the bridge standing in for it.

use std::io;
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use super::{Bridge, answers};
use crate::error::AtPath;
use crate::store::platform::{self, Signal};
use crate::{Error, Result};

/// How long an agent may stay after its output has ended.
pub(super) const LINGERING: Duration = Duration::from_secs(5);
/// How long the output of an agent that has exited may stay open: a child of its own may hold it.
const LAST_WORDS: Duration = Duration::from_millis(500);
const GLANCE: Duration = Duration::from_millis(5);
const LOOK: Duration = Duration::from_millis(250);

enum Event {
    Signal(Signal),
    OutputEnded,
    Finished,
}

impl Bridge {
    /// Starts `agent`, and serves this process's standard input and output with it.
    ///
    /// Like `exec`, this returns only if the agent cannot be started, and the process then behaves
    /// as the agent: it shares its standard error and process group, passes on the signals that
    /// end a program, and ends as the agent does.
    pub fn exec(self, agent: Command) -> Error {
        match self.supervise(agent) {
            Ok(status) => platform::exit_as(status),
            Err(error) => error,
        }
    }

    fn supervise(self, agent: Command) -> Result<ExitStatus> {
        let (events, inbox) = mpsc::channel();
        let signals = events.clone();
        platform::catch_signals(move |signal| drop(signals.send(Event::Signal(signal))))?;
        let (mut child, from_agent, to_agent) = spawn(agent)?;
        let hub = self.start((io::stdin(), io::stdout()), to_agent);
        let (shared, ended) = (Arc::clone(&hub), events.clone());
        thread::spawn(move || {
            answers::relay(&shared, from_agent);
            shared.state().to_agent = None;
            drop(ended.send(Event::OutputEnded));
        });

        let (mut silent_since, mut is_signalled) = (None::<Instant>, false);
        let status = loop {
            match inbox.recv_timeout(if silent_since.is_some() { GLANCE } else { LOOK }) {
                Ok(Event::Signal(signal)) => {
                    is_signalled = true;
                    platform::send_signal(&child, signal);
                }
                Ok(_) => silent_since = Some(Instant::now()),
                Err(_) if silent_since.is_some_and(|since| since.elapsed() > LINGERING) => {
                    child.kill()?
                }
                Err(_) => {}
            }
            if let Some(status) = child.try_wait()? {
                break status;
            }
        };
        if silent_since.is_none() {
            // Reading pauses only for a client that lags, and then what is left is worth the wait.
            while let Err(mpsc::RecvTimeoutError::Timeout) = inbox.recv_timeout(LAST_WORDS)
                && hub.is_writing()
                && !is_signalled
            {}
        }
        thread::spawn(move || {
            hub.finish();
            drop(events.send(Event::Finished));
        });
        // A client that has stopped reading must still be able to end us.
        loop {
            match inbox.recv_timeout(LAST_WORDS) {
                Ok(Event::OutputEnded) => {}
                Err(mpsc::RecvTimeoutError::Timeout) if !is_signalled => {}
                _ => return Ok(status),
            }
        }
    }
}

/// Starts the agent so that it does not outlive this thread, where the system can see to that.
pub(super) fn spawn(mut agent: Command) -> Result<(Child, ChildStdout, ChildStdin)> {
    platform::end_with_parent(&mut agent);
    let started = agent.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child = started.at(Path::new(agent.get_program()))?;
    let pipes = child.stdout.take().zip(child.stdin.take());
    let (output, input) = pipes.ok_or_else(|| io::Error::other("the agent has no pipes"))?;
    Ok((child, output, input))
}
