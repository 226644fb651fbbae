//! A file's live text, from its buffer or the disk, and writing to whichever holds it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::buffers::Buffer;
use crate::editor::Editor;
use crate::encoding::{self, Decoded, Form};
use crate::{Workspace, disk};

/// How long an applied edit may take to come back as a `didChange`.
const ECHO: Duration = Duration::from_millis(500);

/// How a file that is made or restored is to be stored.
#[derive(Clone, Debug, Default)]
pub struct Like {
    /// A text whose line endings it takes.
    pub raw: String,
    /// Its encoding and mode, if they are not to be the file's own, or the usual ones.
    pub form: Option<Form>,
}

#[derive(Clone)]
pub struct Live {
    pub path: PathBuf,
    pub text: Arc<str>,
    disk: Option<Decoded>,
    /// Present when the text is the buffer's. A clean buffer that differs from the disk is stale.
    buffer: Option<Buffer>,
}

pub struct Written {
    /// The text afterwards, which a formatter may have changed.
    pub text: String,
    /// Why the disk does not have it.
    pub unsaved: Option<String>,
}

impl Live {
    pub fn exists(&self) -> bool {
        self.disk.is_some() || self.is_unsaved()
    }

    pub fn is_unsaved(&self) -> bool {
        self.buffer.as_ref().is_some_and(|buffer| buffer.dirty)
    }

    /// `text` with the line endings of `like`, or else this file's.
    pub fn with_endings(&self, text: &str, like: Option<&Like>) -> String {
        let model = like.map(|like| &like.raw).or(self.disk.as_ref().map(|file| &file.raw));
        encoding::restore_endings(model.map_or("", |raw| raw), text).into_owned()
    }

    /// Whether the file on disk has another encoding or mode than `like` gives.
    pub fn differs_in_form(&self, like: Option<&Like>) -> bool {
        let wanted = like.and_then(|like| like.form.as_ref());
        wanted
            .zip(self.disk.as_ref())
            .is_some_and(|(wanted, file)| *wanted != file.form(disk::mode(&self.path)))
    }

    /// All that it takes to make this file again.
    pub fn like(&self) -> Like {
        let Some(file) = &self.disk else { return Like::default() };
        Like { raw: file.raw.clone(), form: Some(file.form(disk::mode(&self.path))) }
    }

    /// Fails with the reason if `text` could not be stored in this file.
    pub fn can_hold(&self, text: &str) -> Result<()> {
        ensure!(
            text.len() as u64 <= disk::MAX_TEXT_BYTES,
            "it would be over {} MiB",
            disk::MAX_TEXT_BYTES >> 20
        );
        ensure!(!text.contains('\0'), "the text has a NUL character, which would make the file binary");
        if let Some(file) = &self.disk {
            ensure!(
                !self.path.metadata().is_ok_and(|metadata| metadata.permissions().readonly()),
                "it is read-only"
            );
            file.encode(text, None)?;
        }
        Ok(())
    }
}

impl Workspace {
    pub fn live(&self, path: &Path) -> Result<Live> {
        let buffer = self.buffers.get(path);
        let disk = match disk::read(path) {
            Err(_) if buffer.as_ref().is_some_and(|buffer| buffer.dirty) => None,
            read => read.with_context(|| format!("Cannot read {}", self.label(path)))?,
        };
        let saved = disk.as_ref().map(|file| encoding::plain(&file.raw));
        let (text, buffer) = match buffer.map(|buffer| (buffer.text(), buffer)) {
            Some((text, mut buffer)) if buffer.dirty || saved.as_deref() == Some(&text) => {
                buffer.dirty = saved.as_deref() != Some(&text);
                (text.into(), Some(buffer))
            }
            // A new, empty buffer is no file yet, but is where the user expects one to appear.
            Some((text, buffer))
                if saved.is_none() && text.trim().is_empty() && path.parent().is_some_and(Path::is_dir) =>
            {
                ("".into(), Some(buffer))
            }
            _ => (saved.unwrap_or_default().into(), None),
        };
        Ok(Live { path: path.to_owned(), text, disk, buffer })
    }

