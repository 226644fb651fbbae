//! ACP's methods, each in terms of `Service`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use agent_client_protocol::v1::schema::{self, McpServer};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{Client, Error, UntypedMessage};
use anyhow::{Context, Result, bail, ensure};
use margent_agent::config::Flags;
use margent_agent::{Refusal, Service};
use margent_protocol::*;
use margent_workspace::{Workspace, real_path};

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;

use super::client::{ClientFiles, Peer, Project};
use super::relay::{self, Input};
use super::updates;

pub struct Server {
    flags: Flags,
    peer: Arc<Peer>,
    relay: UnboundedSender<Input>,
    workspaces: Mutex<HashMap<PathBuf, Project>>,
    sessions: Mutex<HashMap<String, Project>>,
}

/// ACP has a code of its own for this.
#[derive(Debug, thiserror::Error)]
#[error("The session is not open")]
struct NoSuchSession;

fn bad_params(why: &str) -> Refusal {
    Refusal::BadParams(serde::de::Error::custom(why))
}

fn failure(error: anyhow::Error) -> Error {
    let code = match Refusal::code(&error) {
        _ if error.is::<NoSuchSession>() => -32002,
        code @ (-32601 | -32602) => code,
        _ => -32603,
    };
    Error::new(code as i32, format!("{error:#}"))
}

fn parse<T: DeserializeOwned>(params: Value) -> Result<T> {
    Ok(serde_json::from_value(params).map_err(Refusal::BadParams)?)
}

impl Server {
    pub fn start(flags: Flags, connection: ConnectionTo<Client>) -> Arc<Self> {
        let peer = Arc::new(Peer { connection, files: Default::default() });
        let relay = relay::start(peer.clone());
        Arc::new(Self { flags, peer, relay, workspaces: Mutex::default(), sessions: Mutex::default() })
    }

    pub async fn answer(
        self: Arc<Self>,
        UntypedMessage { method, params }: UntypedMessage,
        responder: Responder<Value>,
    ) {
        let named = params["sessionId"].as_str().map(String::from);
        let answered = crate::guarded(self.call(&method, params)).await;
        let opened = answered.as_ref().ok().filter(|_| ["session/new", "session/load"].contains(&&*method));
        let opened = opened.and_then(|result| result["sessionId"].as_str().map(String::from).or(named));
        _ = responder.respond_with_result(answered.map_err(failure));
        // A client drops updates for a session that it has not been given yet.
        if let Some(session) = opened {
            _ = self.relay.send(Input::Ready(session));
        }
    }

    pub async fn call(&self, method: &str, params: Value) -> Result<Value> {
        let session = || parse::<SessionRef>(params.clone());
        Ok(match method {
            "initialize" => {
                _ = self.peer.files.set(parse::<schema::InitializeRequest>(params)?.client_capabilities.fs);
                json!({
                    "protocolVersion": 1,
                    "agentInfo": {"name": "margent", "title": "Margent", "version": env!("CARGO_PKG_VERSION")},
                    "agentCapabilities": {
                        "loadSession": true,
                        "promptCapabilities": {"image": true, "embeddedContext": true},
                        "mcpCapabilities": {"http": true},
                        "sessionCapabilities": {"list": {}},
                    },
                    "authMethods": [],
                })
            }
            "session/new" => {
                let schema::NewSessionRequest { cwd, mcp_servers, .. } = parse(params)?;
                let project = self.enter(&cwd, &mcp_servers)?;
                let opened = project.service.new_session(Empty {}).await?;
                let id = opened.session_id.clone();
                let mut result = self.open(project, opened).await?;
                result["sessionId"] = id.into();
                result
            }
            "session/load" => self.load(parse(params)?).await?,
            "session/list" => self.list(parse(params)?).await?,
            "session/prompt" => self.prompt(parse(params)?).await?,
            "session/cancel" => json!(self.of(&session()?.session_id)?.service.cancel(session()?).await?),
            "session/set_mode" => {
                self.configure(session()?, "mode", &params["modeId"]).await.map(|_| json!({}))?
            }
            "session/set_config_option" => {
                self.configure(session()?, params["configId"].as_str().unwrap_or_default(), &params["value"])
                    .await?
            }
            _ => bail!(Refusal::UnknownMethod(method.into())),
        })
    }

    pub async fn shutdown(&self) {
        let projects: Vec<_> = self.workspaces.lock().values().cloned().collect();
        futures::future::join_all(projects.iter().map(|project| project.service.shutdown())).await;
    }

    /// The project for a session that is about to open.
    fn enter(&self, folder: &Path, servers: &[McpServer]) -> Result<Project> {
        let project = self.project(folder)?;
        project.service.set_mcp_servers(servers.iter().filter_map(mcp_entry))?;
        let within = |spelt: &Path| {
            Some((
                real_path(spelt).ok().filter(|real| project.service.workspace().contains(real))?,
                spelt.into(),
            ))
        };
        *project.files.spelling.lock() = folder.ancestors().map_while(within).last().unwrap_or_default();
        Ok(project)
    }

    fn project(&self, folder: &Path) -> Result<Project> {
        ensure!(
            folder.is_absolute() && folder.is_dir(),
            bad_params(&format!(
                "`cwd` must be the absolute path of a folder, and {} is not",
                folder.display()
            ))
        );
        let root = crate::workspace_root(Some(folder.into()))?;
        let mut workspaces = self.workspaces.lock();
        if !workspaces.contains_key(&root) {
            let (files, relay) = (
                Arc::new(ClientFiles {
                    peer: self.peer.clone(),
                    session: Mutex::default(),
                    spelling: Mutex::default(),
                }),
                self.relay.clone(),
            );
            let workspace = Workspace::new(root.clone(), Default::default(), None).lent(files.clone());
            let service = Service::new(workspace, self.flags.clone(), move |event| {
                _ = relay.send(Input::Event(event))
            })?;
            workspaces.insert(root.clone(), Project { service, files });
        }

        Ok(workspaces[&root].clone())
    }

