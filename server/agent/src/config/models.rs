//! Which models there are, and how each is reached.

use std::num::NonZeroU64;

use anyhow::{Context, Result, bail, ensure};
use margent_llm::preset::{self, PRESETS, Preset, Quirks};
use margent_llm::{Endpoint, Network};
use margent_protocol::Usage;
use reqwest::Url;

use super::{Flags, ModelEntry, Variables};

pub const FAKE: &str = "fake";

pub struct Models {
    /// The first is the default.
    pub entries: Vec<ModelEntry>,
    /// `AGENT_CONTEXT_TOKENS`, for models with no window of their own.
    context_tokens: Option<NonZeroU64>,
    known: crate::Builder,
}

/// Where a model's key comes from.
pub enum KeySource {
    None,
    Literal(String),
    Variable(String),
    Command(String),
}

fn holds_key(header: &str) -> bool {
    ["auth", "key", "token"].iter().any(|word| header.to_lowercase().contains(word))
}

/// A provider with its default model.
fn entry_for(provider: &str) -> ModelEntry {
    let preset = preset::find(provider);
    let name = match provider {
        FAKE => "demo".into(),
        _ => preset.and_then(|preset| preset.default_model.clone()).unwrap_or_else(|| provider.into()),
    };
    ModelEntry { name, provider: provider.into(), ..ModelEntry::default() }
}

impl Models {
    pub fn new(mut entries: Vec<ModelEntry>, variables: &Variables, flags: &Flags) -> Result<Self> {
        let context_tokens = variables.number("AGENT_CONTEXT_TOKENS")?;
        let provider = if flags.fake { Some(FAKE.into()) } else { variables.get("AGENT_PROVIDER") };
        provider
            .as_deref()
            .map(|name| flags.builder.check_provider(name))
            .transpose()
            .context("AGENT_PROVIDER")?;
        let [model, base_url, key] = ["AGENT_MODEL", "AGENT_BASE_URL", "AGENT_API_KEY"]
            .map(|name| variables.get(name).filter(|_| provider.as_deref() != Some(FAKE)));
        if entries.is_empty() {
            let has_key = |preset: &&Preset| {
                preset.key_variable.as_ref().is_some_and(|name| variables.get(name).is_some())
            };
            let usable = PRESETS.iter().filter(has_key).filter(|preset| preset.default_model.is_some());
            entries.extend(usable.map(|preset| entry_for(&preset.name)));
            // A URL with no provider is most likely a chat completions server.
            if provider.is_none() && base_url.is_some() {
                entries.insert(0, entry_for("openai"));
            }
        }
        let candidates = || {
            (0..entries.len())
                .filter(|&at| provider.as_ref().is_none_or(|name| entries[at].provider == *name))
        };
        let place =
            candidates().find(|&at| Some(&entries[at].name) == model.as_ref()).or(candidates().next());
        let Some(mut default) = place.map(|at| entries[at].clone()).or(provider.as_deref().map(entry_for))
        else {
            return Self { entries, context_tokens, known: flags.builder.clone() }.defaulting_to(flags);
        };
        if let Some(model) = model.filter(|model| *model != default.name) {
            default = default.with_model(model.clone(), model);
        }
        // A key set up for one server is not sent to another.
        if key.is_some() || base_url.is_some() && base_url != default.base_url {
            (default.api_key, default.api_key_env, default.api_key_command) = (key, None, None);
            default.headers.retain(|name, _| !holds_key(name));
        }
        default.base_url = base_url.or(default.base_url);
        default.context_tokens = context_tokens.or(default.context_tokens);
        entries.retain(|entry| entry.name != default.name);
        entries.insert(0, default);
        Self { entries, context_tokens, known: flags.builder.clone() }.defaulting_to(flags)
    }

    fn defaulting_to(mut self, flags: &Flags) -> Result<Self> {
        if let Some(name) = &flags.model {
            let other_id = || Some(self.entries.first()?.with_model(name.clone(), name.clone()));
            let chosen =
                self.find(name).or_else(other_id).with_context(|| format!("No model is named {name:?}."))?;
            self.entries.retain(|entry| entry.name != chosen.name);
            self.entries.insert(0, chosen);
        }
        Ok(self)
    }

    /// A configured model or a provider, alone or followed by `/` and another model's id.
    pub fn find(&self, name: &str) -> Option<ModelEntry> {
        let plain = |name: &str| {
            let by_name = self.entries.iter().find(|entry| entry.name == name);
            let known = by_name.or_else(|| self.entries.iter().find(|entry| entry.provider == name)).cloned();
            known.or_else(|| self.known.check_provider(name).is_ok().then(|| entry_for(name)))
        };
        let qualified =
            |(at, _)| Some(plain(&name[..at])?.with_model(name.to_owned(), name[at + 1..].to_owned()));
        let mut entry = plain(name).or_else(|| name.rmatch_indices('/').find_map(qualified))?;
        entry.context_tokens = entry.context_tokens.or(self.context_tokens);
        Some(entry)
    }

