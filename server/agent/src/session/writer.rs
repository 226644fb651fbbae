//! Appending to a session's log, under its lock.

use std::sync::Arc;

use anyhow::{Context, Result};
use margent_protocol::{Event, SessionInfo, SessionRef};
use margent_store::{Entry, Lock, Store};

use super::conversation::Conversation;
use super::log::{self, Walk, blocking};
use super::record::{Prefs, Record};
use super::{Session, transcript};
use crate::config::Settings;
use crate::host::Host;

#[derive(Default)]
pub struct Writer {
    held: Option<(Arc<dyn Store>, Lock)>,
    /// The last record, as far as this process knows.
    head: u64,
    /// The conversation reflects the log up to `head`.
    loaded: bool,
    /// The store's list has the session, under this title.
    listed: Option<String>,
    /// Records have been added since the last `End`.
    unfinished: bool,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "This session is running in another editor or process. Wait for that turn to end, or start a new session with /new."
)]
pub struct Busy;

impl Session {
    /// Takes the session's lock and catches up with what other processes have added.
    pub async fn open(&self, host: &Host, settings: &Settings) -> Result<()> {
        let mut writer = self.writer.lock().await;
        self.hold(&mut writer, host, settings).await?;
        if !writer.loaded {
            self.load(&mut writer).await?;
        }
        Ok(())
    }

    /// Ends the turn in the log, if it wrote anything, and gives the lock back.
    pub async fn close(&self, host: &Host, reason: margent_protocol::FinalReason) -> Result<()> {
        let mut writer = self.writer.lock().await;
        let ended = async {
            if writer.unfinished {
                let prefs = self.state.lock().prefs.clone();
                writer.listed = None;
                self.append(&mut writer, host, Record::Prefs(prefs)).await?;
                self.append(&mut writer, host, Record::End { reason }).await?;
            }
            Ok(())
        };
        let ended = ended.await;
        (writer.held, writer.unfinished) = (None, false);
        self.outbox.settle();
        ended
    }

    /// Stores a record, and only then lets the model's history and the clients see it.
    pub async fn record(&self, host: &Host, record: Record) -> Result<()> {
        let mut writer = self.writer.lock().await;
        let jumps = matches!(record, Record::Jump { .. });
        self.append(&mut writer, host, record).await?;
        writer.unfinished = true;
        if jumps {
            self.load(&mut writer).await?;
        }
        Ok(())
    }

    /// Reads the log that this process holds open. The closure also gets the last record's number.
    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&dyn Store, &str, u64) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let writer = self.writer.lock().await;
        let (store, _) = writer.held.as_ref().context("the session is not open")?;
        let (id, head) = (self.id.clone(), writer.head);
        blocking(store, move |store| work(store, &id, head)).await
    }

    /// Changes the user's choices, and stores them if the session is stored.
    pub async fn choose(
        &self,
        host: &Host,
        settings: &Settings,
        change: impl FnOnce(&mut Prefs),
    ) -> Result<()> {
        self.record_aside(host, settings, || {
            let prefs = {
                let prefs = &mut self.state.lock().prefs;
                change(prefs);
                prefs.clone()
            };
            self.announce();
            Record::Prefs(prefs)
        })
        .await
    }

    /// Stores a record whether or not a turn holds the log. It is made after catching up.
    pub async fn record_aside(
        &self,
        host: &Host,
        settings: &Settings,
        make: impl FnOnce() -> Record,
    ) -> Result<()> {
        let mut writer = self.writer.lock().await;
        let (borrowed, stored) = (writer.held.is_none(), self.state.lock().stored);
        if stored {
            self.hold(&mut writer, host, settings).await?;
        }
        let record = make();
        let saved = if stored { self.append(&mut writer, host, record).await } else { Ok(()) };
        if borrowed {
            writer.held = None;
            self.outbox.release();
        }
        saved
    }

    async fn hold(&self, writer: &mut Writer, host: &Host, settings: &Settings) -> Result<()> {
        if writer.held.is_some() {
            return Ok(());
        }
        let store = match &self.parent {
            Some(parent) => parent.store.clone(),
            None => host.store(settings).await?,
        };
        let id = self.id.clone();
        let (drawn, stored) = {
            let state = self.state.lock();
            (state.drawn, state.stored)
        };
        let (lock, head, tail) = blocking(&store, move |store| {
            let lock = store.lock(&id)?.ok_or(Busy)?;
            let head = log::head(store, &id)?;
            Ok((lock, head, (head != drawn).then(|| log::tail(store, &id)).transpose()?))
        })
        .await?;
        anyhow::ensure!(
            head > 0 || !stored || drawn == 0,
            "This session is no longer in the store. Start another with /new."
        );
        writer.loaded = head == 0 || writer.loaded && head == writer.head;
        (writer.held, writer.head, writer.listed) = (Some((store, lock)), head, None);
        self.outbox.commit(head, Vec::new());
        if let Some(tail) = tail {
            self.conversation.lock().chain = Default::default();
            self.adopt(host, settings, tail.prefs);
            self.state.lock().drawn = head;
            self.outbox.send(None, Event::SessionChanged(SessionRef { session_id: self.id.clone() }));
        }
        Ok(())
    }

    async fn load(&self, writer: &mut Writer) -> Result<()> {
        let ((store, _), id) = (writer.held.as_ref().context("the session is not open")?, self.id.clone());
        let (conversation, damaged) = blocking(store, move |store| {
            let (mut walk, mut conversation) =
                (Walk::standing(store, &id, u64::MAX), Conversation::default());
            walk.rest()?.into_iter().for_each(|(_, record)| conversation.add(record));
            Ok((conversation, walk.damaged()))
        })
        .await?;
        if damaged > 0 {
            self.show(transcript::damage_notice(damaged));
        }
        *self.conversation.lock() = conversation;
        writer.loaded = true;
        Ok(())
    }

    async fn append(&self, writer: &mut Writer, host: &Host, mut record: Record) -> Result<()> {
        let (store, _) = writer.held.as_ref().context("the session is not open")?;
        let mut json = serde_json::to_string(&record)?;
        if let std::borrow::Cow::Owned(hidden) = host.mask.hide(&json) {
            (record, json) = (serde_json::from_str(&hidden)?, hidden);
        }
        let (entry, title) = (Entry { number: writer.head + 1, json }, self.state.lock().prefs.title.clone());
        let relist = writer.listed.as_ref() != Some(&title);
        let updated_at = jiff::Timestamp::now().as_millisecond() as u64;
        let info = SessionInfo { session_id: self.id.clone(), title: title.clone(), updated_at };
        let appended = blocking(store, move |store| {
            if relist {
                store.put(&info)?;
            }
            store.append(&info.session_id, &entry)
        });
        // A checkpoint that was not stored cannot be packed against.
        appended.await.inspect_err(|_| self.conversation.lock().chain = Default::default()).context(
            "The session could not be stored, so the turn has stopped; what was stored before is safe",
        )?;
        (writer.head, writer.listed) = (writer.head + 1, Some(title));
        {
            let mut state = self.state.lock();
            (state.stored, state.drawn) = (true, writer.head);
        }
        let events = transcript::events(&record);
        self.conversation.lock().add(record);
        self.outbox.commit(writer.head, events);
        Ok(())
    }
}
