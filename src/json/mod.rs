//! Finding values in a row without parsing the rest of it.
//!
//! Most of a log is text that a given consumer does not need, and the harness writes JSON as
//! JavaScript does: lone surrogates, repeated keys, `1.0` for an integer, any depth. This module
//! only finds where values start and end. Unescaping, validation and output are `serde_json`'s.

mod cursor;
pub(crate) mod edit;
mod serialize;
mod surrogates;
mod text;
mod tree;

use std::borrow::Cow;

pub(crate) use cursor::Cursor;
pub(crate) use serialize::encode;
pub(crate) use surrogates::lone_surrogates;
pub(crate) use tree::{Node, Tree, hash};

/// The largest integer that JavaScript holds exactly.
pub(crate) const MAX_COUNT: u64 = (1 << 53) - 1;

/// The bytes of one JSON value. Asking for the wrong type gives `None`, never an error.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Json<'a>(&'a [u8]);

impl<'a> Json<'a> {
    /// Views `bytes` as a value, unchecked.
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self(bytes.trim_ascii())
    }

    /// Views `bytes` as a value if `JSON.parse` would take them.
    pub(crate) fn checked(bytes: &'a [u8]) -> Option<Self> {
        serde_json::from_slice::<serde::de::IgnoredAny>(bytes).ok().map(|_| Self::new(bytes))
    }

    /// The value as stored: a subslice of the row that it came from.
    pub(crate) fn bytes(self) -> &'a [u8] {
        self.0
    }

    pub(crate) fn is_object(self) -> bool {
        self.0.first() == Some(&b'{')
    }

    pub(crate) fn is_array(self) -> bool {
        self.0.first() == Some(&b'[')
    }

    pub(crate) fn is_true(self) -> bool {
        self.0 == b"true"
    }

    /// Calls `visit` with each key, unescaped, and its value.
    pub(crate) fn members(self, mut visit: impl FnMut(&[u8], Json<'a>)) {
        Cursor::new(self.0).members(|key, cursor| visit(key, cursor.value()));
    }

    /// Calls `visit` with each element of an array.
    pub(crate) fn items(self, mut visit: impl FnMut(Json<'a>)) {
        Cursor::new(self.0).items(|cursor| visit(cursor.value()));
    }

    /// The members with these keys, in one pass. Of a repeated key the last counts.
    /// An absent member is an empty value, for which every getter says `None`.
    pub(crate) fn pick<const N: usize>(self, keys: [&str; N]) -> [Json<'a>; N] {
        Cursor::new(self.0).pick(keys)
    }

    /// One member; see [`Self::pick`].
    pub(crate) fn get(self, key: &str) -> Json<'a> {
        let [value] = self.pick([key]);
        value
    }

    /// Whether a member asked for was there at all.
    pub(crate) fn exists(self) -> bool {
        !self.0.is_empty()
    }

    /// A string's text, with U+FFFD for each lone surrogate or invalid byte sequence.
    pub(crate) fn text(self) -> Option<Cow<'a, str>> {
        text::decode(self.0)
    }

    pub(crate) fn string(self) -> Option<String> {
        self.text().map(Cow::into_owned)
    }

    /// Whether this is the string `word`.
    pub(crate) fn is(self, word: &str) -> bool {
        self.text().is_some_and(|text| text == word)
    }

    pub(crate) fn number(self) -> Option<f64> {
        matches!(self.0.first()?, b'-' | b'0'..=b'9')
            .then(|| std::str::from_utf8(self.0).ok()?.parse().ok())?
    }

    /// A number that is an integer JavaScript holds exactly, however it is spelt.
    pub(crate) fn integer(self) -> Option<i64> {
        if (1..16).contains(&self.0.len()) && self.0.iter().all(u8::is_ascii_digit) {
            return Some(self.0.iter().fold(0, |n, d| n * 10 + i64::from(d - b'0')));
        }
        let number = self.number()?;
        (number.fract() == 0.0 && number.abs() <= MAX_COUNT as f64).then_some(number as i64)
    }

    /// An integer that is not negative.
    pub(crate) fn count(self) -> Option<u64> {
        u64::try_from(self.integer()?).ok()
    }
}
