//! The transcript as JSON. These structs are its definition, and docs/export.md its description.

use serde::Serialize;

use super::job::Layout;
use super::totals::Totals;
use crate::card::{Exit, Output, ToolKind};
use crate::json::Json;
use crate::session::elapsed;
use crate::{
    Block, Call, CallResult, Cost, Diff, Entry, Item, Outcome, Purpose, Report, Route, Usage,
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Head<'a> {
    #[serde(flatten)]
    report: &'a Report,
    #[serde(flatten)]
    cost: Cost,
    currency: &'a str,
    prices_as_of: String,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    what: What<'a>,
    turn: u64,
    step: u64,
    time: i64,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "kebab-case", rename_all_fields = "camelCase")]
enum What<'a> {
    TurnStart,
    TurnEnd {
        end: &'a str,
        detail: Option<&'a str>,
    },
    Prompt {
        id: &'a str,
        content: Vec<Content<'a>>,
    },
    Reply {
        id: &'a str,
        #[serde(flatten)]
        route: &'a Route,
        interrupted: bool,
        content: Vec<Content<'a>>,
    },
    Request {
        purpose: Purpose,
        #[serde(flatten)]
        route: &'a Route,
        usage: Usage,
        cost: Option<f64>,
    },
    Retry {
        number: u64,
        failure: &'a str,
    },
    Call {
        id: &'a str,
        parent: Option<&'a str>,
        name: &'a str,
        title: String,
        kind: ToolKind,
        arguments: Arguments<'a>,
        started_at: i64,
        duration_ms: u64,
        outcome: Outcome,
        error_code: Option<&'a str>,
        exit_code: Option<i64>,
        signal: Option<String>,
        diffs: Vec<Diff>,
        content: Vec<Content<'a>>,
    },
    Compaction {
        automatic: bool,
        error: Option<&'a str>,
        content: Vec<Content<'a>>,
    },
    Command {
        text: &'a str,
    },
    Subagent {
        id: &'a str,
        label: Option<&'a str>,
    },
    ForkPoint,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Arguments<'a> {
    Parsed(Json<'a>),
    Invalid(&'a str),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum Content<'a> {
    Text { text: &'a str },
    Reasoning { text: &'a str },
    Image { attachment_id: &'a str, name: Option<&'a str>, media_type: Option<&'a str> },
    File { attachment_id: &'a str, name: Option<&'a str> },
    Other { value: Json<'a> },
}

#[derive(Default)]
pub(super) struct Transcript {
    has_entries: bool,
}

impl Layout for Transcript {
    const FOOT: &str = "]}\n";

    fn entry(&mut self, entry: &Entry, totals: &Totals<'_>, body: &mut String) {
        if let Some(what) = what(entry, totals) {
            let Entry { turn, step, time, .. } = *entry;
            body.push_str(if std::mem::replace(&mut self.has_entries, true) {
                ",\n"
            } else {
                "\n"
            });
            body.push_str(&text(&Line { what, turn, step, time }));
        }
    }

    fn close(&mut self, _: &Totals<'_>, body: &mut String) {
        body.push('\n');
    }

    fn head(&self, totals: &Totals<'_>) -> String {
        let Totals { report, prices, .. } = totals;
        let head = Head {
            report,
            cost: totals.cost(),
            currency: prices.currency(),
            prices_as_of: prices.as_of(),
        };
        format!("{{\"session\":{},\n\"entries\":[", text(&head))
    }
}

/// Writing to a string cannot fail, and every key is a string.
pub(super) fn text(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

fn what<'a>(entry: &'a Entry, totals: &Totals<'_>) -> Option<What<'a>> {
    Some(match &entry.item {
        Item::TurnStarted => What::TurnStart,
        Item::TurnEnded(end) => What::TurnEnd { end: &end.kind, detail: end.detail.as_deref() },
        Item::Prompt(prompt) => What::Prompt { id: &prompt.id, content: content(&prompt.content) },
        Item::Reply(reply) => What::Reply {
            id: &reply.id,
            route: &reply.route,
            interrupted: reply.interrupted,
            content: content(&reply.content),
        },
        Item::Request(request) => What::Request {
            purpose: request.purpose,
            route: &request.route,
            usage: request.usage,
            cost: totals.prices.price(request),
        },
        Item::Retry(retry) => What::Retry { number: retry.number, failure: &retry.failure },
        Item::CallSettled(settled, result) => call(settled, result, entry.time),
        Item::CompactionEnded(compaction) => What::Compaction {
            automatic: compaction.automatic,
            error: compaction.error.as_deref(),
            content: content(&compaction.summary),
        },
        Item::Command(text) => What::Command { text },
        Item::Subagent { id, label } => What::Subagent { id, label: label.as_deref() },
        Item::ForkPoint => What::ForkPoint,
        _ => return None,
    })
}

fn call<'a>(call: &'a Call, result: &'a CallResult, time: i64) -> What<'a> {
    let (exit_code, signal, diffs) = match call.output(result) {
        Output::Shell { exit: Some(Exit::Code(code)), .. } => (Some(code), None, Vec::new()),
        Output::Shell { exit: Some(Exit::Signal(signal)), .. } => (None, Some(signal), Vec::new()),
        Output::Diffs(diffs) => (None, None, diffs),
        _ => (None, None, Vec::new()),
    };
    let card = call.card();
    What::Call {
        id: &call.id,
        parent: call.parent.as_deref(),
        name: &call.name,
        title: card.title,
        kind: card.kind,
        arguments: call.input().map_or(Arguments::Invalid(&call.arguments), Arguments::Parsed),
        started_at: call.started_at,
        duration_ms: elapsed(call.started_at, time),
        outcome: result.outcome,
        error_code: result.error_code.as_deref(),
        exit_code,
        signal,
        diffs,
        content: content(&result.content),
    }
}

fn content(blocks: &[Block]) -> Vec<Content<'_>> {
    let each = blocks.iter().map(|block| match block {
        Block::Text(text) => Content::Text { text },
        Block::Reasoning(text) => Content::Reasoning { text },
        Block::Image(image) => Content::Image {
            attachment_id: &image.id,
            name: image.name.as_deref(),
            media_type: image.media_type.as_deref(),
        },
        Block::File(file) => Content::File { attachment_id: &file.id, name: file.name.as_deref() },
        Block::Other(json) => Content::Other { value: Json::new(json.as_bytes()) },
    });
    each.collect()
}
