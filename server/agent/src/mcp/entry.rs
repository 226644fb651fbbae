//! A server's entry in `mcp.json`, as Claude Code and Cursor users have them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::config::editing;

/// Margent's `mcp.json`.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct ServersFile {
    /// The servers, by name. `${NAME}` in any value stands for that environment variable.
    #[schemars(default)]
    #[expect(
        dead_code,
        reason = "only its schema is used; each entry is parsed apart, so that one mistake spoils no other"
    )]
    mcp_servers: BTreeMap<String, ServerEntry>,
}

#[derive(Clone, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(default)]
pub struct ServerEntry {
    /// The program of a local server.
    pub command: Option<String>,
    /// Its arguments.
    pub args: Vec<String>,
    /// Its environment variables.
    pub env: BTreeMap<String, String>,

    /// The address of a remote server, instead of `command`.
    pub url: Option<String>,
    /// Its HTTP headers.
    pub headers: BTreeMap<String, String>,
    /// Seconds to wait for an answer. 30 by default.
    timeout: Option<f64>,
    /// Keeps the entry without using it.
    pub disabled: bool,
    /// The folder of a local server. The workspace by default.
    pub cwd: Option<String>,
    /// `stdio` or `http`. It can be left out.
    #[serde(rename = "type")]
    kind: Option<String>,
    /// For a login, where the server needs more than the usual.
    pub oauth: OAuth,
    /// The folder of the file that it came from.
    #[serde(skip)]
    folder: PathBuf,
    /// It came from a client, which has filled in its variables.
    #[serde(skip)]
    pub literal: bool,
}

#[derive(Clone, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct OAuth {
    /// For a server that does not register clients by itself.
    pub client_id: Option<String>,
    /// That client's secret.
    #[schemars(extend("writeOnly" = true))]
    pub client_secret: Option<String>,
    /// The address of a client metadata document, instead.
    pub client_metadata_url: Option<String>,
    /// What to ask for, if not what the server names.
    pub scopes: Vec<String>,
    /// The loopback port that the login returns to. Any free one by default.
    pub callback_port: u16,
}

impl ServerEntry {
    pub fn parse(entry: Value, file: &Path) -> Result<Self> {
        let mut entry = Self {
            folder: file.parent().unwrap_or(file).to_owned(),
            ..serde_path_to_error::deserialize(entry).map_err(|error| unquoted(&error.to_string()))?
        };
        // As in a plugin's `run`, a word that names one of its files stands for that file.
        for word in entry.command.iter_mut().chain(&mut entry.args).filter(|_| file.ends_with("plugin.json"))
        {
            let own = entry.folder.join(&*word);
            if own.is_file() {
                *word = own.to_string_lossy().into_owned();
            }
        }
        ensure!(entry.command.is_some() != entry.url.is_some(), "it needs either `command` or `url`");
        ensure!(
            entry.kind.as_deref() != Some("sse"),
            "the old HTTP+SSE transport is not supported; use its Streamable HTTP URL"
        );
        ensure!(entry.timeout.is_none_or(|seconds| seconds > 0.0), "`timeout` must be above 0 seconds");
        Ok(entry)
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_secs_f64(self.timeout.unwrap_or(30.0).min(86_400.0))
    }

    /// The entry with every `${VAR}` filled in.
    pub fn expanded(&self, root: &Path) -> Result<Self> {
        let mut entry = self.clone();
        let single = [
            &mut entry.command,
            &mut entry.cwd,
            &mut entry.url,
            &mut entry.oauth.client_id,
            &mut entry.oauth.client_secret,
        ];
        for text in single
            .into_iter()
            .flatten()
            .chain(&mut entry.args)
            .chain(entry.env.values_mut())
            .chain(entry.headers.values_mut())
        {
            *text = self.expand(text, root)?;
        }
        Ok(entry)
    }

    fn expand(&self, text: &str, root: &Path) -> Result<String> {
        let Some((before, (inside, after))) = text
            .split_once("${")
            .and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
            .filter(|_| !self.literal)
        else {
            return Ok(text.to_owned());
        };
        let (name, default) = inside
            .split_once(":-")
            .map_or((inside, None), |(name, default)| (name, Some(default.to_owned())));
        let value = match name.trim_start_matches("env:") {
            "workspaceFolder" | "MARGENT_WORKSPACE" => Some(root.to_string_lossy().into_owned()),
            "MARGENT_FOLDER" => Some(self.folder.to_string_lossy().into_owned()),
            name => std::env::var(name).ok().filter(|value| default.is_none() || !value.is_empty()),
        };
        let value = value
            .or(default)
            .with_context(|| format!("its entry needs the variable {name}, which is not set"))?;
        Ok(format!("{before}{value}{}", self.expand(after, root)?))
    }
}

/// serde quotes the string that it refuses, which may be a secret.
fn unquoted(error: &str) -> anyhow::Error {
    match error.split_once("string \"").and_then(|(before, rest)| Some((before, rest.rsplit_once('"')?.1))) {
        Some((before, after)) => anyhow::anyhow!("{before}a string{after}"),
        None => anyhow::anyhow!("{error}"),
    }
}

/// Adds an entry to an `mcp.json`, or with `None` removes one.
pub fn edit_file(path: &Path, name: &str, entry: Option<Value>) -> Result<()> {
    // A new entry may well hold a token.
    let adds_secrets = entry.is_some();
    editing::rewrite(path, |text| {
        let mut file =
            editing::json::parse(text).with_context(|| format!("Cannot read {}", path.display()))?;
        change_entry(&mut file, path, name, entry)?;
        Ok((editing::json::write(text, &file)?, adds_secrets))
    })
}

fn change_entry(file: &mut Value, path: &Path, name: &str, entry: Option<Value>) -> Result<()> {
    let key = if file.get("servers").is_some() { "servers" } else { "mcpServers" };
    let servers = file.as_object_mut().and_then(|file| file.entry(key).or_insert(json!({})).as_object_mut());
    let servers = servers.with_context(|| format!("{} has no `mcpServers` object", path.display()))?;
    match entry {
        Some(_) if servers.contains_key(name) => {
            bail!("{} has a server {name:?} already. Remove it first.", path.display())
        }
        Some(entry) => {
            _ = ServerEntry::parse(entry.clone(), path).map(|_| servers.insert(name.to_owned(), entry))?
        }
        None => {
            _ = servers
                .shift_remove(name)
                .with_context(|| format!("{} has no server {name:?}.", path.display()))?
        }
    }
    Ok(())
}
