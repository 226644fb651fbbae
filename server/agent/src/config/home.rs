//! Where Margent keeps the user's settings and data.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use etcetera::BaseStrategy;
use margent_workspace::real_path;

pub struct Home {
    pub config: PathBuf,
    pub data: PathBuf,
}

impl Home {
    pub fn find() -> Result<Self> {
        let (config, data) = match std::env::var_os("AGENT_HOME").filter(|home| !home.is_empty()) {
            Some(home) => (PathBuf::from(&home), PathBuf::from(home)),
            None => {
                let folders =
                    etcetera::choose_base_strategy().context("Cannot find a home folder; set AGENT_HOME")?;
                (folders.config_dir().join("margent"), folders.data_dir().join("margent"))
            }
        };
        Ok(Self { config: real_path(&config)?, data: real_path(&data)? })
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.yaml")
    }

    /// What the user has decided about a workspace is kept here, out of that workspace's reach.
    pub fn decisions_file(&self, root: &Path) -> PathBuf {
        self.data.join("workspaces").join(margent_store::folder_name(&root.to_string_lossy()) + ".json")
    }
}
