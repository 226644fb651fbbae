//! What all the sessions of one process share.

use std::collections::HashMap;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use margent_llm::demo::Demo;
use margent_llm::{Endpoint, Provider, Remote};
use margent_protocol::SessionEvent;
use margent_store::{Jsonl, Memory, Redis, Sqlite, Store};
use margent_workspace::{Workspace, process};
use parking_lot::Mutex;

use crate::config::models::{FAKE, KeySource};
use crate::config::{Flags, Home, ModelEntry, Settings};
use crate::mask::Mask;
use crate::questions::Questions;
use crate::session::Session;

const KEY_COMMAND_TIMEOUT: Duration = Duration::from_secs(120);

pub type Sink = Arc<dyn Fn(SessionEvent) + Send + Sync>;

pub struct Host {
    pub workspace: Workspace,
    pub home: Home,
    pub flags: Flags,
    pub sink: Sink,
    pub mask: Mask,
    pub questions: Questions,
    pub mcp: crate::mcp::Servers,
    /// The MCP servers that the client has passed, which win by name.
    pub clients_servers: Mutex<HashMap<String, crate::mcp::ServerEntry>>,
    /// The warnings that are not to be repeated.
    pub warned: Mutex<std::collections::HashSet<String>>,
    /// The files on which a language server was given time to report, and did not.
    pub unreported: Mutex<std::collections::HashSet<String>>,
    pub sessions: Mutex<HashMap<String, Arc<Session>>>,
    /// The digest of the workspace's files when the user last declined to trust them.
    pub declined: Mutex<Option<String>>,
    /// Held from merging a change until it is written, so that sessions take turns.
    pub writing: tokio::sync::Mutex<()>,
    store: Mutex<Option<(StoreKey, Arc<dyn Store>)>>,
    /// Each holds a connection pool, and what the server's errors have taught it.
    providers: Mutex<Vec<(Endpoint, Arc<dyn Provider>)>>,
    keys_by_command: Mutex<HashMap<String, String>>,
}

/// The kind, the place and the workspace.
type StoreKey = (String, String, String);

/// A model, ready to be called.
#[derive(Clone)]
pub struct Model {
    pub entry: ModelEntry,
    pub provider: Arc<dyn Provider>,
}

impl Host {
    pub fn new(workspace: Workspace, home: Home, flags: Flags, sink: Sink) -> Self {
        Self {
            workspace,
            home,
            flags,
            sink,
            mask: Mask::default(),
            questions: Questions::default(),
            mcp: Default::default(),
            clients_servers: Mutex::default(),
            warned: Mutex::default(),
            unreported: Mutex::default(),
            sessions: Mutex::default(),
            declined: Mutex::default(),
            writing: tokio::sync::Mutex::default(),
            store: Mutex::default(),
            providers: Mutex::default(),
            keys_by_command: Mutex::default(),
        }
    }

    pub fn settings(&self) -> Result<Arc<Settings>> {
        let settings = Settings::load(&self.home, self.workspace.root(), &self.flags)?;
        settings.models.keys().iter().for_each(|key| self.mask.learn(key));
        Ok(Arc::new(settings))
    }

    pub fn session_dir(&self, settings: &Settings) -> Result<std::path::PathBuf> {
        match &settings.config.session_dir {
            Some(folder) => self.workspace.resolve(&folder.to_string_lossy()),
            None => Ok(self.home.data.join("sessions")),
        }
    }

    /// The store that the settings name, opened on first use.
    pub async fn store(&self, settings: &Settings) -> Result<Arc<dyn Store>> {
        let (config, folder) = (&settings.config, self.session_dir(settings)?);
        let kind = settings.store_name();
        let place = match kind {
            "redis" => config
                .redis_url
                .clone()
                .context("The redis session store needs AGENT_REDIS_URL or redis_url.")?,
            _ => folder.to_string_lossy().into_owned(),
        };
        let workspace = config
            .workspace_id
            .clone()
            .unwrap_or_else(|| self.workspace.root().to_string_lossy().into_owned());
        let key = (kind.to_owned(), place.clone(), workspace.clone());
        let cached =
            || self.store.lock().as_ref().filter(|(known, _)| *known == key).map(|(_, store)| store.clone());
        if let Some(store) = cached() {
            return Ok(store);
        }
        let (name, registered) = (kind.to_owned(), self.flags.builder.stores.get(kind).cloned());
        let opened = tokio::task::spawn_blocking(move || -> Result<Arc<dyn Store>> {
            Ok(match (registered, name.as_str()) {
                (Some(open), _) => open(&workspace)?,
                (_, "json") => Arc::new(Jsonl::open(&folder, &workspace)),
                (_, "memory") => Arc::new(Memory::default()),
                (_, "redis") => Arc::new(Redis::open(&place, &workspace)?),
                _ => Arc::new(Sqlite::open(&folder, &workspace)?),
            })
        });
        let opened = opened.await?.with_context(|| format!("The {kind} session store is not available"))?;
        // Another request may have opened it meanwhile.
        let store = cached().unwrap_or(opened);
        *self.store.lock() = Some((key, store.clone()));
        Ok(store)
    }

