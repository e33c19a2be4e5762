//! The surface: the messages that the model sees, as replacements change them.

use std::ops::RangeInclusive;

use foldhash::HashSet;
use serde_json::json;

use super::Walk;
use crate::verify::Code;
use crate::verify::defect::{Cure, Defect};
use crate::verify::examine::replace_op;
use crate::verify::numbering::{Spans, extend, write_spans};
use crate::verify::row::{Kind, Message, Request, Role};
use crate::verify::words::system_prompt_source;

#[derive(Clone, Copy)]
pub(super) struct Shown {
    pub(super) seq: u64,
    pub(super) row: usize,
    /// For a reply with calls and for their results, the reply's row.
    pub(super) group: Option<usize>,
}

/// A replacement that hid only some of a reply and its results.
pub(super) struct Split {
    pub(super) group: usize,
    pub(super) defect: Defect,
}

#[derive(Default)]
pub(super) struct Surface {
    pub(super) nodes: Vec<Shown>,
    /// Whether there is a system message at the top. Before V3, migration adds it at the first step.
    has_head: bool,
    /// The system prompt of the last request, before V3.
    system: Option<u64>,
    /// The first message that came before there was a head.
    first_early: Option<usize>,
    /// What to do at that message, should a system message turn up later.
    head_cure: Option<Cure>,
    pub(super) splits: Vec<Split>,
    /// By row and index, the images that an `image/offload` took out.
    pub(super) offloaded: HashSet<(usize, u64)>,
}

impl Surface {
    pub(super) fn note_step(&mut self, version: u64) {
        self.has_head |= version <= 2;
    }

    fn position(&self, seq: Option<u64>) -> Option<usize> {
        let seq = seq?;
        // It is sorted by seq but for replacements, so this nearly always finds it.
        let guess = self.nodes.binary_search_by_key(&seq, |node| node.seq).ok();
        guess.or_else(|| self.nodes.iter().position(|node| node.seq == seq))
    }

    pub(super) fn seqs(&self, span: RangeInclusive<usize>) -> Vec<u64> {
        self.nodes[span].iter().map(|node| node.seq).collect()
    }
}

pub(super) fn spans(seqs: impl IntoIterator<Item = u64>) -> Spans {
    let mut spans = Spans::new();
    seqs.into_iter().for_each(|seq| extend(&mut spans, (seq, seq)));
    spans
}

fn is_in(sorted: &[(u64, u64)], seq: u64) -> bool {
    sorted.get(sorted.partition_point(|span| span.1 < seq)).is_some_and(|span| span.0 <= seq)
}

