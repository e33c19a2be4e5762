//! JSON-RPC messages, read and changed in place so that unknown members keep their bytes.

use std::borrow::Cow;

use serde::Serialize;

use crate::json::{self, Json};

/// Clients act on these, some by silently starting a new session.
pub(super) const NOT_FOUND: i64 = -32002;
pub(super) const INVALID_PARAMS: i64 = -32602;
pub(super) const INTERNAL: i64 = -32603;

/// A request, a notification or a response. A member that it lacks is an empty value.
pub(super) struct Message<'a> {
    pub(super) whole: Json<'a>,
    pub(super) id: Json<'a>,
    pub(super) method: Option<Cow<'a, str>>,
    pub(super) params: Json<'a>,
    pub(super) result: Json<'a>,
    pub(super) error: Json<'a>,
}

impl<'a> Message<'a> {
    /// `None` unless the line is a JSON object or, as a batch is, an array.
    pub(super) fn parse(line: &'a [u8]) -> Option<Self> {
        Json::checked(line)
            .filter(|json| json.is_object() || json.is_array())
            .map(|_| Self::of(line))
    }

    /// A line that has been through [`Self::parse`].
    pub(super) fn of(line: &'a [u8]) -> Self {
        let whole = Json::new(line);
        let [id, method, params, result, error] =
            whole.pick(["id", "method", "params", "result", "error"]);
        Self { whole, id, method: method.text(), params, result, error }
    }

    pub(super) fn request_id(&self) -> Id {
        Id(self.id.to_string())
    }

    /// The session that a request or a notification is about.
    pub(super) fn session(&self) -> Option<String> {
        self.params.get("sessionId").string()
    }

    /// The message with `value` at `path`.
    pub(super) fn with(&self, path: &[&str], value: &impl Serialize) -> Vec<u8> {
        self.whole.with(path, &json::encode(value))
    }
}

/// Puts `value` at `path` in a message.
pub(super) fn set(line: &mut Vec<u8>, path: &[&str], value: &impl Serialize) {
    *line = Json::new(line).with(path, &json::encode(value));
}

/// A request's id as JSON text, spelt the same way whoever echoes it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Id(String);

impl Id {
    /// The response whose result is this JSON text.
    pub(super) fn result(&self, result: &[u8]) -> Vec<u8> {
        self.response("result", result)
    }

    pub(super) fn error(&self, fault: &Fault) -> Vec<u8> {
        self.response("error", &json::encode(fault))
    }

    fn response(&self, key: &str, value: &[u8]) -> Vec<u8> {
        [format!(r#"{{"jsonrpc":"2.0","id":{},"{key}":"#, self.0).as_bytes(), value, b"}"].concat()
    }
}

/// The `error` of a response.
#[derive(Serialize)]
pub(super) struct Fault {
    pub(super) code: i64,
    pub(super) message: String,
}

impl Fault {
    pub(super) fn new(code: i64, message: impl ToString) -> Self {
        Self { code, message: message.to_string() }
    }
}
