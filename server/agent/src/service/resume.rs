//! Giving a client a session to draw, as it stands at one moment.

use std::sync::Arc;

use anyhow::{Context, Result};
use margent_protocol::{Event, Opened, Page, ResumeParams};

use super::Service;
use crate::archive;
use crate::session::{Session, log, transcript};
use crate::turn::recovery;

impl Service {
    pub async fn resume_session(&self, ResumeParams { session_id }: ResumeParams) -> Result<Opened> {
        let name = match session_id {
            Some(name) => name,
            None => {
                archive::with_store(&self.host, |store| store.list(1))
                    .await?
                    .pop()
                    .context("This workspace has no session to resume.")?
                    .session_id
            }
        };
        let session = Session::find(&self.host, &name).await?;
        if let Ok(settings) = self.host.settings() {
            session.take_settings_if_idle(&settings);
        }
        let (mut page, mut last) = (Page { events: Vec::new(), before: None }, 0);
        let (stored, id) = (session.state.lock().stored, session.id.clone());
        if stored {
            last = self.catch_up(&session).await?;
        }
        let (now, questions, status) =
            (session.outbox.snapshot(), self.host.questions.of(&id), session.status());
        let last = now.recorded.unwrap_or_else(|| last.max(session.state.lock().drawn));
        if last > 0 {
            page =
                archive::with_store(&self.host, move |store| transcript::page(store, &id, last + 1)).await?;
        }
        let live = now
            .unrecorded
            .into_iter()
            .chain(questions.into_iter().map(|question| (None, Event::ConfirmRequest(question))));
        page.events.extend(live.map(|drawn| transcript::replayed(&session.id, drawn)));
        Ok(Opened {
            session_id: session.id.clone(),
            events: page.events,
            before: page.before,
            seq: now.seq,
            status,
        })
    }

    /// Takes in what other processes have done to an idle session, and gives its last record.
    async fn catch_up(&self, session: &Arc<Session>) -> Result<u64> {
        let id = session.id.clone();
        let (head, tail) = archive::with_store(&self.host, move |store| {
            Ok((log::head(store, &id)?, log::tail(store, &id)?))
        })
        .await?;
        let (idle, drawn) = {
            let state = session.state.lock();
            (state.running.is_none(), state.drawn)
        };
        if idle && head > drawn {
            session.adopt(&self.host, &*self.host.settings()?, tail.prefs);
            session.state.lock().drawn = head;
        }
        // A turn of ours that ended while the log was being read has left more than was read.
        if idle && tail.unfinished && head >= drawn {
            recovery::recover(&self.host, session).await;
        }
        Ok(head)
    }
}
