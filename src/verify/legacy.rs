//! The early spellings that V0 allows, turned into the later ones as migration would.

use crate::json::{Node, edit};

/// The row in its later spelling; `None` if it has that already.
pub(crate) fn modernise(row: Node<'_>) -> Option<Vec<u8>> {
    let (kind, data) = (row.get("type").text()?, row.get("data"));
    let has = |key| data.get(key).exists();
    let raw = |key| String::from_utf8_lossy(data.get(key).bytes());
    let id = || {
        // A pruned result keeps the id of the one that it replaces.
        let seq = row.at(&["surfaceOp", "start"]).count().filter(|_| kind == "tool/result");
        format!(r#""legacy-message:{}""#, seq.or(row.get("seq").count()).unwrap_or_default())
    };
    let identify = || vec![("data.id", id()), ("data.role", r#""user""#.to_owned())];
    let (removed, set): (&[&str], Vec<(&str, String)>) = match &*kind {
        "compact/start" | "compact/summary" | "compact/end" | "compact/prune" => {
            (&[], vec![("type", format!(r#""compaction{}""#, &kind["compact".len()..]))])
        }
        "steering/message" => {
            let message =
                if has("message") { vec![("data", raw("message").into())] } else { identify() };
            (&["data.turn"], [vec![("type", r#""user/message""#.to_owned())], message].concat())
        }
        "user/message" if !has("id") && !has("role") && has("content") && has("source") => {
            (&[], identify())
        }
        "assistant/message"
            if !has("message") && has("content") && data.get("provenance").is_object() =>
        {
            let (id, content, source) = (id(), raw("content"), raw("provenance"));
            let message = format!(
                r#"{{"id":{id},"role":"assistant","content":{content},"source":{source}}}"#
            );
            let set = vec![
                ("data.message", message),
                ("data.message.source.kind", r#""model""#.to_owned()),
            ];
            (&["data.content", "data.provenance"], set)
        }
        "tool/result" if !has("message") && has("callId") && has("content") && has("isError") => {
            let (id, call, content, failed) = (id(), raw("callId"), raw("content"), raw("isError"));
            let block = format!(
                r#"{{"type":"tool-result","toolCallId":{call},"content":{content},"isError":{failed}}}"#
            );
            let source = format!(r#"{{"kind":"tool","callId":{call}}}"#);
            let message =
                format!(r#"{{"id":{id},"role":"user","content":[{block}],"source":{source}}}"#);
            (&["data.callId", "data.content", "data.isError"], vec![("data.message", message)])
        }
        "turn/start" if data.at(&["trigger", "kind"]).is_name() => (&["data.trigger"], vec![]),
        "request/header" if data.at(&["header", "messagePrefix"]).is_array() => {
            (&["data.header.messagePrefix"], vec![])
        }
        "turn/end" => (&[], vec![("data.reason", end_reason(data.get("reason"))?)]),
        _ => return None,
    };
    let keys = |path: &'static str| path.split('.').collect::<Vec<_>>();
    let mut text = row.bytes().to_vec();
    removed.iter().for_each(|path| edit::remove(&mut text, &keys(path)));
    set.iter().for_each(|(path, value)| edit::set(&mut text, &keys(path), value.as_bytes()));
    Some(text)
}

fn end_reason(reason: Node<'_>) -> Option<String> {
    let raw = |key| {
        Some(reason.get(key))
            .filter(|value| value.exists())
            .map(|value| String::from_utf8_lossy(value.bytes()))
    };
    let mut members = 0;
    reason.members(|_, _| members += 1);
    let aborted = |cause| Some(format!(r#"{{"kind":"aborted","reason":{{"kind":"{cause}"}}}}"#));
    match &*reason.get("kind").text()? {
        "aborted" if members == 1 => aborted("legacy"),
        "disposed" if members == 1 => aborted("disposed"),
        "error" if raw("error").is_none() && raw("step").is_some() => {
            let code = raw("code").unwrap_or(r#""UNKNOWN""#.into());
            let flat =
                || Some(format!(r#"{{"message":{},"code":{code}}}"#, raw("message")?).into());
            Some(format!(r#"{{"kind":"error","error":{}}}"#, raw("failure").or_else(flat)?))
        }
        _ => None,
    }
}
