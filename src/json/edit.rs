//! Changing one value in stored JSON, and leaving every other byte as it is.

use std::ops::Range;

use super::{Json, Node};

impl Json<'_> {
    /// This value with the JSON text `value` at `path`. Whatever on the way is missing, or is no
    /// object, becomes one.
    pub(crate) fn with(self, path: &[&str], value: &[u8]) -> Vec<u8> {
        let mut text = self.0.to_vec();
        for parent in (0..path.len()).map(|depth| &path[..depth]) {
            if !Node::new(&text).at(parent).is_object() {
                set(&mut text, parent, b"{}");
            }
        }
        set(&mut text, path, value);
        text
    }
}

/// Puts `value` at `path`, adding the last key if it is missing.
/// Nothing changes if the path does not lead into an object or to an element.
pub(crate) fn set(text: &mut Vec<u8>, path: &[impl AsRef<str>], value: &[u8]) {
    let root = Node::new(text);
    let (old, parent) = (root.at(path), root.at(&path[..path.len().saturating_sub(1)]));
    if path.is_empty() {
        *text = value.to_vec();
    } else if old.exists() {
        text.splice(span(text, old), value.iter().copied());
    } else if let Some(key) = path.last().filter(|_| parent.is_object()) {
        let is_empty = parent.bytes()[1..].trim_ascii_start() == b"}";
        let key = serde_json::Value::from(key.as_ref()).to_string();
        let member = [if is_empty { &b""[..] } else { b"," }, key.as_bytes(), b":", value].concat();
        let close = span(text, parent).end - 1;
        text.splice(close..close, member);
    }
}

/// Takes out the member at `path`.
pub(crate) fn remove(text: &mut Vec<u8>, path: &[impl AsRef<str>]) {
    let Some((unwanted, path)) = path.split_last() else { return };
    let parent = Node::new(text).at(path);
    if !parent.is_object() {
        return;
    }
    let whole = span(text, parent);
    let (mut kept, mut start) = (Vec::new(), whole.start + 1);
    parent.members(|key, value| {
        let end = span(text, value).end;
        let member = text[start..end].trim_ascii_start();
        if String::from_utf8_lossy(key) != unwanted.as_ref() {
            kept.push(member.strip_prefix(b",").unwrap_or(member));
        }
        start = end;
    });
    text.splice(whole.start + 1..whole.end - 1, kept.join(&b","[..]));
}

/// Where in `text` a value that was found in it lies.
fn span(text: &[u8], value: Node<'_>) -> Range<usize> {
    let start = value.bytes().as_ptr().addr() - text.as_ptr().addr();
    start..start + value.bytes().len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_leave_the_rest_as_it_was_spelt() {
        let mut text = br#"{"a": 1.0, "b": [{}, {"c":"\ud83d"}], "d":2,"d":3}"#.to_vec();
        set(&mut text, &["b", "0", "x"], b"true");
        set(&mut text, &["b", "1", "y"], b"null");
        set(&mut text, &["b", "7", "z"], b"0");
        remove(&mut text, &["d"]);
        assert_eq!(text, br#"{"a": 1.0, "b": [{"x":true}, {"c":"\ud83d","y":null}]}"#);
        set(&mut text, &["b"], b"[]");
        remove(&mut text, &["a"]);
        assert_eq!(text, br#"{ "b": []}"#);
    }
}
