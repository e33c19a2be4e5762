//! Numbers and times, as people read them.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::tz::TimeZone;

/// `950`, `12.3k`, `410k`, `1.2M`.
pub fn tokens(count: u64) -> String {
    let Some((unit, letter)) = [(1e9, 'B'), (1e6, 'M'), (1e3, 'k')]
        .into_iter()
        .find(|(unit, _)| count as f64 >= unit * 0.9995)
    else {
        return count.to_string();
    };
    let scaled = count as f64 / unit;
    format!("{scaled:.*}{letter}", usize::from(scaled < 99.95))
}

/// `340ms`, `12.3s`, `4m 05s`, `2h 07m`.
pub fn duration(ms: u64) -> String {
    let seconds = ms / 1000;
    match seconds {
        0 => format!("{ms}ms"),
        1..60 => format!("{seconds}.{}s", ms % 1000 / 100),
        60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        _ => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// `2026-12-18 14:02`, in local time.
pub fn date_time(epoch_ms: i64) -> String {
    static ZONE: LazyLock<TimeZone> = LazyLock::new(TimeZone::system);
    match Timestamp::from_millisecond(epoch_ms) {
        Ok(time) if epoch_ms != 0 => ZONE.to_datetime(time).strftime("%Y-%m-%d %H:%M").to_string(),
        _ => "unknown".to_owned(),
    }
}

/// `1 turn`, `2 turns`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
