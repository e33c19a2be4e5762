//! What a document says of the whole, folded in the same pass as its body.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::display::units::{counted, date_time, duration, tokens};
use crate::{Cost, Entry, Item, Kind, Prices, Report, Summary, Turn};

pub(super) struct Totals<'a> {
    pub(super) report: Report,
    pub(super) prices: &'a Prices,
    /// One for each of the report's turns.
    turn_costs: Vec<Cost>,
}

impl<'a> Totals<'a> {
    pub(super) fn new(summary: Summary, prices: &'a Prices) -> Self {
        Self { report: Report::new(summary), prices, turn_costs: Vec::new() }
    }

    pub(super) fn add(&mut self, entry: &Entry) {
        self.report.add(entry);
        match (&entry.item, self.turn_costs.last_mut()) {
            (Item::TurnStarted, _) => self.turn_costs.push(Cost::default()),
            (Item::Request(request), Some(cost)) => *cost += self.prices.cost([request]),
            _ => {}
        }
    }

    pub(super) fn has_turns(&self) -> bool {
        !self.report.turns.is_empty()
    }

    pub(super) fn turns(&self) -> impl DoubleEndedIterator<Item = (&Turn, &Cost)> {
        self.report.turns.iter().zip(&self.turn_costs)
    }

    /// What the session itself paid for.
    pub(super) fn cost(&self) -> Cost {
        self.prices.cost(&self.report.summary.requests)
    }

    pub(super) fn money(&self, cost: &Cost) -> String {
        cost.display(self.prices.currency()).to_string()
    }

    pub(super) fn time_at_work(&self) -> String {
        duration(self.report.turns.iter().map(|turn| turn.duration_ms).fold(0, u64::saturating_add))
    }

    /// Labelled facts that say which session this is.
    pub(super) fn identity(&self) -> Vec<(&'static str, String)> {
        let Report { summary, models, turns, .. } = &self.report;
        let models: Vec<_> = models.iter().map(|route| route.model.as_str()).collect();
        let started = turns.first().map_or(summary.created_at, |turn| turn.started_at);
        let origin = if summary.kind == Kind::Subagent { "Subagent of" } else { "Forked from" };
        let mut facts = vec![
            ("Project", summary.cwd.clone().unwrap_or_default()),
            ("Model", models.join(", ")),
            ("Started", date_time(started) + &utc_offset(started)),
            ("Session", summary.id.clone()),
            (origin, summary.parent.clone().unwrap_or_default()),
        ];
        facts.retain(|(_, value)| !value.is_empty());
        facts
    }

    /// Such as `12.3s · 2 calls · 41k tokens · $0.0012`, for the latest turn.
    pub(super) fn last_turn(&self) -> String {
        let Some((turn, cost)) = self.turns().next_back() else {
            return String::new();
        };
        let mut parts = vec![duration(turn.duration_ms)];
        parts.extend((turn.tool_call_count > 0).then(|| counted(turn.tool_call_count, "call")));
        if turn.usage.total() > 0 {
            parts.extend([format!("{} tokens", tokens(turn.usage.total())), self.money(cost)]);
        }
        parts.join(" · ")
    }
}

/// Times are local, and a document travels.
fn utc_offset(epoch_ms: i64) -> String {
    let time = Timestamp::from_millisecond(epoch_ms).ok().filter(|_| epoch_ms != 0);
    let local = time.map(|time| time.to_zoned_datetime(TimeZone::system()));
    local.map_or_else(String::new, |local| local.strftime(" %:z").to_string())
}
