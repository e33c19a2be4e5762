//! The walk: formats, odd rows, and damage.

use dsh_log::{Error, FindingCode, Item, Outcome, Purpose, Report, Session, Usage};
use serde_json::json;

use crate::support::{Log, frame};

fn report(bytes: &[u8]) -> Report {
    Session::from_reader(bytes).unwrap().report().unwrap()
}

fn texts(bytes: &[u8]) -> Vec<String> {
    Session::from_reader(bytes).unwrap().messages().map(|message| message.unwrap().text).collect()
}

fn codes(report: &Report) -> Vec<FindingCode> {
    report.findings.iter().map(|finding| finding.code).collect()
}

fn refusal(bytes: &[u8]) -> Error {
    Session::from_reader(bytes).and_then(Session::summary).unwrap_err()
}

fn three_turns() -> Log {
    Log::new("s").exchange("one", "1").exchange("two", "2").exchange("three", "3")
}

const ALL_SIX: [&str; 6] = ["one", "1", "two", "2", "three", "3"];
/// The row, and so the frame, that holds the second reply.
const SECOND_REPLY: usize = 10;

fn old_log(rows: &[&str]) -> Vec<u8> {
    let header =
        r#"{"type":"session","version":0,"id":"old","createdAt":1,"cwd":"/p","delegationDepth":0}"#;
    format!("{header}\n{}\n", rows.join("\n")).into_bytes()
}

#[test]
fn a_file_as_an_editor_saves_it_reads_the_same() {
    let clean = String::from_utf8(three_turns().raw()).unwrap();
    for saved in [
        clean.replace('\n', "\r\n"),
        format!("\u{FEFF}{clean}"),
        format!("\n{}", clean.replace('\n', "\n \n")),
        clean.trim_end().to_owned(),
        clean.replace("\":", "\" : ").replace("\"type\"", "\"\\u0074ype\""),
        clean
            .replace(",\"time\"", ".0,\"time\"")
            .replace("\"inputTokens\":10", "\"inputTokens\":99,\"inputTokens\":1e1"),
    ] {
        assert_eq!(report(saved.as_bytes()).summary, report(clean.as_bytes()).summary, "{saved}");
        assert_eq!(texts(saved.as_bytes()), ALL_SIX);
    }
}

