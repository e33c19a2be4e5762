//! The fold that holds the work between a prompt and an answer, and what shows through it.

use std::collections::BTreeMap;

use maud::{Markup, PreEscaped, html};

use super::call::{self, Stat, TITLE_CHARS};
use super::message::Text;
use super::push;
use crate::card::Output;
use crate::display::headline;
use crate::display::units::counted;
use crate::transcript::{CallView, FileDiff};
use crate::{Attachments, Call};

/// A fold waits in memory, since its summary comes first. Past this size another begins.
const MOST_BYTES: usize = 2 << 20;
/// The most tools or files that a fold's summary names.
const MOST_NAMED: usize = 5;
/// A longer thought is folded.
const THOUGHT_CHARS: usize = 300;

#[derive(Default)]
pub(super) struct Work {
    inside: String,
    /// Failures, retries and subagents, which are seen while the fold is closed.
    through: String,
    tools: BTreeMap<String, u64>,
    files: BTreeMap<String, Stat>,
    failures: u64,
    /// How many of the calls were made by a program.
    nested: u64,
}

impl Work {
    pub(super) fn is_full(&self) -> bool {
        self.inside.len() >= MOST_BYTES
    }

    pub(super) fn thought(&mut self, thought: &str) {
        let (start, is_whole) = headline(thought, THOUGHT_CHARS);
        self.remark(&html! {
            @if !is_whole {
                details.thought { summary { (start) } p { (Text(thought.trim())) } }
            } @else if !start.is_empty() {
                p.thought { (start) }
            }
        });
    }

    pub(super) fn remark(&mut self, markup: &Markup) {
        self.inside.push_str(&markup.0);
    }

    /// Something that is seen whether the fold is open or not.
    pub(super) fn notice(&mut self, markup: &Markup) {
        self.remark(markup);
        self.through.push_str(&markup.0);
    }

    pub(super) fn call(
        &mut self,
        anchor: &str,
        call: &Call,
        view: &CallView<'_>,
        attachments: &Attachments,
    ) {
        *self.tools.entry(call.name.clone()).or_default() += 1;
        self.nested += u64::from(call.parent.is_some());
        let hunks = if let Output::Diffs(hunks) = &view.output { hunks.as_slice() } else { &[] };
        let diff = hunks.first().map(|first| {
            let diff = FileDiff::new(hunks);
            let (total, stat) =
                (self.files.entry(first.path.clone()).or_default(), Stat::of(&diff));
            *total =
                Stat { added: total.added + stat.added, removed: total.removed + stat.removed };
            diff
        });
        self.remark(&call::render(anchor, call, view, diff.as_ref(), attachments));
        if let Some(problem) = &view.problem {
            self.failures += 1;
            let line = html! {
                a.notice.bad href={ "#" (anchor) } { code { (view.headline(TITLE_CHARS).0) } " " span { (problem) } }
            };
            self.through.push_str(&line.0);
        }
    }

    /// Ends the fold, if anything is in it.
    pub(super) fn flush(&mut self, out: &mut String) {
        let Self { inside, through, tools, files, failures, nested } = std::mem::take(self);
        if inside.is_empty() {
            return;
        }
        let mut tools: Vec<_> = tools.into_iter().collect();
        tools.sort_by_key(|&(_, calls)| std::cmp::Reverse(calls));
        let calls: u64 = tools.iter().map(|(_, calls)| calls).sum();
        let named = tools.iter().take(MOST_NAMED).map(|(name, calls)| match calls {
            1 => name.clone(),
            _ => format!("{name} ×{calls}"),
        });
        let named: Vec<_> =
            named.chain((tools.len() > MOST_NAMED).then(|| "…".to_owned())).collect();
        push(
            out,
            &html! {
                details.work {
                    summary {
                        b { @if calls > 0 { (counted(calls - nested, "call")) } @else { "Thinking" } }
                        @if nested > 0 { span { "+ " (nested) " nested" } }
                    @if failures > 0 { b.bad { (failures) " failed" } }
                        span.tools { (named.join(", ")) }
                        @for (path, stat) in files.iter().take(MOST_NAMED) {
                            span.file title=(path) { (path.rsplit(['/', '\\']).next().unwrap_or(path)) " " (stat) }
                        }
                        @if files.len() > MOST_NAMED { span.file { (files.len() - MOST_NAMED) " more" } }
                    }
                    .steps { (PreEscaped(inside)) }
                }
                @if !through.is_empty() { .through { (PreEscaped(through)) } }
            },
        );
    }
}
