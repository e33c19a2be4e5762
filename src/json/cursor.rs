//! One forward pass over JSON text that descends only where it is asked to.

use super::Json;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Reading,
    Stopped,
    Malformed,
}

/// A position in JSON text. After an error or [`Cursor::stop`] it is at the end, so callers need
/// not check each step: they ask [`Cursor::is_sound`] once.
///
/// What is skipped is only checked for closed strings and brackets. Skipping keeps a counter, not
/// a stack, so depth is no concern.
pub(crate) struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
    state: State,
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0, state: State::Reading }
    }

    /// Leaves the rest unread; every enclosing loop ends.
    pub(crate) fn stop(&mut self) {
        self.end(State::Stopped);
    }

    /// Whether the text was well formed as far as it was read, with nothing left over.
    pub(crate) fn is_sound(&mut self) -> bool {
        self.state != State::Malformed && self.peek().is_none()
    }

    /// All that is still unread.
    pub(crate) fn rest(&self) -> &'a [u8] {
        self.bytes.get(self.at..).unwrap_or_default()
    }

    /// The first byte of the next value.
    #[inline]
    pub(crate) fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.bytes.get(self.at)? {
                b' ' | b'\t' | b'\r' | b'\n' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    /// Steps over the next value and returns it.
    #[inline]
    pub(crate) fn value(&mut self) -> Json<'a> {
        let first = self.peek();
        let start = self.at;
        let end = match first {
            Some(b'"') => string_end(self.bytes, start),
            Some(b'{' | b'[') => container_end(self.bytes, start),
            _ => scalar_end(self.bytes, start),
        };
        let Some(end) = end else {
            self.end(State::Malformed);
            return Json::default();
        };
        self.at = end;
        Json(&self.bytes[start..end])
    }

    /// Calls `visit` at each member of the next value, if that is an object. A member that
    /// `visit` does not read is skipped.
    #[inline]
    pub(crate) fn members(&mut self, mut visit: impl FnMut(&[u8], &mut Self)) {
        self.sequence(b'{', b'}', |cursor| {
            let Some(key) = cursor.key() else {
                return cursor.end(State::Malformed);
            };
            cursor.offer(|cursor| visit(&key, cursor));
        });
    }

    /// As [`Self::members`], for the elements of an array.
    #[inline]
    pub(crate) fn items(&mut self, mut visit: impl FnMut(&mut Self)) {
        self.sequence(b'[', b']', |cursor| cursor.offer(&mut visit));
    }

    /// Reads the next value for the members with these keys; see [`Json::pick`].
    #[inline]
    pub(crate) fn pick<const N: usize>(&mut self, keys: [&str; N]) -> [Json<'a>; N] {
        let mut values = [Json::default(); N];
        self.members(|key, cursor| {
            if let Some(index) = keys.iter().position(|wanted| wanted.as_bytes() == key) {
                values[index] = cursor.value();
            }
        });
        values
    }

    #[inline]
    fn sequence(&mut self, open: u8, close: u8, mut element: impl FnMut(&mut Self)) {
        if !self.eat(open) {
            self.value();
            return;
        }
        if self.eat(close) {
            return;
        }
        loop {
            element(self);
            if !self.eat(b',') {
                break;
            }
        }
        if !self.eat(close) {
            self.end(State::Malformed);
        }
    }

    #[inline]
    fn offer(&mut self, visit: impl FnOnce(&mut Self)) {
        self.peek();
        let before = self.at;
        visit(self);
        if self.at == before {
            self.value();
        }
    }

    #[inline]
    fn key(&mut self) -> Option<std::borrow::Cow<'a, [u8]>> {
        if self.peek() != Some(b'"') {
            return None;
        }
        let start = self.at + 1;
        let end = quote_or_backslash(self.bytes, start)?;
        let key = if self.bytes[end] == b'"' {
            self.at = end + 1;
            self.bytes[start..end].into()
        } else {
            self.value().string()?.into_bytes().into()
        };
        self.eat(b':').then_some(key)
    }

    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    #[cold]
    fn end(&mut self, state: State) {
        if self.state == State::Reading {
            self.state = state;
        }
        self.at = self.bytes.len();
    }
}

/// Keys are short, so a plain loop beats setting up a vector search.
#[inline]
fn quote_or_backslash(bytes: &[u8], from: usize) -> Option<usize> {
    let rest = bytes.get(from..)?;
    Some(from + rest.iter().position(|&b| b == b'"' || b == b'\\')?)
}

#[inline]
fn string_end(bytes: &[u8], opening: usize) -> Option<usize> {
    let mut at = opening + 1;
    loop {
        at += memchr::memchr(b'"', bytes.get(at..)?)?;
        let backslashes = bytes[..at].iter().rev().take_while(|&&b| b == b'\\').count();
        at += 1;
        if backslashes % 2 == 0 {
            return Some(at);
        }
    }
}

fn container_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    let mut depth = 0_usize;
    loop {
        match bytes.get(at)? {
            b'"' => {
                at = string_end(bytes, at)?;
                continue;
            }
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return Some(at + 1),
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
}

#[inline]
fn scalar_end(bytes: &[u8], start: usize) -> Option<usize> {
    let part = |b: &&u8| b.is_ascii_alphanumeric() || matches!(b, b'-' | b'+' | b'.');
    let length = bytes.get(start..)?.iter().take_while(part).count();
    (length > 0).then_some(start + length)
}
