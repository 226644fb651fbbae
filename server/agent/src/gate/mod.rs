//! The gate: whether a call runs, asks or is refused.

mod command;
pub mod rules;
pub mod shell;

use std::path::{Path, PathBuf};

use anyhow::Result;
use margent_protocol::{Decision, Mode, QuestionKind};
use reqwest::Url;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::config::Decisions;
use crate::questions::Ask;
use crate::turn::Turn;
use crate::turn::calls::{Call, Refused};

/// What a validated call is about to do. Paths are real.
pub enum Need {
    Nothing,
    Read(PathBuf),
    /// `reads` if a failed attempt would show the model some of the file.
    Write {
        path: PathBuf,
        reads: bool,
    },
    Command {
        command: String,
        unconfined: bool,
    },
    Fetch(Url),
    /// An MCP server's or a plugin's, whose effects we cannot see.
    Tool {
        name: String,
        input: serde_json::Value,
        read_only: bool,
    },
}

/// The terms on which a call may run.
#[derive(Clone, Default)]
pub struct Pass {
    /// For the audit log.
    pub why: &'static str,
    /// The change must be reviewed.
    pub review: bool,
    /// What the reviewer should know.
    pub warning: Option<String>,
    pub confined: bool,
    /// The review belongs in the file's own window.
    pub inline: bool,
}

/// Something that the user has allowed for a session or a workspace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    /// This very command line.
    Command(String),
    /// This very command line, outside the sandbox.
    Unconfined(String),
    /// A rule like those of `permissions.bash.allow`.
    Prefix(String),
    Host(String),
    Tool(String),
}

impl std::fmt::Display for Grant {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Command(command) => write!(f, "run exactly `{}`", crate::one_line(command, 200)),
            Self::Unconfined(command) => {
                write!(f, "run exactly `{}` unconfined", crate::one_line(command, 200))
            }
            Self::Prefix(rule) => write!(f, "run `{rule}` with any arguments"),
            Self::Tool(name) => write!(f, "use `{name}`"),
            Self::Host(host) => write!(f, "fetch from {host}"),
        }
    }
}

impl Need {
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Read(path) | Self::Write { path, .. } => Some(path),
            _ => None,
        }
    }

    pub fn activity(&self) -> &'static str {
        match self {
            Self::Nothing | Self::Read(_) => "reading",
            Self::Write { .. } => "editing",
            Self::Command { .. } | Self::Tool { .. } => "running",
            Self::Fetch(_) => "fetching",
        }
    }
}

impl Pass {
    fn because(why: &'static str) -> Self {
        Self { why, ..Self::default() }
    }
}

pub async fn admit(call: &Call, need: &Need) -> Result<Pass> {
    let mode = call.turn.session.mode();
    match need {
        Need::Write { .. } | Need::Command { .. } | Need::Tool { read_only: false, .. }
            if mode == Mode::Plan =>
        {
            Err(Refused("Refused: plan mode is read only. Describe the step in your plan instead.".into())
                .into())
        }
        Need::Nothing | Need::Tool { read_only: true, .. } => Ok(Pass::because("read only")),
        Need::Tool { name, input, .. } => {
            let ask = Ask::new(QuestionKind::Tool, format!("Use {}?", crate::tools::short_name(name)))
                .detail(format!("{input:#}"));
            granted(call, Grant::Tool(name.clone()), "tool", ask).await
        }
        Need::Read(path) => read(call, path).await,
        Need::Write { path, reads } => {
            if *reads {
                read(call, path).await?;
            }
            let warning = write_warning(&call.turn, path, mode);
            let review = mode == Mode::Ask || warning.is_some() || call.reoffered;
            Ok(Pass { review, warning, ..Pass::because("mode") })
        }
        Need::Command { command, unconfined } => command::admit(call, command, *unconfined).await,
        Need::Fetch(url) => fetch(call, url).await,
    }
}

/// Why reading a path needs the user's say, in every mode.
pub fn read_warning(turn: &Turn, path: &Path) -> Option<&'static str> {
    if !turn.workspace().contains(path) {
        Some("is outside the workspace")
    } else {
        turn.settings.secret_files().holds(path).then_some("usually holds secrets")
    }
}

