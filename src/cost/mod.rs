//! What requests cost at list price, and totals over many sessions.

mod prices;
mod totals;

use std::fmt;
use std::ops::AddAssign;

pub use prices::Prices;
use serde::Serialize;
pub use totals::{GroupBy, Total};

/// A list-price estimate for some requests. The log does not say which endpoint was used, or what
/// was really billed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Cost {
    /// What the priced requests come to, in the table's currency.
    #[serde(rename = "cost")]
    pub amount: f64,
    /// Requests that the table has a price for.
    pub priced_requests: u64,
    /// Requests to a provider or model that it does not know. They were not free.
    pub unpriced_requests: u64,
}

impl Cost {
    /// The amount, if it covers every request.
    pub fn complete(&self) -> Option<f64> {
        (self.unpriced_requests == 0).then_some(self.amount)
    }

    /// Such as `$0.0123`, `$4.20 + unpriced` or `unpriced`.
    pub fn display(&self, currency: &str) -> impl fmt::Display {
        let decimals = if self.amount >= 1.0 || self.amount == 0.0 { 2 } else { 4 };
        let amount = match currency {
            "USD" => format!("${:.decimals$}", self.amount),
            other => format!("{:.decimals$} {other}", self.amount),
        };
        match (self.priced_requests, self.unpriced_requests) {
            (_, 0) => amount,
            (0, _) => "unpriced".to_owned(),
            _ => amount + " + unpriced",
        }
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.amount += other.amount;
        self.priced_requests += other.priced_requests;
        self.unpriced_requests += other.unpriced_requests;
    }
}
