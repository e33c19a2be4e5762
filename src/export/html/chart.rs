//! Two charts by turn. The plots stretch to any width, so their labels are HTML beside them.

use maud::{Markup, html};

use crate::display::units::tokens;
use crate::{Report, Turn};

/// The height of a plot in its own units. Each turn is one unit wide.
const HEIGHT: f64 = 100.0;
/// With more turns than this, only the first and the last are labelled, and none has a dot.
const MOST_LABELLED: usize = 16;

pub(super) fn tokens_by_turn(Report { turns, .. }: &Report) -> Markup {
    let peak = turns.iter().map(|turn| turn.usage.total()).max().unwrap_or_default();
    // Few bars stay slim, and many leave no gaps to shimmer.
    let width = if turns.len() > 100 { 1.0 } else { (turns.len() as f64 * 0.09).min(0.8) };
    // One path for each colour keeps a chart of a thousand turns light.
    let layer = |from: fn(&Turn) -> u64, to: fn(&Turn) -> u64| -> String {
        let bar = |(at, turn)| {
            let (left, bottom, top) =
                (middle(at) - width / 2.0, level(from(turn), peak), level(to(turn), peak));
            format!("M{left:.2} {bottom:.1}V{top:.1}h{width:.2}V{bottom:.1}z")
        };
        turns.iter().enumerate().map(bar).collect()
    };
    let plot = html! {
        path.cached d=(layer(|_| 0, |turn| turn.usage.cache_read)) {}
        path.fresh d=(layer(|turn| turn.usage.cache_read, |turn| turn.usage.prompt())) {}
        path.output d=(layer(|turn| turn.usage.prompt(), |turn| turn.usage.total())) {}
    };
    let legend = html! { @for (class, name) in [("cached", "cached"), ("fresh", "input"), ("output", "output")] {
        span.key.(class) { (name) }
    } };
    figure("Tokens per turn", &legend, turns, peak, &plot, |Turn { usage, .. }| {
        let [cached, input, output] =
            [usage.cache_read, usage.prompt() - usage.cache_read, usage.output].map(tokens);
        format!("{cached} cached, {input} input, {output} output")
    })
}

pub(super) fn context_by_turn(Report { turns, context, .. }: &Report) -> Markup {
    let peak = turns.iter().map(|turn| turn.context_used).max().unwrap_or_default();
    // A turn without a request says nothing of the context.
    let known: Vec<_> =
        turns.iter().enumerate().filter(|(_, turn)| turn.context_used > 0).collect();
    let points: Vec<_> = known
        .iter()
        .map(|(at, turn)| format!("{} {:.1}", middle(*at), level(turn.context_used, peak)))
        .collect();
    let compactions = turns.iter().enumerate().filter(|(_, turn)| turn.compactions > 0);
    let compactions: String =
        compactions.map(|(at, _)| format!("M{} 0V{HEIGHT}", middle(at))).collect();
    let plot = html! {
        @if let Some(((first, _), (last, _))) = known.first().zip(known.last()) {
            @let line = points.join("L");
            path.area d=(format!("M{} {HEIGHT}L{line}L{} {HEIGHT}z", middle(*first), middle(*last))) {}
            path.line d={ "M" (line) } {}
            @if turns.len() <= MOST_LABELLED { path.dots d={ "M" (points.join("h0M")) "h0" } {} }
        }
        path.compacted d=(compactions) {}
    };
    let legend = html! {
        @if !compactions.is_empty() { span.key.compacted { "compaction" } }
        @if let Some(window) = context.window { span { "window " (tokens(window)) } }
    };
    figure("Context per turn", &legend, turns, peak, &plot, |turn| {
        format!("{} of context", tokens(turn.context_used))
    })
}

fn figure(
    title: &str,
    legend: &Markup,
    turns: &[Turn],
    peak: u64,
    plot: &Markup,
    tip: impl Fn(&Turn) -> String,
) -> Markup {
    let is_dense = turns.len() > MOST_LABELLED;
    let labelled = turns.iter().step_by(if is_dense { turns.len() - 1 } else { 1 });
    let view = format!("0 0 {} {HEIGHT}", turns.len());
    html! {
        figure.dense[is_dense] {
            figcaption { b { (title) } (legend) }
            .scale { span { (tokens(peak)) } span { "0" } }
            svg viewBox=(view) preserveAspectRatio="none" role="img" aria-label=(title) {
                (plot)
                @for (at, turn) in turns.iter().enumerate() {
                    a href={ "#turn-" (turn.turn) } tabindex="-1" {
                        rect x=(at) width="1" height=(HEIGHT) {
                            title { "Turn " (turn.turn) ": " (tip(turn)) }
                        }
                    }
                }
            }
            .axis { @for turn in labelled { span { (turn.turn) } } }
        }
    }
}

fn middle(index: usize) -> f64 {
    index as f64 + 0.5
}

fn level(value: u64, peak: u64) -> f64 {
    HEIGHT * (1.0 - value as f64 / peak.max(1) as f64)
}
