//! Files of lines that are appended to and read from the end.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result};

/// Appends a line, first ending one that a crash or a full disk left torn.
pub fn append(path: &Path, line: &str) -> Result<()> {
    let mut file = crate::private::open(path)?;
    let mut last = [b'\n'];
    if file.seek(SeekFrom::End(-1)).is_ok() {
        file.read_exact(&mut last)?;
    }
    let separator = if last == [b'\n'] { "" } else { "\n" };
    let written = file.write_all(format!("{separator}{line}\n").as_bytes());
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// Replaces a line with one of the same length.
pub fn overwrite(path: &Path, offset: u64, line: &str) -> Result<()> {
    let mut file = File::options().write(true).open(path)?;
    file.seek(SeekFrom::Start(offset))?;
    file.write_all(line.as_bytes()).with_context(|| format!("cannot write {}", path.display()))
}

/// A file's lines that are not blank, last first, each with its offset.
pub struct Backwards {
    file: Option<File>,
    /// The bytes from `start` up to the last line given.
    pending: Vec<u8>,
    start: u64,
}

impl Backwards {
    /// Starts from offset `end`, or the file's end. A missing file has no lines.
    pub fn new(path: &Path, end: Option<u64>) -> Result<Self> {
        let file = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            opened => Some(opened.with_context(|| format!("cannot open {}", path.display()))?),
        };
        let length = file.as_ref().map_or(Ok(0), |file| file.metadata().map(|metadata| metadata.len()))?;
        Ok(Self { file, pending: Vec::new(), start: end.unwrap_or(length).min(length) })
    }

    pub fn previous(&mut self) -> Result<Option<(u64, Vec<u8>)>> {
        let Some(file) = &mut self.file else { return Ok(None) };
        loop {
            // A power cut can leave NULs in front of a whole line.
            let boundary = memchr::memrchr2(b'\n', 0, &self.pending);
            if boundary.is_none() && self.start > 0 {
                let size = self.start.min(self.pending.len().max(32 << 10) as u64);
                self.start -= size;
                let mut chunk = vec![0; size as usize];
                file.seek(SeekFrom::Start(self.start))?;
                file.read_exact(&mut chunk)?;
                self.pending.splice(..0, chunk);
                continue;
            }
            let at = boundary.map_or(0, |boundary| boundary + 1);
            let line = self.pending[at..].to_vec();
            self.pending.truncate(boundary.unwrap_or(0));
            if !line.trim_ascii().is_empty() {
                return Ok(Some((self.start + at as u64, line)));
            } else if boundary.is_none() {
                return Ok(None);
            }
        }
    }
}
