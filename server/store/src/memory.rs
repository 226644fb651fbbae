//! Sessions that end with the process.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Context, Result};
use margent_protocol::SessionInfo;
use parking_lot::Mutex;

use crate::{Entries, Entry, Lock, Store};

#[derive(Default)]
pub struct Memory {
    /// Oldest first.
    sessions: Mutex<Vec<SessionInfo>>,
    logs: Mutex<HashMap<String, Vec<Entry>>>,
    locked: Arc<Mutex<HashSet<String>>>,
}

struct Held(Arc<Mutex<HashSet<String>>>, String);

impl Drop for Held {
    fn drop(&mut self) {
        self.0.lock().remove(&self.1);
    }
}

impl Store for Memory {
    fn list(&self, limit: usize) -> Result<Vec<SessionInfo>> {
        Ok(self.sessions.lock().iter().rev().take(limit).cloned().collect())
    }

    fn find(&self, prefix: &str) -> Result<Vec<String>> {
        Ok(self.logs.lock().keys().filter(|id| id.starts_with(prefix)).cloned().collect())
    }

    fn put(&self, info: &SessionInfo) -> Result<()> {
        let mut sessions = self.sessions.lock();
        sessions.retain(|other| other.session_id != info.session_id);
        let place = sessions.partition_point(|other| other.updated_at <= info.updated_at);
        sessions.insert(place, info.clone());
        self.logs.lock().entry(info.session_id.clone()).or_default();
        Ok(())
    }

    fn append(&self, session: &str, entry: &Entry) -> Result<()> {
        self.logs.lock().get_mut(session).context("the session was deleted")?.push(entry.clone());
        Ok(())
    }

    fn read(&self, session: &str, before: u64, limit: usize) -> Result<Entries> {
        let logs = self.logs.lock();
        let log = logs.get(session).map_or(&[][..], Vec::as_slice);
        let earlier = &log[..log.partition_point(|entry| entry.number < before)];
        Ok(Entries { entries: earlier.iter().rev().take(limit).cloned().collect(), damaged: 0 })
    }

    fn delete(&self, session: &str) -> Result<()> {
        self.sessions.lock().retain(|other| other.session_id != session);
        self.logs.lock().remove(session);
        Ok(())
    }

    fn lock(&self, session: &str) -> Result<Option<Lock>> {
        let free = self.locked.lock().insert(session.to_owned());
        Ok(free.then(|| Box::new(Held(self.locked.clone(), session.to_owned())) as Lock))
    }
}
