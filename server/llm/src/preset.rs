//! What is known of each vendor, as data that the configuration can override.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Preset {
    pub name: String,
    pub label: String,
    pub base_url: String,
    pub key_variable: Option<String>,
    pub default_model: Option<String>,
    pub context_tokens: u64,
    #[serde(default)]
    pub quirks: Quirks,
    #[serde(default)]
    pub body: Map<String, Value>,
}

/// In the order in which key variables are tried when no model is configured.
pub static PRESETS: LazyLock<Vec<Preset>> =
    LazyLock::new(|| serde_json::from_str(include_str!("presets.json")).expect("presets.json is valid"));

pub fn find(name: &str) -> Option<&'static Preset> {
    PRESETS.iter().find(|preset| preset.name == name.to_lowercase().replace('.', ""))
}

/// The ways in which servers of one wire differ.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct Quirks {
    pub wire: Wire,
    pub reasoning_field: ReasoningField,
    pub reasoning_filler: Option<String>,
    pub max_tokens_field: MaxTokensField,
    pub call_ids: CallIds,
    pub cache_key: bool,
    /// The `extra_content` for a call that came without one.
    pub call_filler: Option<Value>,
    /// Optional parts of a request that this server has refused.
    #[serde(skip)]
    pub(crate) refused: Vec<&'static str>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Wire {
    #[default]
    Openai,
    Responses,
    Anthropic,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum ReasoningField {
    #[default]
    Auto,
    ReasoningContent,
    Reasoning,
    Off,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum MaxTokensField {
    #[default]
    MaxTokens,
    MaxCompletionTokens,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum CallIds {
    #[default]
    Any,
    NineAlphanumeric,
}
