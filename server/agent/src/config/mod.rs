//! Settings. Later wins: defaults, the user's `config.yaml`, a trusted workspace's
//! `.margent/config.yaml` and `.env`, the environment, flags.

mod decisions;
pub(crate) mod editing;
mod file;
mod home;
pub(crate) mod models;
mod project;

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail};
use margent_protocol::Mode;
use margent_workspace::disk;
use margent_workspace::secret_files::SecretFiles;

pub use self::decisions::Decisions;
pub use self::file::{Config, ModelEntry};
pub use self::home::Home;
use self::models::Models;
pub use self::project::{OWN_FILES, Project};
use crate::extensions::Extensions;
use crate::{Builder, parse_name};

#[derive(Clone, Default)]
pub struct Flags {
    pub builder: Builder,
    pub fake: bool,
    /// There is no later turn, and nobody to ask.
    pub headless: bool,
    pub model: Option<String>,
    pub mode: Option<Mode>,
    pub max_rounds: Option<NonZeroUsize>,
}

/// Read afresh for each turn, so a change needs no restart.
pub(crate) struct Settings {
    pub config: Config,
    pub models: Models,
    pub project: Project,
    /// The mode that the environment or a flag names.
    pub mode_override: Option<Mode>,
    secret_files: std::sync::OnceLock<SecretFiles>,
    extensions: std::sync::OnceLock<Extensions>,
    root: std::path::PathBuf,
}

/// The environment over a trusted `.env`. An empty value counts as unset.
pub(crate) struct Variables(HashMap<String, String>);

impl Variables {
    pub fn get(&self, name: &str) -> Option<String> {
        let set = |value: &String| !value.trim().is_empty();
        std::env::var(name)
            .ok()
            .filter(set)
            .or_else(|| self.0.get(name).cloned().filter(set))
            .map(|value| value.trim().to_owned())
    }

    fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        let parse = |text: String| {
            text.parse().map_err(|_| anyhow!("{name} must be a number above 0, not {text:?}."))
        };
        self.get(name).map(parse).transpose()
    }

    fn name<T: FromStr + strum::VariantNames>(&self, name: &str) -> Result<Option<T>> {
        self.get(name).map(|text| parse_name(name, &text)).transpose()
    }

    fn switch(&self, name: &str) -> Result<Option<bool>> {
        match self.get(name).as_deref() {
            None => Ok(None),
            Some("on") => Ok(Some(true)),
            Some("off") => Ok(Some(false)),
            Some(other) => bail!("{name} cannot be {other:?}. Use on or off."),
        }
    }
}

impl Settings {
    pub fn load(home: &Home, root: &Path, flags: &Flags) -> Result<Self> {
        let user_file = home.config_file();
        let mut config = disk::read_plain(&user_file)?
            .map_or(Ok(Config::default()), |text| Config::parse(&user_file, &text, &flags.builder))?;
        let project = Project::load(home, root, &Decisions::load(home, root)?);
        let project_file = Path::new(".margent").join("config.yaml");
        if let Some(text) = project.text(&project_file) {
            config.merge(Config::parse(&root.join(project_file), &text, &flags.builder)?);
        }
        let dotenv = project.text(Path::new(".env")).unwrap_or_default();
        // The parser's own error would quote the line, and so perhaps a key.
        let dotenv = dotenvy::from_read_iter(dotenv.as_bytes()).collect::<Result<_, _>>().ok();
        let variables = Variables(
            dotenv.context("An AGENT_* line of .env cannot be read. Quote a value that has spaces.")?,
        );

        let mode_override = flags.mode.or(variables.name("AGENT_PERMISSIONS")?);
        let mut later = Config {
            max_rounds: flags.max_rounds,
            session_store: variables.get("AGENT_SESSION_STORE"),
            mcp: variables.switch("AGENT_MCP")?,
            hooks: variables.switch("AGENT_HOOKS")?,
            agents: variables.switch("AGENT_AGENTS")?,
            session_dir: variables.get("AGENT_SESSION_DIR").map(Into::into),
            redis_url: variables.get("AGENT_REDIS_URL"),
            audit: variables.switch("AGENT_AUDIT")?,
            ..Config::default()
        };
        later
            .session_store
            .as_deref()
            .map(|name| flags.builder.check_store(name))
            .transpose()
            .context("AGENT_SESSION_STORE")?;
        let names = |list: String| {
            list.split(',').map(|name| name.trim().to_owned()).filter(|name| name != "off").collect()
        };
        later.plugins.only = variables.get("AGENT_PLUGINS").filter(|list| list != "on").map(names);
        later.permissions.mode = mode_override;
        later.compaction.threshold = variables.number("AGENT_COMPACT_THRESHOLD")?;
        later.compaction.provider = variables.get("AGENT_COMPACT_PROVIDER");
        config.merge(later);
        config.compaction.check().context("The compaction threshold (AGENT_COMPACT_THRESHOLD)")?;
        let secret_files = std::sync::OnceLock::new();
        if !config.permissions.secret_files.is_empty() {
            _ = secret_files.set(SecretFiles::new(root, &config.permissions.secret_files)?);
        }
        let models = Models::new(std::mem::take(&mut config.models), &variables, flags)?;
        Ok(Self {
            config,
            models,
            project,
            mode_override,
            secret_files,
            extensions: Default::default(),
            root: root.to_owned(),
        })
    }

    pub fn secret_files(&self) -> &SecretFiles {
        self.secret_files
            .get_or_init(|| SecretFiles::new(&self.root, &[]).expect("the built-in patterns are valid"))
    }

    pub fn extensions(&self, home: &Home) -> &Extensions {
        self.extensions.get_or_init(|| Extensions::load(home, self))
    }

    pub fn store_name(&self) -> &str {
        self.config.session_store.as_deref().unwrap_or("sqlite3")
    }

    pub fn max_rounds(&self) -> usize {
        self.config.max_rounds.map_or(64, NonZeroUsize::get)
    }
}
