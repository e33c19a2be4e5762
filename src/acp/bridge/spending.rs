//! Lody's usage notification: what each model has taken since the session was opened.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{Prices, Request, Usage};

/// Whether list prices hold for an agent whose `DEEPSEEK_BASE_URL` is `url`. The log cannot tell.
pub fn is_official_endpoint(url: &str) -> bool {
    let url = url.trim().trim_end_matches('/').to_ascii_lowercase();
    url.is_empty()
        || matches!(url.strip_prefix("https://api.deepseek.com"), Some("" | "/v1" | "/anthropic"))
}

pub(super) struct Spending {
    /// Lody adds scopes up, so totals that start from zero need a new one.
    scope: String,
    models: BTreeMap<String, Spent>,
}

#[derive(Clone, Copy)]
struct Spent {
    usage: Usage,
    /// `None` once any request has no price.
    dollars: Option<f64>,
}

impl Spending {
    pub(super) fn new() -> Self {
        Self { scope: uuid::Uuid::new_v4().to_string(), models: BTreeMap::new() }
    }

    /// Counts a request, and gives the notification for it.
    pub(super) fn add(
        &mut self,
        session: &str,
        request: &Request,
        prices: Option<&Prices>,
    ) -> Value {
        let dollars = prices
            .filter(|prices| prices.currency() == "USD")
            .and_then(|prices| prices.price(request));
        let model = &request.route.model;
        let total = self
            .models
            .entry(model.clone())
            .or_insert(Spent { usage: Usage::default(), dollars: Some(0.0) });
        total.usage += request.usage;
        total.dollars = total.dollars.zip(dollars).map(|(before, now)| before + now);
        let latest = Spent { usage: request.usage, dollars }.buckets();
        let totals: BTreeMap<_, _> =
            self.models.iter().map(|(model, spent)| (model, spent.buckets())).collect();
        json!({"jsonrpc": "2.0", "method": "_lody/session/usage_update", "params": {
            "sessionId": session,
            "usage": latest,
            "modelUsage": totals,
            "delta": {"usage": latest, "modelUsage": {model: latest}},
            "_meta": {"lody": {"usageScopeId": self.scope}},
        }})
    }
}

impl Spent {
    /// Unlike the harness's, Lody's count of output leaves reasoning out.
    fn buckets(self) -> Value {
        let Usage { input, output, cache_read, cache_write, reasoning } = self.usage;
        let mut buckets = json!({
            "inputTokens": input,
            "outputTokens": output.saturating_sub(reasoning),
            "cacheReadInputTokens": cache_read,
            "cacheCreationInputTokens": cache_write,
            "reasoningOutputTokens": reasoning.min(output),
        });
        if let Some(dollars) = self.dollars {
            buckets["costUSD"] = dollars.into();
        }
        buckets
    }
}
