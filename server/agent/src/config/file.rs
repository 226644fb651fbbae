//! The shape of `config.yaml`. Its JSON Schema and reference are generated from these types.

use std::collections::BTreeMap;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use margent_llm::Network;
use margent_llm::preset::{CallIds, MaxTokensField, ReasoningField, Wire};
use margent_protocol::{Effort, Mode};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use crate::Builder;

/// Margent's `config.yaml`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The models that `/model` offers. The first is the default.
    #[serde(deserialize_with = "or_default")]
    pub models: Vec<ModelEntry>,
    /// What may happen without a question.
    #[serde(deserialize_with = "or_default")]
    pub permissions: Permissions,
    /// How many replies a turn may take before it asks whether to go on. 64 by default.
    pub max_rounds: Option<NonZeroUsize>,
    /// How long to wait for the language servers' word on an edit, in milliseconds. 2,000 by default; 0 never asks them.
    pub diagnostics_wait_ms: Option<u64>,
    /// Summarising a conversation that nears the model's window.
    #[serde(deserialize_with = "or_default")]
    pub compaction: Compaction,
    /// Patience with a model's server.
    pub network: Option<Network>,
    /// Where sessions are kept: `sqlite3` (the default), `json`, `memory` or `redis`.
    pub session_store: Option<String>,
    /// The folder of the `sqlite3` and `json` stores.
    pub session_dir: Option<PathBuf>,
    /// The server of the `redis` store: `redis://` or `rediss://`.
    pub redis_url: Option<String>,
    /// Names the workspace across machines, in place of its path.
    pub workspace_id: Option<String>,
    /// Whether to keep `audit.jsonl`. On by default.
    pub audit: Option<bool>,
    /// Whether to use MCP servers. On by default.
    pub mcp: Option<bool>,
    /// Whether to run hooks. On by default.
    pub hooks: Option<bool>,
    /// Whether the model may start sub-agents. On by default.
    pub agents: Option<bool>,
    /// How many of a session's sub-agents run at once. 4 by default.
    pub max_agents: Option<NonZeroUsize>,
    /// Which plugins to load.
    #[serde(deserialize_with = "or_default")]
    pub plugins: Plugins,
    /// Tools that the model does not get, built-in ones too. `*` is any run of characters.
    #[serde(deserialize_with = "or_default")]
    pub disabled_tools: Vec<String>,
}

