//! Changing one member of stored JSON, and leaving every other byte as it is.

use super::Json;

impl Json<'_> {
    /// This object with the JSON text `value` at `path`. Whatever on the way is missing, or is no
    /// object, becomes one.
    pub(crate) fn with(self, path: &[&str], value: &[u8]) -> Vec<u8> {
        let Some((key, rest)) = path.split_first() else {
            return value.to_vec();
        };
        let old = self.get(key);
        let new = old.with(rest, value);
        if old.exists() {
            let start = old.0.as_ptr().addr() - self.0.as_ptr().addr();
            return [&self.0[..start], &new, &self.0[start + old.0.len()..]].concat();
        }
        let members = self.0.strip_prefix(b"{").and_then(|open| open.strip_suffix(b"}"));
        let members = members.unwrap_or_default().trim_ascii_end();
        let comma: &[u8] = if members.is_empty() { b"" } else { b"," };
        [b"{", members, comma, b"\"", key.as_bytes(), b"\":", &new, b"}"].concat()
    }
}
