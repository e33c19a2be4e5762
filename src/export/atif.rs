//! The Agent Trajectory Interchange Format, v1.8. It refuses unknown members outside `extra`.
//!
//! Which steps a fork inherited is known only at the end. So the body has two lines for each
//! step, its members and its metrics, and [`write`] joins them.

use std::io::{BufRead, Write};
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::job::{Job, Layout};
use super::json::text;
use super::totals::Totals;
use crate::json::Json;
use crate::transcript::{ReadingOrder, Turns, subagents};
use crate::{
    Attachments, Block, Call, CallResult, Cost, Entry, Item, Purpose, Request, Result, Session,
    Summary, Usage,
};

/// How many levels of subagents are embedded.
const MOST_LEVELS: usize = 16;
const NOTES: &str = "Costs are list-price estimates. The totals include compaction, whose steps \
    cannot have metrics, and leave out copied steps and subagents.";

/// `ancestors` are the ids of the trajectories that this one is embedded in.
pub(super) fn write(
    job: &mut Job<'_>,
    session: Session<'_>,
    ancestors: &mut Vec<String>,
    out: &mut dyn Write,
) -> Result<()> {
    let turns = if ancestors.is_empty() { job.options.turns } else { Turns::ALL };
    ancestors.push(session.header().id.clone());
    let mut children = subagents(&session);
    children.retain(|child| ancestors.len() < MOST_LEVELS && !ancestors.contains(&child.id));
    let order = ReadingOrder::expecting(children.clone());
    let mut trajectory =
        Trajectory { attachments: session.attachments(), children, ..Trajectory::default() };
    let (totals, body) = job.lay_out(session, order, turns, &mut trajectory)?;

    job.send(&trajectory.head(&totals), out)?;
    let mut lines = body.lines();
    for id in 1.. {
        let Some((members, metrics)) = lines.next().zip(lines.next()) else { break };
        let (members, metrics) = (members?, metrics?);
        // The session that a step was copied from has paid for it.
        let last = if id <= trajectory.copied { r#","is_copied_context":true"# } else { &metrics };
        let comma = if id > 1 { "," } else { "" };
        job.send(&format!("{comma}\n{{\"step_id\":{id},{members}{last}}}"), out)?;
    }
    for (index, path) in
        trajectory.embedded.iter().filter_map(|child| child.path.as_ref()).enumerate()
    {
        out.write_all(if index == 0 { b"\n],\"subagent_trajectories\":[\n" } else { b"," })?;
        write(job, Session::read(path)?, ancestors, out)?;
    }
    ancestors.pop();
    Ok(out.write_all(Trajectory::FOOT.as_bytes())?)
}

#[derive(Default)]
struct Trajectory {
    attachments: Attachments,
    /// The subagents whose logs are at hand: those not yet met, and those met.
    children: Vec<Summary>,
    embedded: Vec<Summary>,
    /// Waits for its calls.
    open: Option<Step>,
    /// The requests of the open step, or the failed ones before the next.
    requests: Vec<Request>,
    compaction_usage: Usage,
    steps: u64,
    /// How many steps lie before the last fork point.
    copied: u64,
}

#[derive(Default, Serialize)]
struct Step {
    source: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    timestamp: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model_name: Option<String>,
    message: Value,
    #[serde(skip_serializing_if = "String::is_empty")]
    reasoning_content: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<ToolCall>,
    #[serde(skip_serializing_if = "Observation::is_empty")]
    observation: Observation,
    extra: Value,
}

#[derive(Default, Serialize)]
struct Observation {
    results: Vec<Value>,
}

impl Observation {
    fn is_empty(&self) -> bool {
        self.results.is_empty()
    }
}

struct ToolCall(Arc<Call>);

impl Serialize for ToolCall {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Members<'a> {
            tool_call_id: &'a str,
            function_name: &'a str,
            arguments: Json<'a>,
            #[serde(skip_serializing_if = "Option::is_none")]
            extra: Option<Value>,
        }
        let object = self.0.input().filter(|input| input.is_object());
        let members = Members {
            tool_call_id: &self.0.id,
            function_name: &self.0.name,
            arguments: object.unwrap_or(Json::new(b"{}")),
            extra: object.is_none().then(|| json!({"raw_arguments": self.0.arguments})),
        };
        members.serialize(serializer)
    }
}

