//! `margent mcp` and `margent plugin`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use margent_agent::{Service, edit_mcp_file, plugins};
use serde_json::{Map, Value, json};

use crate::args::{McpAction, PluginAction};
use crate::manage::print;

pub async fn mcp(service: &Service, action: Option<McpAction>) -> Result<()> {
    let file = |project| {
        if project {
            service.workspace().root().join(".mcp.json")
        } else {
            service.config_path().with_file_name("mcp.json")
        }
    };
    match action.unwrap_or(McpAction::List) {
        McpAction::List => {
            let report = service.mcp_report().await;
            service.shutdown().await;
            print(&report?.replace('`', ""))
        }
        McpAction::Add { name, target, env, header, project } => {
            let mut entry = match &target[..] {
                [url] if url.starts_with("http://") || url.starts_with("https://") => json!({"url": url}),
                _ => json!({"command": target[0], "args": target[1..]}),
            };
            for (key, pairs, separator) in [("env", env, '='), ("headers", header, ':')]
                .into_iter()
                .filter(|(_, pairs, _)| !pairs.is_empty())
            {
                let split = |pair: &String| {
                    pair.split_once(separator)
                        .map(|(name, value)| (name.trim().to_owned(), Value::from(value.trim())))
                };
                entry[key] = pairs
                    .iter()
                    .map(split)
                    .collect::<Option<Map<_, _>>>()
                    .with_context(|| format!("Give {key} as NAME{separator}VALUE."))?
                    .into();
            }
            edit_mcp_file(&file(project), &name, Some(entry))?;
            done(&format!("Added {name} to"), file(project), project)
        }
        McpAction::Remove { name, project } => {
            service.mcp_logout(&name)?;
            edit_mcp_file(&file(project), &name, None)?;
            done(&format!("Removed {name} from"), file(project), project)
        }
        McpAction::Login { name, no_browser } => {
            let visit = |url: &str| {
                _ = print(&format!("Open this page to log in:\n{url}"));
                if !no_browser && url.starts_with("http") {
                    _ = open::that_detached(url);
                }
            };
            service.mcp_login(&name, visit).await?;
            print(&format!("Logged in to {name}."))
        }
    }
}

pub fn plugin(service: &Service, action: Option<PluginAction>, project: bool) -> Result<()> {
    let folder = if project {
        service.workspace().root().join(".margent").join("plugins")
    } else {
        service.config_path().with_file_name("plugins")
    };
    match action.unwrap_or(PluginAction::List) {
        PluginAction::List => print(&service.plugin_report()?.replace('`', "")),
        PluginAction::New { name } => done(
            &format!("Made the tool {name}_greet and the command /{name} in"),
            plugins::scaffold(&folder, &name)?,
            project,
        ),
        PluginAction::Add { source } => done("Installed", plugins::add(&folder, &source)?, project),
        PluginAction::Remove { name } => done("Removed", plugins::remove(&folder, &name)?, project),
    }
}

fn done(what: &str, path: PathBuf, project: bool) -> Result<()> {
    print(&format!(
        "{what} {}{}",
        path.display(),
        if project { "\nThe workspace's settings have changed: run `margent trust`." } else { "" }
    ))
}
