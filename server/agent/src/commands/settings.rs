//! Choosing the model, the effort and the mode, and managing what has been allowed.

use anyhow::{Context, Result, ensure};
use margent_protocol::{ConfigureParams, Effort, FinalReason, Mode, ModelInfo, ModelList, PromptParams};
use strum::VariantNames;

use super::{code, say};
use crate::config::Decisions;
use crate::turn::{Turn, agent_loop, input};
use crate::{gate, parse_name};

const LISTED_MODELS: usize = 60;

pub async fn configure(
    turn: &Turn,
    ConfigureParams { model, mode, effort, .. }: ConfigureParams,
) -> Result<()> {
    let model = match model {
        Some(name) => Some(qualify(turn, name.trim()).await?),
        None => None,
    };
    let was = turn.session.mode();
    turn.choose(|prefs| {
        if mode == Some(Mode::Plan) && was != Mode::Plan {
            prefs.mode_before_plan = Some(was);
        }
        (prefs.model, prefs.mode, prefs.effort) =
            (model.or(prefs.model.take()), mode.or(prefs.mode), effort.or(prefs.effort));
    })
    .await
}

/// The name to keep for a configured model, or for another model of the current provider.
async fn qualify(turn: &Turn, name: &str) -> Result<String> {
    let models = &turn.settings.models;
    let configured = models.entries.iter().any(|entry| entry.name == name);
    if configured || models.find(name).is_some() && !name.contains('/') {
        return Ok(name.to_owned());
    }
    let list = list_models(turn).await;
    let is_it =
        |info: &&ModelInfo| info.name == name || info.name.split_once('/').is_some_and(|(_, id)| id == name);
    if let Some(found) =
        list.models.iter().find(is_it).map(|info| &*info.name).or(models.find(name).map(|_| name))
    {
        return Ok(found.to_owned());
    }
    let nearest = crate::nearest(name, list.models.iter().map(|info| info.name.as_str()))
        .map(|name| format!(" Did you mean {name}?"));
    anyhow::bail!(
        "No model is named {name:?}.{} /model lists them; `/model PROVIDER/ID` takes any id on trust.",
        nearest.unwrap_or_default()
    )
}

pub async fn list_models(turn: &Turn) -> ModelList {
    let (entries, chosen) = (&turn.settings.models.entries, turn.session.state.lock().prefs.model.clone());
    let current = turn.host.model_entry(&turn.settings, chosen.as_deref()).ok();
    let info = |name: String, provider: &str| ModelInfo {
        current: current.as_ref().is_some_and(|entry| entry.name == name),
        name,
        provider: provider.into(),
    };
    let mut models: Vec<_> = entries.iter().map(|entry| info(entry.name.clone(), &entry.provider)).collect();
    let offered =
        async { anyhow::Ok(turn.unless_cancelled(turn.model().await?.provider.models()).await??) }.await;
    if let Some(current) = &current {
        // Other ids go through the same entry, with its URL and key; by the provider's name where that finds it.
        let base = entries.iter().find(|entry| {
            current.name == entry.name || current.name.starts_with(&format!("{}/", entry.name))
        });
        let first_of_provider = entries.iter().find(|entry| entry.provider == current.provider);
        let prefix =
            base.filter(|base| Some(*base) != first_of_provider).map_or(&current.provider, |base| &base.name);
        let unlisted = |id: &&String| {
            !entries.iter().any(|entry| entry.provider == current.provider && entry.id() == Some(id))
        };
        models.extend(
            offered
                .iter()
                .flatten()
                .filter(unlisted)
                .map(|id| info(format!("{prefix}/{id}"), &current.provider)),
        );
        if !models.iter().any(|model| model.current) {
            models.insert(0, info(current.name.clone(), &current.provider));
        }
    }
    ModelList {
        models,
        warning: offered.err().map(|error| turn.host.mask.hide(&format!("{error:#}")).into_owned()),
    }
}

fn unchanged(turn: &Turn) -> ConfigureParams {
    ConfigureParams { session_id: turn.session.id.clone(), ..Default::default() }
}

