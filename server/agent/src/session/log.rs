//! Reading a session's records from the end.

use std::sync::Arc;

use anyhow::Result;
use margent_store::{Entry, Store};

use super::record::{Prefs, Record};

const BATCH: usize = 64;

/// Runs store calls off the thread that serves requests.
pub async fn blocking<T: Send + 'static>(
    store: &Arc<dyn Store>,
    work: impl FnOnce(&dyn Store) -> Result<T> + Send + 'static,
) -> Result<T> {
    let store = store.clone();
    tokio::task::spawn_blocking(move || work(store.as_ref())).await?
}

/// A session's records, newest first.
pub struct Walk<'a> {
    store: &'a dyn Store,
    session: &'a str,
    batch: std::vec::IntoIter<Entry>,
    /// What follows is numbered below this.
    pub before: u64,
    follow_jumps: bool,
    unreadable: usize,
    missing: usize,
}

impl<'a> Walk<'a> {
    /// The session as it stands: what a jump took back is passed over.
    pub fn standing(store: &'a dyn Store, session: &'a str, before: u64) -> Self {
        Self {
            store,
            session,
            batch: Vec::new().into_iter(),
            before,
            follow_jumps: true,
            unreadable: 0,
            missing: 0,
        }
    }

    pub fn everything(store: &'a dyn Store, session: &'a str, before: u64) -> Self {
        Self { follow_jumps: false, ..Self::standing(store, session, before) }
    }

    pub fn previous(&mut self) -> Result<Option<(u64, Record)>> {
        while self.before > 1 {
            let Some(entry) = self.batch.find(|entry| entry.number < self.before) else {
                let read = self.store.read(self.session, self.before, BATCH)?;
                self.unreadable += read.damaged;
                if read.entries.is_empty() {
                    break;
                }
                self.batch = read.entries.into_iter();
                continue;
            };
            // A line that is gone altogether shows as a gap in the numbers.
            let gap = if self.before == u64::MAX { 0 } else { (self.before - entry.number - 1) as usize };
            self.missing += gap;
            self.before = entry.number;
            match serde_json::from_str(&entry.json) {
                Ok(record) => {
                    if let (Record::Jump { to, .. }, true) = (&record, self.follow_jumps) {
                        self.before = self.before.min(to.saturating_add(1));
                    }
                    return Ok(Some((entry.number, record)));
                }
                Err(error) => {
                    tracing::warn!("skipping record {} of session {}: {error}", entry.number, self.session);
                    self.unreadable += 1;
                }
            }
        }
        self.before = 0;
        Ok(None)
    }

    /// How many records have been passed over so far.
    pub fn damaged(&self) -> usize {
        self.unreadable.max(self.missing)
    }

    /// All that is left, oldest first.
    pub fn rest(&mut self) -> Result<Vec<(u64, Record)>> {
        let mut records = std::iter::from_fn(|| self.previous().transpose()).collect::<Result<Vec<_>>>()?;
        records.reverse();
        Ok(records)
    }
}

/// The number of the last record, or 0.
pub fn head(store: &dyn Store, session: &str) -> Result<u64> {
    Ok(store.read(session, u64::MAX, 1)?.entries.first().map_or(0, |entry| entry.number))
}

/// What can be learnt from a session's last turn alone.
#[derive(Default)]
pub struct Tail {
    pub prefs: Prefs,
    /// The turn is still running, or its process died.
    pub unfinished: bool,
}

pub fn tail(store: &dyn Store, session: &str) -> Result<Tail> {
    let mut walk = Walk::everything(store, session, u64::MAX);
    let (mut prefs, mut unfinished, mut since) = (None, None, margent_protocol::Usage::default());
    let mut context = None;
    while (prefs.is_none() || unfinished.is_none())
        && let Some((_, record)) = walk.previous()?
    {
        match record {
            Record::Prefs(found) => _ = prefs.get_or_insert(found),
            Record::End { .. } => _ = unfinished.get_or_insert(false),
            Record::Assistant { usage, .. } if prefs.is_none() => {
                since += usage;
                context.get_or_insert(usage.input_tokens + usage.output_tokens);
                unfinished.get_or_insert(true);
            }
            Record::Checkpoint(_) | Record::Queued { .. } => {}
            _ => _ = unfinished.get_or_insert(true),
        }
    }
    let mut prefs = prefs.unwrap_or_default();
    prefs.usage += since;
    prefs.context_tokens = context.unwrap_or(prefs.context_tokens);
    Ok(Tail { prefs, unfinished: unfinished.unwrap_or(false) })
}

/// The task list as it was after record `number`.
pub fn tasks_at(store: &dyn Store, session: &str, number: u64) -> Result<Vec<margent_protocol::Task>> {
    let mut walk = Walk::everything(store, session, number + 1);
    while let Some((_, record)) = walk.previous()? {
        if let Record::Prefs(prefs) = record {
            return Ok(prefs.tasks);
        }
    }
    Ok(Vec::new())
}
