//! The live bridge: a proxy between an ACP client and the harness's stock agent.
//!
//! ```text
//! client -> requests  -> agent     one thread, which never waits for the client to read
//! agent  -> answers   -> lanes     one thread, which only sorts
//! lanes  -> client                 a thread for each open session, and one for all else
//! ```
//!
//! A lane keeps its session's messages in order and is the only one to read its log, so a long
//! load holds up nothing but that session.

mod additions;
mod answers;
mod check;
mod errands;
mod hub;
mod lane;
mod live;
mod outbox;
mod permission;
mod pipe;
mod process;
mod refusal;
mod requests;
mod resources;
mod rpc;
mod spending;
mod tail;
mod wire;

use std::io::{Read, Write};
use std::sync::Arc;
use std::time::Duration;

pub use check::Check;
use hub::Hub;
pub use spending::is_official_endpoint;

use super::ReplayOptions;
use crate::{Result, Store};

/// Adds `session/load`, `session/fork`, titles and tool cards to an agent that writes harness logs.
///
/// Whatever it does not understand passes through untouched, as does any method that the agent
/// offers itself. If a log cannot be read, the conversation goes on without what needs it.
pub struct Bridge {
    root: Box<dyn Fn() -> Result<Store> + Send + Sync>,
    warn: Box<dyn Fn(&str) + Send + Sync>,
    /// How frames are worded, live and in a replay.
    pub frames: ReplayOptions,
    /// Do not advertise `session/resume`, so that a client which prefers it loads instead.
    pub hide_resume: bool,
    /// The longest that a prompt's response waits for its turn to be stored.
    pub patience: Duration,
}

impl Bridge {
    /// `root` opens the root that the agent writes to. It is called whenever a log is needed,
    /// since on the agent's first run there is no root yet.
    pub fn new(root: impl Fn() -> Result<Store> + Send + Sync + 'static) -> Self {
        Self {
            root: Box::new(root),
            warn: Box::new(|_| ()),
            frames: ReplayOptions::default(),
            hide_resume: false,
            patience: Duration::from_secs(2),
        }
    }

    /// Tells `warn` of trouble that the conversation survives. The text may come from a log.
    pub fn on_warning(self, warn: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { warn: Box::new(warn), ..self }
    }

    /// Relays between two peers, each given as what it says and what it hears, until the agent's
    /// output ends and all of it has been passed on. [`Self::exec`] does so for a process.
    ///
    /// The end of the client's output closes the agent's input. Until then a thread reads it.
    pub fn serve(
        self,
        client: (impl Read + Send + 'static, impl Write + Send + 'static),
        agent: (impl Read, impl Write + Send + 'static),
    ) {
        let hub = self.start(client, agent.1);
        answers::relay(&hub, agent.0);
        hub.finish();
    }

    fn start(
        self,
        (from_client, to_client): (impl Read + Send + 'static, impl Write + Send + 'static),
        to_agent: impl Write + Send + 'static,
    ) -> Arc<Hub> {
        let hub = Hub::start(self, Box::new(to_client), to_agent);
        let shared = Arc::clone(&hub);
        std::thread::spawn(move || requests::relay(&shared, from_client));
        hub
    }
}
