//! One connection to an MCP server. Only this module and `oauth` know rmcp; the rest get JSON.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use margent_llm::http;
use margent_workspace::process::Family;
use parking_lot::Mutex;
use reqwest::Url;
use rmcp::model::{ClientConfig, ClientRequest, Implementation, ProtocolVersion};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext, RunningService,
};
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransport, StreamableHttpClientTransportConfig,
};
use rmcp::{ClientHandler, RoleClient, ServiceError};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

use super::ServerEntry;
use super::oauth::Login;

/// How long rmcp waits for an answer to the new era's probe.
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_PAGES: usize = 100;
const STDERR_BYTES: usize = 600;
/// How long a server has to leave by itself once its input closes.
const FAREWELL: Duration = Duration::from_millis(300);

/// What a server needs from us besides its entry.
#[derive(Clone)]
pub struct Surroundings {
    pub name: String,
    pub root: PathBuf,
    pub data: PathBuf,
    pub withheld: Vec<OsString>,
}

pub struct Client {
    service: RunningService<RoleClient, Handler>,
    process: Mutex<Option<Family>>,
    stderr: Arc<Mutex<Vec<u8>>>,
    timeout: Duration,
    login: Option<Login>,
}

#[derive(Default)]
struct Handler {
    lists_changed: AtomicBool,
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        info.client_info = Implementation::new("margent", env!("CARGO_PKG_VERSION"));
        info
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.lists_changed.store(true, Ordering::Relaxed);
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.lists_changed.store(true, Ordering::Relaxed);
    }
}

impl Client {
    pub async fn connect(entry: &ServerEntry, around: &Surroundings) -> Result<Self> {
        let (entry, stderr) = (entry.expanded(&around.root)?, Arc::default());
        let either_era = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
        };
        // An old server that ignores the probe would cost its whole timeout at every start.
        let identity =
            margent_workspace::anchor::hash(&json!([entry.command, entry.args, entry.url]).to_string());
        let ignores_probe = around.data.join("mcp-eras").join(format!("{identity:016x}"));
        let mut eras = [either_era, ClientLifecycleMode::Initialize];
        if ignores_probe.exists() {
            eras.reverse();
        }
        let ([first, second], started) = (eras, std::time::Instant::now());
        let attempts = async {
            let client = match Self::attempt(&entry, around, first, &stderr).await {
                // Some old servers exit at the new era's probe, or answer it with nonsense.
                Err(error) if error.is::<ClientInitializeError>() => {
                    Self::attempt(&entry, around, second, &stderr).await?
                }
                connected => connected?,
            };
            let is_old = client
                .service
                .peer_info()
                .is_some_and(|info| info.protocol_version != ProtocolVersion::LATEST);
            if is_old && started.elapsed() >= PROBE_TIMEOUT {
                _ = margent_store::private::open(&ignores_probe);
            }
            Ok(client)
        };
        let patience = entry.timeout() + PROBE_TIMEOUT;
        let connected = tokio::time::timeout(patience, attempts).await;
        connected
            .unwrap_or_else(|_| Err(anyhow!("it did not answer within {} s", patience.as_secs())))
            .map_err(|error| explain(error, &stderr))
    }

    async fn attempt(
        entry: &ServerEntry,
        around: &Surroundings,
        era: ClientLifecycleMode,
        stderr: &Arc<Mutex<Vec<u8>>>,
    ) -> Result<Self> {
        let (timeout, stderr) = (entry.timeout(), stderr.clone());
        let Some(url) = &entry.url else {
            let mut process = spawn(entry, around, stderr.clone())?;
            let pipes =
                process.child.stdout().take().zip(process.child.stdin().take()).context("it has no pipes")?;
            let service = Handler::default().serve_with_lifecycle(pipes, era).await?;
            return Ok(Self { service, process: Mutex::new(Some(process)), stderr, timeout, login: None });
        };
        let url = Url::parse(url).context("its `url` is not valid")?;
        let headers = entry.headers.iter().map(|(name, value)| anyhow::Ok((name.parse()?, value.parse()?)));
        let headers: HashMap<_, _> =
            headers.collect::<Result<_>>().context("one of its `headers` is not valid")?;
        let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
            .custom_headers(headers)
            .reinit_on_expired_session(true);
        let (plain, login) = (http::client_for(&url).build()?, Login::new(around, url));
        let served = match login.restore(&entry.oauth).await? {
            Some(manager) => {
                Handler::default()
                    .serve_with_lifecycle(
                        StreamableHttpClientTransport::with_client(AuthClient::new(plain, manager), config),
                        era,
                    )
                    .await
            }
            None => {
                Handler::default()
                    .serve_with_lifecycle(StreamableHttpClientTransport::with_client(plain, config), era)
                    .await
            }
        };
        match served {
            Err(error) if error.is_authorization_required() => Err(login.needed(error.auth_challenge())),
            served => {
                Ok(Self { service: served?, process: Mutex::default(), stderr, timeout, login: Some(login) })
            }
        }
    }

    pub fn is_closed(&self) -> bool {
        self.service.is_closed() || self.service.is_transport_closed()
    }

    pub fn take_lists_changed(&self) -> bool {
        self.service.service().lists_changed.swap(false, Ordering::Relaxed)
    }

    /// All `tools`, `prompts` or `resources`. They stay JSON, so that one odd item cannot spoil the rest.
    pub async fn list(&self, what: &str) -> Result<Vec<Value>> {
        let offered = self.service.peer_info().is_some_and(|info| !json!(info.capabilities)[what].is_null());
        let (mut items, mut cursors, mut params) = (Vec::new(), HashSet::new(), json!({}));
        while (offered || what == "tools") && cursors.len() < MAX_PAGES {
            let request: ClientRequest =
                serde_json::from_value(json!({"method": format!("{what}/list"), "params": params}))?;
            let mut page = match self.finish(self.service.send_request(request)).await {
                Err(_) if !offered => break,
                page => page?,
            };
            items.extend(
                page.get_mut(what).and_then(Value::as_array_mut).into_iter().flat_map(std::mem::take),
            );
            let Some(cursor) =
                page["nextCursor"].as_str().filter(|cursor| cursors.insert(cursor.to_string()))
            else {
                break;
            };
            params = json!({"cursor": cursor});
        }
        let mut known = HashSet::new();
        items.retain(|item| known.insert((item["name"].to_string(), item["uri"].to_string())));
        Ok(items)
    }

    /// Dropping the future tells the server that the call is cancelled.
    pub async fn call_tool(&self, name: &str, arguments: Value) -> Result<Value> {
        self.finish(
            self.service.call_tool(serde_json::from_value(json!({"name": name, "arguments": arguments}))?),
        )
        .await
    }

    pub async fn get_prompt(&self, name: &str, arguments: Value) -> Result<Value> {
        self.finish(
            self.service.get_prompt(serde_json::from_value(json!({"name": name, "arguments": arguments}))?),
        )
        .await
    }

    pub async fn read_resource(&self, uri: &str) -> Result<Value> {
        self.finish(self.service.read_resource(serde_json::from_value(json!({"uri": uri}))?)).await
    }

    /// Closes its input, then asks it to end, then ends it.
    pub async fn close(&self) {
        self.service.cancellation_token().cancel();
        let process = self.process.lock().take();
        match process {
            Some(mut process) => {
                _ = tokio::time::timeout(FAREWELL, process.child.inner_mut().wait()).await;
                process.stop().await;
            }
            None => tokio::time::sleep(Duration::from_millis(20)).await,
        }
    }

    async fn finish<T: serde::Serialize>(
        &self,
        request: impl Future<Output = Result<T, ServiceError>>,
    ) -> Result<Value> {
        match (tokio::time::timeout(self.timeout, request).await, &self.login) {
            (Ok(Ok(result)), _) => Ok(serde_json::to_value(result)?),
            (Ok(Err(error)), Some(login))
                if error.is_authorization_required() || error.auth_challenge().is_some() =>
            {
                Err(login.needed(error.auth_challenge()))
            }
            (Ok(Err(ServiceError::McpError(error))), _) => {
                bail!("{} (error {})", error.message, error.code.0)
            }
            (Ok(Err(error)), _) => Err(explain(error.into(), &self.stderr)),
            (Err(_), _) => {
                bail!("it timed out after {} s, so the outcome is unknown", self.timeout.as_secs_f64())
            }
        }
    }
}