    /// Replaces `live` with `text`. `None` if the file has moved on, and nothing was written.
    /// On disk, the line endings are those of `like` if it is given, and else the file's own.
    pub async fn write(&self, live: &Live, text: &str, like: Option<&Like>) -> Result<Option<Written>> {
        if let (Some(buffer), Some(editor)) = (&live.buffer, &self.editor)
            && (buffer.dirty
                || live.exists() && !live.differs_in_form(like)
                || like.is_none_or(|like| like.form.is_none()) && !text.is_empty())
        {
            return self.write_buffer(editor.as_ref(), buffer, text).await;
        }
        if let Some(written) = self.write_lent(live, text, like).await? {
            return Ok(Some(written));
        }
        let form = like.and_then(|like| like.form.as_ref());
        let (blank, mode) = (form.cloned().unwrap_or_default().empty_file(), form.and_then(|form| form.mode));
        let bytes = live
            .disk
            .as_ref()
            .filter(|_| form.is_none())
            .unwrap_or(&blank)
            .encode(text, like.map(|like| &*like.raw))?;
        if !self.is_current(live)? {
            return Ok(None);
        }
        let path = live.path.clone();
        tokio::task::spawn_blocking(move || disk::write_as(&path, &bytes, mode)).await??;
        self.disk_changed();
        Ok(Some(Written { text: text.to_owned(), unsaved: None }))
    }

    /// Deletes the file. False if it has moved on.
    pub fn delete(&self, live: &Live, moved_to: Option<&Path>) -> Result<bool> {
        ensure!(!live.is_unsaved(), "it has unsaved work in the editor");
        if !self.is_current(live)? {
            return Ok(false);
        }
        std::fs::remove_file(&live.path)?;
        self.file_moved(&live.path, moved_to);
        self.disk_changed();
        Ok(true)
    }

    /// The files in the workspace whose buffers differ from the disk.
    pub fn unsaved(&self) -> Vec<PathBuf> {
        let mut paths: Vec<_> = self.buffers.dirty().into_iter().map(|buffer| buffer.path).collect();
        paths.retain(|path| self.contains(path) && self.live(path).is_ok_and(|live| live.is_unsaved()));
        paths.sort();
        paths
    }

    /// Asks the editor to save an open file, and gives its text after formatters.
    pub async fn save(&self, path: &Path) -> Result<Option<String>> {
        self.save_buffer(&self.buffers.get(path).context("it is not open")?).await
    }

    fn is_current(&self, live: &Live) -> Result<bool> {
        let now = self.live(&live.path)?;
        Ok(now.disk == live.disk && !now.is_unsaved())
    }

    async fn write_buffer(
        &self,
        editor: &dyn Editor,
        buffer: &Buffer,
        text: &str,
    ) -> Result<Option<Written>> {
        let applied = editor.apply(buffer.uri.clone(), buffer.version, buffer.edits_to(text)).await?;
        let echo = tokio::time::timeout(ECHO, self.buffers.after(buffer)).await.ok().flatten();
        if !applied {
            return Ok(None);
        }
        let saved = match echo {
            _ if buffer.dirty => Err(anyhow::anyhow!("the buffer also holds the user's unsaved work")),
            // Saving anything but our own edit would save work that the user has not chosen to.
            Some(edited) if edited.text() == text => self.save_buffer(&edited).await,
            _ => Err(anyhow::anyhow!("the buffer changed again")),
        };
        Ok(Some(match saved {
            Ok(formatted) => Written { text: formatted.unwrap_or_else(|| text.to_owned()), unsaved: None },
            Err(reason) => Written { text: text.to_owned(), unsaved: Some(reason.to_string()) },
        }))
    }

    async fn save_buffer(&self, buffer: &Buffer) -> Result<Option<String>> {
        let editor = self.editor.as_ref().context("no editor is attached")?;
        let saved = editor.save(buffer.uri.clone(), buffer.version).await?;
        if !saved.saved {
            bail!(saved.reason.unwrap_or_else(|| "the editor did not save it".into()));
        }
        Ok(saved.text.map(|text| encoding::plain(&text).into_owned()))
    }
}
