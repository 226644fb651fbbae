//! `hook.json` and `plugin.json`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::program::Program;
use super::read_json;

/// A manifest may have these for its readers.
const DESCRIPTIVE_KEYS: [&str; 8] =
    ["$schema", "name", "version", "author", "license", "homepage", "repository", "keywords"];

#[derive(Clone, Copy, Debug, Deserialize, Serialize, PartialEq, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum HookEvent {
    PreTool,
    PostTool,
    SessionStart,
    TurnEnd,
    BeforeLlmRequest,
}

#[derive(Deserialize)]
pub struct Hook {
    pub event: HookEvent,
    #[serde(rename = "match", default)]
    pattern: String,
    #[serde(flatten)]
    pub program: Program,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Manifest {
    pub description: String,
    pub tools: Vec<PluginTool>,
    pub commands: Vec<PluginCommand>,
    pub hooks: Vec<Hook>,
    pub mcp_servers: BTreeMap<String, Value>,
    #[serde(flatten)]
    other: BTreeMap<String, Value>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PluginTool {
    pub name: String,
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub parameters: Value,
    #[serde(default)]
    pub read_only: bool,
    /// It gets the result of the earlier tool of its name, rather than replacing that tool.
    #[serde(default)]
    pub wraps: bool,
    #[serde(flatten)]
    pub program: Program,
}

#[derive(Deserialize)]
pub struct PluginCommand {
    pub name: String,
    #[serde(default)]
    pub description: String,
    #[serde(flatten)]
    pub program: Program,
}

impl Hook {
    pub fn read(folder: &Path) -> Result<Self> {
        let mut hook: Self = read_json(&folder.join("hook.json"))?;
        hook.program.place(folder)?;
        Ok(hook)
    }

    /// Names joined by `|`, where `*` is any run of characters. So is `.*`, as other tools spell it.
    pub fn matches(&self, tool: &str) -> bool {
        let pattern = self.pattern.replace(".*", "*").replace(['^', '$', '(', ')', ' '], "");
        pattern.is_empty()
            || tool.is_empty()
            || pattern.split(['|', ',']).any(|name| wildmatch::WildMatch::new(name).matches(tool))
    }
}

impl Manifest {
    pub fn read(folder: &Path) -> Result<Self> {
        let mut manifest: Self = read_json(&folder.join("plugin.json"))?;
        if let Some(key) = manifest.other.keys().find(|key| !DESCRIPTIVE_KEYS.contains(&key.as_str())) {
            let meant = crate::nearest(key, ["description", "tools", "commands", "hooks", "mcpServers"])
                .unwrap_or_default();
            anyhow::bail!("unknown key `{key}`. Did you mean `{meant}`?");
        }
        for name in manifest
            .tools
            .iter()
            .map(|tool| &tool.name)
            .chain(manifest.commands.iter().map(|command| &command.name))
        {
            check_name(name)?;
        }
        let programs = manifest.tools.iter_mut().map(|tool| &mut tool.program);
        let programs = programs.chain(manifest.commands.iter_mut().map(|command| &mut command.program));
        programs
            .chain(manifest.hooks.iter_mut().map(|hook| &mut hook.program))
            .try_for_each(|program| program.place(folder))?;
        Ok(manifest)
    }
}

/// Model APIs take no other tool names, and these are safe as folder names too.
pub fn check_name(name: &str) -> Result<()> {
    let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    ensure!(
        plain && (1..=64).contains(&name.len()),
        "the name {name:?} must be 1 to 64 letters, digits, - or _"
    );
    Ok(())
}
