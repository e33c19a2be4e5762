//! Damage that needs more around it than one table row: early spellings, packed rows, other files.

use dsh_log::Session;
use dsh_log::verify::{self, Code};
use serde_json::json;
use tempfile::TempDir;

use super::story::{PROMPTS, Story, text};
use super::{cure, prompts, rows};

#[test]
fn early_spellings_are_sound_and_can_be_mended() {
    let mut story = Story::new(0, "s");
    story.data("turn/start", 0)["trigger"] = json!({"kind": "user"});
    story.data("turn/end", 0)["reason"] = json!({"kind": "error", "step": 2, "message": "Down."});
    *story.data("user/message", 1) =
        json!({"content": text("Prompt 2"), "source": {"kind": "user"}});
    *story.data("tool/result", 0) = json!({"turn": 1, "step": 1, "callId": "call-1a", "content": text("Old."), "isError": false});
    assert!(verify::reader(&story.lines().concat()[..]).unwrap().is_sound());

    story.data("tool/result", 0)["content"] = "Bare.".into();
    let home = TempDir::new().unwrap();
    let path = story.save(home.path(), true);
    cure(home.path(), &path, Code::BadPayload, false);
    assert!(
        rows(&path).contains(r#"[{"type":"text","text":"Bare."}]"#)
            && rows(&path).contains("trigger")
    );
}

#[test]
fn a_packed_row_keeps_the_chunks_that_are_new() {
    let mut story = Story::new(0, "s");
    let at = story.find("assistant/message", 1) - 4;
    story.insert(at, "assistant/chunk", story.rows[at]["data"].clone());
    let seq = story.rows[at + 4]["seq"].as_u64().unwrap();
    story.rows[at + 5]["sourceEventSeqs"] = json!([[at - 1, seq]]);
    let data = json!({"turn": 1, "step": 2, "index": 0, "dt": [7], "texts": ["Again", "New"]});
    story.rows[at + 1] = json!({"type": "text-chunks", "seq0": at, "time0": 100, "data": data});
    let home = TempDir::new().unwrap();
    let path = story.save(home.path(), false);
    cure(home.path(), &path, Code::RepeatedRows, false);
    let kept = format!(
        r#""dt":[],"index":0,"step":2,"texts":["New"],"turn":1}},"seq0":{},"time0":107}}"#,
        at + 1
    );
    assert!(rows(&path).contains(&kept), "{}", rows(&path));
}

#[test]
fn the_other_history_becomes_a_session_that_is_not_billed_twice() {
    for version in 0..=4 {
        let (mut story, home) = (Story::new(version, "s"), TempDir::new().unwrap());
        story.add_rival();
        let done = cure(home.path(), &story.save(home.path(), false), Code::TwoHistories, true);
        assert_eq!(prompts(&done.created[0]), PROMPTS);
        assert_eq!(Session::read(&done.created[0]).unwrap().summary().unwrap().usage.input, 20);
    }
}

#[test]
fn a_missing_attachment_becomes_text() {
    for version in 0..=4 {
        let (mut story, home) = (Story::new(version, "s"), TempDir::new().unwrap());
        let id = format!("sha256:{}", "ab".repeat(32));
        let image = json!({"attachmentId": id, "mediaType": "image/png", "bytes": 1, "width": 1, "height": 1, "name": "cat.png"});
        *story.output(1) = json!([{"type": "image", "attachment": image}]);
        let path = story.save(home.path(), false);
        std::fs::create_dir_all(home.path().join("attachments/v1")).unwrap();
        cure(home.path(), &path, Code::AttachmentMissing, true);
        assert!(rows(&path).contains("[The attachment cat.png is gone]"));
    }
}
