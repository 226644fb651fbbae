//! Reading and replacing files.

use std::fs::{self, Metadata};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::encoding::Decoded;

/// A larger file can be searched and read by the page, but not edited.
pub const MAX_TEXT_BYTES: u64 = 16 << 20;

/// The metadata of a regular file, or `None` if nothing is there.
pub fn regular_file(path: &Path) -> Result<Option<Metadata>> {
    match fs::metadata(path) {
        Ok(metadata) if metadata.is_file() => Ok(Some(metadata)),
        Ok(metadata) if metadata.is_dir() => bail!("it is a folder"),
        Ok(_) => bail!("it is a device, pipe or socket, not a regular file"),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// `None` if the file does not exist.
pub fn read(path: &Path) -> Result<Option<Decoded>> {
    let Some(metadata) = regular_file(path)? else { return Ok(None) };
    ensure!(metadata.len() <= MAX_TEXT_BYTES, "it is over the limit of {} MiB", MAX_TEXT_BYTES >> 20);
    Decoded::new(fs::read(path)?).context("it is a binary file (or UTF-16 without a BOM)").map(Some)
}

/// The text of a settings or instructions file, however its author's editor saved it.
pub fn read_plain(path: &Path) -> Result<Option<String>> {
    let file = read(path).with_context(|| format!("Cannot read {}", path.display()))?;
    Ok(file.map(|file| crate::encoding::plain(&file.raw).into_owned()))
}

/// Replaces or creates the file at a real path, so that no reader sees part of it.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_as(path, bytes, None)
}

/// A file's Unix permission bits.
pub fn mode(path: &Path) -> Option<u32> {
    cfg_select! {
        unix => { Some(std::os::unix::fs::MetadataExt::mode(&path.metadata().ok()?) & 0o777) }
        _ => { _ = path; None }
    }
}

/// As [`write`], with these permission bits if they are given.
pub fn write_as(
    path: &Path,
    bytes: &[u8],
    #[cfg_attr(not(unix), expect(unused))] mode: Option<u32>,
) -> Result<()> {
    let folder = path.parent().context("it has no parent folder")?;
    let existing = regular_file(path)?;
    fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, PermissionsExt};
        match &existing {
            // A rename would part the file from its other names.
            Some(metadata) if metadata.nlink() > 1 => return Ok(overwrite(path, bytes)?),
            None if mode.is_none() => _ = builder.permissions(fs::Permissions::from_mode(0o666)),
            _ => {}
        }
    }
    let mut temporary = builder.prefix(".margent-").tempfile_in(folder)?;
    temporary.write_all(bytes)?;

    if let Some(metadata) = existing {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away; anyone else keeps it, as with any editor.
            _ = fchown(temporary.as_file(), Some(metadata.uid()), Some(metadata.gid()));
        }
        temporary.as_file().set_permissions(metadata.permissions())?;
    }
    #[cfg(unix)]
    if let Some(mode) = mode {
        temporary.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode))?;
    }
    temporary.as_file().sync_data()?;
    temporary.persist(path)?;
    Ok(())
}

/// Writes in place. The file grows first, so that a full disk leaves the old text whole.
#[cfg(unix)]
fn overwrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    use std::os::unix::fs::FileExt;
    let file = fs::File::options().write(true).open(path)?;
    let length = file.metadata()?.len();
    if let Some(growth) = bytes.get(length as usize..) {
        file.write_all_at(growth, length).inspect_err(|_| _ = file.set_len(length))?;
    }
    file.write_all_at(bytes, 0)?;
    file.set_len(bytes.len() as u64)
}
