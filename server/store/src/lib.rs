//! Where sessions are kept. A session is a log of numbered records, which a store never looks into.

mod jsonl;
mod lines;
mod memory;
pub mod private;
mod redis;
mod sqlite;

use anyhow::{Result, ensure};
use margent_protocol::SessionInfo;

pub use crate::jsonl::Jsonl;
pub use crate::memory::Memory;
pub use crate::redis::Redis;
pub use crate::sqlite::Sqlite;

/// The version of everything stored, the records included. Raising it needs a migration.
pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// From 1, rising.
    pub number: u64,
    /// One JSON value on one line.
    pub json: String,
}

#[derive(Debug, Default)]
pub struct Entries {
    /// Newest first.
    pub entries: Vec<Entry>,
    /// How many unreadable records were passed over.
    pub damaged: usize,
}

/// The right to append to a session, given up when dropped or when the process dies.
pub type Lock = Box<dyn Send>;

/// The sessions of one workspace. Calls may block. None but `find` may slow as the store grows.
pub trait Store: Send + Sync {
    /// The newest sessions, newest first.
    fn list(&self, limit: usize) -> Result<Vec<SessionInfo>>;
    /// The ids that start with `prefix`.
    fn find(&self, prefix: &str) -> Result<Vec<String>>;
    /// Lists a session, or updates its entry. It comes before the session's first record.
    fn put(&self, info: &SessionInfo) -> Result<()>;
    fn append(&self, session: &str, entry: &Entry) -> Result<()>;
    /// The last `limit` records numbered below `before`.
    fn read(&self, session: &str, before: u64, limit: usize) -> Result<Entries>;
    fn delete(&self, session: &str) -> Result<()>;
    /// `None` while another holds it.
    fn lock(&self, session: &str) -> Result<Option<Lock>>;
}

/// Ids become file names and keys.
pub fn check_id(id: &str) -> Result<()> {
    let plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    ensure!(
        plain && (1..=64).contains(&id.len()),
        "{id:?} is not a session id: ids are letters, digits, - and _"
    );
    Ok(())
}

pub fn check_format(found: u32) -> Result<()> {
    ensure!(found <= FORMAT, "it has format {found} and this Margent reads up to {FORMAT}; upgrade Margent");
    Ok(())
}

/// A short, readable and unique file name for a workspace's path or id.
pub fn folder_name(workspace: &str) -> String {
    use std::hash::Hasher;
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(workspace.as_bytes());
    let last = workspace.rsplit(['/', '\\']).next().unwrap_or_default();
    let readable: String = last.chars().filter(char::is_ascii_alphanumeric).take(24).collect();
    format!("{readable}-{:016x}", hasher.finish())
}
