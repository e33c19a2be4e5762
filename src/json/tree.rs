//! A row with the places of its values noted, for a consumer that looks at most of them.

use std::hash::BuildHasher;
use std::ops::{Deref, Range};

use foldhash::quality::FixedState;

use super::{Cursor, Json, lone_surrogates};

/// What lies deeper, or comes after this many values, is searched for when it is asked for.
const DEEPEST_NOTED: u8 = 12;
const MOST_NOTED: usize = 1 << 16;
/// Below this depth a digest takes the bytes as they are.
const DEEPEST_DIGESTED: u8 = 48;

struct Entry<'a> {
    key: Range<usize>,
    value: Json<'a>,
    /// How many of the entries that follow lie inside this value.
    inside: usize,
}

/// Reusable room for the notes on one value.
#[derive(Default)]
pub(crate) struct Tree<'a> {
    entries: Vec<Entry<'a>>,
    keys: Vec<u8>,
}

impl<'a> Tree<'a> {
    /// Goes through `value` once.
    pub(crate) fn read(&mut self, value: Json<'a>) -> Node<'_> {
        self.entries.clear();
        self.keys.clear();
        self.note(&[], &mut Cursor::new(value.bytes()), 0);
        Node { value, inside: self.entries.get(1..).unwrap_or_default(), keys: &self.keys }
    }

    fn note(&mut self, key: &[u8], cursor: &mut Cursor<'a>, depth: u8) {
        let (index, first) = (self.entries.len(), cursor.peek());
        if index > MOST_NOTED {
            return;
        }
        let rest = cursor.rest();
        let key_start = self.keys.len();
        self.keys.extend_from_slice(key);
        self.entries.push(Entry {
            key: key_start..self.keys.len(),
            value: Json::default(),
            inside: 0,
        });
        match first {
            Some(b'{') if depth < DEEPEST_NOTED => {
                cursor.members(|key, cursor| self.note(key, cursor, depth + 1));
            }
            // Lists of scalars are long, and are only ever read from end to end.
            Some(b'[')
                if depth < DEEPEST_NOTED && rest[1..].trim_ascii_start().starts_with(b"{") =>
            {
                cursor.items(|cursor| self.note(&[], cursor, depth + 1));
            }
            _ => drop(cursor.value()),
        }
        if self.entries.len() > MOST_NOTED {
            self.entries.truncate(index + 1);
        }
        self.entries[index].inside = self.entries.len() - index - 1;
        self.entries[index].value = Json(&rest[..rest.len() - cursor.rest().len()]);
    }
}

/// A [`Json`] whose members are found without reading it again.
#[derive(Clone, Copy, Default)]
pub(crate) struct Node<'a> {
    value: Json<'a>,
    inside: &'a [Entry<'a>],
    keys: &'a [u8],
}

impl<'a> From<Json<'a>> for Node<'a> {
    fn from(value: Json<'a>) -> Self {
        Self { value, ..Self::default() }
    }
}

impl<'a> Deref for Node<'a> {
    type Target = Json<'a>;

    fn deref(&self) -> &Json<'a> {
        &self.value
    }
}

