//! The dated price table.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::Timestamp;
use jiff::civil::{Date, Weekday};
use jiff::tz::Offset;
use serde::Deserialize;

use super::Cost;
use crate::error::AtPath;
use crate::json::Json;
use crate::log::BOM;
use crate::{Error, Request, Result};

const FORMAT: f64 = 1.0;

/// List prices by provider, model and time. [`Prices::BUILT_IN`] shows the file format.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Prices {
    #[serde(rename = "format")]
    _format: f64,
    as_of: Date,
    currency: String,
    providers: BTreeMap<String, Provider>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Provider {
    #[serde(default)]
    aliases: BTreeMap<String, String>,
    periods: Vec<Period>,
}

/// Holds until the next period begins.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Period {
    from: Option<Timestamp>,
    peak: Option<Peak>,
    models: BTreeMap<String, Rates>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Peak {
    factor: f64,
    /// Each from the first hour up to, and without, the second.
    hours_utc: Vec<[f64; 2]>,
    weekends: bool,
    #[serde(default)]
    holidays: Vec<Date>,
}

/// For a million tokens, off peak.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Rates {
    input: f64,
    cache_read: f64,
    /// As `input`, if left out.
    cache_write: Option<f64>,
    output: f64,
}

impl Prices {
    /// The built-in table as JSON: DeepSeek's list prices in USD. Start from it to make your own.
    pub const BUILT_IN: &str = include_str!("prices.json");

    /// The built-in table.
    pub fn built_in() -> Self {
        Self::from_json(Self::BUILT_IN.as_bytes()).expect("a test parses the built-in table")
    }

    /// Reads a table from a file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::from_json(&std::fs::read(path).at(path)?).at(path)
    }

    /// Reads a table.
    pub fn from_json(json: &[u8]) -> Result<Self> {
        let json = json.strip_prefix(BOM).unwrap_or(json);
        if let Some(format) =
            Json::new(json).get("format").number().filter(|&format| format != FORMAT)
        {
            return Err(Error::BadPrices(format!(
                "it is of format {format}, and this dsh-log reads format {FORMAT}"
            )));
        }
        let prices: Self =
            serde_json::from_slice(json).map_err(|error| Error::BadPrices(error.to_string()))?;
        for (name, provider) in &prices.providers {
            provider.check().map_err(|fault| Error::BadPrices(format!("{name} has {fault}")))?;
        }
        Ok(prices)
    }

    /// The date on which the table was last checked, as `YYYY-MM-DD`.
    pub fn as_of(&self) -> String {
        self.as_of.to_string()
    }

    /// Such as `USD`.
    pub fn currency(&self) -> &str {
        &self.currency
    }

    /// The price of one request at the time that it ended, if the table has one.
    pub fn price(&self, request: &Request) -> Option<f64> {
        let Request { route, usage, time, .. } = request;
        let (provider, time) =
            (self.providers.get(&route.provider)?, Timestamp::from_millisecond(*time).ok()?);
        let period = provider.periods.iter().rfind(|period| period.from <= Some(time))?;
        let rates = period
            .models
            .get(&route.model)
            .or_else(|| period.models.get(provider.aliases.get(&route.model)?))?;
        let off_peak = usage.input as f64 * rates.input
            + usage.cache_read as f64 * rates.cache_read
            + usage.cache_write as f64 * rates.cache_write.unwrap_or(rates.input)
            + usage.output as f64 * rates.output;
        let factor =
            period.peak.as_ref().filter(|peak| peak.covers(time)).map_or(1.0, |peak| peak.factor);
        Some(off_peak * factor / 1e6)
    }

    /// What `requests` come to, each priced at its own time.
    pub fn cost<'a>(&self, requests: impl IntoIterator<Item = &'a Request>) -> Cost {
        let mut cost = Cost::default();
        for request in requests {
            match self.price(request) {
                Some(amount) => cost += Cost { amount, priced_requests: 1, unpriced_requests: 0 },
                None => cost.unpriced_requests += 1,
            }
        }
        cost
    }
}

impl Provider {
    fn check(&self) -> Result<(), &'static str> {
        let peaks = || self.periods.iter().filter_map(|period| period.peak.as_ref());
        let rates = self.periods.iter().flat_map(|period| period.models.values());
        let mut numbers = rates.flat_map(|rates| {
            [rates.input, rates.cache_read, rates.cache_write.unwrap_or(0.0), rates.output]
        });
        if !self.periods.is_sorted_by(|earlier, later| earlier.from < later.from) {
            Err("periods that are not in order of `from`")
        } else if numbers.any(|rate| rate < 0.0) || peaks().any(|peak| peak.factor < 0.0) {
            Err("a negative price or factor")
        } else if peaks()
            .flat_map(|peak| &peak.hours_utc)
            .any(|&[from, to]| from < 0.0 || to <= from || to > 24.0)
        {
            Err(
                "peak hours that do not rise from 0 to 24; write hours across midnight as two pairs",
            )
        } else {
            Ok(())
        }
    }
}

impl Peak {
    fn covers(&self, time: Timestamp) -> bool {
        let utc = Offset::UTC.to_datetime(time);
        let hour = f64::from(utc.hour()) + f64::from(utc.minute()) / 60.0;
        self.hours_utc.iter().any(|&[from, to]| (from..to).contains(&hour))
            && (self.weekends || !matches!(utc.weekday(), Weekday::Saturday | Weekday::Sunday))
            && !self.holidays.contains(&utc.date())
    }
}
