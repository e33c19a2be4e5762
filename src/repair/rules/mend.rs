//! The rule for a value that does not have its shape.

use serde_json::{Value, json};

use super::{Surroundings, content, retire, stream};
use crate::json::Node;
use crate::repair::workpiece::Workpiece;
use crate::verify::examine::SURFACE;
use crate::verify::shape::{Part, Problem, Shape, Violation};
use crate::verify::words::{plugin_source, system_prompt_source};

/// Besides messages, the events that the conversation or its safety rests on. Any other is
/// retired rather than filled with values that nobody wrote.
const NEEDED: [&str; 11] = [
    "turn/",
    "step/",
    "tool/",
    "request/header",
    "agent/inbox/",
    "compaction/",
    "assistant/attempt",
    "session/end-seed",
    "subagent/descriptor",
    "sandbox/mode",
    "approval/policy",
];

pub(super) fn mend(
    piece: &mut Workpiece<'_>,
    row: Option<usize>,
    violation: &Violation,
    around: &Surroundings<'_>,
) -> &'static str {
    let Violation { path, problem, shape } = violation;
    let is_content = matches!(shape, Shape::As(Part::Content, _));
    if *problem == Problem::Unexpected || *problem == Problem::Dispensable && !is_content {
        piece.put(row, path, b"");
        return "remove the member";
    }
    let Some(row) = row else {
        let old = Node::new(&piece.header).at(path);
        let value = match path.first().map(String::as_str) {
            Some("id") => json!(around.origin.id.as_deref().unwrap_or("unknown")),
            Some("createdAt") => json!(piece.time_near(0).max(0)),
            _ => stand_in(*shape, old, piece.version),
        };
        piece.put(None, path, value.to_string().as_bytes());
        return "fill in the member";
    };
    let kind = piece.kind(row);
    let is_needed = SURFACE.contains(&&*kind) || NEEDED.iter().any(|start| kind.starts_with(start));
    if path.get(1).is_some_and(|key| key == "stream") {
        return stream::discard(piece, row, 0..0);
    }
    let old = piece.get(row, path);
    let old = Node::new(&old);
    let (value, action) = match shape {
        Shape::As(Part::Time, _) => {
            (piece.time_near(row).to_string().into(), "give it the time of the event before")
        }
        _ if !is_needed => return retire(piece, row),
        Shape::As(Part::Content, _) => (content::as_blocks(old), "make it a list of blocks"),
        Shape::As(Part::Block, _) => (content::as_text_block(old), "turn the block into text"),
        Shape::As(Part::Source, _) => {
            (source(old, &kind, piece.version), "make it the source of a plugin")
        }
        Shape::As(Part::MessageId, _) => return content::identify(piece, row, path),
        _ => (stand_in(*shape, old, piece.version).to_string().into(), "fill in the member"),
    };
    piece.put(row, path, &value);
    action
}

fn source(old: Node<'_>, kind: &str, version: u64) -> Vec<u8> {
    if kind == "system/message" {
        return system_prompt_source(version).to_string().into();
    }
    let is_retired = old.get("kind").is("plugin");
    let name =
        Some(old.get(if is_retired { "plugin" } else { "kind" })).filter(|name| name.is_name());
    let source =
        plugin_source(&name.and_then(|name| name.text()).unwrap_or("unknown".into()), version);
    if version <= 3 || !old.is_object() {
        return source.to_string().into();
    }
    // V4 lets a source keep whatever else it has.
    let mut text = old.bytes().to_vec();
    crate::json::edit::set(&mut text, &["kind"], source["kind"].to_string().as_bytes());
    crate::json::edit::remove(&mut text, &["plugin"]);
    text
}

/// The plainest value of a shape, with as much of the old one as fits.
fn stand_in(shape: Shape, old: Node<'_>, version: u64) -> Value {
    let spelt = || {
        old.string().or_else(|| {
            (!matches!(old.bytes(), b"" | b"null"))
                .then(|| String::from_utf8_lossy(old.bytes()).into())
        })
    };
    match shape {
        Shape::Any | Shape::Never | Shape::OrNull(_) => Value::Null,
        Shape::Text => spelt().unwrap_or_default().into(),
        Shape::Name => spelt().filter(|name| !name.is_empty()).unwrap_or("unknown".into()).into(),
        Shape::Bool => old.is("true").into(),
        Shape::Integer(least, most) => {
            let number = spelt()
                .and_then(|text| text.parse::<f64>().ok())
                .filter(|number| number.abs() < 1e15);
            (number.unwrap_or_default() as i64).clamp(least, most).into()
        }
        Shape::Number(least) => least.max(0.0).ceil().into(),
        Shape::Word(words) => words.first().copied().into(),
        Shape::Literal(text) => text.parse().unwrap_or_default(),
        Shape::List(_) => json!([]),
        Shape::Object { required, .. } => required
            .iter()
            .map(|&(key, shape)| (key, stand_in(shape, Node::default(), version)))
            .collect(),
        Shape::As(Part::EndReason, _) => json!({"kind": "interrupted"}),
        Shape::As(Part::Source, _) => plugin_source("unknown", version),
        Shape::Until(last, early, late) => {
            stand_in(*if version <= last { early } else { late }, old, version)
        }
        Shape::By(_, _, inner) | Shape::Where(inner, ..) | Shape::As(_, inner) => {
            stand_in(*inner, old, version)
        }
    }
}
