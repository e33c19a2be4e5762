//! Searching what people see.

use std::fs;
use std::path::Path;

use dsh_log::Session;
use dsh_log::search::{Case, Pattern, Query, Syntax};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use crate::support::{Log, copy_of, dsh_log, json_lines, stdout, testdata};

fn lines(raw: &[u8], pattern: &str, syntax: Syntax) -> Vec<String> {
    let mut lines = Vec::new();
    let keep = |hit: dsh_log::search::Hit| {
        lines.push(hit.text);
        Ok(())
    };
    Query::new(Pattern::new(pattern, syntax).unwrap())
        .in_session(Session::from_reader(raw).unwrap(), keep)
        .unwrap();
    lines
}

/// As another JSON writer might store it: `/` and all that is not ASCII escaped.
fn escaped(json: &str) -> String {
    let unit = |unit: u16| match u8::try_from(unit) {
        Ok(b'/') => r"\/".to_owned(),
        Ok(byte @ ..0x80) => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(unit).collect()
}

/// `text` as a thought, an answer, a tool's input and its output.
fn everywhere(text: &str, escape: bool) -> Vec<u8> {
    let store = |json: String| if escape { escaped(&json) } else { json };
    let log = (Log::new("s")
        .prompt("")
        .reply_with(json!([{"type": "reasoning", "text": text}, {"type": "text", "text": text}])))
    .call("c", "odd", store(json!({"key": [{"deep": text}]}).to_string()))
    .result("c", text, false);
    store(String::from_utf8(log.raw()).unwrap()).into_bytes()
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_escape_hides_a_match(needle in "[abkK订😀\"\\\\/\t ]{1,8}", escape: bool, any_case: bool) {
        let line = format!("<{needle}>");
        let syntax = Syntax { literal: true, case: if any_case { Case::Insensitive } else { Case::Sensitive }, whole_word: false };
        let pattern = if any_case { line.to_uppercase() } else { line.clone() };
        prop_assert_eq!(lines(&everywhere(&format!("first\n{line}\r\nlast"), escape), &pattern, syntax), [line.as_str(); 4]);
    }
}

#[test]
fn a_pattern_matches_the_lines_that_it_would_alone() {
    let text = "alpha beta\ngamma\r\n\u{212A}elvin 12345\nx\"quoted\"\nBeta_gamma";
    let raw = everywhere(text, false);
    for pattern in [
        "^gamma$",
        r"beta\sgamma",
        "(?i)kelvin",
        "alp(ha)?|nothing",
        "nothing|x",
        "(nothing)*gamma",
        r"\d{5}",
        "[ab]eta",
        r#""\w+""#,
        r"\Agam",
        "a(?:lph|mm)a",
        "(?i:BETA)_gam",
    ] {
        let alone = regex::Regex::new(pattern).unwrap();
        let expected: Vec<_> = text.lines().filter(|line| alone.is_match(line)).collect();
        assert_eq!(lines(&raw, pattern, Syntax::default()), expected.repeat(4), "{pattern}");
    }
    assert_eq!(
        lines(&raw, "gamma", Syntax { whole_word: true, ..Syntax::default() }),
        ["gamma"; 4]
    );
    let smart =
        |pattern| lines(&raw, pattern, Syntax { case: Case::Smart, ..Syntax::default() }).len();
    assert_eq!([smart("beta"), smart("Beta"), smart(r"\Seta")], [8, 4, 8]);
}

#[test]
fn json_and_injected_context_are_not_searched() {
    for pattern in ["surfaceOp", "\"file_path\"", "deepseek-official"] {
        dsh_log(testdata()).args(["search", pattern]).assert().code(1).stdout("");
    }
    let injected = json!({"id": "i", "source": {"kind": "agent-instructions"}, "content": [{"type": "text", "text": "needle"}]});
    let log = Log::new("s").prompt("needle, typed").row(
        "user/message",
        injected,
        r#","surfaceOp":"append""#,
    );
    assert_eq!(lines(&log.raw(), "needle", Syntax::default()), ["needle, typed"]);
}

#[test]
fn an_inherited_line_is_reported_once_even_without_its_parent() {
    let ids = |home: &Path, args: &[&str]| {
        let hits = json_lines(&stdout(
            dsh_log(home).args(["search", "card was charged 25", "--json"]).args(args),
        ));
        hits.iter().map(|hit| hit["id"].as_str().unwrap()[..12].to_owned()).collect::<Vec<_>>()
    };
    let home = copy_of(&testdata());
    assert_eq!(ids(home.path(), &[]), ["7f3a9c12-5b8"]);
    assert_eq!(ids(home.path(), &["2b6e"]), ["session-2b6e"]);
    fs::remove_file(dsh_log::Store::open(home.path()).unwrap().find("7f3a").unwrap()).unwrap();
    assert_eq!(ids(home.path(), &[]), ["session-2b6e"]);
}

#[test]
fn output() {
    let search = |args: &[&str]| {
        format!("$ {}\n{}", args.join(" "), stdout(dsh_log(testdata()).arg("search").args(args)))
    };
    let piped = [
        search(&["-F", "\"0.01\""]),
        search(&["订单", "--kind", "prompt,thought", "--json"]),
        search(&["-i", "DECIMAL", "-c"]),
        search(&["the", "-l", "--since", "2026-12-10"]),
        search(&["the", "-m", "1", "--cwd", "/home/dev/blog"]),
        search(&["the", "-q"]),
    ];
    insta::assert_snapshot!("piped", piped.join("\n"));
    let mut terminal = dsh_log(testdata());
    terminal
        .args(["search", "-i", "half.a.cent|商品|floating"])
        .env("COLUMNS", "64")
        .env("CLICOLOR_FORCE", "1");
    insta::assert_snapshot!("terminal", stdout(&mut terminal).replace('\u{1B}', "␛"));
}
