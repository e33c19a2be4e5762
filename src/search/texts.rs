//! The text that people see in each entry.

use super::TextKind;
use crate::json::Json;
use crate::{Block, Call, Item};

/// Below this, arguments are searched as the JSON text that they are.
const DEEPEST: u8 = 32;

pub(super) fn each(
    item: &Item,
    wanted: impl Fn(TextKind) -> bool,
    mut visit: impl FnMut(TextKind, Option<&Call>, &str),
) {
    let mut blocks = |kind, call, blocks: &[Block]| {
        for block in blocks {
            match block {
                Block::Text(text) if wanted(kind) => visit(kind, call, text),
                Block::Reasoning(text) if wanted(TextKind::Thought) => {
                    visit(TextKind::Thought, call, text)
                }
                _ => {}
            }
        }
    };
    match item {
        Item::Prompt(prompt) => blocks(TextKind::Prompt, None, &prompt.content),
        Item::Reply(reply) => blocks(TextKind::Answer, None, &reply.content),
        Item::CallSettled(call, result) => blocks(TextKind::Output, Some(call), &result.content),
        Item::Command(line) if wanted(TextKind::Prompt) => visit(TextKind::Prompt, None, line),
        Item::CallStarted(call) if wanted(TextKind::Input) && !call.arguments.is_empty() => {
            let mut visit = |text: &str| visit(TextKind::Input, Some(call), text);
            match call.input() {
                Some(input) => values(input, 0, &mut visit),
                None => visit(&call.arguments),
            }
        }
        _ => {}
    }
}

fn values(value: Json<'_>, depth: u8, visit: &mut impl FnMut(&str)) {
    if value.is_object() && depth < DEEPEST {
        value.members(|_, member| values(member, depth + 1, visit));
    } else if value.is_array() && depth < DEEPEST {
        value.items(|item| values(item, depth + 1, visit));
    } else {
        visit(&value.text().unwrap_or_else(|| String::from_utf8_lossy(value.bytes())));
    }
}