    fn of(&self, session: &str) -> Result<Project> {
        let project = self.sessions.lock().get(session).cloned();
        let project = project
            .with_context(|| format!("use session/new or session/load first, for {session:?}"))
            .context(NoSuchSession)?;
        *project.files.session.lock() = session.to_owned();
        Ok(project)
    }

    async fn open(&self, project: Project, opened: Opened) -> Result<Value> {
        let modes = Mode::ALL.map(|mode| json!({"id": mode, "name": mode, "description": mode.meaning()}));
        let result = json!({
            "modes": {"currentModeId": opened.status.mode, "availableModes": modes},
            "configOptions": updates::config_options(&project.service, &opened.status),
        });
        self.sessions.lock().insert(opened.session_id.clone(), project.clone());
        let (project, (done, replayed)) = (self.of(&opened.session_id)?, oneshot::channel());
        _ = self.relay.send(Input::Open(project, opened, done));
        replayed.await?;
        Ok(result)
    }

    async fn load(&self, request: schema::LoadSessionRequest) -> Result<Value> {
        let (project, session_id) =
            (self.enter(&request.cwd, &request.mcp_servers)?, request.session_id.to_string());
        project.files.session.lock().clone_from(&session_id);
        let mut opened = project
            .service
            .resume_session(ResumeParams { session_id: Some(session_id.clone()) })
            .await
            .context(NoSuchSession)?;
        ensure!(opened.session_id == session_id, "Give the session's whole id, {}.", opened.session_id);
        let mut pages = vec![std::mem::take(&mut opened.events)];
        while let Some(before) = opened.before {
            let page =
                project.service.history(HistoryParams { session_id: session_id.clone(), before }).await?;
            opened.before = page.before;
            pages.push(page.events);
        }
        opened.events = pages.into_iter().rev().flatten().collect();
        self.open(project, opened).await
    }

    async fn list(
        &self,
        schema::ListSessionsRequest { cwd, cursor, .. }: schema::ListSessionsRequest,
    ) -> Result<Value> {
        const PAGE: usize = 100;
        let skip: usize = cursor
            .map_or(Ok(0), |cursor| cursor.parse())
            .map_err(|_| bad_params("that is not a cursor of ours"))?;
        let mut folders =
            cwd.map_or_else(|| self.workspaces.lock().keys().cloned().collect(), |folder| vec![folder]);
        folders.extend(folders.is_empty().then(std::env::current_dir).transpose()?);
        let (mut all, limit) = (Vec::new(), Some(skip.saturating_add(PAGE + 1)));
        for folder in &folders {
            let listed = self
                .project(folder)?
                .service
                .list_sessions(ListSessionsParams { query: None, limit })
                .await?;
            all.extend(listed.sessions.into_iter().map(|info| (info, folder.to_string_lossy())));
        }
        all.sort_by_key(|(info, _)| std::cmp::Reverse(info.updated_at));
        let describe = |(info, folder): &(SessionInfo, _)| {
            let updated =
                jiff::Timestamp::from_millisecond(info.updated_at as i64).ok().map(|time| time.to_string());
            json!({"sessionId": info.session_id, "cwd": folder, "title": info.title, "updatedAt": updated})
        };
        let sessions: Vec<_> = all.iter().skip(skip).take(PAGE).map(describe).collect();
        Ok(
            json!({"sessions": sessions, "nextCursor": (all.len().saturating_sub(skip) > PAGE).then(|| (skip + PAGE).to_string())}),
        )
    }

    async fn prompt(&self, request: schema::PromptRequest) -> Result<Value> {
        let session_id = request.session_id.to_string();
        let service = self.of(&session_id)?.service;
        service.prompt(super::prompt::read(service.workspace(), request)?).await?;
        let (sender, ended) = oneshot::channel();
        _ = self.relay.send(Input::AwaitEnd(session_id, sender));
        Ok(json!({"stopReason": ended.await??}))
    }

    async fn configure(
        &self,
        SessionRef { session_id }: SessionRef,
        option: &str,
        value: &Value,
    ) -> Result<Value> {
        ensure!(
            ["mode", "model", "effort"].contains(&option),
            bad_params(&format!("there is no option {option:?}"))
        );
        ensure!(value.is_string(), bad_params("the value must be a string"));
        let service = self.of(&session_id)?.service;
        let status = service.configure(parse(json!({"sessionId": session_id, option: value}))?).await?;
        Ok(json!({"configOptions": updates::config_options(&service, &status)}))
    }
}

/// As `mcp.json` would have it.
fn mcp_entry(server: &McpServer) -> Option<(&str, Value)> {
    Some(match server {
        McpServer::Stdio(server) => {
            let env: HashMap<_, _> =
                server.env.iter().map(|variable| (&variable.name, &variable.value)).collect();
            (&server.name, json!({"command": server.command, "args": server.args, "env": env}))
        }
        McpServer::Http(server) => {
            let headers: HashMap<_, _> =
                server.headers.iter().map(|header| (&header.name, &header.value)).collect();
            (&server.name, json!({"url": server.url, "headers": headers}))
        }
        _ => return None,
    })
}
