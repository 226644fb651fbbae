//! One JSON Lines file a session, beside an index that lists them.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use margent_protocol::SessionInfo;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::lines::{self, Backwards};
use crate::{Entries, Entry, FORMAT, Lock, Store};

pub struct Jsonl {
    folder: PathBuf,
    /// The session, number and offset of the last record read, where the page before it ends.
    bookmark: Mutex<Option<(String, u64, u64)>>,
}

#[derive(Deserialize)]
struct Line<'a> {
    format: u32,
    number: u64,
    #[serde(borrow)]
    record: &'a RawValue,
}

impl Jsonl {
    pub fn open(sessions: &Path, workspace: &str) -> Self {
        Self::in_folder(sessions.join(crate::folder_name(workspace)))
    }

    pub fn in_folder(folder: PathBuf) -> Self {
        Self { folder, bookmark: Mutex::default() }
    }

    fn path(&self, session: &str) -> PathBuf {
        self.folder.join(format!("{session}.jsonl"))
    }
}

impl Store for Jsonl {
    fn list(&self, limit: usize) -> Result<Vec<SessionInfo>> {
        let mut index = Backwards::new(&self.folder.join("index"), None)?;
        let (mut sessions, mut listed) = (Vec::new(), HashSet::new());
        while sessions.len() < limit
            && let Some((_, line)) = index.previous()?
        {
            if let Ok(info) = serde_json::from_slice::<SessionInfo>(&line)
                && listed.insert(info.session_id.clone())
                && self.path(&info.session_id).exists()
            {
                sessions.push(info);
            }
        }
        sessions.sort_by_key(|info| std::cmp::Reverse(info.updated_at));
        Ok(sessions)
    }

    fn find(&self, prefix: &str) -> Result<Vec<String>> {
        let entries = match std::fs::read_dir(&self.folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?.flatten(),
        };
        let ids =
            entries.filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(".jsonl")?.to_owned()));
        Ok(ids.filter(|id| id.starts_with(prefix)).collect())
    }

    fn put(&self, info: &SessionInfo) -> Result<()> {
        crate::private::open(&self.path(&info.session_id))?;
        let (index, line) = (self.folder.join("index"), serde_json::to_string(info)?);
        // A long session would otherwise bury the others under its own entries.
        let is_ours = |last: &[u8]| {
            serde_json::from_slice::<SessionInfo>(last).is_ok_and(|last| last.session_id == info.session_id)
        };
        match Backwards::new(&index, None)?.previous()? {
            Some((offset, last)) if last.len() == line.len() && is_ours(&last) => {
                lines::overwrite(&index, offset, &line)
            }
            _ => lines::append(&index, &line),
        }
    }

    fn append(&self, session: &str, Entry { number, json }: &Entry) -> Result<()> {
        lines::append(
            &self.path(session),
            &format!(r#"{{"format":{FORMAT},"number":{number},"record":{json}}}"#),
        )
    }

    fn read(&self, session: &str, before: u64, limit: usize) -> Result<Entries> {
        let (path, mut bookmark) = (self.path(session), self.bookmark.lock());
        let end = bookmark.take().filter(|(id, number, _)| id == session && *number >= before);
        let mut lines = Backwards::new(&path, end.map(|(_, _, offset)| offset))?;
        let mut read = Entries::default();
        while read.entries.len() < limit
            && let Some((offset, line)) = lines.previous()?
        {
            match serde_json::from_slice(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line)) {
                Ok(Line { format, number, record }) if number < before => {
                    crate::check_format(format).with_context(|| format!("cannot read {}", path.display()))?;
                    read.entries.push(Entry { number, json: record.get().to_owned() });
                    *bookmark = Some((session.to_owned(), number, offset));
                }
                Ok(_) => {}
                Err(error) => {
                    tracing::warn!("skipping a damaged line at byte {offset} of {}: {error}", path.display());
                    read.damaged += 1;
                }
            }
        }
        Ok(read)
    }

    fn delete(&self, session: &str) -> Result<()> {
        *self.bookmark.lock() = None;
        Ok(std::fs::remove_file(self.path(session))?)
    }

    fn lock(&self, session: &str) -> Result<Option<Lock>> {
        crate::private::lock(&self.folder, session)
    }
}
