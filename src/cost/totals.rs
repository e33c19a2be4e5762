//! Tokens and cost over many sessions.

use std::collections::BTreeMap;
use std::ops::RangeBounds;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::{Cost, Prices};
use crate::{Request, Summary, Usage};

/// What a [`Total`] is the total of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupBy {
    /// A day in local time, as `YYYY-MM-DD`.
    Day,
    /// A month in local time, as `YYYY-MM`.
    Month,
    /// A model.
    Model,
    /// A project directory.
    Project,
    /// A session id.
    Session,
}

/// The requests of one day, model or other group.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Total {
    /// Which group; `unknown` where the log does not say.
    pub key: String,
    /// Their tokens.
    pub usage: Usage,
    /// Their price.
    #[serde(flatten)]
    pub cost: Cost,
}

impl Prices {
    /// Adds up each request that `sessions` paid for `during` that time, once. Days and months come
    /// in order; other groups come dearest first.
    pub fn totals(
        &self,
        sessions: &[Summary],
        by: GroupBy,
        during: impl RangeBounds<i64>,
    ) -> Vec<Total> {
        let zone = TimeZone::system();
        let date = |request: &Request| {
            Timestamp::from_millisecond(request.time).ok().map(|time| zone.to_datetime(time).date())
        };
        let together = |a: &Request, b: &Request| match by {
            GroupBy::Day | GroupBy::Month => date(a) == date(b),
            GroupBy::Model => a.route == b.route,
            GroupBy::Project | GroupBy::Session => true,
        };
        let mut totals: BTreeMap<String, Total> = BTreeMap::new();
        for session in sessions.iter().filter(|session| !session.copy) {
            for run in session.requests.chunk_by(together) {
                let requests = run.iter().filter(|request| during.contains(&request.time));
                let Some(first) = requests.clone().next() else { continue };
                let key = match by {
                    GroupBy::Day => date(first).map(|date| date.to_string()),
                    GroupBy::Month => date(first).map(|date| date.strftime("%Y-%m").to_string()),
                    GroupBy::Model => {
                        Some(first.route.model.clone()).filter(|model| !model.is_empty())
                    }
                    GroupBy::Project => session.cwd.clone(),
                    GroupBy::Session => Some(session.id.clone()),
                };
                let total = totals.entry(key.unwrap_or_else(|| "unknown".to_owned())).or_default();
                total.usage += requests.clone().map(|request| request.usage).sum();
                total.cost += self.cost(requests);
            }
        }
        let mut totals: Vec<Total> =
            totals.into_iter().map(|(key, total)| Total { key, ..total }).collect();
        if !matches!(by, GroupBy::Day | GroupBy::Month) {
            totals.sort_by(|a, b| {
                b.cost.amount.total_cmp(&a.cost.amount).then(b.usage.total().cmp(&a.usage.total()))
            });
        }
        totals
    }
}
