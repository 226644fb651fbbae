//! Keeping the secrets in a settings file from whoever edits it.

use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;
use serde_json::{Value, json};

use crate::mask::Mask;

const MARKER: &str = "$hidden";
const GUARDING_KEYS: [&str; 5] = ["api_key", "api_key_command", "clientSecret", "headers", "env"];

/// A flag or name that is about to be given a secret, or a URL with a user or a query.
static TELLING: LazyLock<Regex> = LazyLock::new(|| {
    let words = "(?i-u:key|token|secret|passw|pwd|auth|credential)[A-Za-z_-]*";
    Regex::new(&format!(r#"{words}["']? *[=:]|(^| )-[A-Za-z_-]*{words} |://[^ ]*[@?]"#)).expect("it is valid")
});

pub struct Secrets<'a> {
    mask: &'a Mask,
    schema: String,
    /// What has been hidden or restored so far.
    found: RefCell<Vec<String>>,
}

/// Where a value stands.
#[derive(Default)]
struct Place {
    pointer: String,
    /// As errors name it: `models[0].api_key`.
    name: String,
    /// Whatever is here counts as secret.
    guarded: bool,
}

impl<'a> Secrets<'a> {
    pub fn new(mask: &'a Mask, schema: &Value) -> Self {
        Self { mask, schema: schema.to_string(), found: RefCell::default() }
    }

    /// `None` if a secret is part of a key's name, as when a colon lacks its space.
    pub fn hide(&self, value: &Value) -> Option<Value> {
        let hide = |value: &Value, place: &Place| {
            let mut keys = value.as_object().into_iter().flat_map(|fields| fields.keys());
            anyhow::ensure!(!keys.any(|key| is_random(key) || TELLING.is_match(key)));
            Ok(self.is_secret(value, place).then(|| json!({MARKER: place.pointer})))
        };
        self.map(value, Place::default(), &hide).ok()
    }

    /// A secret goes back only where it will be hidden again.
    pub fn restore(&self, value: &Value, stored: &Value) -> Result<Value> {
        self.map(value, Place::default(), &|value, place| {
            let restore = |pointer: &Value| {
                let secret = pointer.as_str().and_then(|pointer| stored.pointer(pointer));
                let secret = secret.filter(|secret| self.is_secret(secret, place)).cloned();
                secret.with_context(|| {
                    format!("{}: a stored secret cannot move here; type it again", place.name)
                })
            };
            value.get(MARKER).map(restore).transpose()
        })
    }

    pub fn all_in(&self, value: &Value) -> Vec<String> {
        let earlier = self.found.borrow().len();
        self.hide(value);
        self.found.borrow()[earlier..].to_vec()
    }

    /// An error may quote what it refuses.
    pub fn scrub(&self, error: &anyhow::Error) -> String {
        let found = self.found.borrow();
        let long_enough = found.iter().filter(|secret| secret.len() >= 6);
        let text = long_enough.fold(self.mask.hide(&format!("{error:#}")).into_owned(), |text, secret| {
            text.replace(secret, "…")
        });
        ["`", "\""].iter().fold(text, |text, quote| {
            let quoted = |(index, part)| {
                if index % 2 == 1 && (is_random(part) || TELLING.is_match(part)) { "…" } else { part }
            };
            text.split(quote).enumerate().map(quoted).collect::<Vec<_>>().join(quote)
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
            name: match value {
                Value::Array(_) => format!("{}[{step}]", place.name),
                _ => format!("{}.{step}", place.name).trim_start_matches('.').into(),
            },
            guarded: place.guarded || guards,
        };
        Ok(match value {
            Value::Object(fields) => {
                let field = |(key, value): (&String, &Value)| {
                    let is_named =
                        place.pointer == "/mcpServers" || self.schema.contains(&format!("\"{key}\":"));
                    let guards = !is_named || GUARDING_KEYS.contains(&key.as_str());
                    Ok((key.clone(), self.map(value, within(key, guards), replace)?))
                };
                Value::Object(fields.iter().map(field).collect::<Result<_>>()?)
            }
            Value::Array(items) => {
                let is_flag = |item: &Value| {
                    item.as_str()
                        .is_some_and(|word| !word.contains('=') && TELLING.is_match(&format!("{word} ")))
                };
                let guards = |index: usize| {
                    place.pointer.ends_with("/args") && items[..index].last().is_some_and(is_flag)
                };
                let item =
                    |(index, item)| self.map(item, within(&format!("{index}"), guards(index)), replace);
                items.iter().enumerate().map(item).collect::<Result<_>>()?
            }
            other => other.clone(),
        })
    }

    fn is_secret(&self, value: &Value, place: &Place) -> bool {
        let Some(text) = value.as_str().filter(|text| !text.is_empty()) else { return false };
        let variable =
            text.trim_start_matches("Bearer ").strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
        let telling = !place.pointer.starts_with("/permissions/") && TELLING.is_match(text);
        let secret = variable.is_none_or(|name| name.contains([':', '}']))
            && (place.guarded || telling || is_random(text) || matches!(self.mask.hide(text), Cow::Owned(_)));
        self.found.borrow_mut().extend(secret.then(|| text.to_owned()));
        secret
    }
}

/// It holds a long run of letters and digits, or a UUID.
fn is_random(text: &str) -> bool {
    let has_run = |is_part: fn(char) -> bool, length| {
        text.split(|c| !is_part(c))
            .any(|run| run.len() >= length && run.contains(|c: char| c.is_ascii_digit()))
    };
    has_run(|c| c.is_ascii_alphanumeric(), 16) || has_run(|c| c.is_ascii_hexdigit() || c == '-', 32)
}
