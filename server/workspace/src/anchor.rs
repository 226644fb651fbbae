//! Lines as the model sees them: `12#ab|text`.

use std::fmt::{self, Write};
use std::hash::Hasher;
use std::ops::Range;
use std::str::FromStr;

use anyhow::{Context, Error, Result};

/// A longer line is cut, and so cannot be replaced by its anchor.
pub const MAX_LINE_BYTES: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Anchor {
    /// From 0.
    pub line: usize,
    tag: [u8; 2],
}

/// Sessions store these, so it must stay FNV-1a.
pub fn hash(text: &str) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(text.as_bytes());
    hasher.finish()
}

impl Anchor {
    pub fn of(line: usize, text: &str) -> Self {
        let hash = hash(text.strip_suffix('\n').unwrap_or(text));
        Self { line, tag: [b'a' + (hash % 26) as u8, b'a' + (hash / 26 % 26) as u8] }
    }
}

impl fmt::Display for Anchor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}#{}{}", self.line + 1, self.tag[0] as char, self.tag[1] as char)
    }
}

impl FromStr for Anchor {
    type Err = Error;

    /// Models often quote the whole line, so anything from `|` on is ignored.
    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (number, tag) = text.split('|').next()?.trim().split_once('#')?;
            let tag: [u8; 2] = tag.as_bytes().try_into().ok()?;
            let line = number.parse::<u32>().ok()?.checked_sub(1)? as usize;
            tag.iter().all(u8::is_ascii_lowercase).then_some(Self { line, tag })
        };
        parse()
            .with_context(|| format!("{text:?} is not an anchor. Copy one, such as 12#ab, from read_file."))
    }
}

/// Anchored lines on their way to the model, up to a size.
pub struct Listing {
    pub text: String,
    /// The lines that are in `text` whole.
    pub shown: Vec<Range<usize>>,
    limit: usize,
}

impl Listing {
    pub fn new(limit: usize) -> Self {
        Self { text: String::new(), shown: Vec::new(), limit }
    }

    /// False, adding nothing, once the listing is full.
    pub fn push(&mut self, mark: &str, index: usize, line: &str) -> bool {
        if self.text.len() >= self.limit {
            return false;
        }
        let body = line.strip_suffix('\n').unwrap_or(line);
        _ = write!(self.text, "{mark}{}|{}", Anchor::of(index, body), crate::clip(body, MAX_LINE_BYTES));
        match self.shown.last_mut() {
            _ if body.len() > MAX_LINE_BYTES => {
                _ = write!(self.text, " [line cut; it has {} bytes]", body.len())
            }
            Some(last) if last.end == index => last.end += 1,
            _ => self.shown.push(index..index + 1),
        }
        self.text.push('\n');
        true
    }

    /// Lists each of the ordered `regions` with two lines around it, and `>>>` where `marked`.
    pub fn regions(&mut self, lines: &[&str], regions: &[Range<usize>], marked: impl Fn(usize) -> bool) {
        let mut next = 0;
        for region in regions {
            let start = region.start.min(lines.len()).saturating_sub(2).max(next);
            if start > next && next > 0 {
                self.text += "…\n";
            }
            next = (region.end + 2).min(lines.len()).max(start);
            for (index, line) in lines.iter().enumerate().take(next).skip(start) {
                if !self.push(if marked(index) { ">>> " } else { "" }, index, line) {
                    _ = writeln!(self.text, "[The rest is left out; read on from line {}.]", index + 1);
                    return;
                }
            }
        }
    }
}
