//! The one method table. Every front end is an adapter over it.

mod local;
mod resume;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use margent_protocol::method::{self, Method};
use margent_protocol::*;
use margent_workspace::Workspace;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::commands::settings;
use crate::complete::Completer;
use crate::config::{Flags, Home, editing};
use crate::host::Host;
use crate::session::{Session, transcript};
use crate::turn::{Turn, lifecycle};
use crate::{archive, doctor};

const SHUTDOWN: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Service {
    host: Arc<Host>,
    completer: Completer,
}

/// The refusals that have a JSON-RPC code of their own.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("There is no method {0}.")]
    UnknownMethod(String),
    #[error("Bad parameters: {0}.")]
    BadParams(serde_json::Error),
    #[error("That revision is out of date.")]
    Stale,
    #[error("Margent hit a bug in this request. Its log has the details.")]
    Bug,
}

impl Refusal {
    pub fn code(error: &anyhow::Error) -> i64 {
        match error.downcast_ref() {
            Some(Self::UnknownMethod(_)) => -32601,
            Some(Self::BadParams(_)) => -32602,
            Some(Self::Stale) => -32801,
            Some(Self::Bug) => -32603,
            None => -32803,
        }
    }
}

macro_rules! methods {
    ($($method:ident => $handler:ident,)*) => {
        pub const METHODS: &[&str] = &[$(method::$method::NAME),*];

        pub async fn call(&self, name: &str, params: Value) -> Result<Value> {
            // Lua encodes an empty table as a list.
            let none = params.is_null() || params.as_array().is_some_and(Vec::is_empty);
            let params = if none { Value::Object(Default::default()) } else { params };
            match name {
                $(method::$method::NAME => {
                    let params: <method::$method as Method>::Params =
                        serde_json::from_value(params).map_err(Refusal::BadParams)?;
                    let result: <method::$method as Method>::Result = self.$handler(params).await?;
                    Ok(serde_json::to_value(result)?)
                })*
                _ => Err(Refusal::UnknownMethod(name.to_owned()).into()),
            }
        }
    };
}

impl Service {
    /// Reads nothing and starts nothing. `sink` gets every session's events, in order.
    pub fn new(
        workspace: Workspace,
        flags: Flags,
        sink: impl Fn(SessionEvent) + Send + Sync + 'static,
    ) -> Result<Self> {
        Ok(Self {
            host: Arc::new(Host::new(workspace, Home::find()?, flags, Arc::new(sink))),
            completer: Completer::default(),
        })
    }

    pub fn workspace(&self) -> &Workspace {
        &self.host.workspace
    }

    methods! {
        NewSession => new_session,
        ListSessions => list_sessions,
        ResumeSession => resume_session,
        History => history,
        DeleteSession => delete_session,
        Prompt => prompt,
        Unqueue => unqueue,
        Confirm => confirm,
        Review => review,
        ReviewAll => review_all,
        Cancel => cancel,
        Configure => configure,
        ListModels => list_models,
        Complete => complete,
        InputHistory => input_history,
        Info => info,
        ReadSettings => read_settings,
        WriteSettings => write_settings,
    }

    pub async fn new_session(&self, _: Empty) -> Result<Opened> {
        let session = Session::create(&self.host, crate::random_id(6));
        Ok(Opened {
            session_id: session.id.clone(),
            events: Vec::new(),
            before: None,
            seq: 0,
            status: session.status(),
        })
    }

    pub async fn list_sessions(&self, params: ListSessionsParams) -> Result<SessionList> {
        Ok(SessionList { sessions: archive::list(&self.host, params).await? })
    }

    pub async fn history(&self, HistoryParams { session_id, before }: HistoryParams) -> Result<Page> {
        let id = Session::find(&self.host, &session_id).await?.id.clone();
        archive::with_store(&self.host, move |store| transcript::page(store, &id, before)).await
    }

    pub async fn delete_session(&self, SessionRef { session_id }: SessionRef) -> Result<Empty> {
        let known = self.host.sessions.lock().get(&session_id).cloned();
        anyhow::ensure!(
            known.as_ref().is_none_or(|session| session.state.lock().running.is_none()),
            "Cancel this session's turn first."
        );
        let id = match known.is_some_and(|session| !session.state.lock().stored) {
            true => session_id,
            false => {
                archive::with_store(&self.host, move |store| archive::delete(store, &session_id)).await?
            }
        };
        self.host.sessions.lock().remove(&id);
        Ok(Empty {})
    }

