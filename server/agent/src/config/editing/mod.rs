//! Reading and changing the user's settings files for a settings page.

mod hidden;
pub mod json;
mod patch;
mod yaml;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use margent_protocol::{SettingsFile, StoredSettings, WriteSettingsParams};
use margent_workspace::anchor::hash;
use margent_workspace::encoding::{Decoded, plain};
use margent_workspace::secret_files::SecretFiles;
use margent_workspace::{disk, real_path};
use serde_json::{Value, json};

use super::Config;
use crate::host::Host;
use crate::mcp::ServerEntry;
use crate::service::Refusal;

fn file_path(host: &Host, file: SettingsFile) -> PathBuf {
    match file {
        SettingsFile::Config => host.home.config_file(),
        SettingsFile::Mcp => host.home.config.join("mcp.json"),
    }
}

fn parse(file: SettingsFile, text: &str) -> Result<Value> {
    match file {
        SettingsFile::Config => yaml::parse(text),
        SettingsFile::Mcp => json::parse(text),
    }
}

fn schema_of(file: SettingsFile) -> Value {
    match file {
        SettingsFile::Config => schemars::schema_for!(Config).to_value(),
        SettingsFile::Mcp => schemars::schema_for!(crate::mcp::ServersFile).to_value(),
    }
}

pub fn read(host: &Host, file: SettingsFile) -> Result<StoredSettings> {
    let path = file_path(host, file);
    let text = disk::read_plain(&path)?.unwrap_or_default();
    // This teaches the mask the keys, too.
    let loaded = host.settings().map(drop);
    let (value, schema) = (parse(file, &text), schema_of(file));
    let secrets = hidden::Secrets::new(&host.mask, &schema);
    let shown = value.as_ref().ok().filter(|value| value.is_object()).and_then(|value| secrets.hide(value));
    let problem = match file {
        SettingsFile::Config => loaded,
        SettingsFile::Mcp => value.and_then(|value| check_servers(&value, &path)),
    };
    Ok(StoredSettings {
        path: path.to_string_lossy().into_owned(),
        revision: format!("{:016x}", hash(&text)),
        value: shown,
        problem: problem.err().map(|error| secrets.scrub(&error)),
        schema,
    })
}

pub fn write(
    host: &Host,
    WriteSettingsParams { file, revision, value }: WriteSettingsParams,
) -> Result<StoredSettings> {
    let (path, stored) = (file_path(host, file), read(host, file)?);
    if revision != stored.revision {
        bail!(anyhow!(Refusal::Stale).context("The file has changed since it was read"));
    }
    ensure!(stored.value.is_some(), "{} cannot be read as it stands. Mend it by hand first.", stored.path);
    ensure!(value.is_object(), "The settings must be an object.");
    let secrets = hidden::Secrets::new(&host.mask, &stored.schema);
    let saved = rewrite(&path, |text| {
        let old = parse(file, text)?;
        let (known, new) = (secrets.all_in(&old), patch::whole_numbers(secrets.restore(&value, &old)?));
        let text = match file {
            SettingsFile::Config => {
                check_config(host, new.clone(), &old).and_then(|()| yaml::write(text, &new))
            }
            SettingsFile::Mcp => check_servers(&new, &path).and_then(|()| json::write(text, &new)),
        }?;
        Ok((text, secrets.all_in(&new).iter().any(|secret| !known.contains(secret))))
    });
    saved.map_err(|error| anyhow!(secrets.scrub(&error)))?;
    read(host, file)
}

/// Changes a settings file's text, keeping its encoding and line endings. `change` also says whether it
/// may have added a secret, which makes the file its owner's alone.
pub fn rewrite(path: &Path, change: impl FnOnce(&str) -> Result<(String, bool)>) -> Result<()> {
    let file = disk::read(path).with_context(|| format!("Cannot read {}", path.display()))?;
    ensure!(
        !path.metadata().is_ok_and(|file| file.permissions().readonly()),
        "{} is read-only.",
        path.display()
    );
    let file = file.unwrap_or(Decoded::utf8(String::new()));
    let (text, secret) = change(&plain(&file.raw))?;
    let bytes = file.encode(&text, None)?;
    margent_store::private::open(path)?;
    disk::write_as(&real_path(path)?, &bytes, secret.then_some(0o600))
        .with_context(|| format!("Cannot write {}", path.display()))
}

fn has_key(value: &Value, key: &str) -> bool {
    match value {
        Value::Object(fields) => fields.iter().any(|(name, value)| name == key || has_key(value, key)),
        other => other.as_array().is_some_and(|items| items.iter().any(|item| has_key(item, key))),
    }
}

/// A key that Margent does not know is the user's to remove, if the file has it already.
fn check_config(host: &Host, mut value: Value, old: &Value) -> Result<()> {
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
            .zip(unknown.filter(|key| has_key(old, key)))
            .and_then(|(holder, key)| holder.shift_remove(key));
        ensure!(removed.is_some(), "{place}: {cause}");
    };
    let known = &host.flags.builder;
    for (index, model) in config.models.iter().enumerate() {
        let place = |field| format!("models[{index}].{field}");
        ensure!(!model.name.trim().is_empty(), "{}: it is empty", place("name"));
        let taken = config.models[..index].iter().any(|other| other.name == model.name);
        ensure!(!taken, "{}: another model has this name", place("name"));
        if let Some(name) =
            model.headers.keys().find(|name| name.parse::<reqwest::header::HeaderName>().is_err())
        {
            bail!("{}: {name:?} cannot be a header's name", place("headers"));
        }
        known.check_provider(&model.provider).with_context(|| place("provider"))?;

        ensure!(
            model.base_url.as_deref().is_none_or(is_web),
            "{}: it must be an http:// or https:// URL",
            place("base_url")
        );
    }
    config.session_store.iter().try_for_each(|name| known.check_store(name)).context("session_store")?;
    let is_redis = |url: &String| {
        ["redis://", "rediss://", "redis+unix:", "unix:"].iter().any(|scheme| url.starts_with(scheme))
    };
    ensure!(
        config.redis_url.as_ref().is_none_or(is_redis),
        "redis_url: it must be a redis:// or rediss:// URL"
    );
    config.compaction.check().context("compaction.threshold")?;
    SecretFiles::new(host.workspace.root(), &config.permissions.secret_files)
        .context("permissions.secret_files")?;
    Ok(())
}

fn check_servers(value: &Value, path: &Path) -> Result<()> {
    ensure!(
        value.get("servers").and(value.get("mcpServers")).is_none(),
        "servers: rename it to mcpServers in the file first"
    );
    let none = json!({});
    let servers =
        value.get("mcpServers").unwrap_or(&none).as_object().context("mcpServers: it must be an object")?;
    for (name, entry) in servers {
        let entry = ServerEntry::parse(entry.clone(), path).with_context(|| format!("mcpServers.{name}"))?;
        ensure!(
            entry.command.is_none_or(|command| !command.trim().is_empty()),
            "mcpServers.{name}.command: it is empty"
        );
        let usable = entry.url.is_none_or(|url| is_web(&url) || url.contains("${"));
        ensure!(usable, "mcpServers.{name}.url: it must be an http:// or https:// URL");
    }
    Ok(())
}

fn is_web(url: &str) -> bool {
    reqwest::Url::parse(url).is_ok_and(|url| url.scheme().starts_with("http"))
}
