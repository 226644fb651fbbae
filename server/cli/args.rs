//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Parser, Subcommand, ValueEnum};
use margent_agent::Service;
use margent_agent::config::Flags;
use margent_protocol::{Empty, Mode, Opened, ResumeParams};
use strum::VariantNames;

use crate::Misconfigured;

#[derive(Parser)]
#[command(
    name = "margent",
    version,
    about,
    after_help = "With no command, margent opens the chat in this terminal."
)]
pub struct Args {
    /// Use the offline demo model, which is scripted
    #[arg(long, global = true)]
    pub fake: bool,
    #[command(flatten)]
    pub start: Start,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Serve an editor: JSON-RPC over stdio in LSP framing
    Lsp {
        /// Accepted because LSP clients pass it
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Serve Zed, JetBrains, Emacs and others: the Agent Client Protocol over stdio
    Acp,
    /// Serve the chat to a browser, and HTTP and WebSocket to scripts, on 127.0.0.1
    Serve(Serve),
    /// Run one turn without an editor; every question is answered "deny"
    #[command(after_help = "Exit status: 0 done, 1 failed, 2 usage or configuration, 3 round limit.")]
    Run(Run),
    /// List, search, export, import or delete this workspace's sessions
    Sessions(Sessions),
    /// Show this workspace's own settings, and trust them
    Trust {
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
        /// Stop trusting them
        #[arg(long, conflicts_with = "yes")]
        revoke: bool,
    },
    /// List, add, remove or log in to MCP servers
    Mcp {
        #[command(subcommand)]
        action: Option<McpAction>,
    },
    /// List, make, install or remove plugins
    Plugin {
        #[command(subcommand)]
        action: Option<PluginAction>,
        /// In this workspace's .margent/plugins, not your own
        #[arg(long, global = true)]
        project: bool,
    },
    /// Check the settings, the key, the model and the session store
    Doctor,
    /// Open the settings page in a browser
    Config {
        /// Only print the page's link
        #[arg(long)]
        no_browser: bool,
        /// Take the page from this folder, as `make pages` writes it
        #[arg(long, value_name = "FOLDER")]
        pages: Option<PathBuf>,
        /// Only print the path of config.yaml
        #[arg(long)]
        path: bool,
        /// Print nothing; exit with 0 if a model is configured, else 1
        #[arg(long)]
        has_model: bool,
    },
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page, or write one for each command into a folder
    Man { folder: Option<PathBuf> },
    /// Write the demo's sample project into a new folder
    Demo { folder: PathBuf },
}

#[derive(clap::Args)]
pub struct Serve {
    /// 0 picks a free one
    #[arg(long, env = "AGENT_SERVER_PORT", default_value_t = 8091)]
    pub port: u16,
    /// Take the browser's pages from this folder, as `make pages` writes it
    #[arg(long, value_name = "FOLDER")]
    pub pages: Option<PathBuf>,
    /// End when standard input does, and so with the program that started it
    #[arg(long)]
    pub until_stdin_ends: bool,
}

#[derive(clap::Args)]
pub struct Run {
    /// What to ask. It may be a /command, and may mention @files
    pub prompt: String,
    /// Print each event as a line of JSON
    #[arg(long)]
    pub jsonl: bool,
    /// Stop after this many replies [default: 64]
    #[arg(long, value_name = "N")]
    pub max_rounds: Option<NonZeroUsize>,
    #[command(flatten)]
    pub start: Start,
}

#[derive(clap::Args, Default, PartialEq)]
pub struct Start {
    /// Go on with the newest session
    #[arg(long = "continue", short = 'c', conflicts_with = "session")]
    pub resume: bool,
    /// Go on with the session that has this id, or starts with it
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,

    /// A configured model, a provider, or PROVIDER/ID
    #[arg(long, short)]
    pub model: Option<String>,
    /// What passes unasked
    #[arg(long, value_parser = PossibleValuesParser::new(Mode::VARIANTS).try_map(|name| name.parse::<Mode>()))]
    pub mode: Option<Mode>,
}

impl Start {
    pub fn flags(&self, flags: Flags) -> Flags {
        Flags { model: self.model.clone(), mode: self.mode, ..flags }
    }

    pub fn resumes(&self) -> bool {
        self.resume || self.session.is_some()
    }

    pub async fn open(&self, service: &Service) -> anyhow::Result<Opened> {
        match self.resumes() {
            true => Ok(service
                .resume_session(ResumeParams { session_id: self.session.clone() })
                .await
                .map_err(Misconfigured)?),
            false => service.new_session(Empty {}).await,
        }
    }
}

#[derive(clap::Args)]
pub struct Sessions {
    #[command(subcommand)]
    pub action: Option<SessionAction>,
    /// Only sessions whose title or messages hold this text
    #[arg(long, global = true, value_name = "TEXT")]
    pub search: Option<String>,
    /// List this many [default: 100]
    #[arg(long, global = true, value_name = "N")]
    pub limit: Option<usize>,
}

#[derive(Subcommand)]
pub enum SessionAction {
    /// List sessions, newest first (the default)
    List,
    /// List the sessions whose title or messages hold some text
    Search { text: String },
    /// Print a session
    Export {
        id: String,
        #[arg(long, value_enum, default_value = "markdown")]
        format: Format,
    },
    /// Add a session from a JSON Lines export
    Import { file: PathBuf },
    /// Delete a session
    Delete { id: String },
}

#[derive(Clone, PartialEq, ValueEnum)]
pub enum Format {
    /// For reading
    Markdown,
    /// For importing
    Jsonl,
}

#[derive(Subcommand)]
pub enum McpAction {
    /// Start each server, and show what it offers or why it failed (the default)
    List,
    /// Add a server: NAME URL, or NAME -- COMMAND ARGUMENTS
    Add {
        name: String,
        #[arg(required = true, value_name = "URL|COMMAND")]
        target: Vec<String>,
        /// A variable for the command
        #[arg(long, short, value_name = "NAME=VALUE")]
        env: Vec<String>,
        /// A header for the URL
        #[arg(long, short = 'H', value_name = "NAME: VALUE")]
        header: Vec<String>,
        /// In this workspace's .mcp.json, not your own mcp.json
        #[arg(long)]
        project: bool,
    },
    /// Remove a server
    Remove {
        name: String,
        /// From this workspace's .mcp.json
        #[arg(long)]
        project: bool,
    },
    /// Log in to a remote server with OAuth
    Login {
        name: String,
        /// Only print the page to open
        #[arg(long)]
        no_browser: bool,
    },
}

#[derive(Subcommand)]
pub enum PluginAction {
    /// Show what is loaded (the default)
    List,
    /// Make a small plugin that works at once
    New { name: String },
    /// Install a plugin from a git URL or a folder
    Add { source: String },
    /// Delete a plugin
    Remove { name: String },
}
