//! A bridge between two pairs of pipes.

use std::cell::Cell;
use std::io::{BufRead, BufReader, PipeReader, PipeWriter, Write, pipe};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{fs, thread};

use agent_client_protocol_schema::v1::SessionNotification;
use dsh_log::acp::Bridge;
use dsh_log::{Prices, Session, Store};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Log, json_lines};

/// Only a test that has failed waits this long.
const DEADLINE: Duration = Duration::from_secs(30);

/// One end of a connection. It reads no further ahead than a line, so it can stall.
pub struct Peer {
    says: Option<PipeWriter>,
    hears: Receiver<String>,
}

impl Peer {
    fn new(says: PipeWriter, hears: PipeReader) -> Self {
        let (heard, lines) = mpsc::sync_channel(0);
        thread::spawn(move || {
            BufReader::new(hears).lines().try_for_each(|line| heard.send(line.ok()?).ok())
        });
        Self { says: Some(says), hears: lines }
    }

    pub fn say_line(&self, line: impl AsRef<[u8]>) {
        self.says.as_ref().unwrap().write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    pub fn say(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.say_line(message.to_string());
    }

    pub fn hang_up(&mut self) {
        self.says = None;
    }

    /// `None` at the end.
    #[track_caller]
    pub fn line(&self) -> Option<String> {
        let line = self.hears.recv_timeout(DEADLINE);
        assert_ne!(line, Err(mpsc::RecvTimeoutError::Timeout));
        line.ok()
    }

    /// The next message. An update must be valid ACP.
    #[track_caller]
    pub fn hear(&self) -> Value {
        let message: Value = serde_json::from_str(&self.line().unwrap()).unwrap();
        if message["method"] == "session/update" {
            serde_json::from_value::<SessionNotification>(message["params"].clone()).unwrap();
        }
        message
    }

    /// The updates up to the next request or response, and that.
    #[track_caller]
    pub fn hear_out(&self) -> (Vec<Value>, Value) {
        let mut updates = Vec::new();
        loop {
            match self.hear() {
                message if message.get("id").is_some() => return (updates, message),
                message => updates.extend(message["params"].get("update").cloned()),
            }
        }
    }
}

pub struct Rig {
    pub client: Peer,
    pub agent: Peer,
    pub home: TempDir,
    pub warnings: Receiver<String>,
    /// The capabilities that the client was told.
    pub capabilities: Value,
    last_id: Cell<u64>,
}

pub fn stock() -> Value {
    json!({"sessionCapabilities": {"close": {}, "list": {}, "resume": {}}})
}

impl Rig {
    /// An agent like the stock one on its first run: there is no root yet.
    pub fn new() -> Self {
        Self::with(stock(), |_| ())
    }

    pub fn with(capabilities: Value, adjust: impl FnOnce(&mut Bridge)) -> Self {
        let mut rig = Self::silent(adjust);
        rig.ask("initialize", json!({"protocolVersion": 1}));
        rig.answer(json!({"protocolVersion": 1, "agentCapabilities": capabilities}));
        rig.capabilities = rig.client.hear()["result"]["agentCapabilities"].take();
        rig
    }

    /// Nobody has said anything yet.
    pub fn silent(adjust: impl FnOnce(&mut Bridge)) -> Self {
        let [from_client, to_client, from_agent, to_agent] = [(); 4].map(|()| pipe().unwrap());
        let (home, (warn, warnings)) = (TempDir::new().unwrap(), mpsc::channel());
        let root = home.path().join("sessions");
        let mut bridge = Bridge::new(move || Store::open(&root))
            .on_warning(move |text| drop(warn.send(text.to_owned())));
        (bridge.patience, bridge.frames.prices) = (DEADLINE * 2, Some(Prices::built_in()));
        adjust(&mut bridge);
        thread::spawn(move || {
            bridge.serve((from_client.0, to_client.1), (from_agent.0, to_agent.1))
        });
        Self {
            client: Peer::new(from_client.1, to_client.0),
            agent: Peer::new(from_agent.1, to_agent.0),
            home,
            warnings,
            capabilities: Value::Null,
            last_id: Cell::new(0),
        }
    }

    /// The client sends a request; this is its id.
    pub fn ask(&self, method: &str, params: Value) -> u64 {
        self.last_id.update(|id| id + 1);
        self.client.say(json!({"id": self.last_id.get(), "method": method, "params": params}));
        self.last_id.get()
    }

    /// A request about a session of the project `/p`.
    pub fn ask_of(&self, method: &str, session: &str) -> u64 {
        self.ask(method, json!({"sessionId": session, "cwd": "/p", "mcpServers": []}))
    }

