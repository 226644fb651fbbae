//! Visiting the files that a search covers, as the user sees them.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use ignore::{WalkBuilder, WalkState};
use tokio_util::sync::CancellationToken;

use crate::Workspace;
use crate::secret_files::SecretFiles;

pub fn is_always_skipped(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name == ".git" || name == "node_modules")
}

impl Workspace {
    /// Calls one `visitor` a thread with each file under `start`, and its text if that is unsaved.
    pub(crate) fn walk<V: FnMut(&Path, Option<&str>) + Send>(
        &self,
        start: &Path,
        secrets: &SecretFiles,
        cancel: &CancellationToken,
        visitor: impl Fn() -> V,
    ) {
        let dirty = self.buffers.dirty().into_iter().filter(|buffer| buffer.path.starts_with(start));
        let unsaved: HashMap<PathBuf, String> =
            dirty.map(|buffer| (buffer.path.clone(), buffer.text())).collect();
        let unsaved = &unsaved;
        WalkBuilder::new(start).hidden(false).require_git(false).build_parallel().run(|| {
            let mut visit = visitor();
            Box::new(move |entry| {
                let Ok(entry) = entry else { return WalkState::Continue };
                let (path, kind) = (entry.path(), entry.file_type());
                if cancel.is_cancelled() {
                    return WalkState::Quit;
                }
                let is_folder = kind.is_some_and(|kind| kind.is_dir());
                if entry.depth() > 0 && is_always_skipped(path) || secrets.matches(path, is_folder) {
                    return WalkState::Skip;
                }
                if kind.is_some_and(|kind| kind.is_file()) {
                    visit(path, unsaved.get(path).map(String::as_str));
                }
                WalkState::Continue
            })
        });
        let mut visit = visitor();
        for (path, text) in unsaved.iter().filter(|(path, _)| !path.exists() && !secrets.holds(path)) {
            visit(path, Some(text));
        }
    }
}

/// Opens each file from its folder, which is mostly the last one's, so that its whole path is not looked up again.
#[derive(Default)]
pub(crate) struct Opener(#[cfg(unix)] Option<(PathBuf, File)>);

impl Opener {
    pub fn open(&mut self, path: &Path) -> std::io::Result<File> {
        #[cfg(unix)]
        if let Some((folder, name)) = path.parent().zip(path.file_name()) {
            use rustix::fs::{Mode, OFlags, openat};
            self.0.take_if(|(last, _)| last.as_os_str() != folder.as_os_str());
            self.0 = self.0.take().or_else(|| Some((folder.to_owned(), File::open(folder).ok()?)));
            if let Some((_, folder)) = &self.0 {
                return Ok(openat(folder, name, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())?.into());
            }
        }
        File::open(path)
    }
}
