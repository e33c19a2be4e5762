//! What the model would see next: the surface, after compaction and pruning.

use std::collections::HashSet;

use super::{Session, placed};
use crate::event::{Body, Edit, Event, Events, Need, Position, Step, SurfaceMessage};
use crate::{Finding, FindingCode, Result};

/// What the model is told of a call that has no result. The harness has its own words for these.
const STOPPED_RUNNING: &str = "The session stopped while this call ran. Its outcome is unknown.";
const STOPPED_BEFORE: &str = "The session stopped before this call began.";

impl Session<'_> {
    /// The model's context at the end of the log, or at the end of `turn`, and the turn reached.
    pub(crate) fn surface(
        self,
        turn: Option<u64>,
        mut on_finding: impl FnMut(&Finding),
    ) -> Result<(Vec<SurfaceMessage>, u64)> {
        self.findings.iter().for_each(&mut on_finding);
        let (mut surface, mut reached) = (Surface::default(), 0);
        for step in Events::new(self.source, Need::Surface, Position::default()) {
            let Event { seq, body, .. } = match placed(step, self.path.as_deref())? {
                Step::Event(event) => event,
                Step::Finding(finding) => {
                    on_finding(&finding);
                    continue;
                }
            };
            match body {
                Body::TurnStart(_) | Body::TurnEnd(_)
                    if turn.is_some_and(|turn| reached >= turn) =>
                {
                    break;
                }
                Body::TurnStart(number) => reached = number.unwrap_or(reached + 1),
                Body::StepStart { .. } | Body::StepEnd | Body::TurnEnd(_) => surface.close_calls(),
                Body::ToolCall(call) => drop(surface.started.replace(call.id)),
                Body::Surface { edit, .. } => {
                    surface.apply(seq, *edit).iter().for_each(&mut on_finding)
                }
                _ => {}
            }
        }
        Ok((surface.into_messages(), reached))
    }
}

#[derive(Default)]
struct Surface {
    system_prompt: String,
    /// Apart from `messages`, so that looking for one is quick. A made-up result has none.
    seqs: Vec<Option<u64>>,
    messages: Vec<SurfaceMessage>,
    /// The calls that this step's reply asks for, and those that have started and settled.
    asked: Vec<String>,
    started: HashSet<String>,
    settled: HashSet<String>,
}

impl Surface {
    fn apply(&mut self, seq: Option<u64>, edit: Edit) -> Option<Finding> {
        match edit {
            Edit::Append(mut message) => {
                self.asked.append(&mut message.calls);
                self.settled.extend(message.tool_call_id.clone());
                self.push(seq, message);
            }
            Edit::Replace(span, message) => return self.replace(span, seq, message),
            Edit::SystemPrompt(prompt) => self.system_prompt = prompt,
            Edit::Offload(targets) => {
                for (seq, indexes) in targets {
                    if let Some(at) = self.position(seq) {
                        self.messages[at].offload(&indexes);
                    }
                }
            }
        }
        None
    }

    fn position(&self, seq: u64) -> Option<usize> {
        self.seqs.iter().rposition(|&known| known == Some(seq))
    }

    fn push(&mut self, seq: Option<u64>, message: SurfaceMessage) {
        self.seqs.push(seq);
        self.messages.push(message);
    }

    /// The ends are found by position, since a replacement leaves the seqs out of order.
    fn replace(
        &mut self,
        [start, end]: [u64; 2],
        seq: Option<u64>,
        message: SurfaceMessage,
    ) -> Option<Finding> {
        let exact = self.position(start).zip(self.position(end)).filter(|(from, to)| from <= to);
        let between = |seq: &Option<u64>| seq.is_some_and(|seq| (start..=end).contains(&seq));
        let nearest =
            || self.seqs.iter().position(between).zip(self.seqs.iter().rposition(between));
        match exact.or_else(nearest) {
            Some((from, to)) => {
                self.seqs.splice(from..=to, [seq]);
                self.messages.splice(from..=to, [message]);
            }
            // A shortened result is of no use without its place.
            None if message.role == "tool" => {}
            None => self.push(seq, message),
        }
        exact.is_none().then(|| {
            FindingCode::Gap.saying(format!(
                "the messages at seqs {start} to {end} are replaced, but not all are there; the context is approximate"
            ))
        })
    }

    /// Answers the calls that have no result, as the harness does on resuming.
    fn close_calls(&mut self) {
        for id in std::mem::take(&mut self.asked) {
            if !self.settled.contains(&id) {
                let text =
                    if self.started.contains(&id) { STOPPED_RUNNING } else { STOPPED_BEFORE };
                let closer = SurfaceMessage::saying("tool", text);
                self.push(
                    None,
                    SurfaceMessage { tool_call_id: Some(id), is_error: Some(true), ..closer },
                );
            }
        }
        (self.started, self.settled) = Default::default();
    }

    fn into_messages(mut self) -> Vec<SurfaceMessage> {
        self.close_calls();
        if !self.system_prompt.is_empty() {
            self.messages.insert(0, SurfaceMessage::saying("system", &self.system_prompt));
        }
        self.messages.retain(|message| {
            !message.content.is_empty() || matches!(message.role, "user" | "tool")
        });
        self.messages
    }
}