    /// The agent answers the next request, which this gives.
    #[track_caller]
    pub fn answer(&self, result: Value) -> Value {
        let request = self.agent.hear();
        self.agent.say(json!({"id": request["id"], "result": result}));
        request
    }

    #[track_caller]
    pub fn refuse(&self, error: Value) -> Value {
        let request = self.agent.hear();
        self.agent.say(json!({"id": request["id"], "error": error}));
        request
    }

    /// Stores the log and loads its session; this is the history.
    #[track_caller]
    pub fn load(&self, log: &Log) -> Vec<Value> {
        self.store(log);
        self.ask_of("session/load", &log.id);
        self.answer(json!({"configOptions": []}));
        let (history, response) = self.client.hear_out();
        assert_eq!(response["result"], json!({"configOptions": []}));
        history
    }

    /// The client prompts, and the agent has heard it.
    pub fn prompt(&self, session: &str) -> u64 {
        let id = self.ask("session/prompt", json!({"sessionId": session, "prompt": []}));
        assert_eq!(self.agent.hear()["id"], id);
        id
    }

    pub fn end_turn(&self, prompt: u64) {
        self.agent.say(json!({"id": prompt, "result": {"stopReason": "end_turn"}}));
    }

    pub fn update(&self, session: &str, update: Value) {
        self.agent.say(
            json!({"method": "session/update", "params": {"sessionId": session, "update": update}}),
        );
    }

    /// All that the client gets for what the agent has said of a session so far.
    #[track_caller]
    pub fn settle(&self, session: &str) -> Vec<Value> {
        self.agent
            .say(json!({"id": "mark", "method": "_test/mark", "params": {"sessionId": session}}));
        let (updates, mark) = self.client.hear_out();
        assert_eq!(mark["id"], "mark");
        updates
    }

    pub fn path(&self, session: &str) -> PathBuf {
        self.home.path().join("sessions/--p--").join(session).join("session.v4.jsonl.zstd")
    }

    /// Appends what the stored log lacks of `log`.
    pub fn store(&self, log: &Log) {
        let path = self.path(&log.id);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let mut file = fs::File::options().create(true).append(true).open(path).unwrap();
        let stored = file.metadata().unwrap().len() as usize;
        file.write_all(&log.frames().concat()[stored..]).unwrap();
    }

    /// The updates of the library's replay of a stored session.
    pub fn replay(&self, session: &str) -> Vec<Value> {
        let (mut options, mut out) = (dsh_log::acp::ReplayOptions::default(), Vec::new());
        options.prices = Some(Prices::built_in());
        dsh_log::acp::replay(
            Session::read(self.path(session)).unwrap(),
            &options,
            &mut out,
            |_| (),
        )
        .unwrap();
        let lines = json_lines(std::str::from_utf8(&out).unwrap());
        lines.into_iter().map(|mut line| line["params"]["update"].take()).collect()
    }
}

pub fn chunk(id: &str, text: &str) -> Value {
    json!({"sessionUpdate": "agent_message_chunk", "messageId": id, "content": {"type": "text", "text": text}})
}

/// A call as the stock agent announces it.
pub fn bare_call(id: &str, name: &str, input: &Value) -> Value {
    json!({"sessionUpdate": "tool_call", "toolCallId": id, "title": name, "kind": "other", "status": "in_progress", "rawInput": input})
}

pub fn bare_result(id: &str, text: &str) -> Value {
    let content = json!([{"type": "content", "content": {"type": "text", "text": text}}]);
    json!({"sessionUpdate": "tool_call_update", "toolCallId": id, "status": "completed", "content": content})
}

/// What a client ends up showing of the agent's side: chunks, and cards with their updates applied.
pub fn screen(updates: &[Value]) -> Vec<Value> {
    let mut rows: Vec<Value> = Vec::new();
    for update in updates {
        let card = rows
            .iter()
            .position(|row| row.get("toolCallId").is_some_and(|id| *id == update["toolCallId"]));
        match update["sessionUpdate"].as_str().unwrap() {
            "tool_call_update" => {
                let changes =
                    update.as_object().unwrap().iter().filter(|(key, _)| *key != "sessionUpdate");
                changes.for_each(|(key, value)| rows[card.unwrap()][key] = value.clone());
            }
            "tool_call" | "agent_message_chunk" => {
                assert_eq!(card, None, "{update}");
                rows.push(update.clone());
            }
            _ => {}
        }
    }
    rows
}
