//! A program's output, kept within bounds while it is read.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anstream::adapter::StripBytes;

const LIVE_WINDOW: Duration = Duration::from_millis(100);
const LIVE_BYTES_PER_WINDOW: usize = 16 << 10;
const LIVE_BYTES: usize = 512 << 10;

/// The start and the end of a stream; errors tend to come last.
pub struct HeadAndTail {
    limit: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    omitted: usize,
}

impl HeadAndTail {
    pub fn new(limit: usize) -> Self {
        Self { limit, head: Vec::new(), tail: VecDeque::new(), omitted: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(self.limit / 3 - self.head.len()));
        self.head.extend(head);
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(self.limit - self.limit / 3);
        self.tail.drain(..excess);
        self.omitted += excess;
    }

    pub fn into_text(mut self) -> String {
        if self.omitted > 0 {
            self.head.extend(format!("\n[{} bytes omitted]\n", self.omitted).bytes());
        }
        self.head.extend(self.tail);
        String::from_utf8_lossy(&self.head).into_owned()
    }
}

/// About `limit` bytes from the start and the end of `text`.
pub fn bounded(text: &str, limit: usize) -> String {
    let mut kept = HeadAndTail::new(limit);
    kept.push(text.as_bytes());
    kept.into_text()
}

/// `text` without escape sequences or control characters other than white space.
pub fn printable(text: &str) -> String {
    let stripped = anstream::adapter::strip_str(text).to_string();
    // Terminals obey these one-character forms of the sequences too.
    let is_c1 = |c| matches!(c, '\u{80}'..='\u{9f}');
    if stripped.contains(is_c1) { stripped.replace(is_c1, "") } else { stripped }
}

/// Spells out the characters that could make one text look like another.
pub fn visible(text: &str) -> String {
    let hidden = |c: char| {
        c.is_control() && c != '\n' && c != '\t'
            || matches!(c, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars().map(|c| if hidden(c) { c.escape_unicode().to_string() } else { c.to_string() }).collect()
}

/// Picks as much output for the user's screen as an editor can draw.
pub struct Feed {
    escapes: StripBytes,
    decoder: encoding_rs::Decoder,
    window: Instant,
    in_window: usize,
    sent: usize,
}

impl Default for Feed {
    fn default() -> Self {
        let decoder = encoding_rs::UTF_8.new_decoder_without_bom_handling();
        Self { escapes: StripBytes::new(), decoder, window: Instant::now(), in_window: 0, sent: 0 }
    }
}

impl Feed {
    pub fn push(&mut self, bytes: &[u8]) -> Option<String> {
        if self.window.elapsed() > LIVE_WINDOW && self.sent < LIVE_BYTES {
            (self.window, self.in_window) = (Instant::now(), 0);
        }
        let room = LIVE_BYTES_PER_WINDOW.checked_sub(self.in_window)?;
        let shown = &bytes[..bytes.len().min(room)];
        self.in_window += bytes.len();
        self.sent += shown.len();
        let shown: Vec<u8> = self.escapes.strip_next(shown).flatten().copied().collect();
        let mut text = String::with_capacity(self.decoder.max_utf8_buffer_length(shown.len())?);
        _ = self.decoder.decode_to_string(&shown, &mut text, false);
        if bytes.len() > room {
            text += "\n[…]\n";
        }
        Some(text.replace("\r\n", "\n"))
    }
}

/// `text` as a Markdown code block that nothing in it can end.
pub fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}
