//! Rules for tool calls, their results and a program's nested calls.

use foldhash::HashSet;
use serde_json::json;

use super::content::list;
use super::{APPEND, stream};
use crate::event::types;
use crate::json::{Node, edit, hash};
use crate::repair::workpiece::Workpiece;
use crate::verify::examine::message::result_id_paths;
use crate::verify::words::NOT_STARTED;

const BOUNDARIES: [&str; 4] = ["step/start", "step/end", "turn/start", "turn/end"];

fn string(piece: &Workpiece<'_>, row: usize, path: &[&str]) -> String {
    Node::new(&piece.get(row, path)).string().unwrap_or_default()
}

/// One call of a reply, while its rows are being followed.
struct Renamed {
    old: String,
    new: String,
    named: bool,
    started: Option<u64>,
    settled: bool,
}

/// Gives a new id to each call of a reply whose id is empty or taken, and a name to one without.
pub(super) fn rename(piece: &mut Workpiece<'_>, reply: usize) -> &'static str {
    let step_start =
        (0..reply).rev().find(|&row| BOUNDARIES.contains(&&*piece.kind(row))).unwrap_or_default();
    let mut taken = HashSet::from_iter([String::new()]);
    let last_reply = (step_start..reply).rfind(|&row| piece.kind(row) == "assistant/message");
    for row in step_start..reply {
        let content = piece.get(row, &["data", "message", "content"]);
        taken.extend(Node::new(&content).items().filter_map(|block| block.get("id").string()));
    }
    let is_retry = |&row: &usize| piece.kind(row).starts_with("llm/retry");
    let chunks = (step_start..reply).rfind(is_retry).max(last_reply).unwrap_or(step_start)..reply;
    let records = stream::records(piece, reply, chunks.clone());
    let (order, content) =
        (stream::block_order(&records), piece.get(reply, &["data", "message", "content"]));
    let mut calls = Vec::new();
    for (position, block) in Node::new(&content)
        .items()
        .enumerate()
        .filter(|(_, block)| block.get("type").is("tool-call"))
    {
        let (old, named) =
            (block.get("id").string().unwrap_or_default(), block.get("name").is_name());
        let fresh = format!("call_repaired_{:016x}", hash((reply, position, block.bytes())));
        let new = if taken.insert(old.clone()) { old.clone() } else { fresh };
        let own = |record: &&stream::Record| {
            record.kind.starts_with("tool-call-") && record.index == order.get(position).copied()
        };
        let block_path =
            ["data", "message", "content", &position.to_string()].map(String::from).to_vec();
        for (row, path) in records
            .iter()
            .filter(own)
            .map(|record| (record.row, &record.path))
            .chain([(reply, &block_path)])
        {
            let member = |key: &str| [&path[..], &[key.to_owned()]].concat();
            if new != old {
                piece.put(row, &member("id"), json!(new).to_string().as_bytes());
            }
            if !named {
                piece.put(row, &member("name"), br#""unknown""#);
            }
        }
        calls.push(Renamed { old, new, named, started: None, settled: false });
    }
    stream::align(piece, reply, chunks);
    follow(piece, reply, &mut calls);
    "give the call an id and a name of its own, in every copy"
}

/// Calls with one id start in the order in which they were asked for.
fn follow(piece: &mut Workpiece<'_>, reply: usize, calls: &mut [Renamed]) {
    for row in reply + 1..piece.lines.len() {
        let (paths, call): (Vec<&str>, _) = match &*piece.kind(row) {
            kind if BOUNDARIES.contains(&kind) => return,
            "tool/call" => {
                let id = string(piece, row, &["data", "callId"]);
                let Some(call) =
                    calls.iter_mut().find(|call| call.old == id && call.started.is_none())
                else {
                    continue;
                };
                call.started = piece.lines[row].seq;
                if !call.named {
                    piece.set(row, "data.name", "unknown");
                }
                (vec!["data.callId"], Some(&*call))
            }
            "tool/result" if string(piece, row, &["surfaceOp"]) == "append" => {
                let id = string(piece, row, &["data", "message", "source", "callId"]);
                let cited = Node::new(&piece.get(row, &["sourceEventSeqs", "0"])).count();
                let waiting = calls.iter_mut().filter(|call| call.old == id && !call.settled);
                let Some(call) =
                    waiting.min_by_key(|call| cited.is_none() || call.started != cited)
                else {
                    continue;
                };
                call.settled = true;
                (result_id_paths(piece.version).into(), Some(&*call))
            }
            _ => {
                let running = |id: &Node<'_>| {
                    calls
                        .iter()
                        .rfind(|call| id.is(&call.old) && call.started.is_some() && !call.settled)
                };
                let data = piece.get(row, &["data"]);
                let mut paths = vec!["data.callId", "data.rootCallId", "data.parentCallId"];
                let of = |path: &str| running(&Node::new(&data).get(&path["data.".len()..]));
                paths.retain(|path| of(path).is_some());
                let call = paths.first().and_then(|path| of(path));
                (paths, call)
            }
        };
        if let Some(call) = call.filter(|call| call.new != call.old) {
            paths.into_iter().for_each(|path| piece.set(row, path, call.new.as_str()));
        }
    }
}

/// Renames a nested call from this row up to its settlement.
pub(super) fn rename_dispatch(piece: &mut Workpiece<'_>, first: usize) -> &'static str {
    let (old, program) =
        (string(piece, first, &["data", "subCallId"]), piece.get(first, &["data", "rootCallId"]));
    let new = format!("{old}:repaired:{first}");
    let what = |piece: &Workpiece<'_>, row| {
        ["name", "arguments"].map(|key| Node::new(&piece.get(row, &["data", key])).digest())
    };
    let own = what(piece, first);
    for row in first..piece.lines.len() {
        let kind = piece.kind(row);
        if kind == "turn/start" {
            break;
        } else if !kind.contains("-dispatch") || piece.get(row, &["data", "rootCallId"]) != program
        {
            continue;
        }
        let settles = !kind.ends_with("-start");
        if string(piece, row, &["data", "subCallId"]) == old
            && (row == first || settles && what(piece, row) == own)
        {
            piece.set(row, "data.subCallId", new.as_str());
            if settles {
                break;
            }
        } else if string(piece, row, &["data", "parentCallId"]) == old {
            piece.set(row, "data.parentCallId", new.as_str());
        }
    }
    "give the nested call an id of its own"
}

/// An object with these members of `from`, each under a new key.
fn pick(from: &[u8], members: &[(&str, &str)], mut object: Vec<u8>) -> Vec<u8> {
    for (old, new) in members {
        let value = Node::new(from).get(old);
        if value.exists() {
            edit::set(&mut object, &[new], value.bytes());
        }
    }
    object
}

pub(super) fn start_dispatch(piece: &mut Workpiece<'_>, row: usize) -> &'static str {
    let members =
        ["rootCallId", "parentCallId", "subCallId", "name", "arguments"].map(|key| (key, key));
    let data = pick(&piece.get(row, &["data"]), &members, b"{}".into());
    piece.insert(row, &format!("{}-start", piece.kind(row)), &data, "");
    "add the nested call's start"
}

const PLACE: [(&str, &str); 2] = [("turn", "turn"), ("step", "step")];

pub(super) fn advertise(piece: &mut Workpiece<'_>, row: usize) -> &'static str {
    let call = piece.get(row, &["data"]);
    let members = [("callId", "id"), ("name", "name"), ("arguments", "arguments")];
    let block = pick(&call, &members, br#"{"type":"tool-call"}"#.into());
    let source = json!({"kind": "model", "provider": "unknown", "model": "unknown"});
    let message = json!({"id": format!("repaired-{:016x}", hash(&call)), "role": "assistant", "source": source});
    let mut data = pick(&call, &PLACE, json!({"message": message}).to_string().into());
    edit::set(&mut data, &["message", "content"], &list([block]));
    if piece.version >= 2 {
        edit::set(&mut data, &["stream"], b"[]");
    }
    let sources = if piece.version <= 1 { r#","sourceEventSeqs":[]"# } else { "" };
    piece.insert(row, "assistant/message", &data, &format!("{sources}{APPEND}"));
    "add a reply that asks for the call"
}

/// The data of a `tool/call` for the call `id` of a reply, on top of `data`.
fn asked(piece: &Workpiece<'_>, reply: usize, id: &str, mut data: Vec<u8>) -> Vec<u8> {
    let content = piece.get(reply, &["data", "message", "content"]);
    let block =
        Node::new(&content).items().find(|block| block.get("id").is(id)).unwrap_or_default();
    // A reply with no arguments is matched only by a call with none.
    ["name", "arguments"]
        .iter()
        .filter(|key| !block.get(key).exists())
        .for_each(|key| edit::remove(&mut data, &[key]));
    pick(block.bytes(), &[("id", "callId"), ("name", "name"), ("arguments", "arguments")], data)
}

pub(super) fn start(
    piece: &mut Workpiece<'_>,
    result: usize,
    reply: usize,
    id: &str,
) -> &'static str {
    let data = asked(piece, reply, id, pick(&piece.get(result, &["data"]), &PLACE, b"{}".into()));
    piece.insert(result, "tool/call", &data, "");
    "add the call's start"
}

pub(super) fn match_reply(
    piece: &mut Workpiece<'_>,
    row: usize,
    reply: usize,
    id: &str,
) -> &'static str {
    let data = asked(piece, reply, id, piece.get(row, &["data"]));
    piece.put(row, &["data"], &data);
    "make the call what the reply asked for"
}

pub(super) fn settle(
    piece: &mut Workpiece<'_>,
    row: usize,
    id: &str,
    (turn, step): (u64, u64),
    started: Option<u64>,
) -> &'static str {
    let (name, code, text) = match started {
        Some(_) => (
            "ToolOutcomeUnknownError",
            types::OUTCOME_UNKNOWN,
            "No result of this call was recorded. It may or may not have taken effect, so check before repeating it.",
        ),
        None => ("ToolNotStartedError", types::NOT_STARTED, NOT_STARTED),
    };
    let (content, seq) =
        (json!([{"type": "text", "text": text}]), piece.lines[row].seq.unwrap_or_default());
    let mut message = match piece.version {
        ..=3 => {
            json!({"role": "user", "content": [{"type": "tool-result", "toolCallId": id, "content": content, "isError": true}]})
        }
        _ => json!({"role": "tool", "toolCallId": id, "content": content, "isError": true}),
    };
    message["id"] = format!("interrupted-tool-result-{id}-{seq}").into();
    message["source"] = json!({"kind": "tool", "callId": id});
    let data = json!({"turn": turn, "step": step, "message": message, "error": {"name": name, "code": code}});
    let sources = started.map(|seq| format!(r#","sourceEventSeqs":[{seq}]"#)).unwrap_or_default();
    piece.insert(row, "tool/result", data.to_string().as_bytes(), &format!("{sources}{APPEND}"));
    if started.is_some() {
        "add a result that says the outcome is unknown"
    } else {
        "add a result that says the call never started"
    }
}
