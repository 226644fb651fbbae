//! A project's text as the user sees it, and the ways to search and change it.
//!
//! Outside [`encoding`] and [`buffers`], all text is UTF-8 with LF line endings and no BOM.

pub mod anchor;
pub mod buffers;
pub mod diff;
pub mod disk;
pub mod edit;
pub mod editor;
pub mod encoding;
#[cfg(feature = "fuzz")]
pub mod fuzz;
pub mod fuzzy;
mod git;
pub mod lent;
pub mod live;
pub mod output;
pub mod process;
pub mod review;
pub mod sandbox;
pub mod search;
pub mod secret_files;
pub mod seen;
pub mod verdict;
mod walk;
mod words;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use crate::buffers::Buffers;
use crate::editor::Editor;

const MAX_LINKS: usize = 40;

pub struct Workspace {
    root: PathBuf,
    pub buffers: Buffers,
    editor: Option<Arc<dyn Editor>>,
    lender: Option<lent::Lender>,
}

impl Workspace {
    /// `root` must be a real path.
    pub fn new(root: PathBuf, buffers: Buffers, editor: Option<Arc<dyn Editor>>) -> Self {
        Self { root, buffers, editor, lender: None }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The real path that `path` names, through every link, whether or not it exists yet.
    pub fn resolve(&self, path: &str) -> Result<PathBuf> {
        ensure!(!path.is_empty(), "The path is empty.");
        real_path(&self.spelt(path))
    }

    /// `path` made absolute, with its links as they are.
    pub fn spelt(&self, path: &str) -> PathBuf {
        match (path.strip_prefix("~/"), std::env::home_dir()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => self.root.join(path),
        }
    }

    pub fn contains(&self, real: &Path) -> bool {
        real.starts_with(&self.root)
    }

    /// How the user and the model name a path: relative inside the workspace, else absolute.
    pub fn label(&self, real: &Path) -> String {
        match real.strip_prefix(&self.root) {
            Ok(relative) if relative.as_os_str().is_empty() => ".".into(),
            Ok(relative) => relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"),
            Err(_) => real.to_string_lossy().into_owned(),
        }
    }
}

pub fn real_path(path: &Path) -> Result<PathBuf> {
    // One pass takes `missing/../link` to `link` without following it, so go on until nothing changes.
    let mut real = path.to_owned();
    for _ in 0..MAX_LINKS {
        let next = soft_canonicalize::soft_canonicalize(&real)
            .with_context(|| format!("Cannot resolve {}", path.display()))?;
        if next == real {
            return Ok(next);
        }
        real = next;
    }
    anyhow::bail!("Cannot resolve {}: too many links.", path.display())
}

/// The nearest version-control root at or above `start`, else `start` itself.
pub fn find_root(start: &Path) -> Result<PathBuf> {
    let start = dunce::canonicalize(start).with_context(|| format!("Cannot open {}", start.display()))?;
    let is_root =
        |folder: &&Path| [".git", ".jj", ".hg", ".svn"].iter().any(|name| folder.join(name).exists());
    Ok(start.ancestors().find(is_root).unwrap_or(&start).to_owned())
}

/// `1 line`, `2 lines`.
pub fn count(number: usize, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{number} {noun}{ending}")
}

/// At most `limit` bytes of `text`, with an ellipsis if it was longer.
pub fn clip(text: &str, limit: usize) -> std::borrow::Cow<'_, str> {
    match text.len() <= limit {
        true => text.into(),
        false => format!("{}…", &text[..text.floor_char_boundary(limit)]).into(),
    }
}
