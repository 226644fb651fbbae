//! What we send to an ACP client, and ask of it.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::FileSystemCapabilities;
use agent_client_protocol::{Client, UntypedMessage};
use anyhow::{Context, Result};
use async_trait::async_trait;
use margent_workspace::lent::Files;
use parking_lot::Mutex;
use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(30);

pub struct Peer {
    pub connection: ConnectionTo<Client>,
    pub files: OnceLock<FileSystemCapabilities>,
}

impl Peer {
    pub fn update(&self, session: &str, kind: &str, mut update: Value) {
        update["sessionUpdate"] = kind.into();
        let params = json!({"sessionId": session, "update": update});
        _ = self.connection.send_notification(UntypedMessage { method: "session/update".into(), params });
    }

    pub async fn request(&self, method: &str, params: Value) -> Result<Value> {
        Ok(self
            .connection
            .send_request(UntypedMessage { method: method.into(), params })
            .block_task()
            .await?)
    }
}

#[derive(Clone)]
pub struct Project {
    pub service: margent_agent::Service,
    pub files: std::sync::Arc<ClientFiles>,
}

impl Project {
    pub fn absolute(&self, path: &str) -> String {
        self.files.spell(&self.service.workspace().spelt(path))
    }
}

/// The client's view of one workspace's files.
pub struct ClientFiles {
    pub peer: std::sync::Arc<Peer>,
    /// ACP asks in the name of a session, and any of the workspace's sees the same files.
    pub session: Mutex<String>,
    /// A real folder, and what the client calls it if it came through a link.
    pub spelling: Mutex<(PathBuf, PathBuf)>,
}

impl ClientFiles {
    pub fn spell(&self, real: &Path) -> String {
        let (folder, spelt) = &*self.spelling.lock();
        real.strip_prefix(folder)
            .map_or(real.to_owned(), |rest| spelt.join(rest))
            .to_string_lossy()
            .into_owned()
    }

    async fn request(&self, method: &str, mut params: Value) -> Result<Value> {
        params["sessionId"] = self.session.lock().clone().into();
        tokio::time::timeout(PATIENCE, self.peer.request(method, params))
            .await
            .context("the editor did not answer")?
    }
}

#[async_trait]
impl Files for ClientFiles {
    async fn read(&self, path: &Path) -> Option<String> {
        self.peer.files.get().filter(|files| files.read_text_file)?;
        let answer = self.request("fs/read_text_file", json!({"path": self.spell(path)})).await.ok()?;
        answer["content"].as_str().map(Into::into)
    }

    fn writes(&self) -> bool {
        self.peer.files.get().is_some_and(|files| files.write_text_file)
    }

    async fn write(&self, path: &Path, text: &str) -> Result<()> {
        self.request("fs/write_text_file", json!({"path": self.spell(path), "content": text})).await.map(drop)
    }
}
