//! What must hold for any log, however it is stored.

use std::sync::LazyLock;

use dsh_log::{Session, Store};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::support::{Log, dsh_log, frame, stdout, testdata};

fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// The sample logs, decoded.
static SAMPLES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let rows = |summary: dsh_log::Result<dsh_log::Summary>| {
        let mut rows = Vec::new();
        Session::read(summary.unwrap().path.unwrap())
            .unwrap()
            .write_rows(&mut rows, |_| {})
            .unwrap();
        rows
    };
    Store::open(testdata()).unwrap().list_all(None).into_iter().map(rows).collect()
});

/// Long enough for several batches, with text that does not compress away.
static LONG: LazyLock<Log> = LazyLock::new(|| {
    let noise = |seed: u64| {
        (0..400_u64)
            .map(|n| format!("{:x} ", (seed * 400 + n).wrapping_mul(0x9E37_79B9_7F4A_7C15)))
            .collect::<String>()
    };
    (0..150).fold(Log::new("long"), |log, n| {
        log.prompt("go")
            .call("c", "bash", json!({"command": "ls"}))
            .result("c", &noise(n), n % 7 == 0)
            .reply("done")
            .end()
    })
});

fn sample() -> impl Strategy<Value = &'static [u8]> {
    (0..SAMPLES.len()).prop_map(|index| &SAMPLES[index][..])
}

/// The report and the replay, which between them show all that the walk finds.
fn answer(bytes: &[u8]) -> dsh_log::Result<(Value, Vec<Value>)> {
    let mut report = Session::from_reader(bytes)?.report()?;
    // Remarks on how the log is stored are just what may differ.
    report.findings.retain(|finding| finding.code.is_damage());
    report.finding_count = 0;
    let mut frames = Vec::new();
    dsh_log::acp::replay(Session::from_reader(bytes)?, &Default::default(), &mut frames, |_| {})?;
    Ok((json!(report), crate::support::json_lines(&String::from_utf8(frames).unwrap())))
}

fn framed(text: &[u8], cuts: &[prop::sample::Index], at_rows: bool) -> Vec<u8> {
    let place = |cut: &prop::sample::Index| match cut.index(text.len()) {
        at if at_rows => at + text[at..].iter().position(|&byte| byte == b'\n').unwrap() + 1,
        at => at,
    };
    let mut ends: Vec<usize> = cuts.iter().map(place).chain([0, text.len()]).collect();
    ends.sort();
    ends.windows(2).flat_map(|span| frame(&text[span[0]..span[1]])).collect()
}

/// Writes `value` with every object's keys in an order that `seed` decides.
fn shuffled(value: &Value, seed: &mut u64) -> String {
    match value {
        Value::Array(items) => format!(
            "[{}]",
            items.iter().map(|item| shuffled(item, seed)).collect::<Vec<_>>().join(",")
        ),
        Value::Object(members) => {
            let mut members: Vec<_> = (members.iter())
                .map(|(key, member)| {
                    *seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                    (*seed >> 40, format!("{}:{}", json!(key), shuffled(member, seed)))
                })
                .collect();
            members.sort();
            format!(
                "{{{}}}",
                members.into_iter().map(|(_, member)| member).collect::<Vec<_>>().join(",")
            )
        }
        scalar => scalar.to_string(),
    }
}

proptest! {
    #![proptest_config(config(64))]

    #[test]
    fn framing_and_encoding_do_not_matter(raw in sample(), cuts in prop::collection::vec(any::<prop::sample::Index>(), 0..40), at_rows: bool) {
        prop_assert_eq!(answer(&framed(raw, &cuts, at_rows)).unwrap(), answer(raw).unwrap());
    }

    #[test]
    fn key_order_does_not_matter(raw in sample(), mut seed: u64) {
        let rows = crate::support::json_lines(std::str::from_utf8(raw).unwrap());
        let reordered: String = rows.iter().map(|row| shuffled(row, &mut seed) + "\n").collect();
        prop_assert_eq!(answer(reordered.as_bytes()).unwrap(), answer(raw).unwrap());
    }
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn a_cut_log_gives_a_prefix_of_its_messages(raw in sample(), cuts in prop::collection::vec(any::<prop::sample::Index>(), 0..9), end: prop::sample::Index, compress: bool) {
        let stored = if compress { framed(raw, &cuts, true) } else { raw.to_vec() };
        let texts = |bytes| Session::from_reader(bytes).map(|session| session.messages().map(|message| message.unwrap().text).collect::<Vec<_>>());
        if let Ok(some) = texts(&stored[..end.index(stored.len())]) {
            prop_assert!(texts(&stored[..]).unwrap().starts_with(&some));
        }
    }

    #[test]
    fn corruption_gives_an_answer_or_an_error(raw in sample(), cuts in prop::collection::vec(any::<prop::sample::Index>(), 0..9), flips in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..20), compress: bool) {
        let mut stored = if compress { framed(raw, &cuts, true) } else { raw.to_vec() };
        for (at, byte) in flips {
            *at.get_mut(&mut stored) = byte;
        }
        // A checksum covers every frame, so a changed answer never goes unremarked.
        if let Ok(changed) = answer(&stored) && compress && changed != answer(raw).unwrap() {
            prop_assert!(!Session::from_reader(&stored[..]).unwrap().report().unwrap().findings.is_empty());
        }
    }
}

proptest! {
    #![proptest_config(config(8))]

    #[test]
    fn a_long_log_reads_the_same_in_any_framing(cuts in prop::collection::vec(any::<prop::sample::Index>(), 0..60), at_rows: bool) {
        prop_assert!(answer(&framed(&LONG.raw(), &cuts, at_rows)).unwrap() == answer(&LONG.raw()).unwrap());
    }

    #[test]
    fn the_number_of_threads_does_not_matter(flips in prop::collection::vec(any::<prop::sample::Index>(), 0..4)) {
        let (home, mut stored) = (tempfile::tempdir().unwrap(), LONG.frames().concat());
        flips.iter().for_each(|at| *at.get_mut(&mut stored[200..]) ^= 0x10);
        std::fs::write(LONG.save(home.path()), &stored).unwrap();
        let replay = |threads| stdout(dsh_log(home.path()).args(["replay", "long"]).env("RAYON_NUM_THREADS", threads));
        // On a pool thread nothing is shared out, so this is the sequential answer.
        let alone = rayon::scope(|_| answer(&stored).unwrap().1);
        for threads in ["1", "2", "7"] {
            prop_assert!(crate::support::json_lines(&replay(threads)) == alone);
        }
    }
}
