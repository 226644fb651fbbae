//! MCP servers: started on first use, each by itself, and ended with the process.

mod client;
pub mod content;
mod entry;
mod oauth;
pub mod tools;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures::FutureExt;
use futures::future::{BoxFuture, Shared, join_all};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::task::AbortHandle;
use tokio::time::Instant;

use self::client::{Client, Surroundings};
pub use self::entry::{ServerEntry, ServersFile, edit_file};
use crate::turn::Turn;

/// How long after its start a server holds up a turn. A later one joins at the next turn, which
/// a headless run does not have.
const WAIT_IN_A_CHAT: Duration = Duration::from_secs(5);
const WAIT_HEADLESS: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct Servers(Mutex<BTreeMap<String, Arc<Server>>>);

pub struct Server {
    pub name: String,
    entry: ServerEntry,
    started: Instant,
    connecting: Shared<BoxFuture<'static, Result<Arc<Connected>, String>>>,
    task: AbortHandle,
}

pub struct Connected {
    pub client: Client,
    pub offer: Mutex<Arc<Offer>>,
}

#[derive(Default)]
pub struct Offer {
    pub tools: Vec<Value>,
    pub prompts: Vec<Value>,
    pub resources: Vec<Value>,
}

impl Offer {
    async fn of(client: &Client) -> Result<Self> {
        let (tools, prompts, resources) =
            tokio::join!(client.list("tools"), client.list("prompts"), client.list("resources"));
        Ok(Self {
            tools: tools.context("it would not list its tools")?,
            prompts: prompts.unwrap_or_default(),
            resources: resources.unwrap_or_default(),
        })
    }
}

fn surroundings(turn: &Turn, name: &str) -> Surroundings {
    let (root, data) = (turn.workspace().root().to_owned(), turn.host.home.data.clone());
    Surroundings { name: name.to_owned(), root, data, withheld: crate::tools::command::withheld(turn) }
}

impl Server {
    fn start(turn: &Turn, name: &str, entry: &ServerEntry) -> Arc<Self> {
        let (around, own_entry) = (surroundings(turn, name), entry.clone());
        let task = tokio::spawn(async move {
            let client = Client::connect(&own_entry, &around).await?;
            anyhow::Ok(Arc::new(Connected { offer: Mutex::new(Arc::new(Offer::of(&client).await?)), client }))
        });
        let (abort, connecting) = (task.abort_handle(), async {
            task.await.map_err(|error| error.to_string())?.map_err(|error| format!("{error:#}"))
        });
        Arc::new(Self {
            name: name.to_owned(),
            entry: entry.clone(),
            started: Instant::now(),
            connecting: connecting.boxed().shared(),
            task: abort,
        })
    }

    /// `None` while it is starting.
    pub fn state(&self) -> Option<Result<Arc<Connected>, String>> {
        self.connecting.clone().now_or_never()
    }

    pub fn silence(&self) -> String {
        format!("has not answered yet (its timeout is {} s)", self.entry.timeout().as_secs_f64())
    }

    pub fn offer(&self) -> Arc<Offer> {
        self.state().and_then(Result::ok).map(|connected| connected.offer.lock().clone()).unwrap_or_default()
    }

    async fn close(self: Arc<Self>) {
        self.task.abort();
        if let Ok(connected) = self.connecting.clone().await {
            connected.client.close().await;
        }
    }
}

impl Servers {
    /// The configured servers, starting those that are new or have died, and with `retry` those that failed.
    pub fn sync(&self, turn: &Turn, retry: bool) -> Vec<Arc<Server>> {
        let (mut wanted, mut servers) = (turn.extensions().servers.clone(), self.0.lock());
        if turn.settings.config.mcp != Some(false) {
            wanted.extend(turn.host.clients_servers.lock().clone());
        }
        let is_spent = |name: &String, server: &mut Arc<Server>| {
            wanted.get(name) != Some(&server.entry)
                || server
                    .state()
                    .is_some_and(|state| state.map_or(retry, |connected| connected.client.is_closed()))
        };
        for (_, server) in servers.extract_if(.., is_spent) {
            tokio::spawn(server.close());
        }
        wanted
            .iter()
            .map(|(name, entry)| {
                servers.entry(name.clone()).or_insert_with(|| Server::start(turn, name, entry)).clone()
            })
            .collect()
    }

