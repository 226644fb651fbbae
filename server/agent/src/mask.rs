//! Keeps provider keys out of everything that is stored, shown or sent to a model.

use std::borrow::Cow;
use std::ffi::OsString;

use margent_workspace::anchor::hash;
use parking_lot::RwLock;

/// How every mask ends.
pub const MASK: &str = " hidden by Margent]";
/// A shorter key would match ordinary text.
const SHORTEST_KEY: usize = 16;

/// Each key with its mask, longest first. The mask tells keys apart, so an undo can put one back.
#[derive(Default)]
pub struct Mask(RwLock<Vec<(String, String)>>);

impl Mask {
    pub fn learn(&self, key: &str) {
        let in_json = serde_json::Value::from(key.trim()).to_string();
        let mut keys = self.0.write();
        for key in [key.trim(), &in_json[1..in_json.len() - 1]] {
            if key.chars().count() >= SHORTEST_KEY && !keys.iter().any(|(known, _)| known == key) {
                keys.push((key.to_owned(), format!("[key {:04x}{MASK}", hash(key) as u16)));
            }
        }
        keys.sort_by_key(|(key, _)| std::cmp::Reverse(key.len()));
    }

    /// Works on plain text and on JSON.
    pub fn hide<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let keys = self.0.read();
        keys.iter().fold(
            text.into(),
            |text, (key, mask)| if text.contains(key) { text.replace(key, mask).into() } else { text },
        )
    }

    /// Also hides the start or the end of a key that was cut in two when a result was shortened.
    pub fn hide_pieces(&self, text: &str) -> String {
        let mut text = self.hide(text).into_owned();
        for (key, _) in self.0.read().iter().filter(|(key, _)| key.is_ascii()) {
            let (start, end) = (&key[..SHORTEST_KEY], &key[key.len() - SHORTEST_KEY..]);
            if text.contains(start) || text.contains(end) {
                let pieces = (SHORTEST_KEY..key.len())
                    .rev()
                    .flat_map(|length| [&key[..length], &key[key.len() - length..]]);
                text = pieces.fold(text, |text, piece| text.replace(piece, &format!("[key piece{MASK}")));
            }
        }
        text
    }

    pub fn reveal(&self, text: String) -> String {
        self.0.read().iter().fold(text, |text, (key, mask)| text.replace(mask, key)).replace('\0', "")
    }

    /// Hides keys in a stream. An end that may be the start of one waits in `held` for the rest.
    pub fn hide_next(&self, held: &mut String, more: &str) -> String {
        let mut text = self.hide(&(std::mem::take(held) + more)).into_owned();
        let keys = self.0.read();
        let earliest =
            text.ceil_char_boundary(text.len().saturating_sub(keys.first().map_or(0, |(key, _)| key.len())));
        let mut starts = text[earliest..].char_indices().map(|(at, _)| earliest + at);
        if let Some(start) = starts.find(|&at| keys.iter().any(|(key, _)| key.starts_with(&text[at..]))) {
            *held = text.split_off(start);
        }
        text
    }

    /// The environment variables that hold a key, under any name.
    pub fn variables(&self) -> Vec<OsString> {
        let holds_key = |value: &OsString| matches!(self.hide(&value.to_string_lossy()), Cow::Owned(_));
        std::env::vars_os().filter(|(_, value)| holds_key(value)).map(|(name, _)| name).collect()
    }
}

/// Marks a mask that is a file's own text, so that [`Mask::reveal`] does not take it for a key. No text file holds a NUL.
pub fn escape(text: &str) -> String {
    text.replace(MASK, &format!("\0{MASK}"))
}