impl Walk<'_> {
    pub(super) fn request(&mut self, request: &Request) {
        self.records.note_request(self.seq, self.index, request);
        let changes = std::mem::replace(&mut self.surface.system, request.system) != request.system;
        if self.need_turn_ahead() && changes && !self.turns.is_in_step() {
            let cure = self.start_of_next_step().map_or(Cure::Retire, Cure::MoveBefore);
            self.refuse(Code::OutsideStep, "the system prompt changes outside a step", cure);
        }
    }

    /// The positions between two stored seqs, if both are on the surface and in order.
    pub(super) fn stated_span(&self, (first, last): (u64, u64)) -> Option<RangeInclusive<usize>> {
        let [first, last] =
            [first, last].map(|seq| self.surface.position(self.numbering.resolve(seq)));
        Some(first?..=last?).filter(|span| !span.is_empty())
    }

    /// The positions from the first to the last of these stored seqs that are on the surface.
    pub(super) fn cited_span(&self, cited: &[(u64, u64)]) -> Option<RangeInclusive<usize>> {
        let mut cited = self.numbering.resolve_all(cited);
        cited.sort_unstable();
        let nodes = &self.surface.nodes;
        Some(
            nodes.iter().position(|node| is_in(&cited, node.seq))?
                ..=nodes.iter().rposition(|node| is_in(&cited, node.seq))?,
        )
    }

    /// The span without the system prompt, which only another may replace.
    pub(super) fn below_head(&self, span: RangeInclusive<usize>) -> Option<RangeInclusive<usize>> {
        let first = usize::from(self.surface.has_head && self.header.version >= 3);
        Some(first.max(*span.start())..=*span.end()).filter(|span| !span.is_empty())
    }

    pub(super) fn show(&mut self, message: &Message, group: Option<usize>) {
        self.need_head(message);
        let mut node = Shown { seq: self.seq, row: self.index, group };
        let Some(ends) = message.replaces else { return self.surface.nodes.push(node) };
        let sources = message.sources.as_deref().unwrap_or_default();
        let stated = self.stated_span(ends);
        let span = stated.clone().or_else(|| self.cited_span(sources));
        let span = span.filter(|span| {
            message.role == Role::System && span == &(0..=0)
                || self.below_head(span.clone()).is_some()
        });
        let Some(span) = span.map(|span| self.below_head(span.clone()).unwrap_or(span)) else {
            let cure = if message.role == Role::Tool {
                Cure::Remove
            } else {
                Cure::set("surfaceOp", "append")
            };
            return self.refuse(
                Code::Replacement,
                "a message replaces others that the model does not see",
                cure,
            );
        };
        let mut cited = self.numbering.resolve_all(sources);
        cited.sort_unstable();
        if message.role == Role::Tool && !self.rewrite_result(&span) {
            return;
        }
        if stated.as_ref() != Some(&span)
            || !self.surface.nodes[span.clone()].iter().all(|node| is_in(&cited, node.seq))
        {
            let message = "a replacement's ends and sources do not name exactly what it may hide";
            self.refuse(Code::Replacement, message, self.replacement(span.clone()));
        }
        if message.role == Role::Tool {
            node.group = self.surface.nodes[*span.start()].group;
        } else {
            self.note_splits(span.clone());
        }
        self.surface.nodes.splice(span, [node]);
    }

    /// The edit that makes the row at hand replace exactly these positions.
    fn replacement(&self, span: RangeInclusive<usize>) -> Cure {
        let nodes = &self.surface.nodes;
        let operation =
            replace_op((nodes[*span.start()].seq, nodes[*span.end()].seq), self.header.version);
        let mut seqs = self.surface.seqs(span);
        seqs.sort_unstable();
        Cure::Edit(vec![
            ("surfaceOp", Some(operation)),
            ("sourceEventSeqs", Some(write_spans(&spans(seqs)))),
        ])
    }

    /// Whether the row at hand, a pruned result, can stand.
    fn rewrite_result(&mut self, span: &RangeInclusive<usize>) -> bool {
        let target = self.surface.nodes[*span.start()].row;
        let (own, original) = (self.rows[self.index].outcome(), self.rows[target].outcome());
        let stands = span.start() == span.end()
            && own.zip(original).is_some_and(|(own, original)| own.call == original.call);
        if !stands {
            self.refuse(
                Code::Replacement,
                "a shortened result replaces something other than its original",
                Cure::Remove,
            );
        } else if own.map(|own| own.digest) != original.map(|original| original.digest) {
            self.refuse(
                Code::Replacement,
                "a shortened result differs from its original in more than content",
                Cure::Reprune(target),
            );
        }
        stands
    }

    fn note_splits(&mut self, span: RangeInclusive<usize>) {
        let nodes = &self.surface.nodes;
        let groups = || nodes[span.clone()].iter().filter_map(|node| node.group);
        let (first, last) = (groups().next(), groups().next_back());
        let start = span.start()
            - nodes[..*span.start()]
                .iter()
                .rev()
                .take_while(|node| first.is_some() && node.group == first)
                .count();
        let end = span.end()
            + nodes[span.end() + 1..]
                .iter()
                .take_while(|node| last.is_some() && node.group == last)
                .count();
        let split = [first.filter(|_| start < *span.start()), last.filter(|_| end > *span.end())];
        for group in split.into_iter().flatten() {
            let message = "a replacement parts a tool call from its result in the model's context";
            let defect =
                Defect::new(Code::SplitCall, message, self.replacement(start..=end)).at(self.index);
            self.surface.splits.push(Split { group, defect });
        }
    }

    fn need_head(&mut self, message: &Message) {
        let surface = &mut self.surface;
        if surface.has_head {
            return;
        }
        let is_first = surface.first_early.is_none();
        let first = *surface.first_early.get_or_insert(self.index);
        if message.role == Role::System {
            surface.has_head = true;
            if !is_first {
                let (message, cure) =
                    ("a message comes before the first system prompt", surface.head_cure.clone());
                self.report(
                    Defect::new(Code::PromptBeforeStep, message, cure.unwrap_or(Cure::Impossible))
                        .at(first),
                );
            }
        } else if is_first && self.header.version <= 2 {
            self.refuse(
                Code::PromptBeforeStep,
                "a message comes before the first step",
                self.step_for_head(),
            );
        } else if is_first {
            let (turn, step) = self.turns.place();
            let source = system_prompt_source(self.header.version);
            let message = json!({"id": "repaired-system-prompt", "role": "system", "content": [], "source": source});
            let head = Cure::Insert(
                "system/message",
                json!({"turn": turn, "step": step, "message": message}),
            );
            self.surface.head_cure =
                Some(if self.turns.is_in_step() { head } else { self.step_for_head() });
        }
    }

    /// The next move toward having a step open at the row at hand.
    fn step_for_head(&self) -> Cure {
        let boundary = self.upcoming().find(|(_, row)| {
            matches!(row.kind, Kind::TurnStart | Kind::StepStart | Kind::TurnEnd(_))
        });
        match (self.turns.open_turn(), boundary.map(|(index, row)| (index, &row.kind))) {
            (Some(_), Some((start, Kind::StepStart))) | (None, Some((start, Kind::TurnStart))) => {
                Cure::PullUp(start)
            }
            (Some(turn), _) => {
                Cure::Insert("step/start", json!({"turn": turn, "step": self.turns.place().1 + 1}))
            }
            (None, _) => Cure::Insert("turn/start", json!({"turn": self.turns.place().0 + 1})),
        }
    }

    pub(super) fn offload(&mut self, targets: &[(u64, Vec<u64>)]) {
        let mut rows = HashSet::default();
        let mut is_sound = !targets.is_empty();
        for (seq, indexes) in targets {
            let node = self
                .surface
                .position(self.numbering.resolve(*seq))
                .map(|position| self.surface.nodes[position]);
            let found = node.and_then(|node| Some((node.row, self.rows[node.row].message()?)));
            is_sound &= found.is_some_and(|(row, message)| {
                let is_shown =
                    |&index: &u64| message.images.get(index as usize).is_some_and(|image| !image.0);
                matches!(message.role, Role::Human | Role::Injected | Role::Tool)
                    && rows.insert(row)
                    && !indexes.is_empty()
                    && indexes.is_sorted()
                    && indexes.iter().all(|index| {
                        is_shown(index) && self.surface.offloaded.insert((row, *index))
                    })
            });
        }
        if !is_sound {
            self.refuse(
                Code::BadReference,
                "images are offloaded that the model does not see",
                Cure::Retire,
            );
        }
    }
}
