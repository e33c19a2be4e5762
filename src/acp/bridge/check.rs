//! Whether the bridge and an agent work together, found out without opening a session.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{ChildStdin, Command};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::additions::{Additions, is_offered};
use super::pipe::{self, Line};
use super::rpc::Message;
use super::{Bridge, process};
use crate::json::Json;
use crate::{Error, Result};

/// The first start of a release unpacks it.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);

/// What [`Bridge::check`] found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Check {
    /// The name and version that the agent gives.
    pub agent: Option<String>,
    /// The session methods that it offers.
    pub offers: Vec<String>,
    /// What the bridge adds.
    pub adds: Vec<&'static str>,
    /// The root that the bridge reads.
    pub root: Option<PathBuf>,
    /// Whether that exists yet.
    pub has_root: bool,
    /// How many of its logs can be read.
    pub readable: usize,
    /// What will not work, in words.
    pub problems: Vec<String>,
}

struct Probe {
    input: ChildStdin,
    output: Receiver<Line>,
}

impl Bridge {
    /// Starts `agent`, asks what it offers and which sessions it has, and stops it.
    pub fn check(&self, agent: Command) -> Result<Check> {
        let (mut child, from_agent, input) = process::spawn(agent)?;
        let (said, output) = mpsc::channel();
        thread::spawn(move || {
            pipe::lines(from_agent, |_| ()).try_for_each(|line| said.send(line).ok())
        });
        let check = self.question(Probe { input, output });
        let asked_to_end = Instant::now();
        while child.try_wait()?.is_none() && asked_to_end.elapsed() < process::LINGERING {
            thread::sleep(Duration::from_millis(10));
        }
        child.kill().and_then(|()| child.wait())?;
        check
    }

    fn question(&self, mut probe: Probe) -> Result<Check> {
        let greeting =
            probe.ask("initialize", json!({"protocolVersion": 1, "clientCapabilities": {}}))?;
        let greeting = Json::new(&greeting);
        let [info, capabilities] = greeting.pick(["agentInfo", "agentCapabilities"]);
        let [name, version] = info.pick(["name", "version"]).map(Json::string);
        let additions = Additions::to(greeting);
        let mut check = Check {
            agent: name.map(|name| format!("{name} {}", version.unwrap_or_default())),
            adds: additions.names(),
            ..Check::default()
        };
        let has_load = is_offered(capabilities.get("loadSession"));
        check.offers.extend(has_load.then(|| "session/load".to_owned()));
        capabilities.get("sessionCapabilities").members(|name, value| {
            let is_method =
                is_offered(value) && name != b"_meta" && name != b"additionalDirectories";
            check
                .offers
                .extend(is_method.then(|| format!("session/{}", String::from_utf8_lossy(name))));
        });
        if !has_load && !additions.load {
            let problem = "history cannot be loaded: that needs an agent with ACP version 1 and session/resume, such as harness 0.1.2 or later";
            check.problems.push(problem.to_owned());
        }
        let mut listed = Vec::new();
        match additions.titles.then(|| probe.ask("session/list", json!({}))) {
            Some(Ok(page)) => Json::new(&page)
                .get("sessions")
                .items(|row| listed.extend(row.get("sessionId").string())),
            Some(Err(error)) => {
                check.problems.push(format!("{error}; `dsh-log verify` looks for the cause"))
            }
            None => {}
        }
        self.read_root(&mut check, listed);
        Ok(check)
    }

    /// `listed` is the first page of the agent's sessions, which must all be in the root.
    fn read_root(&self, check: &mut Check, mut listed: Vec<String>) {
        match (self.root)() {
            Ok(store) => {
                (check.root, check.has_root) = (Some(store.root().to_owned()), true);
                listed.retain(|id| matches!(store.find_exact(id), Ok(None)));
                for summary in store.list_all(None) {
                    match summary {
                        Ok(_) => check.readable += 1,
                        Err(error) => check.problems.push(error.to_string()),
                    }
                }
            }
            Err(Error::NoRoot(root)) => check.root = Some(root),
            Err(error) => check.problems.push(error.to_string()),
        }
        if let Some(id) = listed.first() {
            check.problems.push(format!("the agent has sessions, such as {id}, that are not in this root; name its own with --root"));
        }
    }
}

impl Probe {
    /// The result of a request, as JSON text.
    fn ask(&mut self, method: &str, params: Value) -> Result<Vec<u8>> {
        let failed = |what: &str| io::Error::other(format!("the agent {what} {method}"));
        let request = json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params});
        // If it has gone, reading says so.
        let _ = self.input.write_all(format!("{request}\n").as_bytes());
        let asked = Instant::now();
        loop {
            let left = LONGEST_SILENCE.checked_sub(asked.elapsed());
            let line = left.and_then(|left| self.output.recv_timeout(left).ok());
            let line = line.ok_or_else(|| failed("did not answer"))?;
            match Message::parse(&line)
                .filter(|message| message.id.is(method) && message.method.is_none())
            {
                Some(Message { error, .. }) if error.exists() => {
                    return Err(failed(&format!("answered {error} to")).into());
                }
                Some(response) => return Ok(response.result.bytes().to_vec()),
                None => {}
            }
        }
    }
}
