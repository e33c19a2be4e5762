//! A session on one screen.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use super::entry::{Call, CallResult, Entry, Item, Outcome, Purpose, Request};
use super::summary::{Summary, excerpt};
use crate::Finding;
use crate::event::{Route, Usage};

/// The most findings that a report lists.
const MOST_FINDINGS: usize = 200;

/// What a run did: its [`Summary`], and the same broken down by turn, tool and file.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Report {
    /// Identity and totals.
    #[serde(flatten)]
    pub summary: Summary,
    /// Who replied, in order of appearance.
    pub models: Vec<Route>,
    /// How full the model's context was at the last request.
    pub context: Context,
    /// Every turn, inherited ones included.
    pub turns: Vec<Turn>,
    /// The model's calls, by the tool's name.
    #[serde(serialize_with = "by_calls")]
    pub tools: BTreeMap<String, ToolStats>,
    /// Calls made from inside the model's programs, by the tool's name.
    #[serde(serialize_with = "by_calls")]
    pub nested_tools: BTreeMap<String, ToolStats>,
    /// How often each file was written or edited with success. Shell commands are not seen through.
    pub files_changed: BTreeMap<String, u64>,
    /// The first 200 things that reading had to skip or assume.
    pub findings: Vec<Finding>,
    /// How many there were in all.
    pub finding_count: u64,
}

/// How full a model's context is.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Context {
    /// The tokens sent with the last request.
    pub used: u64,
    /// The most that the model takes, if the log says.
    pub window: Option<u64>,
}

/// One turn's totals.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Turn {
    /// Its number, from 1.
    pub turn: u64,
    /// [`TurnEnd::kind`](crate::TurnEnd::kind), or `None` while the turn is open.
    pub end: Option<String>,
    /// [`TurnEnd::detail`](crate::TurnEnd::detail).
    pub end_detail: Option<String>,
    /// It began in the session that this one was forked from.
    pub inherited: bool,
    /// The start of its first prompt, on one line.
    pub prompt: Option<String>,
    /// Epoch milliseconds.
    pub started_at: i64,
    /// From its start to its end, or to its last event while it is open.
    pub duration_ms: u64,
    /// Steps begun.
    pub steps: u64,
    /// Calls that the model started.
    pub tool_call_count: u64,
    /// The model's calls that are recorded as failed.
    pub tool_error_count: u64,
    /// Requests that were made again.
    pub retries: u64,
    /// Compactions that worked, in the turn or right after it.
    pub compactions: u64,
    /// What it took, whichever session paid.
    pub usage: Usage,
    /// The tokens sent with its last request.
    pub context_used: u64,
}

/// One tool's totals.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolStats {
    /// Calls started.
    pub calls: u64,
    /// Calls recorded as failed.
    pub errors: u64,
    /// From start to result, summed. Results are stored in call order, so parallel calls overstate it.
    pub duration_ms: u64,
}

impl Report {
    pub(crate) fn new(summary: Summary) -> Self {
        Self { summary, ..Self::default() }
    }

    pub(crate) fn add(&mut self, entry: &Entry) {
        if let Item::TurnStarted = entry.item {
            self.turns.push(Turn { turn: entry.turn, started_at: entry.time, ..Turn::default() });
        }
        if let Some(turn) = self.turns.last_mut() {
            turn.add(entry);
        }
        self.summary.add(entry);
        match &entry.item {
            // Few sessions use more than two; the bound is for a log that names a new one each time.
            Item::Reply(reply) if self.models.len() < 64 && !self.models.contains(&reply.route) => {
                self.models.push(Route::clone(&reply.route));
            }
            Item::Request(request) => {
                self.context.used = context_used(request).unwrap_or(self.context.used)
            }
            Item::ContextWindow(window) => self.context.window = Some(*window),
            Item::CallSettled(call, result) => self.add_call(call, result, entry.time),
            Item::ForkPoint => {
                self.turns
                    .iter_mut()
                    .rev()
                    .take_while(|turn| !turn.inherited)
                    .for_each(|turn| turn.inherited = true);
            }
            Item::Finding(finding) => {
                self.finding_count += 1;
                if self.findings.len() < MOST_FINDINGS {
                    self.findings.push(finding.clone());
                }
            }
            _ => {}
        }
    }

    fn add_call(&mut self, call: &Call, result: &CallResult, time: i64) {
        let tools = if call.parent.is_some() { &mut self.nested_tools } else { &mut self.tools };
        let stats = match tools.get_mut(&call.name) {
            Some(stats) => stats,
            None => tools.entry(call.name.clone()).or_default(),
        };
        stats.calls += u64::from(call.was_started);
        stats.errors += u64::from(result.is_error());
        stats.duration_ms = stats.duration_ms.saturating_add(elapsed(call.started_at, time));
        if result.outcome == Outcome::Completed
            && let Some(path) = call.changed_file()
        {
            *self.files_changed.entry(path).or_default() += 1;
        }
    }
}

impl Turn {
    fn add(&mut self, entry: &Entry) {
        if self.end.is_none() && !matches!(entry.item, Item::Finding(_) | Item::ForkPoint) {
            self.duration_ms = elapsed(self.started_at, entry.time);
        }
        match &entry.item {
            Item::TurnEnded(end) => {
                (self.end, self.end_detail) = (Some(end.kind.clone()), end.detail.clone())
            }
            Item::StepStarted => self.steps += 1,
            Item::Prompt(prompt) if self.prompt.is_none() => self.prompt = excerpt(&prompt.content),
            Item::Request(request) => {
                self.usage += request.usage;
                self.context_used = context_used(request).unwrap_or(self.context_used);
            }
            Item::Retry(_) => self.retries += 1,
            Item::CallStarted(call) => {
                self.tool_call_count += u64::from(call.was_started && call.parent.is_none())
            }
            Item::CallSettled(call, result) => {
                self.tool_error_count += u64::from(result.is_error() && call.parent.is_none())
            }
            Item::CompactionEnded(compaction) => {
                self.compactions += u64::from(compaction.error.is_none())
            }
            _ => {}
        }
    }
}

fn context_used(request: &Request) -> Option<u64> {
    Some(request.usage.prompt())
        .filter(|&tokens| tokens > 0 && request.purpose != Purpose::Compaction)
}

pub(crate) fn elapsed(from: i64, to: i64) -> u64 {
    u64::try_from(to - from).unwrap_or_default()
}

/// As a list, the most used tool first.
fn by_calls<S: Serializer>(
    tools: &BTreeMap<String, ToolStats>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Named<'a> {
        name: &'a str,
        #[serde(flatten)]
        stats: &'a ToolStats,
    }
    let mut list: Vec<_> = tools.iter().map(|(name, stats)| Named { name, stats }).collect();
    list.sort_by_key(|tool| std::cmp::Reverse(tool.stats.calls));
    list.serialize(serializer)
}
