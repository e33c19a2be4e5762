//! Prices, totals and rows.

use std::fs;

use dsh_log::{Prices, Request, Usage};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::support::{Log, dsh_log, error, facts, homes, json_lines, stdout, testdata};

const BUCKETS: [&str; 4] = ["input", "output", "cacheRead", "cacheWrite"];
const FLASH: &str = "deepseek-v4-flash";

fn request(time: &str, provider: &str, model: &str, usage: Usage) -> Request {
    let mut request = Log::new("s").exchange("one", "1").report().summary.requests.remove(0);
    request.time = time.parse::<jiff::Timestamp>().unwrap().as_millisecond();
    (request.route, request.usage) =
        (dsh_log::Route { provider: provider.into(), model: model.into() }.into(), usage);
    request
}

/// The price of a million tokens: missing the cache, hitting it, and generated.
fn rates(time: &str, model: &str) -> [f64; 3] {
    let (million, none) = (1_000_000, Usage::default());
    [
        Usage { input: million, ..none },
        Usage { cache_read: million, ..none },
        Usage { output: million, ..none },
    ]
    .map(|usage| {
        let price =
            Prices::built_in().price(&request(time, "deepseek-official", model, usage)).unwrap();
        (price * 1e9).round() / 1e9
    })
}

#[test]
fn prices_change_at_the_listed_instants() {
    assert_eq!(rates("2026-08-16T15:59:59.999Z", FLASH), [0.14, 0.0028, 0.28]);
    assert_eq!(rates("2026-08-16T15:59:59.999Z", "deepseek-v4-pro"), [0.435, 0.003625, 0.87]);
    assert_eq!(rates("2026-08-16T16:00Z", FLASH), [0.22, 0.007, 0.66]);
    assert_eq!(rates("2026-08-16T16:00Z", "deepseek-v4-pro"), [0.66, 0.022, 1.98]);
    assert_eq!(rates("2026-09-10T03:59:59.999Z", FLASH), [0.44, 0.014, 1.32]);
    for model in [FLASH, "deepseek-flash", "deepseek-v4-flash-vision-exp"] {
        assert_eq!(rates("2026-09-10T04:00Z", model), [0.15, 0.003, 0.6]);
    }
    assert_eq!(rates("2026-09-10T04:00Z", "deepseek-v4-pro"), [0.66, 0.022, 1.98]);
}

#[test]
fn peak_hours_cost_double_except_on_days_off() {
    let is_peak = |time: &str| {
        let [input, ..] = rates(time, "deepseek-v4-pro");
        assert!([0.435, 0.66, 1.32].contains(&input));
        input == 1.32
    };
    let edges = [
        "00:59:59.999",
        "01:00",
        "03:59:59.999",
        "04:00",
        "05:59:59.999",
        "06:00",
        "09:59:59.999",
        "10:00",
    ];
    assert_eq!(
        edges.map(|time| is_peak(&format!("2026-12-01T{time}Z"))),
        [false, true, true, false, false, true, true, false]
    );
    for day in ["08-17", "08-22", "08-24", "09-24", "09-30", "10-08", "12-04", "12-07"] {
        assert!(is_peak(&format!("2026-{day}T02:00Z")), "{day}");
    }
    for day in [
        "08-14", "08-23", "08-29", "09-25", "10-01", "10-02", "10-05", "10-06", "10-07", "12-05",
        "12-06",
    ] {
        assert!(!is_peak(&format!("2026-{day}T02:00Z")), "{day}");
    }
}

#[test]
fn what_the_table_does_not_know_is_unpriced_not_free() {
    let usage = Usage { cache_write: 1_000_000, ..Usage::default() };
    let requests =
        [("deepseek-official", FLASH), ("deepseek-official", "deepseek-v9"), ("local", FLASH)]
            .map(|(provider, model)| request("2026-12-01T12:00Z", provider, model, usage));
    let cost = Prices::built_in().cost(&requests);
    assert_eq!((cost.amount, cost.unpriced_requests, cost.complete()), (0.15, 2, None));
    assert_eq!(cost.display("USD").to_string(), "$0.1500 + unpriced");
    assert_eq!(Prices::built_in().cost(&requests[1..]).display("USD").to_string(), "unpriced");
}

