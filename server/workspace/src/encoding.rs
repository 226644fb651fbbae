//! Between a file's bytes and plain text, without disturbing the bytes that an edit leaves alone.

use std::borrow::Cow;

use anyhow::{Result, bail, ensure};
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use serde::{Deserialize, Serialize};

use crate::diff;

/// A file's text, with its own line endings, and how it was stored.
#[derive(Clone, Debug, PartialEq)]
pub struct Decoded {
    pub raw: String,
    encoding: &'static Encoding,
    bom: bool,
    /// Encoding `raw` gives the file's bytes back.
    exact: bool,
}

/// How a file was stored, apart from its text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Form {
    encoding: String,
    bom: bool,
    pub(crate) mode: Option<u32>,
}

impl Form {
    pub(crate) fn is_utf8_with(&self, bom: &str) -> bool {
        self.empty_file().is_utf8() && self.bom != bom.is_empty()
    }

    pub(crate) fn empty_file(&self) -> Decoded {
        let encoding = Encoding::for_label(self.encoding.as_bytes()).unwrap_or(UTF_8);
        Decoded { raw: String::new(), encoding, bom: self.bom, exact: true }
    }
}

impl Decoded {
    pub(crate) fn is_utf8(&self) -> bool {
        self.encoding == UTF_8 && self.exact
    }

    pub(crate) fn form(&self, mode: Option<u32>) -> Form {
        Form { encoding: self.encoding.name().into(), bom: self.bom, mode }
    }

    pub fn utf8(raw: String) -> Self {
        Self { raw, encoding: UTF_8, bom: false, exact: true }
    }

    /// `None` for a binary file.
    pub fn new(bytes: Vec<u8>) -> Option<Self> {
        let marked = Encoding::for_bom(&bytes).map(|(encoding, _)| encoding);
        let decoded = match String::from_utf8(bytes) {
            Ok(text) if marked.is_none() => Self::utf8(text),
            other => {
                let bytes = other.map_or_else(|error| error.into_bytes(), String::into_bytes);
                let encoding = marked.unwrap_or_else(|| guess(&bytes));
                let raw = encoding.decode_with_bom_removal(&bytes).0.into_owned();
                let mut decoded = Self { raw, encoding, bom: marked.is_some(), exact: true };
                decoded.exact = decoded.bytes(&decoded.raw).is_ok_and(|again| again == bytes);
                decoded
            }
        };
        memchr::memchr(0, decoded.raw.as_bytes()).is_none().then_some(decoded)
    }

    /// The bytes of this file once its plain text is `text`, with its own line endings or those of `like`.
    pub fn encode(&self, text: &str, like: Option<&str>) -> Result<Vec<u8>> {
        let name = self.encoding.name();
        ensure!(self.exact, "it has bytes that do not round-trip through {name}, so an edit would damage it");
        self.bytes(&restore_endings(like.unwrap_or(&self.raw), text))
    }

    fn bytes(&self, raw: &str) -> Result<Vec<u8>> {
        let text = if self.bom { Cow::Owned(format!("\u{feff}{raw}")) } else { raw.into() };
        // encoding_rs decodes UTF-16 but will not encode it.
        if self.encoding == UTF_16LE || self.encoding == UTF_16BE {
            let order = if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            return Ok(text.encode_utf16().flat_map(order).collect());
        }
        let (bytes, _, lossy) = self.encoding.encode(&text);
        if lossy {
            let missing = text.chars().find(|c| self.encoding.encode(&c.to_string()).2).unwrap_or_default();
            bail!("its encoding, {}, cannot hold the character {missing:?}", self.encoding.name());
        }
        Ok(bytes.into_owned())
    }
}

fn guess(bytes: &[u8]) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    detector.guess(None, Utf8Detection::Deny)
}

/// `raw` with LF line endings.
pub fn plain(raw: &str) -> Cow<'_, str> {
    match memchr::memchr(b'\r', raw.as_bytes()) {
        Some(_) => raw.replace("\r\n", "\n").into(),
        None => raw.into(),
    }
}

/// `text` with the endings of `raw`: a kept line keeps its own, and a new line takes that of the
/// line it replaces or follows.
pub fn restore_endings<'a>(raw: &str, text: &'a str) -> Cow<'a, str> {
    if !raw.contains("\r\n") {
        return text.into();
    }
    let (old, new) = (diff::lines(raw), diff::lines(text));
    let last_ended = old.len() - if raw.ends_with('\n') { 1 } else { 2 };
    let mut restored = String::with_capacity(raw.len());
    let mut at = 0;
    for hunk in diff::hunks(&plain(raw), text) {
        restored.extend(old[at..hunk.old.start].iter().copied());
        for (offset, line) in new[hunk.new].iter().enumerate() {
            let model = (hunk.old.start + offset).min(hunk.old.end.saturating_sub(1)).min(last_ended);
            match line.strip_suffix('\n') {
                Some(body) if old[model].ends_with("\r\n") => restored.extend([body, "\r\n"]),
                _ => restored += line,
            }
        }
        at = hunk.old.end;
    }
    restored.extend(old[at..].iter().copied());
    restored.into()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::diff::tests::{seeded, text};

    fn edit(bytes: &[u8], from: &str, to: &str) -> Result<Vec<u8>> {
        let file = Decoded::new(bytes.to_vec()).unwrap();
        file.encode(&plain(&file.raw).replace(from, to), None)
    }

    #[test]
    fn only_the_edited_bytes_change() {
        assert_eq!(edit(b"a\r\nb\nc\r\n", "b", "B\nB").unwrap(), b"a\r\nB\nB\nc\r\n");
        assert_eq!(edit(b"a\r\nb", "b", "b\nc").unwrap(), b"a\r\nb\r\nc");
        assert_eq!(edit(b"\xef\xbb\xbfa\n", "a", "A").unwrap(), b"\xef\xbb\xbfA\n");
        assert_eq!(edit(b"\xa9 x\nb\n", "b", "B").unwrap(), b"\xa9 x\nB\n");
        assert_eq!(edit(b"\xff\xfea\0\n\0", "a", "é").unwrap(), b"\xff\xfe\xe9\0\n\0");
    }

    #[test]
    fn what_cannot_round_trip_is_refused() {
        assert!(edit(b"caf\xe9 cr\xe8me\n", "caf", "🙂").unwrap_err().to_string().contains('🙂'));
        assert!(edit(b"\xef\xbb\xbf\xff\na\n", "a", "b").unwrap_err().to_string().contains("round-trip"));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn restored_endings_hold_the_same_text(raw in "((a|b|)\r?\n){0,8}a?", new in text()) {
            prop_assert_eq!(plain(&restore_endings(&raw, &new)).into_owned(), new);
            prop_assert_eq!(restore_endings(&raw, &plain(&raw)).into_owned(), raw);
        }

        #[test]
        fn any_file_is_kept_or_refused(bytes in prop::collection::vec(any::<u8>(), 0..40)) {
            if let Some(file) = Decoded::new(bytes.clone()) && let Ok(again) = file.encode(&plain(&file.raw), None) {
                prop_assert_eq!(again, bytes);
            }
        }
    }
}
