//! Reading and changing the user's settings files for a settings page.

mod hidden;
pub mod patch;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use margent_protocol::{SettingsFile, StoredSettings, WriteSettingsParams};
use margent_workspace::anchor::hash;
use margent_workspace::secret_files::SecretFiles;
use margent_workspace::{disk, real_path};
use serde_json::{Value, json};

use super::Config;
use crate::host::Host;
use crate::mcp::ServerEntry;
use crate::service::Refusal;

fn path_of(host: &Host, file: SettingsFile) -> PathBuf {
    match file {
        SettingsFile::Config => host.home.config_file(),
        SettingsFile::Mcp => host.home.config.join("mcp.json"),
    }
}

pub fn read(host: &Host, file: SettingsFile) -> Result<StoredSettings> {
    let path = path_of(host, file);
    let text = disk::read_plain(&path)?.unwrap_or_default();
    // This teaches the mask the keys, too.
    let loaded = host.settings().map(drop);
    let (value, schema, problem) = match file {
        SettingsFile::Config => (patch::parse_yaml(&text).ok(), schemars::schema_for!(Config), loaded.err()),
        SettingsFile::Mcp => {
            let (value, schema) = (patch::parse_json(&text), schemars::schema_for!(crate::mcp::ServersFile));
            match value {
                Ok(value) => (Some(value.clone()), schema, check_servers(&value, &path).err()),
                Err(error) => (None, schema, Some(error)),
            }
        }
    };
    let schema = schema.to_value();
    Ok(StoredSettings {
        path: path.to_string_lossy().into_owned(),
        revision: format!("{:016x}", hash(&text)),
        value: value.map(|value| hidden::Secrets::new(&host.mask, &schema).hide(&value)),
        problem: problem.map(|error| host.mask.hide(&format!("{error:#}")).into_owned()),
        schema,
    })
}

pub fn write(
    host: &Host,
    WriteSettingsParams { file, revision, value }: WriteSettingsParams,
) -> Result<StoredSettings> {
    let (path, schema) = (path_of(host, file), read(host, file)?.schema);
    rewrite(&path, |text| {
        if revision != format!("{:016x}", hash(text)) {
            bail!(anyhow!(Refusal::Stale).context("The file has changed since it was read"));
        }
        ensure!(value.is_object(), "The settings must be an object.");
        let old =
            if file == SettingsFile::Config { patch::parse_yaml(text) } else { patch::parse_json(text) }?;
        let new = hidden::Secrets::new(&host.mask, &schema).restore(&value, &old)?;
        match file {
            SettingsFile::Config => {
                check_config(host, new.clone(), text).and_then(|()| patch::yaml(text, &new))
            }
            SettingsFile::Mcp => check_servers(&new, &path).and_then(|()| patch::json(text, &new)),
        }
    })
    .map_err(|error| match host.mask.hide(&format!("{error:#}")) {
        std::borrow::Cow::Owned(hidden) => anyhow!(hidden),
        _ => error,
    })?;
    read(host, file)
}

/// Changes a settings file's text, keeping its encoding and line endings. A new one is its owner's alone.
pub fn rewrite(path: &Path, change: impl FnOnce(&str) -> Result<String>) -> Result<()> {
    let file = disk::read(path).with_context(|| format!("Cannot read {}", path.display()))?;
    let file = file.unwrap_or(margent_workspace::encoding::Decoded::utf8(String::new()));
    let bytes = file.encode(&change(&margent_workspace::encoding::plain(&file.raw))?, None)?;
    margent_store::private::open(path)?;
    disk::write(&real_path(path)?, &bytes).with_context(|| format!("Cannot write {}", path.display()))
}

/// A key that Margent does not know is the user's to remove, if the file has it already.
fn check_config(host: &Host, mut value: Value, old_text: &str) -> Result<()> {
    let config: Config = loop {
        let error = match serde_path_to_error::deserialize(&value) {
            Ok(config) => break config,
            Err(error) => error,
        };
        let (cause, place) = (error.inner().to_string(), error.path().to_string());
        let unknown = cause.strip_prefix("unknown field `").and_then(|rest| rest.split('`').next());
        let holder = unknown
            .and_then(|key| place.strip_suffix(key))
            .unwrap_or(&place)
            .replace(['.', '['], "/")
            .replace(']', "");
        let holder =
            value.pointer_mut(format!("/{holder}").trim_end_matches('/')).and_then(Value::as_object_mut);
        let removed = holder
            .zip(unknown.filter(|key| old_text.contains(key)))
            .and_then(|(holder, key)| holder.shift_remove(key));
        ensure!(removed.is_some(), "{place}: {}", hidden::without_quotes(&cause));
    };
    let known = &host.flags.builder;
    for (index, model) in config.models.iter().enumerate() {
        let place = |field| format!("models[{index}].{field}");
        ensure!(!model.name.trim().is_empty(), "{}: it is empty", place("name"));
        let taken = config.models[..index].iter().any(|other| other.name == model.name);
        ensure!(!taken, "{}: another model has this name", place("name"));
        known.check_provider(&model.provider).with_context(|| place("provider"))?;
        let is_web =
            |url: &String| reqwest::Url::parse(url).is_ok_and(|url| url.scheme().starts_with("http"));
        ensure!(
            model.base_url.as_ref().is_none_or(is_web),
            "{}: it must be an http:// or https:// URL",
            place("base_url")
        );
    }
    config.session_store.iter().try_for_each(|name| known.check_store(name)).context("session_store")?;
    config.compaction.check().context("compaction.threshold")?;
    SecretFiles::new(host.workspace.root(), &config.permissions.secret_files)
        .context("permissions.secret_files")?;
    Ok(())
}

fn check_servers(value: &Value, path: &Path) -> Result<()> {
    let none = json!({});
    let servers =
        value.get("mcpServers").unwrap_or(&none).as_object().context("mcpServers: it must be an object")?;
    servers.iter().try_for_each(|(name, entry)| match ServerEntry::parse(entry.clone(), path) {
        Ok(_) => Ok(()),
        Err(error) => bail!("mcpServers.{name}: {}", hidden::without_quotes(&format!("{error:#}"))),
    })
}