impl<'a> Node<'a> {
    /// Views `bytes` as a value, with nothing noted.
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Json::new(bytes).into()
    }

    fn noted(self) -> impl Iterator<Item = (&'a [u8], Self)> {
        let mut rest = self.inside;
        std::iter::from_fn(move || {
            let (entry, after) = rest.split_first()?;
            let (inside, after) = after.split_at_checked(entry.inside)?;
            rest = after;
            Some((
                self.keys.get(entry.key.clone())?,
                Self { value: entry.value, inside, keys: self.keys },
            ))
        })
    }

    pub(crate) fn members(self, mut visit: impl FnMut(&[u8], Self)) {
        if self.inside.is_empty() {
            self.value.members(|key, value| visit(key, value.into()));
        } else if self.is_object() {
            self.noted().for_each(|(key, value)| visit(key, value));
        }
    }

    pub(crate) fn items(self) -> impl Iterator<Item = Self> {
        let list = if self.is_array() { self } else { Self::default() };
        let mut rest = if list.inside.is_empty() { list.bytes() } else { &[] };
        let unnoted = std::iter::from_fn(move || {
            // Past the bracket or comma; a closing bracket is no value.
            let mut cursor = Cursor::new(rest.get(1..)?);
            let item = cursor.value();
            rest = cursor.rest().trim_ascii_start();
            item.exists().then(|| item.into())
        });
        list.noted().map(|(_, item)| item).chain(unnoted)
    }

    pub(crate) fn get(self, wanted: &str) -> Self {
        let mut found = Self::default();
        self.members(|key, value| {
            if key == wanted.as_bytes() {
                found = value;
            }
        });
        found
    }

    /// Follows keys, and in arrays indexes.
    pub(crate) fn at(self, path: &[impl AsRef<str>]) -> Self {
        path.iter().map(AsRef::as_ref).fold(self, |node, step| match step.parse() {
            Ok(index) if node.is_array() => node.items().nth(index).unwrap_or_default(),
            _ => node.get(step),
        })
    }

    pub(crate) fn is_string(self) -> bool {
        self.bytes().first() == Some(&b'"')
    }

    /// Whether this is a string with something in it.
    pub(crate) fn is_name(self) -> bool {
        self.is_string() && self.bytes().len() > 2
    }

    /// A hash that is the same for deeply equal values, whatever their spelling and key order.
    pub(crate) fn digest(self) -> u64 {
        self.digest_at(0)
    }

    /// The digest of an object as if it lacked one member.
    pub(crate) fn digest_without(self, left_out: &str) -> u64 {
        self.digest_members(0, |key| key != left_out.as_bytes())
    }

    fn digest_members(self, depth: u8, counts: impl Fn(&[u8]) -> bool) -> u64 {
        let mut sum = 1_u64;
        self.members(|key, value| {
            if counts(key) {
                sum = sum.wrapping_add(hash((key, value.digest_at(depth + 1))));
            }
        });
        sum
    }

    fn digest_at(self, depth: u8) -> u64 {
        let bytes = self.bytes();
        match bytes.first() {
            Some(b'{') if depth < DEEPEST_DIGESTED => self.digest_members(depth, |_| true),
            Some(b'[') if depth < DEEPEST_DIGESTED => {
                self.items().fold(2, |sum, item| hash((sum, item.digest_at(depth + 1))))
            }
            Some(b'"') if has_optional_escape(bytes) => {
                let plain = hash(serde_json::to_vec(&self.text()).unwrap_or_default());
                // In the text, each lone surrogate has become U+FFFD.
                lone_surrogates(bytes)
                    .fold(plain, |sum, half| hash((sum, bytes[half].to_ascii_lowercase())))
            }
            Some(b'-' | b'0'..=b'9') => hash(self.number().map(f64::to_bits)),
            _ => hash(bytes),
        }
    }
}

fn has_optional_escape(string: &[u8]) -> bool {
    memchr::memchr_iter(b'\\', string).any(|at| matches!(string.get(at + 1), Some(b'u' | b'/')))
}

/// A hash that does not change from run to run.
pub(crate) fn hash(value: impl std::hash::Hash) -> u64 {
    FixedState::default().hash_one(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest(text: &str) -> u64 {
        let noted = Tree::default().read(Json::new(text.as_bytes())).digest();
        assert_eq!(noted, Node::new(text.as_bytes()).digest());
        noted
    }

    #[test]
    fn digests_follow_the_value_not_its_spelling() {
        let plain = digest(r#"{"a":[{"x":1},2],"b":"é/\n"}"#);
        assert_eq!(plain, digest(r#"{ "b": "\u00e9\/\n", "a": [ {"x": 1.0}, 2 ] }"#));
        assert_ne!(digest(r#""\ud83d""#), digest(r#""\ufffd""#));
        assert_ne!(plain, digest(r#"{"a":[2,{"x":1}],"b":"é/\n"}"#));
    }

    #[test]
    fn values_past_the_noted_ones_are_found() {
        let text =
            format!(r#"{{"many":[{}{{"last":1}}],"after":[3,[4,5]]}}"#, "{},".repeat(MOST_NOTED));
        let mut tree = Tree::default();
        let root = tree.read(Json::new(text.as_bytes()));
        assert_eq!(root.at(&["many", &MOST_NOTED.to_string(), "last"]).count(), Some(1));
        assert_eq!(root.at(&["after", "1", "1"]).count(), Some(5));
    }
}
