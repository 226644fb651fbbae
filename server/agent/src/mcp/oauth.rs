//! Logging in to a remote MCP server, and keeping its tokens.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use async_trait::async_trait;
use margent_store::private;
use margent_workspace::disk;
use reqwest::Url;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession, CredentialStore,
    OAuthClientConfig, StoredCredentials,
};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use super::client::Surroundings;
use super::entry::OAuth;

const BROWSER_PATIENCE: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub struct Login {
    name: String,
    url: Url,
    /// Named after the URL, so a token goes only to the server that it was made for.
    file: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    credentials: Option<StoredCredentials>,
    /// What the server last demanded, which may be a wider scope.
    challenge: Option<String>,
}

impl Login {
    pub fn new(around: &Surroundings, url: Url) -> Self {
        let digest = ring::digest::digest(&ring::digest::SHA256, url.as_str().as_bytes());
        Self {
            name: around.name.clone(),
            url,
            file: around.data.join("mcp-logins").join(crate::hex(digest.as_ref()) + ".json"),
        }
    }

    /// The stored login, if there is one.
    pub async fn restore(&self, settings: &OAuth) -> Result<Option<AuthorizationManager>> {
        let Some(credentials) = self.read().credentials else { return Ok(None) };
        let mut manager = self.manager().await?;
        manager.set_metadata(
            manager.resolve_metadata_from_challenge(self.read().challenge.as_deref()).await?.metadata,
        );
        let restored = manager.initialize_from_store().await?;
        if let (true, Some(secret)) = (restored, &settings.client_secret) {
            manager.configure_client(
                OAuthClientConfig::new(credentials.client_id, self.url.as_str()).with_client_secret(secret),
            )?;
        }
        Ok(restored.then_some(manager))
    }

    pub fn forget(&self) -> Result<()> {
        if self.file.exists() { Ok(std::fs::remove_file(&self.file)?) } else { Ok(()) }
    }

    pub fn needed(&self, challenge: Option<&str>) -> anyhow::Error {
        match challenge.map(|challenge| self.update(|stored| stored.challenge = Some(challenge.to_owned()))) {
            Some(Err(error)) => error,
            _ => anyhow!(
                "it needs authorisation: run `margent mcp login {}`, or check its `headers`",
                self.name
            ),
        }
    }

    /// `visit` gets the page that the user must open.
    pub async fn run(&self, settings: &OAuth, visit: impl FnOnce(&str)) -> Result<()> {
        let listener = TcpListener::bind(("127.0.0.1", settings.callback_port))
            .await
            .context("cannot listen for the browser")?;
        let origin = format!("http://{}", listener.local_addr()?);
        let mut request = AuthorizationRequest::new(format!("{origin}/callback"))
            .with_client_name("Margent")
            .with_scopes(settings.scopes.clone());
        let (challenge, mut manager) = (self.read().challenge, self.manager().await?);
        manager.set_metadata(manager.resolve_metadata_from_challenge(challenge.as_deref()).await?.metadata);
        // A wider scope is asked for on top of what was granted.
        let granted =
            self.read().credentials.map(|credentials| credentials.granted_scopes).unwrap_or_default();
        if settings.scopes.is_empty() && !granted.is_empty() {
            let wanted = manager.select_scopes(None, &[]);
            request = request
                .with_scopes(granted.into_iter().chain(wanted).collect::<std::collections::BTreeSet<_>>());
        }
        request.challenge = challenge;
        request.client_id.clone_from(&settings.client_id);
        request.client_secret.clone_from(&settings.client_secret);
        request.client_metadata_url.clone_from(&settings.client_metadata_url);
        let session = AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error)?;
        visit(session.get_authorization_url());
        loop {
            let (mut stream, _) = tokio::time::timeout(BROWSER_PATIENCE, listener.accept())
                .await
                .context("the browser did not come back")??;
            // A browser also opens connections that it does not use, and asks for an icon.
            let mut line = String::new();
            _ = tokio::time::timeout(
                Duration::from_secs(2),
                BufReader::new((&mut stream).take(16 << 10)).read_line(&mut line),
            )
            .await;
            let Some(target) = line.split(' ').nth(1).filter(|target| target.starts_with("/callback?"))
            else {
                continue;
            };
            let callback = Url::parse(&format!("{origin}{target}"))?;
            let refusal: Vec<_> = callback
                .query_pairs()
                .filter(|(name, _)| name == "error" || name == "error_description")
                .map(|(_, value)| value)
                .collect();
            let finished = match refusal.is_empty() {
                true => session.handle_callback_url(callback.as_str()).await.map_err(Into::into),
                false => Err(anyhow!("the server said {}", refusal.join(": "))),
            };
            let page = if finished.is_ok() {
                "Margent is logged in. You can close this page."
            } else {
                "The login failed. The terminal says why."
            };
            _ = stream.write_all(format!("HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{page}", page.len()).as_bytes()).await;
            return finished.map(drop);
        }
    }

    async fn manager(&self) -> Result<AuthorizationManager> {
        let mut manager = AuthorizationManager::new(self.url.clone()).await?;
        manager.set_credential_store(self.clone());
        Ok(manager)
    }

    fn read(&self) -> Stored {
        std::fs::read(&self.file)
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default()
    }

    fn update(&self, change: impl FnOnce(&mut Stored)) -> Result<()> {
        let mut stored = self.read();
        change(&mut stored);
        private::open(&self.file)?;
        disk::write(&self.file, &serde_json::to_vec(&stored)?)
    }

    fn keep(&self, credentials: Option<StoredCredentials>) -> Result<(), AuthError> {
        self.update(|stored| stored.credentials = credentials)
            .map_err(|error| AuthError::InternalError(format!("{error:#}")))
    }
}

#[async_trait]
impl CredentialStore for Login {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.read().credentials)
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.keep(Some(credentials))
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.keep(None)
    }
}