#[test]
fn broken_text_gives_one_replacement_character_each() {
    let log = String::from_utf8(Log::new("s").exchange("A", "B").raw()).unwrap();
    let mut bytes = log.replace("\"A\"", r#""a\ud83d b\ude00\ud83d\ude00\u2028""#).into_bytes();
    let at = bytes.iter().rposition(|&byte| byte == b'B').unwrap();
    bytes[at] = 0xFF;
    assert_eq!(texts(&bytes), ["a\u{FFFD} b\u{FFFD}😀\u{2028}", "\u{FFFD}"]);
}

#[test]
fn reading_goes_on_after_each_kind_of_damaged_frame() {
    type Harm = fn(&mut Vec<u8>);
    let cases: [(Harm, FindingCode, bool); 7] = [
        (|frame| *frame.last_mut().unwrap() ^= 1, FindingCode::BadFrame, true),
        (|frame| frame.extend(b"stray \x28\xB5\x2F\xFD bytes"), FindingCode::StrayBytes, true),
        (|frame| frame.extend([0; 70_000]), FindingCode::StrayBytes, true),
        (|frame| frame.extend(b"\x50\x2A\x4D\x18\x02\0\0\0hi"), FindingCode::StrayBytes, true),
        (|frame| frame[5] = 0xF0, FindingCode::BadFrame, true),
        (|frame| frame.truncate(30), FindingCode::BadFrame, false),
        // The first block claims to run past the end of the file.
        (|frame| frame[8] = 0x0F, FindingCode::BadFrame, false),
    ];
    for (index, (harm, code, survives)) in cases.into_iter().enumerate() {
        let mut frames = three_turns().frames();
        harm(&mut frames[SECOND_REPLY]);
        let expected: Vec<_> =
            ALL_SIX.into_iter().filter(|&text| survives || text != "2").collect();
        assert_eq!(texts(&frames.concat()), expected, "case {index}");
        let found = codes(&report(&frames.concat()));
        assert_eq!(
            found,
            if survives { vec![code] } else { vec![code, FindingCode::Gap] },
            "case {index}"
        );
    }
}

#[test]
fn a_torn_tail_is_a_remark_and_keeps_the_whole_blocks() {
    let filler: String = (0..40_000).map(|n| format!("{n} ")).collect();
    let log = three_turns().exchange("four", &filler);
    let raw = log.raw();
    let (header, body) = raw.split_at(log.rows[0].len() + 1);
    let mut stored = [frame(header), frame(body)].concat();
    stored.truncate(stored.len() - 100);
    assert_eq!(texts(&stored), [&ALL_SIX[..], &["four"]].concat());
    let report = report(&stored);
    assert_eq!(codes(&report), [FindingCode::TornTail]);
    assert!(report.summary.unfinished && !report.summary.damaged);
}

#[test]
fn a_bad_row_costs_only_itself() {
    let mut log = three_turns();
    log.rows[SECOND_REPLY].truncate(120);
    assert_eq!(texts(&log.raw()), ["one", "1", "two", "three", "3"]);
    assert_eq!(log.report().findings[0].message, "line 11 is not an event, and was skipped");
}

#[test]
fn an_event_without_a_time_takes_the_last_and_says_so() {
    let mut log = three_turns();
    log.rows[SECOND_REPLY] = log.rows[SECOND_REPLY].replace("000,\"data\"", ".5,\"data\"");
    assert_eq!(codes(&log.report()), [FindingCode::BadRow]);
    assert_eq!(
        log.report().summary.requests[1].time,
        three_turns().report().summary.requests[1].time - 1000
    );
}

#[test]
fn a_number_past_what_javascript_counts_is_replaced_and_reported() {
    for (number, code) in
        [("\"seq\":0", FindingCode::BadRow), ("\"turn\":1", FindingCode::BrokenTurn)]
    {
        let mut log = three_turns();
        log.rows[1] = log.rows[1]
            .replace(number, &format!("{}9007199254740992", &number[..number.len() - 1]));
        assert_eq!((codes(&log.report()), log.report().turns[0].turn), (vec![code], 1));
    }
}

#[test]
fn a_flood_of_blocks_is_cut_and_says_so() {
    let content = format!(r#"{{"message":{{"content":[{}{{}}]}}}}"#, "{},".repeat(100_000));
    let log =
        Log::new("s").prompt("go").row("assistant/message", content, r#","surfaceOp":"append""#);
    assert!(texts(&log.raw())[1].contains("first 100,000 blocks"));
}

#[test]
fn rows_written_twice_count_once_however_far_back() {
    let mut log = three_turns();
    for _ in 0..70_000 {
        log = log.row("plan/mode", "{}", "");
    }
    let clean = log.report().summary;
    log.rows.extend_from_within(1..);
    assert_eq!(codes(&log.report()), [FindingCode::RepeatedRows]);
    assert_eq!((log.report().summary.usage, log.report().summary.turn_count), (clean.usage, 3));
}

#[test]
fn one_wild_seq_hides_nothing() {
    let mut log = three_turns();
    log.rows[3] = log.rows[3].replace("\"seq\":2", "\"seq\":9007199254740991");
    assert_eq!(texts(&log.raw()), ALL_SIX);
}

#[test]
fn crash_repair_by_a_second_process_is_undone_if_the_first_went_on() {
    let running = Log::new("s").prompt("go").call("c", "bash", "{}");
    let closer = json!({"turn": 1, "step": 1, "error": {"code": "TOOL_OUTCOME_UNKNOWN"},
        "message": {"source": {"kind": "tool", "callId": "c"}, "content": [], "isError": true}});
    let mut log = (running.clone().row("tool/result", closer, r#","surfaceOp":"append""#))
        .event("step/end", json!({"turn": 1, "step": 1}))
        .event("turn/end", json!({"turn": 1, "reason": {"kind": "interrupted"}}))
        .event("session/end-seed", json!({}));
    assert_eq!(log.report().summary.tool_error_count, 1);
    assert_eq!(log.report().summary.last_active_at, running.report().summary.last_active_at);

    let first = running.rows.len();
    log.rows.extend(running.result("c", "ok", false).reply("done").end().rows.drain(first..));
    let report = log.report();
    assert_eq!((report.summary.tool_error_count, report.turns.len()), (0, 1));
    assert_eq!(report.turns[0].end.as_deref(), Some("completed"));
}

#[test]
fn calls_that_share_an_id_keep_their_own_results() {
    let log = Log::new("s")
        .prompt("go")
        .call("c", "read", "{}")
        .result("c", "no", true)
        .call("c", "bash", "{}")
        .result("c", "ok", false)
        .call("c", "grep", "{}");
    let raw = log.raw();
    let settled: Vec<_> = (Session::from_reader(&raw[..]).unwrap().entries())
        .filter_map(|entry| match entry.unwrap().item {
            Item::CallSettled(call, result) => {
                Some(format!("{} {} {:?}", call.id, call.name, result.outcome))
            }
            _ => None,
        })
        .collect();
    assert_eq!(settled, ["c read Failed", "c~2 bash Completed", "c~3 grep Unknown"]);
}

#[test]
fn only_the_last_inherited_marker_is_the_cut() {
    let marker = || json!({"inherited": true});
    let mut log = (Log::new("s").exchange("one", "1").event("session/end-seed", marker()))
        .exchange("two", "2")
        .event("session/end-seed", marker())
        .exchange("three", "3")
        .event("session/end-seed", json!({}))
        .exchange("four", "4");
    log.rows[0] = log.rows[0].replace("\"isSeeded\":false", "\"isSeeded\":true");
    let report = log.report();
    assert_eq!(
        report.turns.iter().map(|turn| turn.inherited).collect::<Vec<_>>(),
        [true, true, false, false]
    );
    assert_eq!(
        report.summary.usage,
        Usage { input: 20, output: 10, cache_read: 200, ..Usage::default() }
    );
}

#[test]
fn each_paid_attempt_counts_once_in_old_and_new_logs() {
    let usage =
        |input| json!({"type": "usage", "usage": {"inputTokens": input, "outputTokens": 1}});
    let finish = || json!({"type": "finish", "reason": {"kind": "error"}});
    let chunk = |log: Log, chunk| {
        log.event("assistant/chunk", json!({"turn": 1, "step": 1, "chunk": chunk}))
    };
    // The second attempt follows with no retry event, as after a context overflow.
    let old = [usage(1), usage(2), finish(), usage(10), finish()]
        .into_iter()
        .fold(Log::new("s").prompt("go"), chunk);
    let stream = [usage(1), usage(2), finish()]
        .map(|chunk| json!({"type": "chunk", "time": 1, "chunk": chunk}));
    let new = Log::new("s")
        .prompt("go")
        .event("assistant/attempt", json!({"turn": 1, "step": 1, "stream": stream}));
    for log in [old, new] {
        let requests = log.reply("done").end().report().summary.requests;
        let paid: Vec<_> =
            requests.iter().map(|request| (request.purpose, request.usage.input)).collect();
        assert_eq!(paid, [(Purpose::FailedAttempt, 2), (Purpose::Reply, 10)]);
    }
}

#[test]
fn the_earliest_shapes_read_as_todays() {
    let log = old_log(&[
        r#"{"type":"turn/start","seq":0,"time":2,"data":{"turn":1,"trigger":{}}}"#,
        r#"{"type":"step/start","seq":1,"time":2,"data":{"turn":1,"step":1}}"#,
        r#"{"type":"user/message","seq":2,"time":2,"data":{"content":[{"type":"text","text":"go"}],"source":{"kind":"user"}},"surfaceOp":"append"}"#,
        r#"{"type":"text-chunks","seq0":3,"time0":3,"data":{"turn":1,"step":1,"index":0,"dt":[1,-1],"texts":["o","k","."]}}"#,
        r#"{"type":"assistant/message","seq":6,"time":4,"data":{"turn":1,"step":1,"content":[{"type":"text","text":"ok."}],"provenance":{"provider":"p","model":"m"},"usage":{"inputTokens":3,"outputTokens":2}},"surfaceOp":"append"}"#,
        r#"{"type":"tool/call","seq":7,"time":4,"data":{"turn":1,"step":1,"callId":"c","name":"bash","arguments":"{}"}}"#,
        r#"{"type":"tool/result","seq":8,"time":5,"data":{"turn":1,"step":1,"callId":"c","content":[],"isError":true},"surfaceOp":"append"}"#,
        r#"{"type":"steering/message","seq":9,"time":6,"data":{"turn":1,"message":{"id":"x","content":[{"type":"text","text":"stop"}],"source":{"kind":"user"}}},"surfaceOp":"append"}"#,
        r#"{"type":"compact/start","seq":10,"time":7,"data":{"turn":1}}"#,
        r#"{"type":"compact/summary","seq":11,"time":7,"data":{"summary":[],"provider":"p","model":"m","usage":{"inputTokens":7,"outputTokens":0}}}"#,
        r#"{"type":"compact/end","seq":12,"time":7,"data":{"turn":1}}"#,
        r#"{"type":"turn/end","seq":13,"time":8,"data":{"turn":1,"reason":{"kind":"disposed"}}}"#,
    ]);
    assert_eq!(texts(&log), ["go", "ok.", "stop"]);
    let Report { summary, turns, findings, .. } = report(&log);
    assert_eq!(findings, []);
    assert_eq!(
        (summary.usage.input, summary.compaction_usage.input, summary.tool_error_count),
        (10, 7, 1)
    );
    assert_eq!(
        (summary.model.as_deref(), turns[0].end.as_deref(), turns[0].compactions),
        (Some("m"), Some("aborted"), 1)
    );
}

#[test]
fn an_unknown_event_is_data() {
    let log = Log::new("s")
        .event("notes/pinned", json!(1))
        .row("plugin:x", "[]", r#","ignorable":true"#)
        .exchange("one", "1");
    assert_eq!(codes(&log.report()), [FindingCode::UnknownEvent]);
    assert!(!log.report().summary.damaged);
    assert_eq!(texts(&log.raw()), ["one", "1"]);
}

#[test]
fn what_is_no_log_is_named() {
    let clean = three_turns().raw();
    let utf16: Vec<u8> =
        [0xFF, 0xFE].into_iter().chain(clean.iter().flat_map(|&byte| [byte, 0])).collect();
    let old_mac: Vec<u8> =
        clean.iter().map(|&byte| if byte == b'\n' { b'\r' } else { byte }).collect();
    for (bytes, cause) in [
        (&b""[..], "no complete row"),
        (b"Dear diary\n", "does not begin with a session header"),
        (b"{\"name\":\"package\"}\n", "does not begin with a session header"),
        (b"{\n  \"type\": \"session\"\n}\n", "spread over lines"),
        (b"PK\x03\x04", "ZIP"),
        (&[0; 4096], "only zero bytes"),
        (&frame(b"hello\n"), "does not begin with a session header"),
        (&utf16, "UTF-16"),
        (&old_mac, "carriage return"),
    ] {
        let error = refusal(bytes);
        assert!(
            matches!(error, Error::NotALog(_)) && error.to_string().contains(cause),
            "{error} should name {cause}"
        );
    }
    assert!(matches!(
        refusal(br#"{"type":"session","version":5,"key":"x"}"#),
        Error::NewerFormat(5)
    ));
}

#[test]
fn limits_are_named() {
    let header = three_turns().frames().remove(0);
    let mut bomb = zstd::Encoder::new(header.clone(), 1).unwrap();
    (0..257).for_each(|_| std::io::Write::write_all(&mut bomb, &[b'a'; 1 << 20]).unwrap());
    assert!(matches!(refusal(&bomb.finish().unwrap()), Error::RowTooLong(_)));

    let mut wide = header;
    wide[5] = 18 << 3;
    assert!(matches!(refusal(&wide), Error::WindowTooLarge(0)));
}

#[test]
fn depth_and_size_in_a_row_overflow_nothing() {
    let deep = "[".repeat(200_000) + &"]".repeat(200_000);
    let huge =
        r#"{"message":{"content":[]},"usage":{"inputTokens":9007199254740991,"outputTokens":-1}}"#;
    let mut log = Log::new("s")
        .prompt("go")
        .row("plugin:deep", &deep, r#","ignorable":true"#)
        .call("c", "odd", &deep)
        .result("c", "ok", false);
    for _ in 0..3000 {
        log = log.row(
            "assistant/message",
            huge,
            r#","sourceEventSeqs":[[0,9007199254740991]],"surfaceOp":"append""#,
        );
    }
    assert_eq!(log.report().summary.usage.total(), u64::MAX);
    let (raw, mut frames) = (log.raw(), Vec::new());
    let session = Session::from_reader(&raw[..]).unwrap();
    assert!(session.entries().any(|entry| matches!(entry.unwrap().item, Item::CallSettled(_, result) if result.outcome == Outcome::Completed)));
    dsh_log::acp::replay(
        Session::from_reader(&raw[..]).unwrap(),
        &Default::default(),
        &mut frames,
        |_| {},
    )
    .unwrap();
    assert_eq!(crate::support::json_lines(&String::from_utf8(frames).unwrap()).len(), 3);
}
