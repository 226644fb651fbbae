//! Sub-agents. Each runs the same loop in a session of its own, stored under `jobs/<id>/`.

pub mod tools;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use margent_llm::Message;
use margent_protocol::{Event, FinalReason, PromptParams, SessionEvent};
use margent_store::{Jsonl, private};
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::session::{Parent, Phase, Session, log};
use crate::turn::calls::Call;
use crate::turn::{Turn, agent_loop, input, lifecycle};

const DEFAULT_LIMIT: usize = 4;
const SUMMARY_BYTES: usize = 8 << 10;

#[derive(Clone, Copy, Default, Deserialize, PartialEq, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    #[default]
    Explore,
    Review,
    Worker,
}

impl Role {
    pub fn instructions(self) -> String {
        let job = match self {
            Self::Explore => "Find out what it asks. You can only read.",
            Self::Review => "Review what it names for real faults, worst first. You can only read.",
            Self::Worker => "Do the task that it gives you.",
        };
        format!(
            "You are a sub-agent of another agent. {job} It sees only your last message, so make that a short, complete report with `path:line` references."
        )
    }
}

/// One session's sub-agents.
#[derive(Default)]
pub struct Jobs {
    all: Mutex<Vec<Arc<Job>>>,
    slots: OnceLock<Arc<Semaphore>>,
}

pub struct Job {
    pub id: String,
    pub role: Role,
    pub title: String,
    pub folder: PathBuf,
    pub cancel: CancellationToken,
    pub ended: CancellationToken,
    pub progress: Mutex<Progress>,
}

#[derive(Default)]
pub struct Progress {
    /// A line for each call and error.
    pub steps: Vec<String>,
    /// The call whose item shows the steps as they come.
    pub watcher: Option<Call>,
    pub result: Option<(FinalReason, String)>,
}

impl Jobs {
    pub fn list(&self) -> Vec<Arc<Job>> {
        self.all.lock().clone()
    }

    pub fn find(&self, id: &str) -> Result<Arc<Job>> {
        self.list()
            .into_iter()
            .find(|job| job.id == id)
            .with_context(|| format!("There is no sub-agent {id:?} in this session."))
    }

    pub fn cancel(&self) {
        self.all.lock().iter().for_each(|job| job.cancel.cancel());
    }
}

impl Job {
    pub fn start(parent: &Turn, role: Role, prompt: String) -> Arc<Self> {
        let (id, host) = (crate::random_id(4), parent.host.clone());
        let (folder, title) =
            (host.home.data.join("jobs").join(&id), crate::one_line(&host.mask.hide(&prompt), 60));
        let watched = Arc::new(OnceLock::<std::sync::Weak<Self>>::new());
        let sink = {
            let watched = watched.clone();
            Arc::new(move |event| {
                watched
                    .get()
                    .and_then(std::sync::Weak::upgrade)
                    .into_iter()
                    .for_each(|job| job.observe(&event))
            })
        };
        let link = Parent {
            session: parent.session.clone(),
            role,
            store: Arc::new(Jsonl::in_folder(folder.clone())),
        };
        let session = Session::new(id.clone(), sink, Some(parent.settings.clone()), Some(link));
        let prefs = parent.session.state.lock().prefs.clone();
        {
            let own = &mut session.state.lock().prefs;
            (own.model, own.effort) = (prefs.model, prefs.effort);
        }
        let cancel = lifecycle::claim(&session, Phase::Working).ok().unwrap_or_default();
        let job = Arc::new(Self {
            id,
            role,
            title,
            folder,
            cancel: cancel.clone(),
            ended: CancellationToken::new(),
            progress: Mutex::default(),
        });
        _ = watched.set(Arc::downgrade(&job));
        let jobs = &parent.session.jobs;
        jobs.all.lock().push(job.clone());
        let limit = parent.settings.config.max_agents.map_or(DEFAULT_LIMIT, |limit| limit.get().min(64));
        let turn = Turn { session, cancel, batch: Arc::default(), ..parent.clone() };
        tokio::spawn(job.clone().run(
            turn,
            prompt,
            jobs.slots.get_or_init(|| Arc::new(Semaphore::new(limit))).clone(),
        ));
        job
    }

    async fn run(self: Arc<Self>, turn: Turn, text: String, slots: Arc<Semaphore>) {
        let work = async {
            let turn = input::begin(
                turn.clone(),
                &PromptParams { session_id: self.id.clone(), text, ..Default::default() },
                None,
            )
            .await?;
            let _slot = turn.unless_cancelled(slots.acquire()).await??;
            agent_loop::converse(&turn).await
        };
        let reason =
            lifecycle::run(turn.host.clone(), turn.session.clone(), turn.cancel.clone(), Box::pin(work))
                .await;
        let last_words = match turn.session.conversation.lock().messages.last() {
            Some(Message::Assistant(reply, _)) => reply.text(),
            _ => String::new(),
        };
        let kept = async {
            // Its cost is in the parent's totals already; this stores them.
            turn.owner().choose(&turn.host, &turn.settings, |_| {}).await?;
            let text = self.transcript().await?;
            anyhow::Ok(std::io::Write::write_all(
                &mut private::open(&self.transcript_path())?,
                text.as_bytes(),
            )?)
        };
        if let Err(error) = kept.await {
            tracing::warn!("sub-agent {}: {error:#}", self.id);
        }
        let mut progress = self.progress.lock();
        let summary = if reason == FinalReason::Error {
            progress.steps.last().cloned().unwrap_or_default()
        } else {
            last_words
        };
        (progress.result, progress.watcher) =
            (Some((reason, margent_workspace::output::bounded(summary.trim(), SUMMARY_BYTES))), None);
        self.ended.cancel();
    }

    fn observe(&self, event: &SessionEvent) {
        let step = match &event.event {
            Event::ToolResult(result) => result.summary.clone(),
            Event::Error(failure) => failure.message.clone(),
            _ => return,
        };
        let mut progress = self.progress.lock();
        progress.watcher.as_ref().inspect(|call| call.show(format!("{}: {step}\n", self.id)));
        progress.steps.push(step);
    }

    pub fn transcript_path(&self) -> PathBuf {
        self.folder.join("transcript.md")
    }

    pub async fn transcript(&self) -> Result<String> {
        transcript(self.folder.clone(), self.id.clone()).await
    }

    pub fn describe(&self) -> String {
        let progress = self.progress.lock();
        let state = progress.result.as_ref().map_or("running".into(), |(reason, _)| reason.to_string());
        format!(
            "{} ({}, {state}, {}): {}",
            self.id,
            self.role,
            margent_workspace::count(progress.steps.len(), "step"),
            self.title
        )
    }
}

/// A sub-agent's transcript in Markdown, whether it is running or ended long ago.
pub async fn transcript(folder: PathBuf, id: String) -> Result<String> {
    log::blocking(&(Arc::new(Jsonl::in_folder(folder)) as Arc<_>), move |store| {
        crate::archive::export(store, &id, true)
    })
    .await
}
