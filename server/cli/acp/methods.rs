//! ACP's methods, each in terms of `Service`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use agent_client_protocol::v1::schema::{self, ContentBlock, EmbeddedResourceResource, McpServer};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{Client, Error, UntypedMessage};
use anyhow::{Context, Result, bail, ensure};
use margent_agent::config::Flags;
use margent_agent::{Refusal, Service};
use margent_protocol::*;
use margent_workspace::Workspace;
use margent_workspace::editor::path_of;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;

use super::client::{ClientFiles, Peer};
use super::relay::{self, Input};
use super::updates;

pub struct Server {
    flags: Flags,
    peer: Arc<Peer>,
    relay: UnboundedSender<Input>,
    workspaces: Mutex<HashMap<PathBuf, Project>>,
    sessions: Mutex<HashMap<String, Project>>,
}

#[derive(Clone)]
struct Project {
    service: Service,
    files: Arc<ClientFiles>,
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
        _ = responder.respond_with_result(
            answered.map_err(|error| Error::new(Refusal::code(&error) as i32, format!("{error:#}"))),
        );
        // A client drops updates for a session that it has not been given yet.
        _ = opened.map(|session| self.relay.send(Input::Ready(session)));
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
                let project = self.project(Some(&cwd), &mcp_servers)?;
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

    fn project(&self, folder: Option<&Path>, servers: &[McpServer]) -> Result<Project> {
        ensure!(folder.is_none_or(Path::is_absolute), "`cwd` must be an absolute path.");
        let root = crate::workspace_root(folder.map(Into::into))?;
        let mut workspaces = self.workspaces.lock();
        if !workspaces.contains_key(&root) {
            let (files, relay) = (
                Arc::new(ClientFiles { peer: self.peer.clone(), session: Mutex::default() }),
                self.relay.clone(),
            );
            let workspace = Workspace::new(root.clone(), Default::default(), None).lent(files.clone());
            let service = Service::new(workspace, self.flags.clone(), move |event| {
                _ = relay.send(Input::Event(event))
            })?;
            workspaces.insert(root.clone(), Project { service, files });
        }
        for (name, entry) in servers.iter().filter_map(mcp_entry) {
            workspaces[&root]
                .service
                .add_mcp_server(name, entry)
                .with_context(|| format!("The MCP server {name}"))?;
        }
        Ok(workspaces[&root].clone())
    }

    fn of(&self, session: &str) -> Result<Project> {
        let project = self.sessions.lock().get(session).cloned();
        let project = project
            .with_context(|| format!("No session {session:?} is open. Use session/new or session/load."))?;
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
        let (service, (done, replayed)) = (self.of(&opened.session_id)?.service, oneshot::channel());
        _ = self.relay.send(Input::Open(service, opened, done));
        replayed.await?;
        Ok(result)
    }

    async fn load(&self, request: schema::LoadSessionRequest) -> Result<Value> {
        let (project, session_id) =
            (self.project(Some(&request.cwd), &request.mcp_servers)?, request.session_id.to_string());
        project.files.session.lock().clone_from(&session_id);
        let mut opened =
            project.service.resume_session(ResumeParams { session_id: Some(session_id.clone()) }).await?;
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
        let service = self.project(cwd.as_deref(), &[])?.service;
        let skip: usize =
            cursor.map_or(Ok(0), |cursor| cursor.parse()).context("That is not a cursor of ours")?;
        let all = service
            .list_sessions(ListSessionsParams { query: None, limit: Some(skip.saturating_add(PAGE + 1)) })
            .await?
            .sessions;
        let folder = cwd.as_deref().unwrap_or(service.workspace().root()).to_string_lossy();
        let describe = |info: &SessionInfo| {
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
        let (mut text, mut attachments) = (String::new(), Vec::new());
        for block in request.prompt {
            match block {
                ContentBlock::Text(block) => text += &block.text,
                ContentBlock::Image(image) => {
                    attachments.push(Attachment { data: Some(image.data), ..Default::default() })
                }
                ContentBlock::ResourceLink(link) => {
                    match path_of(&link.uri).map(|path| service.workspace().label(&path)) {
                        Some(label) if !label.contains(['"', '\n']) => text += &format!(" @\"{label}\" "),
                        _ => attachments.push(Attachment { text: Some(link.uri), ..Default::default() }),
                    }
                }
                ContentBlock::Resource(embedded) => attachments.push(attachment(embedded.resource)?),
                _ => bail!("A prompt can hold text, images and resources."),
            }
        }
        let prompt = PromptParams {
            session_id: session_id.clone(),
            text: text.trim().into(),
            attachments: Some(attachments),
            ..Default::default()
        };
        service.prompt(prompt).await?;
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
        ensure!(["mode", "model", "effort"].contains(&option), "There is no option {option:?}.");
        let service = self.of(&session_id)?.service;
        let status = service.configure(parse(json!({"sessionId": session_id, option: value}))?).await?;
        Ok(json!({"configOptions": updates::config_options(&service, &status)}))
    }
}

fn attachment(resource: EmbeddedResourceResource) -> Result<Attachment> {
    Ok(match resource {
        EmbeddedResourceResource::TextResourceContents(contents) => {
            let path = path_of(&contents.uri).map(|path| path.to_string_lossy().into_owned());
            // A selection ends in `#L10:20` or `#L10-20`.
            let lines = contents.uri.rsplit_once("#L").map(|(_, lines)| lines).unwrap_or_default();
            let mut lines = lines.split(|c: char| !c.is_ascii_digit()).filter_map(|line| line.parse().ok());
            Attachment {
                path,
                start_line: lines.next(),
                end_line: lines.next(),
                text: Some(contents.text),
                data: None,
            }
        }
        EmbeddedResourceResource::BlobResourceContents(contents) => {
            Attachment { data: Some(contents.blob), ..Default::default() }
        }
        _ => bail!("A resource must be text or an image."),
    })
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
