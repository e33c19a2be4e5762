//! The checks that need only one row, and so can run on any thread.

pub(crate) mod message;
mod record;

use serde_json::json;

use super::defect::{Cure, Defect, quote};
use super::header::Header;
use super::numbering::{Spans, read_spans};
use super::payloads::{ENVELOPE, packed, payload};
use super::row::{Kind, Row};
use super::shape::{Problem, Shape, count, integer};
use super::{Code, legacy, stream};
use crate::json::{Json, Node, Tree, hash};

/// The types that make up the model's context.
pub(crate) const SURFACE: [&str; 5] =
    ["assistant/message", "tool/result", "user/message", "system/message", "developer/message"];

/// One row under examination.
struct Exam<'a> {
    header: &'a Header,
    row: Node<'a>,
    kind: &'a str,
    data: Node<'a>,
    seq: Option<u64>,
    defects: Vec<Defect>,
    unreadable: bool,
}

/// `text` must be a JSON object.
pub(crate) fn examine<'a>(text: Json<'a>, header: &Header, tree: &mut Tree<'a>) -> Row {
    let stored = tree.read(text);
    let modern = (header.version == 0).then(|| legacy::modernise(stored)).flatten();
    let row = modern.as_deref().map_or(stored, Node::new);
    let (kind, data) = (row.get("type").text().unwrap_or_default(), row.get("data"));
    let run = packed(&kind).filter(|_| header.version <= 1);
    let seq = count(row.get(if run.is_some() { "seq0" } else { "seq" }));
    let mut exam =
        Exam { header, row, kind: &kind, data, seq, defects: Vec::new(), unreadable: false };
    let (length, kind) = match run {
        Some(shape) => exam.packed(shape),
        None => (1, exam.event()),
    };
    let Exam { defects, unreadable, .. } = exam;
    let (turn, step) = (count(data.get("turn")), count(data.get("step")));
    Row {
        seq,
        length,
        digest: hash(text.bytes()),
        byte: 0,
        turn,
        step,
        kind,
        unreadable,
        defects: defects.into(),
    }
}