    /// The configured servers, after giving those that have just started a moment to answer.
    pub async fn gather(&self, turn: &Turn, retry: bool) -> Result<Vec<Arc<Server>>> {
        let (servers, wait) =
            (self.sync(turn, retry), if turn.host.flags.headless { WAIT_HEADLESS } else { WAIT_IN_A_CHAT });
        if servers.iter().any(|server| server.state().is_none()) {
            turn.session.set_activity("starting MCP");
        }
        let settle = async |server: &Arc<Server>| {
            let deadline = server.started + wait.min(server.entry.timeout());
            if let Ok(Ok(connected)) = tokio::time::timeout_at(deadline, server.connecting.clone()).await
                && connected.client.take_lists_changed()
                && let Ok(Ok(offer)) = tokio::time::timeout(wait, Offer::of(&connected.client)).await
            {
                *connected.offer.lock() = Arc::new(offer);
            }
        };
        turn.unless_cancelled(join_all(servers.iter().map(settle))).await?;
        Ok(servers)
    }

    /// One server, however long it takes to start.
    pub async fn connection(&self, turn: &Turn, name: &str) -> Result<Arc<Connected>> {
        let server = self.sync(turn, false).into_iter().find(|server| server.name == name);
        let connecting =
            server.with_context(|| format!("There is no MCP server {name:?}."))?.connecting.clone();
        turn.unless_cancelled(connecting)
            .await?
            .map_err(|why| anyhow!("The MCP server {name} is not available: {why}."))
    }

    /// Those that have been started.
    pub fn running(&self) -> Vec<Arc<Server>> {
        self.0.lock().values().cloned().collect()
    }

    pub async fn close(&self) {
        let servers = std::mem::take(&mut *self.0.lock());
        join_all(servers.into_values().map(Server::close)).await;
    }
}

/// A line of Markdown for each server: what it offers, or why it failed.
pub async fn report(turn: &Turn) -> Result<String> {
    use margent_workspace::count;
    let line = |server: &Arc<Server>| {
        let (state, offer) = (server.state(), server.offer());
        let status = match state {
            None => server.silence(),
            Some(Err(why)) => format!("failed: {why}"),
            Some(Ok(_)) => {
                let others = [(&offer.prompts, "prompt"), (&offer.resources, "resource")]
                    .into_iter()
                    .filter(|(items, _)| !items.is_empty());
                others.fold(
                    format!("connected, with {}", count(offer.tools.len(), "tool")),
                    |text, (items, noun)| format!("{text}, {}", count(items.len(), noun)),
                )
            }
        };
        format!("- `{}`: {status}\n", server.name)
    };
    let mut text: String = turn.host.mcp.gather(turn, true).await?.iter().map(line).collect();
    if text.is_empty() {
        text = match turn.settings.config.mcp {
            Some(false) => "MCP is switched off.\n".into(),
            _ => "No MCP server is configured. Add one with `margent mcp add`.\n".into(),
        };
    }
    Ok(text + &crate::commands::added::problems(turn))
}

/// Forgets a server's tokens, if it has any.
pub fn logout(turn: &Turn, name: &str) -> Result<()> {
    let entry =
        turn.extensions().servers.get(name).and_then(|entry| entry.expanded(turn.workspace().root()).ok());
    let url = entry.and_then(|entry| entry.url?.parse().ok());
    url.map_or(Ok(()), |url| oauth::Login::new(&surroundings(turn, name), url).forget())
}

pub async fn login(turn: &Turn, name: &str, visit: impl FnOnce(&str)) -> Result<()> {
    let entry =
        turn.extensions().servers.get(name).with_context(|| format!("There is no MCP server {name:?}."))?;
    let (around, expanded) = (surroundings(turn, name), entry.expanded(turn.workspace().root())?);
    let url = expanded
        .url
        .as_ref()
        .with_context(|| format!("{name} is a local program, which needs no login."))?
        .parse()?;
    // A refusal says where to log in and for which scope.
    if let Ok(client) = Client::connect(entry, &around).await {
        _ = client.list("tools").await;
    }
    oauth::Login::new(&around, url)
        .run(&expanded.oauth, visit)
        .await
        .with_context(|| format!("Cannot log in to {name}"))
}
