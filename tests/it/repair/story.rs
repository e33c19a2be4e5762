//! One healthy session in any format, and ways to damage it.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::frame;

pub const PROMPTS: [&str; 3] = ["Prompt 1", "Prompt 2", "Prompt 3"];
const PROVIDER: &str = "deepseek-official";
const START: u64 = 1_797_000_000_000;

/// Three turns. Each makes two calls in its first step and answers in its second; the first also
/// has a title, and the second a program with a nested call.
#[derive(Clone)]
pub struct Story {
    pub version: u64,
    pub header: Value,
    pub rows: Vec<Value>,
    /// Seqs for rows that are added, until the next renumbering.
    spare_seq: u64,
}

pub fn text(text: &str) -> Value {
    json!([{"type": "text", "text": text}])
}

impl Story {
    pub fn new(version: u64, id: &str) -> Self {
        let mut header = json!({"type": "session", "version": version, "id": id, "createdAt": START, "cwd": "/", "delegationDepth": 0});
        if version >= 2 {
            header["isSeeded"] = false.into();
        }
        let mut story = Self { version, header, rows: Vec::new(), spare_seq: 1_000_000 };
        story.push("permission/preset", json!({"preset": "workspace-write"}));
        (1..=3).for_each(|turn| story.turn(turn, PROMPTS[turn as usize - 1]));
        story
    }

    /// Adds an event, and gives its seq.
    pub fn push(&mut self, kind: &str, data: Value) -> u64 {
        let seq = self.rows.last().map_or(0, |last| last["seq"].as_u64().unwrap() + 1);
        let mut row =
            json!({"type": kind, "seq": seq, "time": START + self.rows.len() as u64, "data": data});
        if kind.ends_with("/message") || kind == "tool/result" {
            row["surfaceOp"] = "append".into();
        }
        self.rows.push(row);
        seq
    }

    fn cite(&mut self, seqs: Vec<u64>) {
        self.rows.last_mut().unwrap()["sourceEventSeqs"] = seqs.into();
    }

    pub fn plugin(&self, name: &str) -> Value {
        if self.version <= 3 {
            json!({"kind": "plugin", "plugin": name})
        } else {
            json!({"kind": format!("plugin:{name}")})
        }
    }

    pub fn turn(&mut self, turn: u64, prompt: &str) {
        let message = json!({"id": prompt, "role": "user", "content": text(prompt), "source": {"kind": "user"}});
        self.push(
            "agent/inbox/spliced",
            json!({"target": "next-turn", "start": 0, "inserted": [message]}),
        );
        self.push("turn/start", json!({"turn": turn}));
        self.push(
            "agent/inbox/spliced",
            json!({"target": "next-turn", "start": 0, "removedCount": 1, "inserted": []}),
        );
        self.push("step/start", json!({"turn": turn, "step": 1}));
        if turn == 1 && self.version >= 3 {
            let source = if self.version == 3 {
                self.plugin("@deepseek-ai/dsh-system-prompt")
            } else {
                json!({"kind": "system-prompt"})
            };
            let message = json!({"id": "system", "role": "system", "content": text("Help."), "source": source});
            self.push("system/message", json!({"turn": 1, "step": 1, "message": message}));
        }
        let prompt_seq = self.push("user/message", message);
        if turn == 1 {
            let config = json!({"provider": PROVIDER, "model": "deepseek-v4-flash"});
            let header = if self.version <= 2 {
                json!({"config": config, "system": "Help."})
            } else {
                json!({"config": config})
            };
            self.push("request/header", json!({"header": header, "reason": "initial"}));
            self.push("session/title", json!({"title": "Title", "messageSeqs": [prompt_seq], "source": {"kind": "fallback"}}));
        }
        let ids = ["a", "b"].map(|letter| format!("call-{turn}{letter}"));
        let block = |id: &String| json!({"type": "tool-call", "id": id, "name": "read", "arguments": format!("{{\"n\":{}}}", id.bytes().last().unwrap())});
        self.reply(
            turn,
            1,
            [json!({"type": "reasoning", "text": "Hm."})]
                .into_iter()
                .chain(ids.iter().map(block))
                .collect(),
        );
        for id in &ids {
            let call = self.push("tool/call", json!({"turn": turn, "step": 1, "callId": id, "name": "read", "arguments": block(id)["arguments"]}));
            if turn == 2 {
                self.nested(id);
            }
            self.result(turn, id, "Output.");
            self.cite(vec![call]);
        }
        self.push("step/end", json!({"turn": turn, "step": 1}));
        self.push("step/start", json!({"turn": turn, "step": 2}));
        self.reply(turn, 2, vec![json!({"type": "text", "text": format!("Answer to {prompt}")})]);
        self.push("step/end", json!({"turn": turn, "step": 2}));
        self.push("turn/end", json!({"turn": turn, "reason": {"kind": "completed"}}));
    }

