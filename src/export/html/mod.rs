//! One page that runs nothing and fetches nothing. All folding is `<details>`, and all escaping is
//! `maud`'s or `pulldown-cmark`'s; the content security policy stands behind both.

mod call;
mod chart;
mod message;
mod overview;
mod work;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use message::Blocks;
use work::Work;

use super::job::Layout;
use super::totals::Totals;
use crate::display::safe;
use crate::display::units::date_time;
use crate::transcript::{CallView, FORK_POINT, UNFINISHED};
use crate::{Attachments, Block, Entry, Item, Reply};

const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";

pub(super) struct Page {
    attachments: Attachments,
    work: Work,
    in_turn: bool,
    /// How many calls the turn has had, for their anchors.
    calls: u64,
}

impl Page {
    pub(super) fn new(attachments: Attachments) -> Self {
        Self { attachments, work: Work::default(), in_turn: false, calls: 0 }
    }

    /// Adds something that stands in the open, which ends the fold before it.
    fn show(&mut self, markup: &Markup, out: &mut String) {
        self.work.flush(out);
        push(out, markup);
    }

    fn reply(&mut self, reply: &Reply, out: &mut String) {
        let mut says_something = false;
        for block in &reply.content {
            match block {
                Block::Reasoning(thought) => self.work.thought(thought),
                Block::Text(text) if text.trim().is_empty() => {}
                _ => says_something = true,
            }
        }
        let said = Blocks(&reply.content, &self.attachments);
        match says_something {
            true if reply.has_calls => self.work.remark(&html! { .remark.prose { (said) } }),
            true => self.show(&html! { .answer.prose { (said) } }, out),
            false => {}
        }
    }

    fn end_turn(&mut self, class: &str, words: &str, totals: &Totals<'_>, out: &mut String) {
        self.show(
            &html! { footer { span.end.(class) { (words) } " " span { (totals.last_turn()) } } },
            out,
        );
        if std::mem::take(&mut self.in_turn) {
            out.push_str("</section>\n");
        }
    }
}

impl Layout for Page {
    const FOOT: &str = "</main></body></html>\n";

    fn entry(&mut self, entry: &Entry, totals: &Totals<'_>, out: &mut String) {
        let turn = entry.turn;
        match &entry.item {
            Item::TurnStarted => {
                (self.in_turn, self.calls) = (true, 0);
                let opening = html! {
                    (PreEscaped(format!(r#"<section class="turn" id="turn-{turn}">"#)))
                    header {
                        h2 { a href={ "#turn-" (turn) } { "Turn " (turn) } }
                        time { (date_time(entry.time)) }
                        a.up href="#turns" { "↑ Index" }
                    }
                };
                self.show(&opening, out);
            }
            Item::Prompt(prompt) => {
                self.show(&html! { .prompt.prose { (Blocks(&prompt.content, &self.attachments)) } }, out);
            }
            Item::Reply(reply) => self.reply(reply, out),
            Item::CallSettled(call, result) => {
                self.calls += 1;
                let anchor = format!("call-{turn}-{}", self.calls);
                self.work.call(&anchor, call, &CallView::new(call, result, entry.time), &self.attachments);
            }
            Item::Retry(retry) => self.work.notice(&html! { p.notice.warn { (retry.describe()) } }),
            Item::Subagent { id, label } => self.work.notice(&html! {
                p.notice.agent { b { "Subagent" } " " (label.as_deref().unwrap_or_default()) " " code { (id) } }
            }),
            Item::Command(line) => self.show(&html! { p.command { code { (line) } } }, out),
            Item::CompactionEnded(compaction) => {
                let markup = html! {
                    @if compaction.summary.is_empty() {
                        p.mark { span { (compaction.describe()) } }
                    } @else {
                        details.compaction {
                            summary.mark { span { (compaction.describe()) } }
                            .prose { (Blocks(&compaction.summary, &self.attachments)) }
                        }
                    }
                };
                self.show(&markup, out);
            }
            Item::ForkPoint => self.show(&html! { p.mark { span { (FORK_POINT) } } }, out),
            Item::TurnEnded(end) => self.end_turn(tone(Some(&end.kind)), &end.describe(), totals, out),
            _ => {}
        }
        if self.work.is_full() {
            self.work.flush(out);
        }
    }

    fn close(&mut self, totals: &Totals<'_>, out: &mut String) {
        match self.in_turn {
            true => self.end_turn(tone(None), UNFINISHED, totals, out),
            false => self.work.flush(out),
        }
    }

    fn head(&self, totals: &Totals<'_>) -> String {
        let head = html! {
            (DOCTYPE) (PreEscaped("<html>"))
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta http-equiv="x-dns-prefetch-control" content="off";
                meta name="referrer" content="no-referrer";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="generator" content={ "dsh-log " (env!("CARGO_PKG_VERSION")) };
                // Or a browser asks the server for one.
                link rel="icon" href="data:,";
                title { (totals.report.summary.name()) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            (PreEscaped("<body>")) (overview::render(totals)) (PreEscaped("<main>\n"))
        };
        safe(&head.0).into_owned()
    }
}

/// Control characters are no danger to a page, but `cat` shows pages too.
fn push(out: &mut String, markup: &Markup) {
    out.extend([&safe(&markup.0), "\n"]);
}

/// The class for the way that a turn ended.
fn tone(end: Option<&str>) -> &'static str {
    match end {
        Some("completed") => "good",
        Some("error" | "blocked") => "bad",
        _ => "warn",
    }
}
