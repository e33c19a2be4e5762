//! `verify` and `repair`: a repair ends in a sound log or in no change, and by default loses no prompt.
#![no_main]

use std::path::Path;

use dsh_log::{Role, Session, repair, verify};

fn prompts(path: &Path) -> Vec<String> {
    let messages = Session::read(path).into_iter().flat_map(Session::messages).flatten();
    messages
        .filter(|message| message.role == Role::User && !message.text.is_empty())
        .map(|message| message.text)
        .collect()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&flags, rest)) = input.split_first() else { return };
    let log = if flags & 1 == 0 { dsh_log_fuzz::edited_sample(rest) } else { rest.to_vec() };
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("log");
    std::fs::write(&path, &log).unwrap();

    let Ok(before) = verify::session(&path) else { return };
    let said = prompts(&path);
    let options = repair::Options { allow_loss: flags & 2 != 0, ..Default::default() };
    match repair::session(&path, &options) {
        Ok(done) if done.unrepaired.is_empty() && !before.is_sound() => {
            assert!(verify::session(&done.path).unwrap().is_sound());
            let kept = prompts(&done.path);
            assert!(
                options.allow_loss || said.iter().all(|prompt| kept.contains(prompt)),
                "{said:?} {kept:?}"
            );
        }
        _ => assert!(std::fs::read(&path).unwrap() == log),
    }
});
