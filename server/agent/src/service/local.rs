//! What front ends in this process need, beyond the method table.

use std::sync::Arc;

use anyhow::Result;
use margent_protocol::Check;
use tokio_util::sync::CancellationToken;

use super::Service;
use crate::config::Decisions;
use crate::session::Session;
use crate::turn::Turn;
use crate::{archive, doctor};

impl Service {
    pub fn config_path(&self) -> std::path::PathBuf {
        self.host.home.config_file()
    }

    pub fn default_model(&self) -> Option<String> {
        Some(self.host.settings().ok()?.models.entries.first()?.label().to_owned())
    }

    pub fn running_sessions(&self) -> Vec<String> {
        let sessions = self.host.sessions.lock();
        sessions
            .values()
            .filter(|session| session.state.lock().running.is_some())
            .map(|session| session.id.clone())
            .collect()
    }

    pub fn is_asking(&self, question: &str) -> bool {
        self.host.questions.is_open(question)
    }

    /// The id of the session that has this very one, which is started if there is none.
    pub async fn session_named(&self, id: Option<String>) -> Result<String> {
        let Some(id) = id else { return Ok(self.new_session(Default::default()).await?.session_id) };
        margent_store::check_id(&id)?;
        let name = id.clone();
        Ok(match archive::with_store(&self.host, move |store| crate::session::log::head(store, &name)).await?
        {
            0 => Session::create(&self.host, id),
            _ => Session::find(&self.host, &id).await?,
        }
        .id
        .clone())
    }

    pub fn data_folder(&self) -> &std::path::Path {
        &self.host.home.data
    }

    /// The name of the model that a status shows as `label`, and those of all that can be told without the network.
    pub fn configured_models(&self, label: &str) -> (String, Vec<String>) {
        let entries =
            self.host.settings().map(|settings| settings.models.entries.clone()).unwrap_or_default();
        let current =
            entries.iter().find(|entry| entry.label() == label).map_or(label, |entry| &entry.name).to_owned();
        let mut names: Vec<_> = entries.into_iter().map(|entry| entry.name).collect();
        names.extend((!names.contains(&current)).then(|| current.clone()));
        (current, names)
    }

    /// The client's own servers, in place of those that it passed before. Entries are as in `mcp.json`.
    pub fn set_mcp_servers<'a>(
        &self,
        entries: impl Iterator<Item = (&'a str, serde_json::Value)>,
    ) -> Result<()> {
        let parse = |(name, entry): (&str, _)| {
            let parsed = crate::mcp::ServerEntry::parse(entry, &self.workspace().root().join(name));
            let mut entry = anyhow::Context::with_context(parsed, || format!("The MCP server {name}"))?;
            entry.literal = true;
            Ok((name.to_owned(), entry))
        };
        *self.host.clients_servers.lock() = entries.map(parse).collect::<Result<_>>()?;
        Ok(())
    }

    /// Fails if the settings are wrong, or with `model`, if no model could be called.
    pub async fn check_settings(&self, model: bool) -> Result<()> {
        let settings = self.host.settings()?;
        if model { self.host.model(&settings, None).await.map(drop) } else { Ok(()) }
    }

    pub fn has_model(&self) -> Result<bool> {
        Ok(!self.host.settings()?.models.entries.is_empty())
    }

    pub async fn examine(&self) -> Vec<Check> {
        doctor::examine(&self.host).await
    }

    /// Shows `agree` the workspace's own settings, and trusts them if it does. False if there are none.
    pub fn trust(&self, agree: impl FnOnce(&str) -> Result<()>) -> Result<bool> {
        let (home, root) = (&self.host.home, self.workspace().root());
        let project = crate::config::Project::load(home, root, &Decisions::load(home, root)?);
        if !project.is_empty() {
            agree(&project.describe()?)?;
            project.trust(home)?;
        }
        Ok(!project.is_empty())
    }

    pub async fn mcp_report(&self) -> Result<String> {
        Ok(self.host.mask.hide(&crate::mcp::report(&self.apart()?).await?).into_owned())
    }

    pub async fn mcp_login(&self, name: &str, visit: impl FnOnce(&str)) -> Result<()> {
        crate::mcp::login(&self.apart()?, name, visit).await
    }

    pub fn mcp_logout(&self, name: &str) -> Result<()> {
        crate::mcp::logout(&self.apart()?, name)
    }

    pub fn plugin_report(&self) -> Result<String> {
        Ok(crate::commands::added::plugin_report(&self.apart()?))
    }

    /// A context for work that belongs to no session.
    fn apart(&self) -> Result<Turn> {
        Turn::new(
            self.host.clone(),
            Session::new(String::new(), Arc::new(drop), None, None),
            CancellationToken::new(),
        )
    }

    pub fn revoke_trust(&self) -> Result<()> {
        Decisions::update(&self.host.home, self.workspace().root(), |decisions| decisions.trusted = None)
    }

    pub async fn export(&self, name: String, markdown: bool) -> Result<String> {
        archive::with_store(&self.host, move |store| archive::export(store, &name, markdown)).await
    }

    pub async fn import(&self, text: &str) -> Result<String> {
        self.host.settings()?;
        let text = self.host.mask.hide(text).into_owned();
        archive::with_store(&self.host, move |store| archive::import(store, &text)).await
    }
}
