//! Keeps provider keys out of everything that is stored, shown or sent to a model.

use std::borrow::Cow;
use std::ffi::OsString;

use parking_lot::RwLock;

pub const MASK: &str = "[key hidden by Margent]";
/// A shorter key would match ordinary text.
const SHORTEST_KEY: usize = 16;

#[derive(Default)]
pub struct Mask(RwLock<Vec<String>>);

impl Mask {
    pub fn learn(&self, key: &str) {
        let (key, mut keys) = (key.trim(), self.0.write());
        if key.chars().count() >= SHORTEST_KEY && !keys.iter().any(|known| known == key) {
            let in_json = serde_json::Value::from(key).to_string();
            keys.extend([key, &in_json[1..in_json.len() - 1]].map(str::to_owned));
            keys.sort_by_key(|key| std::cmp::Reverse(key.len()));
            keys.dedup();
        }
    }

    /// Works on plain text and on JSON.
    pub fn hide<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let keys = self.0.read();
        keys.iter().fold(
            text.into(),
            |text, key| if text.contains(key) { text.replace(key, MASK).into() } else { text },
        )
    }

    /// The environment variables that hold a key, under any name.
    pub fn variables(&self) -> Vec<OsString> {
        let holds_key = |value: &OsString| matches!(self.hide(&value.to_string_lossy()), Cow::Owned(_));
        std::env::vars_os().filter(|(_, value)| holds_key(value)).map(|(name, _)| name).collect()
    }
}
