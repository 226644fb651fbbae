//! Making, installing and removing plugins.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::manifest::{Manifest, check_name};

const SCAFFOLD: [(&str, &str); 2] =
    [("plugin.json", include_str!("scaffold/plugin.json")), ("greet.sh", include_str!("scaffold/greet.sh"))];

pub fn scaffold(plugins: &Path, name: &str) -> Result<PathBuf> {
    install(plugins, name, |folder| {
        Ok(SCAFFOLD
            .iter()
            .try_for_each(|(file, text)| std::fs::write(folder.join(file), text.replace("{plugin}", name)))?)
    })
}

/// Copies a folder, or clones a repository.
pub fn add(plugins: &Path, source: &str) -> Result<PathBuf> {
    let local = dunce::canonicalize(source).ok().filter(|folder| folder.join("plugin.json").exists());
    let path = local.as_ref().map_or(source.into(), |folder| folder.to_string_lossy());
    let name = path
        .trim_end_matches('/')
        .trim_end_matches(".git")
        .rsplit(['/', '\\', ':'])
        .next()
        .unwrap_or_default()
        .replace('.', "-");
    install(plugins, &name, |folder| {
        let Some(local) = &local else {
            let cloned = Command::new("git")
                .args(["clone", "--quiet", "--", source])
                .arg(folder)
                .status()
                .context("cannot run git")?;
            ensure!(
                cloned.success(),
                "{source} is neither a folder with a plugin.json nor a repository that git can clone"
            );
            return Ok(());
        };
        ensure!(!folder.starts_with(local), "{source} holds the plugins folder itself");
        for entry in walkdir::WalkDir::new(local)
            .follow_links(true)
            .into_iter()
            .filter_entry(|entry| entry.file_name() != ".git")
        {
            let entry = entry?;
            let target = folder.join(entry.path().strip_prefix(local)?);
            if entry.file_type().is_dir() {
                std::fs::create_dir_all(target)?
            } else {
                _ = std::fs::copy(entry.path(), target)?
            }
        }
        Ok(())
    })
}

pub fn remove(plugins: &Path, name: &str) -> Result<PathBuf> {
    check_name(name)?;
    let folder = plugins.join(name);
    std::fs::remove_dir_all(&folder).with_context(|| format!("Cannot remove {}", folder.display()))?;
    Ok(folder)
}

/// Fills a hidden folder, and puts it in place only if it holds a valid plugin.
fn install(plugins: &Path, name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    check_name(name)?;
    let target = plugins.join(name);
    ensure!(!target.exists(), "{} exists already. Remove it first.", target.display());
    std::fs::create_dir_all(plugins)?;
    let staging = tempfile::Builder::new().prefix(".").tempdir_in(plugins)?;
    fill(staging.path())?;
    Manifest::read(staging.path()).context("Its plugin.json cannot be used")?;
    std::fs::rename(staging.path(), &target)?;
    Ok(target)
}
