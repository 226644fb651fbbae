//! The commands that extensions add, and those that show what is loaded.

use anyhow::{Context, Result};
use margent_protocol::{Completion, FinalReason};
use serde_json::{Value, json};

use super::{code, say};
use crate::config::Settings;
use crate::extensions::CustomCommand;
use crate::host::Host;
use crate::turn::Turn;
use crate::{agents, mcp};

/// The one prompt that comes with Margent.
pub const INIT: &str = "init";

pub enum Expansion {
    /// A message for the model.
    Prompt(String),
    /// Markdown for the user.
    Reply(String),
}

/// What `/name argument` does, if an extension has that name.
pub async fn expand(turn: &Turn, name: &str, argument: &str) -> Result<Option<Expansion>> {
    let extensions = turn.extensions();
    let prompt = match extensions.commands.get(name) {
        Some(CustomCommand::Prompt(document)) => Some(document.with_arguments(argument)),
        Some(CustomCommand::Program { program, .. }) => {
            let printed = program
                .run(turn, json!({"command": name, "input": {"arguments": argument}}))
                .await
                .with_context(|| format!("/{name} failed"))?;
            match serde_json::from_str::<Value>(&printed).unwrap_or_default()["prompt"].as_str() {
                Some(prompt) => Some(prompt.to_owned()),
                None => return Ok(Some(Expansion::Reply(turn.host.mask.hide(&printed).into_owned()))),
            }
        }
        // A skill is often someone else's, so it does not hide a built-in command.
        None if super::built_in(name).is_some() => None,
        None if name == INIT => Some(format!("{}\n{argument}", include_str!("init.md"))),
        None => match extensions.skills.get(name) {
            Some(skill) => Some(skill.as_skill(argument)),
            None => mcp::content::prompt(turn, name, argument).await?,
        },
    };
    anyhow::ensure!(
        prompt.as_ref().is_none_or(|prompt| !prompt.trim().is_empty()),
        "/{name} gave an empty message."
    );
    Ok(prompt.map(Expansion::Prompt))
}

/// The added commands, with the prompts of the MCP servers that are running.
pub fn listed(host: &Host, settings: &Settings) -> Vec<Completion> {
    let extensions = settings.extensions(&host.home);
    let entry = |name: &str, detail: &str| Completion {
        text: format!("/{name}"),
        argument: Some("[text]".into()),
        detail: Some(crate::one_line(detail, 100)),
    };
    let mut all: Vec<_> =
        extensions.commands.iter().map(|(name, command)| entry(name, command.description())).collect();
    all.extend(
        (!extensions.commands.contains_key(INIT))
            .then(|| entry(INIT, "Have the model write an AGENTS.md for this project")),
    );
    all.extend(
        extensions
            .skills
            .iter()
            .filter(|(name, _)| !crate::is_built_in(name) && !extensions.commands.contains_key(*name))
            .map(|(name, skill)| entry(name, &skill.description)),
    );
    for server in host.mcp.running() {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        all.extend(server.offer().prompts.iter().map(|prompt| {
            entry(&format!("{}:{}", server.name, text(&prompt["name"])), &text(&prompt["description"]))
        }));
    }
    all
}

/// What did not load, as Markdown.
pub fn problems(turn: &Turn) -> String {
    let mut text: String =
        turn.extensions().problems.iter().map(|problem| format!("\nNot loaded: {problem}\n")).collect();
    if turn.settings.project.awaits_trust() {
        text += "\nThis workspace's own are not loaded until you trust them: /trust or `margent trust`.\n";
    }
    text
}

pub fn plugin_report(turn: &Turn) -> String {
    let extensions = turn.extensions();
    let mut text = if extensions.plugins.is_empty() {
        "No plugins. `margent plugin new NAME` makes one.\n".into()
    } else {
        "Plugins:\n\n".to_owned()
    };
    for (name, plugin) in &extensions.plugins {
        let about =
            if plugin.enabled { crate::one_line(&plugin.description, 100) } else { "switched off".into() };
        text += &format!("- {}: {about} ({})\n", code(name), plugin.folder.display());
    }
    let status = turn.session.state.lock().prefs.model.clone();
    let provider = turn.host.model_entry(&turn.settings, status.as_deref()).map(|entry| entry.provider).ok();
    let sections: [(&str, Vec<&str>); 7] = [
        ("Tools", extensions.tools.iter().map(|tool| tool.name.as_str()).collect()),
        ("Commands", extensions.commands.keys().map(String::as_str).collect()),
        ("Skills", extensions.skills.keys().map(String::as_str).collect()),
        ("Hooks", extensions.hooks.keys().map(String::as_str).collect()),
        ("MCP servers", extensions.servers.keys().map(String::as_str).collect()),
        ("Session store", vec![turn.settings.store_name()]),
        ("Provider", provider.as_deref().into_iter().collect()),
    ];
    for (title, names) in sections.iter().filter(|(_, names)| !names.is_empty()) {
        text +=
            &format!("\n{title}: {}\n", names.iter().map(|name| code(name)).collect::<Vec<_>>().join(", "));
    }
    text + &problems(turn)
}

pub async fn plugins(turn: &Turn, _: &str) -> Result<FinalReason> {
    say(turn, plugin_report(turn))
}

pub async fn servers(turn: &Turn, _: &str) -> Result<FinalReason> {
    say(turn, mcp::report(turn).await?)
}

pub async fn sub_agents(turn: &Turn, id: &str) -> Result<FinalReason> {
    if !id.is_empty() {
        margent_store::check_id(id)?;
        let transcript = agents::transcript(turn.host.home.data.join("jobs").join(id), id.to_owned()).await;
        return say(turn, transcript.ok().with_context(|| format!("There is no sub-agent {id:?}."))?);
    }
    let lines: String =
        turn.session.jobs.list().iter().map(|job| format!("- {}\n", code(&job.describe()))).collect();
    say(
        turn,
        if lines.is_empty() {
            "No sub-agent has run since Margent started.".into()
        } else {
            lines + "\n`/agents ID` shows a transcript."
        },
    )
}
