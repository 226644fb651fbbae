//! What the user has trusted and allowed in one workspace.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use margent_store::private;
use margent_workspace::disk;
use serde::{Deserialize, Serialize};

use super::Home;
use crate::gate::Grant;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Decisions {
    /// File names hold only a short hash, so this settles whose file it is.
    workspace: PathBuf,
    /// The digest of the workspace's own files when they were trusted.
    pub trusted: Option<String>,
    pub grants: Vec<Grant>,
}

impl Decisions {
    pub fn load(home: &Home, root: &Path) -> Result<Self> {
        let path = home.decisions_file(root);
        let text = disk::read_plain(&path)?.filter(|text| !text.is_empty());
        let stored = text.map(|text| serde_json::from_str::<Self>(&text)).transpose();
        let stored = stored.with_context(|| format!("{} is damaged; delete it", path.display()))?;
        Ok(stored
            .filter(|stored| stored.workspace == root)
            .unwrap_or(Self { workspace: root.into(), ..Self::default() }))
    }

    pub fn update(home: &Home, root: &Path, change: impl FnOnce(&mut Self)) -> Result<()> {
        let path = home.decisions_file(root);
        let turnstile = private::open(&path.with_extension("lock"))?;
        turnstile.lock()?;
        private::open(&path)?;
        let mut decisions = Self::load(home, root)?;
        change(&mut decisions);
        disk::write(&path, &serde_json::to_vec_pretty(&decisions)?)
            .with_context(|| format!("Cannot write {}", path.display()))
    }
}
