//! Writing a stored value so that any JSON parser takes it: keys keep their order, lone
//! surrogates become U+FFFD, and what is nested too deeply becomes a string.

use serde::ser::{Serialize, SerializeMap, SerializeSeq, Serializer};

use super::Json;

/// Well within the 128 levels at which common parsers give up.
const MAX_DEPTH: u8 = 48;

struct Nested<'a> {
    value: Json<'a>,
    depth: u8,
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Nested { value: *self, depth: 0 }.serialize(serializer)
    }
}

impl Serialize for Nested<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { value, depth } = *self;
        let inner = |value| Nested { value, depth: depth + 1 };
        let mut written = Ok(());
        match value.bytes().first() {
            Some(b'{' | b'[') if depth == MAX_DEPTH => {
                serializer.serialize_str(&String::from_utf8_lossy(value.bytes()))
            }
            Some(b'{') => {
                let mut map = serializer.serialize_map(None)?;
                value.members(|key, member| {
                    if written.is_ok() {
                        written =
                            map.serialize_entry(&String::from_utf8_lossy(key), &inner(member));
                    }
                });
                written.and_then(|()| map.end())
            }
            Some(b'[') => {
                let mut list = serializer.serialize_seq(None)?;
                value.items(|item| {
                    if written.is_ok() {
                        written = list.serialize_element(&inner(item));
                    }
                });
                written.and_then(|()| list.end())
            }
            Some(b'"') => value.text().serialize(serializer),
            Some(b't' | b'f') => serializer.serialize_bool(value.is_true()),
            _ => match value.integer() {
                Some(integer) => serializer.serialize_i64(integer),
                None => value.number().serialize(serializer),
            },
        }
    }
}

impl std::fmt::Display for Json<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // Writing to a string cannot fail, and every key is a string.
        out.write_str(&serde_json::to_string(self).unwrap_or_default())
    }
}

/// The JSON text of one of our own values, whose keys are all strings, so that it cannot fail.
pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).unwrap_or_default()
}