    pub async fn prompt(&self, params: PromptParams) -> Result<Empty> {
        lifecycle::prompt(&self.host, &Session::find(&self.host, &params.session_id).await?, params).await?;
        Ok(Empty {})
    }

    pub async fn unqueue(&self, SessionRef { session_id }: SessionRef) -> Result<Unqueued> {
        let session = Session::find(&self.host, &session_id).await?;
        let taken = session.state.lock().queue.pop_back();
        let Some((item, prompt)) = taken else { return Ok(Unqueued { text: None, attachments: None }) };
        session.outbox.send(Some(item), Event::ItemRemoved(Empty {}));
        Ok(Unqueued { text: Some(prompt.text), attachments: prompt.attachments })
    }

    pub async fn confirm(&self, params: ConfirmParams) -> Result<Empty> {
        self.host.questions.answer(params).map(|()| Empty {})
    }

    pub async fn review(&self, params: ReviewParams) -> Result<ReviewState> {
        self.host.questions.review(&params)
    }

    pub async fn review_all(&self, params: ReviewAllParams) -> Result<ReviewedAll> {
        Ok(ReviewedAll { left: self.host.questions.review_all(params) })
    }

    pub async fn cancel(&self, SessionRef { session_id }: SessionRef) -> Result<Empty> {
        let session = Session::find(&self.host, &session_id).await?;
        session.take_up();
        session.jobs.cancel();
        session.state.lock().running.as_ref().inspect(|running| running.cancel.cancel());
        Ok(Empty {})
    }

    pub async fn configure(&self, params: ConfigureParams) -> Result<Status> {
        let turn = self.beside(&params.session_id).await?;
        settings::configure(&turn, params).await?;
        Ok(turn.session.status())
    }

    pub async fn list_models(&self, SessionRef { session_id }: SessionRef) -> Result<ModelList> {
        Ok(settings::list_models(&self.beside(&session_id).await?).await)
    }

    pub async fn complete(&self, CompleteParams { text }: CompleteParams) -> Result<Completions> {
        let Self { host, completer } = self.clone();
        tokio::task::spawn_blocking(move || completer.complete(&host, &text)).await?
    }

    pub async fn input_history(&self, _: Empty) -> Result<Inputs> {
        Ok(Inputs { inputs: archive::with_store(&self.host, archive::inputs).await? })
    }

    pub async fn info(&self, _: Empty) -> Result<ServerInfo> {
        let host = self.host.clone();
        Ok(tokio::task::spawn_blocking(move || doctor::info(&host)).await?)
    }

    pub async fn read_settings(
        &self,
        ReadSettingsParams { file }: ReadSettingsParams,
    ) -> Result<StoredSettings> {
        editing::read(&self.host, file)
    }

    pub async fn write_settings(&self, params: WriteSettingsParams) -> Result<StoredSettings> {
        let stored = editing::write(&self.host, params)?;
        if let Ok(settings) = self.host.settings() {
            let sessions: Vec<_> = self.host.sessions.lock().values().cloned().collect();
            sessions
                .iter()
                .filter(|session| session.take_settings_if_idle(&settings))
                .for_each(|session| session.announce());
        }
        Ok(stored)
    }

    /// A context for acting on a session whether or not a turn is running.
    async fn beside(&self, session_id: &str) -> Result<Turn> {
        let session = Session::find(&self.host, session_id).await?;
        let turn = Turn::beside(self.host.clone(), session, CancellationToken::new())?;
        turn.session.take_settings_if_idle(&turn.settings);
        Ok(turn)
    }

    /// Ends running turns. One that waits on a question is left as it is, to be offered again.
    pub async fn shutdown(&self) {
        let sessions: Vec<_> = self
            .host
            .sessions
            .lock()
            .values()
            .filter(|session| !self.host.questions.any(&session.id))
            .cloned()
            .collect();
        let running: Vec<_> =
            sessions.iter().filter_map(|session| session.state.lock().running.clone()).collect();
        let jobs: Vec<_> =
            self.host.sessions.lock().values().flat_map(|session| session.jobs.list()).collect();
        let all = running
            .iter()
            .map(|running| (&running.cancel, &running.ended))
            .chain(jobs.iter().map(|job| (&job.cancel, &job.ended)));
        let stopping = all.map(|(cancel, ended)| {
            cancel.cancel();
            ended.cancelled()
        });
        _ = tokio::time::timeout(SHUTDOWN, futures::future::join_all(stopping.collect::<Vec<_>>())).await;
        self.host.mcp.close().await;
    }
}