impl Layout for Trajectory {
    const FOOT: &str = "\n]}\n";

    fn entry(&mut self, entry: &Entry, totals: &Totals<'_>, body: &mut String) {
        match &entry.item {
            Item::Prompt(prompt) => {
                self.close(totals, body);
                self.emit(&self.step("user", entry, &prompt.content), "", body);
            }
            Item::Reply(reply) => {
                if self.open.is_some() {
                    self.close(totals, body);
                }
                let thoughts = reply.content.iter().filter_map(|block| match block {
                    Block::Reasoning(thought) => Some(thought.as_str()),
                    _ => None,
                });
                self.open = Some(Step {
                    model_name: Some(reply.route.model.clone()).filter(|model| !model.is_empty()),
                    reasoning_content: thoughts.collect::<Vec<_>>().join("\n"),
                    ..self.step("agent", entry, &reply.content)
                });
            }
            Item::Request(request) if request.purpose == Purpose::Compaction => {
                self.compaction_usage += request.usage;
            }
            Item::Request(request) => self.requests.push(request.clone()),
            Item::CallSettled(call, result) => self.call(entry, call, result),
            Item::Subagent { id, label } => self.subagent(entry, id, label.as_deref()),
            Item::CompactionEnded(compaction) if compaction.error.is_none() => {
                self.close(totals, body);
                let mut step = self.step("system", entry, &[Block::Text(compaction.describe())]);
                step.observation
                    .results
                    .push(json!({"content": self.content(&compaction.summary)}));
                step.extra["context_management"] =
                    json!({"type": "compaction", "boundary": "replace"});
                step.extra["usage"] = json!(std::mem::take(&mut self.compaction_usage));
                self.emit(&step, "", body);
            }
            Item::StepStarted | Item::TurnEnded(_) => self.close(totals, body),
            // A fork inside a step has the step's results after the cut.
            Item::ForkPoint => self.copied = self.steps + u64::from(self.open.is_some()),
            _ => {}
        }
    }

    fn close(&mut self, totals: &Totals<'_>, body: &mut String) {
        let requests = std::mem::take(&mut self.requests);
        let unanswered = requests.last().map(|request| Step {
            source: "agent",
            timestamp: timestamp(request.time),
            message: "".into(),
            extra: json!({"turn": request.turn, "failed": true}),
            ..Step::default()
        });
        let Some(step) = self.open.take().or(unanswered) else { return };
        let usage: Usage = requests.iter().map(|request| request.usage).sum();
        let metrics = json!({
            "prompt_tokens": usage.prompt(),
            "completion_tokens": usage.output,
            "cached_tokens": usage.cache_read,
            "cost_usd": dollars(totals, totals.prices.cost(&requests)),
        });
        let metrics = match requests.len() {
            0 => String::new(),
            count => format!(r#","llm_call_count":{count},"metrics":{metrics}"#),
        };
        self.emit(&step, &metrics, body);
    }

    fn head(&self, totals: &Totals<'_>) -> String {
        let summary = &totals.report.summary;
        let turns =
            totals.report.turns.iter().map(|turn| json!({"turn": turn.turn, "end": turn.end}));
        let head = json!({
            "session_id": summary.id,
            "trajectory_id": summary.id,
            // A log names its format, but not the release that wrote it.
            "agent": {"name": "deepseek-harness", "version": "unknown", "model_name": summary.model},
            "notes": NOTES,
            "final_metrics": {
                "total_prompt_tokens": summary.usage.prompt(),
                "total_completion_tokens": summary.usage.output,
                "total_cached_tokens": summary.usage.cache_read,
                "total_cost_usd": dollars(totals, totals.cost()),
                "total_steps": self.steps,
            },
            "extra": {
                "title": summary.title,
                "cwd": summary.cwd,
                "parent": summary.parent,
                "log_format": summary.version,
                "turns": turns.collect::<Vec<_>>(),
            },
        });
        format!("{{\"schema_version\":\"ATIF-v1.8\",{},\"steps\":[", members(&text(&head)))
    }
}

impl Trajectory {
    fn step(&self, source: &'static str, entry: &Entry, content: &[Block]) -> Step {
        let (timestamp, extra) = (timestamp(entry.time), json!({"turn": entry.turn}));
        Step { source, timestamp, message: self.content(content), extra, ..Step::default() }
    }

