//! Files that only their owner can read.

use std::fs::{DirBuilder, File, TryLockError};
use std::io;
use std::path::Path;

use anyhow::{Context, Result};

use crate::Lock;

/// Opens a file for reading and appending, making it and its folders if need be.
pub fn open(path: &Path) -> Result<File> {
    let (mut folders, mut options) = (DirBuilder::new(), File::options());
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        folders.mode(0o700);
        options.mode(0o600);
    }
    options.read(true).append(true).create(true);
    let opened = options.open(path).or_else(|error| match (error.kind(), path.parent()) {
        (io::ErrorKind::NotFound, Some(folder)) => {
            folders.recursive(true).create(folder).and_then(|()| options.open(path))
        }
        _ => Err(error),
    });
    opened.with_context(|| format!("cannot open {}", path.display()))
}

pub(crate) fn lock(folder: &Path, session: &str) -> Result<Option<Lock>> {
    let file = open(&folder.join("locks").join(session))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(Box::new(Held(file)))),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}

struct Held(File);

impl Drop for Held {
    /// Closing is not enough while a child that is being spawned shares the descriptor.
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}
