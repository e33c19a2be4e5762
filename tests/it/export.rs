//! The export formats. `scripts/check-exports` puts them before the harness, ATIF and a browser.

use std::fs;

use dsh_log::Session;
use dsh_log::export::{self, Format, Options};
use proptest::prelude::*;
use pulldown_cmark::{Event, Parser, Tag};
use serde_json::{Value, json};

use crate::support::{Log, copy_of, dsh_log, error, facts, homes, json_lines, stdout, testdata};

const SHOWCASE: &str =
    "sessions/--home-dev-shop--/7f3a9c12-5b8e-4d07-9a61-c2e4f8b05d3a/session.v4.jsonl.zstd";

fn sample(arguments: &str) -> String {
    stdout(dsh_log(testdata()).arg("export").args(arguments.split(' ')))
}

fn parsed(arguments: &str) -> Value {
    serde_json::from_str(&sample(arguments)).unwrap()
}

fn exported(session: Session<'_>, format: Format) -> String {
    let mut out = Vec::new();
    export::write(session, &Options::new(format), &mut out, |_| {}).unwrap();
    String::from_utf8(out).unwrap()
}

fn of(log: &Log, format: Format) -> String {
    exported(Session::from_reader(&log.raw()[..]).unwrap(), format)
}

/// A snapshot must not change with the price table.
fn without_prices(text: &str) -> String {
    let prices = regex::Regex::new(
        r#"\$\d+\.\d+|table of [\d-]+|("cost(?:_usd)?"|"pricesAsOf"|"total_cost_usd"):[^,}]+"#,
    );
    prices.unwrap().replace_all(text, "${1}…").into_owned()
}

#[test]
fn markdown_is_the_default() {
    insta::assert_snapshot!(without_prices(&sample("7f3a --turn ..2")));
}

#[test]
fn a_huge_answer_is_shown_as_text() {
    let log = Log::new("s").exchange("go", &"*a* <b>\n".repeat(600_000));
    assert!(of(&log, Format::Markdown).contains("```text\n*a* <b>\n"));
    assert!(of(&log, Format::Html).contains("*a* &lt;b&gt;\n*a*"));
}

#[test]
fn json_has_an_entry_a_line() {
    assert_eq!(parsed("7f3a -f json")["session"]["turnCount"], 5);
    insta::assert_snapshot!(without_prices(&sample("7f3a -f json --turn 3..4")));
}

#[test]
fn the_page_folds_the_work_and_lets_failures_through() {
    let page = sample("7f3a -f html --turn 2");
    let body = page.split_once("<main>").unwrap().1;
    insta::assert_snapshot!(without_prices(body).replace("><", ">\n<"));
}

#[test]
fn the_page_marks_what_happened_and_every_link_leads_somewhere() {
    for (session, marks) in [
        ("7f3a", &["data:image/png;base64,", "Audit money arithmetic", "retry 1"][..]),
        ("2b6e", &["Fork point", "2 inherited"]),
        ("e85b", &["Context compacted", "aborted: user"]),
        ("a6c2", &["outcome unknown", "no end"]),
        ("5d94", &["No turns"]),
    ] {
        let page = sample(&format!("{session} -f html"));
        marks.iter().for_each(|mark| assert!(page.contains(mark), "{session} lacks {mark}"));
        for link in page.split("href=\"#").skip(1) {
            let id = format!("id=\"{}\"", link.split('"').next().unwrap());
            assert_eq!(page.matches(&id).count(), 1, "{session}: {id}");
        }
    }
}

