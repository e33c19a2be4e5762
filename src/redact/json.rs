//! Redacting JSON a string at a time, so that no escape hides a credential and none is broken.

use std::borrow::Cow;

use super::assignment::mentions_credential;
use super::name::Name;
use super::value::{is_digest_or_id, is_random};
use super::{MARK, Redactor, assignment, hash, spliced};
use crate::json::{Cursor, Json};

pub(super) fn is_document(text: &str) -> bool {
    text.trim_start().starts_with(['{', '[']) && Json::checked(text.as_bytes()).is_some()
}

impl Redactor {
    /// `document` is valid JSON. It is scanned flat, so its depth is no concern.
    pub(super) fn redacted_json(&mut self, document: &str, level: u8) -> Option<String> {
        let mut edits = Vec::new();
        // The last string or number, and the last value of a member called `name`.
        let (mut previous, mut named) = (Cow::from(""), Cow::from(""));
        // The name of the array that is being read.
        let mut list = Cow::from("");
        let mut done = 0;
        while let Some(gap) = document[done..].find(|c: char| matches!(c, '"' | '-' | '0'..='9')) {
            let start = done + gap;
            let token = Cursor::new(&document.as_bytes()[start..]).value();
            let between = document[done..start].trim();
            let is_member = between == ":";
            if between != "," {
                let opens = between.strip_prefix(':').is_some_and(|rest| rest.trim() == "[");
                list = if opens { previous.clone() } else { "".into() };
            }
            done = start + token.bytes().len().max(1);
            let text = token.text().unwrap_or(document[start..done].into());
            let name = match previous.as_ref() {
                "value" | "Value" if is_member => named.as_ref(),
                key if is_member || (key.starts_with("--") && !text.starts_with('-')) => key,
                _ if mentions_credential(&list) && is_random(&text) && !is_digest_or_id(&text) => {
                    &list
                }
                _ => "",
            };
            if let Some(redacted) = self.redacted_member(name, &text, level) {
                edits.push((start..done, serde_json::Value::from(redacted).to_string()));
            }
            if is_member && matches!(previous.as_ref(), "name" | "Name" | "key" | "Key") {
                named = text.clone();
            }
            previous = text;
        }
        spliced(document, edits)
    }

    fn redacted_member(&mut self, name: &str, value: &str, level: u8) -> Option<String> {
        if name.is_empty() {
            return self.redacted(value, level);
        }
        let headers = ["cookie", "set-cookie", "authorization", "proxy-authorization"];
        if headers.iter().any(|header| header.eq_ignore_ascii_case(name))
            && value.contains([' ', '='])
        {
            let header = self.redacted(&format!("{name}: {value}"), level)?;
            return header.get(name.len() + 2..).map(str::to_owned);
        }
        if Name::parse(name).is_some_and(|name| assignment::is_secret_literal(&name, value)) {
            self.echoes.keep([value]);
            self.hidden.insert(hash(value));
            return Some(MARK.to_owned());
        }
        self.redacted(value, level)
    }
}
