//! A root as flat JSON Lines, for DuckDB or Spark.
//!
//! Every row has every column. Nothing that a fork inherited is repeated, so columns can be summed.
//! No row holds a prompt, a command or any output, so rows from many machines can be pooled.

use std::collections::HashMap;
use std::io::Write;
use std::ops::Range;
use std::path::Path;

use serde::Serialize;

use crate::card::{Exit, Output, ToolKind};
use crate::session::elapsed;
use crate::{
    Cost, Error, Item, Kind, Outcome, Prices, Purpose, Result, Session, Store, Summary, Usage,
};

/// What each row stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    /// A turn.
    Turns,
    /// A paid model request.
    Requests,
    /// A tool call, nested ones included.
    Calls,
}

/// Which rows to write.
#[derive(Clone, Debug)]
pub struct Rows<'a> {
    /// What each row stands for.
    pub table: Table,
    /// Only this project's sessions.
    pub cwd: Option<&'a Path>,
    /// Only rows whose `time` is in here.
    pub time: Range<i64>,
    /// For the `cost` column.
    pub prices: &'a Prices,
}

/// The columns that every table starts with.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a, T> {
    session_id: &'a str,
    session_kind: Kind,
    parent_session_id: Option<&'a str>,
    cwd: Option<&'a str>,
    turn: u64,
    time: i64,
    #[serde(flatten)]
    columns: T,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct TurnColumns<'a> {
    duration_ms: u64,
    end_reason: Option<&'a str>,
    steps: u64,
    tool_calls: u64,
    tool_errors: u64,
    retries: u64,
    compactions: u64,
    context_used: u64,
    #[serde(flatten)]
    usage: Usage,
    cost: f64,
    unpriced_requests: u64,
    currency: &'a str,
}

#[derive(Serialize)]
struct RequestColumns<'a> {
    step: u64,
    purpose: Purpose,
    provider: &'a str,
    model: &'a str,
    #[serde(flatten)]
    usage: Usage,
    cost: Option<f64>,
    currency: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CallColumns {
    step: u64,
    call_id: String,
    parent_call_id: Option<String>,
    tool: String,
    tool_kind: ToolKind,
    path: Option<String>,
    outcome: Outcome,
    error_code: Option<String>,
    exit_code: Option<i64>,
    duration_ms: u64,
}

impl Rows<'_> {
    /// Writes the rows of `store`, oldest session first. `on_session` hears of each session, or of
    /// why its log could not be read.
    pub fn write(
        &self,
        store: &Store,
        mut out: impl Write,
        mut on_session: impl FnMut(Result<&Summary, Error>),
    ) -> Result<()> {
        let job = |session| match self.table {
            Table::Turns => self.turns(session),
            Table::Requests => self.requests(session),
            Table::Calls => self.calls(session),
        };
        store.for_each(self.cwd, job, |result| match result {
            Ok((summary, lines)) => {
                on_session(Ok(&summary));
                out.write_all(&lines)
            }
            Err(error) => {
                on_session(Err(error));
                Ok(())
            }
        })?;
        Ok(out.flush()?)
    }

    fn turns(&self, session: Session<'_>) -> Result<(Summary, Vec<u8>)> {
        let report = session.report()?;
        let mut paid: HashMap<u64, (Usage, Cost)> = HashMap::new();
        for request in &report.summary.requests {
            let (usage, cost) = paid.entry(request.turn).or_default();
            *usage += request.usage;
            *cost += self.prices.cost([request]);
        }
        let rows = report.turns.iter().filter(|turn| !turn.inherited).map(|turn| {
            let (usage, cost) = paid.remove(&turn.turn).unwrap_or_default();
            let columns = TurnColumns {
                duration_ms: turn.duration_ms,
                end_reason: turn.end.as_deref(),
                steps: turn.steps,
                tool_calls: turn.tool_call_count,
                tool_errors: turn.tool_error_count,
                retries: turn.retries,
                compactions: turn.compactions,
                context_used: turn.context_used,
                usage,
                cost: cost.amount,
                unpriced_requests: cost.unpriced_requests,
                currency: self.prices.currency(),
            };
            (turn.turn, turn.started_at, columns)
        });
        let lines = self.lines(&report.summary, rows)?;
        Ok((report.summary, lines))
    }

    fn requests(&self, session: Session<'_>) -> Result<(Summary, Vec<u8>)> {
        let summary = session.summary()?;
        let rows = summary.requests.iter().map(|request| {
            let columns = RequestColumns {
                step: request.step,
                purpose: request.purpose,
                provider: &request.route.provider,
                model: &request.route.model,
                usage: request.usage,
                cost: self.prices.price(request),
                currency: self.prices.currency(),
            };
            (request.turn, request.time, columns)
        });
        let lines = self.lines(&summary, rows)?;
        Ok((summary, lines))
    }

    fn calls(&self, session: Session<'_>) -> Result<(Summary, Vec<u8>)> {
        let mut summary = Summary::new(session.header(), session.path().map(Into::into));
        let (mut rows, mut own) = (Vec::new(), std::collections::HashSet::new());
        for entry in session.entries() {
            let entry = entry?;
            summary.add(&entry);
            match entry.item {
                // A call that was running at the cut is the parent's, though the fork closes it.
                Item::ForkPoint => (rows, own) = Default::default(),
                Item::CallStarted(call) if call.was_started => {
                    own.insert(call.id.clone());
                }
                Item::CallSettled(call, result) if own.remove(&call.id) => {
                    let card = call.card();
                    let columns = CallColumns {
                        step: entry.step,
                        call_id: call.id.clone(),
                        parent_call_id: call.parent.clone(),
                        tool: call.name.clone(),
                        tool_kind: card.kind,
                        path: card.location.map(|location| location.path),
                        outcome: result.outcome,
                        exit_code: match call.output(&result) {
                            Output::Shell { exit: Some(Exit::Code(code)), .. } => Some(code),
                            _ => None,
                        },
                        error_code: result.error_code,
                        duration_ms: elapsed(call.started_at, entry.time),
                    };
                    rows.push((entry.turn, call.started_at, columns));
                }
                _ => {}
            }
        }
        let lines = self.lines(&summary, rows.into_iter())?;
        Ok((summary, lines))
    }

    /// Each of `rows` is a turn, a time and the table's own columns.
    fn lines(
        &self,
        session: &Summary,
        rows: impl Iterator<Item = (u64, i64, impl Serialize)>,
    ) -> Result<Vec<u8>> {
        let mut lines = Vec::new();
        for (turn, time, columns) in rows.filter(|(_, time, _)| self.time.contains(time)) {
            let row = Row {
                session_id: &session.id,
                session_kind: session.kind,
                parent_session_id: session.parent.as_deref(),
                cwd: session.cwd.as_deref(),
                turn,
                time,
                columns,
            };
            serde_json::to_writer(&mut lines, &row).map_err(std::io::Error::from)?;
            lines.push(b'\n');
        }
        Ok(lines)
    }
}