pub async fn model(turn: &Turn, name: &str) -> Result<FinalReason> {
    if !name.is_empty() {
        configure(turn, ConfigureParams { model: Some(name.into()), ..unchanged(turn) }).await?;
        return say(
            turn,
            format!("The model is now {}.", code(&turn.session.status().model.unwrap_or_default())),
        );
    }
    let ModelList { models, warning } = list_models(turn).await;
    let line = |info: &ModelInfo| {
        format!("- {}{}\n", code(&info.name), if info.current { " (current)" } else { "" })
    };
    let mut text: String = models.iter().take(LISTED_MODELS).map(line).collect();
    if models.len() > LISTED_MODELS {
        text += &format!("- and {} more, in the model picker\n", models.len() - LISTED_MODELS);
    }
    warning.inspect(|warning| turn.session.warn(format!("The provider's own list is missing. {warning}")));
    say(turn, text + "\nSwitch with `/model NAME`.")
}

pub async fn effort(turn: &Turn, level: &str) -> Result<FinalReason> {
    if !level.is_empty() {
        configure(
            turn,
            ConfigureParams { effort: Some(parse_name("The effort", level)?), ..unchanged(turn) },
        )
        .await?;
    }
    let effort = turn.session.status().effort.unwrap_or(Effort::Default);
    say(turn, format!("The effort is **{effort}**. The levels are {}.", Effort::VARIANTS.join(", ")))
}

pub async fn mode(turn: &Turn, name: &str) -> Result<FinalReason> {
    if !name.is_empty() {
        configure(turn, ConfigureParams { mode: Some(parse_name("The mode", name)?), ..unchanged(turn) })
            .await?;
    }
    let meaning = turn.session.mode().meaning();
    say(
        turn,
        format!(
            "The mode is **{}**: {meaning}. The modes are {}.",
            turn.session.mode(),
            Mode::VARIANTS.join(", ")
        ),
    )
}

pub async fn go(turn: &Turn, note: &str) -> Result<FinalReason> {
    ensure!(turn.session.mode() == Mode::Plan, "/go leaves plan mode, and this session is not in it.");
    let mode = turn.session.state.lock().prefs.mode_before_plan.unwrap_or_default();
    configure(turn, ConfigureParams { mode: Some(mode), ..unchanged(turn) }).await?;
    let text = format!("Carry out the plan. {note}").trim_end().to_owned();
    let turn = input::begin(
        turn.clone(),
        &PromptParams { session_id: turn.session.id.clone(), text, ..Default::default() },
        None,
    )
    .await?;
    agent_loop::converse(&turn).await
}

pub async fn permissions(turn: &Turn, argument: &str) -> Result<FinalReason> {
    let in_session = || turn.session.state.lock().prefs.grants.len();
    if !argument.is_empty() {
        let number = argument.strip_prefix("remove").and_then(|number| number.trim().parse::<usize>().ok());
        let index = number
            .and_then(|number| number.checked_sub(1))
            .context("Use /permissions remove N, with a number from the list.")?;
        let grant = gate::grants(turn)?
            .into_iter()
            .nth(index)
            .with_context(|| format!("There is no rule {}.", index + 1))?;
        match index < in_session() {
            true => turn.choose(|prefs| prefs.grants.retain(|other| *other != grant)).await?,
            false => Decisions::update(&turn.host.home, turn.workspace().root(), |decisions| {
                decisions.grants.retain(|other| *other != grant)
            })?,
        }
    }
    let mut text = format!("The mode is **{}**.\n\n", turn.session.mode());
    let grants = gate::grants(turn)?;
    for (index, grant) in grants.iter().enumerate() {
        text += &format!(
            "{}. In this {}: {grant}\n",
            index + 1,
            if index < in_session() { "session" } else { "workspace" }
        );
    }
    text += if grants.is_empty() {
        "There are no \"always\" rules yet.\n"
    } else {
        "\nRemove one with `/permissions remove N`.\n"
    };
    let configured = &turn.settings.config.permissions;
    for (title, rules) in [
        ("allows", &configured.bash.allow),
        ("denies", &configured.bash.deny),
        ("allows fetching from", &configured.fetch.allowed_hosts),
    ] {
        if !rules.is_empty() {
            text += &format!(
                "\n`config.yaml` {title} {}.\n",
                rules.iter().map(|rule| code(rule)).collect::<Vec<_>>().join(", ")
            );
        }
    }
    say(turn, text)
}