    fn emit(&mut self, step: &Step, metrics: &str, body: &mut String) {
        self.steps += 1;
        body.extend([members(&text(step)), "\n", metrics, "\n"]);
    }

    /// The open step, or a stand-in for one whose reply the log has lost.
    fn agent_step(&mut self, entry: &Entry) -> &mut Step {
        let step = self.open.take().unwrap_or_else(|| self.step("agent", entry, &[]));
        self.open.insert(step)
    }

    fn call(&mut self, entry: &Entry, call: &Arc<Call>, result: &CallResult) {
        let content = self.content(&result.content);
        let Step { tool_calls, observation, .. } = self.agent_step(entry);
        let mut observed = json!({"content": content, "extra": {"outcome": result.outcome}});
        if call.parent.is_none() {
            observed["source_call_id"] = call.id.as_str().into();
            tool_calls.push(ToolCall(Arc::clone(call)));
            return observation.results.push(observed);
        }
        // The model neither made this call nor saw its result, so it goes with the program's.
        observed["tool_call"] = json!(ToolCall(Arc::clone(call)));
        let mut program = observation.results.pop().unwrap_or_default();
        append(&mut program["extra"]["nested_calls"], observed);
        observation.results.push(program);
    }

    fn subagent(&mut self, entry: &Entry, id: &str, label: Option<&str>) {
        let child = self.children.iter().position(|child| child.id == id);
        self.embedded.extend(child.map(|at| self.children.remove(at)));
        let results = &mut self.agent_step(entry).observation.results;
        let mut result = results.pop().unwrap_or_default();
        // A reference must lead somewhere.
        match child {
            Some(_) => append(
                &mut result["subagent_trajectory_ref"],
                json!({"trajectory_id": id, "session_id": id}),
            ),
            None => {
                append(&mut result["extra"]["subagents"], json!({"session_id": id, "label": label}))
            }
        }
        results.push(result);
    }

    /// A string, or a list of parts if there is an image to point to.
    fn content(&self, blocks: &[Block]) -> Value {
        let said = |text: &str| json!({"type": "text", "text": text});
        let parts = blocks.iter().filter_map(|block| match block {
            Block::Reasoning(_) => None,
            Block::Text(text) | Block::Other(text) => Some(said(text)),
            Block::Image(file) | Block::File(file) => Some(match file.image_type().zip(self.attachments.path(&file.id)) {
                Some((media_type, path)) => {
                    json!({"type": "image", "source": {"media_type": media_type, "path": path.to_string_lossy()}})
                }
                None => said(&format!("[{}]", file.describe())),
            }),
        });
        let parts: Vec<_> = parts.collect();
        let texts: Option<Vec<_>> = parts.iter().map(|part| part["text"].as_str()).collect();
        texts.map(|texts| texts.join("\n").into()).unwrap_or_else(|| parts.into())
    }
}

/// An object's JSON without its braces.
fn members(object: &str) -> &str {
    object.get(1..object.len().saturating_sub(1)).unwrap_or_default()
}

fn append(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        absent => *absent = vec![item].into(),
    }
}

/// Python, which most readers of ATIF use, has no year before 1.
fn timestamp(epoch_ms: i64) -> Option<String> {
    Timestamp::from_millisecond(epoch_ms).ok().filter(|_| epoch_ms > 0).map(|time| time.to_string())
}

fn dollars(totals: &Totals<'_>, cost: Cost) -> Option<f64> {
    cost.complete().filter(|_| totals.prices.currency() == "USD")
}
