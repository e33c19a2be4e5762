//! The options that narrow a command to one project or one stretch of time.

use std::ops::Range;
use std::path::PathBuf;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ToSpan};

#[derive(clap::Args)]
pub struct Scope {
    /// Only the sessions of this project directory
    #[arg(long, value_name = "DIR")]
    pub cwd: Option<PathBuf>,

    /// From this day on, in local time: 2026-12-01, 2026-12, today, yesterday, or 7d or 2w ago
    #[arg(long, value_name = "DATE", value_parser = days)]
    since: Option<Range<i64>>,

    /// Up to and including this day or month
    #[arg(long, value_name = "DATE", value_parser = days)]
    until: Option<Range<i64>>,
}

impl Scope {
    /// In epoch milliseconds.
    pub fn time(&self) -> Range<i64> {
        self.since.as_ref().map_or(i64::MIN, |since| since.start)
            ..self.until.as_ref().map_or(i64::MAX, |until| until.end)
    }
}

/// The day or month that `text` names.
fn days(text: &str) -> Result<Range<i64>, &'static str> {
    let zone = TimeZone::system();
    let ago = |span: Span| zone.to_datetime(Timestamp::now()).date().checked_sub(span).ok();
    let day = match text {
        "today" => ago(0.days()),
        "yesterday" => ago(1.day()),
        _ if text.ends_with(['d', 'w']) => text.parse().ok().and_then(ago),
        _ => Date::strptime("%Y-%m-%d", text).ok(),
    };
    let month = || Date::strptime("%Y-%m-%d", format!("{text}-01")).ok();
    let start = |date: Date| Some(zone.to_timestamp(date.into()).ok()?.as_millisecond());
    day.map(|day| (day, 1.day()))
        .or_else(|| Some((month()?, 1.month())))
        .filter(|(first, _)| first.year() >= 1000)
        .and_then(|(first, length)| Some(start(first)?..start(first.checked_add(length).ok()?)?))
        .ok_or("write a day as 2026-12-01, a month as 2026-12, or today, yesterday, 7d or 2w")
}