#[test]
fn a_price_file_of_format_1_replaces_the_table() {
    let home = tempdir().unwrap();
    Log::new("s").exchange("one", "1").save(home.path());
    let path = home.path().join("prices.json");
    let table = r#"{"format": 1, "asOf": "2026-12-14", "currency": "CNY", "providers": {"deepseek-official": {"periods": [
        {"models": {"deepseek-v4-flash": {"input": 1000000, "cacheRead": 0, "output": 2000000}}}]}}}"#;
    let usage = |table: String| {
        fs::write(&path, table).unwrap();
        let mut command = dsh_log(home.path());
        command.args(["usage", "--json"]).env("DSH_LOG_PRICES", &path);
        command
    };
    let line = json_lines(&stdout(&mut usage(format!("\u{FEFF}{}", table.replace('\n', "\r\n")))))
        .remove(0);
    assert_eq!(
        [&line["cost"], &line["currency"], &line["pricesAsOf"]],
        [&json!(20.0), &json!("CNY"), &json!("2026-12-14")]
    );
    for (from, to, cause) in [
        ("\"format\": 1", "\"format\": 2", "format 2"),
        ("cacheRead", "cacheHit", "unknown field `cacheHit`"),
        ("\"cacheRead\": 0", "\"cacheRead\": -1", "negative"),
        ("{\"models\"", "{\"models\": {}}, {\"models\"", "not in order"),
    ] {
        assert!(error(&mut usage(table.replace(from, to))).contains(cause), "{cause}");
    }
    let printed = stdout(dsh_log(home.path()).args(["usage", "--print-prices"]));
    let printed = printed.replace("1,", "1.0,");
    assert_eq!(stdout(&mut usage(printed)), stdout(dsh_log(home.path()).args(["usage", "--json"])));
}

fn sums<'a>(lines: impl Iterator<Item = &'a Value> + Clone, keys: [&str; 4]) -> [u64; 4] {
    keys.map(|key| lines.clone().map(|line| line[key].as_u64().unwrap()).sum())
}

#[test]
fn every_grouping_and_table_sums_to_what_the_harness_counts() {
    for home in homes() {
        let facts = facts(&home);
        if facts.iter().any(|fact| fact["accepted"] == false) {
            continue;
        }
        let paid =
            facts.iter().flat_map(|fact| [&fact["usage"]["own"], &fact["usage"]["ownCompaction"]]);
        let expected = sums(
            paid,
            ["uncachedInputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"],
        );
        let run = |args: &[&str]| json_lines(&stdout(dsh_log(&home).args(args)));
        for by in ["day", "month", "model", "project", "session"] {
            let lines = run(&["usage", "--json", "--by", by]);
            assert_eq!(
                sums(lines.iter().map(|line| &line["usage"]), BUCKETS),
                expected,
                "by {by} in {}",
                home.display()
            );
        }
        assert_eq!(
            sums(run(&["rows", "requests"]).iter(), BUCKETS),
            expected,
            "{}",
            home.display()
        );
        let own = |key: &str| {
            facts.iter().map(|fact| fact["own"][key].as_u64().unwrap() as usize).sum::<usize>()
        };
        assert_eq!(run(&["rows", "turns"]).len(), own("turns"), "{}", home.display());
        let calls = run(&["rows", "calls"]);
        assert_eq!(
            calls.iter().filter(|call| call["parentCallId"].is_null()).count(),
            own("toolCalls"),
            "{}",
            home.display()
        );
    }
}

#[test]
fn days_are_local_and_both_bounds_are_included() {
    let days = |zone, bounds: &[&str]| {
        let lines = json_lines(&stdout(
            dsh_log(testdata()).args(["usage", "--json"]).args(bounds).env("TZ", zone),
        ));
        lines.iter().map(|line| line["key"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(days("UTC", &["--until", "2026-11"]), ["2026-11-03", "2026-11-24"]);
    assert_eq!(
        days("CST-8", &["--since", "2026-11-04", "--until", "2026-12-10"]),
        ["2026-11-04", "2026-11-24", "2026-12-10"]
    );
    assert_eq!(days("UTC", &["--since", "5000w", "--cwd", "/home/dev/blog"]), ["2026-11-03"]);
    for date in ["01/02/2026", "26-12-01", "2026-13"] {
        assert!(
            error(dsh_log(testdata()).args(["usage", "--since", date])).contains("write a day as")
        );
    }
}

#[test]
fn tables_and_columns() {
    for by in ["day", "session"] {
        insta::assert_snapshot!(
            by,
            stdout(dsh_log(testdata()).args(["usage", "--by", by]).env("COLUMNS", "100"))
        );
    }
    for table in ["turns", "requests", "calls"] {
        insta::assert_snapshot!(
            table,
            stdout(dsh_log(testdata()).args([
                "rows",
                table,
                "--since",
                "2026-11-24",
                "--until",
                "2026-12-09"
            ]))
        );
    }
}
