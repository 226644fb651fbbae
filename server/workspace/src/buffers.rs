//! Mirrors of the editor's open buffers.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use lsp_types::{Position, TextDocumentContentChangeEvent, TextEdit, Url};
use parking_lot::Mutex;
use ropey::Rope;
use tokio::sync::Notify;

use crate::{diff, disk, encoding};

/// What a position's `character` counts.
#[derive(Clone, Copy, Debug, Default)]
pub enum Units {
    Utf8,
    #[default]
    Utf16,
    Utf32,
}

impl Units {
    /// By LSP's name for them.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "utf-8" => Some(Self::Utf8),
            "utf-16" => Some(Self::Utf16),
            "utf-32" => Some(Self::Utf32),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Buffers {
    units: Units,
    lf_only: bool,
    open: Mutex<HashMap<Url, Buffer>>,
    changed: Notify,
}

/// One version of a buffer. Cloning is cheap.
#[derive(Clone)]
pub struct Buffer {
    pub uri: Url,
    pub path: PathBuf,
    pub version: i32,
    pub dirty: bool,
    rope: Rope,
    units: Units,
    /// The rope counts a lone CR as a line break and this client does not, so lines are found by scanning.
    scan_lines: bool,
}

impl Buffers {
    pub fn new(units: Units, lf_only: bool) -> Self {
        Self { units, lf_only, ..Self::default() }
    }

    pub fn open(&self, uri: Url, version: i32, text: &str) {
        let Some(path) = crate::editor::path_of(uri.as_str()) else {
            return;
        };
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let dirty = match disk::read_plain(&path) {
            Ok(Some(saved)) => saved != encoding::plain(text),
            _ => !text.trim().is_empty(),
        };
        let (rope, scan_lines) = (Rope::from_str(text), self.lf_only && text.contains('\r'));
        let buffer = Buffer { uri: uri.clone(), path, version, dirty, rope, units: self.units, scan_lines };
        self.open.lock().insert(uri, buffer);
        self.changed.notify_waiters();
    }

    pub fn change(&self, uri: &Url, version: i32, changes: &[TextDocumentContentChangeEvent]) {
        if let Some(buffer) = self.open.lock().get_mut(uri) {
            for change in changes {
                buffer.replace(change.range, &change.text);
                buffer.scan_lines |= self.lf_only && change.text.contains('\r');
            }
            (buffer.version, buffer.dirty) = (version, true);
        }
        self.changed.notify_waiters();
    }

    pub fn set_dirty(&self, uri: &Url, dirty: bool) {
        if let Some(buffer) = self.open.lock().get_mut(uri) {
            buffer.dirty = dirty;
        }
    }

    pub fn close(&self, uri: &Url) {
        self.open.lock().remove(uri);
        self.changed.notify_waiters();
    }

    /// The buffer on a real path; if it is open under several names, the one with unsaved work.
    pub fn get(&self, path: &Path) -> Option<Buffer> {
        let open = self.open.lock();
        open.values().filter(|buffer| buffer.path == path).max_by_key(|buffer| buffer.dirty).cloned()
    }

    /// The open files, with their versions.
    pub fn versions(&self) -> std::collections::BTreeMap<PathBuf, i32> {
        self.open.lock().values().map(|buffer| (buffer.path.clone(), buffer.version)).collect()
    }

    pub fn dirty(&self) -> Vec<Buffer> {
        self.open.lock().values().filter(|buffer| buffer.dirty).cloned().collect()
    }

    /// Waits for the version that follows `buffer`. `None` if it was closed instead.
    pub async fn after(&self, buffer: &Buffer) -> Option<Buffer> {
        loop {
            let changed = self.changed.notified();
            match self.open.lock().get(&buffer.uri) {
                Some(same) if same.version == buffer.version => {}
                other => return other.cloned(),
            }
            changed.await;
        }
    }
}

impl Buffer {
    fn detached(raw: &str, units: Units, scan_lines: bool) -> Self {
        let uri = Url::parse("untitled:").expect("it is a valid URL");
        Self { uri, path: PathBuf::new(), version: 0, dirty: false, rope: raw.into(), units, scan_lines }
    }

    pub fn text(&self) -> String {
        encoding::plain(&self.rope.to_string()).into_owned()
    }

    /// The smallest edits that turn this buffer into `text`, in the buffer's own line endings.
    pub fn edits_to(&self, text: &str) -> Vec<TextEdit> {
        let raw = self.rope.to_string();
        let target = encoding::restore_endings(&raw, text);
        let (old, new) = (line_starts(&raw), line_starts(&target));
        let mut edits = Vec::new();
        for hunk in diff::hunks(&raw, &target) {
            // Editing line by line keeps the marks on each.
            let parts = match hunk.old.len() == hunk.new.len() {
                true => hunk.old.zip(hunk.new).map(|(old, new)| (old..old + 1, new..new + 1)).collect(),
                false => vec![(hunk.old, hunk.new)],
            };
            for (from, to) in parts {
                let (range, new_text) =
                    narrow(&raw, old[from.start]..old[from.end], &target[new[to.start]..new[to.end]]);
                let range =
                    lsp_types::Range::new(self.position(range.start, &old), self.position(range.end, &old));
                edits.push(TextEdit::new(range, new_text.to_owned()));
            }
        }
        edits
    }

    fn replace(&mut self, range: Option<lsp_types::Range>, text: &str) {
        let Some(range) = range else { return self.rope = Rope::from_str(text) };
        let start = self.char_at(range.start);
        self.rope.remove(start..self.char_at(range.end).max(start));
        self.rope.insert(start, text);
    }