    /// Every key that the settings or the environment hold.
    pub fn keys(&self) -> Vec<String> {
        let usual =
            PRESETS.iter().filter_map(|preset| preset.key_variable.as_deref()).chain(["AGENT_API_KEY"]);
        let variables = usual.chain(self.entries.iter().filter_map(|entry| entry.api_key_env.as_deref()));
        let headers = self.entries.iter().flat_map(|entry| &entry.headers);
        let headers = headers.filter(|(name, _)| holds_key(name));
        variables
            .filter_map(|name| std::env::var(name).ok())
            .chain(self.entries.iter().filter_map(|entry| entry.api_key.clone()))
            .chain(headers.map(|(_, value)| value.trim_start_matches("Bearer ").to_owned()))
            .collect()
    }

    pub fn key_variables(&self) -> impl Iterator<Item = &str> {
        let usual = PRESETS.iter().filter_map(|preset| preset.key_variable.as_deref());
        usual
            .chain(["AGENT_API_KEY", "AGENT_REDIS_URL"])
            .chain(self.entries.iter().filter_map(|entry| entry.api_key_env.as_deref()))
    }
}

impl ModelEntry {
    pub(crate) fn with_model(&self, name: String, id: String) -> Self {
        let price = self.price.filter(|_| self.id() == Some(&id));
        Self { name, model: Some(id), price, ..self.clone() }
    }

    /// `None` for an entry that only names a provider, whose server is then asked.
    pub(crate) fn id(&self) -> Option<&String> {
        self.model
            .as_ref()
            .or((self.name != self.provider).then_some(&self.name))
            .or(self.preset()?.default_model.as_ref())
    }

    /// What a status line calls it.
    pub(crate) fn label(&self) -> &str {
        self.model.as_deref().filter(|id| self.name.ends_with(&format!("/{id}"))).unwrap_or(&self.name)
    }

    fn preset(&self) -> Option<&'static Preset> {
        preset::find(&self.provider)
    }

    pub(crate) fn window(&self) -> u64 {
        self.context_tokens
            .map(NonZeroU64::get)
            .or(self.preset().map(|preset| preset.context_tokens))
            .unwrap_or(128_000)
    }

    pub(crate) fn key_source(&self) -> KeySource {
        let origin = |url: &str| Url::parse(url).ok().map(|url| url.origin());
        let at_home = |preset: &&Preset| match &self.base_url {
            Some(url) => origin(url) == origin(&preset.base_url),
            None => preset.name == self.preset().map_or("", |own| &own.name),
        };
        let usual = || PRESETS.iter().find(at_home)?.key_variable.clone();
        (self.api_key.clone().map(KeySource::Literal))
            .or_else(|| self.api_key_env.clone().map(KeySource::Variable))
            .or_else(|| self.api_key_command.clone().map(KeySource::Command))
            .or_else(|| usual().map(KeySource::Variable))
            .unwrap_or(KeySource::None)
    }

    pub(crate) fn endpoint(&self, api_key: Option<String>, network: Network) -> Result<Endpoint> {
        let preset = self.preset().context("the demo has no endpoint")?;
        let url = self.base_url.as_ref().unwrap_or(&preset.base_url);
        let Some(base_url) = Url::parse(url).ok().filter(|url| ["http", "https"].contains(&url.scheme()))
        else {
            bail!(
                "The base URL of {} (base_url or AGENT_BASE_URL) is {url:?}; it must start with http:// or https://.",
                self.name
            );
        };
        ensure!(
            self.id().is_some() || self.base_url.is_some() || preset.key_variable.is_none(),
            "Name a model in AGENT_MODEL."
        );
        let mut quirks: Quirks = preset.quirks.clone();
        quirks.wire = self.wire.unwrap_or(quirks.wire);
        quirks.reasoning_field = self.reasoning_field.unwrap_or(quirks.reasoning_field);
        quirks.reasoning_filler = self.reasoning_filler.clone().or(quirks.reasoning_filler);
        quirks.max_tokens_field = self.max_tokens_field.unwrap_or(quirks.max_tokens_field);
        quirks.call_ids = self.call_ids.unwrap_or(quirks.call_ids);
        quirks.cache_key = self.cache_key.unwrap_or(quirks.cache_key);
        Ok(Endpoint {
            provider: preset.name.clone(),
            base_url,
            model: self.id().cloned(),
            api_key,
            headers: self.headers.clone().into_iter().collect(),
            body: preset.body.clone().into_iter().chain(self.body.clone()).collect(),
            context_tokens: self.window(),
            max_output_tokens: self.max_output_tokens.map(NonZeroU64::get),
            quirks,
            network,
        })
    }

    /// The configured price, else what the provider itself said.
    pub(crate) fn cost(&self, usage: &Usage) -> Option<f64> {
        let cost = self.price.map(|price| {
            let uncached =
                usage.input_tokens.saturating_sub(usage.cache_read_tokens + usage.cache_write_tokens);
            uncached as f64 * price.input
                + usage.cache_read_tokens as f64 * price.cache_read.unwrap_or(price.input)
                + usage.cache_write_tokens as f64 * price.cache_write.unwrap_or(price.input)
                + usage.output_tokens as f64 * price.output
        });
        cost.map(|cost| cost / 1e6).or(usage.cost)
    }
}
