//! Small logs, written row by row.

use std::fs;
use std::path::{Path, PathBuf};

use dsh_log::{Report, Session};
use serde_json::{Value, json};

const START: i64 = 1_797_000_000_000;

/// One checksummed zstd frame that does not declare its size, as the harness writes them.
pub fn frame(text: &[u8]) -> Vec<u8> {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.include_checksum(true).unwrap();
    std::io::Write::write_all(&mut encoder, text).unwrap();
    encoder.finish().unwrap()
}

/// A V4 log of the project `/p`. Seqs, times, turns and steps count by themselves.
#[derive(Clone)]
pub struct Log {
    pub id: String,
    /// The header first; no line feeds.
    pub rows: Vec<String>,
    turn: u64,
    step: u64,
}

impl Log {
    pub fn new(id: &str) -> Self {
        let header = json!({"type": "session", "version": 4, "id": id, "createdAt": START, "cwd": "/p", "isSeeded": false, "delegationDepth": 0});
        Self { id: id.to_owned(), rows: vec![header.to_string()], turn: 0, step: 0 }
    }

    pub fn seq(&self) -> usize {
        self.rows.len() - 1
    }

    /// `data` and `rest` are JSON text; `rest` is further members of the envelope, each after a comma.
    pub fn row(mut self, kind: &str, data: impl ToString, rest: &str) -> Self {
        let (seq, data) = (self.seq(), data.to_string());
        let time = START + 1000 * seq as i64;
        self.rows
            .push(format!(r#"{{"type":"{kind}","seq":{seq},"time":{time},"data":{data}{rest}}}"#));
        self
    }

    pub fn event(self, kind: &str, data: Value) -> Self {
        self.row(kind, data, "")
    }

    fn in_step(&self, mut data: Value) -> Value {
        (data["turn"], data["step"]) = (self.turn.into(), self.step.into());
        data
    }

    /// Opens a turn and its first step.
    pub fn prompt(mut self, text: &str) -> Self {
        (self.turn, self.step) = (self.turn + 1, 1);
        let message = json!({"id": format!("m{}", self.seq()), "role": "user", "source": {"kind": "user"}, "content": [{"type": "text", "text": text}]});
        let (turn, step) = (json!({"turn": self.turn}), self.in_step(json!({})));
        self.event("turn/start", turn).event("step/start", step).row(
            "user/message",
            message,
            r#","surfaceOp":"append""#,
        )
    }

    /// A reply that takes 10 tokens of input, 5 of output and 100 from the cache.
    pub fn reply_with(self, content: Value) -> Self {
        let source =
            json!({"kind": "model", "provider": "deepseek-official", "model": "deepseek-v4-flash"});
        let data = self.in_step(json!({
            "message": {"id": format!("m{}", self.seq()), "role": "assistant", "content": content, "source": source},
            "usage": {"inputTokens": 10, "outputTokens": 5, "cacheReadTokens": 100},
            "stream": [],
        }));
        self.row("assistant/message", data, r#","surfaceOp":"append""#)
    }

    pub fn reply(self, text: &str) -> Self {
        self.reply_with(json!([{"type": "text", "text": text}]))
    }

    /// A reply that asks for one call, and the call's start.
    pub fn call(self, id: &str, name: &str, arguments: impl ToString) -> Self {
        let arguments = arguments.to_string();
        let call = self.in_step(json!({"callId": id, "name": name, "arguments": arguments}));
        self.reply_with(
            json!([{"type": "tool-call", "id": id, "name": name, "arguments": arguments}]),
        )
        .event("tool/call", call)
    }

    /// Settles a call, and opens the next step.
    pub fn result(mut self, id: &str, text: &str, is_error: bool) -> Self {
        let data = self.in_step(json!({"message": {
            "id": format!("m{}", self.seq()), "role": "tool", "source": {"kind": "tool", "callId": id},
            "toolCallId": id, "content": [{"type": "text", "text": text}], "isError": is_error,
        }}));
        let ended = self.in_step(json!({}));
        self.step += 1;
        let started = self.in_step(json!({}));
        self.row("tool/result", data, r#","surfaceOp":"append""#)
            .event("step/end", ended)
            .event("step/start", started)
    }

    /// Closes the step and the turn.
    pub fn end(self) -> Self {
        let (step, turn) =
            (self.in_step(json!({})), json!({"turn": self.turn, "reason": {"kind": "completed"}}));
        self.event("step/end", step).event("turn/end", turn)
    }

    /// A whole turn without calls.
    pub fn exchange(self, prompt: &str, reply: &str) -> Self {
        self.prompt(prompt).reply(reply).end()
    }

    pub fn raw(&self) -> Vec<u8> {
        (self.rows.join("\n") + "\n").into_bytes()
    }

    /// A frame for each row.
    pub fn frames(&self) -> Vec<Vec<u8>> {
        self.rows.iter().map(|row| frame(format!("{row}\n").as_bytes())).collect()
    }

    /// Stores the log, compressed, in the root of `home`.
    pub fn save(&self, home: &Path) -> PathBuf {
        let dir = home.join("sessions/--p--").join(&self.id);
        fs::create_dir_all(&dir).unwrap();
        let path = dir.join("session.v4.jsonl.zstd");
        fs::write(&path, self.frames().concat()).unwrap();
        path
    }

    pub fn report(&self) -> Report {
        Session::from_reader(&self.raw()[..]).unwrap().report().unwrap()
    }
}
