//! An editor that sends no buffers, and reads and writes whole files on request instead.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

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

/// File times are coarser than the clock.
const TICK: Duration = Duration::from_millis(20);

pub(crate) struct Lender {
    files: Arc<dyn Files>,
    /// When our commands ran.
    commands: parking_lot::Mutex<Vec<Range<SystemTime>>>,
}

impl Workspace {
    pub fn lent(self, files: Arc<dyn Files>) -> Self {
        Self { lender: Some(Lender { files, commands: Default::default() }), ..self }
    }

    /// A command has ended, which may have changed any file.
    pub fn command_ran(&self, since: SystemTime) {
        self.lender.as_ref().inspect(|lender| lender.commands.lock().push(since - TICK..SystemTime::now()));
        self.disk_changed();
    }

    /// Mirrors `path`, and every file that was last seen with unsaved work, from such an editor.
    pub async fn refresh(&self, path: Option<&Path>) {
        let Some(Lender { files, commands }) = &self.lender else { return };
        let unsaved = self.buffers.dirty().into_iter().map(|buffer| buffer.path);
        for path in unsaved.chain(path.map(Into::into)).collect::<std::collections::BTreeSet<_>>() {
            // An editor may decode anything but UTF-8 differently, which would look like unsaved work.
            let comparable = disk::read(&path).is_ok_and(|file| file.is_none_or(|file| file.is_utf8()));
            let Some(uri) = Url::from_file_path(&path).ok().filter(|_| self.contains(&path)) else {
                continue;
            };
            let text = if comparable { files.read(&path).await } else { None };
            // If it shows what it did when it was saved, it has yet to notice a change on disk.
            let mirror = self.buffers.get(&path);
            let saved = mirror.as_ref().filter(|buffer| !buffer.dirty).map(|buffer| buffer.text());
            match text {
                Some(text)
                    if saved.as_deref() == Some(&encoding::plain(text.trim_start_matches('\u{feff}'))) => {}
                Some(text) => {
                    self.buffers.open(uri.clone(), 0, &text);
                    // At first sight that cannot be told from unsaved work, which writing on disk never harms.
                    let changed = path.metadata().and_then(|file| file.modified());
                    if mirror.is_none()
                        && changed.is_ok_and(|time| commands.lock().iter().any(|run| run.contains(&time)))
                    {
                        self.buffers.set_dirty(&uri, false);
                    }
                }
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
        let Some(Lender { files, .. }) = &self.lender else { return Ok(None) };
        let usable = files.writes()
            && self.contains(&live.path)
            && like.is_none_or(|like| like.form.is_none() || live.is_unsaved());
        let shown = if usable && live.exists() { files.read(&live.path).await } else { None };
        // The whole text is replaced, so it must be the one that we merged with, in the editor's own form.
        let raw = match shown
            .as_deref()
            .map(|shown| shown.split_at(if shown.starts_with('\u{feff}') { 3 } else { 0 }))
        {
            Some((bom, shown))
                if encoding::plain(shown) == *live.text
                    && (live.is_unsaved() || live.survives_as(bom, shown)) =>
            {
                format!("{bom}{}", encoding::restore_endings(shown, text))
            }
            None if usable && !live.exists() => live.with_endings(text, like),
            _ => {
                ensure!(
                    !live.is_unsaved(),
                    "it has unsaved work, and the editor did not take the edit; save it first"
                );
                return Ok(None);
            }
        };
        std::fs::create_dir_all(live.path.parent().unwrap_or(self.root()))?;
        files.write(&live.path, &raw).await?;
        self.refresh(Some(&live.path)).await;
        let now = self.live(&live.path)?;
        let unsaved = now.is_unsaved().then(|| "the editor has not saved it".into());
        Ok(Some(Written { text: if now.text == live.text { text } else { &now.text }.to_owned(), unsaved }))
    }
}

impl Live {
    /// Whether an editor that shows the saved file so will write its unchanged lines back as they are.
    fn survives_as(&self, bom: &str, shown: &str) -> bool {
        let Like { raw, form } = self.like();
        let all_crlf = raw.matches("\r\n").count() == raw.matches('\n').count();
        form.is_some_and(|form| form.is_utf8_with(bom)) && (raw == shown || all_crlf)
    }
}
