//! A session: an append-only log, and the views of it that this process holds.

pub mod checkpoint;
pub mod conversation;
pub mod log;
mod outbox;
pub mod record;
pub mod status;
pub mod transcript;
mod writer;

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use margent_protocol::{Event, Level, PromptParams, Status};
use margent_store::Store;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use self::conversation::Conversation;
use self::outbox::Outbox;
use self::record::Prefs;
pub use self::writer::Busy;
use self::writer::Writer;
use crate::agents::{Jobs, Role};
use crate::config::Settings;
use crate::host::{Host, Sink};

pub struct Session {
    pub id: String,
    pub outbox: Outbox,
    pub state: Mutex<State>,
    /// Loaded by the first turn that needs it.
    pub conversation: Mutex<Conversation>,
    writer: tokio::sync::Mutex<Writer>,
    pub jobs: Jobs,
    /// Present in a sub-agent's session.
    pub parent: Option<Parent>,
}

pub struct Parent {
    pub session: Arc<Session>,
    pub role: Role,
    /// Where the sub-agent's own log goes.
    pub store: Arc<dyn Store>,
}

#[derive(Default)]
pub struct State {
    pub prefs: Prefs,
    pub running: Option<Running>,
    /// Messages for the model's next step, each with its transcript item.
    pub queue: VecDeque<(String, PromptParams)>,
    /// The settings as last read, for the status line.
    pub settings: Option<Arc<Settings>>,
    /// Whether the store has it. A session is stored from its first message on.
    pub stored: bool,
    /// The last record that clients of this process have had the chance to draw.
    pub drawn: u64,
    announced: Option<Status>,
}

#[derive(Clone)]
pub struct Running {
    pub cancel: CancellationToken,
    pub ended: CancellationToken,
    pub phase: Phase,
    pub activity: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    /// It only offers again what a dead process was asking, and gives way to a new prompt.
    Recovering,
    Working,
    /// It takes no more messages.
    Closing,
}

impl Session {
    pub fn new(id: String, sink: Sink, settings: Option<Arc<Settings>>, parent: Option<Parent>) -> Arc<Self> {
        Arc::new(Self {
            outbox: Outbox::new(id.clone(), sink),
            state: Mutex::new(State { settings, ..State::default() }),
            conversation: Mutex::default(),
            writer: tokio::sync::Mutex::default(),
            jobs: Jobs::default(),
            parent,
            id,
        })
    }

    /// The session with this id among those that clients can name, made if need be.
    pub fn create(host: &Host, id: String) -> Arc<Self> {
        let session = || Self::new(id.clone(), host.sink.clone(), host.settings().ok(), None);
        host.sessions.lock().entry(id.clone()).or_insert_with(session).clone()
    }

    /// For the status line. A running turn keeps the settings that it began with.
    pub fn take_settings_if_idle(&self, settings: &Arc<Settings>) -> bool {
        let mut state = self.state.lock();
        let idle = state.running.is_none();
        if idle {
            state.settings = Some(settings.clone());
        }
        idle
    }

    pub fn phase(&self) -> Option<Phase> {
        self.state.lock().running.as_ref().map(|running| running.phase)
    }

    pub fn role(&self) -> Option<Role> {
        self.parent.as_ref().map(|parent| parent.role)
    }

    /// The session that an id or a unique prefix names, in this process or in the store.
    pub async fn find(host: &Host, name: &str) -> Result<Arc<Self>> {
        if let Some(session) = host.sessions.lock().get(name) {
            return Ok(session.clone());
        }
        let (settings, name) = (host.settings()?, name.to_owned());
        let (id, head, tail) = log::blocking(&host.store(&settings).await?, move |store| {
            let id = resolve(store, &name)?;
            Ok((id.clone(), log::head(store, &id)?, log::tail(store, &id)?))
        })
        .await?;
        let session = Self::create(host, id);
        if !session.state.lock().stored {
            session.adopt(host, &settings, tail.prefs);
            session.state.lock().drawn = head;
        }
        Ok(session)
    }

    /// Takes stored choices, unless this process was started with its own.
    pub fn adopt(&self, host: &Host, settings: &Settings, mut prefs: Prefs) {
        use margent_protocol::Mode::*;
        let freedom = |mode| [Plan, Ask, Edits, Sandbox, Off].iter().position(|other| *other == mode);
        prefs.mode.take_if(|stored| {
            host.flags.mode.is_some()
                || settings.mode_override.is_some_and(|given| freedom(given) < freedom(*stored))
        });
        prefs.model.take_if(|_| host.flags.fake || host.flags.model.is_some());
        let mut state = self.state.lock();
        (state.prefs, state.stored) = (prefs, true);
    }

    /// Shows an item that is not stored.
    pub fn show(&self, event: Event) {
        self.outbox.send(Some(crate::random_id(4)), event);
    }

    pub fn warn(&self, message: impl Into<String>) {
        self.show(Event::notice(Level::Warning, message));
    }

    /// The user has acted on a question that was offered again, so its turn ends like any other.
    pub fn take_up(&self) {
        if let Some(running) =
            self.state.lock().running.as_mut().filter(|running| running.phase == Phase::Recovering)
        {
            running.phase = Phase::Working;
        }
    }
}

pub fn resolve(store: &dyn Store, name: &str) -> Result<String> {
    margent_store::check_id(name)?;
    if log::head(store, name)? > 0 {
        return Ok(name.to_owned());
    }
    let mut ids = store.find(name)?;
    if ids.len() > 1 {
        bail!("{} sessions start with {name:?}. Give more of the id.", ids.len());
    }
    ids.pop().with_context(|| format!("This workspace has no session {name:?}."))
}