    fn line_start(&self, line: usize) -> usize {
        if !self.scan_lines {
            return self.rope.line_to_char(line.min(self.rope.len_lines()));
        }
        let after_breaks = self.rope.chars().enumerate().filter(|(_, c)| *c == '\n').map(|(at, _)| at + 1);
        [0].into_iter().chain(after_breaks).nth(line).unwrap_or(self.rope.len_chars())
    }

    /// As LSP says, a column past the end of its line means the end of that line.
    fn char_at(&self, position: Position) -> usize {
        let (rope, line, column) = (&self.rope, position.line as usize, position.character as usize);
        let (start, mut end) = (self.line_start(line), self.line_start(line + 1));
        for ending in if self.scan_lines { &['\n'][..] } else { &['\n', '\r'] } {
            end -= usize::from(end > start && rope.char(end - 1) == *ending);
        }
        let content = rope.slice(start..end);
        start
            + match self.units {
                Units::Utf8 => content.byte_to_char(column.min(content.len_bytes())),
                Units::Utf16 => content.utf16_cu_to_char(column.min(content.len_utf16_cu())),
                Units::Utf32 => column.min(content.len_chars()),
            }
    }

    fn position(&self, byte: usize, lf_starts: &[usize]) -> Position {
        let (line, start) = if self.scan_lines {
            let starts_line = |&start: &usize| start == 0 || self.rope.byte(start - 1) == b'\n';
            let line = lf_starts.partition_point(|start| *start <= byte && starts_line(start)) - 1;
            (line, lf_starts[line])
        } else {
            let line = self.rope.byte_to_line(byte);
            (line, self.rope.line_to_byte(line))
        };
        let before = self.rope.byte_slice(start..byte);
        let column = match self.units {
            Units::Utf8 => before.len_bytes(),
            Units::Utf16 => before.len_utf16_cu(),
            Units::Utf32 => before.len_chars(),
        };
        Position::new(line as u32, column as u32)
    }
}

/// Plain `text` after LSP's edits, which all refer to it as it is, and what each replaced. `None` if they overlap.
pub fn apply_edits(text: &str, mut edits: Vec<TextEdit>, units: Units) -> Option<(String, Vec<String>)> {
    let (mut buffer, mut replaced, mut limit) =
        (Buffer::detached(text, units, false), Vec::new(), usize::MAX);
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    edits.dedup();
    let original = buffer.clone();
    for TextEdit { range, new_text } in edits.into_iter().rev() {
        let (start, end) = (original.char_at(range.start), original.char_at(range.end));
        if start > end || end > std::mem::replace(&mut limit, start) {
            return None;
        }
        replaced.push(original.rope.slice(start..end).to_string());
        buffer.rope.remove(start..end);
        buffer.rope.insert(start, &new_text);
    }
    Some((buffer.text(), replaced))
}

/// The offset of each line, then the text's length.
pub(crate) fn line_starts(text: &str) -> Vec<usize> {
    let ends = text.split_inclusive('\n').scan(0, |at, line| {
        *at += line.len();
        Some(*at)
    });
    [0].into_iter().chain(ends).collect()
}

/// Drops what a replacement shares with the replaced text at either end, without parting CR from LF.
fn narrow<'a>(raw: &str, range: Range<usize>, new: &'a str) -> (Range<usize>, &'a str) {
    fn shared(pairs: impl Iterator<Item = (char, char)>) -> usize {
        pairs.take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
    }
    let splits_crlf = |at: usize| raw[..at].ends_with('\r') && raw[at..].starts_with('\n');
    let old = &raw[range.clone()];
    let mut head = shared(old.chars().zip(new.chars()));
    head -= usize::from(head > 0 && splits_crlf(range.start + head));
    let mut tail = shared(old[head..].chars().rev().zip(new[head..].chars().rev()));
    tail -= usize::from(tail > 0 && splits_crlf(range.end - tail));
    (range.start + head..range.end - tail, &new[head..new.len() - tail])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::diff::tests::{seeded, text};

    #[test]
    fn positions_count_as_the_client_does() {
        let typed = |units, scan_lines, line, column| {
            let (mut buffer, at) =
                (Buffer::detached("𝄞a\rb\nc", units, scan_lines), Position::new(line, column));
            buffer.replace(Some(lsp_types::Range::new(at, at)), "!");
            buffer.text()
        };
        assert_eq!(typed(Units::Utf16, false, 0, 2), "𝄞!a\rb\nc");
        assert_eq!(typed(Units::Utf8, false, 0, 99), "𝄞a!\rb\nc");
        assert_eq!(typed(Units::Utf32, false, 1, 0), "𝄞a\r!b\nc");
        assert_eq!(typed(Units::Utf8, true, 1, 0), "𝄞a\rb\n!c");
        assert_eq!(typed(Units::Utf16, false, 9, 9), "𝄞a\rb\nc!");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn edits_reach_the_target(raw in "((a|é𝄞|a\rb|)\r?\n){0,8}a?", new in text(), units in 0..3usize, scan: bool) {
            let mut buffer = Buffer::detached(&raw, [Units::Utf8, Units::Utf16, Units::Utf32][units], scan);
            for edit in buffer.edits_to(&new).into_iter().rev() {
                buffer.replace(Some(edit.range), &edit.new_text);
            }
            prop_assert_eq!(buffer.text(), new);
        }
    }
}
