//! JSON strings as text for people.

use std::borrow::Cow;
use std::fmt;

use serde::Deserializer;
use serde::de::Visitor;

pub(super) fn decode(quoted: &[u8]) -> Option<Cow<'_, str>> {
    let inner = quoted.strip_prefix(b"\"")?.strip_suffix(b"\"")?;
    if !inner.contains(&b'\\') {
        return Some(lossy(inner));
    }
    // Read as bytes, since `serde_json` refuses a lone surrogate in a `String`.
    let text = serde_json::Deserializer::from_slice(quoted).deserialize_bytes(Lossy);
    Some(text.map_or_else(|_| lossy(inner), Cow::Owned))
}

fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = simdutf8::basic::from_utf8(bytes) {
        return text.into();
    }
    // A surrogate comes as three bytes, and must give one U+FFFD, not three.
    let mut bytes = bytes.to_vec();
    for at in 0..bytes.len() {
        if let Some(surrogate @ [0xED, 0xA0..=0xBF, 0x80..=0xBF]) = bytes.get_mut(at..at + 3) {
            surrogate.copy_from_slice("\u{FFFD}".as_bytes());
        }
    }
    String::from_utf8_lossy(&bytes).into_owned().into()
}

struct Lossy;

impl Visitor<'_> for Lossy {
    type Value = String;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(lossy(bytes).into_owned())
    }
}