#[test]
fn an_unknown_model_is_unpriced_and_not_free() {
    let mut log = Log::new("s").exchange("a", "b");
    log.rows.iter_mut().for_each(|row| *row = row.replace("deepseek-v4-flash", "other"));
    for format in [Format::Markdown, Format::Html] {
        assert!(of(&log, format).contains("unpriced") && !of(&log, format).contains("$0"));
    }
    assert!(of(&log, Format::Atif).contains(r#""total_cost_usd":null"#));
}

#[test]
fn every_log_exports_with_the_counts_of_the_harness_and_nothing_taken_for_a_credential() {
    for home in homes() {
        for fact in facts(&home).iter().filter(|fact| fact["accepted"] == true) {
            let path = home.join("sessions").join(fact["path"].as_str().unwrap());
            let [context, json, markdown, page] =
                [Format::Context, Format::Json, Format::Markdown, Format::Html]
                    .map(|format| exported(Session::read(&path).unwrap(), format));
            assert_eq!(fact["contextMessages"], json_lines(&context).len(), "{path:?}");
            let transcript: Value = serde_json::from_str(&json).unwrap();
            let entries = transcript["entries"].as_array().unwrap();
            let count = |kind| entries.iter().filter(|entry| entry["type"] == kind).count();
            assert_eq!(fact["all"]["humanPrompts"], count("prompt"), "{path:?}");
            assert_eq!(page.matches("<details class=\"call").count(), count("call"), "{path:?}");
            assert_eq!(fact["all"]["turns"], markdown.matches("\n## Turn ").count(), "{path:?}");
            assert!(!context.contains("[REDACTED]"), "{path:?}");
        }
    }
}

#[test]
fn context_is_after_compaction_unless_an_earlier_turn_is_asked_for() {
    let outline = |arguments| {
        let line = |message: &Value| {
            let text = message["content"]
                .as_array()
                .unwrap()
                .iter()
                .find_map(|block| block["text"].as_str());
            format!(
                "{} {:?}\n",
                message["role"],
                dsh_log::display::headline(text.unwrap_or_default(), 30).0
            )
        };
        json_lines(&sample(arguments)).iter().map(line).collect::<String>()
    };
    let parts =
        ["e85b -f context", "e85b -f context --turn 1", "19d0 -f context", "a6c2 -f context"];
    insta::assert_snapshot!(parts.map(|part| format!("# {part}\n{}", outline(part))).join("\n"));
}

#[test]
fn context_finds_the_ends_of_a_replacement_by_position() {
    let replace = |log: Log, text: &str, start: u64, end: u64| {
        let message = json!({"content": [{"type": "text", "text": text}], "source": {"kind": "compact-checkpoint"}});
        log.row(
            "user/message",
            message,
            &format!(r#","surfaceOp":{{"op":"replace","startSeq":{start},"endSeq":{end}}}"#),
        )
    };
    // The messages have the seqs 2, 3, 8 and 9, and the first replacement 12.
    let log = replace(Log::new("s").exchange("a", "b").exchange("c", "d"), "ab", 2, 3);
    let texts = |log: &Log| -> Vec<_> {
        json_lines(&of(log, Format::Context))
            .iter()
            .map(|message| message["content"][0]["text"].clone())
            .collect()
    };
    assert_eq!(texts(&log), ["ab", "c", "d"]);
    assert_eq!(texts(&replace(log.clone(), "abc", 12, 8)), ["abc", "d"]);
    assert_eq!(texts(&replace(log, "rest", 7, (1 << 53) - 1)), ["rest"]);
}

#[test]
fn atif_embeds_subagents_and_marks_what_a_fork_copied() {
    insta::assert_snapshot!(without_prices(&sample("7f3a -f atif --turn 3")));
    let fork = parsed("2b6e -f atif");
    for step in fork["steps"].as_array().unwrap() {
        let is_copied = step["extra"]["turn"].as_u64() <= Some(2);
        assert_eq!(step["is_copied_context"] == true, is_copied);
        assert_eq!(step["metrics"].is_object(), !is_copied && step["source"] == "agent");
    }
}

#[test]
fn atif_counts_cached_tokens_in_and_keeps_arguments_that_are_no_object() {
    let log = Log::new("s").prompt("go").call("a", "bash", "[1").result("a", "bad", true).end();
    let step = &serde_json::from_str::<Value>(&of(&log, Format::Atif)).unwrap()["steps"][1];
    assert_eq!(step["metrics"]["prompt_tokens"], 110);
    assert_eq!(step["tool_calls"][0]["arguments"], json!({}));
    assert_eq!(step["tool_calls"][0]["extra"]["raw_arguments"], "[1");
}

#[test]
fn deep_nesting_is_exported_in_every_format() {
    let deep = "[".repeat(200_000) + &"]".repeat(200_000);
    let log = Log::new("s")
        .prompt(&">".repeat(20_000))
        .call("a", "t", format!(r#"{{"a":{deep}}}"#))
        .result("a", &deep, false);
    for format in [Format::Markdown, Format::Html, Format::Json, Format::Context, Format::Atif] {
        assert!(of(&log, format).len() > deep.len());
    }
}

#[test]
fn a_pipe_gives_the_same_document_as_the_file() {
    let log = fs::read(testdata().join(SHOWCASE)).unwrap();
    assert_eq!(stdout(dsh_log("none").args(["export", "-"]).write_stdin(log)), sample("7f3a"));
}

#[test]
fn a_range_must_be_well_formed_and_begin_within_the_session() {
    let refusal = |arguments: &str| {
        error(dsh_log(testdata()).args(["export", "7f3a"]).args(arguments.split(' ')))
    };
    assert!(refusal("--turn 6").contains("there is no turn 6: the session's last is 5"));
    assert!(refusal("--turn 6 -f context").contains("there is no turn 6"));
    for range in ["0", "3..2", "x", "1..2..3"] {
        assert!(refusal(&format!("--turn {range}")).contains("2..5"));
    }
    assert_eq!(sample("7f3a --turn 4..99"), sample("7f3a --turn 4.."));
}

#[test]
fn a_file_gets_the_format_of_its_name_and_is_private() {
    let dir = tempfile::tempdir().unwrap();
    for (name, format) in [
        ("a.HTML", "html"),
        ("a.json", "json"),
        ("a.jsonl", "context"),
        ("a.atif.json", "atif"),
        ("a.txt", "md"),
    ] {
        let path = dir.path().join(name);
        // The second run replaces the first's file.
        for session in ["e85b", "7f3a"] {
            assert_eq!(stdout(dsh_log(testdata()).args(["export", session, "-o"]).arg(&path)), "");
        }
        error(dsh_log(testdata()).args(["export", "7f3a", "--turn", "9", "-o"]).arg(&path));
        assert_eq!(fs::read_to_string(&path).unwrap(), sample(&format!("7f3a -f {format}")));
        #[cfg(unix)]
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777, 0o600);
    }
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 5);
}

#[test]
fn an_export_never_replaces_a_log_or_becomes_one() {
    let home = copy_of(&testdata());
    let at = |name: &str| home.path().join(name);
    let (log, raw) = (at(SHOWCASE), Log::new("s").exchange("a", "b").raw());
    fs::write(at("renamed.md"), &raw).unwrap();
    fs::hard_link(&log, at("hard.md")).unwrap();
    let mut targets = vec![
        log.clone(),
        at("renamed.md"),
        at("hard.md"),
        log.with_file_name("session.v5.jsonl"),
        at("sessions/--home-dev-shop--/context.jsonl"),
    ];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&log, at("soft.md")).unwrap();
        targets.push(at("soft.md"));
    }
    for target in targets {
        let before = fs::read(&target).ok();
        let said =
            error(dsh_log(home.path()).arg("export").arg(at("renamed.md")).arg("-o").arg(&target));
        assert!(said.contains("not written") && said.contains("another name"), "{said}");
        assert_eq!(fs::read(&target).ok(), before);
    }
}

#[test]
fn markdown_keeps_code_and_web_links_as_they_are() {
    let answer = "Use `Vec<u8>` if a < b, see [docs](https://x.example) or <https://y.example>.\n\n```html\n<b>![x](y)</b>\n```";
    assert!(of(&Log::new("s").exchange("q", answer), Format::Markdown).contains(answer));
}

#[test]
fn a_code_span_that_github_would_not_see_protects_nothing() {
    for answer in ["http://x.example`<script>`", "`a\n|-|\n<script>`"] {
        assert!(!of(&Log::new("s").exchange("q", answer), Format::Markdown).contains("<script"));
    }
}

fn hostile() -> impl Strategy<Value = String> {
    let words = "`¦```¦````¦~~~¦\n¦\n\n¦\r¦\t¦    ¦ ¦> ¦- ¦1. ¦|¦|-|¦\\¦!¦[¦]¦[r]¦[r]: ¦(¦)¦a¦<¦<script>¦</details>¦<!--¦\
        <img src=x>¦![i](http://x)¦[j](javascript:x)¦javascript:x¦<javascript:x>¦http://x¦&#106;¦\x1b[2J¦\u{9b}";
    let words: Vec<_> = words.split('¦').collect();
    prop::collection::vec(prop::sample::select(words), 0..12).prop_map(|words| words.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_text_breaks_out_of_markdown(a in hostile(), b in hostile()) {
        let log = Log::new(&a)
            .prompt(&a)
            .call("c", "bash", json!({"command": a, "description": b}))
            .result("c", &b, false)
            .call("d", "todo_write", json!({"todos": [{"content": a}]}))
            .result("d", "", false)
            .reply_with(json!([{"type": "reasoning", "text": b}, {"type": "text", "text": a}, {"type": "text", "text": b}]))
            .end()
            .exchange("next", "last");
        let markdown = of(&log, Format::Markdown);
        prop_assert!(!markdown.contains(|c: char| c.is_control() && !"\n\t".contains(c)));
        let ours = regex::Regex::new("</?(details|summary|code)>|<!-- -->").unwrap();
        let (mut html, mut reached_end) = (String::new(), false);
        for event in Parser::new_ext(&markdown, pulldown_cmark::Options::ENABLE_TABLES) {
            match event {
                Event::Html(text) | Event::InlineHtml(text) => html += &text,
                Event::Start(Tag::Image { .. }) => prop_assert!(false, "{markdown}"),
                Event::Start(Tag::Link { dest_url, .. }) => prop_assert!(!dest_url.starts_with("javascript:"), "{markdown}"),
                Event::Text(text) => reached_end |= &*text == "Turn 2",
                _ => {}
            }
        }
        prop_assert!(reached_end && !ours.replace_all(&html, "").contains('<'), "{markdown}");
        let folds = 2 + usize::from(!b.trim().is_empty());
        prop_assert_eq!([html.matches("<details>").count(), html.matches("</details>").count()], [folds; 2]);
    }
}
