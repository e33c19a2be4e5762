//! What the fuzz targets share: what must hold of any log, and a way to make near-sound ones.

use std::collections::HashSet;
use std::sync::LazyLock;

use dsh_log::export::{self, Format};
use dsh_log::{Item, Session, Store};
use serde_json::Value;

pub const TESTDATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../testdata");

/// The rows of each sample log.
static SAMPLES: LazyLock<Vec<Vec<Value>>> = LazyLock::new(|| {
    let listed = Store::open(TESTDATA).unwrap().list_all(None).into_iter().map(Result::unwrap);
    let rows = |summary: dsh_log::Summary| {
        let mut text = Vec::new();
        Session::read(summary.path.unwrap()).unwrap().write_rows(&mut text, |_| {}).unwrap();
        serde_json::Deserializer::from_slice(&text).into_iter().map(Result::unwrap).collect()
    };
    listed.map(rows).collect()
});

/// A raw sample log with one edit for every four bytes of `plan`. Edits by row and by value reach
/// the rules between rows far sooner than edits by byte.
pub fn edited_sample(plan: &[u8]) -> Vec<u8> {
    let Some((&choice, edits)) = plan.split_first() else { return Vec::new() };
    let mut rows = SAMPLES[usize::from(choice & 0x7F) % SAMPLES.len()].clone();
    rows.truncate(70);
    for &[kind, a, b, c] in edits.as_chunks().0.iter().take(12) {
        let (at, other) = (usize::from(a) % rows.len(), usize::from(b) % rows.len());
        match kind % 8 {
            0 if rows.len() > 1 => drop(rows.remove(at)),
            1 => rows.insert(other, rows[at].clone()),
            2 => rows.swap(at, other),
            3 => rows.truncate(at + 1),
            4 => {
                let foreign = &SAMPLES[usize::from(c) % SAMPLES.len()];
                rows.insert(at, foreign[usize::from(b) % foreign.len()].clone());
            }
            _ => spoil(&mut rows[at], &mut (usize::from(b) + 1), c),
        }
    }
    if choice >= 0x80 {
        rows.iter_mut().skip(1).zip(0..).for_each(|(row, seq)| row["seq"] = seq.into());
    }
    rows.iter().flat_map(|row| format!("{row}\n").into_bytes()).collect()
}

/// Replaces the `nth` value inside `value`.
fn spoil(value: &mut Value, nth: &mut usize, with: u8) {
    const ODD: [&str; 10] = [
        "null",
        "true",
        "\"\"",
        "\"x\"",
        "[]",
        "{}",
        "-1",
        "0.5",
        "9007199254740991",
        "[[0,9007199254740991]]",
    ];
    let inner: Vec<&mut Value> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(members) => members.values_mut().collect(),
        _ => return,
    };
    for value in inner {
        *nth = nth.wrapping_sub(1);
        match ODD.get(usize::from(with)) {
            _ if *nth != 0 => spoil(value, nth, with),
            Some(odd) => *value = serde_json::from_str(odd).unwrap(),
            None => *value = (with - ODD.len() as u8).into(),
        }
    }
}

/// Every call that starts settles once, and no id is used twice.
pub fn calls_pair_up(log: &[u8]) {
    let Ok(session) = Session::from_reader(log) else { return };
    let (mut seen, mut open) = (HashSet::new(), HashSet::new());
    for entry in session.entries() {
        match entry.map(|entry| entry.item) {
            Ok(Item::CallStarted(call)) => {
                assert!(seen.insert(call.id.clone()) && open.insert(call.id.clone()))
            }
            Ok(Item::CallSettled(call, _)) => assert!(open.remove(&call.id)),
            Ok(_) => {}
            Err(_) => return,
        }
    }
    assert!(open.is_empty());
}

pub fn is_json_lines(output: &[u8]) {
    for line in output.split_inclusive(|&byte| byte == b'\n') {
        serde_json::from_slice::<Value>(line).unwrap();
    }
}

/// Whatever goes in, what comes out is well formed. `choice` picks the export.
pub fn outputs_are_sound(log: &[u8], choice: usize) {
    let open = || Session::from_reader(log);
    let Ok(report) = open().and_then(Session::report) else { return };
    serde_json::to_vec(&report).unwrap();
    let mut out = Vec::new();
    dsh_log::acp::replay(open().unwrap(), &Default::default(), &mut out, |_| {}).unwrap();
    is_json_lines(&out);

    out.clear();
    let format =
        [Format::Markdown, Format::Html, Format::Json, Format::Context, Format::Atif][choice % 5];
    if export::write(open().unwrap(), &export::Options::new(format), &mut out, |_| {}).is_ok() {
        match format {
            Format::Context => is_json_lines(&out),
            Format::Json | Format::Atif => drop(serde_json::from_slice::<Value>(&out).unwrap()),
            _ => assert!(!std::str::from_utf8(&out).unwrap().contains('\u{1B}')),
        }
    }
}