    pub fn dispatch_type(&self) -> &'static str {
        if self.version <= 2 { "tool/code-dispatch" } else { "tool/ptc-dispatch" }
    }

    fn nested(&mut self, id: &str) {
        let mut data = json!({"rootCallId": id, "parentCallId": id, "subCallId": format!("{id}:1"), "name": "glob", "arguments": {}});
        self.push(&format!("{}-start", self.dispatch_type()), data.clone());
        (data["isError"], data["content"]) = (false.into(), text("Files."));
        self.push(self.dispatch_type(), data);
    }

    pub fn result(&mut self, turn: u64, id: &str, output: &str) {
        let mut message = match self.version {
            ..=3 => {
                json!({"role": "user", "content": [{"type": "tool-result", "toolCallId": id, "content": text(output)}]})
            }
            _ => json!({"role": "tool", "toolCallId": id, "content": text(output)}),
        };
        (message["id"], message["source"]) =
            (format!("result-{}", self.rows.len()).into(), json!({"kind": "tool", "callId": id}));
        self.push("tool/result", json!({"turn": turn, "step": 1, "message": message}));
    }

    fn reply(&mut self, turn: u64, step: u64, blocks: Vec<Value>) {
        let usage = json!({"inputTokens": 10, "outputTokens": 5});
        let mut chunks = Vec::new();
        for (index, block) in blocks.iter().enumerate() {
            chunks.push(json!({"type": "block-start", "index": index, "blockType": block["type"]}));
            chunks.push(match block["type"].as_str().unwrap() {
                "tool-call" => json!({"type": "tool-call-delta", "index": index, "id": block["id"], "name": "read", "argumentsDelta": block["arguments"]}),
                kind => json!({"type": format!("{kind}-delta"), "index": index, "text": block["text"]}),
            });
            chunks.push(json!({"type": "block-end", "index": index, "block": block}));
        }
        chunks.extend([
            json!({"type": "usage", "usage": usage}),
            json!({"type": "finish", "reason": {"kind": "stop"}}),
        ]);
        let source = json!({"kind": "model", "provider": PROVIDER, "model": "deepseek-v4-flash"});
        let message = json!({"id": format!("reply-{}", self.rows.len()), "role": "assistant", "content": blocks, "source": source});
        let mut data = json!({"turn": turn, "step": step, "message": message, "usage": usage});
        if self.version >= 2 {
            data["stream"] = chunks
                .iter()
                .map(|chunk| json!({"type": "chunk", "time": START, "chunk": chunk}))
                .collect();
            self.push("assistant/message", data);
        } else {
            let seqs = chunks
                .iter()
                .map(|chunk| {
                    self.push(
                        "assistant/chunk",
                        json!({"turn": turn, "step": step, "chunk": chunk}),
                    )
                })
                .collect();
            self.push("assistant/message", data);
            self.cite(seqs);
        }
    }

    /// The index of the row of this type that has `nth` such rows before it.
    pub fn find(&self, kind: &str, nth: usize) -> usize {
        self.rows.iter().enumerate().filter(|(_, row)| row["type"] == kind).nth(nth).unwrap().0
    }

    pub fn row(&mut self, kind: &str, nth: usize) -> &mut Value {
        let index = self.find(kind, nth);
        &mut self.rows[index]
    }

    pub fn data(&mut self, kind: &str, nth: usize) -> &mut Value {
        &mut self.row(kind, nth)["data"]
    }

    /// The blocks of a result.
    pub fn output(&mut self, nth: usize) -> &mut Value {
        let pointer =
            if self.version <= 3 { "/message/content/0/content" } else { "/message/content" };
        self.data("tool/result", nth).pointer_mut(pointer).unwrap()
    }

    pub fn insert(&mut self, index: usize, kind: &str, data: Value) -> &mut Value {
        self.push(kind, data);
        let mut row = self.rows.pop().unwrap();
        self.spare_seq += 1;
        row["seq"] = self.spare_seq.into();
        self.rows.insert(index, row);
        self.renumber();
        &mut self.rows[index]
    }

    /// Puts a plugin's message after the second prompt.
    pub fn inject(&mut self, source: Value) -> &mut Value {
        let message =
            json!({"id": "note", "role": "user", "content": text("A note."), "source": source});
        &mut self.insert(self.find("user/message", 1) + 1, "user/message", message)["data"]
    }

    /// A second writer adds its own third turn, with the prompt `Other`, under the same seqs.
    pub fn add_rival(&mut self) {
        let (mut other, shared) = (self.clone(), self.find("turn/end", 1) + 1);
        other.rows.truncate(shared);
        other.turn(3, "Other");
        other.rows[shared..].iter_mut().for_each(|row| row["time"] = (START + 9999).into());
        self.rows.extend(other.rows.split_off(shared));
    }

    /// Makes a row replace the messages in these rows.
    pub fn replace(&mut self, index: usize, hidden: std::ops::RangeInclusive<usize>) {
        let shown = self.rows[hidden].iter().filter(|row| row["surfaceOp"] == "append");
        let seqs: Vec<Value> = shown.map(|row| row["seq"].clone()).collect();
        let [start, end] =
            if self.version <= 2 { ["start", "end"] } else { ["startSeq", "endSeq"] };
        self.rows[index]["surfaceOp"] =
            json!({"op": "replace", start: seqs.first(), end: seqs.last()});
        self.rows[index]["sourceEventSeqs"] = seqs.into();
    }

    pub fn remove(&mut self, kind: &str, nth: usize) {
        self.rows.remove(self.find(kind, nth));
        self.renumber();
    }

    pub fn shift(&mut self, from: usize, to: usize) {
        let row = self.rows.remove(from);
        self.rows.insert(to, row);
        self.renumber();
    }

    /// Replaces JSON text wherever it occurs.
    pub fn respell(&mut self, old: &str, new: &str) {
        let text = serde_json::to_string(&self.rows).unwrap();
        assert!(text.contains(old), "{old} does not occur");
        self.rows = serde_json::from_str(&text.replace(old, new)).unwrap();
    }

    pub fn renumber(&mut self) {
        self.number(|index| index as u64);
    }

    /// Gives each row a new seq. References follow, and those to rows that are gone go too.
    pub fn number(&mut self, seq: impl Fn(usize) -> u64) {
        let moved: HashMap<_, _> = self
            .rows
            .iter()
            .enumerate()
            .map(|(index, row)| (row["seq"].clone(), seq(index)))
            .collect();
        for row in &mut self.rows {
            for list in ["/sourceEventSeqs", "/data/messageSeqs", "/data/shadowedSeqs"] {
                if let Some(Value::Array(seqs)) = row.pointer_mut(list) {
                    *seqs = seqs
                        .iter()
                        .filter_map(|seq| moved.get(seq))
                        .map(|&seq| seq.into())
                        .collect();
                }
            }
            row.as_object_mut()
                .unwrap()
                .retain(|key, value| key != "sourceEventSeqs" || *value != json!([]));
            for one in [
                "/seq",
                "/surfaceOp/start",
                "/surfaceOp/end",
                "/surfaceOp/startSeq",
                "/surfaceOp/endSeq",
            ] {
                if let Some(seq) = row.pointer_mut(one) {
                    *seq = moved[seq].into();
                }
            }
        }
    }

    /// The header and each row. `HALF` stands for a lone surrogate, which a `Value` cannot hold.
    pub fn lines(&self) -> Vec<Vec<u8>> {
        let line = |row: &Value| {
            let mut row = row.clone();
            row.sort_all_objects();
            // The harness writes a run of seqs as a pair, and `type` first.
            if let Some(Value::Array(seqs)) = row.get_mut("sourceEventSeqs")
                && seqs.len() > 2
                && seqs
                    .windows(2)
                    .all(|pair| pair[0].as_u64().map(|seq| seq + 1) == pair[1].as_u64())
            {
                *seqs = vec![json!([seqs[0], seqs.last()])];
            }
            let rest = row.as_object().unwrap().iter().filter(|(key, _)| *key != "type");
            let members: String = rest.map(|(key, value)| format!(",\"{key}\":{value}")).collect();
            format!("{{\"type\":{}{members}}}\n", row["type"])
                .replace("HALF", "\\ud83d")
                .into_bytes()
        };
        [&self.header].into_iter().chain(&self.rows).map(line).collect()
    }

    pub fn frames(&self) -> Vec<Vec<u8>> {
        self.lines().iter().map(|line| frame(line)).collect()
    }

    pub fn path(&self, home: &Path, raw: bool) -> PathBuf {
        let version = if self.version > 0 { format!(".v{}", self.version) } else { String::new() };
        let name = format!("session{version}.jsonl{}", if raw { "" } else { ".zstd" });
        home.join("sessions/--root--").join(self.header["id"].as_str().unwrap()).join(name)
    }

    pub fn save(&self, home: &Path, raw: bool) -> PathBuf {
        write(self.path(home, raw), &if raw { self.lines() } else { self.frames() }.concat())
    }
}

pub fn write(path: PathBuf, bytes: &[u8]) -> PathBuf {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, bytes).unwrap();
    path
}