fn spawn(entry: &ServerEntry, around: &Surroundings, tail: Arc<Mutex<Vec<u8>>>) -> Result<Family> {
    let (name, folder) =
        (entry.command.as_deref().unwrap_or_default(), around.root.join(entry.cwd.as_deref().unwrap_or(".")));
    let path =
        entry.env.get("PATH").map(OsString::from).or_else(|| std::env::var_os("PATH")).unwrap_or_default();
    let program = which::which_in(name, Some(&path), &folder)
        .map_err(|_| anyhow!("the command {name:?} was not found; PATH is {}", path.display()))?;
    let mut command = tokio::process::Command::new(program);
    for name in &around.withheld {
        command.env_remove(name);
    }
    command
        .args(&entry.args)
        .envs(&entry.env)
        .current_dir(folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut process = Family::spawn(command).with_context(|| format!("cannot start {name:?}"))?;
    let mut stderr = process.child.stderr().take().context("it has no pipes")?;
    tokio::spawn(async move {
        let mut chunk = vec![0; 16 << 10];
        while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
            let mut tail = tail.lock();
            tail.extend(&chunk[..length]);
            let excess = tail.len().saturating_sub(STDERR_BYTES);
            tail.drain(..excess);
        }
    });
    Ok(process)
}

fn explain(error: anyhow::Error, stderr: &Mutex<Vec<u8>>) -> anyhow::Error {
    let cause = match error.downcast_ref() {
        Some(ClientInitializeError::ConnectionClosed(_)) => "it exited before it answered".into(),
        Some(ClientInitializeError::TransportError { error, .. }) => {
            format!("cannot reach it: {}", http::cause(error.error.as_ref()))
        }
        _ => format!("{error:#}"),
    };
    match crate::one_line(&String::from_utf8_lossy(&stderr.lock()), STDERR_BYTES).as_str() {
        "" => anyhow!(cause),
        said => anyhow!("{cause}; its log ends: {said}"),
    }
}
