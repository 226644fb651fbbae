//! Completing `/commands` and `@paths`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use margent_protocol::{Completion, Completions};
use margent_workspace::search::{self, Search};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::commands;
use crate::host::Host;

const MAX_ITEMS: usize = 50;
/// Long enough to type one path.
const FRESH: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Completer {
    files: Mutex<Option<(Instant, Arc<[String]>)>>,
}

impl Completer {
    /// May block.
    pub fn complete(&self, host: &Host, text: &str) -> Result<Completions> {
        let word = text.rsplit(char::is_whitespace).next().unwrap_or_default();
        let items = if word.starts_with('/') && word == text {
            commands::listed(host, &*host.settings()?)
                .into_iter()
                .filter(|command| command.text.starts_with(word))
                .collect()
        } else if let Some(query) = word.strip_prefix('@') {
            let mention = |path: &String| {
                if path.contains(char::is_whitespace) { format!("@\"{path}\"") } else { format!("@{path}") }
            };
            let files = self.files(host, query.is_empty())?;
            search::fuzzy(query.trim_start_matches('"'), &files)
                .take(MAX_ITEMS)
                .map(|path| Completion { text: mention(path), detail: None })
                .collect()
        } else {
            Vec::new()
        };
        Ok(Completions { prefix: word.to_owned(), items })
    }

    fn files(&self, host: &Host, refresh: bool) -> Result<Arc<[String]>> {
        let mut cache = self.files.lock();
        if let Some((_, files)) = cache.as_ref().filter(|(listed, _)| !refresh && listed.elapsed() < FRESH) {
            return Ok(files.clone());
        }
        let settings = host.settings()?;
        let mut files = Search {
            workspace: &host.workspace,
            secrets: settings.secret_files(),
            cancel: &CancellationToken::new(),
        }
        .files(None);
        for server in host.mcp.running() {
            files.extend(
                server
                    .offer()
                    .resources
                    .iter()
                    .filter_map(|resource| Some(format!("{}:{}", server.name, resource["uri"].as_str()?))),
            );
        }
        Ok(cache.insert((Instant::now(), files.into())).1.clone())
    }
}
