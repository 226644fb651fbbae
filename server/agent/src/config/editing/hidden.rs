//! Keeping the secrets in a settings file from whoever edits it.

use std::borrow::Cow;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::mask::Mask;

const MARKER: &str = "$hidden";
const TELLING_WORDS: [&str; 6] = ["key", "token", "secret", "passw", "auth", "credential"];

pub struct Secrets<'a> {
    mask: &'a Mask,
    schema: String,
}

/// Where a value stands.
#[derive(Clone, Default)]
struct Place {
    pointer: String,
    /// Whatever is here counts as secret.
    guarded: bool,
}

impl<'a> Secrets<'a> {
    pub fn new(mask: &'a Mask, schema: &Value) -> Self {
        Self { mask, schema: schema.to_string() }
    }

    pub fn hide(&self, value: &Value) -> Value {
        let hide = |value: &Value, place: &Place| {
            Ok(self.is_secret(value, place).then(|| json!({MARKER: place.pointer})))
        };
        self.map(value, Place::default(), &hide).unwrap_or_default()
    }

    /// A secret goes back only where it will be hidden again.
    pub fn restore(&self, value: &Value, stored: &Value) -> Result<Value> {
        self.map(value, Place::default(), &|value, place| {
            let restore = |pointer: &Value| {
                let secret = pointer.as_str().and_then(|pointer| stored.pointer(pointer));
                let secret = secret.filter(|secret| self.is_secret(secret, place)).cloned();
                secret.with_context(|| {
                    format!("{}: a stored secret cannot move here; type it again", place.pointer)
                })
            };
            value.get(MARKER).map(restore).transpose()
        })
    }

    fn map(
        &self,
        value: &Value,
        place: Place,
        replace: &dyn Fn(&Value, &Place) -> Result<Option<Value>>,
    ) -> Result<Value> {
        if let Some(replaced) = replace(value, &place)? {
            return Ok(replaced);
        }
        let within = |step: &str, guards: bool| Place {
            pointer: format!("{}/{}", place.pointer, step.replace('~', "~0").replace('/', "~1")),
            guarded: place.guarded || guards,
        };
        Ok(match value {
            Value::Object(fields) => {
                let field = |(key, value): (&String, &Value)| {
                    let is_named =
                        place.pointer == "/mcpServers" || self.schema.contains(&format!("\"{key}\":"));
                    let guards =
                        !is_named || ["api_key", "clientSecret", "headers", "env"].contains(&key.as_str());
                    Ok((key.clone(), self.map(value, within(key, guards), replace)?))
                };
                Value::Object(fields.iter().map(field).collect::<Result<_>>()?)
            }
            Value::Array(items) => {
                let is_flag =
                    |item: &Value| item.as_str().is_some_and(|word| word.starts_with('-') && tells(word));
                let item = |(index, item)| {
                    self.map(
                        item,
                        within(&format!("{index}"), index > 0 && is_flag(&items[index - 1])),
                        replace,
                    )
                };
                items.iter().enumerate().map(item).collect::<Result<_>>()?
            }
            other => other.clone(),
        })
    }

    fn is_secret(&self, value: &Value, place: &Place) -> bool {
        let Some(text) = value.as_str() else {
            return value.is_number() && place.pointer.ends_with("/api_key");
        };
        let only_a_variable =
            text.trim_start_matches("Bearer ").strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
        let in_url = reqwest::Url::parse(text)
            .is_ok_and(|url| url.has_host() && (url.authority().contains('@') || url.query().is_some()));
        let assigned = text.split_once(['=', ':']).is_some_and(|(name, _)| tells(name));
        let is_random = |run: &str| run.len() >= 16 && run.contains(|c: char| c.is_ascii_digit());
        let random = text.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random);
        let known = matches!(self.mask.hide(text), Cow::Owned(_));
        !text.is_empty()
            && only_a_variable.is_none_or(|name| name.contains([':', '}']))
            && (place.guarded || in_url || assigned || random || known)
    }
}

fn tells(name: &str) -> bool {
    TELLING_WORDS.iter().any(|word| name.to_lowercase().contains(word))
}

/// serde's errors quote the string that they refuse.
pub fn without_quotes(cause: &str) -> String {
    match cause.split_once("string \"").and_then(|(before, rest)| Some((before, rest.rsplit_once('"')?.1))) {
        Some((before, after)) => format!("{before}a string{after}"),
        None => cause.to_owned(),
    }
}
