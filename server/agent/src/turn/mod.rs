//! A turn: everything between a prompt and its `final` event.

pub mod agent_loop;
pub mod calls;
pub mod compaction;
pub mod context;
pub mod input;
pub mod instructions;
pub mod lifecycle;
pub mod order;
pub mod recovery;
pub mod reply;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use margent_llm::{Draft, Request};
use margent_protocol::{Event, Level, Resolved, Usage};
use margent_workspace::Workspace;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::change::Batch;
use crate::config::Settings;
use crate::extensions::Extensions;
use crate::host::{Host, Model};
use crate::questions::{Answered, Ask};
use crate::session::Session;
use crate::session::record::{Prefs, Record};

#[derive(Clone)]
pub struct Turn {
    pub host: Arc<Host>,
    pub session: Arc<Session>,
    pub settings: Arc<Settings>,
    pub cancel: CancellationToken,
    pub batch: Arc<Batch>,
    /// Held while a question is about to open, so that a batch's come in order.
    pub asking: Arc<tokio::sync::Mutex<()>>,
    /// The unsaved files that the user has been warned of in this turn.
    pub warned_unsaved: Arc<Mutex<Vec<PathBuf>>>,
}

/// The user stopped the turn. It travels as an error so that `?` unwinds to the turn's end.
#[derive(Debug, thiserror::Error)]
#[error("Cancelled by the user.")]
pub struct Cancelled;

impl Turn {
    /// Reads the settings afresh, and makes them the session's.
    pub fn new(host: Arc<Host>, session: Arc<Session>, cancel: CancellationToken) -> Result<Self> {
        let turn = Self::beside(host, session, cancel)?;
        turn.session.state.lock().settings = Some(turn.settings.clone());
        Ok(turn)
    }

    /// For work beside a turn that may be running, whose settings stay as they are.
    pub fn beside(host: Arc<Host>, session: Arc<Session>, cancel: CancellationToken) -> Result<Self> {
        let settings = host.settings()?;
        Ok(Self {
            host,
            session,
            settings,
            cancel,
            batch: Arc::default(),
            asking: Arc::default(),
            warned_unsaved: Arc::default(),
        })
    }

    pub fn workspace(&self) -> &Workspace {
        &self.host.workspace
    }

    pub fn extensions(&self) -> &Extensions {
        self.settings.extensions(&self.host.home)
    }

    /// The session that the user sees. A sub-agent's questions, grants, changes and cost are its parent's.
    pub fn owner(&self) -> &Arc<Session> {
        self.session.parent.as_ref().map_or(&self.session, |parent| &parent.session)
    }

    pub fn warn_once(&self, message: String) {
        let message = self.host.mask.hide(&message).into_owned();
        if self.host.warned.lock().insert(message.clone()) {
            self.owner().warn(message);
        }
    }

    pub fn spend(&self, usage: Usage) {
        self.owner().state.lock().prefs.usage += usage;
        self.owner().announce();
    }

    pub async fn choose(&self, change: impl FnOnce(&mut Prefs)) -> Result<()> {
        self.owner().choose(&self.host, &self.settings, change).await
    }

    pub async fn open(&self) -> Result<()> {
        self.session.open(&self.host, &self.settings).await
    }

    pub async fn record(&self, record: Record) -> Result<()> {
        self.session.record(&self.host, record).await
    }

    /// Shows an item, and keeps it in the transcript.
    pub async fn keep(&self, event: Event) -> Result<()> {
        self.record(Record::Shown { item: crate::random_id(4), event }).await
    }

    pub async fn note(&self, level: Level, message: impl Into<String>) -> Result<()> {
        self.keep(Event::notice(level, message)).await
    }

    pub async fn model(&self) -> Result<Model> {
        let name = self.session.state.lock().prefs.model.clone();
        self.unless_cancelled(self.host.model(&self.settings, name.as_deref())).await?
    }

    /// Streams a reply, with retries. The outer error is a cancel; the inner one is the provider's.
    pub async fn complete(
        &self,
        model: &Model,
        request: &Request<'_>,
        draft: &mut Draft<'_>,
    ) -> Result<Result<(), margent_llm::Error>> {
        let network = self.settings.config.network.clone().unwrap_or_default();
        let streamed = self
            .unless_cancelled(margent_llm::complete(model.provider.as_ref(), request, &network, draft))
            .await;
        draft.usage.cost = model.entry.cost(&draft.usage);
        streamed
    }

    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        tokio::select! {
            biased;
            () = self.cancel.cancelled() => Err(Cancelled.into()),
            done = work => Ok(done),
        }
    }

    pub async fn ask(&self, mut ask: Ask) -> Result<Answered> {
        if self.session.parent.is_some() {
            ask.question.summary = format!("Sub-agent {}: {}", self.session.id, ask.question.summary);
        }
        let (session, questions) = (self.owner(), &self.host.questions);
        let (id, question) = (ask.question.id.clone(), ask.as_it_stands());
        if self.cancel.is_cancelled() {
            return Err(Cancelled.into());
        }
        let answer = questions.open(&session.id, ask);
        session.outbox.send(None, Event::ConfirmRequest(question));
        session.set_activity("waiting for you");
        let answered = self.unless_cancelled(answer).await.and_then(|answered| Ok(answered?));
        questions.withdraw(&id);
        let decision = answered.as_ref().ok().map(|answered| answered.decision);
        session.outbox.send(None, Event::ConfirmResolved(Resolved { id, decision }));
        if answered.is_ok() {
            session.take_up();
        }
        if !questions.any(&session.id) {
            session.set_activity("working");
        }
        answered
    }

    /// The most that one tool result may hold: about a fifth of the window, up to 48 KiB.
    pub fn result_bytes(&self) -> usize {
        (self.session.status().context_window as usize * 4 / 5).clamp(2 << 10, 48 << 10)
    }
}
