//! The top of the page: which session it is, its totals, its charts and the index of turns.

use maud::{Markup, html};

use super::{chart, tone};
use crate::Report;
use crate::display::units::{counted, duration, tokens};
use crate::export::totals::Totals;

pub(super) fn render(totals: &Totals<'_>) -> Markup {
    let Report { summary, findings, .. } = &totals.report;
    let damage: Vec<_> = findings.iter().filter(|finding| finding.code.is_damage()).collect();
    html! {
        header #top {
            p.kicker { "DeepSeek Harness session" }
            h1 { (summary.name()) }
            dl.facts { @for (label, value) in totals.identity() { div { dt { (label) } dd { (value) } } } }
            @if !damage.is_empty() {
                details.damage {
                    summary { "The log is damaged, so parts may be missing" }
                    ul { @for finding in damage { li { (finding) } } }
                }
            }
            @if totals.has_turns() {
                (tiles(totals))
                .charts { (chart::tokens_by_turn(&totals.report)) (chart::context_by_turn(&totals.report)) }
                (index(totals))
                label.unfold { input #unfold type="checkbox"; " Unfold everything" }
            } @else {
                p.mark { span { "No turns" } }
            }
        }
    }
}

fn tiles(totals: &Totals<'_>) -> Markup {
    let Report { summary, turns, files_changed, .. } = &totals.report;
    let (usage, inherited) = (summary.usage, turns.iter().filter(|turn| turn.inherited).count());
    let (of_turns, spent, paid) = match inherited {
        0 => (counted(summary.prompt_count, "prompt"), "Tokens", "Cost"),
        _ => (format!("{inherited} inherited"), "Own tokens", "Own cost"),
    };
    let steps = counted(turns.iter().map(|turn| turn.steps).sum::<u64>(), "step");
    let changed = format!("{} changed", counted(files_changed.len(), "file"));
    let cached = (usage.cache_hit_rate().unwrap_or_default() * 100.0).floor();
    let split = format!("{} out · {cached}% cached", tokens(usage.output));
    let estimate =
        format!("list-price estimate, {}", totals.prices.as_of().replace('-', "\u{2011}"));
    let tiles = [
        ("Turns", summary.turn_count.to_string(), of_turns),
        ("Time at work", totals.time_at_work(), steps),
        ("Tool calls", summary.tool_call_count.to_string(), changed),
        (spent, tokens(usage.total()), split),
        (paid, totals.money(&totals.cost()), estimate),
    ];
    html! {
        dl.tiles {
            @for (label, value, remark) in tiles {
                div { dt { (label) } dd { (value) } dd.remark { (remark) } }
            }
        }
    }
}

fn index(totals: &Totals<'_>) -> Markup {
    html! {
        nav #turns aria-label="Turns" { table {
            thead { tr {
                th.n { "#" } th { "Prompt" }
                th.n.wide { "Tools" } th.n.wide { "Time" } th.n.wide { "Cost" }
                th { "Outcome" }
            } }
            tbody { @for (turn, cost) in totals.turns() {
                @let prompt = turn.prompt.as_deref().unwrap_or("(no prompt)");
                @let end = turn.end.as_deref();
                tr.inherited[turn.inherited] {
                    td.n { (turn.turn) }
                    td.ask { a href={ "#turn-" (turn.turn) } { (prompt) } }
                    td.n.wide { (turn.tool_call_count) }
                    td.n.wide { (duration(turn.duration_ms)) }
                    td.n.wide {
                        @if turn.inherited { "inherited" }
                        @else if turn.usage.total() == 0 { "–" }
                        @else { (totals.money(cost)) }
                    }
                    td { span.end.(tone(end)) { (end.unwrap_or("no end")) } }
                }
            } }
        } }
    }
}
