//! What the next start restores.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Saved {
    pub open: Vec<String>,
    pub active: Option<String>,
    /// Newest first.
    pub recent: Vec<String>,
    /// The session that each project showed last.
    pub sessions: BTreeMap<String, String>,
    /// Steps from the normal size.
    pub zoom: i32,
}

impl Saved {
    pub fn read(file: &Path) -> Result<Self> {
        match fs::read(file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            bytes => bytes.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
        }
        .with_context(|| format!("Cannot restore your projects from {}", file.display()))
    }

    pub fn write(&self, file: &Path) -> Result<()> {
        let draft = file.with_extension(format!("{}.tmp", std::process::id()));
        let write = || -> io::Result<()> {
            file.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(&draft, serde_json::to_vec_pretty(self)?)?;
            fs::rename(&draft, file)
        };
        write().with_context(|| format!("Cannot save your projects to {}", file.display()))
    }
}