/// Why writing a path needs the user's say, even where edits pass.
pub fn write_warning(turn: &Turn, path: &Path, mode: Mode) -> Option<String> {
    let (workspace, home) = (turn.workspace(), &turn.host.home);
    let within = path.strip_prefix(workspace.root()).unwrap_or(path);
    let under = |name: &str| {
        // Some file systems ignore case, and the folder itself may be a link.
        within.iter().any(|part| part.eq_ignore_ascii_case(name))
            || workspace.resolve(name).is_ok_and(|real| path.starts_with(real))
    };
    let in_home = [&home.config, &home.data]
        .iter()
        .any(|folder| path.starts_with(folder) && !workspace.root().starts_with(folder));
    let protected = match mode {
        Mode::Off => None,
        _ if under(".git") => Some("belongs to git, which can run what it names"),
        _ => (crate::config::OWN_FILES.into_iter().any(under) || in_home || path == home.config_file())
            .then_some("is part of Margent's own configuration"),
    };
    read_warning(turn, path).or(protected).map(|why| format!("{} {why}.", workspace.label(path)))
}

async fn read(call: &Call, path: &Path) -> Result<Pass> {
    let in_skill = || {
        call.turn.extensions().skills.values().any(|skill| path.starts_with(&skill.folder))
            && !call.turn.settings.secret_files().holds(path)
    };
    let Some(why) = read_warning(&call.turn, path).filter(|_| !in_skill()) else {
        return Ok(Pass::because("read only"));
    };
    let label = call.turn.workspace().label(path);
    let ask = Ask::new(QuestionKind::Tool, format!("Read {}?", crate::one_line(&label, 200)));
    let ask = ask.detail(format!("{label} {why}. What is read goes to the model."));
    let answered = call
        .ask("read", ask.answer('y', "Allow", Decision::Allow).answer('n', "Deny", Decision::Deny))
        .await?;
    match answered.allows() {
        true => Ok(Pass::because("user")),
        false => {
            Err(Refused::by_user(&format!("reading {label}, which {why}"), answered.feedback.as_deref())
                .into())
        }
    }
}

async fn fetch(call: &Call, url: &Url) -> Result<Pass> {
    let (turn, name) = (&call.turn, url.host_str().unwrap_or_default());
    let with_port = format!("{name}:{}", url.port_or_known_default().unwrap_or_default());
    let host = if url.port().is_some() { &with_port } else { name };
    let listed = |pattern: &String| {
        [name, &with_port].iter().any(|host| WildMatch::new(&pattern.to_lowercase()).matches(host))
    };
    if turn.settings.config.permissions.fetch.allowed_hosts.iter().any(listed) {
        return Ok(Pass::because("rule"));
    }
    let ask = Ask::new(QuestionKind::Tool, format!("Fetch from {host}?")).detail(url.to_string());
    granted(call, Grant::Host(host.to_owned()), &format!("fetch.{host}"), ask).await
}

/// Passes by the mode, by an earlier "always", or by asking.
async fn granted(call: &Call, grant: Grant, topic: &str, ask: Ask) -> Result<Pass> {
    let turn = &call.turn;
    if !call.reoffered && turn.session.mode() == Mode::Off {
        return Ok(Pass::because("mode"));
    } else if !call.reoffered && grants(turn)?.contains(&grant) {
        return Ok(Pass::because("rule"));
    }
    let ask =
        offer_always(ask.answer('y', "Allow", Decision::Allow), &grant).answer('n', "Deny", Decision::Deny);
    let answered = call.ask(topic, ask).await?;
    match answered.decision {
        Decision::Deny => {
            return Err(
                Refused::by_user(&format!("the request to {grant}"), answered.feedback.as_deref()).into()
            );
        }
        Decision::Always => remember(turn, grant, answered.option.as_deref()).await?,
        Decision::Allow => {}
    }
    Ok(Pass::because("user"))
}

/// The session's grants, then the workspace's.
pub fn grants(turn: &Turn) -> Result<Vec<Grant>> {
    let mut grants = turn.owner().state.lock().prefs.grants.clone();
    grants.extend(Decisions::load(&turn.host.home, turn.workspace().root())?.grants);
    Ok(grants)
}

fn offer_always(ask: Ask, grant: &Grant) -> Ask {
    let rule = crate::one_line(&grant.to_string(), 90);
    ask.answer('a', &format!("Always in this session: {rule}"), Decision::Always).option(
        'w',
        &format!("Always in this workspace: {rule}"),
        Decision::Always,
        Some("workspace"),
    )
}

async fn remember(turn: &Turn, grant: Grant, option: Option<&str>) -> Result<()> {
    match option {
        Some("workspace") => Decisions::update(&turn.host.home, turn.workspace().root(), |decisions| {
            decisions.grants.push(grant)
        }),
        _ => turn.choose(|prefs| prefs.grants.push(grant)).await,
    }
}
