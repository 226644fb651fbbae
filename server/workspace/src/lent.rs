//! An editor that sends no buffers, and reads and writes whole files on request instead.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use lsp_types::Url;

use crate::live::{Like, Live, Written};
use crate::{Workspace, disk, encoding};

#[async_trait]
pub trait Files: Send + Sync {
    /// The text as the user sees it, if the editor can tell.
    async fn read(&self, path: &Path) -> Option<String>;
    fn writes(&self) -> bool;
    async fn write(&self, path: &Path, text: &str) -> Result<()>;
}

impl Workspace {
    pub fn lent(self, files: Arc<dyn Files>) -> Self {
        Self { files: Some(files), ..self }
    }

    /// Mirrors `path`, and every file that was last seen with unsaved work, from such an editor.
    pub async fn refresh(&self, path: Option<&Path>) {
        let Some(files) = &self.files else { return };
        let unsaved = self.buffers.dirty().into_iter().map(|buffer| buffer.path);
        for path in unsaved.chain(path.map(Into::into)).collect::<std::collections::BTreeSet<_>>() {
            // An editor may decode anything but UTF-8 differently, which would look like unsaved work.
            let comparable = disk::read(&path).is_ok_and(|file| file.is_none_or(|file| file.is_utf8()));
            let Some(uri) = Url::from_file_path(&path).ok().filter(|_| self.contains(&path)) else {
                continue;
            };
            let text = if comparable { files.read(&path).await } else { None };
            // If it shows what it did when it was saved, it has yet to notice a change on disk.
            let saved = self.buffers.get(&path).filter(|buffer| !buffer.dirty).map(|buffer| buffer.text());
            match text {
                Some(text) if saved.as_deref() == Some(&encoding::plain(&text)) => {}
                Some(text) => self.buffers.open(uri, 0, &text),
                None => self.buffers.close(&uri),
            }
        }
    }

    /// Writes through the editor. `None` if the file is better written on disk, which keeps all its bytes.
    pub(crate) async fn write_lent(
        &self,
        live: &Live,
        text: &str,
        like: Option<&Like>,
    ) -> Result<Option<Written>> {
        let Some(files) = &self.files else { return Ok(None) };
        let plain = live.like().form.is_none_or(|form| form.is_plain())
            && like.is_none_or(|like| like.form.is_none());
        if !(files.writes() && self.contains(&live.path) && (plain || live.is_unsaved())) {
            ensure!(!live.is_unsaved(), "it has unsaved work, and the editor takes no edits; save it first");
            return Ok(None);
        }
        std::fs::create_dir_all(live.path.parent().unwrap_or(self.root()))?;
        files.write(&live.path, &live.with_endings(text, like)).await?;
        self.refresh(Some(&live.path)).await;
        let now = self.live(&live.path)?;
        let unsaved = now.is_unsaved().then(|| "the editor has not saved it".into());
        Ok(Some(Written { text: if now.text == live.text { text } else { &now.text }.to_owned(), unsaved }))
    }
}