    /// The entry for a model's name, or for the default model.
    pub fn model_entry(&self, settings: &Settings, name: Option<&str>) -> Result<ModelEntry> {
        if let Some(name) = name {
            return settings
                .models
                .find(name)
                .with_context(|| format!("No model is named {name:?}. Pick one with /model."));
        }
        let untrusted = match settings.project.awaits_trust() {
            true => {
                " This workspace's own settings are not in use until you trust them (/trust or `margent trust`)."
            }
            false => "",
        };
        settings.models.entries.first().cloned().with_context(|| {
            format!(
                "No model is configured. Set a vendor's key variable, such as ANTHROPIC_API_KEY or OPENAI_API_KEY; or set \
                 AGENT_PROVIDER and AGENT_MODEL; or add `models:` to {}. For the offline demo, use `/model fake` or --fake.{untrusted}",
                self.home.config_file().display()
            )
        })
    }

    pub async fn model(&self, settings: &Settings, name: Option<&str>) -> Result<Model> {
        let entry = self.model_entry(settings, name)?;
        if let Some(provider) = self.flags.builder.providers.get(&entry.provider).cloned() {
            return Ok(Model { entry, provider });
        } else if entry.provider == FAKE {
            return Ok(Model { entry, provider: Arc::new(Demo) });
        }
        let endpoint =
            entry.endpoint(self.key(&entry).await?, settings.config.network.clone().unwrap_or_default())?;
        let mut providers = self.providers.lock();
        let provider = match providers.iter().find(|(known, _)| *known == endpoint) {
            Some((_, provider)) => provider.clone(),
            None => providers.push_mut((endpoint.clone(), Arc::new(Remote::new(endpoint)?))).1.clone(),
        };
        Ok(Model { entry, provider })
    }

    /// Keys from commands may be short-lived, so they are fetched again after a failure.
    pub fn forget_keys(&self) {
        self.keys_by_command.lock().clear();
    }

    async fn key(&self, entry: &ModelEntry) -> Result<Option<String>> {
        let key = match entry.key_source() {
            KeySource::None => return Ok(None),
            KeySource::Literal(key) => key,
            KeySource::Variable(name) => key_in(&name, entry)?,
            KeySource::Command(command) => self
                .key_from(command)
                .await
                .with_context(|| format!("The api_key_command of {} failed", entry.name))?,
        };
        self.mask.learn(&key);
        Ok(Some(key.trim().to_owned()))
    }

    async fn key_from(&self, command: String) -> Result<String> {
        if let Some(key) = self.keys_by_command.lock().get(&command) {
            return Ok(key.clone());
        }
        let mut shell = tokio::process::Command::new(process::shell()?);
        let output = shell.args(["-c", &command]).stdin(Stdio::null()).kill_on_drop(true).output();
        let output = tokio::time::timeout(KEY_COMMAND_TIMEOUT, output).await??;
        ensure!(
            output.status.success(),
            "{}: {}",
            output.status,
            String::from_utf8_lossy(&output.stderr).trim()
        );
        // Password managers print the secret first, then notes.
        let Some(key) = String::from_utf8_lossy(&output.stdout).trim().lines().next().map(str::to_owned)
        else {
            bail!("it printed nothing");
        };
        self.keys_by_command.lock().insert(command, key.clone());
        Ok(key)
    }
}

pub fn key_in(variable: &str, entry: &ModelEntry) -> Result<String> {
    std::env::var(variable).ok().filter(|key| !key.trim().is_empty()).with_context(|| {
        format!("{} needs an API key, and {variable} is not set. Set it (or AGENT_API_KEY), then restart the editor or command.", entry.name)
    })
}
