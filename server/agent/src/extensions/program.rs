//! Running a hook's or plugin's program: JSON in, text or JSON out.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use margent_workspace::process;
use serde::Deserialize;
use serde_json::Value;
use tokio::process::Command;

use crate::turn::Turn;

const DEFAULT_SECONDS: f64 = 30.0;
const MAX_VARIABLE_BYTES: usize = 32 << 10;

#[derive(Clone, Deserialize)]
pub struct Program {
    run: String,
    timeout: Option<f64>,
    #[serde(skip)]
    pub folder: PathBuf,
}

impl Program {
    pub fn place(&mut self, folder: &Path) -> Result<()> {
        ensure!(!self.run.trim().is_empty(), "`run` is empty");
        ensure!(
            self.timeout.is_none_or(|seconds| seconds > 0.0 && seconds <= 86_400.0),
            "`timeout` must be in seconds, above 0 and up to a day"
        );
        folder.clone_into(&mut self.folder);
        Ok(())
    }

    /// Gives what it printed. It fails if the program does, with what it wrote to stderr.
    pub async fn run(&self, turn: &Turn, mut message: Value) -> Result<String> {
        let root = turn.workspace().root();
        // It runs in the workspace, so its own files are named in full.
        let own_file = |word: &str| {
            !word.contains(['"', '$', '`', '\\'])
                && Path::new(word).is_relative()
                && self.folder.join(word).is_file()
        };
        let words = self
            .run
            .split(' ')
            .map(|word| if own_file(word) { format!("\"$MARGENT_FOLDER/{word}\"") } else { word.to_owned() });
        let mut command = Command::new(process::shell()?);
        command.arg("-c").arg(words.collect::<Vec<_>>().join(" ")).current_dir(root);
        // Python's cache files would change the folder that the user trusted.
        command
            .env("MARGENT_WORKSPACE", root)
            .env("MARGENT_FOLDER", &self.folder)
            .env("PYTHONDONTWRITEBYTECODE", "1");
        for (name, value) in message["input"]
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_array() && !value.is_object())
            .take(32)
        {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            if text.len() <= MAX_VARIABLE_BYTES
                && !text.contains('\0')
                && super::manifest::check_name(name).is_ok()
            {
                command.env(format!("INPUT_{}", name.to_uppercase()), text);
            }
        }
        for name in crate::tools::command::withheld(turn) {
            command.env_remove(name);
        }
        (message["session"], message["workspace"]) =
            (turn.owner().id.as_str().into(), root.to_string_lossy().into());
        let (seconds, input) = (
            self.timeout.unwrap_or(DEFAULT_SECONDS),
            turn.host.mask.hide(&format!("{message}\n")).into_owned(),
        );
        let exchange = tokio::time::timeout(
            Duration::from_secs_f64(seconds),
            process::exchange(command, input.as_bytes()),
        );
        turn.unless_cancelled(exchange)
            .await?
            .ok()
            .with_context(|| format!("it timed out after {seconds} s"))?
    }
}
