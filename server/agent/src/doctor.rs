//! Checking the set-up.

use anyhow::{Result, ensure};
use margent_llm::preset::PRESETS;
use margent_llm::{Delta, Draft, Message, Network, Request};
use margent_protocol::{Check, Level, PresetInfo, ServerInfo};
use margent_workspace::{process, sandbox};

use crate::config::models::{FAKE, KeySource};
use crate::config::{ModelEntry, Settings};
use crate::host::{self, Host};

fn check(host: &Host, name: &str, severity: Level, finding: Result<String>) -> Check {
    let (level, message) =
        finding.map_or_else(|error| (severity, format!("{error:#}")), |message| (Level::Info, message));
    Check { name: name.into(), level, message: host.mask.hide(&message).into_owned() }
}

/// What can be told without the network.
pub fn info(host: &Host) -> ServerInfo {
    let (path, mut checks, mut model) = (host.home.config_file(), Vec::new(), None);
    let mut add = |name, severity, finding| checks.push(check(host, name, severity, finding));
    match host.settings() {
        Err(error) => add("configuration", Level::Error, Err(error)),
        Ok(settings) => {
            add(
                "configuration",
                Level::Error,
                Ok(format!(
                    "{}{}",
                    path.display(),
                    if path.exists() { "" } else { " (not there, which is fine)" }
                )),
            );
            match host.model_entry(&settings, None) {
                Err(error) => add("model", Level::Error, Err(error)),
                Ok(entry) => {
                    add("model", Level::Error, describe_model(&entry));
                    add("key", Level::Error, describe_key(&entry));
                    model = Some(entry.label().to_owned());
                }
            }
            add("workspace", Level::Warning, describe_trust(&settings));
            for problem in &settings.extensions(&host.home).problems {
                add("extension", Level::Warning, Err(anyhow::anyhow!("{problem}")));
            }
        }
    }
    add("shell", Level::Warning, process::shell().map(|shell| shell.display().to_string()));
    let confinement = sandbox::available().map(|program| program.display().to_string());
    add(
        "sandbox",
        Level::Info,
        confinement.map_err(|why| why.context("sandbox mode will ask before each command")),
    );
    let presets = PRESETS.iter().map(|preset| PresetInfo {
        name: preset.name.clone(),
        label: preset.label.clone(),
        base_url: preset.base_url.clone(),
        key_variable: preset.key_variable.clone(),
        default_model: preset.default_model.clone(),
    });
    ServerInfo {
        version: env!("CARGO_PKG_VERSION").into(),
        workspace: host.workspace.root().to_string_lossy().into_owned(),
        config_path: path.to_string_lossy().into_owned(),
        model,
        checks,
        presets: presets.collect(),
    }
}

/// All of [`info`], then the store, and one small request to the model.
pub async fn examine(host: &Host) -> Vec<Check> {
    let mut checks = info(host).checks;
    let Ok(settings) = host.settings() else { return checks };
    if checks.iter().all(|check| check.level != Level::Error) {
        checks.push(check(host, "request", Level::Error, try_model(host, &settings).await));
    }
    let listed = crate::archive::with_store(host, |store| store.list(1)).await;
    checks.push(check(host, "sessions", Level::Error, listed.map(|_| settings.store_name().to_owned())));
    checks
}

fn describe_model(entry: &ModelEntry) -> Result<String> {
    if entry.provider == FAKE {
        return Ok("the scripted demo".into());
    } else if margent_llm::preset::find(&entry.provider).is_none() {
        return Ok(format!("{}, which is built into this binary", entry.provider));
    }
    let origin = entry.endpoint(None, Network::default())?.base_url.origin().ascii_serialization();
    Ok(format!(
        "{} from {} at {origin}, with a window of {} tokens",
        entry.label(),
        entry.provider,
        entry.window()
    ))
}

fn describe_key(entry: &ModelEntry) -> Result<String> {
    Ok(match entry.key_source() {
        KeySource::None => "none is sent".into(),
        KeySource::Literal(key) if std::env::var("AGENT_API_KEY").is_ok_and(|set| set.trim() == key) => {
            "from AGENT_API_KEY".into()
        }
        KeySource::Literal(_) => "from a settings file".into(),
        KeySource::Command(_) => "from api_key_command".into(),
        KeySource::Variable(name) => host::key_in(&name, entry).map(|_| format!("from {name}"))?,
    })
}

fn describe_trust(settings: &Settings) -> Result<String> {
    ensure!(
        !settings.project.awaits_trust(),
        "its own settings are not trusted, so they are not in use; see `margent trust`"
    );
    Ok(if settings.project.is_empty() {
        "has no settings of its own"
    } else {
        "its own settings are trusted"
    }
    .into())
}

async fn try_model(host: &Host, settings: &Settings) -> Result<String> {
    let (model, messages) =
        (host.model(settings, None).await?, &[Message::User("Say OK.".to_owned().into())]);
    let request = Request {
        system: "Be brief.",
        tools: &[],
        messages,
        cache_key: "doctor",
        effort: None,
        max_output_tokens: Some(64),
    };
    let started = std::time::Instant::now();
    model.provider.stream(&request, &mut Draft::new(&mut |_: Delta| {})).await?;
    Ok(format!("the model answered in {} ms", started.elapsed().as_millis()))
}
