//! Damage to frames, lines and the header.

use dsh_log::repair::{self, Options};
use dsh_log::verify::{self, Code, Effect};
use tempfile::TempDir;

use super::story::{PROMPTS, Story, write};
use super::{allowing_loss, cure, files, prompts, rows};
use crate::support::frame;

type Damage = fn(&mut Vec<Vec<u8>>);

#[test]
fn the_same_rows_come_back_from_a_damaged_container() {
    let of_frames: [(Code, Damage); 8] = [
        (Code::HeaderFrame, |frames| {
            *frames = vec![frame(&zstd::decode_all(&frames.concat()[..]).unwrap())]
        }),
        (Code::BadFrame, |frames| frames[9][4] |= 0x10),
        (Code::BadChecksum, |frames| *frames[9].last_mut().unwrap() ^= 1),
        (Code::StrayBytes, |frames| frames.push(vec![0; 4096])),
        (Code::StrayBytes, |frames| frames.insert(5, b"stray bytes".to_vec())),
        (Code::StrayBytes, |frames| frames.insert(0, b"\x50\x2A\x4D\x18\x01\0\0\0x".to_vec())),
        (Code::TornRow, |frames| frames.push(frame(br#"{"type":"turn/start","se"#))),
        (Code::WrongEncoding, |frames| {
            *frames = vec![zstd::decode_all(&frames.concat()[..]).unwrap()]
        }),
    ];
    let of_lines: [(Code, Damage); 6] = [
        (Code::BadLine, |lines| lines.insert(0, b"\xEF\xBB\xBF".to_vec())),
        (Code::BadLine, |lines| lines.insert(7, b"\r\n".to_vec())),
        (Code::BadLine, |lines| lines.insert(7, br#"{"type":"user/message","seq":6,"da"#.to_vec())),
        (Code::BadLine, |lines| lines.insert(7, vec![0; 500])),
        (Code::BadLine, |lines| _ = lines[7].pop()),
        (Code::RepeatedRows, |lines| lines.extend(lines.clone())),
    ];
    for version in 0..=4 {
        let story = Story::new(version, "s");
        for (raw, (code, damage)) in
            of_frames.map(|case| (false, case)).into_iter().chain(of_lines.map(|case| (true, case)))
        {
            let (mut pieces, home) =
                (if raw { story.lines() } else { story.frames() }, TempDir::new().unwrap());
            damage(&mut pieces);
            let path = write(story.path(home.path(), raw), &pieces.concat());
            cure(home.path(), &path, code, false);
            assert_eq!(rows(&path).as_bytes(), story.lines().concat(), "V{version} {code}");
        }
    }
}

#[test]
fn an_overwritten_frame_costs_only_its_rows() {
    for version in 0..=4 {
        let (story, home) = (Story::new(version, "s"), TempDir::new().unwrap());
        let mut frames = story.frames();
        frames[story.find("tool/result", 2) + 1][12..40].fill(0xAA);
        let path = write(story.path(home.path(), false), &frames.concat());
        cure(home.path(), &path, Code::MissingRows, true);
        assert_eq!(prompts(&path), PROMPTS);
    }
}

#[test]
fn a_header_is_made_from_the_path_and_what_the_log_mentions() {
    for version in 0..=4 {
        let (mut story, home) = (Story::new(version, "s"), TempDir::new().unwrap());
        story.respell("Output.", "/srv/my-app/a.txt");
        let name = story.path(home.path(), false).file_name().unwrap().to_owned();
        let path = write(
            home.path().join("sessions/--srv-my-app--/s").join(name),
            &story.frames()[1..].concat(),
        );
        cure(home.path(), &path, Code::HeaderMissing, false);
        assert_eq!(
            dsh_log::Session::read(&path).unwrap().header().cwd.as_deref(),
            Some("/srv/my-app")
        );
    }
}

#[test]
fn a_header_loses_what_the_harness_does_not_allow() {
    for (member, effect) in [("note", Effect::Hidden), ("sandboxMode", Effect::DisablesRoot)] {
        let (mut story, home) = (Story::new(4, "s"), TempDir::new().unwrap());
        story.header[member] = "x".into();
        let path = story.save(home.path(), false);
        assert_eq!(verify::session(&path).unwrap().findings[0].effect, effect);
        cure(home.path(), &path, Code::BadHeader, false);
        assert_eq!(rows(&path).as_bytes(), Story::new(4, "s").lines().concat());
    }
}

#[test]
fn a_live_or_crashed_tail_is_no_fault() {
    let story = Story::new(4, "s");
    for (raw, bytes) in [(false, story.frames().concat()), (true, story.lines().concat())] {
        for cut in [1, 3, 20] {
            let home = TempDir::new().unwrap();
            let path = write(story.path(home.path(), raw), &bytes[..bytes.len() - cut]);
            let (verdict, before) = (verify::session(&path).unwrap(), files(home.path()));
            assert!(
                verdict.is_sound() && verdict.findings[0].code == Code::TornTail,
                "{verdict:?}"
            );
            assert!(repair::session(&path, &allowing_loss()).unwrap().changes.is_empty());
            assert!(files(home.path()) == before && !path.with_file_name("session.lock").exists());
        }
    }
}

#[test]
fn a_bad_row_in_the_open_turn_loads_only_where_the_harness_drops_it() {
    for (version, raw, loads) in
        [(4, true, true), (4, false, false), (3, false, true), (0, false, true)]
    {
        let mut story = Story::new(version, "s");
        story.rows.pop();
        let mut lines = story.lines();
        lines.insert(story.find("tool/call", 5), b"\n".to_vec());
        let bytes =
            if raw { lines.concat() } else { lines.iter().flat_map(|line| frame(line)).collect() };
        let verdict = verify::reader(&bytes[..]).unwrap();
        assert_eq!((verdict.loads, verdict.is_sound()), (loads, false), "V{version} {verdict:?}");
    }
}

#[test]
fn a_frame_that_overruns_the_file_loads_without_the_rest() {
    let mut frames = Story::new(4, "s").frames();
    // The length of the frame's first block.
    frames[9][8] = 0x08;
    let verdict = verify::reader(&frames.concat()[..]).unwrap();
    assert!(verdict.loads && verdict.findings[0].effect == Effect::Discarded, "{verdict:?}");
}

#[test]
fn a_file_with_nothing_in_it_is_left_unless_an_older_generation_can_take_over() {
    let home = TempDir::new().unwrap();
    let path = write(Story::new(4, "s").path(home.path(), false), &[0; 999]);
    assert_eq!(
        repair::session(&path, &allowing_loss()).unwrap().unrepaired[0].code,
        Code::EmptyLog
    );

    let older = Story::new(3, "s").save(home.path(), false);
    assert!(!repair::session(&path, &Options::default()).unwrap().unrepaired.is_empty());
    assert_eq!(cure(home.path(), &path, Code::EmptyLog, true).path, older);
}

#[test]
fn absurd_numbers_and_depths_get_an_answer() {
    let mut story = Story::new(0, "s");
    story.row("assistant/message", 0)["sourceEventSeqs"] =
        serde_json::json!([[0, (1_u64 << 53) - 1]]);
    story.rows.last_mut().unwrap()["seq"] = ((1_u64 << 53) - 1).into();
    story.data("tool/result", 0)["meta"] = "DEEP".into();
    let deep = format!("{}{}", r#"{"a":["#.repeat(100_000), "]}".repeat(100_000));
    let text = String::from_utf8(story.lines().concat()).unwrap().replace("\"DEEP\"", &deep);
    let home = TempDir::new().unwrap();
    let path = write(story.path(home.path(), true), text.as_bytes());
    assert!(repair::session(&path, &allowing_loss()).unwrap().unrepaired.is_empty());
    assert!(rows(&path).contains(&deep));
}

#[test]
fn a_small_file_of_endless_bad_rows_is_refused() {
    let lines = Story::new(4, "s").lines();
    for line in [&b"\n"[..], b"{}\n"] {
        let bytes = [frame(&lines[0]), frame(&line.repeat(100_000)).repeat(10_000)].concat();
        assert!(matches!(verify::reader(&bytes[..]), Err(dsh_log::Error::TooDamaged)));
    }
}
