//! Damage in combination: whatever happens, a repair ends in a sound log or in the old one.

use dsh_log::repair::{self, Options};
use dsh_log::verify;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::story::Story;
use super::{allowing_loss, files, prompts};

fn pointers(value: &Value, at: String, found: &mut Vec<String>) {
    match value {
        Value::Object(members) => {
            members.iter().for_each(|(key, value)| pointers(value, format!("{at}/{key}"), found))
        }
        Value::Array(items) => items
            .iter()
            .take(2)
            .enumerate()
            .for_each(|(index, item)| pointers(item, format!("{at}/{index}"), found)),
        _ => {}
    }
    found.extend(Some(at).filter(|at| !at.is_empty()));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_damage_is_mended_without_losing_a_prompt_by_default(
        version in 0..=4_u64,
        moves in prop::collection::vec((0..4, any::<Index>(), 1..9_usize), 0..3),
        renumbers: bool,
        edits in prop::collection::vec(any::<[Index; 3]>(), 0..3),
    ) {
        let (mut story, home) = (Story::new(version, "s"), TempDir::new().unwrap());
        for (action, at, distance) in moves {
            let at = at.index(story.rows.len());
            let end = story.rows.len().min(at + distance);
            match action {
                0 => drop(story.rows.drain(at..end)),
                1 => drop(story.rows.splice(end..end, story.rows[at..end].to_vec())),
                2 => story.rows[at..end].rotate_left(1),
                _ => story.rows[at..end].rotate_right(1),
            }
        }
        if renumbers {
            story.renumber();
        }
        for [row, member, value] in edits {
            let (row, mut members) = (row.index(story.rows.len()), Vec::new());
            pointers(&story.rows[row], String::new(), &mut members);
            let odd = [json!(null), json!(true), json!(0), json!(2), json!(-1), json!(""), json!("odd"), json!([]), json!({"a": 1})];
            *story.rows[row].pointer_mut(&members[member.index(members.len())]).unwrap() = value.get(&odd).clone();
        }
        let path = story.save(home.path(), false);
        let (said, before) = (prompts(&path), files(home.path()));

        if repair::session(&path, &Options::default()).unwrap().unrepaired.is_empty() {
            let kept = prompts(&path);
            prop_assert!(said.iter().all(|prompt| prompt.is_empty() || kept.iter().any(|kept| kept.contains(prompt))), "{said:?} became {kept:?}");
        } else {
            prop_assert!(files(home.path()) == before);
            let left = repair::session(&path, &allowing_loss()).unwrap().unrepaired;
            prop_assert!(left.is_empty(), "{left:#?}");
        }
        let verdict = verify::session(&path).unwrap();
        prop_assert!(verdict.is_sound(), "{verdict:#?}");
    }
}
