//! What users add without rebuilding: hooks, skills, commands, plugins and MCP servers. They are
//! read from the user's folder, then the trusted project's, and the later one wins by name.

pub mod hooks;
pub mod manifest;
pub mod markdown;
pub mod plugins;
pub mod program;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use margent_workspace::disk;
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::manifest::{Hook, Manifest, PluginTool};
use self::markdown::Document;
use self::program::Program;
use crate::config::{Home, Settings};
use crate::mcp::ServerEntry;

#[derive(Default)]
pub struct Extensions {
    pub hooks: BTreeMap<String, Hook>,
    pub skills: BTreeMap<String, Document>,
    pub commands: BTreeMap<String, CustomCommand>,
    /// In order, since one may wrap an earlier one.
    pub tools: Vec<PluginTool>,
    pub servers: BTreeMap<String, ServerEntry>,
    pub plugins: BTreeMap<String, Plugin>,
    /// Each names a file and what is wrong with it.
    pub problems: Vec<String>,
}

pub enum CustomCommand {
    Prompt(Document),
    Program { description: String, program: Program },
}

pub struct Plugin {
    pub folder: PathBuf,
    pub description: String,
    pub enabled: bool,
}

impl CustomCommand {
    pub fn description(&self) -> &str {
        match self {
            Self::Prompt(Document { description, .. }) | Self::Program { description, .. } => description,
        }
    }
}

impl Extensions {
    pub fn load(home: &Home, settings: &Settings) -> Self {
        let (mut all, config) = (Self::default(), &settings.config);
        let root = settings.project.trusted_root();
        let folders: Vec<_> =
            [home.config.clone()].into_iter().chain(root.map(|root| root.join(".margent"))).collect();
        let found: BTreeMap<_, _> = folders
            .iter()
            .flat_map(|folder| children(&folder.join("plugins")))
            .filter(|(_, path)| path.is_dir())
            .collect();
        for folder in &folders {
            for (name, path) in
                found.iter().filter(|(_, path)| path.parent() == Some(&folder.join("plugins")))
            {
                let enabled = config.plugins.only.as_ref().is_none_or(|only| only.contains(name))
                    && !config.plugins.disabled.contains(name);
                all.add_plugin(name, path, enabled);
            }
            if let Some(root) = root.filter(|_| *folder != home.config) {
                [".claude", ".agents"].iter().for_each(|other| all.add_skills(&root.join(other)));
                all.add_servers(&root.join(".mcp.json"));
            }
            all.add_folder("", folder);
        }
        if config.hooks == Some(false) {
            all.hooks.clear();
        }
        all.servers.retain(|_, server| config.mcp != Some(false) && !server.disabled);
        all
    }

    /// Notes a fault, so that the rest still load.
    fn checked<T>(&mut self, path: &Path, loaded: Result<T>) -> Option<T> {
        loaded.map_err(|error| self.problems.push(format!("{}: {error:#}", path.display()))).ok()
    }

    fn add_plugin(&mut self, name: &str, folder: &Path, enabled: bool) {
        let mut plugin = Plugin { folder: folder.to_owned(), description: String::new(), enabled };
        if enabled {
            let path = folder.join("plugin.json");
            let Some(manifest) = self.checked(&path, Manifest::read(folder)) else { return };
            plugin.description = manifest.description;
            for tool in manifest.tools {
                let checked = crate::tools::check_plugin_tool(&tool, &self.tools)
                    .with_context(|| format!("the tool {}", tool.name));
                if self.checked(&path, checked).is_some() {
                    self.tools.push(tool);
                }
            }
            for command in manifest.commands {
                self.commands.insert(
                    command.name,
                    CustomCommand::Program { description: command.description, program: command.program },
                );
            }
            self.hooks.extend(
                manifest.hooks.into_iter().zip(1..).map(|(hook, number)| (format!("{name}/{number}"), hook)),
            );
            self.add_entries(&path, manifest.mcp_servers);
            self.add_folder(&format!("{name}/"), folder);
        }
        self.plugins.insert(name.to_owned(), plugin);
    }

    fn add_folder(&mut self, owner: &str, folder: &Path) {
        for (name, path) in children(&folder.join("hooks")).filter(|(_, path)| path.is_dir()) {
            let hook = self.checked(&path.join("hook.json"), Hook::read(&path));
            self.hooks.extend(hook.map(|hook| (format!("{owner}{name}"), hook)));
        }
        for (name, path) in children(&folder.join("commands")) {
            let Some(name) = name.strip_suffix(".md") else { continue };
            let document = self.checked(&path, Document::read(&path, name));
            self.commands.extend(document.map(|document| (name.to_owned(), CustomCommand::Prompt(document))));
        }
        self.add_skills(folder);
        self.add_servers(&folder.join("mcp.json"));
    }

    fn add_skills(&mut self, folder: &Path) {
        for (name, path) in children(&folder.join("skills")).filter(|(_, path)| path.is_dir()) {
            let path = path.join("SKILL.md");
            let skill = self.checked(&path, Document::read_skill(&path, &name));
            self.skills.extend(skill.map(|skill| (skill.name.clone(), skill)));
        }
    }

    fn add_servers(&mut self, path: &Path) {
        #[derive(serde::Deserialize)]
        struct File {
            #[serde(rename = "mcpServers", alias = "servers", default)]
            servers: BTreeMap<String, Value>,
        }
        if let Some(File { servers }) = path.exists().then(|| self.checked(path, read_json(path))).flatten() {
            self.add_entries(path, servers);
        }
    }

    fn add_entries(&mut self, path: &Path, entries: BTreeMap<String, Value>) {
        for (name, entry) in entries {
            let entry = self.checked(
                path,
                ServerEntry::parse(entry, path).with_context(|| format!("the MCP server {name}")),
            );
            self.servers.extend(entry.map(|entry| (name, entry)));
        }
    }
}

/// A folder's visible entries by name, in order. None if there is no such folder.
fn children(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let named = entries.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()));
    named.filter(|(name, _)| !name.starts_with('.')).collect::<BTreeMap<_, _>>().into_iter()
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let value = crate::config::editing::json::parse(&disk::read_plain(path)?.context("it is missing")?)?;
    Ok(serde_path_to_error::deserialize(value)?)
}