#[derive(Clone, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct ModelEntry {
    /// What `/model` takes. It is also the id sent to the provider, unless `model` is set.
    pub name: String,
    /// A preset, a wire, or `fake`.
    pub provider: String,
    /// The id sent to the provider.
    pub model: Option<String>,
    /// Replaces the preset's URL. The vendor's usual key variable is then not used.
    pub base_url: Option<String>,
    /// The environment variable that holds the key.
    pub api_key_env: Option<String>,
    /// A shell command that prints the key. It runs on first use.
    pub api_key_command: Option<String>,
    /// The key itself.
    #[schemars(extend("writeOnly" = true))]
    pub api_key: Option<String>,
    /// The model's window.
    pub context_tokens: Option<NonZeroU64>,
    /// The longest reply to ask for.
    pub max_output_tokens: Option<NonZeroU64>,
    /// How hard the model reasons, until `/effort` says otherwise.
    pub effort: Option<Effort>,
    /// US dollars for a million tokens, to show a session's cost.
    pub price: Option<Price>,
    /// Extra HTTP headers.
    #[serde(default, deserialize_with = "or_default")]
    pub headers: BTreeMap<String, String>,
    /// Fields merged into each request. A `null` removes one.
    #[serde(default, deserialize_with = "or_default")]
    pub body: Map<String, Value>,
    /// Replaces the preset's wire.
    pub wire: Option<Wire>,
    /// On chat completions, the field that sends reasoning back. `auto` uses the one it came in.
    pub reasoning_field: Option<ReasoningField>,
    /// Sent as the reasoning of a tool call that had none.
    pub reasoning_filler: Option<String>,
    /// On chat completions, the name of the output limit.
    pub max_tokens_field: Option<MaxTokensField>,
    /// The tool call ids that the server takes.
    pub call_ids: Option<CallIds>,
    /// Whether to send `prompt_cache_key`.
    pub cache_key: Option<bool>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// For the prompt.
    pub input: f64,
    /// For the reply.
    pub output: f64,
    /// For prompt tokens read from the cache. As `input` by default.
    pub cache_read: Option<f64>,
    /// For prompt tokens written to the cache. As `input` by default.
    pub cache_write: Option<f64>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Permissions {
    /// The mode that a session starts in. `ask` by default.
    pub mode: Option<Mode>,
    /// Rules for commands: their leading words, where `*` is any.
    #[serde(deserialize_with = "or_default")]
    pub bash: CommandRules,
    /// Rules for the `fetch` tool.
    #[serde(deserialize_with = "or_default")]
    pub fetch: FetchRules,
    /// More files that hold secrets, in `.gitignore` syntax. `!pattern` takes a built-in one back.
    #[serde(deserialize_with = "or_default")]
    pub secret_files: Vec<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CommandRules {
    /// These run without a question.
    #[serde(deserialize_with = "or_default")]
    pub allow: Vec<String>,
    /// These never run, in any mode.
    #[serde(deserialize_with = "or_default")]
    pub deny: Vec<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FetchRules {
    /// Hosts fetched without a question, such as `docs.rs` or `*.python.org`.
    #[serde(deserialize_with = "or_default")]
    pub allowed_hosts: Vec<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Compaction {
    /// The share of the window at which to compact. 0.8 by default.
    pub threshold: Option<f64>,
    /// The configured model or preset that summarises. The session's own by default.
    pub provider: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Plugins {
    /// Load these alone. All by default.
    pub only: Option<Vec<String>>,
    /// Do not load these.
    #[serde(deserialize_with = "or_default")]
    pub disabled: Vec<String>,
}

/// A key whose contents are all commented out holds null.
fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

impl Compaction {
    pub(super) fn check(&self) -> Result<()> {
        match self.threshold.filter(|share| !(*share > 0.0 && *share <= 1.0)) {
            Some(share) => Err(anyhow!("it must be above 0 and at most 1, not {share}.")),
            None => Ok(()),
        }
    }
}

impl Config {
    pub(super) fn parse(path: &Path, text: &str, known: &Builder) -> Result<Self> {
        let parsed: Option<Self> = serde_saphyr::from_str(text).map_err(|error| {
            // The snippet could quote an API key.
            let cause = error.without_snippet().to_string();
            let mut cause = cause
                .split(" at line ")
                .next()
                .unwrap_or_default()
                .replace("invalid u64", "expected a whole number")
                .replace("cannot deserialize null into string; use Option<String>", "it needs a value");
            // Without a space after its colon, a key's name runs on into its value.
            if let Some((name, _)) =
                cause.strip_prefix("unknown field `").and_then(|rest| rest.split('`').next()?.split_once(':'))
            {
                cause = format!("`{name}:` needs a space after it");
            }
            let line = error.location().map_or(1, |location| location.line() as usize);
            let key = text
                .lines()
                .nth(line.saturating_sub(1))
                .and_then(|line| line.split_once(':'))
                .map(|(key, _)| key.trim_matches([' ', '-', '"']));
            if let Some(meant) = suggestion(&cause) {
                cause = format!("{cause}. Did you mean `{meant}`?");
            } else if let Some(key) =
                key.filter(|key| key.chars().all(|c| c.is_ascii_lowercase() || c == '_'))
            {
                cause = format!("{key}: {cause}");
            }
            anyhow!("{}:{line}: {cause}", path.display())
        })?;
        let config = parsed.unwrap_or_default();
        let providers = config
            .models
            .iter()
            .map(|model| ("provider", &model.provider, known.check_provider(&model.provider)));
        for (key, name, checked) in providers
            .chain(config.session_store.iter().map(|name| ("session_store", name, known.check_store(name))))
        {
            let line = || {
                text.lines()
                    .position(|line| line.contains(key) && line.contains(name))
                    .map_or(1, |index| index + 1)
            };
            checked.map_err(|cause| anyhow!("{}:{}: {cause}", path.display(), line()))?;
        }
        Ok(config)
    }

    /// Lays `later` over this. Lists add up, so a workspace cannot take away the user's `deny` rules.
    pub(super) fn merge(&mut self, later: Self) {
        fn replace<T>(earlier: &mut Option<T>, later: Option<T>) {
            *earlier = later.or(earlier.take());
        }
        self.models.retain(|model| later.models.iter().all(|other| other.name != model.name));
        self.models.splice(..0, later.models);
        let (permissions, more) = (&mut self.permissions, later.permissions);
        replace(&mut permissions.mode, more.mode);
        permissions.bash.allow.extend(more.bash.allow);
        permissions.bash.deny.extend(more.bash.deny);
        permissions.fetch.allowed_hosts.extend(more.fetch.allowed_hosts);
        permissions.secret_files.extend(more.secret_files);
        replace(&mut self.max_rounds, later.max_rounds);
        replace(&mut self.diagnostics_wait_ms, later.diagnostics_wait_ms);
        replace(&mut self.compaction.threshold, later.compaction.threshold);
        replace(&mut self.compaction.provider, later.compaction.provider);
        replace(&mut self.network, later.network);
        replace(&mut self.session_store, later.session_store);
        replace(&mut self.session_dir, later.session_dir);
        replace(&mut self.redis_url, later.redis_url);
        replace(&mut self.workspace_id, later.workspace_id);
        replace(&mut self.audit, later.audit);
        replace(&mut self.mcp, later.mcp);
        replace(&mut self.hooks, later.hooks);
        replace(&mut self.agents, later.agents);
        replace(&mut self.max_agents, later.max_agents);
        replace(&mut self.plugins.only, later.plugins.only);
        self.plugins.disabled.extend(later.plugins.disabled);
        self.disabled_tools.extend(later.disabled_tools);
    }
}

/// Reads serde's "unknown field `x`, expected one of a, b".
fn suggestion(cause: &str) -> Option<&str> {
    let (unknown, expected) = cause.split_once("unknown ")?.1.split_once(", expected ")?;
    let expected = expected.trim_start_matches("one of ");
    crate::nearest(
        unknown.split('`').nth(1)?,
        expected.split([',', ' ', '`']).filter(|word| !word.is_empty()),
    )
}
