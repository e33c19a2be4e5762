//! One turn in detail: its steps, and the calls of each.

use serde::Serialize;

use crate::card::ToolKind;
use crate::session::{elapsed, excerpt};
use crate::{Entry, Error, Item, Outcome, Purpose, Report, Result, Session, Summary, Usage};

/// One model reply, with the attempts before it and the calls after it.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Step {
    /// Its number within the turn, from 1.
    pub step: u64,
    /// Epoch milliseconds.
    pub started_at: i64,
    /// From its start to the reply.
    pub model_ms: u64,
    /// What its requests took, failed ones included.
    pub usage: Usage,
    /// Why each failed request failed.
    pub retries: Vec<String>,
    /// The start of the reply's text, on one line.
    pub reply: Option<String>,
    /// In the order that they started.
    pub calls: Vec<StepCall>,
}

/// A call of a [`Step`].
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StepCall {
    /// As [`Call::id`](crate::Call::id).
    pub id: String,
    /// As [`Call::parent`](crate::Call::parent).
    pub parent: Option<String>,
    /// The tool.
    pub name: String,
    /// Its card's title.
    pub title: String,
    /// Its card's kind.
    pub kind: ToolKind,
    /// Whether the tool worked.
    pub outcome: Outcome,
    /// What went wrong, on one line: a tool's error, or a command's exit status.
    pub problem: Option<String>,
    /// Epoch milliseconds.
    pub started_at: i64,
    /// From its start to its result.
    pub duration_ms: u64,
    #[serde(skip)]
    order: usize,
}

impl Session<'_> {
    /// As [`Self::report`], and in the same pass the steps of one turn.
    pub fn report_with_steps(self, turn: u64) -> Result<(Report, Vec<Step>)> {
        let mut report = Report::new(Summary::new(self.header(), self.path().map(Into::into)));
        let mut steps = Steps::default();
        for entry in self.entries() {
            let entry = entry?;
            report.add(&entry);
            if entry.turn == turn {
                steps.add(entry);
            }
        }
        if !report.turns.iter().any(|known| known.turn == turn) {
            return Err(Error::NoTurn {
                turn,
                last: report.turns.last().map_or(0, |last| last.turn),
            });
        }
        steps.steps.iter_mut().for_each(|step| step.calls.sort_by_key(|call| call.order));
        Ok((report, steps.steps))
    }
}

#[derive(Default)]
struct Steps {
    steps: Vec<Step>,
    /// The place of each call among those started.
    started: std::collections::HashMap<String, usize>,
}

impl Steps {
    fn add(&mut self, Entry { time, step, item, .. }: Entry) {
        if let Item::StepStarted = item {
            self.steps.push(Step { step, started_at: time, ..Step::default() });
        }
        let Some(step) = self.steps.last_mut() else {
            return;
        };
        match item {
            Item::Reply(reply) => {
                (step.reply, step.model_ms) =
                    (excerpt(&reply.content), elapsed(step.started_at, time))
            }
            Item::Request(request) if request.purpose != Purpose::Compaction => {
                step.usage += request.usage
            }
            Item::Retry(retry) => step.retries.push(retry.failure),
            Item::CallStarted(call) => {
                self.started.insert(call.id.clone(), self.started.len());
            }
            Item::CallSettled(call, result) => {
                let card = call.card();
                step.calls.push(StepCall {
                    id: call.id.clone(),
                    parent: call.parent.clone(),
                    name: call.name.clone(),
                    title: card.title,
                    kind: card.kind,
                    outcome: result.outcome,
                    problem: call.output(&result).problem(result.outcome),
                    started_at: call.started_at,
                    duration_ms: elapsed(call.started_at, time),
                    order: self.started.get(&call.id).copied().unwrap_or_default(),
                });
            }
            _ => {}
        }
    }
}
