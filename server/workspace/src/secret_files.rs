//! Which files usually hold secrets.

use std::path::Path;

use anyhow::{Context, Result};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// In `.gitignore` syntax, so the user's own patterns can add to these or take one back with `!`.
const USUAL: &[&str] = &[
    ".env",
    ".env.*",
    "!.env.example",
    "!.env.sample",
    "!.env.template",
    ".envrc",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".git-credentials",
    "credentials.json",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    "*.pem",
    "*.key",
    "*.p12",
    "*.pfx",
    ".ssh/",
    ".aws/",
    ".gnupg/",
];

pub struct SecretFiles(Gitignore);

impl SecretFiles {
    pub fn new(root: &Path, patterns: &[String]) -> Result<Self> {
        let mut builder = GitignoreBuilder::new(root);
        // Their file systems usually ignore case.
        builder.case_insensitive(cfg!(any(windows, target_os = "macos")))?;
        for pattern in USUAL.iter().copied().chain(patterns.iter().map(String::as_str)) {
            builder
                .add_line(None, pattern)
                .with_context(|| format!("Bad pattern in secret_files: {pattern}"))?;
        }
        Ok(Self(builder.build()?))
    }

    /// Whether the path, or a folder above it, is secret.
    pub fn holds(&self, path: &Path) -> bool {
        let mut entries = path.ancestors().take_while(|entry| *entry != self.0.path());
        entries.any(|entry| self.matches(entry, entry != path || path.is_dir()))
    }

    pub(crate) fn matches(&self, path: &Path, is_folder: bool) -> bool {
        self.0.matched(path, is_folder).is_ignore()
    }
}