impl Exam<'_> {
    fn version(&self) -> u64 {
        self.header.version
    }

    /// Reports that the row, named by its type, `predicate`.
    fn defect(&self, code: Code, predicate: &str, cure: Cure) -> Defect {
        Defect::new(code, format!("{} {predicate}", self.subject()), cure)
    }

    fn refuse(&mut self, code: Code, predicate: &str, cure: Cure) {
        self.defects.push(self.defect(code, predicate, cure));
    }

    fn subject(&self) -> String {
        format!("the {} event", quote(self.kind))
    }

    /// Whether `value`, found under `key` or the row itself, has this shape.
    fn demand(&mut self, shape: Shape, key: Option<&str>, code: Code) -> bool {
        let value = key.map_or(self.row, |key| self.row.get(key));
        let violations = shape.violations(value, self.version());
        let fits = violations.is_empty();
        for mut violation in violations {
            violation.path.splice(..0, key.map(str::to_owned));
            if violation.problem == Problem::Wrong && !self.row.at(&violation.path).exists() {
                violation.problem = Problem::Missing;
            }
            let mut defect = violation.defect(&self.subject(), self.row, code);
            defect.lossy &= SURFACE.contains(&self.kind) && self.kind != "system/message";
            self.defects.push(defect);
        }
        fits
    }

    fn packed(&mut self, shape: Shape) -> (u64, Kind) {
        let (piece, members) = stream::run(self.data);
        let gaps = count_integers(self.data.get("dt"));
        if self.demand(shape, None, Code::BadPayload)
            && (members.is_none() || members != gaps.map(|gaps| gaps + 1))
        {
            self.refuse(
                Code::BadPayload,
                "is not a run of texts with a gap between each two",
                Cure::Remove,
            );
        }
        self.unreadable = !self.defects.is_empty();
        (members.or(gaps.map(|gaps| gaps + 1)).unwrap_or_default().max(1), Kind::Chunk(piece))
    }

    fn event(&mut self) -> Kind {
        let sound = self.demand(ENVELOPE, None, Code::BadEnvelope)
            && self.row.get("type").is_string()
            && self.data.exists();
        self.unreadable = !sound && self.version() >= 2;
        let sources = self.sources();
        let Some(shape) = payload(self.kind, self.version()) else {
            self.unknown();
            return Kind::Other;
        };
        if self.demand(shape, Some("data"), Code::BadPayload) && !self.data.exists() {
            self.refuse(Code::BadEnvelope, "has no data", Cure::set("data", json!({})));
        }
        if SURFACE.contains(&self.kind) {
            let replaces = self.surface_op(sources.as_ref());
            return Kind::Message(Box::new(self.message(replaces, sources)));
        }
        for key in ["surfaceOp", "sourceEventSeqs"] {
            if self.row.get(key).exists() && self.kind != "assistant/chunk" {
                self.envelope_fault(&format!("has a {key}, but is no message"), Cure::unset(key));
            }
        }
        self.record()
    }

    /// V3 takes a fault of this kind for a bad row; the others refuse the log outright.
    fn envelope_fault(&mut self, predicate: &str, cure: Cure) {
        self.unreadable |= self.version() == 3;
        self.refuse(Code::BadEnvelope, predicate, cure);
    }

    fn unknown(&mut self) {
        let is_message = self.row.get("surfaceOp").exists();
        let (predicate, cure) = match self.kind {
            _ if !self.row.get("type").is_string() => ("has no type", Cure::Remove),
            _ if self.version() <= 2 => ("is of a type that migration does not know", Cure::Remove),
            _ if !self.data.exists() => ("has no data", Cure::set("data", json!({}))),
            _ if self.row.get("ignorable").is_true() => return,
            "tool/code-dispatch" | "tool/code-dispatch-start" => {
                ("is of a retired type", Cure::set("type", self.kind.replace("code", "ptc")))
            }
            _ => (
                "is of a type that the harness does not know, and is not marked ignorable",
                Cure::set("ignorable", true),
            ),
        };
        self.defects.push(self.defect(Code::UnknownEvent, predicate, cure).lossy(is_message));
    }

    fn sources(&mut self) -> Option<Spans> {
        let list = Some(self.row.get("sourceEventSeqs")).filter(|list| list.exists())?;
        let spans = read_spans(list);
        let mut sorted = spans.clone().unwrap_or_default();
        sorted.sort_unstable();
        let distinct = sorted.windows(2).all(|pair| pair[0].1 < pair[1].0);
        let earlier = sorted.last().zip(self.seq).is_none_or(|(&(_, last), seq)| last < seq);
        let decodes = spans
            .as_ref()
            .is_some_and(|spans| *spans == sorted || !list.items().any(|item| item.is_array()));
        if decodes && distinct && earlier {
            return spans;
        }
        self.unreadable |= !decodes || self.version() >= 2;
        self.refuse(
            Code::BadEnvelope,
            "does not cite distinct earlier events",
            Cure::unset("sourceEventSeqs"),
        );
        None
    }

    /// The ends of what the message replaces.
    fn surface_op(&mut self, sources: Option<&Spans>) -> Option<(u64, u64)> {
        let (operation, is_reply) = (self.row.get("surfaceOp"), self.kind == "assistant/message");
        if is_reply && operation.is_object() {
            let defect = self.defect(
                Code::RewindMarker,
                "replaces earlier messages, which a reply may not",
                Cure::IntoNote,
            );
            self.defects.push(defect);
            self.unreadable |= self.version() == 3 && sources.is_some();
        } else if sources
            .is_some_and(|sources| if is_reply { self.version() >= 2 } else { sources.is_empty() })
        {
            self.envelope_fault(
                "has a sourceEventSeqs that it may not have",
                Cure::unset("sourceEventSeqs"),
            );
        }
        if operation.is("append") {
            return None;
        }
        let ([start, end], other) =
            (replace_keys(self.version()), replace_keys(if self.version() <= 2 { 3 } else { 2 }));
        let end_at = |keys: [&str; 2]| keys.iter().find_map(|key| count(operation.get(key)));
        let ends = end_at([start, other[0]]).zip(end_at([end, other[1]]));
        let proper = ends.map_or(json!("append"), |ends| replace_op(ends, self.version()));
        if operation.digest() != Node::new(proper.to_string().as_bytes()).digest() {
            self.envelope_fault("has no well-formed surfaceOp", Cure::set("surfaceOp", proper));
        }
        ends
    }
}

/// The length of a list, if it holds only integers.
fn count_integers(list: Node<'_>) -> Option<u64> {
    let inner = list.bytes().strip_prefix(b"[")?.strip_suffix(b"]")?;
    if !inner.is_empty() && inner.iter().all(|&byte| byte.is_ascii_digit() || byte == b',') {
        return Some(inner.iter().filter(|&&byte| byte == b',').count() as u64 + 1);
    }
    list.items().try_fold(0, |count, item| integer(item).map(|_| count + 1))
}

pub(crate) fn replace_keys(version: u64) -> [&'static str; 2] {
    if version <= 2 { ["start", "end"] } else { ["startSeq", "endSeq"] }
}

pub(super) fn replace_op((first, last): (u64, u64), version: u64) -> serde_json::Value {
    let [start, end] = replace_keys(version);
    json!({"op": "replace", start: first, end: last})
}
