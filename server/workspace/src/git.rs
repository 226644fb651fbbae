//! What has changed since the last commit.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::encoding::{Decoded, plain};
use crate::secret_files::SecretFiles;
use crate::{Workspace, count, diff};

const MAX_FILES: usize = 200;

impl Workspace {
    /// A unified diff from the last commit to the live text, new files included, of about `limit` bytes at most.
    pub fn uncommitted(&self, secrets: &SecretFiles, limit: usize) -> Result<String> {
        let paths = self.differing()?;
        let (mut text, mut left_out) = (String::new(), 0);
        for (index, path) in paths.iter().enumerate() {
            let label = self.label(path);
            if text.len() >= limit || index >= MAX_FILES {
                left_out += 1;
            } else if secrets.holds(path) || crate::real_path(path).ok().as_ref() != Some(path) {
                text += &format!(
                    "[{label} has changed. It is a link or may hold secrets, so it is not shown.]\n"
                );
            } else {
                let committed =
                    self.git(&["cat-file", "blob", &format!("HEAD:./{label}")]).unwrap_or_default();
                text += &match Decoded::new(committed).zip(self.live(path).ok()) {
                    Some((old, live)) if plain(&old.raw) == *live.text => continue,
                    Some((old, live)) => {
                        let changes = diff::unified(&plain(&old.raw), &live.text, 3);
                        format!(
                            "--- a/{label}\n+++ b/{label}\n{}",
                            crate::output::bounded(&changes, limit / 2)
                        )
                    }
                    None => format!("[{label} has changed, and is binary or too large.]\n"),
                };
            }
        }
        text.extend((left_out > 0).then(|| format!("[{} left out.]\n", count(left_out, "more file"))));
        Ok(text)
    }

    fn differing(&self) -> Result<BTreeSet<PathBuf>> {
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        let prefix = text(self.git(&["rev-parse", "--show-prefix"])?);
        // A repository's own configuration can name filters, which `status` would run.
        let settings = text(self.git(&["config", "--list", "--name-only", "--show-scope", "-z"])?);
        let settings: Vec<_> = settings.split('\0').collect();
        let own_filters = settings
            .chunks_exact(2)
            .filter(|pair| ["local", "worktree"].contains(&pair[0]) && pair[1].starts_with("filter."));
        let mut status = self.git_command();
        for (index, pair) in own_filters.enumerate() {
            status
                .env(format!("GIT_CONFIG_KEY_{index}"), pair[1])
                .env(format!("GIT_CONFIG_VALUE_{index}"), "");
            status.env("GIT_CONFIG_COUNT", (index + 1).to_string());
        }
        status.args(["status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules", "."]);
        let status = text(output(status)?);
        let names =
            status.split('\0').filter_map(|line| line.get(3..)?.strip_prefix(prefix.trim_end_matches('\n')));
        Ok(names.map(|name| self.root().join(name)).chain(self.unsaved()).collect())
    }

    fn git(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let mut git = self.git_command();
        git.args(arguments);
        output(git)
    }

    fn git_command(&self) -> Command {
        let mut git = Command::new("git");
        git.current_dir(self.root()).stdin(Stdio::null()).env("GIT_NO_LAZY_FETCH", "1");
        git.args(["--no-optional-locks", "-c", "core.fsmonitor="]);
        git
    }
}

fn output(mut git: Command) -> Result<Vec<u8>> {
    let output = git.output().context("Cannot run git")?;
    ensure!(output.status.success(), "git: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(output.stdout)
}
