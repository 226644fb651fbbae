//! What the server asks of an attached editor.

use std::path::{Path, PathBuf};

use anyhow::Result;
use async_trait::async_trait;
use lsp_types::{TextEdit, Url};
use margent_protocol::{Diagnostics, DiagnosticsParams, NavigateParams, Navigated, Saved};

use crate::Workspace;

#[async_trait]
pub trait Editor: Send + Sync {
    /// False if the buffer is no longer at `version`.
    async fn apply(&self, uri: Url, version: i32, edits: Vec<TextEdit>) -> Result<bool>;
    async fn save(&self, uri: Url, version: i32) -> Result<Saved>;
    fn reload(&self) {}
    fn moved(&self, _uri: Url, _new_uri: Option<Url>) {}
    fn language(&self) -> Option<&dyn Language> {
        None
    }
}

/// The language servers that the editor runs.
#[async_trait]
pub trait Language: Send + Sync {
    async fn diagnostics(&self, params: DiagnosticsParams) -> Result<Diagnostics>;
    async fn navigate(&self, params: NavigateParams) -> Result<Navigated>;
}

impl Workspace {
    pub fn can_save(&self) -> bool {
        self.editor.is_some()
    }

    pub fn language(&self) -> Option<&dyn Language> {
        self.editor.as_ref()?.language()
    }

    /// What the editor calls a real path, which it may have opened through a link.
    pub fn uri(&self, path: &Path) -> Option<Url> {
        self.buffers.get(path).map(|buffer| buffer.uri).or_else(|| Url::from_file_path(path).ok())
    }

    /// Tells the editor that files may have changed behind its back.
    pub fn disk_changed(&self) {
        self.editor.as_ref().inspect(|editor| editor.reload());
    }

    /// Tells the editor that a file is gone, or is now at `to`.
    pub(crate) fn file_moved(&self, from: &Path, to: Option<&Path>) {
        if let Some((editor, uri)) = self.editor.as_ref().zip(self.uri(from)) {
            editor.moved(uri, to.and_then(|to| self.uri(to)));
        }
    }
}

/// The real path of a `file:` URI.
pub fn path_of(uri: &str) -> Option<PathBuf> {
    crate::real_path(&Url::parse(uri).ok()?.to_file_path().ok()?).ok()
}
